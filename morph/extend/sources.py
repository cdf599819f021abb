"""Build strategies: from type hints, or by drawing from others step by step."""

from morph._core.hints import hint_of, signature_of, strategy_for
from morph._engine.internals import Drawing, Range, Tape, draw_apart, range_of

__all__ = [
    "Drawing",
    "Range",
    "Tape",
    "draw_apart",
    "hint_of",
    "range_of",
    "signature_of",
    "strategy_for",
]

"""Build strategies from type hints, draw from them outside a test, and read their bounds."""

from morph._base.annotations import hint_as_text, signature_of
from morph._core.hints import hint_of, strategy_for
from morph._engine.internals import recording, values_from
from morph._engine.ranges import Range, range_of

__all__ = [
    "Range",
    "hint_as_text",
    "hint_of",
    "range_of",
    "recording",
    "signature_of",
    "strategy_for",
    "values_from",
]

"""A source that starts from examples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from hypothesis import strategies as st

from morph._base.errors import UsageError
from morph._engine.internals import Drawing, Tape
from morph._values.copying import copied
from morph._values.describe import describe
from morph._values.varying import Place, Variations
from morph._values.varying_text import tokens_of

_CHANGES = (0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 6, 10)
_CHOICES = 64  # how many choices a value gets, by which Hypothesis can shrink it
_SEEDS = st.binary(min_size=6, max_size=6)


def around(examples: Iterable[Any]) -> st.SearchStrategy[Any]:
    """A source that gives the examples, and then variations of them that shrink.

    Variations keep the examples' types, the fields of their records and, mostly, the shape of
    their text. It is an ordinary strategy, so `filter` can rule out what is not valid.
    """
    is_single = isinstance(examples, str | bytes | Mapping) or hasattr(examples, "columns")
    if is_single or not isinstance(examples, Iterable):
        raise UsageError(
            f"around() takes a list of examples, not {describe(examples, 80)}. "
            "For one example, write around([example])."
        )
    if not (kept := [copied(example) for example in examples]):
        raise UsageError("around() needs at least one example.")
    return Around(kept)


class Around(Drawing[Any]):
    """Draws an example, some changes to it, and then how much of the result to keep."""

    def __init__(self, examples: Sequence[Any], constants: Iterable[Any] = ()) -> None:
        super().__init__(self._drawn)
        self.examples = examples
        self.variations = Variations(examples, constants)

    def __repr__(self) -> str:
        return f"around({describe(self.examples, 2000)})"

    def _drawn(self, tape: Tape) -> Any:
        value = self.examples[tape.draw(st.integers(0, len(self.examples) - 1))]
        # Hypothesis favours a few integers and repeats them, which would repeat whole values.
        random = Random(tape.draw(_SEEDS))
        for _ in range(tape.draw(st.sampled_from(_CHANGES))):
            value = self.variations.vary(value, random)
        while tape.goes_on():
            value = self.variations.vary(value, Random(tape.draw(_SEEDS)))
        return copied(self._reduced(value, (), tape, _CHOICES))

    def _reduced(self, value: Any, place: Place, tape: Tape, choices: int) -> Any:
        """Return the value, less what the tape leaves out. A new tape leaves out next to nothing.

        The choices do not depend on each other, so that the shrinker can lower any one alone.
        """
        if choices < 1:
            return value
        if type(value) is int and 0 < abs(value) < 2**64:
            return tape.up_to(abs(value)) * (1 if value > 0 else -1)
        if type(value) is float and math.isfinite(value):
            return (0.0, float(round(value)), value)[tape.up_to(2)]
        if type(value) is str:
            return "".join(_kept(tokens_of(value), tape, choices))
        parts = self.variations.parts(value, place)
        if parts is None or not parts.values:
            return value
        share = (choices - len(parts.values) * (parts.names is None)) // len(parts.values)
        values = [
            self._reduced(part, parts.place(place, index), tape, share)
            for index, part in enumerate(parts.values)
        ]
        values = _kept(values, tape, choices) if parts.names is None else values
        if len(values) == len(parts.values) and all(map(_is_same, values, parts.values)):
            return value
        try:
            return parts.build(values)
        except Exception:  # the type refuses these parts
            return value


def _is_same(new: Any, old: Any) -> bool:
    return new is old or (type(new) in (int, float, str) and new == old)


def _kept(items: list[Any], tape: Tape, choices: int) -> list[Any]:
    size = -(-len(items) // choices) or 1
    starts = [start for start in range(0, len(items), size) if tape.is_kept()]
    return [item for start in starts for item in items[start : start + size]]

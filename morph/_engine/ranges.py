"""Read which values a plain strategy allows, through Hypothesis's private API."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import attrs
from hypothesis.strategies import SearchStrategy
from hypothesis.strategies._internal import lazy

_unwrapped: Callable[[Any], Any] = lazy.unwrap_strategies


@attrs.frozen
class Range:
    """Values that a strategy is certain to allow. For text, the bounds are on its length."""

    kind: type
    low: float = -math.inf
    high: float = math.inf
    # For text: the first and last code point of each stretch of allowed characters.
    alphabet: tuple[tuple[int, int], ...] = ()

    def admits(self, value: Any) -> bool:
        kind: Any = type(value)
        if kind is not self.kind:
            return False
        if kind is not str:
            return bool(self.low <= value <= self.high) and abs(value) != math.inf
        return self.low <= len(value) <= self.high and all(
            any(first <= ord(letter) <= last for first, last in self.alphabet) for letter in value
        )


def range_of(strategy: SearchStrategy[Any]) -> Range | None:
    """Return the range of plain integers, floats or text. A filter or a map leaves it unknown."""
    plain: Any = _unwrapped(strategy)
    match type(plain).__name__:
        case "IntegersStrategy":
            low = -math.inf if plain.start is None else plain.start
            return Range(int, low, math.inf if plain.end is None else plain.end)
        case "FloatStrategy":
            return Range(float, plain.min_value, plain.max_value)
        case "TextStrategy" if letters := getattr(
            _unwrapped(plain.element_strategy), "intervals", None
        ):
            high = math.inf if plain.max_size is None else plain.max_size
            return Range(str, plain.min_size, high, tuple(map(tuple, letters.intervals)))
        case "SampledFromStrategy" if not plain._transformations:
            if isinstance(plain.elements, range) and plain.elements.step == 1:
                return Range(int, plain.elements[0], plain.elements[-1])
    return None

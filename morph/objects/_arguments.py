"""What is known of the values that an argument may take."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Container, Iterator, Mapping
from random import Random
from typing import Any

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from morph import UsageError
from morph.extend.sources import range_of, values_from
from morph.extend.text import describe
from morph.extend.values import ATOMS, copied

_SAMPLE_DRAWS = 40


class Domain:
    """A strategy for one argument. Equal domains share their values within a script."""

    def __init__(self, strategy: Any, owner: str) -> None:
        if not isinstance(strategy, st.SearchStrategy):
            raise UsageError(
                f"an argument of {owner} is {describe(strategy, 80)}, which is not a strategy. "
                "Give one such as st.integers(0, 9), or st.just(value) for a constant."
            )
        try:
            strategy.validate()
        except InvalidArgument as error:
            raise UsageError(f"a strategy of {owner} cannot be used: {error}") from None
        self.strategy: st.SearchStrategy[Any] = strategy
        self.range = range_of(strategy)
        self.key = self.range or id(strategy)

    def admits(self, value: Any) -> bool:
        return self.range is not None and self.range.admits(value)

    def draw(self, random: Random) -> Any:
        for _ in range(_SAMPLE_DRAWS):  # a filter may give up
            if found := values_from([self.strategy], random):
                return found[0]
        raise UsageError(f"{self.strategy!r} gives no value, or its filter is too strict.")

    def simpler_than(self, value: Any, taken: Container[str] = ()) -> list[Any]:
        """A few values to try in its place. One is not `taken`, in case it must stay distinct."""
        unused = (sample for sample in self.samples if describe(sample) not in taken)
        near: list[Any] = []
        if type(value) is int and self.range:
            near = [number for number in range(100) if str(number) not in taken][:1]
            near += [abs(value), *(value - (value >> shift) for shift in (1, 3, 6))]
            near += [value - 1 if value > 0 else value + 1]
        elif type(value) is float and math.isfinite(value):
            near = [round(value, digits) for digits in (0, 1, 3)]
        elif type(value) is str:
            near = [value[: len(value) // 2], value[len(value) // 2 :], value[1:], value[:-1]]
        found = [*self.samples[:3], *itertools.islice(unused, 1), *filter(self.admits, near)]
        by_text = {describe(candidate): candidate for candidate in found}
        own = simplicity(describe(value))
        return [candidate for text, candidate in by_text.items() if simplicity(text) < own]

    @functools.cached_property
    def samples(self) -> list[Any]:
        """Some different values, simplest first. They are the same in every run."""
        random = Random(0)
        values = [self.draw(random) for _ in range(_SAMPLE_DRAWS)]
        low = self.range.low if self.range and self.range.low > 2 else 0
        small = [low, low + 1, low + 2, low + 3, -1, 0.0, 1.0, 2.0, "", "a", "b"]
        by_text = {describe(value): value for value in [*filter(self.admits, small), *values]}
        return [by_text[text] for text in sorted(by_text, key=simplicity)]


def simplicity(text: str) -> tuple[int, str]:
    return len(text), text


def copy_for_call(value: Any) -> Any:
    """A copy for one call, which may keep or change it."""
    kind = type(value)
    if kind is float and value != value:
        return float("nan")  # containers find a NaN by identity, which no copy of them keeps
    if kind in ATOMS:
        return value
    if kind is tuple or kind is list:
        return kind([copy_for_call(item) for item in value])
    return copied(value)


def leaves(value: Any, depth: int = 3) -> Iterator[Any]:
    """Some of the numbers and strings in a value."""
    if type(value) in (int, float, str):
        yield value
    elif depth and isinstance(value, list | tuple | set | frozenset | dict):
        items = value.items() if isinstance(value, Mapping) else value
        for item in itertools.islice(items, 50):
            yield from leaves(item, depth - 1)

"""Compare two results by an assertion in plain Python, which a finding then prints.

Rounding and the kind of a sequence are no difference, so the assertion must not see them either.
"""

from __future__ import annotations

import enum
import itertools
import math
from collections.abc import Iterable, Iterator, MappingView
from dataclasses import dataclass
from typing import Any

from morph._probe.comparing import differences, is_order, is_rounding
from morph._probe.observing import MOST_ITEMS, Observer
from morph._probe.recipes import walk
from morph._values.kinds import compares_by_identity, is_array, python_scalar

_EQUAL = "{} == {}"
_KEYS = (str, bytes, int, bool, type(None))


@dataclass(frozen=True)
class Leeway:
    """What two results may differ in."""

    relative: float = 1e-6
    absolute: float = 1e-9
    # Whether a right subject may give another kind of sequence on each side, even if these agree.
    any_kind: bool = False

    @property
    def form(self) -> str:
        return f"math.isclose({{}}, {{}}, rel_tol={self.relative}, abs_tol={self.absolute})"


ROUNDING = Leeway()
FEW_DIGITS = Leeway(0.01, 0.01)


@dataclass(frozen=True)
class Side:
    """A value, and the code that gives it."""

    code: str
    value: Any

    def read(self) -> Side:
        """Return an array, an iterator or a view as a list, and anything else as it is."""
        if is_array(self.value):
            return Side(f"{self.code}.tolist()", self.value.tolist())
        if not isinstance(self.value, Iterator | MappingView):
            return Side(self.code, python_scalar(self.value))
        items = list(itertools.islice(self.value, MOST_ITEMS))  # type: ignore[arg-type]
        if len(items) == MOST_ITEMS:
            return Side(f"list(itertools.islice({self.code}, {MOST_ITEMS}))", items)
        return Side(f"list({self.code})", items)

    def as_list(self) -> Side:
        is_converted = self.code.endswith(")") and type(self.value) is list
        return self if is_converted else self.by(list)

    def by(self, function: Any) -> Side:
        return Side(f"{function.__name__}({self.code})", function(self.value))

    def at(self, key: object) -> Side:
        return Side(f"{self.code}[{key!r}]", self.value[key])


@dataclass(frozen=True)
class Claim:
    """What should be true of two sides. `form` has a gap for the code of each."""

    actual: Side
    expected: Side
    form: str = _EQUAL

    @property
    def code(self) -> str:
        return self.form.format(self.actual.code, self.expected.code)


def false_claim(actual: Side, expected: Side, leeway: Leeway = ROUNDING) -> Claim | None:
    """Return a claim that is false only because the sides differ, or `None` if they are alike."""
    actual, expected = actual.read(), expected.read()
    values = actual.value, expected.value
    if all(isinstance(value, list | tuple) for value in values):
        if leeway.any_kind or type(actual.value) is not type(expected.value):
            actual, expected = actual.as_list(), expected.as_list()
        if len(actual.value) == len(expected.value):
            return _of_items(actual, expected, range(len(actual.value)), leeway)
        return _whole(actual, expected, leeway) or Claim(actual.by(len), expected.by(len))
    if all(type(value) is dict and all(type(key) in _KEYS for key in value) for value in values):
        if actual.value.keys() == expected.value.keys():
            return _of_items(actual, expected, expected.value, leeway)
        return _whole(actual, expected, leeway) or Claim(actual.by(set), expected.by(set))
    if float in map(type, values) and {*map(type, values)} <= {int, float}:
        are_close = math.isclose(*values, rel_tol=leeway.relative, abs_tol=leeway.absolute)
        are_close = are_close or all(map(math.isnan, values))
        return None if are_close else Claim(actual, expected, leeway.form)
    if not all(map(_has_equality, values)):
        return _of_presence(actual, expected)
    is_equal = actual.value == expected.value
    if is_equal is True or are_alike(*values, leeway):
        return None
    if all(type(value) is dict for value in values):
        return _whole(actual, expected, leeway)
    if is_equal is False:
        return Claim(actual, expected)
    texts = actual.by(repr), expected.by(repr)  # as for a table, whose `==` gives another
    return None if texts[0].value == texts[1].value else Claim(*texts)


def _of_items(actual: Side, expected: Side, keys: Iterable[Any], leeway: Leeway) -> Claim | None:
    for key in keys:
        if claim := false_claim(actual.at(key), expected.at(key), leeway):
            return _whole(actual, expected, leeway) or claim
    return None


def _of_presence(actual: Side, expected: Side) -> Claim | None:
    """Return what can be claimed of an object without `==`: that it is there on both sides."""
    if actual.value is not None and expected.value is not None:
        return None
    return Claim(actual, expected, "({} is None) == ({} is None)")


def _whole(actual: Side, expected: Side, leeway: Leeway) -> Claim | None:
    """Return that two containers are equal, unless `==` would also see what is no difference."""
    parts = [part for side in (actual, expected) for part in list(walk(side.value))[1:]]
    sequences = {type(part) for part in parts if isinstance(part, list | tuple)}
    if len(sequences) + leeway.any_kind > 1:
        return None
    if any(isinstance(part, float) or is_array(part) or not _has_equality(part) for part in parts):
        return None
    return Claim(actual, expected)


def _has_equality(value: object) -> bool:
    if value is None or isinstance(value, type | enum.Enum):
        return True
    return not (compares_by_identity(value) or callable(value))


def are_alike(first: object, second: object, leeway: Leeway = ROUNDING) -> bool:
    """Return whether two values look the same, but for rounding and the order of keys."""
    found = differences(Observer().observe(first), Observer().observe(second))
    return all(
        is_rounding(place, leeway.relative, leeway.absolute) or is_order(place) for place in found
    )


def as_lists(value: Any, depth: int = 3) -> Any:
    """Return a result with lists for its tuples and arrays, so that its shape can be told."""
    if is_array(value):
        return value.tolist() if value.size <= 10 * MOST_ITEMS else value
    if depth and isinstance(value, list | tuple):
        return [as_lists(item, depth - 1) for item in value[:MOST_ITEMS]]
    return python_scalar(value)

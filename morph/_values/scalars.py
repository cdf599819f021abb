"""Compare lone numbers, as `elements` does those of arrays."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

from morph._values.differences import Differences, Path, place_of
from morph._values.kinds import (
    is_a,
    python_scalar,
)
from morph._values.scales import current_scales
from morph._values.tolerance import Tolerance

_NUMBERS = (int, float, complex, Fraction, Decimal)


class NumberJudge:
    """Judges the numbers of one walk. The default `abs` follows their size, or their list's."""

    def __init__(self, tolerance: Tolerance) -> None:
        # By the id of a list's path: the outermost lists around it, or their largest number.
        self._lists: dict[int, list[Any]] = {}
        self._scales = current_scales.get() if tolerance._is_default else None

    def enter_lists(self, first: list[Any], second: list[Any], path: Path) -> None:
        self._lists[id(path)] = self._around(path) or [first, second]

    def _around(self, path: Path) -> list[Any] | None:
        return self._lists.get(id(path[0])) if path else None

    def judge(self, found: Differences, first: Any, second: Any, path: Path) -> None:
        tolerance = found.tolerance
        rel, abs_ = tolerance.bounds(first, second)
        plain = python_scalar(first), python_scalar(second)
        distance, allowed = tolerance._gap(*plain, (rel, abs_))
        is_small = 0 < distance <= allowed == abs_
        if rel and tolerance._is_default and (is_small or self._scales is not None):
            around = self._around(path)
            place = place_of(path, 0 if around is None else 1)
            size = max(map(_size, plain))
            if self._scales is not None:
                self._scales.see(place, size)
            if is_small:
                scale = max(size, _largest_in(around))
                precision = tolerance._precision(first, second)
                allowed = tolerance._small_abs(*plain, precision, scale, place)
        found.count += 1
        found.measure(*plain, distance, allowed, path)


def is_number(value: Any) -> bool:
    if isinstance(value, _NUMBERS):
        return True
    return is_a(value, "numpy", "generic") and value.dtype.kind in "biufc"


def _size(number: Any) -> float:
    try:
        size = float(abs(number))
    except (ArithmeticError, ValueError):
        return 0.0
    return size if size < math.inf else 0.0


def _largest_in(lists: list[Any] | None) -> float:
    """Return the largest number in some nested lists. It takes their place, for the next call."""
    largest, pending, seen = 0.0, list(lists or ()), set()
    while pending:
        item = pending.pop()
        if type(item) is list and id(item) not in seen:
            seen.add(id(item))
            pending += item
        elif is_number(item):
            largest = max(largest, _size(item))
    if lists is not None:
        lists[:] = [largest]
    return largest

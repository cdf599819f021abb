"""Move an input until the operands of a comparison in changed code are equal.

Chance seldom hits such a boundary if the operand is worked out from the input, as a total is from
prices. So this measures the gap between the operands, and closes it by the secant method.
"""

from __future__ import annotations

import ast
import contextlib
import datetime as dt
import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from random import Random
from types import CodeType, FrameType
from typing import Any

from morph._code.recipes import Call, Recipe
from morph._probe.paths import parts_of, put

_BY_SIZE = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_MOVABLE = (int, float, Decimal, dt.date, dt.datetime, dt.timedelta, str, bytes, list)
_MOST_READINGS = 60  # of operands, in one call
_MOST_PARTS = 5  # of one call, that are moved in turn
_MOST_STEPS = 3
_LONGEST = 5000  # a text or a list does not grow past this


@dataclass(frozen=True, eq=False)
class Operands:
    """The two operands of one comparison."""

    code: CodeType  # gives both, in the frame that is about to compare them
    is_changed: bool


ByLine = dict[int, list[Operands]]
Gaps = dict[Operands, Fraction]


def comparisons_in(file: str, changed: Collection[int]) -> ByLine:
    """Return the comparisons in those functions of a file that have a changed line."""
    nodes: dict[ast.Compare, None] = {}
    for function in ast.walk(ast.parse(Path(file).read_bytes())):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            lines = range(function.lineno, (function.end_lineno or 0) + 1)
            if any(line in changed for line in lines):
                nodes |= {node: None for node in ast.walk(function) if type(node) is ast.Compare}
    found = defaultdict(list)
    for node in nodes:
        pairs = itertools.pairwise([node.left, *node.comparators])
        for operator, (left, right) in zip(node.ops, pairs, strict=True):
            with contextlib.suppress(SyntaxError):  # it awaits or yields
                if isinstance(operator, _BY_SIZE):
                    code = compile(f"({ast.unparse(left)}), ({ast.unparse(right)})", "", "eval")
                    found[node.lineno].append(Operands(code, node.lineno in changed))
    return dict(found)


class Boundaries:
    """Finds calls at boundaries. `run` makes a call, and no side is judged by what that gives."""

    def __init__(
        self, comparisons: Mapping[str, ByLine], run: Callable[[Call], object], random: Random
    ) -> None:
        self._comparisons, self._run, self._random = comparisons, run, random

    def near(self, call: Call) -> Iterator[Call]:
        """Yield calls like this one that lie on a boundary, or just beside it."""
        gaps = self._gaps(call)
        parts = [(path, part) for path, part in parts_of(call) if type(part) in _MOVABLE]
        for path, part in self._random.sample(parts, min(len(parts), _MOST_PARTS)) if gaps else ():

            def moved(amount: Fraction, path: Any = path, part: Recipe = part) -> Call:
                return put(call, path, _moved(part, amount))

            # A number may be infinite, a date out of range, and a part of a set unhashable.
            with contextlib.suppress(ArithmeticError, TypeError, ValueError):
                unit = Fraction(1, 100) if type(part) in (float, Decimal) else 1
                for amount in self._amounts(moved, gaps):
                    yield from (moved(amount + step) for step in (0, unit, -unit))

    def _amounts(self, moved: Callable[[Fraction], Call], before: Gaps) -> Iterator[Fraction]:
        """Yield how far one part must move in order to close each of a few gaps."""
        step = Fraction(self._random.choice((1, 1, 1, 40, 2000)))  # an operand may be rounded
        after = self._gaps(moved(step))
        affected = [operands for operands in after if before.get(operands) != after[operands]]
        self._random.shuffle(affected)
        affected.sort(key=lambda operands: not operands.is_changed)
        for operands in [operands for operands in affected if operands in before][:3]:
            last_amount, last_gap, amount, gap = Fraction(), before[operands], step, after[operands]
            for _ in range(_MOST_STEPS):
                if gap in (0, last_gap):
                    break
                slope = (gap - last_gap) / (amount - last_amount)
                last_amount, last_gap, amount = amount, gap, amount - gap / slope
                gap = self._gaps(moved(amount)).get(operands, last_gap)
            yield amount

    def _gaps(self, call: Call) -> Gaps:
        """Make a call, and return the least gap that each comparison met."""
        gaps: Gaps = {}
        readings = itertools.count()

        def on_event(frame: FrameType, event: str, _: object) -> Any:
            by_line = self._comparisons.get(frame.f_code.co_filename)
            for operands in by_line.get(frame.f_lineno, ()) if by_line and event == "line" else ():
                if next(readings) < _MOST_READINGS:
                    with contextlib.suppress(Exception):  # no numbers, or a guard comes first
                        left, right = eval(operands.code, frame.f_globals, frame.f_locals)
                        gap = _magnitude(left) - _magnitude(right)
                        gaps[operands] = min(gap, gaps.get(operands, gap), key=abs)
            return on_event if by_line else None

        sys.settrace(on_event)
        try:
            self._run(call)
        finally:
            sys.settrace(None)
        return gaps


def _magnitude(value: Any) -> Fraction:
    """Return a number, a time or a span of time as a number. Anything else raises."""
    if isinstance(value, dt.datetime):
        value = value.replace(tzinfo=None) - dt.datetime.min - (value.utcoffset() or dt.timedelta())
    elif isinstance(value, dt.date):
        value -= dt.date.min
    if isinstance(value, dt.timedelta):
        return Fraction(value // dt.timedelta(microseconds=1))
    return Fraction(value + 0)  # or a text would be parsed


def _moved(part: Recipe, amount: Fraction) -> Recipe:
    """Return a number that is so much greater, a time so many days later, or more items."""
    kind = type(part)
    if kind is int:
        return part + round(amount)
    if kind is float:
        return float(Fraction(part) + amount)
    if kind is Decimal:
        exact = round(Fraction(part) + amount, 6)
        return Decimal(exact.numerator) / exact.denominator
    if kind is dt.date:
        return part + dt.timedelta(days=round(amount))
    if kind in (dt.datetime, dt.timedelta):
        return part + dt.timedelta(microseconds=round(amount * 86_400 * 10**6))
    size = min(max(len(part) + round(amount), 0), _LONGEST)
    return (part + part[-1:] * size)[:size]

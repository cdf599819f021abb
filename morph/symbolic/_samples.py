"""Values of an expression at many points, to guess claims from and to refute them with."""

from __future__ import annotations

import contextlib
import statistics
from collections.abc import Sequence
from random import Random
from typing import Any

import sympy

from morph.extend import Skip
from morph.symbolic._ball import EPSILON, ILL_CONDITIONED, Ball, evaluate
from morph.symbolic._claims import FACTOR, TURNS, Invariance, Point
from morph.symbolic._numbers import admits

_UNIT = 16 * EPSILON
_POINTS = 48
_LEAST_SUPPORT = 3
_MOST_CONSTANTS = 12


class Samples:
    def __init__(self, expression: Any, symbols: Sequence[Any]) -> None:
        self._expression = expression
        self._symbols = symbols
        self.values: list[tuple[Point, Ball]] = []

    def evaluate(self) -> None:
        """Fill `values`. What is there when this is interrupted can be used."""
        random = Random(0)
        # Branches, poles and edges of the domain lie at the expression's own constants.
        constants = {abs(float(n)) for n in self._expression.atoms(sympy.Number) if n.is_finite}
        marks = [0.0, 1.0, 2.0, *sorted(constants)[:_MOST_CONSTANTS]]
        sizes = [random.uniform(0, top) for top in (1, 3, 1, 10) * 4]
        sizes += [*marks, *(mark * near for mark in marks for near in (0.97, 1.03))]
        sizes += [3.0, 4.0, 5.0, 6.0, 7.0, 1e-3, 31.7, 113.3]
        numbers = list(dict.fromkeys(sign * size for size in sizes for sign in (1, -1)))
        pools = {s.name: [n for n in numbers if admits(s, n)] for s in self._symbols}
        if len(pools) == 1:
            points = [{name: Ball(n)} for name, pool in pools.items() for n in pool]
        else:
            points = [
                {name: Ball(random.choice(pool)) for name, pool in pools.items()}
                for _ in range(_POINTS * len(pools))
            ]
        for point in points:
            if (value := self.at(point)) is not None:
                self.values.append((point, value))

    def at(self, point: Point) -> Ball | None:
        with contextlib.suppress(Skip):
            return evaluate(self._expression, point, _UNIT)
        return None

    def usual_size(self) -> float:
        sizes = [abs(ball.value) for _, ball in self.values if abs(ball.value) > ball.radius]
        return float(min(statistics.median(sizes or [1.0]), 1.0))

    def after(self, claim: Invariance, point: Point) -> Ball | None:
        """The value at the follow-up of this point, if there is one."""
        try:
            moved = {name: evaluate(change, point) for name, change in claim.changes.items()}
        except Skip:
            return None
        if all(admits(s, moved[s.name].value) for s in self._symbols if s.name in moved):
            return self.at({**point, **moved})
        return None

    def bear_out(self, claim: Invariance) -> bool:
        """Whether several samples support the claim, and none refutes it."""
        support = 0
        for point, value in self.values:
            point = {**point, TURNS: Ball(1.0), FACTOR: Ball(3.0)}
            if (new := self.after(claim, point)) is None:
                continue
            wanted = claim.expected(point, value, _UNIT)
            radius = new.radius + wanted.radius
            if abs(new.value - wanted.value) > radius:
                return False
            support += radius <= ILL_CONDITIONED * max(abs(new.value), 1)
        return support >= _LEAST_SUPPORT

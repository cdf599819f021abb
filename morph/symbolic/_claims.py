"""What can be proved of an expression, as data that can leave the process that proved it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from morph.extend import Skip
from morph.symbolic._ball import Ball, evaluate

# The names of drawn parameters inside a claim, which no argument can have.
TURNS = "<turns>"
FACTOR = "<factor>"

Point = Mapping[str, Ball]


class Reference(NamedTuple):
    """The expression to evaluate, and the size of its usual values, up to 1."""

    expression: Any
    usual_size: float


class Invariance(NamedTuple):
    """With `changes` made to the arguments, the value is `scale` times as much, plus `offset`."""

    name: str
    changes: Mapping[str, Any]
    scale: Any
    offset: Any
    # TURNS or FACTOR, if the claim holds for any such parameter.
    parameter: str | None = None

    def expected(self, point: Point, value: Ball, unit: float) -> Ball:
        scale, offset = evaluate(self.scale, point, unit), evaluate(self.offset, point, unit)
        scaled = scale.value * value.value
        radius = abs(scale.value) * value.radius + scale.radius * abs(value.value) + offset.radius
        return Ball(scaled + offset.value, radius + unit * (abs(scaled) + abs(offset.value)))


class Stretch(NamedTuple):
    """An open interval on which the value never falls (+1) or never rises (-1)."""

    low: float
    high: float
    direction: int


class Monotonicity(NamedTuple):
    name: str
    argument: str
    stretches: Sequence[Stretch]

    def stretch_around(self, value: float) -> Stretch:
        for stretch in self.stretches:
            if stretch.low < value < stretch.high:
                return stretch
        raise Skip(f"{self.argument} was at a turning point, or outside the domain")

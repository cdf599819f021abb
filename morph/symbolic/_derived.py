"""Turn a proved claim into a relation whose tolerance comes from the expression."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run
from morph.extend import Skip
from morph.symbolic import _numbers
from morph.symbolic._ball import EXACT_FUNCTIONS, ILL_CONDITIONED, TOO_SENSITIVE, Ball, evaluate
from morph.symbolic._claims import FACTOR, TURNS, Invariance, Monotonicity, Point, Reference
from morph.symbolic._numbers import PER_OPERATION, Slack, ball_of, epsilon_of, judged, output_of

# Below this, a product of three inputs underflows, and sympy may have simplified that away.
_TINY = 1e-100
# How far a follow-up goes towards the second source. A seam shows only between near points.
_SHARES = (1.0, 0.25, 2.0**-5, 2.0**-10, 2.0**-20)
# Equal outputs are a fault where the expression moves by this many tolerances.
_CLEAR_MOVE = 1000


@attrs.frozen
class Target:
    """The expression that a subject should compute."""

    reference: Reference
    symbols: Mapping[str, Any]
    slack: Slack

    def point(self, run: Run) -> dict[str, Ball]:
        return {name: ball_of(name, run[name]) for name in self.symbols}

    def value(self, point: Point, epsilon: float) -> Ball:
        for name, symbol in self.symbols.items():
            _numbers.require_admitted(symbol, point[name].value)
        balls = tuple((name, point[name]) for name in self.symbols)
        return _remembered(self.reference.expression, balls, PER_OPERATION * epsilon)

    def is_vague(self, *values: Ball) -> bool:
        size = max(self.reference.usual_size, *(abs(ball.value) for ball in values))
        return not sum(ball.radius for ball in values) <= ILL_CONDITIONED * size

    def noise(self, epsilon: float) -> float:
        """Code for tanh or erf may cancel terms that the expression does not show."""
        if not _is_transcendental(self.reference.expression):
            return 0.0
        return 8 * PER_OPERATION * epsilon * self.reference.usual_size


@functools.lru_cache(maxsize=256)
def _remembered(expression: Any, balls: Sequence[tuple[str, Ball]], unit: float) -> Ball:
    return evaluate(expression, dict(balls), unit)


@functools.lru_cache(maxsize=64)
def _is_transcendental(expression: Any) -> bool:
    import sympy

    calls = expression.atoms(sympy.Function)
    return any(type(call).__name__ not in {*EXACT_FUNCTIONS, "Piecewise"} for call in calls)


def _unless_underflow(comparison: Comparison, point: Point) -> Comparison:
    if not comparison and any(0 < abs(ball.value) < _TINY for ball in point.values()):
        raise Skip("an input was small enough to underflow")
    return comparison


def invariant(target: Target, claim: Invariance) -> Relation:
    def prepare(source: Run, drawn: Mapping[str, Any]) -> tuple[Case, Point, Point]:
        """The follow-up, with the arguments before and after."""
        before = target.point(source) | {f"<{k}>": Ball(float(v)) for k, v in drawn.items()}
        inputs, after = {}, dict(before)
        for name, change in claim.changes.items():
            inputs[name], after[name] = _numbers.like(source[name], evaluate(change, before))
        return source.but(**inputs), before, after

    def follow(source: Run, /, **drawn: Any) -> Case:
        case, before, after = prepare(source, drawn)
        epsilon = epsilon_of([source])
        values = target.value(before, epsilon), target.value(after, epsilon)
        if any(ball.radius for ball in after.values()) and target.is_vague(*values):
            raise Skip(TOO_SENSITIVE)
        return case

    def expect(source: Run, follow_up: Run, /, **drawn: Any) -> Comparison:
        _, before, after = prepare(source, drawn)
        first, second = output_of(source), output_of(follow_up)
        if (failure := _numbers.unless_finite([first, second])) is not None:
            return failure
        epsilon = epsilon_of([source, follow_up])
        unit, slack = PER_OPERATION * epsilon, target.slack
        wanted = claim.expected(before, Ball(first, slack.around(first, epsilon)), unit)
        gap, tolerance = abs(second - wanted.value), wanted.radius + slack.around(second, epsilon)
        text = f"expected {wanted.value!r}, got {second!r}"
        is_exact = not any(ball.radius for ball in after.values())
        if is_exact and gap <= tolerance:
            return judged(text, gap, tolerance)
        old, new = target.value(before, epsilon), target.value(after, epsilon)
        if target.is_vague(old, new):
            raise Skip(TOO_SENSITIVE)
        noise = target.noise(epsilon)
        true = claim.expected(before, Ball(old.value, old.radius + noise), unit)
        rounding = true.radius + new.radius + noise
        if abs(true.value - new.value) > 2 * rounding:
            # sympy's proofs can overlook single points, such as those on a branch cut.
            raise Skip("the expression itself has an exception here")
        result = judged(text, gap, tolerance + rounding)
        return _unless_underflow(result, before) if claim.parameter == FACTOR else result

    def factors(source: Case) -> st.SearchStrategy[Any]:
        is_whole = any(
            isinstance(source[name], Integral) or target.symbols[name].is_integer
            for name in claim.changes
        )
        return st.integers(2, 8) if is_whole else st.floats(1.25, 8)

    draws: dict[str | None, dict[str, Any]] = {
        TURNS: {"turns": st.sampled_from([1, -1, 2, -2, 3, -3])},
        FACTOR: {"factor": factors},
    }
    return Relation(claim.name, draw=draws.get(claim.parameter), follow=follow, expect=expect)


def monotonic(target: Target, claim: Monotonicity) -> Relation:
    name = claim.argument

    def follow(source: Run, other: Run, /, share: float) -> Case:
        """Move towards the other source, which keeps within the range that the user gave."""
        point = target.point(source)
        start, goal = point[name].value, ball_of(name, other[name]).value
        stretch = claim.stretch_around(start)
        if goal == start:
            goal = start * 0.875 if start else 0.125
        if not stretch.low < goal < stretch.high:
            goal = (start + min(max(goal, stretch.low), stretch.high)) / 2
        end = start * (1 - share) + goal * share
        if isinstance(source[name], Integral) or target.symbols[name].is_integer:
            end = float(round(end) if round(end) != start else start + (1 if goal > start else -1))
        value, ball = _numbers.like(source[name], Ball(end))
        if ball.value == start or not stretch.low < ball.value < stretch.high:
            raise Skip(f"{name} had no room to move")
        epsilon = epsilon_of([source])
        target.value(point | {name: Ball(ball.value)}, epsilon)  # skips outside the domain
        return source.but(**{name: value})

    def expect(source: Run, _other: Run, follow_up: Run, /) -> Comparison:
        runs = sorted([source, follow_up], key=lambda run: run[name])
        points, outputs = [*map(target.point, runs)], [*map(output_of, runs)]
        epsilon = epsilon_of(runs)
        low, high = (target.value(point, epsilon) for point in points)
        if target.is_vague(low, high):
            raise Skip(TOO_SENSITIVE)
        if (failure := _numbers.unless_finite(outputs)) is not None:
            return failure
        if any(isinstance(output, complex) for output in outputs):
            return Comparison(False, "an output is complex where the expression is real")
        direction = claim.stretch_around(points[0][name].value).direction
        tolerance = low.radius + high.radius + 2 * target.noise(epsilon)
        tolerance += sum(target.slack.around(output, epsilon) for output in outputs)
        text = (
            f"from {name} = {runs[0][name]!r} to {runs[1][name]!r} the output should "
            f"{'rise' if direction > 0 else 'fall'}, and goes from {outputs[0]!r} to {outputs[1]!r}"
        )
        if outputs[0] == outputs[1] and abs(high.value - low.value) > _CLEAR_MOVE * tolerance:
            return _unless_underflow(Comparison(False, text), points[0])
        result = judged(text, direction * (outputs[0] - outputs[1]), tolerance)
        return _unless_underflow(result, points[0])

    draw = {"share": st.sampled_from(_SHARES)}
    return Relation(claim.name, sources=2, draw=draw, follow=follow, expect=expect)

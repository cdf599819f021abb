"""A relation from an equation about an unknown function, with tolerances found by probing it."""

from __future__ import annotations

import cmath
import math
from collections.abc import Generator, Mapping, Sequence
from numbers import Integral
from typing import Any

import attrs

from morph import Case, Comparison, Relation, Run, Status, Trial, UsageError
from morph.extend import Policy, Skip
from morph.extend.text import describe
from morph.symbolic import _numbers
from morph.symbolic._ball import ILL_CONDITIONED, OVERFLOW, TOO_SENSITIVE, Ball, evaluate
from morph.symbolic._numbers import PER_OPERATION, PER_OUTPUT, Slack, ball_of, epsilon_of, output_of

# Yields the cases that it needs, is sent their runs, and returns what it found.
Steps = Generator[list[Case], list[Run], Any]

# Domains end and poles lie at these, so a probe beside one could crash a correct subject.
_EDGES = (-1, 0, 1)
_BY_A_POLE = "a follow-up input was within rounding of a whole number, where a pole may lie"
# A repeat, to tell noise from sensitivity, and an uneven probe, so that no wave looks flat.
_PROBES = (0, -1, 1, 0.382)
# Beside an output this large or this small, an infinite one is taken for overflow.
_EXTREME = 1e25
_SMALLEST_NORMAL = 2.0**-1022


def identity(
    equation: Any,
    *,
    draw: Mapping[str, Any] | None = None,
    rel: float | None = None,
    abs: float | None = None,
) -> Relation:
    """The relation that an equation or inequality states of one undefined function, the subject.

    draw: strategies for symbols, by name. Other symbols take their values from the sources.
    rel, abs: slack on top of rounding, for a subject that only approximates.

    If the sides differ, the subject runs again with each input moved in its last digits. The
    allowance is twice the largest change, plus 1,024 epsilons of each output, as for `derive`.
    """
    statement = _Statement.of(equation, draw or {}, Slack(rel, abs))

    def follow(*sources: Run, **drawn: Any) -> Steps:
        yield from statement.check(sources, drawn)

    def expect(*runs: Run, **drawn: Any) -> Any:
        return statement.replay(runs, drawn)

    def check_source(*sources: Run, **drawn: Any) -> Steps:
        return (yield from statement.check(sources, drawn))

    needs_follow_ups = statement.calls != [statement.plain]
    return Relation(
        statement.text,
        sources=statement.sources,
        draw=draw,
        follow=follow if needs_follow_ups else None,
        expect=expect if needs_follow_ups else check_source,
        policies=[_ProbeCheck(statement)],
    )


@attrs.frozen
class _ProbeCheck(Policy):
    """Sets a trial aside if only a probe of the rounding crashed."""

    statement: _Statement

    def review(self, relation: Relation, trial: Trial) -> Steps:
        if trial.status is Status.crashed:
            self.statement.replay(trial.runs, trial.parameters)
        yield from ()


@attrs.frozen
class _Call:
    """One call in the equation, after it ran."""

    run: Run
    arguments: Mapping[str, Ball]


@attrs.frozen
class _Statement:
    equation: Any
    # Inner calls come first.
    calls: Sequence[Any]
    # The call that the first source stands for, such as f(x, y), if there is one.
    plain: Any
    # For each symbol inside a call: which source gives its value, and from which position.
    places: Mapping[Any, tuple[int, int]]
    slack: Slack

    @classmethod
    def of(cls, equation: Any, draw: Mapping[str, Any], slack: Slack) -> _Statement:
        import sympy

        calls = _calls(equation)
        if not isinstance(draw, Mapping) or set(draw) - set(map(str, equation.free_symbols)):
            raise UsageError(
                f"identity(draw={describe(draw, 80)}) must map names of the equation's symbols, "
                "as text, to strategies."
            )
        free = {symbol for symbol in equation.free_symbols if symbol.name not in draw}
        plain = next((c for c in calls if len(free & set(c.args)) == len(c.args)), None)
        places: dict[Any, tuple[int, int]] = {}
        for call in calls if plain is None else [plain, *calls]:
            for position, argument in enumerate(call.args):
                for symbol in sympy.ordered((argument.free_symbols & free) - places.keys()):
                    taken = sum(at == position for _, at in places.values())
                    places[symbol] = taken, position
        return cls(equation, calls, plain, places, slack)

    @property
    def sources(self) -> int:
        return 1 + max((source for source, _ in self.places.values()), default=0)

    @property
    def text(self) -> str:
        return f"{self.equation.lhs} {self.equation.rel_op.replace('==', '=')} {self.equation.rhs}"

    def check(self, sources: Sequence[Run], drawn: Mapping[str, Any]) -> Steps:
        names = self._argument_names(sources[0])
        known = self._symbol_values(sources, names, drawn)
        done: dict[Any, _Call] = {}
        for call in self.calls:
            balls = [evaluate(argument, known) for argument in call.args]
            done[call] = yield from _called(dict(zip(names, balls, strict=True)), sources, call)
            output = output_of(done[call].run)
            if not cmath.isfinite(output) and any(c != call and c.has(call) for c in self.calls):
                raise Skip("an inner call's output was not finite")
            known[call] = Ball(output)
        outputs = [known[call].value for call in self.calls]
        _skip_poles_and_overflow(list(done.values()), outputs)
        if (failure := _numbers.unless_finite(outputs)) is not None:
            return failure
        epsilon = epsilon_of(call.run for call in done.values())
        for call, output in zip(self.calls, outputs, strict=True):
            known[call] = Ball(output, self.slack.around(output, epsilon) + _SMALLEST_NORMAL)
        result, _ = self._compared(known, epsilon)
        roundings = [ball.radius for call in done.values() for ball in call.arguments.values()]
        if result and PER_OPERATION * max(roundings) <= ILL_CONDITIONED:
            return result
        return (yield from self._with_probes(known, done, epsilon))

    def replay(self, runs: Sequence[Run], drawn: Mapping[str, Any]) -> Any:
        """Go through `check` again with the runs that it led to, as far as any crash."""
        steps, done = self.check(runs[: self.sources], drawn), self.sources
        try:
            cases = next(steps)
            while True:
                start, done = done, done + len(cases)
                if any(run.error for run in runs[start:done]):
                    if len(cases) == len(_PROBES):
                        raise Skip("a probe of the rounding left the subject's domain")
                    return None
                cases = steps.send(list(runs[start:done]))
        except StopIteration as end:
            return end.value

    def _with_probes(self, known: dict[Any, Ball], done: dict[Any, _Call], epsilon: float) -> Steps:
        """Allow for how much each output moves when its inputs move by their rounding."""
        for call, made in done.items():
            spread = 0.0
            for (name, ball), argument in zip(made.arguments.items(), call.args, strict=True):
                error = max(ball.radius, evaluate(argument, known).radius)
                spread += yield from _spread(made.run, name, ball.value, error, epsilon)
            known[call] = Ball(known[call].value, known[call].radius + spread)
            if not spread < math.inf:
                raise Skip(TOO_SENSITIVE)
        result, is_vague = self._compared(known, epsilon)
        if is_vague:
            raise Skip(TOO_SENSITIVE)
        note = " (any later runs move an input in its last digits, to measure that allowance)"
        return attrs.evolve(result, explanation=result.explanation + note)

    def _compared(self, known: Mapping[Any, Ball], epsilon: float) -> tuple[Comparison, bool]:
        """The outcome, and whether its tolerance is too wide to mean anything."""
        left, right = (
            evaluate(side, known, PER_OPERATION * epsilon) for side in self.equation.args
        )
        gap, way = left.value - right.value, self.equation.rel_op[0]
        if way != "=" and isinstance(gap, complex):
            return Comparison(False, "a side of the inequality is complex"), False
        gap = abs(gap) if way == "=" else gap if way == "<" else -gap
        tolerance = left.radius + right.radius
        text = f"the left side is {left.value!r} and the right side {right.value!r}"
        outputs = [known[call] for call in self.calls]
        size = max(abs(ball.value) for ball in outputs)
        rounding = sum(ball.radius - self.slack.around(ball.value, epsilon) for ball in outputs)
        is_vague = rounding > ILL_CONDITIONED * size or tolerance == math.inf
        return _numbers.judged(text, gap, tolerance), is_vague

    def _argument_names(self, source: Run) -> list[str]:
        """The subject's arguments that the function's positions stand for."""
        names, count = list(source.inputs), len(self.calls[0].args)
        if len(names) > count:
            inside = {symbol.name for symbol, (index, _) in self.places.items() if index == 0}
            names = [name for name in names if name in inside]
        if len(names) != count:
            raise UsageError(
                f"{self.calls[0]} has {count} argument(s), but there are sources for "
                f"{', '.join(source.inputs)}. Name the symbols as the subject's arguments."
            )
        return names

    def _symbol_values(
        self, sources: Sequence[Run], names: Sequence[str], drawn: Mapping[str, Any]
    ) -> dict[Any, Ball]:
        first = {symbol.name for symbol, (index, _) in self.places.items() if index == 0}
        known: dict[Any, Ball] = {}
        for symbol in self.equation.free_symbols:
            name = symbol.name
            is_other_argument = name in sources[0].inputs and name not in names
            if name in drawn:
                value = drawn[name]
            elif symbol not in self.places or is_other_argument or name in first == set(names):
                value = sources[0][name]
            else:
                index, position = self.places[symbol]
                value = sources[index][names[position]]
            known[name] = ball_of(name, value)
            _numbers.require_admitted(symbol, known[name].value)
        return known


def _calls(equation: Any) -> list[Any]:
    import sympy
    from sympy.core.function import AppliedUndef

    if not isinstance(equation, sympy.Rel) or isinstance(equation, sympy.Ne):
        raise UsageError(
            "identity() takes an equation, such as sympy.Eq(f(-x), f(x)) with f = "
            f'sympy.Function("f"), or an inequality, but got {describe(equation, 80)}. '
            "Python's == and an Eq that sympy can decide both give a plain truth value."
        )
    calls = equation.atoms(AppliedUndef)
    if len({(call.func, len(call.args)) for call in calls}) != 1 or not min(calls, key=str).args:
        raise UsageError(
            f"{describe(equation, 80)} must call one undefined function, which stands for the "
            "subject, and always with as many arguments."
        )
    if equation.has(sympy.Derivative, sympy.Integral, sympy.Sum, sympy.Product, sympy.Limit):
        raise UsageError(
            f"{describe(equation, 80)} needs more than calls of the subject. "
            "Write it without derivatives, integrals, sums and limits."
        )
    return sorted(calls, key=lambda call: (len(call.atoms(AppliedUndef)), str(call)))


def _skip_poles_and_overflow(calls: Sequence[_Call], outputs: Sequence[Any]) -> None:
    """Set aside the outputs that a correct function may give as NaN or infinite."""
    is_extreme = any(
        not 1 / _EXTREME < abs(output) < _EXTREME for output in filter(cmath.isfinite, outputs)
    )
    for call, output in zip(calls, outputs, strict=True):
        if cmath.isinf(output) and is_extreme:
            raise Skip(OVERFLOW)
        # Libraries give NaN at the poles of gamma. At 0 or 1, NaN is more often a fault.
        last_pole = 1 if cmath.isinf(output) else -1
        values = [ball.value for ball in call.arguments.values()]
        is_pole = any(v <= last_pole and abs(math.remainder(v, 1)) < 1 / _EXTREME for v in values)
        if is_pole and not cmath.isfinite(output):
            raise Skip("an output was not finite at a whole number, where a pole may lie")


def _called(arguments: dict[str, Ball], sources: Sequence[Run], call: Any) -> Steps:
    """Run one call, unless a source has."""
    if any(isinstance(ball.value, complex) for ball in arguments.values()):
        raise Skip("a follow-up input was not real")
    if all(argument.is_Symbol for argument in call.args):
        for source in sources:
            has_inputs = all(source[name] == ball.value for name, ball in arguments.items())
            others = [name for name in source.inputs if name not in arguments]
            if has_inputs and (source is sources[0] or not others):
                return _Call(source, arguments)
    inputs = {}
    for name, ball in arguments.items():
        inputs[name], ball = _numbers.like(sources[0][name], ball)
        arguments[name] = ball
        if ball.radius and ball.value <= 1 and abs(math.remainder(ball.value, 1)) <= ball.radius:
            raise Skip(_BY_A_POLE if ball.radius < ILL_CONDITIONED else TOO_SENSITIVE)
    (run,) = yield [sources[0].but(**inputs)]
    return _Call(run, arguments)


def _spread(run: Run, name: str, value: float, error: float, epsilon: float) -> Steps:
    """How far the output may be off through one argument, which is itself off by `error`."""
    if isinstance(run[name], Integral) and not error:
        return 0.0
    reach = PER_OPERATION * (error + max(epsilon * abs(value), math.ulp(value)))
    if any(abs(value - edge) <= reach for edge in _EDGES):
        # Unprobed, so allow for a slope that few functions exceed.
        return math.inf if error else PER_OUTPUT * epsilon
    moved = [value + share * reach for share in _PROBES]
    if not all(map(math.isfinite, moved)):
        return math.inf
    like = 0.0 if isinstance(run[name], Integral) else run[name]
    probes = yield [run.but(**{name: _numbers.like(like, Ball(number))[0]}) for number in moved]
    changes = [abs(output_of(probe) - output_of(run)) for probe in probes]
    if not all(map(math.isfinite, changes)):
        return math.inf
    is_noise = changes[0] > max(changes) / 10  # the same input gave another output
    return PER_OUTPUT * epsilon if is_noise else 2 * max(changes)

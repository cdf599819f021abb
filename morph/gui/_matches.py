"""Compare an application with a live reference version, or with a recorded baseline."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import attrs

from morph._case import Case, Run
from morph._comparison import Comparison
from morph._errors import Skip, UsageError
from morph._relation import Hooks, Relation, Setting
from morph._values.describe import describe
from morph.gui._app import App
from morph.gui._baseline import Baseline
from morph.gui._evidence import Counted, Coverage, illegal, marked_events, pictures, table, trace_of
from morph.gui._oracle import Judgement, Oracle, unstable_between
from morph.gui._state import Trace
from morph.gui._walk import Walk

_EVERYTHING = Oracle()
_HOOKS = Hooks(tally=Coverage, pure=True, builds_subject=True, rounds=2)


def matches(reference: App | Baseline, *, oracle: Oracle = _EVERYTHING) -> Relation:
    """The application shows what the reference does after the same events, as far as the oracle
    looks. By default it compares every window after each event."""
    if not isinstance(oracle, Oracle):
        raise UsageError(
            'matches(oracle=...) takes a gui.Oracle, such as gui.XIE_MEMON["L3"], '
            f"not {describe(oracle)}."
        )
    if not isinstance(reference, App | Baseline):
        raise UsageError(
            "matches() takes an application, such as gui.qt(OldEditor), or a gui.Baseline, "
            f"not {describe(reference, 80)}."
        )

    def bind(relation: Relation, setting: Setting) -> Relation:
        if isinstance(reference, App):
            reference.close()  # as the subject does when a check begins
            _check_exclusions(setting.subject, reference)
        else:
            reference._reload(oracle)
        return relation

    kind = _Live if isinstance(reference, App) else _Recorded
    judge = kind(reference, oracle)  # type: ignore[arg-type]
    hooks = attrs.evolve(_HOOKS, bind=bind, alone=kind is _Recorded)
    name = f"matches {reference.__name__}"
    return Relation(name, follow=judge.follow, expect=judge.expect, _hooks=hooks)


def _check_exclusions(subject: Any, reference: App) -> None:
    if isinstance(subject, App) and reference._rules.exclude and not subject._rules.exclude:
        raise UsageError(
            "the reference has exclude=..., but events are generated on the application under "
            "test, and the reference repeats them all. Give the exclusions to that application."
        )


def _again(source: Run, position: int) -> dict[str, Any]:
    """The inputs that repeat a run, with screenshots if the subject takes them."""
    trace: Trace = source.output
    if "screenshots" not in source._case._fixed:
        return {"events": trace.script}
    return {"events": trace.script, "screenshots": tuple(sorted({max(position - 1, 0), position}))}


@attrs.frozen
class _Live:
    reference: App
    oracle: Oracle

    def follow(self, source: Run) -> Generator[Any, Any, None]:
        actual = trace_of(source.output, "matches")
        expected = yield Case({"events": actual.script}, subject=self.reference)
        position = self.oracle.judge(actual, expected.output).position
        if position is not None:  # a difference counts only if it comes back
            inputs = _again(source, position)
            yield [source.but(**inputs), Case(inputs, subject=self.reference)]

    def expect(self, *runs: Run) -> Comparison:
        actual, expected, *again = (run.output for run in runs)
        if not again:
            if actual.blocked and expected.blocked:
                raise illegal(actual)
            return _held(self.oracle.judge(actual, expected))
        unstable = unstable_between(expected, again[1])
        return _confirmed(self.oracle, (actual, expected), (again[0], again[1]), unstable)


@attrs.frozen
class _Recorded:
    baseline: Baseline
    oracle: Oracle

    def follow(self, source: Run) -> list[Case]:
        position = self.oracle.judge(source.output, self._expected(source)).position
        return [] if position is None else [source.but(**_again(source, position))]

    def expect(self, source: Run, *again: Run) -> Comparison:
        actual, expected = source.output, self._expected(source)
        if not again:
            return _held(self.oracle.judge(actual, expected))
        return _confirmed(self.oracle, (actual, expected), (again[0].output, expected), frozenset())

    def _expected(self, source: Run) -> Trace:
        if isinstance(source["events"], Walk):
            raise UsageError(
                "a baseline knows only the sequences that it recorded. "
                "Give events=morph.each(baseline.sequences)."
            )
        return self.baseline._trace(trace_of(source.output, "matches"))


def _held(judgement: Judgement, unstable: frozenset[tuple[str, str]] = frozenset()) -> Comparison:
    if not judgement.comparisons:
        raise Skip("the sequence ended before any event that the oracle looks at")
    return Counted(True, comparisons=judgement.comparisons, unstable=unstable)


def _confirmed(
    oracle: Oracle,
    first: tuple[Trace, Trace],
    second: tuple[Trace, Trace],
    unstable: frozenset[tuple[str, str]],
) -> Comparison:
    """Judge two pairs of runs. What varies in the reference, or differs only once, is noise."""
    while True:
        one, other = (oracle._judge(*pair, unstable) for pair in (first, second))
        if one.holds and other.holds:
            return _held(one, unstable)
        earlier = min((one, other), key=lambda it: (it.holds, it.position))
        keys = [
            {(d.widget, d.property) for d in it.differences if it.position == earlier.position}
            for it in (one, other)
        ]
        if keys[0] & keys[1]:
            return _violation(other, *second, unstable)
        if (keys[0] | keys[1]) <= unstable:
            raise Skip("an event was legal in one run and not in the next")
        unstable |= keys[0] | keys[1]


def _violation(
    judgement: Judgement, actual: Trace, expected: Trace, unstable: frozenset[tuple[str, str]]
) -> Comparison:
    position = judgement.position or 0
    events = max(actual.events, expected.events, key=len)
    if position > min(len(actual.events), len(expected.events)):
        side = "reference" if position > len(actual.events) else "application under test"
        text = f"event {position}, {events[position - 1]!r}, is legal only in the {side}"
    elif position:
        text = f"the states first differ after event {position}, {events[position - 1]!r}"
    else:
        text = "the states differ at the start"
    shown = min(position, len(actual.events), len(expected.events))
    exhibits = [
        *marked_events("events", events, position),
        table(judgement.differences, ["expected", "actual"]),
        *pictures({"the reference": expected, "the application under test": actual}, shown),
    ]
    count = judgement.comparisons
    return Counted(False, text, exhibits=exhibits, comparisons=count, unstable=unstable)

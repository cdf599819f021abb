"""Compare an application with a live reference version, or with a recorded baseline."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

import attrs

from morph import Case, Comparison, Relation, Run, UsageError
from morph.extend import Check, Policy, Skip, extra
from morph.extend.text import name_of
from morph.gui._baseline import Baseline
from morph.gui._conventions import VERSION
from morph.gui._event import Event, checked_events
from morph.gui._evidence import (
    Counted,
    illegal,
    marked_events,
    pictures,
    playing,
    policies,
    table,
    trace_of,
)
from morph.gui._oracle import Judgement, Oracle, unstable_between
from morph.gui._state import State, Trace
from morph.gui._views import View, view_function
from morph.gui._walk import Walk

Judging = Generator[Any, Any, Comparison]


def matching(reference: Callable[..., Trace], oracle: Oracle, view: View | None = None) -> Relation:
    """Return the relation under which an application shows what an app or a baseline does."""
    matcher = _Matcher(reference, oracle, None if view is None else view_function(view))
    expect = matcher.against_baseline if isinstance(reference, Baseline) else matcher.against_app
    name = f"matches {name_of(reference)}"
    return Relation(name, follow=None, expect=expect, policies=[matcher, *policies(view)])


@attrs.frozen
class _Matcher(Policy):
    reference: Callable[..., Trace]
    oracle: Oracle
    view: Callable[[State], Any] | None

    def bind(self, relation: Relation, check: Check) -> Relation:
        if isinstance(self.reference, Baseline):
            self.reference._reload(self.oracle)
        elif _has_exclusions(self.reference) and not _has_exclusions(check.subject):
            raise UsageError(
                "the reference has exclude=..., but events are generated on the application under "
                "test, and the reference repeats them all. Give the exclusions to that application."
            )
        return relation

    def against_app(self, source: Run) -> Judging:
        actual = trace_of(source.output, "matches")
        expected = (yield Case({"script": actual.script}, subject=self.reference)).output
        first = self.viewed(actual, expected)
        judgement = self.oracle.judge(*first)
        if judgement.position is None:
            if actual.blocked and expected.blocked:
                raise illegal(actual)
            return _held(judgement)
        # A difference counts only if it comes back.
        ours = playing(source, actual.script, _around(judgement.position))
        shots = {"screenshots": ours["screenshots"]} if "screenshots" in ours else {}
        runs = yield [ours, Case({"script": actual.script, **shots}, subject=self.reference)]
        second = self.viewed(runs[0].output, runs[1].output)
        unstable = unstable_between(first[1], second[1])
        return _confirmed(self.oracle, first, second, unstable, source)

    def against_baseline(self, source: Run) -> Judging:
        assert isinstance(self.reference, Baseline)
        if any(isinstance(value, Walk) for value in source.inputs.values()):
            raise UsageError(
                "a baseline knows only the sequences that it recorded. "
                "Give script=morph.each(baseline.sequences)."
            )
        actual = trace_of(source.output, "matches")
        script: list[Event] | Walk = actual.script
        if (version := self.reference._version) != VERSION:
            given = checked_events(source["script"], "")
            script = Walk(0, 0, start=tuple(given), version=version)
            actual = (yield extra(playing(source, script))).output
        expected = self.reference._trace(actual)
        first = self.viewed(actual, expected)
        judgement = self.oracle.judge(*first)
        if judgement.position is None:
            # The recording left these out, although the application does not ignore them.
            varied = {key for key in expected.ignored if key not in actual.ignored}
            return _held(judgement, frozenset(key for key in varied if isinstance(key, tuple)))
        again = yield playing(source, script, _around(judgement.position))
        return _confirmed(self.oracle, first, self.viewed(again.output, expected), frozenset())

    def viewed(self, actual: Trace, expected: Trace) -> tuple[Trace, Trace]:
        """Return both traces with only what the view picks from each state."""
        if self.view is None:
            return actual, expected
        actual, expected = (
            attrs.evolve(trace, states=tuple(_as_state(self.view(state)) for state in trace.states))
            for trace in (actual, expected)
        )
        if not any(state.windows for state in (*actual.states, *expected.states)):
            raise Skip("the view was empty")
        return actual, expected


def _as_state(seen: Any) -> State:
    if isinstance(seen, State):
        return seen
    return State({} if seen is None else {"view": {"": {"value": seen, "visible": True}}}, "view")


def _has_exclusions(app: Any) -> bool:
    return bool(app._rules.exclude)


def _around(position: int) -> list[int]:
    return sorted({max(position - 1, 0), position})


def _held(judgement: Judgement, unstable: frozenset[tuple[str, str]] = frozenset()) -> Comparison:
    if not judgement.comparisons:
        raise Skip("the sequence ended before any event that the oracle looks at")
    return Counted(True, comparisons=judgement.comparisons, unstable=unstable)


def _confirmed(
    oracle: Oracle,
    first: tuple[Trace, Trace],
    second: tuple[Trace, Trace],
    unstable: frozenset[tuple[str, str]],
    source: Run | None = None,
) -> Comparison:
    """Judge two pairs of runs. What varies in the reference, or differs only once, is noise.

    `source` is given if its script may be cut short.
    """
    while True:
        left, right = (oracle._judge(*pair, unstable) for pair in (first, second))
        if left.holds and right.holds:
            return _held(left, unstable)
        earlier = min((left, right), key=lambda it: (it.holds, it.position))
        keys = [
            {(d.widget, d.property) for d in it.differences if it.position == earlier.position}
            for it in (left, right)
        ]
        if keys[0] & keys[1]:
            violation = _violation(right, *second, unstable)
            if source is None:
                return violation
            # Later events may be ones that only the faulty application offers.
            script = second[0].script[: right.position]
            return attrs.evolve(violation, cut_source=playing(source, script))
        if (keys[0] | keys[1]) <= unstable:
            raise Skip("an event was legal in one run and not in the next")
        unstable |= keys[0] | keys[1]


def _violation(
    judgement: Judgement, actual: Trace, expected: Trace, unstable: frozenset[tuple[str, str]]
) -> Counted:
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

"""Expected state from a specification: an event's pre- and postconditions."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from random import Random
from typing import Any

from morph import Comparison, Relation, Run
from morph.extend import Skip, as_comparison
from morph.extend.text import describe
from morph.gui._event import Event, Pattern, fits, patterns
from morph.gui._evidence import Counted, marked_events, pictures, playing, policies, table
from morph.gui._laws import CHOICE, Site, fitting, named, source_trace
from morph.gui._oracle import ABSENT, Difference
from morph.gui._state import State, Trace
from morph.gui._views import takes


def effect(
    event: Pattern | Iterable[Pattern],
    *,
    expect: Callable[[State, State, Event], Any],
    when: Callable[[State], Any] | None = None,
) -> Relation:
    """Each time an event is performed in a state that meets `when`, `expect` holds.

    `expect(before, after, event)` returns a truth value, or the expected triples as
    `{(widget, property): value}`.
    """
    wanted = patterns(event, "effect()")
    takes(expect, "expect", "before", "after", "event")
    if when is not None:
        takes(when, "when", "state")

    def verdicts(trace: Trace) -> Iterator[tuple[int, Comparison]]:
        for at, performed in enumerate(trace.events):
            before, after = trace.states[at : at + 2]
            if any(fits(pattern, performed) for pattern in wanted) and (
                when is None or when(before)
            ):
                yield at + 1, _judged(expect(before, after, performed), after)

    def judge(source: Run, choice: int) -> Generator[Any, Any, Comparison]:
        trace = source_trace(source)
        if next(verdicts(trace), None) is None:  # the sequence missed the event, so add it
            places = [
                at
                for at, offered in enumerate(trace.offered)
                if fitting(wanted, offered) and (when is None or when(trace.states[at]))
            ]
            # Most events have more to do just after something was entered.
            typed = [at for at in places if at and trace.events[at - 1].kind == "type"]
            if places:
                site = Site(source, (typed or places)[-1], Random(choice))
                trace = (yield site.case([site.pick(wanted)])).output
        position = next((at for at, result in verdicts(trace) if not result), None)
        if position is not None:  # a failure counts only if it comes back
            events = trace.events[:position]
            again = (yield playing(source, events, [position - 1, position])).output
            if all(result for _, result in verdicts(again)):
                remark = (
                    f"The postcondition of {events[-1]!r} failed in one run and not in the next."
                )
                return Comparison(True, remarks=[remark])
            trace = again
        found = list(verdicts(trace))
        if not found:
            raise Skip("the event was never legal in a state that meets the precondition")
        for at, result in found:
            if not result:
                text = f"the postcondition fails after event {at}, {trace.events[at - 1]!r}"
                exhibits = [
                    *marked_events("events", trace.events, at),
                    *result.exhibits,
                    *pictures({"the state before": trace}, at - 1),
                    *pictures({"the state after": trace}, at),
                ]
                return Comparison(False, f"{text}. {result.explanation}", exhibits=exhibits)
        return Counted(
            True, comparisons=sum(getattr(result, "comparisons", 0) for _, result in found)
        )

    name = f"effect of {named(wanted)}"
    return Relation(name, follow=None, expect=judge, draw=CHOICE, policies=policies())


def _judged(answer: Any, after: State) -> Comparison:
    if not isinstance(answer, Mapping):
        return as_comparison(answer, "`expect`")
    if not answer or not all(isinstance(key, tuple) and len(key) == 2 for key in answer):
        raise TypeError(f"`expect` returned {describe(answer)}, not {{(widget, property): value}}.")
    found = []
    for (widget, name), value in answer.items():
        actual = after[widget].get(name, ABSENT) if widget in after else ABSENT
        if actual != (tuple(value) if isinstance(value, list) else value):
            found.append(Difference(widget, name, value, actual))
    exhibits = [table(found, ["expected", "actual"])] if found else []
    return Counted(not found, exhibits=exhibits, comparisons=len({key[0] for key in answer}))

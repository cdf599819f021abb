"""From a point in a generated sequence, play two ways and compare the views that they reach."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from random import Random
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run, comparators
from morph.exhibits import Exhibit
from morph.extend import Comparator, Skip, as_comparison, extra
from morph.extend.text import describe, name_of
from morph.gui._event import TEXTS, Event, Pattern, checked_events, fits, resolved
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
from morph.gui._oracle import ABSENT, Difference, differences
from morph.gui._state import State, Trace
from morph.gui._unmatched import Names
from morph.gui._views import View, is_message, selectors_of, shown, takes, view_function
from morph.gui._walk import Walk, with_text
from morph.scripts import Law

When = Callable[[State], Any]
Stages = Generator[Any, Any, Comparison]
# A widget, a property, and then the indices of one item or cell in the value.
Place = tuple[Any, ...]
CHOICE = {"choice": st.integers(0, 9999)}  # of an event, where several fit
_LAW_CHOICE = "choice of event"  # no identifier, so that no parameter of a law has this name


def completed(law: Law, relation: Relation) -> Relation:
    """Return the relation that checks a law of `morph.scripts` on a GUI."""
    ways = TwoWays(law.view, None, law.by)
    names = {key: (name,) for key, name in law.operations.items()}

    def judge(source: Run, /, **drawn: Any) -> Stages:
        def parts(picked: Mapping[str, Any]) -> list[list[Event]]:
            return [checked_events(part, law.kind) for part in law.parts({**drawn, **picked})]

        firsts = [part[0] for part in parts(dict.fromkeys(names, ())) if part]

        def is_ready(offered: Sequence[Event]) -> bool:
            has_named = all(fitting(name, offered) for name in names.values())
            return has_named and all(resolved(event, offered) for event in firsts)

        site = ways.site(
            source,
            drawn.get(_LAW_CHOICE, 0),
            is_ready,
            when=lambda state: law.applies(state, drawn),
        )
        picked = {key: site.pick(pattern) for key, pattern in names.items()}
        return (yield from ways.compare(site, *law.ways(parts(picked))))

    draw = {**({_LAW_CHOICE: CHOICE["choice"]} if names else {}), **(relation.draw or {})}
    all_policies = [*relation.policies, *policies(law.view)]
    return relation.but(**_staged(judge), draw=draw, policies=all_policies)


def _staged(judge: Callable[..., Stages]) -> dict[str, Any]:
    """Return a `follow` that gives a judge's first case, and an `expect` that does the rest.

    The engine thus knows that a source which the judge skips at once just did not suit it.
    """

    def follow(source: Run, /, **drawn: Any) -> Any:
        return next(judge(source, **drawn))

    def expect(source: Run, reply: Any, /, **drawn: Any) -> Stages:
        stages = judge(source, **drawn)
        next(stages)
        try:
            while True:
                reply = yield stages.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]

    return {"follow": follow, "expect": expect}


def named(given: Sequence[Pattern]) -> str:
    """Return patterns as they stand in a relation's name."""
    shown = [getattr(pattern, "_in_a_name", pattern) for pattern in given]
    return " or ".join(name_of(part) if callable(part) else repr(part) for part in shown)


def fitting(wanted: Sequence[Pattern], offered: Sequence[Event]) -> list[Event]:
    found: list[Event] = []
    for pattern in wanted:
        if isinstance(pattern, Event) and pattern.kind in ("type", "key") and pattern.value:
            found += filter(None, [resolved(pattern, offered)])
        else:
            found += [event for event in offered if fits(pattern, event)]
    return found


def one_of(events: Sequence[Event], random: Random, texts: Sequence[str]) -> Event:
    """Pick an action and then one of its events, so that a long list is as likely as a button."""
    action = random.choice(list(dict.fromkeys(event.action for event in events)))
    return with_text(random.choice([e for e in events if e.action == action]), random, texts)


@attrs.frozen
class Site:
    """A point in a source's sequence, from which follow-ups branch off."""

    source: Run
    at: int
    random: Random
    _played: dict[tuple[Event, ...], Trace] = attrs.field(factory=dict, init=False)

    @property
    def state(self) -> State:
        return self.source.output.states[self.at]  # type: ignore[no-any-return]

    def pick(self, wanted: Sequence[Pattern], texts: Sequence[str] = TEXTS) -> Event:
        return one_of(fitting(wanted, self.source.output.offered[self.at]), self.random, texts)

    @property
    def history(self) -> tuple[Event, ...]:
        return self.source.output.events[: self.at]  # type: ignore[no-any-return]

    def case(self, events: Sequence[Event]) -> Case:
        return playing(self.source, [*self.history, *events])

    def play(self, events: Sequence[Event]) -> Generator[Any, Any, Trace]:
        """Return the run of these events from here. One that has passed through them will do."""
        way = tuple(events)
        for played, trace in reversed(self._played.items()):
            if played[: len(way)] == way:
                return trace._until(self.at + len(way))
        self._played[way] = (yield self.case(way)).output
        return self._played[way]


def source_trace(source: Run) -> Trace:
    trace = trace_of(source.output, "a GUI relation")
    if trace.blocked:
        raise illegal(trace)
    return trace


class TwoWays:
    """What the relations share: a view, a precondition, and how the two ways are compared."""

    failure = "the two ways end in different views."

    def __init__(self, view: View | None, when: When | None, by: Comparator | None = None) -> None:
        self._given, self._view, self._by = view, view_function(view), by
        if when is not None:
            takes(when, "when", "state")
        self._when = when

    def relation(self, name: str, judge: Any) -> Relation:
        chosen = policies(self._given)
        return Relation(name, **_staged(judge), draw=CHOICE, policies=chosen)

    def site(
        self,
        source: Run,
        choice: int,
        needs: Any,
        prefer: When | None = None,
        when: When | None = None,
        end: int | None = None,
    ) -> Site:
        """Return the last point up to `end` where the events are legal and `when` holds."""
        trace = source_trace(source)
        is_ready = needs if callable(needs) else lambda offered: fitting(needs, offered)
        places = [at for at, offered in enumerate(trace.offered) if is_ready(offered)]
        places = [at for at in places if end is None or at <= end]
        if not places:
            legal = list(dict.fromkeys(Event(*event.action) for event in trace.offered[0]))
            raise Skip(f"its events were never legal; at the start these are: {describe(legal)}")
        when = when or self._when
        places = [at for at in places if when is None or when(trace.states[at])]
        if not places:
            raise Skip("`when` was false")
        best = [at for at in places if prefer is not None and prefer(trace.states[at])]
        return Site(source, (best or places)[-1], Random(choice))

    def inverted(self, site: Site, edit: Event, inverses: Sequence[Pattern]) -> Stages:
        """An edit that changes the view, and then an event that must be there to take it back."""
        trace = yield from site.play([edit])
        after = trace.states[-1]
        if trace.blocked or after.active not in (site.state.active, edit.window):
            raise Skip(f"{edit!r} opened a dialog")
        if not self.differences(site.state, after):
            raise Skip("the edit left the view as it was")
        if not (found := fitting(inverses, trace.offered[-1])):
            name = inverses[0]
            if not isinstance(name, str) or name not in after:
                raise Skip(f"there was no {named(inverses)}")
            found = [Event("menu", after.find(name)[0])]  # it is there, but disabled
        return (yield from self.compare(site, [], [edit, found[0]], must_be_legal=True))

    def sees(self, state: State) -> bool:
        """Return whether the view finds something on another page. A user's may suit only one."""
        return self._given in (None, "all") and bool(self._view(state).windows)

    def differences(self, first: State, second: State) -> list[Difference]:
        """Return where the views of two states differ."""
        views = self._view(first), self._view(second)
        if all(view is None or (isinstance(view, State) and not view.windows) for view in views):
            raise Skip(self._why_empty(first, second))
        if not all(isinstance(view, State) for view in views):
            same = as_comparison((self._by or comparators.equal())(*views), "the comparator")
            return [] if same else [Difference("view", "value", *views)]
        found = differences(*views, {"*": self._by} if self._by else {})
        if self._given is None:  # a flash message is meant to go away
            return [
                difference
                for difference in found
                if not (is_message(difference.widget) and difference.actual is ABSENT)
            ]
        return list(found)

    def broken(self, first: Trace, second: Trace) -> list[Difference]:
        """Return the differences between two ways that break the relation."""
        if second.blocked:
            return [Difference(second.blocked.widget, f"takes {second.blocked.kind}", True, False)]
        return self.differences(first.state, second.state)

    def noise(self, first: State, again: State) -> set[Place]:
        """Return the places at which two runs of one way differ."""
        return set(_places(self.differences(first, again)))

    def compare(
        self,
        site: Site,
        route: Sequence[Event],
        other_route: Sequence[Event],
        must_be_legal: bool = False,
    ) -> Stages:
        """Play two ways from a site. A difference counts if it comes back, and is not noise."""
        second = yield from site.play(other_route)
        first = yield from site.play(route)
        for trace in (first, second):
            if trace.stopped or (trace.blocked and not must_be_legal):
                raise Skip(f"{trace.blocked or trace.stopped[0]!r} was not legal")  # type: ignore[index]
        if found := self.broken(first, second):
            return (yield from self._confirmed(site.source, first, second, found))
        return self._held(first, second, frozenset())

    def _confirmed(
        self, source: Run, first: Trace, second: Trace, found: list[Difference]
    ) -> Stages:
        cases = [playing(source, way.script, [len(way.events)]) for way in (first, second)]
        left, right = (run.output for run in (yield cases))
        if left.blocked or bool(right.blocked) != bool(second.blocked):
            raise Skip("an event was legal in one run and not in the next")
        # The first way is the reference: what varies in the second alone is its own fault.
        looks = [left, right, second, source.output]
        if first.state._visit[1] != second.state._visit[1]:  # a new page has a new time and seed
            shifted = Walk(0, 0, start=first.events, is_shifted=True)
            looks.append((yield extra(playing(source, shifted))).output)
        noise: set[Place] = set()
        for look in looks:
            if look.events[: len(first.events)] == first.events:
                noise |= self.noise(first.state, look.states[len(first.events)])
        repeated = self.broken(left, right)
        lasting = {
            place[:2]
            for place in _overlap(set(_places(found)), set(_places(repeated)))
            if not any(place[:size] in noise for size in range(2, len(place) + 1))
        }
        if not lasting:
            unstable = frozenset((it.widget, it.property) for it in (*found, *repeated))
            return self._held(first, second, unstable)
        rows = [it for it in repeated if (it.widget, it.property) in lasting]
        return self._violation(left, right, rows)

    def _held(self, first: Trace, second: Trace, unstable: frozenset[tuple[str, str]]) -> Counted:
        found = differences(shown(first.state), shown(second.state)) if self._given is None else ()
        outside = [
            difference
            for difference in found
            if (difference.widget, difference.property) not in unstable
        ]
        return Counted(True, unstable=unstable, outside=outside)

    def _violation(self, first: Trace, second: Trace, found: list[Difference]) -> Comparison:
        text = self.failure
        if second.blocked:
            text += f" {second.blocked.widget!r} cannot be used after the edit"
        exhibits: list[Exhibit] = [
            *marked_events("first way", first.script, len(first.script)),
            *marked_events("second way", second.script, len(second.script)),
            table(found, ["first way", "second way"]),
            *pictures({"the first way": first, "the second way": second}),
        ]
        return Comparison(False, text, exhibits=exhibits)

    def _why_empty(self, *states: State) -> str:
        names = Names(selectors_of(self._given))
        names.see(Trace((), states))
        sentences = [names.sentence("view", selector) for selector in names.unmatched_view()]
        return ": ".join(filter(None, ["the view was empty", " ".join(sentences)]))


def _places(found: Sequence[Difference]) -> Iterator[Place]:
    """Yield each item or cell that differs, so that a column of times hides no other column."""

    def within(place: Place, first: Any, second: Any) -> Iterator[Place]:
        are_rows = all(isinstance(side, tuple | list) for side in (first, second))
        if not are_rows or len(first) != len(second):
            yield place
            return
        for at, pair in enumerate(zip(first, second, strict=True)):
            if not comparators.equal()(*pair):
                yield from within((*place, at), *pair)

    for difference in found:
        whole = difference.widget, difference.property
        yield from list(within(whole, difference.expected, difference.actual)) or [whole]


def _overlap(ones: set[Place], others: set[Place]) -> Iterator[Place]:
    """Yield the places of either set that are in the other, or lie within one of the other."""
    for places, rest in ((ones, others), (others, ones)):
        for place in places:
            if any(place[:size] in rest for size in range(2, len(place) + 1)):
                yield place

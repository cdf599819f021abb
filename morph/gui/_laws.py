"""From a point in a generated sequence, play two ways and compare the views that they reach."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Mapping, Sequence
from random import Random
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run, UsageError, comparators
from morph.exhibits import Exhibit
from morph.extend import HOLDS, Comparator, Skip, as_comparison
from morph.extend.text import describe, name_of
from morph.gui._event import Event, Pattern, checked_events, fits, resolved
from morph.gui._evidence import POLICIES, illegal, marked_events, pictures, playing, table, trace_of
from morph.gui._oracle import differences
from morph.gui._state import Selector, State, Trace, selectors, selects
from morph.gui._walk import TEXTS, with_text
from morph.scripts import Law

# A function of a state, or the triples to keep.
View = Callable[[State], Any] | str | Sequence[Selector]
When = Callable[[State], Any]
Stages = Generator[Any, Any, None]
CHOICE = {"choice": st.integers(0, 9999)}  # of an event, where several fit
_ENTERED = ("checked", "items", "value", "cell[")


def contents(state: State) -> State:
    """The default view: what a user has entered or chosen in the visible windows."""
    fields = {w for w, known in state.widgets() if known.keys() & {"cursor", "editable", "items"}}
    return state.where(
        lambda widget, name: (
            state.is_visible(widget.partition("/")[0])
            and (name.startswith(_ENTERED) or (name == "text" and widget in fields))
        )
    )


def view_function(view: View | None) -> Callable[[State], Any]:
    """Return a view in any of its forms as a function of a state."""
    if view is None:
        return contents
    if callable(view):
        takes(view, "view", "state")
        return view
    kept = selectors(view, "view")
    return lambda state: state.where(lambda *key: any(selects(one, *key) for one in kept))


def completed(law: Law, relation: Relation) -> Relation:
    """Return the relation that checks a law of `morph.scripts` on a GUI."""
    ways = TwoWays(law.view, None, law.by)
    names = {key: (name,) for key, name in law.operations.items()}

    def follow(source: Run, **drawn: Any) -> Stages:
        def parts(picked: Mapping[str, Any]) -> list[list[Event]]:
            return [checked_events(part, law.kind) for part in law.parts({**drawn, **picked})]

        firsts = [part[0] for part in parts(dict.fromkeys(names, ())) if part]

        def is_ready(offered: Sequence[Event]) -> bool:
            has_named = all(fitting(name, offered) for name in names.values())
            return has_named and all(resolved(event, offered) for event in firsts)

        site = ways.site(
            source, drawn.get("choice", 0), is_ready, when=lambda state: law.applies(state, drawn)
        )
        yield from site.both(*law.ways(parts({key: site.pick(one) for key, one in names.items()})))

    draw = {**(CHOICE if names else {}), **(relation.draw or {})}
    policies = [*relation.policies, *POLICIES]
    return relation.but(follow=follow, expect=ways.compare, draw=draw, policies=policies)


def named(given: Sequence[Pattern]) -> str:
    return " or ".join(name_of(one) if callable(one) else repr(one) for one in given)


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

    @property
    def state(self) -> State:
        return self.source.output.states[self.at]  # type: ignore[no-any-return]

    def pick(self, wanted: Sequence[Pattern], texts: Sequence[str] = TEXTS) -> Event:
        return one_of(fitting(wanted, self.source.output.offered[self.at]), self.random, texts)

    def case(self, events: Sequence[Event], *, screenshot: bool = False) -> Case:
        whole = [*self.source.output.events[: self.at], *events]
        return playing(self.source, whole, [len(whole)] if screenshot else [])

    def both(self, *ways: Sequence[Event], must_be_legal: bool = False) -> Stages:
        for run in (yield [self.case(way, screenshot=True) for way in ways]):
            trace: Trace = run.output
            if trace.stopped or (trace.blocked and not must_be_legal):
                raise Skip(f"{trace.blocked or trace.stopped[0]!r} was not legal")  # type: ignore[index]


def source_trace(source: Run) -> Trace:
    trace = trace_of(source.output, "a GUI relation")
    if trace.blocked:
        raise illegal(trace)
    return trace


def takes(function: Any, option: str, *arguments: str) -> None:
    """Refuse a callback that cannot take these arguments."""
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise UsageError(
            f"{option} takes a function of ({', '.join(arguments)}), not {describe(function)}."
        ) from None
    except ValueError:  # some built-in functions have no signature
        pass


class TwoWays:
    """What the relations share: a view, a precondition, and how the two ways are compared."""

    def __init__(self, view: View | None, when: When | None, by: Comparator | None = None) -> None:
        self._view, self._by = view_function(view), by
        if when is not None:
            takes(when, "when", "state")
        self._when = when

    def relation(self, name: str, follow: Any, **parts: Any) -> Relation:
        parts = {"expect": self.compare, "draw": CHOICE, **parts}
        return Relation(name, follow=follow, policies=POLICIES, **parts)

    def site(
        self,
        source: Run,
        choice: int,
        needs: Any,
        prefer: When | None = None,
        when: When | None = None,
    ) -> Site:
        """The last point at which the events are legal and the precondition holds."""
        trace = source_trace(source)
        is_ready = needs if callable(needs) else lambda offered: fitting(needs, offered)
        places = [at for at, offered in enumerate(trace.offered) if is_ready(offered)]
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
        trace: Trace = (yield site.case([edit])).output
        after = trace.states[-1]
        if trace.blocked or after.active not in (site.state.active, edit.window):
            raise Skip(f"{edit!r} opened a dialog")
        if self.same(site.state, after):
            raise Skip("the edit left the view as it was")
        if not (found := fitting(inverses, trace.offered[-1])):
            name = inverses[0]
            if not isinstance(name, str) or name not in after:
                raise Skip(f"there was no {named(inverses)}")
            found = [Event("menu", after.find(name)[0])]  # it is there, but disabled
        yield from site.both([], [edit, found[0]], must_be_legal=True)

    def same(self, first: State, second: State) -> Comparison:
        views = self._view(first), self._view(second)
        if all(view is None or (isinstance(view, State) and not view.windows) for view in views):
            raise Skip("the view was empty")
        if not all(isinstance(view, State) for view in views):
            return as_comparison((self._by or comparators.equal())(*views), "the comparator")
        if not (found := list(differences(*views, {"*": self._by} if self._by else {}))):
            return HOLDS
        return Comparison(False, exhibits=[table(found, ["first way", "second way"])])

    def compare(self, *runs: Run) -> Comparison:
        first, second = runs[-2].output, runs[-1].output
        if second.blocked:
            result = Comparison(False, f"{second.blocked.widget!r} cannot be used after the edit")
        elif result := self.same(first.states[-1], second.states[-1]):
            return HOLDS
        exhibits: list[Exhibit] = [
            *marked_events("first way", first.script, len(first.script)),
            *marked_events("second way", second.script, len(second.script)),
            *result.exhibits,
            *pictures({"the first way": first, "the second way": second}),
        ]
        text = f"the two ways end in different views. {result.explanation}"
        return Comparison(False, text.strip(), exhibits=exhibits)

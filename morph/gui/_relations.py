"""Relations that need no baseline: from any state, two ways lead to the same view."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Iterable, Sequence
from random import Random
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import comparators
from morph._case import Case, Run
from morph._comparison import HOLDS, Comparison
from morph._errors import Skip, UsageError
from morph._relation import Hooks, Relation
from morph._values.describe import describe, name_of
from morph.exhibits import Exhibit
from morph.gui._event import Event, Pattern, fits, patterns, resolved, script
from morph.gui._evidence import Coverage, illegal, marked_events, pictures, table, trace_of
from morph.gui._oracle import differences
from morph.gui._state import Selector, State, Trace, selectors, selects
from morph.gui._walk import TEXTS, with_text

# A function of a state, or the triples to keep.
View = Callable[[State], Any] | str | Sequence[Selector]
When = Callable[[State], Any]
Stages = Generator[Any, Any, None]
HOOKS = Hooks(tally=Coverage, pure=True, builds_subject=True, rounds=2)
CHOICE = {"choice": st.integers(0, 9999)}  # of an event, where several fit
_ENTERED = ("checked", "items", "value", "cell[")
_ANY_TOGGLE = lambda event: event.kind == "toggle"  # noqa: E731


def contents(state: State) -> State:
    """The default view: what a user has entered or chosen in the visible windows."""
    fields = {w for w, known in state.widgets() if known.keys() & {"cursor", "editable", "items"}}
    return state.where(
        lambda widget, name: (
            state.is_visible(widget.partition("/")[0])
            and (name.startswith(_ENTERED) or (name == "text" and widget in fields))
        )
    )


def equivalent(
    first: Iterable[Event],
    second: Iterable[Event],
    *,
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """From any state that meets `when`, two sequences lead to the same view."""
    ways = script(first, "equivalent()"), script(second, "equivalent()")
    law = _Law(view, when)

    def follow(source: Run) -> Stages:
        site = law.site(source, 0, lambda offered: all(resolved(w[0], offered) for w in ways if w))
        yield from site.both(*ways)

    return law.relation(f"{ways[0]!r} is equivalent to {ways[1]!r}", follow, draw=None)


def undo_restores(
    edit: Pattern | Iterable[Pattern],
    *,
    undo: Pattern = "Undo",
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """An edit and then Undo leave the view as it was.

    Editors merge keystrokes into one step, so after typing any earlier view will do.
    """
    edits, undos = patterns(edit, "undo_restores()"), patterns(undo, "undo")
    law = _Law(view, when)

    def follow(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, edits)
        yield from law.inverted(site, site.pick(edits, texts="ab7"), undos)

    def expect(*runs: Run) -> Comparison:
        before, after = runs[-2].output, runs[-1].output
        result = law.compare(*runs)
        if result or after.blocked or after.events[-2].kind not in ("type", "key"):
            return result
        return HOLDS if any(law.same(s, after.states[-1]) for s in before.states) else result

    return law.relation("undo restores", follow, expect=expect)


def cut_then_paste(
    *,
    cut: Pattern = "Cut",
    paste: Pattern = "Paste",
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """Pasting what was just cut leaves the view as it was."""
    cuts, pastes = patterns(cut, "cut"), patterns(paste, "paste")
    law = _Law(view, when)

    def follow(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, cuts, prefer=_has_selection)
        yield from law.inverted(site, site.pick(cuts), pastes)

    return law.relation("cut then paste", follow)


def _has_selection(state: State) -> bool:
    return any(properties.get("selection") for _, properties in state.widgets())


def cancel_changes_nothing(
    opener: Pattern | Iterable[Pattern],
    *,
    cancel: Pattern = "Cancel",
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """Opening a dialog, changing some of its fields and cancelling leave the view as it was."""
    openers, cancels = patterns(opener, "cancel_changes_nothing()"), patterns(cancel, "cancel")
    law = _Law(view, when)

    def follow(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, openers, prefer=lambda state: state.active == "main")
        opening = site.pick(openers)
        trace: Trace = (yield site.case([opening])).output
        inside = [e for e in trace.offered[-1] if not site.state.is_visible(e.window)]
        if trace.blocked or not (ways_out := fitting(cancels, inside)):
            raise Skip("no dialog with a way to cancel opened")
        fields = [event for event in inside if event.kind in ("type", "select", "toggle")]
        changes = [_one_of(fields, site.random, TEXTS) for _ in range(1 + choice % 3) if fields]
        yield from site.both([], [opening, *changes, ways_out[0]])

    return law.relation("cancel changes nothing", follow)


def toggle_twice(
    toggle: Pattern | Iterable[Pattern] = _ANY_TOGGLE,
    *,
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """Toggling something twice leaves the view as it was. By default, anything that toggles."""
    toggles = patterns(toggle, "toggle_twice()")
    law = _Law(view, when)

    def follow(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, toggles)
        yield from site.both([], [site.pick(toggles)] * 2)

    return law.relation("toggle twice", follow)


def commute(
    first: Pattern | Iterable[Pattern],
    second: Pattern | Iterable[Pattern],
    *,
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """Two independent events lead to the same view in either order."""
    ones, others = patterns(first, "commute()"), patterns(second, "commute()")
    law = _Law(view, when)

    def follow(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, lambda now: fitting(ones, now) and fitting(others, now))
        one, other = site.pick(ones), site.pick(others)
        if one == other:
            raise Skip("both events were the same")
        yield from site.both([one, other], [other, one])

    return law.relation(f"{named(ones)} and {named(others)} commute", follow)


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


def _one_of(events: Sequence[Event], random: Random, texts: Sequence[str]) -> Event:
    """An action first, so that a long list is no likelier than a button."""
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
        return _one_of(fitting(wanted, self.source.output.offered[self.at]), self.random, texts)

    def case(self, events: Sequence[Event], *, screenshot: bool = False) -> Case:
        whole = [*self.source.output.events[: self.at], *events]
        if screenshot and "screenshots" in self.source._case._fixed:
            return self.source.but(events=whole, screenshots=(len(whole),))
        return self.source.but(events=whole)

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


class _Law:
    """What the relations share: a view, a precondition, and how the two ways are compared."""

    def __init__(self, view: View | None, when: When | None) -> None:
        self._view: Callable[[State], Any] = contents
        if callable(view):
            takes(view, "view", "state")
            self._view = view
        elif view is not None:
            kept = selectors(view, "view")
            self._view = lambda state: state.where(lambda *k: any(selects(s, *k) for s in kept))
        if when is not None:
            takes(when, "when", "state")
        self._when = when

    def relation(self, name: str, follow: Any, **parts: Any) -> Relation:
        parts = {"expect": self.compare, "draw": CHOICE, **parts}
        return Relation(name, follow=follow, _hooks=HOOKS, **parts)

    def site(self, source: Run, choice: int, needs: Any, prefer: When | None = None) -> Site:
        """The last point at which the events are legal and the precondition holds."""
        trace = source_trace(source)
        is_ready = needs if callable(needs) else lambda offered: fitting(needs, offered)
        places = [at for at, offered in enumerate(trace.offered) if is_ready(offered)]
        if not places:
            legal = list(dict.fromkeys(Event(*event.action) for event in trace.offered[0]))
            raise Skip(f"its events were never legal; at the start these are: {describe(legal)}")
        places = [at for at in places if self._when is None or self._when(trace.states[at])]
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
            return comparators.equal()(*views)
        if not (found := list(differences(*views))):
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

"""Relations that need no baseline: from any state, two ways lead to the same view."""

from __future__ import annotations

from collections.abc import Iterable

from morph import Comparison, Relation, Run
from morph.extend import HOLDS, Skip
from morph.gui._event import Event, Pattern, checked_events, patterns
from morph.gui._laws import Stages, TwoWays, View, When, completed, fitting, named, one_of
from morph.gui._state import State, Trace
from morph.gui._walk import TEXTS
from morph.scripts import Law

_ANY_TOGGLE = lambda event: event.kind == "toggle"  # noqa: E731


def equivalent(
    first: Iterable[Event],
    second: Iterable[Event],
    *,
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """Another spelling of `scripts.equivalent`."""
    ways = checked_events(first, "equivalent()"), checked_events(second, "equivalent()")
    law = Law("equivalent", ways, when=when, view=view)
    declared = law.relation(f"{ways[0]!r} is equivalent to {ways[1]!r}", None)
    return completed(law, declared.but(when=None, policies=[]))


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
    law = TwoWays(view, when)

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
    law = TwoWays(view, when)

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
    law = TwoWays(view, when)

    def follow(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, openers, prefer=lambda state: state.active == "main")
        opening = site.pick(openers)
        trace: Trace = (yield site.case([opening])).output
        inside = [e for e in trace.offered[-1] if not site.state.is_visible(e.window)]
        if trace.blocked or not (ways_out := fitting(cancels, inside)):
            raise Skip("no dialog with a way to cancel opened")
        fields = [event for event in inside if event.kind in ("type", "select", "toggle")]
        changes = [one_of(fields, site.random, TEXTS) for _ in range(1 + choice % 3) if fields]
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
    law = TwoWays(view, when)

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
    law = TwoWays(view, when)

    def follow(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, lambda now: fitting(ones, now) and fitting(others, now))
        one, other = site.pick(ones), site.pick(others)
        if one == other:
            raise Skip("both events were the same")
        yield from site.both([one, other], [other, one])

    return law.relation(f"{named(ones)} and {named(others)} commute", follow)

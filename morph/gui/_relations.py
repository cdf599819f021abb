"""Relations that need no baseline: from any state, two ways lead to the same view."""

from __future__ import annotations

from collections.abc import Iterable

from morph import Relation, Run
from morph.extend import Skip
from morph.gui._event import TEXTS, Event, Pattern, patterns
from morph.gui._laws import Site, Stages, TwoWays, When, fitting, one_of
from morph.gui._oracle import Difference
from morph.gui._pages import BACK, RELOAD
from morph.gui._state import State, Trace
from morph.gui._views import View

_ANY_TOGGLE = lambda event: event.kind == "toggle"  # noqa: E731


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
    law = _Undo(view, when)

    def judge(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, edits)
        return (yield from law.inverted(site, site.pick(edits, texts="ab7"), undos))

    return law.relation("undo restores", judge)


class _Undo(TwoWays):
    def broken(self, first: Trace, second: Trace) -> list[Difference]:
        found = super().broken(first, second)
        if not found or second.blocked or second.events[-2].kind not in ("type", "key"):
            return found
        return found if all(self.differences(state, second.state) for state in first.states) else []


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

    def judge(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, cuts, prefer=_has_selection)
        return (yield from law.inverted(site, site.pick(cuts), pastes))

    return law.relation("cut then paste", judge)


def _has_selection(state: State) -> bool:
    return any(properties.get("selection") for _, properties in state.widgets())


def cancel_changes_nothing(
    opener: Pattern | Iterable[Pattern],
    *,
    cancel: Pattern = "Cancel",
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """Opening a dialog, changing some of its fields and cancelling leave the view as it was.

    On the web the dialog may be a page, such as a form or a confirmation.
    """
    openers, cancels = patterns(opener, "cancel_changes_nothing()"), patterns(cancel, "cancel")
    law = TwoWays(view, when)

    def judge(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, openers, prefer=lambda state: state.active == "main")
        opening = site.pick(openers)
        trace = yield from site.play([opening])
        inside = _newly_offered(site, trace)
        if trace.blocked or not (ways_out := fitting(cancels, inside)):
            raise Skip("no dialog with a way to cancel opened")
        fields = [event for event in inside if event.kind in ("type", "select", "toggle")]
        changes = [one_of(fields, site.random, TEXTS) for _ in range(1 + choice % 3) if fields]
        visit = [opening, *changes, ways_out[0]]
        if trace.state._visit == site.state._visit:
            return (yield from law.compare(site, [], visit))
        # Cancel may lead to some other page, and a page from the history may be out of date.
        end = (yield from site.play(visit)).state
        visit += [BACK] * (end._visit[0] - site.state._visit[0])
        if end._visit[1] == site.state._visit[1]:
            return (yield from law.compare(site, [], visit))
        return (yield from _compare_reloaded(law, site, opening, [*visit, RELOAD]))

    return law.relation("cancel changes nothing", judge)


def _compare_reloaded(law: TwoWays, site: Site, opening: Event, visit: list[Event]) -> Stages:
    """Compare the page after a visit, and then the form, which may show more of what is stored."""
    again = yield from site.play([*visit, opening])
    after = again._until(site.at + len(visit)).state
    # A reload may change the page by itself, and then the first way needs one too.
    start = [RELOAD] if law.differences(site.state, after) else []
    before = yield from site.play([*start, opening])
    result = yield from law.compare(site, start, visit)
    if not result or before.blocked or again.blocked or not law.sees(before.state):
        return result
    reopened = yield from law.compare(site, [*start, opening], [*visit, opening])
    return reopened if not reopened or reopened.unstable else result  # type: ignore[attr-defined]


def _newly_offered(site: Site, trace: Trace) -> list[Event]:
    """Return the events of the dialog, the page or the part of a page that has just opened."""
    offered = list(trace.offered[-1])
    if in_dialog := [event for event in offered if not site.state.is_visible(event.window)]:
        return in_dialog
    if trace.state._visit != site.state._visit:
        return offered
    return [event for event in offered if event not in site.source.output.offered[site.at]]


def toggle_twice(
    toggle: Pattern | Iterable[Pattern] = _ANY_TOGGLE,
    *,
    view: View | None = None,
    when: When | None = None,
) -> Relation:
    """Toggling something twice leaves the view as it was. By default, anything that toggles."""
    toggles = patterns(toggle, "toggle_twice()")
    law = TwoWays(view, when)

    def judge(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, toggles)
        return (yield from law.compare(site, [], [site.pick(toggles)] * 2))

    return law.relation("toggle twice", judge)

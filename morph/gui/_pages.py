"""Relations for web pages: reloading, going back and filtering."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from morph import Relation, Run, UsageError
from morph.extend import Skip
from morph.extend.text import describe
from morph.gui._event import Event, Pattern, fits, key, patterns
from morph.gui._laws import Place, Stages, TwoWays, When, fitting, named, source_trace
from morph.gui._oracle import Difference
from morph.gui._state import State, Trace
from morph.gui._views import View

RELOAD, BACK = key("main", "F5"), key("main", "Alt+Left")
_EDITS = ("type", "select", "toggle", "key", "upload")


class _Revisit(TwoWays):
    """Compares a page with itself on a second visit, which may forget what was only entered."""

    def __init__(self, view: View | None, when: When | None, saves: Sequence[Pattern] = ()) -> None:
        super().__init__(view, when)
        self._saves = saves

    def broken(self, first: Trace, second: Trace) -> list[Difference]:
        found = super().broken(first, second)
        if self._given is not None:
            return found
        unsaved = {
            event.widget
            for event in first.events
            if event.kind in _EDITS and not (event.kind != "key" and fitting(self._saves, [event]))
        }
        return [difference for difference in found if difference.widget not in unsaved]


def reload_keeps(
    save: Pattern | Iterable[Pattern], *, view: View | None = None, when: When | None = None
) -> Relation:
    """Reloading the page just after an event that saves leaves the view as it was.

    The default view leaves out the fields that were edited, since `save` need not store them all.
    """
    saves = patterns(save, "reload_keeps()")
    law = _Revisit(view, when, saves)

    def judge(source: Run, choice: int) -> Stages:
        trace = source_trace(source)
        edited = [
            s for s, e in zip(trace.states[1:], trace.events, strict=True) if e.kind in _EDITS
        ]
        site = law.site(source, choice, saves, prefer=lambda state: state in edited)
        saving = site.pick(saves)
        return (yield from law.compare(site, [saving], [saving, RELOAD]))

    return law.relation("reload keeps what was saved", judge)


def back_returns(
    link: Pattern | Iterable[Pattern], *, view: View | None = None, when: When | None = None
) -> Relation:
    """Following a link and going back leave the view as it was, except for edited fields."""
    links = patterns(link, "back_returns()")
    law = _Revisit(view, when)

    def judge(source: Run, choice: int) -> Stages:
        site = law.site(source, choice, links)
        leaving = site.pick(links)
        trace = yield from site.play([leaving, BACK])
        if trace._until(site.at + 1).state._visit[0] <= site.state._visit[0]:
            raise Skip(f"{leaving!r} added no page to the history")
        return (yield from law.compare(site, [], [leaving, BACK]))

    return law.relation("back returns", judge)


def filter_narrows(
    filter: Pattern | Iterable[Pattern], *, of: str, when: When | None = None
) -> Relation:
    """The first filter that is applied leaves only rows that the list or table `of` had before."""
    filters = patterns(filter, "filter_narrows()")
    if not isinstance(of, str) or not of:
        raise UsageError(f"of takes the name of a list or a table, not {describe(of)}.")
    law = _Subset(of, when)

    def is_filter(event: Event) -> bool:
        return any(fits(pattern, event) for pattern in filters)

    def judge(source: Run, choice: int) -> Stages:
        trace = source_trace(source)
        # One filter may replace another, and so bring rows back.
        end = next((at for at, e in enumerate(trace.events) if is_filter(e)), len(trace.events))
        site = law.site(source, choice, filters, prefer=lambda state: law.rows(state), end=end)
        return (yield from law.compare(site, [], [site.pick(filters)]))

    return law.relation(f"{named(filters)} narrows {of!r}", judge)


class _Subset(TwoWays):
    failure = "the filter shows rows that were not there before."

    def __init__(self, of: str, when: When | None) -> None:
        super().__init__([(of, "items")], when)
        self._of = of

    def rows(self, state: State) -> tuple[object, ...]:
        """Return the rows. A page may drop a list that has none."""
        return tuple(state[self._of].get("items", ())) if self._of in state else ()

    def noise(self, first: State, again: State) -> set[Place]:
        return {place[:2] for place in super().noise(first, again)}  # rows are compared whole

    def broken(self, first: Trace, second: Trace) -> list[Difference]:
        before, after = self.rows(first.state), self.rows(second.state)
        if not before and not after:
            raise Skip(self._why_empty(first.state))
        new = list((Counter(after) - Counter(before)).elements())
        # A table may say "No results" in one cell that spans its columns.
        widths = [len(row) if isinstance(row, tuple) else 0 for row in (*new, *before)]
        is_subset = not new or (len(new) == widths[0] == 1 and max(widths) > 1)
        return (
            []
            if is_subset
            else [Difference(second.state.find(self._of)[0], "items", before, after)]
        )

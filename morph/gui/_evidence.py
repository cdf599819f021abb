"""What GUI relations show: the evidence of one violation, and the coverage of a whole check."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from morph import Case, Comparison, Run, Trial, UsageError
from morph.exhibits import Exhibit, Picture, Table
from morph.extend import Cost, Policy
from morph.extend.text import describe, plural
from morph.gui._event import Event, legal_there
from morph.gui._oracle import ABSENT, Difference
from morph.gui._state import Trace
from morph.gui._unmatched import CheckNames
from morph.gui._views import View, selectors_of
from morph.gui._walk import Action, Walk
from morph.scripts import timeline

_MOST_NAMED = 5


@attrs.frozen
class Counted(Comparison):
    """A comparison with what the summary adds up."""

    comparisons: int = attrs.field(default=0, kw_only=True)
    unstable: frozenset[tuple[str, str]] = attrs.field(default=frozenset(), kw_only=True)
    # What differed in all that is shown, though not in the default view.
    outside: Sequence[Difference] = attrs.field(default=(), kw_only=True)
    # The source up to the first difference, which the engine takes as the witness.
    cut_source: Case | None = attrs.field(default=None, eq=False, kw_only=True)


class OnGui(Policy):
    needs_subject = True

    def tally(self) -> Coverage:
        return Coverage()


def policies(view: View | None = None) -> list[Policy]:
    """Return the policies of every GUI relation."""
    return [OnGui(), CheckNames(selectors_of(view)), Cost(rounds=2, copies=False)]


class Coverage:
    """A tally of the events that were performed, out of those that were ever legal."""

    def __init__(self) -> None:
        self._offered: set[Action] = set()
        self._performed: set[Action] = set()
        self._unstable: set[tuple[str, str]] = set()
        self._stopped: dict[Action, str] = {}
        self._comparisons = 0
        self._remarks: dict[str, None] = {}
        self._outside: dict[tuple[str, str], Difference] = {}

    def add(self, trial: Trial) -> None:
        for run in trial.runs:
            self._remarks.update(dict.fromkeys(getattr(run.output, "remarks", ())))
        for trace in (run.output for run in trial.runs if run.case.subject is None):
            if isinstance(trace, Trace):
                self._performed.update(event.action for event in trace.events)
                self._offered.update(e.action for events in trace.offered for e in events)
                if trace.stopped:
                    event, attempt = trace.stopped
                    self._stopped[event.action] = f"{event!r}, which tried to {attempt}"
        if isinstance(trial.comparison, Counted):
            self._comparisons += trial.comparison.comparisons
            self._unstable |= trial.comparison.unstable
            for difference in trial.comparison.outside:
                self._outside.setdefault((difference.widget, difference.property), difference)

    def conclude(self) -> Comparison:
        legal, missed = self._offered | self._performed, self._offered - self._performed
        text = f"event coverage {len(self._performed)} of {len(legal)}" if legal else ""
        if self._comparisons:
            text += f"; {plural(self._comparisons, 'widget comparison')}"
        lines = [text]
        if 0 < len(missed) <= _MOST_NAMED:
            lines.append(f"never performed: {_some(repr(Event(*fields)) for fields in missed)}")
        remarks = list(self._remarks)
        if self._stopped:
            lines.append(f"cut off: {_some(self._stopped.values())}")
            remarks.append(
                "Some runs were cut off at an event that reached outside (see writable=)."
            )
        if self._unstable:
            pairs = _some(map(repr, self._unstable))
            lines.append(f"not compared where they varied from run to run (see ignore=): {pairs}")
            remarks.append(f"What varied from run to run was not compared: {pairs}.")
        if self._outside:
            found = _some(
                f"{widget} {name} ({' or '.join(_contrasted(change.expected, change.actual))})"
                for (widget, name), change in self._outside.items()
            )
            remarks.append(f'These differed outside the default view (see view="all"): {found}.')
        return Comparison(True, "\n".join(lines), remarks=remarks)


def _some(texts: Iterable[str]) -> str:
    ordered = sorted(texts)
    more = f" and {len(ordered) - _MOST_NAMED} more" if len(ordered) > _MOST_NAMED else ""
    return ", ".join(ordered[:_MOST_NAMED]) + more


def trace_of(output: Any, relation: str) -> Trace:
    if not isinstance(output, Trace):
        raise UsageError(
            f"relation {relation!r} is for a GUI, but the subject returned {describe(output, 80)}. "
            "Check gui.qt(factory), gui.tk(factory) or gui.web(url)."
        )
    return output


def playing(source: Run, events: Sequence[Event] | Walk, screenshots: Sequence[int] = ()) -> Case:
    """Return the case that plays these events, with screenshots if the subject takes them."""
    script = events if isinstance(events, Walk) else list(events)
    case = source.but(script=script)
    if screenshots and "screenshots" in case:
        return case.but(screenshots=tuple(screenshots))
    return case


def illegal(trace: Trace) -> LookupError:
    """For a script that cannot be played, which must not pass as a test."""
    return LookupError(
        f"event {len(trace.events) + 1} of the script, {trace.blocked!r}, is not legal. "
        f"{legal_there(trace.offered[-1])}"
    )


def marked_events(title: str, events: Sequence[Event], position: int) -> list[Exhibit]:
    return [timeline(title, events, [position - 1] if position else [])] if events else []


def table(found: Sequence[Difference], sides: Sequence[str]) -> Table:
    """The differing triples. A window or widget that only one side has takes one row."""
    whole = {
        difference.widget: difference
        for difference in found
        if difference.property == "visible" and ABSENT in (difference.expected, difference.actual)
    }
    rows = []
    for item in found:
        window = item.widget.partition("/")[0]
        if whole.get(window, whole.get(item.widget)) is item:
            exists = ["(absent)" if v is ABSENT else "exists" for v in (item.expected, item.actual)]
            rows.append([item.widget, "", *exists])
        elif window not in whole and item.widget not in whole:
            rows.append([item.widget, item.property, *_contrasted(item.expected, item.actual)])
    columns = ["widget", "property", *sides]
    return Table("differences", columns, rows, marked=[(row, 3) for row in range(len(rows))])


def _contrasted(first: Any, second: Any) -> list[str]:
    """Long values from just before where they part."""
    texts = [repr(first), repr(second)]
    start = len(os.path.commonprefix(texts)) - 20  # noqa: RUF071 (characters are meant)
    if start <= 0 or max(map(len, texts)) <= 100:
        return [text if len(text) <= 100 else f"{text[:100]}…" for text in texts]
    return [f"…{text[start : start + 100]}{'…' * (len(text) > start + 100)}" for text in texts]


def pictures(sides: Mapping[str, Trace], position: int | None = None) -> list[Exhibit]:
    """Each side's screenshot after an event, or after its last one."""
    found: list[Exhibit] = []
    for side, trace in sides.items():
        at = len(trace.events) if position is None else min(position, len(trace.events))
        if at in trace.screenshots:
            found.append(Picture(f"screenshot of {side}", trace.screenshots[at]))
    return found

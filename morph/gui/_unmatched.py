"""Find the names in `view`, `ignore` and `exclude` that meant nothing in a whole check."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from morph import Comparison, Trial
from morph.extend import Policy, Skip
from morph.gui._event import Event, names
from morph.gui._state import Selector, Trace, selects


@attrs.frozen
class CheckNames(Policy):
    view: Sequence[Selector] = ()

    def tally(self) -> Names:
        return Names(self.view)


class Names:
    """A tally of the widgets and properties that were seen, and of the names that fit none."""

    def __init__(self, view: Sequence[Selector]) -> None:
        self._view = [selector for selector in view if not callable(selector)]
        self._properties: dict[str, set[str]] = {}  # by a widget's name or label
        self._unused: set[tuple[str, Any]] | None = None

    def add(self, trial: Trial) -> None:
        for run in trial.runs:
            if isinstance(run.output, Trace):
                self.see(run.output, is_subject=run.case.subject is None)

    def see(self, trace: Trace, *, is_subject: bool = True) -> None:
        for state in trace.states:
            for widget, properties in state.widgets():
                for name in (widget, *state._aliases.get(widget, ())):
                    self._properties.setdefault(name, set()).update(properties)
        if is_subject:
            unused = set(trace._unused)
            self._unused = unused if self._unused is None else self._unused & unused

    def conclude(self) -> Comparison:
        unmatched = [("view", selector) for selector in self.unmatched_view()]
        for option, pattern in sorted(self._unused or (), key=repr):
            # What is excluded may be there, and never have been enabled.
            if option == "ignore" or not self._widgets(getattr(pattern, "widget", pattern)):
                unmatched.append((option, pattern))
        for option, pattern in unmatched:
            if option == "view" and self._nearest(option, pattern):
                raise Skip(self.sentence(option, pattern))  # a slip, which leaves data unchecked
        return Comparison(True, remarks=[self.sentence(*pair) for pair in unmatched])

    def unmatched_view(self) -> list[Selector]:
        pairs = [(widget, name) for widget, known in self._properties.items() for name in known]
        return [
            selector
            for selector in self._view
            if not any(selects(selector, *pair) for pair in pairs)
        ]

    def sentence(self, option: str, pattern: Any) -> str:
        nearest = self._nearest(option, pattern)
        guess = f" Did you mean {nearest!r}?" if nearest else ""
        return f"{pattern!r} in {option}= matched nothing.{guess}"

    def _widgets(self, name: str) -> list[str]:
        return [widget for widget in self._properties if names(name, widget)]

    def _nearest(self, option: str, pattern: Any) -> Any:
        if isinstance(pattern, Event) or option not in ("view", "ignore"):
            return self._nearest_widget(getattr(pattern, "widget", pattern))
        widget, name = pattern if isinstance(pattern, tuple) else ("*", pattern)
        if not (found := self._widgets(widget)):
            return (near := self._nearest_widget(widget)) and (near, name)
        near = _closest(name, {known for widget in found for known in self._properties[widget]})
        if isinstance(pattern, tuple):
            return near and (widget, near)
        return near or ((name, "*") if self._widgets(name) else None)

    def _nearest_widget(self, name: str) -> str | None:
        last_parts = [re.split("/| > ", widget)[-1] for widget in self._properties]
        return _closest(name, [*self._properties, *last_parts])


def _closest(name: str, known: Iterable[str]) -> str | None:
    """Return a name that is spelt almost alike. Another row or namesake is no such name."""

    def stem(text: str) -> str:
        return re.sub(r"[\d#\s]", "", text)

    others = sorted({candidate for candidate in known if stem(candidate) != stem(name)})
    return next(iter(difflib.get_close_matches(name, others, 1, 0.8)), None)

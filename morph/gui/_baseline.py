"""Recorded oracle information, in a text file that diffs well.

After two lines of header, each line is a word and one JSON value. A state is written as its
changes from the state before, and a sequence's start as its changes from the previous start.
The last line holds a checksum of the rest.

Version 2 has the same lines as version 1, but drivers read more: a page's status and path, for
one. Version 3 also hides short passwords, and those in names. To be compared with an older file,
an application is read as it was then.
"""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from morph import UsageError
from morph.extend.system import write_file
from morph.extend.text import describe
from morph.gui._briefing import noting_password
from morph.gui._conventions import VERSION, font_in_words
from morph.gui._event import Event, exact
from morph.gui._evidence import illegal
from morph.gui._oracle import ABSENT, LEVELS, Oracle, differences, unstable_between
from morph.gui._passwords import hidden_at, is_masked, masked
from morph.gui._state import State, Trace

if TYPE_CHECKING:
    from morph.gui._app import App

_TITLE = "morph-gui-baseline"
_EVERYTHING = Oracle()


class Baseline:
    """A file of event sequences with the states that followed. Give it to `relations.matches`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"Baseline() takes the path of a file, not {describe(path)}.")
        self.path = Path(path).absolute()
        self.__name__ = self.path.name
        self._traces: list[Trace] = []
        self._version = VERSION

    def record(
        self,
        app: App,
        sequences: Iterable[Iterable[Event]],
        *,
        oracle: Oracle = _EVERYTHING,
        update: bool = False,
    ) -> None:
        """Run the sequences and write what `oracle` stores. To replace a file takes `update`."""
        if self.path.exists() and update is not True:
            raise UsageError(f"the baseline {self.path} exists. To replace it, pass update=True.")
        if not isinstance(oracle.stored, str):
            raise UsageError(f"a baseline stores one of {LEVELS}. Narrow it with ignore= instead.")
        app.close()
        traces = [_stable(app, events, oracle) for events in sequences]
        if not traces:
            raise UsageError("there is no sequence to record. Try gui.rip(app).suite().")
        write_file(self.path, dumps(traces, oracle).encode())

    @property
    def sequences(self) -> list[list[Event]]:
        """The recorded sequences, as in `script=morph.each(baseline.sequences)`."""
        return [list(trace.events) for trace in self._read()[0]]

    def __call__(self, script: Iterable[Event]) -> Trace:
        """The recorded run of one of `sequences`."""
        self._traces = self._read()[0]
        trace = self._trace(Trace(tuple(script), ()))
        newer = [("main", "status"), ("main", "path")] if self._version == 1 else []
        return attrs.evolve(trace, ignored=(*trace.ignored, *newer))

    def __repr__(self) -> str:
        return f"Baseline({str(self.path)!r})"

    def _reload(self, oracle: Oracle) -> None:
        """Read the file for one check, and refuse an oracle that needs more than it holds."""
        traces, recorded = self._read()
        needed = oracle.scope if isinstance(oracle.scope, str) else "all"
        is_other_window = needed == "active" and oracle.active != recorded.active
        if LEVELS.index(needed) > LEVELS.index(recorded.stored) or (
            is_other_window and recorded.stored != "all"
        ):
            raise UsageError(
                f"the oracle compares {needed!r} (active={oracle.active!r}), which needs more "
                f"information than {self.path} stores: {recorded.stored!r} "
                f"(active={recorded.active!r}). Record it again with this oracle, or compare less."
            )
        self._traces = traces

    def _trace(self, actual: Trace) -> Trace:
        """The recorded run of the same events."""
        script = tuple(actual.script)
        written = list(map(_written, script))
        for trace in sorted(self._traces, key=lambda stored: len(stored.events) != len(script)):
            if len(trace.events) >= len(script) and all(
                _written(event) == wanted
                for event, wanted in zip(trace.events, written, strict=False)
            ):
                return attrs.evolve(trace, events=script, states=trace.states[: len(script) + 1])
        raise (
            illegal(actual)
            if actual.blocked
            else LookupError(f"{self.path} has no record of the sequence {describe(list(script))}.")
        )

    def _read(self) -> tuple[list[Trace], Oracle]:
        try:
            text = self.path.read_text(encoding="utf-8-sig")
            self._version = _version_of(text)
            return loads(text)
        except FileNotFoundError:
            raise UsageError(
                f"there is no baseline at {self.path}. Make one with baseline.record(app, ...)."
            ) from None
        except OSError as error:
            raise UsageError(f"the baseline {self.path} cannot be read: {error}.") from None
        except (ValueError, TypeError, LookupError, RecursionError, UsageError) as error:
            raise UsageError(
                f"the baseline {self.path} is damaged or of another kind: {error}. Restore it, "
                "or record it again with update=True."
            ) from None


def _stable(app: App, events: Iterable[Event], oracle: Oracle) -> Trace:
    """What is stored of a run, less what a second run does not repeat."""
    trace = app(events)
    if trace.blocked:
        raise UsageError(str(illegal(trace)))
    volatile = unstable_between(trace, app(trace.events))
    states = oracle.information(trace)
    if volatile:
        states = [state.where(lambda *key: key not in volatile) for state in states]
    named = [selector for selector in trace.ignored if not callable(selector)]
    return Trace(trace.events, tuple(states), ignored=(*named, *sorted(volatile)))


def dumps(traces: Iterable[Trace], oracle: Oracle) -> str:
    entries = [
        (_TITLE, VERSION),
        ("oracle", {"stored": oracle.stored, "active": oracle.active}),
        *_entries(traces),
    ]
    body = "".join(f"{word} {json.dumps(value, ensure_ascii=False)}\n" for word, value in entries)
    body = body.encode(errors="backslashreplace").decode()  # lone surrogates, as JSON escapes
    return f"{body}end {_checksum(body)}\n"


def _entries(traces: Iterable[Trace]) -> Iterator[tuple[str, Any]]:
    start = State({})
    for trace in traces:
        yield "sequence", {"ignore": trace.ignored}
        before, start = start, trace.states[0]
        for event, state in zip((None, *trace.events), trace.states, strict=True):
            if event is not None:
                yield "event", _written(event)
            if state.active != before.active:
                yield "  active", state.active
            for difference in differences(before, state):
                key = [difference.widget, difference.property]
                if difference.actual is ABSENT:
                    yield "  -", key
                else:
                    yield "  +", [*key, difference.actual]
            before = state


def _written(event: Event) -> list[Any]:
    """Return an event as the file has it, with a placeholder for a password."""
    return [event.kind, *event._arguments, None][:3]


def _version_of(text: str) -> int:
    title, _, version = text.partition("\n")[0].partition(" ")
    if title != _TITLE:
        raise ValueError(f"it does not begin with {_TITLE!r}")
    if version not in map(str, range(1, VERSION + 1)):
        raise ValueError(f"it has version {version[:20]}, and this morph reads up to {VERSION}")
    return int(version)


def loads(text: str) -> tuple[list[Trace], Oracle]:
    version = _version_of(text)
    *lines, last = text.rstrip("\n").split("\n")
    if last != "end " + _checksum("".join(f"{line}\n" for line in lines)):
        raise ValueError("it was cut short or edited, since its checksum does not match")
    pairs = (line.strip(" ").partition(" ") for line in lines[1:])
    (_, header), *entries = [(word, json.loads(value)) for word, _, value in pairs]
    runs: list[tuple[Any, list[Event], list[State]]] = []
    for word, value in entries:
        if word == "sequence":
            runs.append((_tupled(value["ignore"]), [], [runs[-1][2][0] if runs else State({})]))
            continue
        _, events, states = runs[-1]
        if word == "event":
            events.append(exact(Event(*value)))
            states.append(states[-1])
        else:
            states[-1] = _changed(states[-1], word, value)
    traces = [Trace(tuple(e), tuple(states), ignored=ignored) for ignored, e, states in runs]
    if version == 1:
        traces = list(map(_upgraded, traces))
    return traces, Oracle(scope=header["stored"], active=header["active"])


def _upgraded(trace: Trace) -> Trace:
    """Return a run of version 1 with its fonts in words and its passwords hidden."""
    passwords: set[str] = set()

    def upgraded(properties: Mapping[str, Any]) -> Mapping[str, Any]:
        fonts = {
            name: font_in_words(value)
            for name, value in properties.items()
            if name.startswith(("font", "value")) and isinstance(value, str)
        }
        return masked(
            {**properties, **fonts}, hidden_at(1, passwords), is_field=is_masked(properties)
        )

    events, states = [], []
    for event, state in zip((None, *trace.events), trace.states, strict=True):
        if event is not None:
            events.append(noting_password(event, state, passwords))
        windows = {
            window: {name: upgraded(properties) for name, properties in widgets.items()}
            for window, widgets in state.windows.items()
        }
        states.append(State(windows, state.active))
    return attrs.evolve(trace, events=tuple(events), states=tuple(states))


def _changed(state: State, word: str, value: Any) -> State:
    if word == "active":
        return State(state.windows, value)
    window, _, name = value[0].partition("/")
    widgets = dict(state.windows.get(window, {}))
    properties = dict(widgets.get(name, {}))
    if word == "+":
        properties[value[1]] = _tupled(value[2])
    elif word == "-":
        del properties[value[1]]
    else:
        raise ValueError(f"it has a line that begins with {word[:20]!r}")
    widgets[name] = properties
    windows = {**state.windows, window: widgets}
    if not properties:
        del widgets[name]
    if not widgets:
        del windows[window]
    return State(windows, state.active)


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:16]

"""An application as a subject: a function from a script of events to a trace."""

from __future__ import annotations

import atexit
import copy
import math
import os
import threading
import uuid
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from random import Random
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Relation, Run, UsageError
from morph.extend import Asking, Comparator
from morph.extend.options import seconds, whole_number
from morph.extend.system import require
from morph.extend.text import describe, name_of
from morph.gui._baseline import Baseline
from morph.gui._briefing import Rules
from morph.gui._crash import Crash
from morph.gui._driver import Driver
from morph.gui._event import TEXTS, Event, Pattern, checked_events, patterns
from morph.gui._host import Host
from morph.gui._laws import completed
from morph.gui._matches import matching
from morph.gui._oracle import Oracle
from morph.gui._passwords import revealed
from morph.gui._state import Immutable, Selector, Trace, selectors
from morph.gui._views import View
from morph.gui._walk import Loose, Walk
from morph.scripts import Law, Scripted, shorter

_EVERYTHING = Oracle()
_MOST_HOSTS = 6
_MOST_PAGES = 20  # to open before any sequence is generated, the nearest first
# By application, the least recently used first. Copies of one in a worker share its host.
_hosts: dict[str, Host] = {}
_hosts_lock = threading.RLock()


class App(Immutable, Scripted):
    """An application behind a driver. Calling it with events gives a `Trace`.

    start: events to play before each sequence, such as a login. They are no part of a trace.
    operations: the only events to generate, in the same forms as `exclude`.
    exclude: events never to generate, as names, events or functions of an event.
    allow: events to generate although they look like quitting, printing or writing a file.
    ignore: volatile properties, as names, (widget, property) pairs or functions of those two.
    texts: what generated events type.
    files: files and folders to copy into the empty folder in which each run starts. A page
        may upload the files.
    max_steps: the most events in a generated sequence: 50, or 30 on the web.
    timeout: seconds that one event may take. Starting may take three times as long.
    writable: your files and folders that the application may change.
    unconfined: run without the guard, which keeps events from your files and programs.
    """

    has_plain_inputs = False
    shrinks_itself = True  # smaller seeds make no simpler sequences

    __name__: str
    _driver: Driver
    _rules: Rules
    _max_steps: int

    def __init__(
        self,
        driver: Driver,
        *,
        name: str | None = None,
        start: Iterable[Event] = (),
        operations: Pattern | Iterable[Pattern] = (),
        exclude: Pattern | Iterable[Pattern] = (),
        allow: Pattern | Iterable[Pattern] = (),
        ignore: Selector | Iterable[Selector] = (),
        texts: Iterable[str] = TEXTS,
        files: Iterable[str | os.PathLike[str]] = (),
        max_steps: int | None = None,
        timeout: float = 10,
        writable: Iterable[str | os.PathLike[str]] = (),
        unconfined: bool = False,
    ) -> None:
        if isinstance(driver, type) or not isinstance(driver, Driver):
            raise UsageError(
                f"App() takes an object with all of gui.Driver's members, not {describe(driver)}."
            )
        self.__name__ = name or type(driver).__name__
        self._driver = driver
        usual = 50 if driver.forks else 30  # a browser's events cost far more
        self._max_steps = whole_number(
            "App", "max_steps", usual if max_steps is None else max_steps, 1
        )
        self._rules = Rules(
            start=_playable(checked_events(start, "start")),
            operations=patterns(operations, "operations"),
            exclude=patterns(exclude, "exclude"),
            allow=patterns(allow, "allow"),
            ignore=selectors(ignore, "ignore"),
            texts=_texts(texts),
            files=_files(files, "files"),
            writable=_files(writable, "writable"),
            unconfined=unconfined,
            timeout=seconds("App", "timeout", timeout),
        )
        self._take_key()

    def __call__(self, script: Iterable[Event] | Walk, *, screenshots: Sequence[int] = ()) -> Trace:
        """Play a script from a fresh start. `screenshots` holds event numbers, 0 for the start."""
        if not isinstance(script, Walk):
            start = tuple(checked_events(script, self.__name__))
            script = Walk(0, 0, start=start, is_loose=isinstance(script, Loose))
        if not isinstance(screenshots, Iterable):
            raise UsageError(f"screenshots takes event numbers, such as [0], not {screenshots!r}.")
        walk, wanted = attrs.evolve(script, start=_playable(script.start)), tuple(screenshots)
        try:
            trace = self._host().play(walk, wanted)
        except Crash as error:
            if not wanted or type(error).__name__ != "TimeoutError":
                raise
            trace = self._host().play(walk, ())  # a hang of the application's own comes back
            remark = "A run timed out while it took screenshots, and was repeated without them."
            trace = attrs.evolve(trace, remarks=(*trace.remarks, remark))
        return attrs.evolve(trace, ignored=self._rules.ignore)

    def sequences(
        self, *, start: Iterable[Event] = (), max_steps: int | None = None
    ) -> st.SearchStrategy[Walk]:
        """A source for `script`: the events of `start`, then generated ones."""
        first = tuple(checked_events(start, "start"))
        most = (
            self._max_steps
            if max_steps is None
            else whole_number("sequences", "max_steps", max_steps, 1)
        )

        def walk(seed: int) -> Walk:
            # Mostly long, since starting costs more than an event and shrinking cuts it back.
            return Walk(seed, math.ceil(most * Random(f"{seed}").random() ** 0.5), start=first)

        return st.integers(0, 2**32 - 1).map(walk)

    def close(self) -> None:
        """End its processes now and not at exit. The next run starts them again."""
        _close(self._key)

    def __repr__(self) -> str:
        return f"<App {self.__name__}>"

    def _take_key(self) -> None:
        self._key = uuid.uuid4().hex
        weakref.finalize(self, _close, self._key)

    def _with(self, **rules: Any) -> App:
        twin = copy.copy(self)
        twin._rules = attrs.evolve(self._rules, **rules)
        twin._take_key()
        return twin

    def _host(self) -> Host:
        with _hosts_lock:
            if self._key in _hosts and _hosts[self._key].is_spent:
                self.close()
            host = _hosts.pop(self._key, None) or Host(self._driver, self._rules)
            _hosts[self._key] = host
            for key in list(_hosts)[:-_MOST_HOSTS]:
                if not _hosts[key].is_busy:
                    _close(key)
        return host

    def sources(self) -> dict[str, Any]:
        return {"script": self.sequences()}

    def first_inputs(self) -> Asking[list[dict[str, Any]]]:
        """Find a command that crashes as the very first event, or a page that does on opening.

        Commands often forget that nothing may be selected or entered yet, and a generated
        sequence soon leaves that state behind. It also reaches few of a site's pages.
        """
        (start,) = yield [Case({"script": []})]
        if start.error is not None:
            return [start.inputs]
        commands = {e.action: e for e in start.output.offered[0] if e.kind in ("click", "menu")}
        scripts = deque([command] for command in list(commands.values())[: self._max_steps])
        known = {start.output.state._addresses.get("main")}
        known |= {start.output.state._destination(command.widget) for (command,) in scripts}
        links = _new_links(start.output, known)
        for _ in range(len(scripts) + _MOST_PAGES):
            if not (waiting := scripts or links):
                break
            (run,) = yield [start.but(script=waiting.popleft())]
            if run.error is not None:
                return [run.inputs]
            links += _new_links(run.output, known)
        return []

    def prepare(self, inputs: dict[str, Any]) -> dict[str, Any]:
        if isinstance(inputs["script"], Walk):
            return inputs
        return {**inputs, "script": checked_events(inputs["script"], self.__name__)}

    def session(self) -> AbstractContextManager[object]:
        self.close()  # an older fork would miss what was patched since
        return nullcontext()

    def matches(self, other: Any, by: Comparator | None, view: View | None) -> Relation:
        if by is None or isinstance(by, Oracle):
            return matching(_reference(other), by or _EVERYTHING, view)
        return matching(_reference(other), Oracle(by={"*": by}), view)

    def complete(self, law: Law, relation: Relation) -> Relation:
        return completed(law, relation)

    def simpler(self, run: Run) -> Iterator[Case]:
        error = run.error.exception if run.error else None
        trace = error.trace if isinstance(error, Crash) else run.output
        if not isinstance(trace, Trace):
            return
        events = trace.script
        if error is not None:  # each success may cost a whole time-out, so try for the best first
            yield from (run.but(script=events[-size:]) for size in (1, 2, 3) if size < len(events))
        for candidate in _simpler(events):
            yield run.but(script=Loose(candidate))
        if type(run["script"]) is not list or events != run["script"]:
            yield run.but(script=events)


def _playable(events: Iterable[Event]) -> tuple[Event, ...]:
    """Return the events with passwords in place of their placeholders."""
    return tuple(attrs.evolve(event, value=revealed(event.value)) for event in events)


def _new_links(trace: Trace, known: set[str | None]) -> deque[list[Event]]:
    """Return scripts that go on from a run to each page that is not known, which it then is."""
    scripts: deque[list[Event]] = deque()
    for event in trace.offered[-1]:
        page = trace.state._destination(event.widget) if event.kind == "click" else None
        if page is not None and page not in known:
            known.add(page)
            scripts.append([*trace.events, event])
    return scripts


def _simpler(events: list[Event]) -> Iterator[list[Event]]:
    yield from shorter(events)
    # Some events can go only in pairs, such as two that toggle one box.
    for first in range(len(events) if len(events) <= 6 else 0):
        for last in range(first + 2, len(events)):
            yield [*events[:first], *events[first + 1 : last], *events[last + 1 :]]
    for text in dict.fromkeys(event.value for event in events if event.kind == "type"):
        if text != "a":
            yield [
                attrs.evolve(event, value="a")
                if (event.kind, event.value) == ("type", text)
                else event
                for event in events
            ]


def qt(factory: Callable[[], Any], **options: Any) -> App:
    """A PySide6 or PyQt6 application, run offscreen. `factory` returns its main window.

    The options are those of `App`.
    """
    from morph.gui._qt import QtDriver

    return App(QtDriver(_factory(factory, "qt")), **{"name": name_of(factory), **options})


def tk(factory: Callable[..., Any], **options: Any) -> App:
    """A Tkinter application. `factory` builds its main window.

    The options are those of `App`.
    """
    from morph.gui._tk import TkDriver

    return App(TkDriver(_factory(factory, "tk")), **{"name": name_of(factory), **options})


def web(
    url: str | os.PathLike[str],
    *,
    within: str | None = None,
    origins: Iterable[str] = (),
    reset: Callable[[], object] | None = None,
    allow_errors: Iterable[int | str] = (),
    long_polls: Iterable[str] = (),
    **options: Any,
) -> App:
    """A web page, run in a headless browser.

    within: a CSS selector for the one part of the page to read and operate.
    origins: other origins that the page may reach, such as its API's.
    reset: called before each run, in another process, to put the server's data back.
    allow_errors: the 5xx answers that are no crash, by status or by path, with `*` for any text.
    long_polls: the paths of requests and WebSockets not to wait for.
    The other options are those of `App`.
    """
    require("playwright", extra="web")
    from morph.gui._web import Site, WebDriver

    driver = WebDriver(Site.at(url, origins, within, allow_errors, long_polls), reset)
    return App(driver, **{"name": str(url), **options})


def _reference(given: Any) -> App | Baseline:
    if not isinstance(given, App | Baseline):
        raise UsageError(
            "matches() takes an application, such as gui.qt(OldEditor), or a gui.Baseline, "
            f"not {describe(given, 80)}."
        )
    return given


def _factory(factory: Any, owner: str) -> Any:
    if not callable(factory):
        raise UsageError(
            f"gui.{owner}() takes a class or a function that builds the application anew for "
            f"each run, not {describe(factory, 80)}. Pass Editor and not Editor()."
        )
    return factory


def _texts(given: Any) -> tuple[str, ...]:
    texts = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else ()
    if not texts or not all(isinstance(text, str) for text in texts):
        raise UsageError(f"texts must be a list of at least one text, not {describe(given)}.")
    return texts


def _files(given: Any, option: str) -> tuple[str, ...]:
    paths = [given] if isinstance(given, str | os.PathLike) else list(given)
    for path in paths:
        if not isinstance(path, str | os.PathLike) or not os.path.exists(path):
            raise UsageError(f"{option} names {describe(path)}, which is no file or folder.")
    return tuple(os.path.abspath(path) for path in paths)


def _close(key: str) -> None:
    if (host := _hosts.pop(key, None)) is not None:
        host.close()


@atexit.register
def _close_all() -> None:
    for key in list(_hosts):
        _close(key)

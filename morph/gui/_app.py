"""An application as a subject: a function from events to a trace."""

from __future__ import annotations

import atexit
import copy
import functools
import math
import os
import threading
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Real
from random import Random
from typing import Any

import attrs
from hypothesis import strategies as st

from morph._case import Case, Run
from morph._errors import UsageError, require
from morph._script import shorter
from morph._values.describe import describe, name_of
from morph.gui._crash import Crash
from morph.gui._driver import Driver
from morph.gui._event import Event, Pattern, patterns, script
from morph.gui._host import Host
from morph.gui._player import Rules
from morph.gui._state import Immutable, Selector, Trace, selectors
from morph.gui._walk import TEXTS, Loose, Walk

_MOST_HOSTS = 6
# By application, the least recently used first. Copies of one in a worker share its host.
_hosts: dict[str, Host] = {}
_hosts_lock = threading.RLock()


class App(Immutable):
    """An application behind a driver. Calling it with events gives a `Trace`.

    exclude: events never to generate, as names, events or functions of an event.
    allow: events to generate although they look like quitting, printing or writing a file.
    ignore: volatile properties, as names, (widget, property) pairs or functions of those two.
    texts: what generated events type.
    files: files and folders to copy into the empty folder in which each run starts.
    max_steps: the most events in a generated sequence: 50, or 30 on the web.
    timeout: seconds that one event may take. Starting may take three times as long.
    """

    __name__: str
    _driver: Driver
    _rules: Rules
    _max_steps: int

    def __init__(
        self,
        driver: Driver,
        *,
        name: str | None = None,
        exclude: Pattern | Iterable[Pattern] = (),
        allow: Pattern | Iterable[Pattern] = (),
        ignore: Selector | Iterable[Selector] = (),
        texts: Iterable[str] = TEXTS,
        files: Iterable[str | os.PathLike[str]] = (),
        max_steps: int | None = None,
        timeout: float = 10,
    ) -> None:
        if isinstance(driver, type) or not isinstance(driver, Driver):
            raise UsageError(
                f"App() takes an object with all of gui.Driver's members, not {describe(driver)}."
            )
        if not isinstance(timeout, Real) or not 0 < timeout < math.inf:
            raise UsageError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        self.__name__ = name or type(driver).__name__
        self._driver = driver
        usual = 50 if driver.forks else 30  # a browser's events cost far more
        self._max_steps = count(usual if max_steps is None else max_steps, "max_steps")
        self._rules = Rules(
            exclude=patterns(exclude, "exclude"),
            allow=patterns(allow, "allow"),
            ignore=selectors(ignore, "ignore"),
            texts=_texts(texts),
            files=_files(files),
            timeout=float(timeout),
        )
        self._take_key()

    def __call__(self, events: Iterable[Event] | Walk, *, screenshots: Sequence[int] = ()) -> Trace:
        """Run the events from a fresh start. `screenshots` holds event numbers, 0 for the start."""
        if not isinstance(events, Walk):
            start = tuple(script(events, self.__name__))
            events = Walk(0, 0, start=start, is_loose=isinstance(events, Loose))
        if not isinstance(screenshots, Iterable):
            raise UsageError(f"screenshots takes event numbers, such as [0], not {screenshots!r}.")
        trace = self._host().play(events, tuple(screenshots))
        return attrs.evolve(trace, ignored=self._rules.ignore)

    def sequences(
        self, *, start: Iterable[Event] = (), max_steps: int | None = None
    ) -> st.SearchStrategy[Walk]:
        """A source for `events`: the events of `start`, then generated ones."""
        first = tuple(script(start, "start"))
        most = self._max_steps if max_steps is None else count(max_steps, "max_steps")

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
            if self._key in _hosts and _hosts[self._key].is_stale:
                self.close()
            host = _hosts.pop(self._key, None)
            if host is None or not host.is_open:
                host = Host(self._driver, self._rules)
            _hosts[self._key] = host
            for key in list(_hosts)[:-_MOST_HOSTS]:
                if not _hosts[key].is_busy:
                    _close(key)
        return host

    # Smaller seeds make no simpler sequences, so Hypothesis's shrinker would only waste runs.
    _morph_shrinks_itself_ = True

    def _morph_sources_(self) -> dict[str, Any]:
        self.close()  # a check begins, and an older fork would miss what was patched since
        smoke_test = functools.cache(self._smoke_test)
        # Hypothesis always begins with the seed 0.
        return {
            "events": self.sequences().map(lambda walk: walk if walk.seed else smoke_test(walk))
        }

    def _smoke_test(self, otherwise: Walk) -> list[Event] | Walk:
        """A command that crashes as the very first event, if there is one.

        Commands often forget that nothing may be selected or entered yet, and a generated
        sequence soon leaves that state behind.
        """
        try:
            commands = {e.action: e for e in self([]).offered[0] if e.kind in ("click", "menu")}
            for command in list(commands.values())[: self._max_steps]:
                self([command])
        except Crash as crash:
            return crash.trace.script
        return otherwise

    def _morph_simpler_(self, run: Run) -> Iterator[Case]:
        error = run.error.exception if run.error else None
        trace = error.trace if isinstance(error, Crash) else run.output
        if not isinstance(trace, Trace):
            return
        events = trace.script
        if error is not None:  # each success may cost a whole time-out, so try for the best first
            yield from (run.but(events=events[-size:]) for size in (1, 2, 3) if size < len(events))
        for candidate in _simpler(events):
            yield run.but(events=Loose(candidate))
        if type(run["events"]) is not list or events != run["events"]:
            yield run.but(events=events)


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
    """A PySide6 application, run offscreen. `factory` returns its main window.

    The options are those of `App`.
    """
    require("PySide6.QtWidgets", extra="qt")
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
    **options: Any,
) -> App:
    """A web page, run in a headless browser.

    within: a CSS selector for the one part of the page to read and operate.
    origins: other origins that the page may reach, such as its API's.
    reset: called before each run, in another process, to put the server's data back.
    The other options are those of `App`.
    """
    require("playwright", extra="web")
    from morph.gui._web import WebDriver

    driver = WebDriver(url, origins=origins, within=within, reset=reset)
    return App(driver, **{"name": str(url), **options})


def count(value: Any, option: str) -> int:
    if type(value) is not int or value < 1:
        raise UsageError(f"{option} must be a whole number of at least 1, not {describe(value)}.")
    return value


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


def _files(given: Any) -> tuple[str, ...]:
    paths = [given] if isinstance(given, str | os.PathLike) else list(given)
    for path in paths:
        if not isinstance(path, str | os.PathLike) or not os.path.exists(path):
            raise UsageError(f"files names {describe(path)}, which is no file or folder.")
    return tuple(os.path.abspath(path) for path in paths)


def _close(key: str) -> None:
    if (host := _hosts.pop(key, None)) is not None:
        host.close()


@atexit.register
def _close_all() -> None:
    for key in list(_hosts):
        _close(key)

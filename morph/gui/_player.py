"""Play one sequence on a driver and record it. This runs in the application's process."""

from __future__ import annotations

import gc
import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from morph import UsageError
from morph.extend.system import UNCONFINED, Guard
from morph.gui._briefing import Briefed, Briefing, Rules, asks_for_password
from morph.gui._crash import crash, detail_of
from morph.gui._driver import Driver
from morph.gui._event import Event, exact, fits
from morph.gui._passwords import hidden_at, is_masked, masked, scrubbed
from morph.gui._renaming import Renaming
from morph.gui._state import Properties, State, Trace
from morph.gui._walk import Chooser, Walk


@attrs.frozen
class Grant:
    """An event that the user allowed needs to change this folder, so the run must start again."""

    folder: str


Message = Event | Trace | Exception | Grant | None


class Player:
    """`send` gets each event just before it is performed, and then one trace or exception.

    In between, `None` says that the run is still alive.
    """

    def __init__(
        self,
        driver: Driver,
        rules: Rules,
        walk: Walk,
        screenshots: Sequence[int],
        home: str,
        send: Callable[[Message], None],
        granted: Sequence[str] = (),
    ) -> None:
        self._driver, self._rules, self._send, self._home = driver, rules, send, home
        self._briefing = Briefing(rules, walk.version, lambda: send(None), walk.is_shifted)
        self._granted = granted
        self._renaming = Renaming()
        if rules.unconfined and driver.forks:
            self._briefing.remarks.append(UNCONFINED)
        self._start = deque(rules.start)
        if isinstance(driver, Briefed):
            driver.briefing = self._briefing
            if driver.plays_start:
                self._start.clear()
        self._unused = [
            (option, pattern)
            for option in ("ignore", "exclude", "operations", "allow")
            for pattern in getattr(rules, option)
            if not callable(pattern)
        ]
        self._script = deque(walk.start)
        self._is_loose = walk.is_loose
        self._length = len(walk.start) + walk.steps
        self._chooser = Chooser(walk, rules.texts)
        self._wanted_screenshots = screenshots
        self._screenshots: dict[int, bytes] = {}
        self._events: list[Event] = []
        self._states: list[State] = []
        self._offered: list[tuple[Event, ...]] = []
        self._raw: Mapping[str, Mapping[str, Properties]] = {}
        self._permitted: dict[tuple[Event, tuple[str, ...]], Event | None] = {}
        self._is_over = False

    def play(self) -> None:
        try:
            self._driver.run(self._step, self._crashed)
        except BaseException as error:
            self._crashed(error)
        self._quit()

    def stop_at(self, attempt: str) -> None:
        """End the run as it was before the current event, unless the user allowed that event."""
        if self._is_over or not self._events:
            return
        if not self._rules.allows(self._events[-1]):
            self._cut_off(attempt)
        elif attempt.startswith("change ") and Guard.is_kept_by_kernel:
            folder = os.path.dirname(attempt.removeprefix("change "))
            if folder not in self._granted:
                self._send(Grant(folder))

    def _cut_off(self, attempt: str) -> None:
        event = self._events.pop()
        del self._states[len(self._events) + 1 :], self._offered[len(self._events) + 1 :]
        self._end(self._trace(stopped=(event, scrubbed(attempt, self._briefing.passwords))))

    def _end_if_refused(self, error: BaseException | None = None) -> None:
        """End the run if the kernel has refused something, which is no fault of the application."""
        attempt = Guard.refused_by_kernel(error)
        if attempt is None or self._is_over:
            return
        if self._events:
            self._cut_off(attempt)
        elif error is not None:
            self._end(
                UsageError(
                    f"as it started, the application tried to {attempt}, which was stopped. Give "
                    "it copies with files=[...], or name what it may change with writable=[...]."
                )
            )

    def _step(self) -> bool:
        try:
            self._end_if_refused()
            if self._is_over:
                return False
            if self._start:
                state, legal = self._driver.state(), self._driver.events()
                self._driver.perform(self._briefing.starting(self._start.popleft(), state, legal))
            elif (event := self._next()) is not None:
                Guard.refused_by_kernel()  # forget what reading the state has left
                self._events.append(exact(event))
                self._send(event)
                self._driver.perform(self._renaming.undone(event))
                self._end_if_refused()
        except BaseException as error:
            self._crashed(error)
        return not self._is_over

    def _next(self) -> Event | None:
        """Record the state. Then choose an event, or end the run."""
        if self._driver.forks:
            gc.collect()  # or a dropped window would linger for as long as chance has it
        state, legal = self._driver.state(), list(self._driver.events())
        if self._briefing.version >= 3:
            state, legal = self._renaming.applied(state, legal, self._briefing.passwords)
        self._states.append(state := self._tidied(state))
        if not self._events and self._briefing.passwords and asks_for_password(state):
            self._briefing.remarks.append(
                "A password field still shows after start=. Did it log in?"
            )
        offered = tuple(filter(None, map(self._if_permitted, state._with_aliases(legal))))
        self._offered.append(offered)
        if len(self._events) in self._wanted_screenshots and (png := self._driver.screenshot()):
            self._screenshots[len(self._events)] = png
        while self._script:
            wanted = self._script.popleft()
            event = self._briefing.scripted(wanted, state, legal)
            if event is None and self._is_loose:
                self._length -= 1
                continue
            if event is None:
                self._end(self._trace(blocked=wanted))
            return event
        if len(self._events) < self._length and offered:
            return self._chooser.choose(offered, state)
        self._end(self._trace())
        return None

    def _if_permitted(self, event: Event) -> Event | None:
        if event.idle:
            return None
        key = event, (event.label, *event._aliases)
        if key not in self._permitted:
            self._unused = [
                (option, pattern)
                for option, pattern in self._unused
                if option == "ignore" or not fits(pattern, event)
            ]
            self._permitted[key] = None if self._rules.excludes(event) else exact(event)
        return self._permitted[key]

    def _tidied(self, state: State) -> State:
        """The state less what is ignored. It shares all that did not change with the last one."""
        last = self._states[-1].windows if self._states else {}
        windows: dict[str, Mapping[str, Properties]] = {}
        for window, widgets in state.windows.items():
            before = self._raw.get(window, {})
            if widgets == before:
                windows[window] = last[window]
                continue
            windows[window] = {
                name: last[window][name]
                if properties == before.get(name)
                else self._kept(state, f"{window}/{name}" if name else window, properties)
                for name, properties in widgets.items()
            }
        self._raw = state.windows
        return attrs.evolve(state, windows=windows)

    def _kept(self, state: State, widget: str, properties: Properties) -> Properties:
        kept = {}
        for name, value in properties.items():
            found = [
                selector
                for selector in self._rules.ignore
                if state._selects(selector, widget, name)
            ]
            if found:
                self._unused = [(o, p) for o, p in self._unused if o != "ignore" or p not in found]
            if not found or ("/" not in widget and name == "visible"):
                kept[name] = self._portable(value)
        return masked(
            kept,
            hidden_at(self._briefing.version, self._briefing.passwords),
            is_field=is_masked(properties),
        )

    def _portable(self, value: Any) -> Any:
        """Each application has its own scratch folder, whose name must not tell two apart."""
        if isinstance(value, str):
            return value.replace(self._home, "~")
        if isinstance(value, tuple | list):
            return tuple(map(self._portable, value))
        return "nan" if value != value else value

    def _crashed(self, error: BaseException) -> None:
        if isinstance(error, UsageError):
            self._end(error)
        elif isinstance(error, SystemExit) and not error.code and self._states:
            self._quit()
        else:
            self._end_if_refused(error)
            detail = scrubbed(detail_of(error), self._briefing.passwords).replace(self._home, "~")
            if isinstance(error, FileNotFoundError) and self._driver.forks:
                detail += "\nA run starts in an empty folder. Copy files there with files=[...]."
            self._end(crash(type(error).__name__, detail, self._trace()))

    def _quit(self) -> None:
        """The application has ended by itself, which leaves no window and no legal event."""
        if self._start:
            self._end(
                UsageError(f"the application ended in start=, before {self._start[0].widget!r}.")
            )
        elif not self._is_over:
            if len(self._states) == len(self._events):
                self._states.append(State({}))
                self._offered.append(())
            is_cut_short = self._script and not self._is_loose
            self._end(self._trace(blocked=self._script[0] if is_cut_short else None))

    def _trace(self, **ending: Any) -> Trace:
        return Trace(
            tuple(self._events),
            tuple(self._states),
            offered=tuple(self._offered),
            screenshots=self._screenshots,
            remarks=scrubbed(
                tuple(dict.fromkeys(self._briefing.remarks)), self._briefing.passwords
            ),
            _unused=tuple(self._unused),
            **ending,
        )

    def _end(self, result: Trace | Exception) -> None:
        if not self._is_over:
            self._is_over = True
            self._send(result)

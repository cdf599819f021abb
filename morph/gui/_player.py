"""Play one sequence on a driver and record it. This runs in the application's process."""

from __future__ import annotations

import gc
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from morph import UsageError
from morph.gui._crash import crash, detail_of
from morph.gui._driver import Driver
from morph.gui._event import Event, Pattern, exact, fits, resolved
from morph.gui._guard import is_risky
from morph.gui._state import Properties, Selector, State, Trace, selects
from morph.gui._walk import Chooser, Walk


@attrs.frozen(kw_only=True)
class Rules:
    """An application's options, as `gui.App` describes them."""

    operations: tuple[Pattern, ...]
    exclude: tuple[Pattern, ...]
    allow: tuple[Pattern, ...]
    ignore: tuple[Selector, ...]
    texts: tuple[str, ...]
    files: tuple[str, ...]
    timeout: float

    def allows(self, event: Event) -> bool:
        return any(fits(pattern, event) for pattern in self.allow)

    def excludes(self, event: Event) -> bool:
        if any(fits(pattern, event) for pattern in self.exclude):
            return True
        if self.operations and not any(fits(pattern, event) for pattern in self.operations):
            return True
        return is_risky(event) and not self.allows(event)


class Player:
    """`send` gets each event just before it is performed, and then one trace or exception."""

    def __init__(
        self,
        driver: Driver,
        rules: Rules,
        walk: Walk,
        screenshots: Sequence[int],
        home: str,
        send: Callable[[Event | Trace | Exception], None],
    ) -> None:
        self._driver, self._rules, self._send, self._home = driver, rules, send, home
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
        self._permitted: dict[tuple[Event, str], Event | None] = {}
        self._is_over = False

    def play(self) -> None:
        try:
            self._driver.run(self._step, self._crashed)
        except BaseException as error:
            self._crashed(error)
        self._quit()

    def stop_at(self, attempt: str) -> None:
        """End the run as it was before the current event, unless the user allowed that event."""
        if not self._is_over and self._events and not self._rules.allows(self._events[-1]):
            event = self._events.pop()
            del self._states[len(self._events) + 1 :], self._offered[len(self._events) + 1 :]
            self._end(self._trace(stopped=(event, attempt)))

    def _step(self) -> bool:
        try:
            if not self._is_over and (event := self._next()) is not None:
                self._events.append(exact(event))
                self._send(event)
                self._driver.perform(event)
        except BaseException as error:
            self._crashed(error)
        return not self._is_over

    def _next(self) -> Event | None:
        """Record the state. Then choose an event, or end the run."""
        if self._driver.forks:
            gc.collect()  # or a dropped window would linger for as long as chance has it
        self._states.append(state := self._tidied(self._driver.state()))
        legal = list(self._driver.events())
        offered = tuple(filter(None, map(self._if_permitted, legal)))
        self._offered.append(offered)
        if len(self._events) in self._wanted_screenshots and (png := self._driver.screenshot()):
            self._screenshots[len(self._events)] = png
        while self._script:
            wanted = self._script.popleft()
            event = resolved(wanted, legal)
            if event is None and self._is_loose:
                self._length -= 1
                continue
            if event is None:
                self._end(self._trace(blocked=wanted))
            elif event.kind == "type" and event.value is None:
                raise UsageError(f"{wanted!r} in a script needs the text to type.")
            return event
        if len(self._events) < self._length and offered:
            return self._chooser.choose(offered, state)
        self._end(self._trace())
        return None

    def _if_permitted(self, event: Event) -> Event | None:
        if event.idle:
            return None
        key = event, event.label
        if key not in self._permitted:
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
                else self._kept(f"{window}/{name}" if name else window, properties)
                for name, properties in widgets.items()
            }
        self._raw = state.windows
        return State(windows, state.active)

    def _kept(self, widget: str, properties: Properties) -> Properties:
        ignore = self._rules.ignore
        is_window = "/" not in widget
        return {
            name: self._portable(value)
            for name, value in properties.items()
            if not ignore
            or (is_window and name == "visible")
            or not any(selects(selector, widget, name) for selector in ignore)
        }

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
        elif not self._is_over:
            detail = detail_of(error).replace(self._home, "~")
            if isinstance(error, FileNotFoundError) and self._driver.forks:
                detail += "\nA run starts in an empty folder. Copy files there with files=[...]."
            self._end(crash(type(error).__name__, detail, self._trace()))

    def _quit(self) -> None:
        """The application has ended by itself, which leaves no window and no legal event."""
        if not self._is_over:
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
            **ending,
        )

    def _end(self, result: Trace | Exception) -> None:
        if not self._is_over:
            self._is_over = True
            self._send(result)

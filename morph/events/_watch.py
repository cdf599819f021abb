"""Decide whether a moment at which nothing can run is a checkpoint.

It is one if no timer is pending. Polling loops always have a timer pending, so they count as
idle once a whole round of them changed nothing and read no clock: the next round will be alike.
"""

from __future__ import annotations

import functools
import gc
import random
import sys
import types
from collections import Counter, deque
from collections.abc import Callable, Iterable
from typing import Any

from morph.events._outcome import Unsettled
from morph.events._timers import Timer, is_machinery, spelled
from morph.extend.text import plural
from morph.extend.values import ATOMS, is_a, state

# What queues, stores, flags and semaphores hold. The rest of their state changes on each poll.
_CONTENTS = ("queue", "_queue", "items", "_level", "users", "_flag", "_value")


class Watch:
    def __init__(self, background: Iterable[str], horizon: float, max_events: int) -> None:
        self.background = tuple(background)
        self.horizon = horizon
        self.max_events = max_events
        self.events = 0
        self.clock_reads = 0
        self.calls: Callable[[], int] = lambda: 0  # how many counted calls there were
        # Where the system polls when it is left alone. Unknown until the first checkpoint.
        self._idle_sites: set[Any] | None = None
        self._polled: set[Any] = set()
        self.restart()

    def restart(self) -> None:
        self._mark: Any = None
        self._rounds: list[Any] = []
        self._round_ends = 0.0

    def near(self, timers: Iterable[Timer], now: float) -> list[Timer]:
        return [timer for timer in timers if timer.due - now <= self.horizon]

    def may_rest(self, timers: list[Timer]) -> bool:
        """A cheap first test, which runs none of the user's code."""
        if self._idle_sites is None or all(
            timer.site in self._idle_sites or timer.awaits_input or timer.is_in(self.background)
            for timer in timers
        ):
            return True
        self.restart()
        return False

    def rests(
        self, timers: list[Timer], now: float, system: Any, observed: Callable[[], Any]
    ) -> bool:
        """Whether this is a checkpoint, given that `may_rest` was true."""
        profile = sys.getprofile()
        sys.setprofile(None)  # counting calls would slow the walk down tenfold
        try:
            if timers and not self._has_idled(timers, now, system, observed):
                return False
        finally:
            sys.setprofile(profile)
        if self._idle_sites is None:
            self._idle_sites = self._polled if timers else set()
        self.events = 0
        self.restart()
        return True

    def _has_idled(
        self, timers: list[Timer], now: float, system: Any, observed: Callable[[], Any]
    ) -> bool:
        others = [timer for timer in timers if not timer.is_in(self.background)]
        sites = {timer.site for timer in timers}
        # Declared background work changes the system all the time, so only what shows counts.
        is_strict = len(others) == len(timers)
        if is_strict:
            mark = [_contents(system), self.clock_reads, self.calls(), random.getstate()]
        else:
            backlog: list[int] = []
            _contents(system, backlog)
            mark = [_contents(observed()), self.calls(), sum(backlog)]
        if mark != self._mark:
            self._mark, self._rounds, self._polled = mark, [], set()
        self._polled |= sites
        if self._rounds and now < self._round_ends:
            return False
        places = Counter((timer.site, *_variables(timer, is_strict)) for timer in others)
        if places in self._rounds:
            return True
        self._rounds = [*self._rounds[-16:], places]
        self._round_ends = max(timer.due for timer in timers)
        return False

    def unsettled(self, limit: str, active: Iterable[str], timers: list[Timer]) -> Unsettled:
        waiting = [f"a timer in {spelled(timer.site)}" for timer in timers]
        lines = list(dict.fromkeys([*active, *waiting]))
        if len(lines) > 8:
            lines[8:] = [plural(len(lines) - 8, "other")]
        text = f"no checkpoint {limit}. Still active:\n" + "\n".join(f"- {line}" for line in lines)
        names = [timer.site[0][0].co_name for timer in timers if timer.site]
        if names := [name for name in names if name not in self.background]:
            text += f"\nIf that is meant to run for ever, say so: background=[{names[0]!r}]."
        return Unsettled(text)

    @property
    def event_limit(self) -> str:
        return f"within max_events={self.max_events}"


def _variables(timer: Timer, is_strict: bool) -> list[Any]:
    roots = []
    for frame in timer.frames:
        names = frame.f_code.co_names if is_strict else ()
        values = [*frame.f_locals.values(), *map(frame.f_globals.get, names)]
        roots += [value for value in values if is_strict or type(value) in ATOMS]
    return _contents(roots)


def _contents(root: Any, backlog: list[int] | None = None) -> list[Any]:
    """The plain values that the root holds, found without running any of its code."""
    found: list[Any] = []
    seen: dict[int, Any] = {}
    pending = [root]
    while pending:
        value = pending.pop()
        if (kind := type(value)) in ATOMS:
            found.append(value)
        elif id(value) not in seen:
            seen[id(value)] = value
            parts = _opener(kind)(value)  # type: ignore[arg-type]
            found += kind, len(parts)
            pending += parts
            if backlog is not None:
                backlog.append(_backlog(value))
    return found


@functools.lru_cache(maxsize=1024)
def _opener(kind: Any) -> Callable[[Any], list[Any]]:
    module = str(kind.__module__)
    if issubclass(kind, dict):
        return lambda value: [*dict.keys(value), *dict.values(value)]
    if issubclass(kind, list | tuple | set | frozenset | deque | bytearray):
        return list
    if kind is types.MethodType:
        return lambda value: [value.__self__]
    if kind is types.FunctionType:
        return lambda value: gc.get_referents(*value.__closure__ or ())
    if kind is random.Random:
        return lambda value: [hash(value.getstate()[1])]
    if module in ("datetime", "decimal", "itertools"):
        return lambda value: [repr(value)]
    if module == "numpy" and hasattr(kind, "tobytes"):
        return lambda value: [value.tobytes()]
    if issubclass(kind, type | types.ModuleType) or module in ("simpy.core", "simpy.events"):
        return lambda value: []
    if is_machinery(module):
        return lambda value: list(map(getattr(value, "__dict__", {}).get, _CONTENTS))
    if hasattr(kind, "__slots__"):
        return lambda value: list(state(value).values())
    return lambda value: (
        list(getattr(value, "__dict__", {}).values()) if kind.__dictoffset__ else []
    )


def _backlog(value: Any) -> int:
    if is_a(value, "queue", "Queue", "_PySimpleQueue") or is_a(value, "asyncio", "Queue"):
        return len(getattr(value, "queue", None) or getattr(value, "_queue", ()))
    return len(value.items) if is_a(value, "simpy", "Store") else 0

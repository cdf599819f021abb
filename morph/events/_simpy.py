"""Drive a SimPy model, whose environment already lists all work in flight."""

from __future__ import annotations

import contextlib
import functools
import inspect
import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import simpy

from morph import UsageError
from morph.events._driver import NEVER_IDLE, entered, not_async
from morph.events._outcome import Unsettled
from morph.events._timers import Timer, is_machinery
from morph.events._watch import Watch
from morph.extend.values import state


class SimpyDriver:
    def __init__(self, watch: Watch, timeout: float, profile: Any, until: float | None) -> None:
        self.env: Any = simpy.Environment()
        self.env_was_given = False
        self._watch = watch
        self._timeout = timeout
        self._profile = profile
        self._until = until
        self._stack = contextlib.ExitStack()

    @property
    def now(self) -> float:
        return self.env._now  # type: ignore[no-any-return]

    def run(self, script: Callable[[], None]) -> None:
        self._ends = time.monotonic() + self._timeout
        before = sys.getprofile()
        with self._stack:
            if self._profile is not None:
                sys.setprofile(self._profile)
                self._stack.callback(sys.setprofile, before)
            script()

    def build(self, factory: Callable[..., Any]) -> Any:
        system = entered(not_async(factory()), self._stack)
        if not self.env_was_given:
            parts = [system, *state(system).values()]
            self.env = next((part for part in parts if isinstance(part, simpy.Environment)), None)
        if self.env is None:
            raise UsageError(
                "cannot find the model's simpy.Environment. Give the factory a parameter `env`, "
                "or keep the environment in an attribute of the system."
            )
        self.env.__class__ = _watched(self.env.__class__)
        self.env._clock_watch = self._watch
        return system

    def call(self, function: Callable[[], Any]) -> Any:
        return function()

    def send(self, stimulus: Callable[[], Any]) -> None:
        if inspect.isgenerator(result := not_async(stimulus())):
            self.env.process(result)

    def wait(self, seconds: float | None) -> None:
        self._run_to(self.now)
        if seconds is not None:
            self.env.timeout(seconds)
            self._run_to(self.now + seconds)
        elif self._timers():
            self._run_to(self.env.peek())
        self._watch.events = 0

    def settle(
        self, system: Any, observed: Callable[[], Any], busy: Callable[[], bool], is_last: bool
    ) -> None:
        if self._until is not None:
            self._run_to(math.nextafter(self._until, 0) if is_last else self.now)
            return
        watch = self._watch
        self._run_to(self.now)
        while True:
            if busy():
                watch.restart()
                if self.env.peek() == math.inf:
                    raise Unsettled(NEVER_IDLE)
            elif watch.may_rest(timers := self._timers()) and watch.rests(
                timers, self.now, system, observed
            ):
                return
            self._run_to(self.env.peek())

    def tear_down(self) -> None:
        self._stack.close()

    def _run_to(self, moment: float) -> None:
        env, watch = self.env, self._watch
        while env.peek() <= moment and env._queue:
            watch.events += self._until is None
            if watch.events > watch.max_events:
                raise watch.unsettled(watch.event_limit, (), self._timers())
            if time.monotonic() > self._ends:
                limit = f"within timeout={self._timeout:g} real seconds"
                raise watch.unsettled(limit, (), self._timers())
            env.step()

    def _timers(self) -> list[Timer]:
        timers = [timer for due, *_, event in self.env._queue for timer in _waiting(due, event)]
        return self._watch.near((timer for timer in timers if timer.due < math.inf), self.now)


def _waiting(due: float, event: Any) -> Iterator[Timer]:
    """A timer for everything that an event will resume. A timeout that lost a race has none."""
    for callback in event.callbacks or ():
        owner = getattr(callback, "__self__", None)
        if isinstance(owner, simpy.events.Condition):
            if not owner.triggered and owner is not event:
                yield from _waiting(due, owner)
        elif isinstance(owner, simpy.Process):
            frames = []
            generator: Any = owner._generator
            while frame := getattr(generator, "gi_frame", None):
                frames.append(frame)
                generator = generator.gi_yieldfrom
            yield Timer.at(due, frames[::-1])
        else:
            yield Timer.at(due, [], callback)


@functools.cache
def _watched(kind: type) -> type:
    """The environment's class, made to tell the watch when the model reads the clock."""

    def now(self: Any) -> Any:
        is_own = not is_machinery(sys._getframe(1).f_globals.get("__name__"))
        self._clock_watch.clock_reads += is_own
        return self._now

    return type(kind.__name__, (kind,), {"now": property(now), "__module__": kind.__module__})

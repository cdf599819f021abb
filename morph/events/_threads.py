"""Drive a system of threads."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

from morph.events._driver import NEVER_IDLE, entered, not_async, read_through
from morph.events._outcome import Unsettled
from morph.events._patches import patched
from morph.events._timers import Timer
from morph.events._world import Stop, World, outside


class ThreadDriver:
    def __init__(self, world: World, timeout: float, scope: dict[str, Any]) -> None:
        self.world = world
        self._timeout = timeout
        self._scope = scope
        self._stack = contextlib.ExitStack()

    @property
    def now(self) -> float:
        return self.world.now

    def run(self, script: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                script()
            except Stop:
                pass
            except BaseException as error:
                self.world.fail(error)
            self._stack.close()

        with patched(self._scope):
            self.world.run(guarded, self._timeout)

    def build(self, factory: Callable[..., Any]) -> Any:
        return entered(not_async(factory()), self._stack)

    def call(self, function: Callable[[], Any]) -> Any:
        return not_async(function())

    def send(self, stimulus: Callable[[], Any]) -> None:
        read_through(not_async(stimulus()))

    def wait(self, seconds: float | None) -> None:
        world = self.world
        if seconds is not None:
            world.block(lambda: False, seconds)
        else:
            world.rest(lambda: True)
            if self._timers():
                world.advance(world.next_due())
        world.rest(lambda: True)
        world.watch.events = 0

    def settle(
        self, system: Any, observed: Callable[[], Any], busy: Callable[[], bool], is_last: bool
    ) -> None:
        world, watch = self.world, self.world.watch
        while True:
            world.rest(lambda: watch.may_rest(self._timers()))
            if busy():
                watch.restart()
                if world.next_due() == math.inf:
                    raise Unsettled(NEVER_IDLE)
            elif watch.rests(self._timers(), world.now, system, observed):
                break
            if (due := world.next_due()) < math.inf:
                world.advance(due)
        if is_last and (stuck := self._stuck()):
            raise watch.unsettled("since work is blocked for ever", stuck, [])

    def tear_down(self) -> None:
        self._stack.close()

    def _timers(self) -> list[Timer]:
        return self.world.watch.near(self.world.timers(), self.world.now)

    def _stuck(self) -> list[str]:
        with outside():
            blocked = [actor for actor in self.world.actors if actor.wants_lock and not actor.timer]
            return [f"a thread that waits for a lock in {actor}" for actor in blocked]

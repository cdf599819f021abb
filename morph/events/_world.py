"""A scheduler that runs a system's threads one at a time, on a virtual clock.

Every blocking call ends in `World.block`, so the scheduler always knows what can run. The
clock moves only when nothing can.
"""

from __future__ import annotations

import _thread
import contextlib
import contextvars
import ctypes
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

from morph import UsageError
from morph.events._timers import Timer, own_frames, ready_tasks, site_of, spelled
from morph.events._watch import Watch

_POLL = 0.004  # real seconds between two looks at a thread that may be stuck
_PATIENCE = 1.0  # real seconds for which a busy thread may hold up the others
_FREE_EVENTS = 1000  # at one instant. Each further one takes time, so that a spin ends.
_MOST_STOPS = 50


class Stop(SystemExit):
    """Unwinds a thread when its run is over."""


class _Local(threading.local):
    actor: Actor | None = None


local = _Local()


class Actor:
    """A thread of the system."""

    def __init__(self, world: World, thread: threading.Thread) -> None:
        self.world = world
        self.thread = thread
        self.gate = _thread.allocate_lock()
        self.gate.acquire()
        self.ready: Callable[[], bool] = lambda: True
        self.due = math.inf
        self.timer: Timer | None = None
        self.wants_lock = False
        self.is_scheduling = False
        self.must_stop = False
        self.stops = 0
        self.has_ended = False

    def __str__(self) -> str:
        frames = own_frames(sys._current_frames().get(self.thread.ident or 0))
        return spelled(site_of(frames))


@contextlib.contextmanager
def outside() -> Iterator[None]:
    """Make this thread's blocking calls real ones for a while."""
    actor, local.actor = local.actor, None
    if actor is not None:
        actor.is_scheduling = True
    try:
        yield
    finally:
        local.actor = actor
        if actor is not None:
            actor.is_scheduling = False


class World:
    def __init__(self, watch: Watch, seed: int, epoch: float) -> None:
        self.watch = watch
        self.random = Random(seed)
        self.epoch = epoch
        self.now = 0.0
        self.actors: list[Actor] = []
        self.loops: dict[Any, Actor] = {}
        self.handles: list[tuple[Any, Any, Timer]] = []  # asyncio's timers, with their loops
        self.pools: dict[Any, Any] = {}
        self.unread: dict[Any, None] = {}  # the futures of jobs whose results nobody asked for
        self.profile: Any = None
        self.error: BaseException | None = None
        self.is_over = False
        self._mutex = _thread.allocate_lock()
        self._running: set[Actor] = set()
        # Running, but perhaps blocked in a call that is not ours, so the others go on.
        self._adrift: set[Actor] = set()
        self._resting: tuple[Actor, Callable[[], bool]] | None = None
        self._ended: list[threading.Thread] = []
        self._latest: list[Timer] = []
        self._turns = self._burst = 0
        self._done = _thread.allocate_lock()

    # What the threads of the system call.

    def start(self, thread: threading.Thread, really_start: Callable[[Any], None]) -> None:
        actor, body = Actor(self, thread), thread.run

        def run() -> None:
            try:
                actor.gate.acquire()
                local.actor = actor
                sys.setprofile(self.profile)
                if not self.is_over:
                    body()
            except SystemExit:
                pass
            except BaseException as error:
                self.fail(error)
            finally:
                sys.setprofile(None)
                local.actor = None
                self._leave(actor)

        if thread.ident is not None:
            raise RuntimeError("threads can only be started once")
        thread.run = run  # type: ignore[method-assign]
        thread.daemon = True  # one that cannot be stopped must not keep the process alive
        with outside():
            really_start(thread)
            with self._mutex:
                self.actors.append(actor)

    def block(
        self, ready: Callable[[], bool], seconds: float = math.inf, timer: Timer | None = None
    ) -> None:
        """Let the others run until `ready()`, or for this much virtual time."""
        actor = local.actor
        assert actor is not None
        with outside(), self._mutex:
            actor.ready, actor.timer, actor.due = ready, timer, self.now + seconds
            if seconds > 0:
                actor.due = max(actor.due, math.nextafter(self.now, math.inf))
            self._running.discard(actor)
            self._adrift.discard(actor)
            self._dispatch()
        actor.gate.acquire()
        actor.timer = None
        if actor.must_stop:
            actor.must_stop = False
            if actor.stops > 3:
                _stop_in_handler()
            raise Stop

    def give_way(self) -> None:
        """A point at which the seed may let another thread go first."""
        if len(self.actors) > 1 and not self.is_over and self.random.random() < 0.25:
            self.block(lambda: True)

    def count_event(self) -> None:
        self.watch.events += 1
        self._burst += 1
        if self._burst > _FREE_EVENTS:
            self.now += 1e-4
        if self.watch.events > self.watch.max_events and not self.is_over:
            self.give_up(self.watch.event_limit)

    def rest(self, until: Callable[[], bool]) -> None:
        """Wait for a moment at which nothing can run and `until()` is true."""
        assert local.actor is not None
        self._resting = local.actor, until
        self.block(lambda: False)

    def timers(self) -> list[Timer]:
        self.handles = [
            (handle, loop, timer)
            for handle, loop, timer in self.handles
            if timer.due > self.now + 1e-9 and not handle.cancelled() and not loop.is_closed()
        ]
        own = [actor.timer for actor in self.actors if actor.timer is not None]
        self._latest = own + [timer for _, _, timer in self.handles]
        return self._latest

    def next_due(self) -> float:
        dues = (actor.due for actor in self.actors if actor not in self._running)
        return min(dues, default=math.inf)

    def fail(self, error: BaseException) -> None:
        if not self.is_over:
            self.error = error
        self.is_over = True

    def give_up(self, limit: str, active: list[str] | None = None) -> None:
        if active is None:
            active = [f"a thread in {actor}" for actor in self.actors if self._is_active(actor)]
            for loop in self.loops:
                active += [f"a task in {where}" for where in ready_tasks(loop)]
        # The timer that keeps the system going may have fired just now.
        fired = self._latest if self._burst < 20 else []
        self.fail(self.watch.unsettled(limit, active, fired + self.timers()))

    def _is_active(self, actor: Actor) -> bool:
        is_moving = actor in self._running or actor.due <= self.now or actor.ready()
        # The first actor plays the script. It is in the user's code only during a stimulus.
        return (is_moving or actor is self.actors[0]) and str(actor) != spelled(())

    # The scheduler. All of it runs under the mutex.

    def _dispatch(self) -> None:
        self._turns += 1
        while self._running <= self._adrift:
            waiting = [actor for actor in self.actors if actor not in self._running]
            if self.is_over:
                return self._unwind(waiting)
            if able := [actor for actor in waiting if actor.due <= self.now or actor.ready()]:
                self._wake(self.random.choice(able))
            elif self._adrift:
                return
            elif self._resting is not None and self._resting[1]():
                rested, self._resting = self._resting[0], None
                self._wake(rested)
            elif (due := self.next_due()) < math.inf:
                self.advance(due)
            else:
                stuck = [f"a thread in {actor}" for actor in waiting if str(actor) != spelled(())]
                self.give_up("since a call blocks for ever", stuck)

    def advance(self, moment: float) -> None:
        self.now, self._burst = max(self.now, moment), 0

    def _wake(self, actor: Actor) -> None:
        self._running.add(actor)
        actor.gate.release()

    def _unwind(self, waiting: list[Actor]) -> None:
        """Stop the threads one by one, and last those that another may yet unblock."""
        for pool in self.pools.values():
            if not pool._shutdown:  # an idle worker that is stopped would log it
                pool._shutdown = True
                pool._work_queue.put(None)
        waiting = [actor for actor in waiting if actor.stops < _MOST_STOPS]
        if waiting:
            actor = min(waiting, key=lambda waiter: (not waiter.ready(), waiter.wants_lock))
            actor.stops += not actor.ready()
            actor.must_stop = not actor.ready()
            self._wake(actor)
        elif not self._running and self._done.locked():
            self._done.release()

    def _leave(self, actor: Actor) -> None:
        with self._mutex:
            actor.has_ended = True
            self._ended.append(actor.thread)
            self.actors.remove(actor)
            self._running.discard(actor)
            self._adrift.discard(actor)
            self._dispatch()

    # The caller's thread, which only keeps watch.

    def run(self, script: Callable[[], None], timeout: float) -> None:
        def direct() -> None:
            script()
            for future in list(self.unread):
                if future.done() and not future.cancelled() and (error := future.exception()):
                    self.fail(error)
            self.is_over = True

        self._done.acquire()
        director = threading.Thread(target=contextvars.copy_context().run, args=[direct])
        self.start(director, threading.Thread.start)
        try:
            with self._mutex:
                self._dispatch()
            if not self._watch_for(timeout):
                with self._mutex:
                    self.give_up(f"within timeout={timeout:g} real seconds")
        finally:
            self._clear_away()
        for thread in self._ended:
            thread.join()
        if self.error is not None:
            raise self.error
        if self.actors:
            raise UsageError(
                f"a thread in {self.actors[0]} cannot be stopped after a run. Build the system "
                "in a generator that yields it and then stops it."
            )

    def _watch_for(self, timeout: float) -> bool:
        started = since = time.monotonic()
        turn, asleep = -1, 0
        while not self._done.acquire(timeout=_POLL):
            moment = time.monotonic()
            if moment - started > timeout:
                return False
            if turn != self._turns:
                turn, since, asleep = self._turns, moment, 0
                continue
            asleep = asleep + 1 if all(map(_is_asleep, list(self._running))) else 0
            if asleep < 2 and moment - since < _PATIENCE:
                continue
            with self._mutex:
                if turn == self._turns and not any(
                    running.is_scheduling for running in self._running
                ):
                    self._adrift |= self._running
                    if (due := self.next_due()) - self.now <= moment - since:
                        self.advance(due)  # it would have fired on a real clock too
                    self._dispatch()
                    self._turns = turn if self._running <= self._adrift else self._turns
        self._done.release()
        return True

    def _clear_away(self) -> None:
        self.is_over = True
        for _ in range(3):
            if not self._done.locked() or self._watch_for(0.3):
                return
            with self._mutex:
                for actor in self._running:
                    if not actor.is_scheduling:  # it spins without ever blocking
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(
                            ctypes.c_ulong(actor.thread.ident or 0), ctypes.py_object(Stop)
                        )
        self._watch_for(2)


def _stop_in_handler() -> None:
    """A loop with a bare `except` swallows `Stop`, so raise it again inside the handler."""

    def trace(frame: Any, event: str, _: Any) -> Any:
        if event == "line":
            raise Stop
        return trace if event != "call" else None

    for frame in own_frames(sys._getframe()):
        frame.f_trace = trace
    sys.settrace(trace)


def _is_asleep(actor: Actor) -> bool:
    """Whether the kernel says that a thread is blocked, and not merely short of a core."""
    try:
        with open(f"/proc/self/task/{actor.thread.native_id}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2].startswith(b"S")
    except OSError:
        return False

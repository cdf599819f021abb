"""Stand-ins for the standard library's clocks and blocking calls, in place during a run.

On a thread that is not the system's, each does just what the original does.
"""

from __future__ import annotations

import _thread
import asyncio
import contextlib
import logging
import math
import queue
import selectors
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from morph import UsageError
from morph.events._timers import Timer, is_machinery, own_frames
from morph.events._world import Actor, Stop, local, outside

_UPTIME = 2.0**20  # where the monotonic clocks start: far from 0, as real ones are
_WAIT = threading.Condition.wait.__code__
_GET = queue.Queue.get.__code__
_NativeQueue = queue.SimpleQueue
# Where a pool keeps its initializer, before Python 3.14 and since.
_INITIALIZER = ("_initializer", "_initargs", "_create_worker_context")


def _timer(actor: Actor, seconds: float) -> Timer | None:
    if seconds == math.inf:
        return None
    frame: Any = sys._getframe(2)
    awaits_input = frame.f_code is _WAIT and frame.f_back.f_code is _GET
    frames = own_frames(frame)
    callback = None if frames else getattr(actor.thread, "function", None)  # a threading.Timer
    return Timer.at(actor.world.now + seconds, frames, callback, awaits_input)


class Lock:
    """Conditions, events, queues, semaphores and futures all block on one of these."""

    __slots__ = ("__weakref__", "_is_signal", "_raw", "is_tracked")

    def __init__(self) -> None:
        self._raw = _thread.allocate_lock()
        self._is_signal = sys._getframe(1).f_code is _WAIT
        self.is_tracked = local.actor is not None

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        actor = local.actor
        if actor is None or not blocking:
            return self._raw.acquire(blocking, timeout)
        world = actor.world
        if not self._is_signal:
            world.give_way()
        ends = math.inf if timeout < 0 else world.now + timeout
        while not self._raw.acquire(False):
            world.count_event()
            actor.wants_lock = not self._is_signal
            left = ends - world.now if ends > world.now else max(timeout, 0)
            world.block(lambda: not self._raw.locked(), left, _timer(actor, left))
            actor.wants_lock = False
            if world.now >= ends:
                return self._raw.acquire(False)
        return True

    __enter__ = acquire

    def release(self) -> None:
        self._raw.release()

    def __exit__(self, *_: object) -> None:
        self._raw.release()

    def locked(self) -> bool:
        return self._raw.locked()

    def _at_fork_reinit(self) -> None:
        self._raw = _thread.allocate_lock()


def _sleep(real: Any) -> Any:
    def sleep(seconds: float) -> None:
        if (actor := local.actor) is None or seconds < 0:
            real(seconds)
        else:
            actor.world.count_event()
            actor.world.block(lambda: False, seconds, _timer(actor, seconds))

    return sleep


def _clock(real: Any) -> Any:
    is_wall, in_nanoseconds = real.__name__.startswith("time"), real.__name__.endswith("_ns")

    def clock() -> Any:
        if (actor := local.actor) is None:
            return real()
        frame: Any = sys._getframe(1)
        frame = frame.f_back if frame.f_code.co_name == "time" else frame  # loop.time()
        actor.world.watch.clock_reads += not is_machinery(frame.f_globals.get("__name__"))
        now = actor.world.now + (actor.world.epoch if is_wall else _UPTIME)
        return int(now * 1e9) if in_nanoseconds else now

    return clock


def _start(real: Any) -> Any:
    def start(self: threading.Thread) -> None:
        if (actor := local.actor) is None:
            real(self)
        else:
            actor.world.count_event()
            actor.world.start(self, real)

    return start


def _live(thread: threading.Thread, actor: Actor) -> Actor | None:
    return next((member for member in actor.world.actors if member.thread is thread), None)


def _join(real: Any) -> Any:
    def join(self: threading.Thread, timeout: float | None = None) -> None:
        actor = local.actor
        if actor is not None and (other := _live(self, actor)) not in (None, actor):
            seconds = math.inf if timeout is None else max(timeout, 0)
            actor.world.count_event()
            actor.world.block(lambda: other.has_ended, seconds, _timer(actor, seconds))
            if not other.has_ended:
                return
            timeout = None
        with outside():
            real(self, timeout)

    return join


def _select(real: Any) -> Any:
    def select(self: Any, timeout: float | None = None) -> Any:
        if (actor := local.actor) is None:
            return real(self, timeout)
        world, seconds = actor.world, math.inf if timeout is None else max(timeout, 0)
        caller = sys._getframe(1)
        is_loop = caller.f_globals.get("__name__") == "asyncio.base_events"
        if is_loop and actor not in world.loops.values():
            world.loops[caller.f_locals["self"]] = actor
        world.count_event()
        if world.is_over and not actor.stops:
            actor.stops += 1
            raise Stop
        if seconds or (len(world.actors) > 2 and not world.is_over):
            timer = None if is_loop else _timer(actor, seconds)
            world.block(lambda: bool(real(self, 0)), seconds, timer)
        return real(self, 0)

    return select


def _call_at(real: Any) -> Any:
    def call_at(self: Any, when: float, callback: Any, *args: Any, **options: Any) -> Any:
        handle = real(self, when, callback, *args, **options)
        if (actor := local.actor) is not None and when < math.inf:
            timer = Timer.at(when - _UPTIME, own_frames(sys._getframe(1)), callback)
            actor.world.handles.append((handle, self, timer))
        return handle

    return call_at


def _submit(real: Any) -> Any:
    def submit(self: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (actor := local.actor) is None:
            return real(self, function, *args, **kwargs)
        pools = actor.world.pools
        if self not in pools:
            # A pool from before the run has threads that outlive it, so a twin does its work.
            pools[self] = self
            if isinstance(self._work_queue, _NativeQueue):
                pools[self] = ThreadPoolExecutor(self._max_workers)
                vars(pools[self]).update({k: v for k, v in vars(self).items() if k in _INITIALIZER})
        future = real(pools[self], function, *args, **kwargs)
        actor.world.unread[future] = None
        return future

    return submit


def _read(real: Any) -> Any:
    def read(self: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return real(self, *args, **kwargs)
        finally:
            if local.actor is not None and self.done():
                local.actor.world.unread.pop(self, None)

    return read


def _put(real: Any) -> Any:
    def put(self: Any, item: Any, *args: Any, **kwargs: Any) -> None:
        if (actor := local.actor) is not None and not isinstance(item, logging.LogRecord):
            waiters = list(self.not_empty._waiters)
            if not all(getattr(waiter, "is_tracked", False) for waiter in waiters):
                problem = (
                    "the system hands work to a thread that was started before the run, so "
                    "that work cannot be accounted for. Start the thread in the factory."
                )
                actor.world.fail(UsageError(problem))
                raise Stop
        real(self, item, *args, **kwargs)

    return put


_CLOCKS = [getattr(time, a + b) for a in ("time", "monotonic", "perf_counter") for b in ("", "_ns")]
# By the identity of the original, since `from time import sleep` binds it anywhere.
_STAND_INS: dict[int, Any] = {
    id(time.sleep): staticmethod(_sleep(time.sleep)),
    id(threading.Lock): Lock,
    id(_thread.allocate_lock): Lock,
    id(_NativeQueue): queue._PySimpleQueue,  # type: ignore[attr-defined]
    **{id(real): staticmethod(_clock(real)) for real in _CLOCKS},
}
_METHODS: list[tuple[Any, str, Callable[[Any], Any]]] = [
    (threading.Thread, "start", _start),
    (threading.Thread, "join", _join),
    (threading, "_CRLock", lambda real: None),  # RLock() then builds on our Lock
    (asyncio.BaseEventLoop, "call_at", _call_at),
    (ThreadPoolExecutor, "submit", _submit),
    (Future, "result", _read),
    (Future, "exception", _read),
    (queue.Queue, "put", _put),
    *(
        (getattr(selectors, name), "select", _select)
        for name in ("SelectSelector", "PollSelector", "EpollSelector", "KqueueSelector")
        if hasattr(selectors, name)
    ),
]
_searched: dict[str, Any] = {}
_places: list[tuple[dict[str, Any], str]] = []


def _bindings(extra: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """The global names that may be bound to an original. Each module is searched once."""
    loaded = dict(sys.modules)
    for name, module in loaded.items() if loaded != _searched else ():
        is_new = _searched.get(name) is not module and type(module) is type(sys)
        if is_new and name not in ("_thread", "_queue", __name__):
            _places.extend((vars(module), key) for key in _names(vars(module)))
    _searched.clear()
    _searched.update(loaded)
    yield from _places
    for key in _names(extra):  # a notebook binds new names between runs
        yield extra, key


def _names(scope: dict[str, Any]) -> list[str]:
    items = list(scope.items())
    return [key for key, value in items if id(value) in _STAND_INS and not key.endswith("Type")]


@contextlib.contextmanager
def patched(scope: dict[str, Any]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for names, key in _bindings(scope):
            if (stand_in := _STAND_INS.get(id(names.get(key)))) is not None:
                undo.callback(names.__setitem__, key, names[key])
                names[key] = stand_in
        for owner, name, wrap in _METHODS:
            undo.callback(setattr, owner, name, real := getattr(owner, name))
            setattr(owner, name, wrap(real))
        yield

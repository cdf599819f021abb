"""Run jobs in forks, and calls within limits."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
import pickle
import random
import resource
import signal
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from morph._process.channel import deadline_in, seconds_until
from morph._process.child import Channel, Child, Died, TimedOut, ready
from morph._process.guard import Guard

__all__ = ["Guard", "TimeIsUp", "attempt", "in_fork", "in_forks", "limit_resources"]

T = TypeVar("T")

_MOST_MEMORY = 2**30  # bytes that a process may take on top of what it has


class TimeIsUp(BaseException):
    """Ends a call that takes too long. It is no `Exception`, which the subject might catch."""


class _Broken(str):
    """What a job raised, and where."""


def _time_is_up(*_: object) -> None:
    raise TimeIsUp


def attempt(function: Callable[[], T], seconds: float) -> tuple[T | None, BaseException | None]:
    """Return what a function returns and what it raises, within so many seconds of CPU time.

    A function that waits is stopped too, and one that cannot be stopped ends the process.
    This works only in a fork from `in_forks`. What the guard stops shows in `Guard.attempt`.
    """
    Guard.errno.value = 0
    result, error = _within(function, seconds)
    if error is not None or Guard.errno.value:
        Guard.note(Guard.refused_by_kernel(error))
    return result, error


def _within(function: Callable[[], T], seconds: float) -> tuple[T | None, BaseException | None]:
    try:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.02)
            signal.setitimer(signal.ITIMER_REAL, 4 * seconds + 0.3, 0.1)
            signal.setitimer(signal.ITIMER_PROF, 2 * seconds + 0.3)
            return function(), None
        finally:
            _stop_timers()
    except BaseException as error:
        _stop_timers()
        return None, error


def _stop_timers() -> None:
    for timer in (signal.ITIMER_VIRTUAL, signal.ITIMER_REAL, signal.ITIMER_PROF):
        signal.setitimer(timer, 0)


def in_forks(
    jobs: Iterable[tuple[Callable[[], T], float]],
    width: int = 1,
    on_error: Callable[[str], None] = lambda _: None,
) -> Iterator[tuple[int, T | None]]:
    """Run each job in a fork of this process, for at most its seconds, and `width` at a time.

    Yield its number and its result, which is `None` if the fork died or had to be ended. If
    the job itself raised, `on_error` is told first.
    """
    waiting = enumerate(jobs)
    running: dict[Child, tuple[int, float]] = {}  # the number and the deadline of each job
    try:
        while True:
            for number, (job, seconds) in itertools.islice(waiting, width - len(running)):
                child = Child.fork(functools.partial(_work, job, seconds), leads_group=False)
                running[child] = number, deadline_in(seconds)
            if not running:
                return
            first_deadline = min(deadline for _, deadline in running.values())
            finished = ready(running, seconds_until(first_deadline))
            for child, (number, deadline) in list(running.items()):
                if child in finished or not seconds_until(deadline):
                    del running[child]
                    result = None
                    with child, contextlib.suppress(Died, TimedOut):
                        result = pickle.loads(child.receive_bytes(seconds_until(deadline)))
                    if isinstance(result, _Broken):
                        on_error(result)
                        result = None
                    yield number, result
    finally:
        for child in running:
            child.stop()


def in_fork(job: Callable[[], T], seconds: float) -> T | None:
    """Return the result of a job that ran in a fork, or `None` if it died or took too long."""
    [(_, result)] = in_forks([(job, seconds)])
    return result


def _work(job: Callable[[], object], seconds: float, channel: Channel) -> None:
    Guard.attempt = Guard.listener = None
    signal.signal(signal.SIGVTALRM, _time_is_up)
    signal.signal(signal.SIGALRM, _time_is_up)
    limit_resources(seconds)
    if (numpy_random := sys.modules.get("numpy.random")) is not None:
        numpy_random.seed(random.getrandbits(32))  # Python reseeds only its own after a fork
    try:
        reply = pickle.dumps(job())
    except (MemoryError, RecursionError, TimeIsUp):
        reply = pickle.dumps(None)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        reply = pickle.dumps(_Broken(f"{type(error).__name__} at {place.filename}:{place.lineno}"))
    channel.send_bytes(reply)
    os._exit(0)


def limit_resources(seconds: float) -> None:
    """Bound this process's CPU time, memory and file size, and let it leave no core dump."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limits = {resource.RLIMIT_CPU: math.ceil(seconds) + 5, resource.RLIMIT_FSIZE: _MOST_MEMORY}
    if sys.platform == "linux":
        with open("/proc/self/statm") as file:
            size = int(file.read().split()[0]) * resource.getpagesize()
        limits[resource.RLIMIT_AS] = size + _MOST_MEMORY
    for kind, limit in limits.items():
        with contextlib.suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))

"""Run jobs in forks, and calls within limits."""

from __future__ import annotations

import contextlib
import itertools
import math
import multiprocessing
import os
import random
import resource
import signal
import sys
import time
import traceback
from collections.abc import (
    Callable,
    Iterable,
    Iterator,
)
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from morph._process.guard import guard

T = TypeVar("T")

_MOST_MEMORY = 2**30  # bytes that a process may take on top of what it has
_FORK = multiprocessing.get_context("fork")


class TimeIsUp(BaseException):
    """Ends a call that takes too long. It is no `Exception`, which the subject might catch."""


class _Broken(str):
    """What a job raised, and where."""


class Guard:
    """Refuses side effects in this process, and remembers the first attempt."""

    attempt: str | None = None
    is_off = False

    @classmethod
    def start(cls, folder: str) -> None:
        guard([folder, os.devnull], cls._refuse, isolated=True)

    @classmethod
    def _refuse(cls, attempt: str) -> None:
        if not cls.is_off:
            cls.attempt = cls.attempt or attempt
            raise PermissionError(f"morph stopped an attempt to {attempt}")

    @classmethod
    @contextlib.contextmanager
    def off(cls) -> Iterator[None]:
        """Let morph start and end its own processes."""
        cls.is_off = True
        try:
            yield
        finally:
            cls.is_off = False


def _time_is_up(*_: Any) -> None:
    raise TimeIsUp


def attempt(function: Callable[[], T], seconds: float) -> tuple[T | None, BaseException | None]:
    """Return what a function returns and what it raises, within so many seconds of CPU time.

    A function that waits is stopped too, and one that cannot be stopped ends the process.
    This works only in a fork from `in_forks`.
    """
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
    running: dict[Any, tuple[int, Any, float]] = {}
    while True:
        for number, (job, seconds) in itertools.islice(waiting, width - len(running)):
            receiving, sending = _FORK.Pipe(duplex=False)
            process = _FORK.Process(target=_work, args=(job, seconds, sending))
            with Guard.off():
                process.start()
            sending.close()
            running[receiving] = number, process, time.monotonic() + seconds
        if not running:
            return
        ready = wait(running, min(end for *_, end in running.values()) - time.monotonic())
        for receiving, (number, process, end) in list(running.items()):
            if receiving in ready or time.monotonic() > end:
                result = None
                del running[receiving]
                with contextlib.suppress(EOFError, OSError), receiving:
                    result = receiving.recv() if receiving.poll() else None
                with Guard.off():
                    process.kill()
                process.join()
                if isinstance(result, _Broken):
                    on_error(result)
                    result = None
                yield number, result


def in_fork(job: Callable[[], T], seconds: float) -> T | None:
    [(_, result)] = in_forks([(job, seconds)])
    return result


def _work(job: Callable[[], Any], seconds: float, sending: Connection) -> None:
    Guard.is_off, Guard.attempt = False, None
    signal.signal(signal.SIGVTALRM, _time_is_up)
    signal.signal(signal.SIGALRM, _time_is_up)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A fork also ends if nobody is left to end it.
    limits = {resource.RLIMIT_CPU: math.ceil(seconds) + 5, resource.RLIMIT_FSIZE: _MOST_MEMORY}
    if sys.platform == "linux":
        with open("/proc/self/statm") as file:
            size = int(file.read().split()[0]) * resource.getpagesize()
        limits[resource.RLIMIT_AS] = size + _MOST_MEMORY
    for kind, limit in limits.items():
        with contextlib.suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    if (numpy_random := sys.modules.get("numpy.random")) is not None:
        numpy_random.seed(random.getrandbits(32))  # Python reseeds only its own after a fork
    try:
        sending.send(job())
    except (MemoryError, RecursionError, TimeIsUp):
        sending.send(None)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        sending.send(_Broken(f"{type(error).__name__} at {place.filename}:{place.lineno}"))
    os._exit(0)

"""The clocks of a side's child, which a trial finds moved on and which sleeping only advances."""

from __future__ import annotations

import contextlib
import datetime
import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_NAMES = ("time", "monotonic", "perf_counter")


class Clocks:
    """Replaces the clocks of `time` and `datetime`. Make it before the package is imported."""

    def __init__(self) -> None:
        self.ahead: float | None = None  # seconds, during a trial
        self._sleep = time.sleep
        for name in _NAMES:
            vars(time)[name] = _Clock(self, getattr(time, name), 1)
            vars(time)[f"{name}_ns"] = _Clock(self, getattr(time, f"{name}_ns"), 10**9)
        vars(time)["sleep"] = self.sleep
        # `datetime` asks the system itself. A subclass would change the type of results.
        [members] = gc.get_referents(datetime.datetime.__dict__)
        self._replaced = dict(members)  # Python's cache of methods holds no reference to them
        members.update(now=classmethod(_now), utcnow=classmethod(_utcnow))

    @contextlib.contextmanager
    def moved_on(self, seconds: float) -> Iterator[None]:
        self.ahead = seconds
        try:
            yield
        finally:
            self.ahead = None

    def sleep(self, seconds: float) -> None:
        if self.ahead is None or not isinstance(seconds, int | float) or not 0 < seconds < 1e6:
            self._sleep(seconds)  # which also refuses what it must
        else:
            self.ahead += seconds


def _now(kind: type[datetime.datetime], tz: datetime.tzinfo | None = None) -> datetime.datetime:
    return kind.fromtimestamp(time.time(), tz)


def _utcnow(kind: type[datetime.datetime]) -> datetime.datetime:
    return _now(kind, datetime.UTC).replace(tzinfo=None)


@dataclass(frozen=True, eq=False)
class _Clock:
    """Stands in for one function of `time`. As an object, it is not bound when a class holds it."""

    __module__ = "time"

    clocks: Clocks
    read: Callable[[], float]
    ticks_per_second: int

    def __call__(self) -> float:
        now = self.read()
        return now + type(now)((self.clocks.ahead or 0) * self.ticks_per_second)

    def __reduce__(self) -> str:
        return self.read.__name__  # it is pickled and copied by name, as the function is

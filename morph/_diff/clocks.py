"""The clocks of a side's child, which a trial finds moved on and which sleeping only advances."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_NAMES = ("time", "monotonic", "perf_counter")


class Clocks:
    """Replaces the functions of `time`. Make it before the package can take hold of them."""

    def __init__(self) -> None:
        self.ahead: float | None = None  # seconds, during a trial
        self._sleep = time.sleep
        for name in _NAMES:
            vars(time)[name] = _Clock(self, getattr(time, name), 1)
            vars(time)[f"{name}_ns"] = _Clock(self, getattr(time, f"{name}_ns"), 10**9)
        vars(time)["sleep"] = self.sleep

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

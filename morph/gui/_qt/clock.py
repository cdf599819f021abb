"""Timers on a virtual clock, so that what they do never depends on the machine's speed."""

from __future__ import annotations

import gc
from collections.abc import Iterable
from typing import Any

from morph.gui._conventions import LONG, MOST_TIMERS
from morph.gui._qt.binding import QtCore, is_alive

TICK = 400  # milliseconds that each event takes


class Clock(QtCore.QObject):
    """Holds back each `QTimer`'s real time-outs. A repeating one fires at most once per tick."""

    def __init__(self, soon: int) -> None:
        """A timer that an event starts fires as part of that event if it is due within `soon`."""
        super().__init__()
        self._soon = soon
        self._ahead = self._rounds = 0  # the milliseconds and the steps that are left of a wait
        self._left: dict[int, int] = {}  # by timer id, which changes when a timer restarts
        self._firing: QtCore.QEvent | None = None
        self._single_shot = QtCore.QTimer.singleShot
        QtCore.QTimer.singleShot = staticmethod(self._later)  # type: ignore[method-assign]

    def has_timers(self, windows: Iterable[QtCore.QObject]) -> bool:
        """Return whether a timer was running at the last step, and still is."""
        return bool(self._left) and bool(self._running(windows))

    @property
    def is_waiting(self) -> bool:
        return self._ahead > 0 and self._rounds > 0 and bool(self._left)

    def begin(self, *, is_wait: bool) -> None:
        """Take note of the next event. A wait goes from timer to timer, in one step for each."""
        self._ahead, self._rounds = (LONG, MOST_TIMERS) if is_wait else (0, 0)

    def _running(self, windows: Iterable[QtCore.QObject]) -> dict[int, QtCore.QTimer]:
        timers = [
            timer for owner in (self, *windows) for timer in owner.findChildren(QtCore.QTimer)
        ]
        # Only the collector knows of timers without a parent. It lists just this run's objects.
        timers += [
            thing for thing in gc.get_objects() if type(thing) is QtCore.QTimer and is_alive(thing)
        ]
        return {
            timer.timerId(): timer
            for timer in timers
            if timer.isActive() and timer.interval() and timer.thread() is self.thread()
        }

    def advance(self, windows: Iterable[QtCore.QObject]) -> None:
        running = self._running(windows)
        known, self._left = self._left, {}
        for number, timer in running.items():
            if number not in known:
                timer.installEventFilter(self)
            left = known.get(number, timer.interval())
            is_soon = number not in known and left <= self._soon and not self._rounds
            self._left[number] = min(left, TICK) if is_soon else left
        step = min(self._ahead, *self._left.values(), LONG) if self._rounds else TICK
        self._ahead, self._rounds = self._ahead - step, max(self._rounds - 1, 0)
        self._left = {number: left - step for number, left in self._left.items()}
        for number in sorted(running, key=self._left.__getitem__):
            timer = running[number]
            if self._left.get(number, 1) <= 0 and is_alive(timer) and timer.timerId() == number:
                self._left[number] = timer.interval()
                self._firing = QtCore.QTimerEvent(number)
                QtCore.QCoreApplication.sendEvent(timer, self._firing)

    def eventFilter(self, watched: QtCore.QObject, event: QtCore.QEvent) -> bool:
        is_real = event.type() == QtCore.QEvent.Type.Timer and event is not self._firing
        return is_real and isinstance(watched, QtCore.QTimer) and watched.interval() > 0

    def _later(self, delay: Any, *rest: Any) -> None:
        if not (isinstance(delay, int) and delay > 0 and rest and callable(rest[-1])):
            self._single_shot(delay, *rest)
            return
        timer = QtCore.QTimer(self, singleShot=True, interval=delay)
        timer.installEventFilter(self)
        timer.timeout.connect(rest[-1])
        timer.timeout.connect(timer.deleteLater)
        for context in rest[:-1]:
            if isinstance(context, QtCore.QObject):
                context.destroyed.connect(timer.stop)
        timer.start()

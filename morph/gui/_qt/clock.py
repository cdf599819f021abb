"""Timers on a virtual clock, so that what they do never depends on the machine's speed."""

from __future__ import annotations

import gc
from collections.abc import Iterable
from typing import Any

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QTimer, QTimerEvent
from shiboken6 import isValid

TICK = 400  # milliseconds that each event takes


class Clock(QObject):
    """Holds back each `QTimer`'s real time-outs. A repeating one fires at most once per tick."""

    def __init__(self) -> None:
        super().__init__()
        self._left: dict[int, int] = {}  # by timer id, which changes when a timer restarts
        self._firing: QEvent | None = None
        self._single_shot = QTimer.singleShot
        QTimer.singleShot = staticmethod(self._later)  # type: ignore[method-assign]

    def advance(self, windows: Iterable[QObject]) -> None:
        timers = [timer for owner in (self, *windows) for timer in owner.findChildren(QTimer)]
        # Only the collector knows of timers without a parent. It lists just this run's objects.
        timers += [one for one in gc.get_objects() if type(one) is QTimer and isValid(one)]
        running = {
            timer.timerId(): timer
            for timer in timers
            if timer.isActive() and timer.interval() and timer.thread() is self.thread()
        }
        for number, timer in running.items():
            if number not in self._left:
                timer.installEventFilter(self)
        self._left = {n: self._left.get(n, timer.interval()) - TICK for n, timer in running.items()}
        for number in sorted(running, key=self._left.__getitem__):
            timer = running[number]
            if self._left.get(number, 1) <= 0 and isValid(timer) and timer.timerId() == number:
                self._left[number] = timer.interval()
                self._firing = QTimerEvent(number)
                QCoreApplication.sendEvent(timer, self._firing)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_real = event.type() == QEvent.Type.Timer and event is not self._firing
        return is_real and isinstance(watched, QTimer) and watched.interval() > 0

    def _later(self, delay: Any, *rest: Any) -> None:
        if not (isinstance(delay, int) and delay > 0 and rest and callable(rest[-1])):
            self._single_shot(delay, *rest)
            return
        timer = QTimer(self, singleShot=True, interval=delay)
        timer.installEventFilter(self)
        timer.timeout.connect(rest[-1])
        timer.timeout.connect(timer.deleteLater)
        for context in rest[:-1]:
            if isinstance(context, QObject):
                context.destroyed.connect(timer.stop)
        timer.start()

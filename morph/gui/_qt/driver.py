"""Run a Qt application offscreen, and step it from inside whichever event loop is innermost."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from morph import UsageError
from morph.gui._briefing import Briefed
from morph.gui._conventions import SOON
from morph.gui._crash import own_frames
from morph.gui._event import Event
from morph.gui._qt.binding import QtCore, QtGui, is_alive
from morph.gui._qt.binding import QtWidgets as W
from morph.gui._qt.clock import TICK, Clock
from morph.gui._qt.desktop import Desktop
from morph.gui._qt.gestures import perform
from morph.gui._qt.warm_up import load_classes, warm_up
from morph.gui._state import State

_TURNS = 3  # of the event loop, for posted events and what those post in turn
_soon = QtCore.QTimer.singleShot  # before the clock replaces it


class QtDriver(Briefed):
    forks = True

    def __init__(self, factory: Callable[[], Any]) -> None:
        self._factory = factory
        load_classes()

    def prepare(self) -> None:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        os.environ["QT_NO_GUI_THREADPOOL"] = os.environ["QT_NO_GLIB"] = "1"  # they survive no fork
        for name in ("QT_QPA_PLATFORMTHEME", "QT_IM_MODULE", "DBUS_SESSION_BUS_ADDRESS"):
            os.environ.pop(name, None)
        self._app: Any = W.QApplication.instance() or W.QApplication(["application"])
        if not isinstance(self._app, W.QApplication) or self._app.platformName() != "offscreen":
            raise UsageError(
                "this process already has a Qt application that is not an offscreen QApplication. "
                "Leave it to morph to create one, or set QT_QPA_PLATFORM=offscreen before you do."
            )
        self._app.setAttribute(QtCore.Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        self._app.setCursorFlashTime(0)
        self._app.clipboard().clear()
        for kind in (QtCore.QSettings.Format.NativeFormat, QtCore.QSettings.Format.IniFormat):
            QtCore.QSettings.setPath(
                kind, QtCore.QSettings.Scope.UserScope, os.environ["XDG_CONFIG_HOME"]
            )
        for window in self._app.topLevelWidgets():  # the caller's own
            window.hide()
        warm_up()
        self._desktop = Desktop()

    def run(self, step: Callable[[], bool], crashed: Callable[[BaseException], None]) -> None:
        self._step, self._crashed = step, crashed
        self._clock = Clock(SOON if self.briefing.version > 1 else TICK)
        self._desktop.remarks, self._desktop.version = self.briefing.remarks, self.briefing.version
        # The depth of event loops at which each unfinished handler began.
        self._depths: list[int] = []
        threading.excepthook = lambda raised: crashed(raised.exc_value or RuntimeError())
        _soon(0, lambda: self._work(self._start, then=self._tick))
        self._app.exec()

    def state(self) -> State:
        self._state = self._desktop.read()
        return self._state

    def events(self) -> Iterable[Event]:
        has_timers = self._clock.has_timers(self._desktop.windows())
        return self._desktop.events + [
            Event("wait", window, idle=window != self._state.active or not has_timers)
            for window in self._state.windows
            if self._state.is_visible(window)
        ]

    def perform(self, event: Event) -> None:
        self._clock.begin(is_wait=event.kind == "wait")
        if event.kind == "wait":
            self._desktop.release()
            return
        _owners, target = self._desktop.take(event)
        if isinstance(target, QtCore.QObject) and not is_alive(target):
            self.briefing.remarks.append(f"{event.widget} was gone before an event reached it.")
            return
        try:
            perform(target, event)
        except RuntimeError as error:
            # An event may destroy its own widget half way, which is no fault of the application.
            if own_frames(error) or "deleted" not in str(error):
                raise

    def screenshot(self) -> bytes | None:
        pictures = [window.grab() for window in self._desktop.visible_windows()]
        if not pictures:
            return None
        gap = 8
        width = sum(picture.width() + gap for picture in pictures) - gap
        sheet = QtGui.QPixmap(width, max(picture.height() for picture in pictures))
        sheet.fill(QtGui.QColor("gray"))
        with QtGui.QPainter(sheet) as painter:
            left = 0
            for picture in pictures:
                painter.drawPixmap(left, 0, picture)
                left += picture.width() + gap
        file = QtCore.QBuffer()
        sheet.save(file, "PNG")
        return bytes(file.data().data())

    def close(self) -> None:
        pass

    def _start(self) -> None:
        try:
            self._built = built = self._factory()
        except RuntimeError as error:
            if "singleton" not in str(error):
                raise
            raise UsageError(
                "the factory creates a QApplication, but morph has made one. Build only the "
                "window, or write QApplication.instance() or QApplication([])."
            ) from None
        if isinstance(built, W.QWidget):
            self._desktop.adopt(built)
            built.show()
        elif not self._desktop.visible_windows():
            raise UsageError(
                f"the factory returned {built!r} and showed no window. Return the main window."
            )

    def _tick(self) -> None:
        self._work(lambda: self._clock.advance(self._desktop.windows()), then=self._next)

    def _next(self) -> None:
        self._work((lambda: None) if self._clock.is_waiting else self._step, then=self._tick)

    def _work(self, work: Callable[[], Any], *, then: Callable[[], None]) -> None:
        """Do what may block in a dialog's event loop, which then carries on in our place."""
        sys.excepthook = lambda _, error, __: self._crashed(error)
        self._when_idle(then, _TURNS)
        self._depths.append(QtCore.QThread.currentThread().loopLevel())
        try:
            work()
        except BaseException as error:
            self._crashed(error)
        self._depths.pop()

    def _when_idle(self, then: Callable[[], None], turns: int) -> None:
        def turn() -> None:
            if self._depths and QtCore.QThread.currentThread().loopLevel() <= self._depths[-1]:
                self._when_idle(then, _TURNS)  # a busy handler has called processEvents()
            elif turns > 1:
                self._when_idle(then, turns - 1)
            else:
                then()

        _soon(0, turn)

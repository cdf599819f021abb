"""Find an application's windows and widgets, and give them names that are the same in every run."""

from __future__ import annotations

import functools
import itertools
from typing import Any

from morph.gui._conventions import VERSION, numbered
from morph.gui._event import Event, plain
from morph.gui._qt.binding import Qt, QtCore, QtGui
from morph.gui._qt.binding import QtWidgets as W
from morph.gui._qt.found import Found, qt_class
from morph.gui._qt.reading import Reader
from morph.gui._state import Properties, State

_MARK = "_morph_number"
_FOREIGN = -1
_NOT_WINDOWS = (Qt.WindowType.Popup, Qt.WindowType.ToolTip)


@functools.cache
def _event(kind: str, widget: str, value: Any, label: str) -> Event:
    return Event(kind, widget, value, label=label)


class Desktop:
    """Holds no reference to a window between events, which would keep a dropped one alive."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.remarks: list[str] = []
        self.version = VERSION  # of the baseline format
        self._aliases: dict[str, tuple[str, ...]] = {}
        self._targets: dict[str, tuple[object, Any]] = {}
        # By number. A name is fixed at first sight, so that it outlasts a change of label.
        self._names: dict[int, str] = {}
        self._numbers = itertools.count(1)
        self._main: int | None = None
        self._stack: list[int] = []  # the visible windows, the active one last
        self._window_numbers: dict[str, int] = {}
        for window in W.QApplication.topLevelWidgets():
            window.setProperty(_MARK, _FOREIGN)

    def adopt(self, main: W.QWidget) -> None:
        self._main = self._number(main)

    def windows(self) -> list[W.QWidget]:
        """In the order in which they were first seen."""
        found = [
            window
            for window in W.QApplication.topLevelWidgets()
            if window.windowType() not in _NOT_WINDOWS and window.property(_MARK) != _FOREIGN
        ]
        if len(new := [window for window in found if window.property(_MARK) is None]) > 1:
            for window in sorted(new, key=_looks):  # Qt lists them in no fixed order
                self._number(window)
        found.sort(key=self._number)
        popup = W.QApplication.activePopupWidget()
        return [*found, popup] if isinstance(popup, W.QMenu) else found

    def visible_windows(self) -> list[W.QWidget]:
        return [window for window in self.windows() if window.isVisible()]

    def read(self) -> State:
        self.events, self._targets, self._aliases = [], {}, {}
        named = self._named_windows()
        popup = W.QApplication.activePopupWidget()
        blocker = popup if isinstance(popup, W.QMenu) else W.QApplication.activeModalWidget()
        self._window_numbers = {name: self._number(window) for name, window in named.items()}
        shown = {self._window_numbers[n]: n for n, window in named.items() if window.isVisible()}
        self._stack = [number for number in self._stack if number in shown]
        self._stack += [number for number in shown if number not in self._stack]
        active = shown[self._stack[-1]] if shown else None
        windows = {}
        for name, window in named.items():
            active = name if window is blocker else active
            is_usable = window.isVisible() and (blocker is None or blocker is window)
            windows[name] = self._read_window(name, window, is_usable)
        return State(windows, active, _aliases=self._aliases)

    def take(self, event: Event) -> tuple[object, Any]:
        """Return the owners of an event's target and the target, and make its window active.

        Keep the owners meanwhile: when PySide drops a wrapper, it disowns those of the children.
        PySide 6.8 counts a label's buddy among those.
        """
        target, self._targets = self._targets[event.widget], {}
        self._stack.sort(key=self._window_numbers[event.window].__eq__)
        return target

    def release(self) -> None:
        """Let go of the widgets, for an event that is aimed at none."""
        self._targets = {}

    def _number(self, thing: QtCore.QObject) -> int:
        number: int | None = thing.property(_MARK)
        if number is None:
            thing.setProperty(_MARK, number := next(self._numbers))
        return number

    def _named_windows(self) -> dict[str, W.QWidget]:
        windows = self.windows()
        visible = [window for window in windows if window.isVisible()]
        hidden = [window for window in reversed(windows) if not window.isVisible()]
        if self._main is None and visible and not visible[0].isModal():
            self.adopt(visible[0])
        ordered = visible + hidden  # a dialog keeps its name when old ones lie about
        for window in ordered:
            number = self._number(window)
            if number not in self._names:
                title = plain(window.windowTitle().replace("[*]", ""))
                kind = "popup" if isinstance(window, W.QMenu) else qt_class(type(window))
                self._names[number] = (title or window.objectName() or kind).replace("/", "|")
        numbers = list(map(self._number, ordered))
        _, *others = numbered(["main", *(self._names[n] for n in numbers if n != self._main)], "#")
        names = ["main" if number == self._main else others.pop(0) for number in numbers]
        return dict(zip(names, ordered, strict=True))

    def _read_window(self, title: str, window: W.QWidget, is_usable: bool) -> dict[str, Properties]:
        reader = Reader(window, self.version)
        own, *parts = reader.found
        if title != "main":
            own.offers.append(("close", None, ""))
        has_keys = is_usable and not isinstance(window, W.QFileDialog)
        for shortcut in window.findChildren(QtGui.QShortcut) if has_keys else ():
            if shortcut.isEnabled() and (keys := shortcut.key().toString()):
                own.offers.append(("key", keys, shortcut.objectName()))
        # Raising a widget reorders its siblings, so namesakes are counted by age.
        numbers = [self._number(part.thing) for part in parts]
        aged = sorted(zip(numbers, parts, strict=True), key=lambda pair: pair[0])
        for number, part in aged:
            if number not in self._names:
                self._names[number] = part.name()
        names = numbered((part.path + self._names[number] for number, part in aged), "#")
        named: dict[str, Found] = {"": own, **dict(zip(names, (p for _, p in aged), strict=True))}
        for name, part in named.items():
            widget = f"{title}/{name}" if name else title
            if caption := reader.captions.get(id(part.thing)):
                self._aliases[widget] = (f"{title}/{caption[0]}",)
            if part.doubt:
                self.remarks.append(f"{widget} {part.doubt}.")
        for name, part in named.items() if is_usable else ():
            if part.offers and part.properties["visible"] and part.properties["enabled"]:
                widget = f"{title}/{name}" if name else title
                owners = window, reader.captions.get(id(part.thing))
                self._targets[widget] = owners, part.target or part.thing
                self.events += [_event(kind, widget, *rest) for kind, *rest in part.offers]
        return {name: part.properties for name, part in named.items()}


def _looks(window: W.QWidget) -> tuple[Any, ...]:
    contents = repr([part.properties for part in Reader(window).found])
    return not window.isVisible(), not isinstance(window, W.QMainWindow), contents

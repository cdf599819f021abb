"""Perform events on Qt widgets, with the signals that a user's hand would cause."""

from __future__ import annotations

from typing import Any

from morph import UsageError
from morph.gui._event import Event
from morph.gui._qt.binding import Qt, QtCore, QtGui, QtTest, is_alive, unshadowed
from morph.gui._qt.binding import QtWidgets as W
from morph.gui._qt.controls import slider_stops
from morph.gui._qt.items import index_at
from morph.gui._qt.reading import COLOURS

_LEFT, _BARE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def perform(target: Any, event: Event) -> None:
    value: Any = event.value
    if isinstance(target, QtGui.QAction):
        target.trigger()
    elif isinstance(target, tuple):
        _choose_in_popup(*target)
    elif event.kind == "close":
        W.QWidget.close(target)  # `self.close` is often a button
    elif not _focus(target):
        return
    elif event.kind == "type":
        _type(target, value)
    elif event.kind == "key":
        _press(target, value)
    elif event.kind == "click" and isinstance(value, tuple):
        area = target.viewport() if isinstance(target, W.QAbstractScrollArea) else target
        size = W.QWidget.size(area)
        point = QtCore.QPoint(size.width() * value[0] // 100, size.height() * value[1] // 100)
        QtTest.QTest.mouseClick(area, _LEFT, _BARE, point)
    elif isinstance(target, W.QAbstractItemView) and not isinstance(target, W.QHeaderView):
        _point_at_item(target, event.kind, value)
    elif event.kind == "select":
        _select(target, value)
    elif isinstance(target, W.QAbstractButton):
        target.click()
    else:  # a group box with a check mark
        QtTest.QTest.keyClick(target, Qt.Key.Key_Space)


def _focus(widget: W.QWidget) -> bool:
    """Move the focus as a click would. False if that made the application destroy the widget."""
    popup = W.QApplication.activePopupWidget()
    if popup is not None and not isinstance(popup, W.QMenu):  # a list of completions
        popup.hide()
    if not widget.isActiveWindow():
        widget.activateWindow()
        W.QApplication.processEvents()
    if is_alive(widget) and Qt.FocusPolicy.ClickFocus in widget.focusPolicy():
        widget.setFocus(Qt.FocusReason.MouseFocusReason)
    return bool(is_alive(widget))


def _choose_in_popup(menu: Any, *actions: QtGui.QAction) -> None:
    """Through the keyboard, since only then does `QMenu.exec` return the action."""
    for action in actions:
        menu.setActiveAction(action)
        menu = W.QMenu.menuInAction(action) or menu
    QtTest.QTest.keyClick(menu, Qt.Key.Key_Return)


def _type(widget: Any, text: str) -> None:
    if isinstance(widget, W.QAbstractItemView):
        widget.edit(widget.currentIndex())
        editor = widget.indexWidget(widget.currentIndex())
        if editor is not None:
            if isinstance(editor, W.QLineEdit):
                editor.selectAll()
            _type(editor, text)
            _press(editor, "Enter")
        return
    if isinstance(widget, W.QAbstractSpinBox):
        widget.selectAll()
    for character in text:
        code = ord(character.upper()) if " " <= character <= "~" else Qt.Key.Key_unknown
        code = Qt.Key.Key_Return if character == "\n" else code
        for kind in (QtCore.QEvent.Type.KeyPress, QtCore.QEvent.Type.KeyRelease):
            if is_alive(widget) and widget.isEnabled():
                W.QApplication.sendEvent(widget, QtGui.QKeyEvent(kind, code, _BARE, character))
    if isinstance(widget, W.QAbstractSpinBox) and is_alive(widget):
        widget.interpretText()


def _press(widget: Any, keys: str) -> None:
    if keys == "Menu":
        area = widget.viewport() if isinstance(widget, W.QAbstractScrollArea) else widget
        point = area.rect().center()
        if isinstance(widget, W.QAbstractItemView) and widget.currentIndex().isValid():
            point = widget.visualRect(widget.currentIndex()).center()
        reason = QtGui.QContextMenuEvent.Reason.Mouse
        W.QApplication.sendEvent(
            area, QtGui.QContextMenuEvent(reason, point, area.mapToGlobal(point))
        )
        return
    sequence: Any = QtGui.QKeySequence(keys.replace("Enter", "Return"))
    if sequence.isEmpty() or sequence[0].key() == Qt.Key.Key_unknown:
        raise UsageError(f'{keys!r} is no key. Write one such as "Enter", "F3" or "Ctrl+A".')
    for at in range(sequence.count()):
        QtTest.QTest.keyClick(widget, sequence[at].key(), sequence[at].keyboardModifiers())


def _point_at_item(widget: Any, kind: str, place: Any) -> None:
    view = unshadowed(widget)
    index = view.currentIndex() if place is None else index_at(view, place)
    view.scrollTo(index)
    if kind == "toggle":
        view.setCurrentIndex(index)
        QtTest.QTest.keyClick(widget, Qt.Key.Key_Space)
        return
    point = view.visualRect(index).intersected(view.viewport().rect()).center()
    if view.indexAt(point) != index:  # the view is too small to show it
        view.setCurrentIndex(index)
        return
    QtTest.QTest.mouseClick(view.viewport(), _LEFT, _BARE, point)
    if kind == "double_click" and is_alive(widget):
        QtTest.QTest.mouseDClick(view.viewport(), _LEFT, _BARE, point)


def _select(widget: Any, number: int) -> None:
    if isinstance(widget, W.QComboBox):
        text = widget.itemText(number)
        widget.setCurrentIndex(number)
        for signal, argument in (("activated", number), ("textActivated", text)):
            if is_alive(widget):
                getattr(widget, signal).emit(argument)
    elif isinstance(widget, W.QAbstractSlider):
        widget.setSliderDown(True)
        widget.setSliderPosition(slider_stops(unshadowed(widget))[number])
        widget.setSliderDown(False)
    elif isinstance(widget, W.QHeaderView):
        across = widget.sectionViewportPosition(number) + widget.sectionSize(number) // 2
        QtTest.QTest.mouseClick(
            widget.viewport(), _LEFT, _BARE, QtCore.QPoint(across, widget.height() // 2)
        )
    elif isinstance(widget, W.QColorDialog):
        widget.setCurrentColor(QtGui.QColor(COLOURS[number]))
    elif isinstance(widget, W.QFontDialog):
        font = widget.currentFont()
        font.setPointSize(number)
        widget.setCurrentFont(font)
    else:
        if isinstance(widget, W.QTabBar):
            widget.tabBarClicked.emit(number)
        widget.setCurrentIndex(number)

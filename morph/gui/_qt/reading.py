"""Walk a window's widgets, and read each as its Qt class is read."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from morph.gui._conventions import VERSION, font_in_words
from morph.gui._crash import own_frames
from morph.gui._qt import controls
from morph.gui._qt.binding import Qt, QtCore, QtGui, is_qt, unshadowed
from morph.gui._qt.binding import QtWidgets as W
from morph.gui._qt.controls import digest
from morph.gui._qt.found import Found, by_class, overrides, plain, qt_class
from morph.gui._qt.items import MOST_ITEMS, Offer, read_items
from morph.gui._qt.menus import Menus

COLOURS = ("red", "blue", "white")
_SET_FONT, _SET_PALETTE = Qt.WidgetAttribute.WA_SetFont, Qt.WidgetAttribute.WA_SetPalette
_PAINTED = (QtGui.QPalette.ColorRole.WindowText, QtGui.QPalette.ColorRole.Window)
_PAINTED += (QtGui.QPalette.ColorRole.Text, QtGui.QPalette.ColorRole.Base)  # type: ignore[assignment]
_CUSTOM_MENU = Qt.ContextMenuPolicy.CustomContextMenu
_POINTS = ((50, 50), (20, 20), (80, 20), (20, 80), (80, 80))  # in percent of a widget's size
_ANY_KEYS = ("Left", "Right", "Up", "Down", "Space", "Delete", "Escape")
_OUTSIDE = ("QFileDialog", "QPrintDialog", "QPrintPreviewDialog", "QPageSetupDialog")


class Reader:
    """Reads one window. `found` starts with the window itself."""

    def __init__(self, window: W.QWidget, version: int = VERSION) -> None:
        self.found: list[Found] = []
        # By the id of a widget: its label's text, itself (which keeps the id in use) and the label.
        self.captions: dict[int, tuple[str, Any, W.QLabel]] = {}
        self._window, self._version = window, version
        self._menus = Menus(self.found)
        self._visit(window, True)
        self._menus.add_loose()
        own = self.found[0]
        title = window.windowTitle().replace("[*]", "*" * window.isWindowModified())
        own.properties.update(visible=window.isVisible(), title=title, modal=window.isModal())

    def _visit(self, thing: Any, is_visible: bool) -> None:
        kind, widget = type(thing), unshadowed(thing)
        properties = {"class": qt_class(kind), "visible": is_visible, "enabled": widget.isEnabled()}
        found = Found(thing, properties, window=self._window)
        place = len(self.found)
        self.found.append(found)
        if tip := widget.toolTip():
            properties["tooltip"] = tip
        if style := widget.styleSheet():
            properties["style"] = style
        if widget.testAttribute(_SET_FONT):
            properties["font"] = font_in_words(W.QWidget.font(thing).toString())
        if widget.testAttribute(_SET_PALETTE):
            properties["colours"] = tuple(widget.palette().color(role).name() for role in _PAINTED)
        read = _reader_for(kind)
        try:
            read(self, widget, found)
        except Exception as error:
            if isinstance(thing, W.QAbstractItemView) and own_frames(error):
                sys.excepthook(type(error), error, error.__traceback__)  # its model has crashed
            elif is_qt(kind):
                raise
            del self.found[place + 1 :]
            self._picture(thing, found, error)
        self._custom(widget, found, is_plain=read is Reader._container)
        if self._version > 1 and read in (Reader._container, Reader._scroll_area, Reader._label):
            _add_own_drawing(found)
        if place and read is Reader._container and len(properties) == 3 and not found.offers:
            del self.found[place]  # mere layout

    def _picture(self, widget: Any, found: Found, error: Exception) -> None:
        """Read a widget that does not answer as its Qt class does by its looks and its children."""
        found.doubt = f"was read as a picture, since reading it raised {error!r}"
        found.offers[:] = [("click", point, "") for point in _POINTS]
        if widget.isVisible():
            found.properties["pixels"] = digest(widget.grab())
        for child in W.QWidget.children(widget):
            if isinstance(child, W.QWidget) and not child.isWindow():
                self._visit(child, found.properties["visible"] and not child.isHidden())

    def _custom(self, widget: Any, found: Found, *, is_plain: bool) -> None:
        """What the application's own subclass or connections add."""
        own = overrides(type(found.thing))
        if "contextMenuEvent" in own or widget.contextMenuPolicy() == _CUSTOM_MENU:
            found.offers.append(("key", "Menu", ""))
        if "keyPressEvent" in own:
            found.offers += [("key", keys, "") for keys in _ANY_KEYS]
        if not own.isdisjoint(("mousePressEvent", "mouseReleaseEvent")) and (
            is_plain or isinstance(widget, W.QLabel | W.QGraphicsView)
        ):
            found.offers += [("click", point, "") for point in _POINTS]
        is_canvas = "paintEvent" in own and is_plain and not widget.findChild(W.QWidget)
        if is_canvas and widget.isVisible():
            found.properties["pixels"] = digest(widget.grab())

    def _children(self, parent: Any, is_visible: bool) -> None:
        for child in parent.children():
            if child.isWidgetType() and not child.isWindow() and not _is_furniture(child):
                self._visit(child, is_visible and not child.isHidden())

    def _container(self, widget: Any, found: Found) -> None:
        self._children(widget, found.properties["visible"])
        self._actions_of(widget, found)

    def _actions_of(self, widget: Any, found: Found) -> None:
        self._menus.loose += [(action, found.properties["visible"]) for action in widget.actions()]

    def _scroll_area(self, widget: W.QAbstractScrollArea, found: Found) -> None:
        self._children(widget.viewport(), found.properties["visible"])
        self._actions_of(widget, found)

    def _titled(self, widget: Any, found: Found) -> None:
        found.properties["title"] = title = widget.property("title") or widget.windowTitle()
        found.label = plain(title) and f"{plain(title)} group"
        if isinstance(widget, W.QGroupBox) and widget.isCheckable():
            found.properties["checked"] = widget.isChecked()
            found.offers.append(("toggle", None, plain(title)))
        self._container(widget, found)

    def _label(self, widget: W.QLabel, found: Found) -> None:
        found.properties["text"] = widget.text()
        if (buddy := widget.buddy()) is not None:
            self.captions[id(buddy)] = plain(widget.text()), buddy, widget
        if not (picture := widget.pixmap()).isNull():
            found.properties["pixels"] = digest(picture)

    def _button(self, widget: Any, found: Found) -> None:
        found.properties["text"] = widget.text()
        found.label = label = plain(widget.text() or widget.toolTip())
        kind = "click"
        if widget.isCheckable():
            found.properties["checked"] = widget.isChecked()
            if isinstance(widget, W.QCheckBox) and widget.isTristate():
                found.properties["checked"] = widget.checkState().name
            elif not (widget.autoExclusive() or (widget.group() and widget.group().exclusive())):
                kind = "toggle"
        menu = widget.menu() if isinstance(widget, W.QPushButton | W.QToolButton) else None
        if menu is not None:
            self._menus.add_menu(
                menu, f"{label} > ", found.properties["visible"], widget.isEnabled()
            )
        if menu is None or isinstance(widget, W.QToolButton):
            found.offers.append((kind, None, label))

    def _text(self, widget: Any, found: Found) -> None:
        controls.text(widget, found)
        self._actions_of(widget, found)

    def _tabs(self, widget: Any, found: Found) -> None:
        is_bar = isinstance(widget, W.QTabBar)
        places = range(widget.count())
        items = tuple(map(widget.tabText if is_bar else widget.itemText, places))
        usable = tuple(map(widget.isTabEnabled if is_bar else widget.isItemEnabled, places))
        found.properties.update(items=items, selected=widget.currentIndex(), usable=usable)
        found.offers += [
            ("select", at, plain(items[at]))
            for at in places
            if usable[at] and (not is_bar or widget.isTabVisible(at))
        ]
        self._container(widget, found)

    def _view(self, widget: W.QAbstractItemView, found: Found) -> None:
        found.offers += read_items(widget, found.properties)
        if found.properties.get("rows", 0) * len(found.properties.get("columns", "1")) > MOST_ITEMS:
            found.doubt = f"was read only up to its first {MOST_ITEMS:,} cells"
        self._scroll_area(widget, found)  # widgets in cells, and an open editor
        header = None
        if isinstance(widget, W.QTableView | W.QTreeView):
            is_table = isinstance(widget, W.QTableView)
            header = widget.horizontalHeader() if is_table else widget.header()  # type: ignore[union-attr]
        if header is not None and header.isSortIndicatorShown() and not header.isHidden():
            order = header.sortIndicatorSection(), header.sortIndicatorOrder().name
            titles = enumerate(found.properties.get("columns", ()))
            properties = {name: found.properties[name] for name in ("visible", "enabled")}
            offers: list[Offer] = [("select", at, text) for at, text in titles]
            self.found.append(Found(header, {**properties, "sorted": order}, offers))

    def _status(self, widget: W.QStatusBar, found: Found) -> None:
        found.properties["text"] = widget.currentMessage()
        self._container(widget, found)

    def _tool_bar(self, widget: W.QToolBar, found: Found) -> None:
        """By its actions, since its buttons hide when the window is narrow."""
        is_visible, actions = found.properties["visible"], widget.actions()
        found.properties["items"] = tuple(action.text() for action in actions)
        for action in actions:
            if not isinstance(action, W.QWidgetAction):
                self._menus.loose.append((action, is_visible))
            elif (inner := widget.widgetForAction(action)) is not None:
                self._visit(inner, is_visible and action.isVisible())

    def _menu_bar(self, widget: W.QMenuBar, found: Found) -> None:
        for action in widget.actions():
            self._menus.add_entry(action, "", found.properties["visible"], widget.isEnabled())

    def _popup(self, widget: W.QMenu, found: Found) -> None:
        for action in widget.actions():
            self._menus.add_entry(action, "", True, True, opened=(widget,))

    def _stock_dialog(self, widget: Any, found: Found) -> None:
        """Qt's own pickers. Those that reach files or printers can only be cancelled."""
        is_outside = qt_class(type(found.thing)) in _OUTSIDE
        if isinstance(widget, W.QColorDialog):
            found.properties["value"] = widget.currentColor().name()
            found.offers += [("select", at, name) for at, name in enumerate(COLOURS)]
        elif isinstance(widget, W.QFontDialog):
            found.properties["value"] = font_in_words(widget.currentFont().toString())
            found.offers += [("select", size, "") for size in (8, 20)]
        for box in widget.findChildren(W.QDialogButtonBox):
            for button in box.buttons():
                if not is_outside or box.buttonRole(button) == box.ButtonRole.RejectRole:
                    self._visit(button, not button.isHidden())


def _alone(read: Callable[[Any, Found], None]) -> Callable[[Reader, Any, Found], None]:
    """Adapt the reader of a control whose children are of no interest."""
    return lambda _, widget, found: read(widget, found)


_READERS: dict[str, Callable[[Reader, Any, Found], None]] = {
    "QAbstractButton": Reader._button,
    "QAbstractItemView": Reader._view,
    "QAbstractScrollArea": Reader._scroll_area,
    "QAbstractSlider": _alone(controls.slider),
    "QAbstractSpinBox": _alone(controls.spin),
    "QComboBox": _alone(controls.combo),
    "QGraphicsView": _alone(controls.graphics),
    "QLabel": Reader._label,
    "QLCDNumber": _alone(controls.number),
    "QLineEdit": _alone(controls.line),
    "QMenu": Reader._popup,
    "QMenuBar": Reader._menu_bar,
    "QProgressBar": _alone(controls.ranged),
    "QStatusBar": Reader._status,
    "QToolBar": Reader._tool_bar,
    **dict.fromkeys(("QTabBar", "QToolBox"), Reader._tabs),
    **dict.fromkeys(("QTextEdit", "QPlainTextEdit"), Reader._text),
    **dict.fromkeys(("QGroupBox", "QDockWidget", "QMdiSubWindow"), Reader._titled),
    **dict.fromkeys((*_OUTSIDE, "QColorDialog", "QFontDialog"), Reader._stock_dialog),
}


@by_class
def _reader_for(kind: type) -> Callable[[Reader, Any, Found], None]:
    known = (_READERS.get(base.__name__) for base in kind.__mro__ if is_qt(base))
    return next(filter(None, known), Reader._container)


def _add_own_drawing(found: Found) -> None:
    """Note what a widget paints by itself, beside its text or its children."""
    widget = found.thing
    if "paintEvent" in overrides(type(widget)) and W.QWidget.isVisible(widget):
        if "pixels" in found.properties and not isinstance(widget, W.QLabel):
            return
        if isinstance(widget, W.QAbstractScrollArea):
            widget = W.QAbstractScrollArea.viewport(widget)
        picture = QtGui.QPixmap(W.QWidget.size(widget))
        picture.fill()
        only_itself = W.QWidget.RenderFlag.DrawWindowBackground
        W.QWidget.render(widget, picture, QtCore.QPoint(), QtGui.QRegion(), only_itself)
        found.properties["pixels"] = digest(picture)


def _is_furniture(widget: W.QWidget) -> bool:
    """Qt's own handles and scroll buttons, which come and go with a window's size."""
    if isinstance(widget, W.QAbstractButton):
        return widget.objectName().startswith(
            ("qt_dock", "qt_tool", "qt_menubar", "ScrollLeftB", "ScrollRightB")
        )
    return isinstance(widget, W.QSizeGrip | W.QSplitterHandle | W.QRubberBand | W.QFocusFrame)

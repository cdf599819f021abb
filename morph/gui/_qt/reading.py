"""What each kind of Qt widget shows, and which events it takes."""

from __future__ import annotations

import functools
import sys
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from morph.gui._conventions import font_in_words
from morph.gui._crash import own_frames
from morph.gui._event import plain as _plain
from morph.gui._qt.binding import Qt, QtGui, is_qt, unshadowed
from morph.gui._qt.binding import QtWidgets as W
from morph.gui._qt.items import MOST_ITEMS, Offer, read_items

T = TypeVar("T")
COLOURS = ("red", "blue", "white")
_SET_FONT, _SET_PALETTE = Qt.WidgetAttribute.WA_SetFont, Qt.WidgetAttribute.WA_SetPalette
_PAINTED = (QtGui.QPalette.ColorRole.WindowText, QtGui.QPalette.ColorRole.Window)
_PAINTED += (QtGui.QPalette.ColorRole.Text, QtGui.QPalette.ColorRole.Base)  # type: ignore[assignment]
_CUSTOM_MENU = Qt.ContextMenuPolicy.CustomContextMenu
_INDEPENDENT = QtGui.QActionGroup.ExclusionPolicy.None_
_POINTS = ((50, 50), (20, 20), (80, 20), (20, 80), (80, 80))  # in percent of a widget's size
_LINE_KEYS = ("Backspace", "Ctrl+A", "Ctrl+A, Backspace")
_TEXT_KEYS = (*_LINE_KEYS, "Enter", "Ctrl+Home", "Shift+Left")
_ANY_KEYS = ("Left", "Right", "Up", "Down", "Space", "Delete", "Escape")
_OUTSIDE = ("QFileDialog", "QPrintDialog", "QPrintPreviewDialog", "QPageSetupDialog")


@attrs.define
class Found:
    """A widget or a menu entry."""

    thing: Any
    properties: dict[str, Any]
    offers: list[Offer] = attrs.field(factory=list)
    label: str = ""
    path: str = ""  # the menus that lead to an entry
    target: Any = None  # what events act on, if not the thing
    doubt: str = ""  # what could not be read of it

    def name(self) -> str:
        given = self.thing.objectName()
        given = "" if given.startswith(("qt_", "_q_")) else given
        if isinstance(self.thing, QtGui.QAction):
            return self.label or given or "QAction"
        return given or self.label or self.thing.accessibleName() or qt_class(type(self.thing))


@functools.cache
def plain(label: str) -> str:
    return _plain(label) or label.strip()  # a calculator's "." is a name too


def _by_class(function: Callable[[Any], T]) -> Callable[[Any], T]:
    return functools.cache(function)


@_by_class
def qt_class(kind: type) -> str:
    """The nearest class of Qt's own, since two versions may name theirs differently."""
    return next(base.__name__ for base in kind.__mro__ if is_qt(base))


@_by_class
def _overrides(kind: type) -> frozenset[str]:
    return frozenset(name for base in kind.__mro__ if not is_qt(base) for name in vars(base))


class Reader:
    """Reads one window. `found` starts with the window itself."""

    def __init__(self, window: W.QWidget) -> None:
        self.found: list[Found] = []
        # By the id of a widget: the text of its label, and the widget, which keeps the id in use.
        self.captions: dict[int, tuple[str, Any]] = {}
        self._window = window
        self._entered: set[QtGui.QAction] = set()
        self._loose: list[tuple[QtGui.QAction, bool]] = []  # on a tool bar, or behind a shortcut
        self._visit(window, True)
        for action, is_visible in self._loose:
            if action not in self._entered:
                self._entry(action, "", is_visible, True, kind="click")
        own = self.found[0]
        title = window.windowTitle().replace("[*]", "*" * window.isWindowModified())
        own.properties.update(visible=window.isVisible(), title=title, modal=window.isModal())

    def _visit(self, thing: Any, is_visible: bool) -> None:
        kind, widget = type(thing), unshadowed(thing)
        properties = {"class": qt_class(kind), "visible": is_visible, "enabled": widget.isEnabled()}
        found = Found(thing, properties)
        place = len(self.found)
        self.found.append(found)
        if tip := widget.toolTip():
            properties["tooltip"] = tip
        if style := widget.styleSheet():
            properties["style"] = style
        if widget.testAttribute(_SET_FONT):
            properties["font"] = font_in_words(W.QWidget.font(thing).toString())
        if widget.testAttribute(_SET_PALETTE):
            properties["colours"] = tuple(widget.palette().color(one).name() for one in _PAINTED)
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
        if place and read is Reader._container and len(properties) == 3 and not found.offers:
            del self.found[place]  # mere layout

    def _picture(self, widget: Any, found: Found, error: Exception) -> None:
        """Read a widget that does not answer as its Qt class does by its looks and its children."""
        found.doubt = f"was read as a picture, since reading it raised {error!r}"
        found.offers[:] = [("click", point, "") for point in _POINTS]
        if widget.isVisible():
            found.properties["pixels"] = _digest(widget.grab())
        for child in W.QWidget.children(widget):
            if isinstance(child, W.QWidget) and not child.isWindow():
                self._visit(child, found.properties["visible"] and not child.isHidden())

    def _custom(self, widget: Any, found: Found, *, is_plain: bool) -> None:
        """What the application's own subclass or connections add."""
        own = _overrides(type(found.thing))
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
            found.properties["pixels"] = _digest(widget.grab())

    def _children(self, parent: Any, is_visible: bool) -> None:
        for child in parent.children():
            if child.isWidgetType() and not child.isWindow() and not _is_furniture(child):
                self._visit(child, is_visible and not child.isHidden())

    def _container(self, widget: Any, found: Found) -> None:
        self._children(widget, found.properties["visible"])
        self._actions_of(widget, found)

    def _actions_of(self, widget: Any, found: Found) -> None:
        self._loose += [(action, found.properties["visible"]) for action in widget.actions()]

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
            self.captions[id(buddy)] = plain(widget.text()), buddy
        if not (picture := widget.pixmap()).isNull():
            found.properties["pixels"] = _digest(picture)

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
            self._menu(menu, f"{label} > ", found.properties["visible"], widget.isEnabled())
        if menu is None or isinstance(widget, W.QToolButton):
            found.offers.append((kind, None, label))

    def _line(self, widget: W.QLineEdit, found: Found) -> None:
        found.properties.update(
            text=widget.text(),
            selection=widget.selectedText(),
            cursor=widget.cursorPosition(),
            editable=not widget.isReadOnly(),
            placeholder=widget.placeholderText(),
            echo=widget.echoMode().name,
        )
        if not widget.isReadOnly():
            self._typing(found, _LINE_KEYS)

    def _typing(self, found: Found, keys: tuple[str, ...]) -> None:
        found.offers += [("type", None, ""), *(("key", one, "") for one in keys)]
        if "Enter" not in keys:
            buttons = self._window.findChildren(W.QPushButton)
            labels = [plain(one.text()) for one in buttons if one.isDefault()]
            found.offers.append(("key", "Enter", " ".join(labels)))

    def _text(self, widget: Any, found: Found) -> None:
        cursor = widget.textCursor()
        found.properties.update(
            text=widget.toPlainText(),
            selection=cursor.selectedText().replace("\u2029", "\n"),
            cursor=cursor.position(),
            editable=not widget.isReadOnly(),
            wraps=bool(widget.lineWrapMode().value),
        )
        if isinstance(widget, W.QTextEdit):
            found.properties["html"] = widget.toHtml().partition("<body")[2].partition("\n")[2]
        if marks := widget.extraSelections():
            spans = [(one.cursor.selectionStart(), one.cursor.selectionEnd()) for one in marks]
            found.properties["highlights"] = tuple(spans)
        if not widget.isReadOnly():
            self._typing(found, _TEXT_KEYS)
        self._actions_of(widget, found)

    def _combo(self, widget: W.QComboBox, found: Found) -> None:
        items = tuple(map(widget.itemText, range(min(widget.count(), MOST_ITEMS))))
        found.properties.update(
            text=widget.currentText(), items=items, selected=widget.currentIndex()
        )
        model, column = widget.model(), widget.modelColumn()
        found.offers += [
            ("select", row, text)
            for row, text in enumerate(items)
            if Qt.ItemFlag.ItemIsEnabled in model.flags(model.index(row, column))
        ]
        if widget.isEditable():
            self._typing(found, _LINE_KEYS)

    def _spin(self, widget: W.QAbstractSpinBox, found: Found) -> None:
        found.properties.update(text=widget.text(), editable=not widget.isReadOnly())
        if isinstance(widget, W.QSpinBox | W.QDoubleSpinBox):
            self._ranged(widget, found)
        if not widget.isReadOnly():
            self._typing(found, ("Up", "Down"))

    def _ranged(self, widget: Any, found: Found) -> None:
        value, span = _numbers(widget.value()), _numbers((widget.minimum(), widget.maximum()))
        found.properties.update(value=value, range=span)

    def _slider(self, widget: W.QAbstractSlider, found: Found) -> None:
        self._ranged(widget, found)
        found.offers += [("select", stop, "") for stop in slider_stops(widget)]
        found.offers += [("key", "Up", ""), ("key", "Down", "")]

    def _number(self, widget: W.QLCDNumber, found: Found) -> None:
        found.properties["value"] = widget.value()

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

    def _graphics(self, widget: W.QGraphicsView, found: Found) -> None:
        if widget.isVisible():
            found.properties["pixels"] = _digest(widget.viewport().grab())

    def _status(self, widget: W.QStatusBar, found: Found) -> None:
        found.properties["text"] = widget.currentMessage()
        self._container(widget, found)

    def _tool_bar(self, widget: W.QToolBar, found: Found) -> None:
        """By its actions, since its buttons hide when the window is narrow."""
        is_visible, actions = found.properties["visible"], widget.actions()
        found.properties["items"] = tuple(action.text() for action in actions)
        for action in actions:
            if not isinstance(action, W.QWidgetAction):
                self._loose.append((action, is_visible))
            elif (inner := widget.widgetForAction(action)) is not None:
                self._visit(inner, is_visible and action.isVisible())

    def _menu_bar(self, widget: W.QMenuBar, found: Found) -> None:
        for action in widget.actions():
            self._entry(action, "", found.properties["visible"], widget.isEnabled())

    def _popup(self, widget: W.QMenu, found: Found) -> None:
        for action in widget.actions():
            self._entry(action, "", True, True, opened=(widget,))

    def _menu(self, menu: Any, path: str, visible: bool, enabled: bool, opened: Any = ()) -> None:
        menu.aboutToShow.emit()  # many menus are brought up to date only now
        for action in menu.actions():
            self._entry(action, path, visible, enabled, opened=opened)

    def _entry(
        self,
        action: QtGui.QAction,
        path: str,
        is_visible: bool,
        is_enabled: bool,
        *,
        kind: str = "menu",
        opened: tuple[Any, ...] = (),
    ) -> None:
        if action.isSeparator() or path.count(" > ") > 8:
            return
        self._entered.add(action)
        text = action.text()
        is_visible, is_enabled = (
            is_visible and action.isVisible(),
            is_enabled and action.isEnabled(),
        )
        properties = {
            "class": "QAction",
            "visible": is_visible,
            "enabled": is_enabled,
            "text": text,
        }
        label = plain(text or action.toolTip())
        opened = opened and (*opened, action)
        self.found.append(found := Found(action, properties, [], label, path, opened))
        if (menu := W.QMenu.menuInAction(action)) is not None:
            self._menu(menu, f"{path}{label} > ", is_visible, is_enabled, opened)
            return
        if keys := action.shortcut().toString():
            properties["shortcut"] = keys
        if action.isCheckable():
            properties["checked"] = action.isChecked()
            group = action.actionGroup()
            kind = "toggle" if group is None or group.exclusionPolicy() == _INDEPENDENT else kind
        found.offers.append((kind, None, label))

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


_READERS: dict[str, Callable[[Reader, Any, Found], None]] = {
    "QAbstractButton": Reader._button,
    "QAbstractItemView": Reader._view,
    "QAbstractScrollArea": Reader._scroll_area,
    "QAbstractSlider": Reader._slider,
    "QAbstractSpinBox": Reader._spin,
    "QComboBox": Reader._combo,
    "QGraphicsView": Reader._graphics,
    "QLabel": Reader._label,
    "QLCDNumber": Reader._number,
    "QLineEdit": Reader._line,
    "QMenu": Reader._popup,
    "QMenuBar": Reader._menu_bar,
    "QProgressBar": Reader._ranged,
    "QStatusBar": Reader._status,
    "QToolBar": Reader._tool_bar,
    **dict.fromkeys(("QTabBar", "QToolBox"), Reader._tabs),
    **dict.fromkeys(("QTextEdit", "QPlainTextEdit"), Reader._text),
    **dict.fromkeys(("QGroupBox", "QDockWidget", "QMdiSubWindow"), Reader._titled),
    **dict.fromkeys((*_OUTSIDE, "QColorDialog", "QFontDialog"), Reader._stock_dialog),
}


@_by_class
def _reader_for(kind: type) -> Callable[[Reader, Any, Found], None]:
    known = (_READERS.get(base.__name__) for base in kind.__mro__ if is_qt(base))
    return next(filter(None, known), Reader._container)


def _numbers(value: Any) -> Any:
    """Return a number, or the several of a range slider, in Python's own types."""
    if isinstance(value, tuple | list):
        return tuple(map(_numbers, value))
    return int(value) if isinstance(value, int) else float(value)


def slider_stops(slider: Any) -> dict[int, Any]:
    """Return the positions to choose from, by the value of their event.

    That is the position itself on a slider of whole numbers, and otherwise 0 to 10, in tenths.
    """
    low, high, value = slider.minimum(), slider.maximum(), slider.value()
    is_whole = isinstance(low + high, int)
    span = [(high - low) * step for step in range(11)]
    stops = [low + (part // 10 if is_whole else part / 10) for part in span]
    if not isinstance(value, tuple | list):
        return {stop if is_whole else step: stop for step, stop in enumerate(stops)}
    positions = {}
    for step, stop in enumerate(stops):  # the nearest handle moves
        nearest = min(range(len(value)), key=lambda at: abs(value[at] - stop))
        positions[stop if is_whole else step] = [*value[:nearest], stop, *value[nearest + 1 :]]
    return positions


def _is_furniture(widget: W.QWidget) -> bool:
    """Qt's own handles and scroll buttons, which come and go with a window's size."""
    if isinstance(widget, W.QAbstractButton):
        return widget.objectName().startswith(
            ("qt_dock", "qt_tool", "qt_menubar", "ScrollLeftB", "ScrollRightB")
        )
    return isinstance(widget, W.QSizeGrip | W.QSplitterHandle | W.QRubberBand | W.QFocusFrame)


def _bytes_of(image: Any) -> Any:
    bits = image.constBits()
    return bits if isinstance(bits, memoryview) else bits.asstring(image.sizeInBytes())  # PyQt's


def _digest(picture: Any) -> str:
    image = picture.toImage()
    checksum = 0 if image.isNull() else zlib.crc32(_bytes_of(image))
    return f"{image.width()}x{image.height()} {checksum:08x}"

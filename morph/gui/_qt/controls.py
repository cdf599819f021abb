"""What each of Qt's simple controls shows, and which events it takes."""

from __future__ import annotations

import zlib
from typing import Any

from morph.gui._qt.binding import Qt
from morph.gui._qt.binding import QtWidgets as W
from morph.gui._qt.found import Found, plain
from morph.gui._qt.items import MOST_ITEMS

_LINE_KEYS = ("Backspace", "Ctrl+A", "Ctrl+A, Backspace")
_TEXT_KEYS = (*_LINE_KEYS, "Enter", "Ctrl+Home", "Shift+Left")


def line(widget: W.QLineEdit, found: Found) -> None:
    found.properties.update(
        text=widget.text(),
        selection=widget.selectedText(),
        cursor=widget.cursorPosition(),
        editable=not widget.isReadOnly(),
        placeholder=widget.placeholderText(),
        echo=widget.echoMode().name,
    )
    if not widget.isReadOnly():
        _typing(found, _LINE_KEYS)


def _typing(found: Found, keys: tuple[str, ...]) -> None:
    found.offers += [("type", None, ""), *(("key", key, "") for key in keys)]
    if "Enter" not in keys:
        buttons = found.window.findChildren(W.QPushButton)
        labels = [plain(button.text()) for button in buttons if button.isDefault()]
        found.offers.append(("key", "Enter", " ".join(labels)))


def text(widget: Any, found: Found) -> None:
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
        spans = [(mark.cursor.selectionStart(), mark.cursor.selectionEnd()) for mark in marks]
        found.properties["highlights"] = tuple(spans)
    if not widget.isReadOnly():
        _typing(found, _TEXT_KEYS)


def combo(widget: W.QComboBox, found: Found) -> None:
    items = tuple(map(widget.itemText, range(min(widget.count(), MOST_ITEMS))))
    found.properties.update(text=widget.currentText(), items=items, selected=widget.currentIndex())
    model, column = widget.model(), widget.modelColumn()
    found.offers += [
        ("select", row, text)
        for row, text in enumerate(items)
        if Qt.ItemFlag.ItemIsEnabled in model.flags(model.index(row, column))
    ]
    if widget.isEditable():
        _typing(found, _LINE_KEYS)


def spin(widget: W.QAbstractSpinBox, found: Found) -> None:
    found.properties.update(text=widget.text(), editable=not widget.isReadOnly())
    if isinstance(widget, W.QSpinBox | W.QDoubleSpinBox):
        ranged(widget, found)
    if not widget.isReadOnly():
        _typing(found, ("Up", "Down"))


def ranged(widget: Any, found: Found) -> None:
    value, span = _numbers(widget.value()), _numbers((widget.minimum(), widget.maximum()))
    found.properties.update(value=value, range=span)


def slider(widget: W.QAbstractSlider, found: Found) -> None:
    ranged(widget, found)
    found.offers += [("select", stop, "") for stop in slider_stops(widget)]
    found.offers += [("key", "Up", ""), ("key", "Down", "")]


def number(widget: W.QLCDNumber, found: Found) -> None:
    found.properties["value"] = widget.value()


def graphics(widget: W.QGraphicsView, found: Found) -> None:
    if widget.isVisible():
        found.properties["pixels"] = digest(widget.viewport().grab())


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


def _bytes_of(image: Any) -> Any:
    bits = image.constBits()
    return bits if isinstance(bits, memoryview) else bits.asstring(image.sizeInBytes())  # PyQt's


def digest(picture: Any) -> str:
    image = picture.toImage()
    checksum = 0 if image.isNull() else zlib.crc32(_bytes_of(image))
    return f"{image.width()}x{image.height()} {checksum:08x}"

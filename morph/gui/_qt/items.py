"""The contents of lists, tables and trees."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from morph.gui._conventions import font_in_words
from morph.gui._event import Argument
from morph.gui._qt.binding import Qt, QtCore, QtGui
from morph.gui._qt.binding import QtWidgets as W

# An event's kind, value and label.
Offer = tuple[str, Argument, str]
MOST_ITEMS = 5000  # per view; beyond that only the count of rows is read
_MOST_STYLED = 500
_DEEPEST = 8
_Role = Qt.ItemDataRole
_CHECK = _Role.CheckStateRole
_STYLES = {
    "background": _Role.BackgroundRole,
    "foreground": _Role.ForegroundRole,
    "font": _Role.FontRole,
}
_ENABLED, _EDITABLE = Qt.ItemFlag.ItemIsEnabled, Qt.ItemFlag.ItemIsEditable
Place = tuple[int, ...]  # the rows from the root down, then the column; in a list, just the row


def read_items(view: Any, properties: dict[str, Any]) -> list[Offer]:
    """Add a view's contents to its properties, and return the events that it takes."""
    model = view.model()
    if model is None:
        return []
    is_list = isinstance(view, W.QListView)
    root, offers, texts = view.rootIndex(), list[Offer](), []
    cells = _rows(view, model, root) if is_list else _cells(view, model, root, ())
    for count, (place, index) in enumerate(itertools.islice(cells, MOST_ITEMS)):
        text, name = _text(index.data()), f"[{','.join(map(str, place))}]"
        value = place[0] if is_list else place
        if is_list:
            texts.append(text)
        elif text:
            properties[f"cell{name}"] = text
        flags = index.flags()
        if (check := index.data(_CHECK)) is not None:
            properties[f"checked{name}"] = bool(getattr(check, "value", check))
        if _ENABLED not in flags:
            properties[f"enabled{name}"] = False
        else:
            offers.append(("select", value, text))
            if check is not None and Qt.ItemFlag.ItemIsUserCheckable in flags:
                offers.append(("toggle", value, text))
        for style, role in _STYLES.items() if count < _MOST_STYLED else ():
            if (look := index.data(role)) is not None:
                properties[f"{style}{name}"] = _text(look)
    if is_list:
        properties["items"] = tuple(texts)
    else:
        across = Qt.Orientation.Horizontal
        columns = range(min(model.columnCount(root), MOST_ITEMS))
        properties["columns"] = tuple(_text(model.headerData(at, across)) for at in columns)
    chosen = sorted(_place(index, root) for index in view.selectionModel().selectedIndexes())
    properties["selected"] = tuple(place[0] if is_list else place for place in chosen)
    properties["rows"] = model.rowCount(root)
    current = view.currentIndex()
    if current.isValid() and _ENABLED in current.flags():
        offers += [("double_click", None, ""), ("key", "Shift+Down", ""), ("key", "Delete", "")]
        is_open = view.state() == W.QAbstractItemView.State.EditingState
        if _EDITABLE in current.flags() and view.editTriggers().value and not is_open:
            offers.append(("type", None, ""))
    return offers


def index_at(view: Any, place: Any) -> Any:
    model, index = view.model(), view.rootIndex()
    if isinstance(place, int):
        return model.index(place, view.modelColumn(), index)
    *above, row, column = place
    for parent in above:
        index = model.index(parent, 0, index)
    return model.index(row, column, index)


def _rows(
    view: Any, model: Any, root: QtCore.QModelIndex
) -> Iterator[tuple[Place, QtCore.QModelIndex]]:
    for row in range(model.rowCount(root)):
        if not view.isRowHidden(row):
            yield (row,), model.index(row, view.modelColumn(), root)


def _cells(
    view: Any, model: Any, parent: QtCore.QModelIndex, above: Place
) -> Iterator[tuple[Place, QtCore.QModelIndex]]:
    is_tree, is_table = isinstance(view, W.QTreeView), isinstance(view, W.QTableView)
    columns = [
        column
        for column in range(min(model.columnCount(parent), MOST_ITEMS))
        if not ((is_tree or is_table) and view.isColumnHidden(column))
    ]
    for row in range(model.rowCount(parent)):
        if (is_tree and view.isRowHidden(row, parent)) or (is_table and view.isRowHidden(row)):
            continue
        for column in columns:
            yield (*above, row, column), model.index(row, column, parent)
        if is_tree and len(above) < _DEEPEST:
            yield from _cells(view, model, model.index(row, 0, parent), (*above, row))


def _place(index: QtCore.QModelIndex, root: QtCore.QModelIndex) -> Place:
    place = [index.column()]
    while index.isValid() and index != root:
        place.append(index.row())
        index = index.parent()
    return tuple(reversed(place))


def _text(value: Any) -> str:
    if isinstance(value, str | int | float):
        return str(value)
    if isinstance(value, QtGui.QBrush | QtGui.QColor | Qt.GlobalColor):
        return QtGui.QBrush(value).color().name()
    if isinstance(value, QtGui.QFont):
        return font_in_words(value.toString())
    if hasattr(value, "toString"):
        return str(value.toString())
    return ""  # a view shows no other object, whose repr might hold an address

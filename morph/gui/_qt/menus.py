"""Read the entries of menus, and the actions that are in no menu."""

from __future__ import annotations

from typing import Any

from morph.gui._qt.binding import QtGui
from morph.gui._qt.binding import QtWidgets as W
from morph.gui._qt.found import Found, plain

_INDEPENDENT = QtGui.QActionGroup.ExclusionPolicy.None_


class Menus:
    """Adds one window's actions to `found`."""

    def __init__(self, found: list[Found]) -> None:
        self._found = found
        self._entered: set[QtGui.QAction] = set()
        # The actions on a tool bar or behind a shortcut, and whether each can be seen.
        self.loose: list[tuple[QtGui.QAction, bool]] = []

    def add_loose(self) -> None:
        """Add the loose actions that no menu holds."""
        for action, is_visible in self.loose:
            if action not in self._entered:
                self.add_entry(action, "", is_visible, True, kind="click")

    def add_menu(
        self, menu: Any, path: str, visible: bool, enabled: bool, opened: Any = ()
    ) -> None:
        menu.aboutToShow.emit()  # many menus are brought up to date only now
        for action in menu.actions():
            self.add_entry(action, path, visible, enabled, opened=opened)

    def add_entry(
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
        self._found.append(found := Found(action, properties, [], label, path, opened))
        if (menu := W.QMenu.menuInAction(action)) is not None:
            self.add_menu(menu, f"{path}{label} > ", is_visible, is_enabled, opened)
            return
        if keys := action.shortcut().toString():
            properties["shortcut"] = keys
        if action.isCheckable():
            properties["checked"] = action.isChecked()
            group = action.actionGroup()
            kind = "toggle" if group is None or group.exclusionPolicy() == _INDEPENDENT else kind
        found.offers.append((kind, None, label))

"""What is noted of one widget or menu entry, and what it is called."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from morph.gui._event import plain as _plain
from morph.gui._qt.binding import QtGui, is_qt
from morph.gui._qt.items import Offer

T = TypeVar("T")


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
    window: Any = None  # that holds a widget

    def name(self) -> str:
        given = self.thing.objectName()
        given = "" if given.startswith(("qt_", "_q_")) else given
        if isinstance(self.thing, QtGui.QAction):
            return self.label or given or "QAction"
        return given or self.label or self.thing.accessibleName() or qt_class(type(self.thing))


@functools.cache
def plain(label: str) -> str:
    return _plain(label) or label.strip()  # a calculator's "." is a name too


def by_class(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Cache a function of a class. Type checkers refuse `functools.cache` for that."""
    return functools.cache(function)


@by_class
def qt_class(kind: type) -> str:
    """The nearest class of Qt's own, since two versions may name theirs differently."""
    return next(base.__name__ for base in kind.__mro__ if is_qt(base))


@by_class
def overrides(kind: type) -> frozenset[str]:
    """Return the names that an application's own subclasses define."""
    return frozenset(name for base in kind.__mro__ if not is_qt(base) for name in vars(base))

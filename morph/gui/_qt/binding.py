"""The Qt binding in use. A process can hold only one, so the first application decides."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
from typing import TYPE_CHECKING, Any

from morph.extend.system import require


def _chosen() -> str:
    """Return the binding that is imported, else the one in QT_API, else one that is installed."""
    known = ["PySide6", "PyQt6"]
    known.sort(key=lambda name: name.lower() != os.environ.get("QT_API", "").lower())
    imported = [name for name in known if f"{name}.QtWidgets" in sys.modules]
    return [*imported, *filter(importlib.util.find_spec, known), "PySide6"][0]


BINDING = _chosen()
require(f"{BINDING}.QtWidgets", extra="qt")

if TYPE_CHECKING or BINDING == "PySide6":
    from PySide6 import QtCore, QtGui, QtTest, QtWidgets
    from shiboken6 import delete
    from shiboken6 import isValid as is_alive
else:
    from PyQt6 import QtCore, QtGui, QtTest, QtWidgets
    from PyQt6.sip import delete, isdeleted

    def is_alive(thing: Any) -> bool:
        return not isdeleted(thing)


Qt = QtCore.Qt
__all__ = ["BINDING", "Qt", "QtCore", "QtGui", "QtTest", "QtWidgets", "delete", "is_alive"]


def is_qt(kind: type) -> bool:
    """Return whether a class is one of Qt's own."""
    return kind.__module__.startswith(f"{BINDING}.Qt")


def unshadowed(widget: Any) -> Any:
    """Return the widget with those of Qt's methods that an attribute such as `self.model` hides."""
    kind = next(filter(is_qt, type(widget).__mro__))
    return widget if kind is type(widget) and not vars(widget) else _Unshadowed(widget, kind)


class _Unshadowed:
    def __init__(self, widget: Any, kind: type) -> None:
        self._widget, self._kind = widget, kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # for isinstance()
        return type(self._widget)

    def __getattr__(self, name: str) -> Any:
        own = getattr(self._widget, name)
        return own if callable(own) else functools.partial(getattr(self._kind, name), self._widget)

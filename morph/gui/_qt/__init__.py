"""The PySide6 driver. Importing this imports Qt."""

from morph.gui._qt.driver import QtDriver

__all__ = ["QtDriver"]

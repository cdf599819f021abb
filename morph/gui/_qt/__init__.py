"""The driver for PySide6 and PyQt6. Importing this imports Qt."""

from morph.gui._qt.driver import QtDriver

__all__ = ["QtDriver"]

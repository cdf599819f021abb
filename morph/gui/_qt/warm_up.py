"""Load once, before forking, what Qt and PySide would otherwise load in every run."""

from __future__ import annotations

import functools

from morph.gui._qt.binding import QtCore, QtGui, QtTest, QtWidgets, delete
from morph.gui._qt.desktop import Desktop


@functools.cache
def load_classes() -> None:
    """This needs no application, so the caller's process does it once for all of them."""
    for module in (QtCore, QtGui, QtWidgets, QtTest, QtCore.Qt):
        for name in dir(module):
            getattr(module, name, None)  # PySide builds its classes and enums on first use


def warm_up() -> None:
    QtGui.QImageReader.supportedImageFormats()
    QtCore.QMimeDatabase().mimeTypeForName("text/plain")
    desktop = Desktop()
    window = QtWidgets.QMainWindow()
    action = window.menuBar().addMenu("&Menu").addAction(QtGui.QIcon.fromTheme("edit-cut"), "Cut")
    action.setShortcut(QtGui.QKeySequence.StandardKey.Cut)
    action.triggered.connect(window.update)
    window.addToolBar("Tools").addAction(action)
    window.statusBar().showMessage("Ready")
    window.setCentralWidget(page := QtWidgets.QWidget())
    layout = QtWidgets.QVBoxLayout(page)
    for widget in (
        QtWidgets.QTextEdit("Some <b>bold</b>, <i>slanted</i> and <tt>fixed</tt> text"),
        QtWidgets.QLineEdit("text"),
        QtWidgets.QPushButton("OK"),
        QtWidgets.QCheckBox("On"),
        QtWidgets.QFontComboBox(),
        QtWidgets.QTableWidget(2, 2),
        QtWidgets.QDialogButtonBox(QtWidgets.QDialogButtonBox.StandardButton.Cancel),
    ):
        layout.addWidget(widget)
    window.show()
    window.grab()
    desktop.read()
    delete(window)

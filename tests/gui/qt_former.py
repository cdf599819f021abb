"""A window with what the first version of the baseline format read differently."""

from PySide6 import QtWidgets as W
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFont


def window(weight=700):
    page = W.QWidget()
    font = QFont("DejaVu Sans", 9, weight)
    label = W.QLabel(page, objectName="shown", font=font)
    W.QTreeWidgetItem(W.QTreeWidget(page), ["a"]).setFont(0, font)
    W.QLineEdit(page, objectName="pin", echoMode=W.QLineEdit.EchoMode.Password)
    for delay in (420, 700):
        button = W.QPushButton("Go", page)
        button.clicked.connect(lambda _, d=delay: QTimer.singleShot(d, lambda: label.setNum(d)))
    return page

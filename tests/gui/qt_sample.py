"""The conformance application, in Qt."""

from PySide6 import QtWidgets as W

clicks = 0


class Sample(W.QMainWindow):
    def __init__(self):
        super().__init__()
        self.name = W.QLineEdit(objectName="name", returnPressed=self.add)
        self.entries = W.QListWidget(objectName="entries")
        self.status = W.QLabel()
        self.panel = W.QDialog(self, windowTitle="Panel")
        W.QLabel("in the panel", self.panel)
        add = W.QPushButton("Add", clicked=self.add)
        table = W.QTableWidget(1, 1)
        table.setItem(0, 0, W.QTableWidgetItem("corner"))
        colour = W.QComboBox(objectName="colour")
        colour.addItems(["red", "green", "blue"])
        colour.textActivated.connect(lambda text: self.status.setText(f"colour is {text}"))
        self.menuBar().addMenu("&Tools").addAction("&Clear", self.entries.clear)
        self.setCentralWidget(W.QWidget())
        layout = W.QVBoxLayout(self.centralWidget())
        for widget in (
            *(self.name, add, self.entries, table, colour, self.status),
            W.QCheckBox("Lock", toggled=add.setDisabled),
            W.QPlainTextEdit(objectName="notes"),
            W.QPushButton("Ask", clicked=self.ask),
            W.QPushButton("Panel", clicked=self.panel.show),
            W.QPushButton("Count", clicked=self.count),
            W.QPushButton("Fail", clicked=self.fail),
            W.QPushButton("Hang", clicked=self.hang),
            *(W.QPushButton(label, clicked=self.fail) for label in ("Quit", "Save", "Print")),
        ):
            layout.addWidget(widget)

    def add(self):
        self.entries.addItem(self.name.text())

    def ask(self):
        answer = W.QMessageBox.question(self, "Question", "Really?")
        self.status.setText(f"answer: {answer.name.lower()}")

    def count(self):
        global clicks
        clicks += 1
        self.status.setText(f"count: {clicks}")

    def fail(self):
        raise RuntimeError("seeded failure")

    def hang(self):
        while True:
            pass

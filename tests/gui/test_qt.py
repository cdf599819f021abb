"""The Qt driver."""

import time

import pytest
from PySide6 import QtWidgets as W
from PySide6.QtCore import Qt, QTimer

import morph
from morph import gui
from morph.gui._qt import QtDriver
from tests.gui.qt_sample import Sample


def test_conformance():
    gui.conformance(gui.qt(Sample)).raise_if_failed()


def test_conformance_fails_a_driver_that_hides_windows_and_exceptions():
    class Careless(QtDriver):
        def state(self):
            state = super().state()
            return state.where(lambda widget, _: state.is_visible(widget.partition("/")[0]))

        def run(self, step, crashed):
            super().run(step, lambda error: None)

    class Calm(Sample):
        def hang(self):
            pass

    report = gui.conformance(gui.App(Careless(Calm)))
    assert {name for name, verdict in report.items() if not verdict.ok} == {
        "reads hidden windows",
        "reports exceptions in callbacks",
        "recovers from a hang",
    }


class Assorted(W.QWidget):
    def __init__(self):
        super().__init__()
        self.shown = W.QLabel(objectName="shown")
        say = self.shown.setText
        table = W.QTableWidget(2, 2, objectName="table")
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(self.pop_up)
        tree = W.QTreeWidget(objectName="tree")
        W.QTreeWidgetItem(W.QTreeWidgetItem(tree, ["root"]), ["leaf"])
        tree.itemClicked.connect(lambda item: say(item.text(0)))
        self.debounce = QTimer(singleShot=True, interval=300, timeout=lambda: say("settled"))
        layout = W.QVBoxLayout(self)
        for widget in (
            *(self.shown, table, tree),
            W.QGroupBox("Extras", checkable=True, toggled=lambda on: say(f"extras {on}")),
            W.QSlider(objectName="slider", valueChanged=lambda value: say(str(value))),
            W.QPushButton("Tint", clicked=lambda: say(W.QColorDialog.getColor().name())),
            W.QSpinBox(objectName="spin", textChanged=say),
            W.QPushButton("Ask", clicked=lambda: say(W.QInputDialog.getText(self, "Name", "")[0])),
            W.QPushButton("Open", clicked=lambda: say(repr(W.QFileDialog.getOpenFileName()[0]))),
            W.QPushButton("Soon", clicked=lambda: self.debounce.start()),
            W.QPushButton("Late", clicked=lambda: QTimer.singleShot(700, lambda: say("late"))),
            W.QPushButton("Busy", clicked=self.work),
        ):
            layout.addWidget(widget)

    def pop_up(self):
        menu = W.QMenu(self)
        menu.addMenu("More").addAction("Mark")
        self.shown.setText(menu.exec().text())

    def work(self):
        for _ in range(20):
            W.QApplication.processEvents()
            time.sleep(0.001)
        self.shown.setText("done")


assorted = gui.qt(Assorted)


@pytest.mark.parametrize(
    ("events", "shown"),
    [
        ([gui.click("Ask"), gui.type("Name/QLineEdit", "Zoë"), gui.click("OK")], "Zoë"),
        ([gui.click("Open"), gui.click("Cancel")], "''"),
        ([gui.key("table", "Menu"), gui.menu("More > Mark")], "Mark"),
        ([gui.select("tree", "leaf")], "leaf"),
        ([gui.type("spin", "42"), gui.key("spin", "Up")], "43"),
        ([gui.toggle("Extras")], "extras False"),
        ([gui.select("slider", 99)], "99"),
        ([gui.click("Tint"), gui.select("Select Color", "blue"), gui.click("OK")], "#0000ff"),
        ([gui.click("Soon")], "settled"),
        ([gui.click("Late")], ""),
        ([gui.click("Late"), gui.select("table", (0, 0))], "late"),
        ([gui.click("Busy")], "done"),
    ],
)
def test_gestures(events, shown):
    trace = assorted(events)
    assert not trace.blocked
    assert trace.states[-1]["shown"]["text"] == shown


def test_typing_into_a_cell():
    trace = assorted([gui.select("table", (1, 0)), gui.type("table", "7")])
    assert trace.states[-1]["table"]["cell[1,0]"] == "7"


def test_a_file_dialog_can_only_be_cancelled():
    offered = assorted([gui.click("Open")]).offered[-1]
    assert {(event.kind, event.label) for event in offered} == {("close", ""), ("click", "Cancel")}


def test_a_factory_that_shows_nothing_is_refused():
    with pytest.raises(morph.UsageError, match="Return the main window"):
        gui.qt(lambda: None)([])

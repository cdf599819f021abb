"""The Qt driver."""

import functools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PySide6 import QtWidgets as W
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QPainter

import morph
from morph import gui, relations
from morph.gui._qt import QtDriver
from tests.gui import qt_former
from tests.gui.qt_sample import Sample

ROOT = Path(__file__).parents[2]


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
        ([gui.click("Late"), gui.wait()], "late"),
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


def test_waiting_lets_five_seconds_pass():
    def window():
        label = W.QLabel("0")
        QTimer(label, interval=1000, timeout=lambda: label.setNum(int(label.text()) + 1)).start()
        return label

    trace = gui.qt(window)([gui.wait(), gui.wait()])
    assert [state["main"]["text"] for state in trace.states] == ["0", "5", "10"]
    assert gui.wait() in trace.offered[0]
    assert gui.wait() not in assorted([]).offered[0]


def test_custom_widgets():
    import superqt  # after PySide6, which it then uses

    class Shadowing(W.QListWidget):
        def __init__(self):
            super().__init__(objectName="rows")
            self.addItems(["a", "b"])
            self.model = self.actions = "mine"

    class Odd(W.QLabel):
        def text(self, language):
            return language

    def window():
        page = W.QWidget()
        layout = W.QVBoxLayout(page)
        sliders = {"share": superqt.QDoubleSlider(), "span": superqt.QRangeSlider()}
        sliders["share"].setRange(0, 1)
        for name, slider in sliders.items():
            slider.setObjectName(name)
        for widget in (*sliders.values(), Shadowing(), Odd("odd", objectName="odd")):
            layout.addWidget(widget)
        return page

    trace = gui.qt(window)([gui.select("share", 5), gui.select("span", 10), gui.select("rows", 1)])
    assert (trace.state["share"]["value"], trace.state["span"]["value"]) == (0.5, (20, 99))
    assert (trace.state["rows"]["items"], trace.state["rows"]["selected"]) == (("a", "b"), (1,))
    assert "pixels" in trace.state["odd"]
    assert [remark.partition(",")[0] for remark in trace.remarks] == [
        "main/odd was read as a picture"
    ]


@pytest.mark.parametrize("base", [W.QFrame, W.QLabel, W.QAbstractScrollArea])
def test_what_a_widget_paints_is_read_whatever_its_class_and_children(base):
    class Canvas(base):
        def __init__(self):
            super().__init__(objectName="canvas")
            self.resize(200, 200)
            self.tint = W.QCheckBox("Tint", self, toggled=lambda _: self.update())

        def paintEvent(self, event):
            with QPainter(self.viewport() if base is W.QAbstractScrollArea else self) as painter:
                painter.drawText(90, 90, str(self.tint.isChecked()))

    def window():
        page = W.QWidget()
        page.canvas = Canvas()
        page.canvas.setParent(page)
        W.QPushButton("Flip", page, clicked=lambda: page.canvas.tint.toggle()).move(0, 200)
        return page

    trace = gui.qt(window)([gui.click("Flip")] * 2)
    first, second, third = (state["canvas"]["pixels"] for state in trace.states)
    assert first == third != second


def test_a_window_closes_although_an_attribute_hides_the_method():
    def window():
        main = W.QWidget()
        main.dialog = W.QDialog(main, windowTitle="Help")
        main.dialog.close = W.QPushButton("Close", main.dialog)
        main.dialog.show()
        return main

    assert not gui.qt(window)([gui.close("Help")]).state.is_visible("Help")


@pytest.mark.parametrize(("weight", "status"), [(700, "held"), (400, "violated")])
def test_a_baseline_of_the_first_version_and_an_older_qt_judges_rightly(weight, status):
    baseline = gui.Baseline(ROOT / "tests/formats/gui-1-qt.baseline")
    app = gui.qt(functools.partial(qt_former.window, weight))
    engine = morph.Engine(shrink_calls=0)
    (verdict,) = engine.check(
        app, relations.matches(baseline), script=morph.each(baseline.sequences)
    ).values()
    assert verdict.status == status
    assert app([]).state["shown"]["font"] == "DejaVu Sans 9pt" + (" bold" if weight == 700 else "")


def test_pyqt6(tmp_path):
    """It gets a folder and a process of its own, since libraries would pick it over PySide6."""
    folder = ROOT / ".cache" / "pyqt6"
    if not folder.exists():
        install = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--target"]
        subprocess.run(
            [*install, tmp_path / "pyqt6", "--python", sys.executable, "PyQt6"], check=True
        )
        folder.parent.mkdir(exist_ok=True)
        shutil.move(tmp_path / "pyqt6", folder)
    # The tests above, and their application, with the other binding.
    for source in (Path(__file__), Path(__file__).with_name("qt_sample.py")):
        text = (
            source.read_text()
            .replace("PySide6", "PyQt6")
            .replace("tests.gui.qt_sample", "qt_sample")
        )
        (tmp_path / source.name).write_text(text.replace("from tests.gui import qt_former", ""))
    chosen = "not pyqt6 and not baseline and not hides"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "test_qt.py", "-k", chosen]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(folder)}, check=True)

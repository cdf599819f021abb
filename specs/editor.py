"""A small editor with the Find dialog of Xie and Memon's Figure 4, and faults seeded into it.

The first three faults tell the papers' oracles apart. The rest need no reference version.
"""

import pytest
from PySide6 import QtWidgets as W
from PySide6.QtGui import QTextDocument

import morph
from morph import gui, relations, scripts


class FindDialog(W.QDialog):
    def __init__(self, editor):
        super().__init__(editor, windowTitle="Find")
        self.what = W.QLineEdit(objectName="what")
        self.match_case = W.QCheckBox("Match &case")
        self.up, self.down = W.QRadioButton("&Up"), W.QRadioButton("&Down", checked=True)
        self.next = W.QPushButton("&Find Next", enabled=False, default=True)
        self.cancel = W.QPushButton("Cancel")
        direction = W.QGroupBox("Direction")
        row = W.QHBoxLayout(direction)
        row.addWidget(self.up)
        row.addWidget(self.down)
        grid = W.QGridLayout(self)
        top = W.QLabel("Find what:"), self.what, self.next
        for at, widget in enumerate((*top, self.match_case, direction, self.cancel)):
            grid.addWidget(widget, *divmod(at, 3))


class Editor(W.QMainWindow):
    def __init__(self):
        super().__init__(windowTitle="Editor")
        self.text = W.QPlainTextEdit(objectName="text")
        self.setCentralWidget(self.text)
        self.status = W.QLabel(objectName="status")
        self.statusBar().addWidget(self.status)
        self.statistics = W.QDialog(self, windowTitle="Statistics")
        self.words = W.QLabel("0 words", self.statistics, objectName="words")
        self.finder = FindDialog(self)
        self.finder.what.textChanged.connect(self.query_changed)
        self.finder.next.clicked.connect(self.find_next)
        self.finder.cancel.clicked.connect(self.cancel_find)
        self.text.textChanged.connect(self.count_words)

        edit = self.menuBar().addMenu("&Edit")
        for label, slot, available in (
            ("&Undo", self.undo, self.text.undoAvailable),
            ("Cu&t", self.text.cut, self.text.copyAvailable),
        ):
            action = edit.addAction(label, slot)
            action.setEnabled(False)
            available.connect(action.setEnabled)
        edit.addAction("&Paste", self.paste)
        edit.addAction("&Find...", self.finder.show)
        view = self.menuBar().addMenu("&View")
        view.addAction("&Statistics", self.statistics.show)
        wrap = view.addAction("&Wrap")
        wrap.setCheckable(True)
        wrap.setChecked(True)
        wrap.toggled.connect(self.set_wrap)

    def undo(self):
        self.text.undo()

    def paste(self):
        self.text.paste()

    def set_wrap(self, wraps):
        self.text.setLineWrapMode(W.QPlainTextEdit.LineWrapMode(int(wraps)))

    def count_words(self):
        self.words.setText(f"{len(self.text.toPlainText().split())} words")

    def query_changed(self, query):
        self.finder.next.setEnabled(bool(query))

    def find_next(self):
        flags = QTextDocument.FindFlag(0)
        if self.finder.match_case.isChecked():
            flags |= flags.FindCaseSensitively
        if self.finder.up.isChecked():
            flags |= flags.FindBackward
        self.status.setText("" if self.text.find(self.finder.what.text(), flags) else "Not found")

    def cancel_find(self):
        self.finder.reject()


class MiscountsWords(Editor):
    """Seen only in another window, which may never be shown."""

    def count_words(self):
        self.words.setText(f"{self.text.toPlainText().count(' ') + 1} words")


class FindNextStaysEnabled(Editor):
    """Seen only in a window of opportunity: from emptying the field until typing again."""

    def query_changed(self, query):
        self.finder.next.setEnabled(True)


class CapitalisesQuery(Editor):
    """Seen in the very widget of the event."""

    def query_changed(self, query):
        self.finder.what.setText(query.upper())
        super().query_changed(query)


class UndoLeavesASpace(Editor):
    def undo(self):
        super().undo()
        self.text.insertPlainText(" ")


class PasteStrips(Editor):
    def paste(self):
        self.text.insertPlainText(W.QApplication.clipboard().text().strip().lower())


class CancelTypesQuery(Editor):
    def cancel_find(self):
        self.text.insertPlainText(self.finder.what.text())
        super().cancel_find()


class WrapClears(Editor):
    def set_wrap(self, wraps):
        super().set_wrap(wraps)
        self.text.clear()


TEXT = [("main/text", "text")]
LAWS = {
    UndoLeavesASpace: gui.undo_restores(gui.type("main/text"), view=TEXT),
    PasteStrips: gui.cut_then_paste(view=TEXT),
    CancelTypesQuery: gui.cancel_changes_nothing("Edit > Find"),
    WrapClears: scripts.commute(gui.type("main/text", "a"), gui.toggle("Wrap")),
    FindNextStaysEnabled: gui.effect(
        [gui.type("what"), gui.key("what")],
        expect=lambda before, after, event: {("Find Next", "enabled"): after["what"]["text"] != ""},
    ),
}

FIND = gui.menu("Edit > Find")
OPPORTUNITY = [FIND, gui.type("what", "a"), gui.key("what", "Backspace"), gui.type("what", "b")]


def catching(fault, events, oracles):
    """The names of the oracles that see a fault, all judged from one run."""
    actual, expected = gui.qt(fault)(events), gui.qt(Editor)(events)
    assert not expected.blocked
    return {name for name, oracle in oracles.items() if not oracle.judge(actual, expected)}


@pytest.mark.parametrize(
    ("fault", "events", "levels", "procedures"),
    [
        (CapitalisesQuery, [FIND, gui.type("what", "a")], "123456", "12345"),
        (CapitalisesQuery, [FIND, gui.type("what", "a"), gui.click("Cancel")], "1236", "12345"),
        (FindNextStaysEnabled, OPPORTUNITY, "23", "234"),
        (MiscountsWords, [gui.type("text", " ")], "36", "45"),
        (MiscountsWords, [gui.menu("View > Statistics"), gui.type("text", " ")], "36", "345"),
    ],
)
def test_faults_separate_the_oracles(fault, events, levels, procedures):
    caught = catching(fault, events, {**gui.XIE_MEMON, **gui.BANERJEE})
    assert caught == {f"L{level}" for level in levels} | {
        name for name in gui.BANERJEE if name[-1] in procedures
    }


@pytest.mark.parametrize(
    ("fault", "shortest"), [(MiscountsWords, 2), (FindNextStaysEnabled, 4), (CapitalisesQuery, 2)]
)
def test_generated_sequences_find_each_fault(fault, shortest):
    (verdict,) = morph.check(
        gui.qt(fault, max_steps=15), relations.matches(gui.qt(Editor))
    ).values()
    assert verdict.status == "violated"
    assert len(verdict.witness.runs[0]["script"]) <= shortest


@morph.Engine(max_examples=8).holds(
    relations.matches(gui.qt(Editor)), gui.toggle_twice(), *LAWS.values()
)
def test_editor():
    return gui.qt(Editor, max_steps=15)


@pytest.mark.parametrize(("fault", "law"), [*LAWS.items(), (WrapClears, gui.toggle_twice())])
def test_each_law_catches_its_fault(fault, law):
    app = gui.qt(fault, max_steps=15)
    assert morph.Engine(shrink_calls=0).check(app, law)[law.name].status == "violated"

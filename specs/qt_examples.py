"""PySide6's own example applications, from the package pyside6-examples, unmodified."""

import importlib
import sys
from pathlib import Path

import PySide6
import pytest

import morph
from morph import gui, relations

EXAMPLES = Path(PySide6.__file__).parent / "examples" / "widgets"


def example(folder, *modules):
    """Import modules of an example, which expects its own folder on the path."""
    sys.path.insert(0, str(EXAMPLES / folder))
    try:
        return [importlib.import_module(module) for module in modules][-1]
    finally:
        sys.path.pop(0)


TextEdit = example("richtext/textedit", "textedit_rc", "textedit").TextEdit
SpreadSheet = example("itemviews/spreadsheet", "spreadsheet").SpreadSheet


def spreadsheet():
    return SpreadSheet(10, 6)


# Each example has crashes of its own. A check of anything else must step round them.
CRASHES = {
    TextEdit: gui.type("comboSize"),  # ValueError, once a size that is no number is entered
    spreadsheet: ["Sum", "Font"],
}


def test_the_spreadsheet_crashes_on_a_sum_of_nothing():
    (verdict,) = morph.check(gui.qt(spreadsheet), relations.matches(gui.qt(spreadsheet))).values()
    assert verdict.status == "crashed"
    assert verdict.witness.error.kind == "IndexError"
    assert verdict.witness.runs[0]["script"] == [gui.menu("main/Cell > Sum")]


def test_it_also_crashes_on_choosing_a_font():
    app = gui.qt(
        spreadsheet, operations=[gui.select("*"), gui.menu("Cell > *")], exclude="Sum", max_steps=15
    )
    (verdict,) = morph.check(app, relations.matches(gui.qt(spreadsheet))).values()
    assert verdict.witness.error.kind == "TypeError"
    assert [event.kind for event in verdict.witness.runs[0]["script"]][1:] == ["menu"]


@pytest.mark.parametrize("factory", CRASHES)
def test_an_example_matches_itself(factory):
    app = gui.qt(factory, exclude=CRASHES[factory], max_steps=20)
    morph.Engine(max_examples=10).check(app, relations.matches(gui.qt(factory))).raise_if_failed()


@morph.Engine(max_examples=6).holds(
    gui.undo_restores(gui.type("QTextEdit"), view=[("QTextEdit", "text")]),
    gui.cancel_changes_nothing(["Color", "Open"]),
    gui.toggle_twice(["Bold", "Italic"], view=[("QTextEdit", "text")]),
)
def test_textedit():
    return gui.qt(TextEdit, exclude=CRASHES[TextEdit], max_steps=10)

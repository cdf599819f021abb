"""PySide6's own example applications, from the package pyside6-examples, unmodified."""

import importlib
import sys
from pathlib import Path

import PySide6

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

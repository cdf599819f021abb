"""IDLE, the editor that comes with Python, under the Tk driver."""

import tkinter

import pytest

import morph
from morph import gui, relations

OTHER_PROGRAMS = "Run > *", "Python Docs", "Turtle Demo"


def editor():
    # Importing IDLE reads and creates ~/.idlerc, so that waits for the run's own empty home.
    from idlelib import macosx, pyshell
    from idlelib.editor import EditorWindow
    from idlelib.filelist import FileList

    root = tkinter.Tk()
    root.withdraw()
    macosx._tk_type = "other"
    pyshell.flist = FileList(root)  # as IDLE's own start-up does, for its browsers
    return EditorWindow(flist=pyshell.flist, root=root)


def idle(factory=editor, **options):
    # In Python 3.11.7 both of these raise AttributeError, as morph finds if it is let.
    crashes = "IDLE Doc", gui.key("canvas", "Alt+2")
    return gui.tk(factory, exclude=[*OTHER_PROGRAMS, *crashes], **options)


def forgetful_editor():
    """A seeded fault: Undo does nothing."""
    from idlelib.undo import UndoDelegator

    UndoDelegator.undo_event = lambda self, event: "break"
    return editor()


pytestmark = pytest.mark.needs("Xvfb", "xvfb")


def test_idle_matches_itself():
    app = idle()
    report = morph.Engine(max_examples=4).check(
        app, relations.matches(idle()), script=app.sequences()
    )
    report.raise_if_failed()


def test_replace_is_driven_through_its_dialog():
    events = [gui.type("main/text", "one two one"), gui.menu("Replace")]
    events += [gui.type("Replace Dialog/Find", "one"), gui.type("Replace with", "1")]
    trace = idle()([*events, gui.click("Replace All")])
    assert trace.states[-1]["main/text"]["text"] == "1 two 1"


def test_a_broken_undo_is_caught():
    events = morph.each([[gui.type("main/text", "a"), gui.menu("Undo")]])
    engine = morph.Engine(shrink_calls=0)
    report = engine.check(idle(forgetful_editor), relations.matches(idle()), script=events)
    assert [verdict.status for verdict in report.values()] == ["violated"]

"""IDLE, the editor that comes with Python, under the Tk driver."""

import tkinter

from morph import gui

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
    # Help > IDLE Doc raises AttributeError in Python 3.11.7, as morph finds if it is let.
    return gui.tk(factory, exclude=[*OTHER_PROGRAMS, "IDLE Doc"], **options)

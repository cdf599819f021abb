"""The Tkinter driver."""

from morph.gui._tk.driver import TkDriver

__all__ = ["TkDriver"]

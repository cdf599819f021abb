"""A widget by its Tcl path, since Tk's own dialogs have no Python objects."""

from __future__ import annotations

from tkinter import TclError
from typing import Any

import attrs


@attrs.frozen
class Widget:
    tcl: Any  # the interpreter: an application may make several roots
    path: str

    def __call__(self, *arguments: Any) -> Any:
        return self.tcl.call(self.path, *arguments)

    def __getitem__(self, option: str) -> str:
        """An option as text, which is empty if this class of widget lacks it."""
        try:
            return self.text("cget", f"-{option}")
        except TclError:
            return ""

    def text(self, *arguments: Any) -> str:
        return self.string(self(*arguments))

    def texts(self, *arguments: Any) -> tuple[str, ...]:
        return self.split(self(*arguments))

    def string(self, value: Any) -> str:
        """Tkinter turns whatever Tcl last used as a list into a tuple. This undoes it."""
        return str(self.tcl.call("format", "%s", value) if isinstance(value, tuple) else value)

    def split(self, value: Any) -> tuple[str, ...]:
        return tuple(map(self.string, self.tcl.splitlist(value)))

    def info(self, what: str) -> Any:
        return self.tcl.call("winfo", what, self.path)

    def wm(self, what: str, *arguments: str) -> str:
        return self.string(self.tcl.call("wm", what, self.path, *arguments))

    def at(self, path: Any) -> Widget:
        return Widget(self.tcl, str(path))

    def run(self, script: Any) -> None:
        """Evaluate a script as Tk would a callback's."""
        self.tcl.call("::morph::run", script)

    def variable(self, name: str) -> str | None:
        try:
            return self.string(self.tcl.globalgetvar(name))
        except TclError:
            return None

    def holds(self, other: Widget) -> bool:
        inside = self.path.rstrip(".") + "."
        return self.tcl is other.tcl and (other.path + ".").startswith(inside)

    def is_in_state(self, state: str) -> bool:
        try:
            return bool(self("instate", state))
        except TclError:  # it is not a themed widget
            return self["state"] == state

    @property
    def exists(self) -> bool:
        try:
            return bool(self.info("exists"))
        except TclError:  # its root has been destroyed
            return False

    @property
    def is_viewable(self) -> bool:
        return self.exists and bool(self.info("viewable"))

    @property
    def kind(self) -> str:
        return str(self.info("class"))

    @property
    def window(self) -> Widget:
        return self.at(self.info("toplevel"))

    @property
    def children(self) -> list[Widget]:
        """From the bottom of the stack to the top."""
        return [self.at(path) for path in self.tcl.splitlist(self.info("children"))]

    @property
    def size(self) -> tuple[int, int]:
        return self.info("width"), self.info("height")

    def bound(self, *tags: str) -> set[str]:
        """The event patterns that the application has bound, on this widget or on `tags`."""
        found = (self.tcl.call("bind", tag) for tag in tags or [self.path])
        return {pattern for patterns in found for pattern in self.split(patterns)}

"""Walk a window's widgets in the order in which they are laid out, and name them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from morph.gui._conventions import name_from, numbered
from morph.gui._tk import controls, menus
from morph.gui._tk.controls import Control
from morph.gui._tk.widget import Widget

FILE_DIALOGS = "TkFDialog", "TkChooseDir", "TkMotifFDialog"
_CAPTIONED = "field", "spin box", "drop-down", "slider"
_GENERATED = re.compile(r"!.*|\d+")


def windows_under(widget: Widget) -> Iterator[Widget]:
    kind = widget.kind
    if kind not in ("Menu", "ComboboxPopdown"):
        if widget.window == widget:
            yield widget
        for child in widget.children:
            yield from windows_under(child)


def contents(window: Widget) -> dict[str, Control]:
    """The window's controls by name. Each has the property "visible"."""
    shown = window.is_viewable
    found = list(_walk(window, shown))
    if window.kind in FILE_DIALOGS:  # the rest shows the machine, not the application
        found = [control for control in found if control.widget.path.endswith(".cancel")]
    elif window.kind == "TkColorDialog":
        found = [control for control in found if control.role != "canvas"]
    for entry in menus.entries(window.at(window["menu"])):
        entry.properties["visible"] = shown
        found.append(entry)
    return named(found)


def captions(contents: dict[str, Control]) -> Iterator[tuple[str, str]]:
    """Yield the name of each field that follows a label, with the label's text."""
    for (_, before), (name, control) in itertools.pairwise(contents.items()):
        if control.role in _CAPTIONED and before.role == "label" and before.label.strip():
            yield name, name_from(before.label)


def named(found: list[Control]) -> dict[str, Control]:
    names = [_name(control, before) for control, before in zip(found, [None, *found], strict=False)]
    # Hidden widgets are numbered last, so that hiding one and destroying it shift the same names.
    order = sorted(range(len(found)), key=lambda at: not found[at].properties["visible"])
    return dict(zip(numbered(names[at] for at in order), (found[at] for at in order), strict=True))


def _name(control: Control, before: Control | None) -> str:
    if control.role == "menu entry":
        return control.label
    own = control.widget.path.rpartition(".")[2]
    if not _GENERATED.fullmatch(own):
        return own
    label = "" if control.role == "label" else control.label
    is_captioned = control.role in _CAPTIONED and before is not None and before.role == "label"
    if not label and is_captioned and before and not before.widget["textvariable"]:
        label = before.label
    return name_from(label)[:60] or control.role


def _walk(parent: Widget, shown: bool) -> Iterator[Control]:
    children = [
        child for child in parent.children if child.window != child and child.kind != "Menu"
    ]
    hidden = _out_of_sight(children) if shown else set(children)
    for child in sorted(children, key=_place):
        if control := controls.read(child):
            is_menu = control.role == "menu button"
            for member in menus.opened_by(control) if is_menu else [control]:
                member.properties["visible"] = child not in hidden
                yield member
        yield from _walk(child, child not in hidden)


def _place(widget: Widget) -> tuple[int, ...]:
    manager = str(widget.info("manager"))
    if manager not in ("grid", "pack"):
        return (1 if manager else 2,)
    pairs = widget.split(widget.tcl.call(manager, "info", widget.path))
    options = dict(zip(pairs[::2], pairs[1::2], strict=True))
    if manager == "grid":
        return 0, int(options["-row"]), int(options["-column"])
    return 0, widget.split(widget.tcl.call("pack", "slaves", options["-in"])).index(widget.path)


def _out_of_sight(stack: list[Widget]) -> set[Widget]:
    """Those that are unmapped, or wholly under another, as pages switched by `tkraise` are."""
    hidden, covers = set(), list[tuple[int, int, int, int]]()
    for widget in reversed(stack):
        if not widget.info("ismapped"):
            hidden.add(widget)
            continue
        x, y, (width, height) = widget.info("x"), widget.info("y"), widget.size
        if any(a <= x and b <= y and x + width <= c and y + height <= d for a, b, c, d in covers):
            hidden.add(widget)
        covers.append((x, y, x + width, y + height))
    return hidden

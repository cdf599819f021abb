"""Menus, read and chosen from without being posted."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from morph.gui._conventions import name_from
from morph.gui._tk.controls import Control, call
from morph.gui._tk.widget import Widget


def entries(
    menu: Widget, trail: tuple[str, ...] = (), above: tuple[Widget, ...] = (), usable: bool = True
) -> Iterator[Control]:
    """A control for each entry, labelled like "Edit > Undo"."""
    if not menu.path or not menu.exists or menu in above:
        return
    if refresh := menu["postcommand"]:
        menu.run(refresh)
    last = menu.text("index", "end")
    for index in range(int(last) + 1 if last.isdigit() else 0):
        kind = menu.text("type", index)
        if kind in ("separator", "tearoff"):
            continue
        option = partial(menu.text, "entrycget", index)
        text = option("-label")
        path = (*trail, name_from(text) or "entry")
        enabled = usable and option("-state") != "disabled"
        if kind == "cascade":
            yield from entries(menu.at(option("-menu")), path, (*above, menu), enabled)
            continue
        properties = {"text": text, "enabled": enabled, "shortcut": option("-accelerator")}
        control = Control(menu, "menu entry", properties, label=" > ".join(path))
        if kind != "command":
            on = option("-onvalue" if kind == "checkbutton" else "-value")
            control.properties["checked"] = menu.variable(option("-variable")) == on
        if enabled:
            invoke = partial(call, menu, menu.path, "invoke", index)
            control.offer("toggle" if kind == "checkbutton" else "menu", None, invoke, text)
        yield control


def opened_by(button: Control) -> list[Control]:
    """A menu button and its entries, or one drop-down if it is an option menu."""
    widget = button.widget
    trail = (name_from(button.label) or "menu",)
    found = list(entries(widget.at(widget["menu"]), trail, usable=button.properties["enabled"]))
    if not widget["textvariable"]:
        return [button, *found]
    button.role, button.label = "drop-down", ""
    button.properties["items"] = tuple(entry.properties["text"] for entry in found)
    for index, entry in enumerate(found):
        for offer in entry.offers:
            button.offer("select", index, offer.gesture, offer.label)
    return [button]

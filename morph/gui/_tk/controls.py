"""What each class of widget shows, and what a user can do to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import attrs

from morph.gui._event import Argument
from morph.gui._tk.gestures import Gesture, Point, click, keys_among, middle, press, write
from morph.gui._tk.looks import looks, picture, style
from morph.gui._tk.widget import Widget

MOST_CHOICES = 200  # rows or items of one widget that events are offered for
_FIELD_KEYS = ["Enter", "Backspace", "Ctrl+A"]
_TEXT_KEYS = [*_FIELD_KEYS, "Shift+Left", "Home", "Ctrl+Z"]
_TAG_OPTIONS = "foreground", "background", "font", "underline", "overstrike", "elide", "justify"


@attrs.frozen
class Offer:
    kind: str
    value: Argument
    # For "type" and "key" it takes the text or the key, which a script may choose freely.
    gesture: Callable[..., Gesture]
    label: str = ""
    idle: bool = False


@attrs.define
class Control:
    """One reading of a widget. Classic and themed widgets of one role read alike."""

    widget: Widget
    role: str
    properties: dict[str, Any] = attrs.Factory(dict)
    offers: list[Offer] = attrs.Factory(list)
    label: str = ""
    aim: Callable[[], Point] | None = None  # where a double or right click goes

    def offer(
        self, kind: str, value: Argument, gesture: Callable[..., Gesture], label: str = ""
    ) -> None:
        self.offers.append(Offer(kind, value, gesture, label))

    def offer_keys(self, keys: list[str]) -> None:
        for key in keys:
            self.offer("key", key, partial(press, self.widget))


def read(widget: Widget) -> Control | None:
    """None for what only arranges or decorates other widgets."""
    kind = widget.kind
    bound = widget.bound()
    if kind in _READERS:
        control = _READERS[kind](widget)
    elif any("Button" in pattern for pattern in bound) and not kind.endswith("Scrollbar"):
        control = Control(widget, "area")
    else:
        return None
    disabled = widget.is_in_state("disabled")
    control.properties.update(looks(widget), enabled=not disabled)
    offer_bound(control, bound)
    if disabled:
        control.offers.clear()
    return control


def offer_bound(control: Control, bound: set[str]) -> None:
    """Offer the clicks and keys that the application listens for."""
    widget, aim = control.widget, control.aim or partial(middle, control.widget)
    is_clicked = bound & {"<Button-1>", "<ButtonRelease-1>", "<Button>", "<ButtonRelease>"}
    if not control.offers:
        plain_click = partial(click, widget)
        control.offers.append(Offer("click", None, plain_click, control.label, not is_clicked))
    if bound & {"<Double-Button-1>", "<Double-ButtonRelease-1>", "<Double-Button>"}:
        control.offer("double_click", None, lambda: click(widget, aim(), times=2), control.label)
    if bound & {"<Button-3>", "<ButtonRelease-3>"}:
        control.offer("click", "right", lambda: click(widget, aim(), button=3))
    control.offer_keys(keys_among(bound))


def call(widget: Widget, *command: Any) -> Gesture:
    widget.run(command)
    yield


def _caption(widget: Widget) -> str:
    # A themed widget's -text lags behind its variable when that is set before it is made.
    name = widget["textvariable"]
    return (widget.variable(name) or "") if name else widget["text"]


def _label(widget: Widget, role: str = "label") -> Control:
    text = _caption(widget)
    image = picture(widget, widget["image"]) or widget["bitmap"] or None
    return Control(widget, role, {"text": text, "image": image}, label=text)


def _button(widget: Widget) -> Control:
    control = _label(widget, "button")
    control.offer("click", None, partial(click, widget), control.label)
    return control


def _choice(widget: Widget, role: str, kind: str, option: str) -> Control:
    control = _label(widget, role)
    if widget.kind.startswith("T"):
        checked = bool(widget("instate", "selected"))
    else:
        checked = widget.variable(widget["variable"]) == widget[option]
    control.properties["checked"] = checked
    control.offer(kind, None, partial(click, widget), control.label)
    return control


def _field(widget: Widget, role: str = "field") -> Control:
    text, selection = widget.text("get"), ""
    if widget("selection", "present"):
        selection = text[int(widget("index", "sel.first")) : int(widget("index", "sel.last"))]
    properties = {"text": text, "selection": selection, "cursor": int(widget("index", "insert"))}
    locked = widget.is_in_state("readonly")
    control = Control(widget, role, properties | {"editable": not locked})
    if widget["show"]:
        control.properties["masked"] = True
    if not locked:
        control.offer("type", None, partial(write, widget))
        control.offer_keys(_FIELD_KEYS)
    return control


def _spinbox(widget: Widget) -> Control:
    control = _field(widget, "spin box")
    control.offer_keys(["Up", "Down"])
    return control


def _combobox(widget: Widget) -> Control:
    if refresh := widget["postcommand"]:
        widget.run(refresh)
    control = _field(widget, "drop-down")
    control.properties["items"] = items = widget.texts("cget", "-values")

    def choose(index: int) -> Gesture:
        yield from call(widget, "focus", widget.path)
        yield from call(widget, "::morph::real_update")
        yield from call(widget, "ttk::combobox::SelectEntry", widget.path, index)

    for index, item in enumerate(items[:MOST_CHOICES]):
        control.offer("select", index, partial(choose, index), item)
    return control


def _text(widget: Widget) -> Control:
    ends = widget.texts("tag", "ranges", "sel")
    styles = []
    for tag in widget.texts("tag", "names"):
        if tag != "sel" and (places := widget.texts("tag", "ranges", tag)):
            given = {name: widget.text("tag", "cget", tag, f"-{name}") for name in _TAG_OPTIONS}
            look = ", ".join(f"{k} {style(widget, k, v)}" for k, v in given.items() if v)
            styles += [
                (*span, look) for span in zip(places[::2], places[1::2], strict=True) if look
            ]
    properties = {
        "text": widget.text("get", "1.0", "end-1c"),
        "selection": widget.text("get", ends[0], ends[-1]) if ends else "",
        "cursor": len(widget.text("get", "1.0", "insert")),
        "styles": tuple(sorted(styles)),
        "wrap": widget["wrap"],
    }
    control = Control(widget, "text area", properties)
    control.offer("type", None, partial(write, widget))
    control.offer_keys(_TEXT_KEYS)
    return control


def _listbox(widget: Widget) -> Control:
    items = widget.texts("get", 0, "end")
    selected = tuple(map(int, widget.texts("curselection")))
    colours = tuple(
        (index, option, style(widget, option, value))
        for index in range(min(len(items), MOST_CHOICES))
        for option in ("foreground", "background")
        if (value := widget.text("itemcget", index, f"-{option}"))
    )

    def place(index: int) -> Point:
        widget("see", index)
        return _inside(widget, widget.texts("bbox", index))

    control = Control(widget, "list", {"items": items, "selected": selected, "styles": colours})
    control.aim = partial(place, selected[0] if selected else 0)
    for index, item in enumerate(items[:MOST_CHOICES]):
        control.offer("select", index, partial(_click_at, widget, place, index), item)
    return control


def _treeview(widget: Widget) -> Control:
    def rows(parent: str, depth: int, shown: bool) -> Iterator[tuple[str, int, bool]]:
        for row in widget.texts("children", parent):
            yield row, depth, shown
            yield from rows(row, depth + 1, shown and is_open(row))

    def is_open(row: str) -> bool:
        return bool(widget.tcl.getboolean(widget("item", row, "-open")))

    def place(row: str) -> Point:
        widget("see", row)
        widget.tcl.call("::morph::real_update", "idletasks")
        x, y = _inside(widget, widget.texts("bbox", row))
        # A click on the mark at the start of a row would fold it.
        while "indicator" in widget.text("identify", "element", x, y):
            x += 10
        return x, y

    show = widget.texts("cget", "-show")
    columns = widget.texts("cget", "-displaycolumns")
    columns = widget.texts("cget", "-columns") if columns == ("#all",) else columns
    headed = (("#0",) if "tree" in show else ()) + columns if "headings" in show else ()
    control = Control(widget, "table")
    chosen, found, items = widget.texts("selection"), list(rows("", 0, True)), []
    for index, (row, depth, shown) in enumerate(found):
        cells = [widget.text("set", row, column) for column in columns]
        if "tree" in show:
            cells.insert(0, "  " * depth + widget.text("item", row, "-text"))
        items.append(tuple(cells))
        if shown and index < MOST_CHOICES:
            label = "".join(cells[:1]).strip()
            control.offer("select", index, partial(_click_at, widget, place, row), label)
            if "tree" in show and widget.texts("children", row):
                fold = "ttk::treeview::Toggle", widget.path, row
                control.offer("toggle", index, partial(call, widget, *fold))
    headings = tuple(widget.text("heading", column, "-text") for column in headed)
    for column, heading in zip(headed, headings, strict=True):
        if command := widget.text("heading", column, "-command"):
            control.offer("click", heading, partial(call, widget, "eval", command), heading)
    control.properties = {
        "headings": headings,
        "items": tuple(items),
        "selected": tuple(at for at, (row, _, _) in enumerate(found) if row in chosen),
        "folded": tuple(at for at, (_, _, shown) in enumerate(found) if not shown),
    }
    if found:
        control.aim = partial(place, chosen[0] if chosen else found[0][0])
    return control


def _notebook(widget: Widget) -> Control:
    tabs = [tab for tab in widget.texts("tabs") if widget.text("tab", tab, "-state") != "hidden"]
    items = tuple(widget.text("tab", tab, "-text") for tab in tabs)
    selected = tuple(at for at, tab in enumerate(tabs) if tab == widget.text("select"))
    control = Control(widget, "tabs", {"items": items, "selected": selected})
    for index, tab in enumerate(tabs):
        if widget.text("tab", tab, "-state") == "normal":
            choose = partial(call, widget, "ttk::notebook::ActivateTab", widget.path, tab)
            control.offer("select", index, choose, items[index])
    return control


def _scale(widget: Widget) -> Control:
    low, high = float(widget["from"]), float(widget["to"])

    def slide(value: float) -> Gesture:
        yield from call(widget, widget.path, "set", value)
        yield from call(widget, "event", "generate", widget.path, "<ButtonRelease-1>")

    properties = {"value": float(widget.text("get")), "range": (low, high)}
    control = Control(widget, "slider", properties, label=widget["label"])
    for tenth in range(11):
        value = low + (high - low) * tenth / 10
        control.offer("select", tenth, partial(slide, value), f"{value:g}")
    return control


def _progress(widget: Widget) -> Control:
    value = float(widget["value"] or 0) if widget["mode"] == "determinate" else None
    return Control(widget, "progress", {"value": value, "range": (0.0, float(widget["maximum"]))})


def _canvas(widget: Widget) -> Control:
    def option(item: str, name: str) -> str:
        return widget.text("itemcget", item, f"-{name}")

    items, targets = [], []
    for item in widget.texts("find", "all"):
        shape = widget.text("type", item)
        if shape == "window" or option(item, "state") == "hidden":
            continue
        names = {"text": ["text", "fill"], "line": ["fill"], "image": [], "bitmap": []}
        given = [(name, option(item, name)) for name in names.get(shape, ["fill", "outline"])]
        shown: list[Any] = [value and style(widget, name, value) for name, value in given]
        shown += [picture(widget, option(item, "image"))] if shape == "image" else []
        items.append(
            (shape, *shown, tuple(round(float(x), 1) for x in widget.texts("coords", item)))
        )
        tags = [tag for tag in widget.texts("gettags", item) if not tag.isdigit()]
        if any(widget("bind", tag) for tag in (item, "all", *tags)):
            targets += [box] if (box := widget.texts("bbox", item)) else []
    control = Control(widget, "canvas", {"items": tuple(items)})
    left, top = (round(float(widget.text(axis, 0))) for axis in ("canvasx", "canvasy"))
    points = [
        ((int(x0) + int(x1)) // 2 - left, (int(y0) + int(y1)) // 2 - top)
        for x0, y0, x1, y1 in targets[:MOST_CHOICES]
    ]
    width, height = widget.size
    bound = widget.bound()
    if bound & {"<Button-1>", "<ButtonRelease-1>", "<Button>", "<B1-Motion>"}:
        points += [
            (width * x // 10, height * y // 10) for y in (1, 3, 5, 7, 9) for x in (1, 3, 5, 7, 9)
        ]
    for x, y in points:
        if 0 <= x < width and 0 <= y < height:
            control.offer("click", (x, y), partial(click, widget, (x, y)))
            if "<B1-Motion>" in bound:
                end = x + 20, y + 10
                control.offer("click", (x, y, *end), partial(click, widget, (x, y), to=end))
    return control


def _click_at(widget: Widget, place: Callable[[Any], Point], item: Any) -> Gesture:
    return click(widget, place(item))


def _inside(widget: Widget, box: tuple[str, ...]) -> Point:
    if not box:
        return middle(widget)
    x, y, width, height = map(int, box)
    return max(x, 0) + min(width // 2, 12), y + height // 2


_CLASSIC: dict[str, Callable[[Widget], Control]] = {
    "Label": _label,
    "Labelframe": partial(_label, role="group"),
    "Button": _button,
    "Menubutton": partial(_label, role="menu button"),
    "Checkbutton": partial(_choice, role="check box", kind="toggle", option="onvalue"),
    "Radiobutton": partial(_choice, role="radio button", kind="click", option="value"),
    "Entry": _field,
    "Spinbox": _spinbox,
    "Scale": _scale,
}
_READERS = {
    **_CLASSIC,
    **{f"T{kind}": reader for kind, reader in _CLASSIC.items()},
    "Message": _label,
    "Text": _text,
    "Listbox": _listbox,
    "Canvas": _canvas,
    "TCombobox": _combobox,
    "Treeview": _treeview,
    "TNotebook": _notebook,
    "TProgressbar": _progress,
}

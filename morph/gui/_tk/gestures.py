"""Mouse and keyboard input as X events, so that class bindings and the application's both run."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from morph import UsageError
from morph.gui._tk.widget import Widget

Point = tuple[int, int]
# A gesture yields after each X event. It is dropped there if that event opened a modal dialog.
Gesture = Iterator[None]

_MODIFIERS = {"Ctrl": "Control", "Alt": "Alt", "Shift": "Shift"}
_KEYSYMS = {
    "Enter": "Return",
    "Backspace": "BackSpace",
    "PageUp": "Prior",
    "PageDown": "Next",
    "Space": "space",
}
_KEY_PATTERN = re.compile(r"<((?:(?:Control|Alt|Shift)-)*)Key(?:Release)?-(\w+)>|([^<])")
_moments = itertools.count(1000, 1000)  # far enough apart not to make double clicks


def middle(widget: Widget) -> Point:
    width, height = widget.size
    return width // 2, height // 2


def click(
    widget: Widget,
    point: Point | None = None,
    *,
    button: int = 1,
    times: int = 1,
    to: Point | None = None,
) -> Gesture:
    point = point or middle(widget)
    held = 0x80 << button
    events = [("<Enter>", point, 0), ("<Motion>", point, 0)]
    for _ in range(times):
        events.append((f"<ButtonPress-{button}>", point, 0))
        events += [("<Motion>", to, held)] if to else []
        events.append((f"<ButtonRelease-{button}>", to or point, held))
    moment = next(_moments)
    left, top = widget.info("rootx"), widget.info("rooty")
    try:
        for pattern, (x, y), state in events:
            place = "-x", x, "-y", y, "-rootx", left + x, "-rooty", top + y
            yield from _generate(widget, pattern, *place, "-state", state, "-time", moment)
    finally:  # also if the gesture is dropped, or a tooltip or a highlight would stay
        next(_generate(widget, "<Leave>", "-time", moment))


def press(widget: Widget, keys: str) -> Gesture:
    *modifiers, key = re.split(r"\+(?=.)", keys)
    if unknown := set(modifiers) - set(_MODIFIERS):
        raise UsageError(f"{keys!r} has {unknown.pop()!r}, which is none of {list(_MODIFIERS)}.")
    if len(key) == 1 and modifiers:
        key = key.upper() if "Shift" in modifiers else key.lower()
    prefix = "".join(f"{_MODIFIERS[modifier]}-" for modifier in modifiers)
    # On X11 Ctrl+A moves to the start of the line, but a script means what it does elsewhere.
    if keys == "Ctrl+A" and "<Control-Key-a>" not in widget.bound(widget.path, "all"):
        yield from _generate(widget, "<<SelectAll>>")
        if "<Control-Key-a>" not in widget.bound(widget.window.path):
            return
    keysym = _keysym(key) if len(key) == 1 else _KEYSYMS.get(key, key)
    if widget.tcl.call("catch", ("bind", "morph", f"<Key-{keysym}>", "#")):
        raise UsageError(f"Tk knows no key {key!r}. Use a name such as 'Enter', 'F5' or 'Left'.")
    for action in ("KeyPress", "KeyRelease"):
        yield from _generate(widget, f"<{prefix}{action}-{keysym}>", "-time", next(_moments))


def write(widget: Widget, text: str) -> Gesture:
    for character in text:
        if character in "\n\t":
            yield from press(widget, "Enter" if character == "\n" else "Tab")
        elif " " <= character <= "~":
            yield from press(widget, character)
        elif widget.exists:  # it is not on the keyboard, so do as an input method would
            insert = {"Text": "tk::TextInsert", "Entry": "tk::EntryInsert"}
            insert["Spinbox"] = insert["Entry"]
            widget.run((insert.get(widget.kind, "ttk::entry::Insert"), widget.path, character))
            yield from _generate(widget, "<KeyRelease-Shift_L>")


def keys_among(patterns: set[str]) -> list[str]:
    """The keys that some event patterns listen for, by the names that `press` takes."""
    names = {tk: ours for ours, tk in (_MODIFIERS | _KEYSYMS).items()}
    found = []
    for match in filter(None, map(_KEY_PATTERN.fullmatch, sorted(patterns))):
        modifiers, key = (match[1] or "").split("-")[:-1], match[2] or match[3]
        if len(key) == 1 and modifiers:
            modifiers += ["Shift"] if key.isupper() and "Shift" not in modifiers else []
            key = key.upper()
        if not re.match(r"KP_|.*_[LR]$|.*Tab$", key):
            found.append("+".join(names.get(part, part) for part in [*modifiers, key]))
    if patterns & {"<Key>", "<KeyRelease>"}:
        found += ["a", "1", "2", "+", "Enter", "Escape", "Left", "Right", "Up", "Down"]
    return found


def _keysym(character: str) -> str:
    return character if character.isascii() and character.isalnum() else f"U{ord(character):04X}"


def _generate(widget: Widget, pattern: str, *options: object) -> Gesture:
    if widget.exists:
        widget.tcl.call("event", "generate", widget.path, pattern, *options)
    yield

"""Events, and the patterns by which scripts and options name them."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any

import attrs

from morph import UsageError
from morph.extend.text import describe
from morph.extend.values import register_spelling
from morph.gui._passwords import concealed, password, tag_of
from morph.scripts import MARK, Step, step, steps_of

KINDS = (
    *("click", "double_click", "type", "select", "toggle", "menu", "key", "close"),
    *("hover", "wait", "scroll", "drag", "upload"),
)
# In a script only: whichever of the kinds the widget takes.
USE = "use"
# What generated events type. Nobody's password is one of these.
TEXTS = ("a", "ab", "Ab", "a b a", "hello world", "0", "1", "2", "7", "42", "-3", "2.5", " ", "é")
Argument = str | int | tuple[int, ...] | None
_PASSWORD_FIELD = re.compile(r"pass(word|phrase|wd)[\W\d]*$", re.I)


def _argument(value: Any) -> Any:
    if isinstance(value, Enum) and isinstance(value, str | int):
        return value.value
    return tuple(value) if isinstance(value, list) else value


@attrs.frozen(repr=False, cache_hash=True)
class Event:
    """One thing that a user does to one widget.

    `widget` is "window/name", or "window" for the window itself. `label` is what the user reads
    on the widget or on the chosen item; it is no part of the event's identity. An `idle` event
    is legal in a script, but is never generated.
    """

    kind: str
    widget: str
    value: Argument = attrs.field(default=None, converter=_argument)
    label: str = attrs.field(default="", eq=False, kw_only=True)
    idle: bool = attrs.field(default=False, eq=False, kw_only=True)
    # It comes from a trace, so a replay must not take its name for a pattern and find a namesake.
    _exact: bool = attrs.field(default=False, eq=False, kw_only=True, alias="_exact")
    # Other whole names of the widget, such as a field's label.
    _aliases: tuple[str, ...] = attrs.field(default=(), eq=False, kw_only=True, alias="_aliases")

    def __attrs_post_init__(self) -> None:
        if self.kind not in (*KINDS, USE):
            raise UsageError(f"{describe(self.kind)} is no kind of event. Use one of {KINDS}.")
        if not isinstance(self.widget, str) or not self.widget:
            raise UsageError(f"{self.kind}() takes a widget's name, not {describe(self.widget)}.")
        if not isinstance(self.value, str | int | tuple | None):
            raise UsageError(f"{self.kind}() takes text or an index, not {describe(self.value)}.")

    @property
    def window(self) -> str:
        return self.widget.partition("/")[0]

    @property
    def action(self) -> tuple[str, str]:
        """The event without its value: the unit of coverage, and a node of the event-flow graph."""
        return self.kind, self.widget

    @property
    def _arguments(self) -> list[Any]:
        """The widget and the value, as they may be shown."""
        value = concealed(self.value) if self.kind in ("type", USE) else self.value
        return [self.widget] if value is None else [self.widget, value]

    @property
    def _in_a_name(self) -> Event:
        """This event for a relation's name, which is made before any run can know a password."""
        if self.kind in ("type", USE) and isinstance(self.value, str) and self.value not in TEXTS:
            return attrs.evolve(self, value=f"#{tag_of(self.value)}")
        return self

    def __repr__(self) -> str:
        value = "" if self.value is None else f", {self._arguments[1]!r}"
        if self.kind == USE:
            return f"{self.widget}({value[2:]})"
        return f"{self.kind}({self.widget!r}{value})"


def click(widget: str) -> Event:
    """Press a button or follow a link."""
    return Event("click", widget)


def double_click(widget: str) -> Event:
    """Double-click a widget, or the current item of a list or table."""
    return Event("double_click", widget)


def hover(widget: str) -> Event:
    """Move the mouse over a widget."""
    return Event("hover", widget)


def wait(window: str = "main") -> Event:
    """Let the application's pending timers run."""
    return Event("wait", window)


def type(widget: str, text: str | None = None) -> Event:
    """Type at the cursor of a text field, or into the current cell of a table."""
    # A run notices any password field, but a report may be made without getting that far.
    if isinstance(text, str) and len(text) > 2 and _PASSWORD_FIELD.search(str(widget)):
        text = password(text)
    return Event("type", widget, text)


def select(widget: str, item: Argument = None) -> Event:
    """Choose an item, tab or cell, by its index or its text."""
    return Event("select", widget, item)


def toggle(widget: str) -> Event:
    """Flip a check box, or a button or menu entry that works like one."""
    return Event("toggle", widget)


def menu(entry: str) -> Event:
    """Choose a menu entry, such as "Edit > Undo" or just "Undo"."""
    return Event("menu", entry)


def key(widget: str, keys: str | None = None) -> Event:
    """Press a key, such as "Enter" or "Ctrl+A", with the focus on a widget."""
    return Event("key", widget, keys)


def close(window: str) -> Event:
    """Close a window from its title bar."""
    return Event("close", window)


def scroll(widget: str = "main", percent: int | None = 100) -> Event:
    """Scroll a page, or the box that holds a widget, to a percentage of the way down."""
    return Event("scroll", widget, percent)


def drag(widget: str, onto: str | None = None) -> Event:
    """Drag a widget of a page, and drop it on another."""
    return Event("drag", widget, onto)


def upload(widget: str, file: str | None = None) -> Event:
    """Give a page's file chooser one of the application's `files`, by its name without folders."""
    return Event("upload", widget, file)


# A name, an event (whose missing value stands for any), or a test of an event.
Pattern = str | Event | Callable[[Event], Any]


def plain(label: str) -> str:
    """A label without its mnemonic mark, shortcut and trailing dots or colon."""
    text = re.sub(r"&(.)", r"\1", label.partition("\t")[0])
    return " ".join(text.split()).rstrip(".…: ")


@functools.lru_cache(maxsize=65536)
def names(pattern: str, widget: str) -> bool:
    """Whether a pattern is a widget's whole name or its last parts. `*` stands for any text."""
    wanted = re.escape(pattern.rstrip(".…: ") or pattern).replace(r"\*", ".*")
    wanted = re.sub(r"(\\ )?\\#(?=\d)", " ?#", wanted)  # Qt's "OK#2" is the others' "OK #2"
    if "/" in pattern:  # "window/entry" may leave out the menus between the two
        wanted = wanted.replace("/", "/(.* > )?", 1)
    return re.fullmatch(rf"(.*(/| > ))?{wanted}[.…: ]*", widget, re.I | re.S) is not None


def fits(pattern: Pattern, event: Event) -> bool:
    if isinstance(pattern, str):
        return names(pattern, event.widget) or _is_labelled(pattern, event)
    if not isinstance(pattern, Event):
        return bool(pattern(event))
    return (
        pattern.kind == event.kind
        and (names(pattern.widget, event.widget) or _is_labelled(pattern.widget, event))
        and (
            pattern.value in (None, event.value)
            or (event.kind == "select" and pattern.value == event.label)
            or (event.kind == "drag" and names(str(pattern.value), str(event.value)))
        )
    )


def _is_labelled(pattern: str, event: Event) -> bool:
    has_own_label = event.label and event.kind in ("click", "toggle", "menu", "drag")
    own = [f"{event.window}/{event.label}"] if has_own_label else []
    return any(names(pattern, name) for name in (*own, *event._aliases))


def exact(event: Event) -> Event:
    return event if event._exact else attrs.evolve(event, _exact=True)


def resolved(wanted: Event, offered: Iterable[Event]) -> Event | None:
    """The legal event that a script means, if there is one."""
    if wanted.kind == USE:
        return _used(wanted, list(offered))
    is_free = wanted.kind in ("type", "key") and wanted.value is not None
    if is_free:  # any text or key will do, on a widget that takes some
        kinds = ("type",) if wanted.kind == "type" else ("type", "key")
        offered = [
            Event(wanted.kind, event.widget, wanted.value, _aliases=event._aliases)
            for event in offered
            if event.kind in kinds
        ]
    else:
        offered = list(offered)
    if wanted in offered:
        return offered[offered.index(wanted)]
    if wanted._exact:
        renamed = (event for event in offered if wanted.widget in event._aliases)
        return next((e for e in renamed if (e.kind, e.value) == (wanted.kind, wanted.value)), None)
    found = list(dict.fromkeys(event for event in offered if fits(wanted, event)))
    found = [event for event in found if names(wanted.widget, event.widget)] or found
    if len(widgets := dict.fromkeys(event.widget for event in found)) > 1:
        raise UsageError(
            f"{wanted._in_a_name!r} could mean any of {list(widgets)}. Give the whole name."
        )
    return found[0] if found else None


def legal_there(offered: Iterable[Event]) -> str:
    """Return a sentence that lists what could have been played."""
    legal = list(dict.fromkeys(Event(*event.action) for event in offered if not event.idle))
    return f"Legal there: {describe(legal, 1000)}"


def _used(wanted: Event, offered: list[Event]) -> Event | None:
    """Return the event that presses the widget or, given a value, enters that."""
    kinds = ("click", "toggle", "menu") if wanted.value is None else ("select", "type")
    for kind in kinds:
        value = str(wanted.value) if kind == "type" else wanted.value
        for name in (wanted.widget, wanted.widget.replace("_", " ")):
            if (event := resolved(Event(kind, name, value), offered)) is not None:
                return event
    return None


def patterns(given: Any, option: str) -> tuple[Pattern, ...]:
    """One pattern or several, checked."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    found = tuple(given) if is_many else (given,)
    for pattern in found:
        if not (isinstance(pattern, str | Event) or callable(pattern)) or pattern == "":
            raise UsageError(
                f"{option} takes names of widgets, events or functions of an event, "
                f"not {describe(pattern)}."
            )
    return found


def checked_events(given: Any, owner: str) -> list[Event]:
    """Return the events of a script in any of its forms."""
    is_script = callable(given) or (isinstance(given, Iterable) and not isinstance(given, str))
    steps: list[Any] = steps_of(given) if is_script else [None]
    if not all(isinstance(step, Event | Step) and step is not MARK for step in steps):
        raise UsageError(
            f'{owner} takes a list of events, such as [gui.click("OK")], not {describe(given)}.'
        )
    return [step if isinstance(step, Event) else _event_of(step) for step in steps]


def _event_of(step: Step) -> Event:
    """Read `click("OK")` as that event, and any other step as the use of a widget of its name."""
    is_event = step.name in KINDS and bool(step.args or step.name == "wait")
    if step.name in ("scroll", "drag", "upload") and len(step.args) < 2:
        is_event = False  # a widget may have such a name
    if step.named or len(step.args) > (2 if is_event else 1):
        raise UsageError(f"{step!r} is no event. Give a widget's name, and at most one value.")
    if is_event:
        return Event(step.name, *(step.args or ["main"]))
    return Event(USE, step.name, *step.args)


def _spelled(event: Event) -> tuple[Callable[..., Any], list[Any]]:
    if event.kind == "click" and event.value is not None:  # click() takes no value
        return Event, [event.kind, *event._arguments]
    return (step if event.kind == USE else globals()[event.kind]), event._arguments


register_spelling(Event, _spelled)

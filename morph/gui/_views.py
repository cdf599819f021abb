"""Views: the parts of a state that a relation compares."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from morph import UsageError
from morph.extend.text import describe
from morph.gui._state import Selector, State, selectors

# A function of a state, "all", or the triples to keep.
View = Callable[[State], Any] | str | Sequence[Selector]
_ENTERED = ("checked", "items", "value", "cell[")
_SHOWN = ("text", "title", "path", "status", "image", "pixels")
_MESSAGE = re.compile(r"[/ ]messages( \d+)?( > |$)")


def contents(state: State) -> State:
    """Return the default view: what a user has entered or chosen in the visible windows."""
    fields = {w for w, known in state.widgets() if known.keys() & {"cursor", "editable", "items"}}
    return state.where(
        lambda widget, name: (
            state.is_visible(widget.partition("/")[0])
            and (name.startswith(_ENTERED) or (name == "text" and widget in fields))
        )
    )


def shown(state: State) -> State:
    """Return the default view, with all other text and pictures that can be seen."""
    entered = {triple[:2] for triple in contents(state)}
    seen = {
        widget
        for widget, known in state.widgets()
        if known.get("visible", True) and state.is_visible(widget.partition("/")[0])
    }
    return state.where(lambda *key: key in entered or (key[0] in seen and key[1] in _SHOWN))


def is_message(widget: str) -> bool:
    """Return whether a widget is part of a page's flash messages."""
    return _MESSAGE.search(widget) is not None


def selectors_of(view: View | None) -> tuple[Selector, ...]:
    """Return the entries of a view that is given as a list."""
    return () if view is None or callable(view) or view == "all" else selectors(view, "view")


def view_function(view: View | None) -> Callable[[State], Any]:
    """Return a view in any of its forms as a function of a state."""
    if view is None:
        return contents
    if callable(view):
        takes(view, "view", "state")
        return view
    if view == "all":
        return shown
    kept = selectors_of(view)
    return lambda state: state.where(
        lambda *key: any(state._selects(selector, *key) for selector in kept)
    )


def takes(function: Any, option: str, *arguments: str) -> None:
    """Refuse a callback that cannot take these arguments."""
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        raise UsageError(
            f"{option} takes a function of ({', '.join(arguments)}), not {describe(function)}."
        ) from None
    except ValueError:  # some built-in functions have no signature
        pass

"""Keep generated events from quitting, printing, and touching the user's files."""

from __future__ import annotations

import re

from morph.gui._event import Event

_RISKY_WORDS = re.compile(
    r"(?<![a-z])(quit|exit|print|save|export|write|overwrite|download|upload)(?![a-z])"
)
_RISKY_KEYS = re.compile(r"(ctrl|meta)\+(shift\+|alt\+)*[spqw]|alt\+f4", re.I)


def is_risky(event: Event) -> bool:
    """Whether an event looks like a command to quit, print or write a file."""
    if event.kind == "key":  # its label is that of the button which the key would press
        text = event.label
        if _RISKY_KEYS.fullmatch(str(event.value)):
            return True
    elif event.kind in ("click", "double_click", "menu"):
        text = f"{event.widget.partition('/')[2]} {event.label}"
    else:
        return False
    words = re.sub(r"([a-z])([A-Z])", r"\1 \2", text).lower()
    return _RISKY_WORDS.search(words.replace("don't save", "")) is not None

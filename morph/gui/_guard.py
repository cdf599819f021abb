"""Keep generated events from quitting, printing, and touching the user's files."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

from morph.gui._event import Event

_RISKY_WORDS = re.compile(
    r"(?<![a-z])(quit|exit|print|save|export|write|overwrite|download|upload)(?![a-z])"
)
_RISKY_KEYS = re.compile(r"(ctrl|meta)\+(shift\+|alt\+)*[spqw]|alt\+f4", re.I)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events that change files, each with the places of its paths.
_CHANGES = {
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.mkdir": (0,),
    "os.truncate": (0,),
    "os.chmod": (0,),
    "os.rename": (0, 1),
    "os.link": (1,),
    "os.symlink": (1,),
    "shutil.rmtree": (0,),
    "sqlite3.connect": (0,),
}
_LAUNCHES = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "webbrowser.open")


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


def watch(writable: Sequence[str], stop_at: Callable[[str], None]) -> None:
    """Call `stop_at` just before Python code starts a program or changes a file elsewhere.

    This lasts as long as the process, and does not see what C code does.
    """
    roots = tuple(os.path.join(os.path.realpath(root), "") for root in (*writable, "/dev"))

    def hook(name: str, arguments: tuple[Any, ...]) -> None:
        if name in _LAUNCHES:
            stop_at(f"start {arguments[0]!r}")
        places = (0,) if name == "open" and arguments[2] & _WRITING else _CHANGES.get(name, ())
        for place in places:
            if not isinstance(arguments[place], int):
                path = os.path.realpath(os.fsdecode(arguments[place]))
                if not os.path.join(path, "").startswith(roots):
                    stop_at(f"change {path}")

    sys.addaudithook(hook)

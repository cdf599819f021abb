"""A run that ended badly."""

from __future__ import annotations

import traceback
from typing import Any

from morph.gui._state import Trace


class Crash(Exception):
    """The application raised, hung or died. The last of `trace.events` is the one to blame.

    Its class bears the name of what was raised, so that shrinking keeps to one kind of crash.
    """

    __module__ = "morph.gui"
    trace: Trace
    _detail: str

    def __reduce__(self) -> tuple[Any, ...]:
        return crash, (type(self).__name__, self._detail, self.trace)


def crash(kind: str, detail: str, trace: Trace) -> Crash:
    message, _, rest = detail.partition("\n")
    lines = [f"{number}. {event!r}" for number, event in enumerate(trace.events, start=1)]
    when = "at the last of these events:" if lines else "as the application started"
    error: Crash = type(kind, (Crash,), {"__module__": "morph.gui"})(
        "\n".join(filter(None, [message, when, *lines, rest]))
    )
    error.trace, error._detail = trace, detail
    return error


def own_frames(error: BaseException) -> list[Any]:
    """The frames of a traceback that are the application's, with their line numbers."""
    return [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not str(frame.f_globals.get("__name__")).startswith("morph.")
    ]


def detail_of(error: BaseException) -> str:
    """An exception's message, and the application's part of its traceback."""
    frames = own_frames(error) or list(traceback.walk_tb(error.__traceback__))
    stack = traceback.StackSummary.extract(iter(frames[-4:])).format()
    lines = [str(error), *getattr(error, "__notes__", ()), *"".join(stack).splitlines()]
    return "\n".join([lines[0], *(line for line in lines[1:] if line.strip(" ^~"))])

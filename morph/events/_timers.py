"""Pending timers and tasks, and where in the user's code they stand."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from types import CodeType, FrameType
from typing import Any

import attrs

_MACHINERY = frozenset(
    "asyncio concurrent contextlib logging queue sched selectors simpy threading morph".split()  # noqa: SIM905
)


def is_machinery(module: Any) -> bool:
    return str(module).partition(".")[0] in _MACHINERY


def own_frames(frame: FrameType | None) -> list[FrameType]:
    """The user's frames from this one outwards."""
    frames = []
    while frame is not None:
        if not is_machinery(frame.f_globals.get("__name__")):
            frames.append(frame)
        frame = frame.f_back
    return frames


@attrs.frozen(eq=False)
class Timer:
    """Something that will happen at the virtual time `due`."""

    due: float
    frames: list[FrameType]
    # The code and line of each frame when the timer was set, innermost first.
    site: tuple[tuple[CodeType, int], ...]
    # Whether it only bounds a wait for the next item of a queue.
    awaits_input: bool = False

    @classmethod
    def at(
        cls, due: float, frames: list[FrameType], callback: Any = None, awaits_input: bool = False
    ) -> Timer:
        while isinstance(callback, functools.partial):
            callback = callback.func
        code = getattr(callback, "__code__", None)
        if code is not None and not is_machinery(callback.__module__):
            return cls(due, frames[:1], ((code, code.co_firstlineno),))
        return cls(due, frames, site_of(frames), awaits_input)

    def is_in(self, names: Iterable[str]) -> bool:
        own = [f".{code.co_qualname}" for code, _ in self.site]
        return any(own_name.endswith(f".{name}") for name in names for own_name in own)


def site_of(frames: Iterable[FrameType]) -> tuple[tuple[CodeType, int], ...]:
    return tuple((frame.f_code, frame.f_lineno) for frame in frames)


def spelled(site: tuple[tuple[CodeType, int], ...]) -> str:
    places = [
        f"{code.co_qualname.rpartition('<locals>.')[2]} "
        f"({os.path.basename(code.co_filename)}:{line})"
        for code, line in site[:4]
    ]
    return ", called by ".join(places) or "library code"


def task_frames(task: Any) -> list[Any]:
    """The frames of a task's chain of awaits, innermost first."""
    frames, awaited = [], task.get_coro()
    while frame := getattr(awaited, "cr_frame", None) or getattr(awaited, "gi_frame", None):
        frames.append(frame)
        awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "gi_yieldfrom", None)
    return frames[::-1]


def task_place(task: Any) -> str:
    return spelled(site_of(f for f in task_frames(task) if own_frames(f)[:1] == [f]))


def ready_tasks(loop: Any) -> list[str]:
    tasks = sys.modules["asyncio"].all_tasks(loop)
    return sorted(task_place(t) for t in tasks if t._fut_waiter is None or t._fut_waiter.done())

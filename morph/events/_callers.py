"""Make stimuli from several threads at once, and record how their calls interleave."""

from __future__ import annotations

import contextlib
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from enum import Enum
from types import FrameType
from typing import Any

from morph.events._driver import not_async, read_through
from morph.events._timers import is_machinery, own_frames, site_of, spelled
from morph.events._world import World, local
from morph.extend.values import ATOMS, compares_by_identity, copied, leaves

_MOST_MOMENTS = 400


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Keep the garbage collector from running traced code at moments that no seed decides."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _as_data(result: object) -> object:
    """Return a copy of what a call gave, or `None` if it holds a live object such as a future."""
    for leaf in leaves(result):
        if type(leaf) not in ATOMS and not isinstance(leaf, Enum) and compares_by_identity(leaf):
            return None
    return copied(result)


class Callers:
    """Runs up to `count` stimuli at once. They may switch at any line but Python's own."""

    def __init__(self, world: World, count: int) -> None:
        self._world, self._count = world, count
        self._busy: dict[threading.Thread, str] = {}
        self._last: threading.Thread | None = None
        self._moments: list[str] = []
        # For each stimulus, the numbers of those that had returned before it was made.
        self._after: list[frozenset[int]] = []
        self._returned: list[int] = []
        self._results: dict[int, object] = {}

    def send(self, stimulus: Callable[[], Any], text: str) -> None:
        self._world.block(lambda: len(self._busy) < self._count)
        number = len(self._after)
        self._after.append(frozenset(self._returned))

        def call() -> None:
            # Python 3.11 drops a tracer that raises, and may crash if that was its last reference.
            sys.settrace(tracer := self._on_call)  # noqa: F841
            try:
                result = read_through(not_async(stimulus()))
            finally:
                sys.settrace(None)
            self._results[number] = _as_data(result)
            self._note("returns")
            self._last = None
            self._returned.append(number)
            del self._busy[thread]

        thread = threading.Thread(target=call)
        self._busy[thread] = f"call {number + 1}, {text},"
        thread.start()

    def finish(self) -> None:
        """Wait until every call has returned."""
        self._world.block(lambda: not self._busy)

    def record(self) -> dict[str, Any]:
        """Return the fields of an `Outcome` that say what happened."""
        return {
            "interleaving": tuple(self._moments),
            "after": tuple(self._after),
            "returned": tuple(self._returned),
            "results": tuple(result for _, result in sorted(self._results.items())),
        }

    def _on_call(self, frame: FrameType, *_: Any) -> Any:
        module = str(frame.f_globals.get("__name__"))
        is_foreign = is_machinery(module) or module.partition(".")[0] in sys.stdlib_module_names
        is_in_scheduler = local.actor is None  # where a finalizer may run, but must not switch
        return None if is_foreign or is_in_scheduler else self._on_line

    def _on_line(self, frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            self._world.give_way()
            thread = threading.current_thread()
            if self._last is not thread:
                self._note(f"runs from {spelled(site_of(own_frames(frame)[:1]))}")
            self._last = thread
        return self._on_line

    def _note(self, what: str) -> None:
        if len(self._moments) < _MOST_MOMENTS:
            self._moments.append(f"{self._busy[threading.current_thread()]} {what}")

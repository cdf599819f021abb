"""Which branches of some files a call reaches, and which lines that makes suspect."""

from __future__ import annotations

import functools
import inspect
import math
import os
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

# A file, the line that ran before, and the line that ran next.
Branch = tuple[str, int, int]
Line = tuple[str, int]

_MONITORING: Any = getattr(sys, "monitoring", None)
_FREE_TOOLS = (4, 3)  # Python reserves the other ids for debuggers, coverage and profilers


def home_of(thing: Any) -> str | None:
    """Return the folder of the package that defines a function, class or module, or its file."""
    thing = inspect.unwrap(getattr(thing, "func", thing))
    module = inspect.getmodule(thing) or inspect.getmodule(type(thing))
    top = sys.modules.get(getattr(module, "__name__", "").partition(".")[0])
    file = getattr(getattr(thing, "__code__", None), "co_filename", None)
    for folder in getattr(top, "__path__", ()):
        if file is None or file.startswith(folder):
            return os.path.join(folder, "")
    return file or getattr(module, "__file__", None)


class Tracer:
    """Records the branches in files whose paths start with one of `homes`.

    Before Python 3.12 there is room for one tracer only. Another one, such as a debugger or
    coverage.py, is then paused for the length of each traced call.
    """

    def __init__(self, *homes: str) -> None:
        self._is_traced = functools.cache(lambda file: file.startswith(homes))

    @contextmanager
    def tracing(self) -> Iterator[set[Branch]]:
        """Give a set that fills with the branches that this thread reaches."""
        reached: set[Branch] = set()
        tools = _FREE_TOOLS if _MONITORING else ()
        tool = next((one for one in tools if _MONITORING.get_tool(one) is None), None)
        stop = self._trace(reached) if tool is None else self._monitor(reached, tool)
        try:
            yield reached
        finally:
            stop()

    def _trace(self, reached: set[Branch]) -> Callable[[], None]:
        last, is_traced, paused = 0, self._is_traced, sys.gettrace()

        def on_line(frame: FrameType, event: str, _: Any) -> Any:
            nonlocal last
            if event == "line":
                reached.add((frame.f_code.co_filename, last, last := frame.f_lineno))
            return on_line

        def on_call(frame: FrameType, *_: Any) -> Any:
            return on_line if is_traced(frame.f_code.co_filename) else None

        sys.settrace(on_call)
        return functools.partial(sys.settrace, paused)

    def _monitor(self, reached: set[Branch], tool: int) -> Callable[[], None]:
        last, is_traced, event = 0, self._is_traced, _MONITORING.events.LINE

        def on_line(code: CodeType, line: int) -> None:
            nonlocal last
            # `DISABLE` would be faster, but lasts into the next tracer, whose files may differ.
            if is_traced(code.co_filename):
                reached.add((code.co_filename, last, last := line))

        def stop() -> None:
            _MONITORING.set_events(tool, 0)
            _MONITORING.register_callback(tool, event, None)
            _MONITORING.free_tool_id(tool)

        _MONITORING.use_tool_id(tool, "morph")
        _MONITORING.register_callback(tool, event, on_line)
        _MONITORING.set_events(tool, event)
        return stop


def suspects(
    failing: Sequence[Collection[Branch]], passing: Sequence[Collection[Branch]]
) -> list[Line]:
    """Return the lines that failing trials reach more often than passing ones, likeliest first.

    Lines are ranked by the Ochiai coefficient, and equals by their order in the file.
    """

    def counted(trials: Sequence[Collection[Branch]]) -> Counter[Line]:
        return Counter(line for trial in trials for line in {(file, to) for file, _, to in trial})

    failed, passed = counted(failing), counted(passing)
    scores = {
        line: count / math.sqrt(len(failing) * (count + passed[line]))
        for line, count in failed.items()
        if count * len(passing) > passed[line] * len(failing)
    }
    return sorted(scores, key=lambda line: (-scores[line], line))

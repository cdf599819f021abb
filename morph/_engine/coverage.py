"""Which branches of some files a call reaches, and which lines that makes suspect."""

from __future__ import annotations

import functools
import inspect
import math
import os
import sys
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, suppress
from types import CodeType, FrameType
from typing import Any

from morph._values.kinds import enclosed

# A file, the line that ran before, and the line that ran next.
Branch = tuple[str, int, int]
Line = tuple[str, int]
_OnEvent = Callable[[FrameType, str, Any], Any]

_OWN = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
_STANDARD = os.path.join(os.path.dirname(os.__file__), "")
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


def tracer_for(function: Any) -> Tracer:
    """Return a tracer of a subject's package, those that it names, and the user's own code."""
    inner = inspect.unwrap(getattr(function, "func", function))
    names = getattr(getattr(inner, "__code__", None), "co_names", ())
    named = [getattr(inner, "__globals__", {}).get(name) for name in names]
    named += enclosed(inner)
    things = [function, *(thing for thing in named if callable(thing) or inspect.ismodule(thing))]
    homes = {home for home in map(home_of, things) if home and not home.startswith(_OWN)}
    return Tracer(*homes, local=True)


def is_local(file: str) -> bool:
    """Return whether a file is the user's own, and not Python's or an installed package's."""
    return not file.startswith((_OWN, _STANDARD, "<")) and "-packages" not in file


class Tracer:
    """Records the branches in files whose paths start with one of `homes`, or are `local`.

    Before Python 3.12 there is room for one tracer only. Another one, such as a debugger or
    coverage.py, is then paused for the length of each traced call.
    """

    def __init__(self, *homes: str, local: bool = False) -> None:
        self._is_traced = functools.cache(
            lambda file: file.startswith(homes) or (local and is_local(file))
        )

    def tracing(self) -> AbstractContextManager[set[Branch]]:
        """Give a set that fills with the branches that this thread reaches."""
        return _Tracing(self._is_traced)


class _Tracing:
    """One stretch of tracing.

    A paused tracer, such as coverage.py's, must see as many returns as calls. So this is no
    generator, and `__exit__` runs no Python code after it has put that tracer back.
    """

    def __init__(self, is_traced: Callable[[str], bool]) -> None:
        self._is_traced = is_traced

    def __enter__(self) -> set[Branch]:
        reached: set[Branch] = set()
        tool = _claim_tool()
        self._stop = self._trace(reached) if tool is None else self._monitor(reached, tool)
        return reached

    def __exit__(self, *_: object) -> None:
        self._stop()

    def _trace(self, reached: set[Branch]) -> Callable[[], None]:
        last, is_traced, paused = 0, self._is_traced, sys.gettrace()

        by_file: dict[str, _OnEvent | None] = {}

        # Reading `f_code` calls the guard's audit hook, so it is done only for calls that count.
        def watcher_of(file: str) -> _OnEvent:
            def on_line(frame: FrameType, event: str, _: object) -> _OnEvent:
                nonlocal last
                if event == "line":
                    reached.add((file, last, last := frame.f_lineno))
                return on_line

            return on_line

        def on_call(frame: FrameType, *_: object) -> _OnEvent | None:
            module_file = frame.f_globals.get("__file__")
            if type(module_file) is str and not is_traced(module_file):
                return None
            file = frame.f_code.co_filename
            if file not in by_file:
                by_file[file] = watcher_of(file) if is_traced(file) else None
            return by_file[file]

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

        _MONITORING.register_callback(tool, event, on_line)
        _MONITORING.set_events(tool, event)
        return stop


def _claim_tool() -> int | None:
    """Take a free id of `sys.monitoring`. Asking first would let two threads take the same."""
    for tool in _FREE_TOOLS if _MONITORING else ():
        with suppress(ValueError):  # it is in use
            _MONITORING.use_tool_id(tool, "morph")
            return tool
    return None


def suspects(
    failing: Sequence[Collection[Branch]], passing: Sequence[Collection[Branch]]
) -> list[Line]:
    """Return the lines that failing trials reach more often than passing ones, likeliest first.

    Branches are ranked by the Ochiai coefficient. Each makes a suspect of the line that it leads
    to, and then of the line that chose it.
    """
    failed, passed = (
        Counter(branch for trial in some for branch in trial) for some in (failing, passing)
    )
    lines = {(file, to) for file, _, to in failed}
    scores = {
        branch: count / math.sqrt(len(failing) * (count + passed[branch]))
        for branch, count in failed.items()
        if not passing or count * len(passing) > passed[branch] * len(failing)
    }
    ranked = sorted(
        scores, key=lambda branch: (-scores[branch], not is_local(branch[0]), branch[0], branch[2])
    )
    ends = ((file, line) for file, origin, to in ranked for line in (to, origin))
    return [line for line in dict.fromkeys(ends) if line in lines]

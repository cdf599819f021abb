"""Inside a worker: swap faulty code into live functions, and record which lines run.

Replacing `__code__` reaches every reference to a function, and touches no file.
"""

from __future__ import annotations

import contextlib
import copy
import importlib
import mmap
import sys
import threading
from collections.abc import Iterator, Mapping
from types import CodeType, FrameType, FunctionType
from typing import Any

from morph._base.errors import UsageError
from morph._values.kinds import instances_of

Key = tuple[str, int]


def key_of(code: CodeType) -> Key:
    return code.co_qualname, code.co_firstlineno


class LiveCode:
    """The functions that one source file has put into this process."""

    def __init__(self, filename: str, module: str | None, line_count: int) -> None:
        if module is not None and module != "__main__":
            with contextlib.suppress(ImportError):  # it may have come by value, with the subject
                importlib.import_module(module)
        self._filename = filename
        self._originals = {
            function: function.__code__
            for function in instances_of(FunctionType)
            if function.__code__.co_filename == filename
        }
        scopes = {id(function.__globals__): function.__globals__ for function in self._originals}
        values = [value for scope in scopes.values() for value in _members(scope)]
        self._caches = [value for value in values if type(value).__name__ == "_lru_cache_wrapper"]
        foreign = set(map(id, vars(sys).values()))
        self._contents: list[tuple[Any, Any]] = [
            (holder, copy.copy(holder))
            for holder in [*scopes.values(), *values]
            if type(holder) in (dict, list, set) and id(holder) not in foreign
        ]
        # Shared memory, since a GUI runs in a fork of this process.
        self._reached = mmap.mmap(-1, line_count + 1)

    def apply(self, patch: Mapping[Key, CodeType]) -> None:
        """Make the functions those of `patch`, and all others the originals."""
        for function, original in self._originals.items():
            function.__code__ = patch.get(key_of(original), original)
        if patch and not patch.keys() & set(map(key_of, self._originals.values())):
            raise UsageError(
                f"{self._filename} does not match the code that is loaded from it. "
                "If it was edited since it was imported, start Python again."
            )

    def forget(self) -> None:
        """Empty what the module has cached, or one test could hide a fault from the next."""
        for cache in self._caches:
            cache.cache_clear()
        for container, contents in self._contents:
            if isinstance(container, list):
                container[:] = contents
            elif isinstance(container, set):
                container &= contents
                container |= contents
            else:
                for added in container.keys() - contents.keys():
                    del container[added]
                container.update(contents)

    @contextlib.contextmanager
    def traced(self) -> Iterator[set[int]]:
        """Yields a set that holds, afterwards, the numbers of the lines that ran."""
        reached, size = self._reached, len(self._reached)

        def trace(frame: FrameType, event: str, _: Any) -> Any:
            if frame.f_code.co_filename != self._filename:
                return None
            if event == "line" and frame.f_lineno < size:
                reached[frame.f_lineno] = 1
            return trace

        lines: set[int] = set()
        reached[:] = bytes(size)
        before = sys.gettrace(), threading.gettrace()
        sys.settrace(trace)
        threading.settrace(trace)
        try:
            yield lines
        finally:
            sys.settrace(before[0])
            threading.settrace(before[1])
        lines.update(number for number, ran in enumerate(reached[:]) if ran)


def _members(scope: Mapping[str, Any]) -> Iterator[Any]:
    for name, value in scope.items():
        if not name.startswith("__"):
            yield value
            if isinstance(value, type) and value.__module__ == scope.get("__name__"):
                yield from (member for key, member in vars(value).items() if not key.endswith("_"))

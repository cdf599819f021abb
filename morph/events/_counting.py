"""Record calls of named functions without replacing them.

A system may have handed its methods to a dispatcher while it was built, so a wrapper put in
their place would miss calls. The interpreter's profile hook misses none.
"""

from __future__ import annotations

import dis
import functools
import inspect
from collections.abc import Mapping
from types import CodeType, FrameType
from typing import Any

from morph import UsageError
from morph.extend.text import describe

_RESUME = dis.opmap["RESUME"]


def member(system: Any, path: str, role: str) -> Any:
    """What a dotted path leads to, from the system."""
    found = system
    for name in path.split("."):
        if isinstance(found, Mapping) and name in found:
            found = found[name]
        elif hasattr(found, name):
            found = getattr(found, name)
        else:
            raise UsageError(
                f"the {role} {path!r} does not exist: {type(found).__name__} has no {name!r}. "
                "Give the name of a method of the system, or a path such as 'gateway.charge'."
            )
    return found


class Recorder:
    def __init__(self) -> None:
        self.calls: list[str] = []
        self._wanted: dict[CodeType, list[tuple[str, Any]]] = {}

    def listen(self, system: Any, counted: Mapping[str, Any]) -> None:
        for name, given in counted.items():
            found = member(system, given, "counted function") if isinstance(given, str) else given
            while isinstance(found, functools.partial):
                found = found.func
            if callable(found) and not inspect.isroutine(found):
                found = found.__call__
            code = getattr(inspect.unwrap(found), "__code__", None)
            if not isinstance(code, CodeType):
                raise UsageError(
                    f"cannot count calls of {name!r} = {describe(found, 80)}: it is no function "
                    "written in Python. Count one that calls it."
                )
            owner = getattr(found, "__self__", None) if code.co_argcount else None
            self._wanted.setdefault(code, []).append((name, owner))

    def hear(self, frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and (wanted := self._wanted.get(code := frame.f_code)):
            # A coroutine or a generator is "called" again each time that it resumes.
            operation, where = code.co_code[frame.f_lasti : frame.f_lasti + 2]
            if operation == _RESUME and not where & 3:
                first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
                self.calls += [name for name, owner in wanted if owner is None or owner is first]

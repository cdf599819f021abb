"""The numbers and texts in a function's code, which are worth trying as its input."""

from __future__ import annotations

import inspect
import re
import sys
import types
from collections.abc import Iterator
from random import Random
from typing import Any

from morph._values.kinds import enclosed
from morph._values.patterns import matching_text

_MOST_CONSTANTS = 200
_MATCHES = 4  # that stand for a compiled pattern


def constants_of(function: Any) -> list[Any]:
    """Return the numbers and short texts in a function's code, and in the helpers that it names."""
    found = {(type(value), value): None for value in _constants(function, 2, set())}
    return [value for _, value in found][:_MOST_CONSTANTS]


def _constants(thing: Any, depth: int, seen: set[int]) -> Iterator[Any]:
    is_number = type(thing) in (int, float) and abs(thing) < 1e300
    if is_number or (type(thing) is str and 0 < len(thing) <= 20):
        yield thing
    elif type(thing) in (tuple, list, dict, set, frozenset) and len(thing) <= 50 and depth >= 0:
        for item in sorted(thing, key=repr) if isinstance(thing, set | frozenset) else thing:
            yield from _constants(item, depth - 1, seen)
    elif isinstance(thing, re.Pattern) and type(thing.pattern) is str:
        random = Random(0)
        for _ in range(_MATCHES):
            yield from _constants(matching_text(thing.pattern, random), depth, seen)
    elif isinstance(thing, types.CodeType):
        for constant in thing.co_consts:
            yield from _constants(constant, depth, seen)
    elif callable(thing) and depth > 0 and id(thing) not in seen:
        seen.add(id(thing))
        function = inspect.unwrap(getattr(thing, "func", getattr(thing, "__func__", thing)))
        if isinstance(function, type):
            function = getattr(function, "__init__", None)
        if isinstance(function, types.FunctionType):
            yield from _constants(function.__code__, depth, seen)
            for named in _named(function):
                yield from _constants(named, depth - 1, seen)


def _named(function: types.FunctionType) -> Iterator[Any]:
    """Yield the variables that a function reads: global, enclosed, or of a module that it names."""
    names = function.__code__.co_names
    for named in map(function.__globals__.get, names):
        if not isinstance(named, types.ModuleType):
            yield named
        elif named.__name__.partition(".")[0] not in sys.stdlib_module_names:
            yield from map(vars(named).get, names)
    yield from enclosed(function)

"""The numbers and texts in a function's code, which are worth trying as its input."""

from __future__ import annotations

import inspect
import types
from collections.abc import Iterator
from typing import Any

_MOST_CONSTANTS = 200


def constants_of(function: Any) -> list[Any]:
    """Return the numbers and short texts in a function's code, and in the helpers that it names."""
    found = {(type(one), one): None for one in _constants(function, 2, set())}
    return [value for _, value in found][:_MOST_CONSTANTS]


def _constants(thing: Any, depth: int, seen: set[int]) -> Iterator[Any]:
    is_number = type(thing) in (int, float) and abs(thing) < 1e300
    if is_number or (type(thing) is str and 0 < len(thing) <= 20):
        yield thing
    elif type(thing) in (tuple, list, dict, set, frozenset) and len(thing) <= 50 and depth >= 0:
        for item in sorted(thing, key=repr) if isinstance(thing, set | frozenset) else thing:
            yield from _constants(item, depth - 1, seen)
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
    """Yield the values of the global and enclosed variables that a function reads."""
    yield from (function.__globals__.get(name) for name in function.__code__.co_names)
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # a cell that is still empty
            continue

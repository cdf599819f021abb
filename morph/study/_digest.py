"""Name a test, a fault or a relation by its contents, alike in every process."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Iterator, Mapping, Set
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from hypothesis.strategies import SearchStrategy

from morph._values.copying import fingerprint
from morph._values.describe import describe
from morph._values.kinds import ATOMS, is_array, state
from morph.comparators import close
from morph.scripts import Scripted


def digest(*values: Any) -> str:
    hasher = hashlib.sha256()
    seen: dict[int, Any] = {}
    for part in _parts(values, seen, depth=40):
        hasher.update(part.encode(errors="replace") + b"\0")
    return hasher.hexdigest()[:16]


def _parts(value: Any, seen: dict[int, Any], depth: int) -> Iterator[str]:
    yield type(value).__qualname__
    if type(value) in ATOMS:
        yield hex(value) if type(value) is int else "" if type(value) is object else repr(value)
    elif isinstance(value, Set):
        yield from sorted(describe(item, 10_000) for item in value)
    elif is_array(value) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape} {fingerprint(value.tobytes())!r}"
    elif depth and id(value) not in seen:
        if not isinstance(value, tuple):  # equal tuples may or may not be one object
            seen[id(value)] = value
        for inner in _contents(value):
            yield from _parts(inner, seen, depth - 1)


def _contents(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [len(value), *value]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, FunctionType):
        return _of_function(value)
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        members = vars(value).values()
        return [
            value.__qualname__,
            *(member.__code__ for member in members if type(member) is FunctionType),
        ]
    if isinstance(value, SearchStrategy):  # what it gave is part of each test
        return []
    if isinstance(value, Scripted):  # it may hold live resources
        return [getattr(value, "__name__", "")]
    return [state(value) or describe(value, 10_000)]


def _of_function(function: FunctionType) -> list[Any]:
    contents: list[Any] = [function.__code__, function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        try:
            contents.append(cell.cell_contents)
        except ValueError:  # still empty
            contents.append(None)
    # Its constants and helpers, but no variable that a run may change, and no other package.
    for value in map(function.__globals__.get, function.__code__.co_names):
        module = getattr(value, "__module__", None) or ""
        is_helper = callable(value) and module in (function.__module__, close.__module__)
        if type(value) in ATOMS or is_helper:
            contents.append(value)
    return contents

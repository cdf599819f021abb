"""Freeze what a call gave as plain data, which later calls cannot change."""

from __future__ import annotations

import inspect
import itertools
import re
import sys
from collections import OrderedDict
from collections.abc import Iterable, Mapping, MappingView, Sequence, Set, Sized
from enum import Enum
from typing import Any

import attrs

from morph._values.copying import copied
from morph._values.describe import describe
from morph._values.kinds import ATOMS, compares_by_identity, declared_fields
from morph._values.replicas import attributes

_MOST_ITEMS = 10_000
_MOST_SIZED = 1_000_000
_MOST_BYTES = 50_000_000
_MISUSE = re.compile(r"(takes|expected|missing|got an unexpected|got multiple) .*argument")


@attrs.frozen(repr=False)
class Raised:
    """An exception, which is compared by the name of its type."""

    kind: str
    message: str = attrs.field(default="", eq=False)
    # The call never reached the class: there is no such method, or it takes other arguments.
    is_misuse: bool = attrs.field(default=False, eq=False)
    # The nearest built-in class, which pasted code can catch without an import.
    builtin: str = attrs.field(default="Exception", eq=False)
    bases: tuple[str, ...] = attrs.field(default=(), eq=False)

    @classmethod
    def of(cls, error: Exception, *, is_missing: bool = False) -> Raised:
        """Describe an exception. `is_missing` says that it was raised for a missing method."""
        try:
            message = str(error)
        except Exception:
            message = ""
        trace, outside = error.__traceback__, 0
        while trace is not None:
            outside += not trace.tb_frame.f_globals.get("__name__", "").startswith("morph.")
            trace = trace.tb_next
        misfit = type(error) is TypeError and not outside and bool(_MISUSE.search(message))
        bases = type(error).__mro__
        builtin = next(base.__name__ for base in bases if base.__module__ == "builtins")
        names = tuple(base.__name__ for base in bases)
        return cls(names[0], message, is_missing or misfit, builtin, names)

    def __repr__(self) -> str:
        return f"raises {self.kind}"


@attrs.frozen(repr=False)
class Token:
    """Stands for a value that is known only by some text."""

    text: str

    def __repr__(self) -> str:
        return self.text


@attrs.frozen(repr=False)
class Unread(Token):
    """Stands for a result whose contents cannot be compared."""

    # What it was, and why it could not be read.
    what: str = attrs.field(eq=False)


UNAWAITED = Unread("a coroutine", "a coroutine, which is not awaited")


class Items(list[Any]):
    """What an iterator, a view or a sequence of another type held, in order."""

    # Whether there were more.
    is_cut = False


def snapshot(value: Any, most: int = _MOST_ITEMS, depth: int = 12) -> Any:
    """Return a value as plain data with no trace of any address. `most` bounds an iterator."""
    kind: Any = type(value)
    if kind is tuple and ATOMS.issuperset(map(type, value)):
        return value
    if kind in ATOMS or isinstance(value, str | bytes | type | Enum):
        return value
    if not depth:
        return Token("...")

    def each(items: Iterable[Any]) -> list[Any]:
        return [x if type(x) in ATOMS else snapshot(x, most, depth - 1) for x in items]

    if kind is list:
        return each(value)
    if isinstance(value, tuple):
        return tuple(each(value))
    if hasattr(kind, "__array__") or isinstance(value, bytearray | memoryview):
        return copied(value)
    if isinstance(value, Mapping):
        pairs = list(value.items())
        table = OrderedDict if isinstance(value, OrderedDict) else dict
        return table(zip([key for key, _ in pairs], each(x for _, x in pairs), strict=True))
    if isinstance(value, Set) and not isinstance(value, MappingView | Sequence):
        return set(value)
    if isinstance(value, Iterable) and (isinstance(value, Sized) or compares_by_identity(value)):
        return _items_of(value, _MOST_SIZED if isinstance(value, Sized) else most, depth)
    if isinstance(value, BaseException):
        return kind.__name__, *each(value.args)
    if callable(value) and hasattr(value, "__qualname__"):
        return Unread(value.__qualname__, "a function")
    if inspect.iscoroutine(value):
        value.close()
        return UNAWAITED
    if inspect.isasyncgen(value):
        return UNAWAITED
    if not compares_by_identity(value) and declared_fields(value) is None:
        return value if kind.__hash__ is not None else copied(value)
    fields = _public(value) if compares_by_identity(value) else declared_fields(value)
    if fields:
        return {name: snapshot(item, most, min(depth - 1, 3)) for name, item in fields.items()}
    if kind.__repr__ is object.__repr__:
        return Unread("an object", f"a {kind.__name__} with no ==, repr or public attribute")
    return Token(describe(value))


def _items_of(iterable: Iterable[Any], most: int, depth: int) -> Items:
    """Read an iterable to its end, or until it has given too many items or bytes."""
    items, room = Items(), _MOST_BYTES
    try:
        for item in iterable:  # each is frozen at once, since it may be one buffer
            if len(items) == most or room < 0:
                items.is_cut = True
                break
            items.append(item if type(item) in ATOMS else snapshot(item, depth=depth - 1))
            room -= sys.getsizeof(items[-1], 0)
    except Exception as error:
        items.append(Raised.of(error))
    return items


def _public(value: Any) -> dict[str, Any]:
    """Return what a node or a handle shows. The rest may differ between equivalent objects."""
    fields = declared_fields(value) or attributes(value)
    public = {name: item for name, item in fields.items() if not name.startswith("_")}
    for name in dir(type(value)):
        if not name.startswith("_") and isinstance(getattr(type(value), name, None), property):
            try:
                public[name] = getattr(value, name)
            except Exception as error:
                public[name] = f"raises {type(error).__name__}"
    return public


def unread_in(value: Any) -> Unread | None:
    """Return a part of a snapshot that could not be read. A few items stand for a collection."""
    if isinstance(value, list | tuple | dict):
        parts = itertools.islice(value.values() if isinstance(value, dict) else value, 4)
        return next(filter(None, map(unread_in, parts)), None)
    return value if type(value) is Unread else None

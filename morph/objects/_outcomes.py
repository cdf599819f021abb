"""What a call showed, frozen at the time, and whether two calls showed the same."""

from __future__ import annotations

import inspect
import itertools
import re
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping, MappingView, Sequence, Set, Sized
from enum import Enum
from typing import Any

import attrs

from morph import comparators
from morph.extend import Comparator, as_comparison
from morph.extend.text import describe
from morph.extend.values import ATOMS, compares_by_identity, copied, declared_fields, is_a
from morph.objects._state import attributes

_MOST_ITEMS = 10_000
_MOST_ITEMS_OF_UNSIZED = 1_000  # such an iterator may well be endless
_DEFAULT_REPR = re.compile(r"<[\w.<>]+ object at 0x[0-9a-fA-F]+>")
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+")
_MISUSE = re.compile(r"(takes|expected|missing|got an unexpected|got multiple) .*argument")
_SET_ITERATOR = type(iter(set[int]()))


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
    text: str

    def __repr__(self) -> str:
        return self.text


@attrs.frozen(repr=False)
class Unread(Token):
    """Stands for a result whose contents cannot be compared."""

    # What it was, and why it could not be read.
    what: str = attrs.field(eq=False)


UNAWAITED = Unread("a coroutine", "a coroutine, which is not awaited")


class Move(Enum):
    """An operation returned the object in its next state."""

    NEW = "a new object"
    ITSELF = "itself"

    def __repr__(self) -> str:
        return self.value


NEW, ITSELF = Move


class Items(list[Any]):
    """What an iterator, a view or a sequence of another type held, in order."""


@attrs.frozen(repr=False)
class ObjectView:
    """An object of the class under test, as its observers show it."""

    seen: dict[str, Any]
    # The object itself, if it is a value that compares and hashes by its contents.
    value: Any = attrs.field(default=None, eq=False)

    def __repr__(self) -> str:
        shown = f"an object with {describe(self.seen)}"
        return shown if self.value is None else describe(self.value)


class Order(Enum):
    """How much the order of a result means."""

    PROMISED = 0
    HASHED = 1  # it is that of a set inside the object, which may be a fault
    NONE = 2  # the object is of a type that promises no order


@attrs.frozen(repr=False)
class Outcome:
    value: Any
    order: Order = Order.PROMISED
    # The class that the script started with.
    owner: str = ""

    def __repr__(self) -> str:
        return describe(list(self.value) if type(self.value) is Items else self.value, 160)


def snapshot(value: Any, most: int = _MOST_ITEMS, depth: int = 12) -> Any:
    """Plain data that later calls cannot change, with no trace of any address."""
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
        items = Items()
        try:
            for item in itertools.islice(value, most):  # each at once: it may be one buffer
                items.append(item if type(item) in ATOMS else snapshot(item, most, depth - 1))
        except Exception as error:
            items.append(Raised.of(error))
        return items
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
    if fields := _public(value) if compares_by_identity(value) else declared_fields(value):
        return {name: snapshot(item, most, min(depth - 1, 3)) for name, item in fields.items()}
    if kind.__repr__ is object.__repr__:
        return Unread("an object", f"a {kind.__name__} with no ==, repr or public attribute")
    return Token(describe(value))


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


def outcome(owner: Any, name: str, result: Any, family: str) -> Outcome:
    kind: Any = type(owner)
    if type(result) in (int, bool, float) and name not in ("__hash__", "hash", "pop"):
        return Outcome(result, Order.PROMISED, family)
    if type(result) is str:
        if " at 0x" in result:
            result = _ADDRESS.sub("...", _DEFAULT_REPR.sub("<object>", result))
        if name in ("__repr__", "__str__", "repr", "str"):
            return Outcome(result, _order_of_text(owner, result), family)
    if name in ("__hash__", "hash") and _hashes_by_address(owner):
        return Outcome(Token("a hash of its address"), owner=family)
    value = snapshot(result, _MOST_ITEMS if hasattr(kind, "__len__") else _MOST_ITEMS_OF_UNSIZED)
    order = Order.PROMISED
    if name in ("pop", "popitem") and _is_plain_set(owner):
        order = Order.NONE if _is_unordered(owner) else Order.HASHED
    elif isinstance(value, list | tuple) and len(value) > 1:
        order = _order_of_items(owner, result, list(value))
    return Outcome(value, order, family)


def _hashes_by_address(value: Any) -> bool:
    kind: Any = type(value)
    try:
        return kind.__hash__ is object.__hash__ or bool(value != value)  # as a NaN does
    except Exception:
        return False


def _is_unordered(value: Any) -> bool:
    if type(value) in (set, frozenset):
        return True
    return is_a(value, "pyrsistent", "PMap", "PSet", "PBag") or is_a(value, "immutables", "Map")


def _hashed_parts(owner: Any) -> list[Any]:
    parts = [owner, *attributes(owner).values()]
    return [part for part in parts if isinstance(part, set | frozenset) or _is_unordered(part)]


def _is_plain_set(owner: Any) -> bool:
    if not isinstance(owner, Set) or isinstance(owner, Sequence) or not _hashed_parts(owner):
        return False
    return not any(isinstance(part, list | dict | deque) for part in attributes(owner).values())


def _order_of_items(owner: Any, result: Any, items: list[Any]) -> Order:
    if _is_unordered(owner) and len(owner) == len(items):
        return Order.NONE
    if type(result) is _SET_ITERATOR:
        return Order.HASHED
    for part in _hashed_parts(owner):
        base = next((one for one in (set, frozenset) if isinstance(part, one)), type(part))
        views = [base.__iter__(part)]
        views += [part.values(), part.items()] if isinstance(part, Mapping) else []
        if any(comparators.equal()(snapshot(list(view)), items) for view in views):
            return Order.HASHED
    return Order.PROMISED


def _order_of_text(owner: Any, text: str) -> Order:
    if _is_unordered(owner):
        return Order.NONE
    listed = (", ".join(map(repr, part)) for part in _hashed_parts(owner))
    return Order.HASHED if any(items in text for items in listed) else Order.PROMISED


def is_arbitrary(first: Outcome, second: Outcome) -> bool:
    """Whether the two may differ in order, or in the item that a set chose to give up."""
    return first.order.value + second.order.value >= 2


def alike(name: str, first: Outcome, second: Outcome, by: Comparator) -> bool:
    one, other = first.value, second.value
    if one is other:
        return True
    if isinstance(one, Move) or isinstance(other, Move):
        # Classes differ in whether an operation returns nothing, the object or its successor.
        moves = Move if first.owner == second.owner else Move | None
        return isinstance(one, moves) and isinstance(other, moves)
    if isinstance(one, Raised | Token) or isinstance(other, Raised | Token):
        return type(one) is type(other) and bool(one == other)
    if isinstance(one, ObjectView) or isinstance(other, ObjectView):
        return _objects_alike(first, second, by)
    if first.owner != second.owner and name in ("__hash__", "hash"):
        return True
    if first.owner != second.owner and name in ("__repr__", "__str__", "repr", "str"):
        for owner in sorted((first.owner, second.owner), key=len, reverse=True):
            one, other = str(one).replace(owner, ""), str(other).replace(owner, "")
    if as_comparison(by(one, other), "the comparator").holds:
        return True
    if not all(isinstance(side, list | tuple | set | str) for side in (one, other)):
        return False
    is_view_of_a_set = {type(one), type(other)} == {Items, set}
    return (is_arbitrary(first, second) or is_view_of_a_set) and same_items(one, other)


def same_items(one: Any, other: Any) -> bool:
    return comparators.unordered(comparators.close())(list(one), list(other)).holds


def _objects_alike(first: Outcome, second: Outcome, by: Comparator) -> bool:
    one, other = first.value, second.value
    if not (isinstance(one, ObjectView) and isinstance(other, ObjectView)):
        return False
    if type(one.value) is type(other.value) and not comparators.close()(one.value, other.value):
        return False
    shared = one.seen.keys() & other.seen.keys()
    return all(alike(name, one.seen[name], other.seen[name], by) for name in shared)

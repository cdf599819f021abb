"""What a call showed, frozen at the time, and whether two calls showed the same."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence, Set
from enum import Enum
from typing import Any
from weakref import WeakKeyDictionary

import attrs

from morph import comparators
from morph.extend import Comparator, as_comparison
from morph.extend.text import describe
from morph.extend.values import (
    Items,
    Raised,
    Token,
    attributes,
    is_a,
    snapshot,
)

_MOST_ITEMS = 100_000
_LEAST_OF_ENDLESS = 1_000
# So that an endless iterator is read far only once: the members that gave one, by class, and for
# each member's name the length of the longest iteration that ended.
_endless: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()
_longest: dict[str, int] = {}
_DEFAULT_REPR = re.compile(r"<[\w.<>]+ object at 0x[0-9a-fA-F]+>")
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+")
_SET_ITERATOR = type(iter(set[int]()))


class Move(Enum):
    """An operation returned the object in its next state."""

    NEW = "a new object"
    ITSELF = "itself"

    def __repr__(self) -> str:
        return self.value


NEW, ITSELF = Move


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


def outcome(owner: Any, name: str, result: Any, family: str) -> Outcome:
    if type(result) in (int, bool, float) and name not in ("__hash__", "hash", "pop"):
        return Outcome(result, Order.PROMISED, family)
    if type(result) is str:
        if " at 0x" in result:
            result = _ADDRESS.sub("...", _DEFAULT_REPR.sub("<object>", result))
        if name in ("__repr__", "__str__", "repr", "str"):
            return Outcome(result, _order_of_text(owner, result), family)
    if name in ("__hash__", "hash") and _hashes_by_address(owner):
        return Outcome(Token("a hash of its address"), owner=family)
    value = _frozen(type(owner), name, result)
    order = Order.PROMISED
    if name in ("pop", "popitem") and _is_plain_set(owner):
        order = Order.NONE if _is_unordered(owner) else Order.HASHED
    elif isinstance(value, list | tuple) and len(value) > 1:
        order = _order_of_items(owner, result, list(value))
    return Outcome(value, order, family)


def _frozen(kind: type, name: str, result: Any) -> Any:
    """Return a snapshot of a result. An endless iterator is cut just past any that has ended."""
    enough = max(_LEAST_OF_ENDLESS, _longest.get(name, 0) + 1)
    if not isinstance(result, Iterator):
        return snapshot(result)
    items = snapshot(result, enough if name in _endless.get(kind, ()) else _MOST_ITEMS)
    if type(items) is Items and items.is_cut:
        _endless.setdefault(kind, set()).add(name)
        del items[enough:]
    elif type(items) is Items and len(items) >= enough:
        _longest[name] = len(items)
    return items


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
        base = next((kind for kind in (set, frozenset) if isinstance(part, kind)), type(part))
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
    left, right = first.value, second.value
    if left is right:
        return True
    if isinstance(left, Move) or isinstance(right, Move):
        # Classes differ in whether an operation returns nothing, the object or its successor.
        moves = Move if first.owner == second.owner else Move | None
        return isinstance(left, moves) and isinstance(right, moves)
    if isinstance(left, Raised | Token) or isinstance(right, Raised | Token):
        return type(left) is type(right) and bool(left == right)
    if isinstance(left, ObjectView) or isinstance(right, ObjectView):
        return _objects_alike(first, second, by)
    if type(left) is type(right) is Items:
        # What was cut short says nothing of the items that the other has beyond it.
        lengths = [len(side) for side in (left, right) if side.is_cut]
        if lengths:
            left, right = left[: min(lengths)], right[: min(lengths)]
    if first.owner != second.owner and name in ("__hash__", "hash"):
        return True
    if first.owner != second.owner and name in ("__repr__", "__str__", "repr", "str"):
        for owner in sorted((first.owner, second.owner), key=len, reverse=True):
            left, right = str(left).replace(owner, ""), str(right).replace(owner, "")
    if as_comparison(by(left, right), "the comparator").holds:
        return True
    if not all(isinstance(side, list | tuple | set | str) for side in (left, right)):
        return False
    is_view_of_a_set = {type(left), type(right)} == {Items, set}
    return (is_arbitrary(first, second) or is_view_of_a_set) and same_items(left, right)


def same_items(left: Any, right: Any) -> bool:
    return comparators.unordered(comparators.close())(list(left), list(right)).holds


def _objects_alike(first: Outcome, second: Outcome, by: Comparator) -> bool:
    left, right = first.value, second.value
    if not (isinstance(left, ObjectView) and isinstance(right, ObjectView)):
        return False
    if type(left.value) is type(right.value) and not comparators.close()(left.value, right.value):
        return False
    shared = left.seen.keys() & right.seen.keys()
    return all(alike(name, left.seen[name], right.seen[name], by) for name in shared)

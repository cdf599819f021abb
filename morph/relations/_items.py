"""Pick and join the items of a collection, and keep its type."""

from __future__ import annotations

import array
import copy
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from morph import Run
from morph.extend import Skip
from morph.extend.values import is_a, is_array, is_sparse

_SEQUENCES = (list, tuple, str, bytes, bytearray, deque, range, array.array, set, frozenset)


def is_table(value: Any) -> bool:
    return is_a(value, "pandas", "Series", "DataFrame")


def is_shaped(value: Any) -> bool:
    return is_array(value) or is_table(value) or is_sparse(value) or is_a(value, "pandas", "Index")


def is_collection(value: Any) -> bool:
    return value.ndim > 0 if is_shaped(value) else isinstance(value, (*_SEQUENCES, Mapping))


def size(value: Any, axis: int = 0) -> int:
    """How many items lie along the axis."""
    if not is_collection(value):
        raise Skip(f"a value of type {type(value).__name__} has no items")
    if is_shaped(value):
        if not -value.ndim <= axis < value.ndim:
            raise Skip(f"the value has no axis {axis}")
        return int(value.shape[axis])
    if axis == 0 or (axis == -1 and not any(map(_is_row, value))):
        return len(value)
    sizes = {size(row, _inner(axis)) for row in value}
    if len(sizes) > 1:
        raise Skip("the rows differ in length")
    return max(sizes, default=0)


def common_size(run: Run, names: Sequence[str], axis: int) -> int:
    sizes = {size(run[name], axis) for name in names}
    if len(sizes) > 1:
        raise Skip(f"{' and '.join(names)} differ in length")
    return sizes.pop()


def take(value: Any, places: Sequence[int], axis: int = 0) -> Any:
    """The items at these places, in this order."""
    if is_sparse(value):
        rows = value.tocsr()
        return (rows[:, list(places)] if axis % 2 else rows[list(places), :]).asformat(value.format)
    if is_shaped(value):
        return value.take(sys.modules["numpy"].array(places, dtype=int), axis=axis)
    if axis > 0 or (axis < 0 and any(map(_is_row, value))):
        return rebuilt(value, [take(row, places, _inner(axis)) for row in value])
    every = items(value)
    return rebuilt(value, [every[at] for at in places])


def items(value: Any) -> list[Any]:
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)  # a copy of a set may iterate in another order
    return list(value.items() if isinstance(value, Mapping) else value)


def rebuilt(like: Any, contents: list[Any]) -> Any:
    """A collection of the same type as `like`. A mapping's contents are pairs."""
    kind: Any = type(like)
    if isinstance(like, str):
        return "".join(contents)
    if isinstance(like, array.array):
        return array.array(like.typecode, contents)
    try:
        if isinstance(like, dict):
            twin = copy.copy(like)  # keeps a default factory, say
            twin.clear()
            for key, item in contents:
                twin[key] = item
            return twin
        if isinstance(like, Mapping):
            return kind(dict(contents))
        return kind(*contents) if hasattr(like, "_fields") else kind(contents)
    except (TypeError, ValueError):  # a range, or a subclass that is built in its own way
        if isinstance(like, Mapping):
            return dict(contents)
        return tuple(contents) if isinstance(like, tuple) else contents


def joined(parts: Sequence[Any], axis: int = 0) -> Any:
    """The parts, one after another."""
    first = parts[0]
    if is_table(first):
        return sys.modules["pandas"].concat(parts, axis=axis % first.ndim)
    if is_sparse(first):
        sparse = sys.modules["scipy.sparse"]
        return (sparse.hstack if axis % 2 else sparse.vstack)(parts, format=first.format)
    if is_a(first, "numpy.ma", "MaskedArray"):
        return sys.modules["numpy.ma"].concatenate(parts, axis=axis)
    if is_array(first):
        return sys.modules["numpy"].concatenate(parts, axis=axis)
    if axis > 0 or (axis < 0 and any(map(_is_row, first))):
        return rebuilt(first, [joined(rows, _inner(axis)) for rows in zip(*parts, strict=True)])
    return rebuilt(first, [item for part in parts for item in items(part)])


def renumbered(value: Any, like: Any) -> Any:
    """A table whose rows were repeated gets unique numbers again, if `like` had them."""
    if is_table(value) and is_a(like.index, "pandas", "RangeIndex"):
        return value.reset_index(drop=True)
    return value


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple) or is_array(item)


def _inner(axis: int) -> int:
    return axis - 1 if axis > 0 else axis

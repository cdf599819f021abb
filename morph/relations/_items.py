"""Count, pick and join the items of an argument along an axis, also in lists of lists."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any

from morph import Run
from morph.extend import Skip, values
from morph.extend.values import from_items, is_a
from morph.relations._arguments import refusal


def is_shaped(value: Any) -> bool:
    """Return whether a value knows its own axes, as an array, a table or a graph does."""
    has_axes = len(values.shape(value)) > 1 or values.is_table(value)
    return has_axes or (is_collection(value) and hasattr(value, "dtype"))


def is_collection(value: Any) -> bool:
    return bool(values.shape(value))


def size(value: Any, axis: int = 0) -> int:
    """Return how many items lie along the axis."""
    if _is_in_rows(value, axis):
        sizes = {size(row, _inner(axis)) for row in value}
        if len(sizes) > 1:
            raise Skip("the rows differ in length")
        return max(sizes, default=0)
    if not (shape := values.shape(value)):
        raise Skip(f"a value of type {type(value).__name__} has no items")
    if not -len(shape) <= axis < len(shape):
        raise Skip(f"the value has no axis {axis}")
    return int(shape[axis])


def common_size(run: Run, names: Sequence[str], axis: int) -> int:
    for name in names:
        if not is_collection(run[name]):
            raise refusal(name, run[name], "has no items")
    sizes = {size(run[name], axis) for name in names}
    if len(sizes) > 1:
        raise Skip(f"{' and '.join(names)} differ in length")
    return sizes.pop()


def take(value: Any, places: Sequence[int], axis: int = 0) -> Any:
    """Return the items at these places, in this order."""
    if _is_in_rows(value, axis):
        return from_items(value, [take(row, places, _inner(axis)) for row in value])
    return values.take(value, places, axis)


def joined(parts: Sequence[Any], axis: int = 0) -> Any:
    """Return the parts, one after another."""
    if _is_in_rows(parts[0], axis):
        return from_items(parts[0], [joined(row, _inner(axis)) for row in zip(*parts, strict=True)])
    return values.joined(parts, axis)


def axis_of(output: Any, axis: int) -> int:
    """Return the output's axis that stands for this one of the input: its only one, or the same."""
    return 0 if is_shaped(output) and len(values.shape(output)) == 1 else axis


def renumbered(value: Any, like: Any) -> Any:
    """Number the rows of a pandas table from zero again, if those of `like` are numbered so."""
    if not all(is_a(one, "pandas", "Series", "DataFrame") for one in (value, like)):
        return value
    is_numbered = like.index.name is None and like.index.equals(like.reset_index(drop=True).index)
    return value.reset_index(drop=True) if is_numbered else value


def _is_in_rows(value: Any, axis: int) -> bool:
    """Return whether the axis runs through the rows of a list, and not along the list."""
    if not axis or not isinstance(value, list | tuple | deque):
        return False
    return axis > 0 or any(isinstance(row, list | tuple) or is_shaped(row) for row in value)


def _inner(axis: int) -> int:
    return axis - 1 if axis > 0 else axis

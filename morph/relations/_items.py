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


def axis_of(output: Any, given: Any, axis: int) -> int:
    """Return the output's axis that stands for this one of the given argument.

    That is the axis of the same name, or else its only one, or else the one of the same number.
    """
    if all(is_a(value, "xarray", "DataArray", "Dataset") for value in (output, given)):
        name = list(given.sizes)[axis]
        if name in output.sizes:
            return list(output.sizes).index(name)
    return 0 if is_shaped(output) and len(values.shape(output)) == 1 else axis


def renumbered(value: Any, like: Any) -> Any:
    """Number the rows of a pandas table from zero again, if those of `like` are numbered so."""
    return value.reset_index(drop=True) if _has_index(value) and _is_numbered(like) else value


def numbered_as(twice: Any, actual: Any, given: Any) -> Any:
    """Return a doubled output, with its second half at the row numbers of the given table's.

    A filter keeps the numbers of the rows that it picks, and a repeated row has a new one.
    """
    if not (_has_index(twice) and _has_index(actual) and _is_numbered(given)):
        return twice
    first = twice.index[: len(twice) // 2]
    if first.name is not None or first.dtype.kind not in "iu":
        return twice
    numbers = first.append(first + len(given))
    return twice.set_axis(numbers) if numbers.equals(actual.index) else twice


def _has_index(value: Any) -> bool:
    return is_a(value, "pandas", "Series", "DataFrame")


def _is_numbered(table: Any) -> bool:
    if not _has_index(table) or table.index.name is not None:
        return False
    return bool(table.index.equals(table.reset_index(drop=True).index))


def _is_in_rows(value: Any, axis: int) -> bool:
    """Return whether the axis runs through the rows of a list, and not along the list."""
    if not axis or not isinstance(value, list | tuple | deque):
        return False
    return axis > 0 or any(isinstance(row, list | tuple) or is_shaped(row) for row in value)


def _inner(axis: int) -> int:
    return axis - 1 if axis > 0 else axis

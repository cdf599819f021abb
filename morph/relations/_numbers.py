"""Find and change the numbers inside any value."""

from __future__ import annotations

import array
import copy
import math
import sys
from collections import deque
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

from morph.extend import Skip
from morph.extend.values import declared_fields, is_a, is_array, is_sparse
from morph.relations._items import items, rebuilt

EPSILON = {2: 2.0**-10, 4: 2.0**-23, 8: 2.0**-52}  # by the bytes in a float
LAST_EXACT_FLOAT = 2**53
_MOST_CELLS = 10_000_000


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """The value with `change` applied to each number and each numeric array inside it.

    Truth values, the keys of a mapping and the labels of a table are not numbers.
    """
    if type(value) in (int, float):
        return change(value)
    if isinstance(value, str | bytes | bool | Enum | None):
        return value
    if is_a(value, "numpy", "ndarray", "generic"):
        if value.dtype.kind in "iufc":
            result = change(value)
            return sys.modules["numpy"].asanyarray(result) if is_array(value) else result
        if value.dtype.kind != "O":
            return value
        twin = value.copy()
        for at, item in enumerate(value.flat):
            twin.flat[at] = mapped(item, change)
        return twin
    if isinstance(value, int | float | complex | Fraction | Decimal):
        return change(value)
    if isinstance(value, Mapping):
        # In one order, so that the numbers of two equal mappings line up.
        changed = {key: mapped(value[key], change) for key in sorted(value, key=repr)}
        return rebuilt(value, [(key, changed[key]) for key in value])
    if isinstance(value, list | tuple | set | frozenset | deque | range):
        return rebuilt(value, [mapped(item, change) for item in items(value)])
    return _mapped_object(value, change)


def _mapped_object(value: Any, change: Callable[[Any], Any]) -> Any:
    if is_a(value, "pandas", "Series"):
        return _mapped_column(value, change)
    if is_a(value, "pandas", "DataFrame"):
        twin = value.copy()
        for at in range(value.shape[1]):
            twin.isetitem(at, _mapped_column(value.iloc[:, at], change).array)
        return twin
    if is_sparse(value):
        if math.prod(value.shape) > _MOST_CELLS:
            raise Skip(f"a sparse array of more than {_MOST_CELLS:,} cells is too large to change")
        return type(value)(mapped(value.toarray(), change))  # its zeros are numbers too
    if isinstance(value, array.array) and value.typecode in "fd":
        return rebuilt(value, [change(item) for item in value])
    if fields := declared_fields(value):
        twin = copy.copy(value)
        for name in fields:
            object.__setattr__(twin, name, mapped(getattr(value, name), change))
        return twin
    return value


def _mapped_column(column: Any, change: Callable[[Any], Any]) -> Any:
    pandas = sys.modules["pandas"]
    if is_a(column.dtype, "numpy", "dtype"):
        values = mapped(column.to_numpy(), change)
    elif column.dtype.kind in "iuf" and hasattr(column.dtype, "numpy_dtype"):
        values = pandas.array(change(column.to_numpy(column.dtype.numpy_dtype, na_value=0)))
        values[column.isna().to_numpy()] = pandas.NA
    else:
        return column
    return pandas.Series(values, index=column.index, name=column.name, dtype=values.dtype)


def leaves(value: Any) -> list[Any]:
    """The numbers and numeric arrays inside a value."""
    found: list[Any] = []

    def note(leaf: Any) -> Any:
        found.append(leaf)
        return leaf

    for item in value if type(value) in (list, tuple) else [value]:
        if type(item) in (int, float):
            found.append(item)
        elif type(item) in (list, tuple):  # the usual case, which needs no rebuilding
            found += leaves(item)
        else:
            mapped(item, note)
    return found


def flat(value: Any) -> list[Any]:
    """Every number inside a value, as a Python number."""
    numbers: list[Any] = []
    for leaf in leaves(value):
        numbers += sys.modules["numpy"].ravel(leaf).tolist() if is_numpy(leaf) else [leaf]
    return [number for number in numbers if number is not None]  # None stands for a masked one


def sizes(value: Any) -> list[Any]:
    """The absolute values of the finite numbers that are not zero."""
    # Not `abs` for a complex number, which can overflow.
    found = (max(abs(n.real), abs(n.imag)) if type(n) is complex else abs(n) for n in flat(value))
    return [size for size in found if size == size and 0 < size < math.inf]


def largest(value: Any) -> Any:
    return max(sizes(value), default=0)


def is_numpy(leaf: Any) -> bool:
    return type(leaf) not in (int, float) and is_a(leaf, "numpy", "ndarray", "generic")


def is_integer(leaf: Any) -> bool:
    return bool(leaf.dtype.kind in "iu") if is_numpy(leaf) else isinstance(leaf, int)


def is_float(leaf: Any) -> bool:
    return bool(leaf.dtype.kind in "fc") if is_numpy(leaf) else isinstance(leaf, float | complex)


def has_floats(value: Any) -> bool:
    return any(map(is_float, leaves(value)))


def width(value: Any) -> int:
    """The bytes in the coarsest float inside a value, or 8 if there is none."""
    dtypes = [leaf.dtype for leaf in leaves(value) if is_numpy(leaf) and is_float(leaf)]
    return int(min([8, *(one.itemsize // (2 if one.kind == "c" else 1) for one in dtypes)]))


def as_float(leaf: Any) -> Any:
    """An integer or an integer array as floats. Other numbers stay as they are."""
    if not is_integer(leaf):
        return leaf
    return leaf.astype(float) if is_numpy(leaf) else float(leaf)


def exactly(leaf: Any, change: Callable[[Any], Any]) -> Any:
    """`change(leaf)` in the leaf's own type. Raises `OverflowError` where numpy would wrap."""
    if not is_numpy(leaf):
        return change(leaf)
    np = sys.modules["numpy"]
    if is_float(leaf):
        with np.errstate(all="ignore"):
            return change(leaf).astype(leaf.dtype)
    result = np.asanyarray(change(np.asanyarray(leaf).astype(object)), dtype=object)
    limits = np.iinfo(leaf.dtype)
    if result.size and (result.min() < limits.min or result.max() > limits.max):
        raise OverflowError(f"{leaf.dtype} cannot hold the result")
    return result.astype(leaf.dtype)[()]


def like(leaf: Any, number: Fraction | int) -> Any:
    """A number in the type that arithmetic with this leaf takes."""
    if isinstance(leaf, Decimal):
        return Decimal(number.numerator) / number.denominator
    if is_float(leaf):
        return float(number)
    return int(number) if number.denominator == 1 else number


def each(leaf: Any, change: Callable[[Any], Any]) -> Any:
    """Change a leaf number by number, and keep its dtype, mask and order."""
    if not is_numpy(leaf):
        return change(leaf)
    np = sys.modules["numpy"]
    twin = np.array(leaf, subok=True)
    plain = twin.view(np.ndarray)
    with np.errstate(all="ignore"):
        plain.flat = [change(number) for number in plain.ravel().tolist()]
    return twin[()]


def form(value: Any) -> Any:
    """The value without its numbers."""

    def blank(leaf: Any) -> Any:
        return sys.modules["numpy"].zeros(leaf.shape) if is_numpy(leaf) else 0

    return mapped(value, blank)

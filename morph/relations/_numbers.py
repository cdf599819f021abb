"""Find and change the numbers inside any value."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

from morph import Run, UsageError
from morph.extend import Skip, values
from morph.extend.values import is_a, is_array
from morph.relations._arguments import kept, refusal, require_columns, selected

EPSILON = {2: 2.0**-10, 4: 2.0**-23, 8: 2.0**-52}  # by the bytes in a float
LAST_EXACT_FLOAT = 2**53


def mapped(value: Any, change: Callable[[Any], Any], keep: Collection[Any] = ()) -> Any:
    """Return the value with `change` applied to each number and each numeric array inside it.

    Truth values, the keys of a mapping and the labels of a table are not numbers. Nor are nulls:
    of a masked array, `change` gets only the other elements.
    """

    def changed(leaf: Any) -> Any:
        if not is_number(leaf):
            return leaf
        if not is_array(leaf):
            return change(leaf)
        np = sys.modules["numpy"]
        new = np.asanyarray(change(_shown(leaf)))
        if not is_a(leaf, "numpy.ma", "MaskedArray"):
            return new
        data = np.zeros(leaf.shape, new.dtype)
        data[~np.ma.getmaskarray(leaf)] = new
        return np.ma.array(data, mask=leaf.mask.copy())

    return values.mapped(value, changed, keep=keep)


def leaves(value: Any, keep: Collection[Any] = ()) -> list[Any]:
    """Return the numbers and numeric arrays inside a value."""
    return [_shown(leaf) for leaf in values.leaves(value, keep=keep) if is_number(leaf)]


def _shown(leaf: Any) -> Any:
    is_masked = type(leaf) is not float and is_a(leaf, "numpy.ma", "MaskedArray")
    return leaf.compressed() if is_masked else leaf


def is_number(leaf: Any) -> bool:
    if type(leaf) in (int, float):
        return True
    if is_numpy(leaf):
        return bool(leaf.dtype.kind in "iufc")
    is_label = isinstance(leaf, bool | Enum)
    return not is_label and isinstance(leaf, int | float | complex | Fraction | Decimal)


def numeric(run: Run, names: Sequence[str], columns: Sequence[Any] | None = None) -> dict[str, Any]:
    """Return the arguments whose numbers are to change, if none of them would be left behind."""
    given = selected(run, names, columns)
    require_columns(given, columns, is_number, "numbers")
    for name, value in given.items():
        found = [leaf for leaf in values.leaves(value, keep=kept(given)) if leaf is not None]
        for leaf in filter(_hides_numbers, found):
            raise refusal(name, leaf, "has no numbers")
        if not found or any(map(is_number, found)):
            continue
        if len(found) > 1 or found[0] is not value or is_array(value):
            raise Skip(f"there is no finite number in {name}")
        if len(names) > 1:
            raise UsageError(
                f"the relation names {name}, but a {type(value).__name__} is no number."
            )
        raise refusal(name, value, "has no numbers")
    return given


def _hides_numbers(leaf: Any) -> bool:
    if type(leaf) in values.ATOMS or is_numpy(leaf) or isinstance(leaf, Enum) or callable(leaf):
        return False
    if hasattr(leaf, "__array__") or values.is_sparse(leaf):
        return True
    return values.compares_by_identity(leaf) and bool(leaves(values.state(leaf)))


def flat(value: Any) -> list[Any]:
    """Every number inside a value, as a Python number."""
    numbers: list[Any] = []
    for leaf in leaves(value):
        numbers += sys.modules["numpy"].ravel(leaf).tolist() if is_numpy(leaf) else [leaf]
    return numbers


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
    if any((dtype.metadata or {}).get("bfloat16") for dtype in dtypes):
        return 2
    return int(min([8, *(dtype.itemsize // (2 if dtype.kind == "c" else 1) for dtype in dtypes)]))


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


def form(value: Any, keep: Collection[Any] = ()) -> Any:
    """The value without its numbers."""

    def blank(leaf: Any) -> Any:
        return sys.modules["numpy"].zeros(leaf.shape) if is_numpy(leaf) else 0

    return mapped(value, blank, keep)

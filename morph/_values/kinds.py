"""Recognise other packages' types without importing those packages."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import gc
import sys
from collections.abc import Iterator
from typing import Any

ATOMS = frozenset({int, float, bool, str, bytes, complex, range, type(None), object})


def is_a(value: Any, module: str, *names: str) -> bool:
    """`isinstance`, for a module that no value can come from unless it is loaded."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(
        isinstance(value, getattr(loaded, name, ())) for name in names
    )


def is_array(value: Any) -> bool:
    return is_a(value, "numpy", "ndarray")


def has_odd_layout(value: Any) -> bool:
    if not is_array(value) or type(value).__name__ != "ndarray":
        return False
    flags = value.flags
    return value.size > 0 and not value.dtype.hasobject and not (flags.forc and flags.writeable)


def laid_out(values: Any, strides: tuple[int, ...], writeable: bool) -> Any:
    import numpy as np

    reaches = [stride * (side - 1) for stride, side in zip(strides, values.shape, strict=True)]
    size = sum(map(abs, reaches)) + values.itemsize
    if size > max(64 * values.nbytes, 2**20):  # a thin slice of something huge
        return np.array(values)
    offset = -sum(reach for reach in reaches if reach < 0)
    twin = np.ndarray(values.shape, values.dtype, bytearray(size), offset, strides)
    twin[...] = values
    twin.flags.writeable = writeable
    return twin


def python_scalar(value: Any) -> Any:
    is_scalar = is_a(value, "numpy", "generic") and value.dtype.kind not in "mM"
    return value.item() if is_scalar else value


def same_times(first: Any, second: Any) -> Any:
    """Return `==` for numpy's times. Alone, it casts to the finer unit, where far dates wrap."""
    dtypes = [side.dtype for side in (first, second) if hasattr(side, "dtype")]
    try:
        same = first == second
        if len(dtypes) < 2 or dtypes[0].kind != dtypes[1].kind:
            return same
        return same & (first == second.astype(dtypes[0])) & (first.astype(dtypes[1]) == second)
    except OverflowError:  # newer numpy refuses the cast, and no time of that unit is so far off
        if not getattr(first, "ndim", 0) or not getattr(second, "ndim", 0):
            return False
        return sys.modules["numpy"].array(list(map(same_times, first, second)))


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def compares_by_identity(value: Any) -> bool:
    return type(value).__eq__ is object.__eq__  # type: ignore[comparison-overlap]


def declared_fields(value: Any) -> dict[str, Any] | None:
    """Return the compared fields of a dataclass, attrs or pydantic instance."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.compare]
    elif hasattr(kind, "__attrs_attrs__"):
        fields = kind.__attrs_attrs__
        keys = {field.name: field.eq_key for field in fields if field.eq}
        return {
            name: key(getattr(value, name)) if key else getattr(value, name, None)
            for name, key in (keys or dict.fromkeys(field.name for field in fields)).items()
        }
    elif is_a(value, "pydantic", "BaseModel"):
        names = [*kind.model_fields, *(value.model_extra or ())]
    else:
        return None
    return {name: getattr(value, name, None) for name in names}


def state(value: Any) -> dict[str, Any]:
    """An object's attributes, less those that only cache something."""
    kind = type(value)
    found = dict(getattr(value, "__dict__", {}))
    for base in kind.__mro__:
        for name, member in vars(base).items():
            if type(member).__name__ == "member_descriptor" and hasattr(value, name):
                found[name] = getattr(value, name)
    return {
        name: item
        for name, item in found.items()
        if not name.startswith("__")
        and not isinstance(getattr(kind, name, None), functools.cached_property)
    }


def enclosed(function: Any) -> Iterator[Any]:
    """Yield the values of the variables that a function has from the functions around it."""
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # a cell that is still empty
            yield cell.cell_contents


def instances_of(kind: type) -> list[Any]:
    """Return all living objects of a class."""
    was_frozen = gc.get_freeze_count()
    gc.unfreeze()  # frozen objects are not listed
    found = [thing for thing in gc.get_objects() if issubclass(type(thing), kind)]
    if was_frozen:
        gc.freeze()
    return found

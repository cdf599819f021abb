"""The one model of values: find a value's family, take it apart and rebuild it."""

from __future__ import annotations

import functools
import importlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from random import Random
from types import SimpleNamespace
from typing import Any

from morph._base.errors import UsageError
from morph._values.families import containers
from morph._values.family import Block, Family, Table
from morph._values.kinds import ATOMS, declared_fields, is_a, is_sparse

# A library's module and classes, and the adapter that reads them.
_LIBRARIES = [
    ("numpy", ["ndarray"], "arrays.Numpy"),
    ("pandas", ["DataFrame", "Series", "Index"], "pandas.Pandas"),
    ("pandas.api.extensions", ["ExtensionArray"], "pandas.Pandas"),
    ("pandas", ["Timestamp", "Timedelta", "Period", "Interval"], "pandas.Scalars"),
    ("pandas._libs.missing", ["NAType"], "pandas.Scalars"),
    ("pandas._libs.tslibs", ["NaTType"], "pandas.Scalars"),
    ("polars", ["DataFrame", "LazyFrame", "Series"], "polars.Polars"),
    ("pyarrow", ["Table", "RecordBatch", "Array", "ChunkedArray"], "arrow.Arrow"),
    ("pyarrow", ["Scalar"], "arrow.Scalars"),
    ("pyarrow", ["DataType", "Field"], "arrow.Types"),
    ("torch", ["Tensor"], "arrays.Torch"),
    ("jax", ["Array"], "arrays.Jax"),
    ("xarray", ["DataArray"], "arrays.DataArrays"),
    ("xarray", ["Dataset"], "arrays.Datasets"),
    ("pint", ["Quantity"], "arrays.Quantities"),
    ("networkx", ["Graph"], "graphs.Graphs"),
    ("networkx.classes.reportviews", ["DiDegreeView", "OutEdgeDataView"], "containers.Views"),
]
_CONTAINERS: list[tuple[Any, str]] = [
    ((str, bytes, bytearray), "Text"),
    (Mapping, "Mappings"),
    (Set, "Sets"),
    ((*containers.SEQUENCES, range), "Sequences"),
]
_OLDEST = {"polars": (1, 3)}  # for adapters that are known to fail on older versions
_MOST_TYPES = 2000

_registered: dict[type, Family] = {}
_known: dict[type, Family | None] = {}


def register_family(kind: type, family: Family) -> None:
    """Have this family read the values of a class and of its subclasses."""
    if not isinstance(kind, type) or not isinstance(family, Family):
        raise UsageError("register_family() takes a class and an instance of a Family subclass.")
    _registered[kind] = family
    _known.clear()


def family_of(value: Any) -> Family | None:
    """Return the family that reads a value, or `None` for a scalar or an unknown object."""
    kind = type(value)
    try:
        return _known[kind]
    except KeyError:
        if len(_known) > _MOST_TYPES:  # classes that are made on the fly must not pile up
            _known.clear()
        return _known.setdefault(kind, _find(value))


def _find(value: Any) -> Family | None:
    for base in type(value).__mro__:
        if base in _registered:
            return _registered[base]
    for module, names, adapter in _LIBRARIES:
        if is_a(value, module, *names):
            _refuse_too_old(module)
            return _adapter(adapter)
    if is_sparse(value):
        return _adapter("arrays.Sparse")
    if is_a(value, "numpy", "generic") or isinstance(value, type):
        return _adapter("containers.Text") if isinstance(value, str | bytes) else None
    for kinds, name in _CONTAINERS:
        if isinstance(value, kinds):
            return _adapter(f"containers.{name}")
    if isinstance(value, SimpleNamespace) or declared_fields(value) is not None:
        return _adapter("containers.Records")
    offers_array = hasattr(type(value), "__array__") or is_a(value, "PIL.Image", "Image")
    return _adapter("arrays.Foreign") if offers_array else None


def _refuse_too_old(library: str) -> None:
    if oldest := _OLDEST.get(library):
        version = importlib.import_module(library).__version__
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < oldest:
            raise UsageError(
                f"morph reads the values of {library} {oldest[0]}.{oldest[1]} or later, and this "
                f"is {version}. Upgrade it, or have the subject take and return lists and dicts."
            )


@functools.cache
def _adapter(name: str) -> Family:
    module, kind = name.split(".")
    family: Family = getattr(importlib.import_module(f"morph._values.families.{module}"), kind)()
    return family


def _family(value: Any) -> Family:
    if (family := family_of(value)) is None:
        raise TypeError(f"a value of type {type(value).__name__} cannot be taken apart.")
    return family


def parts(value: Any) -> dict[Any, Any] | None:
    """Return what a value holds, by label, or `None` for a leaf.

    A leaf is a scalar, text, an unknown object, or a numpy array. The part of a tensor is such an
    array, and so is each column of a table, masked where it is null.
    """
    family = family_of(value)
    return None if family is None else family.parts(value)


def replaced(value: Any, changes: Mapping[Any, Any]) -> Any:
    """Return a value of the same type in which the parts of these labels are replaced."""
    return _family(value).replace(value, changes) if changes else value


def mapped(value: Any, change: Callable[[Any], Any], *, keep: Collection[Any] = ()) -> Any:
    """Return the value with `change` applied to each leaf, in the order of `leaves`.

    Keys and labels stay as they are, and so do the columns and fields that are named in `keep`.
    """
    return _mapped(value, change, keep, set())


def _mapped(
    value: Any, change: Callable[[Any], Any], keep: Collection[Any], inside: set[int]
) -> Any:
    # A closure that calls itself would keep the leaves alive until the next garbage collection.
    kind = type(value)
    if kind in ATOMS and kind is not range:
        return change(value)
    if id(value) in inside:  # it holds itself
        return value
    family = family_of(value)
    if family is None or (found := family.parts(value)) is None:
        return change(value)
    inside.add(id(value))
    labels = list(found) if family._is_ordered else sorted(found, key=repr)
    if keep and _has_names(value, family):
        labels = [label for label in labels if label not in keep]
    changes = {
        label: new
        for label in labels
        if (new := _mapped(old := found[label], change, keep, inside)) is not old
    }
    inside.remove(id(value))
    return family.replace(value, changes) if changes else value


def _has_names(value: Any, family: Family) -> bool:
    """Return whether the labels of a value's parts are names, and not places."""
    if isinstance(family, Block):
        return bool(getattr(getattr(value, "dtype", None), "names", None))
    is_placed = isinstance(family, containers.Sequences | containers.Sets)
    return not is_placed or hasattr(value, "_fields")


def leaves(value: Any, *, keep: Collection[Any] = ()) -> list[Any]:
    """Return the leaves inside a value, in an order that equal values share."""
    if type(value) in (list, tuple) and {int, float, str}.issuperset(map(type, value)):
        return list(value)
    found: list[Any] = []

    def note(leaf: Any) -> Any:
        found.append(leaf)
        return leaf

    mapped(value, note, keep=keep)
    return found


def shape(value: Any) -> tuple[int, ...]:
    """Return the number of items along each axis: of rows and columns, or of nodes and edges."""
    family = family_of(value)
    return () if family is None else family.shape(value)


def take(value: Any, places: Sequence[int], axis: int = 0) -> Any:
    """Return a value of the same type that has the items at these places, in this order."""
    return _family(value).take(value, places, axis and axis % len(shape(value)))


def joined(values: Sequence[Any], axis: int = 0) -> Any:
    """Return a value of the first one's type that has the items of all, one after another."""
    return _family(values[0]).join(values, axis and axis % len(shape(values[0])))


def items(value: Any) -> list[Any]:
    """Return the items along the first axis: a mapping's pairs, or a frame's rows as dicts."""
    family = family_of(value)
    return list(value) if family is None else family._items(value)


def from_items(like: Any, contents: list[Any]) -> Any:
    """Return a value of the same type as `like` that has these items."""
    return _family(like)._from_items(like, contents)


def is_table(value: Any) -> bool:
    """Return whether a value is a frame or a lone column of pandas, polars or Arrow."""
    return isinstance(family_of(value), Table)


def as_array(value: Any) -> Any:
    """Return an array of any library as a numpy array, and `None` for any other value."""
    family = family_of(value)
    return family.array(value) if isinstance(family, Block) else None


def from_array(like: Any, array: Any) -> Any:
    """Return a numpy array as a value of the same type, device and labels as `like`."""
    family = family_of(like)
    return family.from_array(like, array) if isinstance(family, Block) else array


def storage(value: Any) -> Any:
    """Return plain data that tells equal values apart if they are stored otherwise."""
    family = family_of(value)
    return None if family is None else family._storage(value)


def layouts(value: Any, random: Random) -> list[Any]:
    """Return equal values that are stored otherwise, or that have another history."""
    family = family_of(value)
    others = [] if family is None else family.layouts(value, random)
    own = storage(value) if others else None
    return [other for other in others if own is None or storage(other) != own]

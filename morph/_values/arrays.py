"""The walk's steps into numpy's arrays, and those of pandas, scipy.sparse, xarray and pint."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import attrs

from morph._values.kinds import is_a, is_array_like, is_sparse, python_scalar
from morph._values.tolerance import EXACT

if TYPE_CHECKING:
    from morph._values.walk import Pair, Path, Walk

    Visitor = Callable[[Walk, Any, Any, Path], Iterable[Pair] | None]


def visitor_for(first: Any, second: Any) -> Visitor | None:
    """The step for these two values, if either is a kind of array."""
    if is_a(first, "pint", "Quantity") or is_a(second, "pint", "Quantity"):
        return _quantities
    if all(is_a(side, "xarray", "DataArray") for side in (first, second)):
        return _with_coordinates
    if any(is_a(side, "xarray", "Dataset") for side in (first, second)):  # its __array__ raises
        return _datasets
    if is_sparse(first) or is_sparse(second):
        return _sparse
    if _is_labelled(first) or _is_labelled(second):
        return _labelled
    if is_array_like(first) or is_array_like(second):
        return _arrays
    return None


def _arrays(walk: Walk, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
    import numpy as np

    try:
        left, right = np.asanyarray(first), np.asanyarray(second)
    except ValueError:  # a ragged list
        walk.require(False, first, second, path)
        return None
    if not walk.require(left.shape == right.shape, left.shape, right.shape, path, "shape "):
        return None
    if is_a(left, "numpy.ma", "MaskedArray") or is_a(right, "numpy.ma", "MaskedArray"):
        masks = np.ma.getmaskarray(left), np.ma.getmaskarray(right)
        data = [np.array(np.ma.getdata(side)) for side in (left, right)]
        for side in data:
            side[masks[0] | masks[1]] = np.zeros((), side.dtype)
        return [(*masks, (path, ".{}", "mask")), (data[0], data[1], path)]
    if left.dtype.names and left.dtype.names == right.dtype.names:
        return [(left[name], right[name], (path, "[{}]", name)) for name in left.dtype.names]

    def place(at: int) -> Path:
        index = ", ".join(map(str, np.unravel_index(at, left.shape)))
        return (path, "[{0}]", index) if left.ndim else path

    return _elements(walk, np.asarray(left).ravel(), np.asarray(right).ravel(), place)


def _elements(
    walk: Walk, left: Any, right: Any, place: Callable[[int], Path]
) -> Iterable[Pair] | None:
    np = sys.modules["numpy"]
    kinds = {left.dtype.kind, right.dtype.kind}
    if not kinds <= set("biufc"):
        if kinds in ({"M"}, {"m"}, {"U"}, {"S"}):
            odd = np.flatnonzero((left != right) & ((left == left) | (right == right)))
            walk.count += left.size - odd.size
            for at in odd:
                walk.leaf(python_scalar(left[at]), python_scalar(right[at]), place(at))
            return None
        pairs = zip(left.tolist(), right.tolist(), strict=True)
        return ((one, other, place(at)) for at, (one, other) in enumerate(pairs))
    walk.count += left.size
    if np.array_equal(left, right) and left.dtype == right.dtype:
        return None
    distance, allowed = walk.tolerance.gaps(left, right)
    if distance.any():
        with np.errstate(all="ignore"):
            ratio = np.where(distance > 0, distance / allowed, 0.0)
        at = int(np.where(ratio == ratio.max(), distance, -1.0).argmax())
        walk.differing += max(int((distance > allowed).sum()) - 1, 0)
        gap = float(distance[at]), float(allowed[at])
        walk.measure(left[at].item(), right[at].item(), *gap, place(at))
    return None


def _quantities(walk: Walk, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
    """pint's values, in the first one's units. As bare arrays, 1 m would equal 1 km."""
    has_units = all(hasattr(side, "units") for side in (first, second))
    if not walk.require(has_units and first.is_compatible_with(second), first, second, path):
        return None
    return [(first.magnitude, second.m_as(first.units), path)]


def _with_coordinates(walk: Walk, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
    """xarray's values, which say nothing without their dimensions and coordinates."""
    if not walk.require(first.dims == second.dims, first.dims, second.dims, path, "dims "):
        return None
    coords = [{name: one.values for name, one in side.coords.items()} for side in (first, second)]
    unsigned = attrs.evolve(walk.tolerance, sign=0)
    if not walk.require_labels(coords[0], coords[1], (path, ".{}", "coords"), unsigned):
        return None
    return [(first.data, second.data, path)]


def _datasets(walk: Walk, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
    are_mappings = isinstance(first, Mapping) and isinstance(second, Mapping)
    if not walk.require(are_mappings, first, second, path):
        return None
    return walk.mappings(first, second, path)


def _sparse(walk: Walk, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
    if not (is_sparse(first) and is_sparse(second)):
        dense = [side.toarray() if is_sparse(side) else side for side in (first, second)]
        return _arrays(walk, dense[0], dense[1], path)
    if not walk.require(first.shape == second.shape, first.shape, second.shape, path, "shape "):
        return None
    np = sys.modules["numpy"]
    cells = [side.tocoo(copy=True) for side in (first, second)]
    flat = []
    for side in cells:
        side.sum_duplicates()
        coords = getattr(side, "coords", None) or (side.row, side.col)
        flat.append(np.ravel_multi_index(coords, first.shape))
    stored = np.union1d(*flat)
    values = [np.zeros(stored.size, side.dtype) for side in cells]
    for filled, side, places in zip(values, cells, flat, strict=True):
        filled[np.searchsorted(stored, places)] = side.data

    def place(at: int) -> Path:
        return path, "[{0}]", ", ".join(map(str, np.unravel_index(stored[at], first.shape)))

    return _elements(walk, values[0], values[1], place)


def _labelled(walk: Walk, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
    """pandas values: labels must be equal and in one order, and values are compared."""
    kinds = [_pandas_kind(side) for side in (first, second)]
    if not walk.require(kinds[0] == kinds[1], kinds[0], kinds[1], path, "type "):
        return None
    for axis in {"DataFrame": ("columns", "index"), "Series": ("index",)}.get(kinds[0], ()):
        labels = getattr(first, axis), getattr(second, axis)
        if not walk.require_labels(*labels, (path, ".{}", axis), EXACT):
            return None
    if kinds[0] == "DataFrame":
        return [
            (first.iloc[:, at], second.iloc[:, at], (path, "[{}]", name))
            for at, name in enumerate(first.columns)
        ]
    if not walk.require(len(first) == len(second), len(first), len(second), path, "length "):
        return None

    def place(at: int) -> Path:
        return path, "[{}]", python_scalar(first.index[at]) if kinds[0] == "Series" else int(at)

    return _elements(walk, _pandas_values(first), _pandas_values(second), place)


def _is_labelled(value: Any) -> bool:
    return is_a(value, "pandas", "DataFrame", "Series", "Index") or is_a(
        value, "pandas.api.extensions", "ExtensionArray"
    )


def _pandas_kind(value: Any) -> str:
    known = (name for name in ("DataFrame", "Series", "Index") if is_a(value, "pandas", name))
    return next(known, "ExtensionArray" if _is_labelled(value) else type(value).__name__)


def _pandas_values(column: Any) -> Any:
    if is_a(column.dtype, "numpy", "dtype") and column.dtype.kind != "O":
        return column.to_numpy()
    values = column.to_numpy(dtype=object, copy=True)
    values[sys.modules["pandas"].isna(values)] = math.nan  # None, NA and NaT all mean missing
    return values

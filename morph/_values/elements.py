"""Compare numpy arrays, and what can be read as one, element by element."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from morph._values.differences import Differences, Pair, Path, place_of
from morph._values.family import listed
from morph._values.kinds import is_sparse, python_scalar, same_times
from morph._values.model import as_array

NUMERIC = set("biufc")


def arrays(found: Differences, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
    if is_sparse(first) and is_sparse(second):
        return _sparse(found, first, second, path)
    try:
        left, right = _array(first), _array(second)
    except ValueError:  # a ragged list
        found.require(False, first, second, path)
        return None
    if not found.require(left.shape == right.shape, left.shape, right.shape, path, "shape "):
        return None
    names = left.dtype.names, right.dtype.names
    if all(names):
        is_alike = found.require(names[0] == names[1], names[0], names[1], path, "fields ")
        return [(left[n], right[n], (path, "[{}]", n)) for n in names[0]] if is_alike else None
    if np.ma.isMA(left) or np.ma.isMA(right):
        masks = np.ma.getmaskarray(left), np.ma.getmaskarray(right)
        data = [_blanked(side, masks[0] | masks[1]) for side in (left, right)]
        return [(*masks, (path, ".{}", "mask")), (data[0], data[1], path)]

    def place(at: int) -> Path:
        index = ", ".join(map(str, np.unravel_index(at, left.shape)))
        return (path, "[{0}]", index) if left.ndim else path

    return elements(found, np.asarray(left).ravel(), np.asarray(right).ravel(), place)


def _array(value: Any) -> Any:
    if (array := value.toarray() if is_sparse(value) else as_array(value)) is not None:
        return array
    array = np.asanyarray(value)
    # numpy gives a list one dtype, which makes text of its numbers or rounds its integers.
    is_rounded = array.dtype.kind == "f" and (np.abs(array.astype(float)) >= 2**53).any()
    return np.array(value, object) if is_rounded or array.dtype.kind in "US" else array


def _blanked(array: Any, nulls: Any) -> Any:
    data = np.array(np.ma.getdata(array))
    data[nulls] = np.zeros((), data.dtype)
    return data


def cells(found: Differences, left: Any, right: Any, place: Callable[[int], Path]) -> list[Pair]:
    """Compare two columns of one length, which are masked where they are null."""
    if np.ma.isMA(left) or np.ma.isMA(right):
        nulls = np.ma.getmaskarray(left), np.ma.getmaskarray(right)
        if (odd := np.flatnonzero(nulls[0] != nulls[1])).size:
            (mine,), (theirs,) = listed(left[odd[:1]]), listed(right[odd[:1]])
            found.require(False, mine, theirs, place(odd[0]))
            found.differing += odd.size - 1
        shown = np.flatnonzero(~(nulls[0] | nulls[1]))
        found.count += len(left) - shown.size - bool(odd.size)
        data = [np.ma.getdata(side)[shown] for side in (left, right)]
        return cells(found, data[0], data[1], lambda at: place(shown[at]))
    return list(elements(found, left, right, place) or ())


def elements(
    found: Differences, left: Any, right: Any, place: Callable[[int], Path]
) -> Iterable[Pair] | None:
    """Judge two flat arrays, and return the pairs of elements that need a closer look."""
    kinds = {left.dtype.kind, right.dtype.kind}
    if not kinds <= NUMERIC:
        odd: Any = range(left.size)
        is_text = kinds == {"O"} and {*map(type, left), *map(type, right)} <= {str}
        if is_text or kinds in ({"M"}, {"m"}, {"U"}, {"S"}):
            are_same = same_times(left, right) if kinds <= {"M", "m"} else left == right
            odd = np.flatnonzero(~are_same & ((left == left) | (right == right)))
            found.count += left.size - odd.size
        pairs = zip(listed(left[odd]), listed(right[odd]), odd, strict=True)
        return ((mine, theirs, place(at)) for mine, theirs, at in pairs)
    found.count += left.size
    bounds = found.tolerance.bounds_at(left, right, place_of(place(0), 1) if left.size else None)
    if (share := found.tolerance._share_used(left, right, bounds)) is not None:
        found.residual = max(found.residual, share)
        return None
    if left.dtype == right.dtype and np.array_equal(left, right):
        return None
    distance, allowed = found.tolerance._gaps(left, right, bounds)
    if distance.any():
        with np.errstate(all="ignore"):
            ratio = np.where(distance > 0, distance / allowed, 0.0)
        at = int(np.where(ratio == ratio.max(), distance, -1.0).argmax())
        found.differing += max(int((distance > allowed).sum()) - 1, 0)
        gap = float(distance[at]), float(allowed[at])
        found.measure(python_scalar(left[at]), python_scalar(right[at]), *gap, place(at))
    return None


def _sparse(found: Differences, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
    if not found.require(first.shape == second.shape, first.shape, second.shape, path, "shape "):
        return None
    entries = [side.tocoo(copy=True) for side in (first, second)]
    flat = []
    for side in entries:
        side.sum_duplicates()
        coords = getattr(side, "coords", None) or (side.row, side.col)
        flat.append(np.ravel_multi_index(coords, first.shape))
    stored = np.union1d(*flat)
    values = [np.zeros(stored.size, side.dtype) for side in entries]
    for filled, side, places in zip(values, entries, flat, strict=True):
        filled[np.searchsorted(stored, places)] = side.data

    def place(at: int) -> Path:
        return path, "[{0}]", ", ".join(map(str, np.unravel_index(stored[at], first.shape)))

    return elements(found, values[0], values[1], place)

"""Compare embeddings by their direction, and scores by which of them are best."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Set
from numbers import Number
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from morph._values.comparison import HOLDS, Comparison
from morph._values.describe import describe
from morph._values.kinds import is_a
from morph._values.model import as_array, family_of, items

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

Numbers = np.ndarray[tuple[int, ...], np.dtype[np.generic]]
Labels = list[Hashable] | None

_LEAST_DISTANCE = 1e-12  # what rounding leaves between float32 vectors of one direction
_TIE = 4  # units in the last place


class _Labelled(NamedTuple):
    """An array, with the labels along each axis that has some."""

    numbers: Numbers
    axes: list[Labels]

    def label(self, axis: int, place: int) -> Hashable:
        labels = self.axes[axis]
        return int(place) if labels is None else labels[place]

    def where(self, row: tuple[int, ...]) -> str:
        steps = [f"[{describe(self.label(axis, place), 40)}]" for axis, place in enumerate(row)]
        return f" in row {''.join(steps)}" if steps else ""


class _Unlike(ValueError):
    """Two arrays have other shapes or labels."""


def cosine_distance(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """Return one minus the cosine of the angle between vectors, which lie along the last axis.

    A zero vector is at 0 from another, and at 1 from all else. NaN and infinity give NaN.
    """
    with np.errstate(invalid="ignore"):
        directions = _direction(first), _direction(second)
    # Unlike the dot product, this is exactly 0 for equal vectors.
    distance = np.square(np.abs(directions[0] - directions[1])).sum(axis=-1) / 2
    is_one_zero = directions[0].any(axis=-1) != directions[1].any(axis=-1)
    return np.where(is_one_zero & ~np.isnan(distance), 1.0, distance)


def _direction(vectors: ArrayLike) -> NDArray[np.float64]:
    wide = np.asarray(vectors, complex if np.iscomplexobj(vectors) else float)
    largest = np.abs(wide).max(axis=-1, keepdims=True, initial=0)
    scaled = wide / np.where(largest == 0, 1, largest)  # so that no square overflows
    length = np.linalg.norm(scaled, axis=-1, keepdims=True)
    return np.asarray(scaled / np.where(length == 0, 1, length))


def compare_directions(first: object, second: object, least: float) -> Comparison:
    """Return whether each pair of vectors has a cosine of at least `least`."""

    def judge(left: _Labelled, right: Numbers) -> Comparison:
        if right.shape[-1] == 1:
            raise TypeError(
                f"cosine() takes vectors along the last axis, but in the shape {right.shape} each "
                "has one number, so only signs would be compared."
            )
        distances = cosine_distance(left.numbers, right)
        row = tuple(map(int, np.unravel_index(np.argmax(distances), distances.shape)))
        worst = float(distances[row])
        if np.isnan(worst):
            text = f"a vector holds NaN, a null or infinity{left.where(row)}"
            return Comparison(False, text, residual=np.inf)
        residual = worst / max(1 - least, _LEAST_DISTANCE)
        if residual <= 1 + _LEAST_DISTANCE:
            remarks = [] if right.any() else ["cosine() got only zeros, which have no direction."]
            return Comparison(True, residual=min(residual, 1.0), remarks=remarks)
        text = f"the cosine is {1 - worst:.12g}{left.where(row)}, below {least!r}"
        return Comparison(False, text, residual=residual)

    return _compared("cosine", first, second, judge)


def compare_best(first: object, second: object, count: int) -> Comparison:
    """Return whether, in each row, some `count` places have the highest scores on both sides."""

    def judge(left: _Labelled, right: Numbers) -> Comparison:
        if np.iscomplexobj(left.numbers) or np.iscomplexobj(right):
            raise TypeError("top() cannot rank complex numbers.")
        remarks = set()
        for row in np.ndindex(right.shape[:-1]):
            pair = left.numbers[row], right[row]
            if any(np.isnan(scores).any() for scores in pair):
                return Comparison(False, f"a score is NaN or null{left.where(row)}")
            if right.shape[-1] <= count:
                remarks.add(f"top({count}) got no more than {count} scores, so any would do.")
                continue
            (above, reaching), (other_above, other_reaching) = (_best(s, count) for s in pair)
            needed, allowed = above | other_above, reaching & other_reaching
            if (needed & ~allowed).any() or not needed.sum() <= count <= allowed.sum():
                best = " vs ".join(_named_best(left, scores, count) for scores in pair)
                return Comparison(False, f"the best {count} differ{left.where(row)}: {best}")
            if (reaching & ~above).all() or (other_reaching & ~other_above).all():
                remarks.add(f"top({count}) got scores that all tie, so any others would do.")
        return Comparison(True, remarks=sorted(remarks))

    return _compared("top", first, second, judge)


def _best(scores: Numbers, count: int) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return which scores must be among the best, and which may be."""
    last = np.partition(scores, -count)[-count]
    slack = 0
    if scores.dtype.kind == "f" and np.isfinite(last):
        slack = _TIE * np.spacing(abs(last))
    return np.greater(scores, last + slack), np.greater_equal(scores, last - slack)


def _named_best(like: _Labelled, scores: Numbers, count: int) -> str:
    places = np.argsort(scores, kind="stable")[::-1][:count]
    return describe({like.label(-1, place): scores[place].item() for place in places}, 300)


def _compared(
    owner: str, first: object, second: object, judge: Callable[[_Labelled, Numbers], Comparison]
) -> Comparison:
    try:
        left, right = _read(owner, first), _read(owner, second)
    except _Unlike as error:
        raise TypeError(f"{owner}() needs rows that are alike, but {error}.") from None
    if not left.axes and not right.axes:
        raise TypeError(f"{owner}() takes vectors or rows of them, but got {describe(first, 80)}.")
    try:
        aligned = _aligned(right, left)
    except _Unlike as error:
        return Comparison(False, str(error))
    return judge(left, aligned) if aligned.size else HOLDS


def _aligned(value: _Labelled, like: _Labelled) -> Numbers:
    """Return the numbers in the order of another array's labels."""
    numbers = value.numbers
    if numbers.shape != like.numbers.shape:
        raise _Unlike(f"the shapes differ: {like.numbers.shape} vs {numbers.shape}")
    for axis, (wanted, given) in enumerate(zip(like.axes, value.axes, strict=True)):
        if wanted is None or given is None or wanted == given:
            continue
        places = {label: place for place, label in enumerate(given)}
        if len(places) < len(given) or places.keys() != set(wanted):
            raise _Unlike(f"the labels differ: {describe(wanted, 120)} vs {describe(given, 120)}")
        numbers = numbers.take([places[label] for label in wanted], axis)
    return numbers


def _read(owner: str, value: object) -> _Labelled:
    """Return an array, a table, or lists and mappings of those, as one array."""
    if is_a(value, "pint", "Quantity"):  # a unit changes neither direction nor rank
        return _read(owner, value.magnitude)  # type: ignore[attr-defined]
    array = as_array(value)
    if array is None and (value is None or isinstance(value, Number | np.generic)):
        is_native = isinstance(value, int | float | complex | np.generic)
        array = np.asarray(value) if is_native else np.asarray(value, float)
    if array is not None and array.dtype.kind in "biufc":
        if np.ma.isMA(array):
            array = np.ma.filled(array.astype(np.result_type(array, np.float32)), np.nan)
        return _Labelled(np.asarray(array), _axes(value, array.ndim))
    is_nested = family_of(value) is not None and not isinstance(value, str | bytes | Set)
    if not is_nested or (array is not None and not array.ndim):
        raise TypeError(f"{owner}() takes arrays of numbers, but got {describe(value, 80)}.")
    contents = list(value.values()) if isinstance(value, Mapping) else items(value)
    if {float, int}.issuperset(map(type, contents)):
        return _Labelled(np.array(contents), _axes(value, 1))
    rows = [_read(owner, row) for row in contents]
    numbers = np.stack([_aligned(row, rows[0]) for row in rows])
    return _Labelled(numbers, [_axes(value, 1)[0], *rows[0].axes])


def _axes(value: object, count: int) -> list[Labels]:
    """Return the labels along the first `count` axes of a value."""
    if isinstance(value, Mapping):
        return [list(value)]
    if is_a(value, "pandas", "Series", "DataFrame"):
        return [list(value.index)]  # type: ignore[attr-defined]
    if is_a(value, "xarray", "DataArray"):
        indexes = map(value.indexes.get, value.dims)  # type: ignore[attr-defined]
        return [None if index is None else list(index) for index in indexes]
    return [None] * count

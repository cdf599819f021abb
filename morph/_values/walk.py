"""Walk two values side by side and say where they differ."""

from __future__ import annotations

import array
import math
import sys
from collections import OrderedDict, UserList, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import attrs

from morph._comparison import HOLDS, Comparison
from morph._values.describe import describe
from morph._values.kinds import (
    compares_by_identity,
    declared_fields,
    is_a,
    is_array,
    is_sparse,
    state,
)
from morph._values.matching import unmatched
from morph._values.tolerance import EXACT, Tolerance

_NUMBERS = (int, float, complex, Fraction, Decimal)
_SEQUENCES = (list, tuple, deque, UserList, array.array)
_WRITTEN_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE

# A path is a chain of (parent, template, key), spelled out only when it is reported.
Path = tuple[Any, str, Any] | None
Pair = tuple[Any, Any, Path]


def compare(first: Any, second: Any, tolerance: Tolerance) -> Comparison:
    """Compare two values of any depth, numbers within `tolerance` and all else exactly."""
    if type(first) is type(second) and type(first) in (int, float, str) and first == second:
        return HOLDS
    if type(first) is type(second) is float:  # the commonest case needs no walk
        distance, allowed = tolerance.gap(first, second, tolerance.for_floats)
        if 0 < distance <= allowed:
            return Comparison(True, residual=distance / allowed)
    walk = _Walk(tolerance)
    pending: list[Iterator[Pair]] = [iter([(first, second, None)])]
    while pending:
        if (pair := next(pending[-1], None)) is None:
            pending.pop()
        elif (children := walk.visit(*pair)) is not None:
            pending.append(iter(children))
    return walk.result()


def _spelled(path: Path) -> str:
    steps = []
    while path is not None:
        path, template, key = path
        steps.append(template.format(describe(key, 40) if template == "[{}]" else key))
    return "".join(reversed(steps))


class _Walk:
    def __init__(self, tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self.seen: dict[tuple[int, int], Pair] = {}
        self.count = self.differing = 0
        self.residual = 0.0
        self.worst: tuple[tuple[float, float], Path, Callable[[], str]] | None = None

    def result(self) -> Comparison:
        if self.worst is None:
            return Comparison(True, residual=self.residual) if self.residual else HOLDS
        _, path, explain = self.worst
        text = f"at {_spelled(path)}: {explain()}" if path else explain()
        if self.count > 1:
            verb = "differs" if self.differing == 1 else "differ, the worst"
            text = f"{self.differing:,} of {self.count:,} elements {verb} {text}"
        return Comparison(False, text, residual=self.residual or None)

    def differ(
        self, path: Path, explain: Callable[[], str], rank: tuple[float, float] = (math.inf,) * 2
    ) -> None:
        self.differing += 1
        if self.worst is None or rank > self.worst[0]:
            self.worst = rank, path, explain

    def require(self, alike: bool, first: Any, second: Any, path: Path, what: str = "") -> bool:
        if not alike:
            self.count += 1
            self.differ(path, lambda: f"{what}{describe(first, 90)} vs {describe(second, 90)}")
        return alike

    def visit(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """Judge a leaf, or return the pairs inside a container."""
        if _is_number(first) and _is_number(second):
            bounds = self.tolerance.bounds(first, second)
            first, second = _plain(first), _plain(second)
            self.count += 1
            self.measure(first, second, *self.tolerance.gap(first, second, bounds), path)
            return None
        if first is second or isinstance(first, str | bytes | Enum | type | None):
            return self.leaf(first, second, path)
        if (id(first), id(second)) in self.seen:
            return None
        self.seen[id(first), id(second)] = first, second, path  # keeps both ids in use
        if is_a(first, "pint", "Quantity") or is_a(second, "pint", "Quantity"):
            return self.quantities(first, second, path)
        if all(is_a(side, "xarray", "DataArray") for side in (first, second)):
            return self.with_coordinates(first, second, path)
        if any(is_a(side, "xarray", "Dataset") for side in (first, second)):  # its __array__ raises
            are_mappings = isinstance(first, Mapping) and isinstance(second, Mapping)
            if not self.require(are_mappings, first, second, path):
                return None
            return self.mappings(first, second, path)
        if is_sparse(first) or is_sparse(second):
            return self.sparse(first, second, path)
        if _is_labelled(first) or _is_labelled(second):
            return self.labelled(first, second, path)
        if _is_array_like(first) or _is_array_like(second):
            return self.arrays(first, second, path)
        if isinstance(first, Mapping) and isinstance(second, Mapping):
            return self.mappings(first, second, path)
        if isinstance(first, Set) and isinstance(second, Set):
            return self.sets(first, second, path)
        if any(isinstance(first, kind) and isinstance(second, kind) for kind in _SEQUENCES):
            return self.sequences(first, second, path)
        if type(first) is type(second):
            return self.objects(first, second, path)
        return self.leaf(first, second, path)

    def leaf(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        sign = self.tolerance.sign
        alike = first is second or (not _is_array_like(second) and _is_true(first == second))
        if sign and not alike:
            alike = bool(first < second if sign > 0 else first > second)
        if self.require(alike, first, second, path):
            self.count += 1
        return None

    def measure(self, first: Any, second: Any, distance: float, allowed: float, path: Path) -> None:
        ratio = distance / allowed if allowed else math.inf if distance else 0.0
        self.residual = max(self.residual, ratio)
        if distance <= allowed:
            return

        def explain() -> str:
            text = f"{describe(first)} vs {describe(second)}"
            if self.tolerance.sign:
                text += f" {'falls' if self.tolerance.sign > 0 else 'rises'}"
            if distance == math.inf:
                return text
            text += f" by {distance:.3g}" if self.tolerance.sign else f", {distance:.3g} apart"
            return f"{text} (tolerance {allowed:.3g})" if allowed else text

        self.differ(path, explain, (ratio, distance))

    def sequences(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        if not self.require(len(first) == len(second), len(first), len(second), path, "length "):
            return None
        names = getattr(first, "_fields", None)
        return (
            (left, right, (path, ".{}", names[at]) if names else (path, "[{}]", at))
            for at, (left, right) in enumerate(zip(first, second, strict=True))
        )

    def mappings(self, first: Any, second: Any, path: Path, step: str = "[{}]") -> Iterable[Pair]:
        # Keys that no lookup finds (NaN, objects without `==`) are paired by their contents.
        left = [key for key in first if key not in second]
        right = [key for key in second if key not in first]
        pairs = [(first[key], second[key], (path, step, key)) for key in first if key in second]
        for key in left[:]:
            if key == key and not compares_by_identity(key) and not isinstance(key, tuple):
                continue
            for at, other in enumerate(right[:200]):
                if compare(key, other, EXACT):
                    pairs.append((first[key], second[right.pop(at)], (path, step, key)))
                    left = [kept for kept in left if kept is not key]
                    break
        self.leftovers(left, right, path, "keys ")
        if isinstance(first, OrderedDict) and isinstance(second, OrderedDict):
            order = list(first), list(second)
            self.require(bool(left or right or compare(*order, EXACT)), *order, path, "key order ")
        return pairs

    def sets(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        def alike(left: Any, right: Any) -> bool:
            return compare(left, right, self.tolerance).holds

        self.leftovers(*unmatched(list(first), list(second), alike), path, "")
        return None

    def leftovers(self, left: list[Any], right: list[Any], path: Path, what: str) -> None:
        if left or right:
            self.count += 1
            self.differ(path, lambda: what + one_sided(left, right))

    def objects(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        kind = type(first)
        if isinstance(first, BaseException):
            return [(first.args, second.args, (path, ".{}", "args"))]
        if (fields := declared_fields(first)) is not None:
            if _has_own_equality(kind) and _equals(first, second):
                return None
            return self.mappings(fields, declared_fields(second), path, ".{}")
        if not compares_by_identity(first) and not isinstance(first, SimpleNamespace):
            if _equals(first, second) is not None:
                return self.leaf(first, second, path)
        elif kind is object or is_a(first, "types", "FunctionType", "ModuleType"):
            return self.leaf(first, second, path)
        if isinstance(first, SimpleNamespace) or _keeps_state_in_attributes(kind):
            return self.mappings(state(first), state(second), path, ".{}")
        raise TypeError(
            f"cannot compare two {kind.__name__} objects: they have no usable == and their "
            "state is hidden. Compare a view of them with morph.comparators.through(view)."
        )

    def arrays(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        import numpy as np

        try:
            left, right = np.asanyarray(first), np.asanyarray(second)
        except ValueError:  # a ragged list
            self.require(False, first, second, path)
            return None
        if not self.require(left.shape == right.shape, left.shape, right.shape, path, "shape "):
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

        return self.elements(np.asarray(left).ravel(), np.asarray(right).ravel(), place)

    def elements(
        self, left: Any, right: Any, place: Callable[[int], Path]
    ) -> Iterable[Pair] | None:
        np = sys.modules["numpy"]
        kinds = {left.dtype.kind, right.dtype.kind}
        if not kinds <= set("biufc"):
            if kinds in ({"M"}, {"m"}, {"U"}, {"S"}):
                odd = np.flatnonzero((left != right) & ((left == left) | (right == right)))
                self.count += left.size - odd.size
                for at in odd:
                    self.leaf(_plain(left[at]), _plain(right[at]), place(at))
                return None
            pairs = zip(left.tolist(), right.tolist(), strict=True)
            return ((one, other, place(at)) for at, (one, other) in enumerate(pairs))
        self.count += left.size
        if np.array_equal(left, right) and left.dtype == right.dtype:
            return None
        distance, allowed = self.tolerance.gaps(left, right)
        if distance.any():
            with np.errstate(all="ignore"):
                ratio = np.where(distance > 0, distance / allowed, 0.0)
            at = int(np.where(ratio == ratio.max(), distance, -1.0).argmax())
            self.differing += max(int((distance > allowed).sum()) - 1, 0)
            gap = float(distance[at]), float(allowed[at])
            self.measure(left[at].item(), right[at].item(), *gap, place(at))
        return None

    def quantities(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """pint's values, in the first one's units. As bare arrays, 1 m would equal 1 km."""
        has_units = all(hasattr(side, "units") for side in (first, second))
        if not self.require(has_units and first.is_compatible_with(second), first, second, path):
            return None
        return [(first.magnitude, second.m_as(first.units), path)]

    def with_coordinates(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """xarray's values, which say nothing without their dimensions and coordinates."""
        if not self.require(first.dims == second.dims, first.dims, second.dims, path, "dims "):
            return None
        coords = [
            {name: one.values for name, one in side.coords.items()} for side in (first, second)
        ]
        if not (labels := compare(coords[0], coords[1], attrs.evolve(self.tolerance, sign=0))):
            self.differ((path, ".{}", "coords"), labels.explanation.__str__)
            return None
        return [(first.data, second.data, path)]

    def sparse(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        if not (is_sparse(first) and is_sparse(second)):
            dense = [side.toarray() if is_sparse(side) else side for side in (first, second)]
            return self.arrays(dense[0], dense[1], path)
        if not self.require(first.shape == second.shape, first.shape, second.shape, path, "shape "):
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

        return self.elements(values[0], values[1], place)

    def labelled(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """pandas values: labels must be equal and in one order, and values are compared."""
        kinds = [_pandas_kind(side) for side in (first, second)]
        if not self.require(kinds[0] == kinds[1], kinds[0], kinds[1], path, "type "):
            return None
        for axis in {"DataFrame": ("columns", "index"), "Series": ("index",)}.get(kinds[0], ()):
            labels = compare(getattr(first, axis), getattr(second, axis), EXACT)
            if not labels:
                self.differ((path, ".{}", axis), labels.explanation.__str__)
                return None
        if kinds[0] == "DataFrame":
            return [
                (first.iloc[:, at], second.iloc[:, at], (path, "[{}]", name))
                for at, name in enumerate(first.columns)
            ]
        if not self.require(len(first) == len(second), len(first), len(second), path, "length "):
            return None

        def place(at: int) -> Path:
            return path, "[{}]", _plain(first.index[at]) if kinds[0] == "Series" else int(at)

        return self.elements(_pandas_values(first), _pandas_values(second), place)


def one_sided(left: list[Any], right: list[Any]) -> str:
    """Say which items only one side has."""
    sides = [(left, "first"), (right, "second")]
    return "; ".join(f"only in the {name}: {describe(got, 120)}" for got, name in sides if got)


def _is_number(value: Any) -> bool:
    if isinstance(value, _NUMBERS):
        return True
    return is_a(value, "numpy", "generic") and value.dtype.kind in "biufc"


def _plain(value: Any) -> Any:
    is_scalar = is_a(value, "numpy", "generic") and value.dtype.kind not in "mM"
    return value.item() if is_scalar else value


def _is_array_like(value: Any) -> bool:
    if is_array(value) or is_a(value, "PIL.Image", "Image"):
        return is_array(value) or value.mode != "P"
    return hasattr(type(value), "__array__") and not isinstance(value, str | bytes)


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


def _is_true(answer: Any) -> bool:
    return not is_a(answer, "pandas._libs.missing", "NAType") and bool(answer)


def _equals(first: Any, second: Any) -> bool | None:
    """`==`, or `None` where it has no answer, as when it meets an array inside."""
    try:
        return bool(first == second)
    except (ValueError, TypeError):
        return None


def _has_own_equality(kind: type) -> bool:
    code = getattr(kind.__eq__, "__code__", None)
    return code is not None and not code.co_filename.startswith("<")


def _keeps_state_in_attributes(kind: type) -> bool:
    return all(
        base.__flags__ & _WRITTEN_IN_PYTHON
        and any(name in vars(base) for name in ("__dict__", "__slots__", "__module__"))
        and type(vars(base).get("__new__")).__name__ != "builtin_function_or_method"
        and type(vars(base).get("__init__")).__name__ != "wrapper_descriptor"
        for base in kind.__mro__[:-1]
    ) and (kind.__dictoffset__ != 0 or hasattr(kind, "__slots__"))

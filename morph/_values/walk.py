"""Walk two values side by side and say where they differ."""

from __future__ import annotations

import functools
from collections import ChainMap, OrderedDict
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Set
from enum import Enum
from typing import Any

import attrs

from morph._values.comparison import HOLDS, Comparison
from morph._values.differences import Differences, Pair, Path
from morph._values.equality import (
    are_versions,
    equals,
    has_nan,
    has_pydantic_equality,
    keeps_state_in_attributes,
    leaves_match,
    own_equality,
)
from morph._values.families import containers
from morph._values.family import Block, Family, Table, listed
from morph._values.kinds import (
    compares_by_identity,
    declared_fields,
    is_a,
    state,
)
from morph._values.matching import paired_keys, unmatched
from morph._values.model import as_array, family_of, items, leaves, shape
from morph._values.scalars import NumberJudge, is_number
from morph._values.scales import current_scales
from morph._values.tolerance import EXACT, Tolerance

_LABELS = (str, bytes, Enum, type, type(None))
_TO_REFERENCE = Tolerance(trusted=1)


def compare(first: Any, second: Any, tolerance: Tolerance) -> Comparison:
    """Compare two values of any depth, numbers within `tolerance` and all else exactly."""
    kind = type(first)
    if kind is type(second) and kind in (int, str) and first == second:
        return HOLDS
    if kind is type(second) is float:  # the commonest case needs no walk
        if (scales := current_scales.get()) is not None:
            scales.see(None, abs(first))
        if first == second:
            return HOLDS
        distance, allowed = tolerance._gap(first, second, tolerance._for_floats)
        depends_on_scale = tolerance._is_default and allowed <= tolerance._for_floats[1]
        if 0 < distance <= allowed and not depends_on_scale:
            return Comparison(True, residual=distance / allowed)
    return Walk(tolerance).through([(first, second, None)]).result()


def are_equal(first: Any, second: Any) -> bool:
    """Return whether `morph.equal()` holds. This is never recorded as a relation's comparison."""
    return compare(first, second, EXACT).holds


def close_to_reference(own: Any, reference: Any) -> Comparison:
    """Like `morph.close()`, but the first value cannot widen the tolerance by a coarser type."""
    return compare(own, reference, _TO_REFERENCE)


class Walk(Differences):
    def __init__(self, tolerance: Tolerance) -> None:
        super().__init__(tolerance, compare)
        self.seen: MutableMapping[tuple[int, int], Pair] = {}
        self.numbers = NumberJudge(tolerance)

    def through(self, pairs: Iterable[Pair]) -> Walk:
        pending: list[Iterator[Pair]] = [iter(pairs)]
        while pending:
            if (pair := next(pending[-1], None)) is None:
                pending.pop()
            elif (children := self.visit(*pair)) is not None:
                pending.append(iter(children))
        return self

    def apart(self, tolerance: Tolerance, pairs: Callable[[Differences], Iterable[Pair]]) -> Walk:
        """Return a walk of its own over the pairs that a function gives."""
        walk = Walk(tolerance)
        walk.seen = ChainMap({}, self.seen)  # a value may hold itself
        return walk.through(pairs(walk))

    def tables(self, first: Any, second: Any) -> Any:
        from morph._values.rows import Tables  # it imports numpy

        return Tables(first, second, self, self.apart)

    def visit(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """Judge a leaf, or return the pairs inside a container."""
        if is_number(first) and is_number(second):
            self.numbers.judge(self, first, second, path)
            return None
        if first is second:
            return self.leaf(first, second, path)
        if isinstance(first, Enum) and are_versions(first, second):
            if self.require(first.name == second.name, first, second, path):
                return [(first.value, second.value, (path, ".{}", "value"))]
            return None
        if isinstance(first, _LABELS) or isinstance(second, _LABELS):
            return self.leaf(_lone_element(first), _lone_element(second), path)
        if (id(first), id(second)) in self.seen:
            return None
        self.seen[id(first), id(second)] = first, second, path  # keeps both ids in use
        kind = type(first)
        if kind is type(second) and kind in (list, tuple):
            if kind is list:
                self.numbers.enter_lists(first, second, path)
            return self.sequences(first, second, path)
        if kind is type(second) is dict:
            return self.mappings(first, second, path)
        own = own_equality(first, second)
        if own and declared_fields(first) is not None and not has_pydantic_equality(first):
            return None
        if own is False:
            return self.unequal(first, second, path)
        return self.inside(first, second, path)

    def unequal(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """Believe their own `==`, which said no, unless rounding or NaN explains it."""
        exact = self.apart(EXACT, lambda walk: Walk.inside(walk, first, second, path) or ())  # type: ignore[arg-type]
        if exact.worst is not None:
            return self.inside(first, second, path)
        if not any(map(has_nan, leaves(first))):
            self.require(False, first, second, path, "their own == is false: ")
        return None

    def inside(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        families = family_of(first), family_of(second)
        if is_a(first, "pint", "Quantity") or is_a(second, "pint", "Quantity"):
            return self.quantities(first, second, path)
        if any(isinstance(family, containers.Views) for family in families):
            return [(containers.viewed(first), containers.viewed(second), path)]
        if any(isinstance(family, Table) for family in families):
            return self.with_table(first, second, path)
        family = families[0] if families[0] is families[1] else None
        if family is not None and not self.share_labels(family, first, second, path):
            return None
        if any(isinstance(family, Block) for family in families) or is_a(first, "numpy", "void"):
            return self.arrays(first, second, path)
        if isinstance(family, containers.Sets):
            return self.sets(first, second, path)
        if isinstance(family, containers.Mappings):
            return [*self.mappings(first, second, path), *self.fields(first, second, path)]
        if any(isinstance(first, k) and isinstance(second, k) for k in containers.SEQUENCES):
            return [*self.sequences(first, second, path), *self.fields(first, second, path)]
        is_one_class = type(first) is type(second) or are_versions(first, second)
        if not is_one_class or type(first) is range:
            return self.leaf(first, second, path)
        if isinstance(family, containers.Records) and declared_fields(first) is not None:
            return self.mappings(declared_fields(first), declared_fields(second), path, ".{}")
        if family is not None and (parts := family.parts(first)) is not None:
            return self.mappings(parts, family.parts(second), path, family._step)
        return self.objects(first, second, path)

    def leaf(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        alike = leaves_match(first, second, self.tolerance.sign)
        if self.require(alike, first, second, path):
            self.count += 1
        return None

    def share_labels(self, family: Family, first: Any, second: Any, path: Path) -> bool:
        labels = family.labels(first), family.labels(second)
        if not labels[0] and not labels[1]:
            return True
        unsigned = attrs.evolve(self.tolerance, sign=0)
        for name in {**labels[0], **labels[1]}:
            mine, theirs = (side.get(name) for side in labels)
            if name == "name" and (mine is None or theirs is None):
                continue
            if not self.require_labels(mine, theirs, (path, ".{}", name), unsigned):
                return False
        return True

    def with_table(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        first, second = as_frames(first, second)
        sides = [(family_of(side), side) for side in (first, second)]
        tables = [(family, side) for family, side in sides if isinstance(family, Table)]
        if len(tables) == 2:
            self.tables(first, second).compare(path)
            return None
        ((family, table),) = tables
        if family.is_frame(table) or type(table).__module__.startswith("pandas"):
            self.require(False, type(first).__name__, type(second).__name__, path, "type ")
            return None
        # A column without an index is no more than its cells.
        other = second if table is first else first
        cells = family._items(table) if isinstance(other, list) else family.cells(table)
        return [(cells, second, path) if table is first else (first, cells, path)]

    def arrays(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        from morph._values import elements

        for side in (first, second):
            is_bare = isinstance(family_of(side), Block | containers.Sequences | None)
            if not is_bare or (is_a(side, "PIL.Image", "Image") and side.mode == "P"):
                is_alike = type(first) is type(second) and first == second
                self.require(is_alike, first, second, path)
                return None
        if _holds_arrays(first) or _holds_arrays(second):
            rows = [
                side if (array := as_array(side)) is None else array for side in (first, second)
            ]
            if self.require(all(map(shape, rows)), first, second, path):
                return self.sequences(items(rows[0]), items(rows[1]), path)
            return None
        return elements.arrays(self, first, second, path)

    def quantities(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """Compare pint's values in the first one's units. As bare arrays, 1 m would equal 1 km."""
        has_units = all(hasattr(side, "units") for side in (first, second))
        if not self.require(has_units and first.is_compatible_with(second), first, second, path):
            return None
        return [(first.magnitude, second.m_as(first.units), path)]

    def sequences(self, first: Any, second: Any, path: Path) -> Iterable[Pair]:
        if not self.require(len(first) == len(second), len(first), len(second), path, "length "):
            return ()
        names, other_names = getattr(first, "_fields", None), getattr(second, "_fields", None)
        if names and other_names and names != other_names:
            self.require(False, names, other_names, path, "fields ")
            return ()
        return (
            (left, right, (path, ".{}", names[at]) if names else (path, "[{}]", at))
            for at, (left, right) in enumerate(zip(first, second, strict=True))
        )

    def fields(self, first: Any, second: Any, path: Path) -> Iterable[Pair]:
        """Return the pairs of attributes that a subclass adds to a container."""
        if type(first) is not type(second) and not are_versions(first, second):
            return ()
        own = (
            {f.name: part for f, part in containers.fields_of(side).items()}
            for side in (first, second)
        )
        return self.mappings(next(own), next(own), path, ".{}")

    def mappings(self, first: Any, second: Any, path: Path, step: str = "[{}]") -> Iterable[Pair]:
        # Keys that no lookup finds (NaN, objects without `==`) are paired by their contents.
        left = [key for key in first if key not in second]
        right = [key for key in second if key not in first]
        pairs = [(first[key], second[key], (path, step, key)) for key in first if key in second]
        if left and right and (paired := paired_keys(left, right, are_equal)):
            pairs += [(first[left[i]], second[right[j]], (path, step, left[i])) for i, j in paired]
            own, other = map(set, zip(*paired, strict=True))
            left = [key for at, key in enumerate(left) if at not in own]
            right = [key for at, key in enumerate(right) if at not in other]
        self.leftovers(left, right, path, "keys ")
        if isinstance(first, OrderedDict) and isinstance(second, OrderedDict):
            order = list(first), list(second)
            self.require(bool(left or right or compare(*order, EXACT)), *order, path, "key order ")
        return pairs

    def sets(self, first: Set[Any], second: Set[Any], path: Path) -> Iterable[Pair]:
        def alike(left: Any, right: Any) -> bool:
            return compare(left, right, self.tolerance).holds

        own, other = list(first), list(second)
        left, right = unmatched(own, other, alike, self.tolerance)
        self.leftovers([own[at] for at in left], [other[at] for at in right], path)
        return self.fields(first, second, path)

    def objects(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """Compare two objects of one class that no family reads."""
        kind = type(first)
        if isinstance(first, BaseException):
            public = ({n: v for n, v in vars(e).items() if n[0] != "_"} for e in (first, second))
            args = first.args, second.args, (path, ".{}", "args")
            return [args, *self.mappings(next(public), next(public), path, ".{}")]
        if not compares_by_identity(first) and kind is type(second):
            is_time = is_a(first, "numpy", "datetime64", "timedelta64")  # whose `==` may overflow
            if is_time or equals(first, second) is not None:
                return self.leaf(first, second, path)
        elif kind is object or is_a(first, "types", "FunctionType", "ModuleType"):
            return self.leaf(first, second, path)
        if not keeps_state_in_attributes(kind):
            raise TypeError(
                f"cannot compare two {kind.__name__} objects: they have no usable == and their "
                "state is hidden. Compare a view of them with morph.comparators.through(view)."
            )
        # A cached property can also be assigned, and then it is state like any other.
        names = {**getattr(first, "__dict__", {}), **getattr(second, "__dict__", {})}
        cached = [n for n in names if isinstance(getattr(kind, n, 0), functools.cached_property)]
        states = (state(side) | {n: getattr(side, n) for n in cached} for side in (first, second))
        return self.mappings(next(states), next(states), path, ".{}")


def as_frames(first: Any, second: Any) -> tuple[Any, Any]:
    """Return both values, with a keyed pandas series as a frame if it faces another library's.

    A grouped sum is such a series in pandas, and a frame in libraries that have no index.
    """

    def facing(value: Any, other: Any) -> Any:
        family = family_of(other)
        if not is_a(value, "pandas", "Series") or is_a(other, "pandas", "DataFrame"):
            return value
        is_frame = isinstance(family, Table) and family.is_frame(other)
        return value.to_frame() if is_frame and any(value.index.names) else value

    return facing(first, second), facing(second, first)


def _lone_element(value: Any) -> Any:
    """Return what an array without axes holds, such as an Arrow scalar. Other values stay."""
    array = None if shape(value) else as_array(value)
    return value if array is None or array.ndim else listed(array.reshape(1))[0]


def _holds_arrays(value: Any) -> bool:
    """Return whether a list holds, at any depth, arrays, whose masks and gradients need care."""
    if not isinstance(family_of(value), containers.Sequences):
        return False
    return any(isinstance(family_of(item), Block) or _holds_arrays(item) for item in value)

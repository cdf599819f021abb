"""Compare two tables of any libraries, and name the rows that are missing, added or changed."""

from __future__ import annotations

import datetime
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from morph._values import elements
from morph._values.describe import describe, harmless, plural
from morph._values.differences import Differences, Pair, Path
from morph._values.family import listed, with_nulls
from morph._values.kinds import is_a, python_scalar
from morph._values.matching import unmatched
from morph._values.model import family_of, joined
from morph._values.tolerance import EXACT, Tolerance

# Starts a walk over the pairs that a function gives, and returns what it found.
Explore = Callable[[Tolerance, Callable[[Differences], Iterable[Pair]]], Differences]

_EXACT_TYPES = {str, bytes, type(None), datetime.date, datetime.datetime}
_LONE = "value"  # what the column of a series is called
_MOST_CHANGED = 1000
_MOST_EXPLAINED = 20_000


class _TooMany(Exception):
    pass


class Tables:
    """Two tables side by side. An index that means something is read as columns of each row."""

    def __init__(self, first: Any, second: Any, found: Differences, explore: Explore) -> None:
        self.values = first, second
        self.found, self.explore = found, explore
        self.families: list[Any] = [family_of(first), family_of(second)]
        self.is_one_library = self.families[0] is self.families[1]
        self.is_frame = self.families[0].is_frame(first)
        self.columns = [f.named(v) for f, v in zip(self.families, self.values, strict=True)]
        self.indexes = [f.index(v) for f, v in zip(self.families, self.values, strict=True)]
        self.lengths = [
            len(next(iter(columns.values()), value if self.is_frame and index else ()))
            for columns, value, index in zip(self.columns, self.values, self.indexes, strict=True)
        ]
        self.keys: list[Any] = []  # the columns that came from the index
        self._cells: dict[Any, tuple[Any, Any]] = {}

    def share_index(self, path: Path, *, is_ordered: bool) -> bool:
        """Turn an index that counts into columns. Return false if types or names differ."""
        kinds = list(map(_kind, self.families, self.values))
        is_alike = kinds[0] == kinds[1] or (not self.is_one_library and "frame" not in kinds)
        if not self.found.require(is_alike or not is_ordered, kinds[0], kinds[1], path, "type "):
            return False
        if not self.is_frame:
            if not self._share_names([list(side) for side in self.columns], path, "name"):
                return False
            self.columns = [{_LONE: next(iter(side.values()))} for side in self.columns]
        if self._index_counts(is_ordered):
            names = [[name for name, _ in index] for index in self.indexes]
            if self.is_one_library and not self._share_names(names, path, "index.names"):
                return False
            for side, index in enumerate(self.indexes):
                if index and (self.is_one_library or is_meaningful(index)):
                    self.keys = self._key_names(names[0] if self.is_one_library else names[side])
                    levels = dict(zip(self.keys, (level for _, level in index), strict=True))
                    self.columns[side] = levels | self.columns[side]
        return True

    def share_columns(self, path: Path, *, is_ordered: bool) -> bool:
        """Return whether both have the same columns, and note the difference if they have not."""
        names = [list(columns) for columns in self.columns]
        where = path, ".{}", "columns"
        if not self.found.compare(names[0], names[1], EXACT):
            left, right = (
                [n for n in side if n not in other] for side, other in (names, names[::-1])
            )
            self.found.leftovers(left, right, where)
            if (
                left
                or right
                or not self.found.require(not is_ordered, names[0], names[1], where, "order ")
            ):
                return False
        else:  # a name such as NaN is found by its place alone
            self.columns[1] = dict(zip(names[0], self.columns[1].values(), strict=True))
        return all(self._share_zone(n, path) and self._share_ranks(n, path) for n in names[0])

    def _key_names(self, names: list[Any]) -> list[Any]:
        taken = [self.columns[0], self.columns[1]]
        return [
            ("index" if len(names) == 1 else f"index {at}")
            if name is None or all(name in side for side in taken)
            else name
            for at, name in enumerate(names)
        ]

    def _share_names(self, names: list[list[Any]], path: Path, what: str) -> bool:
        """Return whether no name contradicts the other side's. To have none contradicts none."""
        pairs = zip(*names, strict=False)
        is_alike = len(names[0]) == len(names[1]) and all(
            left is None or right is None or self.found.compare(left, right, EXACT)
            for left, right in pairs
        )
        shown = [side[0] if len(side) == 1 else side for side in names]
        return self.found.require(is_alike, shown[0], shown[1], (path, ".{}", what))

    def _share_zone(self, name: Any, path: Path) -> bool:
        zones = [
            f.has_zone(side[name]) for f, side in zip(self.families, self.columns, strict=True)
        ]
        if zones[0] == zones[1]:
            return True
        shown = ["times with a zone" if has_zone else "no zone" for has_zone in zones]
        self.found.differ((path, "[{}]", name), lambda: " vs ".join(shown))
        return False

    def _share_ranks(self, name: Any, path: Path) -> bool:
        """Return whether the ordered categories that both sides have are in one order."""
        ranks = [f.ranks(side[name]) for f, side in zip(self.families, self.columns, strict=True)]
        shared = set(ranks[0]) & set(ranks[1])
        left, right = ([category for category in side if category in shared] for side in ranks)
        return self.found.require(left == right, left, right, (path, "[{}]", name), "categories ")

    def _index_counts(self, is_ordered: bool) -> bool:
        if any(map(is_meaningful, self.indexes)):
            return True
        # A series of counts is keyed by unnamed integers, which were never row numbers.
        is_keyed = [index and not _is_default(index) for index in self.indexes]
        return not is_ordered and not self.is_frame and all(is_keyed)

    def cells(self, name: Any) -> tuple[Any, Any]:
        if name not in self._cells:
            self._cells[name] = self._read(name)
        return self._cells[name]

    def _read(self, name: Any) -> tuple[Any, Any]:
        sides = [(f, side[name]) for f, side in zip(self.families, self.columns, strict=True)]
        finer = [family.finer(column) for family, column in sides]
        if self.is_one_library and all(kind is not None for kind in finer):
            sides = list(zip(self.families, finer, strict=True))
        left, right = (family.cells(column) for family, column in sides)
        is_mixed = np.ma.isMA(left) or np.ma.isMA(right)
        if is_mixed and any(family.nan_is_null(column) for family, column in sides):
            return _nan_as_null(left), _nan_as_null(right)
        return left, right

    def compare(self, path: Path) -> None:
        """Compare the rows in their order."""
        if not self.share_index(path, is_ordered=True) or not self.share_columns(
            path, is_ordered=True
        ):
            return
        if self.lengths[0] != self.lengths[1]:
            lengths = "length {:,} vs {:,}".format(*self.lengths)
            self.found.count += 1
            self.found.differ(path, lambda: f"{lengths}: {self._diff()}")
            return
        in_order = self.explore(self.found.tolerance, lambda found: self._in_order(found, path))
        if in_order.worst is not None and self._key:
            self.found.count += 1
            self.found.residual = max(self.found.residual, in_order.residual)
            self.found.differ(path, self._diff, in_order.worst[0])
            return
        self.found.absorb(in_order)
        if in_order.worst is None and not self.keys and all(self.indexes):
            numbers = [index[0][1] for index in self.indexes]
            if not self.families[0].are_same(*numbers):
                result = self.found.compare(numbers[0], numbers[1], EXACT)
                hint = ". Only the row numbers differ, which reset_index(drop=True) drops"
                if not result:
                    self.found.differ((path, ".{}", "index"), lambda: result.explanation + hint)

    def _in_order(self, found: Differences, path: Path) -> Iterable[Pair]:
        for name in self.columns[0]:
            columns = [side[name] for side in self.columns]
            if self.is_one_library and self.families[0].are_same(*columns):
                found.count += 0 if name in self.keys else self.lengths[0]
            elif name in self.keys:
                found.require_labels(*self.cells(name), (path, ".{}", "index"), EXACT)
            else:
                place = functools.partial(self._place, path, name)
                yield from elements.cells(found, *self.cells(name), place)

    def _place(self, path: Path, name: Any, row: int) -> Path:
        label = self.values[0].index[row] if self.indexes[0] else row
        label = tuple(map(python_scalar, label)) if type(label) is tuple else python_scalar(label)
        return (path, "[{}]", name) if self.is_frame else path, "[{}]", label

    def unmatched(self, larger: int | None = None, most: float = math.inf) -> list[list[int]]:
        """Return the rows of each side that are left over by a largest pairing.

        Raise `_TooMany` if more than `most` rows have to be paired one by one.
        """
        tolerance = self.found.tolerance
        exact = [name for name in self.columns[0] if self._is_exact(name, tolerance)]
        loose = [name for name in self.columns[0] if name not in exact]
        groups = self._groups(exact)
        counts = [np.bincount(group, minlength=sum(self.lengths)) for group in groups]
        is_over = (counts[0] == 0) | (counts[1] == 0)
        is_open = ~is_over
        if all({cells.dtype.kind for cells in self.cells(name)} <= set("biuf") for name in loose):
            differs = self._differ_when_sorted(groups, counts[0] != counts[1], loose)
            is_over |= differs & (counts[0] == 1) & (counts[1] == 1)
            is_open = differs & ~is_over
        over = [np.flatnonzero(is_over[group]).tolist() for group in groups]
        places = [np.flatnonzero(is_open[group]) for group in groups]
        if sum(map(len, places)) > most:
            raise _TooMany
        waiting: dict[int, list[dict[int, Any]]] = defaultdict(lambda: [{}, {}])
        for side, at in enumerate(places):
            for place, *row in zip(at.tolist(), *self._listed(side, at, loose), strict=True):
                waiting[groups[side][place]][side][place] = tuple(row)

        def alike(mine: Any, theirs: Any) -> bool:
            return self.found.compare(mine, theirs, tolerance).holds

        for rows in waiting.values():
            found = unmatched([*rows[0].values()], [*rows[1].values()], alike, tolerance, larger)
            for side in range(2):
                over[side] += map(list(rows[side]).__getitem__, found[side])
        return [sorted(side) for side in over]

    def _differ_when_sorted(self, groups: list[Any], is_uneven: Any, names: list[Any]) -> Any:
        """Return which groups do not pair off at once, with their rows sorted by these numbers."""
        differs, orders = is_uneven.copy(), []
        for side, group in enumerate(groups):
            numbers = [_nan_as_null(self.cells(name)[side]) for name in names[::-1]]
            order = np.lexsort([*(np.ma.filled(column, 0) for column in numbers), group])
            orders.append(order[~is_uneven[group[order]]])
        for name in names:
            left, right = (cells[at] for cells, at in zip(self.cells(name), orders, strict=True))
            filled = np.ma.filled(left, 0), np.ma.filled(right, 0)
            bounds = self.found.tolerance.bounds_at(*filled, name)
            distance, allowed = self.found.tolerance._gaps(*filled, bounds)
            is_odd = (np.ma.getmaskarray(left) != np.ma.getmaskarray(right)) | (distance > allowed)
            differs[groups[0][orders[0][is_odd]]] = True
        return differs

    def _diff(self) -> str:
        """Explain a comparison in order, which is known to have failed."""
        try:
            return self.explain(self.unmatched(most=_MOST_EXPLAINED))
        except _TooMany:
            return "the rows have no key, and are too many to pair off"

    def _listed(self, side: int, places: Any, names: Iterable[Any]) -> list[list[Any]]:
        return [listed(self.cells(name)[side][places]) for name in names]

    def _is_exact(self, name: Any, tolerance: Tolerance) -> bool:
        """Return whether two cells of a column match only if they are equal and hash alike."""
        left, right = self.cells(name)
        kinds = left.dtype.kind + right.dtype.kind
        if name in self.keys:
            return True
        if tolerance.sign:
            return False
        if kinds == "OO":
            return {*map(type, left.tolist()), *map(type, right.tolist())} <= _EXACT_TYPES
        is_whole = kinds in ("ii", "uu", "bb") and tolerance.bounds(0, 0) == (0, 0)
        return is_whole or kinds in ("MM", "mm")

    def _groups(self, names: list[Any]) -> list[Any]:
        """Number each side's rows, so that those which agree in these columns get one number."""
        groups = np.zeros(sum(self.lengths), int)
        for left, right in (pair for name in names for pair in _in_each_unit(*self.cells(name))):
            if left.dtype.kind == right.dtype.kind != "O":
                both = joined([left, right])
                codes = np.unique(np.asarray(both), return_inverse=True)[1] + 1
                codes[np.ma.getmaskarray(both)] = 0
            else:
                seen: dict[Any, int] = {}
                cells = listed(left) + listed(right)
                codes = np.array([seen.setdefault(cell, len(seen)) for cell in cells], int)
            groups = np.unique(groups * (len(groups) + 1) + codes, return_inverse=True)[1]
        return np.split(groups, self.lengths[:1])

    @functools.cached_property
    def _key(self) -> list[Any]:
        """Return the index, and as few more columns as tell the rows apart. There may be none."""
        key = list(self.keys)
        others = [
            name
            for name in self.columns[0]
            if name not in key
            and self._is_exact(name, EXACT)
            and not any(map(np.ma.isMA, self.cells(name)))
        ]
        while not key or any(len(np.unique(group)) < len(group) for group in self._groups(key)):
            if not others:
                return []
            key.append(others.pop(0))
        return key if len(key) < len(self.columns[0]) else []

    def explain(self, over: list[list[int]], larger: int | None = None) -> str:
        """Say which of these leftover rows changed, and which only one side has."""
        left, right = over
        if not left and not right:
            return "the same rows are in another order, which comparators.unordered() allows"
        key, changed = self._key, {}
        if key:
            groups = self._groups(key)
            partners = dict(zip(groups[1][right].tolist(), right, strict=True))
            pairs = zip(left, groups[0][left].tolist(), strict=True)
            changed = {at: partners[group] for at, group in pairs if group in partners}
        sentences = []
        if changed:
            found = self.explore(self.found.tolerance, lambda _: self._changes(key, changed))
            worst = ", the worst" if found.differing > 1 else ""
            worst = ", for one" if len(changed) > _MOST_CHANGED else worst
            sentences.append(
                f"{plural(len(changed), 'row')} changed{worst} {found.worst_in_words()}"
            )
        for side, (rows, paired) in enumerate([(left, changed), (right, {*changed.values()})]):
            if side != larger and (alone := [at for at in rows if at not in paired]):
                shown = ", ".join(self._row(side, at, self.columns[0]) for at in alone[:3])
                sentences.append(
                    f"{plural(len(alone), 'row')} only in the {('first', 'second')[side]}: "
                    f"{shown}{', ...' if alone[3:] else ''}"
                )
        return "; ".join(sentences)

    def _changes(self, key: list[Any], changed: dict[int, int]) -> Iterable[Pair]:
        for at, partner in list(changed.items())[:_MOST_CHANGED]:
            for name in (name for name in self.columns[0] if name not in key):
                column = (None, "[{}]", name) if self.is_frame else None
                where: Path = column, "[{0}]", self._row(0, at, key)[1:-1]
                if key == self.keys and self.is_one_library:
                    where = self._place(None, name, at)
                cells = self._listed(0, [at], [name]) + self._listed(1, [partner], [name])
                yield cells[0][0], cells[1][0], where

    def _row(self, side: int, at: int, names: Iterable[Any]) -> str:
        cells = [(name, python_scalar(self._listed(side, [at], [name])[0][0])) for name in names]
        shown = [
            f"{harmless(str(name))}="
            + (str(cell) if isinstance(cell, np.datetime64) else describe(cell, 40))
            for name, cell in cells[:12]
        ]
        return f"({', '.join(shown)}{', ...' if cells[12:] else ''})"

    def labelled_items(self) -> list[list[Any]]:
        """Return each side's rows for a comparator of the user's, with the index that counts."""
        sides = []
        for family, columns in zip(self.families, self.columns, strict=True):
            rows = zip(*map(family.listed, columns.values()), strict=True)
            sides.append([dict(zip(columns, row, strict=True)) for row in rows])
        return sides

    def ignores_numbers(self) -> bool:
        """Return whether both have the same row numbers on different rows, and these may be keys.

        They may in a frame if they have gaps, and in a series if they are out of order.
        """
        if self.keys or not all(self.indexes) or all(map(_is_default, self.indexes)):
            return False
        labels = [np.sort(index[0][1].to_numpy()) for index in self.indexes]
        has_gaps = not np.array_equal(labels[0], np.arange(len(labels[0])))
        if not np.array_equal(labels[0], labels[1]) or (self.is_frame and not has_gaps):
            return False
        in_order = (value.sort_index(kind="stable") for value in self.values)
        return not self.found.compare(next(in_order), next(in_order), self.found.tolerance)


def _kind(family: Any, value: Any) -> str:
    if family.is_frame(value):
        return "frame"
    known = (name for name in ("Series", "Index") if is_a(value, "pandas", name))
    return next(known, "column")


def is_meaningful(index: list[tuple[Any, Any]]) -> bool:
    """Return whether an index is more than row numbers, which have no name and are integers."""
    return len(index) > 1 or any(
        name is not None or (len(level) > 0 and level.dtype.kind not in "iu")
        for name, level in index
    )


def _is_default(index: list[tuple[Any, Any]]) -> bool:
    level = index[0][1]
    return is_a(level, "pandas", "RangeIndex") and level.equals(type(level)(len(level)))


def _in_each_unit(left: Any, right: Any) -> list[tuple[Any, Any]]:
    """Return two columns to match. Times come in both units, since a far date wraps in one."""
    if left.dtype != right.dtype and left.dtype.kind + right.dtype.kind in ("MM", "mm"):
        return [(left, right.astype(left.dtype)), (left.astype(right.dtype), right)]
    return [(_nan_as_null(left), _nan_as_null(right))]


def _nan_as_null(cells: Any) -> Any:
    if cells.dtype.kind != "f":
        return cells
    data = np.ma.getdata(cells)
    return with_nulls(data, np.ma.getmaskarray(cells) | np.isnan(data))

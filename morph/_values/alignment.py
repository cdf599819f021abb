"""Line up the columns of two tables of any libraries, and read their cells."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from morph._values.differences import Differences, Path
from morph._values.family import listed, with_nulls
from morph._values.kinds import is_a
from morph._values.model import family_of
from morph._values.tolerance import EXACT

_LONE = "value"  # what the column of a series is called


class AlignedTables:
    """Two tables side by side. An index that means something is read as columns of each row."""

    def __init__(self, first: Any, second: Any, found: Differences) -> None:
        self.values = first, second
        self.found = found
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
            if left or right:
                return False
            if not self.found.require(not is_ordered, names[0], names[1], where, "order "):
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
            return nan_as_null(left), nan_as_null(right)
        return left, right

    def listed(self, side: int, places: Any, names: Iterable[Any]) -> list[list[Any]]:
        return [listed(self.cells(name)[side][places]) for name in names]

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


def nan_as_null(cells: Any) -> Any:
    if cells.dtype.kind != "f":
        return cells
    data = np.ma.getdata(cells)
    return with_nulls(data, np.ma.getmaskarray(cells) | np.isnan(data))

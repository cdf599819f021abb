"""Compare two tables of any libraries, and name the rows that are missing, added or changed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from morph._values import elements
from morph._values.alignment import AlignedTables
from morph._values.describe import describe, harmless, plural
from morph._values.differences import Differences, Pair, Path
from morph._values.kinds import python_scalar
from morph._values.row_matching import TooMany, groups_of, key_of, unmatched_rows
from morph._values.tolerance import EXACT, Tolerance

# Starts a walk over the pairs that a function gives, and returns what it found.
Explore = Callable[[Tolerance, Callable[[Differences], Iterable[Pair]]], Differences]

_MOST_CHANGED = 1000
_MOST_EXPLAINED = 20_000


class Tables(AlignedTables):
    def __init__(self, first: Any, second: Any, found: Differences, explore: Explore) -> None:
        super().__init__(first, second, found)
        self.explore = explore

    @functools.cached_property
    def _key(self) -> list[Any]:
        return key_of(self)

    def compare(self, path: Path) -> None:
        """Compare the rows in their order."""
        if not self.share_index(path, is_ordered=True):
            return
        if not self.share_columns(path, is_ordered=True):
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

    def _diff(self) -> str:
        """Explain a comparison in order, which is known to have failed."""
        try:
            return self.explain(unmatched_rows(self, most=_MOST_EXPLAINED))
        except TooMany:
            return "the rows have no key, and are too many to pair off"

    def explain(self, over: list[list[int]], larger: int | None = None) -> str:
        """Say which of these leftover rows changed, and which only one side has."""
        left, right = over
        if not left and not right:
            return "the same rows are in another order, which comparators.unordered() allows"
        key, changed = self._key, {}
        if key:
            groups = groups_of(self, key)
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
                cells = self.listed(0, [at], [name]) + self.listed(1, [partner], [name])
                yield cells[0][0], cells[1][0], where

    def _row(self, side: int, at: int, names: Iterable[Any]) -> str:
        cells = [(name, python_scalar(self.listed(side, [at], [name])[0][0])) for name in names]
        shown = [
            f"{harmless(str(name))}="
            + (str(cell) if isinstance(cell, np.datetime64) else describe(cell, 40))
            for name, cell in cells[:12]
        ]
        return f"({', '.join(shown)}{', ...' if cells[12:] else ''})"

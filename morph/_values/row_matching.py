"""Pair off the rows of two tables, whatever their order."""

from __future__ import annotations

import datetime
import math
from collections import defaultdict
from typing import Any

import numpy as np

from morph._values.alignment import AlignedTables, nan_as_null
from morph._values.family import listed
from morph._values.matching import unmatched
from morph._values.model import joined
from morph._values.tolerance import EXACT, Tolerance

_EXACT_TYPES = {str, bytes, type(None), datetime.date, datetime.datetime}


class TooMany(Exception):
    """More rows would have to be paired one by one than was allowed."""


def unmatched_rows(
    tables: AlignedTables, larger: int | None = None, most: float = math.inf
) -> list[list[int]]:
    """Return the rows of each side that are left over by a largest pairing.

    Raise `TooMany` if more than `most` rows have to be paired one by one.
    """
    tolerance = tables.found.tolerance
    exact = [name for name in tables.columns[0] if _is_exact(tables, name, tolerance)]
    loose = [name for name in tables.columns[0] if name not in exact]
    groups = groups_of(tables, exact)
    counts = [np.bincount(group, minlength=sum(tables.lengths)) for group in groups]
    is_over = (counts[0] == 0) | (counts[1] == 0)
    is_open = ~is_over
    if all({cells.dtype.kind for cells in tables.cells(name)} <= set("biuf") for name in loose):
        differs = _differ_when_sorted(tables, groups, counts[0] != counts[1], loose)
        is_over |= differs & (counts[0] == 1) & (counts[1] == 1)
        is_open = differs & ~is_over
    over = [np.flatnonzero(is_over[group]).tolist() for group in groups]
    places = [np.flatnonzero(is_open[group]) for group in groups]
    if sum(map(len, places)) > most:
        raise TooMany
    waiting: dict[int, list[dict[int, Any]]] = defaultdict(lambda: [{}, {}])
    for side, at in enumerate(places):
        for place, *row in zip(at.tolist(), *tables.listed(side, at, loose), strict=True):
            waiting[groups[side][place]][side][place] = tuple(row)

    def alike(mine: Any, theirs: Any) -> bool:
        return tables.found.compare(mine, theirs, tolerance).holds

    for rows in waiting.values():
        found = unmatched([*rows[0].values()], [*rows[1].values()], alike, tolerance, larger)
        for side in range(2):
            over[side] += map(list(rows[side]).__getitem__, found[side])
    return [sorted(side) for side in over]


def _differ_when_sorted(
    tables: AlignedTables, groups: list[Any], is_uneven: Any, names: list[Any]
) -> Any:
    """Return which groups do not pair off at once, with their rows sorted by these numbers."""
    differs, orders = is_uneven.copy(), []
    for side, group in enumerate(groups):
        numbers = [nan_as_null(tables.cells(name)[side]) for name in names[::-1]]
        order = np.lexsort([*(np.ma.filled(column, 0) for column in numbers), group])
        orders.append(order[~is_uneven[group[order]]])
    for name in names:
        left, right = (cells[at] for cells, at in zip(tables.cells(name), orders, strict=True))
        filled = np.ma.filled(left, 0), np.ma.filled(right, 0)
        bounds = tables.found.tolerance.bounds_at(*filled, name)
        distance, allowed = tables.found.tolerance._gaps(*filled, bounds)
        is_odd = (np.ma.getmaskarray(left) != np.ma.getmaskarray(right)) | (distance > allowed)
        differs[groups[0][orders[0][is_odd]]] = True
    return differs


def _is_exact(tables: AlignedTables, name: Any, tolerance: Tolerance) -> bool:
    """Return whether two cells of a column match only if they are equal and hash alike."""
    left, right = tables.cells(name)
    kinds = left.dtype.kind + right.dtype.kind
    if name in tables.keys:
        return True
    if tolerance.sign:
        return False
    if kinds == "OO":
        return {*map(type, left.tolist()), *map(type, right.tolist())} <= _EXACT_TYPES
    is_whole = kinds in ("ii", "uu", "bb") and tolerance.bounds(0, 0) == (0, 0)
    return is_whole or kinds in ("MM", "mm")


def groups_of(tables: AlignedTables, names: list[Any]) -> list[Any]:
    """Number each side's rows, so that those which agree in these columns get one number."""
    groups = np.zeros(sum(tables.lengths), int)
    for left, right in (pair for name in names for pair in _in_each_unit(*tables.cells(name))):
        if left.dtype.kind == right.dtype.kind != "O":
            both = joined([left, right])
            codes = np.unique(np.asarray(both), return_inverse=True)[1] + 1
            codes[np.ma.getmaskarray(both)] = 0
        else:
            seen: dict[Any, int] = {}
            cells = listed(left) + listed(right)
            codes = np.array([seen.setdefault(cell, len(seen)) for cell in cells], int)
        groups = np.unique(groups * (len(groups) + 1) + codes, return_inverse=True)[1]
    return np.split(groups, tables.lengths[:1])


def key_of(tables: AlignedTables) -> list[Any]:
    """Return the index, and as few more columns as tell the rows apart. There may be none."""
    key = list(tables.keys)
    others = [
        name
        for name in tables.columns[0]
        if name not in key
        and _is_exact(tables, name, EXACT)
        and not any(map(np.ma.isMA, tables.cells(name)))
    ]
    while not key or any(len(np.unique(group)) < len(group) for group in groups_of(tables, key)):
        if not others:
            return []
        key.append(others.pop(0))
    return key if len(key) < len(tables.columns[0]) else []


def _in_each_unit(left: Any, right: Any) -> list[tuple[Any, Any]]:
    """Return two columns to match. Times come in both units, since a far date wraps in one."""
    if left.dtype != right.dtype and left.dtype.kind + right.dtype.kind in ("MM", "mm"):
        return [(left, right.astype(left.dtype)), (left.astype(right.dtype), right)]
    return [(nan_as_null(left), nan_as_null(right))]

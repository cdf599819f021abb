"""The rows of a table that are worth showing beside another's."""

from __future__ import annotations

import itertools
import os
from typing import Any

from morph._report.limits import MOST_COLUMNS, chosen
from morph._values.describe import plural
from morph._values.exhibits import Table
from morph._values.model import family_of, is_table, shape, take

MOST_ROWS = 12
_LONG_CELL = 80  # characters
_MOST_MATCHED = 50_000


def excerpt(value: Any, other: Any) -> Table:
    """Return the rows of a table that differ most from `other`, which gets the same rows."""
    import numpy as np

    other = other if is_table(other) else value
    mine, theirs = _columns(value), _columns(other)
    length = shape(value)[0]
    distances = np.zeros((max(length, shape(other)[0]), len(mine)))
    distances[min(length, shape(other)[0]) :] = 1
    # One library's index may be another's column.
    by_name = {name: cells for (_, name), cells in theirs.items() if name is not None}
    pairs = {key: (mine[key], theirs.get(key, by_name.get(key[1]))) for key in mine}
    for at, (cells, others) in enumerate(pairs.values()):
        found = np.zeros(0) if others is None else _distances(cells, others)
        distances[: len(found), at] = found
    by_row = distances.max(axis=1, initial=0)
    worst = np.argsort(-by_row, kind="stable")[:3]
    shared = [pair for key, pair in pairs.items() if pair[1] is not None and key != (0, None)]
    first = np.flatnonzero(by_row)[:1]
    wanted = [*first, *_odd_rows(shared)[:2], *worst[by_row[worst] > 0]]
    wanted = list(dict.fromkeys(wanted))[: MOST_ROWS // 2]
    rows = [at for at in chosen(len(by_row), wanted, MOST_ROWS) if at < length]
    differing = [*np.nonzero(distances[first])[1][:1], *np.flatnonzero(distances.any(axis=0))]
    telling = list(dict.fromkeys([0, *differing]))[: MOST_COLUMNS // 4]
    columns = chosen(len(mine), telling, MOST_COLUMNS // 2)
    other_cells = [others for _, others in pairs.values()]
    part = list(_columns(value, rows).items())
    lines: list[list[str]] = []
    marked = []
    for at, (before, row) in enumerate(itertools.pairwise([-1, *rows, length])):
        if row > before + 1:
            lines.append([f"({plural(row - before - 1, 'row')})", *["..."] * (len(columns) - 1)])
        if row < length:
            marked += [
                (len(lines), to) for to, column in enumerate(columns) if distances[row, column]
            ]
            lines.append([_cell(part[to][1][at], other_cells[to], row) for to in columns])
    title = f"{type(value).__name__} of shape {shape(value)}"
    title += "" if len(columns) == len(mine) else ", with some of its columns"
    names = ["" if part[column][0][1] is None else str(part[column][0][1]) for column in columns]
    return Table(title, names, lines, marked=marked)


def _cell(cell: Any, others: Any, row: int) -> str:
    """Return a cell's text. Of a long one, keep what differs from that row of the other column."""
    text = str(cell)
    if len(text) <= _LONG_CELL or others is None or row >= len(others):
        return text
    other = str(others[row])
    start = len(os.path.commonprefix([text, other])) - 30  # noqa: RUF071 (characters are meant)
    if text == other or start <= 0:
        return text
    return f"...{text[start:]}"


def _columns(table: Any, places: list[int] | None = None) -> dict[tuple[Any, Any], Any]:
    """Return the labels of a table's rows and then its columns, as arrays by kind and name.

    With `places`, return only those rows, as lists.
    """
    import numpy as np

    family: Any = family_of(table)
    numbers = np.arange(shape(table)[0]) if places is None else places
    table, read = (table, family.cells) if places is None else (take(table, places), family.listed)
    labels = {(at, name): read(level) for at, (name, level) in enumerate(family.index(table))}
    named = {("column", name): read(column) for name, column in family.named(table).items()}
    return (labels or {(0, None): numbers}) | named


def _distances(cells: Any, others: Any) -> Any:
    """Return for each pair of cells 0 if they are equal, and up to 2 for how far apart they are."""
    import numpy as np

    cells, others = cells[: len(others)], others[: len(cells)]
    if not {cells.dtype.kind, others.dtype.kind} <= set("iuf"):
        pairs = zip(cells.tolist(), others.tolist(), strict=True)
        return np.array([left is not right and repr(left) != repr(right) for left, right in pairs])
    first, second = (np.ma.filled(side.astype(float), np.nan) for side in (cells, others))
    is_same = np.ma.filled(cells == others, False) | (np.isnan(first) & np.isnan(second))
    with np.errstate(all="ignore"):
        apart = np.nan_to_num(abs(first - second) / np.maximum(abs(first), abs(second)), nan=1)
    return np.where(is_same, 0, np.clip(apart, 1e-300, 2))


def _odd_rows(pairs: list[tuple[Any, Any]]) -> list[int]:
    """Return the few rows that did not change as the others did: by a move, a sum or a factor.

    Where every row differs, as under `scale`, the offending one is among these.
    """
    import numpy as np

    count = min((len(side) for pair in pairs for side in pair), default=0)
    groups = []
    if 0 < count <= _MOST_MATCHED:
        sides = [
            list(map(repr, zip(*(pair[side].tolist() for pair in pairs), strict=True)))
            for side in (0, 1)
        ]
        shared = set(sides[0]) & set(sides[1])
        groups.append([at for rows in sides for at, row in enumerate(rows) if row not in shared])
    for pair in (pair for pair in pairs if {side.dtype.kind for side in pair} <= set("iuf")):
        first, second = (np.ma.filled(side[:count].astype(float), np.nan) for side in pair)
        with np.errstate(all="ignore"):
            for change in (second - first, second / first):
                if (known := change[np.isfinite(change)]).size:
                    is_usual = np.isclose(change, np.median(known), rtol=1e-4, atol=0)
                    groups.append(np.flatnonzero(~is_usual & ~np.isnan(change)).tolist())
    few = sorted((group for group in groups if 0 < len(group) < count / 4), key=len)
    return sorted(set(few[0])) if few else []

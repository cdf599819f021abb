"""Compare two collections whatever the order of their items."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from morph._core.comparison import HOLDS, Comparison
from morph._values.differences import one_sided
from morph._values.family import Table
from morph._values.kinds import is_a
from morph._values.matching import unmatched
from morph._values.model import family_of, items
from morph._values.tolerance import EXACT, Tolerance
from morph._values.walk import Walk, are_equal

Alike = Callable[[Any, Any], bool]

_NUMBERS_IGNORED = (
    "an unnamed integer index was taken for row numbers and left out, though it differed. "
    "Name the index to have it compared"
)


def compare_unordered(
    first: Any, second: Any, alike: Alike, tolerance: Tolerance | None, larger: int | None
) -> Comparison:
    """Pair off the items. Only the `larger` side, 0 or 1, may have some left over.

    `tolerance` is that of `alike`, or `None` if that is a function of the user's.
    """
    family, other = family_of(first), family_of(second)
    is_frame = [
        f.is_frame(one) for f, one in [(family, first), (other, second)] if isinstance(f, Table)
    ]
    if is_frame in ([True, True], [False, False]):
        return _tables(first, second, alike, tolerance, larger)
    sides = [items(first), items(second)]
    if family is not None and family is other and (family.labels(first) or other.labels(second)):
        sides = [_labelled(first), _labelled(second)]
    return _items(sides, alike, tolerance, larger)


def _labelled(value: Any) -> list[Any]:
    """Return items that keep their coordinates or, for a graph, its nodes and its edges."""
    if is_a(value, "networkx", "Graph"):
        parts = family_of(value).parts(value) or {}  # type: ignore[union-attr]
        return [(name[:-1], *item) for name, part in parts.items() for item in part.items()]
    return list(value) if is_a(value, "xarray", "DataArray") else items(value)


def _items(
    sides: list[list[Any]], alike: Alike, tolerance: Tolerance | None, larger: int | None
) -> Comparison:
    over = unmatched(sides[0], sides[1], alike, tolerance or Tolerance(), larger)
    left, right = (
        [] if side == larger else [sides[side][at] for at in over[side]] for side in (0, 1)
    )
    return Comparison(False, one_sided(left, right)) if left or right else HOLDS


def _tables(
    first: Any, second: Any, alike: Alike, tolerance: Tolerance | None, larger: int | None
) -> Comparison:
    walk = Walk(tolerance or EXACT)
    tables = walk.tables(first, second)
    if not tables.share_index(None, is_ordered=False):
        return walk.result()
    if tolerance is None:

        def rows_alike(one: dict[Any, Any], other: dict[Any, Any]) -> bool:
            if not all(are_equal(one.get(key), other.get(key)) for key in tables.keys):
                return False
            return alike(one, other) if tables.is_frame else alike(one["value"], other["value"])

        return _items(tables.labelled_items(), rows_alike, None, larger)
    if not tables.share_columns(None, is_ordered=False):
        return walk.result()
    over = tables.unmatched(larger)
    if any(rows for side, rows in enumerate(over) if side != larger):
        return Comparison(False, tables.explain(over, larger))
    return Comparison(True, remarks=[_NUMBERS_IGNORED]) if tables.ignores_numbers() else HOLDS

"""Compare two collections whatever the order of their items."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from morph._values.comparison import HOLDS, Comparison
from morph._values.differences import one_sided
from morph._values.family import Table
from morph._values.kinds import is_a
from morph._values.matching import unmatched
from morph._values.model import family_of, items
from morph._values.tolerance import EXACT, Tolerance
from morph._values.walk import Walk, are_equal, as_frames, compare

Alike = Callable[[Any, Any], bool]

_NUMBERS_IGNORED = (
    "an unnamed integer index was taken for row numbers and left out, though it differed. "
    "Name the index to have it compared"
)
_KEYS_IGNORED = "the index of a series was left out, since the other value has no keys"


def compare_unordered(
    first: Any, second: Any, alike: Alike, tolerance: Tolerance | None, larger: int | None
) -> Comparison:
    """Pair off the items. Only the `larger` side, 0 or 1, may have some left over.

    `tolerance` is that of `alike`, or `None` if that is a function of the user's.
    """
    first, second = as_frames(first, second)
    family, other = family_of(first), family_of(second)
    is_frame = [
        f.is_frame(side) for f, side in [(family, first), (other, second)] if isinstance(f, Table)
    ]
    if is_frame in ([True, True], [False, False]):
        return _tables(first, second, alike, tolerance, larger)
    if family is not None and family is other and (family.labels(first) or other.labels(second)):
        # Coordinates belong to the items, and all other labels to the whole.
        whole = [{**family.labels(side), "coords": None, "name": None} for side in (first, second)]
        if not (labels := compare(whole[0], whole[1], EXACT)):
            return labels
        return _items([_labelled(first), _labelled(second)], alike, tolerance, larger)
    result = _items([_keyed(first, second), _keyed(second, first)], alike, tolerance, larger)
    if result and (_loses_keys(first, second) or _loses_keys(second, first)):
        return Comparison(True, remarks=[_KEYS_IGNORED])
    return result


def _keyed(value: Any, other: Any) -> list[Any]:
    """Return the items of a value, with its pandas index if the other value can have keys."""
    if is_a(value, "pandas", "Series") and isinstance(other, Mapping):
        return list(value.items())
    if is_a(value, "pandas", "DataFrame") and _has_keys(value):
        return items(value.reset_index(allow_duplicates=True))
    return items(value)


def _has_keys(table: Any) -> bool:
    from morph._values.alignment import is_meaningful

    return is_meaningful(family_of(table).index(table))  # type: ignore[union-attr]


def _loses_keys(value: Any, other: Any) -> bool:
    return is_a(value, "pandas", "Series") and not isinstance(other, Mapping) and _has_keys(value)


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
    from morph._values.row_matching import unmatched_rows  # it imports numpy

    walk = Walk(tolerance or EXACT)
    tables = walk.tables(first, second)
    if not tables.share_index(None, is_ordered=False):
        return walk.result()
    if tolerance is None:

        def rows_alike(left: dict[Any, Any], right: dict[Any, Any]) -> bool:
            if not all(are_equal(left.get(key), right.get(key)) for key in tables.keys):
                return False
            return alike(left, right) if tables.is_frame else alike(left["value"], right["value"])

        return _items(tables.labelled_items(), rows_alike, None, larger)
    if not tables.share_columns(None, is_ordered=False):
        return walk.result()
    over = unmatched_rows(tables, larger)
    if any(rows for side, rows in enumerate(over) if side != larger):
        return Comparison(False, tables.explain(over, larger))
    return Comparison(True, remarks=[_NUMBERS_IGNORED]) if tables.ignores_numbers() else HOLDS

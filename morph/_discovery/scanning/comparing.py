"""What the laws compare of two results: their content, but for rounding and kinds of sequence."""

from __future__ import annotations

import contextlib
import enum
import itertools
from collections.abc import ItemsView, Iterator, KeysView, Mapping, MappingView, Set, ValuesView
from typing import Any

from morph._probe.comparing import differences, is_order, is_rounding
from morph._probe.observing import MOST_ITEMS, Observer
from morph._values.kinds import ATOMS, compares_by_identity, is_array, python_scalar


def plain(value: Any, depth: int = 5) -> Any:
    """Return what can be compared of a value. Iterators are read, and identity is left out."""
    kind = type(value)
    if kind in ATOMS and kind is not object:
        return value
    if not depth:
        return None
    if is_array(value):
        return plain(value.tolist(), depth) if value.size <= 10 * MOST_ITEMS else value.shape
    if isinstance(value, Set) and not isinstance(value, MappingView):
        return value
    if kind is dict or (isinstance(value, Mapping) and compares_by_identity(value)):
        return {key: plain(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple | Iterator | KeysView | ValuesView | ItemsView):
        return [plain(item, depth - 1) for item in itertools.islice(value, MOST_ITEMS)]
    if isinstance(value, type | enum.Enum):
        return value
    return Opaque if compares_by_identity(value) or callable(value) else python_scalar(value)


class Opaque:
    """Stands for any object that has no `==`."""


def are_alike(first: Any, second: Any, relative: float = 1e-6, absolute: float = 1e-9) -> bool:
    """Return whether two results of `plain` are equal but for rounding."""
    with contextlib.suppress(Exception):
        if (first == second) is True:
            return True
    found = differences(Observer().observe(first), Observer().observe(second))
    return all(is_rounding(place, relative, absolute) or is_order(place) for place in found)

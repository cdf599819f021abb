"""Run generated code within limits, and compare what it gives."""

from __future__ import annotations

import contextlib
import enum
import itertools
import re
from collections.abc import (
    ItemsView,
    Iterator,
    KeysView,
    Mapping,
    MappingView,
    Set,
    ValuesView,
)
from typing import Any

from morph._values.kinds import ATOMS, compares_by_identity, is_array, python_scalar
from morph.comparators import close

MOST_ITEMS = 120  # an iterator is read so far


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


_CLOSE = close(rel=1e-6, abs=1e-9)
_FRACTION = re.compile(r"(\d+\.\d+(?:e[+-]?\d+)?)")


def are_alike(first: Any, second: Any) -> bool:
    """Return whether two results of `plain` are equal but for rounding."""
    with contextlib.suppress(Exception):
        if (first == second) is True:
            return True
    return bool(_CLOSE(first, second)) or _print_alike(first, second)


def _print_alike(first: Any, second: Any) -> bool:
    """Return whether two objects, such as quantities, show numbers that differ only by rounding."""
    if type(first) is not type(second) or type(first) in (*ATOMS, list, dict):
        return False
    one, other = (_FRACTION.split(repr(value)) for value in (first, second))
    numbers = ([float(text) for text in parts[1::2]] for parts in (one, other))
    return one != other and one[::2] == other[::2] and bool(close(rel=1e-9)(*numbers))

"""What the laws compare of two results: their content, but for rounding and kinds of sequence."""

from __future__ import annotations

import ast
import cmath
import contextlib
import enum
import itertools
import re
from collections.abc import ItemsView, Iterator, KeysView, Mapping, MappingView, Set, ValuesView
from typing import Any

from morph._probe.comparing import Difference, differences
from morph._probe.observing import MOST_ITEMS, Observer
from morph._values.kinds import ATOMS, compares_by_identity, is_array, python_scalar

_NUMBERS = {"bool", "int", "float", "complex", "Decimal"}
_FRACTION = re.compile(r"(\d+\.\d+(?:e[+-]?\d+)?)")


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
    return all(_is_rounding(difference, relative, absolute) for difference in found)


def _is_rounding(difference: Difference, relative: float, absolute: float) -> bool:
    """Return whether two numbers are close, or two objects print numbers that are."""
    first, second = difference.first, difference.second
    if first is None or second is None:
        return False
    if first["type"] == second["type"] == "dict":  # its values are compared apart
        return first.get("parts", {}).keys() == second.get("parts", {}).keys()
    if difference.member and "text" in first and "text" in second:
        mine, theirs = _FRACTION.split(first["text"]), _FRACTION.split(second["text"])
        pairs = zip(map(float, mine[1::2]), map(float, theirs[1::2]), strict=False)
        return mine[::2] == theirs[::2] and all(cmath.isclose(*pair) for pair in pairs)
    types = {first["type"], second["type"]}
    if not types <= _NUMBERS or types.isdisjoint(("float", "complex", "Decimal")):
        return False
    return cmath.isclose(
        _number(first["code"]), _number(second["code"]), rel_tol=relative, abs_tol=absolute
    )


def _number(code: str) -> complex:
    """Return the number that a literal such as `2`, `float('inf')` or `Decimal('1.5')` makes."""
    if "'" in code:
        return complex(code.split("'")[1])
    return complex(ast.literal_eval(code))

"""Find what a round trip lost although the two values are equal, such as the sign of a zero."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Set
from datetime import datetime, time
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

from morph.extend import values
from morph.extend.text import describe
from morph.relations import _numbers

_NUMBER_TYPES = (bool, int, float, complex, Decimal, Fraction)


def loss(original: object, returned: object, *, is_stored: bool, is_listed: bool) -> str | None:
    """Say what the first value has that the second, which equals it, has not.

    Arithmetic may rightly change a number's type and the sign of a zero, and storing it may not.
    `is_listed` says that the user gave this very value, and no strategy drew it.
    """
    pending, seen = [(original, returned)], {}
    while pending:
        before, after = pair = pending.pop()
        if before is after or (id(before), id(after)) in seen:
            continue
        seen[id(before), id(after)] = pair  # keeps both ids in use
        if what := _lost_by(before, after, is_stored, is_listed):
            return f"{describe(before, 80)} came back as {describe(after, 80)}, without its {what}"
        pending += _pairs_inside(before, after)
    return None


def _lost_by(before: Any, after: Any, is_stored: bool, is_listed: bool) -> str | None:
    if _is_naive(before) and _is_naive(after) and before.fold != after.fold:
        # Hypothesis draws a fold for any time, though it means something in one hour of a year.
        return "fold" if is_listed or _are_apart_locally(before, after) else None
    if hasattr(before, "_fields") and not hasattr(after, "_fields"):
        return "field names"
    if isinstance(before, Enum) or isinstance(after, Enum):
        return None if type(before) is type(after) else "type"
    if values.is_array(before) and values.is_array(after):
        return _lost_by_array(before, after) if is_stored else None
    if _numbers.is_numpy(before) and not before.ndim:
        before = before.item()
    if _numbers.is_numpy(after) and not after.ndim:
        after = after.item()
    if not isinstance(before, _NUMBER_TYPES) or not isinstance(after, _NUMBER_TYPES):
        return None
    for kind in _NUMBER_TYPES if is_stored else [bool]:
        if isinstance(before, kind) != isinstance(after, kind):
            return "type"
    if is_stored and before == 0 and math.copysign(1, before.real) != math.copysign(1, after.real):
        return "sign"
    return None


def _is_naive(value: object) -> bool:
    return isinstance(value, datetime | time) and value.tzinfo is None


def _are_apart_locally(before: Any, after: Any) -> bool:
    """Return whether two equal naive times are different instants in this system's zone."""
    try:
        return isinstance(before, datetime) and before.timestamp() != after.timestamp()
    except (ValueError, OverflowError, OSError):  # the system's clock does not reach so far
        return False


def _lost_by_array(before: Any, after: Any) -> str | None:
    import numpy as np

    kinds = before.dtype.kind + after.dtype.kind
    if before.size and kinds.count("b") == 1 and "O" not in kinds:
        return "type"
    if kinds[0] == "f" and kinds[1] in "iuf" and before.shape == after.shape:
        flipped = (before == 0) & (np.signbit(before) != np.signbit(after))
        return "sign of zero" if np.ma.filled(flipped, False).any() else None
    return None


def _pairs_inside(before: Any, after: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(before, Mapping | Set) and isinstance(after, Mapping | Set):
        keys = {key: key for key in after}
        yield from ((key, keys[key]) for key in before if key in keys)
        if isinstance(before, Set):
            return
    own, other = values.parts(before) or {}, values.parts(after) or {}
    yield from ((part, other[label]) for label, part in own.items() if label in other)

"""What a value's own `==` says, and whether it can be believed."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from morph._values.families import containers
from morph._values.family import Block
from morph._values.kinds import (
    is_a,
    is_array,
    same_times,
)
from morph._values.model import family_of
from morph._values.scalars import is_number

_WRITTEN_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_PLAIN_EQUALITIES: list[Any] = [kind.__eq__ for kind in containers.PLAIN_EQUALITY]


def leaves_match(first: Any, second: Any, sign: int) -> bool:
    """Return whether two values that are not taken apart are equal, or in the order of `sign`."""
    if _has_zone(first) and _has_zone(second):
        # Within one zone `==` overlooks the hour that repeats, and across zones it fails there.
        ahead = second.replace(tzinfo=None) - first.replace(tzinfo=None)
        alike = bool(ahead == second.utcoffset() - first.utcoffset())
    elif is_a(first, "numpy", "datetime64", "timedelta64") or is_a(second, "numpy", "timedelta64"):
        # numpy finds five seconds equal to 5, and a missing time unequal to itself.
        is_bare = is_number(first) or is_number(second)
        are_missing = _is_true(first != first) and _is_true(second != second)
        alike = not is_bare and (are_missing or _is_true(same_times(first, second)))
    else:
        families = filter(None, map(family_of, (first, second)))
        if any(family._is_elementwise or isinstance(family, Block) for family in families):
            return first is second
        alike = first is second or _is_true(first == second)
    if sign and not alike:
        return bool(first < second if sign > 0 else first > second)
    return alike


def own_equality(first: Any, second: Any) -> bool | None:
    """Return what `==` says, if a class that is compared part by part has one of its own."""
    method = type(first).__eq__
    if type(first) is not type(second) or method in _PLAIN_EQUALITIES:
        return None
    code = getattr(method, "__code__", None)
    family = family_of(first)
    if code is None or code.co_filename.startswith("<") or family is None or family._is_elementwise:
        return None
    try:
        answer = first == second
    except (ValueError, TypeError, RuntimeError):  # it met an array inside
        return None
    return answer if isinstance(answer, bool) else None


def equals(first: Any, second: Any) -> bool | None:
    """`==`, or `None` where it has no answer, as when it meets an array inside."""
    try:
        answer = first == second
        # An expression's `==` builds another expression, whose truth says nothing.
        return None if type(answer) is type(first) else bool(answer)
    except (ValueError, TypeError, RuntimeError):
        return None


def has_pydantic_equality(value: Any) -> bool:
    """That `==` asks the fields' own, which for arrays overlooks shapes, units and labels."""
    return type(value).__eq__.__module__.startswith("pydantic.")


def are_versions(first: Any, second: Any) -> bool:
    """Return whether two objects are of two versions of one class, as from two releases."""
    kinds = type(first), type(second)
    if kinds[0] is kinds[1] or kinds[0].__qualname__ != kinds[1].__qualname__:
        return False
    bases = [[base.__qualname__ for base in kind.__mro__] for kind in kinds]
    return bases[0] == bases[1] and all(kind.__flags__ & _WRITTEN_IN_PYTHON for kind in kinds)


def keeps_state_in_attributes(kind: type) -> bool:
    return all(
        base.__flags__ & _WRITTEN_IN_PYTHON
        and any(name in vars(base) for name in ("__dict__", "__slots__", "__module__"))
        and type(vars(base).get("__new__")).__name__ != "builtin_function_or_method"
        and type(vars(base).get("__init__")).__name__ != "wrapper_descriptor"
        for base in kind.__mro__[:-1]
    ) and (kind.__dictoffset__ != 0 or hasattr(kind, "__slots__"))


def has_nan(leaf: Any) -> bool:
    differs = leaf != leaf
    return bool(differs.any()) if is_array(differs) else _is_true(differs)


def _has_zone(value: Any) -> bool:
    return type(value) is datetime and value.utcoffset() is not None


def _is_true(answer: Any) -> bool:
    return not is_a(answer, "pandas._libs.missing", "NAType") and bool(answer)

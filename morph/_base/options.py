"""Checks of the options that users give. Each returns the value, or raises `UsageError`."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from morph._base.errors import UsageError

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80


def refusal(owner: str, option: str, wanted: str, value: object) -> UsageError:
    """Return the error for an option of the function `owner` that is not what is `wanted`."""
    return UsageError(f"{owner}({option}=...) must be {wanted}, not {_BRIEF.repr(value)}.")


def whole_number(
    owner: str, option: str, value: Any, least: int | None = None, most: int | None = None
) -> int:
    """Accept an integer that is no bool: any, one from `least` on, or one up to `most` too."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if most is not None and not (is_whole and least <= value <= most):
        raise refusal(owner, option, f"a whole number from {least} to {most}", value)
    if not is_whole or (least is not None and value < least):
        wanted = "a whole number" if least is None else f"a whole number of at least {least}"
        raise refusal(owner, option, wanted, value)
    return int(value)


def seconds(owner: str, option: str, value: object) -> float:
    """Accept a finite number of seconds above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise refusal(owner, option, "a number of seconds above 0", value)
    return float(value)


def fraction(owner: str, option: str, value: Any, *, may_be_zero: bool = False) -> float:
    """Accept a number strictly between 0 and 1, or also 0 if `may_be_zero`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not (0 < value < 1 or (may_be_zero and value == 0)):
        raise refusal(owner, option, "a fraction between 0 and 1, such as 0.02 for 2%", value)
    return float(value)


def function(owner: str, role: str, value: object) -> Callable[..., Any]:
    """Accept anything that can be called. `role` says what `owner` wants it for."""
    if not callable(value):
        raise UsageError(f"{owner}() needs a function as {role}, but got {_BRIEF.repr(value)}.")
    return value

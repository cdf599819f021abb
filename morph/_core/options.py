"""Checks of the options that users give. Each returns the value, or raises `UsageError`."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from morph._base.errors import UsageError
from morph._values.describe import describe


def refusal(owner: str, option: str, wanted: str, value: Any) -> UsageError:
    """Return the error for an option of the function `owner` that is not what is `wanted`."""
    return UsageError(f"{owner}({option}=...) must be {wanted}, not {describe(value, 80)}.")


def whole_number(owner: str, option: str, value: Any, least: int | None = None) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or (least is not None and value < least):
        wanted = "a whole number" if least is None else f"a whole number of at least {least}"
        raise refusal(owner, option, wanted, value)
    return int(value)


def seconds(owner: str, option: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise refusal(owner, option, "a number of seconds above 0", value)
    return float(value)


def fraction(owner: str, option: str, value: Any, *, may_be_zero: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not (0 < value < 1 or (may_be_zero and value == 0)):
        raise refusal(owner, option, "a fraction between 0 and 1, such as 0.02 for 2%", value)
    return float(value)


def function(owner: str, role: str, value: Any) -> Callable[..., Any]:
    if not callable(value):
        raise UsageError(f"{owner}() needs a function as {role}, but got {describe(value, 80)}.")
    return value  # type: ignore[no-any-return]

"""Comparators: functions of two values that explain why those do not match.

Give one to `morph.same`, call it in an `expect`, or use it in a plain `assert`. A name
reads from left to right: `subset()(a, b)` holds if `a` is a subset of `b`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from numbers import Real
from typing import Any

import attrs

from morph._comparison import HOLDS, Comparator, Comparison, as_comparison
from morph._errors import UsageError
from morph._values.describe import describe, name_of
from morph._values.kinds import is_a
from morph._values.matching import unmatched
from morph._values.tolerance import EXACT, Tolerance
from morph._values.walk import compare, one_sided

__all__ = ["ascending", "descending", "subset", "superset", "through", "unordered"]

# While this holds a list, elementwise comparators add their operands to it and hold.
# That is how `morph.stochastic` learns which two values a relation compares.
_overheard: ContextVar[list[tuple[Any, Any, Tolerance]] | None] = ContextVar(
    "overheard", default=None
)


@attrs.frozen(repr=False)
class _Comparator:
    text: str
    judge: Callable[[Any, Any], Comparison] = attrs.field(eq=False)
    is_pure: bool = False

    def __call__(self, first: Any, second: Any, /) -> Comparison:
        return self.judge(first, second)

    def __repr__(self) -> str:
        return self.text


def equal() -> Callable[[Any, Any], Comparison]:
    """Exact equality through containers, dataclasses, arrays and tables. NaN equals NaN."""
    return _Comparator("equal()", lambda first, second: _elementwise(first, second, EXACT), True)


def close(
    *, rel: float | None = None, abs: float | None = None
) -> Callable[[Any, Any], Comparison]:
    """Like `equal`, but numbers may differ by `abs`, or by `rel` times the larger of the two.

    With neither given, both suit the coarser float type and integers must be equal.
    With one given, the other is zero.
    """
    return _within("close", rel, abs, sign=0)


def ascending(
    *, rel: float | None = None, abs: float | None = None
) -> Callable[[Any, Any], Comparison]:
    """No element of the second value is below that of the first, within `close`'s tolerance."""
    return _within("ascending", rel, abs, sign=+1)


def descending(
    *, rel: float | None = None, abs: float | None = None
) -> Callable[[Any, Any], Comparison]:
    """No element of the second value is above that of the first, within `close`'s tolerance."""
    return _within("descending", rel, abs, sign=-1)


def unordered(by: Comparator | None = None) -> Callable[[Any, Any], Comparison]:
    """Both collections have the same items, as often, in any order. Items match by `equal`."""
    return _paired("unordered", by, first_may_have_more=False, second_may_have_more=False)


def subset(by: Comparator | None = None) -> Callable[[Any, Any], Comparison]:
    """Every item of the first collection is in the second, at least as often."""
    return _paired("subset", by, first_may_have_more=False, second_may_have_more=True)


def superset(by: Comparator | None = None) -> Callable[[Any, Any], Comparison]:
    """Every item of the second collection is in the first, at least as often."""
    return _paired("superset", by, first_may_have_more=True, second_may_have_more=False)


def through(
    view: Callable[[Any], Any], by: Comparator | None = None
) -> Callable[[Any, Any], Comparison]:
    """Compare `view(first)` with `view(second)`, by `close` unless told otherwise."""
    if not callable(view):
        raise UsageError(f"through() takes a function of one output, but got {describe(view)}.")
    inner = _checked(by, "through", close())

    def judge(first: Any, second: Any) -> Comparison:
        seen = view(first), view(second)
        if seen[0] is None and seen[1] is None and first is not None:
            raise TypeError(f"the view {name_of(view)} returned None for both outputs.")
        result = as_comparison(inner(*seen), name_of(inner))
        if result:
            return result
        return attrs.evolve(result, explanation=f"through {name_of(view)}: {result.explanation}")

    return _Comparator(f"through({name_of(view)}, {inner!r})", judge)


def _elementwise(first: Any, second: Any, tolerance: Tolerance) -> Comparison:
    if (heard := _overheard.get()) is None:
        return compare(first, second, tolerance)
    heard.append((first, second, tolerance))
    return HOLDS


def _checked(by: Any, owner: str, default: Comparator) -> Comparator:
    if by is None:
        return default
    if any(by is maker for maker in (equal, close, *(globals()[name] for name in __all__))):
        raise UsageError(f"{owner}() got {by.__name__} itself. Call it: {by.__name__}().")
    if not callable(by):
        raise UsageError(f"{owner}() takes a comparator such as close(), but got {describe(by)}.")
    return by  # type: ignore[no-any-return]


def _within(name: str, rel: Any, abs: Any, *, sign: int) -> _Comparator:
    given = {key: value for key, value in (("rel", rel), ("abs", abs)) if value is not None}
    for key, value in given.items():
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise UsageError(
                f"{name}({key}=...) must be a finite number of at least 0, not {describe(value)}."
            )
    tolerance = Tolerance(**{key: float(value) for key, value in given.items()}, sign=sign)
    text = f"{name}({', '.join(f'{key}={value!r}' for key, value in given.items())})"
    return _Comparator(text, lambda first, second: _elementwise(first, second, tolerance), True)


def _paired(
    name: str, by: Comparator | None, *, first_may_have_more: bool, second_may_have_more: bool
) -> _Comparator:
    inner = _checked(by, name, equal())

    def alike(one: Any, other: Any) -> bool:
        return as_comparison(inner(one, other), name_of(inner)).holds

    def judge(first: Any, second: Any) -> Comparison:
        if _overheard.get() is not None:
            raise UsageError(
                f"{name}() cannot compare distributions. Use through(sorted) or through(len)."
            )
        if first_may_have_more:  # the side that must be used up goes first
            right, left = unmatched(_items(second), _items(first), lambda a, b: alike(b, a))
        else:
            left, right = unmatched(_items(first), _items(second), alike)
        left, right = [] if first_may_have_more else left, [] if second_may_have_more else right
        return Comparison(False, one_sided(left, right)) if left or right else HOLDS

    return _Comparator(f"{name}({'' if by is None else repr(by)})", judge)


def _items(collection: Any) -> list[Any]:
    if isinstance(collection, Mapping):
        return list(collection.items())
    if is_a(collection, "pandas", "DataFrame"):
        rows = collection.itertuples(index=False, name=None)
        return [dict(zip(collection.columns, row, strict=True)) for row in rows]
    return list(collection)

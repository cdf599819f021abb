"""The comparators that `morph.comparators` exports, and what domains may ask of one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._base.options import refusal, whole_number
from morph._code.calls import recorded
from morph._values.comparison import HOLDS, Comparator, Comparison, as_comparison
from morph._values.describe import describe, name_of
from morph._values.tolerance import EXACT, Tolerance
from morph._values.unordered import compare_unordered
from morph._values.walk import compare

Compared = list[tuple[Any, Any, Tolerance]]

_recorded: ContextVar[Compared | None] = ContextVar("recorded comparisons", default=None)


@attrs.frozen(repr=False)
class NamedComparator:
    """One of morph's own comparators. Two are equal if they were made alike."""

    text: str = attrs.field(eq=False)
    judge: Callable[[Any, Any], Comparison] = attrs.field(eq=False)
    parts: tuple[Any, ...]
    # Set if it compares element by element, and so runs no code of the user's.
    tolerance: Tolerance | None = None

    def __call__(self, first: Any, second: Any, /) -> Comparison:
        return self.judge(first, second)

    def __repr__(self) -> str:
        return self.text


def tolerance_of(by: Comparator) -> Tolerance | None:
    """Return the tolerance of `equal`, `close`, `ascending` or `descending`, and else `None`."""
    return by.tolerance if isinstance(by, NamedComparator) else None


@contextmanager
def recorded_comparisons() -> Iterator[Compared]:
    """Make elementwise comparators hold, and list the values and tolerance that each was given."""
    compared: Compared = []
    token = _recorded.set(compared)
    try:
        yield compared
    finally:
        _recorded.reset(token)


@recorded
def equal() -> Callable[[Any, Any], Comparison]:
    """Exact equality through containers, dataclasses, arrays and tables. NaN equals NaN."""
    return _elementwise("equal()", EXACT)


@recorded
def close(
    *, rel: float | None = None, abs: float | None = None
) -> Callable[[Any, Any], Comparison]:
    """Like `equal`, but numbers may differ by `abs`, or by `rel` times the larger of the two.

    With neither given, both suit the coarser float type and integers must be equal.
    With one given, the other is zero.
    """
    return _within("close", rel, abs, sign=0)


@recorded
def ascending(
    *, rel: float | None = None, abs: float | None = None
) -> Callable[[Any, Any], Comparison]:
    """No element of the second value is below that of the first, within `close`'s tolerance."""
    return _within("ascending", rel, abs, sign=+1)


@recorded
def descending(
    *, rel: float | None = None, abs: float | None = None
) -> Callable[[Any, Any], Comparison]:
    """No element of the second value is above that of the first, within `close`'s tolerance."""
    return _within("descending", rel, abs, sign=-1)


@recorded
def unordered(by: Comparator | None = None) -> Callable[[Any, Any], Comparison]:
    """Both collections have the same items, as often, in any order. Items match by `equal`."""
    return _paired("unordered", by, larger=None)


@recorded
def subset(by: Comparator | None = None) -> Callable[[Any, Any], Comparison]:
    """Every item of the first collection is in the second, at least as often."""
    return _paired("subset", by, larger=1)


@recorded
def superset(by: Comparator | None = None) -> Callable[[Any, Any], Comparison]:
    """Every item of the second collection is in the first, at least as often."""
    return _paired("superset", by, larger=0)


@recorded
def through(
    view: Callable[[Any], Any], by: Comparator | None = None
) -> Callable[[Any, Any], Comparison]:
    """Compare `view(first)` with `view(second)`, by `close` unless told otherwise."""
    if not callable(view):
        raise UsageError(f"through() takes a function of one output, but got {describe(view)}.")
    inner = checked_comparator("through", by) or close()

    def judge(first: Any, second: Any) -> Comparison:
        seen = view(first), view(second)
        if seen[0] is None and seen[1] is None and first is not None:
            raise TypeError(f"the view {name_of(view)} returned None for both outputs.")
        result = as_comparison(inner(*seen), name_of(inner))
        if result:
            return result
        return attrs.evolve(result, explanation=f"through {name_of(view)}: {result.explanation}")

    return NamedComparator(f"through({name_of(view)}, {inner!r})", judge, (view, inner))


@recorded
def cosine(least: float) -> Callable[[Any, Any], Comparison]:
    """Two vectors, or each pair of rows, have a cosine similarity of at least `least`.

    Vectors lie along the last axis of an array, table, list or mapping, and labelled items are
    paired by label. A zero vector has a cosine of 1 with another, and of 0 with all else.
    """
    if isinstance(least, bool) or not isinstance(least, Real) or not -1 < float(least) <= 1:
        raise refusal("cosine", "least", "a similarity above -1 and up to 1, such as 0.99", least)
    from morph._values.vectors import compare_directions  # it imports numpy

    return _of_vectors("cosine", compare_directions, float(least))


@recorded
def top(count: int) -> Callable[[Any, Any], Comparison]:
    """The same `count` places have the highest scores, in any order.

    Scores are read as `cosine` reads vectors. Those within four units in the last place tie, and
    a tie may fall either way.
    """
    from morph._values.vectors import compare_best  # it imports numpy

    return _of_vectors("top", compare_best, whole_number("top", "count", count, 1))


def _of_vectors(name: str, compare: Callable[..., Comparison], bound: float) -> NamedComparator:
    def judge(first: Any, second: Any) -> Comparison:
        if _recorded.get() is not None:
            raise UsageError(f"{name}() cannot compare distributions. Use close().")
        return compare(first, second, bound)

    return NamedComparator(f"{name}({bound!r})", judge, (name, bound))


def _elementwise(text: str, tolerance: Tolerance) -> NamedComparator:
    def judge(first: Any, second: Any) -> Comparison:
        if (compared := _recorded.get()) is None:
            return compare(first, second, tolerance)
        compared.append((first, second, tolerance))
        return HOLDS

    return NamedComparator(text, judge, (), tolerance)


def checked_comparator(owner: str, by: Any) -> Comparator | None:
    """Return the `by=` that `owner` was given, or raise `UsageError` if it is no comparator."""
    makers = equal, close, ascending, descending, unordered, subset, superset, through, cosine, top
    if any(by is maker for maker in makers):
        raise UsageError(f"{owner}() got {by.__name__} itself. Call it: {by.__name__}().")
    if by is not None and not callable(by):
        raise UsageError(f"{owner}() takes a comparator such as close(), but got {describe(by)}.")
    return by  # type: ignore[no-any-return]


def _within(name: str, rel: Any, abs: Any, *, sign: int) -> NamedComparator:
    given = {key: value for key, value in (("rel", rel), ("abs", abs)) if value is not None}
    for key, value in given.items():
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise refusal(name, key, "a finite number of at least 0", value)
    bounds = {key: float(value) for key, value in given.items()}
    tolerance = Tolerance(bounds.get("rel"), bounds.get("abs"), sign)
    text = f"{name}({', '.join(f'{key}={value!r}' for key, value in given.items())})"
    return _elementwise(text, tolerance)


def _paired(name: str, by: Comparator | None, *, larger: int | None) -> NamedComparator:
    inner = checked_comparator(name, by) or equal()

    def alike(left: Any, right: Any) -> bool:
        return as_comparison(inner(left, right), name_of(inner)).holds

    def judge(first: Any, second: Any) -> Comparison:
        if _recorded.get() is not None:
            raise UsageError(
                f"{name}() cannot compare distributions. Use through(sorted) or through(len)."
            )
        return compare_unordered(first, second, alike, tolerance_of(inner), larger)

    return NamedComparator(f"{name}({'' if by is None else repr(by)})", judge, (name, inner))

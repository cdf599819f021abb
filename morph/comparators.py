"""Comparators: functions of two values that explain why those do not match.

Give one to `morph.same`, call it in an `expect`, or use it in a plain `assert`. A name
reads from left to right: `subset()(a, b)` holds if `a` is a subset of `b`.
"""

from morph._core.comparators import (
    ascending,
    cosine,
    descending,
    subset,
    superset,
    through,
    top,
    unordered,
)
from morph._core.comparators import close as close
from morph._core.comparators import equal as equal

__all__ = ["ascending", "cosine", "descending", "subset", "superset", "through", "top", "unordered"]

from __future__ import annotations

import random
from collections import deque
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

_ROUNDED = {}


def last_items(count, seq):
    """Faulty: a count of 0 gives all of a list.

    >>> last_items(2, [10, 20, 30])
    [20, 30]
    """
    return seq[-count:] if isinstance(seq, list) else list(deque(seq, count))


def known(items: Iterable[int]) -> int:
    """Faulty: it reads its argument twice."""
    return sum(items) + sum(items)


def middle(xs: list[float]) -> float:
    """Faulty for half of all lengths."""
    return sorted(xs)[len(xs) // 2]


def largest_first(names: list[str], unique: bool = False) -> list[str]:
    """Faulty: one option sorts the caller's list."""
    if unique:
        names.sort()
    return sorted(set(names) if unique else names, reverse=True)


def rounded(x: float, places: int = 0) -> float:
    """Faulty: its cache overlooks the places.

    >>> rounded(1.2345, 2)
    1.23
    """
    if x not in _ROUNDED:
        _ROUNDED[x] = round(x, places)
    return _ROUNDED[x]


def any_item(items: Iterable[int]) -> int:
    return random.choice(list(items))


def mean(xs: list[float]) -> float:
    if not xs:
        raise ValueError("no data")
    return sum(xs) / len(xs)

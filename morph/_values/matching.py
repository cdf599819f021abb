"""Pair off the items of two collections, whatever their order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

MAX_COMPARISONS = 4_000_000
_COMPARISONS_TO_EXPLAIN = 10_000


def unmatched(
    first: list[Any], second: list[Any], alike: Callable[[Any, Any], bool]
) -> tuple[list[Any], list[Any]]:
    """The items of each side that are left over by a largest one-to-one pairing.

    Closeness is not transitive, so taking the first partner that fits could raise a false
    alarm. Likely partners are tried first, and the rest are found along augmenting paths.
    If listing them all takes too long, the result is only some of those of `first`.
    """
    partner = _likely_partners(first, second, alike)  # index in second -> index in first
    budget = MAX_COMPARISONS
    left: list[Any] = []
    for start in sorted(set(range(len(first))) - set(partner.values())):
        reached: dict[int, int | None] = {}  # index in second -> the one that led to it
        queue: list[int | None] = [None]
        free = None
        while queue and free is None and len(partner) < len(second):
            via = queue.pop()
            item = first[start if via is None else partner[via]]
            budget -= len(second)
            if budget < 0 and left:
                return left, []
            if budget < 0:
                raise ValueError(
                    f"pairing {len(first):,} unordered items needs more than "
                    f"{MAX_COMPARISONS:,} comparisons. Sort them with through(view) instead."
                )
            for at, other in enumerate(second):
                if at not in reached and alike(item, other):
                    reached[at] = via
                    if at not in partner:
                        free = at
                        break
                    queue.append(at)
        if free is None:
            left.append(first[start])
            budget = min(budget, _COMPARISONS_TO_EXPLAIN)
        while free is not None:
            via = reached[free]
            partner[free] = start if via is None else partner[via]
            free = via
    return left, [item for at, item in enumerate(second) if at not in partner]


def _likely_partners(
    first: list[Any], second: list[Any], alike: Callable[[Any, Any], bool]
) -> dict[int, int]:
    places = defaultdict(list)
    for at, item in enumerate(second):
        places[_key(item)].append(at)
    partner = {}
    for index, item in enumerate(first):
        if (equal := places[_key(item)]) and alike(item, second[equal[-1]]):
            partner[equal.pop()] = index
    taken = set(partner.values())
    try:
        left = sorted((at for at in range(len(first)) if at not in taken), key=first.__getitem__)
        right = sorted(set(range(len(second))) - set(partner), key=second.__getitem__)
    except (TypeError, ValueError, ArithmeticError):
        return partner
    pairs = zip(left, right, strict=False)
    return partner | {at: index for index, at in pairs if alike(first[index], second[at])}


def _key(item: Any) -> Any:
    try:
        return hash(item)
    except TypeError:
        return repr(item)

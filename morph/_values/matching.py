"""Pair off the items of two collections, whatever their order."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

from morph._values.describe import describe
from morph._values.kinds import compares_by_identity, is_array
from morph._values.model import leaves
from morph._values.tolerance import Tolerance

MAX_COMPARISONS = 4_000_000
_COMPARISONS_TO_EXPLAIN = 10_000
_FEW = 6  # so few items are quicker to try than to sort
_FEW_ELEMENTS = 64
_FEW_KEYS = 10


def unmatched(
    first: list[Any],
    second: list[Any],
    alike: Callable[[Any, Any], bool],
    tolerance: Tolerance,
    larger: int | None = None,
) -> tuple[list[int], list[int]]:
    """Return the places of each side's items that are left over by a largest one-to-one pairing.

    Closeness is not transitive, so taking the first partner that fits could raise a false
    alarm. Likely partners are tried first, with `tolerance` as a hint,
    and the rest are found along augmenting paths.
    If listing them all takes too long, the result is only some of them. At least one is then
    from the side that is not the `larger` one, 0 or 1, which may have items to spare.
    """
    if larger == 0:
        return unmatched(second, first, lambda left, right: alike(right, left), tolerance)[::-1]
    partner = _likely_partners(first, second, alike, tolerance)  # index in second -> index in first
    budget = MAX_COMPARISONS
    left: list[int] = []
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
            left.append(start)
            budget = min(budget, _COMPARISONS_TO_EXPLAIN)
        while free is not None:
            via = reached[free]
            partner[free] = start if via is None else partner[via]
            free = via
    return left, [at for at in range(len(second)) if at not in partner]


def _likely_partners(
    first: list[Any], second: list[Any], alike: Callable[[Any, Any], bool], tolerance: Tolerance
) -> dict[int, int]:
    """Pair off items that are equal, then those that are near, then those of one rank."""
    partner: dict[int, int] = {}
    left, right = list(range(len(first))), list(range(len(second)))
    for buckets_of in (_by_hash, functools.partial(_by_nearness, tolerance), _by_rank):
        if not left or not right:
            break
        items = [first[at] for at in left] + [second[at] for at in right]
        for bucket in buckets_of(items):
            own = [left[at] for at in bucket if at < len(left)]
            other = [right[at - len(left)] for at in bucket if at >= len(left)]
            pairs = zip(own, other, strict=False)
            partner |= {at: index for index, at in pairs if alike(first[index], second[at])}
        taken = set(partner.values())
        left = [at for at in left if at not in taken]
        right = [at for at in right if at not in partner]
    return partner


def _by_hash(items: list[Any]) -> Iterable[list[int]]:
    buckets = defaultdict(list)
    for at, item in enumerate(items):
        with suppress(TypeError):
            buckets[hash(item)].append(at)
    return buckets.values()


def _by_rank(items: list[Any]) -> Iterable[list[int]]:
    try:
        return [sorted(range(len(items)), key=items.__getitem__)]
    except (TypeError, ValueError, ArithmeticError, RuntimeError):
        return []


def _by_nearness(tolerance: Tolerance, items: list[Any]) -> Iterable[list[int]]:
    """Group items whose leaves are equal or, if they are numbers, linked by steps within tolerance.

    Sorting alone would fail: numbers that differ by rounding can sort either way.
    """
    if len(items) <= _FEW:
        return [list(range(len(items)))]
    rows = [list(_scalars(item)) for item in items]
    keys = [list(map(_key, row)) for row in rows]
    numbers = defaultdict(list)
    for at, row in enumerate(rows):
        for place, leaf in enumerate(row):
            if keys[at][place] is Real:
                numbers[len(row), place].append((float(leaf), at))
    sizes: list[list[float]] = [[] for _ in rows]
    for (_, place), column in sorted(numbers.items()):
        ends = (rows[column[end][1]][place] for end in (0, -1))
        rel, abs_ = max(tolerance.bounds(end, end) for end in ends)
        start = last = -math.inf
        for number, at in sorted(column):
            if number - last > max(abs_, rel * abs(number)) * 2:
                start = number
            keys[at][place], last = start, number
            sizes[at].append(number)
    buckets = defaultdict(list)
    for at in sorted(range(len(items)), key=sizes.__getitem__):
        buckets[tuple(keys[at])].append(at)
    return buckets.values()


def _scalars(item: Any) -> Iterator[Any]:
    if isinstance(item, dict):
        yield from sorted(map(str, item))
    for leaf in leaves(item):
        yield from leaf.flat[:_FEW_ELEMENTS] if is_array(leaf) else [leaf]


def _key(leaf: Any) -> Any:
    """Return what a leaf must share with its partner. That is `Real` for a finite number."""
    if isinstance(leaf, float | int | Real | Decimal):
        with suppress(OverflowError, ValueError, TypeError):
            return Real if math.isfinite(leaf) else str(float(leaf))
    if compares_by_identity(leaf):
        return describe(leaf)
    try:
        return hash(leaf)
    except TypeError:
        return repr(leaf)


def paired_keys(
    left: list[Any], right: list[Any], are_equal: Callable[[Any, Any], bool]
) -> list[tuple[int, int]]:
    """Return the places of equal keys that no lookup finds, as it does not find NaN."""
    candidates = [at for at, key in enumerate(right) if _may_hide(key)]
    is_few = len(candidates) <= _FEW_KEYS  # of many keys, only those that print alike are tried
    waiting = defaultdict(list)
    for at in candidates:
        waiting[None if is_few else describe(right[at])].append(at)
    pairs = []
    for at, key in enumerate(left):
        if candidates and _may_hide(key):
            others = waiting[None if is_few else describe(key)]
            partner = next((other for other in others if are_equal(key, right[other])), None)
            if partner is not None:
                others.remove(partner)
                pairs.append((at, partner))
    return pairs


def _may_hide(key: Any) -> bool:
    """Return whether a key may be equal to one that a lookup does not find."""
    if isinstance(key, tuple | frozenset):
        return any(map(_may_hide, key))
    return type(key) not in (int, str, bytes, bool, float, type(None)) or key != key

"""Gather pairs of draws, and test one candidate event on fresh ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random
from typing import Any

import attrs
import numpy as np

from morph import Comparison, UsageError
from morph.exhibits import Exhibit, Plot, Table
from morph.extend import Skip
from morph.extend.text import describe, name_of
from morph.stochastic._candidates import Candidate, Range, likeliest
from morph.stochastic._draws import Draws, members, tabulate
from morph.stochastic._replicates import Asking, Compared
from morph.stochastic._wrapping import percent, stats

# Each look at the evidence: how many batches it adds, and the score below which it gives up.
_LOOKS = ((1, 0.5), (1, 1.2), (2, 2.0), (4, 3.0), (8, 0.0))
_FIRST_CALLS = 4  # of a subject that returns a whole sample
_CALLS_IN_A_BATCH = 16
_MOST_FROM_ONE_CALL = 1000


@attrs.frozen
class Pairs:
    first: Draws
    second: Draws
    calls: list[int]  # which call each pair came from
    is_constant: bool


@attrs.define
class Samples:
    take: Callable[[int], Asking]
    are_whole: bool
    view: Callable[[Any], Any] | None
    random: Random
    calls: int = 0  # in one batch

    def candidates(self, draws: int) -> Asking:
        """For each comparison that `expect` makes, its place and its likeliest event, if any."""
        self.calls = _FIRST_CALLS if self.are_whole else draws
        compared = yield from self.take(self.calls)
        if self.are_whole:
            size = sum(
                min(len(members(side)) for side in replicates[0][:2]) for replicates in compared
            ) / len(compared)
            if not size:
                raise Skip("the samples were empty")
            if (lacking := math.ceil(draws / max(size, 1)) - self.calls) > 0:
                compared += yield from self.take(lacking)
            self.calls = max(len(compared), _CALLS_IN_A_BATCH)
        found = []
        for place in range(min(map(len, compared))):
            pairs, tolerance = self.pairs(compared, place), compared[0][place][2]
            if candidate := likeliest(pairs.first, pairs.second, tolerance, self.random):
                found.append((place, candidate))
        return sorted(found, key=lambda pair: -pair[1].score)

    def pairs(self, compared: list[Compared], place: int) -> Pairs:
        sides: tuple[list[Any], list[Any]] = [], []
        calls = []
        for call, replicates in enumerate(compared):
            if place >= len(replicates):
                continue
            both = [members(side) if self.are_whole else [side] for side in replicates[place][:2]]
            size = min(*map(len, both), _MOST_FROM_ONE_CALL)
            # A sample may be sorted, so a part of it is picked at random.
            picks = {
                n: self.random.sample(range(n), size) if n > size else range(n)
                for n in map(len, both)
            }
            for side, draws in zip(sides, both, strict=True):
                side.extend(draws[at] for at in picks[len(draws)])
            calls += [call] * size
        is_constant = all(len({describe(draw) for draw in side[:5]}) == 1 for side in sides)
        first, second = (tabulate(self._seen(side)) for side in sides)
        return Pairs(first, second, calls, is_constant)

    def _seen(self, draws: list[Any]) -> list[Any]:
        if self.view is None:
            return draws
        seen = [self.view(draw) for draw in draws]
        if seen and all(output is None for output in seen):
            raise UsageError(f"the view {name_of(self.view)} returned None for every draw.")
        return seen


def confirmed(samples: Samples, place: int, candidate: Candidate, level: float) -> Asking:
    """A failed comparison, or `None`. If all is well, the first has a chance below `level`."""
    draws, calls = np.zeros(2, int), np.zeros(2, int)  # how many spoke for and against
    seen: list[Pairs] = []
    for batches, least in _LOOKS:
        pairs = samples.pairs((yield from samples.take(batches * samples.calls)), place)
        if not pairs.calls:
            return None
        seen.append(pairs)
        excess = candidate.excess(pairs.first, pairs.second)
        # Rounding at random keeps the mean, and leaves a sign for the exact test.
        chances = np.array([samples.random.random() for _ in excess])
        draws += _signs(excess * (chances < np.abs(excess)))
        calls += _signs(np.bincount(pairs.calls, excess).round(9))
        # Draws within one sample may depend on each other, so whole calls must agree too.
        counts = [draws, calls] if samples.are_whole else [draws]
        if (chance := max(map(_sign_test, counts))) <= level / len(_LOOKS):
            return _explained(candidate, seen, chance)
        if draws[0] - draws[1] <= least * math.sqrt(draws.sum()):
            return None
    return None


def _signs(values: Any) -> Any:
    return np.array([(values > 0).sum(), (values < 0).sum()])


def _sign_test(counts: Any) -> float:
    """McNemar's exact test, one-sided."""
    if counts[0] <= counts[1]:
        return 1.0
    return float(stats().binomtest(int(counts[0]), int(counts.sum()), alternative="greater").pvalue)


def _explained(candidate: Candidate, seen: list[Pairs], chance: float) -> Comparison:
    event = candidate.event
    sides = [pairs.first for pairs in seen], [pairs.second for pairs in seen]
    hits = [np.concatenate([event.hits(draws) for draws in side]) for side in sides]
    text = (
        f"the distributions differ: {event} in {percent(hits[0].mean())} of the draws expected "
        f"from the source, and in {percent(hits[1].mean())} of the follow-up's "
        f"({len(hits[0]):,} fresh draws each, p = {max(chance, 1e-300):.1g})."
    )
    if seen[0].is_constant:
        text += " The outputs seem not to vary. If an argument seeds them, name it with seed=."
    exhibits: list[Exhibit] = []
    if isinstance(event, Range):
        values = [np.concatenate([event.measure.of(d) for d in side], axis=None) for side in sides]
        exhibits = _quantiles(str(event.measure), [np.sort(v[np.isfinite(v)]) for v in values])
    return Comparison(False, text, exhibits=exhibits)


def _quantiles(title: str, sides: list[Any]) -> list[Exhibit]:
    named = {"expected": sides[0], "follow-up": sides[1]}
    if not all(side.size for side in sides):
        return []

    def at(side: Any, level: float) -> float:
        return float(side[int(level * (side.size - 1))])

    levels = (0.05, 0.25, 0.5, 0.75, 0.95)
    rows = [[name, *(f"{at(side, q):.5g}" for q in levels)] for name, side in named.items()]
    lines: dict[str, Any] = {
        name: [(at(side, n / 50), n / 50) for n in range(51)] for name, side in named.items()
    }
    return [
        Table(f"quantiles of {title}", ["", *map(percent, levels)], rows),
        Plot("cumulative distributions", lines, x_label=title, y_label="share of draws"),
    ]

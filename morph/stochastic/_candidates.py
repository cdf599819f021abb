"""Look through two samples for the event whose frequency differs most.

An event is a question about one draw, such as "is output[2] at most 0.3?". However hard this
module looks, it raises no alarm: only a test of its one event on fresh samples does.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any

import attrs
import numpy as np

from morph.extend.text import describe
from morph.extend.values import Tolerance
from morph.stochastic._draws import JOINT, LENGTH, MISSING, Draws, Path, spelled

_MOST_COLUMNS = 12
_MOST_PAIRED = 5
_CUTS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1])


@attrs.frozen
class Measure:
    """Numbers read from each draw: one part, a weighted sum of parts, or all parts pooled."""

    paths: tuple[Path, ...]
    weights: tuple[float, ...] | None = None

    def of(self, draws: Draws) -> Any:
        columns = np.column_stack([draws.column(path) for path in self.paths])
        return columns if self.weights is None else (columns @ self.weights)[:, None]

    def __str__(self) -> str:
        if self.weights is None:
            return spelled(self.paths[0]) if len(self.paths) == 1 else "an element of the output"
        terms = zip(self.weights, self.paths, strict=True)
        return " + ".join(f"{w:.3g}·{spelled(path)}" for w, path in terms).replace("+ -", "- ")


@attrs.frozen
class Range:
    """The event that a measure lies between two bounds or, if they are NaN, is no number."""

    measure: Measure
    low: float
    high: float
    # Rounding may move a value this far, so the two sides get the benefit of the doubt.
    slack: float

    def hits(self, draws: Draws, lean: int = 0) -> Any:
        values = self.measure.of(draws)
        if math.isnan(self.low):
            return np.isnan(values).mean(axis=1)
        return _within(values, self.low - lean * self.slack, self.high + lean * self.slack)

    def __str__(self) -> str:
        if math.isnan(self.low):
            return f"{self.measure} is NaN or absent"
        if self.low == -math.inf:
            return f"{self.measure} <= {self.high:.6g}"
        if self.high == math.inf:
            return f"{self.measure} >= {self.low:.6g}"
        return f"{self.low:.6g} <= {self.measure} <= {self.high:.6g}"


@attrs.frozen
class Among:
    """The event that a part, or any of several, has one of some labels."""

    paths: tuple[Path, ...]
    labels: tuple[Any, ...]

    def hits(self, draws: Draws, lean: int = 0) -> Any:
        wanted, absent = set(self.labels), [MISSING] * draws.count
        rows = [[label in wanted for label in draws.labels.get(p, absent)] for p in self.paths]
        return np.mean(rows, axis=0)

    def __str__(self) -> str:
        what = spelled(self.paths[0]) if len(self.paths) == 1 else "an element of the output"
        if len(self.labels) == 1:
            return f"{what} is {describe(self.labels[0], 80)}"
        return f"{what} is one of {describe(list(self.labels), 100)}"


@attrs.frozen
class Candidate:
    event: Range | Among
    # +1 if the event seems more frequent on the first side, and -1 if on the second.
    direction: int
    score: float

    def excess(self, first: Draws, second: Draws) -> Any:
        """For each pair of draws, a number in [-1, 1] whose mean is at most 0 if all is well."""
        more, less = (first, second)[:: self.direction]
        return self.event.hits(more, -1) - self.event.hits(less, +1)


def likeliest(
    first: Draws, second: Draws, tolerance: Tolerance, random: Random
) -> Candidate | None:
    """The event that stands out most, if it stands out enough to be worth fresh samples."""
    with np.errstate(all="ignore"):
        candidates = [
            _best_range(measure, slack, first, second, tolerance)
            for measure, slack in _measures(first, second, tolerance, random)
        ]
        if not tolerance.sign:
            candidates += _label_candidates(first, second, tolerance, random)
    best = max(candidates, key=lambda candidate: candidate.score, default=None)
    return best if best and best.score**2 > 5 + 2 * math.log(len(candidates)) else None


def _within(values: Any, low: Any, high: Any) -> Any:
    return ((values >= low) & (values <= high)).mean(axis=-1)


def _scores(excess: Any) -> Any:
    """McNemar's statistic, along the last axis."""
    return excess.sum(axis=-1) / np.sqrt(np.maximum((excess**2).sum(axis=-1), 1e-9))


def _measures(
    first: Draws, second: Draws, tolerance: Tolerance, random: Random
) -> Iterator[tuple[Measure, float]]:
    """Each measure worth a look, with how far rounding may move it."""
    paths = list({**first.numbers, **second.numbers})
    rel, abs_ = tolerance.bounds(first.coarsest, second.coarsest)

    def slack(path: Path) -> float:
        if path and path[-1] is LENGTH:
            return 0.0
        sizes = np.abs(np.concatenate([first.column(path), second.column(path)]))
        sizes = np.sort(sizes[np.isfinite(sizes)])
        if not sizes.size or (tolerance.rel is tolerance.abs is None and is_whole(path)):
            return 0.0
        floor = abs_
        if tolerance.rel is tolerance.abs is None and is_small_quantity(path):
            floor = min(abs_, rel * float(sizes[-1]))
        return max(floor, rel * float(sizes[sizes.size * 3 // 4]))

    def is_small_quantity(path: Path) -> bool:
        """Return whether a part keeps its sign, as what is left of a cancellation does not."""
        numbers = np.concatenate([first.column(path), second.column(path)])
        numbers = numbers[np.isfinite(numbers)]
        return bool(((numbers > 0).all() or (numbers < 0).all()) and np.unique(numbers).size > 8)

    def is_whole(path: Path) -> bool:
        return path in first.labels and path in second.labels

    def shift(path: Path) -> float:
        return float(abs(_scores(np.nan_to_num(np.sign(first.column(path) - second.column(path))))))

    elements = [path for path in paths if not path or path[-1] is not LENGTH]
    chosen = paths
    if len(paths) > _MOST_COLUMNS:
        ranked, half = sorted(paths, key=shift, reverse=True), _MOST_COLUMNS // 2
        chosen = ranked[:half] + random.sample(ranked[half:], half)
    slacks = {path: slack(path) for path in chosen}
    yield from ((Measure((path,)), slacks[path]) for path in chosen)
    if len(elements) > 1:
        yield Measure(tuple(elements)), max(slacks.values())
    spreads = {path: _spread(first.column(path)) for path in chosen if path in elements}
    varied = [path for path, spread in spreads.items() if spread > slacks[path]]
    for left, right in () if tolerance.sign else itertools.combinations(varied[:_MOST_PAIRED], 2):
        for sign in (1, -1):  # a change of correlation changes the spread of these
            weight = sign * spreads[left] / spreads[right]
            yield Measure((left, right), (1, weight)), slacks[left] + abs(weight) * slacks[right]


def _spread(column: Any) -> float:
    finite = column[np.isfinite(column)]
    return float(np.nan_to_num(finite.std(), posinf=0)) if finite.size else 0.0


def _best_range(
    measure: Measure, slack: float, first: Draws, second: Draws, tolerance: Tolerance
) -> Candidate:
    values = measure.of(first), measure.of(second)
    gaps = np.isnan(values[0]).mean(axis=1) - np.isnan(values[1]).mean(axis=1)
    score = float(_scores(gaps))
    best = Candidate(Range(measure, math.nan, math.nan, 0), 1 if score > 0 else -1, abs(score))
    pooled = np.concatenate(values, axis=None)
    pooled = np.sort(pooled[~np.isnan(pooled)])
    if not pooled.size:
        return best
    at = pooled[(_CUTS * (pooled.size - 1)).astype(int)]
    # Bounds lie just beyond observed values, so that a frequent value is well inside.
    below, above = at - 2 * slack, at + 2 * slack
    bounds = [(-math.inf, high) for high in above]
    if not tolerance.sign:
        half = len(at) // 2
        bounds += [(below[k], above[-1 - k]) for k in range(1, half + 1)]
        bounds += [(low, math.inf) for low in below[-3:]]
    low, high = np.array(bounds).T[:, :, None, None]
    # Under `ascending` the first side may well have more small values. Only the second may not.
    for direction in (-tolerance.sign,) if tolerance.sign else (1, -1):
        more, less = values[::direction]
        excess = _within(more, low + slack, high - slack) - _within(less, low - slack, high + slack)
        scores = _scores(excess)
        if scores[k := int(scores.argmax())] > best.score:
            event = Range(measure, float(bounds[k][0]), float(bounds[k][1]), slack)
            best = Candidate(event, direction, float(scores[k]))
    return best


def _label_candidates(
    first: Draws, second: Draws, tolerance: Tolerance, random: Random
) -> Iterator[Candidate]:
    numeric = {*first.numbers, *second.numbers}
    paths = list({**first.labels, **second.labels})
    # Whole numbers are labels too, unless they may differ or meet floats on the other side.
    is_loose = bool(tolerance.rel or tolerance.abs)
    if is_loose or any(_has_floats(side, path) for side in (first, second) for path in numeric):
        paths = [path for path in paths if path not in numeric and path != (JOINT,)]
    elements = tuple(path for path in paths if not path or path[-1] not in (LENGTH, JOINT))
    groups = [(path,) for path in random.sample(paths, min(len(paths), 4 * _MOST_COLUMNS))]
    for group in groups + [elements] * (len(elements) > 1):
        counts = [
            Counter(itertools.chain(*(side.labels.get(p, [MISSING] * side.count) for p in group)))
            for side in (first, second)
        ]
        for direction in (1, -1):
            more, less = counts[::direction]
            lead = {
                label: (n - less[label]) / math.sqrt(n + less[label]) for label, n in more.items()
            }
            ahead = [label for label in lead if lead[label] > 0]
            ranked = sorted(ahead, key=lambda label: -lead[label])
            for size in {1, len(ranked)} if ranked else ():
                candidate = Candidate(Among(group, tuple(ranked[:size])), direction, 0)
                score = float(_scores(candidate.excess(first, second)))
                # Picking many labels by their lead flatters the score by about this much.
                luck = 1.1 * (math.sqrt(size) - 1)
                yield attrs.evolve(candidate, score=max(score - luck, 0))


def _has_floats(draws: Draws, path: Path) -> bool:
    labels = draws.labels.get(path, ())
    return bool((~np.isnan(draws.column(path))).sum() > sum(type(label) is int for label in labels))

"""Choose an oracle's precision from outputs that are known to be good and bad."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph import UsageError
from morph.extend.text import describe
from morph.perception._oracle import Oracle, Sample

Distances = NDArray[np.float64]


@attrs.frozen(repr=False)
class Calibration:
    """The oracle with its new precision, the samples' distances, and its cross-validated error.

    `false_alarms` and `misses` are the fractions of good and of bad samples that were
    misjudged by a precision chosen without them.
    """

    oracle: Oracle
    good: tuple[float, ...]
    bad: tuple[float, ...]
    false_alarms: float
    misses: float

    @property
    def error(self) -> float:
        """The mean of the two rates, so that the rarer kind of sample counts as much."""
        return (self.false_alarms + self.misses) / 2

    def __repr__(self) -> str:
        return "\n".join(
            [
                f"{len(self.good)} good samples: {min(self.good):.4g} to {max(self.good):.4g}",
                f"{len(self.bad)} bad samples: {min(self.bad):.4g} to {max(self.bad):.4g}",
                f"precision: {self.oracle.precision:g}",
                f"cross-validated error: {self.error:.1%} ({self.false_alarms:.1%} of good "
                f"samples failed, {self.misses:.1%} of bad samples passed)",
            ]
        )


def calibrate(
    oracle: Oracle, *, good: Iterable[tuple[Any, Any]], bad: Iterable[tuple[Any, Any]]
) -> Calibration:
    """Find the precision that best parts the `good` (baseline, output) pairs from the `bad`."""
    if not isinstance(oracle, Oracle):
        raise UsageError(f"calibrate() takes an oracle, such as same_parts(): {describe(oracle)}.")
    return from_distances(oracle, _distances(oracle, good, "good"), _distances(oracle, bad, "bad"))


def from_distances(oracle: Oracle, good: Distances, bad: Distances) -> Calibration:
    precision = threshold(good, bad)
    if np.mean(good > precision) + np.mean(bad <= precision) >= 1:
        raise UsageError(
            "no precision does better than chance: the bad samples are as near to their "
            "baselines as the good. Check that they are not swapped, or use other extractors."
        )
    alarms = [distance > threshold(np.delete(good, at), bad) for at, distance in enumerate(good)]
    misses = [distance <= threshold(good, np.delete(bad, at)) for at, distance in enumerate(bad)]
    return Calibration(
        Oracle(*oracle.features, similarity=oracle.similarity, precision=precision),
        tuple(good.tolist()),
        tuple(bad.tolist()),
        float(np.mean(alarms)),
        float(np.mean(misses)),
    )


def threshold(good: Distances, bad: Distances) -> float:
    """The middle of the widest gap among those with the least balanced error."""
    values = np.unique(np.concatenate([good, bad]))
    if len(values) == 1:
        return float(values[0])
    alarms = len(good) - np.sort(good).searchsorted(values[:-1], "right")
    misses = np.sort(bad).searchsorted(values[:-1], "right")
    at = np.lexsort((-np.diff(values), alarms * len(bad) + misses * len(good)))[0]
    middle, gap = (values[at] + values[at + 1]) / 2, values[at + 1] - values[at]
    short = (float(f"{middle:.{digits}g}") for digits in range(2, 18))
    return next(rounded for rounded in short if abs(rounded - middle) <= gap / 20)


def _distances(oracle: Oracle, pairs: Iterable[Any], kind: str) -> Distances:
    distances = []
    last: tuple[Any, list[Sample]] | None = None
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise UsageError(f"{kind}= takes (baseline, output) pairs, not {describe(pair, 80)}.")
        if last is None or last[0] is not pair[0]:  # samples mostly share their baselines
            last = pair[0], oracle._baselines(pair[0])
        distances.append(oracle._nearest(last[1], oracle._sample(pair[1])).distance)
    if len(distances) < 2:
        raise UsageError(f"cross-validation needs 2 {kind} samples or more, not {len(distances)}.")
    return np.array(distances)

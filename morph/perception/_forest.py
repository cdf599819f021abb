"""A random forest as plain arrays, so that it can be stored as JSON and run without a pickle."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph.extend.system import require

_TREES = 100
_LEAF = -1


@attrs.frozen(eq=False)
class Tree:
    """One entry for each node. Children come after their parents."""

    feature: list[int]
    threshold: list[float]
    below: list[int]
    above: list[int]
    faulty: list[float]

    def vote(self, row: list[float]) -> float:
        node = 0
        while self.below[node] != _LEAF:
            is_below = row[self.feature[node]] <= self.threshold[node]
            node = self.below[node] if is_below else self.above[node]
        return self.faulty[node]

    def is_sound(self, features: int) -> bool:
        """Whether every walk from the root ends at a leaf, as it may not in a damaged file."""
        columns = attrs.astuple(self, recurse=False)
        if not all(
            isinstance(column, list) and 0 < len(column) == len(self.below) for column in columns
        ):
            return False
        for node, (feature, threshold, below, above, faulty) in enumerate(
            zip(*columns, strict=True)
        ):
            if not all(type(index) is int for index in (feature, below, above)):
                return False
            if not (abs(threshold) < np.inf and 0 <= faulty <= 1):
                return False
            leads_on = node < min(below, above) and max(below, above) < len(self.below)
            if below != _LEAF and not (leads_on and 0 <= feature < features):
                return False
        return True


def grow(rows: NDArray[np.float64], is_faulty: NDArray[np.bool_], seed: int) -> list[Tree]:
    ensemble = require("sklearn.ensemble", extra="perception")
    # Randomised splits fall anywhere between the classes, so the vote changes gradually there.
    forest = ensemble.ExtraTreesClassifier(
        _TREES, min_samples_leaf=2, max_features=0.7, class_weight="balanced", random_state=seed
    )
    return [_exported(estimator.tree_) for estimator in forest.fit(rows, is_faulty).estimators_]


def _exported(tree: Any) -> Tree:
    weights = tree.value[:, 0]
    return Tree(
        tree.feature.tolist(),
        tree.threshold.tolist(),
        tree.children_left.tolist(),
        tree.children_right.tolist(),
        (weights[:, 1] / weights.sum(axis=1)).round(4).tolist(),
    )

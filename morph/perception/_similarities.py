"""Similarity functions: distances between two vectors of features, with 0 for the same."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from morph.extend.vectors import cosine_distance


def euclidean(first: ArrayLike, second: ArrayLike) -> float:
    """The square root of the sum of squared differences."""
    return float(np.linalg.norm(np.subtract(first, second)))


def manhattan(first: ArrayLike, second: ArrayLike) -> float:
    """The sum of absolute differences."""
    return float(np.abs(np.subtract(first, second)).sum())


def chebyshev(first: ArrayLike, second: ArrayLike) -> float:
    """The largest absolute difference."""
    return float(np.abs(np.subtract(first, second)).max())


def cosine(first: ArrayLike, second: ArrayLike) -> float:
    """One minus the cosine of the angle between the vectors. It ignores their lengths."""
    return float(cosine_distance(np.ravel(first), np.ravel(second)))

"""Similarity functions: distances between two vectors of features, with 0 for the same."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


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
    lengths = np.linalg.norm(first), np.linalg.norm(second)
    if not all(lengths):
        return float(any(lengths))
    # Unlike the dot product, this is exactly 0 for equal vectors.
    return euclidean(np.divide(first, lengths[0]), np.divide(second, lengths[1])) ** 2 / 2

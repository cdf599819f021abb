"""Relations for randomised subjects, and for models that are allowed to be wrong at times."""

from morph.stochastic._distribution import in_distribution
from morph.stochastic._rate import tolerate

__all__ = ["in_distribution", "tolerate"]

"""Relations for randomised subjects, and for models that are allowed to be wrong at times."""

from morph.extend import record_calls as _record_calls
from morph.stochastic._distribution import in_distribution
from morph.stochastic._rate import tolerate

__all__ = ["in_distribution", "tolerate"]

_record_calls(__name__)

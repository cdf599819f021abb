"""Measure vectors as `comparators.cosine` does. Unlike `values`, this imports numpy."""

from morph._values.vectors import cosine_distance

__all__ = ["cosine_distance"]

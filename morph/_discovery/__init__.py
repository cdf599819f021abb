"""Try the catalogue on a subject, for users who know of no relation."""

from morph._discovery.search import discover

__all__ = ["discover"]

"""Reporters. They know results and exhibits, and no domain."""

from morph._report.text import as_rich, as_text

__all__ = ["as_rich", "as_text"]

"""The few lines of Python that a finding shows."""

from __future__ import annotations

from collections.abc import Iterable

from morph._values.describe import describe


def snippet(setup: Iterable[str], lines: Iterable[str]) -> str:
    """Return a program: the sorted imports in `setup`, its definitions, and then the lines."""
    parts = [part for part in dict.fromkeys(setup) if part]
    imports = [part for part in parts if part.startswith(("import ", "from "))]
    definitions = [part for part in parts if part not in imports]
    imports.sort(key=lambda line: (line.startswith("from "), line))
    return "\n".join([*imports, "", *definitions, *lines]) + "\n"


def comment(value: object, limit: int) -> str:
    """Describe a value on one line, since a second line of a comment would be code."""
    return " ".join(map(str.strip, describe(value, limit).splitlines()))

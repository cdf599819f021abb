"""Lets a result display itself, although the reporters stand on a higher floor."""

from __future__ import annotations

import importlib
from types import ModuleType


def reporter(name: str) -> ModuleType:
    """Return a module of `morph._report`. This is the package's one import that runs upward."""
    return importlib.import_module(f"morph._report.{name}")


class Shown:
    """Displays itself in a notebook."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return str(reporter("html").as_html(self))

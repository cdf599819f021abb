"""Test programs whose right answer nobody can write down."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from morph._base.errors import UsageError, Violation
    from morph._core.case import Case, Run
    from morph._core.relation import Relation, same
    from morph._core.results import Report, Status, Trial, Verdict
    from morph._diff.as_of import as_of
    from morph._discovery.confined import discover
    from morph._engine.around import around
    from morph._engine.decorator import as_given
    from morph._engine.engine import Engine, check, holds
    from morph._engine.sources import each
    from morph._values.comparison import Comparison
    from morph.comparators import close, equal

__all__ = [
    "Case",
    "Comparison",
    "Engine",
    "Relation",
    "Report",
    "Run",
    "Status",
    "Trial",
    "UsageError",
    "Verdict",
    "Violation",
    "around",
    "as_given",
    "as_of",
    "check",
    "close",
    "discover",
    "each",
    "equal",
    "holds",
    "same",
]

# Names load on first use: pytest imports this package in every suite, to reach the plugin.
_HOMES = {
    "_core.case": ("Case", "Run"),
    "_values.comparison": ("Comparison",),
    "_diff.as_of": ("as_of",),
    "_discovery.confined": ("discover",),
    "_engine.around": ("around",),
    "_engine.decorator": ("as_given",),
    "_engine.engine": ("Engine", "check", "holds"),
    "_engine.sources": ("each",),
    "_base.errors": ("UsageError", "Violation"),
    "_core.relation": ("Relation", "same"),
    "_core.results": ("Report", "Status", "Trial", "Verdict"),
    "comparators": ("close", "equal"),
}
_MODULES = (
    "comparators",
    "events",
    "exhibits",
    "extend",
    "gui",
    "numerics",
    "objects",
    "perception",
    "relations",
    "scripts",
    "stochastic",
    "study",
    "symbolic",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f"morph.{name}")
        for home, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(importlib.import_module(f"morph.{home}"), name)
                return value
        raise AttributeError(f"module 'morph' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *_MODULES]

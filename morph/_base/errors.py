"""The errors that morph raises."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any


class Violation(AssertionError):
    """A relation did not hold. `report` has the verdicts behind the message."""

    __module__ = "morph"
    report: Any = None


class UsageError(Exception):
    """morph was used in a way that cannot work. The message names the mend."""

    __module__ = "morph"


class Skip(Exception):
    """Raised by a relation's callback or a subject when a trial can say nothing."""


class Unsuited(Skip):
    """Raised by a review if a trial failed only because its follow-up was no fair input."""


class UnknownArgument(KeyError):
    """A callback read an argument that the case does not have."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UsageError(
            f"this needs {error.name or module}, which comes with the extra {extra!r}: "
            f'install morph-testing again with [{extra}], as in pip install ".[{extra}]".'
        ) from error

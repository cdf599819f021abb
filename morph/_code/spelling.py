"""How values of a domain's own classes are written as code."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
# A public function or class, and the arguments from which it makes the value.
Spelling = tuple[Callable[..., Any], Sequence[Any]]


@functools.singledispatch
def spelling_of(value: Any) -> Spelling | None:
    return None


def register_spelling(kind: type[T], spell: Callable[[T], Spelling | None]) -> None:
    """Write values of this class as a call. `spell(value)` gives the function and its arguments."""
    spelling_of.register(kind, spell)

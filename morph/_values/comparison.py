"""A truth value that explains itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs

from morph._base.display import Shown
from morph._base.errors import UsageError
from morph._values.exhibits import Exhibit


def _truth(value: Any) -> bool:
    if value is True or value is False:
        return value
    try:
        return as_comparison(value, "it").holds
    except (TypeError, ValueError):
        raise UsageError(
            f"Comparison() takes a truth value first, but got a {type(value).__name__}. "
            "Write Comparison(a == b, explanation), with all(...) around several."
        ) from None


@attrs.frozen
class Comparison(Shown):
    """What a comparator or an `expect` found.

    `residual` is the worst difference as a multiple of its tolerance, so that
    anything above 1 fails. It guides the search and fills a survey's plot.
    `remarks` are sentences for the verdict: what this comparison left out or could not see.
    A verdict shows each once, whether the trial held or not.
    """

    holds: bool = attrs.field(converter=_truth)
    explanation: str = ""
    residual: float | None = attrs.field(default=None, kw_only=True)
    exhibits: Sequence[Exhibit] = attrs.field(default=(), kw_only=True, repr=False)
    remarks: Sequence[str] = attrs.field(default=(), kw_only=True, repr=False)

    def __bool__(self) -> bool:
        return self.holds


Comparator = Callable[[Any, Any], Any]

HOLDS = Comparison(True)


def as_comparison(result: Any, who: str) -> Comparison:
    """Accept only real truth values: a list, a number or a generator is true by accident."""
    if isinstance(result, Comparison):
        return result
    if result is True:
        return HOLDS
    if result is None:
        raise TypeError(f"{who} returned None. Return a truth value or a comparison.")
    if getattr(result, "size", 1) != 1 and hasattr(result, "all"):
        raise TypeError(f"{who} returned an array of truth values. Reduce it with .all().")
    value = result.item() if hasattr(result, "item") else result
    if isinstance(value, float) or not (value == True or value == False):  # noqa: E712
        raise TypeError(
            f"{who} returned a {type(result).__name__}, which is neither true nor false. "
            "Return a truth value or a comparison."
        )
    return HOLDS if value else Comparison(False, f"{who} returned False")

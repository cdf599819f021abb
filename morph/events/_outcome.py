"""What one run of a system comes to."""

from __future__ import annotations

from collections import Counter
from typing import Any

import attrs

from morph import UsageError
from morph.exhibits import Timeline, register
from morph.extend.text import describe
from morph.scripts import Step, Trace


class Unsettled(Exception):
    """The system reached no checkpoint. The message names what was still active."""

    __module__ = "morph.events"


@attrs.frozen(repr=False)
class Outcome(Trace):
    """The view at the last checkpoint, and the counted calls since the first, in order.

    `before` is the view at the first checkpoint, and `time` the virtual time between the two.
    `interleaving` says how the calls of several callers took turns. None of these is compared.
    """

    state: Any
    calls: tuple[str, ...]
    before: Any = attrs.field(eq=False, kw_only=True)
    time: float = attrs.field(eq=False, kw_only=True)
    steps: tuple[Step, ...] = attrs.field(default=(), eq=False, kw_only=True)
    interleaving: tuple[str, ...] = attrs.field(default=(), eq=False, kw_only=True)
    # From `Callers`.
    _after: tuple[frozenset[int], ...] = attrs.field(default=(), eq=False, kw_only=True)
    _returned: tuple[int, ...] = attrs.field(default=(), eq=False, kw_only=True)
    _results: tuple[Any, ...] = attrs.field(default=(), eq=False, kw_only=True)
    _counted: tuple[str, ...] = attrs.field(eq=False, kw_only=True, alias="_counted")

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(self.calls)
        return {name: found[name] for name in self._counted}

    def count(self, name: str) -> int:
        """How often a counted function was called."""
        if name not in self._counted:
            raise UsageError(
                f"{name!r} is not among the counted functions {list(self._counted)}. "
                f"Give the system count=[{name!r}]."
            )
        return self.calls.count(name)

    def __repr__(self) -> str:
        state = [] if self.state is None else [f"state={describe(self.state)}"]
        counts = [f"counts={self.counts}"] if self._counted else []
        return f"Outcome({', '.join(state + counts)})"


def _exhibits(outcome: Outcome) -> list[Timeline]:
    lists = {"counted calls": outcome.calls, "how the calls interleaved": outcome.interleaving}
    return [Timeline(title, steps) for title, steps in lists.items() if steps]


register(Outcome, _exhibits)

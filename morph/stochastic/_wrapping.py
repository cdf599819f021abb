"""Vary any relation once the check is known, keeping what its own hooks do."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Real
from typing import Any

import attrs

from morph._errors import UsageError, require
from morph._relation import Relation, Setting
from morph._values.describe import describe

Change = Callable[[Relation, Setting], Relation]


@attrs.frozen
class Binder:
    """A `bind` hook that applies `change` after the hook that the relation had."""

    inner: Change | None
    change: Change

    def __call__(self, relation: Relation, setting: Setting) -> Relation:
        bound = relation if self.inner is None else self.inner(relation, setting)
        return self.change(bound, setting)


def changes(relation: Relation, kind: type) -> list[Any]:
    """The changes of one kind that wait for this relation to be bound."""
    found, bind = [], relation._hooks.bind
    while isinstance(bind, Binder):
        found += [bind.change] if isinstance(bind.change, kind) else []
        bind = bind.inner
    return found


def wrapped(owner: str, relation: Any, change: Change, **hooks: Any) -> Any:
    if isinstance(relation, list | tuple):
        return [wrapped(owner, one, change, **hooks) for one in relation]
    if not isinstance(relation, Relation):
        raise UsageError(f"{owner}() takes a relation, but got {describe(relation, 80)}.")
    if changes(relation, type(change)):
        raise UsageError(f"relation {relation.name!r} has been through {owner}() already.")
    bind = Binder(relation._hooks.bind, change)
    return relation.but(_hooks=attrs.evolve(relation._hooks, bind=bind, **hooks))


def share(owner: str, name: str, value: Any, *, may_be_zero: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not (0 < value < 1 or (may_be_zero and value == 0)):
        raise UsageError(
            f"{owner}({name}=...) must be a fraction between 0 and 1, such as 0.02 for 2%, "
            f"not {describe(value, 80)}."
        )
    return float(value)


def stats() -> Any:
    return require("scipy.stats", extra="stochastic")


def percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"

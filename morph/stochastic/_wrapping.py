"""What `in_distribution` and `tolerate` share."""

from __future__ import annotations

from typing import Any

from morph import Relation, UsageError
from morph.extend import Policy
from morph.extend.system import require
from morph.extend.text import describe


def with_policy(owner: str, relation: Any, policy: Policy) -> Any:
    """Return the relation, or each in a list, with one more policy."""
    if isinstance(relation, list | tuple):
        return [with_policy(owner, member, policy) for member in relation]
    if not isinstance(relation, Relation):
        raise UsageError(f"{owner}() takes a relation, but got {describe(relation, 80)}.")
    if type(policy) in map(type, relation.policies):
        raise UsageError(f"relation {relation.name!r} has been through {owner}() already.")
    return relation.but(policies=[*relation.policies, policy])


def stats() -> Any:
    return require("scipy.stats", extra="stochastic")


def percent(fraction: float) -> str:
    return f"{100 * fraction:.3g}%"

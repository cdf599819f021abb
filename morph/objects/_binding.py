"""Relations that are completed once the interface is known."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs

from morph import Relation, UsageError
from morph.extend import Check, Policy
from morph.extend.text import name_of
from morph.objects._interface import Interface


@attrs.frozen
class OnInterface(Policy):
    complete: Callable[[Interface, Relation], Relation]

    needs_subject = True

    def bind(self, relation: Relation, check: Check) -> Relation:
        if not isinstance(check.subject, Interface):
            name = name_of(check.subject)
            raise UsageError(
                f"relation {relation.name!r} needs an objects.Interface as its subject, "
                f"but got {name}. Write objects.Interface({name})."
            )
        return self.complete(check.subject, relation)


def on_interface(name: str, complete: Callable[[Interface, Relation], Relation]) -> Relation:
    """Return a relation to which `complete` gives its `follow` and `expect`."""
    return Relation(name, follow=_no_case, policies=[OnInterface(complete)])


def _no_case(_: Any) -> list[Any]:
    return []

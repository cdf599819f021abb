"""Two sequences of operations that must not have the same effect."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from morph import Relation, scripts
from morph.objects._binding import OnInterface
from morph.objects._interface import Interface
from morph.objects._splicing import Splicer

Sequence = Callable[..., Any]
Draw = Mapping[str, Any]


def distinct(
    name: str,
    first: Sequence,
    second: Sequence,
    *,
    draw: Draw | None = None,
    when: Callable[..., Any] | None = None,
) -> Relation:
    """After any history, two sequences leave objects that some further calls tell apart."""
    law = scripts.Law("equivalent", (first, second), when=when)

    def complete(interface: Interface, relation: Relation) -> Relation:
        splicer = Splicer(interface._model, attrs.evolve(law, when=relation.when))
        return splicer.distinction(relation.but(when=None))

    return law.relation(name, draw).but(policies=[OnInterface(complete)])

"""Everything that one check needs, settled before it starts."""

from __future__ import annotations

import os
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import attrs
from hypothesis import settings

from morph._base.errors import UsageError
from morph._core.listeners import nightly
from morph._core.policy import Check
from morph._core.relation import Relation
from morph._engine import harness
from morph._engine.callee import Callee
from morph._engine.options import Options
from morph._engine.saved import Saved, identity
from morph._engine.sources import Pins, Sources
from morph._engine.trial import Examiner
from morph._values.describe import describe


@attrs.frozen(kw_only=True)
class Plan:
    subject: Callee
    sources: Sources
    relations: list[Relation]
    options: Options
    settings: settings
    max_examples: int
    seed: int
    # Whether the user chose the seed. Such a run repeats exactly, so it ignores saved failures.
    is_seeded: bool
    examples: Sequence[Pins]
    # Names this check among saved failures.
    key: str

    @property
    def deadline(self) -> float | None:
        deadline = self.settings.deadline
        if deadline is None or deadline is _UNASKED_DEADLINE:
            return None
        return float(deadline.total_seconds())

    @property
    def seconds(self) -> float | None:
        return self.options.seconds or nightly.seconds

    def examiner(self, relation: Relation) -> Examiner:
        return Examiner(relation, self.subject, self.options)

    def saved(self, relation: Relation) -> Saved:
        database = None if self.is_seeded else self.settings.database
        return Saved(database, self.key, relation.name, *self.sources.names)

    def saved_corpus(self) -> Saved:
        database = None if self.is_seeded else self.settings.database
        return Saved(database, self.key, "", *self.sources.names)


# Hypothesis's 200 ms. Any other deadline is another object, even one of the same length.
_UNASKED_DEADLINE = settings.get_profile("default").deadline


def checked_relations(relations: Sequence[Any]) -> list[Relation]:
    """The relations, with lists of them opened."""
    flat = [
        relation
        for item in relations
        for relation in (item if isinstance(item, list | tuple) else [item])
    ]
    if not flat:
        raise UsageError("there is no relation to check. Give at least one morph.Relation.")
    for item in flat:
        if not isinstance(item, Relation):
            raise UsageError(
                f"{describe(item, 80)} is not a relation. Relations come first, as in "
                'relations.permute("xs"), and then sources by name, as in xs=st.lists(...).'
            )
    names = Counter(relation.name for relation in flat)
    flat = [_qualified(relation) if names[relation.name] > 1 else relation for relation in flat]
    for name, count in Counter(relation.name for relation in flat).items():
        if count > 1:
            raise UsageError(
                f"{count} relations are named {name!r}. Rename one: relation.but(name=...)."
            )
    return flat


def _qualified(relation: Relation) -> Relation:
    for policy in relation.policies:
        if policy.qualifier:
            return relation.but(name=f"{relation.name}({policy.qualifier})")
    return relation


def make_plan(
    subject: Callee,
    relations: Sequence[Any],
    given: Mapping[str, Any],
    options: Options,
    *,
    base: settings | None = None,
    seed: Any = None,
    examples: Sequence[Pins] = (),
    key: str = "",
) -> Plan:
    declared = checked_relations(relations)
    sources = Sources(subject, given)
    base = base or settings()
    if not base.backend.startswith("hypothesis"):
        raise UsageError(
            f"the back end {base.backend!r} needs a plain Hypothesis test. "
            "Use @morph.as_given(relation, ...) in place of morph.holds."
        )
    key = f"{identity(subject.function)} {key}"
    chosen = [options.seed if seed is None else seed, harness.command_line_seed()]
    seed = next((given for given in chosen if given is not None), None)
    is_seeded = seed is not None
    if seed is None:
        seed = subject.name if base.derandomize else int.from_bytes(os.urandom(4))
    seed = int(seed) if isinstance(seed, Integral) else zlib.crc32(repr(seed).encode())
    max_examples = int(options.max_examples or base.max_examples)
    check = Check(
        subject=subject.function,
        arguments=sources.names,
        data_sets=list(sources.data_sets),
        relations=declared,
        seed=seed,
        try_trial=lambda relation, runs, drawn: Examiner(relation, subject, options).steps(
            runs, drawn
        ),
    )
    return Plan(
        subject=subject,
        sources=sources,
        relations=[check.bind(relation) for relation in declared],
        options=options,
        settings=base,
        max_examples=max_examples,
        seed=seed,
        is_seeded=is_seeded,
        examples=examples,
        key=key,
    )

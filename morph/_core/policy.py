"""Policies: how a domain takes part in checking one of its relations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import attrs

from morph._base.errors import UsageError
from morph._code.calls import Call, remember
from morph._core.case import Asking, Failure, Run
from morph._values.comparison import Comparison

if TYPE_CHECKING:
    from morph._core.relation import Relation
    from morph._core.results import Trial


class Tally(Protocol):
    """Sees each checked trial of one relation, and concludes from them all."""

    def add(self, trial: Trial) -> None: ...

    def conclude(self) -> Comparison | None:
        """Return the verdict's summary. A false one is a violation, and `Skip` makes it vacuous."""


class Policy:
    """A part of `Relation(policies=[...])`. Override what you need; policies apply in order.

    tolerant: a violated trial does not end the search, and the tally judges how many there were.
        If it concludes nothing, the violation stands.
    statistical: the verdict rests on all trials together, so `as_given` refuses the relation.
    needs_subject: the relation is for a `Subject`, which a test under `holds` therefore returns.
    watches_arguments: `run.changed` has what a call left in the arguments that it changed.
    picks_tolerance: the relation itself keeps a subject from widening a default tolerance by
        returning a coarser type, so a plain `close()` in it goes by the coarser of two types.
    qualifier: is added to the relation's name if another in the check has the same.
    """

    tolerant = False
    statistical = False
    needs_subject = False
    watches_arguments = False
    picks_tolerance = False
    qualifier = ""

    def bind(self, relation: Relation, check: Check) -> Relation:
        """Return the relation to run in this check, or raise `UsageError`.

        The relation has the policies up to this one. Any that are added here are not bound.
        """
        return relation

    def judges_error(self, error: Failure, is_invalid: bool) -> bool:
        """Return whether a run that raised this goes on to `follow` and `expect`.

        They find it in `run.error`. `is_invalid` says if it is one of `Engine(invalid=)`.
        """
        return False

    def review(self, relation: Relation, trial: Trial) -> Asking[Comparison | None] | None:
        """Look again at a trial that was violated or whose follow-up crashed.

        Return a true comparison if it held after all, or raise `Skip` to set it aside. A verdict
        that set most trials aside is `vacuous`. Yielded cases are run, errors and all, unshown.
        """
        return None

    def tally(self) -> Tally | None:
        """Return a new tally for one check."""
        return None


@attrs.frozen(kw_only=True)
class Cost(Policy):
    """Tells the engine what a relation's trials cost. What is not given stays as it was.

    rounds: the most batches of `max_examples` sources to draw while most trials are skipped (5).
    weight: how many calls count as one against `shrink_calls` (1).
    copies: whether callbacks get copies of the runs, in case they change them (true).
    """

    rounds: int | None = None
    weight: int | None = None
    copies: bool | None = None


def is_statistical(policies: Sequence[Policy]) -> bool:
    """Return whether the verdict rests on all trials together."""
    return any(policy.tolerant or policy.statistical for policy in policies)


def watch_arguments(relations: Iterable[Relation]) -> bool:
    """Return whether one of the relations reads what calls leave in their arguments."""
    return any(policy.watches_arguments for relation in relations for policy in relation.policies)


def total_cost(policies: Sequence[Policy]) -> tuple[int, int, bool]:
    """Return the rounds, weight and copies that hold once all policies have had their say."""
    rounds, weight, copies = 5, 1, True
    for cost in policies:
        if isinstance(cost, Cost):
            rounds, weight = cost.rounds or rounds, cost.weight or weight
            copies = copies if cost.copies is None else cost.copies
    return rounds, weight, copies


@attrs.frozen(kw_only=True)
class Check:
    """What a policy may know of the check that its relation is part of."""

    subject: Callable[..., Any]
    # The arguments that have a source.
    arguments: Sequence[str]
    # Those whose values the user has listed, with `morph.each`.
    data_sets: Sequence[str]
    # All relations of the check, as they were declared.
    relations: Sequence[Relation]
    seed: int
    _try_trial: Callable[[Relation, list[Run], Mapping[str, Any]], Asking[Trial]]

    def bind(self, relation: Relation) -> Relation:
        """Return the relation after each of its policies has bound it."""
        declared = Call(type(relation).but, [relation], {})  # what a kept test writes
        for number, policy in enumerate(relation.policies):
            earlier = relation.policies if number else ()
            bound = policy.bind(relation.but(policies=[*earlier, policy]), self)
            if not isinstance(bound, type(relation)):
                raise UsageError(f"{type(policy).__name__}.bind() must return the relation to run.")
            relation = bound
        return remember(relation, declared)

    def trial(
        self, relation: Relation, sources: Sequence[Run], drawn: Mapping[str, Any]
    ) -> Asking[Trial]:
        """Try a bound relation on these source runs, from within another relation."""
        return self._try_trial(relation, list(sources), drawn)

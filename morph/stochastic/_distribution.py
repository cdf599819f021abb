"""Check a relation between the distributions of outputs, within one false-alarm budget.

A trial has two stages. A first sample only picks one event that looks more frequent on one
side. Fresh samples then test that event exactly. The k-th such test of a relation may spend
1 / (k (k + 1)) of the relation's share of the budget. Those fractions sum to 1, so the bound
holds however many trials, shrinking steps and saved failures follow.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, overload

import attrs

from morph import Comparison, Relation, Run, Status, Trial
from morph.extend import HOLDS, Check, Cost, Policy, Skip, differs
from morph.extend.options import fraction, refusal
from morph.stochastic._replicates import Asking, Replicator, compared_in
from morph.stochastic._wrapping import percent, stats, with_policy

View = Callable[[Any], Any]
_WEIGHT = 30  # a trial makes about a thousand calls, so shrinking may make more


@overload
def in_distribution(
    relation: Relation,
    *,
    draws: int = ...,
    sample: bool = ...,
    seed: str | None = ...,
    view: View | None = ...,
    budget: float = ...,
) -> Relation: ...
@overload
def in_distribution(
    relation: Sequence[Relation],
    *,
    draws: int = ...,
    sample: bool = ...,
    seed: str | None = ...,
    view: View | None = ...,
    budget: float = ...,
) -> list[Relation]: ...
def in_distribution(
    relation: Any,
    *,
    draws: int = 200,
    sample: bool = False,
    seed: str | None = None,
    view: View | None = None,
    budget: float = 0.001,
) -> Any:
    """The relation, with its comparison made between distributions and not single outputs.

    draws: how many draws of each side the first stage of a trial takes.
    sample: each output is a whole sample, with one draw per item or row.
    seed: the argument that seeds the subject, unless it has a usual name or is a generator.
    view: a function of one draw, whose distribution is compared in place of the draw's.
    budget: the greatest chance that the whole check raises a false alarm.
    """
    for name, value, fits, wanted in (
        ("draws", draws, type(draws) is int and draws >= 20, "a whole number of at least 20"),
        ("sample", sample, isinstance(sample, bool), "True or False"),
        ("seed", seed, isinstance(seed, str | None), "the name of the subject's seed argument"),
        ("view", view, view is None or callable(view), "a function of one draw"),
    ):
        if not fits:
            raise refusal("in_distribution", name, wanted, value)
    design = Design(draws, sample, seed, view, fraction("in_distribution", "budget", budget))
    return with_policy("in_distribution", relation, design)


@attrs.frozen
class Design(Policy):
    draws: int
    sample: bool
    seed: str | None
    view: View | None
    budget: float

    statistical = True

    def bind(self, relation: Relation, check: Check) -> Relation:
        stats()
        designs = [p for other in check.relations for p in other.policies if isinstance(p, Design)]
        budget = min(design.budget for design in [self, *designs])
        sampler = _Sampler(self, relation, check, budget, max(len(designs), 1))
        # Any other tally or review would meet runs that it does not expect.
        earlier = [
            policy for policy in relation.policies if policy.tolerant or isinstance(policy, Cost)
        ]
        policies = [*earlier, self, sampler, Cost(weight=_WEIGHT, copies=False)]
        return relation.but(
            follow=None, expect=sampler.expect, when=None, repeats=True, policies=policies
        )


class _Sampler(Policy):
    def __init__(
        self, design: Design, relation: Relation, check: Check, budget: float, shares: int
    ) -> None:
        self._design = design
        self._replicator = Replicator(relation, check, design.seed)
        self._budget, self._shares = budget, shares
        self._streams = (Random(f"{check.seed} {relation.name} {n}") for n in itertools.count())
        self._tests = 0
        self._has_differed = relation.repeats
        # The bound relation has no `follow` to say what it makes of its parameters.
        self.fitted_parameters = getattr(relation.follow, "fitted_parameters", None)

    def expect(self, *sources: Run, **drawn: Any) -> Asking:
        yield from self._replicator.require_precondition(sources, drawn)
        try:
            return (yield from self._judge(sources, drawn, next(self._streams)))
        except _Plain as plain:
            return plain.comparison

    def tally(self) -> _Sampler:
        return self

    def add(self, trial: Trial) -> None:
        """Count nothing: `expect` has seen all that the conclusion needs."""

    def conclude(self) -> Comparison:
        if not self._has_differed:
            raise Skip("no follow-up ever differed from its source case, except by chance")
        return Comparison(True, f"in distribution; false-alarm budget {percent(self._budget)}")

    def _judge(self, sources: Sequence[Run], drawn: dict[str, Any], random: Random) -> Asking:
        from morph.stochastic._evidence import Samples, confirmed

        # The relation's own follow-ups come first, so that a report shows them.
        (first,) = yield from self._replicator.trials([list(sources)], drawn)
        self._compared([first])
        self._has_differed = self._has_differed or any(
            all(differs(source, other) for source in sources)
            for other in first.runs[len(sources) :]
        )

        def take(calls: int) -> Asking:
            trials = yield from self._replicator.fresh(sources, drawn, calls, random)
            return self._compared(trials)

        samples = Samples(take, self._design.sample, self._design.view, random)
        for place, candidate in (yield from samples.candidates(self._design.draws)):
            self._tests += 1
            level = self._budget / self._shares / (self._tests * (self._tests + 1))
            if (found := (yield from confirmed(samples, place, candidate, level))) is not None:
                return found
        return HOLDS

    def _compared(self, trials: list[Trial]) -> list[Any]:
        for trial in trials:
            if trial.status is Status.violated and trial.comparison is not None:
                raise _Plain(trial.comparison)
        compared = [sides for sides in map(compared_in, trials) if sides is not None]
        if 2 * len(compared) < len(trials):
            reasons = [t.comparison for t in trials if t.status is Status.vacuous]
            raise Skip(reasons[0].explanation if reasons[0] is not None else "skipped")
        return compared


class _Plain(Exception):
    """A condition that `expect` sets beside its comparison failed, in one replicate."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison

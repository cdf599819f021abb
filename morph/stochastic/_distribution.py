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

from morph._case import Run
from morph._comparison import HOLDS, Comparison
from morph._engine.ledger import _blank, _differs
from morph._errors import Skip, UsageError
from morph._relation import Relation, Setting
from morph._results import Status, Trial
from morph._values.describe import describe
from morph.stochastic._replicates import Asking, Replicator, heard_in
from morph.stochastic._wrapping import changes, percent, share, stats, wrapped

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
            raise UsageError(
                f"in_distribution({name}=...) must be {wanted}, not {describe(value, 80)}."
            )
    design = Design(draws, sample, seed, view, share("in_distribution", "budget", budget))
    return wrapped("in_distribution", relation, design, weight=_WEIGHT)


@attrs.frozen
class Design:
    draws: int
    sample: bool
    seed: str | None
    view: View | None
    budget: float

    def __call__(self, relation: Relation, setting: Setting) -> Relation:
        stats()
        designs = [one for other in setting.relations for one in changes(other, Design)]
        budget = min(one.budget for one in [self, *designs])
        sampler = _Sampler(self, relation, setting, budget, max(len(designs), 1))
        # A tolerated rate keeps its tally. Any other would meet runs that it does not expect.
        tally = relation._hooks.tally if relation._hooks.tolerant else sampler.tally
        hooks = attrs.evolve(relation._hooks, excuse=None, tally=tally, weight=_WEIGHT, pure=True)
        when = relation.when and sampler.when
        return relation.but(
            follow=sampler.follow, expect=sampler.expect, when=when, repeats=True, _hooks=hooks
        )


class _Sampler:
    def __init__(
        self, design: Design, relation: Relation, setting: Setting, budget: float, shares: int
    ) -> None:
        self._design, self._relation = design, relation
        self._replicator = Replicator(relation, setting, design.seed)
        self._examiner = setting.examiner(relation)
        self._budget, self._shares = budget, shares
        self._streams = (Random(f"{setting.seed} {relation.name} {n}") for n in itertools.count())
        self._tests = 0
        self._has_differed = relation.repeats
        self._blank: str | None = ""
        self._result = HOLDS

    def when(self, *sources: Run, **drawn: Any) -> Any:
        return self._relation._callbacks["when"](*self._examiner._private(sources, drawn))

    def follow(self, *sources: Run, **drawn: Any) -> Asking:
        try:
            result = yield from self._judge(sources, drawn, next(self._streams))
        except _Plain as plain:
            result = plain.comparison
        self._result = result  # the engine calls `expect` next, before any other trial goes on

    def expect(self, *_: Run) -> Comparison:
        return self._result

    def tally(self) -> _Sampler:
        return self

    def add(self, trial: Trial) -> None:
        if self._blank is not None:
            blanks = {_blank(run.output) for run in trial.runs}
            self._blank = None if None in blanks else max(blanks)  # type: ignore[type-var]

    def conclude(self) -> Comparison:
        if not self._has_differed and self._blank is None:
            raise Skip("no follow-up ever differed from its source, except by chance")
        return Comparison(True, f"in distribution; false-alarm budget {percent(self._budget)}")

    def _judge(self, sources: Sequence[Run], drawn: dict[str, Any], random: Random) -> Asking:
        from morph.stochastic._evidence import Samples, confirmed

        # The relation's own follow-ups come first, so that a report shows them.
        (first,) = yield from self._replicator.trials([list(sources)], drawn)
        self._heard([first])
        self._has_differed = self._has_differed or any(
            all(_differs(source, other) for source in sources)
            for other in first.runs[len(sources) :]
        )

        def take(calls: int) -> Asking:
            trials = yield from self._replicator.fresh(sources, drawn, calls, random)
            return self._heard(trials)

        samples = Samples(take, self._design.sample, self._design.view, random)
        for place, suspect in (yield from samples.suspects(self._design.draws)):
            self._tests += 1
            level = self._budget / self._shares / (self._tests * (self._tests + 1))
            if (found := (yield from confirmed(samples, place, suspect, level))) is not None:
                return found
        return HOLDS

    def _heard(self, trials: list[Trial]) -> list[Any]:
        for trial in trials:
            if trial.status is Status.violated and trial.comparison is not None:
                raise _Plain(trial.comparison)
        heard = [one for one in map(heard_in, trials) if one is not None]
        if 2 * len(heard) < len(trials):
            reasons = [t.comparison for t in trials if t.status is Status.vacuous]
            raise Skip(reasons[0].explanation if reasons[0] is not None else "skipped")
        return heard


class _Plain(Exception):
    """A condition that `expect` sets beside its comparison failed, in one replicate."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison

"""Follow one relation from one trial: down to a smaller failure, or up towards a first one."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable
from random import Random

import attrs
import hypothesis
from hypothesis import Phase

from morph._core.errors import Skip
from morph._core.results import Trial
from morph._core.subject import Subject
from morph._engine.explore import Enough, Interesting, explore, reseed
from morph._engine.internals import RESIDUAL, Tape
from morph._engine.ledger import Job, Ledger, Source
from morph._engine.plan import Plan
from morph._engine.runners import Memo, Runs
from morph._engine.sources import Pins, draw_parameters

_MOST_SECONDS = 120  # per relation, however few calls were made


def draw_sources(plan: Plan, pins: list[Pins], tape: Tape) -> list[Source]:
    return [Source(plan.sources.case(one, tape), one, tape.cut()) for one in pins]


def redraw(plan: Plan, ledger: Ledger, pins: list[Pins], tape: Tape) -> Job:
    """Draw a whole job from one tape, its sources and then its parameters."""
    sources = draw_sources(plan, pins, tape)
    try:
        drawn = draw_parameters(ledger.relation, plan.subject, [s.case for s in sources], tape)
    except Skip:
        hypothesis.reject()
    return Job(ledger, sources, drawn, tape.cut())


def _like(plan: Plan, job: Job) -> Callable[[Tape], Job]:
    return functools.partial(redraw, plan, job.ledger, [source.pins for source in job.sources])


def _kind(trial: Trial) -> tuple[str, str | None]:
    return trial.status, trial.error.kind if trial.error else None


def shrink(plan: Plan, ledger: Ledger, memo: Memo) -> None:
    """Replace the ledger's failure with the smallest of its kind that the budget allows."""
    assert ledger.failure is not None
    first, witness = ledger.failure
    for run in witness.runs:
        memo.remember(run)
    memo.enabled = not ledger.relation.repeats
    domain = plan.subject.domain
    # A subject may know simpler inputs that no strategy can reach in one step.
    has_candidates = type(domain).simpler is not Subject.simpler
    began = memo.cost, time.monotonic()
    share = 1 / 4 if has_candidates else 1  # of the budget, so that those get their turn

    def still_fails(job: Job) -> bool:
        cost = (memo.cost - began[0]) / ledger.weight
        seconds = time.monotonic() - began[1]
        if cost >= share * plan.options.shrink_calls or seconds > share * _MOST_SECONDS:
            raise Enough
        trial = job.run(memo)
        if _kind(trial) == _kind(witness):
            ledger.failure = attrs.evolve(job, place=first.place), trial
        return _kind(trial) == _kind(witness)

    def body(job: Job) -> None:
        reseed(first.entropy)
        if still_fails(job):
            raise Interesting

    if first.choices and not domain.shrinks_itself:
        explore(
            _like(plan, first),
            body,
            plan.settings,
            seed=plan.seed,
            examples=1,
            phases=[Phase.shrink],
            start=first.choices,
        )
    share = 1
    try:
        while has_candidates and not first.sources[0].pins:
            job, trial = ledger.failure
            others = job.sources[1:]
            candidates = (
                attrs.evolve(job, sources=[attrs.evolve(job.sources[0], case=case), *others])
                for case in domain.simpler(trial.runs[0])
            )
            if not any(map(still_fails, candidates)):
                break
    except Enough:
        pass


def climb(plan: Plan, ledger: Ledger, start: Job, runner: Runs) -> None:
    """Search around a near miss for larger residuals, for at most `max_examples` trials."""
    entropies = Random(plan.seed)

    def body(job: Job) -> None:
        job.entropy = entropies.getrandbits(32)
        reseed(job.entropy)
        trial = job.run(runner)
        ledger.add(job, trial)
        if ledger.failure is not None:
            raise Enough
        residual = trial.comparison.residual if trial.comparison is not None else None
        if trial.holds and residual and residual < math.inf:
            hypothesis.target(math.log(residual), label=RESIDUAL)

    explore(
        _like(plan, start),
        body,
        plan.settings,
        seed=plan.seed,
        examples=plan.max_examples,
        phases=[Phase.target],
        start=start.choices,
    )

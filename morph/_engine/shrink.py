"""Follow one relation from one trial: down to a smaller failure, or up towards a first one."""

from __future__ import annotations

import contextlib
import functools
import math
import time
from collections.abc import Callable, Iterator
from random import Random

import attrs
import hypothesis
from hypothesis import Phase

from morph._base.errors import Skip
from morph._core.results import Trial
from morph._core.subject import Subject
from morph._engine.calling import skips_the_test
from morph._engine.explore import Enough, Interesting, explore, reseed
from morph._engine.internals import Tape, draw_apart
from morph._engine.ledger import Job, Ledger, Source
from morph._engine.plan import Plan
from morph._engine.runners import Memo, Runs
from morph._engine.sources import Pins, draw_parameters

_MOST_SECONDS = 120  # per relation, however few calls were made


def draw_sources(plan: Plan, pins: list[Pins], tape: Tape) -> list[Source]:
    return [Source(plan.sources.case(pinned, tape), pinned, tape.cut()) for pinned in pins]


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


def kind_of(trial: Trial) -> tuple[object, str | None]:
    return trial.status, trial.error.kind if trial.error else None


def trial_of(job: Job, memo: Memo, entropy: int) -> Trial | None:
    """Run a job near a failure. Return `None` if it skips the test, which must still fail."""
    reseed(entropy)
    try:
        return job.run(memo)
    except BaseException as error:
        if skips_the_test(error):
            return None
        raise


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
    is_staged = has_candidates or bool(plan.sources.around)
    share = 1 / 4 if is_staged else 1  # of the budget, so that those get their turn

    def still_fails(job: Job) -> bool:
        cost = (memo.cost - began[0]) / ledger.weight
        seconds = time.monotonic() - began[1]
        if cost >= share * plan.options.shrink_calls or seconds > share * _MOST_SECONDS:
            raise Enough
        trial = trial_of(job, memo, first.entropy)
        if trial is None or kind_of(trial) != kind_of(witness):
            return False
        ledger.failure = attrs.evolve(job, place=first.place, entropy=first.entropy), trial
        return True

    def body(job: Job) -> None:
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
        while plan.sources.around and any(map(still_fails, _simpler(plan, ledger.failure[0]))):
            pass
    except Enough:
        pass


def _simpler(plan: Plan, job: Job) -> Iterator[Job]:
    """Yield the job with simpler values from `around`. Its choices stay, to be saved."""
    relation, random = job.ledger.relation, Random(plan.seed)
    for at, source in enumerate(job.sources):
        for case in plan.sources.simpler(source.case):
            sources = [*job.sources[:at], attrs.evolve(source, case=case), *job.sources[at + 1 :]]
            cases = [source.case for source in sources]
            draw = functools.partial(draw_parameters, relation, plan.subject, cases)
            # Parameters may depend on the source, as a permutation does on its length.
            for choices in (job.drawn_choices, random, random)[: 3 if relation.draw else 1]:
                with contextlib.suppress(Skip):
                    if (drawn := draw_apart(draw, choices)) is not None:
                        yield attrs.evolve(job, sources=sources, drawn=drawn)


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
            hypothesis.target(math.log(residual), label="morph residual")

    explore(
        _like(plan, start),
        body,
        plan.settings,
        seed=plan.seed,
        examples=plan.max_examples,
        phases=[Phase.target],
        start=start.choices,
    )

"""Turn sources into jobs, run those in chunks, and enter their trials in the ledgers.

The sources depend on the seed alone, and each relation draws from its own stream. So the
trials are the same whether they run one by one, in batches or on many workers, and a
relation that fails can drop out without disturbing the rest.
"""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Callable, Iterable
from random import Random
from typing import Any

from morph._base.errors import Skip
from morph._core.results import Trial
from morph._engine import internals
from morph._engine.explore import reseed
from morph._engine.internals import Choices, Tape
from morph._engine.jobs import run_jobs
from morph._engine.ledger import Job, Ledger, Source, Window
from morph._engine.plan import Plan
from morph._engine.runners import Runner
from morph._engine.shrink import draw_sources
from morph._engine.sources import Pins, draw_parameters, grid
from morph._report.progress import Progress

Observer = Callable[[Job, Trial], None]

_ATTEMPTS = 3  # draws per wanted one, since a filter may give up or a draw come up twice
_CALLS_PER_TRIAL = 4  # a generous guess


class Dispatcher:
    """Tries every open relation on the sources that it is given."""

    def __init__(self, plan: Plan, runner: Runner, observe: Observer | None) -> None:
        self.plan = plan
        self.runner = runner
        self.ledgers = [
            Ledger(plan.examiner(relation), plan.seed, is_timed=plan.seconds is not None)
            for relation in plan.relations
        ]
        self.grids = {ledger: grid(ledger.relation) for ledger in self.ledgers}
        self.most_sources = max(relation.sources for relation in plan.relations)
        self.random = Random(plan.seed)
        self.deadline = time.monotonic() + (plan.seconds or math.inf)
        total = plan.sources.count() if plan.sources.data_sets else plan.max_examples
        self.progress = Progress(plan.subject.name, total)
        # Is handed the trials of each chunk.
        self.learn: Callable[[list[tuple[Job, Trial]]], None] | None = None
        self._observe = observe
        self._entropies = Random(f"{plan.seed} global")
        self._entropy = 0
        # The time cuts even the first sources short, unless their number was asked for too.
        self._is_hurried = plan.options.seconds is not None and plan.options.max_examples is None
        self._pending: list[Job] = []
        self._pending_cases = 0
        # Grows, so that an early failure or hang wastes little and a long run waits little.
        self._chunk = runner.width

    def is_over(self) -> bool:
        if self._is_hurried and time.monotonic() > self.deadline:
            return all(ledger.trials or ledger.has_skips for ledger in self.ledgers)
        for ledger in self.ledgers:  # noqa: SIM110 (this runs for every case)
            if ledger.is_open:
                return False
        return True

    def try_all(self, waiting: list[Window]) -> None:
        while waiting and not self.is_over():
            drawn = waiting.pop(0)
            self._entropy = self._entropies.getrandbits(32)
            reseed(self._entropy)
            open_ones = [ledger for ledger in self.ledgers if ledger.is_open]
            self.submit(
                [self.job(ledger, *drawn, at) for ledger in open_ones for at in self.grids[ledger]]
            )
            self.progress.advance()

    def repeat(
        self,
        window: list[Source],
        times: int,
        place: int | None,
        shared: Any = None,
        *,
        again: bool = False,
    ) -> None:
        """Try up to `times` different draws of what the window leaves open."""
        is_complete = all(source.case is not None for source in window)
        counts: dict[Ledger, set[Choices]] = {
            ledger: set()
            for ledger in self.ledgers
            if ledger.is_open and (ledger.relation.draw or not again)
        }
        # A stream per window: how far it is read depends on when a failure becomes known.
        random = None if is_complete else Random(self.random.getrandbits(64))
        for _ in range(times * _ATTEMPTS):
            if not counts:
                return
            filled = (window, shared) if random is None else self._filled(window, random)
            jobs = []
            for ledger, seen in list(counts.items()):
                for places in self.grids[ledger]:
                    job = self.job(ledger, *filled, places) if filled and ledger.is_open else None
                    if job is not None and (choices := job.choices) not in seen:
                        seen.add(choices)
                        job.place = place
                        jobs.append(job)
                is_drawn = not is_complete or len(self.grids[ledger][0]) < len(
                    ledger.relation.draw or ()
                )
                if len(seen) >= times * len(self.grids[ledger]) or () in seen or not is_drawn:
                    del counts[ledger]
            self.submit(jobs)

    def _filled(self, window: list[Source], random: Random) -> Window | None:
        draw = functools.partial(self.drawn, [source.pins for source in window])
        return internals.draw_apart(draw, random)

    def drawn(self, pins: list[Pins], tape: Tape) -> Window:
        return draw_sources(self.plan, pins, tape), tape.shared

    def job(
        self,
        ledger: Ledger,
        window: list[Source],
        shared: Any,
        places: dict[str, int] | None = None,
    ) -> Job | None:
        relation = ledger.relation
        sources = window[: relation.sources]
        if not relation.draw:
            return Job(ledger, sources, {}, (), -1, self._entropy)
        cases = [source.case for source in sources]

        def draw(tape: Tape) -> Job:
            drawn = draw_parameters(relation, self.plan.subject, cases, tape, places)
            return Job(ledger, sources, drawn, tape.cut(), -1, self._entropy)

        try:
            for _ in range(_ATTEMPTS):
                if (job := internals.draw_apart(draw, ledger.random, shared)) is not None:
                    return job
            ledger.skip("no parameters could be drawn")
        except Skip as skip:
            ledger.skip(str(skip))
        return None

    def submit(self, jobs: Iterable[Job | None]) -> None:
        self._pending += filter(None, jobs)
        self._pending_cases += 1
        # A chunk that the budget cannot finish is lost whole, so the last ones are small.
        calls = _CALLS_PER_TRIAL * len(self._pending) / (self.plan.options.batch or 1)
        if self._pending_cases >= self._chunk or calls > self.runner.budget.left:
            self.flush()
            if self.runner.width > 1:
                self._chunk = min(self._chunk * 2, max(self.runner.width, self.runner.lanes * 16))

    def flush(self) -> None:
        jobs, self._pending, self._pending_cases = self._pending, [], 0
        trials: dict[int, Trial] = {}
        try:
            run_jobs(self.runner, jobs, trials)
        finally:
            for at, job in enumerate(jobs):
                if at in trials and job.ledger.is_open:
                    job.ledger.add(job, trials[at])
                    if self._observe is not None:
                        self._observe(job, trials[at])
        if self.learn is not None:
            self.learn([(jobs[at], trials[at]) for at in sorted(trials)])

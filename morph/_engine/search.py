"""The search: draw sources, try every relation on each, then shrink what failed.

The sources depend on the seed alone, and each relation draws from its own stream. So the
trials are the same whether they run one by one, in batches or on many workers, and a
relation that fails can drop out without disturbing the rest.
"""

from __future__ import annotations

import functools
import itertools
import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import Any

from hypothesis import Phase

from morph._core.case import Failure
from morph._core.errors import Skip, Violation
from morph._core.listeners import listeners
from morph._core.results import Report, Status, Trial
from morph._engine import internals
from morph._engine.calling import skips_the_test
from morph._engine.explain import explain, replay
from morph._engine.explore import Enough, explore, reseed, restored_generators, seeded
from morph._engine.internals import Choices, Tape
from morph._engine.jobs import run_jobs
from morph._engine.ledger import Job, Ledger, Source, Window
from morph._engine.plan import Plan
from morph._engine.runners import Memo, Runner
from morph._engine.shrink import climb, draw_sources, redraw, shrink
from morph._engine.sources import Pins, draw_parameters, grid
from morph._engine.timed import TimedSources
from morph._engine.trial import drive
from morph._report.progress import Progress

_FEW = 1000  # a strategy that ends within so many values has them kept for more draws
_IN_A_ROW = 25
_ATTEMPTS = 3  # draws per wanted one, since a filter may give up or a draw come up twice


def search(plan: Plan, observe: Callable[[Job, Trial], None] | None = None) -> Report:
    watches = any(policy.watches_arguments for one in plan.relations for policy in one.policies)
    with Runner(plan.subject, plan.options, plan.deadline, watches_arguments=watches) as runner:
        internals.ignore_own_constants()
        state = _Search(plan, runner, observe)
        try:
            with state.progress, internals.test_context(), seeded(plan.seed):
                state.find_until_skipped()
                state.refine()
        except KeyboardInterrupt:
            state.cut_short("the search was interrupted")
            print(f"\nInterrupted. {state.report()}", file=sys.stderr)
            raise
        except BaseException as error:
            if state.has_finding():
                state.cut_short(f"the search was ended by {type(error).__name__}")
                error.add_note(f"\nBefore this error, morph found:\n{state.report()}")
            raise
        finally:
            state.save()
    report = state.report()
    for listener in listeners if observe is None else ():  # a tool reports for itself
        listener(report)
    return report


class _Search:
    def __init__(
        self, plan: Plan, runner: Runner, observe: Callable[[Job, Trial], None] | None
    ) -> None:
        self.observe = observe
        self.plan = plan
        self.runner = runner
        self.phases = plan.settings.phases
        self.ledgers = [Ledger(plan.examiner(relation), plan.seed) for relation in plan.relations]
        self.grids = {ledger: grid(ledger.relation) for ledger in self.ledgers}
        self.most_sources = max(relation.sources for relation in plan.relations)
        self.random = Random(plan.seed)
        self.entropies = Random(f"{plan.seed} global")
        self.entropy = 0
        self.is_searching = True
        self.deadline = time.monotonic() + (plan.seconds or math.inf)
        # The time cuts even the first sources short, unless their number was asked for too.
        self.is_hurried = plan.options.seconds is not None and plan.options.max_examples is None
        self.timed: TimedSources | None = None
        # Whether Hypothesis must see each trial within its own test case.
        self.is_reporting = self.is_observed = False
        self.why_cut_short: str | None = None
        total = plan.sources.count() if plan.sources.data_sets else plan.max_examples
        self.progress = Progress(plan.subject.name, total)
        self.pending: list[Job] = []
        self.pending_cases = 0
        # Grows, so that an early failure or hang wastes little and a long run waits little.
        self.chunk = runner.width
        self.saved: dict[int, list[tuple[Ledger, Choices]]] = {}
        for ledger in self.ledgers if Phase.reuse in self.phases else ():
            for place, choices in plan.saved(ledger.relation).load():
                self.saved.setdefault(place, []).append((ledger, choices))

    def has_finding(self) -> bool:
        return any(ledger.has_finding for ledger in self.ledgers)

    def cut_short(self, why: str) -> None:
        """Keep relations that have not failed yet from passing, if the search had not ended."""
        if self.is_searching:
            self.why_cut_short = why

    def find_until_skipped(self) -> None:
        """Search. A test that skips itself for one input still fails for an earlier one."""
        try:
            self.find()
        except BaseException as error:
            if not (skips_the_test(error) and self.has_finding()):
                raise
            self.cut_short(f"the search was ended by {Failure.of(error)}")

    def find(self) -> None:
        plan = self.plan
        if not plan.sources.data_sets:
            self.replay_saved(-1, [{}] * self.most_sources)
        if Phase.explicit in self.phases and plan.examples:
            for window in self.windows(plan.examples):
                self.repeat(window, max(plan.max_examples // 10, 1), place=None)
            self.flush()
        if plan.sources.data_sets:
            self.sweep()
        elif Phase.generate in self.phases:
            if plan.sources.are_all_own:
                for window in self.windows(drive(plan.subject.domain.first_inputs(), self.runner)):
                    self.repeat(window, 1, place=None)
                self.flush()
            for window in self.windows(plan.sources.examples()):
                if not self.is_over():
                    self.repeat(window, 1, place=None)
            self.flush()
            self.generate()
        for ledger in self.ledgers if Phase.target in self.phases else ():
            if (start := ledger.near_miss()) is not None:
                climb(plan, ledger, start, self.runner)
        if plan.seconds is not None and Phase.generate in self.phases:
            self.deepen()

    def deepen(self) -> None:
        """Spend the rest of the time. A rate would be biased by that, so it gets no more trials."""
        for ledger in self.ledgers:
            ledger.quota = 0 if ledger.is_statistical else math.inf
        searched = [ledger for ledger in self.ledgers if ledger.is_open]
        self.timed = TimedSources(self.plan, self.deadline)
        self.progress.count_down(self.deadline)
        with self.runner.tracing():
            for window in self.timed if searched else ():
                self.try_all([window])
                if self.is_over():
                    break
            self.flush()
        self.timed.save()
        if inherited := len(self.timed.inherited):
            remark = (
                f"This search began with {inherited:,} sources from earlier ones, so its seed "
                "alone may not repeat it. The next run tries this failure first."
            )
            for ledger in searched:
                ledger.remark([remark] if ledger.failure else [])

    def refine(self) -> None:
        self.is_searching = False
        memo = Memo(self.runner)
        for ledger in self.ledgers:
            ledger.settle()
        for ledger in self.ledgers:
            if ledger.failure is not None:
                try:
                    self.refine_failure(ledger, memo)
                except BaseException as error:
                    if not isinstance(error, Exception) and not skips_the_test(error):
                        raise
                    ledger.remark([f"Looking into this failure ended early: {Failure.of(error)}"])

    def refine_failure(self, ledger: Ledger, memo: Memo) -> None:
        spent_before = memo.cost
        if Phase.shrink in self.phases:
            self.progress.describe(f"shrinking {ledger.relation.name}")
            shrink(self.plan, ledger, memo)
        if self.observe is None and replay(self.plan, ledger, memo):
            calls = self.plan.options.shrink_calls - (memo.cost - spent_before) / ledger.weight
            is_own_fault = ledger.failure and ledger.failure[1].status is Status.broken
            if Phase.shrink in self.phases and calls > 0 and not is_own_fault:
                self.progress.describe(f"explaining {ledger.relation.name}")
                explain(self.plan, ledger, memo, calls)

    def save(self) -> None:
        for ledger in self.ledgers:
            if ledger.failure is not None:
                job = ledger.failure[0]
                # One violation of a tolerant relation proves nothing, and would bias its rate.
                if job.place is not None and job.choices and not ledger.is_tolerant:
                    self.plan.saved(ledger.relation).save(job.place, job.choices)

    def report(self) -> Report:
        verdicts = {}
        for ledger in self.ledgers:
            if self.is_searching:
                ledger.settle()
            verdict = ledger.verdict(cut_short=self.why_cut_short)
            verdicts[ledger.relation.name] = verdict
        plan = self.plan
        return Report(verdicts, subject=plan.subject.name, seed=plan.seed, _seconds=plan.seconds)

    def is_over(self) -> bool:
        if self.is_hurried and time.monotonic() > self.deadline:
            return all(ledger.trials or ledger.has_skips for ledger in self.ledgers)
        for ledger in self.ledgers:  # noqa: SIM110 (this runs for every case)
            if ledger.is_open:
                return False
        return True

    def replay_saved(self, place: int, pins: list[Pins]) -> None:
        """Try saved failures. Those that now pass are not counted as trials."""
        for ledger, choices in self.saved.get(place, ()):
            self.flush()
            draw = functools.partial(redraw, self.plan, ledger, pins[: ledger.relation.sources])
            job = internals.draw_apart(draw, choices)
            if job is not None and ledger.is_open and ledger.failure is None:
                job.place = place
                trial = job.run(self.runner)
                if trial.status in (Status.violated, Status.crashed):
                    ledger.add(job, trial)

    def generate(self) -> None:
        """Let Hypothesis draw the sources, and draw more while most trials are skipped."""
        wanted = self.plan.max_examples
        for ledger in self.ledgers:
            ledger.quota = ledger.trials + wanted * len(self.grids[ledger])
        for number in itertools.count(1):
            failed = sum(ledger.closed for ledger in self.ledgers)
            drawn = self.generate_round(self.random.getrandbits(64))
            has_failed = failed < sum(ledger.closed for ledger in self.ledgers)
            if has_failed and self.is_observed and not self.is_over():
                continue  # the failure ended that round
            if drawn is not None:  # Hypothesis ran out, so spend the rest on parameters
                self.draw_again(drawn, wanted)
                self.flush()
            for ledger in self.ledgers:
                is_short = ledger.quota - ledger.trials > wanted * len(self.grids[ledger]) / 2
                if not is_short or number >= ledger.rounds:
                    ledger.quota = 0
            if drawn is not None or self.is_over():
                return

    def draw_again(self, few: list[Choices], wanted: int) -> None:
        """Try further parameters on each of a few sources."""
        draw = functools.partial(self.drawn, [{}] * self.most_sources)
        for choices in few:
            if (window := internals.draw_apart(draw, choices)) is not None:
                self.repeat(window[0], -(-wanted // len(few)) - 1, -1, window[1], again=True)

    def generate_round(self, seed: int) -> list[Choices] | None:
        """Try one batch of sources. If the strategies have but few, return the choices of all."""
        wanted = self.plan.max_examples
        few: list[Choices] = []  # not the sources themselves, which hold their outputs
        waiting: list[Window] = []
        count = 0

        def body(drawn: Window) -> None:
            nonlocal count
            count += 1
            if count <= _FEW:
                few.append(tuple(choice for source in drawn[0] for choice in source.choices))
            waiting.append(drawn)
            # Several cases in a row run twice as fast as each between two of Hypothesis's
            # steps. Only atoms wait: other values may not outlive their test case.
            may_wait = count > 1 and all(one.case._is_atomic for one in drawn[0])
            if self.is_reporting or not may_wait or len(waiting) >= _IN_A_ROW:
                self.try_in_test_case(waiting)
            if self.is_over() and count < wanted:
                raise Enough

        draw = functools.partial(self.drawn, [{}] * self.most_sources)
        phases = [one for one in (Phase.generate, Phase.target) if one in self.phases]
        explore(draw, body, self.plan.settings, seed=seed, examples=wanted, phases=phases)
        with restored_generators():
            self.try_all(waiting)
        self.flush()
        return few if len(few) == count < wanted else None

    def try_in_test_case(self, waiting: list[Window]) -> None:
        """Try the sources, and tell Hypothesis what its statistics and observers need."""
        tape, inputs = internals.current_tape(), waiting[-1][0][0].case._inputs
        were_open = [ledger for ledger in self.ledgers if ledger.is_open]
        self.try_all(waiting)
        self.is_observed = tape.is_observed()
        self.is_reporting = self.is_reporting or self.is_observed or tape.has_reports()
        if self.is_observed:
            self.flush()
            failed = [one.relation.name for one in were_open if one.closed]
            tape.record(dict(inputs), Violation(", ".join(failed)) if failed else None)
            if failed:
                raise Enough

    def try_all(self, waiting: list[Window]) -> None:
        while waiting and not self.is_over():
            drawn = waiting.pop(0)
            self.entropy = self.entropies.getrandbits(32)
            reseed(self.entropy)
            open_ones = [ledger for ledger in self.ledgers if ledger.is_open]
            self.submit([self.job(one, *drawn, at) for one in open_ones for at in self.grids[one]])
            self.progress.advance()

    def sweep(self) -> None:
        """Try each item of the data sets. A small set gets several draws per item."""
        plan = self.plan
        items, count = plan.sources.items(plan.options.uncopied), plan.sources.count()
        draws = any(relation.draw for relation in plan.relations)
        draws = draws or not plan.sources.is_complete(plan.sources.data_sets)
        if draws and count is None:
            first = list(itertools.islice(items, plan.max_examples))
            items, count = itertools.chain(first, items), len(first)
        repeats = max(plan.max_examples // count, 1) if draws and count else 1
        for place, window in enumerate(self.windows(items)):
            if self.saved:
                self.replay_saved(place, [source.pins for source in window])
            if draws:
                self.repeat(window, repeats, place)
            else:
                self.submit([self.job(one, window, None) for one in self.ledgers if one.is_open])
            self.progress.advance()
            if self.is_over():
                if place + 1 != plan.sources.count():
                    for ledger in (one for one in self.ledgers if one.is_open):
                        ledger.remark([f"The time was up after item {place + 1:,} of the data."])
                break
        self.flush()

    def windows(self, items: Iterable[Pins]) -> Iterator[list[Source]]:
        """Each item with the ones after it, wrapping round, for relations of several sources."""
        sources = self.plan.sources
        window: deque[Source] = deque(maxlen=self.most_sources)
        head: list[Source] = []
        for pins in items:
            case: Any = sources.case(pins, None) if sources.is_complete(pins) else None
            window.append(Source(case, pins))
            if len(head) < self.most_sources - 1:
                head.append(window[-1])
            if len(window) == self.most_sources:
                yield list(window)
        for source in itertools.islice(itertools.cycle(head), self.most_sources - 1):
            window.append(source)
            if len(window) == self.most_sources:
                yield list(window)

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
            filled = (window, shared) if random is None else self.filled(window, random)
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

    def filled(self, window: list[Source], random: Random) -> Window | None:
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
            return Job(ledger, sources, {}, (), -1, self.entropy)
        cases = [source.case for source in sources]

        def draw(tape: Tape) -> Job:
            drawn = draw_parameters(relation, self.plan.subject, cases, tape, places)
            return Job(ledger, sources, drawn, tape.cut(), -1, self.entropy)

        try:
            for _ in range(_ATTEMPTS):
                if (job := internals.draw_apart(draw, ledger.random, shared)) is not None:
                    return job
            ledger.skip("no parameters could be drawn")
        except Skip as skip:
            ledger.skip(str(skip))
        return None

    def submit(self, jobs: Iterable[Job | None]) -> None:
        self.pending += filter(None, jobs)
        self.pending_cases += 1
        if self.pending_cases >= self.chunk:
            self.flush()
            if self.runner.width > 1:
                self.chunk = min(self.chunk * 2, max(self.runner.width, self.runner.lanes * 16))

    def flush(self) -> None:
        jobs, self.pending, self.pending_cases = self.pending, [], 0
        trials: dict[int, Trial] = {}
        try:
            run_jobs(self.runner, jobs, trials)
        finally:
            for at, job in enumerate(jobs):
                if at in trials and job.ledger.is_open:
                    job.ledger.add(job, trials[at])
                    if self.observe is not None:
                        self.observe(job, trials[at])
        if self.timed is not None:
            self.timed.learn([(jobs[at], trials[at]) for at in sorted(trials)])

"""One check from start to end: try the sources of each kind, then look into what failed."""

from __future__ import annotations

import itertools
import sys

from hypothesis import Phase

from morph._core.case import Failure
from morph._core.listeners import listeners
from morph._core.policy import watch_arguments
from morph._core.results import Report, Status
from morph._engine import harness
from morph._engine.budget import OutOfCalls
from morph._engine.calling import skips_the_test
from morph._engine.dispatch import Dispatcher, Observer
from morph._engine.explain import explain, replay
from morph._engine.explore import seeded
from morph._engine.generated import Generation
from morph._engine.ledger import Ledger
from morph._engine.listed import ListedSources
from morph._engine.plan import Plan
from morph._engine.runners import Memo, Runner
from morph._engine.shrink import climb, shrink
from morph._engine.timed import search_by_the_clock
from morph._engine.trial import answer_of, drive

_FATAL_SHRINKING = (
    "This is not shrunk, since an earlier run died while shrinking it. With timeout=, the calls "
    "run in a worker, whose death ends nothing."
)


def search(plan: Plan, observe: Observer | None = None) -> Report:
    with Runner(
        plan.subject,
        plan.options,
        plan.deadline,
        watches_arguments=watch_arguments(plan.relations),
        most_calls=plan.options.max_calls,
    ) as runner:
        harness.ignore_own_constants()
        state = _Search(plan, runner, observe)
        try:
            with state.dispatcher.progress, harness.test_context(), seeded(plan.seed):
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
    def __init__(self, plan: Plan, runner: Runner, observe: Observer | None) -> None:
        self.observe = observe
        self.plan = plan
        self.runner = runner
        self.phases = plan.settings.phases
        self.dispatcher = Dispatcher(plan, runner, observe)
        self.ledgers = self.dispatcher.ledgers
        self.is_searching = True
        self.why_cut_short: str | None = None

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
        except OutOfCalls:
            for ledger in self.ledgers:
                ledger.run_out_of_calls(str(self.runner.budget))
        except BaseException as error:
            if not (skips_the_test(error) and self.has_finding()):
                raise
            self.cut_short(f"the search was ended by {Failure.of(error)}")

    def find(self) -> None:
        plan, dispatcher = self.plan, self.dispatcher
        listed = ListedSources(dispatcher)
        if not plan.sources.data_sets:
            listed.replay_saved(-1, [{}] * dispatcher.most_sources)
        if Phase.explicit in self.phases and plan.examples:
            listed.try_examples(plan.examples, max(plan.max_examples // 10, 1))
        if plan.sources.data_sets:
            listed.sweep()
        elif Phase.generate in self.phases:
            if plan.sources.are_all_own:
                first = answer_of(plan.subject.domain.first_inputs())
                listed.try_examples(drive(first, self.runner))
            examples = plan.sources.examples()
            listed.try_examples(itertools.takewhile(lambda _: not dispatcher.is_over(), examples))
            Generation(dispatcher).run()
        for ledger in self.ledgers if Phase.target in self.phases else ():
            if (start := ledger.near_miss()) is not None:
                climb(plan, ledger, start, self.runner)
        if plan.seconds is not None and Phase.generate in self.phases:
            search_by_the_clock(dispatcher)
        for ledger in self.ledgers:
            ledger.resolve_doubts(self.runner)

    def refine(self) -> None:
        self.is_searching = False
        memo = Memo(self.runner)
        for ledger in self.ledgers:
            ledger.settle()
        self.save()  # a simpler input may crash the interpreter
        for ledger in self.ledgers:
            if ledger.failure is not None and not ledger.has_failed_by_rate:
                saved = self.plan.saved(ledger.relation)
                try:
                    with saved.shrinking(ledger.failure[0].choices) as was_fatal:
                        if was_fatal:
                            ledger.remark([_FATAL_SHRINKING])
                        else:
                            self.refine_failure(ledger, memo)
                except OutOfCalls:
                    ledger.remark([f"{self.runner.budget} cut shrinking or explaining short."])
                except BaseException as error:
                    if not isinstance(error, Exception) and not skips_the_test(error):
                        raise
                    ledger.remark([f"Looking into this failure ended early: {Failure.of(error)}"])

    def refine_failure(self, ledger: Ledger, memo: Memo) -> None:
        spent_before = memo.cost
        if Phase.shrink in self.phases:
            self.dispatcher.progress.describe(f"shrinking {ledger.relation.name}")
            shrink(self.plan, ledger, memo)
        if self.observe is None and replay(self.plan, ledger, memo):
            calls = self.plan.options.shrink_calls - (memo.cost - spent_before) / ledger.weight
            is_own_fault = ledger.failure and ledger.failure[1].status is Status.broken
            if Phase.shrink in self.phases and calls > 0 and not is_own_fault:
                self.dispatcher.progress.describe(f"explaining {ledger.relation.name}")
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
        return Report(
            verdicts,
            subject=plan.subject.name,
            seed=plan.seed,
            calls=self.runner.budget.spent,
            _max_calls=plan.options.max_calls,
            _seconds=plan.seconds,
        )

"""Run drawn trials: side by side and sharing their sources' runs or, with state, one by one."""

from __future__ import annotations

from typing import Any

from morph._core.case import Asking, together
from morph._core.results import Status, Trial
from morph._engine.ledger import Job
from morph._engine.runners import Runner
from morph._engine.trial import drive

_HASH_SEEDS = (
    "A trial failed across the executor's processes, which order sets differently, and held in "
    "morph's own workers, which ran the rest. Set PYTHONHASHSEED before the executor starts."
)


def run_jobs(runner: Runner, jobs: list[Job], trials: dict[int, Trial]) -> None:
    """Fill `trials` by each job's place, so that an error loses none that ended before it."""
    if runner.keeps_state:
        for at, job in enumerate(jobs):
            trials[at] = job.run(runner)
        return
    new = {s: None for job in jobs for s in job.sources if s.run is None}
    if new:
        for source, run in zip(new, runner.run([s.case for s in new]), strict=True):
            source.run = run

    def examined(at: int, job: Job) -> Asking[None]:
        runs: list[Any] = [source.run for source in job.sources]
        trials[at] = yield from job.ledger.examiner.steps(runs, job.drawn)

    drive(together([examined(at, job) for at, job in enumerate(jobs)]), runner)
    if runner.remote is not None and runner.remote.mixes_hash_seeds:
        _confirm_with_one_hash_seed(runner, jobs, trials)


def _confirm_with_one_hash_seed(runner: Runner, jobs: list[Job], trials: dict[int, Trial]) -> None:
    """Judge violations again on morph's own workers, whose sets all have one order."""
    for at, job in enumerate(jobs):
        if trials[at].status is Status.violated:
            executor, runner.remote.executor = runner.remote.executor, None
            again = job.run(runner)
            if again.error is not None:  # the subject needs what the executor has set up
                runner.remote.executor = executor
                return
            trials[at] = again
            if again.status is not Status.violated:
                job.ledger.remark([_HASH_SEEDS])

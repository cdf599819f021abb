"""Keep count of one relation's trials, and turn the count into a verdict."""

from __future__ import annotations

import math
import statistics
from collections import deque
from collections.abc import Iterable
from random import Random
from typing import Any

import attrs

from morph._base.errors import Skip
from morph._core.case import Case, Failure, Run
from morph._core.policy import is_statistical, total_cost
from morph._core.results import Status, StatusLike, Trial, Verdict
from morph._core.survey import Survey
from morph._engine.calling import Lost
from morph._engine.internals import Choices
from morph._engine.outputs import OutputWatch
from morph._engine.runners import Runs
from morph._engine.skips import NoFollowUp, Skips
from morph._engine.sources import Pins
from morph._engine.trial import Examiner
from morph._values.comparison import Comparison, as_comparison
from morph._values.copying import copied, fingerprint
from morph._values.describe import describe_inputs, plural, shortened
from morph._values.scales import Doubt

_MOST_REMARKS = 20
_MOST_DOUBTFUL = 50
_TRIALS_AFTER_A_CRASH = 1000
_SPARE_CRASHES = 10  # beyond half of the trials, after which a timed search gives up
# These mostly come from a slip in the test, so a known failure must name one to cover it.
_SLIPS = ("NameError", "ImportError", "ModuleNotFoundError")


@attrs.define(eq=False)
class Source:
    """A source case with what it takes to draw it again. Relations share its one run."""

    case: Case
    pins: Pins
    choices: Choices = ()
    run: Run | None = None


# The sources of one case, and what `st.shared` drew for them.
Window = tuple[list[Source], Any]


@attrs.define
class Job:
    """A trial that is drawn but has yet to run."""

    ledger: Ledger
    sources: list[Source]
    drawn: dict[str, Any] | Failure
    drawn_choices: Choices = ()
    # Its place in the data set: -1 for a generated case, `None` for one never to be saved.
    place: int | None = -1
    # What the global random generators were seeded with.
    entropy: int = 0

    @property
    def choices(self) -> Choices:
        own = (choice for source in self.sources for choice in source.choices)
        return (*own, *self.drawn_choices)

    def run(self, runner: Runs) -> Trial:
        return self.ledger.examiner.run(
            runner, [source.case for source in self.sources], self.drawn
        )


class Ledger:
    def __init__(self, examiner: Examiner, seed: int, *, is_timed: bool = False) -> None:
        self.examiner = examiner
        self.relation = relation = examiner.relation
        # Its own stream, so that its parameters do not depend on which relations run beside it.
        self.random = Random(f"{seed} {relation.name}".encode(errors="surrogatepass"))
        self.is_tolerant = any(policy.tolerant for policy in relation.policies)
        self.rounds, self.weight, _ = total_cost(relation.policies)
        self.trials = 0
        self.quota = math.inf
        self.closed = False
        self._skips = Skips()
        self.failure: tuple[Job, Trial] | None = None
        # The verdict's condition and suspects, once they are known.
        self.account: dict[str, Any] = {}
        self._example: Trial | None = None
        self._has_differed = relation.repeats or relation.follow is None
        self._outputs = OutputWatch(has_plain_values=examiner.subject.domain.has_plain_inputs)
        # Trials that held only if their small differences turn out to be rounding.
        self._doubtful: list[tuple[Job, list[Doubt]]] = []
        self._hidden_difference: str | None = None
        self._undecided: str | None = None
        self._residuals: deque[float] = deque(maxlen=256)
        self._nearest: tuple[float, Job] | None = None
        tallies = ((policy.tally(), policy.tolerant) for policy in relation.policies)
        # Each with whether it judges the violations that its policy tolerates.
        self._tallies = [(tally, judges) for tally, judges in tallies if tally is not None]
        self._remarks: dict[str, None] = {}
        self._survey = Survey() if examiner.options.survey else None
        self._passes_crashes = (
            is_timed and self._survey is None and not is_statistical(relation.policies)
        )
        self._source_crashes = 0
        self._last_trial = math.inf

    @property
    def is_open(self) -> bool:
        return not self.closed and self.trials < self.quota

    @property
    def has_skips(self) -> bool:
        return bool(self._skips.counts)

    def skip(self, reason: str) -> None:
        """Count a trial for which no parameters could be drawn."""
        self._skips.add(NoFollowUp(False, reason))

    def remark(self, sentences: Iterable[str]) -> None:
        """Keep sentences for the verdict, each once."""
        for sentence in sentences:
            if len(self._remarks) < _MOST_REMARKS:
                self._remarks[sentence] = None

    def add(self, job: Job, trial: Trial) -> None:
        if trial.comparison is not None and trial.comparison.remarks:
            self.remark(trial.comparison.remarks)
        if trial.status is Status.vacuous:
            assert trial.comparison is not None
            self._skips.add(trial.comparison)
            return
        self.trials += 1
        if trial.status is Status.held:
            self._note_substance(trial)
            self._note_residual(job, trial)
            self._note_doubts(job, trial)
        else:  # first, so that an error in a tally cannot lose it
            self._note_failure(job, trial)
        self.closed = self.closed or self.trials >= self._last_trial
        for tally, _ in self._tallies:
            tally.add(trial)
        if self._survey is not None:
            self._survey._add(trial)

    def _note_failure(self, job: Job, trial: Trial) -> None:
        self._has_differed = True
        self._outputs.add_failure()
        if self._passes_crashes and _is_source_crash(trial):
            self._note_source_crash(job, trial)
            return
        if self._source_crashes and self.failure is not None:
            self.remark([_crash_remark(self.failure[1], self._source_crashes)])
            self.failure = None
        tolerated = self.is_tolerant and trial.status is Status.violated
        if self.failure is None or (self._is_tolerated() and not tolerated):
            self.failure = job, trial
        self.closed = not tolerated and (self._survey is None or trial.status is Status.broken)

    def _note_source_crash(self, job: Job, trial: Trial) -> None:
        """Keep the crash and search on, so that one odd input does not end a timed search."""
        if self.failure is None:
            self.failure = job, trial
            self._last_trial = self.trials + _TRIALS_AFTER_A_CRASH
        self._source_crashes += 1
        self.closed = self._source_crashes > _SPARE_CRASHES + self.trials / 2

    @property
    def has_finding(self) -> bool:
        """Whether a trial failed that fails the check, whatever the other trials do."""
        return self.failure is not None and not self._is_tolerated() and not self._known_failure()

    @property
    def has_failed_by_rate(self) -> bool:
        """Whether the fault lies in how many trials failed, and in no single one of them."""
        return self._is_tolerated() and self._summary is not None and not self._summary.holds

    def _known_failure(self) -> str | None:
        """Return the relation's known failure, unless what failed is a slip in the test."""
        reason = self.relation.known_failure
        error = self.failure[1].error if self.failure else None
        if reason and error is not None and error.kind in _SLIPS and error.kind not in reason:
            return None
        return reason

    def _is_tolerated(self) -> bool:
        violated = self.failure is not None and self.failure[1].status is Status.violated
        return violated and self.is_tolerant

    def _note_substance(self, trial: Trial) -> None:
        self._outputs.add(trial)
        if not self._has_differed:
            sources, follow_ups = trial.runs[: trial.sources], trial.runs[trial.sources :]
            self._has_differed = any(
                all(differs(source, follow_up) for source in sources) for follow_up in follow_ups
            )
        if self._has_differed:
            self._example = trial

    def _note_residual(self, job: Job, trial: Trial) -> None:
        residual = (trial.comparison.residual if trial.comparison is not None else None) or 0.0
        self._residuals.append(residual)
        if residual > (self._nearest[0] if self._nearest else 0.0):
            self._nearest = residual, job

    def _note_doubts(self, job: Job, trial: Trial) -> None:
        if self._doubtful:
            self._doubtful = [pair for pair in self._doubtful if self._is_unexplained(pair[1])]
        doubts = self.examiner.doubts.get(trial)
        if doubts and len(self._doubtful) < _MOST_DOUBTFUL:
            self._doubtful.append((job, doubts))

    def _is_unexplained(self, doubts: list[Doubt]) -> bool:
        return not self.examiner.scales.explains_all(doubts)

    def resolve_doubts(self, runner: Runs) -> None:
        """Judge small differences again, now that all trials have shown the outputs' scale."""
        if self.failure is not None and not self._is_tolerated():
            return
        self.examiner.scales.is_settled = True
        for job, doubts in self._doubtful:
            if not self._is_unexplained(doubts):
                continue
            trial = job.run(runner)
            if trial.status is not Status.violated or trial.comparison is None:
                continue
            if self.is_tolerant:  # its rate was counted without them
                self._hidden_difference = (
                    f"the outputs are tiny, and differ: {trial.comparison.explanation}. "
                    "Compare them by close(rel=...) or close(abs=...)."
                )
            else:
                self._note_failure(job, trial)
            return

    def run_out_of_calls(self, bound: str) -> None:
        """Note that a bound ended the search. What it left undecided must not pass."""
        if self.examiner.in_review or any(self._is_unexplained(d) for _, d in self._doubtful):
            self._undecided = f"{bound} left too few calls to tell a difference from rounding"
        elif self.is_open:
            if not self.trials or any(policy.statistical for policy in self.relation.policies):
                self._undecided = f"{bound} left too few calls for a verdict"
            else:
                self.remark([f"{bound} ended the search after {plural(self.trials, 'trial')}."])

    def near_miss(self) -> Job | None:
        """A trial whose residual stands far above both rounding and the usual one."""
        if self._nearest is None or self.failure is not None or self.is_tolerant:
            return None
        residual, job = self._nearest
        stands_out = residual > max(1e-4, 100 * statistics.median(self._residuals))
        return job if stands_out and job.choices and job.place == -1 else None

    def settle(self) -> None:
        """Conclude the tallies. After this, `failure` is the trial to report, if there is one."""
        self._cause = self._undecided or self._vacuity()
        conclusions, is_judged = [], False
        for tally, judges in self._tallies if self.trials else []:
            try:
                if (conclusion := tally.conclude()) is None:
                    continue
                conclusions.append(as_comparison(conclusion, "a tally's `conclude`"))
                self.remark(conclusions[-1].remarks)
            except Skip as skip:
                self._cause = self._cause or str(skip)
            is_judged |= judges
        self._summary = _joined(conclusions)
        if self._is_tolerated() and is_judged and (self._summary is None or self._summary.holds):
            self.failure = None

    def verdict(self, *, cut_short: str | None = None) -> Verdict:
        """Return the verdict. `cut_short` says why the search did not end, if it did not."""
        witness = self.failure[1] if self.failure else None
        summary = self._summary
        cause = cut_short or self._cause
        if witness is not None:
            status = witness.status
        elif cause:
            status, summary = Status.vacuous, Comparison(False, cause)
        else:
            status = Status.held if summary is None or summary.holds else Status.violated
        return Verdict(
            relation=self.relation.name,
            status=status,
            trials=self.trials,
            skips=dict(self._skips.counts),
            witness=witness,
            example=self._example,
            summary=summary,
            known_failure=self._known_failure(),
            survey=self._survey,
            remarks=self._all_remarks(status),
            **self.account,
        )

    def _all_remarks(self, status: StatusLike) -> tuple[str, ...]:
        remarks = list(self._remarks)
        if status is Status.held:
            remarks += self._outputs.remarks()
        if self.failure is None:
            remarks += self._skips.remarks(self.trials)
        elif self.relation.known_failure != self._known_failure():
            remarks.append("A known failure covers this kind of error only if its reason names it.")
        return tuple(remarks)

    def _vacuity(self) -> str | None:
        if not self.trials and (skipped := self._skips.counts.total()):
            return f"all of {plural(skipped, 'trial')} skipped: {self._skips.commonest()}"
        if not self.trials:
            return (
                "the sources gave no case: a data set is empty or used up, or a filter too strict"
            )
        if cause := self._hidden_difference or self._skips.vacuity(self.trials):
            return cause
        if cause := self._outputs.vacuity():
            return cause
        if not self._has_differed:
            return (
                "no follow-up ever differed from its source case. If this checks determinism, "
                "say so with Relation(..., repeats=True)."
            )
        return None


def _is_source_crash(trial: Trial) -> bool:
    """Return whether a source case raised. A time-out is left out: more would cost too much."""
    errors = [run.error for run in trial.runs[: trial.sources]]
    is_raised = trial.status is Status.crashed and not isinstance(trial.error, Lost)
    return is_raised and any(error is trial.error for error in errors)


def _crash_remark(first: Trial, count: int) -> str:
    run = next(run for run in first.runs if run.error is first.error)
    inputs = describe_inputs(run.inputs, 200)
    error = shortened(str(first.error).partition("\n")[0], 200)
    return f"The subject also crashed in {plural(count, 'trial')}, first for {inputs}: {error}"


def _joined(conclusions: list[Comparison]) -> Comparison | None:
    """Return the first false conclusion, or else the last one with the words of all."""
    for conclusion in conclusions:
        if not conclusion.holds:
            return conclusion
    if not conclusions:
        return None
    texts = [
        conclusion.explanation for conclusion in reversed(conclusions) if conclusion.explanation
    ]
    return attrs.evolve(conclusions[-1], explanation="\n".join(texts))


def differs(source: Run, follow_up: Run) -> bool:
    """Return whether a subject could tell a follow-up from its source case."""
    if follow_up._case.subject is not None:
        return True
    before = {**source._case._fixed, **source.inputs}
    for name, value in follow_up.inputs.items():
        if name not in before:
            return True
        if value is not before[name]:
            # Both are copied, since a copy alone can change how a value is stored.
            mark = fingerprint(copied(value))
            if mark is None or mark != fingerprint(copied(before[name])):
                return True
    return False

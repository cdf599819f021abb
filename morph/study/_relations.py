"""Relations as the oracles of a study. A test is a source with each relation's parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._core.case import Failure, together
from morph._core.policy import watch_arguments
from morph._core.relation import Relation
from morph._core.results import Status, Trial
from morph._engine.callee import Callee
from morph._engine.ledger import Job
from morph._engine.options import Options
from morph._engine.plan import make_plan
from morph._engine.runners import Runner
from morph._engine.search import search
from morph._engine.trial import Examiner, drive
from morph._values.scales import Scales
from morph.study._running import Reference, crash_cell
from morph.study._store import Cell


@attrs.frozen
class _Test:
    sources: list[dict[str, Any]] = attrs.field(factory=list)
    # Each as the index of a relation and its drawn parameters.
    trials: list[tuple[int, Any]] = attrs.field(factory=list)


@attrs.frozen
class Relations:
    oracles: list[Relation]
    options: Options
    # For each relation, the sizes of the correct subject's outputs.
    scales: list[Scales]
    has_positions = False

    @property
    def names(self) -> list[str]:
        return [relation.name for relation in self.oracles]

    def reference(self, subject: Any, test: _Test) -> Reference | None:
        trials = self._trials(subject, test)
        if any(trial.status not in (Status.held, Status.vacuous) for trial in trials):
            return None
        cost = [0] * len(self.oracles)
        for (at, _), trial in zip(test.trials, trials, strict=True):
            cost[at] += len(trial.runs)
        sizes = [_length(value) for value in test.sources[0].values()]
        return Reference(test, max(sizes) if max(sizes) >= 0 else None, cost)

    def row(self, subject: Any, test: _Test) -> list[Cell]:
        row: list[Cell] = [None] * len(self.oracles)
        for (at, _), trial in zip(test.trials, self._trials(subject, test), strict=True):
            if trial.status is Status.crashed:
                assert isinstance(trial.error, Failure)
                row[at] = row[at] or crash_cell(trial.error.kind)
            elif trial.status in (Status.violated, Status.broken):  # both fail a user's test
                row[at] = 1
        return row

    def _trials(self, function: Any, test: _Test) -> list[Trial]:
        subject = Callee(function)
        subject.adopt(test.sources[0])
        watches = watch_arguments(self.oracles)
        with Runner(subject, self.options, watches_arguments=watches) as runner:
            cases = [subject.case(inputs) for inputs in test.sources]
            examiners = [
                Examiner(relation, subject, self.options, scales.settled())
                for relation, scales in zip(self.oracles, self.scales, strict=True)
            ]
            if runner.keeps_state:
                return [
                    examiners[at].run(runner, cases[: self.oracles[at].sources], drawn)
                    for at, drawn in test.trials
                ]
            runs = runner.run(cases)
            steps = [
                examiners[at].steps(runs[: self.oracles[at].sources], drawn)
                for at, drawn in test.trials
            ]
            return drive(together(steps), runner)


def relations_and_tests(
    subject: Any, relations: Sequence[Any], sources: Mapping[str, Any], options: Options
) -> tuple[Relations, list[_Test]]:
    """The tests are the trials of an ordinary check, which the correct subject must pass."""
    plan = make_plan(Callee(subject), relations, sources, options)
    for relation in plan.relations:
        if any(policy.tolerant for policy in relation.policies) or relation.known_failure:
            raise UsageError(
                f"relation {relation.name!r} may fail on the correct subject, so one failing test "
                "says nothing of a fault. Leave it out of the study."
            )
    tests: dict[Any, _Test] = {}
    scales = [Scales() for _ in plan.relations]

    def observe(job: Job, _: Trial) -> None:
        at = plan.relations.index(job.ledger.relation)
        scales[at] = job.ledger.examiner.scales
        test = tests.setdefault(job.sources[0], _Test())
        test.sources.extend(source.case.inputs for source in job.sources[len(test.sources) :])
        test.trials.append((at, job.drawn))

    report = search(plan, observe)
    if not report.ok:
        raise UsageError(f"a study needs relations that hold without a fault.\n\n{report}")
    in_place = attrs.evolve(options, workers=None, executor=None, timeout=None)
    return Relations(plan.relations, in_place, scales), list(tests.values())


def _length(value: Any) -> int:
    try:
        return len(value)
    except TypeError:
        return -1

"""One trial, step by step: precondition, follow-ups, expectation."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any

import attrs
from hypothesis.errors import UnsatisfiedAssumption

from morph._case import Case, Failure, Run
from morph._comparison import Comparison, as_comparison
from morph._engine.calling import Invalid, Rejected, ends_the_check
from morph._engine.internals import test_context
from morph._engine.options import Options
from morph._engine.runners import Runner, Runs
from morph._engine.subject import Subject
from morph._errors import Skip, UnknownArgument, UsageError
from morph._relation import Relation, Same
from morph._results import Status, Trial
from morph._values.copying import fingerprint, kept
from morph._values.describe import describe
from morph._values.kinds import ATOMS

# Yields the cases that it needs, is sent their runs, and returns the trial. Whoever drives
# it can gather the cases of many trials into one batch.
Steps = Generator[list[Case], list[Run], Trial]


class _FollowUpFailed(Exception):
    pass


@attrs.frozen
class Examiner:
    """Tries one relation on one subject."""

    relation: Relation
    subject: Subject
    options: Options

    def steps(self, sources: list[Run], drawn: Mapping[str, Any] | Failure) -> Steps:
        steps = self._steps(sources, drawn)
        return steps if self.relation._hooks.excuse is None else self._unless_excused(steps)

    def _unless_excused(self, steps: Steps) -> Steps:
        trial = yield from steps
        excuse = self.relation._hooks.excuse
        failed = trial.status in (Status.violated, Status.crashed)
        if excuse is not None and failed and len(trial.runs) > trial.sources:
            try:
                yield from excuse(self.relation, trial)
            except Skip as skip:
                reason = Comparison(False, str(skip))
                return self._trial(Status.vacuous, list(trial.runs), trial.parameters, reason)
        return trial

    def _steps(self, sources: list[Run], drawn: Mapping[str, Any] | Failure) -> Steps:
        runs = list(sources)
        if isinstance(drawn, Failure):
            return self._trial(Status.broken, runs, {}, error=drawn)
        for run in sources:
            if run.error is not None:
                return self._after_error(runs, drawn)
        callbacks = self.relation._callbacks
        try:
            if "when" in callbacks and not callbacks["when"](*self._private(sources, drawn)):
                raise Skip("`when` was false")
            result = callbacks["follow"](*self._private(sources, drawn))
            if isinstance(result, Generator):
                yield from self._in_stages(result, runs)
            elif cases := self._cases(result):
                self._extend(runs, (yield cases))
            if len(runs) == len(sources) and not self.relation._hooks.alone:
                raise Skip("`follow` gave no case")
            if type(expect := self.relation.expect) is Same and expect.is_pure:
                answer = expect(*runs)
            else:
                answer = callbacks["expect"](*self._private(runs, drawn))
            comparison = as_comparison(answer, "`expect`")
        except _FollowUpFailed:
            return self._after_error(runs, drawn)
        except (Skip, UnsatisfiedAssumption) as skip:
            reason = str(skip) if isinstance(skip, Skip) else "assume() was false"
            return self._trial(Status.vacuous, runs, drawn, Comparison(False, reason))
        except UnknownArgument as error:
            raise self._no_such_argument("reads", error.args[0]) from None
        except BaseException as error:
            if ends_the_check(error):
                raise
            return self._trial(Status.broken, runs, drawn, error=Failure.of(error))
        status = Status.held if comparison.holds else Status.violated
        return self._trial(status, runs, drawn, comparison)

    def run(self, runner: Runs, cases: list[Case], drawn: Mapping[str, Any] | Failure) -> Trial:
        return drive([self.steps(runner.run(cases), drawn)], runner)[0]

    def __call__(
        self, trial: Trial, function: Any, inputs: Mapping[str, Any], parameters: Mapping[str, Any]
    ) -> Trial:
        """`Trial.replay`."""
        examiner = self
        if function is not None:
            bare = Subject(function)
            fixtures = {k: v for k, v in self.subject.given.items() if k in bare.parameters}
            examiner = attrs.evolve(self, subject=_Stand(function, fixtures, self.subject))
        wanted = self.relation.draw or {}
        drawn = {**trial.parameters, **parameters}
        if drawn.keys() != wanted.keys():
            raise UsageError(
                f"relation {self.relation.name!r} draws {list(wanted)}, but this replay has "
                f"{list(drawn)}. Give them as replay(parameters={{...}})."
            )
        cases = [run._case for run in trial.runs[: trial.sources]]
        (cases[0],) = self._cases(cases[0].but(**inputs))
        # The executor may be shut down by now, and one trial gains nothing from it.
        options = attrs.evolve(self.options, executor=None, workers=self.options.workers and 1)
        with Runner(examiner.subject, options) as runner, test_context():
            return examiner.run(runner, cases, drawn)

    def _in_stages(
        self, stages: Generator[Any, Any, Any], runs: list[Run]
    ) -> Generator[list[Case], list[Run], None]:
        reply: Any = None
        is_last = False
        while not is_last:
            try:
                result = stages.send(reply if _takes_reply(stages) else None)
            except StopIteration as end:
                if end.value is None:
                    return
                result, is_last = end.value, True
            # Copies, since the generator may go on to change what it put in a case.
            cases = [run._case for run in self._private([*map(Run, self._cases(result))], {})[0]]
            done = (yield cases) if cases else []
            self._extend(runs, done)
            copies = self._private(done, {})[0]
            reply = copies[0] if isinstance(result, Case) else copies

    @staticmethod
    def _extend(runs: list[Run], follow_ups: list[Run]) -> None:
        runs += follow_ups
        for run in follow_ups:
            if run.error is not None:
                raise _FollowUpFailed

    def _cases(self, result: Any) -> list[Case]:
        is_many = type(result) is not Case and isinstance(result, Iterable)
        cases = list(result) if is_many and not isinstance(result, Mapping | str) else [result]
        for case in cases:
            if type(case) is not Case:
                raise TypeError(
                    f"`follow` returned {describe(result, 80)}. Return a case, such as "
                    "source.but(x=...), or a list of cases."
                )
            if case.subject is None and (unknown := self.subject.unknown(case._inputs)):
                raise self._no_such_argument("changes", unknown[0])
        return cases

    def _private(
        self, runs: Sequence[Run], drawn: Mapping[str, Any]
    ) -> tuple[Sequence[Run], Mapping[str, Any]]:
        """Copies for a callback, which could otherwise spoil a run that others share."""
        if self.relation._hooks.pure:
            return runs, drawn
        memo: dict[int, Any] = {}
        copies = [run if _is_atomic(run) else self._copy(run, memo) for run in runs]
        return copies, drawn and {name: kept(value, memo) for name, value in drawn.items()}

    def _copy(self, run: Run, memo: dict[int, Any]) -> Run:
        case = run._case
        for shared in [*case._fixed.values(), *map(case._inputs.get, self.options.uncopied)]:
            memo[id(shared)] = shared
        inputs = {name: kept(value, memo) for name, value in case._inputs.items()}
        # A copy would break `is` and `==` on such an output, so use the original while it lasts.
        intact = run._original is not None and fingerprint(run._original[0]) == run._original[1]
        output = run._original[0] if run._original and intact else kept(run.output, memo)
        return Run(Case(inputs, subject=case.subject, _fixed=case._fixed), output)

    def _after_error(self, runs: list[Run], drawn: Mapping[str, Any]) -> Trial:
        errors = [(at, run.error) for at, run in enumerate(runs) if run.error is not None]
        for _, error in errors:
            if not isinstance(error, Rejected | Invalid):
                return self._trial(Status.crashed, runs, drawn, error=error)
        at, error = errors[0]
        if isinstance(error, Rejected):
            return self._trial(Status.vacuous, runs, drawn, Comparison(False, error.message))
        if at < self.relation.sources:
            reason = f"the source was invalid ({error.kind})"
            return self._trial(Status.vacuous, runs, drawn, Comparison(False, reason))
        reason = f"the follow-up was refused as invalid ({error.kind}), but its source was not"
        return self._trial(Status.violated, runs, drawn, Comparison(False, reason), error)

    def _trial(
        self,
        status: Status,
        runs: list[Run],
        drawn: Mapping[str, Any],
        comparison: Comparison | None = None,
        error: Failure | None = None,
    ) -> Trial:
        relation = self.relation
        return Trial(
            relation.name, status, tuple(runs), drawn, relation.sources, comparison, error, self
        )

    def _no_such_argument(self, verb: str, name: str) -> UsageError:
        return UsageError(
            f"relation {self.relation.name!r} {verb} the argument {name!r}, "
            f"but {self.subject} has no such argument."
        )


class _Stand(Subject):
    """Stands in for another subject in a replay, and so answers to that one's argument names."""

    def __init__(self, function: Any, given: Mapping[str, Any], other: Subject) -> None:
        super().__init__(function, given)
        self._other = other

    def unknown(self, names: Iterable[str]) -> list[str]:
        return self._other.unknown(names)


def _takes_reply(stages: Any) -> bool:
    """False within `yield from cases`, as a list's iterator cannot be sent anything."""
    inner = getattr(stages, "gi_yieldfrom", None)
    return hasattr(stages, "send") if inner is None else _takes_reply(inner)


def _is_atomic(run: Run) -> bool:
    return type(run.output) in ATOMS and run._case._is_atomic


def drive(trials: list[Steps], runner: Runs) -> list[Trial]:
    """Advance trials in step, so that the cases of each stage can run together."""
    done: list[Any] = [None] * len(trials)
    replies: list[tuple[int, Any]] = [(at, None) for at in range(len(trials))]
    while True:
        cases: list[Case] = []
        waiting = []
        for at, reply in replies:
            try:
                wanted = trials[at].send(reply)
            except StopIteration as end:
                done[at] = end.value
            else:
                waiting.append((at, len(cases), len(cases) + len(wanted)))
                cases += wanted
        if not waiting:
            return done
        runs = runner.run(cases)
        replies = [(at, runs[start:stop]) for at, start, stop in waiting]

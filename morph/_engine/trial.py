"""One trial, step by step: precondition, follow-ups, expectation."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from types import GeneratorType
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import attrs
from hypothesis.errors import UnsatisfiedAssumption

from morph._base.errors import Skip, UnknownArgument, Unsuited, UsageError
from morph._core.case import Asking, Case, Failure, Run, extra
from morph._core.policy import total_cost, watch_arguments
from morph._core.relation import AS_GIVEN, Relation, Same, fitter_of
from morph._core.results import Status, Trial
from morph._engine.callee import Callee
from morph._engine.calling import Invalid, Lost, Rejected, ends_the_check
from morph._engine.harness import test_context
from morph._engine.options import Options
from morph._engine.runners import Runner, Runs
from morph._engine.skips import NoFollowUp, SetAside
from morph._values.comparison import Comparison, as_comparison
from morph._values.copying import copied, fingerprint
from morph._values.describe import describe
from morph._values.kinds import ATOMS, is_a
from morph._values.precision import TrialTypes
from morph._values.scales import Doubt, Scales, current_scales

T = TypeVar("T")

_MOST_STAGES = 10_000
_NO_OUTPUT = "the source raised, so `when` had no output to read"


class _FollowUpFailed(Exception):
    pass


@attrs.frozen
class Examiner:
    """Tries one relation on one subject."""

    relation: Relation
    subject: Callee
    options: Options
    scales: Scales = attrs.field(factory=Scales, eq=False)
    # The small differences that each trial which held has yet to answer for.
    doubts: WeakKeyDictionary[Trial, list[Doubt]] = attrs.field(factory=WeakKeyDictionary, eq=False)
    # The trials that failed, and that a policy has yet to excuse or confirm.
    in_review: set[Trial] = attrs.field(factory=set, eq=False, init=False)
    _copies: bool = attrs.field(init=False)

    @_copies.default
    def _needs_copies(self) -> bool:
        return total_cost(self.relation.policies)[2]

    def steps(self, sources: list[Run], drawn: Mapping[str, Any] | Failure) -> Asking[Trial]:
        """Yield the cases that one trial needs, and return the trial."""
        runs, policies = list(sources), self.relation.policies
        steps = self._steps(sources, runs, drawn)
        types: TrialTypes | None = TrialTypes(runs, len(sources))
        if policies:
            steps = self._reviewed(steps)
            if any(policy.picks_tolerance for policy in policies):
                types = None
        return self._with_scales(steps, types)

    def _with_scales(self, steps: Asking[Trial], types: TrialTypes | None) -> Asking[Trial]:
        """Let the comparators in a trial know the check's scales, though trials take turns."""
        if current_scales.get() is not None:  # this trial is part of another
            return (yield from steps)
        doubts: list[Doubt] = []
        runs: Any = None
        while True:
            self.scales.doubts, self.scales.types = doubts, types
            token = current_scales.set(self.scales)
            try:
                cases = steps.send(runs)
            except StopIteration as end:
                trial: Trial = end.value
                if doubts:
                    self.doubts[trial] = doubts
                return trial
            finally:
                current_scales.reset(token)
                self.scales.types = None  # which would keep the runs alive
            runs = yield cases

    def _reviewed(self, steps: Asking[Trial]) -> Asking[Trial]:
        trial = yield from steps
        follow_up_crashed = trial.status is Status.crashed and len(trial.runs) > trial.sources
        if trial.status is not Status.violated and not follow_up_crashed:
            return trial
        self.in_review.add(trial)
        reviewed = yield from self._review(trial)
        self.in_review.remove(trial)
        return reviewed

    def _review(self, trial: Trial) -> Asking[Trial]:
        try:
            for policy in self.relation.policies:
                review = policy.review(self.relation, trial)
                if isinstance(review, Generator) and (found := (yield from review)):
                    return self._trial(Status.held, list(trial.runs), trial.parameters, found)
        except Unsuited as skip:
            unsuited = Comparison(False, str(skip))
            return self._trial(Status.vacuous, list(trial.runs), trial.parameters, unsuited)
        except Skip as skip:
            reason = SetAside(False, str(skip), failed=trial)
            return self._trial(Status.vacuous, list(trial.runs), trial.parameters, reason)
        return trial

    def _steps(
        self, sources: list[Run], runs: list[Run], drawn: Mapping[str, Any] | Failure
    ) -> Asking[Trial]:
        """`runs` has the sources, and gets the follow-ups."""
        if isinstance(drawn, Failure):
            return self._trial(Status.broken, runs, {}, error=drawn)
        for run in sources:
            if run.error is not None and not self._is_judged(run.error):
                return self._after_error(runs, drawn)
        callbacks = self.relation._callbacks
        stage = "when"
        try:
            if "when" in callbacks:
                applies = callbacks["when"](*self._private(sources, drawn))
                if _asks(applies):
                    applies = yield from self._answered(applies, runs, all_extra=True)
                if not applies:
                    raise Skip("`when` was false")
            if "follow" in callbacks:
                stage = "follow"
                result = callbacks["follow"](*self._private(sources, drawn))
                if isinstance(result, Generator):
                    result = yield from self._answered(result, runs)
                    result = () if result is None else result
                if cases := self._cases(result):
                    self._extend(runs, (yield cases))
                if len(runs) == len(sources):
                    raise Skip("`follow` gave no case")
            stage = "expect"
            if type(expect := self.relation.expect) is Same and expect._is_pure:
                answer = expect(*runs)
            else:
                answer = callbacks["expect"](*self._private(runs, drawn))
                if _asks(answer):
                    answer = yield from self._answered(answer, runs)
            comparison = as_comparison(answer, "`expect`")
        except _FollowUpFailed:
            return self._after_error(runs, drawn)
        except Skip as skip:
            kind = NoFollowUp if stage == "follow" and len(runs) == len(sources) else Comparison
            return self._trial(Status.vacuous, runs, drawn, kind(False, str(skip)))
        except UnsatisfiedAssumption:
            return self._trial(Status.vacuous, runs, drawn, Comparison(False, "assume() was false"))
        except UnknownArgument as error:
            raise self._no_such_argument("reads", error.args[0]) from None
        except BaseException as error:
            if ends_the_check(error):
                raise
            failure = Failure.of(error)
            if stage == "expect" and _is_failed_assertion(error):
                found = Comparison(False, failure.message.strip() or "an assertion failed")
                return self._trial(Status.violated, runs, drawn, found, failure)
            if stage == "when" and any(run.error for run in sources):  # it needs their outputs
                return self._trial(Status.vacuous, runs, drawn, Comparison(False, _NO_OUTPUT))
            return self._trial(Status.broken, runs, drawn, error=failure)
        status = Status.held if comparison.holds else Status.violated
        return self._trial(status, runs, drawn, comparison)

    def run(self, runner: Runs, cases: list[Case], drawn: Mapping[str, Any] | Failure) -> Trial:
        return runner.isolated(lambda: drive(self.steps(runner.run(cases), drawn), runner))

    def __call__(
        self, trial: Trial, function: Any, inputs: Mapping[str, Any], parameters: Mapping[str, Any]
    ) -> Trial:
        """`Trial.replay`."""
        examiner = self
        if function is not None:
            bare = Callee(function)
            fixtures = {k: v for k, v in self.subject.given.items() if k in bare.parameters}
            examiner = attrs.evolve(self, subject=_Stand(function, fixtures, self.subject))
        wanted = self.relation.draw or {}
        drawn = {**trial.parameters, **parameters}
        if drawn.keys() | {AS_GIVEN} != wanted.keys() | {AS_GIVEN}:
            raise UsageError(
                f"relation {self.relation.name!r} draws {list(wanted)}, but this replay has "
                f"{list(drawn)}. Give them as replay(parameters={{...}})."
            )
        if parameters and fitter_of(self.relation):
            drawn[AS_GIVEN] = True
        cases = [run._case for run in trial.runs[: trial.sources]]
        (cases[0],) = self._cases(cases[0].but(**inputs))
        # The executor may be shut down by now, and one trial gains nothing from it.
        options = attrs.evolve(self.options, executor=None, workers=self.options.workers and 1)
        watches = watch_arguments([self.relation])
        with Runner(examiner.subject, options, watches_arguments=watches) as runner, test_context():
            return examiner.run(runner, cases, drawn)

    def parameters_used(self, trial: Trial) -> Mapping[str, Any]:
        """Return a trial's parameters as they ran, which is after any fitting to its source."""
        fitter, drawn = fitter_of(self.relation), trial.parameters
        if fitter is None:
            return drawn
        if AS_GIVEN in drawn or len(trial.runs) == trial.sources:
            return {name: value for name, value in drawn.items() if name != AS_GIVEN}
        sources, copies = self._private(trial.runs[: trial.sources], drawn)
        return {**drawn, **fitter(*sources, copies)}

    def _answered(
        self, asker: Generator[Any, Any, Any], runs: list[Run], *, all_extra: bool = False
    ) -> Asking[Any]:
        """Run the cases that a callback yields, add them to `runs`, and return what it returns."""
        reply: Any = None
        stages = 0
        while True:
            try:
                wanted = asker.send(reply if _takes_reply(asker) else None)
            except StopIteration as end:
                return end.value
            cases = [extra(case) if all_extra else case for case in self._cases(wanted)]
            stages += not all(case._is_extra for case in cases)
            if stages > _MOST_STAGES:
                raise OverflowError(
                    f"the relation yielded {_MOST_STAGES:,} times, the limit for one trial. "
                    "Does it wait for an end that never comes, as paging does if it is ignored?"
                )
            if self._copies:  # the generator may go on to change what it put in a case
                memo: dict[int, Any] = {}
                cases = [self._copy_case(case, memo) for case in cases]
            done = (yield cases) if cases else []
            self._extend(runs, done)
            copies = self._private(done, {})[0]
            reply = copies[0] if isinstance(wanted, Case) else copies

    def _extend(self, runs: list[Run], follow_ups: list[Run]) -> None:
        """Add the runs that a trial shows, and end the trial if one of them raised."""
        has_failed = False
        for run in follow_ups:
            has_failed |= run.error is not None and not self._is_judged(run.error)
            if run.error is not None or not run._case._is_extra:
                runs.append(run)
        if has_failed:
            raise _FollowUpFailed

    def _is_judged(self, error: Failure) -> bool:
        """Return whether the relation itself judges a run with this error."""
        if isinstance(error, Rejected | Lost):
            return False
        is_invalid = isinstance(error, Invalid)
        return any(policy.judges_error(error, is_invalid) for policy in self.relation.policies)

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
        if not self._copies:
            return runs, drawn
        memo: dict[int, Any] = {}
        copies = [run if _is_atomic(run) else self._copy(run, memo) for run in runs]
        return copies, drawn and {name: copied(value, memo) for name, value in drawn.items()}

    def _copy_case(self, case: Case, memo: dict[int, Any]) -> Case:
        for shared in [*case._fixed.values(), *map(case._inputs.get, self.options.uncopied)]:
            memo[id(shared)] = shared
        inputs = {name: copied(value, memo) for name, value in case._inputs.items()}
        return case._with(inputs, is_extra=case._is_extra)

    def _copy(self, run: Run, memo: dict[int, Any]) -> Run:
        case = self._copy_case(run._case, memo)
        # A copy would break `is` and `==` on such an output, so use the original while it lasts.
        if run._original is not None and fingerprint(run._original[0]) == run._original[1]:
            return Run(case, run._original[0], changed=run.changed)
        return Run(case, copied(run.output, memo), run.error, changed=run.changed)

    def _after_error(self, runs: list[Run], drawn: Mapping[str, Any]) -> Trial:
        errors = [(at, run.error) for at, run in enumerate(runs) if run.error is not None]
        for _, error in errors:
            if not isinstance(error, Rejected | Invalid) and not self._is_judged(error):
                return self._trial(Status.crashed, runs, drawn, error=error)
        at, error = next(pair for pair in errors if not self._is_judged(pair[1]))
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


class _Stand(Callee):
    """Stands in for another subject in a replay, and so answers to that one's argument names."""

    def __init__(self, function: Any, given: Mapping[str, Any], other: Callee) -> None:
        super().__init__(function, given)
        self._other = other

    def unknown(self, names: Iterable[str]) -> list[str]:
        return self._other.unknown(names)


def _is_failed_assertion(error: BaseException) -> bool:
    return isinstance(error, AssertionError) or is_a(error, "_pytest.outcomes", "Failed")


def _asks(answer: Any) -> bool:
    """Whether a callback is a generator function. A generator expression lacks its `all()`."""
    return type(answer) is GeneratorType and answer.gi_code.co_name != "<genexpr>"


def _takes_reply(stages: Any) -> bool:
    """False within `yield from cases`, as a list's iterator cannot be sent anything."""
    inner = getattr(stages, "gi_yieldfrom", None)
    return hasattr(stages, "send") if inner is None else _takes_reply(inner)


def _is_atomic(run: Run) -> bool:
    return type(run.output) in ATOMS and run._case._is_atomic


def answer_of(result: Asking[T] | T) -> Asking[T]:
    """Return what a method gave, which is a generator only if it needs calls of the subject."""
    if isinstance(result, Generator):
        return (yield from result)
    return result


def drive(asker: Asking[T], runner: Runs) -> T:
    """Run the cases that a generator yields, and return what it returns."""
    reply: Any = None
    while True:
        try:
            cases = asker.send(reply)
        except StopIteration as end:
            return end.value  # type: ignore[no-any-return]
        reply = runner.run(cases)

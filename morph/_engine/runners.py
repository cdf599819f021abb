"""Turn cases into runs, wherever the engine's options say that they should run."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from morph._base.errors import UsageError
from morph._core.case import Case, Failure, Run, Watched
from morph._engine.budget import Budget
from morph._engine.callee import Callee
from morph._engine.calling import Caller, Inputs, Lost, Outcome, Reset, Traced
from morph._engine.options import Options
from morph._values.copying import fingerprint

if TYPE_CHECKING:
    from morph._process.confinement import Confinement

T = TypeVar("T")

_MEMO_BYTES = 256 * 2**20
_COST_OF_A_LOST_CALL = 100


class Runs(Protocol):
    def run(self, cases: list[Case]) -> list[Run]: ...

    def isolated(self, trial: Callable[[], T]) -> T: ...


class Runner:
    """Runs cases on the subject, or on the function that a case names."""

    def __init__(
        self,
        subject: Callee,
        options: Options,
        deadline: float | None = None,
        *,
        watches_arguments: bool = False,
        confinement: Confinement | None = None,
        most_calls: int | None = None,
    ) -> None:
        self.budget = Budget(most_calls)
        self._watches_arguments = watches_arguments
        self._callers: dict[int, Caller] = {}
        self._options = options
        self._host = subject.host
        self._is_tracing = False
        # Then nothing is shared between trials, or remembered.
        self.keeps_state = options.reset is not None or subject.host.around_trial is not None
        self._deadline = min(filter(None, (deadline, options.timeout)), default=None)
        self._main = self._callers[id(None)] = self._caller(subject, options.batch)
        self._main.reset = options.reset
        self.remote: Any = None
        self.lanes = 1
        if options.workers or options.timeout or options.executor is not None or confinement:
            from morph._engine.remote import Remote

            self.remote = Remote(options, confinement, self.budget.spend)
            self.lanes = self.remote.lanes
        else:
            self._main.before_repeats = self.budget.spend
        # How many cases it takes to keep everything busy.
        self.width = self.lanes * (options.batch or options.concurrency)

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self.remote is not None:
            self.remote.close(gently=kind is None)
        for caller in self._callers.values():
            caller.close()

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Have each run within this say which branches it took."""
        self._is_tracing = True
        try:
            yield
        finally:
            self._is_tracing = False

    def isolated(self, trial: Callable[[], T]) -> T:
        """Run a trial after `reset`, and within the test case's set-up for an example."""

        def after_reset() -> T:
            if self._options.reset is not None and (error := self._reset()):
                raise UsageError(f"Engine(reset=...) raised {error}") from error.exception
            return trial()

        around = self._host.around_trial
        return after_reset() if around is None else around(after_reset)

    def _reset(self) -> Failure | None:
        call = self._main.call if self.remote is None else partial(self.remote.call, self._main)
        return call([Reset()])[0][1]

    def run(self, cases: list[Case]) -> list[Run]:
        if self.keeps_state and len(cases) > 1:  # in their order, whichever function they are for
            return [run for case in cases for run in self.run([case])]
        if len(cases) == 1 and cases[0].subject is None:
            return [Run(cases[0], *self._call(self._main, [cases[0]._inputs])[0])]
        groups: dict[int, list[Inputs]] = {}
        for case in cases:
            groups.setdefault(id(case.subject), []).append(case._inputs)
            if id(case.subject) not in self._callers:
                other = Callee(case.subject, host=self._host)
                self._callers[id(case.subject)] = self._caller(other, None)
        done = {key: iter(self._call(self._callers[key], group)) for key, group in groups.items()}
        return [Run(case, *next(done[id(case.subject)])) for case in cases]

    def _caller(self, subject: Callee, batch: int | None) -> Caller:
        options = self._options
        return Caller(
            subject,
            options.invalid,
            options.uncopied,
            batch,
            options.concurrency,
            self._deadline,
            self._watches_arguments,
        )

    def _call(self, caller: Caller, cases: list[Inputs]) -> list[Outcome]:
        self.budget.spend(len(cases) if caller.batch is None else -(-len(cases) // caller.batch))
        if self._is_tracing:
            cases = [inputs if type(inputs) is Watched else Traced(inputs) for inputs in cases]
        if self.remote is None:
            return caller.call(cases)
        return self.remote.call(caller, cases)  # type: ignore[no-any-return]


class Memo:
    """Remembers runs, so that shrinking repeats no call, and counts what the rest cost."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self._runs: dict[Any, Run] = {}
        self._bytes = 0
        self.enabled = True
        self.cost = 0

    @contextmanager
    def afresh(self) -> Iterator[None]:
        was_enabled, self.enabled = self.enabled, False
        try:
            yield
        finally:
            self.enabled = was_enabled

    def isolated(self, trial: Callable[[], T]) -> T:
        return self.runner.isolated(trial)

    def run(self, cases: list[Case]) -> list[Run]:
        is_enabled = self.enabled and not self.runner.keeps_state
        keys = [(is_enabled and not case._is_extra and _key(case)) or object() for case in cases]
        runs = {key: self._runs[key] for key in keys if key in self._runs}
        fresh = {key: case for key, case in zip(keys, cases, strict=True) if key not in runs}
        for key, run in zip(fresh, self.runner.run(list(fresh.values())), strict=True):
            runs[key] = run
            if isinstance(run.error, Lost):
                self.cost += _COST_OF_A_LOST_CALL
            elif not run._case._is_extra:
                self.cost += 1
            if isinstance(key, tuple):
                self._keep(key, run)
        return [runs[key] for key in keys]

    def remember(self, run: Run) -> None:
        if key := _key(run._case):
            self._keep(key, run)

    def _keep(self, key: Any, run: Run) -> None:
        self._runs[key] = run
        values = itertools.chain([run.output], run.inputs.values())
        self._bytes += sum(map(_size, values))
        if self._bytes > _MEMO_BYTES:
            self._runs, self._bytes = {key: run}, 0


def _size(value: Any) -> int:
    size = getattr(value, "nbytes", None)
    return size if isinstance(size, int) else sys.getsizeof(value)


def _key(case: Case) -> tuple[int, bytes] | None:
    mark = fingerprint(case._inputs)
    return None if mark is None else (id(case.subject), mark)

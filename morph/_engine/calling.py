"""Call one subject in this process: plainly, in batches, or on an event loop."""

from __future__ import annotations

import functools
import sys
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import attrs

from morph._base.errors import Skip, UsageError
from morph._core.case import Failure, Watched
from morph._core.subject import in_session
from morph._engine.callee import Callee
from morph._engine.coverage import Branch, Tracer, tracer_for
from morph._engine.float_range import raising_out_of_range
from morph._process.guard import Guard
from morph._values.copying import MAX_YIELDED, clone, copied, drained, fingerprint
from morph._values.describe import describe
from morph._values.kinds import ATOMS, compares_by_identity, is_a, is_array
from morph._values.model import family_of
from morph._values.replicas import attributes
from morph._values.walk import are_equal

# The fields of a `Run` after its case: output, error, original and maybe changes and branches.
Outcome = tuple[Any, Failure | None, *tuple[Any, ...]]
Inputs = Mapping[str, Any]

_SHARED_DEPTH = 4


class Traced(dict[str, Any]):
    """The inputs of a call whose branches are wanted."""


class Reset(dict[str, Any]):
    """Stands for the inputs of a call of `Engine(reset=)`, which runs where the subject does."""


class Rejected(Failure):
    """The subject called `assume` or raised `Skip`."""


class Invalid(Failure):
    """The subject raised an exception that the user declared to mean invalid input."""


class Lost(Failure):
    """The call timed out or killed its process."""


class Stopped(Lost):
    """The guard ended the call. The message is the attempt, such as "change /etc/hosts"."""


def timed_out(seconds: float, hint: str = "") -> Outcome:
    return None, Lost("TimeoutError", f"the subject timed out after {seconds:g} s{hint}"), None


def ends_the_check(error: BaseException) -> bool:
    """Whether this is no fault of the code that raised it: Ctrl-C, misuse, or a skipped test."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(ends_the_check, error.exceptions))
    if _is_alarm(error):
        return True
    if isinstance(error, UsageError) or is_a(error, "unittest", "SkipTest"):
        return True
    if is_a(error, "_pytest.outcomes", "Exit"):
        return True
    is_fault = isinstance(error, Exception | SystemExit) or is_a(error, "asyncio", "CancelledError")
    # These two come from pytest.fail, and from a panic in a Rust extension.
    return not is_fault and type(error).__name__ not in ("Failed", "PanicException")


def skips_the_test(error: BaseException) -> bool:
    """Return whether this asks the test runner to report a skip or an expected failure."""
    is_unittest = is_a(error, "unittest", "SkipTest")
    return is_unittest or is_a(error, "_pytest.outcomes", "Skipped", "XFailed")


def _is_alarm(error: BaseException) -> bool:
    """Return whether pytest-timeout raised this, in whatever code happened to run."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__") == "pytest_timeout" for frame, _ in frames)


@attrs.define
class Caller:
    """Gives each call its own copy of the inputs, and keeps a copy of the output."""

    subject: Callee
    invalid: tuple[type[BaseException], ...] = ()
    uncopied: tuple[str, ...] = ()
    batch: int | None = None
    concurrency: int = 1
    # A call that takes longer has crashed. Only a worker's parent can cut it short.
    deadline: float | None = None
    # Whether to note what each call leaves in its arguments.
    watches_arguments: bool = False
    reset: Callable[[], Any] | None = None
    # Is told how many calls are added to find the input at fault in a batch.
    before_repeats: Callable[[int], None] | None = None
    _tracer: Tracer | None = attrs.field(init=False, default=None)
    _loop: Any = attrs.field(init=False, default=None)
    _loop_in_use: ExitStack = attrs.field(init=False, factory=ExitStack)
    _session: ExitStack | None = attrs.field(init=False, default=None)

    def open(self) -> None:
        """Begin the subject's session in this process, unless that is done."""
        if self._session is None:
            session = ExitStack()
            session.enter_context(in_session(self.subject.function))
            self._session = session

    def call(self, cases: list[Inputs]) -> list[Outcome]:
        if self._session is None:
            self.open()
        if self.batch is not None and type(cases[0]) is not Reset:
            starts = range(0, len(cases), self.batch)
            batches = [cases[at : at + self.batch] for at in starts]
            return [outcome for batch in batches for outcome in self._call_batch(batch)]
        if Guard.is_kept_by_kernel:
            return self._call_watched(cases)
        return self._call_each(cases)

    def _call_watched(self, cases: list[Inputs]) -> list[Outcome]:
        """Make the calls in a confined process, and tell the guard what the kernel refused."""
        Guard.refused_by_kernel()  # forget what came before
        outcomes = self._call_each(cases)
        for error in (outcome[1] for outcome in outcomes):
            Guard.note(Guard.refused_by_kernel(error.exception if error else None))
        return outcomes

    def _call_each(self, cases: list[Inputs]) -> list[Outcome]:
        outcomes = [self._start(inputs) for inputs in cases]
        for outcome in outcomes:
            if type(outcome) is not tuple:
                return self._finish(outcomes)
        return outcomes

    def close(self) -> None:
        if self._session is not None:
            session, self._session = self._session, None
            session.close()
        self._loop_in_use.close()
        self._loop = None

    def _copied(self, inputs: Inputs) -> dict[str, Any]:
        memo: dict[int, Any] = {}
        copies = dict(inputs)
        for name, value in inputs.items():
            if type(value) not in ATOMS and name not in self.uncopied:
                try:
                    copies[name] = clone(value, memo)
                except UsageError:  # it names its own cause, which `uncopied` would not mend
                    raise
                except Exception as error:
                    raise UsageError(
                        f"the argument {name!r} = {describe(value, 80)} cannot be copied "
                        f"({error}). If {self.subject.name} leaves it unchanged, pass it as it "
                        f"is with morph.Engine(uncopied={name!r})."
                    ) from None
        return copies

    def _start(self, inputs: Inputs) -> Any:
        """The outcome or, for an async subject, a coroutine that will give it."""
        if type(inputs) is Traced:
            self._tracer = self._tracer or tracer_for(self.subject.function)
            reached: set[Branch] = set()
            outcome = self._called(inputs, functools.partial(self._traced, reached))
            if type(outcome) is not tuple:
                return outcome
            return (*outcome[:3], outcome[3] if outcome[3:] else {}, frozenset(reached))
        if type(inputs) is Watched:
            watched = functools.partial(raising_out_of_range, self.subject.function)
            return self._called(inputs, watched)
        if type(inputs) is Reset:
            return self._called(inputs, lambda *_, **__: self.reset())  # type: ignore[misc]
        return self._called(inputs, self.subject.function)

    def _traced(self, reached: set[Branch], /, *positional: Any, **named: Any) -> Any:
        assert self._tracer is not None
        with self._tracer.tracing() as branches:
            try:
                return drained(self.subject.function(*positional, **named))
            finally:
                reached |= branches

    def _called(self, inputs: Inputs, function: Callable[..., Any]) -> Any:
        copies = self._copied(inputs)
        positional, named = self.subject.arguments(copies)
        started = time.perf_counter()
        try:
            output = function(*positional, **named)
            if type(output) not in ATOMS and isinstance(output, Awaitable | AsyncIterator):
                return self._awaited(output, inputs, copies)
            return self._returned(output, inputs, copies, started)
        except BaseException as error:
            return self._raised(error)

    async def _awaited(self, pending: Any, inputs: Inputs, copies: Inputs) -> Outcome:
        started = time.perf_counter()
        try:
            if not isinstance(pending, AsyncIterator):
                return self._returned(await pending, inputs, copies, started)
            items = []
            async for item in pending:
                items.append(copied(item))
                if len(items) > MAX_YIELDED:
                    raise OverflowError(f"the output yields more than {MAX_YIELDED:,} items.")
            return self._returned(items, inputs, copies, started)
        except BaseException as error:
            if is_a(error, "asyncio", "CancelledError"):
                task = sys.modules["asyncio"].current_task()
                if task.cancelling():
                    raise
            return self._raised(error)

    def _finish(self, outcomes: list[Any]) -> list[Outcome]:
        from morph._engine.loop import gathered, shared_loop

        run_async = self.subject.host.run_async
        if run_async is None:
            self._loop = self._loop or self._loop_in_use.enter_context(shared_loop())
            run_async = self._loop.run
        waiting = [outcome for outcome in outcomes if type(outcome) is not tuple]
        done = iter(run_async(gathered(waiting, self.concurrency)))
        return [outcome if type(outcome) is tuple else next(done) for outcome in outcomes]

    def _returned(self, output: Any, inputs: Inputs, copies: Inputs, started: float) -> Outcome:
        original = None
        if type(output) not in ATOMS:
            output = drained(output)
            shared = [*self.subject.given.values(), *map(inputs.get, self.uncopied)]
            memo = {id(value): value for value in shared if not _is_buffer(value)}
            for value in _shared_parts(output, memo, _SHARED_DEPTH):
                memo[id(value)] = _as_it_is_now(value)
            returned, output = output, copied(output, memo)
            is_copy = output is not returned
            if is_copy and _needs_identity(returned, memo) and (mark := fingerprint(returned)):
                original = returned, mark
        is_late = self.deadline and time.perf_counter() - started > self.deadline
        if self.deadline and is_late and not isinstance(inputs, Traced | Reset):
            return timed_out(self.deadline)
        if self.watches_arguments:
            return output, None, original, _changes(inputs, copies)
        return output, None, original

    def _raised(self, error: BaseException) -> Outcome:
        if ends_the_check(error):
            raise error
        if is_a(error, "hypothesis.errors", "InvalidState"):
            raise UsageError(
                f"{self.subject.name} got a value that works only while Hypothesis draws it, as "
                f"those of st.functions() do ({error}). Use st.sampled_from([...]) of functions."
            ) from None
        if is_a(error, "hypothesis.errors", "UnsatisfiedAssumption"):
            return None, Rejected("assume", "assume() was false"), None
        kind = Rejected if isinstance(error, Skip) else Failure
        return None, (Invalid if isinstance(error, self.invalid) else kind).of(error), None

    def _call_batch(self, cases: list[Inputs]) -> list[Outcome]:
        names = dict.fromkeys(name for inputs in cases for name in inputs)
        copies = [self._copied(inputs) for inputs in cases]
        columns = {
            name: [inputs.get(name, self.subject.fixed.get(name)) for inputs in copies]
            for name in names
        }
        if Watched in map(type, cases):
            columns = Watched(columns)
        whole = attrs.evolve(self, batch=None, uncopied=tuple(names))
        whole._loop, whole._session = self._loop, self._session
        whole._loop_in_use = self._loop_in_use
        outputs, error, *_ = whole.call([columns])[0]
        self._loop = whole._loop
        if error is None:
            return [(output, None, None) for output in self._rows(outputs, len(cases))]
        if len(cases) == 1:
            return [(None, error, None)]
        if self.before_repeats is not None:
            self.before_repeats(2)
        half = len(cases) // 2
        outcomes = self._call_batch(cases[:half]) + self._call_batch(cases[half:])
        if not isinstance(error, Lost) and all(outcome[1] is None for outcome in outcomes):
            text = f"{error.message}\n(only in a batch of {len(cases)} that starts with this input)"
            outcomes[0] = None, Lost(error.kind, text, error.traceback), None
        return outcomes

    def _rows(self, outputs: Any, count: int) -> list[Any]:
        if is_a(outputs, "pandas", "DataFrame"):
            outputs = outputs.to_dict("records")
        sized = hasattr(outputs, "__len__") and getattr(outputs, "ndim", 1) > 0
        if not sized or isinstance(outputs, Mapping | str) or len(outputs) != count:
            raise UsageError(
                f"with Engine(batch=...), {self.subject} gets a list for each argument and must "
                f"return one output per item. For {count} it returned {describe(outputs, 80)}."
            )
        return list(outputs)


def _changes(before: Inputs, after: Inputs) -> dict[str, Any]:
    """Return a copy of each argument that a call changed. A private cache is no change."""
    changes = {}
    for name, value in after.items():
        if value is before[name] or isinstance(value, Iterator):
            continue
        if fingerprint(value) != fingerprint(before[name]):  # far quicker than comparing
            with suppress(Exception):  # a value that cannot be compared shows no change
                if not are_equal(_shown_by(before[name]), _shown_by(value)):
                    changes[name] = copied(_shown_by(value))
    return changes


def _shown_by(value: Any) -> Any:
    """Return a value, or its public attributes if it is an object without `==`."""
    if family_of(value) is not None or not compares_by_identity(value):
        return value
    return {name: part for name, part in attributes(value).items() if not name.startswith("_")}


def _shared_parts(output: Any, shared: Collection[int], depth: int) -> Iterator[Any]:
    """Yield the fixtures and uncopied arguments that an output is, or that its containers hold."""
    if type(output) in ATOMS or not shared:
        return
    if id(output) in shared:
        yield output
    elif depth and (family := family_of(output)) is not None and not family._is_elementwise:
        for part in (family.parts(output) or {}).values():
            yield from _shared_parts(part, shared, depth - 1)


def _as_it_is_now(shared: Any) -> Any:
    """Return a copy of a fixture, so that later calls cannot change an output that holds it."""
    if hasattr(shared, "__del__"):  # a copy would release what the fixture still needs
        return shared
    twin = copied(shared)
    if twin is shared and getattr(shared, "__dict__", None) and not callable(shared):
        with suppress(TypeError):  # it holds a lock or the like, which the copy then shares
            twin = object.__new__(type(shared))
            vars(twin).update({name: copied(part) for name, part in vars(shared).items()})
    return twin


def _is_buffer(value: Any) -> bool:
    """Plain data, which an output must not share even with a fixture: the next call refills it."""
    is_table = is_a(value, "pandas", "DataFrame", "Series")
    return is_table or is_array(value) or isinstance(value, (bytearray, set))


def _needs_identity(output: Any, copies: dict[int, Any]) -> bool:
    """Whether `==` on a copy would fail for want of the very objects that were returned."""
    if len(copies) > 1 and isinstance(output, (list, tuple, dict, set, frozenset)):
        return any(compares_by_identity(twin) and id(twin) != key for key, twin in copies.items())
    return compares_by_identity(output)

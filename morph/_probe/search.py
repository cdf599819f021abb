"""Search a package that is imported in this process, a slice of one subject at a time.

This process never calls a subject itself. Each slice is a fork, so no subject can leave anything
behind for another, and one that hangs or dies costs only its slice.
"""

from __future__ import annotations

import functools
import gc
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from morph._code.recipes import Call
from morph._probe.examples import Recorder
from morph._probe.exploring import Explorer, StateT
from morph._probe.guessing import read_sources
from morph._probe.interruption import child_is_told
from morph._probe.pool import Pool
from morph._probe.subjects import Package, Subject
from morph._process.forks import in_forks

GRACE = 15.0  # seconds that a fork may overrun. Each call in it has a limit of its own.
_MOST_GIVEN = 80
_WINDING_UP = 10.0  # seconds. An interrupted search goes on as the end of one of this length.
_BATCH = 6  # docstrings that one fork reads

T = TypeVar("T")
Job = tuple[Callable[[], T], float]  # with its seconds
Recorded = dict[str, dict[str, Call]]  # by the name of the subject, and by their code


@dataclass(frozen=True)
class Limits:
    """What a search may spend, and where it starts."""

    seconds: float
    seed: int
    workers: int
    tests: str | None = None


@dataclass(frozen=True)
class Slice:
    """One turn of one subject."""

    name: str
    calls: int
    seconds: float


class Search(Generic[StateT]):
    """Holds what is known of each subject. A tool's subclass chooses the slices and the oracle."""

    state_class: type[StateT]

    def __init__(
        self,
        package: Package,
        chosen: Sequence[Subject],
        limits: Limits,
        on_progress: Callable[[str], None],
    ) -> None:
        self.package, self.chosen, self.limits = package, chosen, limits
        self.states = {name: self.state_class() for name in package.subjects}
        self.pool = Pool()
        self.remarks: list[str] = []
        self.is_interrupted = False
        self._read: set[Subject] = set()  # whose docstrings have been run
        self._on_progress = on_progress
        self._began = time.monotonic()

    def left(self, share: float) -> float:
        """Return the seconds until this share of the time is used."""
        return self._began + share * self.limits.seconds - time.monotonic()

    def set_clock(self, share: float) -> None:
        """Go on as if exactly this share of the time were used."""
        self._began = time.monotonic() - share * self.limits.seconds

    def forks(self, label: str, jobs: Iterable[Job[T]]) -> list[T | None]:
        """Run jobs in forks. The results keep their order, so that a seed repeats a search."""
        results = {}
        for number, result in in_forks(jobs, self.limits.workers, self._note_error):
            results[number] = result
            self._on_progress(label)
            if not self.is_interrupted and child_is_told():
                self._wind_up()
        return [results[number] for number in sorted(results)]

    def _wind_up(self) -> None:
        """Leave time only to examine what has failed so far."""
        self.is_interrupted = True
        self.remarks.append("The search was interrupted. These are its findings so far.")
        self.limits = replace(self.limits, seconds=min(self.limits.seconds, _WINDING_UP))
        self.set_clock(0.9)

    def _note_error(self, error: str) -> None:
        self.remarks.append(f"A part of the search was lost to an unexpected {error}.")

    def explorer(self, name: str) -> Explorer[StateT]:
        """Return what makes the calls of a subject, in the fork of one slice."""
        subject, state = self.package.subjects[name], self.states[name]
        return Explorer(subject, self.package, self.pool, state, str(self.limits.seed))

    def read_examples(self) -> None:
        """Give each subject the calls that tests, docstrings and manuals make of it."""
        read_sources(self.package)
        for subject in self.chosen:
            if self.left(0.08) > 0:
                self.explorer(subject.name)  # which fills caches that all forks then share
        gc.freeze()  # or the collector in each fork would copy the whole heap
        found = self.forks("reading examples", self._example_jobs())
        if (tests := self.limits.tests) and not found[0]:
            self.remarks.append(no_call_from(tests))
        self._keep_examples(found)

    def read_docs(self, subjects: Sequence[Subject]) -> None:
        """Read the docstrings of subjects for which `read_examples` had no time."""
        if unread := [subject for subject in subjects if subject not in self._read]:
            self._keep_examples(self.forks("reading examples", [self._doc_job(unread)]))

    def _doc_job(self, subjects: Sequence[Subject]) -> Job[Recorded]:
        self._read.update(subjects)
        return functools.partial(_recorded, self.package, Recorder.read_doc, subjects), GRACE

    def _keep_examples(self, found: Sequence[Recorded | None]) -> None:
        for recorded in filter(None, found):
            for name, calls in recorded.items():
                given = self.states[name].given
                given += list(calls.values())[: _MOST_GIVEN - len(given)]

    def _example_jobs(self) -> Iterator[Job[Recorded]]:
        package, seconds = self.package, self.limits.seconds / 4

        def job(read: Callable[[Recorder, T], None], things: Sequence[T]) -> Callable[[], Recorded]:
            return functools.partial(_recorded, package, read, things)

        if self.limits.tests:
            run_tests = functools.partial(Recorder.run_tests, seconds=seconds)
            yield job(run_tests, [self.limits.tests]), seconds + GRACE
        # The example of another subject may end its fork, which must not cost those of the target.
        chosen = set(self.chosen)
        for subjects in (
            self.chosen,
            [other for other in package.subjects.values() if other not in chosen],
        ):
            for start in range(0, len(subjects), _BATCH):
                if self.left(0.25) > 0:
                    yield self._doc_job(subjects[start : start + _BATCH])
        for start in range(0, len(package.modules), _BATCH):
            if self.left(0.3) > 0:
                yield job(Recorder.read_module_doc, package.modules[start : start + _BATCH]), 4
        yield job(Recorder.read_manuals, [max(self.left(0.3), 1)]), seconds + GRACE

    def run_slices(self, slices: Iterable[Slice]) -> None:
        """Give subjects their turns. What these yield, later turns can use as input."""
        names = []

        def jobs() -> Iterator[Job[StateT]]:
            for turn in slices:
                names.append(turn.name)
                yield functools.partial(self._explored, turn), turn.seconds + GRACE

        states = self.forks("searching", jobs())
        for name, state in zip(names, states, strict=True):
            if state is None:
                state = self.states[name]
                state.level, state.slices = state.level + 1, state.slices + 1
                state.spent += 1
                state.is_stopped, state.was_lost = state.level > 5, True
                state.problem = "it did not return, or its process died"
            self.states[name] = state
            self.pool.update(state.offers)

    def _explored(self, turn: Slice) -> StateT:
        began = time.monotonic()
        state = self.explorer(turn.name).explore(turn.calls, turn.seconds)
        state.spent += time.monotonic() - began
        return state


def no_call_from(tests: str) -> str:
    """Return the remark that some tests gave the search no input."""
    return f"The tests in {tests} gave no call. Does pytest run them here?"


def _recorded(
    package: Package, read: Callable[[Recorder, T], None], things: Sequence[T]
) -> Recorded:
    recorder = Recorder(package)
    for thing in things:
        read(recorder, thing)
    return dict(recorder.calls)

"""The process that imports a package, and shares the time among its subjects.

It never calls a subject itself. Each slice of work is a fork, so no subject can leave anything
behind for another, and one that hangs or dies costs only its slice.
"""

from __future__ import annotations

import functools
import gc
import json
import os
import statistics
import sys
import time
import traceback
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._discovery.findings import Finding, listed
from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.exploring import Explorer
from morph._discovery.scanning.history import order_dependence
from morph._discovery.scanning.judging import Judge, is_suspicious
from morph._discovery.scanning.state import State, Tally
from morph._probe.examples import Recorder
from morph._probe.guessing import Pool, read_sources
from morph._probe.recipes import is_guess, named
from morph._probe.subjects import Package, Subject, walk_package
from morph._probe.target import Target
from morph._process.forks import Guard, attempt, in_fork, in_forks
from morph._values.describe import plural

_CALLS = 100  # in a slice, for each unit of a subject's weight
_SEARCH_SHARE = 0.78  # of the time; the rest goes to judging
_LEAST_SLICE = 0.15  # seconds. A fork and its results cost about a fifth of that.
_GRACE = 15.0  # seconds that a fork may overrun. Each call in it has a limit of its own.
_TRIES_PER_CAUSE = 3
_TRIES_TO_START = 5  # slices; each has more objects to choose from

Send = Callable[..., None]


class Search:
    def __init__(
        self, package: Package, chosen: Sequence[Subject], job: dict[str, Any], send: Send
    ) -> None:
        self.package, self.chosen, self.job, self.send = package, chosen, job, send
        self.states = {name: State() for name in package.subjects}
        self.pool = Pool()
        self.remarks: list[str] = []
        self.lost: set[str] = set()  # subjects that cost a slice its process
        self.began = time.monotonic()

    def left(self, share: float) -> float:
        """Return the seconds until this share of the time is used."""
        return float(self.began + share * self.job["seconds"] - time.monotonic())

    def forks(self, label: str, jobs: Iterator[tuple[Any, float]]) -> list[Any]:
        """Return the results in the order of the jobs, so that a seed repeats a search."""
        results = {}
        for number, result in in_forks(jobs, self.job["workers"], self.note_error):
            results[number] = result
            self.send(progress=label)
        return [results[number] for number in sorted(results)]

    def note_error(self, error: str) -> None:
        self.remarks.append(f"A part of the search was lost to an unexpected {error}.")

    def explorer(self, name: str) -> Explorer:
        subject, state = self.package.subjects[name], self.states[name]
        return Explorer(subject, self.package, self.pool, state, str(self.job["seed"]))

    def read_examples(self) -> None:
        read_sources(self.package)
        for subject in self.chosen:
            if self.left(0.08) > 0:
                self.explorer(subject.name)  # which fills caches that all forks then share
        gc.freeze()  # or the collector in each fork would copy the whole heap
        package, tests, seconds = self.package, self.job["tests"], self.job["seconds"] / 4

        def recorded(work: Callable[[Recorder, Any], Any], things: Sequence[Any]) -> Any:
            recorder = Recorder(package)
            for thing in things:
                work(recorder, thing)
            return dict(recorder.calls)

        def jobs() -> Iterator[tuple[Any, float]]:
            job = functools.partial(functools.partial, recorded)
            if tests:
                yield job(lambda one, path: one.run_tests(path, seconds), [tests]), seconds + _GRACE
            for subjects in _batches(
                sorted(package.subjects.values(), key=lambda one: one not in self.chosen), 6
            ):
                if self.left(0.25) > 0:
                    yield job(Recorder.read_doc, subjects), _GRACE
            for modules in _batches(package.modules, 6):
                if self.left(0.3) > 0:
                    yield (
                        job(
                            lambda one, module: one.read(module.__doc__ or "", vars(module)),
                            modules,
                        ),
                        4,
                    )
            yield job(Recorder.read_manuals, [max(self.left(0.3), 1)]), seconds + _GRACE

        found = self.forks("reading examples", jobs())
        if tests and not found[0]:
            self.remarks.append(f"The tests in {tests} gave no call. Does pytest run them here?")
        for calls in filter(None, found):
            for name, given in calls.items():
                self.states[name].given += list(given.values())[: 80 - len(self.states[name].given)]

    def explore(self) -> None:
        """Go round the subjects. What one round yields, the next can use as input."""
        makers = [
            one
            for one in self.package.subjects.values()
            if one.is_class or self.states[one.name].given
        ]
        first = sorted(
            (one for one in self.chosen if one in makers), key=lambda one: not one.is_class
        )
        self.round(first)
        if not all(map(self.is_tried, self.chosen)):  # the rest of the package may supply input
            self.round([one for one in makers if one.is_class and one not in first])
        self.round([one for one in self.chosen if one not in first])
        while self.left(_SEARCH_SHARE) > 0 and (
            active := list(filter(self.is_active, self.chosen))
        ):
            # A subject that has overrun its share waits until the others have caught up.
            spent = [self.states[one.name].spent / self.weight(one) for one in active]
            most = 2 * statistics.median(spent)
            due = [one for one, used in zip(active, spent, strict=True) if used <= most]
            self.round(sorted(due, key=self.weight, reverse=True))

    def weight(self, subject: Subject) -> float:
        state = self.states[subject.name]
        if not state.slices or not state.examples:
            return 3 if _is_rich(subject) else 1
        weight = state.weight * (2 if state.idle < _CALLS else 1)
        if subject.is_class:
            return weight if _is_rich(subject) else min(weight, 0.5)
        return min(weight, 2)  # its objects are put to their laws only in passing

    def is_active(self, subject: Subject) -> bool:
        state = self.states[subject.name]
        if state.is_stopped or not state.examples:
            return not state.is_stopped and state.slices < _TRIES_TO_START
        has_arguments = len(subject.parameters) > subject.is_method
        return bool(state.idle < self.job["enough"] / (1 if has_arguments else 3))

    def round(self, subjects: Sequence[Subject]) -> None:
        everyone = {*filter(self.is_active, self.chosen), *subjects}
        total = max(sum(map(self.weight, everyone)), 1)
        share = min(self.left(_SEARCH_SHARE) * self.job["workers"] / total / 3, 0.5)

        def jobs() -> Iterator[tuple[Any, float]]:
            for subject in subjects:
                weight = self.weight(subject)
                least = _LEAST_SLICE if self.states[subject.name].slices else _LEAST_SLICE / 5
                seconds = min(max(share * weight, least), self.left(_SEARCH_SHARE))
                if seconds <= 0:
                    return
                calls = round(_CALLS * max(weight, 1))
                yield functools.partial(self.slice, subject.name, calls, seconds), seconds + _GRACE

        for subject, state in zip(subjects, self.forks("searching", jobs()), strict=False):
            if state is None:
                state = self.states[subject.name]
                state.level, state.slices = state.level + 1, state.slices + 1
                state.spent += 1
                state.is_stopped = state.level > 5
                state.problem = "it did not return, or its process died"
                self.lost.add(subject.name)
            self.states[subject.name] = state
            self.pool.update(state.offers)

    def slice(self, name: str, calls: int, seconds: float) -> State:
        began = time.monotonic()
        state = self.explorer(name).explore(calls, seconds)
        state.spent += time.monotonic() - began
        return state

    def suspicious(self) -> list[tuple[str, Law, Tally]]:
        """Return the laws that failed where they should not, a few for each cause."""
        merged: defaultdict[tuple[str, Law], Tally] = defaultdict(Tally)
        for state in self.states.values():
            for (owner, law), tally in state.tallies.items():
                total = merged[owner, law]
                is_crash = law.family.startswith("crash")
                total.held += state.returned if is_crash else tally.held
                total.failed += tally.failed
                total.results |= tally.results
                total.keep(*tally.witnesses)
        names = {
            one.name
            for one in self.chosen
            if not self.states[one.name].problem.startswith("it tried")
        }
        causes = defaultdict(list)
        for (owner, law), tally in sorted(merged.items(), key=self._promise):
            if owner in names and is_suspicious(law, tally):
                causes[law.cause(owner)].append((owner, law, tally))
        return [
            found[at]
            for at in range(_TRIES_PER_CAUSE)
            for found in causes.values()
            if at < len(found)
        ]

    @staticmethod
    def _promise(entry: tuple[tuple[str, Law], Tally]) -> tuple[bool, float]:
        (_, law), tally = entry
        return is_guess([one.call for one in tally.witnesses[:1]]), -law.weight

    def judge(self) -> list[Finding]:
        suspicious = self.suspicious()
        seconds = max(self.left(1.1) * self.job["workers"] / max(len(suspicious), 1), 0.5)

        def judged(owner: str, tally: Tally) -> Finding | None:
            for check in tally.witnesses:
                if found := Judge(self.explorer(check.subject), owner, tally, seconds).finding(
                    check
                ):
                    return found
            return None

        def jobs() -> Iterator[tuple[Any, float]]:
            for done, (owner, _, tally) in enumerate(suspicious):
                if self.left(1.2) < -3:
                    self.remarks.append(
                        f"Time ran out with {plural(len(suspicious) - done, 'failure')} unexamined."
                    )
                    return
                yield functools.partial(judged, owner, tally), 3 * seconds + _GRACE

        return list(filter(None, self.forks("examining failures", jobs())))

    def histories(self) -> list[Finding]:
        def is_unlikely(subject: Subject) -> bool:
            is_cached = hasattr(subject.thing, "cache_info")
            return not (
                self.states[subject.name].remembers or is_cached or subject.has_mutable_default
            )

        jobs = (
            (lambda name=one.name: order_dependence(self.explorer(name)), _GRACE)
            for one in sorted(filter(self.is_tried, self.chosen), key=is_unlikely)
            if self.states[one.name].examples and self.left(0.85 if is_unlikely(one) else 0.95) > 0
        )
        return list(filter(None, self.forks("trying other orders", jobs)))

    def is_tried(self, subject: Subject) -> bool:
        state = self.states[subject.name]
        return bool(state.examples or state.tallies) and not state.problem.startswith("it tried")


def _is_rich(subject: Subject) -> bool:
    """Return whether a subject is a class whose objects owe more than an exception does."""
    return subject.is_class and not issubclass(subject.thing, BaseException | Iterator)


def _batches(things: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (things[start : start + size] for start in range(0, len(things), size))


def _chosen(package: Package, name: str | None, thing: Any) -> list[Subject]:
    subjects = list(package.subjects.values())
    if name is None:
        return subjects
    if not callable(thing):
        raise UsageError(f"{name} is neither a function nor a class.")
    chosen = [
        one
        for one in subjects
        if one.thing == thing
        or (isinstance(thing, type) and one.owner and issubclass(thing, one.owner))
    ]
    if not chosen:  # it is private, or comes from elsewhere
        module = package.modules[0].__name__
        chosen = [Subject(f"{module}.{name}", thing, named(module, name))]
        package.add(chosen[0])
    package.left_out = {
        key: reason for key, reason in package.left_out.items() if f".{name}." in f"{key}."
    }
    return [one for one in chosen if one.name in package.subjects]


def search(target: Target, job: dict[str, Any], send: Send) -> None:
    thing = target.load()
    package = walk_package(target.module, lambda name: send(progress=f"importing {name}"))
    run = Search(package, _chosen(package, target.name, thing), job, send)
    send(progress="reading examples")
    run.read_examples()
    run.explore()
    findings = run.histories() + run.judge()
    untried = {
        one.name: run.states[one.name].problem for one in run.chosen if not run.is_tried(one)
    }
    if lost := [one.name for one in run.chosen if run.is_tried(one) and one.name in run.lost]:
        run.remarks.append(f"Tried only in part, since a call hung or died: {listed(lost)}")
    send(
        findings=[attrs.asdict(one) for one in findings],
        tried=[one.name for one in run.chosen if run.is_tried(one)],
        not_tried=untried | package.left_out,
        remarks=list(dict.fromkeys(run.remarks)),
    )


def confirm(target: Target, job: dict[str, Any], send: Send) -> None:
    """Run each finding's code as a user would, and say whether its last line fails."""

    def fails(code: str) -> bool:
        _, error = attempt(lambda: exec(code, {"__name__": "__example__"}), 5)
        frames = traceback.extract_tb(error.__traceback__) if isinstance(error, Exception) else []
        lines = [frame.lineno for frame in frames if frame.filename == "<string>"]
        return lines[:1] == [len(code.splitlines())] and Guard.attempt is None

    target.load()
    jobs = ((functools.partial(fails, code), _GRACE) for code in job["codes"])
    send(confirmed=[number for number, does in in_forks(jobs, job["workers"]) if does])


def catalogue(target: Target, job: dict[str, Any], send: Send) -> None:
    """Try the catalogue's relations on one function."""
    from morph._discovery.search import discover
    from morph._engine.engine import Engine

    def answer() -> dict[str, Any]:
        os.chdir(job["folder"])  # the function may read files there
        found: dict[str, Any] = {}
        try:
            report = discover(subject, Engine(seed=job["seed"]))
            found["lines"] = [[], *report._lines()]
            found["test"] = report.as_test()
        except UsageError as error:
            found["problem"] = str(error)
        if Guard.attempt is not None:
            return {"problem": f"{target.name} tried to {Guard.attempt}, which was stopped."}
        return found

    if isinstance(subject := target.load(), type):
        return send()
    lost = {"problem": f"{target.name} did not return, or its process died."}
    send(**in_fork(answer, job["seconds"]) or lost)


def main() -> None:
    job = json.load(sys.stdin)
    target = Target(**job["target"])
    warnings.simplefilter("ignore")
    with open(os.dup(1), "w", buffering=1) as channel:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

        def send(**message: Any) -> None:
            channel.write(json.dumps(message) + "\n")

        Guard.start(os.getcwd())
        try:
            tasks = {"search": search, "confirm": confirm, "catalogue": catalogue}
            tasks[job["task"]](target, job, send)
        except UsageError as error:
            send(error=str(error))
        except Exception:
            send(bug=traceback.format_exc())
    os._exit(0)  # the package may have left threads and exit handlers


if __name__ == "__main__":
    main()

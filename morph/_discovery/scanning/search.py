"""Share the time among a package's subjects, and examine the laws that failed."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from morph._code.recipes import Call
from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.exploring import SLOW, LawExplorer
from morph._discovery.scanning.history import order_dependence
from morph._discovery.scanning.judging import Judge, is_suspicious
from morph._discovery.scanning.object_laws import COPIES
from morph._discovery.scanning.state import LawState, Tally
from morph._probe.recipes import evaluated, is_guess
from morph._probe.search import GRACE, Job, Search, Slice
from morph._probe.subjects import Subject
from morph._process.forks import Guard, attempt
from morph._report.findings import LIKELY, Finding
from morph._values.describe import plural

_CALLS = 100  # in a slice, for each unit of a subject's weight
_SEARCH_SHARE = 0.78  # of the time; the rest goes to judging
_LEAST_SLICE = 0.15  # seconds. A fork and its results cost about a fifth of that.
_FIRST_SLICE = 0.03
_LEAST_OVERTIME = 10.0  # seconds for first turns, or as long again as the search was given
_LONGEST_LOADING = 2.0  # seconds
_LEAST_JUDGING = 0.5  # seconds for one failure
_MOST_RELATED = 6
_TRIES_PER_CAUSE = 3
_TRIES_TO_START = 5  # slices; each has more objects to choose from


class LawSearch(Search[LawState]):
    """A search whose oracle is the laws that most code owes."""

    state_class = LawState
    unexamined = 0  # failures that the time left no room for, and that may well be findings

    def explorer(self, name: str) -> LawExplorer:
        subject, state = self.package.subjects[name], self.states[name]
        explorer = LawExplorer(subject, self.package, self.pool, state, str(self.limits.seed))
        explorer.spared = self._spared
        return explorer

    @functools.cached_property
    def _spared(self) -> frozenset[str]:
        return frozenset(self.package.subjects.keys() - {subject.name for subject in self.chosen})

    def explore(self, enough: int) -> None:
        """Go round the subjects, until each has had `enough` calls that reached nothing new."""
        self._enough = enough
        self._start()
        self._give_first_turns()
        while self.left(_SEARCH_SHARE) > 0 and (active := self._active()):
            # A subject that has overrun its share waits until the others have caught up.
            most = 2 * statistics.median(map(self._used_share, active))
            due = [subject for subject in active if self._used_share(subject) <= most]
            self._round(sorted(due, key=self._weight, reverse=True))

    def _start(self) -> None:
        """Give the first turns to the subjects that can make input for the others."""
        subjects = self.package.subjects.values()
        classes = [subject for subject in subjects if subject.is_class]
        first = [
            subject
            for subject in self.chosen
            if subject.is_class or self.states[subject.name].given
        ]
        if len(self.chosen) < len(subjects):  # a method needs an object of its class
            owners = {subject.owner for subject in self.chosen}
            related = [kind for kind in classes if not owners.isdisjoint(kind.thing.__mro__)]
            first += [kind for kind in related[:_MOST_RELATED] if kind not in first]
        self._round(sorted(first, key=lambda subject: not subject.is_class))
        self._warm_up(first)
        self._round([subject for subject in self.chosen if subject not in first])
        if not all(map(self.is_tried, self.chosen)):  # the rest of the package may supply input
            self._round([kind for kind in classes if kind not in first], _SEARCH_SHARE / 2)

    def _warm_up(self, subjects: Sequence[Subject]) -> None:
        """Make here a call that is slow only once, so that what it loads is there in each fork."""
        began = time.monotonic()
        slow = [subject for subject in subjects if self.states[subject.name].slow_call]
        found = (self.states[subject.name].slow_call for subject in slow)
        calls = list(filter(None, found))[: self.limits.workers]
        jobs = [(functools.partial(_is_slow_once, call), GRACE) for call in calls]
        loading = list(itertools.compress(calls, self.forks("searching", jobs)))
        for call in loading:
            with contextlib.suppress(Exception):
                evaluated(call)
        if loading:
            self._began += time.monotonic() - began  # as for an import, the clock stands still
            for subject in slow:
                self.states[subject.name] = LawState(given=self.states[subject.name].given)
            self._round(slow)

    def _give_first_turns(self) -> None:
        """Run over time for the subjects that have had no turn, which costs later steps nothing."""
        waiting = [subject for subject in self.chosen if not self.states[subject.name].slices]
        deadline = time.monotonic() + max(self.limits.seconds, _LEAST_OVERTIME)
        for are_classes in (True, False):  # methods need their objects
            self.run_slices(
                Slice(subject.name, _CALLS, _FIRST_SLICE)
                for subject in waiting
                if subject.is_class == are_classes
                if time.monotonic() < deadline and not self.is_interrupted
            )
        if waiting and not self.is_interrupted:
            self.set_clock(_SEARCH_SHARE)

    def _used_share(self, subject: Subject) -> float:
        return self.states[subject.name].spent / self._weight(subject)

    def _weight(self, subject: Subject) -> float:
        """Return a subject's claim on the time."""
        state = self.states[subject.name]
        if not state.slices or not state.examples:
            return 3 if _is_rich(subject) else 1
        weight = state.weight * (2 if state.idle < _CALLS else 1)
        if subject.is_class:
            return weight if _is_rich(subject) else min(weight, 0.5)
        return min(weight, 2)  # its objects are put to their laws only in passing

    def _active(self) -> list[Subject]:
        return list(filter(self._is_active, self.chosen))

    def _is_active(self, subject: Subject) -> bool:
        state = self.states[subject.name]
        if state.is_stopped:
            return False
        if not state.examples:
            return state.slices < _TRIES_TO_START
        has_arguments = len(subject.parameters) > subject.is_method
        return state.idle < self._enough / (1 if has_arguments else 3)

    def _round(self, subjects: Sequence[Subject], until: float = _SEARCH_SHARE) -> None:
        """Give each of these subjects a slice by its weight, until a share of the time is used."""
        total = max(sum(map(self._weight, {*self._active(), *subjects})), 1)
        share = min(self.left(_SEARCH_SHARE) * self.limits.workers / total / 3, 0.5)

        def slices() -> Iterator[Slice]:
            for subject in subjects:
                weight = self._weight(subject)
                least = _LEAST_SLICE if self.states[subject.name].slices else _FIRST_SLICE
                seconds = min(max(share * weight, least), self.left(until))
                if seconds <= 0:
                    return
                yield Slice(subject.name, round(_CALLS * max(weight, 1)), seconds)

        self.run_slices(slices())

    def _tallies(self) -> dict[tuple[str, Law], Tally]:
        """Return how each law has fared for the subject that owes it, whichever call tried it."""
        totals: defaultdict[tuple[str, Law], Tally] = defaultdict(Tally)
        for state in self.states.values():
            for (owner, law), tally in state.tallies.items():
                total = totals[owner, law]
                total.held += state.returned if law.family.startswith("crash") else tally.held
                total.failed += tally.failed
                total.results |= tally.results
                total.keep(*tally.witnesses)
        return totals

    def _suspicious(self) -> list[tuple[str, Tally]]:
        """Return the owners and tallies of laws that failed, a few for each cause."""

        def promise(entry: tuple[str, Tally]) -> tuple[int, bool, float]:
            _, tally = entry
            best = tally.witnesses[0]
            return _chance(tally), is_guess([best.call]), -best.law.weight

        failed = [
            (owner, tally)
            for (owner, law), tally in self._tallies().items()
            if is_suspicious(law, tally) and not self.states[owner].was_refused_by_guard
        ]
        causes: defaultdict[str, list[tuple[str, Tally]]] = defaultdict(list)
        for owner, tally in sorted(failed, key=promise):
            found = causes[tally.witnesses[0].law.cause(owner)]
            if not found or _chance(tally) < 2:
                found.append((owner, tally))
        chosen = [
            found[at]
            for at in range(_TRIES_PER_CAUSE)
            for found in causes.values()
            if at < len(found)
        ]
        return sorted(chosen, key=lambda entry: _chance(entry[1]))

    def judge(self) -> list[Finding]:
        """Shrink and weigh the suspicious failures, and return their findings."""
        suspicious = self._suspicious()
        telling = sum(not _chance(tally) for _, tally in suspicious)
        seconds = max(self.left(1.1) * self.limits.workers / max(telling, 1), _LEAST_JUDGING)

        def judged(owner: str, tally: Tally) -> Finding | None:
            """Return the best finding, so that a meant loss hides no fault of another kind."""
            found: dict[str, Finding] = {}
            for check in tally.witnesses:
                if check.symptom not in found and all(
                    f.confidence < LIKELY for f in found.values()
                ):
                    limit = _LEAST_JUDGING if check.law.holds_by_chance else seconds
                    judge = Judge(self.explorer(check.subject), owner, tally, limit)
                    if finding := judge.finding(check):
                        found[check.symptom] = finding
            return max(found.values(), key=lambda finding: finding.confidence, default=None)

        def jobs() -> Iterator[Job[Finding | None]]:
            for done, (owner, tally) in enumerate(suspicious):
                if self.left(1.2) < -3:
                    self.unexamined = max(telling - done, 0)
                    rest = plural(len(suspicious) - done, "failure")
                    self.remarks.append(f"Time ran out with {rest} unexamined.")
                    return
                yield functools.partial(judged, owner, tally), 4 * seconds + GRACE

        found = self.forks("examining failures", jobs())
        best: dict[object, Finding] = {}
        for finding in sorted(filter(None, found), key=lambda finding: -finding.confidence):
            # The ways to copy a class share their machinery, and so mostly their fault.
            is_copy = finding.relation in COPIES
            best.setdefault(finding.subject if is_copy else id(finding), finding)
        return list(best.values())

    def histories(self) -> list[Finding]:
        """Return findings of results that depend on an earlier call."""

        def is_likely(subject: Subject) -> bool:
            is_cached = hasattr(subject.thing, "cache_info")
            return self.states[subject.name].remembers or is_cached or subject.has_mutable_default

        def finding_of(subject: Subject) -> Finding | None:
            return order_dependence(self.explorer(subject.name))

        def jobs() -> Iterator[Job[Finding | None]]:
            for subject in sorted(filter(self.is_tried, self.chosen), key=is_likely, reverse=True):
                has_time = self.left(0.95 if is_likely(subject) else 0.85) > 0
                if self.states[subject.name].examples and has_time:
                    yield functools.partial(finding_of, subject), GRACE

        return list(filter(None, self.forks("trying other orders", jobs())))

    def effort(self) -> str:
        """Say which laws were tried, on how many inputs, and how much of the code they reached."""
        states = [self.states[subject.name] for subject in self.chosen]
        tallies = [entry for state in states for entry in state.tallies.items()]
        laws = sorted({law.name.partition("(")[0] for (_, law), tally in tallies if tally.results})
        reached = {(file, line) for state in states for file, _, line in state.reached}
        lines = {line for subject in self.chosen for line in _lines_of(subject)}
        inputs = plural(sum(state.calls for state in states), "input")
        effort = f"Tried {', '.join(['crash', *laws])} on {inputs}"
        if lines:
            effort += f", which reached {len(lines & reached):,} of {plural(len(lines), 'line')}"
            effort += " in the subjects' own bodies"
        return f"{effort}."

    def is_tried(self, subject: Subject) -> bool:
        state = self.states[subject.name]
        return bool(state.examples or state.tallies) and not state.was_refused_by_guard


def _chance(tally: Tally) -> int:
    """Return 0 for a failure that may well be a finding, 1 for an unlikely one, 2 for a doubt."""
    law = tally.witnesses[0].law
    if not law.holds_by_chance:
        return 0
    return 1 if law.name.startswith("monotone") else 2


def _is_slow_once(call: Call) -> bool:
    """Return whether a call is harmless, and far quicker the second time."""
    seconds = []
    for _ in range(2):
        began = time.process_time()
        _, error = attempt(lambda: evaluated(call), _LONGEST_LOADING)
        seconds.append(time.process_time() - began)
        if Guard.attempt is not None or not isinstance(error, Exception | None):
            return False
    return seconds[0] > max(SLOW / 4, 10 * seconds[1])


def _lines_of(subject: Subject) -> set[tuple[str, int]]:
    """Return the lines in the body of a function, or of a class's constructor."""
    function = subject.thing.__init__ if subject.is_class else subject.thing
    if not inspect.isfunction(function := inspect.unwrap(function)):  # compiled code is not traced
        return set()
    code = function.__code__
    lines = {line for _, _, line in code.co_lines() if line}
    return {(code.co_filename, line) for line in lines - {code.co_firstlineno} or lines}


def _is_rich(subject: Subject) -> bool:
    """Return whether a subject is a class whose objects owe more than an exception does."""
    return subject.is_class and not issubclass(subject.thing, BaseException | Iterator)

"""Explore both sides in rounds, play each side's calls on the other, and compare."""

from __future__ import annotations

import functools
import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from morph._base.errors import UsageError
from morph._code.recipes import Call, text_of
from morph._diff.changes import Change, Changes
from morph._diff.evidence import Candidate, Evidence, Made
from morph._diff.exploring import Record
from morph._diff.interface import Name
from morph._diff.kinds import Aside, Deviation, Kind, deviations, is_accident
from morph._diff.pair import NEW, OLD, USUAL_SECONDS, Batch, Outcome, Pair
from morph._diff.schedule import Entry, Schedule
from morph._diff.trials import STOPPED, UNMADE, Seen, packed, trial_of
from morph._probe.interruption import Interruption
from morph._probe.recipes import walk
from morph._probe.search import Limits, no_call_from
from morph._probe.target import CannotImport
from morph._values.describe import shortened

_ROUND = 0.55  # seconds in which each side explores
_MIXED = 40  # calls of different subjects in one process
_QUICK = 0.01  # seconds a call. A slower subject is not mixed with others.
_MOST_INNER = 30
_STEADY = 100  # repeated calls, after which a subject's differences are taken at first sight
_AFTER_LAST_CAUSE = 2.0  # seconds of search once every change has shown a difference


# Some calls in the order in which they were made, with what the old and the new side showed.
Compared = tuple[Sequence[Made], Sequence[Outcome | None], Sequence[Outcome | None]]


class Comparison:
    """The search of two sides for calls on which they differ."""

    def __init__(self, pair: Pair, changes: Changes, limits: Limits) -> None:
        self._pair, self._changes, self._limits = pair, changes.statements, limits
        self._random = Random(limits.seed)
        self.is_aimed = (
            bool(self._changes)
            and not changes.other_files
            and pair.sides[OLD].python == pair.sides[NEW].python
        )
        self.evidence = Evidence(self._changes)
        self.schedules: dict[str, Schedule] = {}
        self.listings: dict[str, dict[str, Any]] = {}
        self.remarks: list[str] = []
        self.stopped: dict[str, str] = {}  # what the guard stopped, by the subject's title
        self.newly_stopped: set[str] = set()  # in a call that the old side could finish
        self.cut: set[str] = set()  # the titles of subjects with results too large to read whole
        self._ordinary: dict[str, list[Made]] = {}  # a few calls of each subject near a change
        self._inner: dict[str, Made | None] = {}  # calls that make arguments; `None` once played
        self._steady: Counter[str] = Counter()  # how often a subject's call repeated itself
        self._blamed: set[int | None] = set()
        self._defined_by = functools.cache(self._changes_in_definition)

    def start(self) -> None:
        """Have both sides list their subjects and read their examples.

        Raise `CannotImport` if only the new side cannot be imported.
        """
        nearest = [name for name, steps in _least_distances(self._changes).items() if steps < 3]
        self.listings = self._pair.start(self._limits, sorted(nearest))
        if problem := self.listings[OLD].get("import_error"):
            raise UsageError(f"in {self._pair.sides[OLD].label}: {problem}")
        if problem := self.listings[NEW].get("import_error"):
            raise CannotImport(problem)
        old, new = (
            [Entry(**entry) for entry in self.listings[side]["subjects"]] for side in (OLD, NEW)
        )
        known = {entry.function for entry in old}
        new = [entry for entry in new if entry.function in known]  # or the old side cannot call it
        for side, entries in ((OLD, old), (NEW, new)):
            self.schedules[side] = Schedule(entries, self._changes, self.is_aimed)

    def names(self, side: str) -> list[Name]:
        return [(module, name) for module, name in self.listings[side]["names"]]

    def read_tests(self, seconds: float) -> None:
        """Give the subjects the calls that the project's tests make, and a fresh claim on time."""
        distances = _least_distances(self._changes)
        answers = self._pair.read_tests(seconds, distances)
        if not any(answers.values()):
            self.remarks.append(no_call_from(os.path.relpath(str(self._pair.tests))))
        for side, tested in answers.items():
            for name, entry in self.schedules[side].entries.items():
                if name in tested:
                    entry.has_examples = True
                    entry.reached.update(tested[name])
                    if tested[name] or entry.problem:
                        entry.slices, entry.spent, entry.idle = 0, 0.0, 0

    def run(self, deadline: float) -> None:
        """Search until the deadline, or until every change has shown a difference."""
        last_news = time.monotonic()
        causes: set[str] = set()
        next_look = 0.0
        while self._round(min(_ROUND, max(deadline - time.monotonic(), 0.1))):
            if Interruption.signal_number is not None:
                return
            now = time.monotonic()
            if now > next_look:  # this gets slow with many differences
                found = self.evidence.by_cause()
                self._blamed = {self.evidence.blame(candidates[0]) for candidates in found.values()}
                if found.keys() - causes:
                    last_news, causes = now, causes | found.keys()
                next_look = now + 10 * (time.monotonic() - now)
            if now > deadline or (self.is_settled and now > last_news + _AFTER_LAST_CAUSE):
                return

    @property
    def is_settled(self) -> bool:
        """Whether every change has shown a difference."""
        changes = enumerate(self._changes)
        owed = {number for number, change in changes if change.can_be_compared}
        return self.is_aimed and owed <= self._blamed

    def _round(self, seconds: float) -> bool:
        """Explore and compare once. Return whether any subject was left to have a turn."""
        wants = list(map(self._want, range(len(self._changes))))
        slices = {side: self.schedules[side].next_slices(wants, seconds) for side in (OLD, NEW)}
        answers = self._pair.ask(
            "explore", {side: {"slices": slices[side], "seconds": 2 * seconds} for side in slices}
        )
        own = {side: self._made_in(side, answers[side]) for side in (OLD, NEW)}
        shared = [batch for batch in (self._mixed(), self._waiting_inner()) if batch]
        played = self._pair.play(
            {OLD: _batches(own[NEW] + shared), NEW: _batches(own[OLD] + shared)}
        )
        olds = [*map(_own_outcomes, own[OLD]), *played[OLD]]
        news = [*played[NEW][: len(own[OLD])], *map(_own_outcomes, own[NEW])]
        news += played[NEW][len(own[OLD]) :]
        self._compare(list(zip(own[OLD] + own[NEW] + shared, olds, news, strict=True)))
        return any(slices.values())

    def _want(self, number: int) -> float:
        """Return how much a change needs more calls."""
        if not self._changes[number].can_be_compared:
            return 0.05
        want = 0.3 if number in self._blamed else 1.0
        return want / (1 + self.evidence.reaching[number] / 1000)

    def _made_in(self, side: str, answer: dict[str, Any]) -> list[list[Made]]:
        """Note how a side's turns went, and return the calls of each."""
        schedule, batches = self.schedules[side], []
        schedule.classes = set(answer["classes"])
        self.remarks += answer["remarks"]
        for turn in answer["turns"]:
            entry = schedule.entries[turn["name"]]
            entry.slices += 1
            is_quick = turn["spent"] - entry.spent < _QUICK * len(turn["records"])
            entry.spent, entry.idle = turn["spent"], turn["idle"]
            entry.problem, entry.is_stopped = turn["problem"], turn["is_stopped"]
            records = [Record(*record) for record in turn["records"]]
            batch = [
                Made(schedule.entries[record.subject], record)
                for record in records
                if record.subject in schedule.entries  # or it is a method that only this side has
            ]
            for made in batch:
                made.entry.reached.update(made.record.reached)
            if batch and entry.is_chosen:
                batches.append(batch)
                if is_quick and not entry.is_stopped and not entry.problem:
                    self._ordinary[entry.title] = self._random.choices(batch, k=5)
        return batches

    def _mixed(self) -> list[Made]:
        """Return calls of several subjects in a new order. One may leave state for another."""
        known = [made for some in self._ordinary.values() for made in some]
        weights = [4 if made.entry.reached else 1 for made in known]
        return self._random.choices(known, weights, k=_MIXED) if len(self._ordinary) > 1 else []

    def _waiting_inner(self) -> list[Made]:
        waiting = {text: made for text, made in self._inner.items() if made is not None}
        chosen = sorted(waiting, key=len)[:_MOST_INNER]
        self._inner |= dict.fromkeys(waiting)
        return [waiting[text] for text in chosen]

    def entry_of(self, call: Call, outer: Entry) -> Entry | None:
        """Return the subject of a call that stands inside a call of another."""
        function = getattr(call.function, "text", call.function)
        entries = self.schedules[OLD].entries.values()
        namesakes = [entry for entry in entries if entry.function == function and entry.is_chosen]
        if function == "__call__":  # which may as well be a function that another returned
            namesakes = [entry for entry in namesakes if entry.family == outer.family]
        return max(namesakes, key=lambda entry: entry.family == outer.family, default=None)

    def _compare(self, batches: Sequence[Compared]) -> None:
        """Count the calls. Batches with differences are played again, to tell those from noise."""
        doubtful = [batch for batch in batches if any(map(self._may_be_noise, *batch))]
        again = self._pair.play({OLD: _batches([batch[0] for batch in doubtful], seed=1)})[OLD]
        repeats = {id(batch): outcomes for batch, outcomes in zip(doubtful, again, strict=True)}
        for batch in batches:
            calls, olds, news = batch
            for at, (old, new) in enumerate(zip(olds, news, strict=True)):
                repeat = repeats.get(id(batch), olds)[at]
                if old and repeat and repeat is not old:
                    self._note_repeat(calls[at].entry.title, old.seen == repeat.seen)
                if old and new and repeat:
                    self._judge(calls, at, [old, repeat], new)

    def _note_repeat(self, title: str, is_same: bool) -> None:
        """Count a repeated call of a subject. One that varied outweighs many that did not."""
        self._steady[title] += 1 if is_same else -_STEADY

    def _may_be_noise(self, made: Made, old: Outcome | None, new: Outcome | None) -> bool:
        """Return whether a call differs, and its subject is not yet known to be steady."""
        if old is None or new is None or old.seen == new.seen:
            return False
        if self._steady[made.entry.title] >= _STEADY:
            return False
        found = deviations(made.call, [old.seen], new.seen)
        return any(isinstance(deviation.kind, Kind) for deviation in found)

    def _judge(self, calls: Sequence[Made], at: int, olds: list[Outcome], new: Outcome) -> None:
        """Take in what both sides showed for one call of a batch."""
        made, old = calls[at], olds[0]
        title = made.entry.title
        if stop := old.seen.get(STOPPED) or new.seen.get(STOPPED):
            self.stopped[title] = f"it tried to {stop['text']}"
            if STOPPED not in old.seen:
                self.newly_stopped.add(title)
            return
        if UNMADE in new.seen and UNMADE not in old.seen:
            self._try_inner_calls(made)
        if "result" not in old.seen or UNMADE in new.seen:
            return
        found = []
        if old.seen != new.seen:
            if made.record.oddness == 1 and _is_refused_for_its_type(old, new):
                return
            found = self._findings_in(made, [outcome.seen for outcome in olds], new)
        endings = [outcome.seen.get("result", {}).get("raised") for outcome in (old, new)]
        if all(raised and is_accident(raised) for raised in endings) and not found:
            return  # such a call shows nothing of the lines that it ran
        if '"is_cut"' in made.record.seen:
            self.cut.add(title)
        direct = self._defined_by(made.entry)
        reached = old.reached | new.reached | direct
        made.entry.reached.update(new.reached)  # the old side cannot see an added line
        self.evidence.count(made.entry, reached, bool(found))
        removed = {number for number in old.reached if not self._changes[number].new_places}
        self.evidence.reached |= new.reached | removed | direct
        for deviation in found[:4]:
            oddness, batch = made.record.oddness, (calls, at)
            self.evidence.add(Candidate(made.entry, made.call, deviation, reached, oddness, batch))

    def _findings_in(self, made: Made, olds: list[Seen], new: Outcome) -> list[Deviation]:
        """Return the deviations of a call that are findings, and note the others."""
        every = deviations(made.call, olds, new.seen)
        asides = {deviation.kind for deviation in every if isinstance(deviation.kind, Aside)}
        if not every and olds[0] != olds[1]:
            asides.add(Aside.NOISE)
        if made.record.oddness < 1:
            for aside in asides:
                if made.entry.title not in self.evidence.asides[aside]:
                    self.evidence.asides[aside][made.entry.title] = shortened(
                        text_of(made.call), 100
                    )
        return [deviation for deviation in every if isinstance(deviation.kind, Kind)]

    def _changes_in_definition(self, entry: Entry) -> frozenset[int]:
        """Return the changes that making an object shows with no line run, as of its fields."""
        return frozenset(
            number
            for number, change in enumerate(self._changes)
            if change.statement.function is None and entry.short_name in change.statement.defines
        )

    def _try_inner_calls(self, made: Made) -> None:
        """Plan to compare the calls that make a call's arguments, since one of them differs."""
        for part in walk(list(made.call.arguments.values())):
            if type(part) is Call and (entry := self.entry_of(part, made.entry)):
                call = replace(part, is_step=False)
                record = Record(
                    trial_of(call), "", [], packed(call), made.record.oddness, entry.name
                )
                self._inner.setdefault(text_of(call), Made(entry, record))


def _least_distances(changes: Sequence[Change]) -> dict[str, int]:
    """Return the names that may lead to a change, each with its steps to the nearest one."""
    least: dict[str, int] = {}
    for change in changes:
        for name, steps in change.distances.items():
            least[name] = min(steps, least.get(name, steps))
    return least


def _is_refused_for_its_type(old: Outcome, new: Outcome) -> bool:
    """Return whether the old side refused a call of odd types, in a way that is no behaviour."""
    before, after = (outcome.seen.get("result", {}).get("raised") for outcome in (old, new))
    if before is None:
        return False
    if after is None:  # a check that was there on purpose is gone
        return not before["is_meant"]
    if "TypeError" in before["classes"]:  # a library's check goes with any rewrite of its call
        return not (before["is_meant"] and before["is_own"])
    return not (before["is_meant"] and after["is_meant"])


def _batches(calls: Sequence[Sequence[Made]], seed: int = 0) -> list[Batch]:
    return [([made.record.trial for made in batch], USUAL_SECONDS, seed) for batch in calls]


def _own_outcomes(batch: Sequence[Made]) -> list[Outcome | None]:
    return [Outcome.of(made.record.seen, made.record.reached) for made in batch]

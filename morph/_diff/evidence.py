"""Count what the two sides show, and trace each difference to the change that causes it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from morph._code.recipes import Call, text_of
from morph._diff.changes import Change
from morph._diff.exploring import Record
from morph._diff.kinds import Aside, Deviation, Kind
from morph._diff.schedule import Entry
from morph._diff.trials import unpacked
from morph._probe.observing import HOLE

_MOST_KEPT = 40  # candidates of one label
_FAILURES = (Kind.CRASH, Kind.ACCIDENT, Kind.HANG)


@dataclass(frozen=True)
class Made:
    """A call that one side made of one of its subjects."""

    entry: Entry
    record: Record

    @cached_property
    def call(self) -> Call:
        return unpacked(self.record.recipe)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A call on which the sides differ, and which may become a finding."""

    entry: Entry
    call: Call
    deviation: Deviation
    reached: frozenset[int]  # the numbers of changes, on either side
    oddness: float
    # The calls of its process and its place among them, in case it depends on those before it.
    batch: tuple[Sequence[Made], int]
    earlier: Sequence[Call] = ()  # the calls that it was found to depend on

    @property
    def kind(self) -> Kind:
        assert isinstance(self.deviation.kind, Kind)
        return self.deviation.kind

    @property
    def label(self) -> Hashable:
        """What it shares with candidates that differ in the same way."""
        deviation = self.deviation
        return deviation.label if deviation.attribute else (self.entry.title, *deviation.label)

    @property
    def trigger(self) -> str:
        """The keywords of a call that fails now. Each that is needed breaks other callers."""
        keywords = [slot for slot in self.call.arguments if isinstance(slot, str)]
        return " ".join(sorted(keywords)) if self.kind is Kind.CRASH else ""

    @cached_property
    def promise(self) -> float:
        """How likely it is to be a change that nobody meant, and that users will meet."""
        deviation = self.deviation
        # What lies deep in an object's attributes is seldom what its users rely on.
        attributes = sum(step.startswith(f"{HOLE}.") for step in deviation.difference.path)
        distance = 0.15 * attributes + 0.1 * (deviation.root != "result")
        distance += 0.15 * (not self.entry.is_exported) + 0.01 * self.entry.title.count(".")
        size = min(len(text_of(self.call)) / 2000, 0.1)
        return self.kind.weight - 0.55 * self.oddness - distance - size


class Evidence:
    """All that the compared calls have shown so far."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self._changes = changes
        self.calls: Counter[str] = Counter()  # by the title of the subject
        self.reached: set[int] = set()
        self.asides: defaultdict[Aside, dict[str, str]] = defaultdict(dict)  # an example a subject
        # How many calls reached each change: in all, of each subject, and with each label.
        self.reaching: Counter[int] = Counter()
        self._reaching_from: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._differing: defaultdict[Hashable, Counter[int]] = defaultdict(Counter)
        self._differing_in_all: Counter[int] = Counter()
        self._candidates: defaultdict[Hashable, dict[Hashable, Candidate]] = defaultdict(dict)

    def count(self, entry: Entry, reached: frozenset[int], is_different: bool) -> None:
        """Count a call that both sides have made."""
        self.calls[entry.title] += 1
        self.reaching.update(reached)
        self._reaching_from[entry.title].update(reached)
        if is_different:
            self._differing_in_all.update(reached)

    def add(self, candidate: Candidate) -> None:
        """Count a difference, and keep it if it is the best that reaches just these changes."""
        label = candidate.label
        self._differing[label].update(candidate.reached)
        kept, key = (
            self._candidates[label],
            (candidate.entry.title, candidate.reached, candidate.trigger),
        )
        if key in kept:
            kept[key] = max(kept[key], candidate, key=lambda rival: rival.promise)
        elif len(kept) < _MOST_KEPT or any(self._differing[label][at] == 1 for at in key[1]):
            kept[key] = candidate

    def blame(self, candidate: Candidate) -> int | None:
        """Return the change that best tells calls which differ like this one from the others."""
        if not candidate.reached:
            return None
        differing, attribute = self._differing[candidate.label], candidate.deviation.attribute
        reaching = self.reaching if attribute else self._reaching_from[candidate.entry.title]
        precision = {
            number: (differing[number] + 0.01) / (reaching[number] + 3)
            for number in candidate.reached
        }
        best = max(precision.values())

        def generality(number: int) -> tuple[bool, bool, bool, float, int]:
            statement = self._changes[number].statement
            name = attribute[1].replace(HOLE, "").strip(".()") if attribute else ""
            names = {part.strip("_") for part in (*statement.mentions, *statement.scope)}
            overall = (self._differing_in_all[number] + 1) / (self.reaching[number] + 2)
            distance = candidate.entry.distance_to(self._changes[number])
            nearness = 1 + 1 / (1 + distance) if distance is not None else 1
            is_shown = self._changes[number].line > 0
            return (
                name in names,
                is_shown,
                bool(self._changes[number].old_places),  # new code runs because old code calls it
                math.sqrt(differing[number]) * overall * nearness,
                number,
            )

        return max(
            (number for number in precision if precision[number] >= 0.7 * best), key=generality
        )

    def cause_of(self, candidate: Candidate) -> str:
        """Return what candidates share if one mend would do for all of them."""
        kind = candidate.kind
        if kind in (Kind.SIGNATURE, Kind.GONE) and not candidate.deviation.attribute:
            return f"{kind.relation} {candidate.entry.title}"
        number = self.blame(candidate)
        place = f"change {number}"
        if number is None:
            member = candidate.deviation.difference.member
            is_of_a_class = member is not None and member[0] not in ("iterator", "ndarray")
            place = f"{member} {kind.name}" if is_of_a_class else candidate.entry.title
        return f"failure at {place}" if kind in _FAILURES else place

    def by_cause(self) -> dict[str, list[Candidate]]:
        """Return the candidates of each cause. The most promising come first."""
        candidates = [found for kept in self._candidates.values() for found in kept.values()]
        causes = defaultdict(list)
        for candidate in sorted(candidates, key=lambda rival: -rival.promise):
            causes[self.cause_of(candidate)].append(candidate)
        return dict(causes)

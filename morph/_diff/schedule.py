"""Share one side's time among its subjects, by how near each is to the changes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from morph._diff.changes import Change
from morph._diff.statements import Constant

_FIRST_SLICE = 0.04  # seconds
_SLICE = 0.12
_FORK = 0.015  # what a slice costs beside its calls
_MOST_CONSTANTS = 50
_ENOUGH = 500  # calls without a new branch, after which a subject's claim halves


@dataclass(eq=False)
class Entry:
    """A subject of one side, and how it has fared."""

    name: str
    title: str  # as users know it
    function: str  # as a call names it
    family: str  # the name of its class, or else its own
    parameters: list[str]  # the names of the first positions
    is_chosen: bool  # it is part of the target
    is_exported: bool
    is_class: bool
    is_method: bool
    is_hidden: bool  # it is a method of a class that is no subject
    has_examples: bool
    problem: str | None = "the time ran out first"  # `None` once it accepts some call
    is_stopped: bool = False
    slices: int = 0
    spent: float = 0.0
    idle: int = 0
    reached: set[int] = field(default_factory=set)  # the numbers of changes

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def distance_to(self, change: Change) -> int | None:
        """Return how many calls lie between this subject and a change, going by names alone."""
        if not self.short_name.startswith("__"):
            return change.distances.get(self.short_name)
        if self.short_name in change.statement.scope and self.family in change.statement.scope:
            return 0
        return change.distances[self.family] + 2 if self.family in change.distances else None


class Schedule:
    """Chooses the next slices of one side.

    is_aimed: whether all that differs between the sides is among the changes.
    """

    def __init__(self, entries: Sequence[Entry], changes: Sequence[Change], is_aimed: bool) -> None:
        self.entries = {entry.name: entry for entry in entries}
        self._changes, self._is_aimed = changes, is_aimed
        self.classes: Collection[str] = ()  # the names of those that some call has made
        # The changes in one definition share their way to it, and their claim on the time.
        groups = defaultdict(list)
        for number, change in enumerate(changes):
            groups[change.file, change.statement.scope, id(change.distances)].append(number)
        self._groups = list(groups.values())
        self._distances = [
            {
                entry: distance
                for entry in entries
                if (distance := entry.distance_to(changes[group[0]])) is not None
            }
            for group in self._groups
        ]

    def next_slices(
        self, wants: Sequence[float], seconds: float
    ) -> list[tuple[str, float, list[Constant]]]:
        """Return slices for about so long. `wants` says how much each change needs more calls."""
        weights = self._weights(wants)
        costs = {entry: entry.spent + _FORK * 2 ** min(entry.slices, 3) for entry in weights}
        slices = []
        while seconds > 0 and weights:
            entry = min(weights, key=lambda other: costs[other] / weights[other])
            length = _SLICE if entry.slices else _FIRST_SLICE
            slices.append((entry.name, length, self._constants(entry, wants)))
            costs[entry] += length + _FORK
            seconds -= length + _FORK
            if entry.problem:  # see first whether it can be called at all
                del weights[entry]
        return slices

    def _weights(self, wants: Sequence[float]) -> dict[Entry, float]:
        """Return the claim of each subject that can have a turn."""
        entries = list(filter(self._can_start, self.entries.values()))
        claims = dict.fromkeys(self.entries.values(), 0.0)
        lost = 0.0  # the want of changes to which the names have shown no way that works
        for group, distances in zip(self._groups, self._distances, strict=True):
            nearness = {}
            for entry in entries:
                if entry.is_chosen and (entry in distances or not entry.reached.isdisjoint(group)):
                    nearness[entry] = _nearness(entry, group, distances.get(entry))
            want = math.sqrt(sum(wants[number] for number in group))
            total = sum(nearness.values())
            if total < 0.3:
                lost += want
            for entry, near in nearness.items():
                claims[entry] += want * near / total
        whole = sum(claims.values()) or 1.0
        floor = (lost / 2 + whole * (0.08 if self._is_aimed else 0.7)) / max(len(entries), 1)
        families: defaultdict[str, float] = defaultdict(float)
        for entry, claim in claims.items():
            families[entry.family] = max(families[entry.family], claim)
        waiting = max(
            (claims[entry] for entry in entries if entry.slices and entry.problem), default=0
        )
        weights = {}
        for entry in entries:
            weight = claims[entry] + (floor if entry.is_chosen else floor / 10)
            if entry.is_class and not entry.slices:  # its methods need objects
                weight += 4 * families[entry.family]
            elif entry.is_class or entry.is_method:  # and the objects need histories
                weight += families[entry.family] * (0.15 if entry.slices < 2 else 0.04)
            if entry.slices < 2 and not entry.is_method and (entry.is_class or entry.has_examples):
                weight += waiting / 4  # it may make what another subject waits for
            if entry.problem and entry.slices:
                weight /= 1 + entry.slices
            weights[entry] = weight / (1 + entry.idle / _ENOUGH)
        return weights

    def _can_start(self, entry: Entry) -> bool:
        return not entry.is_stopped and (not entry.is_hidden or entry.family in self.classes)

    def _constants(self, entry: Entry, wants: Sequence[float]) -> list[Constant]:
        """Return constants of the changes that a subject is near, some of each in turn."""
        ranks = dict.fromkeys(entry.reached, 2.0)
        for group, distances in zip(self._groups, self._distances, strict=True):
            if entry in distances or not entry.reached.isdisjoint(group):
                distance = distances.get(entry, 3) + 2 * entry.reached.isdisjoint(group)
                ranks |= dict.fromkeys(group, 1.0 + distance)
        nearest = sorted(ranks, key=lambda number: ranks[number] / wants[number])[:60]
        start = 12 * entry.slices % max(len(nearest), 1) if len(nearest) > 12 else 0
        lists = [self._changes[number].constants for number in (nearest * 2)[start : start + 12]]
        in_turns = [found[at] for at in range(30) for found in lists if at < len(found)]
        return list(dict.fromkeys(in_turns))[:_MOST_CONSTANTS]


def _nearness(entry: Entry, group: Sequence[int], distance: int | None) -> float:
    """Return how likely a subject's calls are to show the changes in one definition."""
    by_name = 0.0 if distance is None else 3 * 0.3**distance
    nearness = by_name / (1 + entry.slices / 2) if entry.reached.isdisjoint(group) else 1 + by_name
    # What users are meant to call is given the input that users have.
    return nearness * (1 if entry.is_exported else 0.3) * (2 if entry.has_examples else 1)

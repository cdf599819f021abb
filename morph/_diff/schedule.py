"""Share one side's time among its subjects, by how near each is to the changes."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from morph._diff.changes import Change
from morph._diff.statements import Constant

_FIRST_SLICE = 0.05  # seconds
_SLICE = 0.17
_FORK = 0.015  # what a slice costs beside its calls
_MOST_CONSTANTS = 50
_MOST_WAYS_IN = 8
_ENOUGH = 500  # calls without a new branch, after which a subject's claim halves


@dataclass(eq=False)
class Entry:
    """A subject of one side, and how it has fared."""

    name: str
    title: str  # as users know it
    function: str  # as a call names it
    family: str  # the name of its class, or else its own
    bases: list[str]  # of a class, as far as they are the package's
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

    @property
    def is_maker(self) -> bool:
        """Whether it may well give objects that other subjects need."""
        return self.is_class or (self.has_examples and not self.is_method)

    @property
    def standing(self) -> float:
        """Its weight as something that users are meant to call, with the input that they have."""
        return (1 if self.is_exported else 0.2) * (2 if self.has_examples else 1)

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
        self._distances = [_distances(entries, changes[group[0]]) for group in self._groups]

    def next_slices(
        self, wants: Sequence[float], seconds: float
    ) -> list[tuple[str, float, list[Constant]]]:
        """Return slices for about so long. `wants` says how much each change needs more calls."""
        weights = self._weights(wants)
        costs = {entry: entry.spent + _FORK * min(3 + 2 * entry.slices, 8) for entry in weights}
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
        """Return the weight of each subject that can have a turn."""
        entries = list(filter(self._can_start, self.entries.values()))
        claims, lost = self._claims(entries, wants)
        total = sum(claims.values())
        spare = lost / 2 + (total or 1.0) * (0.05 if self._is_aimed else 0.7)
        families: defaultdict[str, float] = defaultdict(float)
        waiting = 0.0  # the claim of subjects that have found no input yet
        for entry, claim in claims.items():
            for family in (entry.family, *entry.bases):
                families[family] = max(families[family], claim)
            if entry.slices and entry.problem:
                waiting += claim / entry.slices**2
        makers = [entry for entry in entries if entry.is_maker and not entry.slices]
        sizes = Counter(entry.family for entry in entries)
        ways_in = _ways_in([entry for entry in entries if entry.is_chosen], wants)
        for entry, share in ways_in.items():
            claims[entry] += total * share
        weights = {}
        for entry in entries:
            weight = spare / len(entries) * (1 if entry.is_chosen else 0.1)
            if entry.is_class:  # whatever changed in a class may show as soon as it is made
                weight *= 3
            weight += claims[entry]
            if entry.is_class and not entry.slices:  # its methods need objects
                weight += 4 * families[entry.family]
            elif entry.is_class or entry.is_method:  # and the objects need histories
                share = min(0.06, 0.8 / sizes[entry.family])
                weight += families[entry.family] * share * (1 if entry.slices else 2)
            if entry in makers:
                weight += waiting / len(makers)
            if entry.problem and entry.slices:
                weight /= entry.slices ** (1 if entry.reached else 2)
            weights[entry] = weight / (1 + entry.idle / _ENOUGH)
        return weights

    def _claims(
        self, entries: Sequence[Entry], wants: Sequence[float]
    ) -> tuple[dict[Entry, float], float]:
        """Share out the changes' wants among the subjects. Return also what has no sure way."""
        claims, lost = dict.fromkeys(entries, 0.0), 0.0
        chosen = [entry for entry in entries if entry.is_chosen]
        for group, distances in zip(self._groups, self._distances, strict=True):
            nearness = {
                entry: _nearness(entry, group, distances.get(entry))
                for entry in chosen
                if entry in distances or not entry.reached.isdisjoint(group)
            }
            want = math.sqrt(sum(wants[number] for number in group))
            if not any(not entry.slices or entry.reached & {*group} for entry in nearness):
                lost += want
            total = sum(nearness.values())
            for entry, near in nearness.items():
                claims[entry] += want * near / total
        return claims, lost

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


def _ways_in(entries: Sequence[Entry], wants: Sequence[float]) -> dict[Entry, float]:
    """Return a few subjects that reach most of the changes together, each with its share of them.

    In a large change these are the main ways into the package, where a regression hurts most.
    """
    left = set(range(len(wants)))
    shares = {}
    for _ in range(_MOST_WAYS_IN):
        gains = {entry: sum(wants[at] for at in entry.reached & left) for entry in entries}
        best = max(entries, key=lambda entry: gains[entry] * entry.standing, default=None)
        if best is None or not gains[best]:
            break
        shares[best] = min(1.5 * gains[best] * min(best.standing, 1) / sum(wants), 0.8)
        left -= best.reached
    return shares


def _distances(entries: Sequence[Entry], change: Change) -> dict[Entry, int]:
    """Return the subjects that may lead to a change, with how much further each is than needed."""
    found = {entry: steps for entry in entries if (steps := entry.distance_to(change)) is not None}
    public = [steps for entry, steps in found.items() if entry.is_exported and entry.is_chosen]
    least = min(public, default=0)
    return {entry: max(steps - least, 0) for entry, steps in found.items()}


def _nearness(entry: Entry, group: Sequence[int], distance: int | None) -> float:
    """Return how likely a subject's calls are to show the changes in one definition."""
    by_name = 0.0 if distance is None else 0.2**distance
    nearness = by_name / (1 + entry.slices)
    if reached := len(entry.reached.intersection(group)):
        # A subject that reaches more of a definition has more say in what that is given.
        nearness = (by_name + 0.05) * (1 + 4 * (reached / len(group)) ** 2) / 2
    return nearness * entry.standing

"""What the search knows of one subject."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import attrs

from morph._discovery.scanning.checks import Check, Law
from morph._engine.coverage import Branch
from morph._probe.guessing import Pool
from morph._probe.recipes import Call


@attrs.define
class Tally:
    """How a law has fared. The counts leave out calls that the search was drawn to."""

    held: int = 0
    failed: int = 0
    tries: int = 0
    # Some different results on which it held. A law holds by chance if there are few.
    results: set[int] = attrs.field(factory=set)
    witnesses: list[Check] = attrs.field(factory=list)

    def keep(self, *checks: Check) -> None:
        known = {one.text: one for one in (*self.witnesses, *checks)}
        self.witnesses = sorted(known.values(), key=lambda one: one.rank)[:3]


@attrs.define
class State:
    """All that is known of a subject. It travels from one worker to the next."""

    given: list[Call] = attrs.field(factory=list)  # from examples, and not yet tried
    examples: list[Call] = attrs.field(factory=list)
    corners: list[Call] = attrs.field(factory=list)  # still to be tried
    # Calls on which a law held that the examples cannot put to the test.
    openers: list[Call] = attrs.field(factory=list)
    corpus: list[Call] = attrs.field(factory=list)
    reached: set[Branch] = attrs.field(factory=set)
    # The types of the arguments in calls that returned.
    accepted: set[tuple[Any, ...]] = attrs.field(factory=set)
    readers: list[str] = attrs.field(factory=list)
    # By the name of the function or class that owes the law.
    tallies: defaultdict[tuple[str, Law], Tally] = attrs.field(factory=lambda: defaultdict(Tally))
    offers: Pool = attrs.field(factory=Pool)
    returned: int = 0
    refused: int = 0
    idle: int = 0  # calls since the last new branch
    slices: int = 0
    spent: float = 0.0  # seconds
    level: int = 0  # how many calls were too slow; each makes later calls smaller
    patience: float = 0.04  # seconds for a call
    remembers: bool = False  # a repeated call took another way through the code
    trusts_names: bool = True  # until the types that its parameters' names suggest are refused
    is_mutator: bool = False
    is_stopped: bool = False
    problem: str = "the time ran out first"

    @property
    def weight(self) -> float:
        """Its claim on the time, which grows with the laws that its calls put to the test."""
        alive = [one for one in self.tallies.values() if one.results or one.tries < 5]
        undecided = any(one.witnesses and one.tries < 30 for one in alive)
        return min(0.3 + len(alive) / 5, 12) * (2 if undecided else 1)

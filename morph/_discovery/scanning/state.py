"""How the laws have fared on one subject."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from morph._code.recipes import Call, Code
from morph._discovery.scanning.checks import Check, Law
from morph._probe.state import State


@dataclass
class Tally:
    """How a law has fared. The counts leave out calls that the search was drawn to."""

    held: int = 0
    failed: int = 0
    tries: int = 0
    # Some different results on which it held. A law holds by chance if there are few.
    results: set[int] = field(default_factory=set)
    witnesses: list[Check] = field(default_factory=list)

    def keep(self, *checks: Check) -> None:
        """Keep the best witnesses among these and those so far, first one of each symptom."""
        known = {check.text: check for check in (*self.witnesses, *checks)}
        ranked = sorted(known.values(), key=lambda check: check.rank)
        firsts = {check.symptom: check for check in reversed(ranked)}
        self.witnesses = sorted(ranked, key=lambda check: firsts[check.symptom] is not check)[:4]


@dataclass
class LawState(State):
    calls: int = 0
    # The first call that was slow before there was an example. It may have been loading something.
    slow_call: Call | None = None
    # The classes of the exceptions that the package raised on purpose.
    refusals: Counter[Code] = field(default_factory=Counter)
    # Whether a law has made an input that took too long, as a doubled count can.
    outgrew_time: bool = False
    # The names of the subjects that undo this one.
    readers: list[str] = field(default_factory=list)
    # By the name of the function or class that owes the law.
    tallies: defaultdict[tuple[str, Law], Tally] = field(default_factory=lambda: defaultdict(Tally))

    @property
    def refuses(self) -> bool:
        """Whether it has a `raise` of its own for bad input."""
        return self.refused > 5

    @property
    def weight(self) -> float:
        """Its claim on the time, which grows with the laws that its calls put to the test."""
        telling = [tally for (_, law), tally in self.tallies.items() if not law.holds_by_chance]
        alive = [tally for tally in telling if tally.results or tally.tries < 5]
        undecided = any(tally.witnesses and tally.tries < 30 for tally in alive)
        return min(0.3 + len(alive) / 5, 12) * (2 if undecided else 1)

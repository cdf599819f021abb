"""What `morph diff` found, for the reporters of findings."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, TypedDict

from morph._report.findings import MOST_NAMES, Finding, Scan, listed
from morph._values.describe import plural


class Line(TypedDict):
    file: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Diff(Scan):
    """How a target behaves otherwise than its old side."""

    against: str
    # Whether the two sides are the same code in the same environment, and so were not run.
    is_identical: bool = False
    same: Sequence[str] = ()  # the subjects that were tried, and showed no difference
    unconcerned: Sequence[str] = ()  # not tried, and no change is known to concern them
    calls: int = 0  # that both sides made
    # The changed lines that no compared call ran.
    unreached: Sequence[Line] = ()
    # Differences that are no findings: for each kind, the subjects with an example each.
    asides: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Why no verdict can be given, if none can.
    problem: str | None = None

    test_docstring: ClassVar[str] = (
        "Behaviour that a change has altered. Delete the tests of changes that are meant."
    )

    def heading(self) -> str:
        start = f"{self.target} against {self.against}"
        if self.is_identical:
            return f"{start}: the code is the same"
        parts = [
            f"{plural(len(self.findings), 'behaviour')} changed",
            f"{plural(len(self.same), 'subject')} the same in {plural(self.calls, 'call')}",
        ]
        if self.unreached:
            parts.append(f"{plural(len(self.unreached), 'changed line')} never reached")
        return f"{start}: {', '.join(parts)}"

    def title_of(self, finding: Finding) -> str:
        title = finding.sentence
        if finding.condition:
            title += f", when {finding.condition}"
        return f"{title}   ({finding.places})" if finding.suspects else title

    def details_of(self, finding: Finding) -> Iterator[str]:
        if finding.also:
            yield f"The same cause shows in {listed(finding.also)}."

    def lists(self) -> Mapping[str, Sequence[str]]:
        lists = {**self.asides, "An untried subject is far from every change": self.unconcerned}
        return {f"{kind} ({len(names):,})": names for kind, names in lists.items() if names}

    def notes(self, most: int = MOST_NAMES) -> Iterator[str]:
        if self.is_identical:
            return
        for file, lines in itertools.groupby(self.unreached, key=lambda place: place["file"]):
            numbers = [str(place["line"]) for place in lines]
            yield f"Never reached in {file}: line {listed(numbers, most)}"
        if self.findings:
            keys = list(dict.fromkeys(f'"{finding.key}"' for finding in self.findings))
            yield f"To accept a change, add its name to [tool.morph] dismiss: {listed(keys, most)}"
        yield from super().notes(most)

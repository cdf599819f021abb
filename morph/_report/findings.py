"""What a search of a package found, as text, data and a test module."""

from __future__ import annotations

import json
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from morph._values.describe import harmless, plural

if TYPE_CHECKING:
    from rich.text import Text

FORMAT_VERSION = 1
LIKELY = 0.5  # the least confidence of a finding; what lies below is a doubt
MOST_NAMES = 12  # in one note for the terminal

Line = tuple[str, str]  # a text and its style


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Something wrong or changed in a subject, with plain Python that fails because of it."""

    subject: str
    relation: str
    sentence: str
    code: str
    condition: str | None = None
    suspects: Sequence[tuple[str, int]] = ()  # each a file and a line
    # How surely it is a bug, from 0 to 1. This ranks findings, and is no probability.
    confidence: float
    # The reasons to think that it is none, each of which has lowered the confidence.
    doubts: Sequence[str] = ()
    # What findings share if one mend would do for all of them.
    cause: str
    # Other subjects that fail from the same cause.
    also: Sequence[str] = ()

    @property
    def key(self) -> str:
        """The name by which it is dismissed."""
        return f"{self.subject}:{self.relation}"

    @property
    def places(self) -> str:
        here = os.getcwd() + os.sep
        return ", ".join(f"{file.removeprefix(here)}:{line}" for file, line in self.suspects)


def merged(findings: Sequence[Finding]) -> list[Finding]:
    """Return the best finding of each cause, the surest first."""

    def rank(finding: Finding) -> tuple[float, int, str]:
        return -finding.confidence, len(finding.code), finding.key

    causes: defaultdict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=rank):
        causes[finding.cause].append(finding)
    return [replace(same[0], also=_other_subjects(same)) for same in causes.values()]


def _other_subjects(findings: Sequence[Finding]) -> tuple[str, ...]:
    subjects = {name for finding in findings for name in (finding.subject, *finding.also)}
    return tuple(sorted(subjects - {findings[0].subject}))


@dataclass(frozen=True, kw_only=True)
class Scan:
    """The findings of `morph discover`. Those of `morph diff` are a subclass."""

    target: str
    # The version of the target's distribution, if it has one.
    package_version: str | None = None
    seed: int
    findings: Sequence[Finding]
    # Failures that are more likely meant, or due to odd input.
    doubts: Sequence[Finding] = ()
    dismissed: Sequence[str]
    tried: Sequence[str]
    not_tried: Mapping[str, str]
    remarks: Sequence[str]
    # Whether every subject had a turn, and every failure was examined.
    is_finished: bool = True

    test_docstring: ClassVar[str] = (
        "Likely bugs that morph found. Delete the tests of behaviour that is meant."
    )

    def heading(self) -> str:
        total = plural(len(self.tried) + len(self.not_tried), "subject")
        findings = plural(len(self.findings), "finding")
        return f"{self.target}: {findings} ({len(self.tried):,} of {total} tried)"

    def title_of(self, finding: Finding) -> str:
        return finding.key

    def details_of(self, finding: Finding) -> Iterator[str]:
        """Yield the sentences that stand between a finding's title and its code."""
        yield finding.sentence
        if finding.condition:
            yield f"It fails when {finding.condition}."
        if finding.doubts and finding.confidence < LIKELY:
            yield f"It is doubtful, since {', and '.join(finding.doubts)}."
        if finding.suspects:
            yield f"Suspect lines: {finding.places}"
        if finding.also:
            yield f"The same cause shows in {listed(finding.also)}."

    def lists(self) -> Mapping[str, Sequence[str]]:
        """Return lists, by their titles, that the terminal only counts and the page expands."""
        return {}

    def notes(self, most: int = MOST_NAMES) -> Iterator[str]:
        """Yield what was not tried or not shown, each with at most so many names."""
        reasons = defaultdict(list)
        for name, reason in self.not_tried.items():
            reasons[reason].append(name)
        for reason, names in reasons.items():
            yield f"Not tried, since {reason}: {listed(names, most)}"
        yield from self.remarks
        if self.doubts:
            doubts = listed([doubt.key for doubt in self.doubts], most)
            yield f"Doubtful, so only --json and --html show the code: {doubts}"
        if self.dismissed:
            yield f"Dismissed in pyproject.toml: {listed(self.dismissed, most)}"
        yield f"Repeat this with --seed {self.seed}."

    def _lines(self) -> Iterator[Line]:
        yield self.heading(), "bold"
        for number, finding in enumerate(self.findings, 1):
            yield "", ""
            yield f"{number}. {self.title_of(finding)}", "bold red"
            for sentence in self.details_of(finding):
                yield f"   {sentence}", ""
            for line in ["", *finding.code.splitlines()]:
                yield f"       {line}".rstrip(), "cyan"
        yield "", ""
        for title in self.lists():
            yield f"{title}, which --json and --html list.", "dim"
        for note in self.notes():
            yield note, "dim"

    def __rich__(self) -> Text:
        from rich.text import Text

        return Text("\n").join(Text(harmless(text), style) for text, style in self._lines())

    def as_json(self) -> str:
        data = asdict(self)
        for finding in (*data["findings"], *data["doubts"]):
            del finding["cause"]
        return json.dumps({"version": FORMAT_VERSION, **data}, indent=1)

    def as_markdown(self) -> str:
        """Return the report for a CI job's summary. Code blocks keep the package's text as text."""
        text = "\n".join(harmless(text) for text, _ in self._lines())
        heading, _, body = text.partition("\n")
        fence = "`" * (3 + max(map(len, re.findall("`+", body)), default=0))
        title = re.sub(r"([^\w ,:.])|_", lambda mark: f"\\{mark[0]}", heading)
        return f"### {title}\n\n{fence}text\n{body.strip()}\n{fence}\n"

    def as_test(self, start: str | None = None) -> str:
        """Return a test module, or extend one, with a failing test for each finding."""
        tests = [start or f'"""{self.test_docstring}"""\n']
        for number, finding in enumerate(self.findings, 1):
            name = re.sub(r"\W+", "_", f"test_{number}_{finding.key}").strip("_")
            body = textwrap.indent(f"# {harmless(finding.sentence)}\n{finding.code}", "    ")
            tests.append(f"def {name}():\n{body}")
        return "\n\n".join(tests)


def listed(names: Sequence[str], most: int = MOST_NAMES) -> str:
    """Join the first names, and count the rest."""
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown

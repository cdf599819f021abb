"""What a search of a package found, as text, data, a page and a test module."""

from __future__ import annotations

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from morph._values.describe import harmless, plural

LIKELY = 0.5  # the least confidence of a finding; what lies below is a doubt
_MOST_NAMES = 12


@attrs.frozen(kw_only=True)
class Finding:
    """A likely bug, with plain Python that fails because of it."""

    subject: str
    relation: str
    sentence: str
    code: str
    condition: str | None = None
    suspects: Sequence[Sequence[Any]] = ()  # each a file and a line
    # How surely it is a bug, from 0 to 1. This ranks findings, and is no probability.
    confidence: float
    cause: str
    # Other subjects that fail from the same cause.
    also: Sequence[str] = ()

    @property
    def key(self) -> str:
        """The name by which it is dismissed."""
        return f"{self.subject}:{self.relation}"

    def details(self) -> Iterator[str]:
        if self.condition:
            yield f"It fails when {self.condition}."
        if self.suspects:
            yield "Suspect lines: " + ", ".join(f"{file}:{line}" for file, line in self.suspects)
        if self.also:
            yield f"The same cause shows in {listed(self.also)}."


def merged(findings: Sequence[Finding]) -> list[Finding]:
    """Return the best finding of each cause, the surest first."""
    causes: defaultdict[str, list[Finding]] = defaultdict(list)
    for one in sorted(findings, key=lambda one: (-one.confidence, len(one.code), one.key)):
        causes[one.cause].append(one)
    return [
        attrs.evolve(best, also=tuple(sorted({one.subject for one in rest} - {best.subject})))
        for best, *rest in causes.values()
    ]


@attrs.frozen(kw_only=True)
class Scan:
    target: str
    seed: int
    findings: Sequence[Finding]
    # Failures that are more likely meant, or due to odd input.
    doubts: Sequence[Finding]
    dismissed: Sequence[str]
    tried: Sequence[str]
    not_tried: Mapping[str, str]
    remarks: Sequence[str]

    def heading(self) -> str:
        total = plural(len(self.tried) + len(self.not_tried), "subject")
        findings = plural(len(self.findings), "finding")
        return f"{self.target}: {findings} ({len(self.tried):,} of {total} tried)"

    def notes(self, most: int = _MOST_NAMES) -> Iterator[str]:
        reasons = defaultdict(list)
        for name, reason in self.not_tried.items():
            reasons[reason].append(name)
        for reason, names in reasons.items():
            yield f"Not tried, since {reason}: {listed(names, most)}"
        yield from self.remarks
        if self.doubts:
            doubts = plural(len(self.doubts), "failure")
            yield f"Left out as doubtful: {doubts}, which --json and --html show."
        if self.dismissed:
            yield f"Dismissed in pyproject.toml: {listed(self.dismissed, most)}"
        yield f"Repeat this with --seed {self.seed}."

    def __rich__(self) -> Any:
        from rich.text import Text

        lines = [(self.heading(), "bold")]
        for number, one in enumerate(self.findings, 1):
            lines += [("", ""), (f"{number}. {one.key}", "bold red")]
            lines += [(f"   {text}", "") for text in (one.sentence, *one.details())]
            lines += [(f"       {line}".rstrip(), "cyan") for line in ["", *one.code.splitlines()]]
        lines += [("", ""), *((note, "dim") for note in self.notes())]
        return Text("\n").join(Text(harmless(text), style) for text, style in lines)

    def as_json(self) -> str:
        return json.dumps(
            attrs.asdict(self, filter=lambda field, _: field.name != "cause"), indent=1
        )

    def as_html(self) -> str:
        from morph._report import markup
        from morph._report.markup import tag

        def shown(one: Finding) -> str:
            texts = (tag("p", text) for text in (one.sentence, *one.details()))
            return tag("li", tag("h3", one.key), *texts, markup.block(one.code))

        doubts = (
            markup.details("Doubts", tag("ol", *map(shown, self.doubts))) if self.doubts else ""
        )
        notes = map(markup.note, self.notes(len(self.not_tried) + _MOST_NAMES))
        body = markup.root(
            tag("h2", self.heading()), tag("ol", *map(shown, self.findings)), doubts, *notes
        )
        head = tag("head", tag("meta", charset="utf-8"), tag("title", f"morph: {self.target}"))
        return f"<!doctype html>\n{tag('html', head, tag('body', body), lang='en')}\n"

    def as_test(self, start: str | None = None) -> str:
        """Return a test module, or extend one, with a failing test for each finding."""
        doc = '"""Likely bugs that morph found. Delete the tests of behaviour that is meant."""\n'
        tests = [start or doc]
        for number, one in enumerate(self.findings, 1):
            name = re.sub(r"\W+", "_", f"test_{number}_{one.key}").strip("_")
            body = textwrap.indent(f"# {harmless(one.sentence)}\n{one.code}", "    ")
            tests.append(f"def {name}():\n{body}")
        return "\n\n".join(tests)


def listed(names: Sequence[str], most: int = _MOST_NAMES) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more

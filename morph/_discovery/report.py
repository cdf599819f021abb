"""A report that reads as findings: near misses, then observations, then the rest."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._core.case import Run
from morph._core.results import Report, Status, Verdict
from morph._discovery.candidates import Candidate
from morph._discovery.writing import module_source
from morph._engine.callee import Callee
from morph._engine.engine import Engine
from morph._process.confinement import UNCONFINED
from morph._report import text
from morph._report.text import Line
from morph._values.describe import describe, describe_inputs, harmless, plural, shortened

_MOST_WITNESSES = 3


@attrs.frozen(kw_only=True)
class Findings:
    """What discovery knows besides the verdicts."""

    subject: Callee
    engine: Engine
    sources: Mapping[str, Any]
    sample: Sequence[Run]
    tried: Mapping[str, Candidate]
    # How many sources were tried, and how many of them raised, by the exception's name.
    count: int
    raised: Mapping[str, int]
    examples_of_raising: Mapping[str, Run]
    is_unconfined: bool


@attrs.frozen(repr=False, eq=False)
class Discovery(Report):
    """A verdict for every relation that was tried, near misses first.

    It is ok if some relation was observed and none was a near miss.
    """

    near_misses: tuple[str, ...] = attrs.field(kw_only=True)
    observed: tuple[str, ...] = attrs.field(kw_only=True)
    _undecided: tuple[str, ...] = attrs.field(kw_only=True)
    _count: int = attrs.field(kw_only=True)  # of sources
    _notes: tuple[str, ...] = attrs.field(kw_only=True)
    # A test module, or why there can be none.
    _module: str | UsageError = attrs.field(kw_only=True, default="")

    @classmethod
    def of(cls, verdicts: Mapping[str, Verdict], findings: Findings, **fields: Any) -> Discovery:
        """Return a report that keeps nothing of the strategies, so that it can leave a worker."""
        notes = tuple(_notes(findings, verdicts["deterministic()"]))
        make = functools.partial(cls, verdicts, count=findings.count, notes=notes, **fields)
        try:
            return make(module=module_source(make(), findings))
        except UsageError as error:
            return make(module=error)

    @property
    def ok(self) -> bool:
        return bool(self.observed) and not self.near_misses

    def as_test(self) -> str:
        """The source of a test module that checks the observed relations."""
        if isinstance(self._module, UsageError):
            raise self._module
        return self._module

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a new test module (`.py`), or the report as `Report.save` does."""
        if Path(path).suffix != ".py":
            return Report.save(self, path)
        source = self.as_test()
        try:
            with open(path, "x", encoding="utf-8") as file:
                file.write(source)
        except FileExistsError:
            raise UsageError(f"{path} exists already. Name another file, or remove it.") from None
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}.") from None

    def __repr__(self) -> str:
        return _plain(self._lines())

    def __rich__(self) -> Any:
        from rich.text import Text

        return Text("\n").join(Text.assemble(*line) for line in self._lines())

    def _repr_html_(self) -> str:
        from morph._report import html, markup

        rest = _plain(self._rest())
        shown = html._report(self._worth_showing())
        return str(markup.root(*shown, markup.tag("pre", rest, style="white-space:pre-wrap;")))

    def _worth_showing(self) -> Report:
        """Without the relations that do not apply, whose violations are no news."""
        verdicts = {name: self[name] for name in (*self.near_misses, *self.observed)}
        return Report(verdicts, subject=self.subject, seed=self.seed)

    def _lines(self) -> Iterator[Line]:
        misses = len(self.near_misses)
        counts = (
            f"{misses} near {'miss' if misses == 1 else 'misses'}, {len(self.observed)} observed"
        )
        effort = f"{plural(len(self), 'relation')} tried on {plural(self._count, 'source')}"
        yield from text._wrapped(f"{self.subject}: {counts} ({effort})", 0, "bold")
        if self.near_misses:
            yield from _heading("Near misses: these held but for some inputs, so each may be a bug")
            yield from _rows([(name, _failures(self[name])) for name in self.near_misses], "red")
        for name in self.near_misses[:_MOST_WITNESSES]:
            if (witness := self[name].witness) is not None:
                yield []
                yield from text._lines(witness)
        yield from self._observations()
        yield from self._rest()
        yield []
        again = f"Repeat this with discover(subject, morph.Engine(seed={self.seed}), ...)."
        yield from text._wrapped(again, 0, "dim")

    def _lines_after_findings(self) -> Iterator[Line]:
        """Yield what a test can keep. The findings have said what may be a bug."""
        yield from self._observations()
        if self.near_misses:
            yield from _heading("Not observed: these failed on a few inputs")
            yield from _listed(self.near_misses)
        yield from self._remarks()

    def _observations(self) -> Iterator[Line]:
        if self.observed:
            yield from _heading("Observed: these held in every trial, and may yet fail elsewhere")
            rows = [(name, plural(self[name].trials, "trial")) for name in self.observed]
            yield from _rows(rows, "green")

    def _rest(self) -> Iterator[Line]:
        apart = {*self.near_misses, *self._undecided}
        for title, names in (
            (
                "Do not apply: these failed often",
                [name for name in self if not (self[name] or name in apart)],
            ),
            ("Undecided: too few sources suited these", self._undecided),
        ):
            if names:
                yield from _heading(title)
                yield from _listed(names)
        yield from self._remarks()

    def _remarks(self) -> Iterator[Line]:
        if self._notes:
            yield from _heading("Notes")
            for note in self._notes:
                yield from text._wrapped(note, 2, "yellow")


def _notes(findings: Findings, determinism: Verdict) -> Iterator[str]:
    if findings.is_unconfined:
        yield UNCONFINED
    for kind, count in findings.raised.items():
        run = findings.examples_of_raising[kind]
        inputs = describe_inputs(run.inputs, 80)
        yield (
            f"{count:,} of {plural(findings.count, 'source')} raised and "
            f"{'was' if count == 1 else 'were'} skipped, such as {inputs}: "
            f"{shortened(str(run.error), 200)}"
        )
    if determinism.status is Status.violated:
        yield (
            "Equal arguments gave different outputs, which breaks every relation. "
            "Fix the subject's seed, or compare distributions with morph.stochastic."
        )
    if len(findings.sample) > 1 and len({describe(run.output) for run in findings.sample}) == 1:
        yield (
            f"The first outputs were all {describe(findings.sample[0].output, 80)}, so these "
            "relations may hold for no reason. Give sources that make the output vary."
        )


def _plain(lines: Iterator[Line]) -> str:
    return "\n".join("".join(piece for piece, _ in line).rstrip() for line in lines)


def _failures(verdict: Verdict) -> str:
    assert verdict.survey is not None
    when = f", when {harmless(verdict.condition)}" if verdict.condition else ""
    return f"failed {verdict.survey.failures:,} of {plural(verdict.trials, 'trial')}{when}"


def _heading(title: str) -> Iterator[Line]:
    yield []
    yield [(title, "bold")]


def _rows(rows: Sequence[tuple[str, str]], style: str) -> Iterator[Line]:
    width = max(len(name) for name, _ in rows)
    for name, detail in rows:
        yield [(f"  {harmless(name):{width}}  ", style), (detail, "")]


def _listed(names: Sequence[str]) -> Iterator[Line]:
    """Names side by side, with no break inside one."""
    line = ""
    for name in map(harmless, names):
        if line and len(line) + len(name) + 2 > text.WIDTH:
            yield [(line, "dim")]
            line = ""
        line += f"  {name}"
    yield [(line, "dim")]

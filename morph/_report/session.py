"""The checks of a pytest run: what travels from a test, the summary, and the report files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import attrs

from morph._core.results import FailedTest, PytestRun, Report, StatusLike, Verdict
from morph._report import files, html, records, wording
from morph._report.records import Record
from morph._values.describe import harmless, plural, shortened

_MOST_RELATIONS = 40

Failures = list[tuple[str, str, str, str]]


def record(report: Report, *, in_full: bool) -> Record:
    """A report's record. The summary alone needs no trial, and so no picture is drawn for it."""
    if not in_full:
        bare = {
            name: attrs.evolve(verdict, witness=None, summary=None, survey=None)
            for name, verdict in report.items()
        }
        report = Report(bare, subject=report.subject, seed=report.seed, calls=report.calls)
    return records.of_report(report, examples=False)


def failed_tests(failures: Failures) -> tuple[FailedTest, ...]:
    """Return the failures in the order of their tests, each once though many workers saw it."""
    return tuple(
        FailedTest(test, phase, shortened(reason, 1500), shortened(traceback, 6000))
        for test, phase, reason, traceback in sorted(set(failures))
    )


def write(file: Path, kind: str, checks: list[Record], run: PytestRun) -> None:
    if kind == "json":
        files.write(file, files.as_json(checks, run))
    else:
        files.write(file, html.as_page([records.to_report(check) for check in checks], run))


def summary(
    checks: list[Record], failures: Failures, *, in_full: bool
) -> Iterator[tuple[str, list[str]]]:
    """Lines, each with its terminal styles. Failed tests come first, then doubtful ones."""
    failed = {failure.test: failure for failure in reversed(failed_tests(failures))}
    tests: dict[str, list[Report]] = {}
    for check in checks:
        tests.setdefault(check["test"], []).append(records.to_report(check))
    rows = {test: _merged(reports) for test, reports in tests.items()}

    def urgency(test: str) -> tuple[bool, bool]:
        return test not in failed, not any(
            verdict.known_failure or verdict.remarks for verdict in rows[test]
        )

    left_out = listed = 0
    for test in sorted(rows, key=urgency):
        if not in_full and test not in failed and listed >= _MOST_RELATIONS:
            left_out += len(rows[test])
            continue
        is_tolerated = test not in failed and not all(rows[test])
        yield _one_line(test) + " (the test did not fail)" * is_tolerated, ["bold"]
        if test in failed and all(rows[test]):
            yield f"  {'failed':10}{_one_line(wording.reason(failed[test]))}", ["red"]
        for verdict in sorted(rows[test], key=bool):
            if not in_full and listed >= _MOST_RELATIONS and (verdict.ok or test not in failed):
                left_out += 1
                continue
            listed += 1
            text = _one_line(f"{verdict.relation}: {wording.effort(verdict)}")
            is_plain = verdict.ok and not verdict.known_failure
            colour = "green" if is_plain else "yellow" if verdict.ok or is_tolerated else "red"
            yield f"  {verdict.status:10}{text}", [colour]
            notes = [wording.condition(verdict)]
            notes += [f"suspect: {line}" for line in wording.suspects(verdict)[:1]]
            notes += [f"remark: {remark}" for remark in verdict.remarks]
            for note in filter(None, notes):
                yield f"{'':12}{_one_line(note)}", ["yellow"]
    if left_out:
        yield f"({left_out:,} more; list them with --morph-summary=all)", []
    verdicts = [verdict for row in rows.values() for verdict in row]
    counts = wording.counted(Counter(verdict.status for verdict in verdicts))
    trials = plural(sum(verdict.trials for verdict in verdicts), "trial")
    if doubtful := sum(bool(verdict.remarks) for verdict in verdicts):
        counts += f" ({doubtful:,} with remarks)"
    yield f"{plural(len(verdicts), 'relation')} in {trials}: {counts}", ["bold"]


def _one_line(text: str) -> str:
    return harmless(shortened(text, 300)).replace("\n", "\\n")


def _merged(reports: list[Report]) -> list[Verdict]:
    """One test's verdicts. Those of a check that it repeats are added up."""
    has_several = len({report.subject for report in reports}) > 1
    merged: dict[tuple[str, StatusLike, str | None], Verdict] = {}
    for report in reports:
        for name, verdict in report.items():
            name = f"{name} on {report.subject}" if has_several else name
            key = name, verdict.status, verdict.known_failure
            trials, skips = verdict.trials, Counter(verdict.skips)
            remarks = verdict.remarks
            if key in merged:
                trials, skips = trials + merged[key].trials, skips + Counter(merged[key].skips)
                remarks = tuple(dict.fromkeys(merged[key].remarks + remarks))
            merged[key] = attrs.evolve(
                verdict, relation=name, trials=trials, skips=skips, survey=None, remarks=remarks
            )
    return list(merged.values())

"""The phrases that every reporter shares."""

from __future__ import annotations

import itertools
import os
import re
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from morph._code.values import are_identical, literal
from morph._core.case import Run
from morph._core.results import FailedTest, PytestRun, Report, Status, StatusLike, Trial, Verdict
from morph._values.copying import fingerprint
from morph._values.describe import describe, name_of, plural, shortened
from morph._values.model import is_table, storage

_SUSPECTS_SHOWN = 3
_MOST_RUNS = 8


def headline(report: Report) -> str:
    text = f"{report.subject}: {counted(Counter(verdict.status for verdict in report.values()))}"
    if report.calls is not None and report._max_calls is not None:
        text += f", in {report.calls:,} of at most {plural(report._max_calls, 'call')}"
    return text


def run_headline(run: PytestRun) -> str:
    """Return how the tests of a pytest run fared, in a few words."""
    tests = plural(run.tests, "test")
    if run.failed:
        text = f"{len({failure.test for failure in run.failed}):,} of {tests} failed"
    elif run.tests:
        text = f"{run.tests - len({excused.test for excused in run.excused}):,} of {tests} passed"
    else:
        text = "No test ran"
    if run.stopped:
        return f"{text}, and the run was cut short"
    if run.exit_code and run.tests and not run.failed:
        return f"{text}, but pytest failed the run"
    return text


def run_details(run: PytestRun, reports: Sequence[Report]) -> Iterator[str]:
    """Yield pytest's own counts, what did not run, and how the relations fared."""
    if run.counts:
        outcomes = [
            plural(count, outcome) if outcome == "error" else f"{count:,} {outcome}"
            for outcome, count in run.counts.items()
        ]
        yield f"pytest counts {', '.join(outcomes)}. Its exit code is {run.exit_code}."
    if run.stopped:
        yield f"Cut short ({shortened(run.stopped, 300)}): {plural(run.not_run, 'test')} not run."
    if counts := Counter(verdict.status for report in reports for verdict in report.values()):
        relations = f"{plural(counts.total(), 'relation')} in {plural(len(reports), 'check')}"
        yield f"{relations}: {counted(counts)}"
    else:
        yield "No relation was checked."


def test_of(report: Report) -> str:
    return report._test[0] if report._test else report.subject


def reason(failure: FailedTest) -> str:
    """Return the first line of why a test failed, and the phase unless it is the test itself."""
    phase = {"collect": "in collection, ", "setup": "in setup, ", "teardown": "in teardown, "}
    line = failure.reason.strip().partition("\n")[0]
    return phase.get(failure.phase, "") + shortened(line, 300)


def counted(counts: Counter[StatusLike]) -> str:
    return ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])


def known_failure(verdict: Verdict) -> str:
    lapsed = ", but it no longer fails" if verdict.status is Status.held else ""
    return f"known failure{lapsed}: {verdict.known_failure}" if verdict.known_failure else ""


def effort(verdict: Verdict) -> str:
    """How many trials stand behind a verdict."""
    text = plural(verdict.trials, "trial")
    if verdict.skipped:
        text += f", {verdict.skipped:,} skipped"
    if verdict.survey is not None and verdict.survey.failures:
        text += f", {verdict.survey.failures:,} failed"
    if verdict.known_failure:
        text += f" ({known_failure(verdict)})"
    return text


def engine_to_repeat(report: Report) -> str:
    seconds = "" if report._seconds is None else f", seconds={report._seconds:g}"
    calls = "" if report._max_calls is None else f", max_calls={report._max_calls}"
    return f"morph.Engine(seed={report.seed}{seconds}{calls})"


def condition(verdict: Verdict) -> str:
    return f"It fails when {verdict.condition}." if verdict.condition else ""


def suspects(verdict: Verdict) -> list[str]:
    """Return the first suspects, each as its place and its code."""
    lines = itertools.zip_longest(verdict.suspects, verdict._suspect_code, fillvalue="")
    return [
        f"{short_path(place[0])}:{place[1]}  {shortened(code, 120)}".rstrip()
        for place, code in itertools.islice(lines, min(len(verdict.suspects), _SUSPECTS_SHOWN))
    ]


def short_path(file: str) -> str:
    """Return a file's short path, or the number of the notebook's cell that it stands for."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is not None and (cell := shell.compile.format_code_name(file)):
        return " ".join(cell)
    file = file.rpartition(f"site-packages{os.sep}")[2]
    return file.removeprefix(os.getcwd() + os.sep).removeprefix(
        sysconfig.get_path("stdlib") + os.sep
    )


def with_short_paths(traceback: str) -> str:
    return re.sub(r'(?m)^  File "(.*)", line', lambda at: f"  {short_path(at[1])}, line", traceback)


def run_label(trial: Trial, index: int) -> str:
    follow_ups = len(trial.runs) - trial.sources
    if index < trial.sources:
        return "source" if trial.sources == 1 else f"source {index + 1}"
    label = "follow-up" if follow_ups == 1 else f"follow-up {index - trial.sources + 1}"
    other = trial.runs[index]._case.subject
    return label if other is None else f"{label}, on {name_of(other)}"


def shown_runs(trial: Trial) -> list[int]:
    """The indices of the runs worth showing: the first ones, any that raised, and the last.

    Where a relation repeats its calls, the last is no more telling than any other.
    """
    count = len(trial.runs)
    if count <= _MOST_RUNS:
        return list(range(count))
    raised = [index for index, run in enumerate(trial.runs) if run.error][:1]
    repeats = getattr(getattr(trial._rerun, "relation", None), "repeats", False)
    last = [] if repeats else [count - 1]
    return sorted({*range(min(trial.sources + 1, _MOST_RUNS)), *raised, *last})


def counterpart(trial: Trial, index: int) -> Run | None:
    """Return the run that this one's differences are marked against."""
    if index >= trial.sources:
        return trial.runs[0]
    return trial.runs[1] if len(trial.runs) == 2 and trial.sources == 1 else None


def changed_inputs(source: Run, follow_up: Run) -> set[str]:
    before = source.inputs
    return {
        name
        for name, value in follow_up.inputs.items()
        if name not in before or not _is_unchanged(value, before[name])
    }


def _is_unchanged(value: Any, before: Any) -> bool:
    if value is before:
        return True
    if is_table(value):  # its fingerprint changes with what pandas caches
        return are_identical(value, before) and storage(value) == storage(before)
    mark = fingerprint(value)
    if mark is None:
        return describe(value) == describe(before)
    return mark == fingerprint(before)


def in_rows(text: str) -> str:
    """The text of an array of two or more dimensions, with a line for each row."""
    return re.sub(r"(?<=[\].],) (?=\[)", "\n", text) if text.startswith("array([[") else text


def pin(trial: Trial) -> str | None:
    """The `@example` line that pins a trial's source, if its inputs can be written down."""
    if trial.sources != 1 or not trial.runs:
        return None
    arguments = []
    for name, value in trial.runs[0].inputs.items():
        written = literal(value, 200)
        if written is None or any(line.startswith("from morph") for line in written.imports):
            return None  # a domain's comparison shows its own inputs better
        arguments.append(f"{name}={written.code}")
    return f"@example({', '.join(arguments)})" if arguments else None

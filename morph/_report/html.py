"""Results as static HTML, for a notebook's output or a page of their own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from morph._core.case import Failure
from morph._core.results import (
    ExcusedTest,
    FailedTest,
    PytestRun,
    Report,
    Status,
    StatusLike,
    Trial,
    Verdict,
)
from morph._core.survey import Survey
from morph._report import contrast, markup, stills, views, wording
from morph._report.markup import (
    AMBER,
    CELL,
    DIM,
    GREEN,
    GREY,
    MARKED,
    MONO,
    RED,
    WRAP,
    Html,
    joined,
    note,
    pill,
    tag,
)
from morph._values.comparison import Comparison
from morph._values.describe import describe, plural, shortened
from morph._values.exhibits import Code, Exhibit, Picture, Table, Timeline

_COLOURS: dict[StatusLike, str] = {
    Status.held: GREEN,
    Status.violated: RED,
    Status.crashed: RED,
    Status.broken: "#8250df",
    Status.vacuous: AMBER,
}
_NOTHING = object()
_MOST_ABREAST = 5
_MOST_OPEN = 5  # witnesses or tests that are unfolded at first


def as_html(item: Any) -> str:
    """The HTML of a result, a survey, a comparison or an exhibit."""
    if isinstance(item, Report):
        parts = _report(item) if item._run is None else _run(item._parts, item._run)
    elif isinstance(item, Verdict):
        parts = _verdict(item)
    elif isinstance(item, Trial):
        parts = iter([_heading(item.status, item.relation), _trial(item)])
    elif isinstance(item, Survey):
        parts = _survey(item)
    elif isinstance(item, Comparison):
        words = item.explanation or ("holds" if item.holds else "does not hold")
        still = stills.of_comparison(attrs.evolve(item, explanation=words))
        parts = iter([_comparison(still, Status.held if item.holds else Status.violated)])
    else:
        parts = map(markup.exhibit, views.shown(item))
    return str(markup.root(*parts))


def as_page(reports: Sequence[Report], run: PytestRun | None) -> str:
    """Return the page of a pytest run or, without one, of a single report."""
    if run is None:
        return markup.page(reports[0].subject, *_report(reports[0]))
    return markup.page(wording.run_headline(run), *_run(reports, run))


def _title(text: str) -> Html:
    return tag("div", shortened(text, 300), style=f"font-size:16px;font-weight:bold;{WRAP}")


def _badge(status: StatusLike, verdict: Verdict | None = None) -> Html:
    colour = _COLOURS[status]
    if verdict is not None and verdict.known_failure:
        colour = GREY if verdict.ok else _COLOURS[Status.violated]
    return pill(str(status), colour)


def _name(text: str) -> Html:
    return tag("b", shortened(text, 300), style=WRAP)


def _heading(status: StatusLike, name: str) -> Html:
    return tag("div", _badge(status), " ", _name(name), style="margin:6px 0;")


def _run(reports: Sequence[Report], run: PytestRun) -> Iterator[Html]:
    """Yield the tests of a whole pytest run, after a linked list of those that failed."""
    failures: dict[str, list[FailedTest]] = {}
    for failure in run.failed:
        failures.setdefault(failure.test, []).append(failure)
    excuses = {excused.test: excused for excused in run.excused}
    checks: dict[str, list[Report]] = {test: [] for test in failures}
    for report in reports:
        checks.setdefault(wording.test_of(report), []).append(report)
    yield markup.banner(wording.run_headline(run), _colour_of(run))
    yield from (tag("div", line, style=WRAP) for line in wording.run_details(run, reports))
    links = [
        tag("li", tag("a", test, href=f"#test-{at}"), note(wording.reason(first)), style=WRAP)
        for at, (test, (first, *_)) in enumerate(failures.items())
    ]
    yield tag("ol", *links, style="margin:10px 0;padding-left:28px;")
    for at, (test, own) in enumerate(checks.items()):
        heading = _test_heading(test, own, test in failures, excuses.get(test))
        body = _test_body(own, failures.get(test, []))
        is_open = test in failures or len(checks) == 1
        yield markup.details(heading, body, is_open=is_open, id=f"test-{at}")
    if run.excused:
        rows = [
            tag("div", pill(excused.outcome, AMBER), " ", _name(test), note(excused.reason))
            for test, excused in excuses.items()
        ]
        title = f"{plural(len(rows), 'test')} skipped or expected to fail"
        yield markup.details(title, *rows, is_open=len(rows) <= _MOST_OPEN)


def _colour_of(run: PytestRun) -> str:
    if not run.ok:
        return RED
    return GREEN if run.tests > len(run.excused) else AMBER


def _test_heading(
    test: str, reports: list[Report], has_failed: bool, excused: ExcusedTest | None
) -> Html:
    verdicts = [verdict for report in reports for verdict in report.values()]
    aside = ""
    if has_failed:
        badges = [pill("failed", RED)]
    elif excused is not None:
        badges = [pill(excused.outcome, AMBER)]
    else:
        worst = {verdict.status: verdict for verdict in sorted(verdicts, key=bool)[::-1]}
        badges = [_badge(verdict.status, verdict) for verdict in sorted(worst.values(), key=bool)]
        if not all(verdicts):
            aside = " (the test did not fail)"
    if any(verdict.remarks for verdict in verdicts):
        aside += " (with remarks)"
    spaced = (joined([badge, " "]) for badge in badges)
    return joined([*spaced, _name(test), tag("span", aside, style=DIM)])


def _test_body(reports: list[Report], failures: list[FailedTest]) -> Html:
    """Return why a test failed, if it did, and then its checks."""
    parts = []
    for failure in failures:
        parts.append(_finding(wording.reason(failure), Status.violated))
        if failure.traceback:
            parts.append(markup.details("pytest's output", markup.block(failure.traceback)))
    for report in sorted(reports, key=bool):
        parts += _report(report)
    return tag("div", *parts, style="margin:4px 0 20px 4px;padding-left:2%;")


def _report(report: Report) -> Iterator[Html]:
    yield _title(wording.headline(report))
    yield _summary(sorted(report.values(), key=bool))
    unfolded = 0
    for verdict in report.values():
        evidence = joined(_evidence(verdict))
        if len(report) == 1:
            yield evidence
        elif evidence:
            is_open = unfolded < _MOST_OPEN and not verdict.ok
            unfolded += is_open
            heading = joined([_badge(verdict.status, verdict), " ", _name(verdict.relation)])
            yield markup.details(heading, evidence, is_open=is_open)
    if report.seed is not None and not report.ok:
        yield note(f"Repeat this search with {wording.engine_to_repeat(report)}.")


def _summary(verdicts: Sequence[Verdict]) -> Html:
    def row(verdict: Verdict) -> list[Html]:
        remarks = []
        if verdict.summary is not None:
            remarks.append(shortened(verdict.summary.explanation, 3000))
        remarks += [shortened(remark, 1000) for remark in verdict.remarks]
        reasons = Counter(verdict.skips).most_common(3) if verdict.trials else []
        remarks += [
            f"{count:,} skipped: {shortened(why, 200)}"
            for why, count in reasons
            if not any(why in remark for remark in verdict.remarks)
        ]
        effort = tag("span", f"  {wording.effort(verdict)}", style=DIM)
        words = [_name(verdict.relation), effort, *(tag("div", remark) for remark in remarks)]
        return [
            tag("td", _badge(verdict.status, verdict), style=f"{CELL}padding-left:0;"),
            tag("td", *words, style=CELL + WRAP),
        ]

    return markup.table(map(row, verdicts))


def _verdict(verdict: Verdict) -> Iterator[Html]:
    yield _summary([verdict])
    yield from _evidence(verdict)
    if verdict.witness is None and verdict.example is not None:
        yield markup.details("a trial that held", _trial(verdict.example), is_open=True)


def _evidence(verdict: Verdict) -> Iterator[Html]:
    if verdict.witness is not None:
        yield _trial(verdict.witness)
    if verdict.condition:
        yield tag("div", wording.condition(verdict), style=f"margin:6px 0;font-weight:bold;{WRAP}")
    if suspects := wording.suspects(verdict):
        yield joined([note("suspect lines"), markup.block("\n".join(suspects))])
    if verdict.summary is not None:
        yield from map(markup.exhibit, stills.of_comparison(verdict.summary).exhibits)
    if verdict.survey is not None and verdict.survey.failures:
        yield from _survey(verdict.survey)


def _survey(survey: Survey) -> Iterator[Html]:
    yield tag("div", repr(survey), style="margin:6px 0;font-weight:bold;")
    if survey._held or survey._failed:
        plot = survey.plot()
        yield markup.drawing(plot.svg, plot.caption)


def _trial(trial: Trial) -> Html:
    trial = stills.of_trial(trial)
    parts = []
    if trial.comparison is not None:
        parts.append(_comparison(trial.comparison, trial.status))
    if trial.status is Status.broken and trial.error is not None:
        parts.append(_failure(trial.error, "the relation's own code raised "))
    for name, value in trial.parameters.items():
        drawn = tag("span", f"{name} = {describe(value)}", style=MONO + WRAP)
        parts.append(tag("div", tag("span", "drawn ", style=DIM), drawn))
        parts += map(markup.exhibit, _exhibits(value))
    runs = joined(_runs(trial))
    exhibits = () if trial.comparison is None else trial.comparison.exhibits
    if len(trial.runs) > 2 and any(isinstance(exhibit, Picture) for exhibit in exhibits):
        runs = markup.details(plural(len(trial.runs), "run"), runs)  # the pictures said it
    return tag("div", *parts, runs, style="margin-bottom:12px;")


def _runs(trial: Trial) -> Iterator[Html]:
    shown = [at for at, run in enumerate(trial.runs) if run is not stills.LEFT_OUT]
    bands = -(-len(shown) // _MOST_ABREAST)
    for band in range(bands):
        indices = shown[band * len(shown) // bands : (band + 1) * len(shown) // bands]
        yield _side_by_side(trial, indices)
    if len(shown) < len(trial.runs):
        yield note(f"({len(trial.runs) - len(shown):,} more runs)")


def _finding(text: str, status: StatusLike) -> Html:
    style = f"border-left:3px solid {_COLOURS[status]};padding:2px 8px;margin:6px 0;{WRAP}"
    return tag("div", text, style=style)


def _comparison(comparison: Comparison, status: StatusLike) -> Html:
    finding = _finding(comparison.explanation, status) if comparison.explanation else Html()
    return joined([finding, *map(markup.exhibit, comparison.exhibits)])


def _failure(failure: Failure, lead: str) -> Html:
    lines = wording.with_short_paths(failure.traceback.rstrip())
    traceback = markup.block(lines) if lines else Html()
    return joined([_finding(lead + str(failure), Status.crashed), traceback])


def _side_by_side(trial: Trial, indices: list[int]) -> Html:
    """A column for each run, and a row for each input and for the output."""
    width = f"width:{92 // len(indices)}%;"

    labels = [wording.run_label(trial, index) for index in indices]

    # By the class and the titles, a narrow page puts the runs below each other.
    def row(name: str, cells: list[Html]) -> list[Html]:
        style = f"{CELL}{MONO}{DIM}font-weight:normal;white-space:nowrap;"
        return [
            tag("th", name, class_="run", scope="row", style=style),
            *(
                tag("td", cell, class_="run", title=label, style=CELL + width)
                for label, cell in zip(labels, cells, strict=True)
            ),
        ]

    style = "text-align:left;padding:2px 10px;"
    rows = [[tag("th", label, class_="run", scope="col", style=style) for label in ["", *labels]]]
    for name in dict.fromkeys(name for index in indices for name in trial.runs[index].inputs):
        rows.append(row(name, [_input(trial, index, name) for index in indices]))
    rows.append(row("output", [_output(trial, index) for index in indices]))
    return markup.table(rows, "width:100%;")


def _input(trial: Trial, index: int, name: str) -> Html:
    inputs, other = trial.runs[index].inputs, wording.counterpart(trial, index)
    if name not in inputs:
        return Html()
    value = inputs[name]
    if other is None:
        return _value(value)
    if name not in other.inputs:
        return _value(value, stills.Still(""))
    before = other[name]
    if index and name not in wording.changed_inputs(other, trial.runs[index]):
        is_long = len(describe(value)) > 60 or _exhibits(value)
        return note("as in the source") if is_long else _value(value, style=DIM)
    return _value(value, before)


def _output(trial: Trial, index: int) -> Html:
    run, other = trial.runs[index], wording.counterpart(trial, index)
    if run.error is not None:
        return _failure(run.error, "raised ")
    if other is None or other.error:
        return _value(run.output)
    return _value(run.output, other.output)


def _exhibits(value: Any) -> Sequence[Exhibit]:
    return value.exhibits if isinstance(value, stills.Still) else ()


def _is_one_line(text: str, code: Code) -> bool:
    """Return whether a value is a long line of text, in which only marks can show a difference."""
    return text.startswith(("'", '"')) and "\n" not in code.text.strip()


def _value(value: Any, other: Any = _NOTHING, style: str = "") -> Html:
    """Return a value's exhibits and its text, in which what differs from `other` is marked."""
    exhibits = _exhibits(value)
    text = wording.in_rows(contrast.contrasted(value, other))
    pieces = [(text, False)]
    if other is not _NOTHING:
        pieces = contrast.marked_changes(wording.in_rows(contrast.contrasted(other, value)), text)
    marked = [tag("span", piece, style=MARKED) if differs else piece for piece, differs in pieces]
    words = tag("div", *marked, style=MONO + WRAP + style)
    if len(exhibits) == 1 and isinstance(exhibits[0], Code) and _is_one_line(text, exhibits[0]):
        return joined([words, markup.details("in full", markup.exhibit(exhibits[0]))])
    if exhibits and (len(text) > 100 or isinstance(exhibits[0], Table | Timeline)):
        words = markup.details(tag("span", "as text", style=f"{DIM}font-size:12px;"), words)
    return joined([*map(markup.exhibit, exhibits), words])

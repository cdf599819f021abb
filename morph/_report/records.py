"""Reports as JSON data, and back. Reading checks every field's type, and runs nothing."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable
from types import UnionType
from typing import Any

import attrs

from morph._core.case import Case, Failure, Run
from morph._core.results import ExcusedTest, FailedTest, PytestRun, Report, Status, Trial, Verdict
from morph._core.survey import Row, Survey
from morph._report import stills
from morph._report.stills import Named, Still
from morph._report.wording import test_of
from morph._values import exhibits
from morph._values.comparison import Comparison
from morph._values.describe import describe

Record = dict[str, Any]

_MOST_RUNS = 1_000_000


def of_report(report: Report, *, examples: bool = True) -> Record:
    test, has_failed = report._test or (None, None)
    return {
        "test": test,
        "test_failed": has_failed,
        "subject": report.subject,
        "seed": report.seed,
        "seconds": report._seconds,
        "calls": report.calls,
        "max_calls": report._max_calls,
        "ok": report.ok,
        "verdicts": [_of_verdict(verdict, examples) for verdict in report.values()],
    }


def to_report(record: Record) -> Report:
    """Raises `ValueError`, which names the field, if this is not a report's record."""
    verdicts = [_to_verdict(entry) for entry in _list(record, "verdicts", dict)]
    if not verdicts:  # it would pass
        raise ValueError("a check has no 'verdicts'")
    by_name = {verdict.relation: verdict for verdict in verdicts}
    if len(by_name) < len(verdicts):
        raise ValueError("two verdicts of one check have the same 'relation'")
    test = _get(record, "test", str | None)
    return Report(
        by_name,
        subject=_get(record, "subject", str),
        seed=_get(record, "seed", int | None),
        calls=_get(record, "calls", int | None),
        _max_calls=_get(record, "max_calls", int | None),
        _seconds=_get(record, "seconds", int | float | None),
        _test=None if test is None else (test, _get(record, "test_failed", bool)),
    )


def of_pytest_run(run: PytestRun | None) -> Record:
    """Return the fields of a file that tell how pytest's tests fared."""
    if run is None:
        return {"failed_tests": [], "run": None}
    fields = attrs.asdict(run)
    return {"failed_tests": fields.pop("failed"), "run": fields}


def to_pytest_run(document: Record, reports: list[Report]) -> PytestRun | None:
    """Return how the tests of a file fared, or `None` if it holds one check from outside pytest."""
    tests = [report._test for report in reports if report._test]
    if document["version"] == 1:  # it says only whether the test of a check failed
        names = dict.fromkeys(test for test, has_failed in tests if has_failed)
        failed = tuple(FailedTest(test, "call", "(no reason was saved)", "") for test in names)
    else:
        failed = _to_texts(document, "failed_tests", FailedTest)
    if (run := _get(document, "run", dict | None)) is not None:
        return PytestRun(
            tests=_get(run, "tests", int),
            failed=failed,
            excused=_to_texts(run, "excused", ExcusedTest),
            counts=_dict(run, "counts", int),
            not_run=_get(run, "not_run", int),
            stopped=_get(run, "stopped", str | None),
            exit_code=_get(run, "exit_code", int),
        )
    if len(reports) == 1 and not tests and not failed:
        return None
    # Before version 3, a file knew only the tests that used morph.
    known = {*map(test_of, reports), *(failure.test for failure in failed)}
    return PytestRun(tests=len(known), failed=failed)


def _to_texts(record: Record, key: str, kind: type[Any]) -> tuple[Any, ...]:
    """Read a list of records of an attrs class whose fields are all text."""
    names = [field.name for field in attrs.fields(kind)]
    items = _list(record, key, dict)
    return tuple(kind(*(_get(item, name, str) for name in names)) for item in items)


def _get(record: Record, key: str, kind: type | UnionType) -> Any:
    if not isinstance(value := record.get(key), kind):
        found = f"is {describe(value, 40)}" if key in record else "is missing"
        raise ValueError(f"the field {key!r} {found}")
    return value


def _all(items: Any, key: str, kind: type | UnionType) -> Any:
    for item in items.values() if isinstance(items, dict) else items:
        if not isinstance(item, kind):
            raise ValueError(f"the field {key!r} holds {describe(item, 40)}")
    return items


def _list(record: Record, key: str, kind: type | UnionType) -> Any:
    return _all(_get(record, key, list), key, kind)


def _dict(record: Record, key: str, kind: type | UnionType) -> Any:
    return _all(_get(record, key, dict), key, kind)


def _maybe(convert: Callable[[Any], Any], value: Any) -> Any:
    return None if value is None else convert(value)


def _part(record: Record, key: str, convert: Callable[[Record], Any]) -> Any:
    return _maybe(convert, _get(record, key, dict | None))


def _of_number(number: Any) -> Any:
    """JSON has no infinity and no NaN."""
    is_odd = isinstance(number, float) and not math.isfinite(number)
    return {"float": str(number)} if is_odd else number


def _to_cell(cell: Any) -> Any:
    return float(_get(cell, "float", str)) if isinstance(cell, dict) else cell


def _to_number(cell: Any) -> float:
    return float(_all([_to_cell(cell)], "number", int | float)[0])


def _of_verdict(verdict: Verdict, examples: bool) -> Record:
    has_example = examples and verdict.witness is None
    return {
        "relation": verdict.relation,
        "status": str(verdict.status),
        "ok": verdict.ok,
        "trials": verdict.trials,
        "skips": dict(verdict.skips),
        "known_failure": verdict.known_failure,
        "summary": _maybe(_of_comparison, _maybe(stills.of_comparison, verdict.summary)),
        "witness": _maybe(_of_trial, verdict.witness),
        "example": _maybe(_of_trial, verdict.example if has_example else None),
        "survey": _maybe(_of_survey, verdict.survey),
        "remarks": list(verdict.remarks),
        "condition": verdict.condition,
        "suspects": [
            {"file": file, "line": line, "code": "".join(verdict._suspect_code[at : at + 1])}
            for at, (file, line) in enumerate(verdict.suspects)
        ],
    }


def _to_verdict(record: Record) -> Verdict:
    record = {"remarks": [], "suspects": [], **record}  # version 1 has neither
    suspects = _list(record, "suspects", dict)
    return Verdict(
        relation=_get(record, "relation", str),
        status=Status(_get(record, "status", str)),
        trials=_get(record, "trials", int),
        skips=_dict(record, "skips", int),
        known_failure=_get(record, "known_failure", str | None),
        summary=_part(record, "summary", _to_comparison),
        witness=_part(record, "witness", _to_trial),
        example=_part(record, "example", _to_trial),
        survey=_part(record, "survey", _to_survey),
        remarks=tuple(_list(record, "remarks", str)),
        condition=_get(record, "condition", str | None),
        suspects=tuple(
            (_get(suspect, "file", str), _get(suspect, "line", int)) for suspect in suspects
        ),
        _suspect_code=tuple(_get(suspect, "code", str) for suspect in suspects),
    )


def _of_trial(trial: Trial) -> Record:
    trial = stills.of_trial(trial)
    return {
        "relation": trial.relation,
        "status": str(trial.status),
        "sources": trial.sources,
        "run_count": len(trial.runs),
        "parameters": {name: _of_value(value) for name, value in trial.parameters.items()},
        "runs": [
            _of_run(index, run, trial.runs[0].inputs if index >= trial.sources else {})
            for index, run in enumerate(trial.runs)
            if run is not stills.LEFT_OUT
        ],
        "comparison": _maybe(_of_comparison, trial.comparison),
        "error": _maybe(_of_failure, trial.error),
    }


def _to_trial(record: Record) -> Trial:
    count, sources = _get(record, "run_count", int), _get(record, "sources", int)
    if not 1 <= sources <= count <= _MOST_RUNS:
        raise ValueError(f"a trial has 'sources' {sources} and 'run_count' {count}")
    runs = [stills.LEFT_OUT] * count
    for run in _list(record, "runs", dict):
        if not 0 <= (index := _get(run, "index", int)) < count:
            raise ValueError(f"the field 'index' is {index}")
        runs[index] = _to_run(run, runs[0].inputs)
    return Trial(
        _get(record, "relation", str),
        Status(_get(record, "status", str)),
        tuple(runs),
        {name: _to_value(value) for name, value in _dict(record, "parameters", dict).items()},
        sources,
        _part(record, "comparison", _to_comparison),
        _part(record, "error", _to_failure),
        _is_still=True,
    )


def _of_run(index: int, run: Run, source: Record) -> Record:
    def of_input(name: str, value: Any) -> Record:
        is_shared = isinstance(value, Still) and source.get(name) is value
        return {"as_source": True} if is_shared else _of_value(value)

    return {
        "index": index,
        "subject": getattr(run._case.subject, "name", None),
        "inputs": {name: of_input(name, value) for name, value in run.inputs.items()},
        "output": _of_value(run.output),
        "error": _maybe(_of_failure, run.error),
    }


def _to_run(record: Record, source: Record) -> Run:
    inputs = {
        name: source[name] if "as_source" in value and name in source else _to_value(value)
        for name, value in _dict(record, "inputs", dict).items()
    }
    case = Case(inputs, subject=_maybe(Named, _get(record, "subject", str | None)))
    return Run(case, _to_value(_get(record, "output", dict)), _part(record, "error", _to_failure))


def _of_value(value: Any) -> Record:
    if isinstance(value, Still):
        return {"text": value.text, "exhibits": list(map(_of_exhibit, value.exhibits))}
    return {"value": value}


def _to_value(record: Record) -> Any:
    if "value" in record:
        return record["value"]
    return Still(_get(record, "text", str), _to_exhibits(record))


def _of_failure(failure: Failure) -> Record:
    return {"kind": failure.kind, "message": failure.message, "traceback": failure.traceback}


def _to_failure(record: Record) -> Failure:
    kind, message, traceback = (_get(record, key, str) for key in ("kind", "message", "traceback"))
    return Failure(kind, message, traceback)


def _of_comparison(comparison: Comparison) -> Record:
    return {
        "holds": comparison.holds,
        "explanation": comparison.explanation,
        "residual": _of_number(comparison.residual),
        "exhibits": [_of_exhibit(exhibit) for exhibit in comparison.exhibits],
    }


def _to_comparison(record: Record) -> Comparison:
    return Comparison(
        _get(record, "holds", bool),
        _get(record, "explanation", str),
        residual=_maybe(_to_number, record.get("residual")),
        exhibits=_to_exhibits(record),
    )


def _of_exhibit(exhibit: exhibits.Exhibit) -> Record:
    record: Record
    match exhibit:
        case exhibits.Table(_, columns, rows):
            marked = [list(cell) for cell in exhibit.marked]
            record = {"kind": "table", "columns": columns, "rows": rows, "marked": marked}
        case exhibits.Timeline(_, steps):
            record = {"kind": "timeline", "steps": steps, "marked": list(exhibit.marked)}
        case exhibits.Code(_, text):
            record = {"kind": "code", "text": text}
        case exhibits.Plot(_, lines):
            points = {
                name: [[_of_number(x), _of_number(y)] for x, y in line]
                for name, line in lines.items()
            }
            labels = {"x_label": exhibit.x_label, "y_label": exhibit.y_label}
            record = {"kind": "plot", "lines": points, "log": exhibit.log, **labels}
        case exhibits.Picture(_, png):
            record = {"kind": "picture", "png": base64.b64encode(png).decode()}
        case exhibits.Sound(_, wav):
            record = {"kind": "sound", "wav": base64.b64encode(wav).decode()}
    return {"title": exhibit.title, **record}


def _to_exhibits(record: Record) -> list[exhibits.Exhibit]:
    return [_to_exhibit(exhibit) for exhibit in _list(record, "exhibits", dict)]


def _to_exhibit(record: Record) -> exhibits.Exhibit:
    title = _get(record, "title", str)
    match kind := _get(record, "kind", str):
        case "table":
            columns = _list(record, "columns", str)
            rows = [_all(row, "rows", str) for row in _list(record, "rows", list)]
            if any(len(row) != len(columns) for row in rows):
                raise ValueError("a table's 'rows' do not fit its 'columns'")
            cells = [_all(cell, "marked", int) for cell in _list(record, "marked", list)]
            return exhibits.Table(title, columns, rows, marked=[(r, c) for r, c in cells])
        case "timeline":
            steps = _list(record, "steps", str)
            marked = [at for at in _list(record, "marked", int) if 0 <= at < len(steps)]
            return exhibits.Timeline(title, steps, marked=marked)
        case "code":
            return exhibits.Code(title, _get(record, "text", str))
        case "plot":
            lines: Record = {
                name: [(_to_number(x), _to_number(y)) for x, y in _all(line, "lines", list)]
                for name, line in _dict(record, "lines", list).items()
            }
            x_label, y_label = _get(record, "x_label", str), _get(record, "y_label", str)
            log = _get(record, "log", bool)
            return exhibits.Plot(title, lines, x_label=x_label, y_label=y_label, log=log)
        case "picture":
            return exhibits.Picture(title, base64.b64decode(_get(record, "png", str)))
        case "sound":
            return exhibits.Sound(title, base64.b64decode(_get(record, "wav", str)))
    raise ValueError(f"an exhibit has the 'kind' {describe(kind, 40)}")


def _of_survey(survey: Survey) -> Record:
    held, failed = (
        [{name: _of_number(cell) for name, cell in row.items()} for row in rows]
        for rows in stills.survey_samples(survey)
    )
    counts = {"trials": survey.trials, "failures": survey.failures}
    return {"relation": survey._relation, **counts, "held": held, "failed": failed}


def _to_survey(record: Record) -> Survey:
    def to_row(stored: Record) -> Row:
        row = {name: _to_cell(cell) for name, cell in stored.items()}
        for key, kind in (("trial", int), ("status", str), ("residual", int | float | None)):
            _get(row, key, kind)
        if any(isinstance(cell, int) and abs(cell) >= 2**63 for cell in row.values()):
            raise ValueError("a survey's row holds an integer of more than 64 bits")
        return _all(row, "held or failed", int | float | str | None)  # type: ignore[no-any-return]

    survey = Survey()
    survey._relation = _get(record, "relation", str)
    survey.trials, survey.failures = _get(record, "trials", int), _get(record, "failures", int)
    if not 0 <= survey.failures <= survey.trials < 2**63:
        raise ValueError("a survey's 'failures' do not fit its 'trials'")
    survey._held = [to_row(row) for row in _list(record, "held", dict)]
    survey._failed = [to_row(row) for row in _list(record, "failed", dict)]
    return survey

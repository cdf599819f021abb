"""Write reports to files, whole or not at all, and read JSON reports."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from morph._base.errors import UsageError
from morph._base.files import check_outputs, write_file
from morph._core.results import PytestRun, Report
from morph._report import html, records, wording
from morph._values.describe import describe

FORMAT = "morph-report"
VERSION = 3
_MOST_BYTES = 500_000_000


def save(report: Report, path: Any) -> None:
    file = _as_path(path)
    reports = [report] if report._run is None else report._parts
    if file.suffix.lower() == ".json":
        check_outputs(json=file)
        write(file, as_json([records.of_report(kept) for kept in reports], report._run))
    elif file.suffix.lower() in (".html", ".htm"):
        check_outputs(html=file)
        write(file, html.as_page(reports, report._run))
    else:
        raise UsageError(f"cannot tell how to save {str(file)!r}. End its name in .html or .json.")


def as_json(checks: Sequence[records.Record], run: PytestRun | None) -> str:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "ok": (run is None or run.ok) and all(check["ok"] for check in checks),
        **records.of_pytest_run(run),
        "checks": checks,
    }
    return json.dumps(document, allow_nan=False, separators=(",", ":")) + "\n"


def write(file: Path, text: str) -> None:
    if file.exists() and not file.is_file():
        raise UsageError(f"cannot write a report to {str(file)!r}: it is not a regular file.")
    write_file(file, text.encode())


def load(path: Any) -> Report:
    file = _as_path(path)
    name = repr(str(file))
    origin = "Give a file from report.save('report.json') or pytest --morph-json."
    try:
        if (size := file.stat().st_size) > _MOST_BYTES:
            raise UsageError(f"{name} has {size:,} bytes, and a report may have {_MOST_BYTES:,}.")
        document = json.loads(file.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror or error}.") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not JSON ({describe(str(error), 100)}). {origin}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise UsageError(f"{name} is not a morph report. {origin}")
    if (version := document.get("version")) not in range(1, VERSION + 1):
        raise UsageError(
            f"{name} is a report of version {describe(version, 20)}, and this morph reads "
            f"versions up to {VERSION}. Upgrade morph-testing."
        )
    try:
        reports = [records.to_report(record) for record in records._list(document, "checks", dict)]
        run = records.to_pytest_run(document, reports)
    except (ValueError, OverflowError) as error:
        raise UsageError(f"{name} is damaged: {error}. Write it again.") from None
    if not reports and (run is None or run.ok):  # an empty report would pass
        raise UsageError(f"{name} holds no check: the tests that wrote it checked no relation.")
    return reports[0] if run is None else _gathered(reports, run)


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"a report's path must be text or a Path, not {describe(path, 60)}.")
    return Path(path).expanduser()


def _gathered(reports: list[Report], run: PytestRun) -> Report:
    """One report of a whole run, keyed by `test::relation`."""
    verdicts = {}
    seen: Counter[str] = Counter()
    for report in reports:
        for name, verdict in report.items():
            key = wanted = f"{wording.test_of(report)}::{name}"
            while key in verdicts:
                seen[wanted] += 1
                key = f"{wanted} #{seen[wanted] + 1}"
            verdicts[key] = verdict
    return Report(verdicts, subject="all tests", _parts=tuple(reports), _run=run)

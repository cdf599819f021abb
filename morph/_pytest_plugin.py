"""The pytest plugin: a summary per relation, and report files.

pytest loads this in every suite, so all that is heavy waits until a check has finished.
"""

from __future__ import annotations

import functools
import json
import re
from collections import Counter
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from morph._base.errors import UsageError
from morph._core.listeners import listeners, nightly

if TYPE_CHECKING:
    from morph._core.results import PytestRun, Report

# A test report's attribute, which xdist carries from its workers: JSON text for each check.
_CHECKS = "morph_checks"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("morph", "metamorphic testing")
    group.addoption("--morph-html", metavar="PATH", help="write a self-contained HTML report")
    group.addoption("--morph-json", metavar="PATH", help="write a JSON report for Report.load")
    group.addoption(
        "--morph-seconds", type=float, metavar="N", help="let every check search for N seconds"
    )
    group.addoption(
        "--morph-summary",
        choices=("short", "all", "none"),
        default="short",
        help="how many relations to list after the tests (default: short, up to 40)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Recorder(config), "morph-recorder")
    seconds = config.getoption("morph_seconds")
    if seconds is not None and not 0 < seconds < float("inf"):
        raise pytest.UsageError(f"--morph-seconds takes a positive number, not {seconds:g}.")
    config.add_cleanup(functools.partial(setattr, nightly, "seconds", nightly.seconds))
    nightly.seconds = seconds


def pytest_runtest_setup(item: Any) -> None:
    test = getattr(item, "function", None)
    if getattr(test, "is_morph_test", False):
        from morph._engine import harness

        harness.allow_fixtures(test)


class _Outcomes:
    """Counts the outcomes of all tests, as pytest's own summary does."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._counts: Counter[str] = Counter()
        self._tests: set[str] = set()
        self._files: set[str] = set()  # that were skipped or failed as a whole
        self._interruption: str | None = None
        # The fields of each `FailedTest`, and of each `ExcusedTest`.
        self.failed: list[tuple[str, str, str, str]] = []
        self._excused: list[tuple[str, str, str]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        status = self._config.hook.pytest_report_teststatus(report=report, config=self._config)
        if outcome := status[0] if status else report.outcome:  # a set-up that passed has none
            self._tests.add(report.nodeid)
            self._note(report, outcome)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._files.add(report.nodeid)
            self._note(report, "error" if report.failed else "skipped")

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._interruption = str(excinfo.value) or excinfo.typename

    def _note(self, report: pytest.CollectReport | pytest.TestReport, outcome: str) -> None:
        self._counts[outcome] += 1
        if report.failed:
            text = report.longreprtext
            reason = "\n".join(re.findall(r"^E +(.*)", text, re.M)) or text
            if crash := getattr(report.longrepr, "reprcrash", None):
                reason = crash.message
            self.failed.append((report.nodeid, report.when or "call", reason, text))
        elif outcome == "xfailed":
            self._excused.append((report.nodeid, outcome, getattr(report, "wasxfail", "")))
        elif outcome == "skipped" and isinstance(report.longrepr, tuple):
            reason = report.longrepr[2].removeprefix("Skipped: ")
            self._excused.append((report.nodeid, outcome, reason))

    def of(self, session: pytest.Session) -> PytestRun:
        from morph._core.results import ExcusedTest, PytestRun
        from morph._report.session import failed_tests

        not_run = max(session.testscollected - len(self._tests), 0)
        stopped = self._interruption
        if not_run and stopped is None:
            stopped = str(session.shouldfail or session.shouldstop or "pytest gave no reason")
        return PytestRun(
            tests=len(self._tests | self._files),
            failed=failed_tests(self.failed),
            excused=tuple(ExcusedTest(*fields) for fields in sorted(set(self._excused))),
            counts=dict(sorted(self._counts.items())),
            not_run=not_run,
            stopped=stopped,
            exit_code=int(session.exitstatus),
        )


class _Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        # Resolved now, since a test may change the working directory.
        self._files = {
            kind: config.invocation_params.dir / Path(path).expanduser()
            for kind in ("html", "json")
            if (path := config.getoption(f"morph_{kind}"))
        }
        is_reporting = not hasattr(config, "workerinput") and not config.getoption("collectonly")
        if self._files and is_reporting:
            self._clear_files()
        self._extent = config.getoption("morph_summary")
        self._pending: list[str] = []
        self._checks: list[tuple[str, str]] = []
        self._outcomes = _Outcomes(config)
        config.pluginmanager.register(self._outcomes, "morph-outcomes")
        self._notices: list[str] = []

    def _clear_files(self) -> None:
        """Refuse a bad path at once, and let no earlier report stand for a run that dies."""
        from morph._base.files import check_outputs

        try:
            check_outputs(json=self._files.get("json"), html=self._files.get("html"))
            for kind, file in self._files.items():
                if file.is_file():
                    from morph._core.results import PytestRun
                    from morph._report.session import write

                    stopped = "it is still going, or its process was ended"
                    write(file, kind, [], PytestRun(tests=0, stopped=stopped))
        except UsageError as error:
            raise pytest.UsageError(f"morph: {error}") from None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        # A test may run pytest in its own process, and then the inner checks are not its own.
        outer = [
            listener
            for listener in listeners
            if isinstance(getattr(listener, "__self__", None), _Recorder)
        ]
        listeners[:] = [*(listener for listener in listeners if listener not in outer), self._hear]
        yield
        listeners[:] = [*(listener for listener in listeners if listener != self._hear), *outer]

    def _hear(self, report: Report) -> None:
        if self._files or self._extent != "none":
            from morph._report import session

            self._pending.append(json.dumps(session.record(report, in_full=bool(self._files))))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any) -> Generator[None, Any, None]:
        outcome = yield
        if self._pending and outcome.excinfo is None:
            setattr(outcome.get_result(), _CHECKS, self._pending)
            self._pending = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._checks += [(report.nodeid, text) for text in getattr(report, _CHECKS, ())]

    def _records(self) -> list[dict[str, Any]]:
        failed = {test for test, *_ in self._outcomes.failed}
        # Sorted, so that a report does not depend on which worker finished first.
        return [
            {**json.loads(text), "test": test, "test_failed": test in failed}
            for test, text in sorted(self._checks, key=lambda check: check[0])
        ]

    @pytest.hookimpl(trylast=True)  # another plugin may change the exit code
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput") or self._config.getoption("collectonly"):
            return
        for kind, file in self._files.items():
            from morph._report.session import write

            try:
                write(file, kind, self._records(), self._outcomes.of(session))
                self._notices.append(f"morph's {kind.upper()} report: {file}")
            except UsageError as error:
                self._notices.append(f"morph: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._checks and self._extent != "none":
            from morph._report.session import summary

            terminalreporter.section("morph")
            in_full = self._extent == "all" or self._config.getoption("verbose") > 0
            for line, style in summary(self._records(), self._outcomes.failed, in_full=in_full):
                terminalreporter.line(line, **dict.fromkeys(style, True))
        for notice in self._notices:
            terminalreporter.line(notice)

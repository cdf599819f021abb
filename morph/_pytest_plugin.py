"""The pytest plugin: a summary per relation, and report files.

pytest loads this in every suite, so all that is heavy waits until a check has finished.
"""

from __future__ import annotations

import functools
import inspect
import json
import re
from collections.abc import Generator
from pathlib import Path
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

import pytest

from morph._base.errors import UsageError
from morph._core.listeners import listeners, nightly

if TYPE_CHECKING:
    from morph._core.results import Report

# A test report's attribute, which xdist carries from its workers: JSON text for each check.
_CHECKS = "morph_checks"
# Another, of a failed test: the project's files that its module imports from.
_IMPORTS = "morph_imports"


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
        from morph._engine import internals

        internals.allow_fixtures(test)


def _imported_files(item: Any) -> list[str]:
    """Return the project's files that a test's module imports from. A helper may use morph."""
    names = getattr(getattr(item, "module", None), "__dict__", {})
    kinds = ModuleType, FunctionType, type
    modules = [inspect.getmodule(one) for one in names.values() if issubclass(type(one), kinds)]
    files = {Path(file) for one in modules if (file := getattr(one, "__file__", None))}
    return [
        str(file)
        for file in files
        if file.is_relative_to(item.config.rootpath) and "site-packages" not in file.parts
    ]


class _Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        # Resolved now, since a test may change the working directory.
        self._files = {
            kind: config.invocation_params.dir / Path(path).expanduser()
            for kind in ("html", "json")
            if (path := config.getoption(f"morph_{kind}"))
        }
        for kind, file in self._files.items():
            if file.is_dir():
                raise pytest.UsageError(f"--morph-{kind} takes a file, but {file} is a folder.")
        if len(set(self._files.values())) < len(self._files):
            raise pytest.UsageError("--morph-html and --morph-json need different files.")
        self._extent = config.getoption("morph_summary")
        self._pending: list[str] = []
        self._checks: list[tuple[str, str]] = []
        self._failed: list[tuple[str, str, str, str]] = []  # the fields of each `FailedTest`
        self._notices: list[str] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        # A test may run pytest in its own process, and then the inner checks are not its own.
        outer = [one for one in listeners if isinstance(getattr(one, "__self__", None), _Recorder)]
        listeners[:] = [*(one for one in listeners if one not in outer), self._hear]
        yield
        listeners[:] = [*(one for one in listeners if one != self._hear), *outer]

    def _hear(self, report: Report) -> None:
        if self._files or self._extent != "none":
            from morph._report import session

            self._pending.append(json.dumps(session.record(report, in_full=bool(self._files))))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo is None and outcome.get_result().failed:
            setattr(outcome.get_result(), _IMPORTS, _imported_files(item))
        if self._pending and outcome.excinfo is None:
            setattr(outcome.get_result(), _CHECKS, self._pending)
            self._pending = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._checks += [(report.nodeid, text) for text in getattr(report, _CHECKS, ())]
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if not report.failed or not self._concerns_morph(report):
            return
        text = report.longreprtext
        crash = getattr(getattr(report, "longrepr", None), "reprcrash", None)
        reason = crash.message if crash else "\n".join(re.findall(r"^E +(.*)", text, re.M)) or text
        self._failed.append((report.nodeid, report.when or "call", reason, text))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if not self._failed:  # the checks that did finish must not pass for the whole run
            self._failed.append(("(the run was cut short)", "call", excinfo.exconly(), ""))

    def _concerns_morph(self, report: pytest.CollectReport | pytest.TestReport) -> bool:
        """Return whether a test made a check, or its file, a helper or its failure names morph.

        A test that fails early never reaches its check, so nothing more exact can be known.
        """
        if any(test == report.nodeid for test, _ in self._checks):
            return True
        names = [report.fspath, *(getattr(report, "location", None) or ())[:1]]
        names += getattr(report, _IMPORTS, [])
        files = [self._config.rootpath / str(name) for name in names]
        texts = [file.read_text("utf-8", "replace") for file in files if file.is_file()]
        return not texts or any(re.search(r"\bmorph\b", t) for t in [*texts, report.longreprtext])

    def _records(self) -> list[dict[str, Any]]:
        failed = {test for test, *_ in self._failed}
        # Sorted, so that a report does not depend on which worker finished first.
        return [
            {**json.loads(text), "test": test, "test_failed": test in failed}
            for test, text in sorted(self._checks, key=lambda check: check[0])
        ]

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workerinput") or self._config.getoption("collectonly"):
            return
        for kind, file in self._files.items():
            from morph._report.session import write

            try:
                write(file, kind, self._records(), self._failed)
                self._notices.append(f"morph's {kind.upper()} report: {file}")
            except UsageError as error:
                self._notices.append(f"morph: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._checks and self._extent != "none":
            from morph._report.session import summary

            terminalreporter.section("morph")
            in_full = self._extent == "all" or self._config.getoption("verbose") > 0
            for line, style in summary(self._records(), self._failed, in_full=in_full):
                terminalreporter.line(line, **dict.fromkeys(style, True))
        for notice in self._notices:
            terminalreporter.line(notice)

"""What a check returns: trials, a verdict per relation, and the report of them all."""

from __future__ import annotations

import dis
import os
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from types import FrameType
from typing import TYPE_CHECKING, Any, Literal

import attrs

from morph._base.display import Shown, reporter
from morph._base.errors import UsageError, Violation
from morph._core.case import Failure, Run
from morph._values.comparison import Comparison

if TYPE_CHECKING:
    from morph._core.survey import Survey

__unittest = True  # hides this module's frames from unittest's tracebacks
_SURVEY_MEMBERS = ("plot", "to_pandas", "violations", "rate", "trials", "failures")


if TYPE_CHECKING:
    # To a checker a `Status` is no `str`, so that it refuses `status == "passed"`.
    from enum import Enum as StrEnum

    class Summary(Comparison):
        """A comparison that may have more to say, such as the `rate` of a tolerant relation."""

        def __getattr__(self, name: str) -> Any: ...

else:
    from enum import StrEnum


class Status(StrEnum):
    """How a relation fared. Only `held` passes."""

    held = "held"
    violated = "violated"
    crashed = "crashed"  # the subject raised, timed out or killed its process
    broken = "broken"  # the relation's own code raised
    vacuous = "vacuous"  # nothing was really checked


# A status equals its name, so either may stand in a comparison.
StatusLike = Status | Literal["held", "violated", "crashed", "broken", "vacuous"]


def _callers_names() -> Mapping[str, Any]:
    """The variables of whoever called a result's method, such as a notebook's."""
    frame = sys._getframe(2)
    return ChainMap(frame.f_locals, frame.f_globals)


class _NoSurvey(UsageError, AttributeError):
    """Takes the place of the error that `None.plot` would raise."""


def _next_attribute(frame: FrameType) -> str | None:
    """Return the attribute that a frame is about to read of the value that it is waiting for."""
    step = next(step for step in dis.get_instructions(frame.f_code) if step.offset > frame.f_lasti)
    return step.argval if step.opname in ("LOAD_ATTR", "LOAD_METHOD") else None


@attrs.frozen
class FailedTest:
    """A test that pytest failed. `phase` is "collect", "setup", "call" or "teardown"."""

    test: str
    phase: str
    reason: str
    traceback: str


@attrs.frozen
class ExcusedTest:
    """A test that neither passed nor failed. `outcome` is "skipped" or "xfailed"."""

    test: str
    outcome: str
    reason: str


@attrs.frozen(kw_only=True)
class PytestRun:
    """How all tests of a pytest run fared, whether or not they use morph."""

    # How many tests had an outcome. A file that could not be collected counts as one.
    tests: int
    failed: tuple[FailedTest, ...] = ()
    excused: tuple[ExcusedTest, ...] = ()
    # The numbers of pytest's last line, such as {"passed": 6}. Older files have none.
    counts: Mapping[str, int] = attrs.field(factory=dict)
    not_run: int = 0
    # Why the run ended early, if it did.
    stopped: str | None = None
    exit_code: int = 0

    @property
    def ok(self) -> bool:
        return not (self.failed or self.stopped or self.exit_code)


class _Displayed(Shown):
    """Lets a result show itself as text, through rich, and in a notebook."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(reporter("text").as_text(self))

    def __rich__(self) -> Any:
        return reporter("text").as_rich(self)

    def explore(self, subject: Callable[..., Any] | None = None) -> Any:
        """A widget to step through violations, edit them and run them again.

        Trials run again on `subject`, if one is given. It needs the extra `notebook`.
        """
        return reporter("explorer").explore(self, subject, _callers_names())


@attrs.frozen(repr=False, eq=False)
class Trial(_Displayed):
    """One test of one relation: the source runs, then the follow-up runs."""

    relation: str
    status: StatusLike
    runs: tuple[Run, ...]
    parameters: Mapping[str, Any]
    # How many of `runs` are sources.
    sources: int = 1
    comparison: Comparison | None = None
    # What the subject or the relation's code raised.
    error: Failure | None = None
    _rerun: Callable[..., Trial] | None = attrs.field(default=None, alias="_rerun")
    # Whether text and exhibits stand in for its values, as in a loaded report.
    _is_still: bool = attrs.field(default=False, kw_only=True, alias="_is_still")

    @property
    def holds(self) -> bool:
        return self.status is Status.held

    def __bool__(self) -> bool:
        # Either answer would mislead: `if verdict.witness:` or `assert witness.replay(mended)`.
        raise UsageError(
            "a trial is neither true nor false. Write `trial.holds`, or `verdict.witness is not "
            "None` to ask whether there is one."
        )

    def replay(
        self,
        subject: Callable[..., Any] | None = None,
        *,
        inputs: Mapping[str, Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> Trial:
        """Run this trial again, on another subject if one is given.

        `inputs` changes arguments of the first source, and `parameters` drawn parameters. Those
        run as given, even where the relation would fit a drawn value to its source.
        """
        return self._examiner()(self, subject, inputs or {}, parameters or {})

    def as_test(self) -> str:
        """The source of a regression test that runs this trial.

        The test is run once, confined. If it does not end as the trial did, a comment says why.
        """
        return str(reporter("regression").as_test(self, _callers_names()))

    def _parameters_used(self) -> Mapping[str, Any]:
        """Return the parameters to show: a relation may fit the drawn ones to its source."""
        examiner: Any = self._rerun
        return self.parameters if examiner is None else examiner.parameters_used(self)

    def _examiner(self) -> Callable[..., Trial]:
        if self._rerun is None:
            raise UsageError("this trial comes from a saved report, which holds no code to run.")
        return self._rerun


@attrs.frozen(repr=False, eq=False, kw_only=True)
class Verdict(_Displayed):
    """How one relation fared. `trials` counts those checked before any shrinking."""

    relation: str
    status: StatusLike
    trials: int
    # How many trials were skipped, by reason.
    skips: Mapping[str, int] = attrs.field(factory=dict)
    # The shrunk failing trial.
    witness: Trial | None = None
    # A trial that held.
    example: Trial | None = None
    # What there is to say of all trials together: a cause of vacuity, a rate, bounds.
    summary: Summary | Any = None
    known_failure: str | None = None
    # Filled under `Engine(survey=True)`.
    _survey: Survey | None = None
    # Sentences on what a reader of this verdict should doubt.
    remarks: tuple[str, ...] = ()
    # When the relation fails, such as "len(xs) is even", if something simple says so.
    condition: str | None = None
    # The (file, line) pairs that may hold the fault, the likeliest first.
    suspects: tuple[tuple[str, int], ...] = ()
    # The text of each of those lines, as it was when the check ran.
    _suspect_code: tuple[str, ...] = attrs.field(default=(), alias="_suspect_code")

    @property
    def survey(self) -> Survey | None:
        """All trials of a check under `Engine(survey=True)`, and otherwise `None`."""
        # Programs test `survey is None`, and `None.plot()` cannot say what to do. No value serves
        # both, so this looks at what the caller does next.
        if self._survey is None and _next_attribute(sys._getframe(1)) in _SURVEY_MEMBERS:
            raise _NoSurvey(
                "this check kept no survey. Run it again as morph.Engine(survey=True).check(...)."
            )
        return self._survey

    @property
    def skipped(self) -> int:
        return sum(self.skips.values())

    @property
    def ok(self) -> bool:
        """Whether it held or, for a known failure, still fails."""
        if self.known_failure:
            return self.status in (Status.violated, Status.crashed)
        return self.status is Status.held

    def __bool__(self) -> bool:
        return self.ok


@attrs.frozen(repr=False, eq=False)
class Report(_Displayed, Mapping[str, Verdict]):
    """A verdict for each relation, by name. It is true only if all are ok."""

    _verdicts: Mapping[str, Verdict]
    subject: str = attrs.field(kw_only=True)
    seed: int | None = attrs.field(default=None, kw_only=True)
    # How many calls the check made, of the subject and of any reference. A batch is one call.
    calls: int | None = attrs.field(default=None, kw_only=True)
    _max_calls: int | None = attrs.field(default=None, kw_only=True, alias="_max_calls")
    # The budget of a timed search, which it takes to repeat one.
    _seconds: float | None = attrs.field(default=None, kw_only=True, alias="_seconds")
    # Under pytest: the id of the test that made this report, and whether that test failed.
    _test: tuple[str, bool] | None = attrs.field(default=None, kw_only=True, alias="_test")
    # For a whole pytest run: the reports that this one gathers.
    _parts: tuple[Report, ...] = attrs.field(default=(), kw_only=True, alias="_parts")
    _run: PytestRun | None = attrs.field(default=None, kw_only=True, alias="_run")

    @property
    def ok(self) -> bool:
        if self._run is not None and not self._run.ok:
            return False
        return all(verdict.ok for verdict in self.values())

    def raise_if_failed(self) -> None:
        """Raise `Violation`, with the report as its message, unless all verdicts are ok."""
        __tracebackhide__ = True
        if not self.ok:
            violation = Violation(repr(self))
            violation.report = self
            raise violation

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained page (`.html`), or data that `Report.load` reads (`.json`).

        It replaces only an earlier report of the same kind.
        """
        reporter("files").save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Report:
        """Read a JSON report from `save` or `pytest --morph-json`. Nothing in it is run."""
        report: Report = reporter("files").load(path)
        return report

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, name: str) -> Verdict:
        if name not in self._verdicts:
            raise KeyError(f"no relation {name!r}; this report has {list(self)}")
        return self._verdicts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._verdicts)

    def __len__(self) -> int:
        return len(self._verdicts)

"""Run a kept test once in a fresh, confined process, to see that it does what its trial did."""

from __future__ import annotations

import importlib
import os
import sys
import tempfile
from pathlib import Path

from morph._base.errors import Violation
from morph._core.case import Failure
from morph._core.results import Status, Trial
from morph._process.child import Channel, Child, Died, TimedOut
from morph._process.confinement import Confinement
from morph._process.guard import Guard
from morph._values.describe import shortened

_SECONDS = 60
_MODULE = "morph_kept_test"


def problem_with(code: str, trial: Trial) -> str | None:
    """Return why a test module cannot be trusted to repeat a trial, or `None` if it does so."""
    confinement = Confinement(readable=[os.getcwd()], folder=os.getcwd())
    try:
        with Child.spawn(f"{__name__}:run_test", confinement=confinement) as child:
            child.send(code)
            answer = child.receive(_SECONDS)
    except TimedOut:
        return f"in a fresh process it did not end within {_SECONDS} seconds"
    except Died as death:
        return f"its fresh process ended with {shortened(str(death), 400)}"
    if answer["outcome"] == _outcome_of(trial):
        return None
    if answer["stopped"]:
        return (
            "morph tries a kept test in a confined process, and there it stopped an attempt to "
            f"{shortened(answer['stopped'], 400)}. That is no fault of the test, but leaves it "
            f"untried. Run it yourself with pytest: its verdict should be {_outcome_of(trial)!r}"
        )
    reason = shortened(answer["reason"], 400)
    if answer["outcome"] is None:
        return f"it could not run in a fresh, confined process, where it raised {reason}"
    if answer["outcome"] == "held":
        return (
            f"the trial was {_outcome_of(trial)}, but the test passed in a fresh process. "
            "The failure may depend on earlier calls, on the environment or on chance"
        )
    found = f"{answer['outcome']}: {reason}"
    return f"the trial was {_outcome_of(trial)}, but in a fresh, confined process it was {found}"


def _outcome_of(trial: Trial) -> str:
    """Return a trial's status, with the kind of exception behind it."""
    if trial.error is not None and trial.status in (Status.crashed, Status.broken):
        return f"{trial.status} ({trial.error.kind})"
    return str(trial.status)


def run_test(channel: Channel) -> None:
    """In the child: save the module that is sent, call its test, and say how that ended."""
    folder = tempfile.gettempdir()
    Path(folder, f"{_MODULE}.py").write_text(channel.receive(), "utf-8")
    sys.path.append(folder)
    outcome: str | None = "held"
    reason = ""
    attempts: list[str] = []
    Guard.listener = attempts.append
    try:
        names = vars(importlib.import_module(_MODULE))
        (test,) = (thing for name, thing in names.items() if name.startswith("test_"))
        test()
    except BaseException as error:
        outcome, reason = _explained(error)
    # An attempt that the code got over, as some imports do, is not why the test ended.
    stopped = next((attempt for attempt in attempts if attempt in reason), None)
    channel.send({"outcome": outcome, "reason": reason, "stopped": stopped})


def _explained(error: BaseException) -> tuple[str | None, str]:
    """Return the outcome of the check behind an exception, if there is one, and its reason."""
    report = getattr(error, "report", None) if isinstance(error, Violation) else None
    if report is None:
        return None, str(Failure.of(error))
    verdict = next(verdict for verdict in report.values() if not verdict.ok)
    if (witness := verdict.witness) is None:
        return str(verdict.status), getattr(verdict.summary, "explanation", "")
    if witness.error is not None:
        return _outcome_of(witness), witness.error.message
    return _outcome_of(witness), witness.comparison.explanation

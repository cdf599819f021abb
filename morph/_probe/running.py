"""Run the code of a finding as its reader would."""

from __future__ import annotations

import functools
import traceback
from collections.abc import Sequence

from morph._process.forks import Guard, TimeIsUp, attempt, in_forks

_SECONDS = 3


def endings_of(programs: Sequence[str], width: int) -> list[str]:
    """Run each program in a fork of its own, `width` at a time, and say how each ended.

    An ending is "passed", "failed at LINE", "hung", "died", or "stopped" by the guard.
    """
    jobs = ((functools.partial(_ending_of, program), 8.0 * _SECONDS) for program in programs)
    endings = dict(in_forks(jobs, width))
    return [endings[number] or "died" for number in range(len(programs))]


def _ending_of(program: str) -> str:
    _, error = attempt(lambda: exec(program, {"__name__": "__example__"}), _SECONDS)
    if Guard.attempt is not None:
        return "stopped"
    if error is None:
        return "passed"
    if isinstance(error, TimeIsUp | MemoryError):
        return "hung"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == "<string>"]
    return f"failed at {lines[0] if lines else 0}"

"""Play trials on one side, in its child, and note which changes each one reaches."""

from __future__ import annotations

import functools
import json
import random
import sys
import time
from collections.abc import Iterable, Mapping, Sequence

from morph._diff.boundaries import ByLine
from morph._diff.clocks import Clocks
from morph._diff.trials import LOST, STOPPED, Seen, Trial, run_trial
from morph._engine.coverage import Branch, Tracer
from morph._probe.observing import Observer
from morph._process.forks import Guard, TimeIsUp, attempt, in_fork

_MOST_LOST = 2  # calls in one batch, after which the rest is not played
_BATCH_CALLS = 4  # the same goes once a batch has taken the whole time of so many calls
# Seconds by which each seed moves the clock on. An odd seed nearly always keeps the date.
_CLOCK_STEPS = (1_234_567.89, 211.37)

Played = tuple[str, list[int]]  # what was seen, as JSON, and the numbers of the changes reached


class Player:
    """Runs trials. Make it before the package is imported, which may take hold of the clock."""

    def __init__(self) -> None:
        self._clocks = Clocks()
        # The packages whose objects are read by their properties too.
        self.packages: Sequence[str] = ()
        # Texts that differ between the sides and are no behaviour.
        self.incidental: Sequence[str] = ()
        # The changes that each line shows to be reached, by the path of its file.
        self.changes: Mapping[str, Mapping[int, Sequence[int]]] = {}
        # The comparisons in the functions that have such lines, by the path of the file.
        self.comparisons: Mapping[str, ByLine] = {}

    def run(
        self, trial: Trial, seconds: float, seed: int = 0
    ) -> tuple[Seen, object, BaseException | None]:
        """Run a trial within its time. The seed sets the random generators and the clock."""
        random.seed(seed)
        if (numpy_random := sys.modules.get("numpy.random")) is not None:
            numpy_random.seed(seed)
        Guard.attempt = None
        observer = Observer(self.packages, self.incidental)
        with self._clocks.moved_on(seed * _CLOCK_STEPS[seed % 2]):
            outcome, error = attempt(functools.partial(run_trial, trial, observer), seconds)
        if Guard.attempt is not None:
            return {STOPPED: {"type": "str", "text": Guard.attempt}}, None, PermissionError()
        return outcome or ({LOST: {"type": type(error).__name__}}, None, error or TimeIsUp())

    def changes_in(self, reached: Iterable[Branch]) -> list[int]:
        """Return the numbers of the changes that some branches reach."""
        numbers: set[int] = set()
        for file, _, line in reached:
            if (lines := self.changes.get(file)) and line in lines:
                numbers.update(lines[line])
        return list(numbers)

    def play(self, trials: Sequence[Trial], seconds: float, seed: int) -> list[Played | None]:
        """Play trials in turn in a new fork. One that was not played has `None`."""
        played = in_fork(lambda: self._played(trials, seconds, seed), 20 + 12 * seconds)
        if played is not None:
            return [*played, *[None] * (len(trials) - len(played))]
        if len(trials) == 1:
            return [(json.dumps({LOST: {"type": "died"}}), [])]
        # The process died. Find one trial that kills it, and leave out those after it.
        half = len(trials) // 2
        first = self.play(trials[:half], seconds, seed)
        if any(played is None or '"died"' in played[0] for played in first):
            return [*first, *[None] * (len(trials) - half)]
        return first + self.play(trials[half:], seconds, seed)

    def _played(self, trials: Sequence[Trial], seconds: float, seed: int) -> list[Played]:
        tracer, played, lost = Tracer(*self.changes), [], 0
        deadline = time.process_time() + _BATCH_CALLS * seconds
        for trial in trials:
            with tracer.tracing() as reached:
                seen, _, _ = self.run(trial, seconds, seed)
            played.append((json.dumps(seen), self.changes_in(reached)))
            lost += LOST in seen
            if lost == _MOST_LOST or time.process_time() > deadline:
                break
        return played

"""The trials of a search that went on after its first violation."""

from __future__ import annotations

from morph._results import Status, Trial


class Survey:
    """Counts every checked trial of one relation."""

    def __init__(self) -> None:
        self.trials = 0
        self.failures = 0

    def _add(self, trial: Trial) -> None:
        self.trials += 1
        self.failures += trial.status is not Status.held

    @property
    def rate(self) -> float:
        """The share of trials that failed."""
        return self.failures / max(self.trials, 1)

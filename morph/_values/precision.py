"""Find the coarsest floats in a trial, so that a subject cannot pick its own tolerance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from morph._values.model import leaves
from morph._values.tolerance import float_size


class TrialTypes:
    """Sizes of floats, as keys of `DEFAULTS`. They are read only if two types are compared.

    `runs` are those of the trial, and the first `sources` of them are its sources.
    """

    def __init__(self, runs: Sequence[Any], sources: int) -> None:
        self._runs = runs
        self._sources = sources

    @cached_property
    def trusted_runs(self) -> Sequence[Any]:
        """Those of a reference or, if the subject is compared with itself, the sources."""
        names = self._runs[0].inputs.keys()
        others = [run for run in self._runs if run.case.subject is not None]
        if others:  # one with other arguments is a decoder or the like
            return [run for run in others if run.inputs.keys() == names]
        return self._runs[: self._sources] if len(self._runs) > 1 else []

    @cached_property
    def inputs(self) -> float:
        return _coarsest([run.inputs for run in self._runs if run.case.subject is None])

    @cached_property
    def trusted(self) -> float:
        return _coarsest([run.output for run in self.trusted_runs])

    @cached_property
    def tested(self) -> float:
        trusted = set(map(id, self.trusted_runs))
        return _coarsest([run.output for run in self._runs if id(run) not in trusted])


def _coarsest(values: list[Any]) -> float:
    try:
        return min(map(float_size, leaves(values)), default=math.inf)
    except Exception:  # values that cannot be taken apart show no float
        return math.inf

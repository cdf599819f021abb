"""Results with text and exhibits in place of live values: small, and safe to store.

Pages are drawn from stills, JSON stores them, and a loaded report is made of them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from random import Random
from typing import Any

import attrs

from morph._core.case import Case, Failure, Run
from morph._core.results import Trial
from morph._core.survey import Row, Survey, residual_of
from morph._report import contrast, views, wording
from morph._values.comparison import Comparison
from morph._values.describe import name_of, shortened
from morph._values.exhibits import Exhibit, Table, register

_MOST_SURVEY_ROWS = 400  # of trials that held, and as many of those that failed


@attrs.frozen(repr=False, eq=False)
class Still:
    """What is left of a value that is not plain data."""

    text: str
    exhibits: Sequence[Exhibit] = ()
    # Two values may differ beyond their text, so no two stills have one fingerprint.
    _serial: int = attrs.field(init=False, factory=itertools.count().__next__)

    def __repr__(self) -> str:
        return self.text


register(Still, lambda still: still.exhibits)


@attrs.frozen
class Named:
    """What is left of a function."""

    name: str

    @property
    def __name__(self) -> str:
        return self.name


LEFT_OUT = Run(Case({}), Still("(left out)"))


def of_trial(trial: Trial) -> Trial:
    if trial._is_still:
        return trial
    runs = [LEFT_OUT] * len(trial.runs)
    # A comparison's own exhibits say more than each output's difference from the source's.
    is_explained = trial.comparison is not None and bool(trial.comparison.exhibits)
    for index in wording.shown_runs(trial):
        run = trial.runs[index]
        beside, is_source = wording.counterpart(trial, index) or run, index < trial.sources
        changed = run.inputs if is_source else wording.changed_inputs(beside, run)
        inputs = {
            name: _of_value(value, beside.inputs.get(name), with_difference=not is_source)
            if name in changed
            else runs[0][name]
            for name, value in run.inputs.items()
        }
        with_difference = not (is_source or is_explained)
        output = _of_value(run.output, beside.output, with_difference=with_difference)
        other = run._case.subject
        subject: Any = None if other is None else Named(name_of(other))
        runs[index] = Run(Case(inputs, subject=subject), output, _of_failure(run.error))
    comparison = None if trial.comparison is None else of_comparison(trial.comparison)
    if comparison is not None and len(runs) == 2:  # the outputs are side by side already
        shown = [exhibit for run in runs for exhibit in getattr(run.output, "exhibits", ())]
        seen = set(map(_media, shown)) - {None}
        others = [exhibit for exhibit in comparison.exhibits if _media(exhibit) not in seen]
        comparison = attrs.evolve(comparison, exhibits=others)
    return Trial(
        trial.relation,
        trial.status,
        tuple(runs),
        {name: _of_value(value) for name, value in trial._parameters_used().items()},
        trial.sources,
        comparison,
        _of_failure(trial.error),
        _is_still=True,
    )


def _media(exhibit: Exhibit) -> bytes | None:
    return getattr(exhibit, "png", None) or getattr(exhibit, "wav", None)


def of_comparison(comparison: Comparison) -> Comparison:
    return Comparison(
        comparison.holds,
        shortened(str(comparison.explanation), 3000),
        residual=residual_of(comparison),
        exhibits=[
            exhibit
            for item in itertools.islice(comparison.exhibits, 24)
            for exhibit in views.shown(item)
        ],
    )


def survey_samples(survey: Survey) -> tuple[list[Row], list[Row]]:
    """Return a random sample of the trials that held, and one of those that failed."""

    def thinned(rows: list[Row]) -> list[Row]:
        places = Random(0).sample(range(len(rows)), min(len(rows), _MOST_SURVEY_ROWS))
        return [survey._filled(rows[at]) for at in sorted(places)]

    return thinned(survey._held), thinned(survey._failed)


def _of_failure(failure: Failure | None) -> Failure | None:
    if failure is None:
        return None
    message, traceback = shortened(failure.message, 1500), shortened(failure.traceback, 6000)
    return Failure(failure.kind, message, traceback)


def _of_value(value: Any, other: Any = None, *, with_difference: bool = False) -> Any:
    """Return what is kept of a value, which is chosen to show where it differs from `other`."""
    exhibits = views.shown(value, other if with_difference else None)
    if not with_difference and any(isinstance(exhibit, Table) for exhibit in exhibits):
        tables = (exhibit for exhibit in views.shown(value, other) if isinstance(exhibit, Table))
        exhibits = [
            next(tables, exhibit) if isinstance(exhibit, Table) else exhibit for exhibit in exhibits
        ]
    if not exhibits and _is_plain(value, [400]):
        return value
    return Still(contrast.contrasted(value, other), exhibits)


def _is_plain(value: Any, allowance: list[int]) -> bool:
    """Whether the value is small, and would come back from JSON just as it is."""
    kind = type(value)
    allowance[0] -= len(value) + 4 if kind in (str, list, dict) else 2
    if allowance[0] < 0:
        return False
    if kind is list:
        return all(_is_plain(item, allowance) for item in value)
    if kind is dict:
        has_names = all(type(key) is str for key in value)
        return has_names and all(_is_plain(item, allowance) for item in [*value, *value.values()])
    if kind is int:
        return bool(abs(value) <= 2**53)
    if kind is str:
        return not any("\ud800" <= letter <= "\udfff" for letter in value)
    return math.isfinite(value) if kind is float else value is None or kind is bool

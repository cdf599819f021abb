"""The trials of a search that went on after its first violation."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable
from numbers import Real
from random import Random
from typing import Any

from morph._base.display import Shown, reporter
from morph._base.errors import require
from morph._core.results import Status, Trial
from morph._values.comparison import Comparison
from morph._values.describe import describe, plural
from morph._values.features import features_of
from morph._values.kinds import ATOMS, is_a, is_array, state
from morph._values.model import is_table, shape

Cell = bool | int | float | str | None
Row = dict[str, Cell]
Axis = str | Callable[..., Any] | None

OWN_COLUMNS = ("trial", "status", "residual", "weight")
_MOST_ROWS = 5000  # of trials that held, and as many of those that failed
_MOST_COLUMNS = 80
_MOST_VIOLATIONS = 20
_MOST_BYTES = 50_000_000  # in all the violations that are kept whole, and again in all kept inputs


class Survey(Shown):
    """Counts every checked trial of one relation, and keeps a bounded sample of them.

    Trials that held and trials that failed are sampled apart, so that rare failures stay.
    """

    def __init__(self) -> None:
        self.trials = 0
        self.failures = 0
        self._relation = ""
        self._held: list[Row] = []
        self._failed: list[Row] = []
        self._random = Random(0)
        self._first: dict[str, Trial] = {}
        self._bytes = 0
        self._worst: Trial | None = None
        # By trial, the inputs of the kept rows. Their columns are found only when they are read.
        self._inputs: dict[Cell, tuple[dict[str, Any], int]] = {}
        self._input_bytes = 0

    @property
    def rate(self) -> float:
        """The share of trials that failed."""
        return self.failures / max(self.trials, 1)

    @property
    def violations(self) -> list[Trial]:
        """Some failing trials, unshrunk: the one of largest residual, then the earliest."""
        if self._worst is None:
            return []
        return list(dict.fromkeys([self._worst, *self._first.values()]))

    def to_pandas(self) -> Any:
        """A row per kept trial. `weight` says how many trials a row stands for."""
        pandas = require("pandas", extra="notebook")
        rows = self._rows()
        names = dict.fromkeys(name for row in rows for name in row if name not in OWN_COLUMNS)
        frame = pandas.DataFrame(rows, columns=["trial", "status", *names, "residual", "weight"])
        return frame.astype({"residual": float}).set_index("trial")

    def plot(self, x: Axis = None, y: Axis = None, *, log: bool | None = None) -> Any:
        """Where trials fail and by how much, over two columns of `to_pandas()`.

        An axis may also be a function, which is passed the inputs that it names.
        By default these are the columns that best tell failures from the rest, and an axis
        is logarithmic if its values span orders of magnitude.
        """
        return reporter("scatter").survey_plot(self, x, y, log)

    def __repr__(self) -> str:
        share = f"{100 * self.rate:.3g}%"
        if share == "100%" and self.failures < self.trials:
            share = "over 99.9%"
        return f"{self.failures:,} of {plural(self.trials, 'trial')} failed ({share})"

    def _rows(self) -> list[Row]:
        samples = (self._held, self.trials - self.failures), (self._failed, self.failures)
        rows = [
            {**self._filled(row), "weight": count / len(kept)}
            for kept, count in samples
            for row in kept
        ]
        return sorted(rows, key=lambda row: row["trial"])  # type: ignore[arg-type, return-value]

    def _filled(self, row: Row) -> Row:
        """Return a row, after giving it the columns of its inputs if it has none yet."""
        if row["trial"] in self._inputs and row.keys() <= set(OWN_COLUMNS):
            row.update(_cells(self._inputs[row["trial"]][0]))
        return row

    def _add(self, trial: Trial) -> None:
        self._relation = trial.relation
        self.trials += 1
        if trial.status is Status.held:
            self._sample(self._held, self.trials - self.failures, trial)
        else:
            self.failures += 1
            self._sample(self._failed, self.failures, trial)
            self._keep(trial)

    def _sample(self, kept: list[Row], seen: int, trial: Trial) -> None:
        """Reservoir sampling: each of the `seen` trials is equally likely to be kept."""
        place = len(kept) if seen <= _MOST_ROWS else self._random.randrange(seen)
        if place >= _MOST_ROWS:
            return
        for old in kept[place : place + 1]:
            self._input_bytes -= self._inputs.pop(old["trial"], ({}, 0))[1]
        row: Row = {"trial": self.trials, "status": str(trial.status)}
        row["residual"] = residual_of(trial.comparison)
        kept[place : place + 1] = [row]
        inputs = _inputs_of(trial)
        if self._input_bytes + (size := _size(inputs)) < _MOST_BYTES:
            self._inputs[self.trials] = inputs, size
            self._input_bytes += size
        else:
            row.update(_cells(inputs))

    def _keep(self, trial: Trial) -> None:
        residual = residual_of(trial.comparison) or 0
        if self._worst is None or residual > (residual_of(self._worst.comparison) or 0):
            self._worst = trial
        if len(self._first) < _MOST_VIOLATIONS and self._bytes < _MOST_BYTES:
            sources = [run.inputs for run in trial.runs[: trial.sources]]
            text = describe([sources, dict(trial._parameters_used())], 2000)
            if self._first.setdefault(text, trial) is trial:
                self._bytes += sum(_size([run.inputs, run.output]) for run in trial.runs)


def residual_of(comparison: Comparison | None) -> float | None:
    residual = None if comparison is None else comparison.residual
    return None if residual is None else _as_float(residual)


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _inputs_of(trial: Trial) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for number, run in enumerate(trial.runs[: trial.sources], start=1):
        for name, value in run.inputs.items():
            suffix = f" (source {number})" if number > 1 else " (input)" * (name in OWN_COLUMNS)
            values[name + suffix] = value
    for name, value in trial._parameters_used().items():
        values[f"{name} (drawn)" if name in values or name in OWN_COLUMNS else name] = value
    return values


def _cells(inputs: dict[str, Any]) -> Row:
    """Return each input as a cell, and then the measures that conditions are made of."""
    cells = {name: as_cell(value) for name, value in inputs.items()}
    for name, measure in features_of(inputs).items():
        if measure is not True and "abs(" not in name and len(cells) < _MOST_COLUMNS:
            cells.setdefault(name, as_cell(measure))
    return cells


def as_cell(value: Any) -> Cell:
    if is_a(value, "numpy", "generic") and value.dtype.kind in "biuf":
        value = value.item()
    if value is None or type(value) in (bool, float):
        return value  # type: ignore[no-any-return]
    if type(value) is int and abs(value) < 2**63:
        return value
    if is_a(value, "decimal", "Decimal"):
        return math.nan if value.is_nan() else float(value)
    if isinstance(value, Real):
        return _as_float(value)
    if type(value) is str and len(value) <= 60 and value.isprintable():
        return value
    return describe(value, 60)


def _size(value: Any, depth: int = 5) -> int:
    """Roughly how many bytes a value keeps alive."""
    if is_array(value) or is_a(value, "torch", "Tensor"):
        return int(value.nbytes)
    if is_table(value):
        return 16 * math.prod(shape(value))
    if is_a(value, "PIL.Image", "Image"):
        return int(value.width * value.height * 4)
    if type(value) in ATOMS or not depth:
        return sys.getsizeof(value)
    try:
        items = value.values() if isinstance(value, dict) else value
        items = items if isinstance(value, dict | list | tuple | set) else state(value).values()
        sizes = [_size(item, depth - 1) for item in itertools.islice(items, 12)]
        return sys.getsizeof(value) + sum(sizes) * len(items) // max(len(sizes), 1)
    except Exception:
        return 0

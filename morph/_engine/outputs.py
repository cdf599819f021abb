"""Notice what makes a relation's passing trials say little."""

from __future__ import annotations

import cmath
import math
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from morph._core.case import Run
from morph._core.results import Trial
from morph._values.copying import clone, fingerprint
from morph._values.describe import describe, describe_inputs, plural
from morph._values.kinds import ATOMS, is_a
from morph._values.model import leaves

_LEAST_INPUTS = 3  # one output for fewer inputs than this is no surprise


class OutputWatch:
    """Sees the trials that held. It keeps one output at most, so its memory does not grow."""

    def __init__(self, *, has_plain_values: bool) -> None:
        self._has_plain_values = has_plain_values
        # "None" and "NaN", for as long as no output held anything else.
        self._blanks: set[str] | None = set()
        self._keys: list[Any] | None = None
        # The one object that every call returned, for as long as there is one.
        self._only_object: list[Any] | None = []
        self._is_constant = True
        self._constant: tuple[bytes | None, str] | None = None
        self._inputs: set[bytes | None] = set()
        self._not_finite = 0
        self._first_not_finite = ""

    def add(self, trial: Trial) -> None:
        if all(run.changed for run in trial.runs):  # the results are in the arguments
            self.add_failure()
        if self._blanks is not None:
            self._note_blanks(trial)
        if self._only_object is not None and len(trial.runs) > 1:
            only = self._only_object = self._only_object or [trial.runs[0].output]
            if any(run.output is not only[0] for run in trial.runs):
                self._only_object = None
        if self._is_constant:
            self._note_constant(trial)
        if self._has_plain_values:
            self._note_not_finite(trial)

    def add_failure(self) -> None:
        """A trial that failed shows that the outputs can tell something."""
        self._blanks, self._only_object, self._is_constant = None, None, False

    def vacuity(self) -> str | None:
        """Return why the outputs checked nothing, if that is so."""
        if self._blanks == {"None"}:
            return "every output was None. Does the subject lack a `return`?"
        if self._blanks and "error" in self._blanks:
            return "every call raised an exception or returned nothing"
        if self._blanks:
            return "every output was NaN"
        if self._only_object and _may_change(self._only_object[0]):
            return (
                "every call returned the very same object, a fixture or one that cannot be "
                "copied, so it was compared with itself. Return the data that it holds."
            )
        return None

    def remarks(self) -> Iterator[str]:
        if self._is_constant and self._constant and len(self._inputs) >= _LEAST_INPUTS:
            yield f"Every input gave the same output: {self._constant[1]}."
        if self._not_finite:
            yield (
                f"Finite input gave NaN or infinity in {plural(self._not_finite, 'trial')}, "
                f"such as {self._first_not_finite}."
            )

    def _note_blanks(self, trial: Trial) -> None:
        assert self._blanks is not None
        for run in trial.runs:
            blanks = {"error"} if run.error else _blanks(run.output)
            keys = list(run.output) if isinstance(run.output, Mapping) else []
            self._keys = keys if self._keys is None else self._keys
            # Keys tell something, unless they are the same names every time.
            if not blanks or not all(isinstance(key, str) for key in keys) or keys != self._keys:
                self._blanks = None
                return
            self._blanks |= blanks

    def _note_constant(self, trial: Trial) -> None:
        for run in trial.runs:
            if run._case.subject is None:
                mark = fingerprint(run.output)
                self._constant = self._constant or (mark, describe(run.output, 80))
                if mark is None or mark != self._constant[0]:
                    self._is_constant = False
                    return
        if len(self._inputs) < _LEAST_INPUTS:
            self._inputs.add(fingerprint(trial.runs[0].inputs))

    def _note_not_finite(self, trial: Trial) -> None:
        for run in trial.runs:
            if _largest(run.output) < math.inf:
                continue
            if all(_is_whole_and_finite(call._case._inputs) for call in (trial.runs[0], run)):
                self._not_finite += 1
                self._first_not_finite = self._first_not_finite or _call_text(run)
                return


def _call_text(run: Run) -> str:
    return f"{describe(run.output, 60)} for {describe_inputs(run.inputs, 60)}"


def _leaves(value: Any) -> list[Any]:
    """Return the scalars and numeric arrays inside a value."""
    if type(value) in ATOMS:
        return [value]
    try:
        found = leaves(value)
    except Exception:  # a value that cannot be taken apart, such as one that holds itself
        return [value]
    is_opened = [is_a(leaf, "numpy", "ndarray") and leaf.dtype.kind == "O" for leaf in found]
    return [
        part
        for leaf, opened in zip(found, is_opened, strict=True)
        for part in (leaf.ravel().tolist() if opened else [leaf])
    ]


def _is_array(value: Any, kinds: str) -> bool:
    return is_a(value, "numpy", "ndarray", "generic") and value.dtype.kind in kinds


def _is_all_missing(leaf: Any) -> bool:
    if _is_array(leaf, "biufcmM"):
        return bool(leaf.size and sys.modules["numpy"].ma.filled(leaf != leaf, True).all())
    if is_a(leaf, "decimal", "Decimal"):
        return bool(leaf.is_nan())
    return type(leaf).__name__ in ("NaTType", "NAType") or (
        isinstance(leaf, float) and leaf != leaf
    )


def _blanks(output: Any) -> set[str]:
    """Return which of "None" and "NaN" an output holds, or nothing if it holds more than those."""
    found = set()
    for leaf in _leaves(output):
        if leaf is not None and not _is_all_missing(leaf):
            return set()
        found.add("None" if leaf is None else "NaN")
    return found


def _largest(value: Any) -> float:
    """Return the size of the largest float in a value. That is infinite if one is NaN."""
    if type(value) is float:  # the commonest case needs no walk
        return abs(value) if value == value else math.inf
    largest = 0.0
    for leaf in _leaves(value):
        if isinstance(leaf, float | complex):
            size = max(abs(leaf.real), abs(leaf.imag)) if cmath.isfinite(leaf) else math.inf
        elif _is_array(leaf, "fc") and leaf.size:
            size = float(abs(sys.modules["numpy"].ma.filled(leaf, 0)).max())
        else:
            continue
        largest = max(largest, size) if size == size else math.inf
    return largest


def _is_whole_and_finite(inputs: Mapping[str, Any]) -> bool:
    """Return whether no input has NaN, infinity or a gap. An argument of `None` is no gap."""
    given = [value for value in inputs.values() if value is not None]
    has_gap = any(leaf is None or _has_mask(leaf) for leaf in _leaves(given))
    return not has_gap and _largest(given) < math.inf


def _has_mask(leaf: Any) -> bool:
    return is_a(leaf, "numpy.ma", "MaskedArray") and bool(sys.modules["numpy"].ma.is_masked(leaf))


def _may_change(output: Any) -> bool:
    try:
        return clone(output) is not output
    except Exception:
        return True

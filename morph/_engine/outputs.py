"""Notice what makes a relation's passing trials say little."""

from __future__ import annotations

import cmath
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from morph._core.case import Run
from morph._core.results import Trial
from morph._values.copying import clone, fingerprint
from morph._values.describe import describe, plural
from morph._values.kinds import declared_fields, is_a

_LEAST_INPUTS = 3  # one output for fewer inputs than this is no surprise
_MOST_DEPTH = 8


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
        self._changed_differently: str | None = None

    def add(self, trial: Trial) -> None:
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
        if self._changed_differently is None:
            self._note_changed_arguments(trial)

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
        if self._changed_differently:
            yield self._changed_differently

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
            if not _is_finite(run.output) and _is_finite(run.inputs, or_missing=False):
                self._not_finite += 1
                self._first_not_finite = self._first_not_finite or _call_text(run)
                return

    def _note_changed_arguments(self, trial: Trial) -> None:
        first, last = trial.runs[0], trial.runs[-1]
        if first._changes == last._changes or first._case._inputs.keys() != last.inputs.keys():
            return
        if fingerprint(first.inputs) == fingerprint(last.inputs):
            name = min(first._changes.items() ^ last._changes.items())[0]
            before = describe(first[name], 60)
            left = [run._changes.get(name, "as it was") for run in (first, last)]
            self._changed_differently = (
                f"Two runs changed their argument {name} = {before} differently, which is not "
                f"compared: the first left it {left[0]}, and the other {left[1]}."
            )


def _call_text(run: Run) -> str:
    inputs = ", ".join(f"{name}={describe(value, 60)}" for name, value in run.inputs.items())
    return f"{describe(run.output, 60)} for {inputs}"


def _leaves(value: Any, depth: int = _MOST_DEPTH) -> Iterator[Any]:
    if isinstance(value, float | int | str | None) or not depth:
        yield value
        return
    if is_a(value, "pandas", "Series"):
        value = value.to_numpy()
    parts: Any
    if isinstance(value, list | tuple | set | frozenset):
        parts = value
    elif isinstance(value, Mapping):
        parts = value.values()
    elif is_a(value, "pandas", "DataFrame"):
        parts = [column for _, column in value.items()]
    elif is_a(value, "numpy", "ndarray") and value.dtype.kind == "O":
        parts = value.flat
    elif fields := declared_fields(value):
        parts = fields.values()
    else:
        yield value
        return
    for part in parts:
        yield from _leaves(part, depth - 1)


def _is_float_array(value: Any) -> bool:
    return is_a(value, "numpy", "ndarray", "generic") and value.dtype.kind in "fc"


def _blanks(output: Any) -> set[str]:
    """Return which of "None" and "NaN" an output holds, or nothing if it holds more than those."""
    found = set()
    for leaf in _leaves(output):
        if leaf is None:
            found.add("None")
        elif (isinstance(leaf, float) and leaf != leaf) or (
            _is_float_array(leaf) and leaf.size and (leaf != leaf).all()
        ):
            found.add("NaN")
        else:
            return set()
    return found


def _is_finite(value: Any, *, or_missing: bool = True) -> bool:
    if type(value) in (int, str, bool):
        return True
    for leaf in _leaves(value):
        if leaf is None and not or_missing:
            return False
        if isinstance(leaf, float | complex):
            if not cmath.isfinite(leaf):
                return False
        elif _is_float_array(leaf) and not sys.modules["numpy"].isfinite(leaf).all():
            return False
    return True


def _may_change(output: Any) -> bool:
    try:
        return clone(output) is not output
    except Exception:
        return True

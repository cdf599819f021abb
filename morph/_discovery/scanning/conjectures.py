"""The catalogue's relations as laws. Each counts only if a function shows that it obeys it.

The probe's child cannot import the catalogue, and a finding's code needs no morph. So each relation
is written here as plain Python, under the catalogue's name for it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from morph._code.recipes import Slot
from morph._discovery.scanning.checks import LETTERS, Law

NEARLY_ALWAYS = 0.9  # for a relation that right code may obey under a condition


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_numbers(value: Any) -> bool:
    return type(value) is list and bool(value) and all(map(is_number, value))


def is_rows(value: Any) -> bool:
    """Return whether a value is a list of points, spans or other rows of numbers."""
    return (
        type(value) is list
        and bool(value)
        and all(type(row) in (list, tuple) and is_numbers(list(row)) for row in value)
    )


@dataclass(frozen=True)
class Data:
    """An argument or a result. The value of an array is given as a list."""

    value: Any
    is_array: bool = False

    @property
    def is_numeric(self) -> bool:
        return is_number(self.value) or is_numbers(self.value) or is_rows(self.value)

    def mapped(self, change: str, code: str) -> str:
        """Return code that puts each number of what `code` gives into the gap of `change`."""
        if self.is_array or is_number(self.value):
            return change.format(code)
        if is_numbers(self.value):
            return f"[{change.format('x')} for x in {code}]"
        return f"[type(row)({change.format('x')} for x in row) for row in {code}]"

    def joined(self, first: str, second: str) -> str:
        """Return code for the items of two values of this kind, one after the other."""
        return f"numpy.concatenate([{first}, {second}])" if self.is_array else f"{first} + {second}"


@dataclass(frozen=True, kw_only=True)
class Argument(Data):
    slot: Slot
    name: str


def conjecture(
    relation: str, arguments: Sequence[Argument], what: str, code: str, usual: float = 0
) -> Law:
    """Return a law for a relation such as "scale, degree=2". `what` has a gap for the arguments."""
    factory, *options = relation.split(", ")
    names = [argument.name for argument in arguments]
    return Law(
        f"{factory}({', '.join([*names, *options])})",
        what.format(" and ".join(f"`{name}`" for name in names)) + ", but not here.",
        code,
        0.5,
        tuple(argument.slot for argument in arguments),
        usual=usual,
        is_conjecture=True,
        family="symmetry",
    )


def followed(changes: Sequence[str], expected: str = "<call>") -> str:
    """Return the code of a law from the code of each changed argument, with `{}` for the old."""
    changed = ";".join(map(str.format, changes, LETTERS))
    return f"expected = {expected}\nactual = <call:{changed}>"


def by_chance(law: Law) -> Law:
    """Return a conjecture as one that right code often obeys on most inputs, and not on all."""
    return replace(law, holds_by_chance=True)


def owed(law: Law) -> Law:
    """Return a conjecture as a law that the subject's name or docstring promises."""
    sentence = law.sentence.replace("usually changes nothing, but not here", "changes the result")
    return replace(law, sentence=sentence, weight=0.7, is_conjecture=False, holds_by_chance=False)

"""Which inputs a subject is meant for, as far as its examples and its docstring tell."""

from __future__ import annotations

import functools
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from morph._code.recipes import Call, Slot, text_of
from morph._probe.recipes import numbers_in, walk
from morph._probe.subjects import Subject

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_RANGE = re.compile(
    rf"(?<![\w.]){_NUMBER}\s*(?:and|to|-|\.\.+|,(?=\s*[\d.]+[\])])|<=?\s*\w+\s*<=?)\s*{_NUMBER}"
)
_USUAL_SIZE = 10**6


@functools.cache
def prose(subject: Subject) -> str:
    """Return a docstring in lower case, without its examples."""
    return re.sub(r"^\s*>>>.*(\n.*\S.*)*", "", subject.doc, flags=re.M).lower()


@functools.cache
def is_internal(subject: Subject, parameter: str) -> bool:
    """Return whether a parameter's name or description tells callers to leave it alone."""
    warning = r"internal|private|(should|must|do) not (be )?(use|set|assign|pass|give)"
    described = rf"^\W*(param )?{parameter.lower()}\b.*(\n.*)?({warning})"
    return parameter.startswith("_") or bool(re.search(described, prose(subject), re.M))


def items_of(recipe: Any) -> list[Any] | None:
    """Return the items of a list or tuple, also of one that a call such as `array` wraps."""
    if type(recipe) is Call and not isinstance(recipe.function, str) and 1 not in recipe.arguments:
        recipe = recipe.arguments.get(0)
    return list(recipe) if type(recipe) in (list, tuple) else None


class Domain:
    """Tells ordinary input from input that the subject may be right to mishandle."""

    def __init__(self, subject: Subject, examples: Sequence[Call]) -> None:
        self._examples = examples
        self._doc = doc = prose(subject)
        seen: defaultdict[Slot, list[Any]] = defaultdict(list)
        for call in examples:
            for slot, recipe in call.arguments.items():
                seen[slot].append(recipe)
        for slot, parameter in subject.parameters.items():
            if type(parameter.default) in (int, float):
                seen[slot].append(parameter.default)
        self._ranges = {slot: self._range(numbers_in(recipes)) for slot, recipes in seen.items()}
        lists = {slot: list(filter(None, map(items_of, recipes))) for slot, recipes in seen.items()}
        self._sorted = {
            slot
            for slot, found in lists.items()
            if "sorted" in doc and found and all(map(_is_sorted, found))
        }
        # A tuple that always has one length is a record, such as a colour or a point.
        widths = {slot: _widths(found) for slot, found in seen.items()}
        self._widths = {slot: {*found} for slot, found in widths.items() if len(found) > 1}
        self._keeps_lengths = all(map(_has_one_length, examples))
        self._needs_items = bool(re.search(r"non-?empty|not (be )?empty|at least (one|two)", doc))

    def _range(self, numbers: list[Any]) -> tuple[float, float]:
        """Return the least and the greatest ordinary number, given those of the examples."""
        numbers = [number for number in numbers if number == number and abs(number) != math.inf]
        low, high = min(numbers, default=0), max(numbers, default=0)
        for first, last in _RANGE.findall(self._doc) if numbers else ():
            if float(first) <= low <= high <= float(last):
                return float(first), float(last)
        most = max(_USUAL_SIZE, 10 * abs(low), 10 * high)
        if low > 0 and re.search(
            r"(?<!non-)(?<!non)positive|(than|>) (zero|0)|non-?zero", self._doc
        ):
            return 1e-300, most
        return -most if low < 0 else 0, most

    def admits(self, call: Call) -> bool:
        """Return whether a call is ordinary: like the examples, and as the docstring asks."""
        for slot, recipe in call.arguments.items():
            low, high = self._ranges.get(slot, (0, _USUAL_SIZE))
            for number in numbers_in(recipe):
                if not low <= number <= high or 0 < abs(number) < 1e-4:
                    return False
            usual = self._widths.get(slot, set())
            if len(usual) == 1 and not usual.issuperset(_widths(recipe)):
                return False
            if slot in self._sorted and not _is_sorted(items_of(recipe) or []):
                return False
            if self._needs_items and any(part in ([], (), "", {}) for part in walk(recipe)):
                return False
        return _has_one_length(call) or not self._keeps_lengths

    def is_as_in_examples(self, call: Call, slots: Sequence[Slot]) -> bool:
        """Return whether each of these arguments has a value that some example gives it."""
        return all(
            text_of(call.arguments[slot])
            in {text_of(example.arguments.get(slot)) for example in self._examples}
            for slot in slots
        )


def _widths(recipe: Any) -> list[int]:
    return [len(part) for part in walk(recipe) if type(part) is tuple]


def _is_sorted(items: list[Any]) -> bool:
    numbers = numbers_in(items)
    return len(numbers) != len(items) or numbers == sorted(numbers)


def _has_one_length(call: Call) -> bool:
    lists = map(items_of, call.arguments.values())
    return len({len(items) for items in lists if items is not None}) <= 1

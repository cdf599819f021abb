"""Relations that tell a fault in a calculation, if the calculation obeys them at all."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from morph._code.recipes import Call, Code, Slot
from morph._discovery.scanning.checks import Law
from morph._probe.domain import items_of, prose
from morph._probe.observing import MOST_ITEMS
from morph._probe.recipes import numbers_in
from morph._probe.subjects import Subject

_BY_POSITION = re.compile(
    r"\b(first|last|stable|order|index|indices|position|left|right|consecutive)"
)
_WEIGHTS = re.compile(r"^w$|weight|counts|freq")
_SUMMARY = re.compile(
    "(max|min)(imum)?|largest|smallest|sum|total|product|mean|average|median|variance|stdev|gcd|lcm"
)
_NEARLY_ALWAYS = 0.9  # for a relation that right code may obey under a condition


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_numbers(value: Any) -> bool:
    return type(value) is list and bool(value) and all(map(is_number, value))


def _is_rows(value: Any) -> bool:
    """Return whether a value is a list of points, spans or other rows of numbers."""
    return (
        type(value) is list
        and bool(value)
        and all(type(row) in (list, tuple) and _is_numbers(list(row)) for row in value)
    )


class Symmetries:
    """Chooses the conjectures that a call can put to the test."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._is_by_position = bool(_BY_POSITION.search(prose(subject)))

    def of(self, call: Call, output: Any) -> Iterator[Law]:
        given = call.arguments
        if self._subject.is_method or not (
            is_number(output) or _is_numbers(output) or _is_rows(output)
        ):
            return
        # A callback decides what holds, and only the start of a long result is read.
        is_cut = type(output) is list and len(output) == MOST_ITEMS
        if is_cut or any(type(term) is Code for term in given.values()):
            return
        for first, second in itertools.combinations(
            [slot for slot in given if type(slot) is int], 2
        ):
            a, b = given[first], given[second]
            if type(a) is type(b) and (is_number(a) or _is_numbers(a)) and a != b:
                what = "Swapping {} and {} usually changes nothing"
                yield self._law("swap", (first, second), what, "<call>", "B;A")
        lists = [slot for slot, term in given.items() if items_of(term) is not None]
        if len(lists) == 2:
            yield from self._of_weights(call, *lists)
        if len(lists) != 1:
            return
        data = given[lists[0]]
        if output == data:  # which would obey most relations for no reason
            return
        if (_is_numbers(data) or _is_rows(data)) and len(set(map(repr, data))) > 1:
            laws = self._of_order(call, lists[0], output)
            yield from map(_owed, laws) if self._is_summary(call, data, output) else laws
            if len(given) == 1:
                yield from self._of_values(lists[0], data, output)
                yield from self._of_parts(lists[0], data, output)

    def _is_summary(self, call: Call, data: list[Any], output: Any) -> bool:
        """Return whether the name says that order is no matter, and rounding cannot make it one."""
        is_exact = all(type(item) is int and abs(item) < 10_000 for item in data)
        is_plain = len(call.arguments) == 1 and is_exact and is_number(output)
        return is_plain and bool(_SUMMARY.fullmatch(self._subject.short_name))

    def _of_weights(self, call: Call, data: Slot, weights: Slot) -> Iterator[Law]:
        items, counts = (items_of(call.arguments[slot]) or [] for slot in (data, weights))
        are_counts = all(type(count) is int and 0 <= count <= 20 for count in counts)
        is_named = _WEIGHTS.search(self._subject.name_of(weights))
        if is_named and are_counts and any(counts) and len(items) == len(counts):
            what = "Repeating the items of {} usually does as {} do"
            change = "[x for x, n in zip(A, B) for _ in range(n)];[1] * sum(B)"
            yield self._law("weights", (data, weights), what, "<call>", change)

    def _of_order(self, call: Call, slot: Slot, output: Any) -> Iterator[Law]:
        data, given = call.arguments[slot], set(numbers_in(call))
        is_indexed = output in data and int in map(type, call.arguments.values())
        if data == data[::-1] or self._is_by_position or is_indexed:
            return
        # Which items are kept, repeated or parted often depends on their places.
        picks_items = _is_numbers(output) and len(output) != len(data) and {*output} <= given
        # A list that reads the same backwards cannot tell these two relations apart.
        if is_number(output) or output != output[::-1]:
            what = "Reversing {} usually changes nothing"
            yield self._law("reverse", (slot,), what, "<call>", "A[::-1]")
        if _is_numbers(output) and output not in (data, output[::-1]) and not picks_items:
            what = "Reversing {} usually reverses the result"
            yield self._law("reverse_alike", (slot,), what, "<call>[::-1]", "A[::-1]")
        if len(data) > 2 and is_number(output):
            what = "Moving the first item of {} to its end usually changes nothing"
            yield self._law("permute", (slot,), what, "<call>", "A[1:] + A[:1]")

    def _of_values(self, slot: Slot, data: list[Any], output: Any) -> Iterator[Law]:
        def law(name: str, what: str, change: str, effect: str) -> Law:
            expected = _applied(effect, "<call>", output) if effect else "<call>"
            return self._law(name, (slot,), what, expected, _applied(change, "A", data))

        if is_number(output):
            yield law("negate", "Negating {} usually negates the result", "-{}", "-{}")
            yield law("negate_same", "Negating {} usually changes nothing", "-{}", "")
            yield law("scale_same", "Doubling {} usually changes nothing", "2 * {}", "")
            what = "Doubling {} usually makes the result four times as large"
            yield law("scale_squared", what, "2 * {}", "4 * {}")
        if all(x * 4 % 1 == 0 for x in numbers_in(data)):  # so that nothing is rounded
            what = "Adding 100 to {} usually adds 100 to the result"
            yield law("shift_alike", what, "{} + 100", "{} + 100")
            yield law("shift", "Adding 100 to {} usually changes nothing", "{} + 100", "")
        yield law("scale", "Doubling {} usually doubles the result", "2 * {}", "2 * {}")

    def _of_parts(self, slot: Slot, data: list[Any], output: Any) -> Iterator[Law]:
        name = self._subject.name_of(slot)

        def law(relation: str, what: str, code: str, usual: float = _NEARLY_ALWAYS) -> Law:
            return Law(
                f"{relation}({name})",
                f"{what}, but not here.",
                f"items = <A>\nexpected = <call:items>\n{code}",
                0.5,
                (slot,),
                usual=usual,
                is_conjecture=True,
                family="symmetry",
            )

        if len(data) < 3:
            return
        parts = "parts = <call:items[:2]>, <call:items[2:]>\n"
        what = f"The results for two parts of `{name}` usually give that for the whole"
        yield law("split", what, f"{parts}actual = parts[0] + parts[1]")
        if is_number(output):
            for merge in ("max", "min"):
                yield law(f"split_{merge}", what, f"{parts}actual = {merge}(parts)")
            what = f"Giving the items of `{name}` twice usually changes nothing"
            yield law("repeat", what, "actual = <call:items + items>")
        # A zero seldom changes which item is picked, but may rightly do so.
        if is_number(output) and _is_numbers(data) and output not in data:
            what = f"A zero more in `{name}` usually changes nothing"
            yield law("insert", what, "actual = <call:items + [0]>")
        if not is_number(output) and _is_rows(output) == _is_rows(data):
            what = "The result for some items can usually stand in for them"
            code = "part = <call:items[1:]>\nactual = <call:items[:1] + part>"
            yield law("in_parts", what, code, usual=0)

    def _law(
        self, name: str, slots: tuple[Slot, ...], what: str, expected: str, change: str
    ) -> Law:
        names = [self._subject.name_of(slot) for slot in slots]
        return Law(
            f"{name}({', '.join(names)})",
            what.format(*(f"`{name}`" for name in names)) + ", but not here.",
            f"expected = {expected}\nactual = <call:{change}>",
            0.5,
            slots,
            is_conjecture=True,
            family="symmetry",
        )


def _owed(conjecture: Law) -> Law:
    """Return a conjecture as a law that counts however often it fails."""
    sentence = conjecture.sentence.replace(
        "usually changes nothing, but not here", "changes the result"
    )
    return replace(conjecture, sentence=sentence, weight=0.7, is_conjecture=False)


def _applied(change: str, code: str, value: Any) -> str:
    """Return code that changes each number in what `code` gives, which is like `value`."""
    if is_number(value):
        return change.format(code)
    if _is_numbers(value):
        return f"[{change.format('x')} for x in {code}]"
    return f"[type(row)({change.format('x')} for x in row) for row in {code}]"

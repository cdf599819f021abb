"""Choose the catalogue's relations that a call can put to the test."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

from morph._code.recipes import Call, Code, Slot
from morph._discovery.scanning.arithmetic import arithmetic_laws
from morph._discovery.scanning.arrangements import grid_laws, order_laws, part_laws, weight_laws
from morph._discovery.scanning.arrays import batch_law, is_array_recipe
from morph._discovery.scanning.checks import LETTERS, Law
from morph._discovery.scanning.claims import as_lists
from morph._discovery.scanning.conjectures import (
    Argument,
    Data,
    by_chance,
    conjecture,
    is_number,
    is_numbers,
    is_rows,
    owed,
)
from morph._discovery.scanning.spellings import spelling_laws
from morph._probe.domain import prose
from morph._probe.observing import MOST_ITEMS
from morph._probe.recipes import walk
from morph._probe.subjects import Subject
from morph._values.kinds import is_array

_BY_POSITION = re.compile(
    r"\b(first|last|stable|order|index|indices|position|left|right|consecutive)"
)
_PLAIN = (int, float, bool, str, bytes, list, tuple, dict, set, type(None))
_WEIGHTS = re.compile(r"^w$|weight|counts|freq")
_SUMMARY = re.compile(
    "(max|min)(imum)?|largest|smallest|sum|total|product|mean|average|median|variance|stdev|gcd|lcm"
)


class Symmetries:
    """The conjectures on one function.

    Those on a calculation from lists of numbers tell a fault. Right code often breaks the rest on
    a few inputs, as at a threshold or a tie, so they are marked as holding by chance.
    """

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._is_by_position = bool(_BY_POSITION.search(prose(subject)))

    def of(self, call: Call, returned: Any) -> Iterator[Law]:
        result = Data(as_lists(returned), is_array(returned))
        # A callback decides what holds, and only the start of a long result is read.
        is_cut = type(result.value) is list and len(result.value) == MOST_ITEMS
        has_callback = any(type(term) is Code for term in call.arguments.values())
        if self._subject.is_method or self._subject.is_class or is_cut or has_callback:
            return
        arguments = [self._argument(slot, term) for slot, term in call.arguments.items()]
        # With several arguments, a promise may be of another one.
        doc = prose(self._subject) if len(arguments) == 1 else ""
        for argument in arguments:
            if type(argument.value) is str:
                yield from spelling_laws(argument, doc)
        if not all(type(part) in _PLAIN for part in walk(result.value)):
            return
        # A result that is one of the lists would obey most relations for no reason.
        if type(result.value) is list and any(result.value == given.value for given in arguments):
            return
        yield from self._swaps(arguments, result)
        yield from self._of_numbers(arguments, result)
        yield from self._of_lists(arguments, result)

    def _argument(self, slot: Slot, term: Any) -> Argument:
        is_plain_array = is_array_recipe(term) and list(term.arguments) == [0]
        value = term.arguments[0] if is_plain_array else term
        return Argument(value, is_plain_array, slot=slot, name=self._subject.name_of(slot))

    def _swaps(self, arguments: list[Argument], result: Data) -> Iterator[Law]:
        positional = [argument for argument in arguments if type(argument.slot) is int]
        for pair in itertools.combinations(positional, 2):
            a, b = (argument.value for argument in pair)
            if type(a) is type(b) and type(a) in (int, float, str, list) and a != b:
                code = "expected = <call>\nactual = <call:B;A>"
                law = conjecture("swap", pair, "Swapping {} usually changes nothing", code)
                is_telling = result.is_numeric and (is_number(a) or is_numbers(a))
                yield law if is_telling else by_chance(law)

    def _of_numbers(self, arguments: list[Argument], result: Data) -> Iterator[Law]:
        numeric = [given for given in arguments if given.is_numeric and _is_varied(given.value)]
        groups = [[argument] for argument in numeric]
        if 1 < len(numeric) <= len(LETTERS):
            groups.append(numeric)
        for group in groups:
            laws = arithmetic_laws(group, result)
            yield from laws if len(group) == len(arguments) else map(by_chance, laws)

    def _of_lists(self, arguments: list[Argument], result: Data) -> Iterator[Law]:
        lists = [argument for argument in arguments if type(argument.value) is list]
        if len({len(argument.value) for argument in lists}) != 1 or len(lists) > len(LETTERS):
            return
        data = lists[0]
        if len(lists) == 2 and _WEIGHTS.search(lists[1].name):
            yield from weight_laws(*lists)
        if not _is_varied(data.value):
            return
        is_calculation = result.is_numeric and all(argument.is_numeric for argument in lists)
        if data.value != data.value[::-1]:
            laws = order_laws(lists, result)
            if not is_calculation or self._goes_by_place(arguments, data, result):
                laws = map(by_chance, laws)
            elif len(arguments) == 1 and self._is_summary(data, result):
                laws = map(owed, laws)
            yield from laws
        if len(lists) > 1:
            return
        laws = part_laws(data, result)
        yield from laws if is_calculation and len(arguments) == 1 else map(by_chance, laws)
        if data.is_array and is_rows(data.value):
            yield from map(by_chance, grid_laws(data, result))
        gives_one_each = type(result.value) is list and len(result.value) == len(data.value)
        if gives_one_each and not data.is_array:  # an array has this among its own laws
            yield by_chance(batch_law(data.slot, data.name))

    def _goes_by_place(self, arguments: list[Argument], data: Argument, result: Data) -> bool:
        has_index = any(type(argument.value) is int for argument in arguments)
        return self._is_by_position or (has_index and result.value in data.value)

    def _is_summary(self, data: Argument, result: Data) -> bool:
        """Return whether the name says that order is no matter, and rounding cannot make it one."""
        is_exact = all(type(item) is int and abs(item) < 10_000 for item in data.value)
        is_named = _SUMMARY.fullmatch(self._subject.short_name)
        return is_exact and is_number(result.value) and bool(is_named)


def _is_varied(value: Any) -> bool:
    """Return whether a value is a lone one, or a list with two different items."""
    return type(value) is not list or len(set(map(repr, value))) > 1

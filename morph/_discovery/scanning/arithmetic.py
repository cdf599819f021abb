"""Conjectures on what other numbers do to a result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.conjectures import (
    NEARLY_ALWAYS,
    Argument,
    Data,
    by_chance,
    conjecture,
    followed,
    is_number,
    is_numbers,
)
from morph._probe.recipes import numbers_in

# By relation: what it says, its change of each number, and its effect on those of the result.
_CHANGES = {
    "negate, output=alike": ("Negating {} usually negates the result", "-{}", "-{}"),
    "negate": ("Negating {} usually changes nothing", "-{}", ""),
    "shift, output=alike": (
        "Adding 100 to {} usually adds 100 to the result",
        "{} + 100",
        "{} + 100",
    ),
    "shift": ("Adding 100 to {} usually changes nothing", "{} + 100", ""),
    "scale, degree=0": ("Doubling {} usually changes nothing", "2 * {}", ""),
    "scale, degree=1": ("Doubling {} usually doubles the result", "2 * {}", "2 * {}"),
    "scale, degree=2": ("Doubling {} usually quadruples the result", "2 * {}", "4 * {}"),
    "scale, degree=3": ("Doubling {} usually multiplies the result by 8", "2 * {}", "8 * {}"),
    "scale, degree=-1": ("Doubling {} usually halves the result", "2 * {}", "{} / 2"),
    "scale, degree=0.5": ("Quadrupling {} usually doubles the result", "4 * {}", "2 * {}"),
}
# These say much of a list of results too. The others say it only of one number.
_OF_EACH = ("shift", "shift, output=alike", "scale, degree=1")


def arithmetic_laws(arguments: Sequence[Argument], result: Data) -> Iterator[Law]:
    """Yield the conjectures that change all numbers of these arguments in step."""
    values = [argument.value for argument in arguments]
    # A lone number meets a threshold or a special case on purpose far more often than data does.
    is_lone = any(map(is_number, values))
    is_exact = all(number * 4 % 1 == 0 for number in numbers_in(values))
    for relation, (what, change, effect) in _CHANGES.items():
        if (effect and not result.is_numeric) or (relation.startswith("shift") and not is_exact):
            continue
        code = followed(
            [argument.mapped(change, "{}") for argument in arguments],
            result.mapped(effect, "<call>") if effect else "<call>",
        )
        law = conjecture(relation, arguments, what, code, NEARLY_ALWAYS if is_lone else 0)
        is_telling = is_number(result.value) or (result.is_numeric and relation in _OF_EACH)
        yield law if is_telling and not is_lone else by_chance(law)
    if len(arguments) == 1:
        yield from map(by_chance, _of_whole_numbers(arguments[0]))
        yield from map(by_chance, _of_sizes(arguments[0]) if is_number(result.value) else ())


def _of_whole_numbers(argument: Argument) -> Iterator[Law]:
    numbers = numbers_in(argument.value)
    if argument.is_array or float in map(type, numbers):  # an array has its own law of dtypes
        return
    what = "Giving {} as floats usually changes nothing"
    code = followed([argument.mapped("float({})", "{}")])
    yield conjecture("dtype", [argument], what, code, NEARLY_ALWAYS)
    if len(numbers) > 1:
        what = "Renaming the numbers in {} usually changes nothing"
        code = followed([argument.mapped("{} ^ 5", "{}")])
        yield conjecture("relabel", [argument], what, code, NEARLY_ALWAYS)


def _of_sizes(argument: Argument) -> Iterator[Law]:
    """Yield the conjectures that add something to an argument."""
    if is_number(argument.value):
        raised, other, both = "given + 1", "1", "given + 1"
    elif is_numbers(argument.value):
        raised, other = argument.joined("[given[0] + 1]", "given[1:]"), "given[::-1]"
        both = f"given + {other}" if argument.is_array else f"list(map(sum, zip(given, {other})))"
    else:
        return
    start = "given = <A>\nbefore = <call:given>\n"
    for relation, verb, bound in (
        ("monotone", "lower", "max"),
        ("monotone, decreasing=True", "raise", "min"),
    ):
        what = f"Raising {{}} usually does not {verb} the result"
        code = f"{start}actual = <call:{raised}>\nexpected = {bound}(actual, before)"
        yield conjecture(relation, [argument], what, code, NEARLY_ALWAYS)
    what = "The result for a sum in {} is usually the sum of the results"
    code = f"{start}actual = <call:{both}>\nexpected = before + <call:{other}>"
    yield conjecture("additive", [argument], what, code, NEARLY_ALWAYS)

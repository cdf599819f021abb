"""What a function of arrays owes: a result that does not depend on how the numbers are kept."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from morph._code.recipes import Call, Recipe, Slot
from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.claims import FEW_DIGITS, ROUNDING
from morph._probe.domain import items_of
from morph._probe.recipes import kind_of, numbers_in, walk

_LARGEST = 100  # so that no honest product overflows
# Each with the least and the greatest number that it is tried on, and what it may lose. From narrow
# integers numpy makes floats of few digits, which is no fault of the subject.
_DTYPES = (
    ("float64", -_LARGEST, _LARGEST, ROUNDING),
    ("int32", -_LARGEST, _LARGEST, ROUNDING),
    ("uint32", 0, _LARGEST, ROUNDING),
    ("int8", -_LARGEST, _LARGEST, FEW_DIGITS),
    ("uint8", 0, _LARGEST, FEW_DIGITS),
)


def is_array_recipe(recipe: Recipe) -> bool:
    return getattr(kind_of(recipe), "text", "") == "numpy.array"


def array_laws(call: Call, slot: Slot, name: str, hint: str, output: Any) -> Iterator[Law]:
    """Yield the laws for an argument that is an array, or is said to be like one."""
    recipe = call.arguments[slot]
    is_array = is_array_recipe(recipe)
    if "numpy" not in sys.modules or not (is_array or "array" in hint.lower()):
        return
    data = recipe.arguments.get(0) if is_array else recipe
    numbers = numbers_in(data)
    if not numbers or any(type(part) in (Call, str, dict, bool) for part in walk(data)):
        return

    def law(relation: str, sentence: str, expected: str, actual: str, **more: Any) -> Law:
        template = f"expected = {expected}\nactual = {actual}"
        return Law(f"{relation}({name})", sentence, template, 0.6, (slot,), **more)

    are_whole = all(type(number) is int for number in numbers)
    # A result in whole numbers takes their dtype, and wraps as numpy's own do.
    for dtype, least, most, leeway in _DTYPES if float in map(type, walk(output)) else ():
        if are_whole and least <= min(numbers) <= max(numbers) <= most:
            yield law(
                "dtype",
                f"The same numbers in `{name}` give another result as {dtype} than as int64.",
                '<call:numpy.atleast_1d(A).astype("int64")>',
                f'<call:numpy.atleast_1d(A).astype("{dtype}")>',
                usual=0.2,
                leeway=leeway,
                # A package that lets whole numbers wrap mostly does so in many functions.
                family="" if dtype == "float64" else "overflow in whole numbers",
            )
    if float in map(type, numbers) and all(abs(number) <= _LARGEST for number in numbers):
        whole = 'numpy.atleast_1d(A).astype("int64")'
        yield law(
            "dtype",
            f"The same numbers in `{name}` give another result as int64 than as float64.",
            f'<call:{whole}.astype("float64")>',
            f"<call:{whole}>",
            usual=0.2,
        )
    if type(data) is not list or len(data) < 2:
        return
    yield law(
        "layout",
        f"The same numbers in `{name}` give another result when they lie otherwise in memory.",
        "<call:numpy.array(A)>",
        "<call:numpy.array(A[::-1], order='F')[::-1]>",
        usual=0.2,
    )
    # Another list may be in step with this one, or be spread over it.
    is_alone = sum(items_of(part) is not None for part in call.arguments.values()) == 1
    if is_alone and type(output) is list and len(output) == len(data):
        yield batch_law(slot, name)


def batch_law(slot: Slot, name: str) -> Law:
    """Return the conjecture that an item gives alone what it gives among others."""
    return Law(
        f"batch({name})",
        f"The first item of `{name}` usually gives the same result alone, but not here.",
        "expected = <call:A>[:1]\nactual = <call:A[:1]>",
        0.6,
        (slot,),
        usual=0.7,
        is_conjecture=True,
    )

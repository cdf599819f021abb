"""Inputs are moved until the operands of a changed comparison meet."""

import datetime as dt
from decimal import Decimal
from random import Random

import pytest

from morph._code.recipes import Call, Code
from morph._diff.boundaries import Boundaries, comparisons_in


def is_free(lines):
    return sum(count * price for count, price in lines) >= Decimal("75.00")


def is_late(placed, today):
    return (today - placed).days > 14


def is_heavy(grams, tare):
    return tare is not None and (grams - tare) // 1000 == 37


def is_long(text):
    return 1 < 2 * len(text) + 1 <= 281


@pytest.mark.parametrize(
    ("function", "start", "is_on_boundary"),
    [
        (is_free, [[(3, Decimal("1.50"))]], lambda lines: lines[0][0] * lines[0][1] == 75),
        (is_late, [dt.date(2020, 1, 1), dt.date(2023, 5, 6)], lambda a, b: (b - a).days == 14),
        (is_heavy, [3, 1], is_heavy),
        (is_long, ["ab"], lambda text: len(text) == 140),
    ],
)
def test_a_boundary_is_met(function, start, is_on_boundary):
    changed = function.__code__.co_firstlineno + 1
    boundaries = Boundaries(
        {__file__: comparisons_in(__file__, [changed])},
        lambda call: function(*call.arguments.values()),
        Random(0),
    )
    call = Call(Code(function.__name__), dict(enumerate(start)))
    found = [near for _ in range(10) for near in boundaries.near(call)]
    assert any(is_on_boundary(*near.arguments.values()) for near in found)

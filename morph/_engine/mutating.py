"""Draw a source like another, by changing the choices that its strategies made.

Whatever comes of this is a value that those strategies could have given.
"""

from __future__ import annotations

import calendar
import math
from collections.abc import Sequence
from random import Random
from typing import Any

from morph._engine import internals
from morph._engine.internals import Choices
from morph._values.varying_text import AWKWARD

# The choices behind one argument, each with its constraints.
Piece = Sequence[Any]

_MOST_CHOICES = 2000
_MOST_BRANCHES = 4  # a choice among so few mostly picks a branch, which decides what follows
# Hypothesis draws a date as three whole numbers, of which the last two have these limits.
_MONTHS = (1, 12)
_DAYS = [(1, last) for last in range(28, 32)]


def mutated(
    pieces: Sequence[Piece], donor: Sequence[Piece], constants: Sequence[Any], random: Random
) -> list[Choices]:
    """Return the choices of each argument, with a few changes to one or two of them."""
    prefixes = [_values(piece) for piece in pieces]
    places = [at for at, piece in enumerate(pieces) if piece]
    known = [*constants, *(node.value for piece in pieces for node in piece[:50])]
    for at in random.choices(places, k=random.choice((1, 1, 1, 2))) if places else ():
        other = _values(donor[at]) if at < len(donor) else ()
        prefixes[at] = _changed(pieces[at], other, constants, known, random)[:_MOST_CHOICES]
    return prefixes


def at_edges(pieces: Sequence[Piece], random: Random) -> list[Choices] | None:
    """Return the choices with many numbers and dates at their limits, or `None` if none moved."""
    prefixes = [_at_edges(piece, random) for piece in pieces]
    return None if prefixes == list(map(_values, pieces)) else prefixes


def probed(
    pieces: Sequence[Piece], number: Any, bound: Any, random: Random
) -> list[Choices] | None:
    """Return the choices with this number moved about a bound, or `None` if it is no choice."""
    places = [
        (row, at)
        for row, piece in enumerate(pieces)
        for at, node in enumerate(piece)
        if type(node.value) is type(number) and node.value == number
    ]
    if not places:
        return None
    row, at = random.choice(places)
    low, high = internals.limits_of(pieces[row][at])
    gap = (number - bound) or random.choice((-1, 1)) * random.uniform(1, 3)
    anywhere = (
        random.uniform(low, high) if high - low < 1e18 else number * 10 ** random.uniform(0, 3)
    )
    options = bound, bound + gap * random.random(), bound - gap * random.random() ** 3, anywhere
    prefixes = [_values(piece) for piece in pieces]
    new = random.choice(options)
    if not abs(new) < 1e300 or not internals.permits(pieces[row][at], new := type(number)(new)):
        return None
    prefixes[row] = (*prefixes[row][:at], new, *prefixes[row][at + 1 :])
    return prefixes


def _values(piece: Piece) -> Choices:
    return tuple(node.value for node in piece)


def _at_edges(piece: Piece, random: Random) -> Choices:
    """Return an argument's choices, with many of its numbers and dates at or near their limits."""
    values = [_at_edge(node, random) for node in piece]
    limits = [internals.limits_of(node) if type(node.value) is int else None for node in piece]
    for at in range(len(piece) - 2):
        if limits[at] and limits[at + 1] == _MONTHS and limits[at + 2] in _DAYS:
            values[at : at + 3] = _edge_of_calendar(piece[at], random)
    return tuple(values)


def _at_edge(node: Any, random: Random) -> Any:
    """Return a choice as it is, or for a bounded whole number perhaps one at or near a limit."""
    if type(node.value) is not int or random.random() < 0.15:
        return node.value
    low, high = internals.limits_of(node)
    if not _MOST_BRANCHES <= high - low < math.inf:
        return node.value
    edge = random.choice((low, low + 1, high, high - 1, high - 2))
    return edge if internals.permits(node, edge) else node.value


def _edge_of_calendar(drawn_year: Any, random: Random) -> tuple[int, int, int]:
    """Return a leap day, or the first or last day of a month, in a year that the choice allows."""
    leap_year = drawn_year.value - drawn_year.value % 4
    year = random.choice((drawn_year.value, leap_year, leap_year, leap_year, 1900, 1969))
    if not internals.permits(drawn_year, year):
        year = drawn_year.value
    month = random.choice((1, 2, 2, 2, 12, random.randint(1, 12)))
    last = calendar.monthrange(year, month)[1]
    return year, month, random.choice((1, last - 1, last, last))


def _changed(
    piece: Piece, donor: Choices, constants: Sequence[Any], known: Sequence[Any], random: Random
) -> Choices:
    values, roll = list(_values(piece)), random.random()
    if roll < 0.05:
        return ()  # what is missing is drawn anew
    if ends := [at for at, node in enumerate(piece) if internals.is_open_end(node)]:
        return (*values[: random.choice(ends)], True)  # `around` adds one more change
    if roll < 0.4 and any(type(value) is bool for value in values):
        return tuple(_rearranged(values, list(donor), random))
    places = [at for at, value in enumerate(values) if type(value) is not bool]
    if roll > 0.9 or not places:
        places = list(range(len(values)))
    for at in random.choices(places, k=random.choice((1, 1, 1, 2, 4))):
        before = [
            earlier for earlier in values[max(at - 2, 0) : at] if type(earlier) is type(values[at])
        ]
        pool = random.choice((constants, constants, constants, known, before))
        value = _near(values[at], pool, random)
        is_new = value != values[at] and internals.permits(piece[at], value)
        values[at] = value if is_new else internals.drawn_anew(piece[at], random)
    return tuple(values)


def _rearranged(values: list[Any], donor: list[Any], random: Random) -> list[Any]:
    """Drop, repeat or borrow items. A collection draws a flag before each item, and at its end."""

    def cut(choices: list[Any]) -> int:
        return random.choice(
            [at for at, choice in enumerate(choices) if type(choice) is bool] or [0]
        )

    start, stop = sorted((cut(values), cut(values)))
    match random.randrange(6):
        case 0:
            return values[:start] + values[stop:]
        case 1:
            return values[:stop] + values[start:]
        case 2:
            return values[:stop] + values[start:stop] * random.randint(1, 8) + values[stop:]
        case 3:
            return values[:start] + donor[cut(donor) :]
        case 4:
            return [*values[:start], True]
    return [*values[:-1], True]


def _near(value: Any, pool: Sequence[Any], random: Random) -> Any:
    kind = type(value)
    if kind is bool:
        return not value
    if kind in (str, bytes):
        return _edited(value, [known for known in pool if type(known) is kind], random)
    numbers = [known for known in pool if type(known) in (int, float) and abs(known) < 1e300]
    if not abs(value) < 1e300 or random.random() < 0.15:
        return value
    if numbers and random.random() < 0.55:
        number = kind(random.choice(numbers)) * random.choice((1, 1, 1, 1, -1))
        return number + random.choice((0, 0, 0, 0, 1, 1, -1, kind(random.uniform(-3, 3))))
    step = kind(random.gauss(0, 1) * math.exp(random.uniform(-1, 5)))
    options = value + 1, value - 1, value + step, value + step, -value, value * 2, value / 2, 0
    return kind(random.choice((*options, round(value))))


def _edited(text: Any, words: Sequence[Any], random: Random) -> Any:
    start, stop = sorted(random.randint(0, len(text)) for _ in range(2))
    word = random.choice(words) if words else text[start:stop]
    if type(text) is str and random.random() < 0.4:  # escaping goes wrong on runs of special signs
        signs = [sign for sign in "".join(words) if not sign.isalnum()] or AWKWARD
        word = "".join(sign * random.randint(1, 3) for sign in random.choices(signs, k=2))
    return random.choice(
        (
            word,
            word + text,
            text + word,
            text[:start] + word + text[start:],
            text[:start] + word + text[start + len(word) :],
            text[:start] + text[stop:],
            text[:stop] + text[start:],
            text,
        )
    )

"""Vary and simplify numbers, dates and other values without parts. Each keeps its type."""

from __future__ import annotations

import calendar
import datetime as dt
import enum
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from random import Random
from typing import Any

NUMBERS = (int, float, Decimal, Fraction)
_BOUNDARIES = (7, 10, 12, 24, 60, 100, 128, 256, 1000, 1024, 2**15, 2**16, 10**6, 2**31, 2**63)
_STEPS = tuple(
    dt.timedelta(seconds=seconds) for seconds in (1e-6, 0.5, 1, 60, 3600, 86400, 604800, 31536000)
)


def varied_number(value: Any, constants: Sequence[Any], random: Random) -> Any:
    """Return a number of the same type: a neighbour, a small one, a boundary or a constant."""
    kind, choose = type(value), random.choice
    old = value if kind is int or math.isfinite(value) else 0
    edge = choose(constants if constants and random.random() < 0.7 else _BOUNDARIES)
    options = [
        choose((0, 1, -1)),
        random.randint(0, 10),
        random.randint(-10, 100),
        old + choose((1, -1)),
        choose((-old, old * 2, old * 10, old // 2)),
        edge + choose((0, 0, 1, -1)),
    ]
    if kind is not int:
        options += [random.randint(1, choose((9, 40))) / 10] * 3  # tenths, which floats round
        options.append(round(random.uniform(-1, 1) * choose((1, 10, 1000)), choose((1, 2, 6))))
        options.append(choose((0.1, 0.5, 1.5, edge - 0.01, old / 3, old / 10, old / 10**6)))
    new = choose(options)
    return kind(str(new)) if kind in (Decimal, Fraction) and type(new) is float else kind(new)


def varied_scalar(value: Any, constants: Sequence[Any], random: Random) -> Any:
    """Return another value of the same type, or the value itself if its type is unknown."""
    choose = random.choice
    if isinstance(value, bool):
        return not value
    if isinstance(value, enum.Enum):
        return choose(list(type(value)))
    if type(value) in NUMBERS:
        return varied_number(value, constants, random)
    if type(value) is complex:
        part = varied_number(value.real, constants, random)
        return choose((complex(part, value.imag), complex(value.real, part)))
    if type(value) is dt.timedelta:
        step = choose(_STEPS)
        return choose((value * 0, -value, value + step, value - step, step * random.randint(1, 60)))
    if isinstance(value, dt.time | dt.datetime) and (type(value) is dt.time or choose((0, 1))):
        anytime = [random.randrange(limit) for limit in (24, 60, 60)]
        clock = choose(((0, 0, 0, 0), (23, 59, 59, 999999), (12, 0, 0, 0), (*anytime, 0)))
        fields: Any = dict(zip(("hour", "minute", "second", "microsecond"), clock, strict=True))
        return value.replace(**fields)
    if isinstance(value, dt.date):
        year = choose((value.year, value.year, value.year + 1, value.year - 1, 2000, 2024, 1900))
        month = choose((value.month, 1, 2, 12, random.randint(1, 12)))
        last = calendar.monthrange(year, month)[1]
        day = choose((1, last, last, min(value.day, last), random.randint(1, last)))
        return value.replace(year=year, month=month, day=day)
    return value


def simpler_scalars(value: Any) -> Iterator[Any]:
    """Yield simpler values of the same type, the boldest first."""
    kind = type(value)
    if value is True:
        yield False
    elif kind in NUMBERS and (kind is int or math.isfinite(value)):
        whole = int(value)
        nearer = (whole - int(whole / Fraction(2**power)) for power in range(1, 65))
        options = [0, 1, -value, whole, *(round(value, places) for places in (1, 2, 4)), *nearer]
        for option in dict.fromkeys(map(kind, options)):
            if _size(option) < _size(value):
                yield option
    elif kind is dt.timedelta:
        yield from (
            dt.timedelta(seconds=seconds) for seconds in simpler_scalars(value.total_seconds())
        )
    elif isinstance(value, dt.datetime | dt.time):
        fields = ("hour", "minute", "second", "microsecond")
        zeros: list[Any] = [{field: 0} for field in fields if getattr(value, field)]
        yield from (value.replace(**zero) for zero in zeros)


def _size(number: Any) -> tuple[int, Any, bool]:
    places = next((places for places in (0, 1, 2, 4) if round(number, places) == number), 5)
    return places, abs(number), number < 0

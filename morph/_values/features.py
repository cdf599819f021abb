"""What can be said of some inputs, for a failure's condition and for a survey's plot."""

from __future__ import annotations

import contextlib
import datetime as dt
import enum
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set, Sized
from decimal import Decimal
from numbers import Real
from typing import Any

from morph._values.describe import describe
from morph._values.kinds import declared_fields, is_array, python_scalar, state
from morph._values.model import as_array, family_of, is_table, parts, shape

# What is true of some inputs: a phrase that applies has `True`, and a measure has its number.
Features = dict[str, Any]

_MOST_FIELDS = 20
_MOST_ITEMS = 1000  # that are looked at one by one


def features_of(inputs: Mapping[str, Any]) -> Features:
    """Return the phrases that are true of some named inputs, and their measures."""
    found: Features = {}
    for name, value in inputs.items():
        with contextlib.suppress(Exception):  # a user's type may refuse `len` or a comparison
            for feature, measure in _features(name, value, 2):
                found[feature] = measure
    for (first, a), (second, b) in itertools.combinations(list(inputs.items())[:8], 2):
        with contextlib.suppress(Exception):
            found |= dict.fromkeys(_between(first, a, second, b), True)
    return found


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def _features(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    value = python_scalar(value)
    if value is None or isinstance(value, bool | enum.Enum):
        yield f"{name} is {value}", True
    if isinstance(value, str | bytes):
        yield f"{name} is {describe(value, 40)}", True
    if _is_number(value):
        yield from _of_number(name, value)
    elif isinstance(value, dt.date):
        yield from ((f"{name}.{part}", getattr(value, part)) for part in ("year", "month", "day"))
    elif isinstance(value, dt.timedelta):
        yield f"{name}.total_seconds()", value.total_seconds()
    elif isinstance(value, complex):
        yield from _of_number(f"{name}.real", value.real)
        yield from _of_number(f"{name}.imag", value.imag)
    elif isinstance(value, Sized) and getattr(value, "ndim", None) != 0:
        yield from _of_number(f"len({name})", len(value))
    if hasattr(value, "shape") and len(sides := shape(value)) > 1:
        yield from ((f"{name}.shape[{axis}]", side) for axis, side in enumerate(sides))
    if isinstance(value, str | bytes):
        yield from _of_text(name, value)
    elif (fields := _fields(name, value)) is not None:
        for label, field in itertools.islice(fields.items(), _MOST_FIELDS if depth else 0):
            yield from _features(label, field, depth - 1)
    elif is_table(value):  # a lone column
        yield from _of_items(name, next(iter((parts(value) or {}).values())), depth)
    elif (array := as_array(value)) is not None:
        yield from _of_items(name, array, depth)
    elif isinstance(value, Sequence | Set):
        yield from _of_items(name, value, depth)
    if type(value) is tuple and len(value) <= 8 and depth:
        for at, item in enumerate(value):
            yield from _features(f"{name}[{at}]", item, depth - 1)
    if value is not None:
        yield f"{name} is not None", True
    yield f"{name} is of type {type(value).__name__}", True


def _fields(name: str, value: Any) -> dict[str, Any] | None:
    if isinstance(value, Mapping):
        return {f"{name}[{describe(key, 30)}]": item for key, item in value.items()}
    if is_table(value) and len(shape(value)) == 2:
        return {f"{name}[{describe(key, 30)}]": part for key, part in (parts(value) or {}).items()}
    fields = value._asdict() if hasattr(value, "_asdict") else declared_fields(value)
    if fields is None and family_of(value) is None and not isinstance(value, enum.Enum):
        fields = {key: item for key, item in state(value).items() if not key.startswith("_")}
    return {f"{name}.{key}": item for key, item in fields.items()} if fields else None


def _of_number(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if value != value:
        yield f"{name} is NaN", True
    elif abs(value) < 1e300:
        yield name, value if isinstance(value, int) else float(value)
        if isinstance(value, int):
            yield f"{name} is {'odd' if value % 2 else 'even'}", True
        else:
            yield f"{name} is {'not ' if value % 1 else ''}whole", True
        if not name.startswith("len("):
            yield f"abs({name})", abs(value if isinstance(value, int) else float(value))


def _of_text(name: str, text: str | bytes) -> Iterator[tuple[str, Any]]:
    if not text.isascii():
        yield f"{name} is not ASCII", True
    if text != text.lower():
        yield f"{name} has capitals", True
    if text != text.strip():
        yield f"{name} starts or ends with a blank", True
    for size in (1, 2, 3):
        for at in range(min(len(text), 200) - size + 1):
            if size == 1 or not text[at : at + size].isalnum():
                yield f"{text[at : at + size]!r} in {name}", True


def _of_items(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if is_array(value):
        yield f"{name} has dtype {value.dtype}", True
    value = value.ravel() if is_array(value) else list(value)
    items = value[:_MOST_ITEMS].tolist() if is_array(value) else value[:_MOST_ITEMS]
    yield f"{name} has {'' if len(set(map(repr, items))) < len(items) else 'no '}ties", True
    if any(item is None or item != item for item in items):
        yield f"{name} has a missing value", True
    elif items and all(map(_is_number, items)):
        yield f"{name} is {'' if items == sorted(items) else 'not '}sorted", True
        if 0 in items:
            yield f"0 in {name}", True
        if len(value) > len(items) and is_array(value):
            totals = {"min": value.min(), "max": value.max(), "sum": value.sum(dtype=float)}
        else:
            numbers = items if is_array(value) else value
            totals = {"min": min(numbers), "max": max(numbers), "sum": sum(numbers)}
        for measure, found in totals.items():
            if abs(found := python_scalar(found)) < 1e300:
                yield f"{measure}({name})", found if type(found) is int else float(found)
    elif depth:
        measures = defaultdict(list)
        for item in items[:50]:
            with contextlib.suppress(Exception):
                for feature, found in _features("item", item, depth - 1):
                    measures[feature].append(found)
        for feature, all_found in measures.items():
            if all_found[0] is True:
                yield f"{feature} for an item of {name}", True
            else:
                yield f"the largest {feature} in {name}", max(all_found)
                yield f"the least {feature} in {name}", min(all_found)


def _between(first: str, a: Any, second: str, b: Any) -> Iterator[str]:
    if isinstance(a, Sized) and isinstance(b, Sized):
        yield f"len({first}) {_sign(len(a), len(b))} len({second})"
    elif _is_number(a) and isinstance(b, Sized):
        yield f"{first} {_sign(a, len(b))} len({second})"
    elif _is_number(b) and isinstance(a, Sized):
        yield f"{second} {_sign(b, len(a))} len({first})"
    if _is_number(a) and _is_number(b):
        yield f"{first} {_sign(a, b)} {second}"
    elif type(a) is type(b) and not isinstance(a, bool | None):
        yield f"{first} {'==' if a == b else '!='} {second}"


def _sign(a: Any, b: Any) -> str:
    return "==" if a == b else "<" if a < b else ">"

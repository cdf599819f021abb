"""Find a short phrase, such as "len(xs) is even", that tells failing inputs from passing ones."""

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

import attrs

from morph._values.describe import describe
from morph._values.kinds import declared_fields, is_array, python_scalar

# What is true of some inputs: a phrase that applies has `True`, and a measure has its number.
Features = dict[str, Any]

_MOST_FIELDS = 20
_MOST_PAIRED = 30
_LEAST_TRIALS = 8  # of each outcome


@attrs.frozen
class _Term:
    feature: str
    sign: str = ""  # empty for a phrase
    limit: Any = None

    def holds(self, features: Features) -> bool:
        value = features.get(self.feature)
        if value is None or not self.sign:
            return value is True
        limit = self.limit
        return bool({">": value > limit, "<": value < limit, "==": value == limit}[self.sign])

    def __str__(self) -> str:
        return f"{self.feature} {self.sign} {self.limit}" if self.sign else self.feature


@attrs.frozen
class Condition:
    """One or two statements about the inputs. `str` gives the phrase."""

    terms: tuple[_Term, ...]

    def holds(self, features: Features) -> bool:
        return all(term.holds(features) for term in self.terms)

    def __str__(self) -> str:
        return " and ".join(map(str, self.terms))


def find_condition(
    failing: Sequence[Features],
    passing: Sequence[Features],
    *,
    recall: float = 0.97,
    precision: float = 0.8,
) -> Condition | None:
    """Return the simplest condition that separates the trials, or `None`.

    It covers a share `recall` of the failures, and a share `precision` of the trials that it
    covers fail. It is fitted to these trials, so confirm it on others.
    """
    if min(len(failing), len(passing)) < _LEAST_TRIALS:
        return None
    trials = [*failing, *passing]
    failed = (1 << len(failing)) - 1

    def errors(covered: int) -> int:  # a missed failure weighs more than a pass by luck
        return 3 * (failed & ~covered).bit_count() + (covered & ~failed).bit_count()

    def separates(covered: int) -> bool:
        hits = (covered & failed).bit_count()
        is_telling = (covered & ~failed).bit_count() <= len(passing) / 2
        return is_telling and hits >= max(recall * len(failing), precision * covered.bit_count())

    covers = {
        term: sum(1 << at for at, trial in enumerate(trials) if term.holds(trial))
        for term in _terms(failing, passing, recall)
    }
    best = sorted(covers, key=lambda term: errors(covers[term]))[:_MOST_PAIRED]
    options: dict[tuple[_Term, ...], int] = {(term,): covers[term] for term in best}
    options |= {(a, b): covers[a] & covers[b] for a, b in itertools.combinations(best, 2)}
    # A second term must pay for itself, or it would only fit the noise.
    costs = {
        terms: errors(covered) + (len(terms) - 1) * (2 + len(failing) / 6)
        for terms, covered in options.items()
        if separates(covered)
    }
    return Condition(min(costs, key=costs.__getitem__)) if costs else None


def _terms(
    failing: Sequence[Features], passing: Sequence[Features], recall: float
) -> Iterator[_Term]:
    """Yield the statements that are true of nearly every failure, the plainest first."""
    values = defaultdict(list)
    for trial in failing:
        for feature, value in trial.items():
            values[feature].append(value)
    common = {
        name: sorted(one) for name, one in values.items() if len(one) >= recall * len(failing)
    }
    for feature, found in common.items():
        if found[0] is True:
            yield _Term(feature)
            continue
        low, high = found[0], found[-1]
        others = [trial[feature] for trial in passing if feature in trial]
        if low == high:
            yield _Term(feature, "==", low)
        if below := [other for other in others if other < low]:
            yield _Term(feature, ">", _roundest(max(below), low))
        if above := [other for other in others if other > high]:
            yield _Term(feature, "<", -_roundest(-min(above), -high) or 0)


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits from `low` up to, but not including, `high`."""
    if low <= 0 < high:
        return 0
    for places, half in itertools.product(range(-18, 16), (1, 2)):
        for near in (low, high):
            option = round(near * half, places) / half
            if low <= option < high:
                return int(option) if option == int(option) else option
    return low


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
    elif isinstance(value, Sized):
        yield from _of_number(f"len({name})", len(value))
    if isinstance(value, str | bytes):
        yield from _of_text(name, value)
    elif (fields := _fields(name, value)) is not None:
        for label, field in itertools.islice(fields.items(), _MOST_FIELDS if depth else 0):
            yield from _features(label, field, depth - 1)
    elif isinstance(value, Sequence | Set) or hasattr(value, "to_numpy") or is_array(value):
        yield from _of_items(name, value, depth)
    if value is not None:
        yield f"{name} is not None", True
    yield f"{name} is of type {type(value).__name__}", True


def _fields(name: str, value: Any) -> dict[str, Any] | None:
    if isinstance(value, Mapping):
        return {f"{name}[{describe(key, 30)}]": item for key, item in value.items()}
    if hasattr(value, "columns") and hasattr(value, "shape"):
        return {f"{name}[{describe(key, 30)}]": value[key] for key in value.columns}
    fields = declared_fields(value)
    return fields and {f"{name}.{key}": item for key, item in fields.items()}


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
    if hasattr(value, "dtype"):
        yield f"{name} has dtype {value.dtype}", True
    value = value.to_numpy() if hasattr(value, "to_numpy") else value
    items = value.ravel()[:1000].tolist() if is_array(value) else [*itertools.islice(value, 1000)]
    yield f"{name} has {'' if len(set(map(repr, items))) < len(items) else 'no '}ties", True
    if any(item is None or item != item for item in items):
        yield f"{name} has a missing value", True
    elif items and all(map(_is_number, items)):
        yield f"{name} is {'' if items == sorted(items) else 'not '}sorted", True
        if 0 in items:
            yield f"0 in {name}", True
        for measure in (min, max, sum):
            if abs(found := measure(items)) < 1e300:
                yield f"{measure.__name__}({name})", found if type(found) is int else float(found)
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
    elif type(a) is type(b):
        yield f"{first} {'==' if a == b else '!='} {second}"


def _sign(a: Any, b: Any) -> str:
    return "==" if a == b else "<" if a < b else ">"

"""Find a short phrase, such as "len(xs) is even", that tells failing inputs from passing ones."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import eq, ge, gt, le, lt
from typing import Any

from morph._values.features import Features

_MOST_PAIRED = 30
_SIGNS = {">": gt, ">=": ge, "<": lt, "<=": le, "==": eq}
_PRECISION = 0.65  # a faulty result is often right by luck, as on equal items
_LEAST_TRIALS = 8  # of each outcome


@dataclass(frozen=True)
class _Term:
    feature: str
    sign: str = ""  # empty for a phrase
    limit: Any = None

    def holds(self, features: Features) -> bool:
        value = features.get(self.feature)
        if value is None or not self.sign:
            return value is True
        return bool(_SIGNS[self.sign](value, self.limit))

    def __str__(self) -> str:
        return f"{self.feature} {self.sign} {self.limit}" if self.sign else self.feature


@dataclass(frozen=True)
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
    witness: Features | None = None,
) -> Condition | None:
    """Return the simplest condition that separates the trials, or `None`.

    It covers a share `recall` of the failures, and a share `precision` of the trials that it
    covers fail. It holds for the `witness`. It is fitted to these trials, so confirm it on others.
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
        if witness is None or term.holds(witness)
    }
    best = sorted(covers, key=lambda term: errors(covers[term]))[:_MOST_PAIRED]
    options: dict[tuple[_Term, ...], int] = {(term,): covers[term] for term in best}
    options |= {(a, b): covers[a] & covers[b] for a, b in itertools.combinations(best, 2)}
    # A second term must pay for itself, or it would only fit the noise.
    least = min((errors(covers[term]) for term in best), default=0)
    price = min(2 + len(failing) / 15, max(2, least * 0.8))
    costs = {
        terms: errors(covered) + (len(terms) - 1) * price
        for terms, covered in options.items()
        if separates(covered)
    }
    return Condition(min(costs, key=costs.__getitem__)) if costs else None


def confirmed_condition(trials: Sequence[tuple[bool, Features]]) -> Condition | None:
    """Return a condition that was fitted to half of the trials, and is right on the others.

    Each trial is whether it failed, and the features of its inputs.
    """
    fitted, fresh = trials[::2], trials[1::2]
    condition = find_condition(
        [features for failed, features in fitted if failed],
        [features for failed, features in fitted if not failed],
        precision=_PRECISION,
    )
    if condition is None:
        return None
    failures = sum(failed for failed, _ in fresh)

    def is_right(option: Condition) -> bool:
        covered = [failed for failed, features in fresh if option.holds(features)]
        is_telling = covered.count(False) <= (len(fresh) - failures) / 2
        return is_telling and sum(covered) >= max(0.95 * failures, _PRECISION * len(covered), 1)

    # A second term often only fits the lucky passes of the first half.
    singles = [Condition((term,)) for term in condition.terms]
    return next(filter(is_right, [*singles, condition]), None)


def _terms(
    failing: Sequence[Features], passing: Sequence[Features], recall: float
) -> Iterator[_Term]:
    """Yield the statements that are true of nearly every failure, the plainest first."""
    values = defaultdict(list)
    for trial in failing:
        for feature, value in trial.items():
            values[feature].append(value)
    common = {
        name: sorted(seen) for name, seen in values.items() if len(seen) >= recall * len(failing)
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
            yield _bound(feature, max(below), low, (">", ">="))
        if above := [other for other in others if other > high]:
            yield _bound(feature, high, min(above), ("<=", "<"))


def _bound(feature: str, low: float, high: float, signs: tuple[str, str]) -> _Term:
    """Return the roundest bound between two numbers. It may be the first, or else the second."""
    limits = _roundest(low, high), -_roundest(-high, -low) or 0
    digits = [len(f"{abs(limit):.15g}".replace(".", "").strip("0")) for limit in limits]
    at = min((0, 1), key=lambda at: (digits[at], len(signs[at])))
    return _Term(feature, signs[at], limits[at])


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

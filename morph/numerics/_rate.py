"""Judge whether a sequence of errors, or of differences between meshes, shrinks fast enough."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from morph.extend.values import Tolerance
from morph.numerics._meshes import Array, at_least

# Coarse meshes show less than a method's order, so each step must show only this share of it.
_SHARE_OF_ORDER = 0.6
# The finest step may fall short by no more than this, so the loss of a whole order is caught.
_FINEST_SHORTFALL = 0.6
_TERMS_TO_FIT = 4
# Enough that a second-order method which stalls is not excused when only first order is asked.
_CROSSING_MARGIN = 3.5
_GAP = 30  # values are another quantity if all the larger ones are so many times as large
_FALL_TO_ZERO = 4  # values that end so many times smaller are an error, and no quantity

APART = (
    "This is judged apart from far larger values. If it is no result, leave it out with `view`, "
    "or give an `abs` that covers it."
)


@attrs.frozen
class Slack:
    """What may be added to any bound. A part that is not given covers rounding, as in `close`."""

    owner: str
    rel: float | None
    abs: float | None
    # Small values are judged by their own size, whatever else the check has compared.
    is_strict: bool = False

    def __attrs_post_init__(self) -> None:
        for option in ("rel", "abs"):
            if (value := getattr(self, option)) is not None:
                at_least(self.owner, option, value, 0)

    def beside(self, *values: Array, is_noise: bool = False) -> float:
        """The slack for these values. One that has blown up does not widen it.

        The default `abs` follows their size, unless they are known to be rounding noise.
        """
        first, last = np.ravel(values[0]), np.ravel(values[-1])
        if self.abs is None and not is_noise:
            rel, abs_ = Tolerance(is_strict=self.is_strict).bounds_at(first, last)
        else:
            rel, abs_ = Tolerance().bounds(first, last)
        size = min(float(np.abs(level).max()) for level in values)
        rel = rel if self.rel is None else self.rel
        return float(max(abs_ if self.abs is None else self.abs, rel * size))


def smaller_quantities(values: Array, slack: Slack) -> Iterator[Array]:
    """Yield each group of values that larger ones would hide, with zeros in the others' place.

    Left out are those that fall towards zero, or that may be the larger ones' rounding.
    """
    sizes = np.abs(values).max(axis=0)
    points = np.argsort(-sizes)[: np.count_nonzero(sizes)]
    gaps = np.flatnonzero(sizes[points[:-1]] / _GAP > sizes[points[1:]]) + 1
    rounding = attrs.evolve(slack, is_strict=True).beside(*values)
    least_rounding = sizes.max() * np.finfo(sizes.dtype).eps / 100
    for group in np.split(points, gaps)[1:]:
        own, size = values[:, group], sizes[group[0]]
        if np.abs(own[-1]).max() < size / _FALL_TO_ZERO:
            continue
        change = np.abs(np.diff(own, axis=0)).max()
        if change <= rounding and (slack.rel is not None or is_noise(own)):
            continue
        if least_rounding <= change <= rounding and (_turns(own) or _has_no_digit(own)):
            continue
        apart = np.zeros_like(values)
        apart[:, group] = own
        yield apart


def is_noise(values: Array) -> bool:
    """Return whether the results neither settle in any digit nor go one way.

    That is all that is left of an answer of zero. `values` has a row for each mesh.
    """
    with np.errstate(all="ignore"):
        return _turns(values) and _has_no_digit(values)


def _turns(values: Array) -> bool:
    """Return whether the value that moves most at the end does not go one way throughout."""
    changes = np.diff(values, axis=0)
    point = int(np.abs(changes[-1]).argmax())
    return bool(((changes[1:, point] * changes[:-1, point].conjugate()).real <= 0).any())


def _has_no_digit(values: Array) -> bool:
    """Return whether even the first digit still moves on the finest meshes."""
    return bool(np.abs(np.diff(values[-3:], axis=0)).max() >= np.abs(values[-3:]).max() / 8)


@attrs.frozen
class Step:
    """How one term compares with the term before it."""

    size: float
    allowed: float
    least_order: float
    # `None` where a term is within the slack, and so shows no order.
    order: float | None
    # The points that are further off than allowed.
    offenders: Sequence[int]

    @property
    def is_excused(self) -> bool:
        return self.size > self.allowed and not self.offenders


@attrs.frozen
class Decay:
    """Terms that should shrink as the meshes' widths do, raised to some order.

    With as many widths as terms, the terms are errors. With one more, they are the
    differences between neighbouring meshes.
    """

    terms: Sequence[Array]
    widths: Sequence[float]
    slacks: Sequence[float]

    @property
    def sizes(self) -> list[float]:
        return [float(np.abs(term).max()) for term in self.terms]

    def steps(self, order: float) -> list[Step]:
        """A step for each term but the first."""
        sizes, steps = self.sizes, []
        for at in range(1, len(sizes)):
            least = _SHARE_OF_ORDER * order
            if at == len(sizes) - 1:
                least = max(least, order - _FINEST_SHORTFALL)
            ratio = self._ratio(at, least)
            # Capped, since a difference can overflow and must not then allow another.
            allowed = min(ratio * sizes[at - 1] + self.slacks[at], sys.float_info.max)
            beyond = np.flatnonzero(np.abs(self.terms[at]) > allowed)
            if beyond.size and self._is_cancellation(at, beyond, ratio):
                beyond = beyond[:0]
            is_clear = sizes[at] > self.slacks[at] and sizes[at - 1] > 0
            observed = self._order(at, sizes[at] / sizes[at - 1]) if is_clear else None
            steps.append(Step(sizes[at], allowed, least, observed, beyond.tolist()))
        return steps

    def holds(self, order: float) -> bool:
        return not any(step.offenders for step in self.steps(order))

    def is_erratic(self, order: float) -> bool:
        """Whether the steps all together show this order, whatever single ones show."""
        expected = math.prod(self._ratio(at, order) for at in range(1, len(self.terms)))
        return self.sizes[-1] <= expected * self.sizes[0]

    def _ratio(self, at: int, order: float) -> float:
        """By what factor a method of this order shrinks term `at` from the one before."""
        finer = self.widths[at] / self.widths[at - 1]
        if len(self.widths) == len(self.terms):
            return float(finer**order)
        finest = self.widths[at + 1] / self.widths[at]
        return float(finer**order * (1 - finest**order) / (1 - finer**order))

    def _order(self, at: int, ratio: float) -> float:
        """The inverse of `_ratio`, by bisection. It starts off centre to avoid order 0."""
        low, high = -61.0, 67.1
        for _ in range(30):
            middle = (low + high) / 2
            low, high = (middle, high) if self._ratio(at, middle) > ratio else (low, middle)
        return low

    def _is_cancellation(self, at: int, points: Array, ratio: float) -> bool:
        """Whether the term before was small by accident, at each of these points.

        An error such as a*h - b*h**2 passes through zero, and the next term then looks large.
        """
        if len({term.size for term in self.terms}) > 1:
            return False
        terms = np.stack([term[points] for term in self.terms]).astype(complex)
        return bool((_has_just_crossed(terms, at, ratio) | _fits_two_parts(terms, at, ratio)).all())


def _has_just_crossed(terms: Array, at: int, ratio: float) -> Any:
    """Whether the sign changed, and two steps together shrank the term by far more than asked."""
    if at < 2:
        return False
    earlier, term = terms[at - 2], terms[at]
    has_turned = (earlier * term.conjugate()).real < 0
    return has_turned & (np.abs(term) * _CROSSING_MARGIN <= ratio**2 * np.abs(earlier))


def _fits_two_parts(terms: Array, at: int, ratio: float) -> Any:
    """Whether four terms are the sum of two geometric parts that both shrink fast enough."""
    if len(terms) < _TERMS_TO_FIT:
        return False
    start = min(at - 1, len(terms) - _TERMS_TO_FIT)
    window = terms[start : start + _TERMS_TO_FIT]
    first, second, third, fourth = window / np.abs(window).max(axis=0)
    # Prony's method: each term is `total` times the last, less `product` times the one before.
    determinant = second * second - first * third
    total = (second * third - first * fourth) / determinant
    product = (third * third - second * fourth) / determinant
    root = np.sqrt(total * total - 4 * product)
    slowest = np.maximum(np.abs(total + root), np.abs(total - root)) / 2
    # Error terms have positive rates. Noise, or a jump on one mesh, fits only rates that cancel.
    return (slowest <= ratio) & (total.real >= slowest / 2)


def residual(steps: Sequence[Step]) -> float:
    """The worst term as a multiple of what it was allowed."""
    judged = [step for step in steps if step.size and not step.is_excused]
    return max((s.size / s.allowed if s.allowed else math.inf for s in judged), default=0.0)


def order_cell(step: Step) -> str:
    return "-" if step.order is None else f"{round(step.order, 2) + 0:.2f}"


def passed(steps: Sequence[Step]) -> str:
    """What to say of steps that all hold."""
    orders = [step for step in steps if step.order is not None]
    if not orders:
        return "No order can be seen, since the finer meshes are within the slack."
    text = f"The last observed order is {order_cell(orders[-1])}."
    if any(step.is_excused for step in steps):
        text += " Two shrinking error terms cancel on a coarser mesh."
    return text


def observed(steps: Iterable[Step]) -> list[float]:
    return [step.order for step in steps if step.order is not None]

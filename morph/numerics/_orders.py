"""Say which orders of convergence a relation's trials showed, and doubt those that fall."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import attrs

from morph import Comparison, Trial
from morph.extend import Policy

_SHORTFALL = 0.1  # an order further than this below the claimed one is doubted, if it is falling
_STEADY_SHORTFALL = 0.3  # or than this, if it is hardly rising


@attrs.frozen(kw_only=True)
class Converged(Comparison):
    """A comparison with the order that each refinement showed, where one could be seen."""

    orders: Sequence[float] = attrs.field(repr=False)


@attrs.frozen
class OrderWatch(Policy):
    claimed: float
    qualifier: str = ""

    def tally(self) -> _Orders:
        return _Orders(self.claimed)


class _Orders:
    def __init__(self, claimed: float) -> None:
        self._claimed = claimed
        self._has_failed = False
        # The orders of the trial whose last one was the lowest, and likewise among falling ones.
        self._lowest: Sequence[float] = ()
        self._falling: Sequence[float] = ()

    def add(self, trial: Trial) -> None:
        self._has_failed |= not trial.holds
        if isinstance(trial.comparison, Converged) and (orders := trial.comparison.orders):
            self._lowest = _lower(self._lowest, orders)
            is_falling = len(orders) > 1 and all(a > b for a, b in pairwise(orders[-3:]))
            is_steady = len(orders) > 1 and orders[-1] < orders[-2] + _SHORTFALL
            shortfall = self._claimed - orders[-1]
            if (is_falling and shortfall > _SHORTFALL) or (
                is_steady and shortfall > _STEADY_SHORTFALL
            ):
                self._falling = _lower(self._falling, orders)

    def conclude(self) -> Comparison | None:
        if self._has_failed:
            return None
        if not self._lowest:
            remark = (
                "No trial showed an order: the changes are within the slack, or the subject "
                "ignores the refinement."
            )
            return Comparison(True, remarks=[remark])
        remarks = []
        if self._falling:
            remarks.append(
                f"The observed order stays or falls below {self._claimed:g}: "
                f"{_listed(self._falling)}. Add levels to see where it ends."
            )
        text = f"Observed orders, in the trial that ended lowest: {_listed(self._lowest)}."
        return Comparison(True, text, remarks=remarks)


def _lower(known: Sequence[float], orders: Sequence[float]) -> Sequence[float]:
    return known if known and known[-1] <= orders[-1] else orders


def _listed(orders: Sequence[float]) -> str:
    return ", ".join(f"{round(order, 2) + 0:.2f}" for order in orders)

"""Tell small numbers that differ from what is left when larger ones cancel.

Two numbers alone seldom say which they are. So within a check, a small difference passes at first.
At the end it counts if the numbers at its place were that small in every trial.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Hashable
from contextvars import ContextVar
from typing import TYPE_CHECKING

import attrs

if TYPE_CHECKING:
    from morph._values.precision import TrialTypes

_MOST_PLACES = 2000
# Rounding at size 1 leaves no less than this share of the default `abs`, unless it leaves zero.
_LEAST_RESIDUE = 1e-6


def is_residue(first: float, second: float, abs_: float, epsilon: float) -> bool:
    """Return whether two numbers within `abs_` of each other look like remains of a cancellation.

    Such a remainder has few digits: its last one is that of the numbers that cancelled.
    """
    distance = abs(first - second)
    if distance < abs_ * _LEAST_RESIDUE:
        return False
    if 0 in (first, second):
        return True
    return distance <= abs_ * min(_lowest_bit(first), _lowest_bit(second)) / epsilon


def _lowest_bit(number: float) -> float:
    mantissa, exponent = math.frexp(abs(number))
    digits = int(mantissa * 2**53)
    return math.ldexp(digits & -digits, exponent - 53)


@attrs.define
class _Place:
    """What was compared at one field, column or position of the outputs."""

    count: int = 0
    largest: float = 0.0
    small_differences: int = 0
    residues: int = 0


@attrs.frozen
class Doubt:
    """A small difference at some place, which is rounding if values there reach `scale`."""

    place: Hashable
    scale: float


class Scales:
    """The sizes of the numbers that one relation has compared in one check."""

    def __init__(self) -> None:
        self._places: dict[Hashable, _Place] = {}
        self._largest = 0.0
        self._most_seen = 0
        # Until the check has seen all its trials, a doubt is noted and the difference passes.
        self.is_settled = False
        self.doubts: list[Doubt] = []
        # Those of the trial that is being judged, unless its relation picks its own tolerance.
        self.types: TrialTypes | None = None

    def settled(self) -> Scales:
        """Return a copy that judges each further difference at once."""
        twin = copy.copy(self)
        twin._places = {place: copy.copy(known) for place, known in self._places.items()}
        twin.is_settled, twin.doubts, twin.types = True, [], None
        return twin

    def see(self, place: Hashable, size: float) -> None:
        """Note that a number of this size was compared."""
        known = self._places.get(place)
        if known is None:
            known = _Place()
            if len(self._places) < _MOST_PLACES:
                self._places[place] = known
        known.count += 1
        if known.count > self._most_seen:
            self._most_seen = known.count
        if known.largest < size < math.inf:
            known.largest = size
            self._largest = max(self._largest, size)

    def allows(self, doubt: Doubt, *, is_residue: bool, has_zero: bool) -> bool:
        """Return whether a small difference passes, at least for now.

        Residues that are often zero on one side show a place where everything cancels.
        """
        if (known := self._places.get(doubt.place)) is not None:
            known.small_differences += 1
            known.residues += is_residue and has_zero
        if is_residue or self.explains(doubt):
            return True
        if not self.is_settled:
            self.doubts.append(doubt)
        return not self.is_settled

    def explains_all(self, doubts: list[Doubt]) -> bool:
        return all(map(self.explains, doubts))

    def explains(self, doubt: Doubt) -> bool:
        """Return whether the numbers seen so far make a small difference one of rounding."""
        known = self._places.get(doubt.place)
        if known is None or known.count * 4 < self._most_seen:  # such as a key that is data
            return self._largest >= doubt.scale
        is_noise = known.residues > 0 and known.residues * 8 >= known.small_differences
        return is_noise or known.largest >= doubt.scale


# Those of the relation whose trial is being judged.
current_scales: ContextVar[Scales | None] = ContextVar("scales", default=None)

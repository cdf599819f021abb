"""Compare numbers and numeric arrays within a tolerance, without losing integers' digits."""

from __future__ import annotations

import cmath
import math
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

import attrs

from morph._values.family import marked

# (rel, abs) by the bytes in a float. They allow for rounding that builds up over many steps.
# bfloat16 counts as one byte, since it has only eight binary digits.
DEFAULTS: dict[float, tuple[float, float]] = {
    1: (4e-2, 1e-2),
    2: (1e-2, 1e-3),
    4: (1e-4, 1e-6),
    8: (1e-9, 1e-12),
}
_LAST_EXACT_FLOAT = 2**53
_BLOCK = 16_384  # so many numbers stay in the processor's cache


@attrs.frozen
class Tolerance:
    """How far two numbers may lie apart. With neither bound given, their types decide.

    `sign` makes it one-sided: +1 lets the second number be any amount larger, -1 smaller.
    """

    rel: float | None = None
    abs: float | None = None
    sign: int = 0
    _for_floats: tuple[float, float] = attrs.field(init=False)

    @_for_floats.default
    def _bounds_for_floats(self) -> tuple[float, float]:
        return self.bounds(0.0, 0.0)

    def bounds(self, first: Any, second: Any) -> tuple[float, float]:
        if self.rel is not None or self.abs is not None:
            return self.rel or 0.0, self.abs or 0.0
        return DEFAULTS.get(min(_float_size(first), _float_size(second)), (0.0, 0.0))

    def _gap(self, first: Any, second: Any, bounds: tuple[float, float]) -> tuple[float, float]:
        """The distance between two Python numbers, and the distance allowed."""
        rel, abs_ = bounds
        if type(first) is type(second) is float and not self.sign:
            distance = abs(first - second)
            if distance < math.inf:
                return distance, max(abs_, rel * abs(first), rel * abs(second))
        if _is_nan(first) or _is_nan(second):
            return (0.0 if _is_nan(first) and _is_nan(second) else math.inf), 0.0
        if first == second or (self.sign and (second > first) == (self.sign > 0)):
            return 0.0, 0.0
        if _is_infinite(first) or _is_infinite(second):
            return math.inf, 0.0
        if isinstance(first, complex) or isinstance(second, complex):
            sides = complex(first), complex(second)
            return _modulus(sides[0] - sides[1]), max(abs_, rel * max(map(_modulus, sides)))
        if type(first) is type(second) and isinstance(first, float):
            return abs(first - second), max(abs_, rel * max(abs(first), abs(second)))
        exact = [Fraction(*number.as_integer_ratio()) for number in (first, second)]
        apart = abs(exact[0] - exact[1])
        allowed = max(Fraction(abs_), Fraction(rel) * max(map(abs, exact)))
        rounded = _as_float(apart), _as_float(allowed)
        if apart > allowed and rounded[0] <= rounded[1]:  # rounding must not hide it
            return math.nextafter(rounded[1], math.inf), rounded[1]
        return rounded

    def _share_used(self, first: Any, second: Any) -> float | None:
        """Return the largest share of the tolerance that two flat arrays of floats use, or `None`.

        This is the quick way for arrays that agree. After `None`, ask `_gaps`.
        """
        np = sys.modules["numpy"]
        if self.sign or first.dtype.kind + second.dtype.kind != "ff":
            return None
        rel, abs_ = self.bounds(first, second)
        wide, worst = np.result_type(first.dtype, second.dtype, np.float64), 0.0
        with np.errstate(all="ignore"):
            for at in range(0, first.size, _BLOCK):
                left, right = first[at : at + _BLOCK], second[at : at + _BLOCK]
                distance = np.abs(np.subtract(left, right, dtype=wide))
                if not distance.any():
                    continue
                allowed = np.maximum(np.abs(left), np.abs(right), dtype=wide)
                allowed *= rel
                distance /= np.maximum(allowed, abs_, out=allowed)
                if not (share := distance.max()) < 1:
                    distance[(left == right) | (np.isnan(left) & np.isnan(right))] = 0
                    if not (share := distance.max()) < 1:
                        return None
                worst = max(worst, float(share))
        return worst

    def _gaps(self, first: Any, second: Any) -> tuple[Any, Any]:
        """`_gap` for each element of two flat numeric arrays."""
        np = sys.modules["numpy"]
        rel, abs_ = bounds = self.bounds(first, second)
        wide = np.result_type(first.dtype, second.dtype, np.float64)
        with np.errstate(all="ignore"):
            left, right = first.astype(wide, copy=False), second.astype(wide, copy=False)
            distance = np.abs(left - right)
            size = np.maximum(np.abs(left), np.abs(right))
            if wide.kind == "c":  # a finite number's modulus can overflow
                size = np.minimum(size, np.finfo(wide).max)
            allowed = np.maximum(abs_, rel * size)
            odd = ~(np.isfinite(left) & np.isfinite(right))
            distance[odd], allowed[odd] = np.inf, 0.0
            distance[(left == right) | (np.isnan(left) & np.isnan(right))] = 0.0
            if self.sign:
                distance[right > left if self.sign > 0 else right < left] = 0.0
        kinds = first.dtype.kind + second.dtype.kind
        if "i" in kinds or "u" in kinds:
            rounded = size >= _LAST_EXACT_FLOAT
            if first.dtype == second.dtype:
                rounded &= first != second
            for at in np.flatnonzero(rounded):
                distance[at], allowed[at] = self._gap(first[at].item(), second[at].item(), bounds)
        return distance, allowed


EXACT = Tolerance(0.0, 0.0)


def _float_size(number: Any) -> float:
    dtype = getattr(number, "dtype", None)
    if dtype is None:
        return 8 if isinstance(number, float | complex | Decimal) else math.inf
    if dtype.kind not in "fc":
        return math.inf
    if marked(number, "bfloat16"):
        return 1
    return int(min(dtype.itemsize // (2 if dtype.kind == "c" else 1), 8))


def _is_nan(number: Any) -> bool:
    return number.is_nan() if isinstance(number, Decimal) else bool(number != number)


def _is_infinite(number: Any) -> bool:
    return cmath.isinf(number) if isinstance(number, complex) else abs(number) == math.inf


def _modulus(number: complex) -> float:
    try:
        return abs(number)
    except OverflowError:
        return sys.float_info.max


def _as_float(number: Fraction) -> float:
    return float(min(number, Fraction(sys.float_info.max) / 2))

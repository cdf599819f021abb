"""Compare numbers and numeric arrays within a tolerance, without losing integers' digits."""

from __future__ import annotations

import cmath
import math
import sys
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import attrs

from morph._values.family import marked
from morph._values.scales import Doubt, current_scales, is_residue

# (rel, abs) by the bytes in a float. They allow for rounding that builds up over many steps.
# bfloat16 counts as one byte, since it has only eight binary digits, and a Decimal as 16.
DEFAULTS: dict[float, tuple[float, float]] = {
    1: (4e-2, 1e-2),
    2: (1e-2, 1e-3),
    4: (1e-4, 1e-6),
    8: (1e-9, 1e-12),
    16: (1e-14, 1e-17),
}
# By the same key: the gap between 1 and the next number, and the least number with all its digits.
_LIMITS: dict[float, tuple[float, float]] = {
    1: (2.0**-7, 2.0**-126),
    2: (2.0**-10, 2.0**-14),
    4: (2.0**-23, 2.0**-126),
    8: (2.0**-52, 2.0**-1022),
    16: (1e-27, 0.0),
}
_DECIMAL = 16
# How far a float may lie from a trusted integer, so that it rounds to that integer.
_FROM_WHOLE = 0.25
_LAST_EXACT_FLOAT = 2**53
_BLOCK = 16_384  # so many numbers stay in the processor's cache


@attrs.frozen
class Tolerance:
    """How far two numbers may lie apart. With neither bound given, their types decide.

    `sign` makes it one-sided: +1 lets the second number be any amount larger, -1 smaller.

    trusted: the side, 0 or 1, that is not under test. The other cannot widen the bounds by having
        a coarser type than this side and than `input_bytes`, the size of the inputs' floats.
        With neither side named, the runs of the trial that is being judged say what is trusted.
    is_strict: small numbers are judged by their own size alone, and never taken for what is left
        of a cancellation. The caller looks for evidence of that.
    """

    rel: float | None = None
    abs: float | None = None
    sign: int = 0
    trusted: int | None = attrs.field(default=None, kw_only=True)
    input_bytes: float = attrs.field(default=math.inf, kw_only=True)
    is_strict: bool = attrs.field(default=False, kw_only=True)
    _for_floats: tuple[float, float] = attrs.field(init=False)

    @_for_floats.default
    def _bounds_for_floats(self) -> tuple[float, float]:
        return self.bounds(0.0, 0.0)

    def bounds(self, first: Any, second: Any) -> tuple[float, float]:
        """Return `rel` and `abs` for numbers of these types and of ordinary size."""
        if not self._is_default:
            return self.rel or 0.0, self.abs or 0.0
        rel, abs_ = DEFAULTS.get(self._precision(first, second), (0.0, 0.0))
        if rel and self._granted(first, second) == math.inf:
            rel = min(rel, _FROM_WHOLE / max(_largest_exact(first, second), 1))
        return rel, abs_

    @property
    def _is_default(self) -> bool:
        return self.rel is None and self.abs is None

    def _precision(self, first: Any, second: Any) -> float:
        """Return the key in `DEFAULTS` for two numbers or arrays, or infinity if they are exact."""
        granted = self._granted(first, second)
        return granted if granted < math.inf else min(float_size(first), float_size(second))

    def _granted(self, first: Any, second: Any) -> float:
        """Return the size of the coarsest float whose rounding two numbers may differ by."""
        pair, sizes = (first, second), (float_size(first), float_size(second))
        if sizes[0] == sizes[1]:
            return sizes[0]
        scales = current_scales.get()
        trial = None if scales is None else scales.types
        coarse, trusted, granted = min(sizes), self.trusted, self.input_bytes
        if trusted is None:
            if trial is None or trial.tested > coarse:  # the subject did not pick this type
                return coarse
            trusted = sizes.index(max(sizes))
            if not trial.trusted_runs and _fits(pair[trusted], pair[1 - trusted]):
                # A constant such as 1.0 asks for no precision. An integer still must be met.
                return math.inf if sizes[trusted] == math.inf else coarse
            granted = trial.trusted
        granted = min(granted, sizes[trusted], math.inf if trial is None else trial.inputs)
        if isinstance(pair[trusted], Fraction):  # no float can hold a third
            granted = min(granted, 8)
        return max(coarse, granted)

    def _small_abs(
        self, first: Any, second: Any, precision: float, scale: float, place: Hashable
    ) -> float:
        """Return the `abs` for two Python numbers that differ by less than the default one.

        `scale` is the size of the largest number in their array or list.
        """
        rel, abs_ = DEFAULTS[precision]
        epsilon, least = _LIMITS[precision]
        own = min(abs_, max(rel * scale, least))
        left, right = complex(first), complex(second)
        distance = abs(left - right)
        if distance <= own or (self.is_strict and precision != _DECIMAL):
            return own
        parts = [(left.real, right.real), (left.imag, right.imag)]
        differing = [part for part in parts if abs(part[0] - part[1]) > own / 2]
        passes = all(is_residue(*part, abs_, epsilon) for part in differing)
        if (scales := current_scales.get()) is not None:
            doubt = Doubt(place, distance / rel)
            passes = scales.allows(doubt, is_residue=passes, has_zero=0 in (left, right))
        return abs_ if passes else own

    def bounds_at(self, first: Any, second: Any, place: Hashable = None) -> tuple[float, float]:
        """Return `rel` and `abs` for two flat numeric arrays. The default `abs` follows their size.

        `place` tells this pair from others of an output, as a column's name does.
        """
        rel, abs_ = self.bounds(first, second)
        if not self._is_default or not rel or not first.size:
            return rel, abs_
        np = sys.modules["numpy"]
        scale = _largest(first[:64], second[:64])  # most arrays show at once that they are ordinary
        if rel * scale < abs_:
            scale = _largest(first, second)
        if (scales := current_scales.get()) is not None:
            scales.see(place, scale)
        if rel * scale >= abs_:
            return rel, abs_
        wide = np.result_type(first.dtype, second.dtype, np.float64)
        with np.errstate(all="ignore"):
            differences = np.subtract(second, first, dtype=wide)
        distances = (differences.real * -self.sign).clip(0) if self.sign else np.abs(differences)
        worst = np.where(distances <= abs_, distances, 0).argmax()
        if not 0 < distances[worst] <= abs_:
            return rel, abs_
        precision = self._precision(first, second)
        return rel, self._small_abs(first[worst], second[worst], precision, scale, place)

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

    def _share_used(self, first: Any, second: Any, bounds: tuple[float, float]) -> float | None:
        """Return the largest share of the tolerance that two flat arrays of floats use, or `None`.

        This is the quick way for arrays that agree. After `None`, ask `_gaps`.
        """
        np = sys.modules["numpy"]
        if self.sign or first.dtype.kind + second.dtype.kind != "ff":
            return None
        rel, abs_ = bounds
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

    def _gaps(self, first: Any, second: Any, bounds: tuple[float, float]) -> tuple[Any, Any]:
        """`_gap` for each element of two flat numeric arrays."""
        np = sys.modules["numpy"]
        rel, abs_ = bounds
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


def _largest(*arrays: Any) -> float:
    """Return the size of the largest finite number in some arrays."""
    np = sys.modules["numpy"]
    with np.errstate(all="ignore"):
        sizes = [np.abs(array.astype(np.result_type(array.dtype, float))) for array in arrays]
    return max(float(size.max(initial=0, where=np.isfinite(size))) for size in sizes)


def _largest_exact(first: Any, second: Any) -> float:
    """Return the largest size on the side that has integers."""
    exact = max(first, second, key=float_size)
    if getattr(exact, "ndim", 0):
        return _largest(exact)
    return _as_float(Fraction(abs(int(exact))))


def _fits(finer: Any, coarser: Any) -> bool:
    """Return whether numbers lose no digit in a float type that is narrower than Python's."""
    if float_size(coarser) >= 8 or isinstance(finer, Decimal | Fraction):
        return False
    if float_size(finer) == math.inf:
        return _largest_exact(finer, coarser) <= 1 / _LIMITS[float_size(coarser)][0]
    np = sys.modules["numpy"]
    numbers = np.array([np.real(finer), np.imag(finer)])
    with np.errstate(over="ignore"):
        return bool(np.array_equal(numbers, numbers.astype(coarser.real.dtype), equal_nan=True))


def float_size(number: Any) -> float:
    """Return the key in `DEFAULTS` for a number or an array, or infinity for anything exact."""
    dtype = getattr(number, "dtype", None)
    if dtype is None:
        if isinstance(number, Decimal):
            return _DECIMAL
        return 8 if isinstance(number, float | complex) else math.inf
    if getattr(dtype, "kind", None) not in ("f", "c"):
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

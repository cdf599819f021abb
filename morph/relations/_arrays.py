"""A strategy for dense, varied numpy arrays."""

from __future__ import annotations

import math
from fractions import Fraction
from numbers import Real
from typing import Any

from hypothesis import strategies as st

from morph import UsageError
from morph.extend.text import describe
from morph.relations._rounding import MODERATE

_MOST_ELEMENTS = 10_000_000
_SIDES = st.sampled_from([1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 10, 11, 12])
_DRAWN_ONE_BY_ONE = 32  # larger arrays come from a seed: Hypothesis cannot draw so many
# What an array's elements are drawn from, in eighths, by its style. The styles go from tame to
# wild: small whole numbers, small numbers, the whole range, special values, the range's two ends,
# and a crowd at its top or its bottom, where sums overflow.
_TIERS = [
    ["whole"] * 8,
    ["whole"] + ["near"] * 7,
    ["whole"] + ["wide"] * 7,
    ["whole"] + ["wide"] * 3 + ["end"] * 4,
    ["whole"] + ["end"] * 7,
    ["whole"] + ["top"] * 7,
    ["whole"] + ["bottom"] * 7,
]
_EIGHTHS = st.sampled_from(range(8))
_HALVES = st.sampled_from(range(120))
_STEPS = st.integers(-(2**16), 2**16)
_APART = 2**18 + 1
_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio


def arrays(
    dtype: Any = "float64",
    shape: Any = None,
    *,
    min_value: float | None = None,
    max_value: float | None = None,
    extremes: bool = True,
) -> st.SearchStrategy[Any]:
    """Arrays whose elements differ, reach the ends of their range, and shrink towards zero.

    dtype: a boolean, integer or float dtype, or a list of them.
    shape: a length, a tuple of lengths, or a strategy of either. A length may be a strategy,
        or `None` for 1 to 12.
    extremes: with False, floats keep to moderate sizes. They are always finite.
    """
    names = [str(kind) for kind in _dtypes(dtype)]
    kinds = [_Kind(kind, min_value, max_value, extremes) for kind in _dtypes(dtype)]
    shapes = _shapes(shape)

    # Named and called like this function, so that the strategy's repr is the call that made it.
    @st.composite
    def arrays(draw: st.DrawFn, /, dtype: Any, shape: Any = None, **_: Any) -> Any:
        return _array(draw, draw(st.sampled_from(kinds)), draw(shapes))

    bounds = {"min_value": min_value, "max_value": max_value, "extremes": extremes}
    options = {key: value for key, value in bounds.items() if value is not None}
    return arrays(names if len(names) > 1 else names[0], shape, **options)


class _Kind:
    """The elements of one dtype between two bounds."""

    def __init__(self, dtype: Any, low: Any, high: Any, extremes: bool) -> None:
        import numpy as np

        for bound in (low, high):
            if bound is not None and not (isinstance(bound, Real) and math.isfinite(bound)):
                raise UsageError(f"arrays() takes finite numbers as bounds, not {describe(bound)}.")
        self.dtype, self.is_float = dtype, dtype.kind == "f"
        small = []
        if self.is_float:
            info = np.finfo(dtype)
            top = float(info.max) if extremes else 2.0 ** (MODERATE[dtype.itemsize] // 2)
            self.low = self._inward(min(-top, (high or 0) * 2) if low is None else low, +1)
            self.high = self._inward(max(top, (low or 0) * 2) if high is None else high, -1)
            tiny = [info.smallest_subnormal, info.tiny, info.eps] if extremes else []
            small = [sign * float(size) for size in tiny for sign in (1, -1)]
        else:
            ends = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            self.low = ends[0] if low is None else max(math.ceil(low), ends[0])
            self.high = ends[1] if high is None else min(math.floor(high), ends[1])
        if self.low > self.high:
            raise UsageError(f"arrays() has no {dtype} from {low} to {high}. Widen the bounds.")
        self.zero = self.clipped(0)
        self.ends = [self.high, self.low, *map(self.clipped, [0, 1, -1, *small])]
        self.near = self.clipped(self.zero - 100), self.clipped(self.zero + 100)
        span = 2.0 ** (MODERATE[dtype.itemsize] // 2) if self.is_float else math.inf
        self.wide = self.clipped(self.zero - span), self.clipped(self.zero + span)
        quarter = self.high / 4 - self.low / 4 if self.is_float else (self.high - self.low) // 4
        self.crowds = {
            "top": (self.clipped(self.high - quarter), self.high),
            "bottom": (self.low, self.clipped(self.low + quarter)),
        }

    def _inward(self, bound: float, direction: int) -> float:
        import numpy as np

        top = float(np.finfo(self.dtype).max)
        nearest = self.dtype.type(min(max(bound, -top), top))
        if (float(nearest) - bound) * direction < 0:
            nearest = np.nextafter(nearest, self.dtype.type(direction * math.inf))
        return float(nearest)

    def clipped(self, number: Any) -> Any:
        return min(max(number, self.low), self.high)

    def dense(self, seed: int, style: int, count: int) -> Any:
        """Elements from a seed. A smaller count gives the first of the same elements."""
        import numpy as np

        random, picker = (np.random.default_rng([seed, stream]) for stream in range(2))
        low, high = self.near if style < 2 else self.wide
        low, high = self.crowds.get(_TIERS[style][-1], (low, high))
        values: Any
        if self.is_float:
            values = random.uniform(low, high, count)
            values = np.clip(values.round() if style == 0 else values, low, high)
        else:
            widest = np.uint64 if self.dtype.kind == "u" else np.int64
            values = random.integers(low, high, count, dtype=widest, endpoint=True)
        values = values.astype(self.dtype)
        if style in (3, 4):
            ends = self.ends if style == 3 else self.ends[:2]
            picks = picker.integers(0, len(ends) * (8 if style == 3 else 2), count)
            chosen = picks < len(ends)
            values[chosen] = np.array(ends, self.dtype)[picks[chosen]]
        return values

    def element(self, draw: st.DrawFn, style: int, place: int) -> Any:
        """One element, which shrinks on its own: from an extreme to a small whole number."""
        tier, step = _TIERS[style][draw(_EIGHTHS)], draw(_STEPS)
        if tier in self.crowds:
            start, stop = self.crowds[tier]
            number = start + (stop - start) * _scattered(step, place)
            return self.clipped(number if self.is_float else round(number))
        if tier == "end":
            return self.ends[(step + place) % (len(self.ends) if style == 3 else 2)]
        low, high = self.wide if tier == "wide" else self.near
        reach = high - self.zero if step > 0 else self.zero - low
        if tier == "whole":
            return self.clipped(self.zero + int(math.fmod(step, math.floor(reach) + 1)))
        share = _scattered(step, place) * 2 - 1
        number = self.zero + share * (high - self.zero if share > 0 else self.zero - low)
        return self.clipped(number if self.is_float else round(number))


def _scattered(step: int, place: int) -> Fraction:
    """A share from 0 to 1. Hypothesis favours small steps and repeats its draws, so mix them."""
    return Fraction((step + (place + 1) * _APART) * _GOLDEN % 2**64, 2**64)


def _array(draw: st.DrawFn, kind: _Kind, shape: tuple[int, ...]) -> Any:
    import numpy as np

    count = _count(shape)
    style = draw(st.sampled_from([0, 1, 2, 3, 3, 4, 4, 4, 5, 6]))
    if count <= _DRAWN_ONE_BY_ONE:
        return np.array([kind.element(draw, style, at) for at in range(count)], kind.dtype).reshape(
            shape
        )
    values = kind.dense(draw(st.integers(0, 2**32 - 1)), style, count)
    # Each of these draws seldom does anything. Shrinking lowers them to 0 or 1, which blanks
    # one half of what is left, and so bisects the array.
    start, stop = 0, count
    for _ in range(count.bit_length()):
        half, middle = draw(_HALVES), (start + stop) // 2
        start, stop = {0: (start, middle), 1: (middle, stop)}.get(half, (start, stop))
    values[:start] = values[stop:] = kind.zero
    return values.reshape(shape)


def _dtypes(given: Any) -> list[Any]:
    import numpy as np

    try:
        found = [np.dtype(name) for name in (given if isinstance(given, list | tuple) else [given])]
    except TypeError:
        found = []
    if not found or any(kind.kind not in "biuf" or kind.itemsize > 8 for kind in found):
        raise UsageError(
            f'arrays() takes a boolean, integer or float dtype such as "int8", or a list of '
            f"them, not {describe(given, 80)}."
        )
    return found


def _shapes(shape: Any) -> st.SearchStrategy[tuple[int, ...]]:
    if isinstance(shape, st.SearchStrategy):
        return shape.map(
            lambda drawn: tuple(drawn) if isinstance(drawn, tuple | list) else (drawn,)
        )
    sides = shape if isinstance(shape, tuple | list) else [shape]
    _count([side for side in sides if not isinstance(side, st.SearchStrategy | None)])
    return st.tuples(
        *(
            _SIDES if s is None else s if isinstance(s, st.SearchStrategy) else st.just(s)
            for s in sides
        )
    )


def _count(shape: Any) -> int:
    if not all(hasattr(side, "__index__") and side >= 0 for side in shape):
        raise UsageError(f"arrays() needs whole lengths of at least 0, not {describe(shape, 80)}.")
    if (count := math.prod(map(int, shape))) > _MOST_ELEMENTS:
        raise UsageError(f"arrays() makes at most {_MOST_ELEMENTS:,} elements, not {count:,}.")
    return count

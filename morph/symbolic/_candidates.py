"""Guess what may be true of an expression. A wrong guess costs only time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import sympy
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from morph.symbolic._ball import Ball
from morph.symbolic._claims import FACTOR, TURNS, Invariance
from morph.symbolic._samples import Samples

TURNS_SYMBOL = sympy.Symbol(TURNS, integer=True)
FACTOR_SYMBOL = sympy.Symbol(FACTOR, positive=True)

_ONE, _ZERO = sympy.S.One, sympy.S.Zero
_MOST_CENTRES = 24

Family = Iterator[Invariance]


def families(expression: Any, symbols: Sequence[Any], samples: Samples) -> Iterator[Family]:
    """Lazy groups of rival claims, best first. At most one of each group is wanted."""
    for x in symbols:
        yield _parities(expression, [x])
        yield _periods(expression, x)
        yield _reflections(expression, x)
        yield _degrees([x], samples)
    if len(symbols) > 1:
        yield _parities(expression, symbols)
        yield _degrees(symbols, samples)
    for x, y in itertools.combinations(symbols, 2):
        yield _swaps(x, y)


def _listed(symbols: Sequence[Any]) -> str:
    return symbols[0].name if len(symbols) == 1 else f"({', '.join(s.name for s in symbols)})"


def _parities(expression: Any, symbols: Sequence[Any]) -> Family:
    if any(x.is_nonnegative or x.is_nonpositive for x in symbols):
        return
    changes, names = {x.name: -x for x in symbols}, _listed(symbols)
    yield Invariance(f"even in {names}", changes, _ONE, _ZERO)
    yield Invariance(f"odd in {names}", changes, -_ONE, _ZERO)
    middle = expression.subs(dict.fromkeys(symbols, 0))
    if len(symbols) == 1 and middle.is_number and middle.is_finite:
        yield Invariance(f"odd in {names} about the value {middle}", changes, -_ONE, 2 * middle)


def _swaps(x: Any, y: Any) -> Family:
    if x.assumptions0 == y.assumptions0:
        changes = {x.name: y, y.name: x}
        yield Invariance(f"symmetric in {_listed([x, y])}", changes, _ONE, _ZERO)
        yield Invariance(f"antisymmetric in {_listed([x, y])}", changes, -_ONE, _ZERO)


def _slope(part: Any, x: Any) -> Any:
    """The a of a*x + b, or `None`."""
    if not isinstance(part, sympy.Expr) or not part.has(x) or not part.is_polynomial(x):
        return None
    slope = part.diff(x)
    return None if slope.has(x) or slope == 0 else slope


def _common_period(expression: Any, x: Any) -> Any:
    """A multiple of the period of each periodic part, or `None`."""
    periods = []
    for part in sympy.preorder_traversal(expression):
        if isinstance(part, TrigonometricFunction):
            inner, length = part.args[0], 2 * sympy.pi
        elif isinstance(part, sympy.exp) and part.has(sympy.I):
            inner, length = sympy.expand(part.args[0] / sympy.I), 2 * sympy.pi
        elif isinstance(part, sympy.Mod):
            inner, length = part.args
        elif isinstance(part, sympy.floor | sympy.ceiling | sympy.frac):
            inner, length = part.args[0], _ONE
        elif part.is_Pow and part.base == -1:
            inner, length = part.exp, 2 * _ONE
        else:
            continue
        if (slope := _slope(inner, x)) is not None:
            periods.append(length / (-slope if slope.could_extract_minus_sign() else slope))
    ratios = [period / periods[0] for period in periods]
    if not periods or not all(ratio.is_Rational for ratio in ratios):
        return None
    return periods[0] * sympy.lcm_list(ratios)


def _periods(expression: Any, x: Any) -> Family:
    if (whole := _common_period(expression, x)) is None:
        return
    for period in (whole / 4, whole / 2, whole, *([whole.p] if whole.is_Rational else [])):
        changes = {x.name: x + TURNS_SYMBOL * period}
        yield Invariance(f"period {period} in {x.name}", changes, _ONE, _ZERO, TURNS)


def _reflections(expression: Any, x: Any) -> Family:
    """Mirror images about a point other than 0, which the parities cover."""
    parts = set(sympy.preorder_traversal(expression))
    zeros = {-part.subs(x, 0) / slope for part in parts if (slope := _slope(part, x)) is not None}
    for part in parts:
        if part.is_Add and part.has(x) and part.is_polynomial(x) and sympy.degree(part, x) > 1:
            coefficients = sympy.Poly(part, x).all_coeffs()
            zeros.add(-coefficients[1] / ((len(coefficients) - 1) * coefficients[0]))
    ordered = sorted(zeros, key=sympy.default_sort_key)
    sums = [a + b for a, b in itertools.combinations_with_replacement(ordered, 2)]
    if (period := _common_period(expression, x)) is not None:
        if x.is_nonnegative or x.is_nonpositive:
            return  # the images of all but the first wave would have the wrong sign
        sums += [2 * zero + period / parts for parts in (2, 4, 8) for zero in ordered]
    for total in list(dict.fromkeys(sums))[:_MOST_CENTRES]:
        if total == 0:
            continue
        changes, where = {x.name: total - x}, f"{x.name} = {total / 2}"
        yield Invariance(f"even about {where}", changes, _ONE, _ZERO)
        yield Invariance(f"odd about {where}", changes, -_ONE, _ZERO)
        middle = expression.subs(x, total / 2)
        if middle.is_number and middle.is_finite and middle != 0:
            name = f"odd about {where} and the value {middle}"
            yield Invariance(name, changes, -_ONE, 2 * middle)


def _degrees(symbols: Sequence[Any], samples: Samples) -> Family:
    for point, value in samples.values:
        doubled = samples.at({**point, **{x.name: Ball(2 * point[x.name].value) for x in symbols}})
        is_clear = abs(value.value) > 1e9 * value.radius and all(
            point[x.name].value for x in symbols
        )
        if doubled is not None and doubled.value and is_clear:
            estimate = math.log2(abs(doubled.value / value.value))
            degree = sympy.Rational(Fraction(estimate).limit_denominator(1000))
            name = f"homogeneous of degree {degree} in {_listed(symbols)}"
            changes = {x.name: FACTOR_SYMBOL * x for x in symbols}
            yield Invariance(name, changes, FACTOR_SYMBOL**degree, _ZERO, FACTOR)
            return

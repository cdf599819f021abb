"""Prove on which intervals an expression rises or falls.

sympy's `is_increasing` looks only at the derivative, and so holds that tan always rises. Here
each interval is mapped onto a positive symbol, and a derivative counts only for an expression
that is built from parts known to be continuous there.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import sympy
from sympy import oo

from morph.symbolic._claims import Monotonicity, Stretch
from morph.symbolic._samples import Samples

_HIGHEST_DEGREE = 8
_T = sympy.Dummy("t", positive=True)


def _sign(expression: Any) -> int | None:
    """+1 or -1 if the expression is never 0, and that can be shown."""
    for form in (lambda e: e, sympy.factor):
        shown = form(expression)
        if shown.is_positive or shown.is_negative:
            return 1 if shown.is_positive else -1
    return None


def _within_one(u: Any) -> bool:
    return _sign(1 - u) == _sign(1 + u) == 1


# Functions that are real and continuous wherever the test passes.
_DOMAINS: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(["exp", "sin", "cos", "atan", "sinh", "cosh", "tanh"], lambda u: True),
    **dict.fromkeys(["asinh", "sech", "erf", "erfc", "erfi", "Shi"], lambda u: True),
    **dict.fromkeys(["Abs", "Max", "Min"], lambda u: True),
    **dict.fromkeys(["asin", "acos", "atanh", "erfinv"], _within_one),
    **dict.fromkeys(["log", "LambertW", "Ei"], lambda u: _sign(u) == 1),
    "acosh": lambda u: _sign(u - 1) == 1,
}
_STEPS = {"floor", "ceiling", "sign"}
_DIRECTIONS = {
    **dict.fromkeys(["exp", "atan", "sinh", "tanh", "asinh", "erf", "erfi", "Shi", "Ei"], 1),
    **dict.fromkeys(["asin", "atanh", "erfinv", "log", "LambertW", "acosh", *_STEPS], 1),
    **dict.fromkeys(["erfc", "acos"], -1),
}


def monotonicity(expression: Any, x: Any, samples: Samples) -> Monotonicity | None:
    """A direction for all of the domain, or nothing: a part could lie outside a user's range."""
    if expression.has(sympy.I):
        return None
    low, high = 0 if x.is_nonnegative else -oo, 0 if x.is_nonpositive else oo
    cuts = sorted({cut for cut in _cuts(expression, x) if low < cut < high}, key=float)
    seen = [point[x.name].value for point, _ in samples.values]
    proved: list[tuple[Any, Any, int]] = []
    for start, end in itertools.pairwise([low, *cuts, high]):
        direction = _direction_on(expression, x, start, end)
        if direction is None:
            if any(float(start) < value < float(end) for value in seen):
                return None
            continue
        if proved and proved[-1][1] == start and proved[-1][2] * direction >= 0:
            earlier, _, before = proved[-1]
            if _is_continuous(expression.subs(x, _onto(earlier, end))):
                proved[-1] = earlier, end, direction or before
                continue
        proved.append((start, end, direction))
    if len(proved) > 1 and (direction := _direction_on(expression, x, low, high)):
        proved = [(low, high, direction)]
    directions = {direction for _, _, direction in proved} - {0}
    stretches = [Stretch(float(start), float(end), way or 1) for start, end, way in proved]
    if not directions or not all(_is_borne_out(stretch, x.name, samples) for stretch in stretches):
        return None
    if len(proved) == 1:
        name = f"{'increasing' if 1 in directions else 'decreasing'} in {x.name}"
    else:
        seams = ", ".join(str(start) for start, _, _ in proved[1:])
        name = f"monotonic in {x.name} on each side of {seams}"
    return Monotonicity(name, x.name, stretches)


def _cuts(expression: Any, x: Any) -> Iterator[Any]:
    """Where the expression may turn, jump or end. These are guesses, which need no proof."""
    suspects = [sympy.numer(sympy.together(expression.diff(x)))]
    for part in sympy.preorder_traversal(expression):
        name = type(part).__name__
        if part.is_Relational or name in ("Max", "Min"):
            suspects += [a - b for a, b in itertools.combinations(part.args, 2)]
        elif part.is_Pow or name in ("log", "LambertW", "Ei", "Abs", "cosh", "sech", "Heaviside"):
            suspects.append(part.args[0])
        elif name in ("asin", "acos", "atanh", "erfinv", "acosh", "sign"):
            suspects.append(part.args[0] if name == "sign" else part.args[0] ** 2 - 1)
    for suspect in suspects:
        for factor in sympy.Mul.make_args(sympy.factor(suspect)):
            base = factor.as_base_exp()[0]
            if base.free_symbols == {x} and base.is_polynomial(x):
                polynomial = sympy.Poly(base, x)
                if polynomial.degree() <= _HIGHEST_DEGREE:
                    yield from (root for root in sympy.roots(polynomial) if root.is_real)


def _onto(low: Any, high: Any) -> Any:
    """A rising function of t that covers the open interval."""
    if low == -oo:
        return _T - 1 / _T if high == oo else high - 1 / _T
    return low + _T if high == oo else (low + high * _T) / (1 + _T)


def _direction_on(expression: Any, x: Any, low: Any, high: Any) -> int | None:
    if (low, high) == (-oo, oo):
        t = sympy.Dummy("t", real=True)
        return _direction(expression.subs(x, t), t)
    # Factored, a condition or an absolute value shows its sign and resolves itself.
    mapped = expression.subs(x, _onto(low, high))
    mapped = mapped.replace(
        lambda e: e.is_Relational, lambda e: e.func(sympy.factor(e.lhs - e.rhs), 0)
    )
    mapped = mapped.replace(sympy.Abs, lambda u: sympy.Abs(sympy.factor(u)))
    return _direction(mapped, _T)


def _direction(expression: Any, t: Any) -> int | None:
    """+1 if it never falls as t grows, -1 if it never rises, and 0 if it is constant."""
    if not expression.has(t):
        return 0
    name = type(expression).__name__
    if name in _DIRECTIONS and len(expression.args) == 1:
        (inner,) = expression.args
        if (name in _STEPS or _DOMAINS[name](inner)) and (way := _direction(inner, t)) is not None:
            return _DIRECTIONS[name] * way
    elif expression.is_Add or name in ("Max", "Min"):
        ways = {_direction(part, t) for part in expression.args} - {0}
        if ways in ({1}, {-1}):
            return ways.pop()
    elif expression.is_Mul:
        constant, rest = expression.as_independent(t, as_Add=False)
        if constant != 1 and (sign := _sign(constant)) and (way := _direction(rest, t)):
            return sign * way
    if not _is_continuous(expression, t):
        return None
    slope = expression.diff(t)
    for form in (lambda e: e, sympy.factor, lambda e: sympy.factor(e.rewrite(sympy.exp))):
        shown = form(slope)
        if shown.is_zero:
            return 0
        if shown.is_nonnegative or shown.is_nonpositive:
            return 1 if shown.is_nonnegative else -1
    return None


def _is_continuous(expression: Any, t: Any = _T) -> bool:
    if not expression.has(t):
        return bool(expression.is_extended_real is not False)
    if not all(_is_continuous(part, t) for part in expression.args):
        return False
    if expression.is_Pow:
        base, exponent = expression.args
        if exponent.is_integer and not exponent.has(t):
            return bool(exponent.is_nonnegative) or _sign(base) is not None
        return _sign(base) == 1
    if expression.is_Symbol or expression.is_Add or expression.is_Mul:
        return True
    name = type(expression).__name__
    is_plain = len(expression.args) == 1 or name in ("Max", "Min")
    return is_plain and name in _DOMAINS and _DOMAINS[name](expression.args[0])


def _is_borne_out(stretch: Stretch, name: str, samples: Samples) -> bool:
    inside = [pair for pair in samples.values if stretch.low < pair[0][name].value < stretch.high]
    for (point, value), (other, _) in itertools.pairwise(inside):
        if (moved := samples.at({**point, name: other[name]})) is not None:
            way = stretch.direction * (1 if other[name].value > point[name].value else -1)
            if way * (value.value - moved.value) > value.radius + moved.radius:
                return False
    return True

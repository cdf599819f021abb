"""Evaluate a sympy expression in floats, with a bound on what rounding may have done to it."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from morph.extend import Skip

EPSILON = 2.0**-52
# A bound above this share of a value says nothing about the value.
ILL_CONDITIONED = 1e-3

OUTSIDE = "outside the expression's real domain, or at its edge"
OVERFLOW = "a value came near overflow"
TOO_SENSITIVE = "ill-conditioned: rounding an input would hide any fault"

_HUGE = 1e300
_SUBNORMAL = 2.0**-1022
# How much less accurate than an elementary function a library's special function may be.
_SPECIAL = 128
# mpmath can take minutes over a Bessel function or a polynomial of a higher order.
_HIGHEST_ORDER = 1000
_ANY_ORDER = {"Pow", "atan2", "beta", "binomial"}
_WAVES = {"sin", "cos", "tan", "cot", "sec", "csc"}
_ELEMENTARY = _WAVES | {"exp", "log", "atan2", "Pow"}
_ELEMENTARY |= {"asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"}
# These round nothing themselves.
EXACT_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Abs": abs,
    "Max": max,
    "Min": min,
    "floor": math.floor,
    "ceiling": math.ceil,
    "sign": lambda x: (x > 0) - (x < 0),
    "Heaviside": lambda x, at_zero=0.5: float(x > 0) if x else at_zero,
}
_ORDERINGS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Ball(NamedTuple):
    """A number that is known to within `radius`."""

    value: Any
    radius: float = 0.0


def evaluate(expression: Any, known: Mapping[Any, Ball], unit: float = 0.0) -> Ball:
    """The expression's value, given balls for its symbols (by name) or for whole calls.

    `unit` is the relative error that each operation may add in somebody else's code. With 0,
    the radius bounds only the rounding done here. Raises `Skip` if there is no value.
    """
    return _Evaluation(known, unit, _is_complex(expression)).ball(expression)


class _Evaluation(NamedTuple):
    known: Mapping[Any, Ball]
    unit: float
    is_complex: bool

    def ball(self, node: Any) -> Ball:
        if node.is_Symbol:
            return self.known[node.name]
        if node in self.known:
            return self.known[node]
        if not node.args:
            return _constant(node)
        if node.is_Piecewise:
            for branch, condition in node.args:
                if self._is_true(condition):
                    return self.ball(branch)
            raise Skip(OUTSIDE)
        if node.is_Add:
            return self._sum([self.ball(term) for term in node.args])
        if node.is_Mul:
            return self._product([self.ball(factor) for factor in node.args])
        return self._call(node)

    def _sum(self, terms: Sequence[Ball]) -> Ball:
        value, rounding = _rounded(sum, [term.value for term in terms])
        allowance = self.unit * sum(abs(term.value) for term in terms)
        return Ball(value, sum(term.radius for term in terms) + rounding + allowance)

    def _product(self, factors: Sequence[Ball]) -> Ball:
        # The factors may be multiplied in any order, and each order must stay in range.
        growth = math.prod(max(abs(factor.value), 1.0) for factor in factors)
        if growth > _HUGE:
            raise Skip(OVERFLOW)
        value, rounding = _rounded(math.prod, [factor.value for factor in factors])
        size, radius = 1.0, 0.0
        for factor in factors:
            radius = _times(size + radius, factor.radius) + _times(radius, abs(factor.value))
            size *= abs(factor.value)
        underflow = _SUBNORMAL * growth * all(factor.value for factor in factors)
        return Ball(value, radius + rounding + self.unit * (abs(value) + underflow))

    def _call(self, node: Any) -> Ball:
        name = type(node).__name__
        function, operands = _function(node)
        balls = [self.ball(operand) for operand in operands]
        centre = [ball.value for ball in balls]
        is_exact = name in EXACT_FUNCTIONS
        has_order = len(centre) > 1 and name not in _ANY_ORDER and not is_exact
        if has_order and abs(centre[0]) > _HIGHEST_ORDER:
            raise Skip(f"the order of {name} was above {_HIGHEST_ORDER:,}")
        value = self._value(function, centre)
        unit = 0.0 if is_exact else max(self.unit, EPSILON)
        radius = unit * (1 if name in _ELEMENTARY else _SPECIAL) * (abs(value) + _SUBNORMAL)
        for at, ball in enumerate(balls):
            # A stable function returns the value at an argument near the one that it was given.
            is_given = is_exact or operands[at].is_Number
            reach = ball.radius + (0.0 if is_given else self.unit * abs(ball.value))
            if not reach < (ILL_CONDITIONED if name in _WAVES else math.inf):
                return Ball(value, math.inf)
            reach = reach and max(reach, math.ulp(abs(ball.value)))
            changes = [0.0]
            # An uneven third sample, so that a wave cannot look flat by its period.
            for offset in (-reach, reach, 0.382 * reach) if reach else ():
                moved = [*centre[:at], ball.value + offset, *centre[at + 1 :]]
                try:
                    changes.append(abs(self._value(function, moved) - value))
                except Skip:
                    if ball.radius:
                        raise
            radius += max(changes)
        return Ball(value, radius)

    def _value(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        try:
            value = complex(function(*arguments))
        except OverflowError:
            raise Skip(OVERFLOW) from None
        except Exception:  # each of math, mpmath and sympy has its own ways to say so
            raise Skip(OUTSIDE) from None
        if value != value or (value.imag and not self.is_complex):
            raise Skip(OUTSIDE)
        if max(abs(value.real), abs(value.imag)) > _HUGE:
            raise Skip(OVERFLOW)
        return value if value.imag else value.real

    def _is_true(self, condition: Any) -> bool:
        name = type(condition).__name__
        if condition.is_Relational:
            left, right = self.ball(condition.lhs), self.ball(condition.rhs)
            doubt = left.radius + right.radius
            if doubt and abs(left.value - right.value) <= doubt:
                raise Skip(TOO_SENSITIVE)
            return bool(self._value(_ORDERINGS[condition.rel_op], [left.value, right.value]))
        if name in ("And", "Or"):
            return (all if name == "And" else any)(map(self._is_true, condition.args))
        if not condition.args and not condition.is_Symbol:
            return bool(condition)
        if (plain := condition.to_nnf() if condition.is_Boolean else condition) == condition:
            raise Skip(f"a condition with {name} cannot be evaluated")
        return self._is_true(plain)


def _times(first: float, second: float) -> float:
    return first * second if first and second else 0.0  # never NaN, though a radius be infinite


def _rounded(combine: Callable[[Any], Any], values: Sequence[Any]) -> tuple[Any, float]:
    """The sum or product, rounded once, and by how much."""
    naive = combine(values)
    if not abs(naive) <= _HUGE:
        raise Skip(OVERFLOW)
    if isinstance(naive, complex):
        return naive, len(values) * EPSILON * combine(map(abs, values))
    exact = combine(map(Fraction, values))
    if exact == naive:
        return naive, 0.0  # keeps the sign of a zero
    value = float(exact)
    return value, 0.0 if value == exact else math.ulp(value)


@functools.lru_cache(maxsize=1024)
def _is_complex(expression: Any) -> bool:
    import sympy

    return bool(expression.has(sympy.I))


@functools.lru_cache(maxsize=1024)
def _constant(node: Any) -> Ball:
    try:
        number = complex(node)
    except (TypeError, OverflowError):
        raise Skip(OUTSIDE) from None
    if not abs(number) <= _HUGE:
        raise Skip(OVERFLOW)
    if number.imag:
        return Ball(number)
    is_exact = node.is_Float or (node.is_Rational and Fraction(node.p, node.q) == number.real)
    return Ball(number.real, 0.0 if is_exact else math.ulp(number.real))


@functools.lru_cache(maxsize=1024)
def _function(node: Any) -> tuple[Callable[..., Any], Sequence[Any]]:
    """A node as a function of numbers, and the expressions that give those numbers."""
    import sympy

    name = type(node).__name__
    if name in EXACT_FUNCTIONS:
        return EXACT_FUNCTIONS[name], node.args
    if node.is_Pow:
        return operator.pow, node.args
    if name in _ELEMENTARY and hasattr(math, name) and not _is_complex(node):
        return getattr(math, name), node.args
    if not node.is_Function:
        raise Skip(f"{name} cannot be evaluated")
    operands = [arg for arg in node.args if isinstance(arg, sympy.Expr)]
    places = sympy.symbols(f"_:{len(operands)}")
    spare = iter(places)
    call = node.func(*(next(spare) if isinstance(a, sympy.Expr) else a for a in node.args))

    def by_sympy(*numbers: Any) -> Any:
        return call.xreplace(dict(zip(places, map(sympy.sympify, numbers), strict=True))).evalf(17)

    try:
        by_mpmath = sympy.lambdify(places, call, "mpmath")
    except Exception:
        return by_sympy, operands

    def function(*numbers: Any) -> Any:
        try:
            return by_mpmath(*numbers)
        except NameError:  # mpmath has no function of this name
            return by_sympy(*numbers)

    return function, operands

"""A home-made sine, checked by relations that sympy derives and by a textbook identity.

The faulty version reduces its argument with a value of pi that has only nine digits.
"""

import math

import sympy
from hypothesis import strategies as st

import morph
from morph import symbolic


def sine(x, pi=math.pi):
    reduced = math.remainder(x, 2 * pi)
    if abs(reduced) > pi / 2:
        reduced = math.copysign(pi, reduced) - reduced
    return sum((-1) ** k * reduced ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(12))


def faulty_sine(x):
    return sine(x, pi=3.14159265)


x, f = sympy.Symbol("x"), sympy.Function("f")
triple_angle = symbolic.identity(sympy.Eq(f(3 * x), 3 * f(x) - 4 * f(x) ** 3))
ANGLES = st.floats(-1000, 1000)


def test_derived_relations_pass_the_sine_and_find_the_short_pi():
    derived = symbolic.derive(sympy.sin(x))
    morph.check(sine, derived, x=ANGLES).raise_if_failed()
    assert morph.check(faulty_sine, derived, x=ANGLES)["period 2*pi in x"].status == "violated"


@morph.holds(triple_angle, x=ANGLES)
def test_triple_angle(x):
    return sine(x)


def test_the_triple_angle_finds_the_short_pi():
    assert morph.check(faulty_sine, triple_angle, x=ANGLES)[triple_angle.name].status == "violated"

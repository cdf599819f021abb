import math

import numpy as np
import pytest
import sympy
from hypothesis import strategies as st
from scipy import special
from sympy import Eq, pi

import morph
from morph.symbolic import identity

f, (x, y, k) = sympy.Function("f"), sympy.symbols("x y k")
NEAR, WIDE = st.floats(-10, 10), st.floats(-10, 10) | st.floats(-1e15, 1e15)
engine = morph.Engine(max_examples=60, shrink_calls=5)


def verdict(subject, relation, **sources):
    return engine.check(subject, relation, **sources)[relation.name]


@pytest.mark.parametrize(
    ("function", "equation", "values"),
    [
        (math.sin, Eq(f(pi - x), f(x)), WIDE),
        (math.cos, Eq(f(2 * x), 2 * f(x) ** 2 - 1), WIDE),
        (math.tan, Eq(f(x + pi), f(x)), WIDE),
        (math.exp, Eq(f(x + y), f(x) * f(y)), st.floats(-800, 300)),
        (math.log, Eq(f(x * y), f(x) + f(y)), st.floats(5e-324, 1e15)),
        (math.acos, Eq(f(-x), pi - f(x)), st.floats(-1, 1)),
        (special.gamma, Eq(f(x) * f(1 - x), pi / sympy.sin(pi * x)), NEAR),
        (lambda v: 3 - v, Eq(f(f(x)), x), NEAR),
        (lambda v: math.sin(math.tau * v), Eq(f(x + 1), f(x)), NEAR),
        (abs, f(x + y) <= f(x) + f(y), NEAR),
    ],
)
def test_a_true_identity_holds_and_finds_a_small_fault(function, equation, values):
    relation = identity(equation)
    assert verdict(lambda v: function(v), relation, v=values).status == "held"
    faulty = verdict(lambda v: function(v) - 1e-8 * math.cos(v + 0.5), relation, v=values)
    assert faulty.status == "violated"


def test_symbols_can_be_drawn_and_are_matched_to_arguments():
    relation = identity(Eq(f(k * x, y), k * f(x, y)), draw={"k": st.floats(1, 9)})
    assert verdict(lambda x, y: x * y * y, relation, x=NEAR, y=NEAR).status == "held"
    assert verdict(lambda x, y: x * x * y, relation, x=NEAR, y=NEAR).status == "violated"


def test_integers_stay_integers():
    relation = identity(Eq(f(x + 1), (x + 1) * f(x)))
    assert verdict(math.factorial, relation, n=st.integers(0, 200)).status == "held"


def test_single_precision_is_allowed_for():
    relation = identity(Eq(f(pi - x), f(x)))
    assert verdict(lambda x: np.sin(np.float32(x)), relation, x=NEAR).status == "held"


def test_trials_that_say_nothing_are_skipped_and_counted():
    found = verdict(math.sin, identity(Eq(f(x + 2 * pi), f(x))), x=st.floats(1e17, 1e18))
    assert found.status == "vacuous"
    assert "ill-conditioned" in next(iter(found.skips))


@pytest.mark.parametrize("odd", [math.nan, math.inf])
def test_a_stray_nan_or_infinity_is_a_violation(odd):
    relation = identity(Eq(f(-x), -f(x)))
    assert verdict(lambda x: odd if x > 5 else x, relation, x=NEAR).status == "violated"


def test_random_noise_is_not_taken_for_rounding():
    random, relation = np.random.default_rng(0), identity(Eq(f(pi - x), f(x)))
    found = verdict(lambda x: math.sin(x) + 1e-6 * random.random(), relation, x=NEAR)
    assert found.status == "violated"


def test_a_probe_beyond_the_domain_is_no_crash():
    relation = identity(Eq(f(-x), f(x)))
    found = verdict(lambda x: math.sqrt(4 - x * x) + 1e-20 * x, relation, x=st.just(2.0))
    assert found.status == "vacuous"


@pytest.mark.parametrize(
    "equation", [f(x) == f(-x), Eq(x, y), Eq(f(x), f(x, y)), Eq(f(x).diff(x), f(x)), "f(x) = x"]
)
def test_what_cannot_be_checked_is_refused(equation):
    with pytest.raises(morph.UsageError):
        identity(equation)

import functools
import math
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy
from hypothesis import strategies as st
from scipy import special
from sympy import Piecewise, exp, sin, sqrt

import morph
from morph.extend.system import Child
from morph.symbolic import _derive, _prover, derive

x, y = sympy.symbols("x y")
p, n = sympy.Symbol("p", positive=True), sympy.Symbol("n", integer=True)
NEAR, WIDE = st.floats(-10, 10), st.floats(-10, 10) | st.floats(-1e15, 1e15)
engine = morph.Engine(max_examples=60, shrink_calls=5)


@functools.cache
def derived(expression):
    """`derive`, without the cost of a process for each expression."""
    before = signal.signal(signal.SIGVTALRM, _prover._interrupt)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_derive, "_prove", lambda e, _: list(_prover._Prover(e, 20).messages()))
            return derive(expression)
    finally:
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.parametrize(
    ("expression", "names"),
    [
        (sin(x), "odd in x; period 2*pi in x; even about x = pi/2"),
        (sympy.tan(x), "odd in x; period pi in x; odd about x = pi/2"),
        (1 / x, "odd in x; homogeneous of degree -1 in x; monotonic in x on each side of 0"),
        (x**3, "odd in x; homogeneous of degree 3 in x; increasing in x"),
        (p**2, "homogeneous of degree 2 in p; increasing in p"),
        (sympy.besselj(0, x), "even in x"),
        (sympy.erfc(x), "odd in x about the value 1; decreasing in x"),
        (x * (1 - x), "even about x = 1/2; monotonic in x on each side of 1/2"),
        (sin(n), "odd in n"),
        (sin(x) + sin(sqrt(2) * x), "odd in x"),
        (sin(x) + x**2 / 10**30, ""),
        (Piecewise((1, sympy.Eq(x, 7)), (sympy.cos(x), True)), ""),
        (sympy.atan2(y, x), "homogeneous of degree 0 in (x, y)"),
        (
            x * y / (x + y),
            "odd in (x, y); homogeneous of degree 1 in (x, y); symmetric in (x, y)",
        ),
        (sympy.pi, ""),
    ],
)
def test_only_what_is_true_is_derived(expression, names):
    assert {one.name for one in derived(expression)} == set(filter(None, names.split("; ")))


@pytest.mark.parametrize(
    ("expression", "function"),
    [
        (sin(x), math.sin),
        (sin(x), lambda v: math.sin(v % math.tau)),
        (sin(x), lambda v: np.sin(np.float32(v))),
        (sympy.tan(x), math.tan),
        (1 / x, lambda v: 1 / v if v else math.inf),
        (x**2 - 2 * x + 1, lambda v: v * v - 2 * v + 1),
        (sympy.tanh(x), lambda v: 2 * special.expit(2 * v) - 1),
        (sympy.besselj(0, x), special.j0),
        (x - sympy.floor(x), lambda v: v % 1),
        (sympy.log(x), lambda v: math.log(v) if v > 0 else math.nan),
    ],
)
def test_correct_code_raises_no_alarm(expression, function):
    engine.check(lambda x: function(x), derived(expression), x=WIDE).raise_if_failed()


@pytest.mark.parametrize(
    ("expression", "faulty", "name"),
    [
        (sin(x), lambda x: math.sin(x) + 1e-9 * math.cos(x), "odd in x"),
        (sin(x), lambda x: math.sin(x) + 1e-9 * math.cos(x), "even about x = pi/2"),
        (sin(x), lambda x: math.sin(x * (1 + 1e-10)), "period 2*pi in x"),
        (sin(x), lambda x: math.nan if x < 0 else math.sin(x), "odd in x"),
        (x**3, lambda x: x**3 + 1e-9 * x, "homogeneous of degree 3 in x"),
        (exp(x), lambda x: math.exp(x) if x < 0 else math.exp(-x), "increasing in x"),
        (exp(x), lambda x: math.exp(min(x, 1)), "increasing in x"),
    ],
)
def test_faults_are_found(expression, faulty, name):
    assert engine.check(faulty, derived(expression), x=NEAR)[name].status == "violated"


def test_a_swap_finds_an_asymmetry():
    relations = derived(x * y / (x + y))
    values = st.floats(1, 9)
    report = engine.check(lambda x, y: x * y / (x + y * 1.000001), relations, x=values, y=values)
    assert [name for name in report if not report[name].ok] == ["symmetric in (x, y)"]


def test_a_period_lost_in_rounding_is_vacuous():
    report = engine.check(math.sin, derived(sin(x)), x=st.floats(1e17, 1e18))
    assert report["period 2*pi in x"].status == "vacuous"


def test_a_stuck_proof_ends_off_the_main_thread_and_leaves_no_process(monkeypatch):
    class stuck(sympy.Function):
        def _eval_evalf(self, precision):
            while True:
                try:
                    sum(range(10**12))
                except BaseException:
                    continue

    started, spawn = [], Child.spawn

    def recorded(*arguments, **options):
        started.append(spawn(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(Child, "spawn", recorded)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(derive, stuck(x), timeout=1).result() == []
    assert [child.exit_code for child in started] == [-signal.SIGALRM]


def test_an_astronomical_expression_is_given_up_at_once():
    expression = x
    for _ in range(60):
        expression = sympy.Add(expression, sin(expression, evaluate=False), evaluate=False)
    assert derive(expression) == []


@pytest.mark.parametrize(
    "expression",
    ["sin(x)", sympy.Eq(x, 1), sympy.Function("f")(x), x + sympy.Symbol("x", real=True)],
)
def test_what_is_no_formula_is_refused(expression):
    with pytest.raises(morph.UsageError):
        derive(expression)

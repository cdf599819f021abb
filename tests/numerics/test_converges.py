import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import strategies as st

import morph
from morph import numerics


def verdict(subject, relation=None, **sources):
    relation = relation or numerics.converges("n")
    return morph.check(subject, relation, **(sources or {"n": st.just(4)}))[relation.name]


def second_order(n):
    return 1 + n**-2


def euler(n, rate=1.0):
    return (1 + rate / n) ** n


@pytest.mark.parametrize(
    "subject",
    [
        euler,
        lambda n: euler(n, 3),
        lambda n: [second_order(n), np.ones((2, 2))],
        lambda n: {"value": second_order(n), "error": 1 / n},
        lambda n: 1j * second_order(n),
        lambda n: 1 + Fraction(1, n),
        lambda n: np.float32(1 + 1e-7 * (n == 32)),
        lambda n: 1e300 * second_order(n),
        lambda n: 1e-17 * (-1) ** (n // 16),
        lambda n: np.ma.masked_invalid([math.nan, 1 / n]),
    ],
)
def test_converging_outputs_hold(subject):
    assert verdict(subject).status == "held"


@pytest.mark.parametrize("crossing", np.geomspace(1, 100, 25))
def test_error_terms_that_cancel_raise_no_alarm(crossing):
    assert verdict(lambda n: 1 / n - crossing / n**2).status == "held"


@pytest.mark.parametrize(
    "subject",
    [
        math.log,
        lambda n: second_order(n) + 1e-3 * n,
        lambda n: second_order(n) - 1e-3 * n,
        lambda n: second_order(n) + (n >= 16),
        lambda n: second_order(n) + (n >= 32),
        lambda n: second_order(n) + (n == 16),
        lambda n: (-1) ** n.bit_length(),
        lambda n: n**-0.3,
        lambda n: [1, math.nan if n == 64 else 1],
        lambda n: math.nan,
        lambda n: math.inf,
        lambda n: 1.7e308 * (-1) ** n.bit_length(),
    ],
)
def test_outputs_that_do_not_settle_are_violations(subject):
    assert verdict(subject).status == "violated"


@pytest.mark.parametrize("scale", [1e-4, 1.602e-19])
@pytest.mark.parametrize("pack", [np.array, lambda pair: dict(enumerate(pair))])
def test_a_small_quantity_must_converge_beside_a_large_one(scale, pack):
    def status(small):
        relation = numerics.converges("n", order=2)
        return verdict(lambda n: pack([300 * second_order(n), scale * small(n)]), relation).status

    assert status(second_order) == "held"
    for wrong in (lambda n: n / 64, math.log, lambda n: 1 + 1 / n, lambda n: 1 + (n >= 32) / 30):
        assert status(wrong) == "violated"
    assert status(lambda n: 2 + (-1) ** n.bit_length() / 10) == "violated"


@pytest.mark.parametrize(
    "small",
    [
        lambda n: euler(4 * n, -10),
        {4: -1.7e-4, 8: -3.6e-5, 16: 3.2e-5, 32: 7e-5, 64: 8e-5}.get,
        lambda n: 1e-30 * n * (n > 8),
        lambda n: 1e-16 * math.sin(n),
        lambda n: 1.1e-16 * n**2,
        lambda n: 1e-10 + 1e-16 * math.sin(n),
        lambda n: 1e-5 * math.sin(n) / n,
    ],
    ids=["tail", "ripple", "front", "rounding", "growing rounding", "rounded", "error"],
)
def test_what_is_no_quantity_need_not_converge_alone(small):
    assert verdict(lambda n: [euler(n), small(n)]).status == "held"


@pytest.mark.parametrize("others", [[], [1.0], [1e6]])
def test_an_adaptive_solver_that_stalls_on_small_values_does_not_pass(others):
    def status(error):
        def solve(tol):
            return [*others, 1.602e-19 * (1 + error(tol) * math.sin(1 / tol))]

        return verdict(solve, numerics.converges_adaptive("tol"), tol=st.just(1e-3)).status

    assert status(lambda tol: tol) == "held"
    assert status(lambda tol: 0.05) == "vacuous"


@pytest.mark.parametrize("factor", [1.5, 2, 3])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_order_is_observed_and_the_loss_of_one_is_caught(order, factor):
    def subject(n):
        return 5 + 100 * n**-order

    found = verdict(subject, numerics.converges("n", order=order, factor=factor))
    *_, observed, estimate = found.example.comparison.exhibits[0].rows[-1]
    assert (found.status, observed) == ("held", f"{order}.00")
    assert float(estimate) == pytest.approx(5, abs=1e-4)
    assert not verdict(subject, numerics.converges("n", order=order + 1, factor=factor)).ok


@pytest.mark.parametrize(
    ("name", "coarsest", "options", "sizes"),
    [
        ("n", 4, {}, [4, 8, 16]),
        ("n", 4.0, {}, [4.0, 8.0, 16.0]),
        ("h", 0.5, {}, [0.5, 0.25, 0.125]),
        ("dt", 1, {}, [1, 0.5, 0.25]),
        ("shape", (2, 3), {}, [(2, 3), (4, 6), (8, 12)]),
        ("nodes", 5, {"refine": lambda n: 2 * n - 1}, [5, 9, 17]),
    ],
)
def test_counts_grow_and_steps_shrink(name, coarsest, options, sizes):
    relation = numerics.converges(name, levels=3, **options)
    found = verdict(lambda **_: 1.0, relation, **{name: morph.each([coarsest])})
    assert [run[name] for run in found.example.runs] == sizes


def test_an_exact_result_holds_and_says_that_it_shows_no_order():
    assert "ignores the refinement" in verdict(lambda n: 0.5).remarks[0]
    assert verdict(lambda n: 0.5).ok
    assert not verdict(second_order).remarks


def test_an_input_that_is_nan_is_skipped():
    found = verdict(lambda n, a: a / n, n=st.just(4), a=st.just(math.nan))
    assert found.status == "vacuous"


@pytest.mark.parametrize(
    ("misuse", "mend"),
    [
        (lambda: numerics.converges("n", levels=2), "from 3 to"),
        (lambda: numerics.converges("n", 5), "by keyword"),
        (lambda: numerics.converges("n", factor=1), "above 1"),
        (lambda: numerics.converges("n", abs=-1), "at least 0"),
        (lambda: verdict(lambda n: np.ones(n + 1)), "shared_nodes"),
        (lambda: verdict(lambda n: None), "needs numbers"),
        (lambda: verdict(lambda n: 1, n=st.just("fine")), "refine="),
        (lambda: numerics.shared_nodes(np.ones(8)), "not a multiple of 4"),
        (lambda: numerics.Manufactured(lambda u: u * sympy.Symbol("k"), x), "variables="),
    ],
)
def test_misuse_names_the_mend(misuse, mend):
    with pytest.raises(morph.UsageError, match=mend):
        misuse()


@pytest.mark.parametrize("n", [4, 12])
@pytest.mark.parametrize(
    ("layout", "points"),
    [
        ("nodes", lambda n: np.arange(n + 1) / n),
        ("interior", lambda n: np.arange(1, n) / n),
        ("periodic", lambda n: np.arange(n) / n),
        ("cells", lambda n: (np.arange(n) + 0.5) / n),
    ],
)
def test_shared_nodes_lie_where_the_coarsest_mesh_has_them(layout, points, n):
    fine, coarse = (np.add.outer(points(size), 10 * points(size)) for size in (n, 4))
    assert numerics.shared_nodes(fine, layout=layout) == pytest.approx(coarse)


x, t = sympy.symbols("x t")


def test_a_manufactured_problem_gives_source_boundary_and_flux():
    u = sympy.Function("u")(x, t)
    problem = numerics.Manufactured(u.diff(t) - u.diff(x, 2), x**2 + 5 * t)
    assert problem.source(np.zeros(2), 1).tolist() == [3, 3]
    assert problem.boundary(2, 1) == 9
    assert problem.apply(u.diff(x))(3, 0) == 6


@pytest.mark.parametrize(("gain", "status"), [(1, "held"), (1.001, "violated")])
def test_a_manufactured_solution_finds_convergence_to_the_wrong_answer(gain, status):
    problem = numerics.Manufactured(lambda u: u.diff(t), sympy.sin(t))

    def midpoint(n):
        return gain * problem.source((np.arange(n) + 0.5) / n).mean()

    assert verdict(midpoint, problem.converges("n", at=1, order=2)).status == status
    assert verdict(midpoint).status == "held"


@pytest.mark.parametrize(
    ("values", "is_erratic"),
    [([1, 1e-1, 1e-6, 2e-6, 0], True), ([1, 0.5, 0.25, 0.125, 0.0625], False)],
)
def test_uneven_convergence_is_told_from_slow_convergence(values, is_erratic):
    by_mesh = dict(zip([4, 8, 16, 32, 64], values, strict=True))
    found = verdict(lambda n: by_mesh[n], numerics.converges("n", order=2))
    assert found.status == "violated"
    assert ("unevenly" in found.witness.comparison.explanation) == is_erratic


def test_a_pass_shows_its_orders_and_doubts_those_that_fall():
    def check(first_order_part):
        report = morph.check(
            lambda n: n**-2.0 + first_order_part / n,
            numerics.converges("n", order=2),
            n=morph.each([4]),
        )
        return report["converges"]

    assert "2.00, 2.00, 2.00" in check(0).summary.explanation and not check(0).remarks
    assert check(0.02).ok and "falls below 2" in check(0.02).remarks[0]


def test_results_below_the_slack_are_remarked():
    report = morph.check(lambda n: 1e-19 * n**2, numerics.converges("n"), n=morph.each([4]))
    assert "No trial showed an order" in report["converges"].remarks[0]


def test_two_ladders_stand_in_one_check():
    four = morph.each([4])
    both = numerics.converges("nx"), numerics.converges("ny")
    report = morph.check(lambda nx, ny: 1 / nx + ny, both, nx=four, ny=four)
    assert report["converges(nx)"].ok and not report["converges(ny)"].ok


@pytest.mark.parametrize("method", ["RK45", "DOP853", "Radau", "LSODA"])
def test_adaptive_solvers_hold_and_one_that_stalls_does_not(method):
    from scipy.integrate import solve_ivp

    def solve(tol, mu, floor=0.0):
        tol += floor * (1.5 + np.sin(1 / tol))

        def van_der_pol(t, y):
            return [y[1], mu * (1 - y[0] ** 2) * y[1] - y[0]]

        return solve_ivp(van_der_pol, (0, 3), [2, 0], method, rtol=tol, atol=tol).y[:, -1]

    engine = morph.Engine(seed=0, max_examples=6, shrink_calls=0)
    sources = {"tol": st.just(1e-3), "mu": st.floats(0, 4)}
    relation = numerics.converges_adaptive("tol")
    (verdict,) = engine.check(solve, relation, **sources).values()
    assert verdict.ok and not verdict.remarks, verdict
    assert not engine.check(solve, relation, floor=st.just(1e-3), **sources).ok

"""A solver that converges, but to the wrong answer: one coefficient is off by 0.1%."""

import numpy as np
import sympy
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import spsolve

import morph
from morph import numerics

x, y = sympy.symbols("x y")
problem = numerics.Manufactured(
    lambda u: -u.diff(x, 2) - u.diff(y, 2), sympy.exp(x) * sympy.sin(2 * y) + x**2 * y
)


def nodes(n):
    ticks = np.linspace(0, 1, n + 1)
    return np.meshgrid(ticks, ticks, indexing="ij")


def poisson(n, source, boundary, conductivity):
    """The five-point scheme on the unit square. `conductivity` scales the second axis."""
    second = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n + 1, n + 1)) * n**2
    matrix = sparse.kronsum(conductivity * second, second, format="csr")
    inner = np.pad(np.ones((n - 1, n - 1), dtype=bool), 1).ravel()
    u = np.where(inner, 0.0, boundary(*nodes(n)).ravel())
    load = source(*nodes(n)).ravel() - matrix @ u
    u[inner] = spsolve(matrix[inner][:, inner], load[inner])
    return u.reshape(n + 1, n + 1)


def solve(n):
    return poisson(n, problem.source, problem.boundary, conductivity=1)


def solve_with_wrong_coefficient(n):
    return poisson(n, problem.source, problem.boundary, conductivity=1.001)


self_convergence = numerics.converges("n", order=2, view=numerics.shared_nodes)
true_convergence = problem.converges("n", at=nodes, order=2)


@morph.holds(self_convergence, true_convergence, n=st.just(4))
def test_the_correct_solver(n):
    return solve(n)


def test_only_the_manufactured_solution_finds_the_wrong_coefficient():
    relations = self_convergence, true_convergence
    report = morph.check(solve_with_wrong_coefficient, relations, n=st.just(4))
    assert [verdict.status for verdict in report.values()] == ["held", "violated"]

"""How often each convergence relation flags correct and faulty solvers of random heat plates."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import _harness
import numpy as np
import skfem
from hypothesis import strategies as st
from scipy.sparse.linalg import splu
from skfem.models.poisson import laplace

import morph
from morph import numerics
from relations import heat_plate, manufactured_poisson

RELATIONS = [
    numerics.converges_pointwise("n").but(name="as printed"),
    numerics.converges_pointwise("n", abs=1e-8).but(name="slack 1e-8"),
    numerics.converges_pointwise("n", abs=0.05).but(name="slack 0.05"),
    numerics.converges("n", abs=heat_plate.SOLVER_ERROR),
    numerics.converges("n", abs=heat_plate.SOLVER_ERROR, order=2).but(name="order=2"),
]


def finite_elements(mesh_type: Any, element: Any) -> Callable[..., Any]:
    @functools.cache
    def assembled(n: int) -> tuple[Any, ...]:
        ticks = np.linspace(0, 1, n + 1)
        basis = skfem.Basis(mesh_type.init_tensor(ticks, ticks), element())
        matrix, edge = laplace.assemble(basis).tocsr(), basis.get_dofs().all()
        inner = basis.complement_dofs(edge)
        shared = np.array(np.meshgrid([0.25, 0.5, 0.75], [0.25, 0.5, 0.75])).reshape(2, -1)
        factors = splu(matrix[inner][:, inner].tocsc())
        return basis.doflocs, inner, matrix[inner], factors, basis.probes(shared).tocsr()

    def plate(n: int, top: float, bottom: float, left: float, right: float) -> Any:
        (x, y), inner, rows, factors, probes = assembled(n)
        on_edge = np.isclose([y, y, x, x], [[1], [0], [0], [1]])
        # A corner takes the mean of its two edges.
        u = np.array([top, bottom, left, right]) @ on_edge / np.maximum(on_edge.sum(axis=0), 1)
        u[inner] = factors.solve(-(rows @ u))
        return probes @ u

    return plate


SOLVERS = {
    "correct ADI": heat_plate.plate,
    "faulty ADI": heat_plate.faulty_plate,
    "scikit-fem Q1": finite_elements(skfem.MeshQuad, skfem.ElementQuad1),
    "scikit-fem P1": finite_elements(skfem.MeshTri, skfem.ElementTriP1),
    "scikit-fem P2": finite_elements(skfem.MeshTri, skfem.ElementTriP2),
}


def flagged(solver: Callable[..., Any], plates: Any) -> list[int]:
    """For each relation, how many plates it does not pass. Each plate is a check of its own."""
    remembered = functools.lru_cache(maxsize=8)(solver)  # the relations share their meshes

    def subject(n: int, edges: tuple[float, ...]) -> Any:
        return remembered(n, *edges)

    reports = (
        morph.check(subject, RELATIONS, n=morph.each([4]), edges=morph.each([tuple(edges)]))
        for edges in plates.tolist()
    )
    verdicts = np.array([[not verdict.ok for verdict in report.values()] for report in reports])
    return verdicts.sum(axis=0).tolist()


def main() -> None:
    flags = _harness.parser(__doc__).parse_args()
    plates = np.random.default_rng(flags.seed).uniform(0, 1000, (40 if flags.quick else 2000, 4))
    names = [relation.name for relation in RELATIONS]
    counts = {name: flagged(solver, plates) for name, solver in SOLVERS.items()}
    rows = [[name, *row] for name, row in counts.items()]
    _harness.table([f"flagged, of {len(plates):,} plates", *names], rows)

    statuses = {}
    for name in ("solve", "solve_with_wrong_coefficient"):
        relations = manufactured_poisson.self_convergence, manufactured_poisson.true_convergence
        report = morph.check(getattr(manufactured_poisson, name), relations, n=st.just(4))
        statuses[name] = [str(verdict.status) for verdict in report.values()]
    _harness.table(
        ["Poisson solver", "converges", "manufactured solution"],
        [[name, *row] for name, row in statuses.items()],
    )
    _harness.figures(
        {
            "plates": len(plates),
            "flagged": {name: dict(zip(names, row, strict=True)) for name, row in counts.items()},
            "manufactured": {name: row[1] for name, row in statuses.items()},
        }
    )


if __name__ == "__main__":
    main()

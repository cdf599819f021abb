"""The method of manufactured solutions: choose the answer, and derive the problem."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from morph import Comparison, Relation, Run, UsageError
from morph.exhibits import Plot, Table
from morph.extend.text import describe
from morph.numerics._meshes import Array, Ladder, at_least, flat
from morph.numerics._orders import Converged, OrderWatch
from morph.numerics._rate import Decay, Slack, observed, order_cell, passed, residual


class _Field:
    """A sympy expression as a numpy function of the coordinates."""

    def __init__(self, expression: Any, variables: Sequence[Any]) -> None:
        import sympy

        self.expression = expression
        self._names = [str(variable) for variable in variables]
        modules = ["scipy", "numpy"] if find_spec("scipy") else ["numpy"]
        self._function = sympy.lambdify(variables, expression, modules)

    def __call__(self, *coordinates: Any) -> Any:
        if len(coordinates) != len(self._names):
            raise UsageError(
                f"a manufactured function takes one argument for each of {', '.join(self._names)}"
                f", but got {len(coordinates)}."
            )
        arrays = np.broadcast_arrays(
            *(np.asarray(coordinate, dtype=float) for coordinate in coordinates)
        )
        return self._function(*arrays) + np.zeros(arrays[0].shape)  # a constant has no shape

    def __deepcopy__(self, memo: Any) -> _Field:
        return self

    def __repr__(self) -> str:
        return f"<({', '.join(self._names)}) -> {self.expression}>"


class Manufactured:
    """The problem `operator(u) = source` whose answer is `solution`.

    operator: a function of a sympy expression, or an expression in one unknown, such as u(x, y).
    solution: a sympy expression. Choose no polynomial, which a scheme may solve exactly.
    variables: the order in which `source` and `boundary` take coordinates. By default that of
        the unknown's arguments, or else alphabetical.
    """

    def __init__(
        self, operator: Any, solution: Any, *, variables: Sequence[Any] | None = None
    ) -> None:
        import sympy

        if not isinstance(solution, sympy.Expr) or not solution.free_symbols:
            raise UsageError(
                "Manufactured() takes an operator and then a solution, a sympy expression in the "
                f"coordinates, but the solution is {describe(solution)}."
            )
        self._solution = solution
        if variables is None and (unknown := _unknown(operator)) is not None:
            variables = unknown.args
        self._variables = tuple(variables or sorted(solution.free_symbols, key=str))
        #: The solution as a numpy function, for boundary and initial values.
        self.boundary: Callable[..., Any] = self.apply(lambda u: u)
        #: The right-hand side as a numpy function.
        self.source: Callable[..., Any] = self.apply(operator)

    def apply(self, operator: Any) -> Callable[..., Any]:
        """An operator applied to the solution, as a numpy function: a boundary's flux, say."""
        import sympy

        if (unknown := _unknown(operator)) is not None:
            result = operator.subs(unknown.func, sympy.Lambda(unknown.args, self._solution))
        else:
            result = operator(self._solution) if callable(operator) else None
        if not isinstance(result, sympy.Expr):
            raise UsageError(
                f"the operator {describe(operator, 80)} gave no sympy expression. Write the "
                "left-hand side alone, as in lambda u: u.diff(x, 2)."
            )
        result = result.doit()
        if unbound := result.free_symbols - set(self._variables):
            raise UsageError(
                f"{', '.join(sorted(map(str, unbound)))} in {describe(result, 80)} is not among "
                f"the variables {self._variables}. Substitute a number, or list it in variables=."
            )
        return _Field(result, self._variables)

    def converges(
        self,
        *arguments: str,
        at: Any,
        levels: int = 5,
        order: float = 1,
        factor: float = 2,
        abs: float | None = None,
        rel: float | None = None,
        view: Callable[[Any], Any] | None = None,
        refine: Callable[[Any], Any] | None = None,
    ) -> Relation:
        """The true error shrinks as a method of `order` should. Options are as in `converges`.

        at: where the output's values lie, as one array for each variable, or a function from
            the mesh size to those. Meshes then need not share any point.
        """
        ladder = Ladder("Manufactured.converges", arguments, levels, factor, refine, view)
        slack = Slack(ladder.owner, rel, abs)
        at_least(ladder.owner, "order", order, 0, strictly=True)

        def expect(*runs: Run) -> Comparison:
            errors, slacks = [], []
            for level, run in enumerate(runs):
                parts = ladder.read(run)
                exact = self._exact(at(*map(run.__getitem__, arguments)) if callable(at) else at)
                values = flat(parts)
                if values.size != exact.size:
                    raise UsageError(
                        f"the output has {values.size:,} values on {ladder.mesh(runs, level)}, "
                        f"but at= gives {exact.size:,} points."
                    )
                if not np.isfinite(values).all():
                    text = f"The output has NaN or infinity on {ladder.mesh(runs, level)}."
                    return Comparison(False, text)
                errors.append(values - exact)
                slacks.append(slack.beside(values, exact))
            with np.errstate(all="ignore"):
                return _explained(ladder, runs, Decay(errors, ladder.widths(runs), slacks), order)

        return Relation(
            "converges to the manufactured solution",
            follow=ladder.follow,
            expect=expect,
            policies=[OrderWatch(order, ", ".join(arguments))],
        )

    def _exact(self, points: Any) -> Array:
        is_bare = len(self._variables) == 1 and not (isinstance(points, tuple) and len(points) == 1)
        with np.errstate(all="ignore"):
            exact = np.ravel(self.boundary(*([points] if is_bare else points)))
        if not np.isfinite(exact).all():
            raise UsageError(f"the solution {self._solution} is not finite at every point of at=.")
        return exact

    def __repr__(self) -> str:
        return f"Manufactured(solution={self._solution}, source={self.source!r})"


def _unknown(operator: Any) -> Any:
    """The u(x, y) in an operator that is written as an expression."""
    import sympy

    if not isinstance(operator, sympy.Expr) or callable(operator):
        return None
    unknowns = operator.atoms(sympy.core.function.AppliedUndef)
    if len(unknowns) != 1:
        raise UsageError(
            f"the operator {describe(operator, 80)} must have one unknown, such as u(x, y), "
            f"but it has {len(unknowns)}."
        )
    return unknowns.pop()


def _explained(ladder: Ladder, runs: Sequence[Run], decay: Decay, order: float) -> Comparison:
    steps = dict(enumerate(decay.steps(order), start=1))
    failed = [level for level, step in steps.items() if step.offenders]
    sizes = decay.sizes
    rows = [["G1", ladder.size(runs[0]), f"{sizes[0]:.4g}", "", ""]]
    for level, step in steps.items():
        bounds = f"{step.size:.4g}", f"{step.allowed:.4g}"
        rows.append([f"G{level + 1}", ladder.size(runs[level]), *bounds, order_cell(step)])
    table = Table(
        "Largest error by mesh",
        ["mesh", ", ".join(ladder.arguments), "error", "allowed", "order"],
        rows,
        marked=[(level, 2) for level in failed],
    )
    lines: dict[str, Sequence[tuple[float, float]]] = {
        "error": [pair for pair in zip(decay.widths, sizes, strict=True) if pair[1]],
        "allowed": [(decay.widths[at], s.allowed) for at, s in steps.items() if s.allowed],
    }
    text = passed(list(steps.values()))
    if failed:
        level = failed[0]
        text = (
            f"The error goes from {sizes[level - 1]:.4g} to {sizes[level]:.4g} on "
            f"{ladder.mesh(runs, level)}, where at most {steps[level].allowed:.4g} is allowed "
            f"(order {steps[level].least_order:.3g}, with a slack of {decay.slacks[level]:.3g})."
        )
    plot = Plot("Convergence", lines, x_label="relative mesh width", y_label="error", log=True)
    worst = residual(list(steps.values()))
    orders = observed(steps.values())
    return Converged(not failed, text, residual=worst, exhibits=[table, plot], orders=orders)

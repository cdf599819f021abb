"""The norm-wise relation: each refinement changes the result by less than the one before."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from morph import Comparison, Relation, Run
from morph.exhibits import Plot, Table
from morph.extend import Cost
from morph.numerics._meshes import Array, Ladder, at_least
from morph.numerics._orders import Converged, OrderWatch
from morph.numerics._rate import (
    APART,
    Decay,
    Slack,
    is_noise,
    observed,
    order_cell,
    passed,
    residual,
    smaller_quantities,
)

_UNCHANGED = "The finest mesh changed nothing, though others did. Does the subject cap its size?"


def converges(
    *arguments: str,
    levels: int = 5,
    order: float = 1,
    factor: float = 2,
    abs: float | None = None,
    rel: float | None = None,
    view: Callable[[Any], Any] | None = None,
    refine: Callable[[Any], Any] | None = None,
) -> Relation:
    """The largest change from one mesh to the next shrinks as a method of `order` should.

    Values that are far smaller than the rest must also do so by themselves.

    arguments: the mesh size, or several to refine together. An integer is a count, and is
        multiplied by `factor`. A float is a step size, and is divided by it.
    levels: how many meshes, the source's included.
    order: the least order of convergence to expect.
    abs, rel: changes that do not count. They must cover an iterative solver's own error.
    view: picks the values at the shared points out of an output.
    refine: gives the next size, `factor` times finer, where the rule above does not fit.

    An error such as `a*h - b*h**2` passes through zero, so one difference can be small by accident.
    The next is excused if four differences fit two terms that both shrink fast enough, which needs
    five meshes, or if the sign changed and two steps together shrank it by far more than asked.
    """
    ladder = Ladder("converges", arguments, levels, factor, refine, view)
    slack = Slack("converges", rel, abs)
    at_least("converges", "order", order, 0, strictly=True)

    def expect(*runs: Run) -> Comparison:
        values = ladder.values(runs)
        if (failure := ladder.unless_finite(runs, values)) is not None:
            return failure
        widths = ladder.widths(runs)
        with np.errstate(all="ignore"):
            whole = _explained(ladder, runs, values, _decay(values, widths, slack), order)
            for part in smaller_quantities(values, slack) if whole else ():
                decay = _decay(part, widths, attrs.evolve(slack, is_strict=True))
                if not decay.holds(order) and not _is_tail(part, decay, order):
                    found = _explained(ladder, runs, values, decay, order)
                    return attrs.evolve(found, explanation=f"{found.explanation} {APART}")
        return whole

    return Relation(
        "converges",
        follow=ladder.follow,
        expect=expect,
        policies=[
            OrderWatch(order, ", ".join(arguments)),
            Cost(copies=view is not None or refine is not None),
        ],
    )


def _decay(values: Array, widths: Sequence[float], slack: Slack) -> Decay:
    noise = is_noise(values)
    slacks = [slack.beside(*values[at : at + 2], is_noise=noise) for at in range(len(values) - 1)]
    return Decay(list(np.diff(values, axis=0)), widths, slacks)


def _is_tail(values: Array, decay: Decay, order: float) -> bool:
    """Return whether values settle as the far tail of a field does, which coarse meshes miss."""
    values = values[:, values.any(axis=0)]
    if not values[0].any():  # the coarsest mesh did not reach so far
        return True
    ratios = values[1:] / values[:-1]
    if not (ratios.real > 0).all():  # its error was larger than itself
        return not decay.steps(order)[-1].offenders
    exponents = Decay(list(np.log(np.abs(ratios))), decay.widths, [0] * len(ratios))
    return exponents.holds(order)


def _explained(
    ladder: Ladder, runs: Sequence[Run], values: Array, decay: Decay, order: float
) -> Comparison:
    steps = decay.steps(order)
    by_level = dict(enumerate(steps, start=2))
    failed = [level for level, step in by_level.items() if step.offenders]
    watched = failed[0] if failed else len(runs) - 1
    point = int(np.abs(decay.terms[watched - 1]).argmax())
    sizes = decay.sizes

    rows = [
        ["G1", ladder.size(runs[0]), "", "", "", ""],
        ["G2", ladder.size(runs[1]), f"{sizes[0]:.4g}", "", "", ""],
    ]
    for level, step in by_level.items():
        estimate = _richardson(values[:, point], decay.widths, level, step.order)
        bounds = f"{step.size:.4g}", f"{step.allowed:.4g}"
        rows.append(
            [f"G{level + 1}", ladder.size(runs[level]), *bounds, order_cell(step), estimate]
        )
    columns = ["difference", "allowed", "order", f"Richardson at P{point + 1}"]
    meshes = Table(
        "Largest difference from the mesh before",
        ["mesh", ", ".join(ladder.arguments), *columns],
        rows,
        marked=[(level, 2) for level in failed],
    )
    lines: dict[str, Sequence[tuple[float, float]]] = {
        "difference": [(decay.widths[at], size) for at, size in enumerate(sizes, 1) if size],
        "allowed": [(decay.widths[at], s.allowed) for at, s in by_level.items() if s.allowed],
    }
    cells = [(offender, level) for level in failed for offender in by_level[level].offenders]
    if failed:
        step = by_level[watched]
        cells.insert(0, (point, watched))
        text = (
            f"P{point + 1} moves by {step.size:.4g} from G{watched} to "
            f"{ladder.mesh(runs, watched)}. The refinement before moved no point by more than "
            f"{sizes[watched - 2]:.4g}, so at most {step.allowed:.4g} is allowed (order "
            f"{step.least_order:.3g}, with a slack of {decay.slacks[watched - 1]:.3g})."
        )
        if decay.is_erratic(order):
            text += (
                " Over the whole ladder the differences do shrink fast enough, but unevenly. "
                "That need not be a fault: a point between the nodes, a kink, adaptive steps "
                "or a solver's own error all do it. Compare at nodes that the meshes share, "
                "or give an `abs` that covers it."
            )
    else:
        text = passed(steps)
    plot = Plot("Convergence", lines, x_label="relative mesh width", y_label="difference", log=True)
    remarks = [_UNCHANGED] if not sizes[-1] and any(step.order for step in steps) else []
    exhibits = meshes, ladder.table(runs, values, cells), plot
    return Converged(
        not failed,
        text,
        residual=residual(steps),
        exhibits=exhibits,
        orders=observed(steps),
        remarks=remarks,
    )


def _richardson(values: Array, widths: Sequence[float], level: int, order: float | None) -> str:
    """The limit that this mesh and the one before point to, at the observed order."""
    if order is None or order < 0.05:
        return "-"
    gain = (widths[level - 1] / widths[level]) ** order - 1
    return f"{values[level] + (values[level] - values[level - 1]) / gain:.8g}"

"""Chan and Tse's relation MR_PDE, exactly as they print it."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from morph import Comparison, Relation, Run, UsageError
from morph.exhibits import Plot
from morph.extend import Cost
from morph.extend.text import plural
from morph.numerics._meshes import Ladder, at_least

_MOST_LISTED = 5


def converges_pointwise(
    *arguments: str,
    levels: int = 5,
    factor: float = 2,
    abs: float = 0,
    view: Callable[[Any], Any] | None = None,
    refine: Callable[[Any], Any] | None = None,
) -> Relation:
    """At no point does a mesh's value lie between two finer meshes', by more than `abs`.

    Correct solvers can break this, so prefer `converges`, whose options these are.
    """
    ladder = Ladder("converges_pointwise", arguments, levels, factor, refine, view)
    slack = at_least("converges_pointwise", "abs", abs, 0)

    def expect(*runs: Run) -> Comparison:
        values = ladder.values(runs)
        if values.dtype.kind == "c":
            raise UsageError(
                "converges_pointwise() orders values, and these are complex. "
                "Use converges(), or view=numpy.real."
            )
        if (failure := ladder.unless_finite(runs, values)) is not None:
            return failure
        triples = list(itertools.combinations(range(len(runs)), 3))
        offences, deepest = [], 0.0
        with np.errstate(over="ignore"):
            for triple in triples:
                coarse, *finer = values[list(triple)]
                depth = np.minimum(coarse - np.minimum(*finer), np.maximum(*finer) - coarse)
                offences += [(int(point), triple) for point in np.flatnonzero(depth > slack)]
                deepest = max(deepest, float(depth.max()))
            distances = np.abs(values[:-1] - values[-1]).max(axis=1).tolist()
        offences.sort()
        total = plural(len(triples) * values.shape[1], "combination")
        text = f"None of {total} of a point and three meshes breaks the relation."
        if offences:
            listed = [
                f"(P{point + 1}, {', '.join(f'G{mesh + 1}' for mesh in triple)})"
                for point, triple in offences[:_MOST_LISTED]
            ]
            text = (
                f"The coarsest mesh's value lies between the two finer ones' in {len(offences):,} "
                f"of {total}: {', '.join(listed)}{', ...' * (len(offences) > len(listed))}. "
                f"It lies up to {deepest:.3g} inside, and the slack is {slack:g}."
            )
        line = [pair for pair in zip(ladder.widths(runs), distances, strict=False) if pair[1]]
        cells = [(point, mesh) for point, triple in offences for mesh in triple]
        plot = Plot(
            "Convergence",
            {"distance from the finest mesh": line},
            x_label="relative mesh width",
            y_label="distance",
            log=True,
        )
        return Comparison(
            not offences,
            text,
            residual=deepest / slack if slack else None,
            exhibits=[ladder.table(runs, values, cells), plot],
        )

    cost = Cost(copies=view is not None or refine is not None)
    return Relation("converges_pointwise", follow=ladder.follow, expect=expect, policies=[cost])

"""The relation for adaptive solvers: results settle as the tolerance is tightened."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from morph import Comparison, Relation, Run
from morph.exhibits import Table
from morph.extend import Skip
from morph.numerics._meshes import Array, Ladder
from morph.numerics._orders import Converged, OrderWatch
from morph.numerics._rate import APART, Slack, is_noise, smaller_quantities

# A global error is the sum of many local ones, so it may be this many times the tolerance.
_HEADROOM = 100
# Adaptive steps make errors erratic, so they need only fall as this power of the tolerance.
_LEAST_ORDER = 0.4
_TOO_LOOSE = (
    "values did not settle, and are so small that a tolerance may excuse it. Start from a tighter "
    "tolerance, scale them up with `view`, or give an `abs` that covers them"
)


def converges_adaptive(
    *arguments: str,
    levels: int = 5,
    factor: float = 30,
    abs: float | None = None,
    rel: float | None = None,
    view: Callable[[Any], Any] | None = None,
) -> Relation:
    """Each tighter tolerance changes the result by little, or by far less than looser ones did.

    arguments: the tolerances, such as "rtol" and "atol". Each level divides them by `factor`.
    The other options are those of `converges`.
    """
    ladder = Ladder(
        "converges_adaptive", arguments, levels, factor, lambda tolerance: tolerance / factor, view
    )
    slack = Slack("converges_adaptive", rel, abs)
    strict = attrs.evolve(slack, is_strict=True)

    def expect(*runs: Run) -> Comparison:
        values = ladder.values(runs)
        if (failure := ladder.unless_finite(runs, values)) is not None:
            return failure
        tolerances = [max(run[name] for name in arguments) for run in runs]
        unit = max(_size(values), 1)  # a tolerance may be absolute, or relative to the largest
        whole = _settled(ladder, runs, values, tolerances, slack, unit)
        for part in (values, *smaller_quantities(values, slack)) if whole else ():
            says_nothing = _HEADROOM * tolerances[-2] * unit > _size(part) / 10
            if says_nothing and not _settled(ladder, runs, part, tolerances, strict, _size(part)):
                raise Skip(_TOO_LOOSE)
            if not (found := _settled(ladder, runs, part, tolerances, slack, unit)):
                return attrs.evolve(found, explanation=f"{found.explanation} {APART}")
        return whole

    watch = OrderWatch(_LEAST_ORDER, ", ".join(arguments))
    return Relation("converges_adaptive", follow=ladder.follow, expect=expect, policies=[watch])


def _size(values: Array) -> float:
    """Return the size of a result. One that has blown up does not count."""
    return float(np.abs(values).max(axis=1).min())


def _settled(
    ladder: Ladder,
    runs: Sequence[Run],
    values: Array,
    tolerances: Sequence[float],
    slack: Slack,
    unit: float,
) -> Comparison:
    """Judge the changes, with each tolerance taken as a share of `unit`."""
    changes = np.abs(np.diff(values, axis=0)).max(axis=1).tolist()
    floor, factor = slack.beside(*values, is_noise=is_noise(values)), ladder.factor
    rows = [[ladder.size(runs[0]), "", ""], [ladder.size(runs[1]), f"{changes[0]:.4g}", ""]]
    shares = []
    for at in range(1, len(changes)):
        shrunk = max(changes[j] * factor ** (_LEAST_ORDER * (j - at)) for j in range(at))
        allowed = max(_HEADROOM * tolerances[at] * unit, shrunk) + floor
        rows.append([ladder.size(runs[at + 1]), f"{changes[at]:.4g}", f"{allowed:.4g}"])
        shares.append(changes[at] / allowed if allowed else changes[at] and math.inf)
    marked = [(at + 2, 1) for at, share in enumerate(shares) if share > 1]
    columns = [", ".join(ladder.arguments), "difference", "allowed"]
    table = Table("Largest difference from the tolerance before", columns, rows, marked=marked)
    text = "The result settles as the tolerance is tightened."
    if marked:
        tolerance, change, most = rows[marked[0][0]]
        text = f"At {columns[0]} = {tolerance} the result still moves by {change}, over {most}."
    clear = [(at, change) for at, change in enumerate(changes) if change > floor]
    orders = [
        math.log(clear[0][1] / change, factor) / (at - clear[0][0]) for at, change in clear[1:]
    ]
    return Converged(not marked, text, residual=max(shares), exhibits=[table], orders=orders)

"""Relations that sympy derives: false alarms on library functions, and faults found.

Each function is checked on all floats of its domain up to 1e15, and again up to 10. Then it is
given two faults that no symmetry survives. A function's relations need not see either of them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import _harness
import sympy
from hypothesis import strategies as st
from scipy import special

import morph
from morph import symbolic

x, y = sympy.symbols("x y")
a, b = sympy.symbols("a b", positive=True)

ALL, POSITIVE, OPEN_UNIT = (-1e15, 1e15), (5e-324, 1e15), (-1 + 2**-53, 1 - 2**-53)
# The math module raises where a result overflows, which ends those functions' domains.
FINITE_EXP = (-709, 709)

FUNCTIONS: list[tuple[Callable[..., Any], Any, tuple[float, float]]] = [
    (math.sin, sympy.sin(x), ALL),
    (math.cos, sympy.cos(x), ALL),
    (math.tan, sympy.tan(x), ALL),
    (math.atan, sympy.atan(x), ALL),
    (math.asin, sympy.asin(x), (-1, 1)),
    (math.acos, sympy.acos(x), (-1, 1)),
    (math.exp, sympy.exp(x), (-1e15, 709)),
    (math.expm1, sympy.exp(x) - 1, (-1e15, 709)),
    (math.log, sympy.log(x), POSITIVE),
    (math.log1p, sympy.log(1 + x), (OPEN_UNIT[0], 1e15)),
    (math.sqrt, sympy.sqrt(x), (0, 1e15)),
    (math.sinh, sympy.sinh(x), FINITE_EXP),
    (math.cosh, sympy.cosh(x), FINITE_EXP),
    (math.tanh, sympy.tanh(x), ALL),
    (math.asinh, sympy.asinh(x), ALL),
    (math.acosh, sympy.acosh(x), (1, 1e15)),
    (math.atanh, sympy.atanh(x), OPEN_UNIT),
    (math.erf, sympy.erf(x), ALL),
    (math.erfc, sympy.erfc(x), ALL),
    (math.hypot, sympy.sqrt(x**2 + y**2), ALL),
    (special.j0, sympy.besselj(0, x), ALL),
    (special.j1, sympy.besselj(1, x), ALL),
    (special.i0, sympy.besseli(0, x), ALL),
    (special.erfi, sympy.erfi(x), ALL),
    (special.erfinv, sympy.erfinv(x), OPEN_UNIT),
    (special.expit, 1 / (1 + sympy.exp(-x)), ALL),
    (special.logit, sympy.log(x / (1 - x)), (5e-324, OPEN_UNIT[1])),
    (special.ndtr, (1 + sympy.erf(x / sympy.sqrt(2))) / 2, ALL),
    (special.dawsn, sympy.sqrt(sympy.pi) / 2 * sympy.exp(-(x**2)) * sympy.erfi(x), ALL),
    (special.sinc, sympy.sinc(sympy.pi * x), ALL),
    (special.sindg, sympy.sin(sympy.pi * x / 180), ALL),
    (special.cosm1, sympy.cos(x) - 1, ALL),
    (special.beta, sympy.beta(a, b), POSITIVE),
]
QUICK = FUNCTIONS[:2] + FUNCTIONS[2::4]


def as_subject(function: Callable[..., Any], names: list[str], error: Any = None) -> Any:
    def subject(**inputs: float) -> float:
        first, *others = (inputs[name] for name in names)
        value = float(function(first, *others))
        return value if error is None else value + error(first)

    return subject


def main() -> None:
    flags = _harness.parser(__doc__).parse_args()
    engine = morph.Engine(seed=flags.seed, max_examples=100 if flags.quick else 1000)
    hunter = morph.Engine(seed=flags.seed, shrink_calls=1)
    faults = [lambda v: 1e-9 * (math.cos(v) + math.sin(v / 3)), lambda v: 0.1 * (0.3 < v < 0.9)]
    rows, alarms = [], []
    for function, expression, (low, high) in QUICK if flags.quick else FUNCTIONS:
        relations, names = symbolic.derive(expression), sorted(map(str, expression.free_symbols))
        wide = dict.fromkeys(names, st.floats(low, high))
        near = dict.fromkeys(names, st.floats(max(low, -10), min(high, 10)))
        subject = as_subject(function, names)
        reports = [engine.check(subject, relations, **sources) for sources in (wide, near)]
        verdicts = [verdict for report in reports for verdict in report.values()]
        failed = [verdict for verdict in verdicts if not verdict.ok]
        alarms += [f"{function.__name__}: {verdict}" for verdict in failed]
        found = [hunter.check(as_subject(function, names, f), relations, **near) for f in faults]
        counts = sum(v.trials for v in verdicts), sum(v.skipped for v in verdicts), len(failed)
        rows.append([function.__name__, len(relations), *counts, *(not r.ok for r in found)])
    columns = ["function", "relations", "trials", "skipped", "alarms", "finds 1e-9", "finds bump"]
    _harness.table(columns, rows)
    for alarm in alarms:
        print(alarm, end="\n\n")
    tilted = as_subject(math.sin, ["x"], lambda v: 1e-9 * math.cos(v))
    report = hunter.check(tilted, symbolic.derive(sympy.sin(x)), x=st.floats(*ALL))
    totals = {column: sum(row[at] for row in rows) for at, column in enumerate(columns) if at}
    _harness.figures({"functions": len(rows), **totals, "finds tilted sine": not report.ok})


if __name__ == "__main__":
    main()

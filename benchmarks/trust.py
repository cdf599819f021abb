"""Count missed faults, and false alarms on correct numeric libraries.

A miss is a pass, with a remark or without, of a fault that a relation catches with every skip and
excuse off, or of one that was written to hide behind a tolerance.
"""

from __future__ import annotations

import math
import statistics
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from fractions import Fraction
from itertools import islice
from typing import Any

import _trust_kinds
import _trust_subjects as subjects
import numpy as np
from _harness import faulty_versions, figures, parser, table
from hypothesis import strategies as st
from scipy import fft, integrate, signal, special, stats

import morph
from morph import relations as r
from morph.extend import Skip, call

Function = Callable[..., Any]

ROUND = st.integers(-12, 110).map(lambda n: n / 2) | st.sampled_from([0.0, 10.0, -10.0, 50.0])
NUMBER = ROUND | st.floats(-100, 100, allow_subnormal=False)
REALS = {"xs": st.lists(NUMBER, min_size=2, max_size=7)}
WHOLE = {"xs": st.lists(st.integers(-9, 9), min_size=2, max_size=7)}
PAIRS = {"xs": st.lists(st.integers(-9, 9), min_size=3, max_size=3)}
ONE = {"x": NUMBER}

PERMUTE, REVERSE, SHIFT = r.permute("xs"), r.reverse("xs"), r.shift("xs")
SCALE, SCALE_0, SCALE_2 = r.scale("xs"), r.scale("xs", degree=0), r.scale("xs", degree=2)
EVEN, ODD = r.negate("xs"), r.negate("xs", output="alike")
MOVES, MAP = r.shift("xs", output="alike"), r.permute("xs", output="alike")
BATCH, ADDITIVE = r.batch("xs"), r.additive("xs")

# Each is also matched against its version without a fault.
SEEDED: dict[str, dict[str, tuple[Any, list[morph.Relation]]]] = {
    "discrete": {
        "count_even": (WHOLE, [PERMUTE, EVEN]),
        "longest_run": (WHOLE, [REVERSE, SHIFT]),
        "second_largest": (WHOLE, [PERMUTE, MOVES]),
        "inversions": (WHOLE, [SHIFT, SCALE_0]),
        "tally": (WHOLE, [PERMUTE]),
        "total_variation": (WHOLE, [REVERSE, SCALE]),
    },
    "numeric": {
        "mean": (REALS, [PERMUTE, MOVES]),
        "variance": (REALS, [SHIFT, SCALE_2]),
        "median": (REALS, [ODD, MOVES]),
        "trapezoid": (REALS, [REVERSE, SCALE]),
        "log_sum_exp": (REALS, [PERMUTE, MOVES]),
        "midrange": (REALS, [PERMUTE, ODD]),
        "horner": (REALS, [SCALE, ODD]),
    },
    "mixed magnitudes": {
        "stamped_minimum": (REALS, [PERMUTE]),
        "stamped_spread": (REALS, [SHIFT]),
        "bytes_and_share": (REALS, [PERMUTE]),
        "charge_and_mass": (REALS, [PERMUTE]),
        "moments": (REALS, [PERMUTE]),
        "ledger": (REALS, [PERMUTE]),
    },
    "boundaries": {
        "shipping": (ONE, []),
        "ceiling": (ONE, []),
        "half_away": (ONE, [r.negate("x", output="alike")]),
        "tax": (ONE, []),
        "grade": (ONE, []),
        "buckets": (REALS, [PERMUTE]),
        "within": (REALS, [EVEN]),
    },
    "lengths": {
        "doubled": (WHOLE, [BATCH, MAP]),
        "in_chunks": (WHOLE, [BATCH, MAP]),
        "clipped": (WHOLE, [BATCH, MAP]),
        "differences": (PAIRS, [ADDITIVE, SHIFT]),
        "running_total": (PAIRS, [ADDITIVE, SCALE]),
        "positives": (WHOLE, [r.repeat("xs", output="alike")]),
    },
}

WIDE = st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=12)
POSITIVE = st.lists(st.floats(1e-9, 1e12), min_size=2, max_size=12)
COUNTS = st.lists(st.integers(-(10**6), 10**6), min_size=2, max_size=12)
NARROW = st.lists(st.floats(-1e4, 1e4, width=32), min_size=2, max_size=12).map(np.float32)
# Moments of numbers that are all but equal are undefined, as scipy warns.
SPREAD = WIDE.filter(lambda xs: np.ptp(xs) > 1e-6 * max(1, np.abs(xs).max()))

CORRECT: dict[str, tuple[Function, Any, list[morph.Relation]]] = {
    "np.sum": (np.sum, WIDE, [PERMUTE, SCALE, r.matches(lambda xs: math.fsum(xs))]),
    "np.mean": (np.mean, WIDE, [PERMUTE, MOVES, ODD]),
    "np.mean, float32": (np.mean, NARROW, [PERMUTE, MOVES]),
    "np.std, float32": (np.std, NARROW, [PERMUTE, SHIFT]),
    "np.var": (np.var, WIDE, [PERMUTE, SHIFT, SCALE_2]),
    "np.std": (np.std, WIDE, [SHIFT, r.matches(lambda xs: statistics.pstdev(xs))]),
    "np.std, integers": (np.std, COUNTS, [PERMUTE, SHIFT, SCALE]),
    "np.median": (np.median, WIDE, [MOVES, ODD]),
    "np.percentile": (lambda xs: np.percentile(xs, [10, 50, 75]), WIDE, [MOVES, SCALE]),
    "np.ptp": (np.ptp, WIDE, [SHIFT, EVEN]),
    "np.prod": (np.prod, WIDE, [PERMUTE, REVERSE]),
    "np.cumsum": (np.cumsum, WIDE, [SCALE, ODD]),
    "np.diff": (np.diff, WIDE, [SHIFT, SCALE]),
    "np.gradient": (np.gradient, WIDE, [SHIFT, ODD]),
    "np.sort": (np.sort, WIDE, [PERMUTE, MOVES]),
    "np.argmax": (np.argmax, WIDE, [SHIFT, SCALE_0]),
    "np.linalg.norm": (np.linalg.norm, WIDE, [PERMUTE, SCALE]),
    "np.convolve": (lambda xs: np.convolve(xs, [1, -2, 1], "valid"), COUNTS, [SCALE, ODD]),
    "np.polyfit": (lambda xs: np.polyfit(range(len(xs)), xs, 1)[0], WIDE, [SHIFT, SCALE]),
    "np.fft.rfft": (lambda xs: np.fft.rfft(xs)[1:], WIDE, [SHIFT, SCALE]),
    "np.cov": (np.cov, WIDE, [PERMUTE, SHIFT]),
    "np.logaddexp": (np.logaddexp.reduce, WIDE, [PERMUTE, MOVES]),
    "stats.skew": (stats.skew, SPREAD, [PERMUTE, SHIFT, ODD]),
    "stats.kurtosis": (stats.kurtosis, SPREAD, [PERMUTE, SHIFT, SCALE_0]),
    "stats.zscore": (stats.zscore, SPREAD, [MAP, SHIFT]),
    "stats.sem": (stats.sem, WIDE, [PERMUTE, SHIFT]),
    "stats.iqr": (stats.iqr, WIDE, [SHIFT, EVEN]),
    "stats.gmean": (stats.gmean, POSITIVE, [PERMUTE, SCALE]),
    "stats.hmean": (stats.hmean, POSITIVE, [PERMUTE, SCALE]),
    "stats.entropy": (stats.entropy, POSITIVE, [PERMUTE, SCALE_0]),
    "stats.rankdata": (stats.rankdata, WIDE, [MAP, SHIFT]),
    "stats.trim_mean": (lambda xs: stats.trim_mean(xs, 0.2), WIDE, [PERMUTE, MOVES]),
    "stats.median_abs_deviation": (stats.median_abs_deviation, WIDE, [SHIFT, SCALE]),
    "special.logsumexp": (special.logsumexp, WIDE, [PERMUTE, MOVES]),
    "special.softmax": (special.softmax, WIDE, [MAP, SHIFT]),
    "special.erf": (special.erf, WIDE, [ODD, BATCH]),
    "fft.dct": (fft.dct, WIDE, [SCALE, r.round_trip("xs", lambda ys: list(fft.idct(ys)))]),
    "signal.detrend": (signal.detrend, WIDE, [SHIFT, SCALE]),
    "integrate.trapezoid": (integrate.trapezoid, WIDE, [REVERSE, SCALE]),
    "sum": (sum, WIDE, [PERMUTE, SCALE]),
    "math.hypot": (lambda xs: math.hypot(*xs), WIDE, [PERMUTE, SCALE]),
    "math.gcd": (lambda xs: math.gcd(*xs), COUNTS, [PERMUTE, SCALE]),
    "statistics.fmean": (statistics.fmean, WIDE, [MOVES, SCALE]),
    "statistics.variance": (statistics.variance, WIDE, [SHIFT, SCALE_2]),
    "statistics.median": (statistics.median, COUNTS, [MOVES, ODD]),
    "statistics.quantiles": (statistics.quantiles, WIDE, [MOVES, SCALE]),
    "statistics.geometric_mean": (statistics.geometric_mean, POSITIVE, [PERMUTE, SCALE]),
}


def strict(relation: morph.Relation, right: Function) -> morph.Relation:
    """Return the relation with no excuse, and with no skip that the right function does not get."""

    def follow(*sources: morph.Run, **drawn: Any) -> Any:
        try:
            return call(relation, "follow", sources, drawn)
        except Skip:
            proper = [morph.Run(run.case, right(**run.inputs)) for run in sources]
            call(relation, "follow", proper, drawn)
            raise RuntimeError("the subject's answer caused a skip") from None

    def expect(*runs: morph.Run, **drawn: Any) -> Any:
        try:
            return call(relation, "expect", runs, drawn)
        except Skip:
            return False

    return relation.but(follow=follow, expect=expect, policies=[])


def seeded_faults(seed: int, most: int) -> dict[str, Any]:
    engine = morph.Engine(seed=seed, max_examples=30, shrink_calls=0)
    rows, total = [], Counter[str]()
    for kind, group in SEEDED.items():
        counts = Counter[str]()
        for name, (sources, own) in group.items():
            right = getattr(subjects, name)
            relations = [*own, r.matches(right)]
            named = {relation.name: relation for relation in relations}
            for _, diff, faulty in islice(faulty_versions(right, seed), most):
                counts["faults"] += 1
                caught = engine.check(faulty, [strict(one, right) for one in relations], **sources)
                shipped = engine.check(faulty, relations, **sources)
                for verdict in (shipped[key] for key in caught if caught[key].witness is not None):
                    counts["caught"] += 1
                    if verdict.ok and _holds_exactly(
                        engine, faulty, named[verdict.relation], right, sources
                    ):
                        counts["no_fault"] += 1
                    elif verdict.ok:
                        counts["missed"] += 1
                        print(f"missed: {verdict}\n{diff}")
        columns = ["faults", "caught", "no_fault", "missed"]
        rows.append([kind, len(group), *(counts[column] for column in columns)])
        total += counts
    table(["kind", "subjects", "faults", "strict catches", "true in fractions", "missed"], rows)
    return {"subjects": sum(map(len, SEEDED.values())), **{one: total[one] for one in columns}}


def _holds_exactly(
    engine: morph.Engine, faulty: Function, relation: morph.Relation, right: Function, sources: Any
) -> bool:
    """Return whether a strict relation holds in fractions, so that it caught only rounding."""

    def exact(value: Any) -> Any:
        return list(map(Fraction, value)) if isinstance(value, list) else Fraction(value)

    fractions = {name: source.map(exact) for name, source in sources.items()}
    return engine.check(faulty, strict(relation, right), **fractions).ok


def hidden_faults(seed: int, stride: int) -> dict[str, Any]:
    """Check faults that a tolerance or an excuse could hide, and their right twins."""
    engine = morph.Engine(seed=seed, max_examples=50, shrink_calls=0)
    kinds: dict[str, Counter[str]] = defaultdict(Counter)
    for case in islice(_trust_kinds.cases(), 0, None, stride):
        wrong = engine.check(case.wrong, case.relation, **case.sources)
        right = engine.check(case.right, case.relation, **case.sources)
        kinds[case.kind].update(
            hidden=1, hidden_missed=int(wrong.ok), twin_alarms=int(not right.ok)
        )
        if wrong.ok or not right.ok:
            print(f"{case.kind}, {case.name}:\n{wrong if wrong.ok else right}")
    columns = ["hidden", "hidden_missed", "twin_alarms"]
    rows = [[kind, *(counts[column] for column in columns)] for kind, counts in kinds.items()]
    table(["kind", "faults", "missed", "alarms on the right twin"], rows)
    return {column: sum(counts[column] for counts in kinds.values()) for column in columns}


def false_alarms(seeds: range, examples: int) -> dict[str, Any]:
    rows, total = [], Counter[str]()
    for name, (function, source, relations) in CORRECT.items():
        counts = Counter[str]()
        for seed in seeds:
            engine = morph.Engine(seed=seed, max_examples=examples, shrink_calls=0)
            for verdict in engine.check(_of_xs(function), relations, xs=source).values():
                counts["checks"] += 1
                counts["false_alarms"] += not verdict.ok
                counts["remarked_passes"] += verdict.ok and bool(verdict.remarks)
                if not verdict.ok:
                    print(f"false alarm: {name}, seed {seed}\n{verdict}")
        columns = ["checks", "false_alarms", "remarked_passes"]
        rows.append([name, *(counts[column] for column in columns)])
        total += counts
    table(["function", "checks", "false alarms", "passes with a remark"], rows)
    return {"functions": len(CORRECT), **{column: total[column] for column in columns}}


def _of_xs(function: Function) -> Function:
    return lambda xs: function(xs)


def rounding_cost() -> float:
    """Return how many times as long a failed trial of 10,000 floats takes with the check."""
    source = morph.each([np.random.default_rng(0).normal(size=10_000)])
    engine = morph.Engine(seed=0, max_examples=1, shrink_calls=0)
    seconds = []
    for relation in (REVERSE, REVERSE, REVERSE.but(policies=[])):
        started = time.process_time()
        engine.check(lambda xs: np.cumsum(xs), relation, xs=source)
        seconds.append(time.process_time() - started)
    return seconds[1] / seconds[2]


def main() -> None:
    flags = parser(__doc__).parse_args()
    warnings.simplefilter("ignore")
    seeds = range(flags.seed * 10, flags.seed * 10 + (1 if flags.quick else 10))
    found = seeded_faults(flags.seed, 2 if flags.quick else 16)
    found |= hidden_faults(flags.seed, 5 if flags.quick else 1)
    found |= false_alarms(seeds, 15 if flags.quick else 100)
    figures({**found, "rounding_cost": round(rounding_cost(), 1)})


if __name__ == "__main__":
    main()

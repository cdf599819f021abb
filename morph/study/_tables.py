"""A study's result as tables, for the core's reporters."""

from __future__ import annotations

import itertools
import statistics
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from morph._base.errors import require
from morph._values.comparison import Comparison
from morph._values.describe import plural
from morph.exhibits import Code, Exhibit, Table

if TYPE_CHECKING:
    from morph.study._result import Result

_PAPER_GROUPS = ["L1 L2 L3", "L4 L5 L6", "L1 L4", "L2 L5", "L3 L6"]
_MOST_DIFFS = 20


def summary(result: Result) -> Comparison:
    faults, survivors = len(result.faults), result.survivors
    lines = [
        f"{result._subject}: {faults - len(survivors)} of {plural(faults, 'fault')} caught by "
        f"{plural(len(result._tests), 'test')}, in {plural(result._runs, 'run')}.",
        *([f"These catch them all: {', '.join(result.subset)}."] if result.subset else []),
        *result._notes,
    ]
    exhibits: list[Exhibit] = [_oracles(result), _cleaning(result)]
    exhibits += [*_lengths(result), *_significance(result), *_levels(result)]
    if survivors:
        diffs = "\n".join(fault.diff or fault.name for fault in survivors[:_MOST_DIFFS])
        more = f" (the first {_MOST_DIFFS})" if len(survivors) > _MOST_DIFFS else ""
        exhibits.append(Code(f"Surviving faults{more}", diffs))
    return Comparison(not survivors, "\n".join(lines), exhibits=exhibits)


def _oracles(result: Result) -> Table:
    scores, detected, cost, efficiency = (
        result.scores,
        result.detected,
        result.cost,
        result.efficiency,
    )
    positions = result._positions()
    columns = ["oracle", "score", "by crash", "F", "C", "ξ"]
    rows = []
    for name in sorted(scores, key=lambda name: (-scores[name], -detected[name])):
        at = result.oracles.index(name)
        seen = {fault for (fault, _), row in result._rows.items() if isinstance(row[at], int)}
        crashed = scores[name] - len(seen) / len(result.faults)
        rows.append([name, f"{scores[name]:.0%}", f"{abs(crashed):.0%}"])
        rows[-1] += [f"{detected[name]:.2f}", f"{cost[name]:.1f}", f"{efficiency[name]:.3g}"]
        if result._has_positions:
            rows[-1].append(f"{statistics.fmean(positions[name]):.1f}" if positions[name] else "-")
    title = "Per oracle (F faults detected per test, at cost C; ξ = F / C)"
    return Table(title, [*columns, *["first at"] * result._has_positions], rows)


def _cleaning(result: Result) -> Table:
    faults = len(result.faults) - len({fault for fault, _ in result._clean})
    tests = len(result._tests) - len(result._counts())
    counts = {"unobserved faults": f"{faults:,}", "tests that detect no fault": f"{tests:,}"}
    rows = [[step, counts.get(step, ""), f"{rows:,}"] for step, rows in result.cleaning.items()]
    return Table("Cleaning the table", ["step", "count", "rows"], rows)


def by_length(result: Result, most_bands: int = 5) -> dict[str, list[float]]:
    """Mean F per oracle for bands of test length, over all tests, useless ones too."""
    lengths = sorted({test.length for test in result._tests if test.length is not None})
    width, counts = -(-len(lengths) // most_bands), result._counts()
    bands = {}
    for start in range(0, len(lengths) if len(lengths) > 1 else 0, width or 1):
        band = lengths[start : start + width]
        tests = [at for at, test in enumerate(result._tests) if test.length in band]
        label = str(band[0]) if len(band) == 1 else f"{band[0]}-{band[-1]}"
        bands[label] = [
            sum(counts[test][at] for test in tests if test in counts) / len(tests)
            for at in range(len(result.oracles))
        ]
    return bands


def _lengths(result: Result) -> Iterator[Table]:
    if bands := by_length(result):
        rows = [
            [name, *(f"{means[at]:.2f}" for means in bands.values())]
            for at, name in enumerate(result.oracles)
        ]
        yield Table("F by length of test, over all tests", ["oracle", *bands], rows)


def _groups(result: Result) -> list[Sequence[str]]:
    papers = [group.split() for group in _PAPER_GROUPS]
    if known := [group for group in papers if set(group) <= set(result.oracles)]:
        pairs = (itertools.combinations(group, 2) for group in known if len(group) > 2)
        return [*known, *itertools.chain(*pairs)]
    ranked = sorted(result.oracles, key=result.detected.__getitem__, reverse=True)
    return [*[ranked] * (len(ranked) > 2), *itertools.pairwise(ranked)]


def _significance(result: Result) -> Iterator[Table]:
    stats = require("scipy.stats", extra="study")
    detected = result._per_test("detected")
    rows = []
    for group in _groups(result):
        samples = [detected[name] for name in group]
        name, test = (
            ("Friedman", stats.friedmanchisquare) if group[2:] else ("Wilcoxon", stats.wilcoxon)
        )
        label = "all" if len(group) > 3 else " / ".join(group)
        if all(sample == samples[0] for sample in samples):
            rows.append([label, name, "-", "no difference"])
            continue
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that a sample is small, which its p-value shows
            found = test(*samples)
        rows.append([label, name, f"{found.statistic:.1f}", f"{found.pvalue:.2g}"])
    if rows:
        yield Table("Do the oracles differ in F?", ["oracles", "test", "statistic", "p"], rows)


def _levels(result: Result) -> Iterator[Table]:
    rows = [
        [name, f"{extract * 1e3:.3g}", f"{compare * 1e3:.3g}", f"{size:,.0f}"]
        for name, (extract, compare, size) in result._levels.items()
    ]
    if rows:
        columns = ["oracle", "ms to extract", "ms to compare", "bytes stored"]
        yield Table("Time and storage per test", columns, rows)

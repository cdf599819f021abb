"""A finished study: its table of verdicts, and what follows from it."""

from __future__ import annotations

import os
import statistics
from collections.abc import Mapping
from typing import Any

import attrs

from morph._base.errors import UsageError, require
from morph._report.text import as_text
from morph._values.comparison import Comparison
from morph.study._store import STOPPED, Cell, Store

Pair = tuple[int, int]  # a fault and a test, by index


@attrs.frozen
class Fault:
    """One faulty version. `diff` is empty for a version that the user supplied."""

    name: str
    diff: str = attrs.field(default="", repr=False)


@attrs.frozen(kw_only=True)
class Test:
    length: int | None
    # By oracle: widget comparisons for a GUI oracle, calls of the subject for a relation.
    cost: list[int]


def is_crash(row: list[Cell]) -> bool:
    return any(isinstance(cell, str) for cell in row)


class Result:
    """What `Study.run` found. Print it, or let a notebook display it."""

    def __init__(self, store: Store) -> None:
        plan: Any = store.plan
        self.oracles: list[str] = [str(name) for name in plan["oracles"]]
        self.faults = [Fault(str(entry["name"]), str(entry["diff"])) for entry in plan["faults"]]
        self._subject = str(plan["subject"])
        self._notes = [str(note) for note in plan["notes"]]
        self._has_positions = bool(plan["has_positions"])
        # By oracle, per test: seconds to extract its information, to compare, and bytes stored.
        self._levels = {name: list(map(float, row)) for name, row in plan["levels"].items()}
        self._tests = [
            Test(length=entry["length"], cost=list(entry["cost"])) for entry in plan["tests"]
        ]
        # Only the rows in which some oracle saw something.
        self._rows: dict[Pair, list[Cell]] = {}
        self._runs = missing = 0
        stopped: dict[str, str] = {}  # by fault, an attempt
        for fault, planned in enumerate(plan["faults"]):
            rows = store.rows.get(planned["id"], {})
            for test in planned["tests"]:
                row = rows.get(plan["tests"][test]["id"])
                missing += row is None
                self._runs += row is not None
                if row is not None and len(row) != len(self.oracles):
                    raise ValueError("a row does not have one verdict per oracle")
                if row and str(row[0]).startswith(STOPPED):
                    stopped.setdefault(self.faults[fault].name, str(row[0]).removeprefix(STOPPED))
                elif row is not None and any(cell is not None for cell in row):
                    self._rows[fault, test] = row
        if missing:
            raise UsageError(
                f"the study {store.path} lacks {missing:,} of its runs. Run it again to resume."
            )
        for name, attempt in stopped.items():
            self._notes.append(f"Stopped, which counts as no catch: {name} tried to {attempt}.")
        self._clean = {pair: row for pair, row in self._rows.items() if not is_crash(row)}

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Result:
        """Open the latest run in a study's store. Nothing in the file is run."""
        store = Store(path)
        if store.plan is None:
            raise UsageError(f"there is no study at {path}.")
        try:
            return Result(store)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise UsageError(f"the study {path} is damaged: {error!r}.") from None

    @property
    def scores(self) -> dict[str, float]:
        """By oracle, the share of faults on which a test with it fails, crashes included."""
        return {name: len(caught) / len(self.faults) for name, caught in self._caught().items()}

    @property
    def subset(self) -> list[str]:
        """A few oracles that together catch every fault that all of them do."""
        caught, cost = self._caught(), self.cost
        wanted = left = set().union(*caught.values())
        chosen: list[str] = []
        while left:
            chosen.append(max(caught, key=lambda name: (len(caught[name] & left), -cost[name])))
            left = left - caught[chosen[-1]]
        for name in chosen[::-1]:  # later picks may have made an early one needless
            if wanted == set().union(*(caught[other] for other in chosen if other != name)):
                chosen.remove(name)
        return chosen

    @property
    def survivors(self) -> list[Fault]:
        """The faults that nothing caught. Some may change no behaviour at all."""
        caught = {fault for fault, _ in self._rows}
        return [fault for at, fault in enumerate(self.faults) if at not in caught]

    @property
    def cleaning(self) -> dict[str, int]:
        """How many rows each step of Xie & Memon's clean-up removes, in its order."""
        faults = {fault for fault, _ in self._clean}
        tests = {test for _, test in self._clean}
        crashes = self._rows.keys() - self._clean.keys()
        total = len(self.faults) * len(self._tests)
        of_seen_faults = len(faults) * len(self._tests) - sum(f in faults for f, _ in crashes)
        of_useful_tests = len(faults) * len(tests) - sum(
            fault in faults and test in tests for fault, test in crashes
        )
        return {
            "total": total,
            "crashes": len(crashes),
            "unobserved faults": total - len(crashes) - of_seen_faults,
            "tests that detect no fault": of_seen_faults - of_useful_tests,
            "tests that miss a fault": of_useful_tests - len(self._clean),
            "remaining": len(self._clean),
        }

    @property
    def detected(self) -> dict[str, float]:
        """F: by oracle, the mean number of faults that a test of the cleaned table detects."""
        return _means(self._per_test("detected"))

    @property
    def cost(self) -> dict[str, float]:
        """C: by oracle, the mean widget comparisons, or calls, of a test of the cleaned table."""
        return _means(self._per_test("cost"))

    @property
    def efficiency(self) -> dict[str, float]:
        """ξ: by oracle, the mean of a test's F / C."""
        return _means(self._per_test("efficiency"))

    def to_pandas(self) -> Any:
        """One row per (fault, test) in which something was seen, and a column per oracle.

        A cell is `None`, "crash", "hang", or the step at which the oracle first saw a difference.
        """
        pandas = require("pandas", extra="study")
        rows = [
            [self.faults[fault].name, test, self._tests[test].length, *row]
            for (fault, test), row in self._rows.items()
        ]
        return pandas.DataFrame(
            rows, columns=["fault", "test", "length", *self.oracles], dtype=object
        )

    def plot(self) -> Any:
        """A matplotlib figure: box plots of F, ξ and first detection, and histograms of F."""
        from morph.study._plots import figure

        return figure(self)

    def __repr__(self) -> str:
        return as_text(self._as_comparison())

    def _repr_html_(self) -> str:
        return self._as_comparison()._repr_html_()

    def _as_comparison(self) -> Comparison:
        from morph.study._tables import summary

        return summary(self)

    def _caught(self) -> dict[str, set[int]]:
        return {
            name: {fault for (fault, _), row in self._rows.items() if row[at] is not None}
            for at, name in enumerate(self.oracles)
        }

    def _counts(self) -> dict[int, list[int]]:
        """By test of the cleaned table, how many faults each oracle detects."""
        counts: dict[int, list[int]] = {}
        for (_, test), row in self._clean.items():
            before = counts.get(test, [0] * len(row))
            counts[test] = [n + (cell is not None) for n, cell in zip(before, row, strict=True)]
        return dict(sorted(counts.items()))

    def _per_test(self, measure: str) -> dict[str, list[float]]:
        # If nothing was detected the cleaned table is empty, and tests still have a cost.
        counts = self._counts() or dict.fromkeys(range(len(self._tests)), [0] * len(self.oracles))
        values: dict[str, list[float]] = {name: [] for name in self.oracles}
        for test, row in counts.items():
            for name, found, cost in zip(self.oracles, row, self._tests[test].cost, strict=True):
                if measure != "efficiency":
                    values[name].append(found if measure == "detected" else cost)
                elif cost:
                    values[name].append(found / cost)
        return values

    def _positions(self) -> dict[str, list[int]]:
        return {
            name: [cell for row in self._clean.values() if isinstance(cell := row[at], int)]
            for at, name in enumerate(self.oracles)
        }


def _means(values: Mapping[str, list[float]]) -> dict[str, float]:
    return {name: statistics.fmean(column or [0]) for name, column in values.items()}

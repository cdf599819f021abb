"""The papers' box plots and histograms."""

from __future__ import annotations

import functools
import io
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from morph._base.errors import require
from morph.study._tables import by_length

if TYPE_CHECKING:
    from morph.study._result import Result

_PER_ROW = 3


def figure(result: Result) -> Any:
    names = result.oracles
    histogram_rows = -(-len(names) // _PER_ROW)
    page = require("matplotlib.figure", extra="study").Figure(
        figsize=(10, 6 + 1.7 * histogram_rows), layout="constrained"
    )
    upper, lower = page.subfigures(2, height_ratios=[6, 1.7 * histogram_rows])
    detected, bands = result._per_test("detected"), by_length(result, most_bands=20)
    boxes: dict[str, Mapping[str, Sequence[float]]] = {
        "F: faults detected per test": detected,
        "ξ: faults detected per unit of cost": result._per_test("efficiency"),
    }
    if result._has_positions:
        boxes["Event of first detection"] = result._positions()
    count = len(boxes) + bool(bands)
    panels = (upper.add_subplot(-(-count // 2), 2, at + 1) for at in range(count))
    for title, values in boxes.items():
        _boxes(next(panels), title, values)
    if bands:
        axes = next(panels)
        lines = axes.plot(list(bands), list(bands.values()), marker=".")
        axes.set(title="Mean F by length of test")
        axes.tick_params(axis="x", labelsize="small")
        axes.legend(lines, map(_label, names), fontsize="small", loc=(1.02, 0))
    grid = lower.subplots(histogram_rows, _PER_ROW, sharex=True, sharey=True, squeeze=False).flat
    edges = [n - 0.5 for n in range(int(max(map(max, detected.values()))) + 2)]
    for name, axes in zip(names, grid, strict=False):
        axes.hist(detected[name], bins=edges)
        axes.set_title(_label(name), fontsize="medium")
    for axes in grid:
        axes.set_visible(False)
    lower.supxlabel("F", fontsize="medium")
    lower.supylabel("tests", fontsize="medium")
    page._repr_png_ = functools.partial(_png, page)  # so that it shows without pyplot
    return page


def _png(page: Any) -> bytes:
    file = io.BytesIO()
    page.savefig(file, format="png", dpi=72, metadata={"Software": None})
    return file.getvalue()


def _boxes(axes: Any, title: str, values: Mapping[str, Sequence[float]]) -> None:
    # As in the paper, whiskers cover 90% and a plus marks the mean.
    axes.boxplot(
        list(values.values()),
        whis=(5, 95),
        showmeans=True,
        meanprops={"marker": "+", "markeredgecolor": "black"},
        flierprops={"marker": "."},
    )
    is_long = max(map(len, values)) > 6
    slant = {"rotation": 30, "ha": "right"} if is_long else {}
    axes.set_xticks(range(1, len(values) + 1), list(map(_label, values)), **slant)
    axes.set_title(title)


def _label(name: str) -> str:
    return (name if len(name) <= 28 else f"{name[:27]}…").replace("$", r"\$")  # not mathtext

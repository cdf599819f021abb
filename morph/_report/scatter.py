"""A survey's plot: where in the input space a relation fails, and by how much."""

from __future__ import annotations

import bisect
import inspect
import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._core.survey import OWN_COLUMNS, Row, Survey, as_cell
from morph._report import markup
from morph._report.svg import INK, Axis, Canvas, number
from morph._values.copying import copied
from morph._values.describe import describe, plural, shortened
from morph._values.lambdas import label

_FEW_CATEGORIES, _MOST_CATEGORIES = 8, 30
_WORDS = re.compile(r"[^\[({\n]{0,24}")
_UNMEASURED, _CRASHED = "#dc2626", "#a855f7"


@attrs.frozen(repr=False)
class SurveyPlot:
    """Shows itself in a notebook. `svg` is the text of an SVG file."""

    x: str
    y: str
    svg: str
    caption: str

    def __repr__(self) -> str:
        return f"<{self.caption}>"

    def _repr_html_(self) -> str:
        return markup.root(markup.drawing(self.svg, self.caption))


@attrs.frozen
class _Column:
    """Each row's place along an axis, or NaN if it has none."""

    places: list[float]
    names: Sequence[str] = ()


def survey_plot(survey: Survey, x: Any, y: Any, log: bool | None) -> SurveyPlot:
    rows = survey._rows()
    if not rows:
        raise UsageError("this survey has no trial to plot. The verdict says why.")
    x, y = (_computed(survey, rows, axis) if callable(axis) else axis for axis in (x, y))
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: column for name in names if (column := _column(rows, name)) is not None}
    for name in (x, y):
        if name is not None and (not isinstance(name, str) or name not in columns):
            raise UsageError(
                f"this survey has no column {describe(name, 60)} of numbers or of up to "
                f"{_MOST_CATEGORIES} categories. Give a function of the inputs, or one of "
                f"{list(columns)}."
            )
    x, y = _choose(rows, columns, x, y)
    pairs = zip(columns[x].places, columns[y].places, rows, strict=True)
    points = [point for point in pairs if math.isfinite(point[0]) and math.isfinite(point[1])]
    across = _axis(x, [place for place, _, _ in points], columns[x].names, log)
    up = _axis(y, [place for _, place, _ in points], columns[y].names, log)
    canvas = Canvas(across, up, 320, 260)  # so that its labels stay legible on a phone
    _draw(canvas, points)
    caption = f"{y} against {x}"
    if lost := len(rows) - len(points):
        caption += f"; no finite place for {plural(lost, 'trial')}"
    if len(rows) < survey.trials:
        caption += "; a sample, in which failures and passes are thinned apart"
    return SurveyPlot(x, y, canvas.finish(zoom=1.3), caption)


def _computed(survey: Survey, rows: list[Row], function: Callable[..., Any]) -> str:
    """Give the rows a column of what a function makes of their inputs, and return its name."""
    name, wanted = shortened(label(function), 60), inspect.signature(function).parameters
    if any(row["trial"] not in survey._inputs for row in rows):
        raise UsageError(
            "this survey was loaded from a file or had over 50 MB of inputs, so it has none to "
            "give a function. Plot it by a column of to_pandas()."
        )
    name += " (function)" if name in rows[0] else ""
    for row in rows:
        inputs, _ = survey._inputs[row["trial"]]
        given = {key: copied(inputs[key]) for key in wanted if key in inputs}
        if not given:
            raise UsageError(f"{name} must name its parameters after inputs: {list(inputs)}.")
        row[name] = as_cell(function(**given))
    return name


def _column(rows: list[Row], name: str) -> _Column | None:
    cells = [row.get(name) for row in rows]
    if name == "residual":  # a trial that held exactly reports none
        is_exact = [row["status"] == "held" and row.get(name) is None for row in rows]
        cells = [0.0 if exact else cell for exact, cell in zip(is_exact, cells, strict=True)]
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return _Column([math.nan if cell is None else float(cell) for cell in cells])
    names = sorted(set(map(str, cells)))
    if len(names) > _MOST_CATEGORIES:
        return None
    return _Column([float(names.index(str(cell))) for cell in cells], names)


def _choose(
    rows: list[Row], columns: dict[str, _Column], x: str | None, y: str | None
) -> tuple[str, str]:
    """Fill in the axes that best tell failures from passes."""
    if x is not None and y is not None:
        return x, y
    sample = Random(0).sample(range(len(rows)), min(len(rows), 1000))
    failed = [rows[at]["status"] != "held" for at in sample]
    bins = {name: _bins([column.places[at] for at in sample]) for name, column in columns.items()}
    varied = [name for name in columns if name not in OWN_COLUMNS and len(set(bins[name])) > 1]
    # Numbers and words read better than the text of a list or a frame. Numbers win a tie.
    varied = [name for name in varied if all(map(_WORDS.fullmatch, columns[name].names))]
    # A few words say more than any measure of them, such as their length.
    few = [name for name in varied if 0 < len(columns[name].names) <= _FEW_CATEGORIES]
    varied = [name for name in varied if not any(name.endswith(f"({word})") for word in few)]
    varied.sort(key=lambda name: bool(columns[name].names))

    def mixing(*names: str) -> float:
        """The Gini impurity of the cells that these columns' bins make."""
        cells = list(zip(*(bins[name] for name in names), strict=True))
        sizes, failures = Counter(cells), Counter(itertools.compress(cells, failed))
        return sum(count * (1 - count / sizes[cell]) for cell, count in failures.items())

    if x is None:
        x = min((name for name in varied if name != y), key=mixing, default="trial")
    if y is None:
        residuals = zip(rows, columns.get("residual", _Column([])).places, strict=False)
        sizes = [place for row, place in residuals if row["status"] != "held"]
        is_measured = bool(sizes) and all(map(math.isfinite, sizes))
        others = (name for name in varied if name != x)
        last = "residual" if is_measured else "status" if "status" in columns else "trial"
        y = min(others, key=lambda name: mixing(x, name), default=last)
    return x, y


def _bins(places: list[float]) -> list[int]:
    finite = sorted(place for place in places if math.isfinite(place))
    edges = sorted(set(finite))
    if len(edges) > 8:
        edges = finite[:: len(finite) // 8 + 1]
    return [bisect.bisect(edges, place) if math.isfinite(place) else -1 for place in places]


def _axis(name: str, values: list[float], names: Sequence[str], log: bool | None) -> Axis:
    if log is None:
        sizes = sorted({abs(value) for value in values})
        is_spread = len(sizes) > 4 and sizes[len(sizes) * 2 // 3] < sizes[-1] / 30
        log = is_spread or name == "residual"
    title = "residual (difference / tolerance)" if name == "residual" else name
    return Axis(values, title, log=log and not names, names=names)


def _draw(canvas: Canvas, points: list[tuple[float, float, Row]]) -> None:
    from morph._report.arrays import colour

    held = [point for point in points if point[2]["status"] == "held"]
    failed = [point for point in points if point[2]["status"] != "held"]
    sizes = [size for *_, row in failed if (size := _size(row)) is not None]
    low, high = min(sizes, default=0), max(sizes, default=0)
    shades = [colour(step / 10) for step in range(11)]
    # One mark for each pixel, which is that of its worst trial.
    pixels: dict[tuple[str, bool], str] = {}
    for x, y, row in [*held, *sorted(failed, key=lambda point: _size(point[2]) or math.inf)]:
        if row["status"] != "violated":
            shade = INK if row["status"] == "held" else _CRASHED
        elif (size := _size(row)) is None:
            shade = _UNMEASURED
        else:
            shade = shades[round(10 * (size - low) / (high - low)) if high > low else 10]
        across, up = canvas.place(x, y)
        pixels[f"M{across:.0f} {up:.0f}h0", shade == INK] = shade
    # A failure's mark is the larger, so passes at its place get a ring around it.
    shared = [dot for dot, is_held in pixels if is_held and (dot, False) in pixels]
    if shared:
        rings = "".join(f"{dot}m-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0" for dot in shared)
        canvas.parts.append(f'<path d="{rings}" fill="none" stroke="{INK}" stroke-width="1.5"/>')
    for shade in dict.fromkeys(pixels.values()):
        look = 'stroke-width="4" opacity=".55"' if shade == INK else 'stroke-width="6.5"'
        path = "".join(dot for (dot, _), own in pixels.items() if own == shade)
        canvas.parts.append(f'<path d="{path}" stroke="{shade}" stroke-linecap="round" {look}/>')
    if held:
        canvas.explain(INK, "held", "•")
    if shared:
        canvas.explain(INK, "others held here", "○")
    for share in (0, 0.5, 1) if high > low else (1,) if sizes else ():
        times = number(10 ** min(low + share * (high - low), 308), 2)
        canvas.explain(colour(share), f"{times} × tolerance")
    for shade, meaning in ((_UNMEASURED, "violated"), (_CRASHED, "raised")):
        if shade in pixels.values():
            canvas.explain(shade, meaning)


def _size(row: Row) -> float | None:
    """The order of magnitude of a violation, if it has one."""
    residual = row.get("residual")
    is_measured = isinstance(residual, int | float) and 0 < residual < math.inf
    return math.log10(residual) if is_measured else None  # type: ignore[arg-type]

"""Axes and line plots as SVG, in colours that read on both light and dark pages."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Sequence
from html import escape

from morph._values.describe import harmless
from morph._values.exhibits import Plot

INK = "#7d8590"
_LINES = ("#3b82f6", "#e8710a", "#16a34a", "#c026d3", "#0891b2", "#dc2626")
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 20, 10, 36


def number(value: float, digits: int = 4) -> str:
    text = f"{value + 0.0:.{digits}g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


class Axis:
    """Places finite numbers between 0 and 1. `names` label the values 0, 1, 2 and so on."""

    def __init__(
        self, values: Sequence[float], label: str, *, log: bool, names: Sequence[str] = ()
    ) -> None:
        self.label, self.names = label, names
        self._is_log = log and any(values)
        self._is_whole = all(float(value).is_integer() for value in values)
        self._is_signed = min(values, default=1) <= 0
        sizes = sorted(abs(value) for value in values if value) or [1.0]
        # With zero or both signs, the axis is logarithmic on either side of this magnitude.
        self._floor = math.floor(math.log10(sizes[len(sizes) // 10])) - 1
        low, high = (self._scaled(pick(values, default=1.0)) for pick in (min, max))
        margin = high / 25 - low / 25 or abs(high) / 10 or 0.125
        margin = 0.125 if names else margin
        self._low, self._high = low - margin, high + margin

    def _scaled(self, value: float) -> float:
        if not self._is_log:
            return value / 4  # so that the range of any two floats is finite
        if not self._is_signed:
            return math.log10(value)
        return math.copysign(max(math.log10(abs(value)) - self._floor, 0), value) if value else 0

    def share(self, value: float) -> float:
        if self._is_log and not self._is_signed and value <= 0:
            return -1.0
        return (self._scaled(value) - self._low) / (self._high - self._low)

    def ticks(self) -> list[tuple[float, str]]:
        if self.names:
            return [
                (at, name if len(name) < 25 else f"{name[:15]}…{name[-8:]}")
                for at, name in enumerate(self.names)
            ]
        values = [value for value in self._candidates() if 0 <= self.share(value) <= 1]
        for digits in range(4, 18):
            labels = [number(value, digits) for value in values]
            if len(set(labels)) == len(labels):
                break
        stride = 2 if len(values) > 3 and max(map(len, labels)) > 7 else 1
        return list(zip(values, labels, strict=True))[::stride]

    def _candidates(self) -> list[float]:
        if not self._is_log:
            rough = max(self._high - self._low, sys.float_info.min)  # a quarter of the range
            unit = 10.0 ** math.floor(math.log10(rough))
            step = max(unit * factor for factor in (1, 2, 5) if unit * factor <= rough * 1.3)
            step = max(step, 1) if self._is_whole else step
            first = math.ceil(self._low / step * 4)
            return sorted({(first + at) * step for at in range(12)})
        span = self._high - self._low
        stride = max(math.ceil(span / 6), 1)
        if self._is_signed:
            sizes = [10.0**power for power in range(self._floor + stride, 309, stride)]
            return [*(-size for size in reversed(sizes)), 0.0, *sizes]
        factors = (1,) if span > 2.2 else (1, 2, 5) if span > 0.7 else range(1, 10)
        powers = range(math.floor(self._low), min(math.ceil(self._high), 308) + 1)
        return [
            factor * 10.0**power for power in powers if not power % stride for factor in factors
        ]


class Canvas:
    """A pair of axes to draw on, with a legend beneath."""

    def __init__(self, x: Axis, y: Axis, width: int, height: int) -> None:
        # Categories get the room that their names need, and turn upright if they would overlap.
        across, up = (6 * min(max(map(len, axis.names), default=0), 24) for axis in (x, y))
        self._is_upright = (across + 6) * len(x.names) > width - _LEFT - _RIGHT
        self._left = max(_LEFT, up + 28)
        self._bottom = _BOTTOM + (across if self._is_upright else 0)
        width += self._left - _LEFT
        height = max(height - _BOTTOM, 14 * len(y.names)) + self._bottom
        self._x, self._y, self._width, self._height = x, y, width, height
        self._legend = (_LEFT, height + 12)
        self._has_legend = False
        self.parts = list(self._grid())

    def place(self, x: float, y: float) -> tuple[float, float]:
        return self._across(x), self._up(y)

    def _across(self, x: float) -> float:
        return round(self._left + self._x.share(x) * (self._width - self._left - _RIGHT), 1)

    def _up(self, y: float) -> float:
        return round(_TOP + (1 - self._y.share(y)) * (self._height - _TOP - self._bottom), 1)

    def _grid(self) -> Iterator[str]:
        right, bottom = self._width - _RIGHT, self._height - self._bottom
        lines = f"M{self._left} {_TOP}H{right}V{bottom}H{self._left}z"
        for value, label in self._x.ticks():
            lines += f"M{self._across(value)} {_TOP}V{bottom}"
            if self._is_upright:
                turned = _text(-bottom - 5, self._across(value) + 4, label, "end")
                yield f'<g transform="rotate(-90)">{turned}</g>'
            else:
                yield _text(self._across(value), bottom + 14, label, "middle")
        for value, label in self._y.ticks():
            lines += f"M{self._left} {self._up(value)}H{right}"
            yield _text(self._left - 5, self._up(value) + 4, label, "end")
        yield f'<path d="{lines}" fill="none" stroke="{INK}" stroke-opacity=".25"/>'
        yield _text((self._left + right) / 2, self._height - 5, self._x.label, "middle")
        yield f'<g transform="rotate(-90)">{_text(-bottom / 2, 11, self._y.label, "middle")}</g>'

    def explain(self, colour: str, label: str, symbol: str = "●") -> None:
        x, y = self._legend
        length = 26 + 6 * len(label)
        if x > _LEFT and x + length > self._width:
            x, y = _LEFT, y + 15
        self.parts.append(f'<g fill="{colour}">{_text(x, y, symbol, "start")}</g>')
        self.parts.append(_text(x + 13, y, label, "start"))
        self._legend, self._has_legend = (x + length, y), True

    def finish(self, zoom: float = 1) -> str:
        """Return the picture, which is `zoom` times as large as drawn where it has the room."""
        height = self._legend[1] + 5 if self._has_legend else self._height
        size = f'width="{round(self._width * zoom)}" height="{round(height * zoom)}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
            f'viewBox="0 0 {self._width} {height}" font-family="sans-serif" font-size="11" '
            f'fill="{INK}">{"".join(self.parts)}</svg>'
        )


def _text(x: float, y: float, text: str, anchor: str) -> str:
    legal = harmless(text).replace("\ufffe", "").replace("\uffff", "")  # XML forbids these two
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(legal)}</text>'


def line_plot(plot: Plot) -> tuple[str, int]:
    """The SVG, and how many points have no place on its axes."""
    least = 0 if plot.log else -math.inf
    lines = {
        name: [(x, y) for x, y in line if least < x < math.inf and least < y < math.inf]
        for name, line in plot.lines.items()
    }
    points = [point for line in lines.values() for point in line]
    x_axis = Axis([x for x, _ in points], plot.x_label, log=plot.log)
    y_axis = Axis([y for _, y in points], plot.y_label, log=plot.log)
    canvas = Canvas(x_axis, y_axis, *((420, 250) if any(lines) else (340, 170)))
    for at, (name, line) in enumerate(lines.items()):
        colour = _LINES[at % len(_LINES)]
        places = [canvas.place(x, y) for x, y in line]
        path = " ".join(f"{x:g},{y:g}" for x, y in places)
        dashes = ' stroke-dasharray="5 3"' if at >= len(_LINES) else ""
        stroke = f'stroke="{colour}" stroke-width="1.5" stroke-linejoin="round"{dashes}'
        canvas.parts.append(f'<polyline points="{path}" fill="none" {stroke}/>')
        for x, y in places if len(places) <= 40 else ():
            canvas.parts.append(f'<circle cx="{x:g}" cy="{y:g}" r="2.5" fill="{colour}"/>')
        if name:
            canvas.explain(colour, name)
    return canvas.finish(), sum(map(len, plot.lines.values())) - len(points)

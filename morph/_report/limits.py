"""Cut exhibits down to a size that a page can carry, keeping what is marked."""

from __future__ import annotations

import io
import wave
from collections.abc import Iterable
from typing import Any

import attrs

from morph._values.describe import describe, shortened
from morph._values.exhibits import Code, Exhibit, Picture, Plot, Sound, Table, Timeline

MOST_ROWS = 100
MOST_COLUMNS = 24
_MOST_LINES = 12
_MOST_POINTS = 400
_MOST_PICTURE_BYTES = 750_000
_MOST_SOUND_BYTES = 1_000_000


def bounded(exhibit: Exhibit) -> Exhibit:
    """The exhibit with plain contents of bounded size. Its title tells of any cut."""
    exhibit = attrs.evolve(exhibit, title=_text(exhibit.title, 300))
    if isinstance(exhibit, Table):
        return _table(exhibit)
    if isinstance(exhibit, Timeline):
        return _timeline(exhibit)
    if isinstance(exhibit, Code):
        return Code(exhibit.title, _text(exhibit.text, 12_000))
    if isinstance(exhibit, Plot):
        return _plot(exhibit)
    return _picture(exhibit) if isinstance(exhibit, Picture) else _sound(exhibit)


def chosen(count: int, marked: Iterable[int], most: int) -> list[int]:
    """At most `most` indices below `count`: marked ones, their neighbours, then the first."""
    first = sorted({int(at) for at in marked if 0 <= at < count})[: most // 2]
    near = [at + step for at in first for step in (-1, -2, 1) if 0 <= at + step < count]
    return sorted(list(dict.fromkeys([*first, *near, *range(min(count, most))]))[:most])


def _text(value: Any, limit: int = 300) -> str:
    return shortened(value, limit) if isinstance(value, str) else describe(value, limit)


def _table(table: Table) -> Table:
    rows = chosen(len(table.rows), (row for row, _ in table.marked), MOST_ROWS)
    width = max([len(table.columns), *(len(table.rows[row]) for row in rows)])
    columns = chosen(width, (column for _, column in table.marked), MOST_COLUMNS)
    title = table.title
    for kept, count, noun in ((rows, len(table.rows), "rows"), (columns, width, "columns")):
        title += f" ({len(kept)} of {count:,} {noun})" if len(kept) < count else ""

    def cells(row: Any) -> list[str]:
        return [_text(row[at]) if at < len(row) else "" for at in columns]

    row_at, column_at = ({old: new for new, old in enumerate(kept)} for kept in (rows, columns))
    marked = [(row_at[r], column_at[c]) for r, c in table.marked if r in row_at and c in column_at]
    return Table(title, cells(table.columns), [cells(table.rows[at]) for at in rows], marked=marked)


def _timeline(timeline: Timeline) -> Timeline | Table:
    count, marked = len(timeline.steps), set(timeline.marked)
    kept = chosen(count, marked, MOST_ROWS)
    steps = [_text(timeline.steps[at]) for at in kept]
    places = [place for place, at in enumerate(kept) if at in marked]
    if len(kept) == count:
        return Timeline(timeline.title, steps, marked=places)
    # A table, since the steps that are left must keep their numbers.
    rows = [[f"{at + 1:,}", step] for at, step in zip(kept, steps, strict=True)]
    title = f"{timeline.title} ({len(kept)} of {count:,} steps)"
    return Table(title, ["step", ""], rows, marked=[(place, 1) for place in places])


def _plot(plot: Plot) -> Plot:
    lines: dict[str, Any] = {}
    for name, points in list(plot.lines.items())[:_MOST_LINES]:
        if len(points) > _MOST_POINTS:
            import numpy as np

            from morph._report.arrays import envelope

            places, values = np.asarray(points, dtype=float).T
            points = envelope(values, places)
        lines[_text(name, 60)] = [(float(x), float(y)) for x, y in points]
    cut = f" ({len(lines)} of {len(plot.lines):,} lines)" if len(lines) < len(plot.lines) else ""
    x_label, y_label = _text(plot.x_label, 60), _text(plot.y_label, 60)
    return Plot(plot.title + cut, lines, x_label=x_label, y_label=y_label, log=bool(plot.log))


def _too_large(title: str, data: bytes) -> Code:
    return Code(title, f"(left out: {len(data):,} bytes are too many for a report)")


def _picture(picture: Picture) -> Picture | Code:
    data = bytes(picture.png)
    if len(data) <= _MOST_PICTURE_BYTES:
        return Picture(picture.title, data)
    try:
        from PIL import Image
    except ImportError:
        return _too_large(picture.title, data)
    image = Image.open(io.BytesIO(data)).convert("RGBA")
    for side in (900, 600, 400):
        image.thumbnail((side, side))
        image.save(file := io.BytesIO(), "PNG")
        if file.tell() <= _MOST_PICTURE_BYTES:
            break
    return Picture(f"{picture.title} (scaled down)", file.getvalue())


def _sound(sound: Sound) -> Sound | Code:
    data = bytes(sound.wav)
    if len(data) <= _MOST_SOUND_BYTES:
        return Sound(sound.title, data)
    try:
        with wave.open(io.BytesIO(data)) as whole, wave.open(file := io.BytesIO(), "wb") as cut:
            cut.setparams(whole.getparams())
            frames = (_MOST_SOUND_BYTES - 100) // (whole.getsampwidth() * whole.getnchannels())
            cut.writeframes(whole.readframes(frames))
            seconds = frames / whole.getframerate()
    except (wave.Error, EOFError):
        return _too_large(sound.title, data)
    return Sound(f"{sound.title} (the first {seconds:.3g} s)", file.getvalue())

"""What a comparison can show beside its words.

Exhibits are plain data. Every reporter knows these few, and no domain.
"""

from __future__ import annotations

from collections.abc import Sequence

import attrs

__all__ = ["Code", "Exhibit", "Picture", "Plot", "Sound", "Table", "Timeline"]


@attrs.frozen
class Table:
    """Rows of text. `marked` holds the (row, column) of each offending cell."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[tuple[int, int]] = attrs.field(default=(), kw_only=True)


@attrs.frozen
class Timeline:
    """Steps in order. `marked` holds the index of each offending step."""

    title: str
    steps: Sequence[str]
    marked: Sequence[int] = attrs.field(default=(), kw_only=True)


@attrs.frozen
class Code:
    """Text whose lines are kept as they are, such as Python to paste or a diff."""

    title: str
    text: str


@attrs.frozen
class Plot:
    """Named lines of (x, y) points. `log` makes both axes logarithmic."""

    title: str
    lines: dict[str, Sequence[tuple[float, float]]]
    x_label: str = attrs.field(default="", kw_only=True)
    y_label: str = attrs.field(default="", kw_only=True)
    log: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen
class Picture:
    """The bytes of a PNG file."""

    title: str
    png: bytes = attrs.field(repr=False)


@attrs.frozen
class Sound:
    """The bytes of a WAV file."""

    title: str
    wav: bytes = attrs.field(repr=False)


Exhibit = Table | Timeline | Code | Plot | Picture | Sound

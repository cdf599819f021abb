"""The exhibits that `morph.exhibits` exports, and the views registered for other values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import attrs

from morph._base.display import Shown
from morph._base.errors import UsageError
from morph._values.describe import describe

T = TypeVar("T")


@attrs.frozen
class Table(Shown):
    """Rows of text. `marked` holds the (row, column) of each offending cell."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    marked: Sequence[tuple[int, int]] = attrs.field(default=(), kw_only=True)


@attrs.frozen
class Timeline(Shown):
    """Steps in order. `marked` holds the index of each offending step."""

    title: str
    steps: Sequence[str]
    marked: Sequence[int] = attrs.field(default=(), kw_only=True)


@attrs.frozen
class Code(Shown):
    """Text whose lines are kept as they are, such as Python to paste or a diff."""

    title: str
    text: str


@attrs.frozen
class Plot(Shown):
    """Named lines of (x, y) points. `log` makes both axes logarithmic."""

    title: str
    lines: dict[str, Sequence[tuple[float, float]]]
    x_label: str = attrs.field(default="", kw_only=True)
    y_label: str = attrs.field(default="", kw_only=True)
    log: bool = attrs.field(default=False, kw_only=True)


@attrs.frozen
class Picture(Shown):
    """The bytes of a PNG file."""

    title: str
    png: bytes = attrs.field(repr=False)


@attrs.frozen
class Sound(Shown):
    """The bytes of a WAV file."""

    title: str
    wav: bytes = attrs.field(repr=False)


Exhibit = Table | Timeline | Code | Plot | Picture | Sound


@functools.singledispatch
def registered_view(value: Any) -> Any:
    return value


def register(kind: type[T], view: Callable[[T], Any]) -> None:
    """Show values of this class and its subclasses as `view(value)`, in notebooks and reports.

    The view returns an exhibit, a list of exhibits, or something that morph can show already:
    an array, an image, a data frame, a matplotlib figure or text.
    """
    if not isinstance(kind, type) or not callable(view):
        raise UsageError(
            "register() takes a class and a function of its instances, "
            f"but got {describe(kind, 80)} and {describe(view, 80)}."
        )
    registered_view.register(kind, view)

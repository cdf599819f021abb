"""Scripts of steps: the input of every stateful subject, be it an object, a GUI or a system."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import attrs

from morph._values.describe import describe
from morph._values.exhibits import Timeline

T = TypeVar("T")


@attrs.frozen(repr=False)
class Step:
    """One operation, event or stimulus, with its arguments."""

    name: str
    args: tuple[Any, ...] = attrs.field(default=(), converter=tuple)
    named: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True, hash=False)

    def __repr__(self) -> str:
        named = (f"{name}={describe(value, 120)}" for name, value in self.named.items())
        return f"{self.name}({', '.join([*(describe(arg, 120) for arg in self.args), *named])})"


def timeline(title: str, steps: Iterable[Any], marked: Sequence[int] = ()) -> Timeline:
    """Return an exhibit of the steps."""
    return Timeline(title, [describe(step) for step in steps], marked=marked)


def shorter(steps: Sequence[T]) -> Iterator[list[T]]:
    """The script with one stretch left out, long stretches first."""
    size = len(steps)
    while size:
        stride = size if size > 2 else 1
        for start in range(0, len(steps) - size + 1, stride):
            yield [*steps[:start], *steps[start + size :]]
        size = size // 2 if size != 3 else 2

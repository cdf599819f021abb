"""Collect the differences between two values, and put the worst into words."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable
from typing import Any

from morph._values.comparison import HOLDS, Comparison
from morph._values.describe import describe
from morph._values.tolerance import Tolerance

# A path is a chain of (parent, template, key), spelled out only when it is reported.
Path = tuple[Any, str, Any] | None
Pair = tuple[Any, Any, Path]
Compare = Callable[[Any, Any, Tolerance], Comparison]


class Differences:
    def __init__(self, tolerance: Tolerance, compare: Compare) -> None:
        self.tolerance = tolerance
        self.compare = compare
        self.count = self.differing = 0
        self.residual = 0.0
        self.worst: tuple[tuple[float, float], Path, Callable[[], str]] | None = None

    def result(self) -> Comparison:
        if self.worst is None:
            return Comparison(True, residual=self.residual) if self.residual else HOLDS
        text = self.worst_in_words()
        if self.count > 1:
            verb = "differs" if self.differing == 1 else "differ, the worst"
            verb += "" if text.startswith("at ") else ":"
            text = f"{self.differing:,} of {self.count:,} elements {verb} {text}"
        return Comparison(False, text, residual=self.residual or None)

    def worst_in_words(self) -> str:
        assert self.worst is not None
        _, path, explain = self.worst
        return f"at {where}: {explain()}" if (where := _spelled(path)) else explain()

    def differ(
        self, path: Path, explain: Callable[[], str], rank: tuple[float, float] = (math.inf,) * 2
    ) -> None:
        self.differing += 1
        if self.worst is None or rank > self.worst[0]:
            self.worst = rank, path, explain

    def absorb(self, other: Differences) -> None:
        if other.worst is not None and (self.worst is None or other.worst[0] > self.worst[0]):
            self.worst = other.worst
        self.count += other.count
        self.differing += other.differing
        self.residual = max(self.residual, other.residual)

    def require(self, alike: bool, first: Any, second: Any, path: Path, what: str = "") -> bool:
        if not alike:
            self.count += 1
            self.differ(path, lambda: what + _versus(first, second))
        return alike

    def require_labels(self, first: Any, second: Any, path: Path, tolerance: Tolerance) -> bool:
        """Labels count as one difference, however many of them differ."""
        labels = self.compare(first, second, tolerance)
        if not labels:
            self.differ(path, lambda: labels.explanation)
        return labels.holds

    def leftovers(self, left: list[Any], right: list[Any], path: Path, what: str = "") -> None:
        if left or right:
            self.count += 1
            self.differ(path, lambda: what + one_sided(left, right))

    def measure(self, first: Any, second: Any, distance: float, allowed: float, path: Path) -> None:
        ratio = distance / allowed if allowed else math.inf if distance else 0.0
        self.residual = max(self.residual, ratio)
        if distance <= allowed:
            return

        def explain() -> str:
            text = f"{describe(first)} vs {describe(second)}"
            if self.tolerance.sign:
                text += f" {'falls' if self.tolerance.sign > 0 else 'rises'}"
            if distance == math.inf:
                return text
            text += f" by {distance:.3g}" if self.tolerance.sign else f", {distance:.3g} apart"
            return f"{text} (tolerance {allowed:.3g})" if allowed else text

        self.differ(path, explain, (ratio, distance))


def place_of(path: Path, less: int = 0) -> Hashable:
    """Return the last keys of a path, which name one place in all outputs of a subject.

    `less` is the number of steps to drop first, such as an index into an array.
    """
    for _ in range(less):
        path = path and path[0]
    if path is None:
        return None
    parent, _, key = path
    return key, parent and parent[2]


def one_sided(left: list[Any], right: list[Any]) -> str:
    """Say which items only one side has."""
    sides = [(left, "first"), (right, "second")]
    return "; ".join(f"only in the {name}: {describe(got, 120)}" for got, name in sides if got)


def _versus(first: Any, second: Any) -> str:
    """Show both values. Of long texts, show the place where they part."""
    if isinstance(first, str | bytes) and type(first) is type(second):
        pairs = enumerate(itertools.zip_longest(first, second))
        shared = next((at for at, (left, right) in pairs if left != right), 0)
        if shared > 50:
            rest = (describe(side[shared - 30 :], 90) for side in (first, second))
            return f"from character {shared - 30:,}: {' vs '.join(rest)}"
    return f"{describe(first, 90)} vs {describe(second, 90)}"


def _spelled(path: Path) -> str:
    steps = []
    while path is not None:
        path, template, key = path
        steps.append(template.format(describe(key, 40) if template == "[{}]" else key))
    return "".join(reversed(steps))

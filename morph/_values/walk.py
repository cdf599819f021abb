"""Walk two values side by side and say where they differ."""

from __future__ import annotations

import array
import math
from collections import OrderedDict, UserList, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

from morph._core.comparison import HOLDS, Comparison
from morph._values.arrays import visitor_for
from morph._values.describe import describe
from morph._values.kinds import (
    compares_by_identity,
    declared_fields,
    is_a,
    is_array_like,
    python_scalar,
    state,
)
from morph._values.matching import unmatched
from morph._values.tolerance import EXACT, Tolerance

_NUMBERS = (int, float, complex, Fraction, Decimal)
_SEQUENCES = (list, tuple, deque, UserList, array.array)
_WRITTEN_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE

# A path is a chain of (parent, template, key), spelled out only when it is reported.
Path = tuple[Any, str, Any] | None
Pair = tuple[Any, Any, Path]


def compare(first: Any, second: Any, tolerance: Tolerance) -> Comparison:
    """Compare two values of any depth, numbers within `tolerance` and all else exactly."""
    if type(first) is type(second) and type(first) in (int, float, str) and first == second:
        return HOLDS
    if type(first) is type(second) is float:  # the commonest case needs no walk
        distance, allowed = tolerance.gap(first, second, tolerance.for_floats)
        if 0 < distance <= allowed:
            return Comparison(True, residual=distance / allowed)
    walk = Walk(tolerance)
    pending: list[Iterator[Pair]] = [iter([(first, second, None)])]
    while pending:
        if (pair := next(pending[-1], None)) is None:
            pending.pop()
        elif (children := walk.visit(*pair)) is not None:
            pending.append(iter(children))
    return walk.result()


def _spelled(path: Path) -> str:
    steps = []
    while path is not None:
        path, template, key = path
        steps.append(template.format(describe(key, 40) if template == "[{}]" else key))
    return "".join(reversed(steps))


class Walk:
    def __init__(self, tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self.seen: dict[tuple[int, int], Pair] = {}
        self.count = self.differing = 0
        self.residual = 0.0
        self.worst: tuple[tuple[float, float], Path, Callable[[], str]] | None = None

    def result(self) -> Comparison:
        if self.worst is None:
            return Comparison(True, residual=self.residual) if self.residual else HOLDS
        _, path, explain = self.worst
        text = f"at {_spelled(path)}: {explain()}" if path else explain()
        if self.count > 1:
            verb = "differs" if self.differing == 1 else "differ, the worst"
            text = f"{self.differing:,} of {self.count:,} elements {verb} {text}"
        return Comparison(False, text, residual=self.residual or None)

    def differ(
        self, path: Path, explain: Callable[[], str], rank: tuple[float, float] = (math.inf,) * 2
    ) -> None:
        self.differing += 1
        if self.worst is None or rank > self.worst[0]:
            self.worst = rank, path, explain

    def require(self, alike: bool, first: Any, second: Any, path: Path, what: str = "") -> bool:
        if not alike:
            self.count += 1
            self.differ(path, lambda: f"{what}{describe(first, 90)} vs {describe(second, 90)}")
        return alike

    def visit(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        """Judge a leaf, or return the pairs inside a container."""
        if _is_number(first) and _is_number(second):
            bounds = self.tolerance.bounds(first, second)
            first, second = python_scalar(first), python_scalar(second)
            self.count += 1
            self.measure(first, second, *self.tolerance.gap(first, second, bounds), path)
            return None
        if first is second or isinstance(first, str | bytes | Enum | type | None):
            return self.leaf(first, second, path)
        if (id(first), id(second)) in self.seen:
            return None
        self.seen[id(first), id(second)] = first, second, path  # keeps both ids in use
        if visit_arrays := visitor_for(first, second):
            return visit_arrays(self, first, second, path)
        if isinstance(first, Mapping) and isinstance(second, Mapping):
            return self.mappings(first, second, path)
        if isinstance(first, Set) and isinstance(second, Set):
            return self.sets(first, second, path)
        if any(isinstance(first, kind) and isinstance(second, kind) for kind in _SEQUENCES):
            return self.sequences(first, second, path)
        if type(first) is type(second):
            return self.objects(first, second, path)
        return self.leaf(first, second, path)

    def leaf(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        sign = self.tolerance.sign
        alike = first is second or (not is_array_like(second) and _is_true(first == second))
        if sign and not alike:
            alike = bool(first < second if sign > 0 else first > second)
        if self.require(alike, first, second, path):
            self.count += 1
        return None

    def require_labels(self, first: Any, second: Any, path: Path, tolerance: Tolerance) -> bool:
        """Labels count as one difference, however many of them differ."""
        labels = compare(first, second, tolerance)
        if not labels:
            self.differ(path, lambda: labels.explanation)
        return labels.holds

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

    def sequences(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        if not self.require(len(first) == len(second), len(first), len(second), path, "length "):
            return None
        names = getattr(first, "_fields", None)
        return (
            (left, right, (path, ".{}", names[at]) if names else (path, "[{}]", at))
            for at, (left, right) in enumerate(zip(first, second, strict=True))
        )

    def mappings(self, first: Any, second: Any, path: Path, step: str = "[{}]") -> Iterable[Pair]:
        # Keys that no lookup finds (NaN, objects without `==`) are paired by their contents.
        left = [key for key in first if key not in second]
        right = [key for key in second if key not in first]
        pairs = [(first[key], second[key], (path, step, key)) for key in first if key in second]
        for key in left[:]:
            if key == key and not compares_by_identity(key) and not isinstance(key, tuple):
                continue
            for at, other in enumerate(right[:200]):
                if compare(key, other, EXACT):
                    pairs.append((first[key], second[right.pop(at)], (path, step, key)))
                    left = [kept for kept in left if kept is not key]
                    break
        self.leftovers(left, right, path, "keys ")
        if isinstance(first, OrderedDict) and isinstance(second, OrderedDict):
            order = list(first), list(second)
            self.require(bool(left or right or compare(*order, EXACT)), *order, path, "key order ")
        return pairs

    def sets(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        def alike(left: Any, right: Any) -> bool:
            return compare(left, right, self.tolerance).holds

        self.leftovers(*unmatched(list(first), list(second), alike), path, "")
        return None

    def leftovers(self, left: list[Any], right: list[Any], path: Path, what: str) -> None:
        if left or right:
            self.count += 1
            self.differ(path, lambda: what + one_sided(left, right))

    def objects(self, first: Any, second: Any, path: Path) -> Iterable[Pair] | None:
        kind = type(first)
        if isinstance(first, BaseException):
            return [(first.args, second.args, (path, ".{}", "args"))]
        if (fields := declared_fields(first)) is not None:
            if _has_own_equality(kind) and _equals(first, second):
                return None
            return self.mappings(fields, declared_fields(second), path, ".{}")
        if not compares_by_identity(first) and not isinstance(first, SimpleNamespace):
            if _equals(first, second) is not None:
                return self.leaf(first, second, path)
        elif kind is object or is_a(first, "types", "FunctionType", "ModuleType"):
            return self.leaf(first, second, path)
        if isinstance(first, SimpleNamespace) or _keeps_state_in_attributes(kind):
            return self.mappings(state(first), state(second), path, ".{}")
        raise TypeError(
            f"cannot compare two {kind.__name__} objects: they have no usable == and their "
            "state is hidden. Compare a view of them with morph.comparators.through(view)."
        )


def one_sided(left: list[Any], right: list[Any]) -> str:
    """Say which items only one side has."""
    sides = [(left, "first"), (right, "second")]
    return "; ".join(f"only in the {name}: {describe(got, 120)}" for got, name in sides if got)


def _is_number(value: Any) -> bool:
    if isinstance(value, _NUMBERS):
        return True
    return is_a(value, "numpy", "generic") and value.dtype.kind in "biufc"


def _is_true(answer: Any) -> bool:
    return not is_a(answer, "pandas._libs.missing", "NAType") and bool(answer)


def _equals(first: Any, second: Any) -> bool | None:
    """`==`, or `None` where it has no answer, as when it meets an array inside."""
    try:
        return bool(first == second)
    except (ValueError, TypeError):
        return None


def _has_own_equality(kind: type) -> bool:
    code = getattr(kind.__eq__, "__code__", None)
    return code is not None and not code.co_filename.startswith("<")


def _keeps_state_in_attributes(kind: type) -> bool:
    return all(
        base.__flags__ & _WRITTEN_IN_PYTHON
        and any(name in vars(base) for name in ("__dict__", "__slots__", "__module__"))
        and type(vars(base).get("__new__")).__name__ != "builtin_function_or_method"
        and type(vars(base).get("__init__")).__name__ != "wrapper_descriptor"
        for base in kind.__mro__[:-1]
    ) and (kind.__dictoffset__ != 0 or hasattr(kind, "__slots__"))


def are_equal(first: Any, second: Any) -> bool:
    """Return whether `morph.equal()` holds. This is never recorded as a relation's comparison."""
    return compare(first, second, EXACT).holds

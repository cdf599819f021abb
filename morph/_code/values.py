"""Write a value as Python code, with the imports that the code needs."""

from __future__ import annotations

import ast
import builtins
import enum
import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import attrs

from morph._code.imports import import_line, import_of
from morph._code.spelling import spelling_of
from morph._code.syntax import call_text
from morph._values.describe import harmless
from morph._values.kinds import ATOMS, is_a
from morph._values.model import family_of
from morph._values.walk import are_equal

_BUILT_IN = {
    kind.__name__: kind
    for kind in (int, float, complex, str, list, dict, set, frozenset, range, bytearray)
}
_MODULES_IN_REPRS = ("datetime", "zoneinfo")


@attrs.define
class Literal:
    """An expression, and what each of its names stands for."""

    code: str = ""
    names: dict[str, Any] = attrs.field(factory=dict)

    @property
    def imports(self) -> set[str]:
        """The statements that define those names, as far as they can be imported."""
        lines = (import_line(name, thing) for name, thing in self.names.items())
        return {line for line in lines if line is not None}


def literal(value: object, limit: int) -> Literal | None:
    """Return code of at most `limit` characters, or `None`. Nothing is run to find it."""
    writer = Writer(limit)
    try:
        writer.result.code = writer.write(value)
    except Exception:  # it is too long or has no such code, or a user's attribute raised
        return None
    return writer.result if len(writer.result.code) <= limit else None


def proven_literal(
    value: object, limit: int, is_right: Callable[[object], bool] | None = None
) -> Literal | None:
    """Return a literal that was run and seen to give the value back. That calls its classes.

    `is_right` judges what the code gave, in place of `are_identical`.
    """
    if (written := literal(value, limit)) is None:
        return None
    is_right = is_right or functools.partial(are_identical, value)
    try:
        # C libraries import through their caller's built-ins. PySide6 adds a hook there, and
        # aborts the process without it. No written code names these.
        hooks = {name: hook for name, hook in vars(builtins).items() if name.endswith("import__")}
        built_ins = {**_BUILT_IN, **hooks}
        rebuilt = eval(written.code, {"__builtins__": built_ins, **written.names})
        return written if is_right(rebuilt) else None
    except Exception:
        return None


def are_identical(first: Any, second: Any) -> bool:
    """Return whether two values are equal, and alike in every type, dtype, label and order."""
    return _have_one_form(first, second) and are_equal(first, second)


def _have_one_form(first: Any, second: Any) -> bool:
    """Return whether two values agree in all that `equal` overlooks."""
    if type(first) is not type(second):
        return False
    if (family := family_of(first)) is None:
        if is_a(first, "numpy", "generic") and first.dtype != second.dtype:
            return False
        is_plain = type(first) in ATOMS or type(first).__module__ in ("datetime", "decimal")
        if not is_plain or first is second or isinstance(first, int):
            return True
        return repr(first) == repr(second)  # tells -0.0 from 0.0, and 1.0 from 1.00
    parts = [list((family.parts(side) or {}).items()) for side in (first, second)]
    if len(parts[0]) != len(parts[1]):
        return False
    for (label, part), (other_label, other) in zip(*parts, strict=True):
        if not _have_one_form(part, other) or not are_identical(label, other_label):
            return False
    details = family._details(first), family._details(second)
    labels = family.labels(first), family.labels(second)
    has_same_details = details[0] is details[1] or are_identical(*details)
    return has_same_details and (not any(labels) or are_identical(*labels))


class _Raw(str):
    """Text that is code already."""


class Writer:
    """Writes one value. A family's `_code` writes its parts through these methods."""

    raw = _Raw

    def __init__(self, limit: int) -> None:
        self.result = Literal()
        self._left = limit

    def spend(self, size: int) -> None:
        """Refuse early a value with more elements than the code may have characters."""
        if size > self._left:
            raise ValueError("too long")

    def write(self, value: Any) -> str:
        """Return the code of a value, or raise if it has none that is short enough."""
        kind = type(value)
        self.spend(len(value) if kind in (str, bytes) else 1)
        self._left -= 1
        if kind is _Raw:
            return str(value)
        if kind is float and not math.isfinite(value):
            return f'float("{value}")'
        if kind is complex:
            return self.call("complex", value.real, value.imag)
        if (kind in ATOMS and kind is not object) or kind is bytearray:
            return repr(value)
        if isinstance(value, enum.Enum):
            return f"{self.name(kind)}.{value.name}"
        if isinstance(value, type):
            return self.name(value)
        if (spelling := spelling_of(value)) is not None:
            return self.call(self._through_module(spelling[0]), *spelling[1])
        if is_a(value, "numpy", "generic"):
            return f"{self.write(sys.modules['numpy'].array(value))}[()]"
        family = family_of(value)
        return (family and family._code(value, self)) or self._repr(value)

    def call(self, maker: Any, /, *arguments: Any, **options: Any) -> str:
        """Return a call of a class, or of the function that some text names."""
        function = maker if isinstance(maker, str) else self.name(maker)
        written = [self.write(argument) for argument in arguments]
        named = {name: self.write(option) for name, option in options.items()}
        return call_text(function, written, named)

    def module(self, module: str, alias: str) -> None:
        """Let the code name a loaded module by this alias."""
        self.result.names[alias] = sys.modules[module]

    def name(self, kind: type) -> str:
        """Return a class's name, and import it."""
        if kind in _BUILT_IN.values():
            return str(kind.__name__)
        if self.result.names.setdefault(kind.__name__, kind) is not kind:
            raise ValueError("two classes of one name")
        return str(kind.__name__)

    def _through_module(self, maker: Any) -> str:
        """Return a function's name after that of its module, as in `shapes.circle`."""
        if (home := import_of(maker)) is None:
            raise ValueError("the maker cannot be imported")
        module, name = home
        alias = module.rpartition(".")[2]
        self.module(module, alias)
        return f"{alias}.{name}"

    def _repr(self, value: Any) -> str:
        """Return the value's repr, if that calls its own class and names nothing else."""
        kind, code = type(value), repr(value)
        tree = ast.parse(code, mode="eval").body
        if (
            not isinstance(tree, ast.Call)
            or harmless(code) != code
            or "\n" in code
            or "..." in code
        ):
            raise ValueError("not a call")
        is_time = kind.__module__ in _MODULES_IN_REPRS
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                raise ValueError("not plain")
            if not isinstance(node, ast.Name):
                continue
            if is_time and node.id in _MODULES_IN_REPRS:
                self.module(node.id, node.id)
            elif node.id == kind.__name__:
                self.name(kind)
            elif node.id not in _BUILT_IN:
                raise ValueError("an unknown name")
        return code

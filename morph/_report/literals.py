"""Python that rebuilds a value, with the imports that it needs."""

from __future__ import annotations

import ast
import dataclasses
import enum
import sys
from collections.abc import Callable, Sequence
from typing import Any

import attrs

from morph._values.describe import as_code
from morph._values.kinds import ATOMS, is_a
from morph._values.spelling import spelling_of
from morph._values.tolerance import EXACT
from morph._values.walk import compare

_BUILT_IN = {kind.__name__: kind for kind in (float, complex, set, frozenset, range, bytearray)}
_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}"}


@attrs.define
class Literal:
    code: str = ""
    imports: set[str] = attrs.field(factory=set)
    # What the code's names stand for.
    names: dict[str, Any] = attrs.field(factory=dict)


def literal(value: Any, limit: int) -> Literal | None:
    """Code of at most `limit` characters, or `None`. Nothing is run to find it."""
    writer = _Writer(limit)
    try:
        writer.result.code = writer.write(value)
    except Exception:  # it is too long or has no such code, or a user's attribute raised
        return None
    return writer.result if len(writer.result.code) <= limit else None


def proven_literal(value: Any, limit: int) -> Literal | None:
    """A literal that was seen to give the value back. That calls the value's own classes."""
    if (written := literal(value, limit)) is None:
        return None
    try:
        rebuilt = eval(written.code, {"__builtins__": _BUILT_IN, **written.names})
        return written if type(rebuilt) is type(value) and compare(value, rebuilt, EXACT) else None
    except Exception:
        return None


def import_of(thing: Any) -> tuple[str, str] | None:
    """The shortest public module that has a class or function, and its name there."""
    name, module = getattr(thing, "__name__", ""), getattr(thing, "__module__", None) or ""
    parts = module.split(".")
    homes = [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
    if is_a(thing, "numpy", "ufunc"):
        homes += ["numpy", "scipy.special"]
    for home in homes:
        if home != "__main__" and getattr(sys.modules.get(home), "__dict__", {}).get(name) is thing:
            return home, name
    return None


class _Writer:
    def __init__(self, limit: int) -> None:
        self.result = Literal()
        self._limit = self._left = limit

    def write(self, value: Any) -> str:
        kind = type(value)
        self._left -= 1
        if self._left < 0:
            raise ValueError("too long")
        if kind is dict:
            pairs = (f"{self.write(key)}: {self.write(item)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        if kind in _BRACKETS and value:
            comma = "," if kind is tuple and len(value) == 1 else ""
            return _BRACKETS[kind].format(", ".join(map(self.write, value)) + comma)
        if kind is frozenset and value:
            return f"frozenset({self.write(set(value))})"
        if isinstance(value, enum.Enum):
            return f"{self._named(kind)}.{value.name}"
        if is_a(value, "numpy", "ndarray", "generic"):
            self._module("numpy", "np")
        elif is_a(value, "pandas", "DataFrame", "Series"):
            return self._pandas(value)
        elif is_a(value, "networkx", "Graph") and value.number_of_edges() < self._left:
            return self._graph(value)
        elif (spelling := spelling_of(value)) is not None:
            return self._spelled(*spelling)
        elif (fields := _arguments(value)) is not None:
            listed = ", ".join(f"{name}={self.write(item)}" for name, item in fields.items())
            return f"{self._named(kind)}({listed})"
        elif kind not in {*ATOMS, *_BRACKETS, *_BUILT_IN.values()} or kind is object:
            return self._repr(value)
        return self._code(value)

    def _code(self, value: Any) -> str:
        if (code := as_code(value, self._limit)) is None:
            raise ValueError("no code")
        return code

    def _spelled(self, maker: Callable[..., Any], arguments: Sequence[Any]) -> str:
        """Return a call of the maker through its module, as in `shapes.circle(2)`."""
        if (home := import_of(maker)) is None:
            raise ValueError("the maker cannot be imported")
        package, _, module = home[0].rpartition(".")
        self.result.imports.add(
            f"from {package} import {module}" if package else f"import {module}"
        )
        self.result.names[module] = sys.modules[home[0]]
        return f"{module}.{home[1]}({', '.join(map(self.write, arguments))})"

    def _repr(self, value: Any) -> str:
        """The value's repr, if that calls its own class and names nothing else."""
        kind, code = type(value), self._code(value)
        tree = ast.parse(code, mode="eval").body
        package = kind.__module__.partition(".")[0]
        if not isinstance(tree, ast.Call) or kind is object:
            raise ValueError("not a call")
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                raise ValueError("not plain")
            if isinstance(node, ast.Name) and node.id == kind.__name__ and node.id != package:
                self._named(kind)
            elif isinstance(node, ast.Name) and node.id == package == "datetime":
                self._module(package, package)
            elif isinstance(node, ast.Name) and node.id not in _BUILT_IN:
                raise ValueError("an unknown name")
        return code

    def _pandas(self, value: Any) -> str:
        self._module("pandas", "pd")
        if value.size > self._left:
            raise ValueError("too long")
        is_plain = value.index.equals(sys.modules["pandas"].RangeIndex(len(value)))
        index = "" if is_plain else f", index={self.write(value.index.tolist())}"
        if value.ndim == 2:
            columns = {name: column.rename(None) for name, column in value.items()}
            return f"pd.DataFrame({self.write(columns)})"
        name = "" if value.name is None else f", name={self.write(value.name)}"
        return f"pd.Series({self.write(value.tolist())}, dtype={str(value.dtype)!r}{index}{name})"

    def _graph(self, graph: Any) -> str:
        if graph.graph or graph.is_multigraph() or any(graph.nodes.values()):
            raise ValueError("more than nodes and edges")
        rows = {node: dict(others) for node, others in graph.adjacency()}
        return f"{self._named(type(graph))}({self.write(rows)})"

    def _module(self, module: str, alias: str) -> None:
        self.result.imports.add(f"import {module}" + f" as {alias}" * (alias != module))
        self.result.names[alias] = sys.modules[module]

    def _named(self, kind: type) -> str:
        if self.result.names.setdefault(kind.__name__, kind) is not kind:
            raise ValueError("two classes of one name")
        if (home := import_of(kind)) is not None:
            self.result.imports.add("from {} import {}".format(*home))
        return str(kind.__name__)


def _arguments(value: Any) -> dict[str, Any] | None:
    """What a dataclass, an attrs class or a named tuple was called with."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {one.name: getattr(value, one.name) for one in dataclasses.fields(kind) if one.init}
    if attrs.has(kind):
        given = [(one, getattr(value, one.name)) for one in attrs.fields(kind) if one.init]
        return {one.alias: item for one, item in given if item is not one.default}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else None

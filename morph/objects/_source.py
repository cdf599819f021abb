"""Python for the functions and values that a script refers to."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import inspect
import sys
import types
from typing import Any

from morph.extend.text import describe, lambda_node, name_of
from morph.extend.values import literal
from morph.objects._state import attributes, replica, same_state

_MOST_CODE = 2000


class Namespace:
    """Turns things into expressions, and gathers the lines that must come before those."""

    def __init__(self) -> None:
        self._lines: dict[str, None] = {}
        self._taken: set[str] = set()

    def preamble(self) -> list[str]:
        return sorted(self._lines, key=lambda line: not line.startswith(("import ", "from ")))

    def need(self, line: str) -> None:
        self._lines[line] = None

    def value(self, value: Any, depth: int = 8) -> str:
        kind = type(value)
        if isinstance(value, type) or inspect.isroutine(value) or kind is functools.partial:
            return self.function(value)
        if depth and kind in (list, tuple, dict) and value:
            if kind is dict:
                pairs = (
                    (self.value(k, depth - 1), self.value(v, depth - 1)) for k, v in value.items()
                )
                return "{" + ", ".join(map(": ".join, pairs)) + "}"
            items = ", ".join(self.value(item, depth - 1) for item in value)
            return f"[{items}]" if kind is list else f"({items}{',' * (len(value) == 1)})"
        if (written := literal(value, _MOST_CODE)) is None:
            return self._from_state(value, depth)
        for name, thing in written.names.items():
            if isinstance(thing, types.ModuleType):
                self._bind(name, thing)
            else:
                self.function(thing)
        return written.code

    def instance(self, value: Any) -> str:
        """An object under test, whose repr is used only if it leaves nothing out."""
        with contextlib.suppress(Exception):
            written = literal(replica(value), _MOST_CODE)
            call = ast.parse(written.code if written else "", mode="eval").body
            if isinstance(call, ast.Call) and ast.unparse(call.func) == type(value).__name__:
                named = {str(one.arg): ast.literal_eval(one.value) for one in call.keywords}
                if same_state(type(value)(*map(ast.literal_eval, call.args), **named), value):
                    return self.value(replica(value))
        with contextlib.suppress(TypeError):
            object.__new__(type(value))  # refuses if some of the state is built in
            return self._from_state(value, 8)
        return self.value(replica(value))

    def _from_state(self, value: Any, depth: int) -> str:
        state = attributes(value)
        if not state or not depth:
            return f"NotImplemented or {describe(value, 80)!r}"
        self.need(
            "def restored(cls, state):\n    new = object.__new__(cls)\n"
            "    for name, value in state.items():\n        object.__setattr__(new, name, value)\n"
            "    return new"
        )
        return f"restored({self.function(type(value))}, {self.value(state, depth - 1)})"

    def function(self, function: Any) -> str:
        if type(function) is functools.partial:
            self.need("import functools")
            parts = [self.value(part) for part in (function.func, *function.args)]
            parts += [f"{name}={self.value(part)}" for name, part in function.keywords.items()]
            return f"functools.partial({', '.join(parts)})"
        if (node := self._lambda(function)) is not None:
            return f"({ast.unparse(node)})"
        owner = getattr(function, "__objclass__", None) or getattr(function, "__self__", None)
        if isinstance(owner, type):
            return f"{self.function(owner)}.{function.__name__}"
        path = getattr(function, "__qualname__", name_of(function)).rpartition("<locals>.")[2]
        if not all(part.isidentifier() for part in path.split(".")):
            self.need("# Python kept no source for `your_lambda`: define it as in your test.")
            return "your_lambda"
        module = getattr(function, "__module__", None)
        is_local = "<locals>" in getattr(function, "__qualname__", "<locals>")
        if module not in (None, "builtins", "__main__") and not is_local:
            top = path.partition(".")[0]
            self.need(f"from {_public_home(str(module), top)} import {top}")
        return path

    def call(self, function: Any, arguments: list[str]) -> str:
        """A call. A lambda's body stands in for it, where that reads the same."""
        node = self._lambda(function)
        if node is not None and not node.args.kwonlyargs and not node.args.vararg:
            names = [one.arg for one in (*node.args.posonlyargs, *node.args.args)]
            inner = [one for one in ast.walk(node.body) if isinstance(one, ast.Name)]
            has_scopes = any(
                isinstance(one, ast.Lambda | ast.comprehension | ast.NamedExpr)
                for one in ast.walk(node.body)
            )
            if len(names) == len(arguments) and not (has_scopes and names):
                for one in (one for one in inner if one.id in names):
                    text = arguments[names.index(one.id)]
                    is_simple = text.isidentifier() or text.endswith((")", "]", "'"))
                    one.id = text if is_simple else f"({text})"
                return ast.unparse(ast.parse(ast.unparse(node.body)))
        return f"{self.function(function)}({', '.join(arguments)})"

    def _lambda(self, function: Any) -> ast.Lambda | None:
        node = lambda_node(function)
        if node is None:
            return None
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        scope = function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        node.args.defaults = [ast.Name(self.value(one)) for one in function.__defaults__ or ()]
        for name in _free_names(node.body):
            if name in scope and name not in function.__code__.co_varnames:
                self._bind(name, scope[name])
        return node

    def _bind(self, name: str, value: Any) -> None:
        if name in self._taken or getattr(builtins, name, self) is value:
            return
        self._taken.add(name)
        if isinstance(value, types.ModuleType):
            self.need(f"import {value.__name__}" + f" as {name}" * (name != value.__name__))
        elif (code := self.value(value)) != name:
            self.need(f"{name} = {code}")

    def unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        return name


def _free_names(tree: ast.AST) -> list[str]:
    return list(dict.fromkeys(one.id for one in ast.walk(tree) if isinstance(one, ast.Name)))


def _public_home(module: str, name: str) -> str:
    package = module.partition(".")[0].lstrip("_")
    found = getattr(sys.modules.get(package), name, None)
    is_exported = found is not None and found is getattr(sys.modules.get(module), name, None)
    return package if is_exported else module

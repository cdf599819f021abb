"""Finds type hints as they were written: in annotations, stubs and docstrings.

Nothing here evaluates a hint, and only the standard library is imported.
"""

from __future__ import annotations

import ast
import copy
import functools
import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

# Where a type checker looks for what a module defines, in its order.
SUFFIXES = (".pyi", ".py")


def signature_of(function: Callable[..., object]) -> inspect.Signature:
    """Return a function's signature, even if a hint names what only a type checker imports."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def hint_as_text(hint: object) -> str:
    """Return an annotation as a Python expression, whether or not it was evaluated."""
    text = hint if isinstance(hint, str) else inspect.formatannotation(hint)
    # A type variable prints as `~T`, and a quoted part as `ForwardRef('T')`.
    return re.sub(r"(?<![\w'\"])[~+-](?=[A-Za-z_])|ForwardRef", "", text)


def declared_hint(parameter: inspect.Parameter, module: ModuleType, qualified_name: str) -> str:
    """Return a parameter's type from its annotation or the module's stub, or "" if it has none.

    `qualified_name` names the function, method or class within the module.
    """
    if parameter.annotation is not parameter.empty:
        return hint_as_text(parameter.annotation)
    hints = []
    for definition in _stub_definitions(module, qualified_name):
        for node in ast.walk(definition.args):
            if isinstance(node, ast.arg) and node.arg == parameter.name and node.annotation:
                hints.append(ast.unparse(node.annotation))
    return " | ".join(hints)


def documented_hint(name: str, docstring: str) -> str:
    """Return the type that a Sphinx, Google or numpy docstring gives a parameter, or ""."""
    styles = (
        rf":type {name}:(.+)",
        rf":param (.+) {name}:",
        rf"^\s*{name} \((.+?)\):",
        rf"^\s*(?:\w+, )*{name}(?:, \w+)* : (.+)",
    )
    found = re.search("|".join(styles), docstring, re.MULTILINE)
    if found is None:
        return ""
    text = re.sub(r"[`~]|:\w+:|, (optional|default.*)|\([^)]*\)", "", found[found.lastindex or 0])
    text = re.sub(r"(\w+) of (\w+?)s?\b", r"\1[\2]", text).replace(" or ", " | ")
    return re.sub(r"\{(.*)\}", r"Literal[\1]", text).strip()


def assigned_to(name: str, module: ModuleType) -> ast.expr | None:
    """Return what a module's stub or source first assigns to a name, such as a type alias."""
    for suffix in SUFFIXES:
        if values := assignments(module, suffix).get(name):
            return values[0]
    return None


def import_binding(name: str, module: ModuleType) -> ast.Import | ast.ImportFrom | None:
    """Return the import of a name in a module's stub or source, cut down to that name."""
    for suffix in SUFFIXES:
        for statement in top_level_statements(module, suffix):
            if not isinstance(statement, ast.Import | ast.ImportFrom):
                continue
            for alias in statement.names:
                if (alias.asname or alias.name.partition(".")[0]) == name:
                    narrowed = copy.copy(statement)
                    narrowed.names = [alias]
                    return narrowed
    return None


@functools.cache
def assignments(module: ModuleType, suffix: str) -> dict[str, list[ast.expr]]:
    """Return what a module assigns to each name, also under `if TYPE_CHECKING`."""
    found = defaultdict(list)
    for statement in top_level_statements(module, suffix):
        if isinstance(statement, ast.Assign):
            found[ast.unparse(statement.targets[0])].append(statement.value)
        elif isinstance(statement, ast.AnnAssign) and statement.value is not None:
            found[ast.unparse(statement.target)].append(statement.value)
    return dict(found)


def top_level_statements(module: ModuleType, suffix: str) -> list[ast.stmt]:
    """Return the statements of a module's source or stub, then those under its `if`s."""
    statements = list(_parsed(module, suffix).body)
    for statement in statements:
        if isinstance(statement, ast.If):
            statements += statement.body
    return statements


def _stub_definitions(module: ModuleType, qualified_name: str) -> list[ast.FunctionDef]:
    """Return a function's overloads in the module's stub. For a class, return its constructors."""
    nodes: list[ast.AST] = [_parsed(module, ".pyi")]
    for name in qualified_name.split("."):
        nodes = _children_named({name}, nodes)
    classes: list[ast.AST] = [node for node in nodes if isinstance(node, ast.ClassDef)]
    nodes += _children_named({"__init__", "__new__"}, classes)
    return [node for node in nodes if isinstance(node, ast.FunctionDef)]


def _children_named(names: set[str], parents: list[ast.AST]) -> list[ast.AST]:
    children = [child for parent in parents for child in ast.iter_child_nodes(parent)]
    return [child for child in children if getattr(child, "name", "") in names]


@functools.cache
def _parsed(module: ModuleType, suffix: str) -> ast.Module:
    """Return the syntax tree of a module's source or stub, which is empty if there is none."""
    try:
        file = Path(module.__file__ or "")
        stem = file.name.partition(".")[0]  # a compiled module's file has several suffixes
        return ast.parse(file.with_name(stem + suffix).read_bytes())
    except (AttributeError, ValueError, OSError, SyntaxError):
        return ast.Module([], [])

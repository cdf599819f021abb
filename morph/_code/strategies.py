"""Write a Hypothesis strategy as code. Its repr is the call that made it, less the modules."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Mapping

from morph._code.syntax import free_names
from morph._code.values import Literal

# By their usual aliases, the modules whose names a repr shows bare.
_LIBRARIES = {"st": "hypothesis.strategies", "hnp": "hypothesis.extra.numpy", "np": "numpy"}


def strategy_code(strategy: object, variables: Mapping[str, object]) -> Literal:
    """Return code for a strategy, or raise `LookupError`. It may name the user's `variables`."""
    tree = ast.parse(repr(strategy), mode="eval")
    if any(getattr(node, "value", None) is ... for node in ast.walk(tree)):
        raise LookupError("the repr is not the whole call")
    qualifier = _Qualifier(variables)
    written = Literal(ast.unparse(qualifier.visit(tree)), qualifier.names)
    # Code that calls the user's own functions is not run just to check it.
    if not qualifier.names_a_variable and not _gives_again(written, strategy):
        raise LookupError("the code makes another strategy")
    return written


def _gives_again(written: Literal, strategy: object) -> bool:
    try:
        rebuilt = eval(written.code, dict(written.names))
        rebuilt.validate()
    except Exception:
        return False
    # An evaluated lambda has no source for a repr to show.
    return "lambda" in written.code or repr(rebuilt) == repr(strategy)


class _Qualifier(ast.NodeTransformer):
    """Puts its module before each library's name, and notes what every name stands for."""

    def __init__(self, variables: Mapping[str, object]) -> None:
        self._variables = variables
        self.names: dict[str, object] = {}
        self.names_a_variable = False

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        # The repr does not tell what a lambda's defaults and global names stood for.
        if node.args.defaults:
            raise LookupError("a lambda has defaults")
        for name in free_names(ast.unparse(node)):
            if name == "np":
                self._library(name)
            elif not hasattr(builtins, name):
                raise LookupError(name)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        # morph's `arrays` has the name of Hypothesis's, and one more option.
        has_extremes = any(option.arg == "extremes" for option in node.keywords)
        if has_extremes and ast.unparse(node.func) == "hnp.arrays":
            node.func = ast.Name("morph.relations.arrays")
            self.names["morph"] = sys.modules["morph"]
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = node.id
        if name in ("inf", "nan"):
            return ast.Name(f"float({name!r})")
        if hasattr(builtins, name):
            return node
        if name in _LIBRARIES:
            return ast.Name(self._library(name))
        for alias in _LIBRARIES:
            if _offers(alias, name):
                return ast.Name(f"{self._library(alias)}.{name}")
        self.names[name] = self._variables[name]
        self.names_a_variable = True
        return node

    def _library(self, alias: str) -> str:
        self.names[alias] = sys.modules[_LIBRARIES[alias]]
        return alias


def _offers(alias: str, name: str) -> bool:
    """Return whether a bare name in a repr is taken to come from the library of this alias."""
    if alias == "np" and not re.fullmatch(r"dtype|[a-z]+\d+", name):  # such as `int16`
        return False
    return name in getattr(sys.modules.get(_LIBRARIES[alias]), "__all__", ())

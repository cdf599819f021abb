"""Tell when two versions of a function differ only in the names of their local variables."""

from __future__ import annotations

import ast
import warnings
from collections import defaultdict
from collections.abc import Sequence
from types import CodeType

from morph._diff.statements import Statement

_READ_THE_NAMES = {"locals", "vars", "dir", "eval", "exec", "f_locals"}


def without_renamed(
    old: list[Statement], new: list[Statement]
) -> tuple[list[Statement], list[Statement]]:
    """Return two versions of a file, without the functions that only renamed their variables."""
    olds, news = _functions(old), _functions(new)
    renamed: set[Statement] = set()
    for scope in olds.keys() & news.keys():
        before, after = olds[scope], news[scope]
        is_edited = [part.key for part in before] != [part.key for part in after]
        if is_edited and (code := _compiled(before)) and code == _compiled(after):
            renamed.update(before, after)
    old_rest = [part for part in old if part not in renamed]
    return old_rest, [part for part in new if part not in renamed]


def _functions(statements: Sequence[Statement]) -> dict[tuple[str, ...], list[Statement]]:
    """Group statements by their outermost function. Namesakes, as of a property, are one group."""
    scopes: dict[ast.AST, tuple[str, ...]] = {}
    groups = defaultdict(list)
    for statement in statements:
        if statement.function is not None:
            groups[scopes.setdefault(statement.function, statement.scope)].append(statement)
    return groups


def _compiled(statements: Sequence[Statement]) -> list[object] | None:
    """Return what some functions do, or `None` if the names of their variables may matter."""
    mentioned = {name for statement in statements for name in statement.mentions}
    if mentioned & _READ_THE_NAMES:
        return None
    heads = [part for part in statements if part.node is part.function]
    tree = ast.parse("\n".join(ast.unparse(head.node) for head in heads))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and ast.get_docstring(node):
            node.body[0] = ast.Pass()
    try:
        with warnings.catch_warnings(action="ignore"):
            code = compile(ast.unparse(tree), "", "exec", dont_inherit=True)
    except SyntaxError:  # which only the compiler finds, and an import will report
        return None
    return [_meaning(code), [head.nesting for head in heads]]


def _meaning(code: CodeType) -> list[object]:
    """Return all of some bytecode but the names of its variables. Callers see the keywords."""
    keywords = code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]
    constants = [
        _meaning(constant) if isinstance(constant, CodeType) else repr(constant)
        for constant in code.co_consts
    ]
    shape = code.co_flags, code.co_argcount, code.co_posonlyargcount, code.co_exceptiontable
    return [code.co_name, code.co_code, code.co_names, keywords, constants, shape]

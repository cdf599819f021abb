"""Small operations on Python source text."""

from __future__ import annotations

import ast
import keyword
import symtable
from collections.abc import Iterable, Iterator, Mapping


def is_name(text: str) -> bool:
    """Return whether text can stand as a variable, an attribute or a keyword argument."""
    return text.isidentifier() and not keyword.iskeyword(text)


def call_text(
    function: str, arguments: Iterable[str] = (), options: Mapping[str, str] | None = None
) -> str:
    """Return a call, given the code of the function and of each argument."""
    parts = list(arguments)
    for name, code in (options or {}).items():
        parts.append(f"{name}={code}" if is_name(name) else f"**{{{name!r}: {code}}}")
    if function.startswith(("lambda ", "lambda:")):
        function = f"({function})"
    return f"{function}({', '.join(parts)})"


def inlined(function: str, arguments: list[str]) -> str | None:
    """Return a lambda's body with the arguments in their places, if that means the same."""
    node = ast.parse(function, mode="eval").body
    if not isinstance(node, ast.Lambda) or node.args.kwonlyargs or node.args.vararg:
        return None
    names = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
    parts = list(ast.walk(node.body))
    binders = ast.Lambda | ast.comprehension | ast.NamedExpr
    may_rebind = any(isinstance(part, binders) for part in parts)
    if len(names) != len(arguments) or (names and may_rebind):
        return None
    for part in parts:
        if isinstance(part, ast.Name) and part.id in names:
            part.id = f"({arguments[names.index(part.id)]})"
    try:
        return ast.unparse(ast.parse(ast.unparse(node.body)))  # drops needless brackets
    except SyntaxError:  # an argument was given by keyword
        return None


def free_names(code: str) -> list[str]:
    """Return the global names that some code reads."""
    return list(_globals_read(symtable.symtable(code, "<code>", "exec")))


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    # symtable takes a function named "top" for the module, and its variables for global.
    own = table.get_locals() if isinstance(table, symtable.Function) else ()
    for symbol in table.get_symbols():
        if symbol.is_global() and symbol.is_referenced() and symbol.get_name() not in own:
            yield symbol.get_name()
    for inner in table.get_children():
        yield from _globals_read(inner)

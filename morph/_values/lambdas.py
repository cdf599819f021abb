"""The source text of lambdas."""

from __future__ import annotations

import ast
import functools
import linecache
from typing import Any

from morph._values.describe import name_of


@functools.lru_cache(maxsize=16)
def _lambdas_in(text: str) -> list[ast.Lambda]:
    try:
        return [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Lambda)]
    except (SyntaxError, ValueError):
        return []


def lambda_node(function: Any) -> ast.Lambda | None:
    """A lambda's syntax: the smallest one in its file that spans all of its instructions."""
    if getattr(function, "__name__", "") != "<lambda>":
        return None
    code = function.__code__
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if None not in (line, column) and (column, end_column) != (0, 0)
    ]
    found = [
        node
        for node in _lambdas_in("".join(linecache.getlines(code.co_filename)))
        if node.lineno == code.co_firstlineno
        and all(
            (node.lineno, node.col_offset) <= start
            and end <= (node.end_lineno, node.end_col_offset)
            for start, end in spans
        )
    ]
    if not found or (len(found) > 1 and not spans):
        return None
    node = ast.parse(min(map(ast.unparse, found), key=len), mode="eval").body
    return node if isinstance(node, ast.Lambda) else None


def label(function: Any) -> str:
    """What to call a function in a report: its name or, for a lambda, its body."""
    if (node := lambda_node(function)) is not None:
        return ast.unparse(node.body)
    return str(getattr(function, "__qualname__", name_of(function))).rpartition("<locals>.")[2]

"""A module's source as a flat list of statements, without what cannot change its behaviour."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

_METADATA = re.compile(r"__(version|author|maintainer|email|license|copyright|date|doc|url)\w*__")
_FOR_CHECKERS = re.compile(r"(\w+\.)?TYPE_CHECKING")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = (ast.stmt, ast.ExceptHandler, ast.match_case)
_UNREAD_FIELDS = {"ctx", "kind", "type_comment", "type_params", "simple"}
_PLAIN_DECORATORS = {"property", "classmethod", "staticmethod", "abstractmethod", "setter"}
_ARITHMETIC = {ast.Add: operator.add, ast.Mult: operator.mul, ast.Sub: operator.sub}

Constant = int | float | str


@dataclass(frozen=True)
class Token:
    """One node of a statement's syntax tree."""

    text: str
    line: int
    constant: Constant | None = None
    name: str | None = None  # of a variable or an attribute
    is_variable: bool = False


@dataclass(frozen=True, eq=False)
class Statement:
    """A simple statement, or the head of a compound one."""

    file: str
    node: ast.AST
    # The names of the classes and functions around it. A definition is in its own scope.
    scope: tuple[str, ...]
    # The outermost function that it is part of, if any.
    function: ast.AST | None
    # The blocks around it in its function, class or module. To move it into another is a change.
    nesting: tuple[str, ...]
    tokens: tuple[Token, ...]

    @cached_property
    def key(self) -> tuple[str, ...]:
        """What is the same on both sides if the statement is."""
        return (*self.nesting, *(token.text for token in self.tokens))

    @cached_property
    def mentions(self) -> frozenset[str]:
        """The names that it uses, other than the variables of its own function."""
        own = _local_names(self.function) if self.function else set()
        used = [token for token in self.tokens if not (token.is_variable and token.name in own)]
        return frozenset(token.name for token in used if token.name)

    @property
    def constants(self) -> list[Constant]:
        return [token.constant for token in self.tokens if token.constant is not None]

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, (*_FUNCTIONS, ast.ClassDef))

    @property
    def lines(self) -> range:
        """The lines of which one runs if the statement has its effect."""
        whole = self.node if self.is_definition else None
        if isinstance(self.node, ast.Global | ast.Nonlocal):
            whole = self.function
        if whole is not None:
            return range(getattr(whole, "lineno", 0), getattr(whole, "end_lineno", 0) + 1)
        numbers = [token.line for token in self.tokens]
        return range(min(numbers), max(numbers) + 1)

    @cached_property
    def defines(self) -> frozenset[str]:
        """The names by which other code gets the effect of this statement."""
        if self.function is not None:
            name = getattr(self.function, "name", "")
            classes = self.scope[: self.scope.index(name)]
            is_implicit = name.startswith("__") or "property" in str(_decorators(self.function))
            # Making and looking at an object runs these, with no mention of their names.
            return frozenset([name, *classes[-1:]] if is_implicit else [name])
        names = _bound_names(self.node)
        is_field = self.scope and isinstance(self.node, ast.AnnAssign)
        return frozenset([*names, *self.scope[-1:]] if is_field else names)


def statements_of(file: str, tree: ast.Module) -> list[Statement]:
    """Return the statements of a module, with no docstrings and nothing for type checkers."""
    return list(_flattened(file, tree.body, (), None, ()))


def _flattened(
    file: str,
    nodes: list[ast.stmt],
    scope: tuple[str, ...],
    function: ast.AST | None,
    nesting: tuple[str, ...],
    is_in_class: bool = False,
) -> Iterator[Statement]:
    for node in _with_single_imports(nodes):
        is_field = isinstance(node, ast.AnnAssign) and is_in_class
        if _has_no_effect(node, function) and not is_field:
            continue
        if isinstance(node, ast.If) and _FOR_CHECKERS.fullmatch(ast.unparse(node.test)):
            yield from _flattened(file, node.orelse, scope, function, nesting, is_in_class)
            continue
        inner_scope, inner_function, inner_nesting = scope, function, nesting
        has_fields = is_in_class
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            inner_scope, inner_nesting = (*scope, node.name), ()
            has_fields = isinstance(node, ast.ClassDef)
        if isinstance(node, _FUNCTIONS):
            inner_function = function or node
        # The hints of a field, or under a decorator, may be read when the program runs.
        keeps_hints = is_field or not _decorators(node) <= _PLAIN_DECORATORS
        tokens = tuple(_tokens(node, getattr(node, "lineno", 0), keeps_hints))
        yield Statement(file, node, inner_scope, inner_function, nesting, tokens)
        for field, block in ast.iter_fields(node):
            if _is_block(block):
                deeper = (*inner_nesting, f"{type(node).__name__}.{field}")
                yield from _flattened(file, block, inner_scope, inner_function, deeper, has_fields)


def _with_single_imports(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements, with an import of several names as one import for each."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), alias)
        elif isinstance(node, ast.Import):
            yield from (ast.copy_location(ast.Import([alias]), alias) for alias in node.names)
        else:
            yield node


def _has_no_effect(node: ast.AST, function: ast.AST | None) -> bool:
    if isinstance(node, ast.Pass):
        return True
    if isinstance(node, _FUNCTIONS) and "overload" in _decorators(node):
        return all(_has_no_effect(part, node) for part in node.body)  # some libraries run theirs
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.AnnAssign) and node.value is None:
        return function is not None
    if isinstance(node, ast.If):
        return ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse
    is_assignment = isinstance(node, ast.Assign | ast.AnnAssign) and function is None
    names = _bound_names(node) if is_assignment and getattr(node, "col_offset", 1) == 0 else []
    return bool(names) and all(map(_METADATA.fullmatch, names))


@lru_cache(maxsize=16)
def _local_names(function: ast.AST) -> set[str]:
    names, shared = set(), set()
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Global):
            shared.update(node.names)
    return names - shared


def _is_block(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], _BLOCKS)


def _decorators(node: ast.AST) -> set[str]:
    written = map(ast.unparse, getattr(node, "decorator_list", ()))
    return {text.partition("(")[0].rpartition(".")[2] for text in written}


def _tokens(node: ast.AST, line: int, keeps_hints: bool) -> Iterator[Token]:
    """Yield the tokens of a node and all in it, except for its blocks of statements."""
    line = getattr(node, "lineno", None) or getattr(getattr(node, "pattern", None), "lineno", line)
    plain, children = [type(node).__name__], []
    for field, value in ast.iter_fields(node):
        is_hint = field in ("annotation", "returns")
        if field in _UNREAD_FIELDS or _is_block(value) or (is_hint and not keeps_hints):
            continue
        if field in ("orelse", "finalbody", "handlers") and value == []:
            continue
        items = value if isinstance(value, list) else [value]
        children += [item for item in items if isinstance(item, ast.AST)]
        plain.append(",".join("_" if isinstance(item, ast.AST) else repr(item) for item in items))
    if isinstance(node, ast.Dict):  # each key beside its value
        pairs = zip(node.keys, node.values, strict=True)
        children = [part for pair in pairs for part in pair if part is not None]
    name = getattr(node, "id", None) or getattr(node, "attr", None)
    if isinstance(node, ast.alias):
        name = node.name
    yield Token(" ".join(plain), line, _constant(node), name, isinstance(node, ast.Name))
    for child in children:
        yield from _tokens(child, line, keeps_hints)


def _constant(node: ast.AST) -> Constant | None:
    """Return the number or text that a node is, also if it is written like `60 * 60` or `2**31`."""
    if isinstance(node, ast.Constant):
        if isinstance(node.value, bytes):
            return node.value.decode("latin-1")
        is_plain = isinstance(node.value, Constant) and not isinstance(node.value, bool)
        return node.value if is_plain else None  # type: ignore[return-value]
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        number = _constant(node.operand)
        return -number if isinstance(number, int | float) else None
    if not isinstance(node, ast.BinOp):
        return None
    right = _constant(node.right)
    left = _constant(node.left) if isinstance(right, int | float) else None
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        return None
    if type(left) is int and type(right) is int and abs(left) <= 1024 and 0 <= right <= 128:
        if isinstance(node.op, ast.Pow):
            return int(left**right)
        if isinstance(node.op, ast.LShift):
            return left << right
    calculate = _ARITHMETIC.get(type(node.op))
    return calculate(left, right) if calculate else None


def _bound_names(node: ast.AST) -> list[str]:
    """Return the names that a statement outside any function binds or changes."""
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Attribute):
        return [node.attr, *_bound_names(node.value)]
    inner: list[ast.AST]
    if isinstance(node, ast.Assign | ast.Delete):
        inner = list(node.targets)
    elif isinstance(node, ast.AnnAssign | ast.AugAssign):
        inner = [node.target]
    elif isinstance(node, ast.Expr | ast.Subscript | ast.Starred):
        inner = [node.value]
    elif isinstance(node, ast.Call):  # such as `TABLE.update(...)` or `register(...)`
        inner = [getattr(node.func, "value", node.func)]
    elif isinstance(node, ast.Tuple | ast.List):
        inner = list(node.elts)
    else:
        inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, _BLOCKS)]
    return [name for child in inner for name in _bound_names(child)]

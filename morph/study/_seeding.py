"""Find where a fault can go in the user's code, and compile the faulty functions."""

from __future__ import annotations

import ast
import hashlib
import inspect
import linecache
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._values.describe import describe
from morph.study._operators import variants
from morph.study._patching import Key, key_of

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
# Messages and annotations change no output, and a place inside an f-string is not reliable.
_LEFT_ALONE = (ast.Raise, ast.Assert, ast.JoinedStr, ast.pattern)
_NOT_RUN_BY_A_CALL = ("decorator_list", "args", "returns")


@attrs.frozen
class Site:
    """One possible fault: a node, its stand-in, and the lines of which one must run to reach it."""

    node: Any
    variant: ast.AST
    lines: range


class SourceFile:
    def __init__(self, target: Any) -> None:
        try:
            self.filename = filename_of(target)
            self.lines = linecache.getlines(self.filename)
            self.text = "".join(self.lines)
            if not self.text:
                raise OSError("it has no Python source")
        except (OSError, TypeError) as error:
            raise UsageError(
                f"no fault can be seeded into {describe(target, 80)}: {error}. Give a module, "
                "class or function written in Python, or versions as faults={name: subject}."
            ) from None
        self.module = getattr(inspect.getmodule(target), "__name__", None)
        self._codes = _functions(self._compiled(self.text))

    def sites(self, target: Any) -> list[Site]:
        """The sites inside a function or a class, or in the whole of a module."""
        found = list(_sites(ast.parse(self.text), None, inside=False))
        if isinstance(target, ModuleType):
            return found
        spans = [_span(code) for code in _own_codes(target) if code.co_filename == self.filename]
        return [site for site in found if any(site.node.lineno in span for span in spans)]

    def changed(self, site: Site) -> str:
        """The file's text with the fault. Every line keeps its number."""
        node = site.node
        first, last = int(node.lineno) - 1, int(node.end_lineno) - 1
        before = (
            "".join(self.lines[:first]) + self.lines[first].encode()[: node.col_offset].decode()
        )
        after = self.lines[last].encode()[node.end_col_offset :].decode()
        after += "".join(self.lines[last + 1 :])
        new, breaks = ast.unparse(site.variant), last - first
        if isinstance(node, ast.stmt):
            return before + new + "\n" * breaks + after
        safe = f"{before}({new}{chr(10) * breaks}){after}"
        plain = before + new + after
        try:
            is_alike = not breaks and ast.dump(ast.parse(plain)) == ast.dump(ast.parse(safe))
        except SyntaxError:
            is_alike = False
        return plain if is_alike else safe

    def patch(self, text: str) -> dict[Key, CodeType]:
        """The functions that differ in `text`. Empty if they cannot replace the live ones."""
        try:
            codes = _functions(self._compiled(text))
        except SyntaxError:
            return {}
        both = [(key, code, self._codes[key]) for key, code in codes.items() if key in self._codes]
        if any(new.co_freevars != old.co_freevars for _, new, old in both):
            return {}
        return {key: new for key, new, old in both if new != old}

    def diff(self, site: Site, text: str) -> str:
        first, last = site.node.lineno, site.node.end_lineno
        old = self.text.split("\n")[first - 1 : last]
        new = text.split("\n")[first - 1 : last]
        name = Path(self.filename).name
        head = [f"--- {name}", f"+++ {name}", f"@@ -{first},{len(old)} +{first},{len(new)} @@"]
        return "\n".join([*head, *(f"-{line}" for line in old), *(f"+{line}" for line in new)])

    def _compiled(self, text: str) -> CodeType:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(text, self.filename, "exec", dont_inherit=True)


def shuffled(sites: list[Site], seed: int) -> list[Site]:
    """In an order that the seed fixes, and that more or fewer sites do not disturb."""

    def rank(site: Site) -> bytes:
        place = seed, site.node.lineno, site.node.col_offset, ast.unparse(site.variant)
        return hashlib.sha256(repr(place).encode()).digest()

    return sorted(sites, key=rank)


def _own_codes(target: Any) -> list[CodeType]:
    members = list(vars(target).values()) if isinstance(target, type) else [target]
    members += [
        getattr(member, part, None) for member in members for part in ("__func__", "fget", "func")
    ]
    functions = [
        inspect.unwrap(member)
        for member in members
        if inspect.isroutine(member) or hasattr(member, "__wrapped__")
    ]
    return [function.__code__ for function in functions if hasattr(function, "__code__")]


def filename_of(target: Any) -> str:
    if isinstance(target, ModuleType):
        return inspect.getsourcefile(target) or ""
    # Generated methods, such as a dataclass's, have no file.
    names = [
        code.co_filename for code in _own_codes(target) if linecache.getline(code.co_filename, 1)
    ]
    return Counter(names).most_common(1)[0][0] if names else ""


def _span(code: CodeType) -> range:
    last = max(end for _, end, _, _ in code.co_positions() if end is not None)
    return range(code.co_firstlineno, last + 1)


def _functions(module: CodeType) -> dict[Key, CodeType]:
    """By key. Two lambdas on one line share a key, so only the function around them counts."""
    codes = [module]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    counts = Counter(map(key_of, codes))
    return {key_of(code): code for code in codes[1:] if counts[key_of(code)] == 1}


def _sites(parent: ast.AST, lines: range | None, *, inside: bool) -> Iterator[Site]:
    for field, value in ast.iter_fields(parent):
        is_function = isinstance(parent, _FUNCTIONS)
        if field == "annotation" or (is_function and field in _NOT_RUN_BY_A_CALL):
            continue
        for node in value if isinstance(value, list) else [value]:
            if not isinstance(node, ast.AST) or isinstance(node, _LEFT_ALONE):
                continue
            own = _header(node) if isinstance(node, ast.stmt | ast.ExceptHandler) else lines
            if (inside or is_function) and own is not None:
                yield from (Site(node, variant, own) for variant in variants(node, parent))
            yield from _sites(node, own, inside=inside or is_function)


def _header(statement: Any) -> range:
    """A statement's lines, less those of the block below it."""
    block = getattr(statement, "body", None)
    last = max(block[0].lineno - 1, statement.lineno) if block else statement.end_lineno
    return range(statement.lineno, last + 1)

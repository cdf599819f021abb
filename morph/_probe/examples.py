"""Run the examples in docstrings, manuals and tests, and record their calls as recipes."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import importlib.machinery
import importlib.metadata
import inspect
import math
import operator
import os
import re
import sys
import textwrap
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from morph._code.recipes import (
    CONTAINERS,
    Call,
    Code,
    RecipeWriter,
    Slot,
    is_literal,
    text_of,
)
from morph._probe.recipes import recipe_of
from morph._probe.subjects import Package, Subject, full_name
from morph._process.forks import attempt
from morph._values.kinds import is_array

_MOST_CALLS = 60  # that are kept for one subject
_MOST_CODE = 3000  # characters for one call
_PROMPT = re.compile(r"^(\s*)(?:>>>|\.\.\.|In \[\d+\]:)(?: |$)", re.M)
_STATEMENT = re.compile(r"\s*(import |from |def |class |for |with |@|[\w.,\[\]'\" ]+=|[\w.\[]+\()")
_SHORT_NAME = re.compile(r"(?<![\w.])([A-Za-z]{1,4})\.(\w+)\(")
_READ_THEIR_CALLER = {"super", "locals", "globals", "vars", "dir", "eval", "exec", "namedtuple"}
_OPERATORS: dict[type, str] = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv"}
_OPERATORS |= {ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul"}
_OPERATORS |= {ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"}


class _Rewriter(ast.NodeTransformer):
    """Sends the calls, binary operators and subscripts of some code through the recorder."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if getattr(node.func, "id", "") not in _READ_THEIR_CALLER:
            node.func = ast.Call(ast.Name("_morph_recorded", ast.Load()), [node.func], [])
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if type(node.op) not in _OPERATORS:
            return node
        return _operation(_OPERATORS[type(node.op)], node.left, node.right)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            return node
        return _operation("__getitem__", node.value, node.slice)

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        self.generic_visit(node)
        target, *others = node.targets
        if others or not isinstance(target, ast.Subscript):
            return node
        return ast.Expr(_operation("__setitem__", target.value, target.slice, node.value))

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        node.value = node.value and self.visit(node.value)  # a dataclass reads the hint as text
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.pattern:
        return node  # `case 1 + 2j` may hold no call


def _operation(name: str, *operands: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("_morph_operated", ast.Load()), [ast.Constant(name), *operands], [])


class Recorder:
    """Sees every call that example code makes, and so knows how each object came about."""

    def __init__(self, package: Package) -> None:
        self.calls: defaultdict[str, dict[str, Call]] = defaultdict(dict)
        self._package = package
        self._origins: dict[int, tuple[Any, Any]] = {}  # each object is kept, and so is its id
        self._sources: dict[CodeType, str] = {}
        vars(builtins).update(_morph_recorded=self._recorded, _morph_operated=self._operated)

    def compiled(self, source: str | bytes, file: str) -> CodeType:
        """Compile code so that its calls are recorded."""
        tree = ast.parse(source, file)
        functions = defaultdict(list)
        for node in ast.walk(tree):
            if isinstance(node, ast.Lambda | ast.FunctionDef):
                functions[getattr(node, "name", "<lambda>"), node.lineno].append(ast.unparse(node))
        tree = ast.fix_missing_locations(_Rewriter().visit(tree))
        code = compile(tree, file, "exec", dont_inherit=True)
        pending = deque([code])
        while pending:
            inner = pending.popleft()
            pending.extend(part for part in inner.co_consts if isinstance(part, CodeType))
            if texts := functions[inner.co_name, inner.co_firstlineno]:
                self._sources[inner] = texts.pop(0)
        return code

    def _recorded(self, function: Any) -> Callable[..., Any]:
        """Return a stand-in for a function, which records the call and then makes it."""

        def call(*args: Any, **kwargs: Any) -> Any:
            subject, made = None, None
            with contextlib.suppress(Exception):  # an argument has no recipe
                subject, made = self._as_recipe(function, args, kwargs)
            with self.keeping(subject, made) if subject and made else contextlib.nullcontext():
                result = function(*args, **kwargs)
            if made is not None and isinstance(made.function, str) and result is None:
                owner = getattr(function, "__self__", function)
                self._origins[id(owner)] = owner, replace(made, is_step=True)
            elif made is not None:
                self._origins.setdefault(id(result), (result, made))
            return result

        return call

    def _operated(self, name: str, left: Any, *rest: Any) -> Any:
        """Apply an operator, and record that if it is one of the package's."""
        function, defines = getattr(operator, name), self._package.defines
        if name in _OPERATORS.values():
            if defines(type(left)) or defines(type(rest[0])):
                return self._recorded(function)(left, *rest)
        elif defines(type(left)) and hasattr(type(left), name) and not isinstance(left, type):
            return self._recorded(getattr(left, name))(*rest)
        return function(left, *rest)

    @contextlib.contextmanager
    def keeping(self, subject: Subject, call: Call) -> Iterator[None]:
        """Keep a call of a subject, which is made inside this block."""
        if len(self.calls[subject.name]) < _MOST_CALLS:
            self.calls[subject.name].setdefault(text_of(call), call)
        yield

    def _as_recipe(
        self, function: Any, args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> tuple[Subject | None, Call]:
        """Return the subject of a call, if it has one, and the call's recipe."""
        find = self._package.by_identity.get
        subject, owner = find(id(function)), getattr(function, "__self__", None)
        head: Code | str
        if subject is not None and not subject.is_method:
            head = subject.function
        elif any(function is getattr(operator, name) for name in _OPERATORS.values()):
            side = "" if self._package.defines(type(args[0])) else "r"
            head, args = f"__{side}{function.__name__.strip('_')}__", args[:: -1 if side else 1]
            subject = find(id(getattr(type(args[0]), head, None)))
        elif isinstance(owner, type):
            kind = self.recipe(owner)
            head = Code(f"{kind.text}.{function.__name__}", kind.setup)
            subject = self._package.subjects.get(full_name(function))
        elif owner is not None and not isinstance(owner, ModuleType):
            head, args = function.__name__, (owner, *args)
            subject = find(id(getattr(type(owner), function.__name__, None)))
        elif id(function) in self._origins:
            head, args = "__call__", (function, *args)
            subject = find(id(type(function).__call__))
        else:
            head = self.recipe(function)
        given: dict[Slot, Any] = dict([*enumerate(args), *kwargs.items()])
        arguments = {slot: self.recipe(value) for slot, value in given.items()}
        made = Call(head, arguments if subject is None else subject.call(arguments).arguments)
        if len(text_of(made)) > _MOST_CODE:
            raise ValueError("too long")
        return subject, made

    def recipe(self, value: Any) -> Any:
        """Return the recipe of a value, or raise `ValueError`."""
        if (known := self._package.by_identity.get(id(value))) and not known.is_method:
            return known.function
        if inspect.isfunction(value) and value.__code__ in self._sources:
            return self._function(value)
        if id(value) in self._origins and not _is_plain(value) and not is_array(value):
            return self._origins[id(value)][1]
        return recipe_of(value, self.recipe)

    def _function(self, function: Any) -> Code:
        """Return a function of the examples, with the variables that it reads."""
        source, setup = self._sources.pop(function.__code__), []  # taken out, in case it recurs
        try:
            scope = function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
            names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
            for name in sorted(names & scope.keys() - {*function.__code__.co_varnames}):
                if isinstance(scope[name], ModuleType):
                    setup.append(f"import {scope[name].__name__} as {name}")
                elif scope[name] is not function:
                    writer = RecipeWriter()
                    text = writer.write(self.recipe(scope[name]))
                    setup += [*writer.setup, *writer.lines]
                    if name != text:
                        setup.append(f"{name} = {text}")
        finally:
            self._sources[function.__code__] = source
        if function.__name__ == "<lambda>":
            return Code(source, tuple(setup))
        return Code(function.__name__, (*setup, source))

    def read(self, text: str, names: Mapping[str, Any], deadline: float = math.inf) -> None:
        """Run whatever is Python in a docstring or a manual."""
        top = self._package.top
        scope = {"np": sys.modules.get("numpy"), self._package.name: top, **vars(top)}
        scope |= {**names, "__name__": "__example__"}
        for short, member in _SHORT_NAME.findall(text):  # examples often take `pd` as known
            if member in vars(top):
                scope.setdefault(short, top)
        deadline = min(deadline, time.monotonic() + 1 + len(text) / 5000)
        for statement in _statements(text):
            if time.monotonic() < deadline:
                attempt(functools.partial(self._run, statement, scope), 0.5)

    def _run(self, statement: str, scope: dict[str, Any]) -> None:
        exec(self.compiled(statement, "<example>"), scope)

    def read_doc(self, subject: Subject) -> None:
        own = {} if subject.owner else {subject.short_name: subject.thing}
        self.read(subject.doc, vars(inspect.getmodule(subject.thing) or self._package.top) | own)

    def read_module_doc(self, module: ModuleType) -> None:
        self.read(module.__doc__ or "", vars(module))

    def read_manuals(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for page in _manuals(self._package):
            self.read(page, vars(self._package.modules[0]), deadline)

    def run_tests(self, path: str, seconds: float, plugins: Sequence[object] = ()) -> None:
        """Run a test suite with pytest, for its calls and not for its verdicts."""
        import pytest

        place = Path(path.partition("::")[0])
        folder = os.path.join(place if place.is_dir() else place.parent, "")
        loader: Any = importlib.machinery.SourceFileLoader
        usual = loader.get_code

        def get_code(own: Any, name: str) -> Any:
            is_test = own.path.startswith(folder) and "site-packages" not in own.path[len(folder) :]
            return self.compiled(own.get_data(own.path), own.path) if is_test else usual(own, name)

        loader.get_code = get_code  # this process ends with the tests
        flags = ["--assert=plain", "-s", "-q", "--tb=no", "-pno:cacheprovider", "-oaddopts="]
        stop = _Stop(time.monotonic() + seconds)
        flags += ["--continue-on-collection-errors", path]
        # One slow test or import must not cost the calls that were recorded before it.
        attempt(lambda: pytest.main(flags, plugins=[stop, *plugins]), seconds + 2)


@dataclass(frozen=True)
class _Stop:
    """A pytest plug-in that ends the run in time."""

    deadline: float

    def pytest_runtest_teardown(self, item: Any) -> None:
        item.session.shouldstop = time.monotonic() > self.deadline


def _is_plain(value: object) -> bool:
    return is_literal(value) or type(value) in CONTAINERS


def _statements(text: str) -> Iterator[str]:
    """Yield the stretches of a text that are Python statements, in prompts, blocks or quotes."""
    lines = _PROMPT.sub(r"\1", text).splitlines()
    prompted = {at for at, line in enumerate(text.splitlines()) if line.lstrip().startswith(">>>")}
    at = 0
    while at < len(lines):
        line, size = lines[at], 1
        if at in prompted or _STATEMENT.match(line):
            indent = len(line) - len(line.lstrip())
            for end in range(at + 1, min(at + 40, len(lines)) + 1):
                following = lines[end] if end < len(lines) else ""
                statement = textwrap.dedent("\n".join(lines[at:end]))
                if not following[indent:].startswith(" ") and _is_python(statement):
                    yield statement
                    size = end - at
                    break
        else:
            yield from filter(_is_python, re.findall(r"`([\w.]+\([^`]+\))`", line))
        at += size


def _is_python(text: str) -> bool:
    try:
        return bool(ast.parse(text).body)
    except (SyntaxError, ValueError):
        return False


def _manuals(package: Package) -> list[str]:
    """Return the package's README and, in a checkout, the pages of its manual."""
    if package.name in sys.stdlib_module_names:
        return []
    root = Path(package.home).parent
    root = root.parent if root.name == "src" else root
    if any((root / name).exists() for name in ("pyproject.toml", "setup.py", "README.md")):
        pages = [*root.glob("README*"), *root.glob("doc*/**/*.md"), *root.glob("doc*/**/*.rst")]
        return [page.read_text(errors="replace") for page in sorted(pages) if page.is_file()]
    return [found.read_text("METADATA") or "" for found in package.distributions]

"""Write a test module that runs as it is saved."""

from __future__ import annotations

import ast
import collections
import contextlib
import enum
import gc
import inspect
import re
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any

from morph._code.imports import import_of, import_statement, variable_holding
from morph._code.script import Script, has_identity, is_defined, not_a_test, owner_of
from morph._code.syntax import call_text, is_name

_COPIES = "# Copies of what could not be imported. Import the real code once it is in a module."
_OWN_NAMES = ("relations", "st", "settings", "example", "Phase")
# How deep and how wide the search for a function goes within what its decorators returned.
_MOST_WRAPPING, _MOST_PARTS = 8, 500

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Module(Script):
    """A script that stands alone: it imports what any module holds, and copies other source.

    An object that two parts use, such as a subject and its `reset`, must be made only once. So if
    any are `repeated` in a draft, write the module again with those as `shared`.
    """

    def __init__(self, variables: Mapping[str, object], shared: Iterable[object] = ()) -> None:
        super().__init__(variables)
        self.imports.add("import morph")
        self._bound["st"] = sys.modules["hypothesis.strategies"]
        self.repeated: list[object] = []
        # These three go by `id`. The first two keep the objects, so that no `id` is used again.
        self._shared = {id(value): value for value in shared}
        self._seen: dict[int, object] = {}
        self._being_named: set[int] = set()

    def write(self, value: Any) -> str:
        if id(value) in self._shared:
            return self._shared_variable(value)
        before = list(self.repeated)
        code = super().write(value)
        if has_identity(value) and not all(map(is_name, code.split("."))):
            if id(value) in self._seen:
                self.repeated = [*before, value]  # not its parts, which are made once with it
            self._seen[id(value)] = value
        return code

    def _shared_variable(self, value: object) -> str:
        """Return the name of a shared object, or its code while that name is being defined."""
        for name, thing in self._bound.items():
            if thing is value:
                return name
        if id(value) in self._being_named:
            return super().write(value)
        name = self._variable_for(value, "subject") or f"the_{type(value).__name__.lower()}"
        return self.bind(self.unused(not_a_test(name)), value)

    def test(self, name: str, body: str) -> str:
        """Return a test function with this body. It first fails on any gap that is not filled."""
        lines = []
        for gap, (_, what) in self.gaps.items():
            message = f"Fill in {gap}, which has no code: {what}"
            lines.append(f"assert {gap} is not ..., {message!r}")
        return f"def {name}():\n" + textwrap.indent("\n".join([*lines, body]), "    ") + "\n"

    def pinned(
        self, name: str, holds: str, examples: Sequence[Mapping[str, str]], call: str
    ) -> str:
        """Return a function that checks relations on exactly these inputs, given as code.

        `holds` is its decorator, whose sources are placeholders, and `call` what it returns.
        """
        self.imports.add("from hypothesis import Phase, example, settings")
        self.imports.add("from hypothesis import strategies as st")
        decorators = ["settings(phases=[Phase.explicit])"]
        decorators += [call_text("example", options=example) for example in examples]
        lines = [f"@{decorator}" for decorator in (*decorators, holds)]
        return "\n".join([*lines, f"def {call_text(name, examples[0])}:", f"    return {call}\n"])

    def through_module(self, thing: Any) -> str | None:
        """Return a function or a class as `module.name`, or `None` if it cannot be imported."""
        if (home := import_of(thing)) is None:
            owner = owner_of(thing)
            code = self.through_module(owner) if isinstance(owner, type) else None
            return code and f"{code}.{thing.__name__}"
        module, name = home
        if module == "builtins":
            return name
        alias = "subjects" if module.partition(".")[0] in _OWN_NAMES else module
        self.imports.add(import_statement("", module, alias))
        return f"{alias}.{name}"

    def _by_name(self, thing: object) -> str | None:
        if (name := super()._by_name(thing)) is not None:
            return name
        if (variable := variable_holding(thing)) is None:
            return None
        module, name, subscript = variable
        if module.partition(".")[0] == "morph":
            return f"{module}.{name}{subscript}"
        alias, holder = not_a_test(name), vars(sys.modules[module])[name]
        if self._bound.setdefault(alias, holder) is not holder:
            raise LookupError("two things of one name")
        self.imports.add(import_statement(module, name, alias))
        return alias + subscript

    def _function(self, function: Any) -> str | None:
        if (inner := decorated_function(function)) is not None:
            return self.bind(not_a_test(inner.__name__), function)
        return super()._function(function)

    def _defined(self, thing: Any) -> str:
        return self.bind(not_a_test(thing.__name__), thing)

    def _define(self, name: str, value: Any) -> None:
        if not is_defined(value) and decorated_function(value) is None:
            self._being_named.add(id(value))
            try:
                return super()._define(name, value)
            finally:
                self._being_named.discard(id(value))
        code = self._copy(name, value)
        # Pasted into the notebook, the test must use the live definition and not this copy.
        guard = ast.If(ast.Name(f"{name!r} not in globals()"), [], [])
        guard.body = ast.parse(code).body
        if _COPIES not in self.definitions:
            self.definitions.insert(0, _COPIES)
        self.definitions.append(ast.unparse(guard).replace(":\n\n", ":\n", 1))

    def _copy(self, name: str, thing: Any) -> str:
        """Return a statement that defines a function or a class under this name."""
        inner = decorated_function(thing)
        try:
            node = _definition(inner or thing, self.variables)
        except LookupError:
            return f"{name} = {self._class_from_call(thing)}"
        node.name = name
        if inner is not None:
            return self._source(node, inner)
        if inspect.isfunction(thing) and inspect.unwrap(thing) is thing:
            node.decorator_list = []  # it is what they were given, not what they returned
        return self._source(node, thing)

    def _class_from_call(self, kind: Any) -> str:
        """Return the call that makes a class which has no `class` statement."""
        if type(kind) is enum.EnumType and kind.__bases__[0].__module__ == "enum":
            members = {name: getattr(kind, name).value for name in kind.__members__}
            return self.write_call(self.write(kind.__base__), [kind.__name__, members], {})
        if getattr(kind, "__bases__", ()) == (tuple,) and hasattr(kind, "_fields"):
            defaults = list(kind._field_defaults.values())
            options = {"defaults": defaults} if defaults else {}
            maker = self.write(collections.namedtuple)
            return self.write_call(maker, [kind.__name__, list(kind._fields)], options)
        raise LookupError("no source")

    def _from_state(self, value: object) -> str:
        if type(value).__module__.partition(".")[0] in sys.stdlib_module_names - {"__main__"}:
            raise LookupError("it may stand for a lock, a file or a connection")
        return super()._from_state(value)


def engine_text(options: Mapping[str, str]) -> str:
    """Return what `check` and `holds` are called on, given the code of an engine's options."""
    return call_text("morph.Engine", options=options) if options else "morph"


def check_text(engine: str, subject: str, relations: str, sources: Mapping[str, str]) -> str:
    """Return a statement that checks relations and raises if they fail. Each part is code."""
    arguments = [subject, relations, *(f"{name}={code}" for name, code in sources.items())]
    lines = "".join(f"    {argument},\n" for argument in arguments)
    return f"{engine}.check(\n{lines}).raise_if_failed()"


def holds_text(engine: str, relations: str, arguments: Iterable[str]) -> str:
    """Return a `holds` decorator that has a placeholder as the source of each argument."""
    return call_text(f"{engine}.holds", [relations], dict.fromkeys(arguments, "st.none()"))


def decorated_function(thing: Any) -> FunctionType | None:
    """Return the function of the `def` whose decorators made this, even without `wraps`."""
    if not callable(thing) or isinstance(thing, type):
        return None
    parts = [thing]
    for _ in range(_MOST_WRAPPING):
        parts = [inner for part in parts for inner in _contents(part)][:_MOST_PARTS]
        for part in filter(inspect.isfunction, parts):
            if part is not thing and part.__globals__.get(part.__name__) is thing:
                with contextlib.suppress(LookupError):
                    return part if _definition(part, {}).decorator_list else None
    return None


def _contents(holder: object) -> list[Any]:
    if inspect.isfunction(holder):  # without its globals
        return [*(holder.__closure__ or ()), vars(holder)]
    if isinstance(holder, type) or inspect.ismodule(holder):
        return []
    return gc.get_referents(holder)


def _definition(thing: Any, variables: Mapping[str, Any]) -> Definition:
    """Return the statement that defined a function or a class, or raise `LookupError`."""
    texts = []
    try:
        source = inspect.getsource(thing)
        texts = [f"if True:\n{source}" if source[0].isspace() else source]
    except (OSError, TypeError):
        if isinstance(thing, type):  # a notebook's class is found only among the cells that ran
            cells = variables.get("_ih") or getattr(sys.modules["__main__"], "_ih", ())
            texts = list(cells)[::-1]
    for text in texts:
        if re.search(rf"\b(def|class)\s+{re.escape(thing.__name__)}\b", text):
            try:
                tree = ast.parse(text)
            except SyntaxError:  # a cell that never ran
                continue
            for node in ast.walk(tree):
                if isinstance(node, Definition) and node.name == thing.__name__:
                    return node
    raise LookupError("no source")

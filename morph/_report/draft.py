"""Find code for what a test needs: import it, write it as a call, or copy its source."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import re
import symtable
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
from hypothesis import strategies as st

from morph._code.values import import_of, proven_literal
from morph._core.calls import call_of
from morph._core.relation import Relation, Same
from morph._values.describe import describe
from morph._values.lambdas import lambda_node

_MOST_CODE = 20_000  # characters for one value
_PRIVATE = re.compile(r"morph\b.*\._")


class Draft:
    """Collects the top of a test module. `names` are the user's variables."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        self._names = names
        self._bound: dict[str, Any] = {"morph": sys.modules["morph"], "st": st}
        self.imports = {"import morph"}
        self.definitions: list[str] = []
        # By name, the line that stands in for each thing that has no code, and what that thing is.
        self.gaps: dict[str, tuple[str, str]] = {}

    def code(self, value: Any, role: str) -> str:
        """Return an expression for a value, or the name of a gap that the user must fill."""
        before = dict(self._bound), set(self.imports), list(self.definitions), dict(self.gaps)
        try:
            return self.write(value)
        except (LookupError, SyntaxError, RecursionError):
            self._bound, self.imports, self.definitions, self.gaps = before
            return self.gap(value, role)

    def gap(self, value: Any, role: str) -> str:
        """Return a name to fill in. Pasted into the notebook, the user's variable fills it."""
        variables = [name for name, item in self._names.items() if item is value]
        if role in variables or role not in ("subject", "relation"):
            variables = [role] if role in variables else []
        variables = [name for name in variables if not name.startswith("_")]  # IPython's outputs
        name = variables[0] if variables else f"the_{role}" if role.isidentifier() else "the_value"
        while self._bound.setdefault(name, value) is not value:
            name += "_"
        what = " ".join(describe(value, 200).split())
        blank = f"globals().get({name!r}, ...)" if variables else "..."
        self.gaps[name] = f"{name} = {blank}  # fill in: {what}", what
        return name

    def relation(self, relation: Relation, changes: Mapping[str, str]) -> str:
        """Return an expression for a relation, with the code of some parts changed."""
        call = call_of(relation)
        if _variable_in_module(relation) is None:
            if call is not None and call.maker is Relation.but:
                own = {k: self.code(v, k) for k, v in call.options.items() if k not in changes}
                return self.relation(call.arguments[0], {**own, **changes})
            if call is None:
                parts = {
                    field.name: self.code(getattr(relation, field.name), field.name)
                    for field in attrs.fields(Relation)
                    if field.init and field.name not in changes
                    if getattr(relation, field.name) is not field.default
                } | dict(changes)
                return f"morph.Relation({_listed(parts.pop('name'), **parts)})"
        code = self.code(relation, "relation")
        return f"{code}.but({_listed(**changes)})" if changes else code

    def write(self, value: Any) -> str:
        """Return an expression for a value, or raise `LookupError`."""
        if (written := proven_literal(value, _MOST_CODE)) is not None:
            for name, thing in written.names.items():
                self._bind(name, thing)
            return written.code
        if (home := import_of(value)) is not None and not _PRIVATE.match(home[0]):
            return self._imported(value, *home)
        if (variable := _variable_in_module(value)) is not None:
            module, name, index = variable
            return self._imported(vars(sys.modules[module])[name], module, name) + index
        if (call := call_of(value)) is not None and call.maker is not Relation.but:
            code = self._call(self.write(call.maker), *call.arguments, **call.options)
            return code if call.index is None else f"{code}[{call.index}]"
        if isinstance(value, Relation):
            return self.relation(value, {})
        if isinstance(value, Same):
            return self._call("morph.same", value.by)
        if isinstance(value, st.SearchStrategy):
            return self._strategy(value)
        if type(value) is functools.partial:
            return self._call(self.write(type(value)), value.func, *value.args, **value.keywords)
        if inspect.ismethod(value):
            return f"{self.write(value.__self__)}.{value.__name__}"
        if type(value) in (list, tuple):
            items = _listed(*map(self.write, value))
            return f"[{items}]" if type(value) is list else f"({items},)"
        if type(value) is dict:
            pairs = (f"{self.write(key)}: {self.write(item)}" for key, item in value.items())
            return f"{{{_listed(*pairs)}}}"
        if (node := lambda_node(value)) is not None:
            return self._copied(node, value)
        if _is_defined(value):
            return self._bind(_not_a_test(value.__name__), value)
        raise LookupError("no code")

    def _call(self, maker: str, /, *arguments: Any, **options: Any) -> str:
        written = {name: self.write(option) for name, option in options.items()}
        return f"{maker}({_listed(*map(self.write, arguments), **written)})"

    def _imported(self, thing: Any, module: str, name: str) -> str:
        if module.partition(".")[0] == "morph":
            return f"{module}.{name}"
        alias = _not_a_test(name)
        if self._bound.setdefault(alias, thing) is not thing:
            raise LookupError("two things of one name")
        if module != "builtins":
            self.imports.add(f"from {module} import {name}" + _as(name, alias))
        return alias

    def _bind(self, name: str, value: Any) -> str:
        """Make a name stand for a value at the top of the module."""
        is_new = name not in self._bound
        if self._bound.setdefault(name, value) is not value:
            raise LookupError("two things of one name")
        if inspect.ismodule(value):
            package, _, last = value.__name__.rpartition(".")
            start = f"from {package} import" if package else "import"
            self.imports.add(f"{start} {last}{_as(last, name)}")
        if inspect.ismodule(value) or not is_new:
            return name
        if (home := import_of(value)) is not None and not _PRIVATE.match(home[0]):
            self.imports.add("from {} import {}".format(*home) + _as(home[1], name))
        elif _is_defined(value):
            node = _definition(value, self._names)
            node.name = name
            # Pasted into the notebook, the test must use the live definition and not this copy.
            guard = ast.parse(f"if {name!r} not in globals(): pass").body[0]
            guard.body = ast.parse(self._copied(node, value)).body  # type: ignore[attr-defined]
            self.definitions.append(ast.unparse(guard).replace(":\n\n", ":\n", 1))
        elif isinstance(value, type):
            raise LookupError("private to morph")
        else:
            del self._bound[name]
            code = self.code(value, name)
            self._bound[name] = value
            if code != name:
                self.definitions.append(f"{name} = {code}")
        return name

    def _copied(self, node: Any, thing: Any) -> str:
        """Return the source of a function or a class, and bind the names that it uses."""
        function, scope = inspect.unwrap(thing), dict(self._names)
        if inspect.isfunction(function):
            scope = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
            if function is thing and not isinstance(node, ast.Lambda):
                node.decorator_list = []  # it is what they were given, not what they returned
            # Defaults have the values of their time, such as a loop's variable.
            defaults, options = function.__defaults__ or (), function.__kwdefaults__ or {}
            node.args.defaults = [ast.Name(self.write(one)) for one in defaults]
            node.args.kw_defaults = [
                ast.Name(self.write(options[one.arg])) if one.arg in options else None
                for one in node.args.kwonlyargs
            ]
        return self._with_names(ast.unparse(node), scope)

    def _with_names(self, code: str, scope: Mapping[str, Any]) -> str:
        for name in _free_names(symtable.symtable(code, "<test>", "exec")):
            if name in scope:
                self._bind(name, scope[name])
            elif name not in self._bound and not hasattr(builtins, name):
                raise LookupError(name)
        for node in ast.walk(ast.parse(code)):  # `import xml` alone does not give `xml.dom`
            if isinstance(node, ast.Attribute) and (path := ast.unparse(node)) in sys.modules:
                self.imports.add(f"import {path}")
        return code

    def _strategy(self, strategy: st.SearchStrategy[Any]) -> str:
        """Return a strategy's repr, which is the call that made it, if that is whole."""
        tree = ast.parse(repr(strategy), mode="eval")
        for node in ast.walk(tree):
            if getattr(node, "value", None) is ...:
                raise LookupError("not the whole call")
            if isinstance(node, ast.Lambda):  # the repr does not tell what its names stood for
                free = _free_names(symtable.symtable(ast.unparse(node), "<test>", "exec"))
                if node.args.defaults or not set(free) <= vars(builtins).keys() - set(st.__all__):
                    raise LookupError("not the whole function")
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in st.__all__:
                node.func = ast.Name(f"st.{ast.unparse(node.func)}")
        return self._with_names(ast.unparse(tree), {**self._names, "st": st})


def _listed(*codes: str, **named: str) -> str:
    return ", ".join([*codes, *(f"{name}={code}" for name, code in named.items())])


def _as(name: str, alias: str) -> str:
    return "" if name == alias else f" as {alias}"


def _not_a_test(name: str) -> str:
    return f"the_{name}" if name.lower().startswith("test") else name


def _is_defined(thing: Any) -> bool:
    """Return whether something comes from a `def` or a `class` statement of the user's."""
    is_named = isinstance(thing, type) or inspect.isfunction(inspect.unwrap(thing))
    is_own = is_named and not str(thing.__module__).startswith("morph.")
    return is_own and not inspect.ismethod(thing) and thing.__name__ != "<lambda>"


def _definition(thing: Any, names: Mapping[str, Any]) -> Any:
    try:
        source = inspect.getsource(thing)
        texts = [f"if True:\n{source}" if source[0].isspace() else source]
    except (OSError, TypeError):  # a notebook's class is found only among the cells that were run
        texts = list(names.get("_ih", ()))[::-1] if isinstance(thing, type) else []
    for text in texts:
        if re.search(rf"\b(def|class)\s+{re.escape(thing.__name__)}\b", text):
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.stmt) and getattr(node, "name", "") == thing.__name__:
                    return node
    raise LookupError("no source")


def _free_names(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_global() and symbol.is_referenced():
            yield symbol.get_name()
    for inner in table.get_children():
        yield from _free_names(inner)


def _variable_in_module(value: Any) -> tuple[str, str, str] | None:
    """Return an importable module that holds a value, its name there, and its index in a list."""
    for home, module in list(sys.modules.items()):  # a module comes before those that import it
        names = vars(module) if type(module) is type(sys) else {}
        is_importable = names.get("__file__") and all(map(str.isidentifier, home.split(".")))
        if not is_importable or home.startswith("__") or _PRIVATE.match(home):
            continue
        for name, item in list(names.items()):
            members = item[:100] if type(item) in (list, tuple) else ()
            index = next((f"[{at}]" for at, one in enumerate(members) if one is value), "")
            if (index or item is value) and not name.startswith("__"):
                return home, name, index
    return None


def latest(function: Any, names: Mapping[str, Any]) -> Any:
    """Return the function that was defined again under this one's name, or else this one."""
    own = inspect.unwrap(function)
    if not inspect.isfunction(own):
        return function
    for scope in (names, own.__globals__):
        newer = inspect.unwrap(candidate := scope.get(own.__name__))  # type: ignore[arg-type]
        place = getattr(newer, "__module__", None), getattr(newer, "__qualname__", None)
        if place == (own.__module__, own.__qualname__) and inspect.isfunction(newer):
            return function if newer.__code__ is own.__code__ else candidate
    return function

"""Write any value, function or call as Python, and gather the lines that must come before it."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from types import MappingProxyType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

from morph._code.calls import Call, call_of
from morph._code.imports import import_block, import_line, import_of, is_private
from morph._code.recipes import container_code
from morph._code.strategies import strategy_code
from morph._code.syntax import call_text, free_names, inlined
from morph._code.values import Literal, are_identical, proven_literal
from morph._values.describe import describe
from morph._values.kinds import is_a
from morph._values.lambdas import lambda_node
from morph._values.replicas import attributes, replica, same_state

# What an attempt to write something raises if that thing has no code.
NO_CODE = (LookupError, SyntaxError, RecursionError, ValueError)

_MOST_CODE = 20_000  # characters for one value
_MOST_NESTED_OBJECTS = 8
_RESTORED = """\
def restored(cls, state):
    new = object.__new__(cls)
    for name, value in state.items():
        object.__setattr__(new, name, value)
    return new"""


class Script:
    """Turns things into expressions, and keeps the imports and definitions that those need.

    A function or class that cannot be imported goes by its name, so the code is for pasting where
    that is defined. `variables` are the user's, by name.
    """

    def __init__(self, variables: Mapping[str, object] = MappingProxyType({})) -> None:
        self.variables = variables
        self.imports: set[str] = set()
        self.definitions: list[str] = []
        # By name, the line that stands in for each thing that has no code, and what that thing is.
        self.gaps: dict[str, tuple[str, str]] = {}
        # What each name at the top of the code stands for.
        self._bound: dict[str, object] = {"morph": sys.modules["morph"]}
        self._nested_objects = 0

    def preamble(self) -> str:
        """Return the imports, gaps and definitions that must come before the expressions."""
        gaps = "\n".join(line for line, _ in self.gaps.values())
        return "\n\n".join(filter(None, [import_block(self.imports), gaps, *self.definitions]))

    def code(self, value: object, role: str = "value") -> str:
        """Return an expression for a value, or the name of a gap that the user must fill."""
        try:
            with self.all_or_nothing():
                return self.write(value)
        except NO_CODE:
            return self.gap(value, role)

    def call(self, function: Callable[..., object], arguments: list[str]) -> str:
        """Return a call, given its arguments' code. A simple lambda is replaced by its body."""
        code = self.code(function, "function")
        return inlined(code, arguments) or call_text(code, arguments)

    def instance(self, value: object) -> str:
        """Return code for an object under test, without trusting its `repr` or its `==`."""
        try:
            with self.all_or_nothing():
                written = proven_literal(
                    replica(value), _MOST_CODE, lambda rebuilt: same_state(value, rebuilt).holds
                )
                return self._adopt(written) if written else self._from_state(value)
        except NO_CODE:
            return self.code(replica(value), "object")

    def unused(self, name: str) -> str:
        """Return a name like this one that the preamble does not define."""
        while name in self._bound:
            name += "_"
        return name

    def gap(self, value: object, role: str) -> str:
        """Return a name to fill in. Pasted into a notebook, the user's variable fills it."""
        variable = self._variable_for(value, role)
        name = variable or (f"the_{role}" if role.isidentifier() else "the_value")
        while self._bound.setdefault(name, value) is not value:
            name += "_"
        what = " ".join(describe(value, 200).split())
        blank = f"globals().get({name!r}, ...)" if variable else "..."
        self.gaps[name] = f"{name} = {blank}  # fill in: {what}", what
        return name

    def _variable_for(self, value: object, role: str) -> str | None:
        names = [name for name, item in self.variables.items() if item is value]
        names = [name for name in names if not name.startswith("_")]  # those are IPython's outputs
        if role in names:
            return role
        if names and role in ("subject", "relation"):
            return names[0]
        return None

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Forget what a block added to the preamble, if it raises."""
        before = dict(self._bound), set(self.imports), list(self.definitions), dict(self.gaps)
        try:
            yield
        except Exception:
            self._bound, self.imports, self.definitions, self.gaps = before
            raise

    def literal(self, value: object) -> str:
        """Return code that was seen to give plain data back, or raise `LookupError`."""
        if (written := proven_literal(value, _MOST_CODE)) is None:
            raise LookupError("no literal")
        return self._adopt(written)

    def write(self, value: Any) -> str:
        """Return an expression for a value, or raise one of `NO_CODE`."""
        if (written := proven_literal(value, _MOST_CODE)) is not None:
            return self._adopt(written)
        if (remake := _remaking_call(value)) is not None:
            with suppress(*NO_CODE), self.all_or_nothing():
                return self.write_call(self.write(remake.maker), remake.arguments, remake.options)
        if (name := self._by_name(value)) is not None:
            return name
        if (made := call_of(value)) is not None:
            code = self.write_call(self.write(made.maker), made.arguments, made.options)
            return code if made.index is None else f"{code}[{made.index}]"
        if is_a(value, "hypothesis.strategies", "SearchStrategy"):
            return self._adopt(strategy_code(value, self.variables))
        if type(value) in (list, tuple, dict):
            return self._container(value)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self.write_call(self.write(type(value)), value, {})
        if isinstance(value, re.Pattern):
            flags = int(value.flags & ~re.UNICODE)
            arguments = [value.pattern, flags] if flags else [value.pattern]
            return self.write_call(f"{self.bind('re', re)}.compile", arguments, {})
        if callable(value) and (function := self._function(value)) is not None:
            return function
        return self._from_state(value)

    def write_call(
        self, function: str, arguments: Iterable[object], options: Mapping[str, object]
    ) -> str:
        """Return a call of the function that some code names, with these values as arguments."""
        written = {name: self.write(option) for name, option in options.items()}
        return call_text(function, map(self.write, arguments), written)

    def _adopt(self, written: Literal) -> str:
        for name, thing in written.names.items():
            self.bind(name, thing)
        return written.code

    def _by_name(self, thing: object) -> str | None:
        """Return the name of something that can be imported, and import it."""
        home = import_of(thing)
        if home is None or is_private(home[0]):
            return None
        module, name = home
        if module.partition(".")[0] == "morph":
            self.imports.add("import morph")
            return f"{module}.{name}"
        return self.bind(not_a_test(name), thing)

    def _container(self, value: Any) -> str:
        if type(value) is dict:
            pairs = [f"{self.write(key)}: {self.write(item)}" for key, item in value.items()]
            return container_code(dict, pairs)
        return container_code(type(value), list(map(self.write, value)))

    def _function(self, function: Any) -> str | None:
        """Return code for a callable that cannot be imported under its own name."""
        if type(function) is functools.partial:
            arguments = function.func, *function.args
            return self.write_call(self.write(functools.partial), arguments, function.keywords)
        if (owner := owner_of(function)) is not None:
            return f"{self._owner(owner)}.{function.__name__}"
        if (node := lambda_node(function)) is not None:
            return self._source(node, function)
        if is_defined(function):
            return self._defined(function)
        return None

    def _owner(self, owner: object) -> str:
        """Return the object of a method. If a module holds it, a copy would miss its changes."""
        return (has_identity(owner) and self._by_name(owner)) or self.write(owner)

    def _defined(self, thing: Any) -> str:
        """Return the name that a function or a class has in the code that defines it."""
        return str(thing.__qualname__.rpartition("<locals>.")[2])

    def _from_state(self, value: object) -> str:
        """Return code that sets each attribute of a blank object, past its constructor."""
        try:
            object.__new__(type(value))
        except TypeError:
            raise LookupError("some of its state is built in") from None
        if type(value).__module__.startswith("morph."):
            raise LookupError("its state is private to morph")
        if self._nested_objects >= _MOST_NESTED_OBJECTS:
            raise LookupError("nested too deeply")
        if _RESTORED not in self.definitions:
            self.definitions.append(_RESTORED)
        self._nested_objects += 1
        try:
            return self.write_call("restored", [type(value), attributes(value)], {})
        finally:
            self._nested_objects -= 1

    def bind(self, name: str, value: object) -> str:
        """Make a name stand for a value at the top of the code, and return that name."""
        is_new = name not in self._bound
        if self._bound.setdefault(name, value) is not value:
            raise LookupError("two things of one name")
        if getattr(builtins, name, self) is value:
            return name
        home = import_of(value)
        if not (home and is_private(home[0])) and (line := import_line(name, value)):
            self.imports.add(line)
        elif is_new:
            self._define(name, value)
        return name

    def _define(self, name: str, value: object) -> None:
        """Add the statement that gives a name a value which cannot be imported."""
        if isinstance(value, type) and not is_defined(value):
            raise LookupError("private to morph")
        del self._bound[name]  # a gap may take this very name
        code = self._defined(value) if is_defined(value) else self.code(value, name)
        self._bound[name] = value
        if code != name:
            self.definitions.append(f"{name} = {code}")

    def _source(self, node: Any, thing: Any) -> str:
        """Return the source of a function or a class, and bind the names that it uses."""
        function, scope = inspect.unwrap(thing), dict(self.variables)
        if inspect.isfunction(function):
            scope = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
            # Defaults have the values of their time, such as a loop's variable.
            node.args.defaults = [ast.Name(self.write(x)) for x in function.__defaults__ or ()]
            options = function.__kwdefaults__ or {}
            for index, argument in enumerate(node.args.kwonlyargs):
                if argument.arg in options:
                    node.args.kw_defaults[index] = ast.Name(self.write(options[argument.arg]))
        code = ast.unparse(node)
        for name in free_names(code):
            if name in scope:
                self.bind(name, scope[name])
            elif name not in self._bound and not hasattr(builtins, name):
                raise LookupError(name)
        for name in _names_in_queries(node):
            if name in scope:
                self.bind(name, scope[name])
        for part in ast.walk(node):  # `import xml` alone does not give `xml.dom`
            if isinstance(part, ast.Attribute) and (path := ast.unparse(part)) in sys.modules:
                self.imports.add(f"import {path}")
        return code


def _remaking_call(value: Any) -> Call | None:
    """Return the call by which `copy` makes an object, if that alone gives an equal one."""
    kind: Any = type(value)
    if kind.__module__.partition(".")[0] in {"morph", *sys.stdlib_module_names} - {"__main__"}:
        return None
    if kind.__eq__ is object.__eq__:
        return None
    try:
        maker, arguments, *rest = value.__reduce_ex__(4)
        if any(part is not None for part in rest):
            return None
        call = Call(maker, arguments, {})
        if maker.__name__ == "__newobj__":
            call = Call(kind, arguments[1:], {})
        elif maker.__name__ == "__newobj_ex__":
            call = Call(*arguments)
        return call if are_identical(call.maker(*call.arguments, **call.options), value) else None
    except Exception:  # it refuses to be copied
        return None


def _names_in_queries(node: ast.AST) -> Iterator[str]:
    """Yield the variables that code names in text, as in pandas's `query("x < @LIMIT")`."""
    for part in ast.walk(node):
        if isinstance(part, ast.Constant) and isinstance(part.value, str):
            yield from re.findall(r"(?<![\w.])@([^\W\d]\w*)", part.value)


def has_identity(value: object) -> bool:
    """Return whether a value may change, so that a copy cannot stand in for it."""
    return value is not None and type(value).__hash__ in (None, object.__hash__)


def not_a_test(name: str) -> str:
    """Return a name like this one that pytest does not collect."""
    return f"the_{name}" if name.lower().startswith("test") else name


def is_defined(thing: Any) -> bool:
    """Return whether something comes from a `def` or a `class` statement of the user's."""
    if not isinstance(thing, type) and not inspect.isfunction(inspect.unwrap(thing)):
        return False
    if inspect.ismethod(thing) or str(thing.__module__).startswith("morph."):
        return False
    return bool(thing.__name__ != "<lambda>")


def owner_of(member: Any) -> object | None:
    """Return the object of a bound method, or the importable class that defines a member."""
    if isinstance(member, MethodDescriptorType | WrapperDescriptorType):
        return member.__objclass__
    if inspect.ismethod(member) or inspect.isbuiltin(member):
        return None if inspect.ismodule(member.__self__) else member.__self__
    module = sys.modules.get(getattr(member, "__module__", None) or "")
    class_name, _, name = getattr(member, "__qualname__", "").partition(".")
    owner = getattr(module, class_name, None)
    if getattr(owner, name, None) is member and import_of(owner) is not None:
        return owner
    return None

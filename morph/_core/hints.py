"""Evaluate type hints, and make strategies for them."""

from __future__ import annotations

import ast
import importlib
import inspect
import types
import typing
from collections import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from morph._base.annotations import assigned_to, declared_hint, import_binding

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    Strategy = SearchStrategy[Any]

_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_SETS = (set, abc.Set, abc.MutableSet)


def hint_of(function: Any, parameter: inspect.Parameter, owner: type | None = None) -> Any:
    """Return the evaluated hint of a function's parameter. `owner` is a method's class.

    The hint may stand in a `.pyi` stub, and may name what is defined only for type checkers.
    """
    function = inspect.unwrap(getattr(function, "func", function))
    module = inspect.getmodule(function) or typing
    hint = parameter.annotation
    if hint is parameter.empty:
        hint = declared_hint(parameter, module, getattr(function, "__qualname__", ""))
        if not hint:
            raise LookupError("it has no type hint")
    scope = vars(module) | getattr(function, "__globals__", {})
    if owner is not None:
        scope |= {kind.__name__: kind for kind in (*getattr(owner, "__type_params__", ()), owner)}
    # One hint at a time, since another parameter's may not be resolvable.
    holder = type("Hint", (), {"__annotations__": {"hint": hint}})

    def evaluate() -> Any:
        return typing.get_type_hints(holder, scope, scope, include_extras=True)["hint"]

    return _with_checkers_names(evaluate, module, scope)


def _with_checkers_names(
    evaluate: Callable[[], Any], module: types.ModuleType, scope: dict[str, Any]
) -> Any:
    """Call a function that reads `scope`, adding each missing name as a type checker sees it."""
    while True:
        try:
            return evaluate()
        except NameError as error:
            if not error.name or error.name in scope:
                raise
            scope[error.name] = _as_checkers_see(error.name, module, scope)


def _as_checkers_see(name: str, module: types.ModuleType, scope: dict[str, Any]) -> Any:
    """Evaluate the one import or assignment that defines a name in a module or in its stub."""
    if (statement := import_binding(name, module)) is not None:
        try:
            exec(ast.unparse(statement), scope)
        except ImportError:
            if not isinstance(statement, ast.ImportFrom):
                raise
            # The other module, too, may define it only for type checkers.
            home = "." * statement.level + (statement.module or "")
            source = importlib.import_module(home, module.__package__)
            return _as_checkers_see(statement.names[0].name, source, dict(vars(source)))
        return scope[name]
    if (value := assigned_to(name, module)) is None:
        raise NameError(f"name {name!r} is not defined")
    return _with_checkers_names(lambda: eval(ast.unparse(value), scope), module, scope)


def strategy_for(
    hint: Any, special: Callable[[Any], Strategy | None], max_size: int | None = None
) -> Strategy:
    """Return a strategy for a hint. `special` may answer for it, and for any hint inside it."""
    from hypothesis import strategies as st  # late, since a worker starts far sooner without it

    if (strategy := special(hint)) is not None:
        return strategy

    def inner(part: Any) -> Strategy:
        return strategy_for(part, special, max_size)

    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    item = parts[0] if parts else int
    if origin in (typing.Union, types.UnionType):
        return st.one_of([inner(part) for part in parts])
    if origin in _LISTS:
        return st.lists(inner(item), max_size=max_size)
    if origin in _SETS:
        return st.sets(inner(item), max_size=max_size)
    if origin in _DICTS:
        return st.dictionaries(*map(inner, parts or (str, int)), max_size=max_size)
    if origin is tuple and (not parts or parts[-1] is ...):
        return st.lists(inner(item), max_size=max_size).map(tuple)
    if origin is tuple:
        return st.tuples(*map(inner, parts))
    return st.from_type(hint)

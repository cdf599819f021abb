"""Type hints, and strategies of moderate values for them."""

from __future__ import annotations

import inspect
import types
import typing
from collections import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    Strategy = SearchStrategy[Any]

_LISTS = (list, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection)
_DICTS = (dict, abc.Mapping, abc.MutableMapping)
_SETS = (set, abc.Set, abc.MutableSet)


def hint_of(function: Any, parameter: inspect.Parameter, owner: type | None = None) -> Any:
    """Return the evaluated hint of a function's parameter. `owner` is a method's class."""
    if parameter.annotation is parameter.empty:
        raise LookupError("it has no type hint")
    function = inspect.unwrap(getattr(function, "func", function))
    scope = vars(inspect.getmodule(function) or typing) | getattr(function, "__globals__", {})
    if owner is not None:
        scope |= {one.__name__: one for one in (*getattr(owner, "__type_params__", ()), owner)}
    # One hint at a time, since another parameter's may not be resolvable.
    holder = type("Hint", (), {"__annotations__": {"hint": parameter.annotation}})
    return typing.get_type_hints(holder, scope, scope, include_extras=True)["hint"]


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

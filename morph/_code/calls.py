"""The calls that made relations and comparators, so that a kept test can write them again."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar, get_overloads

import attrs

P = ParamSpec("P")
T = TypeVar("T")


@attrs.frozen
class Call:
    """A function, and the arguments that it was given."""

    maker: Callable[..., Any]
    arguments: Sequence[Any]
    options: Mapping[str, Any]
    # The place of the result, if the call returned several.
    index: int | None = None


# Kept apart from the objects, by their `id`, so that those are compared and pickled as before.
_calls: dict[int, Call] = {}


def call_of(thing: object) -> Call | None:
    """Return the call that made a thing, if that was noted."""
    return _calls.get(id(thing))


def remember(thing: T, call: Call) -> T:
    """Note the call that made a thing, unless the call only handed back one of its arguments."""
    if not any(thing is given for given in (*call.arguments, *call.options.values())):
        with contextlib.suppress(TypeError):  # it cannot be referred to weakly
            weakref.finalize(thing, _calls.pop, id(thing), None)
            _calls[id(thing)] = call
    return thing


def recorded(maker: Callable[P, T]) -> Callable[P, T]:
    """Return a function like `maker`, whose results remember the call."""

    @functools.wraps(maker)
    def make(*arguments: P.args, **options: P.kwargs) -> T:
        made = maker(*arguments, **options)
        if isinstance(made, list):
            for index, member in enumerate(made):
                remember(member, Call(make, arguments, options, index))
        else:
            remember(made, Call(make, arguments, options))
        return made

    return make


def record_calls(module: str) -> None:
    """Let kept tests write a module's relations and comparators as the calls that made them.

    End the module with `record_calls(__name__)`. It covers the functions in `__all__` whose
    return annotation names `Relation` or `Comparator`.
    """
    names = vars(sys.modules[module])
    for name in names["__all__"]:
        maker = names.get(name)
        if not inspect.isfunction(maker) or not maker.__module__.startswith(module):
            continue
        forms = maker, *get_overloads(maker)
        returns = [form.__annotations__.get("return") for form in forms]
        if re.search(r"\b(Relation|Comparator)\b", str(returns)):
            names[name] = recorded(maker)
            names[name].__module__ = module  # where pickle finds it

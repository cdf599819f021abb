"""The calls that made relations, comparators and subjects, for a kept test to write again."""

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


def record_construction(kind: Any) -> None:
    """Have the objects of a class remember the arguments of their constructor."""
    initialise = vars(kind).get("__init__")
    if initialise is None:
        return

    @functools.wraps(initialise)
    def construct(self: object, /, *arguments: object, **options: object) -> None:
        initialise(self, *arguments, **options)
        remember(self, Call(type(self), arguments, options))

    kind.__init__ = construct


def record_calls(module: str) -> None:
    """Let kept tests write a module's relations, comparators and subjects as calls.

    End the module with `record_calls(__name__)`. It covers the functions in `__all__`, and the
    methods of its classes, whose return annotation names `Relation`, `Comparator` or a subject
    with state.
    """
    names = vars(sys.modules[module])
    for name in names["__all__"]:
        thing = names.get(name)
        if not str(getattr(thing, "__module__", "")).startswith(module):
            continue
        if isinstance(thing, type):
            for method, function in list(vars(thing).items()):
                if not method.startswith("_") and _is_maker(function):
                    setattr(thing, method, recorded(function))
        elif _is_maker(thing):
            names[name] = recorded(names[name])
            names[name].__module__ = module  # where pickle finds it


def _is_maker(function: object) -> bool:
    if not inspect.isfunction(function):
        return False
    returns = [form.__annotations__.get("return") for form in (function, *get_overloads(function))]
    return re.search(r"\b(Relation|Comparator|Interface|System|App)\b", str(returns)) is not None

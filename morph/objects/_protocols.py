"""Reach a method, an attribute or a special method by its name."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from morph.extend.values import is_bound

_BINARY = (
    {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
    | {"and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>", "matmul": "@"}
    | {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
)
_UNARY = (len, iter, next, reversed, bool, repr, str, hash, abs, int, float)

# By name and number of arguments: the function that Python itself would use, fallbacks
# included, and how one writes it.
PROTOCOLS: dict[tuple[str, int], tuple[Callable[..., Any], str]] = {
    **{
        (f"__{function.__name__}__", 0): (function, f"{function.__name__}({{0}})")
        for function in _UNARY
    },
    **{
        (f"__{name}__", 1): (getattr(operator, f"__{name}__"), f"({{0}} {sign} {{1}})")
        for name, sign in _BINARY.items()
    },
    ("__contains__", 1): (operator.contains, "({1} in {0})"),
    ("__getitem__", 1): (operator.getitem, "{0}[{1}]"),
    ("__setitem__", 2): (operator.setitem, "{0}[{1}] = {2}"),
    ("__delitem__", 1): (operator.delitem, "del {0}[{1}]"),
}


class Missing(Exception):
    """The object has no such member. The cause is what Python raised."""


def invoke(
    owner: Any, name: str, args: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Callable[[], Any], bool]:
    """The call, ready to be made, and whether it only reads an attribute."""
    if (protocol := PROTOCOLS.get((name, len(args)))) is not None:
        return functools.partial(_special, protocol[0], owner, name, args), False
    try:
        member = getattr(owner, name)
    except AttributeError as error:
        if hasattr(type(owner), name):
            raise
        raise Missing from error
    if args or named or (callable(member) and _is_method(owner, name, member)):
        return functools.partial(member, *args, **named), False
    return lambda: member, True


def _special(function: Callable[..., Any], owner: Any, name: str, args: Sequence[Any]) -> Any:
    try:
        return function(owner, *args)
    except TypeError as error:
        if hasattr(type(owner), name):
            raise
        raise Missing from error


def _is_method(owner: Any, name: str, member: Any) -> bool:
    """Tell a method from an attribute that holds a function, such as a sort key."""
    if is_bound(member):
        return True
    declared = inspect.getattr_static(type(owner), name, None)
    if declared is None:
        return not hasattr(owner, "__dict__") or name not in vars(owner)
    return not inspect.isdatadescriptor(declared) and not isinstance(member, type)

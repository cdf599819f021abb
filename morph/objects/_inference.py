"""Read a class's operations and observers off its public methods and their type hints."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
import typing
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st

from morph.extend import Skip
from morph.extend.sources import hint_as_text, hint_of, signature_of, strategy_for
from morph.extend.values import attributes
from morph.objects._scripts import TAKES_AWAY

Members = dict[str, list[st.SearchStrategy[Any]]]

_SPECIAL = ("len", "iter", "reversed", "contains", "getitem", "setitem", "delitem")
_CHANGES = re.compile(r"(__)?(push|add|put|set|insert|append|enq|next|update)(item__|[a-z]*$|_)")
# Small enough to serve as an index or a size, and large enough for many different keys.
_BY_TYPE: dict[Any, st.SearchStrategy[Any]] = {
    int: st.integers(-10, 100),
    float: st.floats(-1000, 1000),
    str: st.text("abc", max_size=4),
}


@attrs.frozen
class Inferred:
    operations: Members = attrs.field(factory=dict)
    observers: Members = attrs.field(factory=dict)
    left_out: list[str] = attrs.field(factory=list)


@attrs.frozen
class Guessed:
    """A constructor whose arguments are guessed from hints, and which may refuse some."""

    constructor: Callable[..., Any]
    # The names of the last arguments, which it takes only by keyword.
    keywords: tuple[str, ...] = ()

    def __call__(self, *args: Any) -> Any:
        cut = len(args) - len(self.keywords)
        try:
            return self.constructor(
                *args[:cut], **dict(zip(self.keywords, args[cut:], strict=True))
            )
        except (ValueError, AssertionError, ZeroDivisionError) as error:
            raise Skip(f"the constructor raised {type(error).__name__}") from None

    def as_code(self, applied: Callable[..., str], arguments: list[str]) -> str:
        cut = len(arguments) - len(self.keywords)
        named = map("{}={}".format, self.keywords, arguments[cut:])
        return applied(self.constructor, [*arguments[:cut], *named])


def required(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return the parameters that every call of a function must fill."""
    try:
        parameters = signature_of(function).parameters.values()
    except (TypeError, ValueError):
        return []
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    plain = [parameter for parameter in parameters if parameter.kind not in starred]
    return [parameter for parameter in plain if parameter.default is parameter.empty]


def strategies_for(
    function: Callable[..., Any], parameters: Sequence[inspect.Parameter], owner: type | None = None
) -> list[st.SearchStrategy[Any]]:
    """Return a strategy for each parameter, or raise `LookupError` with the name of one."""
    found = []
    for parameter in parameters:
        try:
            if parameter.kind is parameter.KEYWORD_ONLY:
                raise TypeError("it cannot be passed by position")
            hint = hint_of(function, parameter, owner)
            found.append(strategy_for(hint, lambda part: _small(part, owner), max_size=5))
            found[-1].validate()
        except Exception as error:
            raise LookupError(parameter.name) from error
    return found


def _small(hint: Any, owner: type | None) -> st.SearchStrategy[Any] | None:
    """Return a strategy of small values for a number, text, or a hint that allows anything."""
    if hint is owner or hint is typing.Self:
        raise TypeError("another object of the class would need a history of its own")
    if isinstance(hint, typing.TypeVar):
        bound = hint.__bound__ or next(iter(hint.__constraints__), int)
        hint = bound if isinstance(bound, type) and not isinstance(0, _runtime(bound)) else int
        return strategy_for(hint, lambda part: _small(part, owner), max_size=5)
    return _BY_TYPE.get(int if hint in (Any, object, Hashable, typing.Hashable) else hint)


def _runtime(bound: type) -> type:
    return object if getattr(bound, "_is_protocol", False) else bound


def infer(sample: object) -> Inferred:
    """Sort the public members of an object's class into operations and observers."""
    kind, found = type(sample), Inferred()
    special = [f"__{name}__" for name in _SPECIAL]
    for name in (name for name in dir(kind) if not name.startswith("_") or name in special):
        member = inspect.getattr_static(kind, name)
        if isinstance(member, property | functools.cached_property):
            found.observers[name] = []
        elif inspect.isfunction(member) and not inspect.iscoroutinefunction(member):
            try:
                arguments = strategies_for(member, required(member)[1:], kind)
            except LookupError:
                found.left_out.append(name)
            else:
                table = found.operations if _changes(name, member, kind) else found.observers
                table[name] = arguments
        elif (
            inspect.ismethoddescriptor(member)
            and callable(member)
            and not isinstance(member, staticmethod)
        ):
            found.left_out.append(name)
    # Other public attributes are often a buffer or a cursor, which a rebuild may change.
    declared = {name for base in kind.__mro__ for name in inspect.get_annotations(base)}
    is_record = dataclasses.is_dataclass(kind) or attrs.has(kind)
    is_blind = not found.observers
    defaults = {name: getattr(kind, name) for name in sorted(declared) if hasattr(kind, name)}
    for name, value in (defaults | attributes(sample)).items():
        is_scalar = isinstance(value, int | float | str)
        is_meant = (name in declared and (is_scalar or is_record)) or is_blind
        if is_meant and not name.startswith("_"):
            found.observers[name] = []
    return found


def _changes(name: str, method: Callable[..., Any], kind: type) -> bool:
    """Guess whether a method is an operation.

    A wrong guess costs some power, and never a false alarm: both sorts are compared.
    """
    hint = signature_of(method).return_annotation
    if hint is inspect.Signature.empty:
        return not name.startswith("__") or name in ("__setitem__", "__delitem__")
    text = hint_as_text(hint)
    returns_state = text == "None" or re.search(rf"\b(Self|{kind.__name__})\b", text)
    return bool(returns_state or TAKES_AWAY.search(name) or _CHANGES.match(name))

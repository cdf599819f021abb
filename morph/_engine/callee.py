"""A subject's arguments, and how to pass them by name whatever its signature."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from inspect import Parameter
from typing import Any

from morph._base.annotations import signature_of
from morph._base.errors import UsageError
from morph._core.case import Case
from morph._core.subject import Subject
from morph._engine.host import Host
from morph._values.describe import describe, name_of

_STARRED = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_PLAIN = Subject()


class Callee:
    """A function under test. `given` holds arguments that every call gets, such as fixtures."""

    def __init__(
        self, function: Any, given: Mapping[str, Any] | None = None, host: Host | None = None
    ) -> None:
        if not callable(function):
            raise UsageError(
                f"the subject must be a function, but it is {describe(function)}. "
                "Write morph.check(subject, relation, ..., argument=strategy)."
            )
        self.function: Callable[..., Any] = function
        self.name = name_of(function)
        self.given = dict(given or {})
        self.host = host or Host()
        # What the function knows of itself. The base class answers for a plain function.
        self.domain = function if isinstance(function, Subject) else _PLAIN
        try:
            self.parameters = dict(signature_of(function).parameters)
        except (TypeError, ValueError):  # some built-in functions
            self.parameters = {"args": Parameter("args", Parameter.VAR_POSITIONAL)}
        kinds = {parameter.kind for parameter in self.parameters.values()}
        self._by_keyword = not kinds & {Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL}
        self._by_keyword &= not _is_wrapped_for_positions(function)
        self._takes_keywords = Parameter.VAR_KEYWORD in kinds
        self._takes_any = self._takes_keywords or Parameter.VAR_POSITIONAL in kinds
        self.defaults = {
            name: parameter.default
            for name, parameter in self.parameters.items()
            if parameter.default is not Parameter.empty
        }
        self.fixed = self.defaults | self.given
        self._leading = [n for n, p in self.parameters.items() if p.kind is p.POSITIONAL_ONLY]

    def __reduce__(self) -> tuple[Any, ...]:
        return Callee, (self.function, self.given)

    def __str__(self) -> str:
        stars = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}
        names = (stars.get(p.kind, "") + name for name, p in self.parameters.items())  # type: ignore[call-overload]
        return f"{self.name}({', '.join(names)})"

    def case(self, inputs: dict[str, Any]) -> Case:
        """Return the source case with these inputs."""
        return Case(self.domain.prepare(inputs), _fixed=self.fixed)

    def adopt(self, names: Collection[str]) -> None:
        """Let sources name a built-in's positional arguments, whose own names vary by release."""
        if inspect.isfunction(self.function):
            return
        free = [name for name in self.missing(names) if name in self._leading]
        renamed = dict(zip(free, self.unknown(names), strict=False))
        self.parameters = {
            renamed.get(name, name): parameter for name, parameter in self.parameters.items()
        }
        self._leading = [renamed.get(name, name) for name in self._leading]

    def unknown(self, names: Iterable[str]) -> list[str]:
        return [] if self._takes_any else [name for name in names if name not in self.parameters]

    def missing(self, names: Iterable[str]) -> list[str]:
        """The arguments that need a value besides `names`."""
        known = {*names, *self.fixed}
        return [
            name
            for name, parameter in self.parameters.items()
            if name not in known and parameter.kind not in _STARRED
        ]

    def arguments(self, inputs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        named = self.given | inputs if self.given else inputs
        if self._by_keyword and (self._takes_keywords or named.keys() <= self.parameters.keys()):
            return [], named
        if list(named) == self._leading:
            return list(named.values()), {}
        named = dict(named)
        # A reference or a replayed subject may call its arguments something else.
        strangers = [name for name in inputs if name not in self.parameters]
        if not self._takes_keywords:
            for name in self.missing(named)[: len(strangers)]:
                named[name] = named.pop(strangers.pop(0))
        positional: list[Any] = []
        pending: list[Any] = []  # defaults, passed only if a later argument needs its place
        for name, parameter in self.parameters.items():
            if parameter.kind is Parameter.VAR_POSITIONAL:
                extra = [] if self._takes_keywords else [named.pop(name) for name in strangers]
                if rest := [*named.pop(name, ()), *extra]:
                    positional += pending + rest
            elif parameter.kind <= Parameter.POSITIONAL_OR_KEYWORD:
                if name in named:
                    positional += [*pending, named.pop(name)]
                    pending = []
                else:
                    pending.append(self.defaults.get(name))
        return positional, named


def _is_wrapped_for_positions(function: Any) -> bool:
    """Return whether a function's decorators take `*args`, which they may well look into.

    `functools.singledispatch` does, although the signature that it shows has names.
    """
    wrapper, takes_positions = getattr(function, "func", function), False
    while hasattr(wrapper, "__wrapped__"):
        if hasattr(wrapper, "patchings"):  # `mock.patch` adds its own after the last position
            return False
        if (code := getattr(wrapper, "__code__", None)) is not None:
            has_star = bool(code.co_flags & inspect.CO_VARARGS)
            if not has_star and not code.co_argcount:
                return False
            takes_positions |= has_star
        wrapper = wrapper.__wrapped__
    return takes_positions


def accepts(function: Callable[..., Any], argument: str) -> bool:
    """Return whether a case of this function may have an argument of this name."""
    return not Callee(function).unknown([argument])

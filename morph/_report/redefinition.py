"""Follow a subject to its newer definition, as after a notebook's cell was edited and run."""

from __future__ import annotations

import copy
import functools
import inspect
import io
import operator
import pickle
from collections.abc import Mapping
from typing import Any

from morph._code.calls import Call, call_of
from morph._code.modules import decorated_function
from morph._core.relation import Relation
from morph._report.wording import short_path
from morph._values.describe import name_of

_MOST_RELATIONS = 100  # looked for in one list


def latest(subject: Any, variables: Mapping[str, Any]) -> Any:
    """Return a subject with each function and class in it as last defined, or else this one."""
    if type(subject) is functools.partial:
        made = Call(functools.partial, [subject.func, *subject.args], subject.keywords)
        return _remade(subject, made, variables)
    if (call := call_of(subject)) is not None and call.index is None:
        return _remade(subject, call, variables)
    if inspect.ismethod(subject):
        method = getattr(latest(subject.__self__, variables), subject.__name__, subject)
        is_same = getattr(method, "__func__", None) is subject.__func__
        return subject if is_same else method
    if isinstance(subject, type) or inspect.isfunction(inspect.unwrap(subject)):
        return _namesake(subject, variables)
    if (kind := _namesake(type(subject), variables)) is type(subject):
        return subject
    try:
        twin = copy.copy(subject)
        object.__setattr__(twin, "__class__", kind)
    except TypeError:  # the two classes lay out their objects differently
        return subject
    return twin


def _remade(subject: Any, call: Call, variables: Mapping[str, Any]) -> Any:
    """Return what a subject's call makes of the latest functions and classes, or else this one."""
    old = [call.maker, *call.arguments, *call.options.values()]
    new = [latest(part, variables) if callable(part) else part for part in old]
    if all(map(operator.is_, old, new)):
        return subject
    maker, *arguments = new[: 1 + len(call.arguments)]
    options = zip(call.options, new[1 + len(call.arguments) :], strict=True)
    return maker(*arguments, **dict(options))


def _namesake(definition: Any, variables: Mapping[str, Any]) -> Any:
    """Return what a later `def` or `class` statement of the same name made, or else this."""
    old = inspect.unwrap(definition)
    for scope in (variables, getattr(old, "__globals__", {})):
        first, *path = old.__qualname__.split(".")
        candidate: Any = scope.get(old.__name__ if "<locals>" in path else first)
        for name in () if "<locals>" in path else path:
            candidate = getattr(candidate, name, None)
        new = inspect.unwrap(candidate)
        if not isinstance(new, type) and not inspect.isfunction(new):
            continue
        if (new.__module__, new.__qualname__) == (old.__module__, old.__qualname__):
            is_same = getattr(new, "__code__", new) is getattr(old, "__code__", old)
            return definition if is_same else candidate
    return definition


def renewed(value: Any, variables: Mapping[str, Any]) -> Any:
    """Return a copy whose objects are of their classes as last defined, or else this value."""
    definitions: dict[int, Any] = {}

    class Packer(pickle.Pickler):
        def persistent_id(self, thing: object) -> int | None:
            if not isinstance(thing, type) and not inspect.isfunction(thing):
                return None
            definitions[id(thing)] = thing
            return id(thing)

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return newer.get(key, definitions[key])

    try:
        Packer(packed := io.BytesIO()).dump(value)
        classes = {key: thing for key, thing in definitions.items() if isinstance(thing, type)}
        newer = {key: _namesake(kind, variables) for key, kind in classes.items()}
        if all(newer[key] is kind for key, kind in classes.items()):
            return value
        return Unpacker(io.BytesIO(packed.getvalue())).load()
    except Exception:  # it cannot be copied in this way, or does not fit its new class
        return value


def relations_in(variables: Mapping[str, Any]) -> list[Relation]:
    """Return the relations that variables hold, alone or in a list."""
    found = []
    for value in list(variables.values()):
        members = value[:_MOST_RELATIONS] if type(value) in (list, tuple) else [value]
        found += [member for member in members if type(member) is Relation]
    return found


class Follower:
    """Follows a subject, also through the variable that holds it or the object of its method."""

    def __init__(self, subject: Any, variables: Mapping[str, Any]) -> None:
        self._subject, self._variables = subject, variables
        # A `def` is followed by its own name. Another variable may go on to an unrelated function.
        is_named = variables.get(getattr(subject, "__name__", "")) is subject
        is_named &= isinstance(subject, type) or inspect.isfunction(inspect.unwrap(subject))
        self._variable = None if is_named else self._variable_of(subject)
        self._owner = subject.__self__ if inspect.ismethod(subject) else None
        self._owners_variable = self._variable_of(self._owner)

    def _variable_of(self, thing: object) -> str | None:
        own = getattr(thing, "__name__", "")
        if thing is not None and self._variables.get(own) is thing:
            return own
        for name, value in self._variables.items():
            if value is thing and thing is not None and not name.startswith("_"):
                return name  # those with an underscore are IPython's outputs
        return None

    def now(self) -> tuple[Any, str]:
        """Return the subject as it is defined now, and a phrase that says which that is."""
        if self._variable is not None:
            assigned = self._variables.get(self._variable)
            if callable(assigned) and assigned != self._subject:
                return assigned, f"the new value of {self._variable}, {identified(assigned)}"
        if self._owners_variable is not None:
            owner = self._variables.get(self._owners_variable)
            method = getattr(owner, self._subject.__name__, None)
            if owner is not self._owner and callable(method):
                return method, f"{identified(method)} of the new {self._owners_variable}"
        newer = latest(self._subject, self._variables)
        if newer is self._subject:
            return newer, f"{identified(newer)}, as first given"
        return newer, f"the newer definition of {identified(newer)}"


def identified(subject: Any) -> str:
    """Return a subject's name, with the cell or the file in which its code stands."""
    subject = decorated_function(subject) or subject
    function = inspect.unwrap(getattr(subject, "func", subject))
    code = getattr(function, "__code__", None)
    if code is None:
        return name_of(subject)
    return f"{name_of(subject)} ({short_path(code.co_filename)}, line {code.co_firstlineno})"

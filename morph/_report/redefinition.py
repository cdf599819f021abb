"""Follow a subject to its newer definition, as after a notebook's cell was edited and run."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Mapping
from typing import Any

from morph._report.wording import short_path
from morph._values.describe import name_of


def latest(subject: Any, variables: Mapping[str, Any]) -> Any:
    """Return a subject with each function and class in it as last defined, or else this one."""
    if type(subject) is functools.partial:
        function = latest(subject.func, variables)
        if function is subject.func:
            return subject
        return functools.partial(function, *subject.args, **subject.keywords)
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


def _namesake(definition: Any, variables: Mapping[str, Any]) -> Any:
    """Return what a later `def` or `class` statement of the same name made, or else this."""
    old = inspect.unwrap(definition)
    for scope in (variables, getattr(old, "__globals__", {})):
        candidate: Any = scope.get(old.__name__)
        new = inspect.unwrap(candidate)
        if not isinstance(new, type) and not inspect.isfunction(new):
            continue
        if (new.__module__, new.__qualname__) == (old.__module__, old.__qualname__):
            is_same = getattr(new, "__code__", new) is getattr(old, "__code__", old)
            return definition if is_same else candidate
    return definition


class Follower:
    """Follows a subject, also through the variable that holds it or the object of its method."""

    def __init__(self, subject: Any, variables: Mapping[str, Any]) -> None:
        self._subject, self._variables = subject, variables
        # A `def` is followed by its own name. Another variable may go on to an unrelated function.
        is_named = variables.get(getattr(subject, "__name__", "")) is subject
        self._variable = None if is_named else self._variable_of(subject)
        self._owner = subject.__self__ if inspect.ismethod(subject) else None
        self._owners_variable = self._variable_of(self._owner)

    def _variable_of(self, thing: object) -> str | None:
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
    function = inspect.unwrap(getattr(subject, "func", subject))
    code = getattr(function, "__code__", None)
    if code is None:
        return name_of(subject)
    return f"{name_of(subject)} ({short_path(code.co_filename)}, line {code.co_firstlineno})"

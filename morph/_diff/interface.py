"""The public names of one side, with their parameters and plain values."""

from __future__ import annotations

import contextlib
import enum
import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from types import ModuleType
from typing import TypedDict

from morph._base.annotations import assignments, signature_of
from morph._code.recipes import CONTAINERS, is_literal, named
from morph._probe.listing import public_callables
from morph._probe.observing import Observation, Observer
from morph._probe.subjects import Package

_VERSION_NAME = re.compile(r"(version|commit_id)(_info|_tuple|_string)?", re.I)

Name = tuple[str, str]  # a module, and a dotted name in it or ""


class Parameter(TypedDict):
    name: str
    kind: str  # such as "KEYWORD_ONLY"
    is_optional: bool
    default: Observation | None  # if it is plain data


class Description(TypedDict, total=False):
    """What a public name stands for."""

    code: str
    setup: list[str]
    value: Observation  # if it is plain data
    parameters: list[Parameter]
    identity: int  # of a function or class, which may have several names


def public_names(package: Package) -> Iterator[Name]:
    """Yield the public names of a package's modules and classes, but not those merely imported."""
    assigned = {name for module in package.modules for name in assignments(module, ".py")}
    classes: list[type] = []
    front = package.modules[0]
    has_front = any(True for _ in public_callables(front.__name__, package))
    for module in package.modules:
        yield module.__name__, ""
        callables = dict(public_callables(module.__name__, package))
        # A package also offers the constants that it gathers from its modules.
        own = assigned if hasattr(module, "__path__") else set(assignments(module, ".py"))
        if has_front and module is not front:  # its constants serve its own code
            own = set()
        constants = [name for name in own if _is_plain(vars(module).get(name, module))]
        offered = getattr(module, "__all__", None) or sorted(constants)
        for name in dict.fromkeys([*callables, *offered]):
            if name.startswith("_") or _VERSION_NAME.fullmatch(name):
                continue
            yield module.__name__, name
            if isinstance(kind := callables.get(name), type) and kind not in classes:
                classes.append(kind)
                yield from ((module.__name__, f"{name}.{part}") for part in _members(kind, package))


def _members(kind: type, package: Package) -> list[str]:
    """Return the public methods and constants of a class. Its objects show its properties."""
    names = []
    for base in filter(package.defines, kind.__mro__):
        if base is not kind and id(base) in package.by_identity:
            break  # that class answers for the rest
        for name, member in vars(base).items():
            is_method = callable(member) or isinstance(member, classmethod | staticmethod)
            is_constant = _is_plain(member) and name.isupper()
            if not name.startswith("_") and (is_method or is_constant):
                names.append(name)
    if isinstance(kind, enum.EnumMeta):
        names += kind.__members__
    return list(dict.fromkeys(names))


def description_of(name: Name, observer: Observer) -> Description | None:
    """Describe what a name stands for on this side, or return `None` if it does not exist."""
    module, path = name
    try:
        thing: object = importlib.import_module(module)
        if path:
            thing = functools.reduce(getattr, path.split("."), thing)
    except Exception:
        return None
    if isinstance(thing, ModuleType) and not path:
        return {"code": module, "setup": [f"import {module}"]}
    code = named(module, path)
    description: Description = {"code": code.text, "setup": list(code.setup)}
    if _is_plain(thing):
        description["value"] = observer.observe(thing)
    elif callable(thing):
        description["identity"] = id(getattr(thing, "__func__", thing))
        with contextlib.suppress(TypeError, ValueError):  # it has no signature
            parameters = signature_of(thing).parameters.values()
            description["parameters"] = [_parameter(found, observer) for found in parameters]
    return description


def _parameter(parameter: inspect.Parameter, observer: Observer) -> Parameter:
    return Parameter(
        name=parameter.name,
        kind=parameter.kind.name,
        is_optional=parameter.default is not parameter.empty,
        default=observer.observe(parameter.default) if _is_plain(parameter.default) else None,
    )


def _is_plain(value: object, depth: int = 6) -> bool:
    """Return whether a value is data, which can be read without running the package's code."""
    if isinstance(value, CONTAINERS) and type(value) in CONTAINERS and depth:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return all(_is_plain(part, depth - 1) for part in parts)
    return is_literal(value) or issubclass(type(value), enum.Enum)

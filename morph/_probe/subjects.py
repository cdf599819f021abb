"""The public functions, classes and methods of a package."""

from __future__ import annotations

import contextlib
import enum
import functools
import importlib
import importlib.metadata
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from morph._base.annotations import signature_of
from morph._code.recipes import Call, Code, Slot, named

_NOT_LIBRARY = re.compile(r"_.*|tests?|testing|test_.*|conftest|setup|examples?|vendor(ed)?")
_DOTTED = r"(?!\d)\w+(\.(?!\d)\w+)*"
_SPECIAL_METHODS = ("__setitem__", "__delitem__", "__call__")
_Parameter = inspect.Parameter


@dataclass(frozen=True, eq=False)
class Subject:
    """A function, a class or a method. Its name starts with the module that defines it."""

    name: str
    thing: Any
    # How a call names it. For a method of objects, that is its bare name.
    function: Code | str
    # False for a name that a package leaves out when it gathers its names at the top.
    is_exported: bool = True
    owner: type | None = None
    # The types of its parameters as text, as far as they have been looked up.
    hints: dict[str, str] = field(default_factory=dict, init=False)

    @property
    def is_class(self) -> bool:
        return isinstance(self.thing, type)

    @property
    def is_method(self) -> bool:
        return isinstance(self.function, str)

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @functools.cached_property
    def doc(self) -> str:
        parts = [self.thing, self.thing.__init__] if self.is_class else [self.thing]
        return "\n".join(inspect.getdoc(part) or "" for part in parts)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        try:
            return signature_of(self.thing)
        except (TypeError, ValueError):
            return inspect.Signature([_Parameter("args", _Parameter.VAR_POSITIONAL)])

    @functools.cached_property
    def parameters(self) -> dict[Slot, inspect.Parameter]:
        """The parameters by their slots: a position if required, and else a keyword."""
        found: dict[Slot, inspect.Parameter] = {}
        for at, one in enumerate(self.signature.parameters.values()):
            is_named = one.kind is one.KEYWORD_ONLY or (
                one.kind is one.POSITIONAL_OR_KEYWORD and one.default is not one.empty
            )
            if one.kind is not one.VAR_KEYWORD:
                found[one.name if is_named else at] = one
        return found

    @property
    def has_mutable_default(self) -> bool:
        return any(type(one.default) in (list, dict, set) for one in self.parameters.values())

    def name_of(self, slot: Slot) -> str:
        if isinstance(slot, str):
            return slot
        parameters = list(self.signature.parameters.values())
        for at, one in enumerate(parameters[: slot + 1]):
            if one.kind is one.VAR_POSITIONAL:
                return f"{one.name}[{slot - at}]"
        return parameters[slot].name if slot < len(parameters) else f"argument {slot}"

    def call(self, arguments: dict[Slot, Any]) -> Call:
        """Return a call of this subject, with each optional argument under its keyword."""
        if not any(one.kind is one.VAR_POSITIONAL for one in self.parameters.values()):
            places = dict(enumerate(self.parameters))
            places |= {one.name: slot for slot, one in self.parameters.items()}  # type: ignore[misc]
            moved = {places.get(slot, slot): term for slot, term in arguments.items()}  # type: ignore[arg-type]
            arguments = {slot: moved[slot] for slot in self.parameters if slot in moved} | moved
        return Call(self.function, arguments)


@dataclass
class Package:
    """What a walk found."""

    name: str  # of the outermost package
    subjects: dict[str, Subject] = field(default_factory=dict)
    modules: list[ModuleType] = field(default_factory=list)
    # Why each module or function could not be taken.
    left_out: dict[str, str] = field(default_factory=dict)
    # All subjects by the id of their function or class.
    by_identity: dict[int, Subject] = field(default_factory=dict)

    @property
    def top(self) -> ModuleType:
        return sys.modules[self.name]

    @functools.cached_property
    def home(self) -> str:
        folders = [os.path.join(folder, "") for folder in getattr(self.top, "__path__", ())]
        return folders[0] if folders else getattr(self.top, "__file__", None) or self.name

    @functools.cached_property
    def distributions(self) -> list[importlib.metadata.Distribution]:
        """The installed distributions that may hold this package."""
        if found := list(importlib.metadata.distributions(name=self.name)):
            return found
        owners = importlib.metadata.packages_distributions().get(self.name, ())
        return [importlib.metadata.distribution(owner) for owner in owners]

    @property
    def version(self) -> str | None:
        """The version of the distribution whose files these are, or else the package's own."""
        for found in self.distributions:
            if self.home.startswith(str(found.locate_file(self.name))):
                return found.version
        version = vars(self.top).get("__version__")
        return version if isinstance(version, str) else None

    def defines(self, thing: Any) -> bool:
        module = getattr(thing, "__module__", None)
        return isinstance(module, str) and module.partition(".")[0] == self.name

    def class_of(self, value: Any) -> Subject | None:
        return self.by_identity.get(id(type(value)))

    def add(self, subject: Subject) -> None:
        if inspect.iscoroutinefunction(subject.thing) or inspect.isasyncgenfunction(subject.thing):
            self.left_out[subject.name] = "it is async"
        elif isinstance(code := subject.function, Code) and not re.fullmatch(_DOTTED, code.text):
            self.left_out[subject.name] = "no import statement can name its module"
        elif subject.name not in self.subjects and id(subject.thing) not in self.by_identity:
            self.subjects[subject.name] = self.by_identity[id(subject.thing)] = subject


def walk_package(module_name: str, on_import: Callable[[str], None]) -> Package:
    """Import the public modules under a loaded one, and list the subjects of all."""
    target = sys.modules[module_name]
    package = Package(module_name.partition(".")[0])
    modules = dict(_modules(module_name, package, on_import))
    package.modules = list(modules.values())
    has_front = any(not isinstance(one, enum.EnumMeta) for _, one in _public(module_name, package))
    enums: list[Subject] = []
    for path, module in modules.items():
        for name, thing in _public(path, package):
            is_exported = module is target or hasattr(module, "__all__") or not has_front
            home = thing.__module__ if package.defines(thing) else path
            own = getattr(thing, "__name__", name)
            own = own if getattr(sys.modules.get(home), str(own), None) is thing else name
            subject = Subject(f"{home}.{own}", thing, named(path, name), is_exported)
            # An enum is never called, but its members have methods.
            (enums.append if isinstance(thing, enum.EnumMeta) else package.add)(subject)
    classes = [one for one in package.subjects.values() if one.is_class] + enums
    for subject in sorted(classes, key=lambda one: len(one.thing.__mro__)):
        for method in _methods(subject, package):
            package.add(method)
    return package


def _modules(
    name: str, package: Package, on_import: Callable[[str], None]
) -> Iterator[tuple[str, ModuleType]]:
    yield name, sys.modules[name]
    folders = list(getattr(sys.modules[name], "__path__", ()))
    parts = {found.name for found in pkgutil.iter_modules(folders)}
    # pkgutil passes over folders that have no __init__.py.
    parts |= {
        inner.name
        for folder in folders
        for inner in Path(folder).glob("*")
        if inner.name.isidentifier() and any(inner.rglob("*.py"))
    }
    for inner in (f"{name}.{part}" for part in sorted(parts) if not _NOT_LIBRARY.fullmatch(part)):
        on_import(inner)
        try:
            importlib.import_module(inner)
        except BaseException as error:  # pytest.importorskip raises no `Exception`
            package.left_out[inner] = f"importing it raised {type(error).__name__}"
        else:
            yield from _modules(inner, package, on_import)


def _public(path: str, package: Package) -> Iterator[tuple[str, Any]]:
    module = sys.modules[path]
    listed = getattr(module, "__all__", None)
    for name in listed or [name for name in vars(module) if not name.startswith("_")]:
        with contextlib.suppress(Exception):  # a lazy name or a proxy may raise when it is touched
            if _is_subject(thing := getattr(module, name), path, bool(listed), package):
                yield name, thing


def _is_subject(thing: Any, path: str, is_listed: bool, package: Package) -> bool:
    if not callable(thing) or type(thing).__module__ in ("typing", "typing_extensions"):
        return False
    if getattr(thing, "_is_protocol", False) is True:
        return False
    home = f"{getattr(thing, '__module__', None)}."
    if package.defines(thing):
        return is_listed or home.startswith(f"{path}.") or "._" in home
    # A compiled twin, or a partial application.
    return is_listed and not isinstance(thing, type) and home.startswith(("_", "functools."))


def _methods(subject: Subject, package: Package) -> Iterator[Subject]:
    kind, code = subject.thing, subject.function
    assert isinstance(code, Code)
    for base in filter(package.defines, kind.__mro__):
        for name, member in vars(base).items():
            if name.startswith("_") and name not in _SPECIAL_METHODS:
                continue
            title = f"{base.__module__}.{base.__qualname__}.{name}"
            if isinstance(member, classmethod | staticmethod):
                function = Code(f"{code.text}.{name}", code.setup)
                yield Subject(title, getattr(kind, name), function, subject.is_exported, kind)
            elif inspect.isroutine(member) and callable(member):
                yield Subject(title, member, name, subject.is_exported, base)

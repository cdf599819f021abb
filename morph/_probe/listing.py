"""Import the modules of a package, and list their public functions, classes and methods."""

from __future__ import annotations

import contextlib
import enum
import importlib
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from morph._base.errors import UsageError
from morph._code.recipes import OPERATORS, Code, named
from morph._probe.subjects import Package, Subject, full_name

NOT_LIBRARY = re.compile(r"tests?|testing|test_.*|conftest|setup|examples?")
_HIDDEN = re.compile(r"_.*|vendor(ed)?")
_DOTTED = r"(?!\d)\w+(\.(?!\d)\w+)*"
_SPECIAL_METHODS = ("__setitem__", "__delitem__", "__call__")


class Lister:
    """Fills a `Package` from a module that is loaded.

    on_import: is told of each module before it is imported.
    is_thorough: also take operators, async functions, and the methods of private classes, whose
        objects a public function may return.
    """

    def __init__(
        self, module: str, on_import: Callable[[str], None], *, is_thorough: bool = False
    ) -> None:
        self._module, self._on_import, self._is_thorough = module, on_import, is_thorough
        self._package = Package(module.partition(".")[0])

    def package(self) -> Package:
        """Import the public modules under the module, and list the subjects of all."""
        package = self._package
        modules = dict(self._modules(self._module))
        package.modules = list(modules.values())
        front = [thing for _, thing in public_callables(self._module, package)]
        has_front = not all(isinstance(thing, enum.EnumMeta) for thing in front)
        enums = []  # an enum is never called, but its members have methods
        for path, module in modules.items():
            parent, _, last = path.rpartition(".")
            is_offered = "__all__" in vars(module) or last in _listed(modules.get(parent))
            is_exported = path == self._module or is_offered or not has_front
            for name, thing in public_callables(path, package):
                title = self._title(path, name, thing)
                subject = Subject(title, thing, named(path, name), is_exported)
                if isinstance(thing, enum.EnumMeta):
                    enums.append(subject)
                else:
                    self._add(subject)
        classes = [subject for subject in package.subjects.values() if subject.is_class] + enums
        for subject in sorted(classes, key=lambda kind: len(kind.thing.__mro__)):
            for method in self._methods(subject.thing, subject):
                self._add(method)
        for kind in self._loaded_classes() if self._is_thorough else ():
            for method in self._methods(kind, None):
                self._add(method)
        for path in () if self._is_thorough else modules:
            for method in self._methods_of_constants(path):
                self._add(method)
        return package

    def _title(self, path: str, name: str, thing: Any) -> str:
        """Return the dotted name under which a thing is defined, given one that it is found by."""
        home = thing.__module__ if self._package.defines(thing) else path
        own_name = str(getattr(thing, "__name__", name))
        if getattr(sys.modules.get(home), own_name, None) is thing:
            return f"{home}.{own_name}"
        return f"{home}.{name}"

    def _add(self, subject: Subject) -> None:
        thing, code = subject.thing, subject.function
        is_awaited = inspect.iscoroutinefunction(thing)
        if inspect.isasyncgenfunction(thing) or (is_awaited and not self._is_thorough):
            self._package.left_out[subject.name] = "it is async"
        elif isinstance(code, Code) and not re.fullmatch(_DOTTED, code.text):
            self._package.left_out[subject.name] = "no import statement can name its module"
        elif subject.is_method and 0 not in subject.parameters:
            self._package.left_out[subject.name] = "its signature has no place for its object"
        else:
            self._package.add(subject)

    def _modules(self, name: str) -> Iterator[tuple[str, ModuleType]]:
        """Yield a loaded module, and import and yield the public ones under it."""
        yield name, sys.modules[name]
        folders = list(vars(sys.modules[name]).get("__path__", ()))
        parts = {found.name for found in pkgutil.iter_modules(folders)}
        for folder in folders:  # pkgutil passes over folders that have no __init__.py
            for inner in Path(folder).glob("*"):
                if inner.name.isidentifier() and any(inner.rglob("*.py")):
                    parts.add(inner.name)
        for part in sorted(parts):
            if _HIDDEN.fullmatch(part) or NOT_LIBRARY.fullmatch(part):
                continue
            self._on_import(module := f"{name}.{part}")
            try:
                importlib.import_module(module)
            except BaseException as error:  # pytest.importorskip raises no `Exception`
                self._package.left_out[module] = f"importing it raised {type(error).__name__}"
            else:
                yield from self._modules(module)

    def _methods_of_constants(self, path: str) -> Iterator[Subject]:
        """Yield, as functions, the methods of a module's public objects of private classes."""
        for name, value in list(vars(sys.modules[path]).items()):
            kind = type(value)
            is_private = kind.__name__.startswith("_") and kind.__module__ == path
            if name.startswith("_") or not is_private or callable(value):
                continue
            for member, function in vars(kind).items():
                if not member.startswith("_") and isinstance(function, staticmethod | FunctionType):
                    dotted = f"{name}.{member}"
                    yield Subject(f"{path}.{dotted}", function.__get__(value), named(path, dotted))

    def _loaded_classes(self) -> Iterator[type]:
        """Yield the classes that the package's loaded modules define, also inside classes."""
        spaces: list[object] = [
            module
            for name, module in list(sys.modules.items())
            if name.partition(".")[0] == self._package.name
        ]
        for space in spaces:
            for thing in list(getattr(space, "__dict__", {}).values()):
                is_own = issubclass(type(thing), type) and self._package.defines(thing)
                if is_own and not any(thing is known for known in spaces):
                    spaces.append(thing)
                    yield thing

    def _methods(self, kind: type, subject: Subject | None) -> Iterator[Subject]:
        """Yield the methods of a class. One that is no subject itself has only those of objects."""
        is_exported = subject is not None and subject.is_exported
        special = (*_SPECIAL_METHODS, *OPERATORS) if self._is_thorough else _SPECIAL_METHODS
        for base in filter(self._package.defines, kind.__mro__):
            for name, member in list(vars(base).items()):
                if name.startswith("_") and name not in special:
                    continue
                title = f"{full_name(base)}.{name}"
                if isinstance(member, property):
                    if member.fset is not None and self._is_thorough:
                        yield Subject(title, member.fset, f"{name}=", is_exported, base)
                elif not isinstance(member, classmethod | staticmethod):
                    if inspect.isroutine(member) and callable(member):
                        yield Subject(title, member, name, is_exported, base)
                elif subject is not None and isinstance(code := subject.function, Code):
                    function = Code(f"{code.text}.{name}", code.setup)
                    yield Subject(title, getattr(kind, name), function, is_exported, kind)


def public_callables(path: str, package: Package) -> Iterator[tuple[str, Any]]:
    """Yield the functions and classes that a loaded module offers as its own, with their names."""
    module = sys.modules[path]
    listed = _listed(module)
    # An `__all__` that names only submodules or constants does not hide the module's functions.
    public = [name for name in vars(module) if not name.startswith("_")]
    yield from _callables(path, listed, True, package) or _callables(path, public, False, package)


def _listed(module: ModuleType | None) -> Sequence[str]:
    """Return the names in a module's `__all__`."""
    with contextlib.suppress(Exception):  # the module's `__getattr__` may raise anything
        return tuple(getattr(module, "__all__", ()))
    return ()


def _callables(
    path: str, names: Sequence[str], is_listed: bool, package: Package
) -> list[tuple[str, Any]]:
    found = []
    for name in names:
        with contextlib.suppress(Exception):  # a lazy name or a proxy may raise when it is touched
            if _is_subject(thing := getattr(sys.modules[path], name), path, is_listed, package):
                found.append((name, thing))
    return found


def _is_subject(thing: object, path: str, is_listed: bool, package: Package) -> bool:
    """Return whether a thing in the module `path` is a function or class that the module offers."""
    if not callable(thing) or type(thing).__module__ in ("typing", "typing_extensions"):
        return False
    if getattr(thing, "_is_protocol", False) is True:
        return False
    home = f"{getattr(thing, '__module__', None)}."
    if package.defines(thing):
        return is_listed or home.startswith(f"{path}.") or "._" in home
    # A compiled twin, or a partial application.
    return is_listed and not isinstance(thing, type) and home.startswith(("_", "functools."))


def chosen_subjects(package: Package, name: str | None, thing: object) -> list[Subject]:
    """Return the subjects that a target means: all of a package, or one name with its methods."""
    subjects = list(package.subjects.values())
    if name is None:
        return subjects
    if not callable(thing):
        raise UsageError(f"{name} is neither a function nor a class.")
    chosen = []
    for subject in subjects:
        is_its_method = isinstance(thing, type) and subject.owner in thing.__mro__
        if subject.thing == thing or is_its_method:
            chosen.append(subject)
    if not chosen:  # it is private, or comes from elsewhere
        module = package.modules[0].__name__
        chosen = [Subject(f"{module}.{name}", thing, named(module, name))]
        package.add(chosen[0])
    package.left_out = {
        key: reason for key, reason in package.left_out.items() if f".{name}." in f"{key}."
    }
    return [subject for subject in chosen if subject.name in package.subjects]

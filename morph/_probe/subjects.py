"""A subject, which is a function, a class or a method, and the package that holds it."""

from __future__ import annotations

import functools
import importlib.metadata
import inspect
import os
import sys
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from morph._base.annotations import signature_of
from morph._code.recipes import OPERATORS, Call, Code, Recipe, Slot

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
    # The declared types of its parameters as text, as far as they have been looked up.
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
            signature = signature_of(self.thing)
        except (TypeError, ValueError):
            own = [_Parameter("self", _Parameter.POSITIONAL_ONLY)] if self.is_method else []
            signature = inspect.Signature([*own, _Parameter("args", _Parameter.VAR_POSITIONAL)])
        if self.function not in OPERATORS:
            return signature
        # An operator takes the operands that its syntax has, whatever its method takes.
        names = ["self", "other"] if "{1}" in OPERATORS[str(self.function)] else ["self"]
        if len(signature.parameters) == len(names):
            return signature
        return inspect.Signature([_Parameter(name, _Parameter.POSITIONAL_ONLY) for name in names])

    @functools.cached_property
    def parameters(self) -> dict[Slot, inspect.Parameter]:
        """The parameters by their slots: a position if required, and else a keyword."""
        found: dict[Slot, inspect.Parameter] = {}
        for at, parameter in enumerate(self.signature.parameters.values()):
            is_optional = parameter.default is not parameter.empty
            if parameter.kind is parameter.KEYWORD_ONLY or (
                parameter.kind is parameter.POSITIONAL_OR_KEYWORD and is_optional
            ):
                found[parameter.name] = parameter
            elif parameter.kind is not parameter.VAR_KEYWORD:
                found[at] = parameter
        return found

    @property
    def has_mutable_default(self) -> bool:
        defaults = [parameter.default for parameter in self.parameters.values()]
        return any(type(default) in (list, dict, set) for default in defaults)

    def parameter_at(self, slot: Slot) -> inspect.Parameter | None:
        """Return the parameter that takes the argument in a slot, which may be `*args`."""
        if isinstance(slot, str):
            return self.signature.parameters.get(slot)
        for at, parameter in enumerate(self.signature.parameters.values()):
            if at == slot or parameter.kind is parameter.VAR_POSITIONAL:
                return parameter
        return None

    def name_of(self, slot: Slot) -> str:
        """Return what to call the argument in a slot, such as "items" or "args[1]"."""
        if isinstance(slot, str):
            return slot
        if (parameter := self.parameter_at(slot)) is None:
            return f"argument {slot}"
        if parameter.kind is parameter.VAR_POSITIONAL:
            start = list(self.signature.parameters).index(parameter.name)
            return f"{parameter.name}[{slot - start}]"
        return parameter.name

    def call(self, arguments: dict[Slot, Recipe]) -> Call:
        """Return a call of this subject, with each optional argument under its keyword."""
        parameters = self.parameters
        if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters.values()):
            return Call(self.function, arguments)
        usual_slots: dict[Slot, Slot] = dict(enumerate(parameters))
        usual_slots |= {parameter.name: slot for slot, parameter in parameters.items()}
        moved = {usual_slots.get(slot, slot): recipe for slot, recipe in arguments.items()}
        in_order = {slot: moved[slot] for slot in parameters if slot in moved}
        return Call(self.function, in_order | moved)


@dataclass
class Package:
    """The subjects and modules of a package that is imported in this process."""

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
        """What the paths of the package's files start with."""
        for folder in getattr(self.top, "__path__", ()):
            return os.path.join(folder, "")
        return getattr(self.top, "__file__", None) or self.name

    @functools.cached_property
    def distributions(self) -> list[importlib.metadata.Distribution]:
        """The installed distributions that may hold this package."""
        if found := list(importlib.metadata.distributions(name=self.name)):
            return found
        owners = importlib.metadata.packages_distributions().get(self.name, ())
        return [importlib.metadata.distribution(owner) for owner in owners]

    @property
    def version(self) -> str | None:
        """The package's own `__version__`, or else that of the distribution that installed it."""
        if isinstance(version := vars(self.top).get("__version__"), str):
            return version
        for found in self.distributions:
            if self.home.startswith(str(found.locate_file(self.name))):
                return found.version
        return None

    def defines(self, thing: object) -> bool:
        """Return whether a thing comes from the package, or from its compiled twin."""
        module = getattr(thing, "__module__", None)
        return isinstance(module, str) and module.partition(".")[0] in (self.name, f"_{self.name}")

    @functools.cached_property
    def _by_function(self) -> dict[Code | str, list[Subject]]:
        found: dict[Code | str, list[Subject]] = {}
        for subject in self.subjects.values():
            found.setdefault(subject.function, []).append(subject)
        return found

    def called_by(self, call: Call, near: Subject) -> Subject | None:
        """Return the subject of a call. Of methods with one name, that is the one beside `near`."""
        namesakes = self._by_function.get(call.function, [])
        if len(namesakes) > 1:
            namesakes = [subject for subject in namesakes if subject.owner is near.owner]
        return namesakes[0] if namesakes else None

    def class_of(self, value: object) -> Subject | None:
        """Return the subject that is a value's class."""
        return self.by_identity.get(id(type(value)))

    def add(self, subject: Subject) -> None:
        """Add a subject, unless its name or its function is there already."""
        if subject.name not in self.subjects and id(subject.thing) not in self.by_identity:
            self.subjects[subject.name] = self.by_identity[id(subject.thing)] = subject


def full_name(thing: Any) -> str:
    """Return the dotted name of a class or a function, with the module that defines it."""
    return f"{thing.__module__}.{thing.__qualname__}"

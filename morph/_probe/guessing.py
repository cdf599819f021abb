"""Values for a parameter: from its hint, its default, its namesakes, or a stock of common ones."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from types import ModuleType

from morph._base.annotations import assignments, declared_hint, documented_hint
from morph._code.recipes import CONTAINERS, Call, Code, Recipe
from morph._probe.hinted import HintReader, parsed
from morph._probe.pool import Pool
from morph._probe.recipes import recipe_of
from morph._probe.stock import ANYTHING, FORMATS, TEXTS, TYPE_BY_PARAMETER
from morph._probe.subjects import Package, Subject
from morph._values.constants import constants_of

_ANY = re.compile(r"([\w.]*Any|object)( \| None)?")
_QUOTED = re.compile(r"""(?<!\w)(?:'([^'\n]{1,40})'|"([^"\n]{1,40})")""")


@dataclass(frozen=True)
class Guesser:
    """Finds values for the parameters of one subject."""

    subject: Subject
    package: Package
    pool: Pool
    # Whether a parameter's name, such as `text`, may stand in for its hint.
    trusts_names: bool = True

    def values(self, parameter: inspect.Parameter) -> tuple[list[Recipe], bool]:
        """Return recipes for a parameter, and whether their type is only a guess."""
        values, is_guess = self._candidates(parameter)
        return [value for value in values if self._fits(value, parameter)], is_guess

    def _fits(self, recipe: Recipe, parameter: inspect.Parameter) -> bool:
        hint = self.declared(parameter)
        return not hint or recipe is parameter.default or self._reader.fits(recipe, parsed(hint))

    def _candidates(self, parameter: inspect.Parameter) -> tuple[list[Recipe], bool]:
        default = parameter.default
        if type(default) is bool:
            return [not default], False
        hint = self.hint(parameter) or self._conventional_hint(parameter)
        hinted = [] if _ANY.fullmatch(hint) else self._reader.recipes(parsed(hint))
        if default is not parameter.empty and default is not None:
            with contextlib.suppress(ValueError):
                hinted = [recipe_of(default), *hinted]
        kinds = set(map(type, hinted)) - {type(None), Call, Code}
        if str in kinds and (type(default) is str or default is None):  # it may name a mode
            hinted = [value for value in hinted if value not in TEXTS] + self.quoted() + TEXTS[:1]
        elif str in kinds:
            hinted = [*hinted, *self.quoted(), *self.pool.results.at("str"), *FORMATS]
        namesakes = self.pool.arguments.at(parameter.name)
        if any(value is not None and value != () for value in hinted):
            return [value for value in namesakes if type(value) in kinds] + hinted, False
        if self._names_a_class(hint):  # then any guess has the wrong type
            return [], False
        if default is not parameter.empty:
            return namesakes or ANYTHING[:12], True
        shelf = self.pool.results
        results = [result for name in shelf.recipes for result in shelf.at(name)[:2]]
        return [*namesakes[:10], *ANYTHING, *self.quoted(), *results[:30], *FORMATS], True

    def _names_a_class(self, hint: str) -> bool:
        subjects = self.package.subjects.values()
        classes = {subject.short_name for subject in subjects if subject.is_class}
        return not classes.isdisjoint(re.findall(r"\w+", hint))

    def _conventional_hint(self, parameter: inspect.Parameter) -> str:
        """Return the type that a parameter's name suggests, or ""."""
        has_telling_default = not (
            parameter.default is None or parameter.default is parameter.empty
        )
        if not self.trusts_names or has_telling_default:
            return ""
        owner = self.subject.owner
        if owner is not None and parameter.name in ("other", "others"):
            return owner.__name__
        is_container = owner is not None and issubclass(owner, Set | Mapping | Sequence)
        if is_container and parameter.name in ("item", "key", "value", "val", "element"):
            return "int"
        if parameter.name.endswith(("str", "string", "_text")):
            return "str"
        return TYPE_BY_PARAMETER.get(parameter.name, "")

    def quoted(self) -> list[str]:
        """Return the texts that the subject's docstring quotes or its code holds."""
        quoted = ["".join(groups) for groups in _QUOTED.findall(self.subject.doc)]
        own = [constant for constant in constants_of(self.subject.thing) if type(constant) is str]
        return list(dict.fromkeys([*quoted, *own]))[:20]

    def hint(self, parameter: inspect.Parameter) -> str:
        """Return a parameter's type as text, from its annotation, a stub or the docstring."""
        return self.declared(parameter) or _documented(parameter.name, self.subject)

    def declared(self, parameter: inspect.Parameter) -> str:
        """Return a parameter's type as text, from its annotation or a stub."""
        hints = self.subject.hints
        if parameter.name not in hints:
            path = self.subject.name.removeprefix(f"{self._module.__name__}.")
            hints[parameter.name] = declared_hint(parameter, self._module, path)
        return hints[parameter.name]

    def is_within_hints(self, call: Call) -> bool:
        """Return whether no argument of a call is known to break its parameter's declared type."""
        for slot, recipe in call.arguments.items():
            parameter = self.subject.parameter_at(slot)
            if parameter and not self._fits(recipe, parameter):
                return False
            for inner in _outermost_calls(recipe):
                callee = self.package.called_by(inner, self.subject)
                if callee and not replace(self, subject=callee).is_within_hints(inner):
                    return False
        return True

    @property
    def _module(self) -> ModuleType:
        return sys.modules.get(getattr(self.subject.thing, "__module__", ""), self.package.top)

    @property
    def _reader(self) -> HintReader:
        return HintReader(self._module, self.pool)


def _outermost_calls(recipe: Recipe) -> Iterator[Call]:
    if type(recipe) is Call:
        yield recipe
    elif type(recipe) in CONTAINERS:
        for part in recipe.values() if type(recipe) is dict else recipe:
            yield from _outermost_calls(part)


@functools.cache
def _documented(parameter: str, subject: Subject) -> str:
    return documented_hint(parameter, subject.doc)


def read_sources(package: Package) -> None:
    """Parse the modules that hold many subjects once, so that no fork needs to."""
    things = [subject.thing for subject in package.subjects.values()]
    counts = Counter(getattr(thing, "__module__", "") for thing in things)
    for name, count in counts.most_common(20):
        if count > 3 and name in sys.modules:
            assignments(sys.modules[name], ".py")
            assignments(sys.modules[name], ".pyi")

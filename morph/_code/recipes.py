"""Calls as recipes: plain values, and the calls that make all other values.

A recipe is written as code for every use. So each call gets fresh arguments, also iterators and
objects that copy themselves wrongly, and what a finding shows is exactly what was run.
"""

from __future__ import annotations

import datetime as dt
import functools
import keyword
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

# A literal, a `Code`, a `Call`, or a built-in container of recipes.
Recipe: TypeAlias = Any
Slot = int | str  # an argument's position or keyword

# Values that their repr rebuilds, with the import that it needs.
LITERALS: dict[type, str] = {
    **dict.fromkeys((type(None), bool, int, float, complex, str, bytes), ""),
    **dict.fromkeys((dt.date, dt.time, dt.datetime, dt.timedelta), "import datetime"),
    Decimal: "from decimal import Decimal",
    Fraction: "from fractions import Fraction",
}
CONTAINERS = (list, tuple, set, frozenset, dict)

_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%"}
_ARITHMETIC |= {"pow": "**", "matmul": "@", "and": "&", "or": "|", "xor": "^"}
_ARITHMETIC |= {"lshift": "<<", "rshift": ">>"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_PICKLED = "pickle.loads(pickle.dumps({0}))"
# Special methods, with the code by which users reach them. `{0}` is the object.
OPERATORS = {
    **{f"__{name}__": f"({{0}} {sign} {{1}})" for name, sign in _ARITHMETIC.items()},
    **{f"__r{name}__": f"({{1}} {sign} {{0}})" for name, sign in _ARITHMETIC.items()},
    **{f"__i{name}__": f"operator.i{name}({{0}}, {{1}})" for name in _ARITHMETIC},
    **{f"__{name}__": f"({{0}} {sign} {{1}})" for name, sign in _COMPARISONS.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in ("abs", "int", "float", "round", "reversed")},
    **{f"__{name}__": _PICKLED for name in ("reduce", "reduce_ex", "getstate", "setstate")},
    "__neg__": "(-{0})",
    "__pos__": "(+{0})",
    "__invert__": "(~{0})",
    "__getitem__": "{0}[{1}]",
    "__contains__": "({1} in {0})",
    "__format__": "format({0}, {1})",
    "__hash__": "len({{{0}, {1}}})",  # the number itself is no behaviour
    "__copy__": "copy.copy({0})",
    "__deepcopy__": "copy.deepcopy({0})",
}


@dataclass(frozen=True)
class Code:
    """An expression that is never varied, with the imports and definitions that it needs."""

    text: str
    setup: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Call:
    """A call of a function, or of the method with this name on the argument at position 0."""

    function: Code | str
    arguments: Mapping[Slot, Recipe]
    # Whether it stands for the object that the method was called on, and not for the result.
    is_step: bool = False
    # The arguments whose type is a guess, which neither an example nor a hint supports.
    guessed: frozenset[Slot] = frozenset()

    @property
    def is_guess(self) -> bool:
        return not self.guessed.isdisjoint(self.arguments)

    def with_option(self, slot: Slot, value: Recipe, is_guess: bool) -> Call:
        """Return the call with one more argument, and note whether its type is a guess."""
        guessed = self.guessed | {slot} if is_guess else self.guessed
        return replace(self.but(slot, value), guessed=guessed)

    def but(self, slot: Slot, value: Recipe) -> Call:
        """Return the call with another value for one argument."""
        return Call(self.function, {**self.arguments, slot: value}, self.is_step, self.guessed)

    def without(self, slot: Slot) -> Call:
        """Return the call with one argument left out."""
        rest = {other: value for other, value in self.arguments.items() if other != slot}
        return replace(self, arguments=rest)


def is_literal(value: object) -> bool:
    """Return whether a value has no parts, and its repr rebuilds it."""
    if type(value) not in LITERALS:
        return False
    if isinstance(value, dt.datetime | dt.time):
        return value.tzinfo is None or type(value.tzinfo) is dt.timezone
    return True


def public_name(thing: object) -> Code | None:
    """Return the shortest dotted name by which a function or class can be imported."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str):
        return None
    parts = module.split(".")
    prefixes = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
    twins = [module.lstrip("_")] if module.startswith("_") else []  # as `_decimal` has
    for home in (*twins, *prefixes):
        try:
            if functools.reduce(getattr, name.split("."), sys.modules[home]) is thing:
                return named(home, name)
        except (AttributeError, KeyError):
            continue
    return None


def named(module: str, name: str) -> Code:
    """Return code for a name in a module that is loaded."""
    if module == "builtins":
        return Code(name)
    top, *rest = module.split(".")
    reached: object = sys.modules[top]
    for part in rest:
        reached = getattr(reached, part, None)
    if reached is not sys.modules[module]:  # the package has a function of the module's name
        return Code(name, (f"from {module} import {name.partition('.')[0]}",))
    return Code(f"{module}.{name}", (f"import {module}",))


class RecipeWriter:
    """Writes recipes as expressions, and collects the code that must run before them.

    `setup` holds imports and definitions, and `lines` the steps that give objects their history.
    """

    def __init__(self) -> None:
        self.setup: dict[str, None] = {}
        self.lines: list[str] = []
        self._objects = 0

    def write(self, recipe: Recipe) -> str:
        """Return an expression for a recipe."""
        kind = type(recipe)
        if kind is Call:
            return self._call(recipe)
        if kind is Code:
            self.setup |= dict.fromkeys(recipe.setup)
            return str(recipe.text)
        if kind in CONTAINERS:
            return self._container(recipe)
        if LITERALS[kind]:
            self.setup[LITERALS[kind]] = None
        if kind is float and not math.isfinite(recipe):
            return f"float('{recipe}')"
        return repr(recipe)

    def _container(self, recipe: Recipe) -> str:
        if type(recipe) is dict:
            pairs = [f"{self.write(key)}: {self.write(item)}" for key, item in recipe.items()]
            return container_code(dict, pairs)
        return container_code(type(recipe), [self.write(item) for item in recipe])

    def _call(self, call: Call) -> str:
        slots = sorted(call.arguments, key=lambda slot: isinstance(slot, str))
        written = [self._argument(slot, call.arguments[slot]) for slot in slots]
        if isinstance(call.function, Code):
            return f"{self.write(call.function)}({', '.join(written)})"
        owner, *rest = written
        if not call.is_step:
            return self._method_call(owner, call.function, rest)
        if not getattr(call.arguments[0], "is_step", False):
            self._objects += 1
            self.lines.append(f"object{self._objects} = {owner}")
            owner = f"object{self._objects}"
        if call.function == "__setitem__":
            self.lines.append(f"{owner}[{rest[0]}] = {rest[1]}")
        else:
            self.lines.append(self._method_call(owner, call.function, rest))
        return owner

    def _argument(self, slot: Slot, recipe: Recipe) -> str:
        if isinstance(slot, int):
            return self.write(recipe)
        if slot.isidentifier() and not keyword.iskeyword(slot):
            return f"{slot}={self.write(recipe)}"
        return f"**{self.write({slot: recipe})}"

    def _method_call(self, owner: str, name: str, arguments: list[str]) -> str:
        if name == "__call__":
            return f"{owner}({', '.join(arguments)})"
        if name.endswith("="):  # the setter of a property
            return f"setattr({owner}, {name[:-1]!r}, {', '.join(arguments)})"
        template = OPERATORS.get(name)
        if template is None or len(arguments) != template.count("{1}"):
            return f"{owner}.{name}({', '.join(arguments)})"
        if (module := template.partition(".")[0]) in ("copy", "operator", "pickle"):
            self.setup[f"import {module}"] = None
        if template.startswith("("):  # a lambda would swallow what follows it
            arguments = [f"({text})" if text.startswith("lambda") else text for text in arguments]
        return template.format(owner, *arguments)


def container_code(kind: type, items: list[str]) -> str:
    """Return code for a built-in container, given that of its items or `key: value` pairs."""
    if kind is list:
        return f"[{', '.join(items)}]"
    if kind is tuple:
        return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"
    if kind is dict:
        return "{" + ", ".join(items) + "}"
    if not items:
        return f"{kind.__name__}()"
    braced = "{" + ", ".join(sorted(items)) + "}"
    return braced if kind is set else f"frozenset({braced})"


def text_of(recipe: Recipe) -> str:
    """Return a recipe's code in one piece, to measure it or to tell it from others."""
    writer = RecipeWriter()
    last = writer.write(recipe)
    return "; ".join([*writer.lines, last])

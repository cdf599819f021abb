"""Inputs as recipes: plain values, and the calls that make all other values.

A recipe is written as code for every use. So each call gets fresh arguments, also iterators and
objects that copy themselves wrongly, and what a finding shows is exactly what was run.
"""

from __future__ import annotations

import datetime as dt
import functools
import keyword
import math
import sys
from collections.abc import Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import attrs

from morph._values.varying import Parts, Place, Variations

Slot = int | str  # an argument's position or keyword

# Values that their repr rebuilds, with the import that it needs.
LITERALS: dict[type, str] = {
    **dict.fromkeys((type(None), bool, int, float, complex, str, bytes), ""),
    **dict.fromkeys((dt.date, dt.time, dt.datetime, dt.timedelta), "import datetime"),
    Decimal: "from decimal import Decimal",
    Fraction: "from fractions import Fraction",
}
CONTAINERS = (list, tuple, set, frozenset, dict)


@attrs.frozen
class Code:
    """An expression that is never varied, with the imports and definitions that it needs."""

    text: str
    setup: tuple[str, ...] = ()


@attrs.frozen(eq=False)
class Call:
    """A call of a function, or of the method with this name on the argument at position 0."""

    function: Code | str
    arguments: Mapping[Slot, Any]
    # Whether it stands for the object that the method was called on, and not for the result.
    is_step: bool = False
    # The arguments whose type is a guess, which neither an example nor a hint supports.
    guessed: frozenset[Slot] = frozenset()

    @property
    def is_guess(self) -> bool:
        return not self.guessed.isdisjoint(self.arguments)

    def with_option(self, slot: Slot, value: Any, is_guess: bool) -> Call:
        guessed = self.guessed | {slot} if is_guess else self.guessed
        return attrs.evolve(self.but(slot, value), guessed=guessed)

    def but(self, slot: Slot, value: Any) -> Call:
        return attrs.evolve(self, arguments={**self.arguments, slot: value})

    def without(self, slot: Slot) -> Call:
        return attrs.evolve(self, arguments={k: v for k, v in self.arguments.items() if k != slot})


def walk(term: Any) -> Iterator[Any]:
    """Yield a recipe and everything in it."""
    yield term
    if type(term) is Call:
        term = term.arguments.values()
    elif type(term) is dict:
        term = [*term, *term.values()]
    elif type(term) not in CONTAINERS:
        return
    for part in term:
        yield from walk(part)


def numbers_in(term: Any) -> list[Any]:
    return [one for one in walk(term) if type(one) in (int, float, Decimal, Fraction)]


def kind_of(term: Any) -> Any:
    """Return what tells a recipe's type: the function that makes it, or else its own type."""
    is_object = type(term) is Call and isinstance(term.function, Code)
    return term.function if is_object else type(term).__name__


def is_guess(term: Any) -> bool:
    return any(type(one) is Call and one.is_guess for one in walk(term))


def public_name(thing: Any) -> Code | None:
    """Return the shortest dotted name by which a function or class can be imported."""
    module, name = getattr(thing, "__module__", None), getattr(thing, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str):
        return None
    parts = module.split(".")
    prefixes = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
    for home in (module.lstrip("_"), *prefixes):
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
    reached: Any = sys.modules[top]
    for part in rest:
        reached = getattr(reached, part, None)
    if reached is not sys.modules[module]:  # the package has a function of the module's name
        return Code(name, (f"from {module} import {name.partition('.')[0]}",))
    return Code(f"{module}.{name}", (f"import {module}",))


class Writer:
    """Writes recipes as expressions, and collects the lines that must run before them."""

    def __init__(self) -> None:
        self.setup: dict[str, None] = {}
        self.lines: list[str] = []
        self._objects = 0

    def write(self, term: Any) -> str:
        kind = type(term)
        if kind is Call:
            return self._call(term)
        if kind is Code:
            self.setup |= dict.fromkeys(term.setup)
            return str(term.text)
        if kind is dict:
            return "{" + ", ".join(f"{self.write(k)}: {self.write(term[k])}" for k in term) + "}"
        if kind in (list, tuple):
            items = ", ".join(map(self.write, term))
            return f"[{items}]" if kind is list else f"({items}{',' if len(term) == 1 else ''})"
        if kind in (set, frozenset):
            items = "{" + ", ".join(sorted(map(self.write, term))) + "}" if term else ""
            return items if kind is set and term else f"{kind.__name__}({items})"
        if LITERALS[kind]:
            self.setup[LITERALS[kind]] = None
        return f"float('{term}')" if kind is float and not math.isfinite(term) else repr(term)

    def _call(self, call: Call) -> str:
        slots = sorted(call.arguments, key=lambda slot: isinstance(slot, str))
        written = [self._argument(slot, call.arguments[slot]) for slot in slots]
        if isinstance(call.function, Code):
            return f"{self.write(call.function)}({', '.join(written)})"
        owner, *rest = written
        if call.is_step and not getattr(call.arguments[0], "is_step", False):
            self._objects += 1
            self.lines.append(f"object{self._objects} = {owner}")
            owner = f"object{self._objects}"
        if not call.is_step:
            method = "" if call.function == "__call__" else f".{call.function}"
            return f"{owner}{method}({', '.join(rest)})"
        if call.function == "__setitem__":
            self.lines.append(f"{owner}[{rest[0]}] = {rest[1]}")
        else:
            self.lines.append(f"{owner}.{call.function}({', '.join(rest)})")
        return owner

    def _argument(self, slot: Slot, term: Any) -> str:
        if isinstance(slot, int):
            return self.write(term)
        if slot.isidentifier() and not keyword.iskeyword(slot):
            return f"{slot}={self.write(term)}"
        return f"**{self.write({slot: term})}"


def text_of(term: Any) -> str:
    """Return a recipe's code in one piece, to measure it or to tell it from others."""
    writer = Writer()
    last = writer.write(term)
    return "; ".join([*writer.lines, last])


class CallVariations(Variations):
    """Varies the arguments of calls too."""

    def parts(self, value: Any, place: Place) -> Parts | None:
        if type(value) is not Call:
            return super().parts(value, place) if type(value) in CONTAINERS else None
        slots = [slot for slot in value.arguments if slot != "dtype"]

        def build(values: list[Any]) -> Call:
            changed = dict(zip(slots, values, strict=True))
            return attrs.evolve(value, arguments={**value.arguments, **changed})

        values = [value.arguments[slot] for slot in slots]
        return Parts(values, build, [(value.function, slot) for slot in slots]) if slots else None

    def simpler(self, value: Any, place: Place = ()) -> Iterator[Any]:
        if type(value) is Call:
            if place and isinstance(value.function, str):  # a shorter history
                yield value.arguments[0]
            yield from (value.without(slot) for slot in value.arguments if isinstance(slot, str))
        yield from super().simpler(value, place)

"""Look into recipes, make them from values, and turn them back into values."""

from __future__ import annotations

import datetime as dt
import enum
import keyword
from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from morph._code.recipes import (
    CONTAINERS,
    Call,
    Code,
    Recipe,
    RecipeWriter,
    Slot,
    is_literal,
    named,
    public_name,
)
from morph._values.kinds import is_a, is_array
from morph._values.varying import Parts, Place, Variations

_MOST_PARTS = 500


def walk(recipe: Recipe) -> list[Recipe]:
    """Return a recipe and everything in it, the outer parts first."""
    parts = [recipe]
    for part in parts:
        kind = type(part)
        if kind is Call:
            parts += part.arguments.values()
        elif kind in CONTAINERS:
            parts += [*part, *part.values()] if kind is dict else part
    return parts


def numbers_in(recipe: Recipe) -> list[Any]:
    """Return the real numbers in a recipe, at any depth."""
    return [part for part in walk(recipe) if type(part) in (int, float, Decimal, Fraction)]


def kind_of(recipe: Recipe) -> Code | str:
    """Return what tells a recipe's type: the function that makes it, or else its own type."""
    if type(recipe) is Call and isinstance(recipe.function, Code):
        return recipe.function
    return type(recipe).__name__


def is_guess(recipe: Recipe) -> bool:
    """Return whether any call in a recipe has an argument of a guessed type."""
    return any(type(part) is Call and part.is_guess for part in walk(recipe))


def recipe_of(value: Any, inner: Callable[[Any], Recipe] | None = None) -> Recipe:
    """Return the recipe of a value that is told by its content or name, or raise `ValueError`.

    `inner` gives the recipes of the value's parts.
    """
    kind, inner = type(value), inner or recipe_of
    if kind in CONTAINERS and len(value) <= _MOST_PARTS:
        if kind is dict:
            return {inner(key): inner(item) for key, item in value.items()}
        return kind(map(inner, value))
    if is_literal(value):
        return value
    if kind is range:
        return Call(Code("range"), dict(enumerate((value.start, value.stop, value.step))))
    if is_a(value, "numpy", "generic"):
        return inner(value.item())
    if is_array(value) and value.size <= _MOST_PARTS:
        arguments: dict[Slot, Recipe] = {0: inner(value.tolist())}
        if value.dtype.name not in ("float64", "int64", "bool"):
            arguments["dtype"] = str(value.dtype)
        return Call(named("numpy", "array"), arguments)
    if isinstance(value, enum.Enum) and (owner := public_name(kind)):
        is_plain = str(value.name).isidentifier() and not keyword.iskeyword(value.name)
        member = f".{value.name}" if is_plain else f"[{value.name!r}]"
        return Code(owner.text + member, owner.setup)
    if value is dt.UTC:
        return named("datetime", "timezone.utc")
    if code := public_name(value):
        return code
    raise ValueError(f"no recipe for a {kind.__name__}")


def evaluated(recipe: Recipe) -> Any:
    """Run a recipe's code, and return the value that it makes."""
    writer = RecipeWriter()
    last = writer.write(recipe)
    scope: dict[str, Any] = {"__name__": "__example__"}
    exec("\n".join([*writer.setup, *writer.lines, f"result = {last}"]), scope)
    return scope["result"]


class CallVariations(Variations):
    """Varies and simplifies recipes, and so the arguments of calls too."""

    def parts(self, value: Recipe, place: Place) -> Parts | None:
        if type(value) in CONTAINERS:
            return super().parts(value, place)
        if type(value) is not Call:
            return None
        slots = [slot for slot in value.arguments if slot != "dtype"]
        if not slots:
            return None

        def build(values: list[Recipe]) -> Call:
            changed = dict(zip(slots, values, strict=True))
            return replace(value, arguments={**value.arguments, **changed})

        values = [value.arguments[slot] for slot in slots]
        return Parts(values, build, [(value.function, slot) for slot in slots])

    def simpler(self, value: Recipe, place: Place = ()) -> Iterator[Recipe]:
        if type(value) is Call:
            if place and isinstance(value.function, str):  # a shorter history
                yield value.arguments[0]
            yield from (value.without(slot) for slot in value.arguments if isinstance(slot, str))
        yield from super().simpler(value, place)

"""Judge how the input of a failure was made. What was made wrongly is no input."""

from __future__ import annotations

import warnings
from dataclasses import replace

from morph._code.recipes import CONTAINERS, Call, Recipe
from morph._probe.observing import origin_of
from morph._probe.recipes import evaluated, walk
from morph._process.forks import attempt

_DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


def calls_in(recipe: Recipe) -> list[Call]:
    """Return the calls in a recipe, the outermost first."""
    return [part for part in walk(recipe) if type(part) is Call]


def is_well_made(call: Call, seconds: float) -> bool:
    """Return whether a call gives an object, and neither raises nor warns of a deprecation."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        value, _ = attempt(lambda: evaluated(call), seconds)
    return value is not None and not any(issubclass(w.category, _DEPRECATIONS) for w in warned)


def is_deprecated(call: Call) -> bool:
    """Return whether a call warns its own caller of a deprecation."""
    with warnings.catch_warnings(record=True, action="always") as warned:
        attempt(lambda: evaluated(call), 1)
    return any(issubclass(w.category, _DEPRECATIONS) and w.filename == "<string>" for w in warned)


def evades_a_check(call: Call) -> bool:
    """Return whether the package refuses to make an object, unless a flag tells it not to look."""
    for slot, recipe in call.arguments.items():
        if isinstance(slot, str) and type(recipe) is bool:
            _, error = attempt(lambda: evaluated(call.without(slot)), 1)  # noqa: B023
            if isinstance(error, Exception) and origin_of(error)[2]:
                return True
    return False


def respelt(recipe: Recipe, words: dict[str, str]) -> Recipe:
    """Return a recipe with a plain word for each text. `words` collects which stands for which."""
    if type(recipe) is str:
        return words.setdefault(recipe, f"word{len(words)}")
    if type(recipe) is Call:
        arguments = {slot: respelt(part, words) for slot, part in recipe.arguments.items()}
        return replace(recipe, arguments=arguments)
    if type(recipe) is dict:
        return {respelt(key, words): respelt(part, words) for key, part in recipe.items()}
    if type(recipe) in CONTAINERS:
        return type(recipe)(respelt(part, words) for part in recipe)
    return recipe

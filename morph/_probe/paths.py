"""Reach and replace the parts of a recipe by their paths."""

from __future__ import annotations

from collections.abc import Iterator

from morph._code.recipes import Call, Recipe

# The steps to a part of a recipe: a slot, an index, or a dictionary's (index, 0 or 1).
Path = tuple[object, ...]


def parts_of(recipe: Recipe, into_calls: bool = True) -> Iterator[tuple[Path, Recipe]]:
    """Yield everything inside a recipe, each with its path."""
    steps: list[tuple[object, Recipe]] = []
    if type(recipe) is Call and into_calls:
        steps = [(slot, part) for slot, part in recipe.arguments.items() if slot != "dtype"]
    elif type(recipe) is dict:
        pairs = enumerate(recipe.items())
        steps = [((at, half), pair[half]) for at, pair in pairs for half in (0, 1)]
    elif type(recipe) in (list, tuple, set, frozenset):
        steps = list(enumerate(recipe))
    for step, part in steps:
        yield (step,), part
        for path, inner in parts_of(part, into_calls):
            yield (step, *path), inner


def put(call: Call, path: Path, new: Recipe) -> Call:
    """Return a call with another part at a path."""
    changed: Call = with_part(call, path, new)
    return changed


def with_part(recipe: Recipe, path: Path, new: Recipe) -> Recipe:
    """Return a recipe with another part at a path."""
    if not path:
        return new
    step: Recipe = path[0]
    if type(recipe) is Call:
        return recipe.but(step, with_part(recipe.arguments[step], path[1:], new))
    if type(recipe) is dict:
        pairs = list(map(list, recipe.items()))
        at, half = step
        pairs[at][half] = with_part(pairs[at][half], path[1:], new)
        return dict(map(tuple, pairs))
    items = list(recipe)
    items[step] = with_part(items[step], path[1:], new)
    return type(recipe)(items)

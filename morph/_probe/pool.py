"""What has worked so far in a package, kept for other subjects to try."""

from __future__ import annotations

from dataclasses import dataclass, field

from morph._code.recipes import Recipe, text_of
from morph._probe.recipes import is_guess

_MOST_KEPT = 40
_MOST_FROM_ONE_SLICE = 6  # so that many subjects have their share of a shelf


@dataclass
class Shelf:
    """Keeps a few different recipes under each key."""

    recipes: dict[str, dict[str, Recipe]] = field(default_factory=dict)  # then by their code

    def put(self, key: str, recipe: Recipe) -> None:
        kept = self.recipes.setdefault(key, {})
        # New objects come first, and must leave room for those that have a history.
        room = 2 * _MOST_KEPT if getattr(recipe, "is_step", False) else _MOST_KEPT
        if len(kept) < room:
            kept.setdefault(text_of(recipe), recipe)

    def at(self, key: str) -> list[Recipe]:
        return list(self.recipes.get(key, {}).values())

    def take_from(self, other: Shelf) -> None:
        for key in other.recipes:
            for recipe in other.at(key)[:_MOST_FROM_ONE_SLICE]:
                self.put(key, recipe)


@dataclass
class Pool:
    # Arguments of examples, by the name of their parameter.
    arguments: Shelf = field(default_factory=Shelf)
    # Objects by the name of each of their classes, and texts that came out under "str".
    results: Shelf = field(default_factory=Shelf)

    def objects(self, name: str) -> list[Recipe]:
        """Return objects of the class of this name. Guessed ones serve if there are no others."""
        found = self.results.at(name)
        return [recipe for recipe in found if not is_guess(recipe)] or found

    def update(self, other: Pool) -> None:
        self.arguments.take_from(other.arguments)
        self.results.take_from(other.results)

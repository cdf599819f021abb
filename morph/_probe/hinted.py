"""Recipes for a type hint, and whether a recipe fits one.

A hint is read as text and never evaluated, so it needs none of its imports.
"""

from __future__ import annotations

import ast
import contextlib
import enum
import functools
import itertools
import re
import typing
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType

from morph._base.annotations import assigned_to, hint_as_text
from morph._code.recipes import CONTAINERS, Call, Code, Recipe
from morph._probe.pool import Pool
from morph._probe.recipes import recipe_of
from morph._probe.stock import BY_TYPE, DOCUMENTS, FLOATS, INTEGERS

_MOST_DEPTH = 6
_SEQUENCES = {"list", "sequence", "mutablesequence", "iterable", "collection", "reversible"}
_SEQUENCES |= {"sized", "array_like", "arraylike", "seq"}
_MAPPINGS = {"dict", "mapping", "mutablemapping", "dictionary"}
_FROM_LISTS = {"tuple": tuple, "set": set, "abstractset": set, "frozenset": frozenset}
_WRAPPED = {
    "iterator": Code("iter"),
    "generator": Code("iter"),
    "deque": Code("collections.deque", ("import collections",)),
    "ndarray": Code("numpy.array", ("import numpy",)),
    "array": Code("numpy.array", ("import numpy",)),
}
# The types of literals that a type checker accepts for each plain hint.
_ACCEPTED: dict[str, tuple[type, ...]] = {
    "int": (int, bool),
    "float": (float, int, bool),
    "str": (str,),
    "bytes": (bytes,),
    "bool": (bool,),
    "None": (type(None),),
    **{kind.__name__: (kind,) for kind in CONTAINERS},
}


@dataclass(frozen=True)
class Hint:
    """A hint as its outermost name, such as "list" or "Union", and what stands in its brackets."""

    name: str
    parts: tuple[ast.expr, ...] = ()

    @property
    def is_open(self) -> bool:
        """Whether it ends in `...`, as a tuple of any length does."""
        return any(getattr(part, "value", None) is ... for part in self.parts)


@functools.cache
def parsed(text: str) -> Hint:
    """Read the text of a hint. One that is no Python has no name."""
    try:
        return _hint_of(ast.parse(text.strip(), mode="eval").body)
    except (SyntaxError, ValueError):
        return Hint("")


def _hint_of(node: ast.expr) -> Hint:
    if isinstance(node, ast.Constant):
        return parsed(node.value) if isinstance(node.value, str) else Hint("None")
    if isinstance(node, ast.BinOp):
        return Hint("Union", (node.left, node.right))
    parts: list[ast.expr] = []
    if isinstance(node, ast.Subscript):
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        node = node.value
    name = getattr(node, "id", None) or getattr(node, "attr", "")
    if name == "Optional":
        return Hint("Union", (*parts, ast.Constant(None)))
    if name in ("Annotated", "Final") and parts:
        return _hint_of(parts[0])
    return Hint(name, tuple(parts))


@dataclass(frozen=True)
class HintReader:
    """Reads the hints of one module. The pool supplies the objects of the package's classes."""

    module: ModuleType
    pool: Pool

    def recipes(self, hint: Hint, depth: int = 0) -> list[Recipe]:
        """Return some values of a hint's type, or none if it is unknown."""
        if depth > _MOST_DEPTH:
            return []
        if hint.name == "Literal":
            return _literals(hint)
        inner = [self.recipes(_hint_of(part), depth + 1) for part in hint.parts]
        if hint.name == "Union":
            return _in_turns(inner)
        if hint.name not in BY_TYPE and (objects := self.pool.objects(hint.name)):
            return objects
        return (
            _containers(hint.name.lower(), inner, hint.is_open)
            or list(BY_TYPE.get(hint.name.lower(), ()))
            or self._defined(hint.name, depth + 1)
        )

    def _defined(self, name: str, depth: int) -> list[Recipe]:
        """Return recipes for an enum, an alias or a type variable of the module."""
        value = getattr(self.module, name, None)
        if found := members(value):
            return found
        node = assigned_to(name, self.module)
        if isinstance(node, ast.Call):  # a TypeVar or a NewType
            bounds = [*node.args[1:], *(key.value for key in node.keywords if key.arg == "bound")]
            if not bounds:
                return INTEGERS
            return _in_turns(self.recipes(_hint_of(bound), depth) for bound in bounds)
        if alias := self._alias(name):
            return self.recipes(alias, depth)
        if isinstance(value, typing.TypeVar) or re.fullmatch(r"_?[A-Z]{1,2}\d?(_\w+)?", name):
            return INTEGERS
        return []

    def _alias(self, name: str) -> Hint | None:
        """Return the hint that a name of the module stands for."""
        if (node := assigned_to(name, self.module)) is not None:
            return _hint_of(node)
        value = getattr(self.module, name, None)
        return parsed(hint_as_text(value)) if typing.get_origin(value) is not None else None

    def _concrete_class(self, name: str) -> type | None:
        """Return the class of this name that the module sees, if only its instances are meant."""
        imported = [value for value in vars(self.module).values() if isinstance(value, ModuleType)]
        for module in (self.module, *imported):
            kind = vars(module).get(name)
            if type(kind) is type and kind is not object and kind.__module__ != "typing":
                return kind
        return None

    def fits(self, recipe: Recipe, hint: Hint, depth: int = 0) -> bool:
        """Return whether a recipe may be of a hint's type. Where that is unknown, it may."""
        if type(recipe) in (Call, Code) or depth > _MOST_DEPTH:
            return True
        if hint.name == "Literal":
            return recipe in _literals(hint) or len(_literals(hint)) < len(hint.parts)
        parts = [_hint_of(part) for part in hint.parts]
        if hint.name == "Union":
            return any(self.fits(recipe, part, depth + 1) for part in parts)
        name = hint.name.lower()
        accepted = _ACCEPTED.get(hint.name) or _ACCEPTED.get(name)
        if accepted and type(recipe) not in accepted:
            return False
        if not accepted and (kind := self._concrete_class(hint.name)):
            return isinstance(recipe, kind)
        if type(recipe) not in CONTAINERS or not parts:
            alias = None if accepted else self._alias(hint.name)
            return alias is None or self.fits(recipe, alias, depth + 1)
        if name in _MAPPINGS and type(recipe) is dict:
            pairs = [(key, parts[0]) for key in recipe]
            pairs += [(item, parts[-1]) for item in recipe.values()]
        elif name == "tuple" and not hint.is_open:
            if len(recipe) != len(parts):
                return False
            pairs = list(zip(recipe, parts, strict=True))
        elif name in _SEQUENCES or name in _FROM_LISTS:
            pairs = [(item, parts[0]) for item in recipe]
        else:
            return True
        return all(self.fits(item, part, depth + 1) for item, part in pairs)


def members(kind: object) -> list[Recipe]:
    """Return recipes for the members of an enum, and none for anything else."""
    try:
        return list(map(recipe_of, kind)) if isinstance(kind, enum.EnumMeta) else []
    except ValueError:
        return []


def _literals(hint: Hint) -> list[Recipe]:
    return [part.value for part in hint.parts if isinstance(part, ast.Constant)]


def _containers(name: str, inner: list[list[Recipe]], is_open: bool) -> list[Recipe]:
    """Return containers of the type of this name. `inner` has the values for each of its parts."""
    items: list[Recipe]
    if "array" in name:
        items = FLOATS
    elif not inner:
        items = INTEGERS
    elif not (items := inner[0]):  # its items cannot be made
        return []
    if inner and inner[0] in (INTEGERS, FLOATS):  # data, unlike a count, may be negative
        items = [*items[:4], -items[2], -items[0], *items[4:]]
    lists = [[items[at % len(items)] for at in places] for places in ((0, 1, 2), (4, 0, 5, 3))]
    if name == "tuple" and inner and not is_open:
        return [_row(inner, number) for number in range(5)]
    if name in _SEQUENCES:
        return lists
    if name in _WRAPPED:
        return [Call(_WRAPPED[name], {0: items}) for items in lists]
    with contextlib.suppress(TypeError):  # the items cannot be hashed
        if name in _FROM_LISTS:
            return list(map(_FROM_LISTS[name], lists))
        if name in _MAPPINGS and inner:
            return _dictionaries(inner[0], inner[-1] or INTEGERS)
        if name in _MAPPINGS:
            return [*_dictionaries(["a", "B", "c"], INTEGERS), *DOCUMENTS]
    return []


def _row(fields: list[list[Recipe]], number: int) -> tuple[Recipe, ...]:
    """Return the tuple of this number, given the values that each field may take."""
    options = [values or INTEGERS for values in fields]
    return tuple(values[(number + at) % len(values)] for at, values in enumerate(options))


def _dictionaries(keys: list[Recipe], values: list[Recipe]) -> list[Recipe]:
    return [dict(zip(some, itertools.cycle(values))) for some in (keys[:2], keys[2:5])]


def _in_turns(options: Iterable[list[Recipe]]) -> list[Recipe]:
    """Return the items of several lists: the first of each, then the second, and so on."""
    turns = itertools.zip_longest(*options, fillvalue=...)
    return [recipe for turn in turns for recipe in turn if recipe is not ...]

"""Find where a thing can be imported from, and write the statement that imports it."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterable

from morph._values.kinds import is_a

_PRIVATE_TO_MORPH = re.compile(r"morph\b.*\._")
_MOST_MEMBERS = 100  # of a module's list, among which a value is looked for


def import_of(thing: object) -> tuple[str, str] | None:
    """Return the shortest module path that offers a class or a function, and its name there."""
    name = getattr(thing, "__name__", "")
    module = getattr(thing, "__module__", None) or ""
    parts = module.split(".")
    homes = [parts[0].lstrip("_")]  # `operator` offers what `_operator` defines
    homes += [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
    if is_a(thing, "numpy", "ufunc"):
        homes += ["numpy", "scipy.special"]
    for home in filter(_can_be_named, homes):
        if getattr(sys.modules.get(home), "__dict__", {}).get(name) is thing:
            return home, name
    return None


def variable_holding(value: object) -> tuple[str, str, str] | None:
    """Return a loaded module that holds a value, the variable, and a subscript such as "[2]".

    The subscript is empty unless the variable is a list or a tuple with the value in it.
    """
    for home, module in list(sys.modules.items()):  # a module comes before those that import it
        if type(module) is not type(sys) or not vars(module).get("__file__"):
            continue
        if not _can_be_named(home) or is_private(home):
            continue
        for name, item in list(vars(module).items()):
            if name.startswith("__"):
                continue
            if item is value:
                return home, name, ""
            if type(item) in (list, tuple):
                for index, member in enumerate(item[:_MOST_MEMBERS]):
                    if member is value:
                        return home, name, f"[{index}]"
    return None


def is_private(module: str) -> bool:
    """Return whether a module is one of morph's private ones, which no user's code may import."""
    return _PRIVATE_TO_MORPH.match(module) is not None


def _can_be_named(module: str) -> bool:
    return not module.startswith("__") and all(part.isidentifier() for part in module.split("."))


def import_line(alias: str, thing: object) -> str | None:
    """Return the statement that makes `alias` stand for a module, a class or a function."""
    if inspect.ismodule(thing):
        package, _, name = thing.__name__.rpartition(".")
        return import_statement(package, name, alias)
    if (home := import_of(thing)) is None:
        return None
    return import_statement(*home, alias)


def import_statement(module: str, name: str, alias: str) -> str:
    """Return `from module import name as alias`, less the parts that are not needed."""
    statement = f"import {name}"
    if module:
        statement = f"from {module} {statement}"
    if alias != name:
        statement += f" as {alias}"
    return statement


def import_block(statements: Iterable[str]) -> str:
    """Return import statements in their usual order, each on a line."""
    return "\n".join(sorted(statements, key=lambda line: (line.startswith("from"), line)))

"""Name the subject that a failure is to be mended in, and the cause that it shares with others."""

from __future__ import annotations

import gc
import re
import traceback
from collections.abc import Hashable
from typing import Any

from morph._discovery.scanning.checks import Check
from morph._discovery.scanning.crashes import is_misspelt
from morph._discovery.scanning.object_laws import HABITS
from morph._probe.observing import origin_of
from morph._probe.recipes import evaluated
from morph._probe.subjects import Package, Subject, full_name
from morph._process.forks import attempt

_NEEDS_ARGUMENTS = re.compile(r".*__new__\(\) missing.*")


def blamed_subject(package: Package, check: Check, owner_name: str) -> Subject:
    """Return the class that defines the operator at fault, or the method that did run."""
    owner = package.subjects[owner_name]
    things = []
    if check.law.family.startswith("equality"):
        names = {"__eq__", "__hash__"} if check.law.name == "hash" else {"__eq__"}
        things = [base for base in owner.thing.__mro__ if names & vars(base).keys()]
    elif owner.is_method:
        target, _ = attempt(lambda: evaluated(check.call.arguments[0]), 1)
        things = [getattr(type(target), owner.short_name, None)]
    known = (package.by_identity.get(id(thing)) for thing in things)
    return next(filter(None, known), owner)


def cause_of(package: Package, check: Check, error: BaseException | None, blamed: Subject) -> str:
    """Return what findings share if one mend would do for all, whichever law met it."""
    law = check.law
    if law.name == "hash" and check.other and (kind := _part_at_fault(package, check)):
        definer = next(base for base in kind.__mro__ if "__eq__" in vars(base))
        return f"equality in {full_name(definer)}"
    if law.family == "unchanged" and blamed.owner:  # the overrides of a method share its manner
        bases = [base for base in blamed.owner.__mro__ if blamed.short_name in vars(base)]
        if bases := [*filter(package.defines, bases)]:
            return f"{law.name} in {full_name(bases[-1])}.{blamed.short_name}"
    if error is None or law.family in HABITS:
        return law.cause(blamed.name)
    file, _, is_meant = origin_of(error)
    if file.startswith(package.home):
        return law.cause(blamed.name) if is_meant else _cause_of_slip(error, package.home)
    if law.family.startswith("copy"):  # of whatever holds that part, or is built like it
        return f"copy: {_NEEDS_ARGUMENTS.sub('__new__', str(error))}"
    return law.cause(blamed.name)


def _part_at_fault(package: Package, check: Check) -> type | None:
    """Return the package's class of the innermost parts that are equal but hash differently."""

    def classes(first: Any, second: Any, depth: int) -> list[type]:
        found = []
        for a, b in zip(gc.get_referents(first), gc.get_referents(second), strict=False):
            if depth and a is not b and type(a) is type(b) and (a == b) is True:
                found += classes(a, b, depth - 1)
                if package.defines(type(a)) and isinstance(a, Hashable) and hash(a) != hash(b):
                    found.append(type(a))
        return found

    found, _ = attempt(lambda: classes(evaluated(check.call), evaluated(check.other), 8), 1)
    return found[0] if found else None


def _cause_of_slip(error: BaseException, home: str) -> str:
    """Return what accidental exceptions share if one mend would do for all of them."""
    file, _, _ = origin_of(error)
    if isinstance(error, AttributeError) and is_misspelt(error, home):
        return f"names of {getattr(error.obj, '__name__', 'dict')} in {file}"
    if isinstance(error, NameError) and error.name:
        return f"name {error.name} in {file}"
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return f"{type(error).__name__} at {file}:{frame.f_code.co_firstlineno}"  # its function

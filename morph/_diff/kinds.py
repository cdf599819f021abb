"""Say what kind of difference two sides show in one trial, and whether it is a finding."""

from __future__ import annotations

import builtins
import enum
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from morph._code.recipes import Call
from morph._diff.trials import LOST, Seen
from morph._probe.comparing import (
    Difference,
    differences,
    is_order,
    is_rounding,
    masked,
    number_of,
)
from morph._probe.observing import HOLE, Observation, Raised

_ROUNDING = 1e-12  # relative. A larger difference needs evidence that it is rounding.
_SLIPS = {"TypeError", "AttributeError", "NameError", "LookupError", "ArithmeticError"}
_SLIPS |= {"RecursionError", "StopIteration", "ImportError"}
_WRONG_ARGUMENTS = re.compile(r"keyword argument|positional argument|multiple values|no arguments")
_TEXTS = (f"repr({HOLE})", f"str({HOLE})")


class Kind(enum.Enum):
    """A kind of finding, with how likely it is that nobody meant it."""

    CRASH = "raises", 0.9  # by accident, where it returned
    HANG = "returns", 0.85
    VALUE = "result", 0.8
    ACCIDENT = "exception", 0.8  # where it refused
    REFUSAL = "raises", 0.65  # where it returned
    SMALL = "result", 0.6  # a float, by so little that it may be rounding
    TYPE = "type", 0.55
    EXCEPTION = "exception", 0.55
    ACCEPTANCE = "accepts", 0.5
    SIGNATURE = "signature", 0.45
    GONE = "gone", 0.4
    ORDER = "order", 0.35
    TEXT = "repr", 0.3
    SUBCLASS = "exception", 0.25

    def __init__(self, relation: str, weight: float) -> None:
        self.relation, self.weight = relation, weight


class Aside(enum.Enum):
    """A kind of difference that is counted, and is no finding."""

    ROUNDING = "A float differs by rounding"
    MESSAGE = "An exception's message is reworded"
    NEW_NAME = "A name is new"
    MENDED = "A call crashed by accident before"
    NOISE = "A result varies from run to run"
    UNCONFIRMED = "A call differed once, and could not be confirmed"


@dataclass(frozen=True)
class Deviation:
    """One difference in a trial. Its root is the key of `Seen` under which it lies."""

    root: str
    difference: Difference
    kind: Kind | Aside
    steady: Observation  # all of the root on the old side, without its noise

    @property
    def attribute(self) -> tuple[str, str] | None:
        """The class and its attribute or text that differs, whichever call gave the object."""
        member = self.difference.member
        if member and (member[1] in _TEXTS or re.fullmatch(rf"{HOLE}\.\w+", member[1])):
            return member
        return None

    @property
    def label(self) -> tuple[object, ...]:
        """What stays the same while the trial is varied, if the cause does."""
        sides = self.difference.first or {}, self.difference.second or {}
        exceptions = [side["type"] if "raised" in side else None for side in sides]
        return self.kind, *exceptions, self.attribute or self.root


def deviations(call: Call, olds: Sequence[Seen], new: Seen) -> list[Deviation]:
    """Return how the new side departs from some runs of the old one, the weightiest first."""
    if any("result" not in old for old in olds):
        return []
    steady = dict(olds[0])
    for again in olds[1:]:
        steady = {root: masked(steady[root], again[root]) for root in steady.keys() & again.keys()}
    if LOST in new:
        difference = Difference((), steady["result"], new[LOST])
        return [Deviation("result", difference, Kind.HANG, steady["result"])]
    if "result" not in new:
        return []
    found: dict[object, Deviation] = {}
    for deviation in _all(call, steady, new):
        found.setdefault(deviation.label, deviation)
    for deviation in found.values():
        is_whole = deviation.root == "result" and not deviation.difference.path
        if is_whole and any(deviation.label[1:3]) and deviation.kind is not Aside.MESSAGE:
            return [deviation]  # all else follows from the exception
    return sorted(found.values(), key=lambda entry: -getattr(entry.kind, "weight", 0))


def _all(call: Call, old: Seen, new: Seen) -> Iterator[Deviation]:
    for root in ("result", *sorted(old.keys() & new.keys() - {"result"})):
        for difference in differences(old[root], new[root]):
            yield Deviation(root, difference, _kind_of(call, difference, old), old[root])


def _kind_of(call: Call, difference: Difference, seen: Seen) -> Kind | Aside:
    old, new = difference.first, difference.second
    if old is None:
        return Aside.NEW_NAME
    if new is None:
        return Kind.TEXT if difference.path[-1] in _TEXTS else Kind.GONE
    if "raised" in old:
        return _kind_after_exception(call, old["raised"], new, _has_items(seen.get("0")))
    if "raised" in new:
        if _is_unknown_to(call, new["raised"]):
            return Kind.SIGNATURE if new["type"] == "TypeError" else Kind.GONE
        return Kind.CRASH if is_accident(new["raised"]) else Kind.REFUSAL
    if old["type"] != new["type"]:
        return Kind.TYPE
    if old["type"] != "Decimal":
        if is_rounding(difference, 1e-6 if _is_single(difference) else _ROUNDING, 0):
            return Aside.ROUNDING
        if is_rounding(difference, 1e-6, 1e-7):
            return Kind.SMALL
    if is_order(difference):
        return Kind.ORDER
    return Kind.TEXT if difference.path[-1:] == _TEXTS[:1] else Kind.VALUE


def _kind_after_exception(
    call: Call, old: Raised, new: Observation, is_container: bool
) -> Kind | Aside:
    """Return the kind of a difference at a place where the old side raised."""
    # A LookupError is how a container says that it lacks an item.
    is_lookup = is_container and isinstance(call.function, str) and "LookupError" in old["classes"]
    was_accident = is_accident(old) and not is_lookup
    if _is_unknown_to(call, old):
        return Aside.NEW_NAME if "raised" not in new else Aside.MESSAGE
    if "raised" not in new:
        return Aside.MENDED if was_accident else Kind.ACCEPTANCE
    classes = new["raised"]["classes"]
    if classes[0] == old["classes"][0]:
        return Kind.EXCEPTION if lost_bases(old, new["raised"]) else Aside.MESSAGE
    if was_accident and (is_accident(new["raised"]) or call.is_guess):
        return Aside.MENDED
    if old["classes"][0] in classes:
        return Kind.SUBCLASS
    return Kind.ACCIDENT if is_accident(new["raised"]) else Kind.EXCEPTION


def lost_bases(old: Raised, new: Raised) -> list[str]:
    """Return the built-in classes that catch the old exception, and not the new one."""
    return [
        name for name in old["classes"] if name not in new["classes"] and name in vars(builtins)
    ]


def is_accident(raised: Raised) -> bool:
    """Return whether an exception came from a slip, and not from a check of the input."""
    classes = set(raised["classes"])
    return not raised["is_meant"] and "ValueError" not in classes and bool(classes & _SLIPS)


def _is_unknown_to(call: Call, raised: Raised) -> bool:
    """Return whether an exception says that a side has no such function, or no such parameter."""
    name = str(getattr(call.function, "text", call.function)).rpartition(".")[2]
    message = raised["message"]
    if raised["classes"][0] == "TypeError":
        is_about_it = re.search(rf"\b{re.escape(name)}(\.__\w+__)?\(\)", message)
        return bool(is_about_it and _WRONG_ARGUMENTS.search(message))
    return "AttributeError" in raised["classes"] and f"no attribute '{name}'" in message


def _has_items(seen: Observation | None) -> bool:
    return seen is not None and f"len({HOLE})" in seen.get("parts", ())


def _is_single(difference: Difference) -> bool:
    """Return whether two items of arrays are fractions that fit 32 bits, and so round sooner."""
    sides = [side for side in (difference.first, difference.second) if side]
    if f"{HOLE}.tolist()" not in difference.path or sides[0]["type"] != "float":
        return False
    numbers = [number_of(side).real for side in sides]
    return all(
        number % 1
        and abs(number) < 1e38
        and struct.unpack("f", struct.pack("f", number))[0] == number
        for number in numbers
    )

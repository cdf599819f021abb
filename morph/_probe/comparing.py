"""Find where two observations differ, and mask what differs from one run to the next."""

from __future__ import annotations

import ast
import cmath
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from morph._probe.observing import HOLE, WILDCARD, Observation, code_of

_NUMBERS = {"bool", "int", "float", "complex", "Decimal"}
_FRACTION = re.compile(r"(-?\d+\.\d+(?:e[+-]?\d+)?)")
_WORDS = re.compile(r"[\w.:+-]+|.", re.S)  # a time, a number or a token is one word


@dataclass(frozen=True)
class Difference:
    """One place where two observations differ. A side that lacks the place has `None`."""

    # The code for each step from the whole to the place, with `HOLE` for the step before.
    path: tuple[str, ...]
    first: Observation | None
    second: Observation | None
    # The innermost object on the path, as its class and the step into it.
    member: tuple[str, str] | None = None

    def expression(self, whole: str) -> str:
        """Return code that reaches the place, given code for the whole."""
        for step in self.path:
            whole = step.replace(HOLE, whole)
        return whole


def differences(
    first: Observation,
    second: Observation,
    path: tuple[str, ...] = (),
    member: tuple[str, str] | None = None,
) -> Iterator[Difference]:
    """Yield the places where two observations differ. Only the first may be masked."""
    if first == second or "varies" in first:
        return
    here = Difference(path, first, second, member)
    if "raised" in first or "raised" in second or not _have_one_type(first, second):
        yield here
    elif "is_cut" in first or "is_cut" in second:
        shared = first.get("parts", {}).keys() & second.get("parts", {}).keys()
        for step in sorted(shared):
            yield from differences(first["parts"][step], second["parts"][step], (*path, step))
    elif "shuffled" in first:
        if first["shuffled"] != _sorted_items(second):
            yield here
    elif "text" in first:
        text = second.get("text", "")
        has_other_length = first.get("length", len(text)) != len(text)
        if has_other_length or not re.fullmatch(pattern_of(first["text"]), text, re.S):
            yield here
    elif "parts" not in first or "parts" not in second:
        if "code" in first or "code" in second:
            yield here
    elif "is_object" in first and "is_object" in second:
        for step in first["parts"] | second["parts"]:
            mine, theirs = first["parts"].get(step), second["parts"].get(step)
            if mine is None or theirs is None:
                if " for key" not in step:  # how a mapping is read depends on its keys
                    yield Difference((*path, step), mine, theirs, (first["type"], step))
            else:
                yield from differences(mine, theirs, (*path, step), (first["type"], step))
    else:
        if list(first["parts"]) != list(second["parts"]):  # other keys, or another length
            yield here
        if first["type"] == "dict" or len(first["parts"]) == len(second["parts"]):
            for step, part in first["parts"].items():
                if step in second["parts"]:
                    yield from differences(part, second["parts"][step], (*path, step), member)


def _have_one_type(first: Observation, second: Observation) -> bool:
    """Return whether two values have classes of one name. A private class may have any name."""
    if "is_object" in first and "is_object" in second and not first["type"]:
        return True
    return first["type"] == second["type"]


def is_order(difference: Difference) -> bool:
    """Return whether two dictionaries have the same keys, and only in another order."""
    first, second = difference.first or {}, difference.second or {}
    are_dictionaries = first.get("type") == second.get("type") == "dict"
    return are_dictionaries and first.get("parts", {}).keys() == second.get("parts", {}).keys()


def is_rounding(difference: Difference, relative: float, absolute: float) -> bool:
    """Return whether two numbers are close, or two objects print numbers that are."""
    first, second = difference.first, difference.second
    if first is None or second is None:
        return False
    if difference.member and "text" in first and "text" in second:
        mine, theirs = _FRACTION.split(first["text"]), _FRACTION.split(second["text"])
        pairs = zip(map(float, mine[1::2]), map(float, theirs[1::2]), strict=False)
        relative, absolute = min(relative, 1e-9), min(absolute, 1e-12)
        are_close = all(cmath.isclose(*pair, rel_tol=relative, abs_tol=absolute) for pair in pairs)
        return mine[::2] == theirs[::2] and are_close
    if "code" not in first or "code" not in second:
        return False
    types = {first["type"], second["type"]}
    if not types <= _NUMBERS or types.isdisjoint(("float", "complex", "Decimal")):
        return False
    try:
        numbers = number_of(first), number_of(second)
    except (OverflowError, ValueError):  # no float is near it
        return False
    return cmath.isclose(*numbers, rel_tol=relative, abs_tol=absolute)


def number_of(seen: Observation) -> complex:
    """Return the number that a literal such as `2`, `float('inf')` or `Decimal('1.5')` makes."""
    code = seen["code"]
    if "'" in code:
        return complex(code.split("'")[1])
    return complex(ast.literal_eval(code))


def pattern_of(text: str) -> str:
    """Return a regular expression for a text in which a `WILDCARD` stands for anything."""
    return ".*".join(map(re.escape, text.split(WILDCARD)))


def _sorted_items(seen: Observation) -> list[str] | None:
    """Return the literals of a sequence's items in sorted order, if all have one."""
    if "shuffled" in seen:
        return seen["shuffled"]
    if seen["type"] not in ("list", "tuple") or "parts" not in seen:
        return None
    codes = [code_of(part) for part in seen["parts"].values()]
    return None if None in codes else sorted(map(str, codes))


def masked(seen: Observation, again: Observation) -> Observation:
    """Return an observation without what was different when the same call was made again."""
    if seen == again or "varies" in seen:
        return seen
    varying: Observation = {"type": seen["type"], "varies": True}
    if seen["type"] != again["type"] or ("raised" in seen) != ("raised" in again):
        return varying
    if "raised" in seen:
        return seen  # only its message varies
    if "text" in seen and "text" in again:
        steady: Observation = {"type": "str", "text": _masked_text(seen["text"], again["text"])}
        length = seen.get("length") if WILDCARD in seen["text"] else len(seen["text"])
        if length == len(again["text"]):
            steady["length"] = len(again["text"])
        return steady
    if (items := _sorted_items(seen)) and items == _sorted_items(again):
        return {"type": seen["type"], "shuffled": items}
    if "parts" not in seen or "parts" not in again:
        return varying
    if seen["parts"].keys() != again["parts"].keys():
        return varying
    rest = seen.copy()
    rest.pop("code", None)
    rest["parts"] = {
        step: masked(part, again["parts"][step]) for step, part in seen["parts"].items()
    }
    return rest


def _common_start(words: list[str], others: list[str]) -> list[str]:
    pairs = zip(words, others, strict=False)
    return [word for word, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _masked_text(text: str, again: str) -> str:
    """Return a text with a `WILDCARD` for the words in which another differs from it."""
    if re.fullmatch(pattern_of(text), again, re.S):
        return text
    words, others = _WORDS.findall(text), _WORDS.findall(again)
    if len(words) == len(others):
        pairs = zip(words, others, strict=True)
        kept = "".join(word if word == other else WILDCARD for word, other in pairs)
    else:
        start = _common_start(words, others)
        end = _common_start(words[len(start) :][::-1], others[len(start) :][::-1])
        kept = "".join([*start, WILDCARD, *end[::-1]])
    if kept.count(WILDCARD) > 4:  # a pattern with many gaps is slow to refute
        kept = kept[: kept.index(WILDCARD)] + kept[kept.rindex(WILDCARD) :]
    return re.sub(f"{WILDCARD}+", WILDCARD, kept)

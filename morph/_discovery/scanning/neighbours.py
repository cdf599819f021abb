"""Judge a result by those of the inputs next to it."""

from __future__ import annotations

import functools
import math
import warnings
from random import Random

from morph._code.recipes import Call
from morph._discovery.scanning.checks import Check
from morph._discovery.scanning.claims import FEW_DIGITS, are_alike, as_lists
from morph._probe.exploring import read
from morph._probe.paths import parts_of, put
from morph._probe.recipes import evaluated, numbers_in
from morph._process.forks import attempt

_NEIGHBOURS = 5
_STEP = 1e-5
_SECONDS = 0.2  # for one call


def has_no_answer(call: Call) -> bool:
    """Return whether a NaN stands for no answer, unlike that of `0 * log(0)`.

    The inputs next to that of the call then give NaN too, or results that disagree.
    """
    if _overflows(call):  # which hides an answer, unless extreme arguments have been combined
        return len(call.arguments) > 1
    places = [(path, part) for path, part in parts_of(call) if type(part) in (int, float)]
    # A count or an index cannot move a little.
    places = [place for place in places if _result(put(call, place[0], float(place[1])))]
    random, results = Random(0), []
    for _ in range(_NEIGHBOURS):
        near = call
        for path, number in places:
            near = put(near, path, number + (abs(number) or 1) * _STEP * random.random())
        results.append(_result(near))
    if not all(result and all(map(math.isfinite, result)) for result in results):
        return True
    return not all(are_alike(results[0], result, FEW_DIGITS) for result in results)


def is_lone_dip(check: Check) -> bool:
    """Return whether a function is monotone but at one number, as when a bound falls in no case."""
    if not check.law.name.startswith("monotone"):
        return False
    (slot,) = check.law.slots
    given = check.call.arguments[slot]
    if type(given) not in (int, float) or abs(given) < 3:  # small numbers are special on purpose
        return False
    results = [_result(check.call.but(slot, given + step)) for step in range(-2, 4)]
    # The check compared the two in the middle, and either may be the odd one.
    others = [results[:odd] + results[odd + 1 :] for odd in (2, 3)]
    is_falling = "decreasing" in check.law.name
    return all(results) and any(rest == sorted(rest, reverse=is_falling) for rest in others)


def _result(call: Call) -> list[float]:
    """Return the numbers that a call gives, or none if it raises."""
    found, _ = attempt(lambda: numbers_in(as_lists(read(evaluated(call))[0])), _SECONDS)
    return found or []


def _overflows(call: Call) -> bool:
    with warnings.catch_warnings(record=True, action="always") as warned:
        attempt(functools.partial(evaluated, call), _SECONDS)
    return any("overflow" in str(warning.message) for warning in warned)

"""Tell a fault from the limits of floating point, by asking the subject itself.

No fixed tolerance fits `sum([1e16, 1.0, -1e16])`. So when a trial fails, its inputs are moved
by a few units in the last place. If that moves the output about as far as the follow-up did,
the trial says nothing and is skipped. A trial with extreme numbers, where overflow and
underflow are to be expected, must also fail with moderate ones.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Generator, Mapping, Sequence
from fractions import Fraction
from random import Random
from typing import Any

from morph import Case, Relation, Run, Trial, UsageError
from morph.extend import Check, Policy, Skip, Subject, call
from morph.extend.text import name_of
from morph.extend.values import DEFAULTS, are_equal, copied
from morph.relations import _numbers
from morph.relations._expectation import CLOSE, SMALL, Expectation

Asking = Generator[list[Case], list[Run], Any]

# All by the bytes in a float.
MODERATE = {2: 4, 4: 16, 8: 56}  # the largest binary exponent of a moderate number
_MOST_EXPONENT = {2: 15, 4: 127, 8: 1023}
_MARGIN = {2: 4, 4: 64, 8: 1024}  # how far rounding may exceed the effect of a nudge
_NUDGES = [(seed, sign) for seed in range(3) for sign in (1, -1)]
_ROUNDING = "rounding explains the difference"
_RANGE = "overflow or underflow explains the difference"


class RoundingCheck(Policy):
    """Sets a failed trial aside if the limits of floating point explain it."""

    def bind(self, relation: Relation, check: Check) -> Relation:
        if isinstance(check.subject, Subject) and not check.subject.has_plain_inputs:
            raise UsageError(
                f"relations.{relation.name} is for functions. For {name_of(check.subject)}, use "
                "relations.matches(...) or the laws of morph.scripts."
            )
        return relation

    def review(self, relation: Relation, trial: Trial) -> Asking:
        try:
            yield from _second_look(relation, trial)
        except (Skip, UsageError):
            raise
        except Exception:  # values that cannot be nudged or compared: the failure stands as it is
            return


def relation(
    name: str,
    follow: Callable[..., Any],
    expect: Expectation,
    draw: Mapping[str, Any] | None = None,
    **parts: Any,
) -> Relation:
    """Return a relation of the catalogue, whose failed trials get the rounding check."""
    policies = [RoundingCheck()]
    return Relation(name, follow=follow, expect=expect, draw=draw, policies=policies, **parts)


def _second_look(relation: Relation, trial: Trial) -> Asking:
    expect = relation.expect
    if not isinstance(expect, Expectation):  # replaced through `Relation.but`
        return
    runs: Sequence[Run] = trial.runs
    if expect.doubt is not None:
        expect.doubt(runs)
    if expect.inquiry is not None:
        yield from expect.inquiry(runs)
    if not expect.allows_rounding(runs):
        return
    crashed = any(run.error for run in runs)
    results = [run.output for run in runs]
    given = [expect.arguments(run) for run in runs[: trial.sources]]
    if not (_numbers.has_floats(given) or _numbers.has_floats(results)):
        return
    width = _numbers.width([given, results, runs[-1].inputs])
    if not crashed and _is_out_of_range(given, results, width):
        raise Skip(_RANGE)
    is_slight = not crashed and expect.default(*_sides(expect, runs, trial.parameters))
    if is_slight or _is_extreme(given, width):
        runs = yield from _with_moderate_numbers(relation, expect, trial, width, bool(is_slight))
    if expect.rounded and not any(run.error for run in runs):
        yield from _with_nudges(expect, runs, trial.parameters, width)


def _sides(expect: Expectation, runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
    """`expect.sides` on copies, since it may run the user's code."""
    return expect.sides([Run(run.case, copied(run.output)) for run in runs], drawn)


def _is_extreme(value: Any, width: int) -> bool:
    limit = 2.0 ** MODERATE[width]
    return any(not 1 / limit <= size <= limit for size in _numbers.sizes(value))


def _is_out_of_range(given: Any, results: Any, width: int) -> bool:
    """Whether an output is zero or not finite, as a product of many moderate inputs may be."""
    exponents = [math.log2(size) for size in _numbers.sizes(given) if isinstance(size, float | int)]
    floats = _numbers.flat([leaf for leaf in _numbers.leaves(results) if _numbers.is_float(leaf)])
    if len(floats) > len(results):
        return False
    most = _MOST_EXPONENT[width]
    if any(not abs(number) < math.inf for number in floats):
        return sum(one for one in exponents if one > 0) > most
    return 0 in floats and sum(one for one in exponents if one < 0) < -most


def _with_moderate_numbers(
    relation: Relation, expect: Expectation, trial: Trial, width: int, magnify: bool
) -> Asking:
    """The runs of a like trial with moderate inputs. Skips unless that one fails too."""
    reason = _ROUNDING if magnify else _RANGE
    cases = []
    for source in trial.runs[: trial.sources]:
        given = expect.arguments(source)
        cases.append(source.but(**_moderated(given, width, magnify)))
    sources = yield cases
    if any(run.error for run in sources):
        raise Skip(reason)
    follow_ups = call(relation, "follow", sources, trial.parameters)
    runs = [*sources, *(yield [follow_ups] if isinstance(follow_ups, Case) else follow_ups)]
    crashes = [any(run.error for run in each) for each in (trial.runs, runs)]
    if crashes[0] != crashes[1]:
        raise Skip(reason)
    if not crashes[1] and expect.default(*_sides(expect, runs, trial.parameters)):
        raise Skip(reason)
    if expect.doubt is not None:
        expect.doubt(runs)
    return runs


def _moderated(given: Any, width: int, magnify: bool) -> Any:
    """Extreme numbers move to moderate ones, in the same order and with the same signs."""
    limit = 2.0 ** MODERATE[width]
    unit = _numbers.largest(given)
    boost = -math.frexp(unit)[1] if magnify and unit < SMALL else 0

    def moderate(number: Any) -> Any:
        if isinstance(number, complex):
            return complex(moderate(number.real), moderate(number.imag))
        if not isinstance(number, float | int) or not 0 < abs(number) < math.inf:
            return number
        size = math.ldexp(abs(number), boost) if boost else abs(number)
        if not 1 / limit <= size <= limit:
            exponent = math.log2(size)
            size = 2 ** (math.copysign(MODERATE[width] / 4, exponent) + exponent / 512)
        return type(number)(size if number > 0 else -size)

    return _numbers.mapped(given, lambda leaf: _numbers.each(leaf, moderate))


def _with_nudges(
    expect: Expectation, runs: Sequence[Run], drawn: Mapping[str, Any], width: int
) -> Asking:
    """Skips if the last digits of the inputs matter as much as the follow-up did."""
    places = sorted({at % len(runs) for at in expect.rounded})
    floor = expect.rounds_at(runs) if expect.rounds_at else 0.0

    def ask(nudges: Sequence[tuple[int, int]]) -> Asking:
        cases = [
            runs[at].but(**_nudged(_given(expect, runs[at]), seed, sign, width, floor))
            for seed, sign in nudges
            for at in places
        ]
        answers = iter((yield cases))
        found = []
        for _ in nudges:
            moved = {at: next(answers) for at in places}
            if not any(run.error for run in moved.values()):
                varied = [Run(r.case, moved.get(at, r).output) for at, r in enumerate(runs)]
                try:
                    found.append(_sides(expect, varied, drawn))
                except Exception:  # a nudge changed the output's form, so it shows nothing
                    continue
        return found

    sides = _sides(expect, runs, drawn)
    given = expect.arguments(runs[0])
    if not _numbers.has_floats(given) and not _is_slight_for_integers(sides, given):
        return
    nudged = yield from ask(_NUDGES)
    if not _explains(expect, sides, sides, nudged, width):
        return
    # The nudges show rounding only if the subject repeats itself, and on floats as on integers.
    still = yield from ask([(0, 0)] * 2)
    if len(still) == 2 and are_equal(*still) and _explains(expect, sides, still[0], nudged, width):
        raise Skip(_ROUNDING)


def _given(expect: Expectation, run: Run) -> dict[str, Any]:
    return run.inputs if run.case.subject is not None else expect.arguments(run)


def _nudged(given: Any, seed: int, sign: int, width: int, floor: float) -> Any:
    step = sign * _numbers.EPSILON[width]
    anyhow = Random(seed)

    def nudge(number: Any) -> Any:
        if isinstance(number, complex):
            return complex(nudge(number.real), nudge(number.imag))
        if not isinstance(number, float) or not math.isfinite(number):
            return number
        # Ties are kept, or every fault in the handling of ties would pass for rounding.
        random = anyhow if floor else Random(f"{seed} {number}")
        return number + random.choice((-step, step)) * random.uniform(1, 8) * max(
            abs(number), floor
        )

    try:
        return _numbers.mapped(given, lambda leaf: _numbers.each(_numbers.as_float(leaf), nudge))
    except OverflowError:
        raise Skip(_RANGE) from None


def _is_slight_for_integers(sides: tuple[Any, Any], given: Any) -> bool:
    """Code for integers may jump at any nudge, so only a small difference can be rounding."""
    first, second = map(_numbers.flat, sides)
    if len(first) != len(second):
        return False
    allowed = Fraction(max(_numbers.largest(given), 100)) ** 3 / 10**12
    if _numbers.width(sides) < 8:
        allowed *= 10**4
    distances = [_distance(one, other) for one, other in zip(first, second, strict=True)]
    size = _numbers.largest(sides)  # a huge output comes from dividing by a rounded zero
    return size > 1e12 or max(distances, default=0) <= max(allowed, size * 1e-6)


def _explains(
    expect: Expectation,
    sides: tuple[Any, Any],
    still: tuple[Any, Any],
    nudged: Sequence[tuple[Any, Any]],
    width: int,
) -> bool:
    # A nudge that makes the relation hold is the only evidence for an output such as a label.
    if not expect.default(*still) and any(expect.default(*pair) for pair in nudged):
        return True
    form = _numbers.form(sides[0])
    pairs = [
        pair for pair in (sides, still, *nudged) if all(CLOSE(form, _numbers.form(s)) for s in pair)
    ]
    if len(pairs) < 3 or pairs[0] is not sides or pairs[1] is not still:
        return False
    numbers = [[_numbers.flat(side) for side in pair] for pair in pairs]
    if len({len(side) for pair in numbers for side in pair}) > 1:
        return False
    rel, abs_ = DEFAULTS[width]
    # One element of a result may carry the rounding error of the largest.
    shared = _numbers.EPSILON[width] * min(_numbers.largest(sides), sys.float_info.max)
    columns = zip(*(zip(*pair, strict=True) for pair in numbers), strict=True)
    for (first, second), before, *afters in columns:
        distance = _distance(first, second)
        is_float = isinstance(first, float | complex) or isinstance(second, float | complex)
        if distance == 0 or (is_float and distance <= max(abs_, rel * abs(first)) < math.inf):
            continue
        moves = [_distance(before[0], one) + _distance(before[1], other) for one, other in afters]
        move = max((one for one in moves if one < math.inf), default=0.0)
        if is_float or move < abs(first) / 10**6:
            move = max(move, shared if _numbers.has_floats(sides[0]) else 0) * _MARGIN[width]
        elif move > 1:  # a hash, say
            move = 0
        if distance > move:
            return False
    return True


def _distance(first: Any, second: Any) -> float:
    if first == second or (first != first and second != second):
        return 0.0
    try:
        exact = isinstance(first, int) and isinstance(second, int)
        distance = float(abs(first - second if exact else complex(first) - complex(second)))
    except OverflowError:
        return math.inf
    return distance if distance == distance else math.inf

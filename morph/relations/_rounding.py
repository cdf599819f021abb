"""Tell a fault from the limits of floating point, by asking the subject itself.

No fixed tolerance fits `sum([1e16, 1.0, -1e16])`. So when a trial fails, its inputs are nudged,
and each element of the output is judged by how far the nudges move that element.

1. If its slope times a rounding error covers the difference, that is rounding.
2. If it jumps under a nudge of the last bits, that is rounding only on inputs whose arithmetic
   is not exact, and only if the failure is gone on exact inputs beside them.

A difference between small numbers needs the same evidence, or else evidence that a small term is
lost beside a large one. If no input can be nudged, its digits must be those of a cancellation.
Overflow and underflow excuse a trial only if they happened in it, and a difference that is not
small must be gone with moderate numbers.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from morph import Case, Comparison, Relation, Run, Trial, UsageError
from morph.extend import HOLDS, Asking, Check, Policy, Skip, Subject
from morph.extend.text import name_of
from morph.relations import _nudging, _numbers
from morph.relations._arguments import valid_case
from morph.relations._expectation import Expectation
from morph.relations._probing import Probed

# All by the bytes in a float.
MODERATE = {2: 4, 4: 16, 8: 56}  # the largest binary exponent of a moderate number
_MOST_EXPONENT = {2: 15, 4: 127, 8: 1023}
_HIGHEST_POWER = 4  # that ordinary formulas take of an input, as a kurtosis does
_ROUNDING = "rounding explains the difference"
_RANGE = "overflow or underflow explains the difference"


class RoundingCheck(Policy):
    """Sets a failed trial aside if the limits of floating point explain it."""

    picks_tolerance = True

    def bind(self, relation: Relation, check: Check) -> Relation:
        if isinstance(check.subject, Subject) and not check.subject.has_plain_inputs:
            raise UsageError(
                f"relations.{relation.name} is for functions. For {name_of(check.subject)}, use "
                "relations.matches(...) or the laws of morph.scripts."
            )
        return relation

    def review(self, relation: Relation, trial: Trial) -> Asking[Comparison | None]:
        try:
            return (yield from _second_look(relation, trial))
        except (Skip, UsageError):
            raise
        except Exception:  # values that cannot be nudged or compared: the failure stands as it is
            return None


def relation(
    name: str,
    follow: Callable[..., Any],
    expect: Expectation,
    draw: Mapping[str, Any] | None = None,
    **parts: Any,
) -> Relation:
    """Return a relation of the catalogue, whose failed trials get the rounding check."""

    @functools.wraps(follow)
    def follow_validly(*sources: Run, **drawn: Any) -> Any:
        cases = follow(*sources, **drawn)
        if isinstance(cases, list):
            return [valid_case(case, sources) for case in cases]
        return valid_case(cases, sources) if isinstance(cases, Case) else cases

    own = follow if expect.is_fed_back else follow_validly
    policies = [RoundingCheck()]
    return Relation(name, follow=own, expect=expect, draw=draw, policies=policies, **parts)


def _second_look(relation: Relation, trial: Trial) -> Asking[Comparison | None]:
    """Raise `Skip` if floating point explains a failure. Return `HOLDS` for a mere trace."""
    expect = relation.expect
    if not isinstance(expect, Expectation):  # replaced through `Relation.but`
        return None
    if expect.inquiry is not None:
        yield from expect.inquiry(trial.runs)
    held = yield from _look_at_numbers(relation, expect, trial)
    if held is None and expect.doubt is not None:
        expect.doubt(trial.runs)
    return held


def _look_at_numbers(
    relation: Relation, expect: Expectation, trial: Trial
) -> Asking[Comparison | None]:
    runs = trial.runs
    if not expect.allows_rounding(runs):
        return None
    results = [run.output for run in runs]
    given = [expect.arguments(run) for run in runs[: trial.sources]]
    if not (_numbers.has_floats(given) or _numbers.has_floats(results)):
        return None
    failed = Probed(relation, expect, runs, trial.parameters, _width(expect, runs, given))
    if failed.holds(is_strict=False):
        return (yield from _look_at_small_difference(failed))
    could_be_product = not failed.has_error and _is_out_of_range(given, results, failed.width)
    if could_be_product and (yield from _product_left_range(failed, given)):
        raise Skip(_RANGE)
    if _is_extreme(given, failed.width) and (yield from _left_range(failed, given)):
        like = yield from failed.remade(lambda source: _moderated(source, failed.width))
        if like is None or like.errors != failed.errors or like.holds(is_strict=False):
            raise Skip(_RANGE)
        if expect.doubt is not None:
            expect.doubt(like.runs)
        failed = like
    if expect.rounded and not failed.has_error and (yield from _is_rounding(failed)):
        if failed.runs is runs and failed.differs_slightly():  # the trial still showed much
            return HOLDS
        raise Skip(_ROUNDING)
    return None


def _width(expect: Expectation, runs: Sequence[Run], given: object) -> int:
    """Return the bytes in the floats that a trial may round in. The side under test has no say."""
    outputs = [] if expect.is_fed_back else [runs[expect.trusted].output]
    width = _numbers.width([expect.trusted_inputs(runs), outputs])
    if not expect.is_fed_back and not expect.trusted:  # one subject gave all the outputs
        outputs = [run.output for run in runs]
    if width == 8 and _nudging.are_widened(outputs) and not _nudging.are_widened(given):
        return 4
    return width


def _look_at_small_difference(failed: Probed) -> Asking[Comparison | None]:
    """Judge sides that differ by less than the default `abs`, which is no excuse by itself."""
    if failed.is_within_own_arithmetic():
        return HOLDS
    is_within_slope = yield from failed.is_within_slope()
    if is_within_slope is None:  # nothing can be nudged, so only the numbers' digits are evidence
        return HOLDS if failed.differs_by_residues() else None
    if is_within_slope and (yield from failed.repeats_itself()):
        return HOLDS
    if (yield from failed.leaves_range()):
        raise Skip(_RANGE)
    if (yield from failed.loses_small_terms()):
        raise Skip(_ROUNDING)
    return None


def _left_range(failed: Probed, given: object) -> Asking[bool]:
    """Return whether some number overflowed or underflowed in a trial with extreme inputs."""
    if (yield from failed.leaves_range()):
        return True
    if failed.has_error:
        return False
    # Work in other threads, as polars and JAX do it, shows only in the outputs.
    exponent = max(abs(math.log2(size)) for size in _numbers.sizes(given))
    ends = failed.differing_numbers()
    if not all(abs(number) < math.inf for number in ends):
        return exponent * _HIGHEST_POWER > _MOST_EXPONENT[failed.width]
    return 0 in ends and exponent * 2 > _MOST_EXPONENT[8]


def _product_left_range(failed: Probed, given: object) -> Asking[bool]:
    """Return whether many factors together left the range, and the trial holds with them near 1."""
    most, exponents = _MOST_EXPONENT[failed.width], _exponents(given)
    power = most / 4 / sum(map(abs, exponents))
    like = yield from failed.remade(lambda source: _moderated(source, failed.width, power))
    if like is not None and not like.has_error and not like.holds(is_strict=False):
        return False
    if (yield from failed.leaves_range()):
        return True
    if like is None or like.has_error:
        return False
    # Work in other threads sets no flag here. There the output must grow as a product does.
    reached = max(map(abs, _exponents(like.runs[0].output)), default=0)
    return reached > most / 8 + math.log2(len(exponents))


def _is_rounding(failed: Probed) -> Asking[bool]:
    if (yield from failed.is_within_slope()):
        return (yield from failed.repeats_itself())
    if failed.is_exact() or not (yield from failed.is_within_jump()):
        return False
    exact = yield from failed.remade(lambda source: _nudging.made_exact(source, failed.width))
    still_fails = exact is not None and not (exact.has_error or exact.holds())
    if exact and still_fails and exact.is_exact() and not (yield from exact.is_within_slope()):
        return False
    return (yield from failed.repeats_itself())


def _is_extreme(value: Any, width: int) -> bool:
    limit = 2.0 ** MODERATE[width]
    return any(not 1 / limit <= size <= limit for size in _numbers.sizes(value))


def _exponents(value: Any) -> list[float]:
    return [math.log2(size) for size in _numbers.sizes(value) if isinstance(size, float | int)]


def _is_out_of_range(given: Any, results: Any, width: int) -> bool:
    """Whether an output is zero or not finite, as a product of many moderate inputs may be."""
    exponents = _exponents(given)
    floats = _numbers.flat([leaf for leaf in _numbers.leaves(results) if _numbers.is_float(leaf)])
    if len(floats) > len(results):
        return False
    most = _MOST_EXPONENT[width]
    if any(not abs(number) < math.inf for number in floats):
        return sum(power for power in exponents if power > 0) > most
    return 0 in floats and sum(power for power in exponents if power < 0) < -most


def _moderated(given: Any, width: int, power: float = 1) -> Any:
    """Raise each number's size to `power`, and make extreme ones moderate. Signs are kept."""
    limit = 2.0 ** MODERATE[width]

    def moderate(number: Any) -> Any:
        if isinstance(number, complex):
            return complex(moderate(number.real), moderate(number.imag))
        if not isinstance(number, float | int) or not 0 < abs(number) < math.inf:
            return number
        size = abs(number) if power == 1 else 2 ** (math.log2(abs(number)) * power)
        if not 1 / limit <= size <= limit:
            exponent = math.log2(size)
            size = 2 ** (math.copysign(MODERATE[width] / 4, exponent) + exponent / 512)
        return type(number)(size if number > 0 else -size)

    return _numbers.mapped(given, lambda leaf: _numbers.each(leaf, moderate))

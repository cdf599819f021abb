"""Scaling by powers of two."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Generator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from numbers import Real
from typing import Any

from morph import Case, Relation, Run, UsageError
from morph.extend import Comparator, Skip, Unsuited
from morph.extend.options import comparator
from morph.extend.text import describe
from morph.extend.values import are_equal
from morph.relations import _numbers
from morph.relations._arguments import Columns, checked_columns, kept
from morph.relations._arithmetic import (
    MOST_POWER,
    folded,
    readable,
    require_whole,
    signed_powers,
    with_numbers,
)
from morph.relations._expectation import Expectation, argument_names, call_text, fitted_by
from morph.relations._numbers import exactly, like, mapped
from morph.relations._rounding import relation

_MOST_NARROW_POWER = {2: 2, 4: 12}  # for narrow floats, by their bytes
_SAFE_INTEGER = 2**28  # a few squares of these still add up within 64 bits
_ONLY_INTEGERS = "the subject takes only integers"


def scale(
    *arguments: str,
    degree: float = 1,
    max_power: int = 44,
    columns: Columns = None,
    by: Comparator | None = None,
) -> Relation:
    """Multiplying the arguments by a factor multiplies the output by `factor ** degree`.

    The factors are powers of two, up to `2 ** ±max_power`, so the multiplication is exact.
    Integers may become floats, which raises no alarm if the subject is one for integers only.
    """
    names = argument_names("scale", arguments)
    picked = checked_columns("scale", columns)
    if isinstance(degree, bool) or not isinstance(degree, Real) or not abs(degree) <= 16:
        raise UsageError(f"scale(degree=...) must be from -16 to 16, not {describe(degree)}.")

    def follow(source: Run, power: int, as_given: bool = False) -> Case:
        given = with_numbers(source, names, picked)
        if as_given:
            require_whole("power", power, int(MOST_POWER / max(abs(degree), 1)))
            is_real = power < 0 or _numbers.has_floats([given, source.output])
            return source.but(**_scaled(given, int(power), degree, is_real=is_real, as_given=True))
        most = _MOST_NARROW_POWER.get(_numbers.width([given, source.output]), max_power)
        most = max(int(most / max(abs(degree) / 4, 1)), 1)
        power = folded(power, most)
        # A lone integer may be a count, and a loop on a fractional one may never end.
        tries_fractions = power < 0 and not any(
            isinstance(number, int) for number in given.values()
        )
        is_real = tries_fractions or _numbers.has_floats([given, source.output])
        return source.but(**_scaled(given, power, degree, is_real=is_real))

    def fit(source: Run, drawn: Mapping[str, Any]) -> dict[str, int]:
        return {"power": power_of([source, Run(follow(source, drawn["power"]))])}

    def power_of(runs: Sequence[Run]) -> int:
        before, after = (_numbers.largest(expect.arguments(run)) for run in runs)
        return round(math.log2(Fraction(after) / Fraction(before)))

    def sides(runs: Sequence[Run], _: Mapping[str, Any]) -> tuple[Any, Any]:
        # At the source's scale, where an absolute tolerance means what its author meant.
        power = power_of(runs) * degree
        factor = Fraction(2) ** int(power) if power == int(power) else Fraction(2.0**power)
        keep = kept(expect.arguments(runs[0]))
        _check_output_holds(runs, factor, keep)
        return readable(runs[0].output), mapped(
            runs[1].output, lambda leaf: _divided(leaf, factor), keep
        )

    def claim(runs: Sequence[Run]) -> str:
        power = power_of(runs)
        times = f"with {' and '.join(names)} times 2**{power}"
        if not degree:
            return f"{times}, the output should not change"
        return f"{times}, the output divided by 2**{float(power * degree):g} should be the source's"

    def doubt(runs: Sequence[Run]) -> None:
        before, after = (_numbers.has_floats(expect.arguments(run)) for run in runs)
        if after and not before and runs[1].error and runs[1].error.kind in _REFUSALS:
            raise Unsuited(_ONLY_INTEGERS)

    def inquiry(runs: Sequence[Run]) -> Generator[list[Case], list[Run], None]:
        """Code for integers fails on any fraction, and on no multiple. A fault differs there."""
        source = runs[0]
        given = expect.arguments(source)
        if not became_floats(runs, names):
            return
        below_one = _scaled(
            given, -int(_numbers.largest(given)).bit_length() - 1, degree, is_real=True
        )
        larger = _scaled(given, -power_of(runs), degree, is_real=False)
        others = yield [source.but(**below_one), source.but(**larger)]
        holds = [not run.error and expect(source, run) for run in others]
        if holds[1] and not holds[0]:
            raise Unsuited(_ONLY_INTEGERS)

    parts: dict[str, Any] = {"sides": sides} if degree else {}
    expect = Expectation(
        names=names,
        columns=picked,
        claim=claim,
        doubt=doubt,
        inquiry=inquiry,
        by=comparator("scale", by),
        **parts,
    )
    fitted_by(follow, fit)
    name = call_text("scale", names, degree=degree, columns=picked)
    return relation(name, follow, expect, {"power": signed_powers("scale", max_power)})


_REFUSALS = (
    "TypeError",
    "AttributeError",
    "IndexError",
    "UFuncTypeError",
    "_UFuncOutputCastingError",
)


def became_floats(runs: Sequence[Run], names: Sequence[str]) -> bool:
    """Whether a follow-up has floats, though its source's inputs and output have none."""
    before, after = ([run[name] for name in names] for run in (runs[0], runs[-1]))
    return _numbers.has_floats(after) and not _numbers.has_floats([before, runs[0].output])


def _scaled(given: Any, power: int, degree: float, *, is_real: bool, as_given: bool = False) -> Any:
    """The numbers times `2 ** power` or, unless `as_given`, the nearest such exact factor."""
    leaves = _numbers.leaves(given)
    if integers := [leaf for leaf in leaves if _numbers.is_integer(leaf)]:
        size = _numbers.largest(integers)
        limits = [sys.modules["numpy"].iinfo(n.dtype).max for n in integers if _numbers.is_numpy(n)]
        safe = min([int(_SAFE_INTEGER ** (2 / max(degree, 2))), *limits])
        room = (safe // max(size, 1)).bit_length() - 1
        if is_real and size < _numbers.LAST_EXACT_FLOAT and not 0 <= power <= room:
            given = mapped(given, _numbers.as_float)
        elif not as_given:
            power = abs(folded(power, max(room, 1)))
    for factor in (Fraction(2) ** power, Fraction(2) ** -power):
        with suppress(OverflowError):
            return mapped(given, lambda leaf: _times(leaf, factor))  # noqa: B023
        if as_given:
            raise Skip(f"the numbers' type cannot hold them times 2**{power} exactly")
    raise Skip("no factor scales these numbers exactly")


def _times(leaf: Any, factor: Fraction) -> Any:
    if _numbers.is_integer(leaf) and factor < 1:
        raise OverflowError
    if type(leaf) is float:  # the usual case, and far quicker
        if leaf == leaf and leaf * float(factor) / float(factor) != leaf:
            raise OverflowError
        return leaf * float(factor)
    product = exactly(leaf, lambda number: number * like(leaf, factor))
    if _numbers.is_float(leaf):
        back = exactly(product, lambda number: number / float(factor))
        if not are_equal(back, leaf):
            raise OverflowError
    return product


def _divided(leaf: Any, factor: Fraction) -> Any:
    if not _numbers.is_integer(leaf):
        return exactly(leaf, lambda number: number / like(leaf, factor))
    quotients = [number / factor for number in _numbers.flat(leaf)]
    if any(quotient.denominator > 1 for quotient in quotients):
        with suppress(OverflowError):
            return _numbers.as_float(leaf) / float(factor)
    whole = leaf.astype(object) if _numbers.is_numpy(leaf) else leaf
    return whole * factor.denominator // factor.numerator


def _check_output_holds(runs: Sequence[Run], factor: Fraction, keep: Collection[Any]) -> None:
    """Skip if the output's own type cannot hold the value that is expected of it."""
    before, after = (_numbers.leaves(run.output, keep) for run in runs)
    for old, new in zip(before, after, strict=False):
        if _numbers.is_numpy(new) and _numbers.is_integer(new) and _numbers.is_integer(old):
            limits = sys.modules["numpy"].iinfo(new.dtype)
            if any(
                not limits.min <= number * factor <= limits.max for number in _numbers.flat(old)
            ):
                raise Skip(f"the expected output does not fit {new.dtype}")

"""Relations that do arithmetic on the numbers inside arguments."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum
from fractions import Fraction
from numbers import Integral, Number, Real
from random import Random
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run, UsageError, comparators
from morph.extend import Asking, Comparator, Skip, extra, values
from morph.extend.options import comparator, whole_number
from morph.extend.values import are_equal, is_table
from morph.relations import _numbers
from morph.relations._arguments import Columns, checked_columns, kept, selected
from morph.relations._expectation import (
    Expectation,
    Output,
    WrongShape,
    argument_names,
    call_text,
    expected_output,
    fitted_by,
)
from morph.relations._numbers import exactly, like, mapped
from morph.relations._order import SEEDS, changed
from morph.relations._rounding import relation

# For narrow floats, by their bytes: the largest binary exponent of an offset over the data.
_MOST_OFFSET = {2: 2, 4: 6}
MOST_POWER = 1000  # of two, which a float still holds


def signed_powers(factory: str, most: int) -> st.SearchStrategy[int]:
    """Evenly spread, where `st.integers` would favour the small ones."""
    whole_number(factory, "max_power", most, 1, MOST_POWER)
    return st.sampled_from([sign * size for size in range(1, most + 1) for sign in (1, -1)])


def require_whole(name: str, value: object, most: int) -> None:
    """Skip a trial unless a parameter that the user gave is an integer within `±most`."""
    if not isinstance(value, Integral) or abs(int(value)) > most:
        raise Skip(f"{name} must be an integer from {-most} to {most}")


def readable(output: Any) -> Any:
    """The output, unless it is an object whose numbers a relation cannot reach to change them."""
    is_plain = output is None or isinstance(output, str | bytes | Number | Enum)
    if not is_plain and not _numbers.is_numpy(output) and values.parts(output) is None:
        raise Skip(f"the output is a {type(output).__name__}: return its numbers instead")
    return output


@attrs.frozen(kw_only=True)
class _Shifted(Expectation):
    """An offset rounds small numbers, so the follow-up may be the shift of another source."""

    # The source of which it is the exact shift, if that is not the trial's own.
    rounded_source: Callable[[Sequence[Run], Mapping[str, Any]], Case | None]

    def __call__(self, *runs: Run, **drawn: Any) -> Any:
        result = Expectation.__call__(self, *runs, **drawn)
        if result or self.by or (case := self.rounded_source(runs, drawn)) is None:
            return result
        return self._judged_by(case, runs, drawn, result)

    def _judged_by(
        self, case: Case, runs: Sequence[Run], drawn: Mapping[str, Any], failure: Comparison
    ) -> Asking[Comparison]:
        (exact,) = yield [extra(case)]
        holds = Expectation.__call__(self, Run(runs[0].case, exact.output), runs[1], **drawn)
        return holds or failure


def shift(
    *arguments: str,
    output: Output = "same",
    max_power: int = 24,
    columns: Columns = None,
    by: Comparator | None = None,
) -> Relation:
    """Adding one offset to every number leaves the output as it is or, with "alike", shifts it.

    Offsets range from about the size of the data to `2 ** max_power` times that.
    """
    names = argument_names("shift", arguments)
    picked = checked_columns("shift", columns)

    def step_and_offset(source: Run, step: int, as_given: bool = False) -> tuple[int, Fraction]:
        given = _numbers.numeric(source, names, picked)
        steps = [int(step)]
        if not as_given:
            most = _MOST_OFFSET.get(_numbers.width([given, source.output]), max_power)
            step = folded(step, most)
            # A smaller offset may fit where this one does not. The smallest is that of step 2.
            sizes = [*range(abs(step), 0, -2), 2]
            steps = [sign * size for size in sizes for sign in ((1, -1) if step > 0 else (-1, 1))]
        unit = _offset_unit(given)
        for step in steps:
            if _has_room(given, offset := _offset(given, unit, step)):
                return step, offset
        raise Skip("the numbers' type cannot hold them with that offset")

    def fit(source: Run, drawn: Mapping[str, Any]) -> dict[str, int]:
        return {"step": step_and_offset(source, drawn["step"])[0]}

    def follow(source: Run, step: int, as_given: bool = False) -> Case:
        if as_given:
            require_whole("step", step, MOST_POWER)
            if not step:
                raise Skip("the smallest steps are 1 and -1")
        given = _numbers.numeric(source, names, picked)
        if not _numbers.flat(given):
            raise Skip(f"there is no number in {' or '.join(names)}")
        _require_one_unit("shift", [given, source.output] if output == "alike" else given)
        return changed(source, _plus(given, step_and_offset(source, step, as_given)[1]))

    def offset_in(runs: Sequence[Run], drawn: Mapping[str, Any]) -> Fraction:
        return step_and_offset(runs[0], drawn["step"], drawn.get("as_given", False))[1]

    def alike(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
        offset = offset_in(runs, drawn)
        keep = kept(expect.arguments(runs[0]))
        return _in_range(lambda: _plus(readable(runs[0].output), offset, keep)), runs[1].output

    def doubt(runs: Sequence[Run]) -> None:
        before, after = (len(set(_finite(expect.arguments(run)))) for run in runs)
        if after < before:
            raise Skip("the offset rounded different numbers to one")

    def rounded_source(runs: Sequence[Run], drawn: Mapping[str, Any]) -> Case | None:
        back = _plus(expect.arguments(runs[1]), -offset_in(runs, drawn))
        is_exact = _numbers.flat(back) == _numbers.flat(expect.arguments(runs[0]))
        return None if is_exact else runs[0].but(**back)

    expect: _Shifted = _Shifted(
        rounded_source=rounded_source,
        names=names,
        columns=picked,
        by=comparator("shift", by),
        doubt=doubt,
        rounds_at=lambda runs: float(_numbers.largest(selected(runs[1], names, picked))),
        **expected_output("shift", output, alike, "plus the same offset"),
    )
    fitted_by(follow, fit)
    name = call_text("shift", names, output=output, columns=picked)
    return relation(name, follow, expect, {"step": signed_powers("shift", max_power)})


def _offset_unit(given: Any) -> Fraction:
    """Return a power of two near the largest number, or a lower one if their type lacks room."""
    unit: Fraction = Fraction(2) ** math.floor(math.log2(_numbers.largest(given) or 1))
    while unit >= 1 and not (_has_room(given, -2 * unit) or _has_room(given, 2 * unit)):
        unit /= 2
    return unit


def _offset(given: Any, unit: Fraction, step: int) -> Fraction:
    offset: Fraction = unit * (2 ** (abs(step) - 1) + 2 * (step % 2))  # odd and even multiples
    if any(map(_numbers.is_integer, _numbers.leaves(given))):
        offset = Fraction(math.ceil(offset) + step % 2)
    return offset if step > 0 else -offset


def _has_room(given: Any, offset: Fraction) -> bool:
    try:
        return len(_finite(_plus(given, offset))) == len(_finite(given))
    except OverflowError:
        return False


def negate(
    *arguments: str, output: Output = "same", columns: Columns = None, by: Comparator | None = None
) -> Relation:
    """Negating every number leaves the output as it is or, with "alike", negates it."""
    names = argument_names("negate", arguments)
    picked = checked_columns("negate", columns)

    def negated(value: Any, keep: Collection[Any] = ()) -> Any:
        return _in_range(
            lambda: mapped(value, lambda leaf: exactly(leaf, lambda number: -number), keep)
        )

    def follow(source: Run) -> Case:
        return changed(source, negated(_numbers.numeric(source, names, picked)))

    def alike(runs: Sequence[Run], _: Mapping[str, Any]) -> tuple[Any, Any]:
        return negated(readable(runs[0].output), kept(expect.arguments(runs[0]))), runs[1].output

    parts = expected_output("negate", output, alike, "negated")
    expect = Expectation(names=names, columns=picked, by=comparator("negate", by), **parts)
    return relation(call_text("negate", names, output=output, columns=picked), follow, expect)


def additive(*arguments: str, columns: Columns = None, by: Comparator | None = None) -> Relation:
    """Superposition: adding two sources' arguments, number by number, adds their outputs.

    Other arguments keep the first source's values. With `scale`, this is linearity.
    """
    names = argument_names("additive", arguments)
    picked = checked_columns("additive", columns)

    def follow(first: Run, second: Run) -> list[Case]:
        own, other = _numbers.numeric(first, names, picked), with_numbers(second, names, picked)
        if _units(own) != _units(other) and len(_units(own)) == len(_units(other)):
            raise Skip("the sources differ in their units")
        if picked is not None:  # the other columns keep the first source's values too
            other = _with_numbers_of(other, own)
        total = first.but(**_sum(own, other, "the sources"))
        is_whole = picked is None and first.inputs.keys() <= set(names)
        return [total] if is_whole else [first.but(**other), total]

    def sides(runs: Sequence[Run], _: Mapping[str, Any]) -> tuple[Any, Any]:
        keep = kept(expect.arguments(runs[0]))
        terms = readable(runs[0].output), runs[-2].output
        if not are_equal(*(_numbers.form(term, keep) for term in terms)):
            raise WrongShape("the outputs for two terms of one shape cannot be added")
        return _sum(*terms, "the outputs", keep), runs[-1].output

    expect = Expectation(
        names=names,
        columns=picked,
        sides=sides,
        claim="the last output should be the sum of the outputs for its two terms",
        by=comparator("additive", by),
        rounded=(0, -2, -1),
    )
    return relation(call_text("additive", names, columns=picked), follow, expect, sources=2)


def monotone(
    *arguments: str, decreasing: bool = False, columns: Columns = None, by: Comparator | None = None
) -> Relation:
    """Raising some of the numbers lowers no output or, with `decreasing`, raises none.

    A number is raised at most to the one in a second source, so it stays within the
    strategy's bounds.
    """
    names = argument_names("monotone", arguments)
    picked = checked_columns("monotone", columns)

    def follow(first: Run, second: Run, choice: int) -> Case:
        random = Random(choice)
        keep, changes = kept(_numbers.numeric(first, names, picked)), {}
        for name in names:
            own, other = (_numbers.leaves(run[name], keep) for run in (first, second))
            # Each column has a range of its own.
            is_paired = is_table(first[name]) and len(own) == len(other)
            groups = zip(own, other, strict=True) if is_paired else [(own, other)]
            raised = [_raised(part, _numbers.flat([part, more]), random) for part, more in groups]
            changes[name] = _with_leaves(first[name], raised if is_paired else raised[0], keep)
        return changed(first, changes)

    expect = Expectation(
        names=names,
        columns=picked,
        claim=f"the output should not {'rise' if decreasing else 'fall'}",
        by=comparator("monotone", by),
        default=comparators.descending() if decreasing else comparators.ascending(),
    )
    name = call_text("monotone", names, decreasing=decreasing or None, columns=picked)
    return relation(name, follow, expect, {"choice": SEEDS}, sources=2)


def _units(value: Any) -> list[str]:
    """Return the unit of each of pint's quantities inside a value."""
    if values.is_a(value, "pint", "Quantity"):
        return [str(value.units)]
    if "pint" not in sys.modules or is_table(value):
        return []
    return [unit for part in (values.parts(value) or {}).values() for unit in _units(part)]


def _require_one_unit(factory: str, value: Any) -> None:
    if len(units := sorted(set(_units(value)))) > 1:
        raise UsageError(
            f"{factory}() adds one number to every magnitude, which is not one amount in "
            f"{' and '.join(units)}. Convert the quantities to one unit."
        )


def _raised(value: Any, pool: list[Any], random: Random) -> Any:
    own = _numbers.flat(value)
    pool = [known for known in pool if isinstance(known, Real) and known == known]
    top = max(pool, default=0)
    low = [at for at, number in enumerate(own) if isinstance(number, Real) and number < top]
    chosen = set(random.sample(low, random.choice([1, random.randint(1, len(low))])) if low else ())
    places = iter(range(sys.maxsize))

    def lift(number: Any) -> Any:
        if next(places) not in chosen:
            return number
        above = [known for known in pool if type(known) is type(number) and known > number]
        bound = random.choice(above or [number])
        if random.random() < 0.5 or not above or not -math.inf < number < bound < math.inf:
            return bound
        return (
            bound - (bound - number) // 2
            if type(number) is int
            else max(number / 2 + bound / 2, number)
        )

    return _in_range(lambda: mapped(value, lambda leaf: _numbers.each(leaf, lift)))


def _with_leaves(value: Any, leaves: list[Any], keep: Collection[Any] = ()) -> Any:
    new = iter(leaves)
    return mapped(value, lambda _: next(new), keep)


def _with_numbers_of(donor: Any, value: Any) -> Any:
    leaves = _numbers.leaves(donor)
    if not are_equal(_numbers.form(leaves), _numbers.form(_numbers.leaves(value))):
        raise Skip("the sources differ in shape")
    return _with_leaves(value, leaves)


def with_numbers(
    source: Run, names: Sequence[str], columns: Sequence[Any] | None
) -> dict[str, Any]:
    given = _numbers.numeric(source, names, columns)
    if not _numbers.largest(given):
        raise Skip(f"there is no finite number but zero in {' or '.join(names)}")
    return given


def folded(power: int, most: int) -> int:
    """A power of the same sign, folded into 1 to `most`."""
    return (1 + (abs(power) - 1) % most) * (1 if power > 0 else -1)


def _plus(value: Any, offset: Fraction, keep: Collection[Any] = ()) -> Any:
    def add(leaf: Any) -> Any:
        if offset.denominator > 1:
            leaf = _numbers.as_float(leaf)
        return exactly(leaf, lambda number: number + like(leaf, offset))

    return mapped(value, add, keep)


def _sum(first: Any, second: Any, what: str, keep: Collection[Any] = ()) -> Any:
    if not are_equal(_numbers.form(first, keep), _numbers.form(second, keep)):
        raise Skip(f"{what} differ in shape")
    terms = iter(_numbers.leaves(second, keep))

    def add(leaf: Any) -> Any:
        term = next(terms)
        if _numbers.is_float(term):
            leaf = _numbers.as_float(leaf)
        elif _numbers.is_numpy(term) and _numbers.is_integer(leaf):
            term = term.astype(object)
        total = exactly(leaf, lambda number: number + term)
        if len(_finite(total)) < min(len(_finite(leaf)), len(_finite(term))):
            raise OverflowError
        return total

    return _in_range(lambda: mapped(first, add, keep))


def _finite(value: Any) -> list[Any]:
    return [
        number for number in _numbers.flat(value) if number == number and abs(number) < math.inf
    ]


def _in_range(compute: Callable[[], Any]) -> Any:
    try:
        return compute()
    except OverflowError:
        raise Skip("the numbers' type cannot hold the result") from None

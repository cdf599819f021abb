"""Tell a fault from the limits of floating point, by asking the subject itself.

No fixed tolerance fits `sum([1e16, 1.0, -1e16])`. So when a trial fails, its inputs are nudged,
and each element of the output is judged by how far the nudges move that element.

1. If its slope times a rounding error covers the difference, that is rounding.
2. If it jumps under a nudge of the last bits, that is rounding only on inputs whose arithmetic
   is not exact, and only if the failure is gone on exact inputs beside them.

A trial with extreme numbers, where overflow and underflow are to be expected, must also fail
with moderate ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs

from morph import Case, Relation, Run, Trial, UsageError
from morph.extend import Asking, Check, Policy, Skip, Subject, call, extra
from morph.extend.text import name_of
from morph.extend.values import DEFAULTS, are_equal, copied
from morph.relations import _nudging, _numbers
from morph.relations._expectation import CLOSE, SMALL, Expectation

Pair = tuple[Any, Any]  # the two values that a relation compares

# All by the bytes in a float.
MODERATE = {2: 4, 4: 16, 8: 56}  # the largest binary exponent of a moderate number
_MOST_EXPONENT = {2: 15, 4: 127, 8: 1023}
_MARGIN = {2: 4, 4: 64, 8: 1024}  # how far rounding may exceed the effect of the last bits
_LEVER = {2: 2**4, 4: 2**10, 8: 2**20}  # how much larger a nudge measures the slope
_SLIGHT = {2: 0.1, 4: 1e-2, 8: 1e-6}  # about the root of the precision, as `acos` near 1 loses
_NUDGES = 6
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

    def review(self, relation: Relation, trial: Trial) -> Asking[None]:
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


def _second_look(relation: Relation, trial: Trial) -> Asking[None]:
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
    results = [run.output for run in runs]
    given = [expect.arguments(run) for run in runs[: trial.sources]]
    if not (_numbers.has_floats(given) or _numbers.has_floats(results)):
        return
    width = _numbers.width([given, results, runs[-1].inputs])
    if width == 8 and _nudging.are_widened(results) and not _nudging.are_widened(given):
        width = 4
    failed = _Runs(relation, expect, runs, trial.parameters, width)
    if not failed.has_error and _is_out_of_range(given, results, width):
        raise Skip(_RANGE)
    is_tiny = failed.holds()  # it failed only by the tolerance for tiny inputs
    if is_tiny or _is_extreme(given, width):
        like = yield from failed.remade(lambda one: _moderated(one, width, is_tiny))
        if like is None or like.errors != failed.errors or like.holds():
            raise Skip(_ROUNDING if is_tiny else _RANGE)
        if expect.doubt is not None:
            expect.doubt(like.runs)
        failed = like
    if expect.rounded and not failed.has_error and (yield from _is_rounding(failed)):
        raise Skip(_ROUNDING)


def _is_rounding(failed: _Runs) -> Asking[bool]:
    if (yield from failed.is_within_slope()):
        return (yield from failed.repeats_itself())
    if failed.is_exact() or not (yield from failed.is_within_jump()):
        return False
    exact = yield from failed.remade(lambda one: _nudging.made_exact(one, failed.width))
    still_fails = exact is not None and not (exact.has_error or exact.holds())
    if exact and still_fails and exact.is_exact() and not (yield from exact.is_within_slope()):
        return False
    return (yield from failed.repeats_itself())


@attrs.frozen
class _Runs:
    """The runs of one trial, and the questions that the rounding check asks of them."""

    relation: Relation
    expect: Expectation
    runs: Sequence[Run]
    drawn: Mapping[str, Any]
    width: int

    @property
    def errors(self) -> list[bool]:
        return [run.error is not None for run in self.runs]

    @property
    def has_error(self) -> bool:
        return any(self.errors)

    def holds(self) -> bool:
        return not self.has_error and bool(self.expect.default(*self._pair({})))

    def remade(self, change: Callable[[Any], Any]) -> Asking[_Runs | None]:
        """Return the same trial on changed sources, or `None` if they have no follow-up."""
        own = self.runs[: self.relation.sources]
        sources = yield [extra(run.but(**change(self.expect.arguments(run)))) for run in own]
        if [run.error is not None for run in sources] != self.errors[: len(own)]:
            return None
        try:
            cases = call(self.relation, "follow", sources, self.drawn)
        except Skip:
            return None
        follow_ups = yield list(map(extra, [cases] if isinstance(cases, Case) else cases))
        return attrs.evolve(self, runs=[*sources, *follow_ups])

    def is_exact(self) -> bool:
        given = [self._given(run) for run in self.runs]
        if _nudging.is_as_written(given) or _nudging.is_whole(given, self.width):
            return True
        is_small = _nudging.is_small(given[: self.relation.sources], self.width)
        return is_small and all(_nudging.is_exact(one, self.width) for one in given)

    def is_within_slope(self) -> Asking[bool]:
        """Return whether each element that differs is that sensitive to its inputs."""
        import numpy as np

        lever, margin = _LEVER[self.width], _MARGIN[self.width]
        everywhere = range(len(self.runs))
        still, *moved = yield from self._nudge(lever, everywhere, keeps_ties=False)
        if not moved or (found := _Elements.of(self._pair({}))) is None:
            return False
        pairs = [self._pairs(moved, self.expect.rounded), self._pairs(moved, everywhere)]
        slope, noise = (found.moves(self._pair(still), one) for one in pairs)
        # Each run's own noise counts only while it is slight, or no unstable formula would fail.
        largest = _nudging.sizes([self._given(run) for run in self.runs]).max(initial=0)
        share = max(_SLIGHT[self.width], margin * self._lost_share())
        slight = share * np.maximum(found.sizes, min(largest, 1))
        allowed = np.minimum(8 * noise, slight + margin * _numbers.EPSILON[self.width] * largest)
        is_covered = found.distances <= np.maximum(slope * margin / lever, allowed)
        return bool((is_covered | found.is_pole(pairs[1], margin)).all())

    def is_within_jump(self) -> Asking[bool]:
        """Return whether the last bits of the inputs matter as much as the follow-up did."""
        import numpy as np

        # Ties are kept, or every fault in the handling of ties would pass for rounding.
        still, *moved = yield from self._nudge(1, self.expect.rounded, keeps_ties=True)
        before, pairs = self._pair(still), self._pairs(moved, self.expect.rounded)
        # For an output such as a label, the only evidence is a nudge that mends the trial.
        if not self.expect.default(*before) and any(self.expect.default(*one) for one in pairs):
            return True
        if (found := _Elements.of(self._pair({}))) is None:
            return False
        moves = found.moves(before, pairs)
        is_measure = found.are_floats | (moves < found.sizes / 10**6)
        counts = np.where(moves <= _nudging.as_vector(self.runs[0].inputs)[0].size, moves, 0)
        allowed = np.where(is_measure, moves * _MARGIN[self.width], counts)
        return bool((found.distances <= allowed).all())

    def repeats_itself(self) -> Asking[bool]:
        """Return whether the same inputs give the same outputs, or else nudges show nothing."""
        again = yield [extra(run.but()) for run in self.runs]
        if any(run.error for run in again):
            return False
        # Sums in threads, or over other addresses, may round otherwise each time.
        pairs = zip(self.runs, again, strict=True)
        return all(CLOSE(one.output, other.output) for one, other in pairs)

    def _given(self, run: Run) -> dict[str, Any]:
        return run.inputs if run.case.subject is not None else self.expect.arguments(run)

    def _floor(self) -> float:
        return self.expect.rounds_at(self.runs) if self.expect.rounds_at else 0.0

    def _lost_share(self) -> float:
        """Return how much of the range of the source's numbers the follow-up's rounding takes."""
        import numpy as np

        numbers = _nudging.as_vector(self._given(self.runs[0]))[0]
        numbers = numbers[np.isfinite(numbers)]
        spread = np.abs(numbers - numbers[:1]).max(initial=0)
        return float(_numbers.EPSILON[self.width] * self._floor() / spread) if spread else 0.0

    def _nudge(
        self, lever: float, places: Sequence[int], *, keeps_ties: bool
    ) -> Asking[list[dict[int, Any]]]:
        """Return outputs by run: first on the inputs as floats, then for each nudge that ran."""
        step, floor = lever * _numbers.EPSILON[self.width], self._floor()
        originals = {at % len(self.runs): self._given(self.runs[at]) for at in places}
        given = {at: _nudging.with_floats(one) for at, one in originals.items()}
        rounds = [{at: one for at, one in given.items() if one is not originals[at]}]
        for number in range(_NUDGES):
            seed, signed = number // 2, step * (-1) ** number
            rounds.append(
                {
                    at: _nudging.nudged(one, signed, seed, floor=floor, keeps_ties=keeps_ties)
                    for at, one in given.items()
                }
            )
        cases = [extra(self.runs[at].but(**one[at])) for one in rounds for at in one]
        answers = iter((yield cases))
        runs = [{at: next(answers) for at in one} for one in rounds]
        if any(run.error for run in runs[0].values()):  # the subject takes no floats
            return [{}]
        return [
            {at: run.output for at, run in one.items()}
            for one in runs
            if not any(run.error for run in one.values())
        ]

    def _pair(self, outputs: Mapping[int, Any]) -> Pair:
        """Return what the relation compares, with these outputs in place of those of its runs."""
        # On copies, since `sides` may run the user's code.
        runs = [Run(r.case, copied(outputs.get(at, r.output))) for at, r in enumerate(self.runs)]
        return self.expect.sides(runs, self.drawn)

    def _pairs(self, moved: Sequence[Mapping[int, Any]], places: Sequence[int]) -> list[Pair]:
        wanted = {at % len(self.runs) for at in places}
        pairs = []
        for outputs in moved:
            with suppress(Exception):  # a nudge changed the output's form, so it shows nothing
                pairs.append(self._pair({at: outputs[at] for at in wanted}))
        return pairs


@attrs.frozen
class _Elements:
    """The numbers in which two values differ by more than the default tolerance."""

    form: Any
    places: Any
    distances: Any
    # The smaller of the two in size.
    sizes: Any
    are_floats: Any

    @classmethod
    def of(cls, pair: Pair) -> _Elements | None:
        """Return `None` if the values differ in more than the sizes of their numbers."""
        import numpy as np

        form = _numbers.form(pair[0])
        (first, is_float), (second, other_is_float) = map(_nudging.as_vector, pair)
        if first.shape != second.shape or not CLOSE(form, _numbers.form(pair[1])):
            return None
        rel, abs_ = DEFAULTS[_numbers.width(list(pair))]
        are_floats = is_float | other_is_float
        distances, sizes = _distances(first, second), np.fmin(abs(first), abs(second))
        places = distances > np.where(are_floats, np.fmax(abs_, rel * np.nan_to_num(sizes)), 0)
        if not places.any():
            return None
        return cls(form, places, distances[places], sizes[places], are_floats[places])

    def moves(self, before: Pair, pairs: Sequence[Pair]) -> Any:
        """Return the furthest that each element gets from `before`, on both sides together."""
        import numpy as np

        moves = np.zeros(self.distances.size)
        for start in self._vectors([before]):
            for other in self._vectors(pairs):
                move = _distances(start[0], other[0]) + _distances(start[1], other[1])
                moves = np.maximum(moves, np.where(move < math.inf, move, 0))
        return moves

    def is_pole(self, pairs: Sequence[Pair], margin: float) -> Any:
        """Return which are far larger than under any nudge, as from dividing by a rounded zero."""
        import numpy as np

        beside = np.abs(self._vectors(pairs))
        if not beside.size:
            return False
        return (beside.min(axis=(0, 1)) > 0) & (self.sizes > margin * beside.max(axis=(0, 1)))

    def _vectors(self, pairs: Sequence[Pair]) -> list[list[Any]]:
        found = []
        for pair in pairs:
            vectors = [_nudging.as_vector(side)[0] for side in pair]
            fits = all(one.shape == self.places.shape for one in vectors)
            if fits and all(are_equal(self.form, _numbers.form(side)) for side in pair):
                found.append([one[self.places] for one in vectors])
        return found


def _distances(first: Any, second: Any) -> Any:
    import numpy as np

    with np.errstate(all="ignore"):
        distances = np.abs(first - second)
    distances[np.isnan(distances)] = math.inf
    distances[(first == second) | (np.isnan(first) & np.isnan(second))] = 0
    return distances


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

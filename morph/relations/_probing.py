"""Run a failed trial again on changed numbers, to gather evidence of rounding."""

from __future__ import annotations

import contextvars
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs

from morph import Case, Relation, Run
from morph.extend import Asking, Skip, call, extra, in_range
from morph.extend.values import DEFAULTS, are_equal, copied
from morph.relations import _nudging, _numbers
from morph.relations._arguments import valid_case
from morph.relations._expectation import CLOSE, Expectation

Pair = tuple[Any, Any]  # the two values that a relation compares

# All by the bytes in a float.
_MARGIN = {2: 4, 4: 64, 8: 1024}  # how far rounding may exceed the effect of the last bits
_LEVER = {2: 2**4, 4: 2**10, 8: 2**20}  # how much larger a nudge measures the slope
_SLIGHT = {2: 0.1, 4: 1e-2, 8: 1e-6}  # about the root of the precision, as `acos` near 1 loses
_NUDGES = 6
# Ranges of inputs, ever more ordinary, and how often to try each. The lower end is a power of the
# precision. The last leaves the inputs where they are, for noise that shows only now and then.
_RANGES = ((0.7, 32, 3), (0.45, 16, 3), (0.3, 8, 3), (0.15, 4, 3), (math.inf, math.inf, 16))
_JITTER = 2.0**-10


@attrs.frozen
class Probed:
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

    def holds(self, *, is_strict: bool = True) -> bool:
        """Return whether the sides agree. Unless `is_strict`, a small difference may pass."""
        if self.has_error:
            return False
        return self.expect.compared(self.runs, *self._pair({}), is_strict=is_strict).holds

    def differing_numbers(self) -> list[complex]:
        """Return both sides' numbers at the places where they differ."""
        first, second = (_nudging.as_vector(side)[0] for side in self._pair({}))
        if first.shape != second.shape:
            return []
        differs = _distances(first, second) > 0
        return [*first[differs], *second[differs]]

    def leaves_range(self) -> Asking[bool]:
        """Return whether a float overflows or underflows in any of the runs."""
        again = yield [in_range(run.case) for run in self.runs]
        return any(run.error and run.error.kind == "OverflowError" for run in again)

    def differs_slightly(self) -> bool:
        """Return whether the sides agree in most digits of their numbers, or of their array."""
        if (found := self._elements()) is None:
            return False
        first = self._pair({})[0]
        scale = float(_numbers.largest(first)) if _is_one_array(first) else found.sizes
        return bool((found.distances <= _SLIGHT[self.width] * scale).all())

    def differs_by_residues(self) -> bool:
        """Return whether a small difference has the few digits that a cancellation leaves."""
        # Outside the check's context, the sizes that other trials reached have no say.
        return bool(contextvars.Context().run(self.expect.default, *self._pair({})))

    def is_within_own_arithmetic(self) -> bool:
        """Return whether the outputs' last bits cover the difference, as when `1 - p` is due."""
        if (found := self._elements()) is None:
            return False
        step, pairs = _numbers.EPSILON[self.width], []
        for at, run in enumerate(self.runs):
            with suppress(Exception):  # the relation cannot use that output
                moved = _nudging.nudged(run.output, step, 0, floor=0, keeps_ties=False)
                pairs.append(self._pair({at: moved}))
        return bool((found.distances <= 8 * found.moves(self._pair({}), pairs)).all())

    def loses_small_terms(self) -> Asking[bool]:
        """Return whether the difference is noise of a fixed size, as in `(1 + x) - 1`.

        On more ordinary inputs such noise is still there, far above the outputs' last digits, and
        erratic. A cut-off is gone there, and a wrong factor or offset is steady.
        """
        import numpy as np

        if (found := self._elements()) is None:
            return False
        epsilon = _numbers.EPSILON[self.width]
        is_noise = np.zeros(found.distances.size, bool)
        for power, high, tries in _RANGES:
            pairs = []
            for seed in range(tries):
                change = functools.partial(_nudging.within, low=epsilon**power, high=high)
                probe = yield from self.remade(functools.partial(change, step=_JITTER, seed=seed))
                if probe is not None and not probe.has_error:
                    pairs.append(probe._pair({}))
            is_noise |= found.are_noisy(pairs, epsilon * _MARGIN[self.width] / 4)
            if is_noise.all():
                return True
        return False

    def _elements(self) -> _Elements | None:
        return _Elements.of(self._pair({}), self.width)

    def _changed(self, run: Run, changes: Mapping[str, Any]) -> Case:
        """Return a run's case with other numbers, as a call on the side."""
        with suppress(Skip):
            return extra(valid_case(run.but(**changes), [run]))
        return extra(run.but())

    def remade(self, change: Callable[[Any], Any]) -> Asking[Probed | None]:
        """Return the same trial on changed sources, or `None` if they have no follow-up."""
        own = self.runs[: self.relation.sources]
        sources = yield [self._changed(run, change(self.expect.arguments(run))) for run in own]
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
        return is_small and all(_nudging.is_exact(inputs, self.width) for inputs in given)

    def is_within_slope(self) -> Asking[bool | None]:
        """Return whether each element that differs is that sensitive to its inputs.

        Return `None` if the inputs have no numbers that the subject lets be nudged.
        """
        import numpy as np

        lever, margin = _LEVER[self.width], _MARGIN[self.width]
        everywhere = range(len(self.runs))
        if not any(_numbers.leaves(self._given(run)) for run in self.runs):
            return None
        still, *moved = yield from self._nudge(lever, everywhere, keeps_ties=False)
        if not moved:
            return None
        if (found := self._elements()) is None:
            return False
        pairs = [self._pairs(moved, self.expect.rounded), self._pairs(moved, everywhere)]
        slope, noise = (found.moves(self._pair(still), nudged) for nudged in pairs)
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
        if not self.expect.default(*before) and any(self.expect.default(*pair) for pair in pairs):
            return True
        if (found := self._elements()) is None:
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
        return all(CLOSE(run.output, rerun.output) for run, rerun in pairs)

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
        given = {at: _nudging.with_floats(inputs) for at, inputs in originals.items()}
        rounds = [{at: inputs for at, inputs in given.items() if inputs is not originals[at]}]
        for number in range(_NUDGES):
            seed, signed = number // 2, step * (-1) ** number
            rounds.append(
                {
                    at: _nudging.nudged(inputs, signed, seed, floor=floor, keeps_ties=keeps_ties)
                    for at, inputs in given.items()
                }
            )
        cases = [self._changed(self.runs[at], changes[at]) for changes in rounds for at in changes]
        answers = iter((yield cases))
        runs = [{at: next(answers) for at in changes} for changes in rounds]
        if any(run.error for run in runs[0].values()):  # the subject takes no floats
            return [{}]
        return [
            {at: run.output for at, run in by_place.items()}
            for by_place in runs
            if not any(run.error for run in by_place.values())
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
    def of(cls, pair: Pair, width: int) -> _Elements | None:
        """Return `None` if the values differ in more than the sizes of their numbers."""
        import numpy as np

        form = _numbers.form(pair[0])
        (first, is_float), (second, other_is_float) = map(_nudging.as_vector, pair)
        if first.shape != second.shape or not CLOSE(form, _numbers.form(pair[1])):
            return None
        rel, abs_ = DEFAULTS[max(width, _numbers.width(list(pair)))]
        are_floats = is_float | other_is_float
        distances, sizes = _distances(first, second), np.fmin(abs(first), abs(second))
        places = distances > np.where(are_floats, np.fmax(abs_, rel * np.nan_to_num(sizes)), 0)
        if not places.any():  # the difference is a small one
            scale = _numbers.largest(pair[0]) if _is_one_array(pair[0]) else np.nan_to_num(sizes)
            places = distances > rel * scale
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
        return (beside.min(axis=(0, 1)) > 0) & (self.sizes / margin > beside.max(axis=(0, 1)))

    def are_noisy(self, pairs: Sequence[Pair], least_share: float) -> Any:
        """Return which differ about as much in these pairs, by a slight share and erratically."""
        import numpy as np

        if len(vectors := self._vectors(pairs)) < 2:
            return False
        first, second = np.moveaxis(np.array(vectors), 1, 0)
        with np.errstate(all="ignore"):
            gaps, shares = first - second, (first - second) / first
            largest, share = np.abs(gaps).max(axis=0), np.abs(shares).max(axis=0)
            is_erratic = np.abs(gaps - gaps[0]).max(axis=0) > largest / 8
            is_erratic &= np.abs(shares - shares[0]).max(axis=0) > share / 8
        return (
            is_erratic & (self.distances <= 64 * largest) & (least_share < share) & (share < 0.01)
        )

    def _vectors(self, pairs: Sequence[Pair]) -> list[list[Any]]:
        found = []
        for pair in pairs:
            vectors = [_nudging.as_vector(side)[0] for side in pair]
            fits = all(vector.shape == self.places.shape for vector in vectors)
            if fits and all(are_equal(self.form, _numbers.form(side)) for side in pair):
                found.append([vector[self.places] for vector in vectors])
        return found


def _is_one_array(value: object) -> bool:
    if isinstance(value, list):
        return all(_numbers.is_number(item) or _is_one_array(item) for item in value)
    return _numbers.is_numpy(value)


def _distances(first: Any, second: Any) -> Any:
    import numpy as np

    with np.errstate(all="ignore"):
        distances = np.abs(first - second)
    distances[np.isnan(distances)] = math.inf
    distances[(first == second) | (np.isnan(first) & np.isnan(second))] = 0
    return distances

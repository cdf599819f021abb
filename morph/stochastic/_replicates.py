"""Run a relation many times over, and collect the values that it would have compared."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from random import Random
from typing import Any

import attrs

from morph import Case, Comparison, Relation, Run, Status, Trial, UsageError
from morph.extend import (
    Check,
    Cost,
    Skip,
    accepts,
    as_comparison,
    call,
    recorded_comparisons,
    together,
)
from morph.extend.text import name_of
from morph.extend.values import Tolerance, is_a

Compared = list[tuple[Any, Any, Tolerance]]
Asking = Generator[list[Case], list[Run], Any]

_SEED_NAMES = ("seed", "random_seed", "random_state", "rng")


@attrs.frozen
class _Recorded(Comparison):
    compared: Compared = attrs.field(kw_only=True)


class Replicator:
    def __init__(self, relation: Relation, check: Check, seed: str | None) -> None:
        self._relation = relation
        self._check = check
        copying = [policy for policy in relation.policies if isinstance(policy, Cost)]
        self._precondition = relation.but(follow=None, expect=lambda *_: True, policies=copying)
        # `when` is asked only once. To ask it of each replicate would bias the sample.
        self._replicate = relation.but(expect=self._record, when=None, policies=copying)
        self._seed = seed
        self._added = {*_SEED_NAMES, seed or ""} - set(check.arguments)
        if seed not in (None, *check.arguments) and not accepts(check.subject, str(seed)):
            raise UsageError(
                f"relation {relation.name!r} has seed={seed!r}, but {name_of(check.subject)} has "
                "no such argument."
            )

    def require_precondition(self, sources: Sequence[Run], drawn: dict[str, Any]) -> Asking:
        """Raise `Skip` unless the relation's `when` is true of these sources."""
        trial = yield from self._check.trial(self._precondition, sources, drawn)
        _raise_if_broken(trial)
        if not trial.holds and trial.comparison is not None:
            raise Skip(trial.comparison.explanation)

    def _record(self, *runs: Run, **drawn: Any) -> Comparison:
        with recorded_comparisons() as compared:
            answer = call(self._relation, "expect", runs, drawn)
        if isinstance(answer, Generator):
            answer, compared = True, []
        if not as_comparison(answer, "`expect`") and compared:
            return as_comparison(answer, "`expect`")
        if not compared:
            raise UsageError(
                f"relation {self._relation.name!r} cannot be checked in distribution, since its "
                "`expect` calls no comparator. Write it as in morph.close()(2 * source.output, "
                "follow_up.output), or as morph.same()."
            )
        return _Recorded(True, compared=compared)

    def trials(self, sources: Sequence[list[Run]], drawn: dict[str, Any]) -> Asking:
        """One trial for each list of source runs, advanced in step so that calls can be batched."""
        asker = together([self._check.trial(self._replicate, runs, drawn) for runs in sources])
        reply: Any = None
        while True:
            try:
                cases = asker.send(reply)
            except StopIteration as end:
                return end.value
            reply = yield [self._fitted(case) for case in cases]

    def fresh(
        self, sources: Sequence[Run], drawn: dict[str, Any], count: int, random: Random
    ) -> Asking:
        """Trials on new calls of the sources. Follow-ups inherit their source's new seed."""
        seeds = [self._seeds(source) for source in sources]
        runs = yield [
            source.but(**{name: _reseeded(old, random) for name, old in own.items()})
            for _ in range(count)
            for source, own in zip(sources, seeds, strict=True)
        ]
        size = len(sources)
        groups = [runs[at : at + size] for at in range(0, len(runs), size)]
        return (yield from self.trials(groups, drawn))

    def _fitted(self, case: Case) -> Case:
        """A reference implementation need not take the seed that the subject got."""
        if case.subject is None:
            return case
        strangers = {name for name in self._added if not accepts(case.subject, name)}
        inputs = {name: value for name, value in case.inputs.items() if name not in strangers}
        return Case(inputs, subject=case.subject)

    def _seeds(self, source: Run) -> dict[str, Any]:
        """The arguments that decide the subject's random numbers."""
        found = {name: value for name, value in source.inputs.items() if _is_generator(value)}
        for name in _SEED_NAMES if self._seed is None else [self._seed]:
            value = source[name] if name in source.case else ...
            # `rng=None` may stand for either kind of generator, and is random as it is.
            is_seed = isinstance(value, int) or (value is None and name != "rng")
            if is_seed or is_a(value, "numpy", "integer") or _is_generator(value) or self._seed:
                found[name] = value
        return found


def _raise_if_broken(trial: Trial) -> None:
    if trial.status is Status.broken and trial.error is not None:
        raise trial.error.exception or RuntimeError(str(trial.error))


def compared_in(trial: Trial) -> Compared | None:
    """Return what a replicate compared, or `None` if it was skipped."""
    _raise_if_broken(trial)
    return trial.comparison.compared if isinstance(trial.comparison, _Recorded) else None


def _is_generator(value: Any) -> bool:
    kinds = ("Generator", "RandomState", "SeedSequence")
    return isinstance(value, Random) or is_a(value, "numpy.random", *kinds)


def _reseeded(old: Any, random: Random) -> Any:
    seed = random.getrandbits(31)
    if isinstance(old, Random):
        return Random(seed)
    if is_a(old, "numpy.random", "Generator"):
        return type(old)(type(old.bit_generator)(seed))
    return type(old)(seed) if _is_generator(old) else seed

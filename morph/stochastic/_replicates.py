"""Run a relation many times over, and collect the values that it would have compared."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from random import Random
from typing import Any

import attrs

from morph import comparators
from morph._case import Case, Run
from morph._comparison import Comparison, as_comparison
from morph._engine.subject import Subject
from morph._errors import UsageError
from morph._relation import Relation, Setting
from morph._results import Status, Trial
from morph._values.kinds import is_a
from morph._values.tolerance import Tolerance

Heard = list[tuple[Any, Any, Tolerance]]
Asking = Generator[list[Case], list[Run], Any]

_SEED_NAMES = ("seed", "random_seed", "random_state", "rng")


@attrs.frozen
class _Overheard(Comparison):
    heard: Heard = attrs.field(kw_only=True)


class Replicator:
    def __init__(self, relation: Relation, setting: Setting, seed: str | None) -> None:
        self._relation = relation
        hooks = attrs.evolve(relation._hooks, excuse=None)
        # `when` was asked once already. To ask it of each replicate would bias the sample.
        self._examiner = setting.examiner(
            relation.but(expect=self._listen, when=None, _hooks=hooks)
        )
        self._seed = seed
        self._added = {*_SEED_NAMES, seed or ""} - set(setting.arguments)
        subject = self._examiner.subject
        self._defaults = subject.fixed
        if seed is not None and subject.unknown([seed]):
            raise UsageError(
                f"relation {relation.name!r} has seed={seed!r}, but {subject} has no such argument."
            )

    def _listen(self, *runs: Run, **drawn: Any) -> Comparison:
        heard: Heard = []
        token = comparators._overheard.set(heard)
        try:
            answer = self._relation._callbacks["expect"](runs, drawn)
        finally:
            comparators._overheard.reset(token)
        if not as_comparison(answer, "`expect`") and heard:
            return as_comparison(answer, "`expect`")
        if not heard:
            raise UsageError(
                f"relation {self._relation.name!r} cannot be checked in distribution, since its "
                "`expect` calls no comparator. Write it as in morph.close()(2 * source.output, "
                "follow_up.output), or as morph.same()."
            )
        return _Overheard(True, heard=heard)

    def trials(self, sources: Sequence[list[Run]], drawn: dict[str, Any]) -> Asking:
        """One trial for each list of source runs, advanced in step so that calls can be batched."""
        steps = [self._examiner.steps(runs, drawn) for runs in sources]
        done: list[Any] = [None] * len(steps)
        replies: dict[int, Any] = dict.fromkeys(range(len(steps)))
        while replies:
            wanted = {}
            for at, reply in replies.items():
                try:
                    wanted[at] = steps[at].send(reply)
                except StopIteration as end:
                    done[at] = end.value
            runs = iter((yield [self._fitted(case) for cases in wanted.values() for case in cases]))
            replies = {at: [next(runs) for _ in cases] for at, cases in wanted.items()}
        return done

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
        strangers = set(Subject(case.subject).unknown(self._added))
        inputs = {name: value for name, value in case.inputs.items() if name not in strangers}
        return Case(inputs, subject=case.subject, _fixed=case._fixed)

    def _seeds(self, source: Run) -> dict[str, Any]:
        """The arguments that decide the subject's random numbers."""
        values = {**self._defaults, **source.inputs}
        found = {name: value for name, value in source.inputs.items() if _is_generator(value)}
        for name in _SEED_NAMES if self._seed is None else [self._seed]:
            value = values.get(name, ...)
            # `rng=None` may stand for either kind of generator, and is random as it is.
            is_seed = isinstance(value, int) or (value is None and name != "rng")
            if is_seed or is_a(value, "numpy", "integer") or _is_generator(value) or self._seed:
                found[name] = value
        return found


def heard_in(trial: Trial) -> Heard | None:
    """What a replicate compared, or `None` if it was skipped."""
    if trial.status is Status.broken and trial.error is not None:
        raise trial.error.exception or RuntimeError(str(trial.error))
    return trial.comparison.heard if isinstance(trial.comparison, _Overheard) else None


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

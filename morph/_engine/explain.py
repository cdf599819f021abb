"""Account for a failure: whether it happens again, when it happens, and on which lines."""

from __future__ import annotations

import functools
import linecache
import re
import time
from collections.abc import Sequence
from random import Random
from typing import Any

import attrs

from morph._core.comparators import close
from morph._core.results import Status, Trial
from morph._engine import harness, internals
from morph._engine.calling import Lost
from morph._engine.conditions import Condition, find_condition
from morph._engine.corpus import Entry, literals_on
from morph._engine.coverage import Branch, Line, suspects
from morph._engine.explore import reseed
from morph._engine.ledger import Job, Ledger
from morph._engine.mutating import mutated, probed
from morph._engine.plan import Plan
from morph._engine.runners import Memo
from morph._engine.shrink import kind_of, redraw, trial_of
from morph._values.constants import constants_of
from morph._values.copying import fingerprint
from morph._values.features import Features, features_of

_ROUND = 80  # trials
_MOST_ROUNDS = 5
_MOST_SECONDS = 30
_MOST_SECONDS_FOR_SCRIPTS = 2  # they get no condition, and their trials can be slow
_MOST_SUSPECTS = 10
_ACCURACY = 0.96  # that a condition must show on trials that it was not fitted to
_FRAME = re.compile(r'File "(.+)", line (\d+)')
_RESET = "The subject varies or keeps state. If it keeps state, give Engine(reset=...)."


def replay(plan: Plan, ledger: Ledger, memo: Memo) -> bool:
    """Play the witness once afresh, and return whether it came out as before.

    If its comparison has a `cut_source`, without what came after the failure, that is played.
    """
    assert ledger.failure is not None
    job, witness = ledger.failure
    if any(isinstance(run.error, Lost) for run in witness.runs):
        return False  # that would cost another time-out, and it did happen
    cut = None if job.sources[0].pins else getattr(witness.comparison, "cut_source", None)
    if cut is not None:
        job = attrs.evolve(job, sources=[attrs.evolve(job.sources[0], case=cut), *job.sources[1:]])
    reseed(job.entropy)
    with memo.afresh(), harness.collected_notes() as notes:
        again = job.run(memo)
    ledger.remark(f"note: {note}" for note in notes)
    is_alike = kind_of(again) == kind_of(witness)
    if is_alike and cut is not None:
        ledger.failure = job, again
    if ledger.relation.repeats or any(policy.statistical for policy in ledger.relation.policies):
        return is_alike  # such a relation is about what varies
    if not is_alike:
        ledger.remark([f"Played again, this trial was {again.status}. {_RESET}"])
    elif plan.subject.domain.has_plain_inputs and not _has_same_outputs(witness, again):
        ledger.remark([f"Played again, this trial failed with other outputs. {_RESET}"])
        ledger.failure = job, again  # the first may be made of runs from other trials
        return False
    return is_alike


def _has_same_outputs(first: Trial, second: Trial) -> bool:
    return len(first.runs) == len(second.runs) and all(
        fingerprint(left.output) == fingerprint(right.output) or close()(left.output, right.output)
        for left, right in zip(first.runs, second.runs, strict=True)
    )


@attrs.frozen
class _Sample:
    fails: bool
    features: Features
    # The branches of the subject, and of other functions such as a reference.
    own: frozenset[Branch]
    others: frozenset[Branch]
    # Those of the subject's that some runs of the trial took and some did not.
    parted: frozenset[Branch]
    # Whether it is a fair test of a condition: drawn afresh, or at one of its bounds.
    is_fair: bool


def explain(plan: Plan, ledger: Ledger, memo: Memo, calls: float) -> None:
    """Find the ledger's condition and suspects from trials around its witness."""
    assert ledger.failure is not None
    with memo.afresh(), memo.runner.tracing():
        sampler = _Sampler(plan, ledger, memo, calls)
        is_plain = plan.subject.domain.has_plain_inputs
        if not is_plain and not any(sample.own for sample in sampler.samples):
            return
        condition = None
        if not all(sample.fails for sample in sampler.sample(_ROUND // 4)) and is_plain:
            sampler.sample(_ROUND)
            condition = _confirmed_condition(sampler, features_of(_named_inputs(ledger.failure[1])))
    lines = _suspects(ledger.failure[1], sampler.samples)
    ledger.account = {
        "condition": condition and str(condition),
        "suspects": tuple(lines),
        "_suspect_code": tuple(linecache.getline(*line).strip() for line in lines),
    }


def _confirmed_condition(sampler: _Sampler, witness: Features) -> Condition | None:
    """Return a condition that is true of the witness, and right on trials drawn afterwards."""

    def fitted() -> Condition | None:
        failing = [sample.features for sample in sampler.samples if sample.fails]
        passing = [sample.features for sample in sampler.samples if not sample.fails]
        return find_condition(failing, passing, witness=witness)

    condition = fitted()
    for _ in range(_MOST_ROUNDS):
        trials = sampler.sample(_ROUND, condition)
        if (refitted := fitted()) is None:
            return None
        # A few exceptions may be chance, but not if another term accounts for them.
        is_whole = condition is not None and len(refitted.terms) <= len(condition.terms)
        if condition is not None and is_whole and _is_confirmed(condition, trials):
            return condition
        condition = refitted
    return None


def _is_confirmed(condition: Condition, trials: Sequence[_Sample]) -> bool:
    def is_right_on(some: Sequence[_Sample], share: float) -> bool:
        right = sum(condition.holds(sample.features) == sample.fails for sample in some)
        return right >= share * len(some)

    failing = [sample for sample in trials if sample.fails]
    return (
        len(failing) >= 5
        and len(trials) >= _ROUND // 2
        and is_right_on([sample for sample in trials if sample.is_fair], _ACCURACY)
        and is_right_on(failing, _ACCURACY)
        # Trials near the witness are full of ties, under which a fault can hide.
        and is_right_on(trials, 0.85)
    )


def _suspects(witness: Trial, samples: Sequence[_Sample]) -> list[Line]:
    failing = [sample for sample in samples if sample.fails]
    passing = [sample for sample in samples if not sample.fails]
    reached = {(file, line) for sample in failing for file, _, line in sample.own | sample.others}
    frames = _FRAME.findall(witness.error.traceback) if witness.error else []
    lines = [line for file, at in frames if (line := (file, int(at))) in reached][-1:]
    for part in ("own", "parted", "others") if passing else ("parted",):
        lines += suspects(
            *([getattr(sample, part) for sample in some] for some in (failing, passing))
        )
    return list(dict.fromkeys(lines))[:_MOST_SUSPECTS]


class _Sampler:
    """Runs trials near those that failed, and fresh ones, while the budget lasts."""

    def __init__(self, plan: Plan, ledger: Ledger, memo: Memo, calls: float) -> None:
        assert ledger.failure is not None
        self._plan, self._ledger, self._memo = plan, ledger, memo
        self._most_cost = memo.cost + calls * ledger.weight
        is_plain = plan.subject.domain.has_plain_inputs
        seconds = _MOST_SECONDS if is_plain else _MOST_SECONDS_FOR_SCRIPTS
        self._deadline = time.monotonic() + seconds
        self._random = Random(f"{plan.seed} explain")
        self._items = plan.sources.some_items()
        self._seen: set[Any] = set()
        self.samples: list[_Sample] = []
        job, self._witness = ledger.failure
        pins = [source.pins for source in job.sources]
        splicer = internals.Splicer(self._random, flat=job.choices)
        splicer.attempt(functools.partial(redraw, plan, ledger, pins))
        self._failing = [(Entry(pins, splicer.pieces), features_of(_named_inputs(self._witness)))]
        self._try(job, is_fair=False)
        own = sorted(branch for sample in self.samples for branch in sample.own)
        self._constants = [*constants_of(plan.subject.function), *literals_on(own[:200])]

    def sample(self, count: int, condition: Condition | None = None) -> list[_Sample]:
        """Add up to so many trials, and return those. Some try a condition's bounds."""
        bounds = [term for term in condition.terms if term.sign] if condition else []
        start, random = len(self.samples), self._random
        for _ in range(3 * count):
            is_spent = self._memo.cost >= self._most_cost or time.monotonic() > self._deadline
            if is_spent or len(self.samples) >= start + count:
                break
            (near, features), (donor, _) = random.choices(self._failing, k=2)
            is_fresh = random.random() < 0.4 or not any(near.pieces)
            pins, prefixes = [random.choice(self._items or [pin]) for pin in near.pins], []
            probe = None
            if bounds and not is_fresh and random.random() < 0.6:
                term = random.choice(bounds)
                probe = probed(near.pieces, features.get(term.feature), term.limit, random)
            if not is_fresh:
                pins = near.pins
                prefixes = probe or mutated(near.pieces, donor.pieces, self._constants, random)
            splicer = internals.Splicer(random, prefixes)
            job = splicer.attempt(functools.partial(redraw, self._plan, self._ledger, pins))
            if job is not None and (key := (*map(id, pins), repr(job.choices))) not in self._seen:
                self._seen.add(key)
                job.entropy = random.getrandbits(32)
                if self._try(job, is_fair=is_fresh or probe is not None):
                    self._failing.append((Entry(pins, splicer.pieces), self.samples[-1].features))
        return self.samples[start:]

    def _try(self, job: Job, *, is_fair: bool) -> bool:
        """Run a trial, keep it if it held or failed as the witness did, and return which."""
        if (trial := trial_of(job, self._memo, job.entropy)) is None:
            return False
        fails = kind_of(trial) == kind_of(self._witness)
        if fails or trial.status is Status.held:
            own = [run._reached for run in trial.runs if run._case.subject is None]
            others = [run._reached for run in trial.runs if run._case.subject is not None]
            reached = frozenset[Branch]().union(*own)
            parted = reached - reached.intersection(*own)
            features = features_of(_named_inputs(trial))
            other = frozenset[Branch]().union(*others)
            self.samples.append(_Sample(fails, features, reached, other, parted, is_fair))
        return fails


def _named_inputs(trial: Trial) -> dict[str, Any]:
    named = {
        name if number == 1 else f"{name} of source {number}": value
        for number, run in enumerate(trial.runs[: trial.sources], start=1)
        for name, value in run.inputs.items()
    }
    used = trial._parameters_used()
    return named | {name: value for name, value in used.items() if name not in named}

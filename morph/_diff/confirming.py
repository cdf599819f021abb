"""Turn candidates into findings: rule out noise in fresh processes, and run each finding's code."""

from __future__ import annotations

import datetime as dt
import json
import math
import time
from collections.abc import Sequence
from dataclasses import replace

from morph._code.recipes import RecipeWriter
from morph._diff.claims import Claim, claim_of
from morph._diff.evidence import Candidate
from morph._diff.kinds import Aside, Kind, deviations
from morph._diff.pair import AMPLE_SECONDS, NEW, OLD, Outcome, Pair, outcomes_in
from morph._diff.trials import UNMADE, Seen, trial_of
from morph._probe.host import Probe
from morph._probe.recipes import walk

_RUNS = 20  # of the old side, before a difference counts
_LEAST_PROCESSES = 4
_START_SECONDS = 15  # for starting more than that, since an import may be slow
_AT_ONCE = 2


class Witnesses:
    """Fresh processes of the two sides, each with another hash seed."""

    def __init__(self, pair: Pair, candidates: Sequence[Candidate]) -> None:
        self._pair = pair
        self._old: list[Probe] = []
        writer = RecipeWriter()
        writer.write([[*found.earlier, found.call] for found in candidates])
        imports = [line for line in writer.setup if line.startswith(("import ", "from "))]
        deadline = time.monotonic() + _START_SECONDS * any(map(_may_follow_hashes, candidates))
        while len(self._old) < _LEAST_PROCESSES or (
            len(self._old) < _RUNS and time.monotonic() < deadline
        ):
            seeds = range(len(self._old) + 1, len(self._old) + 1 + _AT_ONCE)
            self._old += pair.fresh(OLD, seeds, imports)
        [self._new] = pair.fresh(NEW, [1], imports)

    def claims(self, candidates: Sequence[Candidate]) -> list[Claim | Aside]:
        """Return the claim of each candidate, or the reason why it has none."""
        trials = [
            [*map(trial_of, candidate.earlier), trial_of(candidate.call)]
            for candidate in candidates
        ]
        each = math.ceil(_RUNS / len(self._old))
        for at, probe in enumerate(self._old):
            seeds = range(at * each, (at + 1) * each)
            batches = [(batch, AMPLE_SECONDS, seed) for seed in seeds for batch in trials]
            probe.request("play", batches=batches)
        self._new.request("play", batches=[(batch, AMPLE_SECONDS, 0) for batch in trials])
        olds = [batch for probe in self._old for batch in outcomes_in(probe.answer(60))]
        news = outcomes_in(self._new.answer(60))
        return [
            _lasting_claim(candidate, olds[at :: len(candidates)], news[at][-1])
            for at, candidate in enumerate(candidates)
        ]

    def confirmed(self, programs: Sequence[str]) -> list[bool]:
        """Return whether each program passes on the old side every time, and fails on the new."""
        probes = [*self._old[-_LEAST_PROCESSES:], self._new]
        for probe in probes:
            probe.request("endings", programs=programs, workers=1)
        *olds, news = [probe.answer(60) for probe in probes]
        return [
            all(old[at] == "passed" for old in olds) and news[at] not in ("passed", "stopped")
            for at in range(len(programs))
        ]


def _may_follow_hashes(candidate: Candidate) -> bool:
    """Return whether the order of a set may decide a difference. Numbers hash alike everywhere."""
    if candidate.kind not in (Kind.VALUE, Kind.ORDER, Kind.TEXT):
        return False
    parts = walk(list(candidate.call.arguments.values()))
    has_only_numbers = all(type(part) in (int, float, bool, list, tuple) for part in parts)
    return not has_only_numbers or '"text"' in json.dumps(candidate.deviation.steady)


def _lasting_claim(
    candidate: Candidate, olds: Sequence[Sequence[Outcome | None]], new: Outcome | None
) -> Claim | Aside:
    """Return a claim that holds on any day, or else one that holds today. `olds` are by seed."""
    if (claim := _claim(candidate, olds, new)) is not Aside.NOISE:
        return claim
    if isinstance(claim := _claim(candidate, olds[1::2], new), Aside):
        return Aside.NOISE
    note = f"# The result follows the date, and this was true on {dt.date.today()}.\n"
    return replace(claim, code=claim.code + note)


def _claim(
    candidate: Candidate, olds: Sequence[Sequence[Outcome | None]], new: Outcome | None
) -> Claim | Aside:
    """Return a candidate's claim, without what varied among the old side's runs of its calls."""
    runs: list[list[Seen]] = []
    for outcomes in olds:
        seen = [outcome.seen for outcome in outcomes if outcome and "result" in outcome.seen]
        if len(seen) == len(outcomes):  # or the machine was too busy
            runs.append(seen)
    if new is None or UNMADE in new.seen or len(runs) < len(olds) / 2:
        return Aside.UNCONFIRMED
    found = deviations(candidate.call, [run[-1] for run in runs], new.seen)
    found.sort(key=lambda deviation: deviation.label != candidate.deviation.label)
    for deviation in found:
        is_examined = (
            deviation.kind not in (Kind.SMALL, Kind.HANG) or deviation.kind is candidate.kind
        )
        if isinstance(deviation.kind, Kind) and is_examined:
            return claim_of(replace(candidate, deviation=deviation), runs[0], new.seen)
    return Aside.NOISE

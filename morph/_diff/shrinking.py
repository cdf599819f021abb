"""Make a candidate stand alone, shrink it, and find when it differs."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from morph._code.recipes import CONTAINERS, Call, Recipe, Slot, text_of
from morph._diff.evidence import Candidate
from morph._diff.kinds import Deviation, Kind, deviations
from morph._diff.pair import AMPLE_SECONDS, NEW, OLD, USUAL_SECONDS, Outcome, Pair
from morph._diff.search import Comparison
from morph._diff.trials import LOST, packed, trial_of
from morph._engine.conditions import find_condition
from morph._probe.comparing import differences, number_of
from morph._probe.recipes import CallVariations, walk
from morph._values.varying_text import without_stretches

_AT_ONCE = 50  # simpler calls in one fork
_PLAINER = 0.12  # promise that a call may lack, and still stand for one that it is part of
_NEARBY = 150  # calls, for a condition

Runs = tuple[list[Outcome], Outcome]  # two runs of the old side, and one of the new


class Shrinker:
    """Examines the candidates of a comparison on its two sides."""

    def __init__(self, pair: Pair, comparison: Comparison, seed: int) -> None:
        self._pair, self._comparison, self._random = pair, comparison, Random(seed)

    def _play(
        self, batches: Sequence[Sequence[Call]], seconds: float = USUAL_SECONDS
    ) -> list[list[Runs | None]]:
        """Play each batch of calls twice on the old side, and once on the new."""
        trials = [list(map(trial_of, batch)) for batch in batches]
        played = self._pair.play(
            {
                OLD: [(batch, seconds, seed) for seed in (0, 1) for batch in trials],
                NEW: [(batch, seconds, 0) for batch in trials],
            }
        )
        sides = played[OLD][: len(trials)], played[OLD][len(trials) :], played[NEW]
        return [
            [
                ([old, again], new) if old and again and new else None
                for old, again, new in zip(*batch, strict=True)
            ]
            for batch in zip(*sides, strict=True)
        ]

    def _again(self, candidate: Candidate, call: Call, runs: Runs | None) -> Candidate | None:
        """Return the candidate with another call, if that differs in the same way."""
        if runs is None:
            return None
        olds, new = runs
        for deviation in deviations(call, [old.seen for old in olds], new.seen):
            if deviation.label == candidate.deviation.label:
                reached = olds[0].reached | new.reached
                return replace(candidate, call=call, deviation=deviation, reached=reached)
        return None

    def _alone(self, candidate: Candidate, earlier: Sequence[Call]) -> Candidate | None:
        """Return the candidate if it differs in a new process, after just these calls."""
        [runs] = self._play([[*earlier, candidate.call]], AMPLE_SECONDS)
        found = self._again(candidate, candidate.call, runs[-1])
        return found and replace(found, earlier=earlier)

    def examined(self, candidate: Candidate, deadline: float) -> Candidate | None:
        """Return a candidate in its simplest form, or `None` if it cannot be shown again."""
        if (alone := self._alone(candidate, [])) is None:
            return None if candidate.kind is Kind.HANG else self._with_earlier_calls(candidate)
        if candidate.kind is Kind.HANG:  # each try would take the whole of its time
            return alone
        alone = self._at_its_making(alone)
        shrunk = self._shrunk(alone, self._comparison.evidence.blame(alone), deadline)
        return self._alone(shrunk, []) or alone

    def can_be_played(self, candidate: Candidate) -> bool:
        """Return whether the old side gets through a candidate's call in its time."""
        [[runs]] = self._play([[candidate.call]], AMPLE_SECONDS)
        return runs is not None and all(LOST not in old.seen for old in runs[0])

    def _at_its_making(self, candidate: Candidate) -> Candidate:
        """If an argument differs as soon as it is made, return the call that makes it instead."""
        for slot, made in candidate.call.arguments.items():
            entry = type(made) is Call and self._comparison.entry_of(made, candidate.entry)
            if not entry:
                continue
            call = replace(made, is_step=False)
            if (runs := self._play([[call]])[0][0]) is None:
                continue
            olds, new = runs
            reached = olds[0].reached | new.reached
            for deviation in deviations(call, [old.seen for old in olds], new.seen):
                inner = replace(candidate, entry=entry, call=call, deviation=deviation)
                inner = replace(inner, reached=reached)
                if isinstance(deviation.kind, Kind) and self._is_cause(inner, candidate, slot):
                    return self._at_its_making(inner)
        return candidate

    def _is_cause(self, inner: Candidate, outer: Candidate, slot: Slot) -> bool:
        """Return whether the call that makes the argument in a slot is the better witness."""
        path = inner.deviation.difference.path
        if inner.kind is Kind.TYPE and not path:
            return True
        if (str(slot), path) == (outer.deviation.root, outer.deviation.difference.path):
            return inner.kind is outer.kind
        if inner.kind in (Kind.SMALL, Kind.HANG):  # each needs an examination of its own
            return False
        blamed = self._comparison.evidence.blame(outer)
        return blamed in inner.reached and inner.promise > outer.promise - _PLAINER

    def _with_earlier_calls(self, candidate: Candidate) -> Candidate | None:
        """Return a candidate with the fewest earlier calls of its batch that it depends on."""
        batch, place = candidate.batch
        found = self._alone(candidate, [made.call for made in batch[:place]]) if place else None
        for _ in range(12):
            if found is None:
                return None
            options = list(itertools.islice(without_stretches(list(found.earlier)), 1, 16))
            played = self._play([[*earlier, candidate.call] for earlier in options])
            for earlier, runs in zip(options, played, strict=True):
                if shorter := self._again(candidate, candidate.call, runs[-1]):
                    found = replace(shorter, earlier=earlier)
                    break
            else:
                break
        return found

    def _shrunk(self, candidate: Candidate, blamed: int | None, deadline: float) -> Candidate:
        """Simplify a call for as long as it differs in the same way, through the same change."""
        variations = CallVariations([candidate.call])
        tried = {text_of(candidate.call)}
        options = self._simpler(candidate, variations)
        while time.monotonic() < deadline:
            fresh = (call for call in options if text_of(call) not in tried)
            if not (calls := list(itertools.islice(fresh, _AT_ONCE))):
                break
            calls = self._within_hints(candidate, calls)
            for call, runs in zip(calls, self._play([calls])[0], strict=True):
                tried.add(text_of(call))
                simpler = self._again(candidate, call, runs)
                if simpler and (blamed is None or blamed in simpler.reached):
                    if call.function != candidate.call.function:
                        entry = self._comparison.entry_of(call, candidate.entry)
                        simpler = replace(simpler, entry=entry or candidate.entry)
                    candidate, options = simpler, self._simpler(simpler, variations)
                    break
        return candidate

    def _within_hints(self, candidate: Candidate, calls: list[Call]) -> list[Call]:
        request = {"name": candidate.entry.name, "recipes": list(map(packed, calls))}
        answers = self._pair.ask("within_hints", {OLD: request})[OLD]
        return list(itertools.compress(calls, answers))

    def _simpler(self, candidate: Candidate, variations: CallVariations) -> Iterator[Call]:
        """Yield simpler calls. An object may differ already when an inner call has made it."""
        for part in walk(list(candidate.call.arguments.values())):
            is_made_here = type(part) is Call and self._comparison.entry_of(part, candidate.entry)
            if is_made_here and candidate.deviation.attribute:
                yield replace(part, is_step=False)
        yield from variations.simpler(candidate.call)

    def is_rounding(self, candidate: Candidate) -> bool:
        """Return whether moving the inputs' last digits moves a float as far as the change does."""
        deviation = candidate.deviation
        old, new = deviation.difference.first, deviation.difference.second
        if not old or not new or "code" not in old:
            return False
        gap = abs(number_of(old) - number_of(new))
        kind = float if float in map(type, walk(candidate.call)) else int
        calls = [candidate.call, *(self._nudged(candidate.call, kind) for _ in range(12))]
        first, *nudged = self._play([calls])[0]
        return first is not None and any(
            gap <= 8 * _moved(deviation, before, after)
            for runs in filter(None, nudged)
            for before, after in ((first[0][0], runs[0][0]), (first[1], runs[1]))
        )

    def _nudged(self, recipe: Recipe, kind: type) -> Recipe:
        """Return a recipe in which each number of a type is off by its last binary digit or two."""
        if isinstance(recipe, int | float) and type(recipe) is kind and abs(recipe) < 1e300:
            return recipe + self._random.randint(-2, 2) * math.ulp(recipe)
        if type(recipe) is Call:
            return replace(recipe, arguments=self._nudged(dict(recipe.arguments), kind))
        if type(recipe) is dict:
            return {key: self._nudged(part, kind) for key, part in recipe.items()}
        if type(recipe) in CONTAINERS:
            return type(recipe)(self._nudged(part, kind) for part in recipe)
        return recipe

    def condition(self, candidate: Candidate) -> str | None:
        """Return a simple statement about the arguments that tells when a call differs."""
        if candidate.earlier or candidate.kind in (Kind.HANG, Kind.GONE, Kind.SIGNATURE):
            return None
        calls = [candidate.call, *self._within_hints(candidate, self._nearby(candidate))]
        names = dict(zip(map(str, itertools.count()), candidate.entry.parameters, strict=False))
        request = {"recipes": list(map(packed, calls)), "names": names}
        features = self._pair.ask("features", {OLD: request})[OLD]
        failing, passing = [], []
        for call, runs, found in zip(calls, self._play([calls])[0], features or (), strict=False):
            if self._again(candidate, call, runs):
                failing.append(found)
            elif runs and runs[0][0].seen == runs[1].seen and "result" in runs[1].seen:
                passing.append(found)
        # Few inputs may differ, as at a boundary. Then the neighbours that agree are the evidence.
        condition = find_condition(failing * 8, passing, recall=1, precision=1)
        if condition is None or not condition.holds(features[0]) or len(passing) < 20:
            return None
        is_supported = len(failing) >= 8 * len(condition.terms) or (
            len(condition.terms) == 1 and condition.terms[0].feature in names.values()
        )
        return str(condition) if is_supported else None

    def _nearby(self, candidate: Candidate) -> list[Call]:
        """Return different calls near a candidate's, and near the others of its batch."""
        batch, _ = candidate.batch
        calls = [made.call for made in self._random.sample(batch, min(len(batch), 30))]
        parents = [call for call in calls if call.function == candidate.call.function]
        constants = [part for part in walk(candidate.call) if type(part) in (int, float, str)]
        variations = CallVariations([candidate.call, *parents], constants)
        nearby = {text_of(call): call for call in (candidate.call, *parents)}
        for _ in range(2 * _NEARBY):
            parent = self._random.choice([candidate.call, self._random.choice([*nearby.values()])])
            call = variations.vary(parent, self._random)
            if len(nearby) < _NEARBY and len(text := text_of(call)) < 1000:
                nearby.setdefault(text, call)
        return list(nearby.values())[1:]


def _moved(deviation: Deviation, before: Outcome, after: Outcome) -> float:
    """Return how far the number at a deviation's place lies apart in two runs of one side."""
    if deviation.root not in before.seen or deviation.root not in after.seen:
        return 0.0
    for found in differences(before.seen[deviation.root], after.seen[deviation.root]):
        sides = [side for side in (found.first, found.second) if side and side["type"] == "float"]
        if found.path == deviation.difference.path and len(sides) == 2:
            return abs(number_of(sides[0]) - number_of(sides[1]))
    return 0.0

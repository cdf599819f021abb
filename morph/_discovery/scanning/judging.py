"""Turn a failed check into a finding: shrink it, weigh it, and say when and where it fails."""

from __future__ import annotations

import functools
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from morph._code.recipes import Call, text_of
from morph._discovery.scanning.causes import blamed_subject, cause_of
from morph._discovery.scanning.checks import Check, Law
from morph._discovery.scanning.claims import Side, false_claim
from morph._discovery.scanning.doubts import Failure
from morph._discovery.scanning.exploring import LawExplorer
from morph._discovery.scanning.state import Tally
from morph._engine.conditions import Condition, confirmed_condition
from morph._engine.coverage import Branch, suspects
from morph._probe.domain import prose
from morph._probe.exploring import Types, types_of
from morph._probe.observing import origin_of
from morph._probe.recipes import evaluated
from morph._process.forks import attempt
from morph._report.findings import Finding
from morph._values.features import Features, features_of

_MOST_CPU_SECONDS = 3
_TRIALS = 400
_REPEATS = 20  # of a shrunk witness, since shrinking tries so many that one fails by chance
_LEAST_PASSES = 5
_LEAST_RESULTS = 12  # different ones, for a conjecture
_RARE = 0.03
# A docstring that speaks of a condition has probably made up its mind about it.
_WORDS = {"is even": r"\beven\b", "is odd": r"\bodd\b", "< 0": "negative", "== 0": "zero|empty"}


def is_suspicious(law: Law, tally: Tally) -> bool:
    """Return whether a law has failed, and has held often enough for that to matter."""
    if not tally.witnesses or (law.is_conjecture and len(tally.results) < _LEAST_RESULTS):
        return False
    share = tally.held / max(tally.held + tally.failed, 1)
    return not law.least_share or (share >= law.least_share and tally.held >= _LEAST_PASSES)


@dataclass(frozen=True)
class _Trial:
    holds: bool
    types: Types
    features: Features
    reached: set[Branch]


class Judge:
    def __init__(self, explorer: LawExplorer, owner: str, tally: Tally, seconds: float) -> None:
        self._explorer, self._owner, self._tally, self._seconds = explorer, owner, tally, seconds

    def _countdown(self) -> Callable[[], bool]:
        """Return a test of whether one of the two long steps has used its half of the time."""
        cpu = time.process_time() + min(self._seconds, _MOST_CPU_SECONDS) / 2
        wall = time.monotonic() + self._seconds / 2
        return lambda: time.process_time() > cpu or time.monotonic() > wall

    def finding(self, check: Check) -> Finding | None:
        law, explorer = check.law, self._explorer
        if not self._fails(check):
            return None
        check = self._shrunk(check)
        outcome = explorer.outcome(check)
        if outcome.holds is not False or not self._fails(check, _REPEATS):
            return None
        trials = list(self._trials(check))
        condition = confirmed_condition([(not trial.holds, trial.features) for trial in trials])
        if law.name == "idempotent" and law.is_conjecture and condition is None:
            return None
        if law.is_conjecture and not self._applies(condition, trials):
            return None
        if law.usual and law.name.startswith("round_trip") and not self._holds_alike(check, trials):
            return None
        lines = suspects(
            [trial.reached for trial in trials if not trial.holds],
            [trial.reached for trial in trials if trial.holds],
        )
        if outcome.error is not None:
            file, line, _ = origin_of(outcome.error)
            if file.startswith(explorer.package.home):
                lines = [(file, line), *lines]
        owner = explorer.package.subjects[self._owner]
        doubts = Failure(explorer, owner, check, outcome, str(condition or "")).doubts()
        confidence = law.weight - sum(amount for _, amount in doubts) + 0.03 * bool(condition)
        blamed = blamed_subject(explorer.package, check, self._owner)
        features = attempt(functools.partial(self._features, check.call), 1)[0]
        is_shown = condition is not None and condition.holds(features or {})
        return Finding(
            subject=blamed.name,
            relation=law.name,
            sentence=law.sentence,
            code=check.program(outcome, dict(explorer.state.refusals.most_common(2))),
            condition=str(condition) if is_shown else None,
            suspects=tuple(dict.fromkeys(lines))[:3],
            confidence=round(confidence, 2),
            doubts=[reason for reason, _ in doubts],
            cause=cause_of(explorer.package, check, outcome.error, blamed),
        )

    def _applies(self, condition: Condition | None, trials: list[_Trial]) -> bool:
        """Return whether a conjecture's failures are rare, or confined to a condition or a line."""
        tally, doc = self._tally, prose(self._explorer.subject)
        if condition is None:
            failing, passing = (
                [
                    {(file, line) for file, _, line in trial.reached}
                    for trial in trials
                    if trial.holds is holds
                ]
                for holds in (False, True)
            )
            special = set.intersection(*failing).difference(*passing) if len(failing) > 4 else None
            return tally.held >= 30 and tally.failed <= _RARE * tally.held * (4 if special else 1)
        return not any(
            part in str(condition) and re.search(word, doc) for part, word in _WORDS.items()
        )

    def _holds_alike(self, check: Check, trials: list[_Trial]) -> bool:
        """Return whether the law may hold for some object that is made of the witness's types."""
        alike = [trial.holds for trial in trials if trial.types == types_of(check.call)]
        is_object = self._explorer.package.subjects[self._owner].is_class
        return not is_object or len(alike) < _LEAST_PASSES or any(alike)

    def _renewed(self, check: Check, call: Call) -> Check | None:
        """Return the check of the same law on another call, if the law applies to that."""
        result = self._explorer.run(call)
        if (self._owner, check.law) not in self._explorer.laws(call, result):
            return None
        return replace(check, call=call, view=result.view)

    def _fails(self, check: Check, repeats: int = 3) -> bool:
        """Return whether a check keeps failing alike, so not by chance, the time or an address."""
        first = self._explorer.outcome(check)
        if first.holds is not False:
            return False
        _kept = [attempt(lambda: evaluated(check.call), 1) for _ in range(3)]  # takes up addresses
        for _ in range(repeats):
            again = self._explorer.outcome(check)
            before, now = (Side("", [run.expected, run.actual]) for run in (first, again))
            claim, error = attempt(functools.partial(false_claim, before, now), 1)
            if again.holds is not False or claim or error:
                return False
        return True

    def _shrunk(self, check: Check) -> Check:
        explorer, is_late = self._explorer, self._countdown()
        was_ordinary = explorer.domain.admits(check.call)
        symptom = explorer.outcome(check).symptom

        def candidates(check: Check) -> Iterator[Check | None]:
            simpler = explorer.calls.variations.simpler
            if check.other is not None:
                yield from (replace(check, other=call) for call in simpler(check.other))
                # Two objects often have to stay alike, so they shrink together too.
                for call, other in zip(simpler(check.call), simpler(check.other), strict=False):
                    yield self._renewed(replace(check, other=other), call)
            for call in simpler(check.call):
                if explorer.domain.admits(call) or not was_ordinary:
                    yield self._renewed(check, call)

        while True:
            for candidate in candidates(check):
                if is_late():
                    return check
                if (
                    candidate
                    and self._fails(candidate)
                    and explorer.outcome(candidate).symptom == symptom
                ):
                    check = candidate
                    break
            else:
                return check

    def _trials(self, witness: Check) -> Iterator[_Trial]:
        """Yield fresh trials, some near the witness and some near the other calls."""
        explorer, is_late = self._explorer, self._countdown()
        seen: set[str] = set()
        failing = [witness.call]
        is_crash = witness.law.family.startswith("crash")
        for _ in range(3 * _TRIALS):
            if is_late() or len(seen) >= _TRIALS:
                return
            state = explorer.state
            parents = explorer.random.choice((failing, state.examples, state.corpus)) or failing
            call = explorer.calls.varied(replace(explorer.random.choice(parents), is_step=False))
            call = replace(call, is_step=witness.call.is_step)
            if (text := text_of(call)) in seen:
                continue
            check = self._renewed(witness, call)
            if check is None and is_crash and (result := explorer.run(call)).error is None:
                check = replace(witness, call=call, view=result.view)
            if check is not None:
                check = replace(check, other=check.other and explorer.calls.partner(call))
                with explorer.tracer.tracing() as reached:
                    outcome = explorer.outcome(check)
                if outcome.holds is not None:
                    seen.add(text)
                    holds = outcome.holds or (is_crash and outcome.error is None)
                    failing += [call] * (not holds)
                    features = attempt(functools.partial(self._features, call), 1)[0]
                    yield _Trial(holds, types_of(call), features or {}, reached)

    def _features(self, call: Call) -> Features:
        subject = self._explorer.subject
        inputs = {
            parameter.name: parameter.default
            for parameter in subject.parameters.values()
            if parameter.default is not parameter.empty
        }
        inputs |= {subject.name_of(slot): evaluated(term) for slot, term in call.arguments.items()}
        return features_of(inputs)

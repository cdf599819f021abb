"""Tell a fault that shows often from a relation that does not apply."""

from __future__ import annotations

from collections.abc import Sized

import attrs

from morph._core.results import Trial, Verdict
from morph._engine.conditions import Condition, confirmed_condition
from morph._values.describe import describe
from morph._values.features import Features, features_of

_TRIALS = 300
_LEAST_RESULTS = 12
# Correct code seldom obeys one of these for some data and not for other data.
_SYMMETRIES = ("permute", "reverse", "negate", "shift", "scale", "swap", "weights")


@attrs.define
class Pattern:
    """The first trials of a catalogue relation, to see whether its failures follow a rule."""

    relation: str
    _trials: list[tuple[bool, Features]] = attrs.field(factory=list)
    # The outputs of the passes on data that was too varied to pass by luck.
    _results: set[str] = attrs.field(factory=set)

    def add(self, trial: Trial) -> None:
        if self.wants_more():
            source = trial.runs[0]
            self._trials.append((not trial.holds, features_of(source.inputs)))
            lists = (value for value in source.inputs.values() if isinstance(value, Sized))
            if trial.holds and any(len(items) > 2 for items in lists):
                self._results.add(describe(source.output, 100))

    def wants_more(self) -> bool:
        # Hypothesis starts with small and like cases, so the first hundred trials say little.
        is_promising = len(self._results) >= (len(self._trials) - 100) / 20
        return (
            self.relation.startswith(_SYMMETRIES) and is_promising and len(self._trials) < _TRIALS
        )

    def condition(self) -> Condition | None:
        """Return the one statement outside of which the relation holds, if there is one."""
        passes = sum(not failed for failed, _ in self._trials)
        if len(self._results) < _LEAST_RESULTS or passes < len(self._trials) / 4:
            return None
        found = confirmed_condition(self._trials)
        return found if found and len(found.terms) == 1 else None


def with_condition(verdict: Verdict, condition: Condition | None) -> Verdict:
    """Return a verdict that states a condition, if that is true of the witness that it shows."""
    witness = verdict.witness
    if condition is None or witness is None:
        return verdict
    is_true = condition.holds(features_of(witness.runs[0].inputs))
    return attrs.evolve(verdict, condition=str(condition)) if is_true else verdict

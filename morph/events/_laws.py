"""Compare outcomes, and check a law on a system by putting its steps between checkpoints."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import Case, Comparison, Relation, Run, Trial, UsageError, comparators
from morph.events._outcome import Outcome
from morph.events._steps import Pause, checkpoint, stimulus, wait
from morph.extend import HOLDS, Asking, Comparator, Policy, Skip, as_comparison, extra
from morph.extend.options import comparator
from morph.extend.text import describe
from morph.extend.values import are_equal, copied
from morph.scripts import Law, Step

View = Callable[[Any], Any]
PICK = st.integers(0, 23)  # which of a script's candidates, counted round and round
# The next stimulus comes at once, after the work on the last, or while that is in flight.
GAPS = st.sampled_from([[], [checkpoint()], [wait()], [wait(), wait()]])
# These are no identifiers, so that they cannot clash with a law's own parameters.
_PLACE, _GAP = "place in script", "gap between parts"


def spliced(
    law: Law,
    relation: Relation,
    stimuli: Mapping[str, Sequence[Any]],
    read: Callable[[Any], list[Step]],
) -> Relation:
    """Return the relation that checks a law. `read` turns a user's steps into a system's."""

    def follow(source: Run, /, **drawn: Any) -> Asking[list[Case]]:
        script = list(source["script"])
        at = drawn[_PLACE] % (len(script) + 1)
        if law.when is not None:
            (before,) = yield [extra(source.but(script=script[:at]))]
            if not law.applies(before.output.state, drawn):
                raise Skip("`when` was false")
        parts = [_one_by_one(read(part)) for part in law.parts(drawn)]
        # Later stimuli can bring out a hidden difference, which a view is meant to leave out.
        rest = [step for step in script[at:] if law.view is None and not isinstance(step, Pause)]
        return [
            source.but(script=[*script[:at], checkpoint(), *way, checkpoint(), *_one_by_one(rest)])
            for way in law.ways(parts, between=drawn.get(_GAP, ()))
        ]

    draw: dict[str, Any] = {_PLACE: PICK}
    draw |= {key: stimulus(name, stimuli[name]) for key, name in law.operations.items()}
    if law.kind != "equivalent":
        draw[_GAP] = GAPS
    return relation.but(
        follow=follow,
        expect=Alike.of(law.kind, law.view, law.by, ()),
        draw=draw | dict(relation.draw or {}),
        policies=[*relation.policies, Activity(), ViewWatch(law.view)],
    )


def _one_by_one(steps: list[Step]) -> list[Step]:
    """Put a checkpoint between each two stimuli, unless the steps have pauses of their own."""
    if any(isinstance(step, Pause) for step in steps):
        return steps
    return [paced for step in steps for paced in (checkpoint(), step)][1:]


@attrs.frozen
class Alike:
    """The last two outcomes match. A system without a view is judged by its counts."""

    view: View | None
    by: Comparator
    calls: tuple[str, ...]

    @classmethod
    def of(cls, owner: str, view: Any, by: Any, calls: Sequence[str]) -> Alike:
        if isinstance(calls, str) or not (view is None or callable(view)):
            raise UsageError(f"{owner}() takes a function as view=, and a list of names as calls=.")
        return cls(view, comparator(owner, by) or comparators.close(), tuple(calls))

    def __call__(self, *runs: Run) -> Comparison:
        first: Outcome = runs[-2].output
        second: Outcome = runs[-1].output
        has_state = first.state is not None or second.state is not None
        for name in self.calls or (() if has_state else first.counts):
            result = as_comparison(self.by(first.count(name), second.count(name)), "`by`")
            if not result:
                return attrs.evolve(result, explanation=f"calls of {name}: {result.explanation}")
        if not has_state:
            return HOLDS
        by = self.by if self.view is None else comparators.through(self.view, self.by)
        result = as_comparison(by(first.state, second.state), "`by`")
        lead = "the states of the two follow-ups differ" if len(runs) > 2 else "the states differ"
        return result or attrs.evolve(result, explanation=f"{lead}: {result.explanation}")


class Activity(Policy):
    """Makes a verdict vacuous if nothing ever happened in the system."""

    needs_subject = True

    def tally(self) -> _Activity:
        return _Activity()


class _Activity:
    """Outcomes that never vary say nothing: the stimuli or the view miss the system."""

    def __init__(self) -> None:
        self._first: list[Any] = []
        self._has_varied = False

    def add(self, trial: Trial) -> None:
        for run in () if self._has_varied else trial.runs:
            if run.error is not None or run.output.calls:
                self._has_varied = True
            else:
                self._first = self._first or [run.output.before]
                self._has_varied |= not comparators.equal()(self._first[0], run.output.state)

    def conclude(self) -> Comparison:
        if not self._has_varied:
            raise Skip(
                f"the view was always {describe(self._first[0], 80)} and no counted function "
                "was called. Does the factory start the system?"
            )
        return HOLDS


@attrs.frozen
class ViewWatch(Policy):
    """Remarks if a relation's own view gave one value for all states."""

    view: View | None

    def tally(self) -> _ViewTally | None:
        return None if self.view is None else _ViewTally(self.view)


class _ViewTally:
    def __init__(self, view: View) -> None:
        self._view = view
        self._first: list[Any] = []
        self._has_varied = False

    def add(self, trial: Trial) -> None:
        state = trial.runs[-1].output.state if trial.holds else None
        if not self._has_varied and state is not None:
            seen = self._view(copied(state))
            self._first = self._first or [seen]
            self._has_varied = not are_equal(self._first[0], seen)

    def conclude(self) -> Comparison:
        if self._has_varied or not self._first:
            return HOLDS
        return Comparison(True, remarks=[f"view= always gave {describe(self._first[0], 80)}."])

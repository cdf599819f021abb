"""Explore one side near the change, and record each call for the other side to play."""

from __future__ import annotations

import functools
import inspect
import itertools
import json
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from morph._code.recipes import Call, text_of
from morph._diff.boundaries import Boundaries
from morph._diff.kinds import is_accident
from morph._diff.playing import Player
from morph._diff.trials import LOST, UNMADE, Seen, Trial, packed, trial_of
from morph._engine.coverage import Tracer
from morph._probe.calls import Calls
from morph._probe.exploring import Explorer, Result, Types, types_of
from morph._probe.mutations import Mutations
from morph._probe.pool import Pool
from morph._probe.recipes import evaluated, is_guess
from morph._probe.state import State
from morph._probe.stock import ANYTHING, FUNCTIONS
from morph._probe.subjects import Package, Subject
from morph._process.forks import attempt
from morph._values.describe import describe
from morph._values.kinds import state as attributes_of

_MOST_NEAR = 60
_MOST_VARIETY = 16
_MOST_RESHAPED = 12
_MOST_NEIGHBOURS = 60
_MOST_RECORDED = 4 * 10**6  # characters of observations in one slice


class Record(NamedTuple):
    """One call that a side made."""

    trial: Trial
    seen: str  # as JSON
    reached: list[int]  # the numbers of the changes
    recipe: str  # `packed`
    # From 0 for an example to 1 for a type that neither an example nor a hint supports.
    oddness: float
    subject: str  # its name


@dataclass
class DiffState(State):
    records: list[Record] = field(default_factory=list)  # of the last slice
    # A call for each set of changes that some call has reached.
    near: dict[frozenset[int], Call] = field(default_factory=dict)
    # A call that returned for each combination of types.
    variety: dict[Types, Call] = field(default_factory=dict)
    aimed_at: set[object] = field(default_factory=set)  # constants
    # The calls whose every neighbour has been planned, and the neighbours that are still to come.
    reshaped: set[str] = field(default_factory=set)
    neighbours: list[Call] = field(default_factory=list)
    at_boundaries: list[Call] = field(default_factory=list)  # still to come
    solved: int = 0  # calls from which boundaries were sought


class DiffExplorer(Explorer[DiffState]):
    """Aims calls at the changes, with their `constants`.

    uses_of: gives known calls of the methods of a class, each with its method's name.
    """

    def __init__(
        self,
        subject: Subject,
        package: Package,
        pool: Pool,
        state: DiffState,
        seed: str,
        player: Player,
        constants: Sequence[object],
        uses_of: Callable[[type], list[tuple[str, Call]]],
    ) -> None:
        self._player, self._constants = player, constants
        self._uses_of = functools.cache(uses_of)
        self._recorded_size = self._lost = 0
        self.seconds_to_guess = 0.05 if not state.slices else 0.2
        self._last: tuple[Trial, Seen] | None = None
        super().__init__(subject, package, pool, state, seed)
        self.tracer = Tracer(package.home, *player.changes)

    def prepare(self) -> None:
        super().prepare()
        short = [value for value in self._constants if len(str(value)) <= 20]
        self.calls = Calls(self.guesser, self.state, self.random, short)
        self._mutations = Mutations(self.calls, self.guesser, self._constants)

    def next_call(self) -> tuple[Call, bool]:
        for _ in range(10):
            call = self._next_call()
            if self.calls.is_within_limits(call) and self.guesser.is_within_hints(call):
                return call, False
        return self.state.examples[0], False

    def _next_call(self) -> Call:
        state, random = self.state, self.random
        if unaimed := [value for value in self._constants if value not in state.aimed_at]:
            state.aimed_at.update(unaimed)
            starts = [*state.examples[:1], *list(state.near.values())[-1:]]
            mutations = Mutations(self.calls, self.guesser, unaimed)
            aimed = [call for start in dict.fromkeys(starts) for call in mutations.aimed(start)]
            state.corners = random.sample(state.corners + aimed, len(state.corners + aimed))
        if random.random() < 0.5 and (at_boundary := self._next_at_boundary()):
            return at_boundary
        if random.random() < 0.3 and (neighbour := self._next_neighbour()):
            return neighbour
        luck = random.random()
        if luck < 0.4 or (state.corners and luck < 0.7):
            return super().next_call()[0]
        parents = list(state.near.values()) if random.random() < 0.6 else []
        call = random.choice(parents or [*state.examples, *state.corpus, *state.variety.values()])
        for _ in range(random.choice((1, 1, 2, 2, 3))):
            if random.random() < 0.6:
                call = self._mutations.mutated(call)
            else:
                call = self.calls.varied(call)
        return call

    def _next_at_boundary(self) -> Call | None:
        """Return a call that meets a comparison in changed code at its boundary, now and then."""
        state = self.state
        if not state.at_boundaries and self.random.random() < max(0.5**state.solved, 0.03):
            state.solved += 1
            parents = [*state.near.values(), *state.corpus[-5:], *state.examples[:1]]
            boundaries = Boundaries(
                self._player.comparisons,
                lambda call: self._player.run(trial_of(call, False), state.patience),
                self.random,
            )
            state.at_boundaries = list(boundaries.near(self.random.choice(parents)))
        return state.at_boundaries.pop() if state.at_boundaries else None

    def _next_neighbour(self) -> Call | None:
        """Go through all neighbours of the best calls, since chance seldom hits each one."""
        state = self.state
        if not state.neighbours and len(state.reshaped) < _MOST_RESHAPED:
            parents = [*state.near.values(), *state.examples[:4], *state.variety.values()]
            fresh = [call for call in parents if text_of(call) not in state.reshaped]
            if parent := min(fresh, key=is_guess, default=None):
                state.reshaped.add(text_of(parent))
                found = list(itertools.islice(self._mutations.reshaped(parent), 300))
                state.neighbours = self.random.sample(found, min(len(found), _MOST_NEIGHBOURS))
        return state.neighbours.pop() if state.neighbours else None

    def result_of(self, call: Call, seconds: float) -> Result:
        if call.is_step:  # the trial before it has seen the object already
            return super().result_of(call, seconds)
        state = self.state
        is_watchful = state.is_mutator or not state.slices or self.random.random() < 0.4
        trial = trial_of(call, watches_objects=is_watchful)
        seen, value, error = self._player.run(trial, 3 * seconds)
        self._last = trial, seen
        return Result(value, error=error)

    def run(self, call: Call, seconds: float | None = None, subject: str = "") -> Result:
        """Make and record a call, of this subject unless another is named."""
        self._last = None
        result = super().run(call, seconds)
        if self._last is None:
            return result
        state, (trial, seen) = self.state, self._last
        reached = self._player.changes_in(result.reached)
        text = json.dumps(seen)
        if self._is_worth_playing(call, seen, reached):
            self._recorded_size += len(text)
            oddness, subject = self._oddness(call), subject or self.subject.name
            state.records.append(Record(trial, text, reached, packed(call), oddness, subject))
        if call.function == self.subject.function:
            if reached and len(state.near) < _MOST_NEAR:
                state.near.setdefault(frozenset(reached), call)
            if result.error is None and len(state.variety) < _MOST_VARIETY:
                state.variety.setdefault(types_of(call), call)
        # A new kind of result counts as a branch. In compiled code there are no others.
        outcome = seen.get("result", {})
        has_nan = "float('nan')" in text
        result.reached.add((outcome.get("type", ""), _size_class(result.value), has_nan))
        return result

    def _is_worth_playing(self, call: Call, seen: Seen, reached: list[int]) -> bool:
        """Return whether the other side should spend its time on a call."""
        if self._recorded_size > _MOST_RECORDED:
            return False
        if LOST in seen:
            self._lost += 1
            return self._lost == 1
        raised = seen.get("result", seen.get(UNMADE, {})).get("raised")
        if raised and is_accident(raised) and is_guess(call):
            # Most guesses have a wrong type. If it is right there, that side will make the call.
            return bool(self.state.examples) and self.random.random() < 0.3
        is_off_course = self.state.near and not reached
        return not is_off_course or self.random.random() < 0.3

    def merit(self, call: Call, result: Result) -> int:
        """Prefer a guess that makes something with content to one that makes something empty."""
        return super().merit(call, result) + _size_class(result.value)

    def _oddness(self, call: Call) -> float:
        state = self.state
        if call in state.given:
            return 0.0
        oddness = 0.1 if self.domain.admits(call) else 0.25
        if not is_guess(call):
            return oddness
        has_only_guesses = not state.examples or is_guess(state.examples[0])
        return oddness + 0.3 if has_only_guesses else 1.0

    def is_step(self, call: Call, result: Result) -> bool:
        state = self.state
        if not state.is_mutator and state.slices < 3 and len(state.records) < 12:
            step = replace(call, is_step=True)

            def is_changed() -> bool:
                before, after = evaluated(call.arguments[0]), evaluated(step)
                return describe(attributes_of(before)) != describe(attributes_of(after))

            state.is_mutator = bool(attempt(is_changed, state.patience)[0])
        return (state.is_mutator or super().is_step(call, result)) and self.random.random() < 0.3

    def examine(self, call: Call, result: Result, is_fair: bool) -> None:
        """Use what a call returned, and now and then repeat a call."""
        if call.is_step:
            return
        if self.random.random() < 0.03:  # state can outlive a call
            self.run(call)
        is_new = self.state.idle == 0
        if self._player.changes_in(result.reached) and (is_new or self.random.random() < 0.1):
            self._call_methods(call, type(result.value))
        for depth in range(2):  # a decorator gives a function in turn
            if not inspect.isroutine(result.value) and type(result.value) is not functools.partial:
                return
            call = self._call_of_function(call, may_decorate=depth == 0)
            result = self.run(call)

    def _call_methods(self, making: Call, kind: type) -> None:
        """Call some methods of an object that changed code made, since only they may show it."""
        uses = self._uses_of(kind) if self.package.defines(kind) else []
        for method, use in self.random.choices(uses, k=3) if uses else ():
            call = use.but(0, making)
            if self.random.random() < 0.5:
                call = self.calls.colliding(call)
            self.run(call, subject=method)

    def _call_of_function(self, function: Call, may_decorate: bool) -> Call:
        """Return a call, with guessed arguments, of the function that another call returns."""
        random = self.random
        if may_decorate and random.random() < 0.4:
            values = [random.choice(FUNCTIONS)]
        else:
            values = random.choices(ANYTHING[:8], k=random.choice((0, 1, 1, 1, 2)))
        guessed = frozenset(range(1, 1 + len(values)))
        call = Call("__call__", dict(enumerate([function, *values])), guessed=guessed)
        if random.random() < 0.3:  # it may remember its first call
            return call.but(0, replace(call, is_step=True))
        return call


def _size_class(value: object) -> int:
    """Return 0 for a value with no items, and 1, 2 or 3 for one with one, a few or many."""
    size, _ = attempt(lambda: len(value), 0.05) if isinstance(value, Sized) else (0, None)
    return sum((size or 0) > limit for limit in (0, 1, 12))

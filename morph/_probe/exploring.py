"""Spend a slice of time on one subject: find calls, vary them, and keep those that go further."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator, Sized
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, Generic, TypeVar

from morph._code.recipes import Call, Code, Slot, text_of
from morph._engine.coverage import Branch, Tracer
from morph._probe.calls import Calls
from morph._probe.domain import Domain
from morph._probe.files import file_argument, possible_files
from morph._probe.guessing import Guesser
from morph._probe.observing import MOST_ITEMS, origin_of
from morph._probe.pool import Pool
from morph._probe.recipes import evaluated, kind_of
from morph._probe.state import State
from morph._probe.subjects import Package, Subject
from morph._process.forks import Guard, TimeIsUp, attempt

_MOST_CORPUS = 150
_MOST_GUESSES = 250

StateT = TypeVar("StateT", bound=State)


@dataclass(frozen=True)
class Result:
    """What one call gave or raised, and the branches that it reached."""

    value: Any = None
    # Code that reads a lazy result, with `{}` for it.
    view: str = "{}"
    error: BaseException | None = None
    reached: set[Branch] = field(default_factory=set)


class Explorer(Generic[StateT]):
    """Makes calls of one subject. A tool's subclass adds its oracle in `examine`."""

    # How long past the end of its slice a subject may still look for its first calls.
    seconds_to_guess = 0.2

    def __init__(
        self, subject: Subject, package: Package, pool: Pool, state: StateT, seed: str
    ) -> None:
        self.subject, self.package, self.pool, self.state = subject, package, pool, state
        self.random = Random(f"{seed} {subject.name} {state.slices}")
        self.tracer = Tracer(package.home)
        self.guesser = Guesser(subject, package, pool, state.trusts_names)
        self.prepare()

    def prepare(self) -> None:
        """Work out all that follows from the subject's examples. This runs when they change."""
        self.calls = Calls(self.guesser, self.state, self.random)
        self.domain = Domain(self.subject, self.state.examples)

    def examine(self, call: Call, result: Result, is_fair: bool) -> None:
        """Judge a call. It is fair if it is near an example, and not one that coverage drew to."""

    def examine_refusal(self, call: Call, error: BaseException) -> None:
        """Look at a first call that raised, and so will be no example."""
        self.state.problem = "no input was found that it accepts"

    def explore(self, calls: int, seconds: float) -> StateT:
        """Try so many calls, or as many as there is time for."""
        state, deadline = self.state, time.monotonic() + seconds
        state.offers = Pool()
        if not state.examples:
            self._find_files()
            self._find_examples(deadline)
            if state.examples and not state.is_stopped:
                self.start()
        for _ in range(calls if state.examples else 0):
            if state.is_stopped or time.monotonic() > deadline:
                break
            self.try_call(*self.next_call())
        state.slices += 1
        return state

    def next_call(self) -> tuple[Call, bool]:
        """Return the call to try next, and whether it is fair."""
        state = self.state
        if state.corners and self.random.random() < 0.6:
            return state.corners.pop(0), False
        if self.random.random() < 0.6:
            return self.calls.varied(self.random.choice(state.examples + state.openers)), True
        return self.calls.varied(self.random.choice(state.corpus)), False

    def _find_files(self) -> None:
        """Note the arguments whose files the subject opens, and move its writing to scratch."""
        state = self.state
        slots = [slot for slot in possible_files(self.guesser) if slot not in state.files]
        for slot in slots if not state.level else ():
            calls, options = state.given[:2], self.calls.required_values()
            if all(values for values, _ in options.values()):
                calls += [self.calls.guess(options, number) for number in range(6)]
            if found := file_argument(self.guesser, slot, calls):
                state.files[slot] = found
                if found.is_written:
                    state.given = [call.but(slot, found.paths[0]) for call in state.given]
                self.prepare()

    def _find_examples(self, deadline: float) -> None:
        """Find the first calls that the subject accepts."""
        state = self.state
        # After a slice that was lost, other examples get their turn.
        given = state.given[state.level % max(len(state.given), 1) :: state.level + 1]
        for at, call in enumerate(given):
            if len(state.examples) > 5 and time.monotonic() > deadline:
                state.corners += given[at:]
                break
            if self._run_candidate(call).error is None:
                state.examples.append(call)
        for call in state.examples:
            for slot, recipe in call.arguments.items():
                state.offers.arguments.put(self.subject.name_of(slot), recipe)
        deadline += self.seconds_to_guess
        if len(state.examples) < 3:
            state.examples += self._guessed(deadline)
        if not state.examples and state.trusts_names and time.monotonic() < deadline:
            state.trusts_names = False
            self.guesser = replace(self.guesser, trusts_names=False)
            self.prepare()
            state.examples += self._guessed(deadline)

    def start(self) -> None:
        """Try the first examples, and plan the calls at their edges."""
        state = self.state
        self.prepare()
        for call in state.examples[:3]:
            self.try_call(call, is_fair=True)
        state.corpus = list(dict.fromkeys([state.examples[0], *state.corpus]))
        for call in state.examples[:3]:
            state.corners += self.calls.corners(call)
        state.corners += state.examples[3:]

    def _run_candidate(self, call: Call) -> Result:
        """Run a call that may become an example, and learn how long the subject takes."""
        state = self.state
        if state.is_stopped or state.level > 8:
            return Result(error=TimeIsUp())
        began = time.process_time()
        result = self.run(call, 0.5 if state.level == 0 else None)
        if result.error is None:
            if not state.reached:
                state.reached |= result.reached
                state.remembers = self.run(call).reached != result.reached
            state.patience = max(state.patience, min(2 * (time.process_time() - began), 0.5))
        elif not state.is_stopped:
            self.examine_refusal(call, result.error)
        return result

    def _guessed(self, deadline: float) -> list[Call]:
        """Return the calls that get furthest, of many made from hints and from guesses."""
        options = self.calls.required_values()
        if not all(values for values, _ in options.values()):
            self.state.problem = "an object that it needs could not be made"
            return []
        is_blind = any(is_blind for _, is_blind in options.values())
        if is_blind and self.state.examples:
            return []
        accepted: dict[str, tuple[Call, Result]] = {}
        furthest, most_branches = None, 0
        for number in range(_MOST_GUESSES):
            has_enough = len(accepted) >= 8 or (accepted and number >= _MOST_GUESSES // 4)
            if time.monotonic() > deadline or (has_enough and not is_blind):
                break
            call = self.calls.guess(options, number)
            if not accepted and furthest and number > 40 and number % 3 == 0:
                call = self.calls.varied(furthest)  # it may be refused for one detail
            elif not accepted and self.subject.is_method and number % 3 == 1:
                call = self.calls.colliding(call)  # as a method that removes an item needs
            if (text := text_of(call)) not in accepted:
                if (result := self._run_candidate(call)).error is None:
                    accepted[text] = call, result
                elif len(result.reached) >= most_branches:
                    furthest, most_branches = call, len(result.reached)
        if is_blind and accepted:
            return self._of_likeliest_types(list(accepted.values()))
        return [call for call, _ in accepted.values()]

    def _of_likeliest_types(self, accepted: list[tuple[Call, Result]]) -> list[Call]:
        """Return the calls whose types reach the most code. Many slip through untyped code."""
        own = [(call, self._without_making(call, result)) for call, result in accepted]
        own.sort(key=lambda pair: -_line_count(pair[1]))
        rivals: dict[Types, tuple[Call, Result]] = {}
        for call, result in own:
            rivals.setdefault(types_of(call), (call, result))
        best = max(list(rivals)[:6], key=lambda types: self.merit(*rivals[types]))
        return [call for call, _ in accepted if types_of(call) == best][:8]

    def _without_making(self, call: Call, result: Result) -> Result:
        """Leave out the code that only making the arguments reached."""
        made = [recipe for recipe in call.arguments.values() if type(recipe) is Call]
        with self.tracer.tracing() as reached:
            attempt(lambda: evaluated(made) if made else None, self.state.patience)
        return replace(result, reached=result.reached - reached)

    def merit(self, call: Call, result: Result) -> int:
        """Return how likely it is that a guessed call has the types that the subject means."""
        return _line_count(result)

    def run(self, call: Call, seconds: float | None = None) -> Result:
        """Make a call within its time, and note if it was stopped or slow."""
        Guard.attempt = None
        with self.tracer.tracing() as reached:
            result = self.result_of(call, seconds or self.state.patience)
        if Guard.attempt is not None:
            self.state.is_stopped, self.state.problem = True, f"it tried to {Guard.attempt}"
            result = replace(result, error=result.error or PermissionError())
        if isinstance(result.error, TimeIsUp | MemoryError):
            self.state.level += 1
        return replace(result, reached=reached)

    def result_of(self, call: Call, seconds: float) -> Result:
        """Evaluate a call, and read what it returns."""
        view = "{}"

        def returned() -> Result:
            nonlocal view
            if isinstance(value := evaluated(call), Iterator):  # it may raise only when it is read
                view = f"list(itertools.islice({{}}, {MOST_ITEMS}))"
            return Result(*read(value))

        result, error = attempt(returned, seconds)
        return result or Result(None, view, error)

    def try_call(self, call: Call, is_fair: bool) -> None:
        """Make a call, keep it if it reached something new, and have it examined."""
        state, result = self.state, self.run(call)
        is_new = not result.reached <= state.reached and not isinstance(result.error, TimeIsUp)
        if result.error is None and len(state.accepted) < 20:
            is_new |= types_of(call) not in state.accepted
        state.idle = 0 if is_new else state.idle + 1
        state.reached |= result.reached
        if is_new and len(state.corpus) < _MOST_CORPUS and not call.is_step:
            state.corpus.append(call)
        if result.error is None:
            state.returned += is_fair
            state.accepted.add(types_of(call))
            self._offer(call, result.value, is_new)
        elif isinstance(result.error, Exception):
            state.refused += origin_of(result.error)[2]
        self.examine(call, result, is_fair)
        is_done = self.subject.is_method and result.error is None and not call.is_step
        if is_done and self.is_step(call, result):
            state.is_mutator = True
            self.try_call(replace(call, is_step=True), is_fair)

    def is_step(self, call: Call, result: Result) -> bool:
        """Return whether a method's call may have changed its object, which is then tried too."""
        return result.value is None or self.subject.short_name.startswith("pop")

    def _offer(self, call: Call, value: object, is_new: bool) -> None:
        """Let other subjects try what came out."""
        results = self.state.offers.results
        is_first = call in self.state.examples
        is_early_step = call.is_step and len(results.at(type(value).__name__)) < 3
        is_wanted = is_new or is_first or is_early_step or self.random.random() < 0.03
        if not is_wanted or len(text_of(call)) > 400:
            return
        if type(value) is str and 0 < len(value) < 100 and is_first:
            results.put("str", value)
        for kind in filter(self.package.defines, type(value).__mro__):
            if self.domain.admits(call):
                results.put(kind.__name__, call)


Types = tuple[tuple[Slot, Code | str], ...]


def types_of(call: Call) -> Types:
    """Return the type of each argument of a call."""
    return tuple((slot, kind_of(recipe)) for slot, recipe in call.arguments.items())


def _line_count(result: Result) -> int:
    return len({line for _, _, line in result.reached})


def read(result: Any) -> tuple[Any, str]:
    """Return a result with its iterators read, and code that reads it so, with `{}` for it."""
    if isinstance(result, Iterator) and not isinstance(result, Sized):
        items, is_nested = [], False
        for item in itertools.islice(result, MOST_ITEMS):
            if isinstance(item, Iterator):
                item, is_nested = list(itertools.islice(item, MOST_ITEMS)), True
            items.append(item)
        whole = "itertools.islice({}, 20)" if len(items) == MOST_ITEMS else "{}"
        return items, f"[list(part) for part in {whole}]" if is_nested else f"list({whole})"
    is_sequence = type(result) in (list, tuple) and result
    if is_sequence and all(isinstance(part, Iterator) for part in result):
        parts = [list(itertools.islice(part, MOST_ITEMS)) for part in result]
        if any(len(part) == MOST_ITEMS for part in parts):
            return parts, "[list(itertools.islice(part, 20)) for part in {}]"
        return parts, "[list(part) for part in {}]"
    return result, "{}"

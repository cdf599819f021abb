"""Spend a slice of time on one subject: find calls, vary them, and put laws to the test."""

from __future__ import annotations

import functools
import time
from collections import defaultdict
from collections.abc import Iterator
from random import Random
from typing import Any

import attrs

from morph._discovery.scanning.checks import Check, Law, Outcome, evaluated, origin_of, read
from morph._discovery.scanning.crashes import crash, is_misspelt
from morph._discovery.scanning.function_laws import FunctionLaws
from morph._discovery.scanning.inverses import readers_of
from morph._discovery.scanning.object_laws import ObjectLaws
from morph._discovery.scanning.running import MOST_ITEMS
from morph._discovery.scanning.state import State
from morph._engine.coverage import Branch, Tracer
from morph._probe.calls import Calls
from morph._probe.domain import Domain
from morph._probe.guessing import Guesser, Pool
from morph._probe.recipes import (
    Call,
    kind_of,
    text_of,
)
from morph._probe.subjects import Package, Subject
from morph._process.forks import Guard, TimeIsUp, attempt
from morph._values.describe import describe

_MOST_CORPUS = 150
_MOST_OPENERS = 6
_MOST_GUESSES = 250
_CHECKS_PER_OBJECT = 12
_HOPELESS = 15  # trials without a pass, after which a law that must usually hold is dropped


@attrs.frozen
class Result:
    value: Any = None
    view: str = "{}"
    error: BaseException | None = None
    reached: set[Branch] = attrs.field(factory=set)


class Explorer:
    def __init__(
        self, subject: Subject, package: Package, pool: Pool, state: State, seed: str
    ) -> None:
        self.subject, self.package, self.pool, self.state = subject, package, pool, state
        self.random = Random(f"{seed} {subject.name} {state.slices}")
        self.tracer = Tracer(package.home)
        self._guesser = Guesser(subject, package, pool, state.trusts_names)
        self._object_laws = functools.cache(lambda kind: ObjectLaws(kind, package))
        self._prepare()

    def _prepare(self) -> None:
        state = self.state
        self.calls = Calls(self._guesser, state, self.random)
        self.domain = Domain(self.subject, state.examples)
        readers = [self.package.subjects[name] for name in state.readers]
        self._laws = FunctionLaws(self._guesser, readers, self.domain)

    def explore(self, calls: int, seconds: float) -> State:
        """Try so many calls, or as many as there is time for."""
        state, deadline = self.state, time.monotonic() + seconds
        state.offers = Pool()
        if not state.examples:
            self._start(deadline)
        for _ in range(calls if state.examples else 0):
            if state.is_stopped or time.monotonic() > deadline:
                break
            if state.corners and self.random.random() < 0.6:
                self._try(state.corners.pop(0), is_fair=False)
                continue
            is_fair = self.random.random() < 0.6
            parent = self.random.choice(state.examples + state.openers if is_fair else state.corpus)
            self._try(self.calls.varied(parent), is_fair)
        state.slices += 1
        return state

    def _start(self, deadline: float) -> None:
        """Find the first calls that the subject accepts."""
        state = self.state
        # After a slice that was lost, other examples get their turn.
        given = state.given[state.level % max(len(state.given), 1) :: state.level + 1]
        for call in given:
            if len(state.examples) > 5 and time.monotonic() > deadline:
                break
            if self._accepts(call).error is None:
                state.examples.append(call)
        for call in state.examples:
            for slot, term in call.arguments.items():
                state.offers.arguments.put(self.subject.name_of(slot), term)
        if len(state.examples) < 3:
            state.examples += self._guessed(deadline + 0.2)
        if not state.examples and state.trusts_names and time.monotonic() < deadline + 0.2:
            state.trusts_names = False
            self._guesser = attrs.evolve(self._guesser, trusts_names=False)
            self._prepare()
            state.examples += self._guessed(deadline + 0.2)
        if state.examples and not state.is_stopped:
            state.readers = readers_of(self.subject, self.package, state.examples)
            self._prepare()
            for call in state.examples[:3]:
                self._try(call, is_fair=True)
            state.corpus = list(dict.fromkeys([state.examples[0], *state.corpus]))
            state.corners = [one for call in state.examples[:3] for one in self.calls.corners(call)]
            state.corners += state.examples[3:]

    def _accepts(self, call: Call) -> Result:
        if self.state.is_stopped or self.state.level > 8:
            return Result(error=TimeIsUp())
        began = time.process_time()
        result = self.run(call, 0.5 if self.state.level == 0 else None)
        if result.error is None:
            if not self.state.reached:
                self.state.reached |= result.reached
                self.state.remembers = self.run(call).reached != result.reached
            self.state.patience = max(
                self.state.patience, min(2 * (time.process_time() - began), 0.5)
            )
        elif is_misspelt(result.error, self.package.home) and not self.state.tallies:
            self._try(call, is_fair=False)  # perhaps it fails on every input
        elif not self.state.is_stopped:
            self.state.problem = "no input was found that it accepts"
        return result

    def _guessed(self, deadline: float) -> list[Call]:
        """Return the calls that get furthest, of many made from hints and from guesses."""
        parameters = self.subject.parameters.items()
        options = {
            slot: self.calls.values(slot) for slot, one in parameters if one.default is one.empty
        }
        for slot, one in parameters:
            if one.kind is one.VAR_POSITIONAL and not options[slot][0]:
                del options[slot]
        if not all(values for values, _ in options.values()):
            self.state.problem = "an object that it needs could not be made"
            return []
        is_blind = any(is_blind for _, is_blind in options.values())
        if is_blind and self.state.examples:
            return []
        found: dict[str, tuple[Call, Result]] = {}
        furthest: tuple[int, Call | None] = 0, None
        for number in range(_MOST_GUESSES):
            has_enough = len(found) >= 8 or (found and number >= _MOST_GUESSES // 4)
            if time.monotonic() > deadline or (has_enough and not is_blind):
                break
            call = self.calls.guess(options, number)
            if not found and furthest[1] and number > 40 and number % 3 == 0:
                call = self.calls.varied(furthest[1])  # it may be refused for one detail
            elif not found and self.subject.is_method and number % 3 == 1:
                call = self.calls.colliding(call)  # as a method that removes an item needs
            if (text := text_of(call)) not in found:
                if (result := self._accepts(call)).error is None:
                    found[text] = call, result
                elif len(result.reached) >= furthest[0]:
                    furthest = len(result.reached), call
        if not is_blind or not found:
            return [call for call, _ in found.values()]
        # Many types slip through untyped code. Trust the ones that reach the most of it.
        ranked = sorted(
            (self._without_arguments(*one) for one in found.values()),
            key=lambda one: -len({line for _, _, line in one[1].reached}),
        )
        kinds = {_types(call): (call, result) for call, result in reversed(ranked)}
        rivals = [kinds[kind] for kind in dict.fromkeys(_types(call) for call, _ in ranked)][:6]
        best = max(rivals, key=lambda one: self._merit(*one))[0]
        return [call for call, _ in found.values() if _types(call) == _types(best)][:8]

    def _without_arguments(self, call: Call, result: Result) -> tuple[Call, Result]:
        """Leave out the code that only making the arguments reached."""
        made = [term for term in call.arguments.values() if type(term) is Call]
        with self.tracer.tracing() as reached:
            attempt(lambda: evaluated(made) if made else None, self.state.patience)
        return call, attrs.evolve(result, reached=result.reached - reached)

    def _merit(self, call: Call, result: Result) -> int:
        reached = {line for _, _, line in result.reached}
        kind = self.package.class_of(result.value)
        laws, _ = (
            attempt(lambda: self._object_laws(kind).of(result.value), 1) if kind else ([], None)
        )
        looks = [law for law in laws or () if law.name == "copy"][:12]
        checks = [Check(law, self.subject.name, call) for law in looks]
        return len(reached) + 5 * sum(self.outcome(check).holds is not None for check in checks)

    def run(self, call: Call, seconds: float | None = None) -> Result:
        Guard.attempt, view = None, "{}"

        def returned() -> tuple[Any, str]:
            nonlocal view
            if isinstance(value := evaluated(call), Iterator):  # it may raise only when it is read
                view = f"list(itertools.islice({{}}, {MOST_ITEMS}))"
            return read(value)

        with self.tracer.tracing() as reached:
            found, error = attempt(returned, seconds or self.state.patience)
        if Guard.attempt is not None:
            self.state.is_stopped, self.state.problem = True, f"it tried to {Guard.attempt}"
            error = error or PermissionError()
        if isinstance(error, TimeIsUp | MemoryError):
            self.state.level += 1
        value, view = found or (None, view)
        return Result(value, view, error, reached)

    def outcome(self, check: Check) -> Outcome:
        Guard.attempt = None
        outcome = check.run(3 * self.state.patience)
        return outcome if Guard.attempt is None else Outcome(None)

    def laws(self, call: Call, result: Result) -> Iterator[tuple[str, Law]]:
        """Yield the laws that a call can test, each with the name of the subject that owes it."""
        state, name = self.state, self.subject.name
        if result.error is not None:
            error, home = result.error, self.package.home
            is_valid = _types(call) in state.accepted and self.domain.admits(call)
            if (is_valid or is_misspelt(error, home)) and not call.is_step:
                law = crash(self.subject, self.domain, call, error, home, state.refused > 5)
                yield from [(name, law)] if law else ()
            return
        if not call.is_step:
            own = self._laws.of(call, result.value)
            yield from ((name, law) for law in attempt(lambda: list(own), 1)[0] or ())
        if (kind := self.package.class_of(result.value)) is not None:
            laws, _ = attempt(lambda: self._object_laws(kind).of(result.value), 1)
            yield from ((kind.name, law) for law in laws or ())

    def _try(self, call: Call, is_fair: bool) -> None:
        state, result = self.state, self.run(call)
        is_new = not result.reached <= state.reached and not isinstance(result.error, TimeIsUp)
        is_new |= (
            result.error is None and len(state.accepted) < 20 and _types(call) not in state.accepted
        )
        state.idle = 0 if is_new else state.idle + 1
        state.reached |= result.reached
        if is_new and len(state.corpus) < _MOST_CORPUS and not call.is_step:
            state.corpus.append(call)
        if result.error is None:
            state.returned += is_fair
            state.accepted.add(_types(call))
            self._offer(call, result.value, is_new)
        elif isinstance(result.error, Exception):
            state.refused += origin_of(result.error)[2]
        laws = [one for one in self.laws(call, result) if not self._is_hopeless(*one)]
        own = [one for one in laws if one[0] == self.subject.name and not self.subject.is_class]
        rest = [one for one in laws if one not in own] if own else laws
        # An empty container obeys even the laws that do not apply to its class.
        is_fair &= not (
            self.package.class_of(result.value) and attempt(lambda: len(result.value) == 0, 0.1)[0]
        )
        for owner, law in [*own, *self._some(rest)]:
            other = self.calls.partner(call) if "<other>" in law.template else None
            self._test(owner, Check(law, self.subject.name, call, other, result.view), is_fair)
        changes = result.value is None or self.subject.short_name.startswith("pop")
        if self.subject.is_method and changes and result.error is None and not call.is_step:
            state.is_mutator = True
            self._try(attrs.evolve(call, is_step=True), is_fair)

    def _some(self, laws: list[tuple[str, Law]]) -> list[tuple[str, Law]]:
        """Return a sample in which the many forms of one law do not crowd out the others."""
        by_name = defaultdict(list)
        for one in laws:
            by_name[one[1].name].append(one)
        sample = [self.random.choice(forms) for forms in by_name.values()]
        count = _CHECKS_PER_OBJECT if self.subject.is_class else _CHECKS_PER_OBJECT // 4
        return self.random.sample(sample, min(len(sample), count))

    def _is_hopeless(self, owner: str, law: Law) -> bool:
        tally = self.state.tallies.get((owner, law))
        if tally is None or law.family.startswith("crash"):
            return False
        if tally.failed > 4 * _HOPELESS and tally.held < law.least_share * tally.failed / 2:
            return True
        return tally.tries > _HOPELESS * (3 if law.is_conjecture else 1) and not tally.results

    def _test(self, owner: str, check: Check, is_fair: bool) -> None:
        tally, outcome = self.state.tallies[owner, check.law], self.outcome(check)
        tally.tries += 1
        if isinstance(outcome.error, TimeIsUp | MemoryError):
            self.state.level += 1
        if outcome.holds:
            tally.held += is_fair
            is_rare = len(tally.results) < 3 and tally.tries < self.state.returned / 10
            if is_rare and owner == self.subject.name and len(self.state.openers) < _MOST_OPENERS:
                self.state.openers.append(check.call)
            if len(tally.results) < 20:
                tally.results.add(hash(describe(outcome.actual, 100)))
        elif outcome.holds is not None:
            tally.failed += is_fair
            tally.keep(check)

    def _offer(self, call: Call, value: Any, is_new: bool) -> None:
        """Let other subjects try what came out."""
        results = self.state.offers.results
        is_first = call in self.state.examples
        if not (is_new or is_first or self.random.random() < 0.03) or len(text_of(call)) > 400:
            return
        if type(value) is str and 0 < len(value) < 100 and is_first:
            results.put("str", value)
        for kind in filter(self.package.defines, type(value).__mro__):
            if self.domain.admits(call):
                results.put(kind.__name__, call)


def _types(call: Call) -> tuple[Any, ...]:
    return tuple((slot, kind_of(term)) for slot, term in call.arguments.items())

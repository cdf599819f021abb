"""Spend a slice of time on one subject: find calls, vary them, and put laws to the test."""

from __future__ import annotations

import contextlib
import functools
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from random import Random
from typing import Any

import attrs

from morph._discovery.scanning.checks import Check, Law, Outcome, evaluated, read
from morph._discovery.scanning.domain import Domain, items_of
from morph._discovery.scanning.function_laws import FunctionLaws, origin_of, readers_of
from morph._discovery.scanning.guessing import Guesser, Pool
from morph._discovery.scanning.object_laws import ObjectLaws
from morph._discovery.scanning.running import Guard, TimeIsUp, attempt
from morph._discovery.scanning.subjects import Package, Subject
from morph._discovery.scanning.terms import (
    Call,
    CallVariations,
    Code,
    Slot,
    is_guess,
    numbers_in,
    text_of,
    walk,
)
from morph._engine.around import constants_of
from morph._engine.coverage import Branch, Tracer
from morph._values.describe import describe

# The largest whole number and the most parts in a call. Each slow call moves a subject down.
_LIMITS = ((10**40, 600), (5000, 300), (50, 80), (9, 30))
_MOST_CORPUS = 150
_MOST_GUESSES = 250
_CHECKS_PER_OBJECT = 12
_HOPELESS = 15  # trials without a pass, after which a law that must usually hold is dropped


@attrs.define
class Tally:
    """How a law has fared. The counts leave out calls that the search was drawn to."""

    held: int = 0
    failed: int = 0
    tries: int = 0
    # Some different results on which it held. A law holds by chance if there are few.
    results: set[int] = attrs.field(factory=set)
    witnesses: list[Check] = attrs.field(factory=list)

    def keep(self, *checks: Check) -> None:
        known = {text_of([one.call, one.other]): one for one in (*self.witnesses, *checks)}
        order = sorted(known, key=lambda text: (is_guess([known[text].call]), len(text)))
        self.witnesses = [known[text] for text in order[:3]]


@attrs.define
class State:
    """All that is known of a subject. It travels from one worker to the next."""

    given: list[Call] = attrs.field(factory=list)  # from examples, and not yet tried
    examples: list[Call] = attrs.field(factory=list)
    corners: list[Call] = attrs.field(factory=list)  # still to be tried
    corpus: list[Call] = attrs.field(factory=list)
    reached: set[Branch] = attrs.field(factory=set)
    # The types of the arguments in calls that returned.
    accepted: set[tuple[Any, ...]] = attrs.field(factory=set)
    readers: list[str] = attrs.field(factory=list)
    # By the name of the function or class that owes the law.
    tallies: defaultdict[tuple[str, Law], Tally] = attrs.field(factory=lambda: defaultdict(Tally))
    offers: Pool = attrs.field(factory=Pool)
    returned: int = 0
    refused: int = 0
    idle: int = 0  # calls since the last new branch
    slices: int = 0
    spent: float = 0.0  # seconds
    level: int = 0  # in `_LIMITS`
    patience: float = 0.04  # seconds for a call
    remembers: bool = False  # a repeated call took another way through the code
    is_mutator: bool = False
    is_stopped: bool = False
    problem: str = "the time ran out first"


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
        self.subject, self.package, self.state = subject, package, state
        self.random = Random(f"{seed} {subject.name} {state.slices}")
        self.tracer = Tracer(package.home)
        self._guesser = Guesser(subject, package, pool)
        self._object_laws = functools.cache(lambda kind: ObjectLaws(kind, package))
        self._values = functools.cache(self._values_for)
        self._prepare()

    def _prepare(self) -> None:
        state, constants = self.state, constants_of(self.subject.thing)
        self.variations = CallVariations(state.examples, constants)
        self._bold_variations = CallVariations(state.examples, constants, keeps_shape=False)
        self.domain = Domain(self.subject, state.examples)
        self._laws = FunctionLaws(
            self._guesser, [self.package.subjects[n] for n in state.readers], state.examples
        )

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
            parent = self.random.choice(state.examples if is_fair else state.corpus)
            self._try(self.varied(parent), is_fair)
        state.slices += 1
        return state

    def _start(self, deadline: float) -> None:
        """Find the first calls that the subject accepts."""
        state = self.state
        # After a slice that was lost, other examples get their turn.
        given = state.given[state.level :: state.level + 1]
        state.examples = [call for call in given if self._accepts(call).error is None]
        for call in state.examples:
            for slot, term in call.arguments.items():
                state.offers.arguments.put(self.subject.name_of(slot), term)
        if len(state.examples) < 3:
            state.examples += self._guessed(deadline + 0.2)
        if state.examples and not state.is_stopped:
            state.readers = readers_of(self.subject, self.package, state.examples)
            self._prepare()
            for call in state.examples[:8]:
                self._try(call, is_fair=True)
            state.corpus = list(dict.fromkeys([state.examples[0], *state.corpus]))
            state.corners = state.examples[8:]
            state.corners += [one for call in state.examples[:3] for one in self.corners(call)]

    def _options(self, call: Call) -> list[Slot]:
        """Return the optional slots that can be filled or emptied without moving another."""
        count = sum(isinstance(slot, int) for slot in call.arguments)
        return [
            slot
            for slot, one in self.subject.parameters.items()
            if one.default is not one.empty
            and (isinstance(slot, str) or slot in (count - 1, count))
        ]

    def corners(self, call: Call) -> Iterator[Call]:
        """Yield a call with each argument in turn at its edges, and with each option given."""
        for slot, term in call.arguments.items():
            if type(term) in (int, float):
                yield from (call.but(slot, type(term)(edge)) for edge in (0, 1))
            elif type(term) in (list, tuple, str, bytes):
                yield from (call.but(slot, term[:size]) for size in (0, 1))
        for slot in self._options(call) if call is self.state.examples[0] else ():
            if slot not in call.arguments:
                values, is_blind = self._values(slot)
                guess = attrs.evolve(call, is_guess=call.is_guess or is_blind)
                yield from (guess.but(slot, value) for value in values[:2])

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
        elif not self.state.is_stopped:
            self.state.problem = "no input was found that it accepts"
        return result

    def _values_for(self, slot: Slot) -> tuple[list[Any], bool]:
        if slot == 0 and self.subject.is_method and self.subject.owner is not None:
            return self._guesser.pool.results.at(self.subject.owner.__name__), False
        return self._guesser.values(self.subject.parameters[slot])

    def _guessed(self, deadline: float) -> list[Call]:
        """Return the calls that get furthest, of many made from hints and from guesses."""
        parameters = self.subject.parameters.items()
        options = {slot: self._values(slot) for slot, one in parameters if one.default is one.empty}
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
            if time.monotonic() > deadline or (len(found) >= 8 and not is_blind):
                break
            call = attrs.evolve(self._guess(options, number), is_guess=is_blind)
            if not found and furthest[1] and number > 40 and number % 3 == 0:
                call = self.varied(furthest[1])  # it may be refused for one detail
            if (text := text_of(call)) not in found:
                if (result := self._accepts(call)).error is None:
                    found[text] = call, result
                elif len(result.reached) >= furthest[0]:
                    furthest = len(result.reached), call
        if not is_blind or not found:
            return [call for call, _ in found.values()]
        # Many types slip through untyped code. Trust the ones that reach the most of it.
        ranked = sorted(found.values(), key=lambda one: -len(one[1].reached))
        kinds = {_types(call): (call, result) for call, result in reversed(ranked)}
        rivals = [kinds[kind] for kind in dict.fromkeys(_types(call) for call, _ in ranked)][:6]
        best = max(rivals, key=lambda one: self._merit(*one))[0]
        return [call for call, _ in found.values() if _types(call) == _types(best)][:8]

    def _guess(self, options: dict[Slot, tuple[list[Any], bool]], number: int) -> Call:
        arguments = {}
        for at, (slot, (values, is_blind)) in enumerate(options.items()):
            if number % 2 == 0 or len(options) == 1:  # arguments are often alike
                place = number // min(len(options), 2) + (0 if is_blind else at)
            else:
                place = self.random.randrange(
                    self.random.choice((min(16, len(values)), len(values)))
                )
            arguments[slot] = values[place % len(values)]
            if (parameter := self.subject.parameters[slot]).kind is parameter.VAR_POSITIONAL:
                count = self.random.choice((0, 1, 1, 2, 2))
                del arguments[slot]
                arguments |= {
                    int(slot) + n: values[(place + n * (not is_blind)) % len(values)]
                    for n in range(count)
                }
        return Call(self.subject.function, arguments)

    def _merit(self, call: Call, result: Result) -> int:
        reached = {line for _, _, line in result.reached}
        kind = self.package.class_of(result.value)
        laws, _ = (
            attempt(lambda: self._object_laws(kind).of(result.value), 1) if kind else ([], None)
        )
        looks = [law for law in laws or () if law.name == "copy"][:12]
        checks = [Check(law, self.subject.name, call) for law in looks]
        return len(reached) + 5 * sum(self.outcome(check).holds is not None for check in checks)

    def varied(self, parent: Call) -> Call:
        """Return a call with a few changes, and within the subject's limits."""
        largest, most = _LIMITS[min(self.state.level, len(_LIMITS) - 1)]
        for _ in range(10):
            call = parent
            for _ in range(self.random.choice((1, 1, 1, 2, 2, 3, 5))):
                with contextlib.suppress(ArithmeticError, TypeError):
                    call = self._changed(call)
            parts = list(walk(call))
            if len(parts) <= most and all(abs(n) <= largest for n in parts if type(n) is int):
                return call
        return parent

    def _changed(self, call: Call) -> Call:
        random, parameters = self.random, self.subject.parameters
        luck = random.random()
        optional = self._options(call)
        if luck < (0.2 if call.arguments else 1) and optional:
            slot = random.choice(optional)
            if slot in call.arguments and random.random() < 0.5:
                return call.without(slot)
            known = [one.arguments[slot] for one in self.state.examples if slot in one.arguments]
            values, is_blind = (
                (known, False) if known and random.random() < 0.7 else self._values(slot)
            )
            call = attrs.evolve(call, is_guess=call.is_guess or is_blind)
            return call.but(slot, random.choice(values)) if values else call
        if luck < 0.35 and self.subject.is_method:
            earlier = attrs.evolve(random.choice(self.state.corpus or [call]), is_step=True)
            histories = [attrs.evolve(call, is_step=True), earlier] * self.state.is_mutator
            return call.but(
                0,
                random.choice(
                    [random.choice(self._values(0)[0] or [call.arguments[0]]), *histories]
                ),
            )
        if luck < 0.45 and self.subject.is_method and len(call.arguments) > 1:
            slot = random.choice([slot for slot in call.arguments if slot != 0])
            held = [
                one for one in walk(call.arguments[0]) if type(one) is type(call.arguments[slot])
            ]
            return call.but(slot, random.choice(held)) if held else call  # so that keys collide
        if luck < 0.45 and (related := self._related(call)) is not None:
            return related
        if luck > 0.93 and (slots := [slot for slot in call.arguments if slot in parameters]):
            values, is_blind = self._values(slot := random.choice(slots))
            if values and not is_blind:
                return call.but(slot, random.choice(values))
        variations = self.variations if random.random() < 0.7 else self._bold_variations
        changed: Call = variations.vary(call, random)
        return changed

    def _related(self, call: Call) -> Call | None:
        """Make one argument equal or proportional to another, overlap it, or resize both."""
        given, random = call.arguments, self.random
        pairs = [
            (a, b) for a, b in itertools.permutations(given, 2) if type(given[a]) is type(given[b])
        ]
        if not pairs:
            return None
        first, second = random.choice(pairs)
        one, other = items_of(given[first]), items_of(given[second])
        if not one or not other:
            return call.but(second, given[first])
        options = [(one, one), (one, one[len(one) // 2 :] + other[: len(other) // 2 + 1])]
        if len(numbers_in(one)) == len(one):
            factor = random.choice((3, 7, 10, 0.1, 1.1))
            options += [(one, [item * factor for item in one])] * 3
            spread = [round(random.uniform(0.1, 3), 1) for _ in one]
            options += [(spread, [item * factor for item in spread])] * 2 * (type(one[0]) is float)
        if len(one) == len(other):
            places = random.choices(range(len(one)), k=random.randint(1, len(one) + 3))
            options += [([one[at] for at in places], [other[at] for at in places])] * 2
        for slot, items in zip((first, second), random.choice(options), strict=True):
            old = given[slot]
            call = call.but(slot, old.but(0, items) if type(old) is Call else type(old)(items))
        return call

    def run(self, call: Call, seconds: float | None = None) -> Result:
        Guard.attempt = None
        with self.tracer.tracing() as reached:
            found, error = attempt(lambda: read(evaluated(call)), seconds or self.state.patience)
        if Guard.attempt is not None:
            self.state.is_stopped, self.state.problem = True, f"it tried to {Guard.attempt}"
            error = error or PermissionError()
        if isinstance(error, TimeIsUp | MemoryError):
            self.state.level += 1
        value, view = found or (None, "{}")
        return Result(value, view, error, reached)

    def outcome(self, check: Check) -> Outcome:
        Guard.attempt = None
        outcome = check.run(3 * self.state.patience)
        return outcome if Guard.attempt is None else Outcome(None)

    def laws(self, call: Call, result: Result) -> Iterator[tuple[str, Law]]:
        """Yield the laws that a call can test, each with the name of the subject that owes it."""
        state, name = self.state, self.subject.name
        if result.error is not None:
            if _types(call) in state.accepted and self.domain.admits(call) and not call.is_step:
                law = self._laws.crash(call, result.error, self.package.home, state.refused > 5)
                yield from [(name, law)] if law else ()
            return
        if not call.is_step:
            own = self._laws.of(call, result.value, self.domain.admits(call))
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
        for owner, law in [*own, *self._some(rest)]:
            other = self.partner(call) if "<other>" in law.template else None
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

    def partner(self, call: Call) -> Call:
        """Return a second call for a law on two objects: the same, a near one or any."""
        near: Call = self._changed(call)
        other = self.random.choice(
            [call, near, near, near, self.random.choice(self.state.corpus or [call])]
        )
        return attrs.evolve(other, is_step=call.is_step)

    def _is_hopeless(self, owner: str, law: Law) -> bool:
        tally = self.state.tallies.get((owner, law))
        if tally is None or law.family.startswith("crash"):
            return False
        return tally.tries > _HOPELESS * (3 if law.is_conjecture else 1) and not tally.results

    def _test(self, owner: str, check: Check, is_fair: bool) -> None:
        tally, outcome = self.state.tallies[owner, check.law], self.outcome(check)
        tally.tries += 1
        if isinstance(outcome.error, TimeIsUp | MemoryError):
            self.state.level += 1
        if outcome.holds:
            tally.held += is_fair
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
    def kind(term: Any) -> Any:
        is_object = type(term) is Call and isinstance(term.function, Code)
        return term.function if is_object else type(term).__name__

    return tuple((slot, kind(term)) for slot, term in call.arguments.items())

"""Put the laws to the test on each call that the probe makes of a subject."""

from __future__ import annotations

import functools
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from morph._code.recipes import Call, Code, public_name
from morph._discovery.scanning.checks import Check, Law, Outcome
from morph._discovery.scanning.crashes import Crashes, is_misspelt
from morph._discovery.scanning.function_laws import FunctionLaws
from morph._discovery.scanning.inverses import readers_of
from morph._discovery.scanning.making import calls_in, is_well_made
from morph._discovery.scanning.object_laws import ObjectLaws
from morph._discovery.scanning.state import LawState
from morph._probe.exploring import Explorer, Result, types_of
from morph._probe.mutations import Mutations
from morph._probe.observing import origin_of
from morph._probe.recipes import kind_of, walk
from morph._probe.subjects import Subject
from morph._process.forks import Guard, TimeIsUp, attempt
from morph._values.constants import constants_of
from morph._values.describe import describe

_MOST_OPENERS = 6
_BOLD_SHARE = 0.15  # of the calls
_CHECKS_PER_OBJECT = 12
_CHECKS_BY_CHANCE = 3  # for one call, of the laws that hold by chance
_FIRST_CHECKS = 100  # of a class's first object, so that what always fails shows on every seed
SLOW = 0.1  # seconds

Owed = tuple[str, Law]  # a law, after the name of the subject that owes it


def _kinds(call: Call) -> set[Code | str]:
    return set(map(kind_of, walk(call)))


def _patience_with(law: Law) -> tuple[int, int]:
    """Return after how many failures a law that seldom holds is dropped, and one that never did."""
    if law.holds_by_chance:
        return 8, 8
    return (30, 45) if law.is_conjecture else (60, 15)


class LawExplorer(Explorer[LawState]):
    # The subjects outside the target, which only supply input.
    spared: frozenset[str] = frozenset()

    def prepare(self) -> None:
        super().prepare()
        readers = [self.package.subjects[name] for name in self.state.readers]
        self._laws = FunctionLaws(self.guesser, readers, self.domain)
        self._mutations = Mutations(self.calls, self.guesser, constants_of(self.subject.thing))
        self._object_laws = functools.cache(lambda kind: ObjectLaws(kind, self.package))

    def start(self) -> None:
        self.state.readers = readers_of(self.subject, self.package, self.state.examples)
        super().start()

    def run(self, call: Call, seconds: float | None = None) -> Result:
        began = time.process_time()
        result = super().run(call, seconds)
        if not self.state.examples and time.process_time() - began > SLOW:
            self.state.slow_call = self.state.slow_call or call
        return result

    def examine_refusal(self, call: Call, error: BaseException) -> None:
        if is_misspelt(error, self.package.home) and not self.state.tallies:
            self.try_call(call, is_fair=False)  # perhaps it fails on every input
        else:
            super().examine_refusal(call, error)

    def merit(self, call: Call, result: Result) -> int:
        """Add to the lines that a call reached how much of its object can be looked at."""
        kind = self.package.class_of(result.value)
        laws = self._laws_of_object(kind, result.value) if kind else []
        looks = [law for law in laws if law.family.startswith("copy")][:12]
        outcomes = [self.outcome(Check(law, self.subject.name, call)) for law in looks]
        told = sum(outcome.holds is not None for outcome in outcomes)
        return super().merit(call, result) + 5 * told

    def outcome(self, check: Check) -> Outcome:
        """Run a check. It says nothing if the guard stopped it, or if it had no true input."""
        Guard.attempt = None
        outcome = check.run(3 * self.state.patience)
        if Guard.attempt is not None or (outcome.holds is False and not self._has_input(check)):
            return Outcome(None)
        return outcome

    def _has_input(self, check: Check) -> bool:
        """Return whether the arguments of a check are within their hints, and were made well."""
        calls = [call for call in (check.call, check.other) if call]
        return all(map(self._is_made, calls)) and all(map(self.guesser.is_within_hints, calls))

    def _is_made(self, call: Call) -> bool:
        """Return whether the objects among the arguments of a call can be made."""
        parts = calls_in([*call.arguments.values()])
        # The steps of a history are made together with its last.
        earlier = {id(part.arguments[0]) for part in parts if part.is_step}
        return all(
            is_well_made(part, self.state.patience) for part in parts if id(part) not in earlier
        )

    def next_call(self) -> tuple[Call, bool]:
        if self.random.random() < _BOLD_SHARE:
            parent = self.random.choice(self.state.corpus)
            call = self._mutations.mutated(parent)
            # A value of another type, at any depth, would make most failures the caller's fault.
            is_alike = types_of(call) in self.state.accepted and _kinds(call) <= _kinds(parent)
            if is_alike and self.calls.is_within_limits(call):
                return call, False
        return super().next_call()

    def laws(self, call: Call, result: Result) -> Iterator[Owed]:
        """Yield the laws that a call can put to the test."""
        state, name = self.state, self.subject.name
        if result.error is not None:
            error, home = result.error, self.package.home
            is_valid = types_of(call) in state.accepted and self.domain.admits(call)
            if call.is_step or not (is_valid or is_misspelt(error, home)):
                return
            if law := Crashes(self.subject, self.package, self.domain, state).law(call, error):
                yield name, law
            return
        if not call.is_step:
            own, _ = attempt(lambda: list(self._laws.of(call, result.value)), 1)
            yield from ((name, law) for law in own or ())
        if (kind := self.package.class_of(result.value)) is not None:
            yield from ((kind.name, law) for law in self._laws_of_object(kind, result.value))

    def _laws_of_object(self, kind: Subject, value: object) -> list[Law]:
        laws, _ = attempt(lambda: self._object_laws(kind).of(value), 1)
        return laws or []

    def examine(self, call: Call, result: Result, is_fair: bool) -> None:
        self.state.calls += 1
        if isinstance(result.error, Exception):
            file, _, is_meant = origin_of(result.error)
            kind = public_name(type(result.error))
            if kind and is_meant and file.startswith(self.package.home) and self._is_made(call):
                self.state.refusals[kind] += 1
        own, by_chance, rest = [], [], []
        for owner, law in self.laws(call, result):
            if owner in self.spared or self._is_hopeless(owner, law):
                continue
            if law.holds_by_chance:
                by_chance.append((owner, law))
            elif owner == self.subject.name and not self.subject.is_class:
                own.append((owner, law))
            else:
                rest.append((owner, law))
        if self.package.class_of(result.value) and attempt(lambda: len(result.value) == 0, 0.1)[0]:
            is_fair = False  # an empty container obeys even the laws that do not apply to its class
        own += self.random.sample(by_chance, min(len(by_chance), _CHECKS_BY_CHANCE))
        for owner, law in [*own, *self._sample(rest)]:
            other = self._partner(call, owner) if "<other>" in law.template else None
            self._test(owner, Check(law, self.subject.name, call, other, result.view), is_fair)

    def _partner(self, call: Call, owner: str) -> Call:
        """Return a second object for a law. Equal ones that were made in two ways tell most."""
        others = self.pool.objects(self.package.subjects[owner].short_name)
        if others and self.random.random() < 0.2:
            other: Call = self.random.choice(others)
            return other
        return self.calls.partner(call)

    def _sample(self, laws: list[Owed]) -> list[Owed]:
        """Return a sample in which the many forms of one law do not crowd out the others."""
        if self.subject.is_class and self.state.calls == 1 and len(laws) <= _FIRST_CHECKS:
            return laws
        by_name = defaultdict(list)
        for owner, law in laws:
            by_name[law.name].append((owner, law))
        sample = [self.random.choice(forms) for forms in by_name.values()]
        count = _CHECKS_PER_OBJECT if self.subject.is_class else _CHECKS_PER_OBJECT // 4
        # Few pairs are equal, so this law needs many more tries than the others.
        hashes = [owed for owed in by_name["hash"] if "<other>" in owed[1].template]
        return self.random.sample(sample, min(len(sample), count)) + hashes

    def _is_hopeless(self, owner: str, law: Law) -> bool:
        """Return whether a law has shown that this subject does not owe it."""
        tally = self.state.tallies.get((owner, law))
        if law.holds_by_chance and self.state.outgrew_time:
            return True
        if tally is None or law.family.startswith("crash"):
            return False
        failures, tries = _patience_with(law)
        if tally.failed > failures and tally.held < law.least_share * tally.failed / 2:
            return True
        return tally.tries > tries and not tally.results

    def _test(self, owner: str, check: Check, is_fair: bool) -> None:
        """Run a check, and count its outcome."""
        tally, outcome = self.state.tallies[owner, check.law], self.outcome(check)
        tally.tries += 1
        if isinstance(outcome.error, TimeIsUp | MemoryError):
            self.state.outgrew_time = True
            self.state.level += not check.law.holds_by_chance
        if outcome.holds:
            tally.held += is_fair
            is_rare = len(tally.results) < 3 and tally.tries < self.state.returned / 10
            is_rare = is_rare and not check.law.holds_by_chance
            if is_rare and owner == self.subject.name and len(self.state.openers) < _MOST_OPENERS:
                self.state.openers.append(check.call)  # the examples cannot test this law
            if len(tally.results) < 20:
                tally.results.add(hash(describe(outcome.actual, 100)))
        elif outcome.holds is not None:
            tally.failed += is_fair
            tally.keep(replace(check, symptom=outcome.symptom))

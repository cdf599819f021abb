"""Generate scripts, and make failing ones simpler.

Hypothesis draws the start and a seed, and the seed decides the rest. Left to itself, it would
keep scripts short and spend most cases on slight variants of a few.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

import attrs
from hypothesis import strategies as st

from morph.extend.sources import recording
from morph.extend.text import describe
from morph.objects._arguments import Domain
from morph.objects._steps import KEEP, MARK, SWAP, AnyStep, Call, Earlier, Script, TwinCall
from morph.scripts import shorter

# Only a bias: a history gets long and deep if it leaves such operations out for a while.
TAKES_AWAY = re.compile(
    r"pop|remove|del|discard|clear|reset|deq|take|drop|evict|extract|truncate|withdraw|undo", re.I
)
_MOST_DRAWS = 200  # of one script, as they are slow. Later arguments reuse those values.
_MOST_SWEEPS = 60
_STRIDES = (1, -1, 1, -1, 8, -8, 16, 32, 64, 1024)  # neighbours, and keys for one bucket


@attrs.frozen
class Member:
    """An operation or an observer."""

    name: str
    domains: tuple[Domain, ...]
    observes: bool


@attrs.frozen
class Vocabulary:
    start: tuple[Domain, ...]
    operations: tuple[Member, ...]
    observers: tuple[Member, ...]
    max_steps: int

    def domains_of(self, call: Call) -> tuple[Domain, ...]:
        members = self.observers if call.observes else self.operations
        return next((member.domains for member in members if member.name == call.name), ())


def generated(vocabulary: Vocabulary) -> st.SearchStrategy[Script]:
    seeds = st.binary(min_size=6, max_size=6)

    def build(drawn: list[Any], choices: tuple[Any, ...]) -> Script:
        *start, seed = drawn
        # A variant of an earlier start gets a history of its own.
        random = Random(ascii(choices) if vocabulary.operations else seed)
        values = Random(random.getrandbits(64))
        return Script(
            start, Writer(vocabulary, random, lambda domain: domain.draw(values)).write(), True
        )

    return recording([*(domain.strategy for domain in vocabulary.start), seeds], build)


class Writer:
    """Writes one script, in phases that each favour some of the operations."""

    def __init__(
        self, vocabulary: Vocabulary, random: Random, draw: Callable[[Domain], Any]
    ) -> None:
        self.vocabulary = vocabulary
        self.random = random
        self.draw = draw
        self.draws_left = _MOST_DRAWS
        self.pools: dict[Any, list[Any]] = {}
        self.novelty = 0.5
        self.operations = 0
        self.steps: list[AnyStep] = []
        # Observers may change the object or refresh a cache, so some scripts do without some.
        everyone = list(vocabulary.observers)
        self.watchers = everyone if random.random() < 0.6 else self.some(everyone)

    def write(self) -> list[AnyStep]:
        random, operations = self.random, self.vocabulary.operations
        length = self.length() if operations else 0
        watchfulness = min(random.choice((1, 1, 0.3, 0.1, 0)), _MOST_SWEEPS / (length + 1))
        count = random.choice((1, 1, 2, 3, 6, 24))
        marks = {random.randint(0, length) for _ in range(count)}
        ends = sorted({length, *(random.randint(0, length) for _ in range(random.randrange(4)))})
        marks |= {end for end in ends if random.random() < 0.3}
        looks_back = random.random() < 0.4
        active: Sequence[Member] = ()
        twin_calls_until = swap_at = -1
        for done in range(length + 1):
            if done == swap_at:
                self.look_back()
            if done in marks:
                self.steps.append(MARK)
                twin_calls_until, swap_at = done + random.choice((0, 1, 4)), -1
            if done <= twin_calls_until:
                for _ in range(random.choice((1, 1, 3)) if operations else 0):
                    member = random.choice(
                        active if active and random.random() < 0.5 else operations
                    )
                    self.steps.append(TwinCall(self.call(member)))
            if done == length:
                break
            if random.random() < (
                0.6 if done <= twin_calls_until or done in ends else watchfulness
            ):
                self.sweep(self.watchers)
            if not active or done in ends:
                active = self.phase(grows=not active and length > 12)
            if looks_back and swap_at <= done and random.random() < 0.2:
                self.steps.append(KEEP)
                swap_at = min(done + random.choice((1, 1, 2, 5)), length)
            self.add(random.choice(active))
        if operations and random.random() < 0.6:
            self.finish(length)
        self.sweep(self.vocabulary.observers, rounds=2)
        return self.steps

    def length(self) -> int:
        """How many operations there are, leaving some for `finish`."""
        most = self.vocabulary.max_steps
        (low, high), *_ = self.random.choices(
            [(0, 8), (8, 30), (30, 100), (most // 2, most)], weights=(30, 35, 23, 12)
        )
        return self.random.randint(min(low, most // 2), min(high, most))

    def some(self, members: Sequence[Member]) -> list[Member]:
        count = self.random.choice((1, 1, 2, 3, len(members)))
        return self.random.sample(members, min(count, len(members)))

    def phase(self, *, grows: bool) -> Sequence[Member]:
        """Pick the operations of the next stretch, and how often their arguments are new."""
        random, operations = self.random, self.vocabulary.operations
        givers = [member for member in operations if not TAKES_AWAY.search(member.name)]
        fed = [member for member in givers if member.domains]
        if givers and random.random() < (0.7 if grows else 0.15):
            self.novelty = random.choice((1, 1, 1, 0.7, 0.3))
            return self.some(fed if fed and random.random() < 0.8 else givers)
        self.novelty = random.choice((0.05, 0.2, 0.5, 0.9))
        if random.random() < 0.5:
            return self.some(operations)
        return [member for member in operations for _ in range(random.choice((1, 2, 6)))]

    def finish(self, length: int) -> None:
        """Take the object apart, as a fault deep inside may show only then."""
        takers = [member for member in self.vocabulary.operations if TAKES_AWAY.search(member.name)]
        member = self.random.choice(takers or self.vocabulary.operations)
        self.novelty = 0.1 if takers else 1
        for _ in range(min(length + 1, 40, self.vocabulary.max_steps - length)):
            if self.random.random() < 0.3:
                self.sweep(self.watchers)
            self.add(member)

    def look_back(self) -> None:
        self.steps.append(SWAP)
        self.sweep(self.watchers)
        if self.random.random() < 0.5:
            self.add(self.random.choice(self.vocabulary.operations))
        if self.random.random() < 0.8:
            self.steps.append(SWAP)

    def sweep(self, observers: Sequence[Member], rounds: int = 1) -> None:
        novelty, self.novelty = self.novelty, 0.15
        for member in self.random.sample(observers, len(observers)):
            for _ in range(rounds * 2 if member.domains else 1):
                self.add(member)
        self.novelty = novelty

    def add(self, member: Member) -> None:
        random = self.random
        self.operations += not member.observes
        if self.operations > self.vocabulary.max_steps and not member.observes:
            return
        call = self.call(member)
        places = [at for at, domain in enumerate(member.domains) if domain.range]
        if places and self.novelty < 1 and random.random() < 0.25:
            at, latest = random.choice(places), random.random() < 0.6
            if latest and self.watchers:
                self.steps.append(self.call(random.choice(self.watchers)))
            within = member.domains[at].range
            assert within is not None
            pick, nudge = (
                random.choice((0, -1, random.randrange(64))),
                random.choice((0, 0, 0, 1, -1)),
            )
            earlier = Earlier(within, pick, nudge, latest, call.args[at])
            call = call.but(args=[*call.args[:at], earlier, *call.args[at + 1 :]])
        self.steps.append(call)

    def call(self, member: Member) -> Call:
        return Call(member.name, map(self.value, member.domains), observes=member.observes)

    def value(self, domain: Domain) -> Any:
        random, pool = self.random, self.pools.setdefault(domain.key, [])
        if pool and random.random() >= self.novelty:
            return random.choice(pool[-3:] if random.random() < 0.4 else pool)
        is_whole = domain.range is not None and domain.range.kind is int
        if is_whole and pool and (len(pool) >= 12 or random.random() < 0.25):
            value = self.whole_number(domain, pool)
        elif pool and self.draws_left <= 0:
            return random.choice(pool)
        else:
            self.draws_left -= 1
            value = self.draw(domain)
        pool.append(value)
        return value

    def whole_number(self, domain: Domain, pool: list[Any]) -> int:
        """An integer next to an earlier one or anywhere in range, at no cost in draws."""
        assert domain.range is not None
        random, low, high = self.random, domain.range.low, domain.range.high
        near: int = random.choice(pool) + random.choice(_STRIDES)
        is_near, share = random.random() < 0.3, random.getrandbits(64)
        if (is_near or len(pool) < 12) and domain.admits(near):
            return near
        low = int(max(low, min(high, 0) - 1000))
        return low + share % (int(min(high, low + 10_000)) - low + 1)


def simpler(script: Script, ran: Script | None, vocabulary: Vocabulary) -> Iterator[Script]:
    """Scripts that are a little simpler. `ran` is this one with its arguments settled."""
    steps = list(script.steps)
    if ran is not None and script.is_draft:
        yield script.with_steps(
            step if _is_on_boundary(step) else settled
            for step, settled in zip(steps, ran.steps, strict=False)
        )
    for at, (value, domain) in enumerate(zip(script.start, vocabulary.start, strict=False)):
        for other in domain.simpler_than(value):
            start = [*script.start[:at], other, *script.start[at + 1 :]]
            yield Script(start, steps, resume=script.resume)
    edits = list(_edits(steps, vocabulary))
    # Go on from the last success: what failed before it will mostly fail again.
    for turn in range(len(edits)):
        at = (script.resume + turn) % len(edits)
        yield Script(script.start, edits[at], resume=at)
    if ran is not None and any(map(_is_on_boundary, steps)):
        yield ran


def _is_on_boundary(step: AnyStep) -> bool:
    return isinstance(step, Call) and any(type(a) is Earlier and a.latest for a in step.args)


def _edits(steps: list[AnyStep], vocabulary: Vocabulary) -> Iterator[list[AnyStep]]:
    def label(step: AnyStep) -> str:
        return step.name if isinstance(step, Call) else "" if step == MARK else type(step).__name__

    def is_observer(step: AnyStep) -> bool:
        return isinstance(step, Call) and step.observes

    for quarter in (1, 2, 3) if len(steps) > 30 else ():
        yield steps[: len(steps) * quarter // 4]
    for spared in (30, 8) if len(steps) > 30 else ():
        if any(map(is_observer, steps[:-spared])):
            yield [*(step for step in steps[:-spared] if not is_observer(step)), *steps[-spared:]]
    for name in filter(None, dict.fromkeys(map(label, steps))):
        yield [step for step in steps if label(step) != name]
    yield from shorter(steps)
    if len(steps) <= 80:
        yield from _simpler_values(steps, vocabulary)


def _simpler_values(steps: list[AnyStep], vocabulary: Vocabulary) -> Iterator[list[AnyStep]]:
    """Put a simpler value in every place that one value has, so that collisions last."""
    calls = [step.call if isinstance(step, TwinCall) else step for step in steps]
    places: dict[tuple[Any, str], list[tuple[int, int, Domain]]] = {}
    for index, call in enumerate(calls):
        for at, domain in enumerate(vocabulary.domains_of(call) if isinstance(call, Call) else ()):
            assert isinstance(call, Call)
            if type(call.args[at]) is not Earlier:
                key = domain.range.kind if domain.range else domain.key
                places.setdefault((key, describe(call.args[at])), []).append((index, at, domain))
    taken = {text for _, text in places}
    for uses in places.values():
        index, at, home = uses[0]
        for value in home.simpler_than(getattr(calls[index], "args", ())[at], taken):
            if all(domain.key == home.key or domain.admits(value) for *_, domain in uses):
                changed = list(steps)
                for index, at, _ in uses:
                    changed[index] = _with_argument(changed[index], at, value)
                yield changed


def _with_argument(step: AnyStep, at: int, value: Any) -> Any:
    if isinstance(step, TwinCall):
        return TwinCall(_with_argument(step.call, at, value))
    assert isinstance(step, Call)
    return step.but(args=[*step.args[:at], value, *step.args[at + 1 :]], gives=None)

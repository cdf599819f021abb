"""Attribute and observational equivalence of two scripts."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any

from morph import Case, Comparison, Run
from morph.extend import Asking, extra
from morph.extend.text import describe, plural
from morph.extend.values import attributes
from morph.objects._arguments import Domain, leaves
from morph.objects._judging import Difference, OutcomeComparer
from morph.objects._playing import Player
from morph.objects._scripts import Member, Vocabulary, Writer, simpler
from morph.objects._starts import Given
from morph.objects._steps import AnyStep, Call, Script, calls_only
from morph.scripts import Result

_MOST_CALLS = 30_000  # for all the short sequences together, histories included
_LONG_SEQUENCES = 30
_MOST_SHRINKS = 1_000


class Pair:
    """Two scripts, and the ways to tell apart the objects that they leave."""

    def __init__(
        self,
        players: Sequence[Player],
        scripts: Sequence[Script],
        vocabulary: Vocabulary,
        comparer: OutcomeComparer,
    ) -> None:
        self.players, self.scripts = players, scripts
        self.vocabulary, self.comparer = vocabulary, comparer
        self.searched = ""
        # The two runs that last showed a difference.
        self.differing: list[Run] = []
        self._values: dict[Any, list[Any]] = {}

    def case(self, side: int, sequence: Sequence[AnyStep], *, is_draft: bool = False) -> Case:
        """Return the case that plays one side's script, and then the sequence."""
        own = self.scripts[side]
        script = Script(own.start, [*own.steps, *sequence], is_draft)
        return extra(Case({"script": script}, subject=self.players[side]))

    def first_difference(self, sequences: Iterable[Sequence[AnyStep]]) -> Asking[Difference | None]:
        """Play each sequence after both scripts, until one shows a difference."""
        for sequence in sequences:
            first, second = yield [self.case(0, sequence), self.case(1, sequence)]
            if (found := self.comparer.difference(first.output, second.output)) is not None:
                self.differing = [first, second]
                return found
        return None

    def values(self, domain: Domain) -> list[Any]:
        """Arguments to try: those that the two have met, last first, and some simple ones."""
        if domain.key not in self._values:
            met: list[Any] = []
            for script in self.scripts:
                for call in reversed(calls_only(script.steps)):
                    declared = dict(enumerate(self.vocabulary.domains_of(call)))
                    met += [
                        arg
                        for at, arg in enumerate(call.args)
                        if type(arg) is not Result
                        and (
                            domain.admits(arg) or getattr(declared.get(at), "key", 0) == domain.key
                        )
                    ]
                for start in script.start:
                    parts = [start]
                    if isinstance(start, Given):
                        parts = [start.value, *attributes(start.value).values()]
                    met += filter(domain.admits, leaves(parts, 4))
            values = {describe(value): value for value in [*met, *domain.samples]}
            self._values[domain.key] = list(values.values())
        return self._values[domain.key]

    def calls(self, members: Sequence[Member], most: int) -> Iterator[Call]:
        """About `most` calls of each member."""
        for member in members:
            each = max(round(most ** (1 / len(member.domains))), 2) if member.domains else 0
            choices = [
                [*self.values(domain)[: each - 1], *domain.samples[:2]] for domain in member.domains
            ]
            for args in {describe(args): args for args in itertools.product(*choices)}.values():
                yield Call(member.name, args, observes=member.observes)

    def by_attributes(self) -> Asking[Difference | None]:
        """Call each observer once, on objects of its own, as it may change them."""
        calls = list(self.calls(self.vocabulary.observers, 100))
        self.searched = plural(len(calls), "observation")
        return (yield from self.first_difference([call] for call in calls))

    def by_observation(self) -> Asking[Difference | None]:
        """Try sequences in order of length while the budget lasts, and then long random ones."""
        if (found := (yield from self.by_attributes())) is not None:
            return found
        vocabulary = self.vocabulary
        calls = list(self.calls([*vocabulary.observers, *vocabulary.operations], 3))
        history = max(len(script.steps) for script in self.scripts)
        depth, left = 0, _MOST_CALLS
        while depth < min(vocabulary.max_steps, 12):
            left -= len(calls) ** (depth + 1) * (history + depth + 1)
            if left < 0 and depth:
                break
            depth += 1
            sequences = itertools.product(calls, repeat=depth)
            if (found := (yield from self.first_difference(sequences))) is not None:
                return found
        random, longest = Random(0), 0
        for _ in range(_LONG_SEQUENCES):
            steps = Writer(
                vocabulary, random, lambda domain: random.choice(self.values(domain))
            ).write()
            (draft,) = yield [self.case(0, calls_only(steps), is_draft=True)]
            sequence = draft.output.script.steps[len(self.scripts[0].steps) :]
            longest = max(longest, len(sequence))
            if (found := (yield from self.first_difference([sequence]))) is not None:
                return (yield from self._shortest(Script((), sequence), found))
        self.searched = (
            f"every sequence of up to {depth} of {plural(len(calls), 'sample call')}, and "
            f"{_LONG_SEQUENCES} random sequences of up to {plural(longest, 'call')}"
        )
        return None

    def _shortest(self, sequence: Script, found: Difference) -> Asking[Difference]:
        candidates = simpler(sequence, None, self.vocabulary)
        for _ in range(_MOST_SHRINKS):
            if (candidate := next(candidates, None)) is None:
                break
            if (smaller := (yield from self.first_difference([candidate.steps]))) is not None:
                found, candidates = smaller, simpler(candidate, None, self.vocabulary)
        return found

    def verdict(self, found: Difference | None) -> Comparison:
        if found is None:
            return Comparison(True, f"no difference within these bounds: {self.searched}.")
        trace, at = found.views[0]
        before = trace.script.steps[len(self.scripts[0].steps) : at]
        lead = f"after {', '.join(map(repr, before))}: " if before else ""
        result = found.explained("on the first", "on the second")
        return Comparison(False, lead + result.explanation, exhibits=result.exhibits)

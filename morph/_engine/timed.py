"""Go on searching until the time is up, guided by what each source reaches."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Iterator
from random import Random

from morph._core.policy import is_statistical
from morph._core.results import Trial
from morph._engine import internals
from morph._engine.corpus import Corpus, Entry
from morph._engine.dispatch import Dispatcher
from morph._engine.internals import Choices
from morph._engine.ledger import Job, Source, Window
from morph._engine.plan import Plan
from morph._engine.shrink import draw_sources
from morph._engine.sources import Pins
from morph._values.constants import constants_of

_MOST_REMEMBERED = 200_000
_MOST_REPEATS = 500  # in a row, after which the strategies are taken to have no more values


def search_by_the_clock(dispatcher: Dispatcher) -> None:
    """Spend the rest of the time. A rate would be biased by that, so it gets no more trials."""
    for ledger in dispatcher.ledgers:
        ledger.quota = 0 if is_statistical(ledger.relation.policies) else math.inf
    searched = [ledger for ledger in dispatcher.ledgers if ledger.is_open]
    sources = _TimedSources(dispatcher.plan, dispatcher.deadline)
    dispatcher.learn = sources.learn
    dispatcher.progress.count_down(dispatcher.deadline)
    with dispatcher.runner.tracing():
        for window in sources if searched else ():
            dispatcher.try_all([window])
            if dispatcher.is_over():
                break
        dispatcher.flush()
    sources.save()
    if inherited := len(sources.inherited):
        remark = (
            f"This search began with {inherited:,} sources from earlier ones, so its seed "
            "alone may not repeat it. The next run tries this failure first."
        )
        for ledger in searched:
            ledger.remark([remark] if ledger.failure else [])


class _TimedSources:
    """Gives windows of sources, and learns from their trials which ones to vary."""

    def __init__(self, plan: Plan, deadline: float) -> None:
        self._plan, self._deadline = plan, deadline
        self._random = Random(f"{plan.seed} timed")
        self._corpus = Corpus(constants_of(plan.subject.function), self._random)
        self._items = plan.sources.some_items()
        self._count = max(relation.sources for relation in plan.relations)
        self._draws = any(relation.draw for relation in plan.relations)
        self._saved = plan.saved_corpus()
        self.inherited = [] if plan.sources.data_sets else self._saved.load_sources()
        self._entries: dict[Source, Entry] = {}

    def __iter__(self) -> Iterator[Window]:
        if self._plan.sources.data_sets and not self._items:
            return
        waiting, repeats = list(self.inherited), 0
        seen: set[int] = set()
        while time.monotonic() < self._deadline and repeats < _MOST_REPEATS:
            pins, prefixes = self._next(waiting)
            splicer = internals.Splicer(self._random, prefixes)
            sources = splicer.attempt(functools.partial(draw_sources, self._plan, pins))
            repeats += 1
            if sources is None:
                continue
            key = hash((*map(id, filter(None, pins)), repr([source.choices for source in sources])))
            # Other parameters make a known source worth another trial, now and then.
            if key not in seen or (self._draws and self._random.random() < 0.2):
                repeats = 0
                seen = {key} if len(seen) > _MOST_REMEMBERED else seen
                seen.add(key)
                self._entries[sources[0]] = Entry(pins, splicer.pieces, is_fresh=not prefixes)
                yield sources, splicer.shared

    def _next(self, waiting: list[list[Choices]]) -> tuple[list[Pins], list[Choices]]:
        if waiting:
            return [{}] * self._count, waiting.pop()
        varied = self._corpus.next()
        return varied or (
            [self._random.choice(self._items or [{}]) for _ in range(self._count)],
            [],
        )

    def learn(self, trials: list[tuple[Job, Trial]]) -> None:
        """Take in the trials of all windows that were given since the last call."""
        for job, trial in trials:
            self._corpus.add(self._entries[job.sources[0]], trial)
        self._entries.clear()

    def save(self) -> None:
        if not self._plan.sources.data_sets:
            self._saved.save_sources(
                [[node.value for node in piece] for piece in entry.pieces]
                for entry in self._corpus.entries
            )

"""Try the source cases that are known beforehand: examples, data sets and saved failures."""

from __future__ import annotations

import functools
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from hypothesis import Phase

from morph._core.results import Status
from morph._engine import internals
from morph._engine.dispatch import Dispatcher
from morph._engine.internals import Choices
from morph._engine.ledger import Ledger, Source
from morph._engine.shrink import redraw
from morph._engine.sources import Pins


class ListedSources:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._plan = plan = dispatcher.plan
        self._saved: dict[int, list[tuple[Ledger, Choices]]] = {}
        for ledger in dispatcher.ledgers if Phase.reuse in plan.settings.phases else ():
            for place, choices in plan.saved(ledger.relation).load():
                self._saved.setdefault(place, []).append((ledger, choices))

    def replay_saved(self, place: int, pins: list[Pins]) -> None:
        """Try saved failures. Those that now pass are not counted as trials."""
        for ledger, choices in self._saved.get(place, ()):
            self._dispatcher.flush()
            draw = functools.partial(redraw, self._plan, ledger, pins[: ledger.relation.sources])
            job = internals.draw_apart(draw, choices)
            if job is not None and ledger.is_open and ledger.failure is None:
                job.place = place
                trial = job.run(self._dispatcher.runner)
                if trial.status in (Status.violated, Status.crashed):
                    ledger.add(job, trial)

    def try_examples(self, examples: Iterable[Pins], times: int = 1) -> None:
        """Try each example with so many draws of what it leaves open."""
        for window in self._windows(examples):
            self._dispatcher.repeat(window, times, place=None)
        self._dispatcher.flush()

    def sweep(self) -> None:
        """Try each item of the data sets. A small set gets several draws per item."""
        plan, dispatcher = self._plan, self._dispatcher
        items, count = plan.sources.items(plan.options.uncopied), plan.sources.count()
        draws = any(relation.draw for relation in plan.relations)
        draws = draws or not plan.sources.is_complete(plan.sources.data_sets)
        if draws and count is None:
            first = list(itertools.islice(items, plan.max_examples))
            items, count = itertools.chain(first, items), len(first)
        repeats = max(plan.max_examples // count, 1) if draws and count else 1
        for place, window in enumerate(self._windows(items)):
            if self._saved:
                self.replay_saved(place, [source.pins for source in window])
            if draws:
                dispatcher.repeat(window, repeats, place)
            else:
                open_ones = [ledger for ledger in dispatcher.ledgers if ledger.is_open]
                dispatcher.submit([dispatcher.job(ledger, window, None) for ledger in open_ones])
            dispatcher.progress.advance()
            if dispatcher.is_over():
                if place + 1 != plan.sources.count():
                    for ledger in (ledger for ledger in dispatcher.ledgers if ledger.is_open):
                        ledger.remark([f"The time was up after item {place + 1:,} of the data."])
                break
        dispatcher.flush()

    def _windows(self, items: Iterable[Pins]) -> Iterator[list[Source]]:
        """Each item with the ones after it, wrapping round, for relations of several sources."""
        sources, size = self._plan.sources, self._dispatcher.most_sources
        window: deque[Source] = deque(maxlen=size)
        head: list[Source] = []
        for pins in items:
            case: Any = sources.case(pins, None) if sources.is_complete(pins) else None
            window.append(Source(case, pins))
            if len(head) < size - 1:
                head.append(window[-1])
            if len(window) == size:
                yield list(window)
        for source in itertools.islice(itertools.cycle(head), size - 1):
            window.append(source)
            if len(window) == size:
                yield list(window)

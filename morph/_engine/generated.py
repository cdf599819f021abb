"""Try the source cases that Hypothesis draws."""

from __future__ import annotations

import functools
import itertools

from hypothesis import Phase

from morph._base.errors import Violation
from morph._engine import internals
from morph._engine.dispatch import Dispatcher
from morph._engine.explore import Enough, explore, restored_generators
from morph._engine.internals import Choices
from morph._engine.ledger import Window

_FEW = 1000  # a strategy that ends within so many values has them kept for more draws
_IN_A_ROW = 25


class Generation:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._wanted = dispatcher.plan.max_examples
        self._draw = functools.partial(dispatcher.drawn, [{}] * dispatcher.most_sources)
        # Whether Hypothesis must see each trial within its own test case.
        self._is_reporting = self._is_observed = False

    def run(self) -> None:
        """Let Hypothesis draw the sources, and draw more while most trials are skipped."""
        dispatcher, ledgers = self._dispatcher, self._dispatcher.ledgers
        wanted = {ledger: self._wanted * len(dispatcher.grids[ledger]) for ledger in ledgers}
        for ledger in ledgers:
            ledger.quota = ledger.trials + wanted[ledger]
        for number in itertools.count(1):
            failed = sum(ledger.closed for ledger in ledgers)
            few = self._round(dispatcher.random.getrandbits(64))
            has_failed = failed < sum(ledger.closed for ledger in ledgers)
            if has_failed and self._is_observed and not dispatcher.is_over():
                continue  # the failure ended that round
            if few is not None:  # Hypothesis ran out, so spend the rest on parameters
                self._draw_again(few)
            for ledger in ledgers:
                is_short = ledger.quota - ledger.trials > wanted[ledger] / 2
                if not is_short or number >= ledger.rounds:
                    ledger.quota = 0
            if few is not None or dispatcher.is_over():
                return

    def _draw_again(self, few: list[Choices]) -> None:
        """Try further parameters on each of a few sources."""
        for choices in few:
            if (window := internals.draw_apart(self._draw, choices)) is not None:
                times = -(-self._wanted // len(few)) - 1
                self._dispatcher.repeat(window[0], times, -1, window[1], again=True)
        self._dispatcher.flush()

    def _round(self, seed: int) -> list[Choices] | None:
        """Try one batch of sources. If the strategies have but few, return the choices of all."""
        dispatcher, wanted = self._dispatcher, self._wanted
        few: list[list[Choices]] = []  # not the sources themselves, which hold their outputs
        waiting: list[Window] = []
        count = 0

        def body(drawn: Window) -> None:
            nonlocal count
            count += 1
            waiting.append(drawn)
            # Several cases in a row run twice as fast as each between two of Hypothesis's
            # steps. Only atoms wait: other values may not outlive their test case.
            may_wait, choices = count > 1, []
            for source in drawn[0]:
                may_wait = may_wait and source.case._is_atomic
                choices.append(source.choices)
            if count <= _FEW:
                few.append(choices)
            if self._is_reporting or not may_wait or len(waiting) >= _IN_A_ROW:
                self._try_in_test_case(waiting)
            if dispatcher.is_over() and count < wanted:
                raise Enough

        settings = dispatcher.plan.settings
        phases = [phase for phase in (Phase.generate, Phase.target) if phase in settings.phases]
        explore(self._draw, body, settings, seed=seed, examples=wanted, phases=phases)
        with restored_generators():
            dispatcher.try_all(waiting)
        dispatcher.flush()
        return [sum(choices, ()) for choices in few] if len(few) == count < wanted else None

    def _try_in_test_case(self, waiting: list[Window]) -> None:
        """Try the sources, and tell Hypothesis what its statistics and observers need."""
        tape, inputs = internals.current_tape(), waiting[-1][0][0].case._inputs
        were_open = [ledger for ledger in self._dispatcher.ledgers if ledger.is_open]
        self._dispatcher.try_all(waiting)
        self._is_observed = tape.is_observed()
        self._is_reporting = self._is_reporting or self._is_observed or tape.has_reports()
        if self._is_observed:
            self._dispatcher.flush()
            failed = [ledger.relation.name for ledger in were_open if ledger.closed]
            tape.record(dict(inputs), Violation(", ".join(failed)) if failed else None)
            if failed:
                raise Enough

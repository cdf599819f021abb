"""Rip an event-flow graph from a running application, and make test suites from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from random import Random

from morph import UsageError
from morph.exhibits import Exhibit, Table
from morph.extend.options import whole_number
from morph.extend.text import describe, plural
from morph.gui._app import App
from morph.gui._crash import Crash
from morph.gui._event import Event
from morph.gui._state import Trace
from morph.gui._walk import Action, Walk, with_text

_STEPS = 8  # taken past each new event, to see more in the same run
_ATTEMPTS = 4  # per wanted sequence, since one may repeat another or end early


class EventFlowGraph:
    """Which event can follow which. A node is an event without its value. `gui.rip` makes one.

    initial: the events that are legal at the start.
    follows: for each event that was performed, those that were legal straight after it.
    crashes: the first crash met at each event. Such sequences are in no suite.
    """

    def __init__(self, app: App) -> None:
        self.initial: set[Event] = set()
        self.follows: dict[Event, set[Event]] = {}
        self.crashes: dict[Event, Crash] = {}
        self._app = app
        # The shortest known sequence that ends with each action.
        self._paths: dict[Action, tuple[Event, ...]] = {}

    @property
    def events(self) -> list[Event]:
        """Every event that was seen to be legal."""
        return [Event(*action) for action in self._paths]

    def suite(
        self, *, lengths: Iterable[int] = range(1, 21), per_length: int = 5, seed: int = 0
    ) -> list[list[Event]]:
        """Distinct sequences in buckets by length, shortest first, spread over all events.

        Each is run once, so it is legal. A bucket is short if the application has too few.
        """
        if not isinstance(lengths, Iterable):
            raise UsageError(f"lengths takes numbers, such as [5, 10], not {describe(lengths)}.")
        random, tried = Random(seed), Counter[Action]()
        wanted = whole_number("suite", "per_length", per_length, 1)
        suite: list[list[Event]] = []
        for length in sorted({whole_number("suite", "lengths", length, 1) for length in lengths}):
            bucket: dict[tuple[Event, ...], None] = {}
            for _ in range(wanted * _ATTEMPTS):
                near = [action for action, path in self._paths.items() if len(path) <= length]
                if len(bucket) == wanted or not near:
                    break
                goal = min(near, key=lambda action: (tried[action], random.random()))
                trace = self._visit(goal, length - len(self._paths[goal]), tried, random)
                if trace is not None and len(trace.events) == length:
                    bucket[trace.events] = None
            suite += map(list, bucket)
        return suite

    def coverage(self, sequences: Iterable[Iterable[Event]]) -> float:
        """The share of the graph's events that the sequences hold."""
        held = {event.action for events in sequences for event in events}
        return len(held & self._paths.keys()) / max(len(self._paths), 1)

    def __repr__(self) -> str:
        edges = plural(sum(map(len, self.follows.values())), "edge")
        crashes = f"; crashed at {describe(list(self.crashes))}" if self.crashes else ""
        return f"<EventFlowGraph of {plural(len(self._paths), 'event')} and {edges}{crashes}>"

    def _morph_exhibits_(self) -> list[Exhibit]:
        nodes: Mapping[str, set[Event]] = {repr(e): after for e, after in self.follows.items()}
        rows = [
            [name, ", ".join(sorted(map(repr, after)))]
            for name, after in {"(start)": self.initial, **nodes}.items()
        ]
        return [Table("event-flow graph", ["event", "can be followed by"], rows)]

    def _visit(
        self, goal: Action, steps: int, tried: Counter[Action], random: Random
    ) -> Trace | None:
        """Go to an action, and walk on from there."""
        path = [with_text(event, random, self._app._rules.texts) for event in self._paths[goal]]
        tried[goal] += 1
        walk = Walk(random.getrandbits(32), steps, start=tuple(path), tried=tuple(tried.items()))
        try:
            trace = self._app(walk)
        except Crash as crash:
            if not crash.trace.events:
                raise
            # What led up to it was fine, but the walk is no test case.
            self.crashes.setdefault(Event(*crash.trace.events[-1].action), crash)
            tried.update(event.action for event in crash.trace.events[-1:] * 100)
            self._learn(crash.trace)
            return None
        tried.update(event.action for event in trace.events)
        self._learn(trace)
        return trace

    def _learn(self, trace: Trace) -> None:
        for at, offered in enumerate(trace.offered):
            actions = {event.action: event for event in offered}
            node = Event(*trace.events[at - 1].action) if at else None
            after = self.initial if node is None else self.follows.setdefault(node, set())
            after.update(Event(*action) for action in actions)
            for action, event in actions.items():
                if action not in self._paths or at + 1 < len(self._paths[action]):
                    self._paths[action] = (*trace.events[:at], event)


def rip(app: App, *, max_runs: int = 200, seed: int = 0) -> EventFlowGraph:
    """Explore an application until every event that it offers has been performed."""
    if not isinstance(app, App):
        raise UsageError(f"rip() takes an application, such as gui.qt(Editor), not {app!r}.")
    app.close()
    graph, random, tried = EventFlowGraph(app), Random(seed), Counter[Action]()
    graph._learn(app([]))
    for _ in range(whole_number("rip", "max_runs", max_runs, 1)):
        untried = [action for action in graph._paths if not tried[action]]
        if not untried:
            break
        graph._visit(min(untried, key=lambda node: len(graph._paths[node])), _STEPS, tried, random)
    return graph

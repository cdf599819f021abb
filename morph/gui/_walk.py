"""Generated sequences. Only a running application knows what is legal, so a walk is a seed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from random import Random

import attrs

from morph.gui._event import Event
from morph.gui._state import Immutable, State

TEXTS = ("a", "ab", "Ab", "a b a", "hello world", "0", "1", "2", "7", "42", "-3", "2.5", " ", "é")
Action = tuple[str, str]


@attrs.frozen(repr=False)
class Walk(Immutable):
    """The events of `start`, then `steps` legal ones. One seed always makes the same choices."""

    seed: int
    steps: int
    start: tuple[Event, ...] = attrs.field(default=(), kw_only=True, converter=tuple)
    # How often earlier runs tried each action.
    tried: tuple[tuple[Action, int], ...] = attrs.field(default=(), kw_only=True)

    def __repr__(self) -> str:
        start = f"{list(self.start)!r}, then " if self.start else ""
        return f"<{start}{self.steps} events generated from seed {self.seed}>"


def with_text(event: Event, random: Random, texts: Sequence[str]) -> Event:
    """The event with something to type, if it takes any text."""
    if event.kind == "type" and event.value is None:
        return attrs.evolve(event, value=random.choice(texts))
    return event


class Chooser:
    """Picks a walk's next event. It favours actions that are untried or have just become legal."""

    def __init__(self, walk: Walk, texts: Sequence[str]) -> None:
        self._random = random = Random(walk.seed)
        self._tried = Counter(dict(walk.tried))
        # A few texts per walk, so that what one field holds is often what another looks for.
        self._texts = random.sample(list(texts), min(len(texts), random.choice((1, 2, 3, 5))))
        # Most walks spread out. The rest dwell on a few actions, as counters and stacks need.
        self._dwells = not walk.tried and random.random() < 0.35
        self._taste: dict[Action, float] = {}
        self._recent: dict[Action, float] = {}
        self._idle: Counter[Action] = Counter()
        self._last: tuple[Action, State] | None = None

    def choose(self, offered: Sequence[Event], state: State) -> Event:
        groups: dict[Action, list[Event]] = {}
        for event in offered:
            groups.setdefault(event.action, []).append(event)
        if self._last is not None and self._last[1] == state:
            self._idle[self._last[0]] += 1
        fresh = 0.0 if self._last is None else 1.0
        self._recent = {a: self._recent[a] * 0.75 if a in self._recent else fresh for a in groups}
        # What has just appeared, such as a dialog, weighs as much as all the rest together.
        boost = min(len(groups) / max(sum(self._recent.values()), 1), 12)
        weights = [self._weight(action, state, boost) for action in groups]
        (action,) = self._random.choices(list(groups), weights)
        self._tried[action] += 1
        self._last = action, state
        return with_text(self._random.choice(groups[action]), self._random, self._texts)

    def _weight(self, action: Action, state: State, boost: float) -> float:
        if action not in self._taste:
            self._taste[action] = self._random.random() ** 5 + 0.005 if self._dwells else 1.0
        kind, widget = action
        weight = self._taste[action] * {"type": 2.5, "select": 2, "close": 0.3}.get(kind, 1)
        weight *= 1 + boost * self._recent[action]
        if widget.partition("/")[0] == state.active:
            weight *= 2
        repeats = self._tried[action] * (0.25 if self._dwells else 1)
        return weight / (1 + repeats + self._idle[action])

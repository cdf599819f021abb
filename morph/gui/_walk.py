"""Generated sequences. Only a running application knows what is legal, so a walk is a seed."""

from __future__ import annotations

import math
import re
from collections import Counter, deque
from collections.abc import Sequence
from random import Random

import attrs

from morph.gui._conventions import VERSION
from morph.gui._event import Event
from morph.gui._state import Immutable, State

Action = tuple[str, str]
Groups = dict[Action, list[Event]]
_APPEAL = {"type": 2, "select": 1.5, "click": 1.5, "key": 0.8, "close": 0.2}
_CLASS_APPEAL = {"label": 0.3, "image": 0.3}  # these often only seem to take clicks
_PAGE_APPEAL = 4  # of a link to another page
_FIELD_APPEAL = 3  # of a page's untouched field, which one click may leave behind
_COMMANDS = ("click", "menu", "key")
_DISMISSAL = re.compile("cancel|close|no", re.I)
_CONSENT = re.compile("ok|yes|apply|add|new|submit", re.I)


@attrs.frozen(repr=False)
class Walk(Immutable):
    """The events of `start`, then `steps` legal ones. One seed always makes the same choices."""

    seed: int
    steps: int
    start: tuple[Event, ...] = attrs.field(default=(), kw_only=True)
    # How often earlier runs tried each action.
    tried: tuple[tuple[Action, int], ...] = attrs.field(default=(), kw_only=True)
    # An event of `start` that is not legal is passed over, and does not end the run.
    is_loose: bool = attrs.field(default=False, kw_only=True)
    # An older baseline needs the application to be read as it was then.
    version: int = attrs.field(default=VERSION, kw_only=True)
    # A page gets another time and other random numbers, which shows what depends on them.
    is_shifted: bool = attrs.field(default=False, kw_only=True)

    def __repr__(self) -> str:
        start = f"{list(self.start)!r}, then " if self.start else ""
        return f"<{start}{self.steps} events generated from seed {self.seed}>"


class Loose(list[Event]):
    """A script under shrinking. What is left of a dialog that no longer opens is passed over."""


def with_text(event: Event, random: Random, texts: Sequence[str]) -> Event:
    """The event with something to type, if it takes any text."""
    if event.kind == "type" and event.value is None:
        return attrs.evolve(event, value=random.choice(texts))
    return event


class Chooser:
    """Picks a walk's next event, as a curious user would.

    It favours what is untried or has just become legal, fills a form in before it submits it,
    and now and then repeats what had an effect, which is how lists fill and counters climb.
    """

    def __init__(self, walk: Walk, texts: Sequence[str]) -> None:
        self._random = random = Random(walk.seed)
        self._tried = Counter(dict(walk.tried))
        # A few texts per walk, so that what one field holds is often what another looks for.
        self._texts = random.sample(list(texts), min(len(texts), random.choice((2, 3, 5))))
        # Some walks spread out evenly. The rest each have their own likes, and so go deeper.
        self._bias = 0 if walk.tried else random.choice((0, 1, 2))
        self._taste: dict[Action, float] = {}
        self._idle: Counter[Action] = Counter()
        # By window: how new each of its legal actions is, from 1 down to 0.
        self._novelty: dict[str, dict[Action, float]] = {}
        self._history: list[tuple[State, Event]] = []
        self._recipes: list[list[Event]] = []  # stretches of events that added content
        self._plan: deque[Event] = deque()

    def choose(self, offered: Sequence[Event], state: State) -> Event:
        groups: dict[Action, list[Event]] = {}
        for event in offered:
            groups.setdefault(event.action, []).append(event)
        self._notice(groups, state)
        if self._plan and self._plan[0].action in groups:
            event = self._again(self._plan.popleft(), groups)
        else:
            self._plan.clear()
            (action,) = self._random.choices(list(groups), self._weights(groups, state))
            event = self._random.choice(groups[action])
        event = with_text(event, self._random, self._texts)
        self._tried[event.action] += 1
        self._history.append((state, event))
        return event

    def _again(self, event: Event, groups: Groups) -> Event:
        legal = groups[event.action]
        if event.kind == "type" and legal[0].value is None:
            return event if self._random.random() < 0.25 else legal[0]
        return event if event in legal and event.kind != "select" else self._random.choice(legal)

    def _notice(self, groups: Groups, state: State) -> None:
        """Learn from what the last event did."""
        windows: dict[str, list[Action]] = {}
        for action, events in groups.items():
            windows.setdefault(events[0].window, []).append(action)
        self._novelty = {w: known for w, known in self._novelty.items() if state.is_visible(w)}
        fresh = 1.0 if self._history else 0.0
        for window, actions in windows.items():
            known = self._novelty.get(window, {})
            self._novelty[window] = {a: known[a] * 0.8 if a in known else fresh for a in actions}
        if not self._history:
            return
        before, last = self._history[-1]
        self._novelty.get(last.window, {})[last.action] = 0
        if before == state:
            self._idle[last.action] += 1
        elif recipe := self._recipe(state):
            self._recipes.append(recipe)
        if self._plan:
            return
        ready = [recipe for recipe in self._recipes if recipe[0].action in groups]
        if ready and self._random.random() < 0.3 / math.sqrt(len(self._recipes)):
            self._plan.extend(self._random.choice(ready))
        elif before != state and last.kind in _COMMANDS and self._random.random() < 0.08:
            self._plan.extend([last] * self._random.choice((1, 2, 4, 6)))

    def _recipe(self, state: State) -> list[Event]:
        """The last events, if they added content: a visit to a dialog, or typing and submitting."""
        start = len(self._history) - 1
        while start and self._history[start][0].active != state.active:
            start -= 1
        before = self._history[start][0]
        if before.active != state.active or _content(state) <= _content(before):
            return []
        while start and self._history[start - 1][1].kind == "type":
            start -= 1
        return [event for _, event in self._history[start:]][:8]

    def _weights(self, groups: Groups, state: State) -> list[float]:
        novelty = {a: new for known in self._novelty.values() for a, new in known.items()}
        # What has just appeared, such as a dialog, weighs as much as all the rest together.
        boost = min(len(groups) / max(sum(novelty[action] for action in groups), 1), 10)
        crowd = Counter((kind, events[0].window) for (kind, _), events in groups.items())
        last = self._history[-1][1] if self._history else None
        weights = []
        for action, events in groups.items():
            event = events[0]
            if action not in self._taste:
                self._taste[action] = (0.05 + self._random.random()) ** self._bias
            weight = self._taste[action] * _APPEAL.get(event.kind, 1)
            weight *= (1 + boost * novelty[action]) / crowd[event.kind, event.window] ** 0.3
            widget = state.windows.get(event.window, {}).get(event.widget.partition("/")[2], {})
            weight *= _CLASS_APPEAL.get(widget.get("class", ""), 1) if event.kind == "click" else 1
            is_exit = event.kind == "click" and state._destination(event.widget) is not None
            # What was typed is lost by following a link.
            weight *= _PAGE_APPEAL if is_exit and not (last and last.kind == "type") else 1
            is_unfilled = event.kind == "type" and not self._tried[action]
            weight *= _FIELD_APPEAL if is_unfilled and state._addresses else 1
            weight *= 2 if event.window == state.active else 1
            if event.kind == "click" and _DISMISSAL.fullmatch(event.label):
                weight *= 0.25
            elif last and last.kind == "type" and last.window == event.window and not is_exit:
                is_submission = event.kind == "click" or action == ("key", last.widget)
                weight *= 2.5 if is_submission else 1
            if event.kind == "click" and _CONSENT.fullmatch(event.label):
                weight *= 2
            # A dialog's controls are as good as untried each time that it opens.
            repeats = self._tried[action] * (0.15 if novelty[action] > 0.3 else 0.7)
            weights.append(weight / (1 + repeats + self._idle[action]))
        return weights


def _content(state: State) -> int:
    """A measure of the active window that grows with each widget, cell and item."""
    widgets = state.windows.get(state.active or "", {}).values()
    return sum(len(properties) + len(properties.get("items") or ()) for properties in widgets)

"""Declarative oracles: how much is stored, how much is compared, how often, and by what."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from types import MappingProxyType
from typing import Any

import attrs

from morph import Comparison, UsageError, equal
from morph.extend import HOLDS, Comparator, as_comparison, options, tolerance_of
from morph.extend.options import refusal
from morph.extend.text import describe
from morph.gui._state import Selector, State, Trace, selectors, selects

LEVELS = ("widget", "active", "visible", "all")
# A level, or a test of a triple's widget and property.
Constraint = str | Callable[[str, str], Any]


class _Absent:
    def __repr__(self) -> str:
        return "(absent)"

    def __reduce__(self) -> str:
        return "ABSENT"


ABSENT = _Absent()


@attrs.frozen
class Difference:
    widget: str
    property: str
    expected: Any
    actual: Any


@attrs.frozen
class Judgement:
    """`position` is the number of the first event at which the oracle saw a difference.

    `comparisons` counts the widgets compared up to there.
    """

    position: int | None
    comparisons: int
    differences: tuple[Difference, ...] = ()

    @property
    def holds(self) -> bool:
        return self.position is None

    def __bool__(self) -> bool:
        return self.holds


def _frequency(when: Any) -> str | tuple[int, ...]:
    if isinstance(when, str) and when in ("each", "last"):
        return when
    numbers = list(when) if isinstance(when, Iterable) and not isinstance(when, str) else [when]
    if not numbers or not all(type(number) is int and number >= 0 for number in numbers):
        raise refusal("Oracle", "when", '"each", "last" or event numbers such as [1, 5]', when)
    return tuple(sorted(set(numbers)))


@attrs.frozen(kw_only=True, eq=False)
class Oracle:
    """Which triples to compare, and when.

    scope: the constraint on the actual state. "widget" is the event's own, "active" the active
        window, "visible" the visible windows and "all" every window. A function of a widget's
        name and a property's name picks triples from every window.
    when: "each" event, the "last" one, or event numbers, counted from 1 (0 is the start).
    stored: the constraint on the oracle information, in the same terms. By default, `scope`.
    by: comparators for some properties, by name or by (widget, property). The rest must be equal.
    active: whether the active window is the one "after" an event, or that of the "event".
    """

    scope: Constraint = "all"
    when: Any = attrs.field(default="each", converter=_frequency)
    stored: Constraint = attrs.Factory(lambda self: self.scope, takes_self=True)
    by: Mapping[Selector, Comparator] = attrs.field(factory=dict)
    active: str = "after"

    def __attrs_post_init__(self) -> None:
        for option, value in (("scope", self.scope), ("stored", self.stored)):
            if not callable(value) and value not in LEVELS:
                wanted = f"one of {LEVELS} or a function of a widget and a property"
                raise refusal("Oracle", option, wanted, value)
        if self.active not in ("after", "event"):
            raise refusal("Oracle", "active", '"after" or "event"', self.active)
        if not isinstance(self.by, Mapping):
            wanted = 'comparators by property, such as {"value": morph.close(abs=0.1)}'
            raise refusal("Oracle", "by", wanted, self.by)
        selectors(list(self.by), "by")
        for comparator in self.by.values():
            options.comparator("Oracle", comparator)
        if isinstance(self.scope, str) and isinstance(self.stored, str):  # noqa: SIM102
            if LEVELS.index(self.scope) > LEVELS.index(self.stored):
                raise UsageError(
                    f"an oracle that compares {self.scope!r} needs more information than "
                    f"{self.stored!r} stores. Store more, or compare less."
                )

    def positions(self, trace: Trace) -> Sequence[int]:
        """The numbers of the events after which this oracle looks. With no events, the start."""
        last = len(trace.events)
        if isinstance(self.when, tuple):
            return [number for number in self.when if number <= last]
        return range(1, last + 1) if self.when == "each" and last else [last]

    def information(self, trace: Trace) -> list[State]:
        """What is stored of each state of a trace. A level holds the levels below it."""
        if not isinstance(self.stored, str):
            return [self._part(trace, at, self.stored) for at in range(len(trace.states))]
        levels = LEVELS[: LEVELS.index(self.stored) + 1]
        stored = []
        for at, state in enumerate(trace.states):
            windows: dict[str, Any] = {}
            for level in levels:
                windows |= self._part(trace, at, level).windows
            stored.append(State(windows, state.active))
        return stored

    def cost(self, trace: Trace) -> int:
        """How many widgets are compared in a run that matches this trace."""
        return sum(_size(self._part(trace, at, self.scope)) for at in self.positions(trace))

    def judge(self, actual: Trace, expected: Trace) -> Judgement:
        """Compare two runs of the same events."""
        return self._judge(actual, expected, ())

    def __call__(self, actual: Trace, expected: Trace, /) -> Comparison:
        """An oracle is a comparator of traces, for `relations.matches(..., by=oracle)`."""
        judgement = self.judge(actual, expected)
        if judgement.holds:
            return HOLDS
        text = f"the states differ after event {judgement.position}"
        return Comparison(False, f"{text}: {describe(judgement.differences)}")

    def _judge(
        self, actual: Trace, expected: Trace, unstable: Collection[tuple[str, str]]
    ) -> Judgement:
        shorter, longer = sorted((actual, expected), key=lambda trace: len(trace.events))
        shared = len(shorter.events)
        if longer.events[:shared] != shorter.events:
            raise UsageError("an oracle compares two runs of the same events, but these differ.")
        ignored = (*actual.ignored, *expected.ignored)
        count = 0
        for at in self.positions(shorter if shorter.blocked is None else longer):
            if at > shared:  # one side cannot go on, which no oracle can overlook
                event = longer.events[shared]
                legal = len(expected.events) > shared
                difference = Difference(event.widget, f"takes {event.kind}", legal, not legal)
                return Judgement(shared + 1, count + 1, (difference,))
            wanted = self._part(expected, at, self.scope)
            self._check_stored(wanted, expected, at)
            count += _size(wanted)
            found = tuple(
                difference
                for difference in differences(wanted, self._part(actual, at, self.scope), self.by)
                if (difference.widget, difference.property) not in unstable
                and not any(
                    selects(selector, difference.widget, difference.property)
                    for selector in ignored
                )
                and not _is_same_page(difference, expected, actual)
            )
            if found:
                return Judgement(at, count, found)
        return Judgement(None, count)

    def _check_stored(self, wanted: State, trace: Trace, at: int) -> None:
        if self.stored is self.scope or all(
            type(scope) is str for scope in (self.stored, self.scope)
        ):
            return
        kept = {triple[:2] for triple in self.information(trace)[at]}
        for widget, name, _ in wanted:
            if (widget, name) not in kept:
                raise UsageError(
                    f"this oracle compares the property {name!r} of {widget!r}, which it does not "
                    "store. Store more, or compare less."
                )

    def _part(self, trace: Trace, at: int, constraint: Constraint) -> State:
        state, event = trace.states[at], trace.events[at - 1] if at else None
        if not isinstance(constraint, str):
            return state.where(constraint)
        if constraint == "all":
            return state
        if constraint == "widget":  # one that its own event destroyed must be gone on both sides
            window, _, name = event.widget.partition("/") if event else ("", "", "")
            widgets = state.windows.get(window, {})
            return State({window: {name: widgets[name]}} if name in widgets else {})
        if constraint == "visible":
            names = [name for name in state.windows if state.is_visible(name)]
        else:
            names = [event.window if event and self.active == "event" else state.active or ""]
        return State({name: state.windows[name] for name in names if name in state.windows})


def _is_same_page(found: Difference, expected: Trace, actual: Trace) -> bool:
    """Return whether two paths differ only in where each version of an application is served."""
    paths = found.expected, found.actual
    if (found.widget, found.property) != ("main", "path") or ABSENT in paths:
        return False
    starts = [
        trace.states[0].windows.get("main", {}).get("", {}).get("path", "")
        for trace in (expected, actual)
    ]
    ends = zip(*map(reversed, starts), strict=False)
    shared = len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], ends)))
    first, second = (start[: len(start) - shared] for start in starts)
    return bool(paths[0].startswith(first) and second + paths[0][len(first) :] == paths[1])


def _size(state: State) -> int:
    return max(1, sum(map(len, state.windows.values())))


def differences(
    expected: State, actual: State, by: Mapping[Selector, Comparator] = MappingProxyType({})
) -> Iterator[Difference]:
    """Set equality of triples, so an extra widget differs as much as a missing one."""
    for window in {**expected.windows, **actual.windows}:
        wanted, found = expected.windows.get(window, {}), actual.windows.get(window, {})
        for name in {**wanted, **found} if by or wanted != found else ():
            first, second = wanted.get(name, {}), found.get(name, {})
            widget = f"{window}/{name}" if name else window
            for key in {**first, **second} if by or first != second else ():
                left, right = first.get(key, ABSENT), second.get(key, ABSENT)
                comparator = next((by[s] for s in by if selects(s, widget, key)), None)
                if not _match(left, right, comparator):
                    yield Difference(widget, key, left, right)


def unstable_between(first: Trace, second: Trace) -> frozenset[tuple[str, str]]:
    """The (widget, property) pairs that differ between two runs of one application."""
    return frozenset(
        (difference.widget, difference.property)
        for pair in zip(first.states, second.states, strict=False)
        for difference in differences(*pair)
    )


def _match(expected: Any, actual: Any, by: Comparator | None) -> bool:
    if by is None or expected is ABSENT or actual is ABSENT:
        return bool(expected == actual)
    numbers = _number(expected), _number(actual)
    # A GUI shows numbers as text, and a tolerance is meant for the numbers.
    is_tolerance = tolerance_of(by) is not None and by != equal()
    pair = numbers if is_tolerance and None not in numbers else (expected, actual)
    return as_comparison(by(*pair), "the comparator").holds


def _number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def between(low: float, high: float) -> Comparator:
    """For `Oracle(by=...)`: the actual value, a number or its text, lies in a closed range."""
    if not (isinstance(low, Real) and isinstance(high, Real) and low <= high):
        raise UsageError(f"between() takes a low and a high number, not {low!r} and {high!r}.")

    return _Between(low, high)


@attrs.frozen(repr=False)
class _Between:
    low: float
    high: float

    def __call__(self, _: Any, actual: Any, /) -> Comparison:
        number = _number(actual)
        text = f"{describe(actual)} is not between {self.low} and {self.high}"
        return Comparison(number is not None and self.low <= number <= self.high, text)

    def __repr__(self) -> str:
        return f"between({self.low!r}, {self.high!r})"


XIE_MEMON: Mapping[str, Oracle] = MappingProxyType(
    {
        f"L{3 * row + column + 1}": Oracle(scope=scope, when=when)
        for row, when in enumerate(("each", "last"))
        for column, scope in enumerate(("widget", "active", "all"))
    }
)
BANERJEE: Mapping[str, Oracle] = MappingProxyType(
    {
        **{
            f"LOI{high + 1}-LOP{low + 1}": Oracle(stored=stored, scope=scope, active="event")
            for high, stored in enumerate(LEVELS)
            for low, scope in enumerate(LEVELS[: high + 1])
        },
        "LOI4-LOP5": Oracle(scope="all", when="last", active="event"),
    }
)

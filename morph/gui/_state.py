"""What a GUI shows: states made of (widget, property, value) triples, and traces of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import attrs

from morph import UsageError, scripts
from morph.exhibits import Exhibit, Picture, Table, register
from morph.extend.text import describe, plural
from morph.gui._event import Event, names, plain
from morph.scripts import timeline

# By property name. Values are None, booleans, numbers, text, or tuples of those.
Properties = Mapping[str, Any]
Triple = tuple[str, str, Any]
# A property's name, a (widget, property) pair, or a test of those two.
Selector = str | tuple[str, str] | Callable[[str, str], Any]


class Immutable:
    """Spares the engine its defensive copies."""

    __slots__ = ()

    def __deepcopy__(self, memo: Any) -> Self:
        return self


@attrs.frozen(repr=False)
class State(Immutable):
    """Every window at one moment.

    `windows` maps a window's name to its widgets, and each widget's name to its properties.
    The widget named "" is the window itself, and has the property "visible".
    Iterating gives triples, in which a widget is called "window/name".
    """

    windows: Mapping[str, Mapping[str, Properties]]
    active: str | None = None
    # By widget: its other whole names, such as a field's label.
    _aliases: Mapping[str, tuple[str, ...]] = attrs.field(
        factory=dict, eq=False, kw_only=True, alias="_aliases"
    )
    # On the web: the page's place in the tab's history, and how many pages have been loaded.
    _visit: tuple[int, int] = attrs.field(default=(0, 0), eq=False, kw_only=True, alias="_visit")

    # On the web: where each link leads, and under "main" the page's own address.
    _addresses: Mapping[str, str] = attrs.field(
        factory=dict, eq=False, kw_only=True, alias="_addresses"
    )

    def is_visible(self, window: str) -> bool:
        return bool(self.windows.get(window, {}).get("", {}).get("visible"))

    def widgets(self) -> Iterator[tuple[str, Properties]]:
        for window, widgets in self.windows.items():
            for name, properties in widgets.items():
                yield f"{window}/{name}" if name else window, properties

    def where(self, keeps: Callable[[str, str], Any]) -> State:
        """The triples for which `keeps(widget, property)` is true."""
        windows: dict[str, dict[str, Properties]] = {}
        for widget, properties in self.widgets():
            if kept := {name: value for name, value in properties.items() if keeps(widget, name)}:
                window, _, name = widget.partition("/")
                windows.setdefault(window, {})[name] = kept
        return State(windows, self.active)

    def find(self, name: str) -> list[str]:
        """The whole names of the widgets that `name` could mean."""
        window, _, widget = name.partition("/")
        if widget in self.windows.get(window, ()):
            return [name]
        found = [widget for widget, _ in self.widgets() if names(name, widget)]
        found = found or [
            widget
            for widget, others in self._aliases.items()
            if any(names(name, other) for other in others)
        ]
        found = found or [  # a button or an entry, by its label
            widget
            for widget, properties in self.widgets()
            if isinstance(text := properties.get("text"), str)
            and names(name, f"{widget.partition('/')[0]}/{plain(text)}")
        ]
        return [path for path in found if self.is_visible(path.partition("/")[0])] or found

    def _selects(self, selector: Selector, widget: str, name: str) -> bool:
        """Return whether a selector picks a property, under any of the widget's names."""
        others = self._aliases.get(widget, ()) if isinstance(selector, tuple) else ()
        return any(selects(selector, alias, name) for alias in (widget, *others))

    def _destination(self, widget: str) -> str | None:
        """Return the page that a link leads to, unless it only sorts or filters this one."""
        address = self._addresses.get(widget)
        return None if address == self._addresses.get("main") else address

    def _with_aliases(self, events: Iterable[Event]) -> list[Event]:
        known = self._aliases
        return [
            attrs.evolve(e, _aliases=known[e.widget]) if e.widget in known else e for e in events
        ]

    def __contains__(self, name: str) -> bool:
        return bool(self.find(name))

    def __getitem__(self, name: str) -> Properties:
        found = self.find(name)
        if len(found) != 1:
            known = found or [widget for widget, _ in self.widgets()]
            problem = "could mean any" if found else "is none"
            raise KeyError(f"the widget {name!r} {problem} of {describe(known, 1200)}")
        window, _, widget = found[0].partition("/")
        return self.windows[window][widget]

    def __iter__(self) -> Iterator[Triple]:
        for widget, properties in self.widgets():
            for name, value in properties.items():
                yield widget, name, value

    def __repr__(self) -> str:
        count = sum(map(len, self.windows.values()))
        return f"<State of {plural(count, 'widget')} in {plural(len(self.windows), 'window')}>"


@attrs.frozen(repr=False)
class Trace(Immutable, scripts.Trace):
    """One run. `states[0]` is the start, and `states[n]` follows event number n."""

    events: tuple[Event, ...]
    states: tuple[State, ...]
    # The legal events in each state, less those that are excluded.
    offered: tuple[tuple[Event, ...], ...] = attrs.field(default=(), eq=False, kw_only=True)
    # The scripted event that was not legal when its turn came, and so ended the run.
    blocked: Event | None = attrs.field(default=None, kw_only=True)
    # The event that was cut off as it tried to reach outside the run, and what it tried.
    stopped: tuple[Event, str] | None = attrs.field(default=None, eq=False, kw_only=True)
    # PNG files, by event number.
    screenshots: Mapping[int, bytes] = attrs.field(factory=dict, eq=False, kw_only=True)
    # What was left out of the states.
    ignored: tuple[Selector, ...] = attrs.field(default=(), eq=False, kw_only=True)
    # Sentences on what the run did not wait for, or could not read.
    remarks: tuple[str, ...] = attrs.field(default=(), eq=False, kw_only=True)
    # The application's options that matched nothing in this run, each with the option's name.
    _unused: tuple[tuple[str, Any], ...] = attrs.field(
        default=(), eq=False, kw_only=True, alias="_unused"
    )
    # Texts that it did not get to type, and that are hidden wherever this trace is sent.
    _hidden: tuple[str, ...] = attrs.field(default=(), eq=False, kw_only=True, alias="_hidden")

    @property
    def steps(self) -> list[scripts.Step]:
        return [scripts.step(event.kind, *event._arguments) for event in self.events]

    @property
    def state(self) -> State:
        return self.states[-1]

    @property
    def script(self) -> list[Event]:
        """The events that repeat this run."""
        return [*self.events, *filter(None, [self.blocked])]

    def _until(self, count: int) -> Trace:
        """Return the run as it would have been with only its first events."""
        if count > len(self.events):
            return self
        return attrs.evolve(
            self,
            events=self.events[:count],
            states=self.states[: count + 1],
            offered=self.offered[: count + 1],
            blocked=None,
            stopped=None,
        )

    def __repr__(self) -> str:
        blocked = f", then {self.blocked!r} was not legal" if self.blocked else ""
        return f"<Trace of {plural(len(self.events), 'event')}{blocked}>"


def _state_exhibits(state: State) -> list[Exhibit]:
    rows = [(widget, name, describe(value)) for widget, name, value in state]
    return [Table("state", ["widget", "property", "value"], rows)]


def _trace_exhibits(trace: Trace) -> list[Exhibit]:
    pictures = [Picture(f"after event {at}", png) for at, png in trace.screenshots.items()]
    return [timeline("events", trace.events), *pictures]


register(State, _state_exhibits)
register(Trace, _trace_exhibits)


def selects(selector: Selector, widget: str, name: str) -> bool:
    if callable(selector):
        return bool(selector(widget, name))
    if isinstance(selector, tuple):
        return names(selector[0], widget) and selects(selector[1], widget, name)
    return names(selector, name) or names(selector, name.partition("[")[0])  # as in "font[0,1]"


def selectors(given: Any, option: str) -> tuple[Selector, ...]:
    """A list of selectors, checked. A bare pair could be read in two ways, so it is refused."""
    if isinstance(given, tuple) and len(given) == 2 and all(type(part) is str for part in given):
        raise UsageError(
            f"{option}={given!r} is ambiguous. Write [{given!r}] for one property of one widget, "
            f"or {list(given)!r} for two properties."
        )
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    found = tuple(given) if is_many else (given,)
    for selector in found:
        is_pair = isinstance(selector, tuple) and [type(part) for part in selector] == [str, str]
        if not (isinstance(selector, str) or is_pair or callable(selector)):
            raise UsageError(
                f"{option} takes names of properties, (widget, property) pairs or functions of "
                f"those two, not {describe(selector)}."
            )
    return found

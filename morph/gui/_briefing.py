"""An application's options, and what one run shares between the player and the driver."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import attrs

from morph import UsageError
from morph.gui._event import TEXTS, USE, Event, Pattern, fits, legal_there, resolved
from morph.gui._guard import is_risky
from morph.gui._passwords import Password, is_masked, note_plain, password, presumed
from morph.gui._state import Selector, State, Trace


@attrs.frozen(kw_only=True)
class Rules:
    """An application's options, as `gui.App` describes them."""

    start: tuple[Event, ...]
    operations: tuple[Pattern, ...]
    exclude: tuple[Pattern, ...]
    allow: tuple[Pattern, ...]
    ignore: tuple[Selector, ...]
    texts: tuple[str, ...]
    files: tuple[str, ...]
    timeout: float
    writable: tuple[str, ...]
    unconfined: bool

    def allows(self, event: Event) -> bool:
        return any(fits(pattern, event) for pattern in self.allow)

    def excludes(self, event: Event) -> bool:
        if any(fits(pattern, event) for pattern in self.exclude):
            return True
        if self.operations and not any(fits(pattern, event) for pattern in self.operations):
            return True
        return is_risky(event) and not self.allows(event)


@attrs.define
class Briefing:
    """What is known of one run."""

    rules: Rules
    # The version of the baseline format whose way of reading an application is wanted.
    version: int
    # Tells the caller that the run is making progress, which starts its time-out anew.
    alive: Callable[[], None]
    is_shifted: bool = False  # see `Walk`
    is_starting: bool = False  # whether a driver is playing `start`
    remarks: list[str] = attrs.field(factory=list)
    passwords: set[str] = attrs.field(factory=set)

    def scripted(self, wanted: Event, state: State, legal: Iterable[Event]) -> Event | None:
        """Return the legal event that a script means, and take note if it types a password."""
        event = resolved(wanted, state._with_aliases(legal))
        if event is None or event.kind != "type":
            return event
        if event.value is None:
            raise UsageError(f"{wanted!r} in a script needs the text to type.")
        # An older baseline does not say which texts were made up, so both sides hide them alike.
        texts = self.rules.texts if self.version > 1 else ()
        return noting_password(event, state, self.passwords, texts)

    def starting(self, wanted: Event, state: State, legal: Iterable[Event]) -> Event:
        """Return the legal event that one of `start` means."""
        self.alive()
        legal = list(legal)
        if (event := self.scripted(wanted, state, legal)) is None:
            # What is typed may be a password, for a field that was never reached.
            shown = attrs.evolve(wanted, value=None) if wanted.kind in ("type", USE) else wanted
            raise IllegalStart(f"in start=, {shown!r} is not legal. {legal_there(legal)}")
        return event


class IllegalStart(UsageError):
    """An event of `start` cannot be played."""


class Briefed:
    """A driver of morph's own, which the player hands the briefing before each run."""

    briefing: Briefing
    plays_start = False  # otherwise the player does


def asks_for_password(state: State) -> bool:
    """Return whether the active window shows a password field."""
    widgets = state.windows.get(state.active or "", {}).values()
    return any(is_masked(widget) and widget.get("visible") for widget in widgets)


def noting_password(
    event: Event, state: State, passwords: set[str], texts: tuple[str, ...] = ()
) -> Event:
    """Add what an event types into a password field to `passwords`, unless morph made it up."""
    window, _, name = event.widget.partition("/")
    text = str(event.value)
    is_own = event.kind == "type" and text not in ("", *TEXTS, *texts)
    if not (is_own and is_masked(state.windows.get(window, {}).get(name, {}))):
        return event
    passwords.add(text)
    return attrs.evolve(event, value=password(text))


def hiding_untyped(trace: Trace, script: Sequence[Event], texts: tuple[str, ...]) -> Trace:
    """Hide what a script was still to type when its run ended, unless its field shows text."""
    typed = {event.value for event in trace.events}
    for event in trace.events:
        if event.kind == "type" and not isinstance(event.value, Password):
            note_plain(str(event.value))
    hidden = []
    for event in script:
        text = event.value
        is_own = isinstance(text, str) and text not in ("", *typed, *TEXTS, *texts)
        if event.kind in ("type", USE) and is_own and not event._exact:
            fields = [state[name] for state in trace.states for name in state.find(event.widget)]
            if any(map(is_masked, fields)):
                hidden.append(password(str(text)))
            elif not fields:
                hidden.append(presumed(str(text)))
    return attrs.evolve(trace, _hidden=tuple(hidden))

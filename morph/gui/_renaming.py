"""Keep a password out of the names of windows and widgets, which may come from their text."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import attrs

from morph.gui._event import Event
from morph.gui._passwords import scrubbed
from morph.gui._state import State


class Renaming:
    """The new names of one run. A name that was there before any password is left as it is."""

    def __init__(self) -> None:
        self._harmless = {"main"}
        self._originals: dict[str, str] = {}  # by a widget's new whole name

    def applied(
        self, state: State, legal: Iterable[Event], passwords: Collection[str]
    ) -> tuple[State, list[Event]]:
        """Return a state and its events under the new names. Scripts can still use the old."""
        if not passwords:
            self._harmless.update(state.windows, *state.windows.values())
            return state, list(legal)

        def renamed(name: str) -> str:
            return name if name in self._harmless else str(scrubbed(name, passwords))

        def whole(widget: str) -> str:
            return "/".join(map(renamed, widget.split("/", 1)))

        aliases = {whole(widget): others for widget, others in state._aliases.items()}
        for widget, _ in state.widgets():
            if (new := whole(widget)) != widget:
                self._originals[new] = widget
                aliases[new] = (*aliases.get(new, ()), widget)
        windows = {
            renamed(window): {renamed(name): properties for name, properties in widgets.items()}
            for window, widgets in state.windows.items()
        }
        active = state.active and renamed(state.active)
        addresses = {whole(widget): address for widget, address in state._addresses.items()}
        events = [attrs.evolve(event, widget=whole(event.widget)) for event in legal]
        state = attrs.evolve(
            state, windows=windows, active=active, _aliases=aliases, _addresses=addresses
        )
        return state, events

    def undone(self, event: Event) -> Event:
        """Return an event under the name that the driver knows."""
        if event.widget not in self._originals:
            return event
        return attrs.evolve(event, widget=self._originals[event.widget])

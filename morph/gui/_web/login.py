"""Play an application's `start`, and spare later runs its login by reusing what that stored."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs

from morph.gui._briefing import IllegalStart, asks_for_password
from morph.gui._event import Event
from morph.gui._state import State
from morph.gui._views import is_message, shown
from morph.gui._walk import Action
from morph.gui._web.tab import Stored

if TYPE_CHECKING:
    from morph.gui._web.driver import WebDriver


@attrs.frozen
class _Session:
    """What a login left in the browser, and how to tell that it still works."""

    stored: Stored
    length: int  # how many events of `start` it stands for
    passwords: frozenset[str]
    state: State
    actions: set[Action]
    lost_actions: set[Action]  # offered on the way, but not in the end

    def fits(self, state: State, actions: set[Action]) -> bool:
        if not self.passwords:  # those events may have done anything, so all must look the same
            first, second = (
                shown(stored).where(lambda widget, _: not is_message(widget))
                for stored in (self.state, state)
            )
            return first == second and actions == self.actions
        is_served = state["main"].get("status") == self.state["main"].get("status")
        return is_served and self.actions <= actions and not self.lost_actions & actions


class Login:
    """The login is `start` until a typed password's field is gone, or else all of `start`.

    The rest is played in every run, since `reset` may have undone what it did.
    """

    def __init__(self, driver: WebDriver) -> None:
        self._driver = driver
        self._session: _Session | None = None
        self._is_reusable = True

    def enter(self, start: Sequence[Event]) -> None:
        """Reset the server, and take the tab to where `start` leads."""
        driver = self._driver
        driver.reset_server()
        if start and self._is_reusable:
            if self._session is not None and self._resume(self._session, start):
                return
            # Even the first run goes on from what was stored, so that all runs begin alike.
            self._session = self._log_in(start)
            if driver.error() or self._resume(self._session, start):
                return
            self._is_reusable = False
            driver.reset_server()
        driver.open()
        self._play(start)

    def _log_in(self, start: Sequence[Event]) -> _Session:
        driver, passwords = self._driver, self._driver.briefing.passwords
        passwords.clear()
        driver.open()
        seen, length = set[Action](), 0
        for event in start:
            seen |= self._actions()
            visit = driver.state()._visit
            self._play([event])
            length += 1
            state = driver.state()
            if passwords and (state._visit != visit or not asks_for_password(state)):
                break
        state, actions = driver.state(), self._actions()
        return _Session(
            driver.stored(), length, frozenset(passwords), state, actions, seen - actions
        )

    def _resume(self, session: _Session, start: Sequence[Event]) -> bool:
        driver = self._driver
        driver.briefing.passwords |= session.passwords
        # The login may have ended on a page that only a form can open.
        for url in dict.fromkeys([session.stored.url, driver.site.url]):
            driver.open(attrs.evolve(session.stored, url=url))
            if not driver.error() and session.fits(driver.state(), self._actions()):
                try:
                    self._play(start[session.length :])
                except IllegalStart:
                    driver.reset_server()
                    return False
                return True
        return False

    def _play(self, events: Sequence[Event]) -> None:
        driver = self._driver
        for wanted in events:
            if not driver.error():
                driver.perform(driver.briefing.starting(wanted, driver.state(), driver.events()))

    def _actions(self) -> set[Action]:
        """Return what can be done with the page's widgets."""
        self._driver.state()
        return {
            event.action
            for event in self._driver.events()
            if not event.idle and "/" in event.widget and not is_message(event.widget)
        }

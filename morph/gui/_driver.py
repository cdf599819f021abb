"""The protocol between morph and a GUI toolkit."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Protocol, runtime_checkable

from morph.gui._event import Event
from morph.gui._state import State


@runtime_checkable
class Driver(Protocol):
    """Starts one application, reads it and operates it. Check one with `gui.conformance`.

    Every method is called in a process of morph's own, so a driver needs no time-outs.
    """

    # True if the application is Python code that runs in the driver's process. Each run then
    # gets a new fork of the prepared process and an empty home and working folder, and ends
    # by exiting. If false, all runs share the process, and `run` must start each one afresh.
    forks: bool

    def prepare(self) -> None:
        """Do what all runs share, such as starting a display or a browser."""

    def run(self, step: Callable[[], bool], crashed: Callable[[BaseException], None]) -> None:
        """Start the application, and call `step` each time it is idle, until that returns false.

        `step` calls the methods below, and `perform` last. If `perform` blocks in the event loop
        of a modal dialog, call `step` again from inside that loop. Pass `crashed` each exception
        that a callback of the application lets out.
        """

    def state(self) -> State:
        """Every window, hidden ones too. The mappings must not be changed afterwards."""

    def events(self) -> Iterable[Event]:
        """What a user could do now, in a fixed order. Called after `state`.

        A "type" event without a value takes any text.
        """

    def perform(self, event: Event) -> None:
        """Do one of `events`. A "type" or "key" event may come with another value."""

    def screenshot(self) -> bytes | None:
        """The visible windows as a PNG file."""

    def close(self) -> None:
        """Undo `prepare`."""

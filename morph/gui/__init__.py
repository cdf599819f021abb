"""Test Qt, Tk and web applications through generated events."""

from morph.gui._app import App, qt, tk, web
from morph.gui._crash import Crash
from morph.gui._driver import Driver
from morph.gui._event import Event, click, close, key, menu, select, toggle, type
from morph.gui._state import State, Trace

__all__ = [
    "App",
    "Crash",
    "Driver",
    "Event",
    "State",
    "Trace",
    "click",
    "close",
    "key",
    "menu",
    "qt",
    "select",
    "tk",
    "toggle",
    "type",
    "web",
]

"""Test Qt, Tk and web applications through generated events.

app = gui.qt(Editor)
morph.check(app, relations.matches(gui.qt(OldEditor)), gui.toggle_twice())
"""

from morph.extend import record_calls as _record_calls
from morph.gui._app import App, qt, tk, web
from morph.gui._baseline import Baseline
from morph.gui._conformance import conformance
from morph.gui._crash import Crash
from morph.gui._driver import Driver
from morph.gui._effects import effect
from morph.gui._event import (
    Event,
    click,
    close,
    double_click,
    drag,
    hover,
    key,
    menu,
    scroll,
    select,
    toggle,
    type,
    upload,
    wait,
)
from morph.gui._graph import EventFlowGraph, rip
from morph.gui._oracle import BANERJEE, XIE_MEMON, Oracle, between
from morph.gui._pages import back_returns, filter_narrows, reload_keeps
from morph.gui._relations import (
    cancel_changes_nothing,
    cut_then_paste,
    toggle_twice,
    undo_restores,
)
from morph.gui._state import State, Trace

__all__ = [
    "BANERJEE",
    "XIE_MEMON",
    "App",
    "Baseline",
    "Crash",
    "Driver",
    "Event",
    "EventFlowGraph",
    "Oracle",
    "State",
    "Trace",
    "back_returns",
    "between",
    "cancel_changes_nothing",
    "click",
    "close",
    "conformance",
    "cut_then_paste",
    "double_click",
    "drag",
    "effect",
    "filter_narrows",
    "hover",
    "key",
    "menu",
    "qt",
    "reload_keeps",
    "rip",
    "scroll",
    "select",
    "tk",
    "toggle",
    "toggle_twice",
    "type",
    "undo_restores",
    "upload",
    "wait",
    "web",
]

_record_calls(__name__)

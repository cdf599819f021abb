"""The conformance suite: what every driver must do with one small, fixed application."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from morph import Comparison, Engine, Relation, Report, Run, UsageError, each
from morph.extend.text import describe
from morph.gui import _event as do
from morph.gui._app import App
from morph.gui._crash import Crash
from morph.gui._event import Event, fits
from morph.gui._evidence import illegal
from morph.gui._oracle import Oracle
from morph.gui._state import State, Trace
from morph.gui._walk import Walk

_CHECKS: list[Callable[[App], None]] = []
_HANG = 3.0  # seconds


class _Unmet(Exception):
    pass


def conformance(app: App) -> Report:
    """Check a driver, given its toolkit's build of this application.

    A field `name`, a list and a button `Add`: `Add` or Enter appends the text, and `Clear` empties
    the list. A check box `Lock` disables `Add`. A text area `notes`. A table with a cell "corner".
    A drop-down `colour`, whose "green" shows "colour is green". `Ask` opens a modal dialog, whose
    `Yes` and `No` show "answer: yes" and "answer: no". `Panel` shows the hidden window `Panel`,
    which reads "in the panel". `Count` raises a counter that is kept outside the window, and shows
    "count: 1". `Fail` raises "seeded failure", and `Hang` loops. `Quit`, `Save` and `Print` exist.
    """
    if not isinstance(app, App):
        raise UsageError(f"conformance() takes a gui.App, not {describe(app, 80)}.")
    app = app._with(exclude=(*app._rules.exclude, "Fail", "Hang"))

    def subject(script: list[Event]) -> Trace:
        return app(script)

    subject.__name__ = app.__name__
    try:
        return Engine(seed=0).check(
            subject, [_relation(app, c) for c in _CHECKS], script=each([[]])
        )
    finally:
        app.close()


def _relation(app: App, check: Callable[[App], None]) -> Relation:
    def expect(start: Run) -> Comparison:
        try:
            check(app)
        except (_Unmet, Crash) as problem:
            return Comparison(False, str(problem))
        return Comparison(True)

    name = check.__name__.strip("_").replace("_", " ")
    return Relation(name, follow=None, expect=expect)


def _check(function: Callable[[App], None]) -> None:
    _CHECKS.append(function)


def _require(condition: Any, problem: str) -> None:
    if not condition:
        raise _Unmet(problem)


def _play(app: App, *events: Event, screenshots: tuple[int, ...] = ()) -> Trace:
    trace = app(events, screenshots=screenshots)
    if trace.blocked:
        raise _Unmet(str(illegal(trace)))
    return trace


def _count(state: State, text: str) -> int:
    """How many triples hold a text."""
    return sum(text in repr(value) for _, _, value in state)


def _shows(state: State, text: str) -> None:
    _require(_count(state, text), f"no triple of the state holds {text!r}")


def _is_offered(trace: Trace, name: str, at: int = -1) -> bool:
    return any(fits(name, event) for event in trace.offered[at])


@_check
def _reads_text_areas_and_tables(app: App) -> None:
    state = _play(app, do.type("notes", "héllo <b>")).states[-1]
    _shows(state, "héllo <b>")
    _shows(state, "corner")


@_check
def _types_clicks_and_reads_lists(app: App) -> None:
    states = _play(app, do.type("name", "ze"), do.type("name", "bra"), do.click("Add")).states
    _shows(states[2], "zebra")
    _require(_count(states[3], "zebra") > _count(states[2], "zebra"), "the list was not read")


@_check
def _presses_keys_and_chooses_menu_entries(app: App) -> None:
    start = [do.type("name", "zebra"), do.key("name", "Enter")]
    trace = _play(app, *start)
    counts = [_count(state, "zebra") for state in trace.states]
    _require(counts[2] > counts[1], "Enter added no entry")
    clear = [event for event in trace.offered[-1] if fits("Clear", event)]
    _require(clear, "Clear is not offered")
    state = _play(app, *start, clear[0]).states[-1]
    _require(_count(state, "zebra") < counts[2], "Clear did not empty the list")


@_check
def _selects(app: App) -> None:
    _shows(_play(app, do.select("colour", "green")).states[-1], "colour is green")


@_check
def _offers_only_enabled_widgets(app: App) -> None:
    trace = _play(app, do.toggle("Lock"), do.toggle("Lock"))
    offered = [_is_offered(trace, "Add", at) for at in range(3)]
    _require(offered == [True, False, True], f"as Lock toggled, Add was offered: {offered}")
    _require(trace.states[0] != trace.states[1], "Lock did not change the state")


@_check
def _drives_modal_dialogs(app: App) -> None:
    trace = _play(app, do.click("Ask"), do.click("Yes"), do.click("Ask"), do.click("No"))
    _require(not _is_offered(trace, "Add", 1), "a widget behind a modal dialog is offered")
    _require(trace.states[1].active != "main", "the dialog is not the active window")
    _require(trace.states[2].active == "main", "the main window did not become active again")
    _require(trace.events[0].widget == trace.events[2].widget, "a widget changed its name")
    _shows(trace.states[2], "answer: yes")
    _shows(trace.states[4], "answer: no")
    _play(app, do.click("Ask"))  # a run may end while a dialog is open


@_check
def _reads_hidden_windows(app: App) -> None:
    states = _play(app, do.click("Panel"), do.close("Panel")).states
    _shows(states[0], "in the panel")
    counts = [sum(map(state.is_visible, state.windows)) for state in states]
    _require(counts == [1, 2, 1], f"as the panel opened and closed, {counts} windows were visible")


@_check
def _starts_afresh(app: App) -> None:
    start = _play(app).states[0]
    for _ in range(2):
        trace = _play(app, do.click("Count"), do.type("notes", "left over"))
        _require(trace.states[0] == start, "the start depends on an earlier run")
        _shows(trace.states[-1], "count: 1")


@_check
def _offers_legal_events_with_stable_names(app: App) -> None:
    for seed in range(3):
        trace = app(Walk(seed, 15))
        _require(len(trace.events) == 15, f"a generated sequence ended early: {trace.events}")
        for state, offered in zip(trace.states, trace.offered, strict=True):
            widgets = dict(state.widgets())
            for event in offered:
                _require(event.widget in widgets, f"{event!r} is for a widget not in the state")
        judgement = Oracle().judge(_play(app, *trace.events), trace)
        _require(judgement, f"two runs of {trace.events} differ: {judgement.differences}")


@_check
def _avoids_quitting_saving_and_printing(app: App) -> None:
    trace = _play(app)
    for name in ("Quit", "Save", "Print"):
        _require(name in trace.states[0], f"{name} is not in the state")
        _require(not _is_offered(trace, name), f"{name} is offered")
    _require(do.close("main") not in trace.offered[0], "closing the main window is offered")


@_check
def _takes_screenshots(app: App) -> None:
    shots = _play(app, do.type("notes", "something"), screenshots=(0, 1)).screenshots
    _require([png[:4] for png in shots.values()] == [b"\x89PNG"] * 2, "there is no PNG file")
    _require(shots[0] != shots[1], "typing did not change the screenshot")


def _crash_of(app: App, event: Event) -> Crash:
    try:
        _play(app, event)
    except Crash as crash:
        return crash
    raise _Unmet(f"{event!r} was not reported as a crash")


@_check
def _reports_exceptions_in_callbacks(app: App) -> None:
    crash = _crash_of(app, do.click("Fail"))
    _require("seeded failure" in str(crash), f"the crash lacks the error's message: {crash}")
    _require(len(crash.trace.events) == 1, "the crash was pinned on the wrong event")


@_check
def _recovers_from_a_hang(app: App) -> None:
    hasty = app._with(timeout=min(app._rules.timeout, _HANG))
    try:
        crash = _crash_of(hasty, do.click("Hang"))
        _require("timed out" in str(crash), f"a hang was reported as: {crash}")
        _play(hasty, do.click("Count"))
    finally:
        hasty.close()

"""The application's event loops and timers, under the driver's control.

Every wait, be it `mainloop` or a modal dialog, becomes a loop that takes the next step once all
else is done. Timers run on a virtual clock, so a run does not depend on the machine's load.
"""

from __future__ import annotations

import functools
import itertools
import re
import sys
import threading
import time
import tkinter
from collections.abc import Callable
from typing import Any

import attrs

from morph.gui._conventions import MOST_TIMERS, SOON
from morph.gui._tk.widget import Widget

_THREAD_PATIENCE = 2.0  # seconds
_SPINS = 1000  # calls of `update` from which one callback counts as an event loop
# Tk prints these and carries on, when a timer or a binding outlives its widget.
_HARMLESS = re.compile("invalid command name|bad window path|application has been destroyed")
_SETUP = """
namespace eval ::morph {}
foreach name {after tkwait update vwait} {rename ::$name ::morph::real_$name}
proc ::morph::run {script} {
    if {[catch {uplevel #0 $script} message] == 1} {::morph::failed $message}
}
proc ::after {what args} {
    if {[string is entier -strict $what]} {
        if {[llength $args]} {return [::morph::schedule $what [concat {*}$args]]}
    } elseif {$what eq "info" && ![llength $args]} {
        return [concat [::morph::timer info] [::morph::real_after info]]
    } elseif {[set found [::morph::timer $what [concat {*}$args]]] ne ""} {
        if {$what eq "info"} {return [list $found timer]}
    } else {
        ::morph::real_after $what {*}$args
    }
}
interp bgerror {} ::morph::failed
"""


@attrs.frozen
class _Timer:
    due: int
    root: Widget
    script: str


class Loop:
    """Patches tkinter for good, which suits a process that lasts for one run."""

    def __init__(
        self, idle: Callable[[], None], crashed: Callable[[BaseException], None], remarks: list[str]
    ) -> None:
        self._idle, self._crashed = idle, crashed
        self._roots: list[Widget] = []
        self._timers: dict[str, _Timer] = {}
        self._serials = itertools.count()
        self._now, self._horizon = 0, SOON
        self._spins = self._fired = 0
        self._has_quit = False
        self._remarks = remarks
        self._endless = set(threading.enumerate())
        self.has_looped = False
        self.popup: Widget | None = None  # the context menu that is open
        self._patch()

    @property
    def roots(self) -> list[Widget]:
        return [root for root in self._roots if root.exists]

    @property
    def has_timers(self) -> bool:
        return any(timer.root.exists for timer in self._timers.values())

    def allow(self, milliseconds: int) -> None:
        """Let the timers of the next so many milliseconds fire before the next step."""
        self._horizon = self._now + milliseconds
        self._spins = self._fired = 0

    def mainloop(self) -> None:
        self._has_quit, self.has_looped = False, True
        self._wait_while(lambda: not self._has_quit)
        self._has_quit = False

    def flush(self) -> None:
        for root in self.roots[:1]:  # one update serves every interpreter of the thread
            root.tcl.call("::morph::real_update")

    def _wait_while(self, condition: Callable[[], bool]) -> None:
        while self.roots and condition():
            self._join_threads()
            self.flush()
            if not (self.roots and condition()):
                return
            if self._fired >= MOST_TIMERS or not self._fire(self._horizon):
                self._idle()

    def _fire(self, until: int) -> bool:
        name = min(self._timers, key=lambda name: self._timers[name].due, default=None)
        if name is None or self._timers[name].due > until:
            return False
        timer = self._timers.pop(name)
        self._fired += 1
        self._now = max(self._now, timer.due)
        if timer.root.exists:
            timer.root.run(timer.script)
        return True

    def _join_threads(self) -> None:
        """Let background work end or come to rest. A thread that does neither is left alone."""
        deadline = time.monotonic() + _THREAD_PATIENCE
        while others := set(threading.enumerate()) - self._endless:
            time.sleep(0.002)
            self.flush()
            frames = sys._current_frames()
            places = {
                thread: frames[thread.ident].f_code for thread in others if thread.ident in frames
            }
            busy = {
                thread for thread, code in places.items() if code.co_name not in ("wait", "_worker")
            }
            if not busy:
                return
            if time.monotonic() > deadline:
                self._endless |= busy
                self._remarks.append(
                    f"A thread was still at work after {_THREAD_PATIENCE:g} s, so a state may have "
                    "been read too early."
                )

    def _patch(self) -> None:
        create = tkinter.Tk.__init__

        @functools.wraps(create)
        def created(root: tkinter.Tk, *arguments: Any, **options: Any) -> None:
            create(root, *arguments, **options)
            if root.tk.call("info", "commands", "winfo"):
                self._adopt(Widget(root.tk, "."))

        def call(wrapper: tkinter.CallWrapper, *arguments: Any) -> Any:
            try:
                return wrapper.func(*(wrapper.subst(*arguments) if wrapper.subst else arguments))
            except BaseException as error:
                self._crashed(error)

        patches: list[tuple[Any, str, Any]] = [
            (tkinter, "_default_root", None),
            (tkinter, "mainloop", lambda n=0: self.mainloop()),
            (tkinter.Tk, "__init__", created),
            (tkinter.CallWrapper, "__call__", call),
            (tkinter.Misc, "mainloop", lambda widget, n=0: self.mainloop()),
            (tkinter.Misc, "quit", lambda widget: setattr(self, "_has_quit", True)),
            (tkinter.Menu, "post", lambda menu, x, y: menu.tk_popup(x, y)),
            (threading, "excepthook", self._thread_failed),
        ]
        for owner, name, value in patches:
            setattr(owner, name, value)

    def _adopt(self, root: Widget) -> None:
        self._roots.append(root)
        root.tcl.willdispatch()  # as in mainloop, other threads may call Tk
        root.tcl.eval(_SETUP)
        commands: dict[str, Callable[..., Any]] = {
            "::morph::schedule": self._schedule,
            "::morph::timer": self._timer,
            "::morph::failed": self._failed,
            "tkwait": self._tkwait,
            "vwait": lambda root, name: self._tkwait(root, "variable", name),
            "update": self._update,
            # A menu that is really posted takes over the whole display.
            "tk_popup": lambda root, menu, *_: setattr(self, "popup", root.at(menu)),
        }
        for name, command in commands.items():
            root.tcl.createcommand(name, functools.partial(self._command, command, root))
        # The pointer starts in the middle of the screen, where it would hover over dialogs.
        root.tcl.eval("catch {event generate {} <Motion> -warp 1 -x 9999 -y 9999}")

    def _command(self, command: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return command(*arguments) or ""
        except BaseException as error:  # Tcl would swallow it
            self._crashed(error)

    def _schedule(self, root: Widget, delay: str, script: str) -> str:
        name = f"after#v{next(self._serials)}"
        self._timers[name] = _Timer(self._now + max(int(delay), 1), root, script)
        return name

    def _timer(self, root: Widget, action: str, wanted: str | None = None) -> Any:
        """Serves `after info` and `after cancel`, which takes an id or a script."""
        if wanted is None:
            return tuple(self._timers)
        for name, timer in self._timers.items():
            if action in ("info", "cancel") and wanted in (name, timer.script):
                return (self._timers.pop(name) if action == "cancel" else timer).script
        return None

    def _tkwait(self, root: Widget, what: str, name: str) -> None:
        if what.startswith("va"):
            flag = f"::morph::written{next(self._serials)}"
            trace = "variable", name, "write unset", f"set {flag} 1 ;#"
            root.tcl.call("uplevel", "#0", ("trace", "add", *trace))
            self._wait_while(lambda: root.exists and root.variable(flag) is None)
            root.tcl.call("uplevel", "#0", ("trace", "remove", *trace))
        else:
            window, until_shown = root.at(name), what.startswith("vi")
            self._wait_while(lambda: window.exists and not (until_shown and window.is_viewable))

    def _update(self, root: Widget, *only_idle: str) -> None:
        root.tcl.call("::morph::real_update", *only_idle)
        if only_idle:
            return
        # Time must pass for a callback that polls until a timer has fired.
        self._spins += 1
        self._now += 1
        while self._fire(self._now):
            pass
        if self._spins > _SPINS and self.roots:
            self._idle()

    def _failed(self, root: Widget, message: str, *_: str) -> None:
        if not _HARMLESS.search(message):
            self._crashed(tkinter.TclError(message))

    def _thread_failed(self, failure: threading.ExceptHookArgs) -> None:
        if isinstance(failure.exc_value, Exception):
            self._crashed(failure.exc_value)

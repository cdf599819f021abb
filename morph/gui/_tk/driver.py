"""Start a Tkinter application, and keep track of its windows as a window manager would."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import io
import threading
import tkinter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from morph import UsageError
from morph.extend.text import name_of
from morph.gui._briefing import Briefed
from morph.gui._conventions import LONG, SOON, numbered
from morph.gui._event import Event
from morph.gui._state import State
from morph.gui._tk import controls, display, menus, windows
from morph.gui._tk.controls import Control, Offer
from morph.gui._tk.gestures import Gesture, keys_among, press
from morph.gui._tk.loop import Loop
from morph.gui._tk.widget import Widget

_ROOT_NAMES = "master", "root", "parent", "window"
_POPUP = "context menu"
_GAP = 12  # pixels between windows in a screenshot


class TkDriver(Briefed):
    forks = True

    def __init__(self, factory: Callable[..., Any]) -> None:
        self._factory = factory
        self._takes_root = _takes_root(factory)
        # Each run is a fork, and so starts from these.
        self._stack: list[Widget] = []  # the visible windows, the active one last
        self._main: Widget | None = None
        self._focused: Widget | None = None
        self._performed = 0

    def prepare(self) -> None:
        self._display = display.Display()
        self._inherits_display = display.is_connected()
        for module in ("ttk", "messagebox", "simpledialog", "filedialog", "font"):
            importlib.import_module(f"tkinter.{module}")

    def close(self) -> None:
        self._display.close()

    def run(self, step: Callable[[], bool], crashed: Callable[[BaseException], None]) -> None:
        if not self._inherits_display:
            return self._run(step, crashed)
        # Tk keeps its displays by thread, and the caller's connection must stay untouched.
        thread = threading.Thread(target=self._run, args=(step, crashed))
        thread.start()
        thread.join()

    def state(self) -> State:
        self._offers: dict[Event, tuple[Widget, Offer]] = {}
        self._keyed: dict[str, tuple[Widget, Offer]] = {}
        grab, popup = self._grab(), self._popup()
        found: dict[str, dict[str, dict[str, Any]]] = {}
        active, aliases = None, dict[str, tuple[str, ...]]()
        for name, window in self._named_windows().items():
            contents = windows.contents(window)
            shown = window.is_viewable
            if name != "main" and window.path == "." and not (shown or contents):
                continue  # a root that was withdrawn to make way for a Toplevel
            own = {"visible": shown, "title": window.wm("title"), "modal": window == grab}
            found[name] = {"": own, **_properties(contents)}
            for field, caption in windows.captions(contents):
                aliases[f"{name}/{field}"] = (f"{name}/{caption}",)
            active = name if self._stack[-1:] == [window] else active
            if shown:
                is_idle = name != active or not self._loop.has_timers
                self._offer(name, window, Offer("wait", None, _nothing, idle=is_idle))
            if shown and popup is None:
                self._offer_window(name, window, contents, grab)
        if popup is not None:
            active = _POPUP
            found[_POPUP] = {"": {"visible": True}, **self._offer_popup(popup)}
        return State(found, active, _aliases=aliases)

    def events(self) -> Iterable[Event]:
        return list(self._offers)

    def perform(self, event: Event) -> None:
        is_free = event.kind in ("type", "key")
        widget, offer = (
            self._keyed[f"{event.kind} {event.widget}"] if is_free else self._offers[event]
        )
        self._loop.allow(LONG if event.kind == "wait" else SOON)
        self._performed = performed = self._performed + 1
        if event.kind != "wait":
            self._loop.popup = None
            self._focus(widget, within=not is_free)
        if widget.exists and self._performed == performed:
            for _ in offer.gesture(event.value) if is_free else offer.gesture():
                self._loop.flush()
                if self._performed != performed:
                    break

    def screenshot(self) -> bytes | None:
        """The visible windows side by side, since nothing keeps them from overlapping."""
        try:
            from PIL import Image, ImageGrab
        except ImportError:
            return None
        shots = []
        for window in self._stack:
            window.tcl.call("raise", window.path)
            self._loop.flush()
            x, y, (width, height) = window.info("rootx"), window.info("rooty"), window.size
            top = max(y - _menu_height(window), 0)
            with contextlib.suppress(OSError):  # Pillow was built without X support
                screen = str(window.info("screen"))
                shots.append(ImageGrab.grab((x, top, x + width, y + height), xdisplay=screen))
        if not shots:
            return None
        width, height = sum(s.width + _GAP for s in shots) - _GAP, max(s.height for s in shots)
        sheet, left = Image.new("RGB", (width, height), "white"), 0
        for shot in shots:
            sheet.paste(shot, (left, 0))
            left += shot.width + _GAP
        sheet.save(png := io.BytesIO(), "PNG")
        return png.getvalue()

    def _run(self, step: Callable[[], bool], crashed: Callable[[BaseException], None]) -> None:
        def idle() -> None:
            if not self._activate():
                step()

        self._loop = Loop(idle, crashed, self.briefing.remarks)
        try:
            built = self._factory(tkinter.Tk()) if self._takes_root else self._factory()
            # A factory that ran the main loop itself returns when the application has quit.
            has_run = not self._loop.roots or (built is None and self._loop.has_looped)
            if not (self._performed and has_run):
                self._show(built)
                self._loop.mainloop()
        except BaseException as error:
            # Tkinter says this when it is handed a root from the caller's thread.
            is_borrowed = "not in main loop" in str(error) and not self._loop.roots
            crashed(self._rootless() if is_borrowed else error)

    def _rootless(self) -> UsageError:
        return UsageError(
            f"{name_of(self._factory)} made no Tk root of its own. Create the root inside the "
            "factory, or take it as the only argument."
        )

    def _show(self, built: Any) -> None:
        roots = self._loop.roots
        is_widget = isinstance(built, tkinter.Misc)
        if not roots or (is_widget and all(built.tk is not root.tcl for root in roots)):
            raise self._rootless()
        if isinstance(built, tkinter.Tk | tkinter.Toplevel):
            self._loop.flush()
            window = Widget(built.tk, str(built))
            if not self._performed and window.exists:
                if not self._visible():
                    built.deiconify()
                self._main = window if window.is_viewable else None
                self._stack = [window for window in self._visible() if window.path == "."]
        elif isinstance(built, tkinter.Widget) and not built.winfo_manager():
            if built.master.grid_slaves():
                built.grid()
            else:
                built.pack(fill="both", expand=True)

    def _windows(self) -> list[Widget]:
        return [window for root in self._loop.roots for window in windows.windows_under(root)]

    def _visible(self) -> list[Widget]:
        return [window for window in self._windows() if window.is_viewable]

    def _named_windows(self) -> dict[str, Widget]:
        found = sorted(
            self._windows(), key=lambda window: (window != self._main, not window.is_viewable)
        )
        titles = [" ".join(window.wm("title").replace("/", " ").split()) for window in found]
        names = ["main", _POPUP]  # kept for those two
        names += [
            title or "window" for w, title in zip(found, titles, strict=True) if w != self._main
        ]
        main, _, *others = numbered(names)
        return dict(zip([main, *others] if self._main in found else others, found, strict=True))

    def _grab(self) -> Widget | None:
        for root in self._loop.roots:
            for path in root.split(root.tcl.call("grab", "current")):
                if root.at(path).exists:
                    return root.at(path)
        return None

    def _popup(self) -> Widget | None:
        return popup if (popup := self._loop.popup) is not None and popup.exists else None

    def _activate(self) -> bool:
        """Give the focus to the window that should have it. True if that set off events."""
        visible = self._visible()
        if visible and not (self._main and self._main.exists):
            self._main = visible[0]
        new = [window for window in visible if window not in self._stack]
        self._stack = [window for window in self._stack if window in visible] + new
        grab = self._grab()
        claims = [window for window in self._stack if window.wm("overrideredirect") == "0"]
        if not new:
            claims += [root.at(path).window for root, path in self._focus_holders()]
        claims += [grab.window] if grab and not (claims and grab.holds(claims[-1])) else []
        claims = [window for window in claims if window in visible]
        if not claims:
            return False
        self._stack.sort(key=lambda window: window == claims[-1])
        if claims[-1] == self._focused:
            return False
        self._focus(claims[-1], within=True)
        return True

    def _focus_holders(self) -> list[tuple[Widget, str]]:
        found = [(root, str(root.tcl.call("focus"))) for root in self._loop.roots]
        return [(root, path) for root, path in found if path]

    def _focus(self, widget: Widget, *, within: bool) -> None:
        """Focus the widget or, if `within`, whatever last had the focus in its window."""
        self._focused = widget.window
        self._stack.sort(key=lambda window: window == self._focused)
        within = within or widget == widget.window
        path = widget.tcl.call("focus", "-lastfor", widget.path) if within else widget.path
        if str(widget.tcl.call("focus")) != str(path):
            widget.tcl.call("focus", "-force", path)
            self._loop.flush()

    def _offer_window(
        self, name: str, window: Widget, contents: dict[str, Control], grab: Widget | None
    ) -> None:
        def is_reachable(widget: Widget) -> bool:
            return grab is None or grab.tcl is not widget.tcl or grab.holds(widget)

        labels = _key_labels(contents.values())
        for own, control in contents.items():
            # A menu belongs to the window that shows it, wherever it was made.
            holder = window if control.role == "menu entry" else control.widget
            if control.properties["visible"] and is_reachable(holder):
                for offer in control.offers:
                    self._offer(f"{name}/{own}", holder, offer, labels)
        if not is_reachable(window):
            return
        whole = Control(window, "window")
        if window.kind not in windows.FILE_DIALOGS:
            controls.offer_bound(whole, window.bound())
            whole.offer_keys([k for k in keys_among(window.bound("all")) if k != "F10"])
            whole.offers.append(Offer("key", "Escape", partial(press, window), idle=True))
        if window != self._main and window.wm("overrideredirect") == "0":
            whole.offer("close", None, partial(_close, window))
        for offer in whole.offers:
            self._offer(name, window, offer, labels)

    def _offer_popup(self, menu: Widget) -> dict[str, dict[str, Any]]:
        entries = list(menus.entries(menu))
        for entry in entries:
            entry.properties["visible"] = True
        contents, holder = windows.named(entries), [self._loop.roots[0], *self._stack][-1]
        for name, entry in contents.items():
            for offer in entry.offers:
                self._offer(f"{_POPUP}/{name}", holder, offer)
        self._offer(_POPUP, holder, Offer("close", None, _nothing))
        return _properties(contents)

    def _offer(
        self, name: str, widget: Widget, offer: Offer, labels: dict[str, str] | None = None
    ) -> None:
        label = offer.label
        if offer.kind == "key" and labels:
            label = labels.get(str(offer.value).lower(), "")
        event = Event(offer.kind, name, offer.value, label=label, idle=offer.idle)
        self._offers.setdefault(event, (widget, offer))
        self._keyed[f"{offer.kind} {name}"] = widget, offer


def _properties(contents: dict[str, Control]) -> dict[str, dict[str, Any]]:
    return {name: {"class": item.role, **item.properties} for name, item in contents.items()}


def _key_labels(contents: Iterable[Control]) -> dict[str, str]:
    """The command that each key stands for, so that what is avoided by name is by key too."""
    labels = {}
    for control in contents:
        if shortcut := control.properties.get("shortcut"):
            labels[shortcut.lower().replace("-", "+").replace("control", "ctrl")] = control.label
        elif control.role == "button" and control.widget["default"] == "active":
            labels["enter"] = control.label
    return labels


def _nothing() -> Gesture:
    return iter(())


def _close(window: Widget) -> Gesture:
    window.run(window.wm("protocol", "WM_DELETE_WINDOW") or ("destroy", window.path))
    yield


def _menu_height(window: Widget) -> int:
    bars = [child for child in window.children if child.kind == "Menu" and "#" in child.path]
    return max((bar.size[1] for bar in bars if bar.is_viewable), default=0)


def _takes_root(factory: Callable[..., Any]) -> bool:
    try:
        parameters = list(inspect.signature(factory).parameters.values())
    except (TypeError, ValueError):
        return False
    places = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    needed = [p for p in parameters if p.default is p.empty and "VAR" not in p.kind.name]
    if needed and needed != places[:1]:
        raise UsageError(
            f"gui.tk() calls {name_of(factory)} with a root or with nothing, but it needs "
            f"{', '.join(p.name for p in needed)}. Wrap it in a lambda that supplies the rest."
        )
    is_root = isinstance(factory, type) and issubclass(factory, tkinter.Tk)
    if needed or is_root or not places:
        return bool(needed)
    return places[0].name in _ROOT_NAMES and places[0].default is None

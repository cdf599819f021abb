"""Turn a tab's snapshots into states and events."""

from __future__ import annotations

import asyncio
import os
import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import async_playwright

from morph import UsageError
from morph.gui._briefing import Briefed
from morph.gui._conventions import LONG, SOON, name_from, numbered
from morph.gui._event import Event
from morph.gui._state import State
from morph.gui._web.browser import launch
from morph.gui._web.login import Login
from morph.gui._web.site import Site
from morph.gui._web.tab import Stored, Tab

_PAGE_KEYS = "Escape", "Enter", "Left", "Right", "Up", "Down", "Space", "a", "1"
_NO_PAGE = {"name": "main", "title": "", "visible": True, "modal": False, "widgets": []}
_UNREACHED = re.compile("Failed to fetch|Network ?Error")
_MOST_DROP_ZONES = 50


class WebDriver(Briefed):
    forks = False
    plays_start = True

    def __init__(self, site: Site, reset: Callable[[], object] | None) -> None:
        if reset is not None and not callable(reset):
            raise UsageError(f"reset takes a function of no arguments, not {reset!r}.")
        self._reset, self.site = reset, site

    def prepare(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._wait = self._loop.run_until_complete
        self._playwright = self._wait(async_playwright().start())
        self._context = self._wait(launch(self._playwright, self.site.hosts))
        self._wait(self._context.add_init_script(self.site.script()))
        self._tab = self._wait(Tab.open(self._context, self.site))
        self._is_empty = True
        self._login = Login(self)

    def close(self) -> None:
        self._wait(self._playwright.stop())

    def run(self, step: Callable[[], bool], crashed: Callable[[BaseException], None]) -> None:
        try:
            self.briefing.is_starting = bool(self.briefing.rules.start)
            self._login.enter(self.briefing.rules.start)
            self.briefing.is_starting = False
            if self._page.get("isWhole") and not self.error():
                raise UsageError(f"after start=, nothing matches {self.site.within!r}.")
            while (error := self.error()) is None and step():
                pass
            if error is not None:
                crashed(error)
        finally:
            self._leave()

    def open(self, stored: Stored | None = None) -> None:
        """Load the first page with nothing stored, or go back to what a login stored."""
        self._leave()
        tab, self._is_empty = self._tab, False
        self._stack: list[str] = []  # the visible windows, the active one last
        self.briefing.alive()
        self._wait(tab.begin(self.briefing))
        self._page = self._wait(tab.after(tab.restore(stored) if stored else tab.load(), SOON))
        if not (stored or self._page.get("windows") or tab.question or self.error()):
            within = self.site.within
            problem = f"has nothing that matches {within!r}" if within else "shows no page"
            raise UsageError(f"{self.site.url} {problem}.")

    def stored(self) -> Stored:
        return self._wait(self._tab.stored())

    def _leave(self) -> None:
        if not self._is_empty and not self._wait(self._tab.leave()):
            self._tab = self._wait(Tab.open(self._context, self.site))
        self._is_empty = True

    def state(self) -> State:
        page, question = self._page, self._tab.question
        self._events: list[Event] = []
        self._targets: dict[str, int] = {}
        self._aliases: dict[str, tuple[str, ...]] = {}
        self._addresses: dict[str, str] = {"main": page.get("address", "")}
        read = sorted(page.get("windows") or [_NO_PAGE], key=lambda window: not window["visible"])
        names = list(numbered(name_from(window["name"].replace("/", " ")) for window in read))
        windows: dict[str, dict[str, Any]] = {}
        for name, window in zip(names, read, strict=True):
            own = {key: window[key] for key in ("visible", "title", "modal")}
            windows[name] = {"": own, **self._widgets(name, window["widgets"])}
            if name != "main" and window["visible"]:
                self._offer_closing(name, window)
        is_away = "windows" not in page
        windows["main"][""]["leaves for"] = (
            "a page that did not load" if is_away else self._plain(page["sentTo"])
        )
        if self.site.within:
            del windows["main"][""]["title"]
        if self.briefing.version > 1:
            windows["main"][""].update(status=self._tab.traffic.status, path=self._path())
        if self._tab.chooser is not None:
            self._events += self._uploads("main")
        self._events += [
            Event("key", "main", "F5", idle=is_away),
            Event("key", "main", "Alt+Left", idle=not (is_away or page["back"])),
            Event("wait", "main", idle=not page.get("timers")),
            *(Event("scroll", "main", to, idle=not page.get("scrolls")) for to in (100, 50, 0)),
            *(Event("key", "main", key, idle=not page.get("keys")) for key in _PAGE_KEYS),
        ]
        if question is not None:
            *_, name = numbered([*names, question["kind"]])
            windows[name] = self._question(name, question)
        visible = [name for name in windows if windows[name][""]["visible"]]
        self._stack = [name for name in dict.fromkeys(self._stack + visible) if name in visible]
        modal = [name for name in self._stack if windows[name][""]["modal"]]
        visit = page.get("place", -1), page.get("generation", -1)
        active, aliases = (modal or self._stack)[-1], self._aliases
        return State(windows, active, _aliases=aliases, _visit=visit, _addresses=self._addresses)

    def events(self) -> Iterable[Event]:
        return list(dict.fromkeys(self._events))

    def perform(self, event: Event) -> None:
        tab = self._tab
        self._stack.sort(key=lambda name: name == event.window)
        if tab.question is None:
            target = self._targets.get(event.widget)
            if event.kind == "close" and target is None:
                action = tab.press("Escape")
            elif event.kind == "drag":
                action = tab.drag(self._targets[event.widget], self._targets[str(event.value)])
            elif event.kind == "upload":
                action = tab.upload(target, self._files()[str(event.value)])
            else:
                action = tab.act(target, event.kind, event.value)
            self._page = self._wait(tab.after(action, LONG if event.kind == "wait" else SOON))
        elif event.kind == "type":
            # The suggested answer starts out selected, so the first text replaces it.
            tab.question["typed"] = tab.question.get("typed", "") + str(event.value)
        elif event.widget.endswith("/OK") or event.value == "Enter":
            self._page = self._wait(tab.answer(tab.question.get("typed", tab.question["value"])))
        elif event.kind != "key" or event.value == "Escape":
            self._page = self._wait(tab.answer(None))

    def screenshot(self) -> bytes | None:
        return self._wait(self._tab.screenshot())

    def reset_server(self) -> None:
        try:
            if self._reset is not None:
                self._reset()
        except Exception as error:
            raise UsageError(f"reset raised {type(error).__name__}: {error}") from None

    def _path(self) -> str:
        """Return the path of the page's address. A file's is from the application's folder."""
        path = str(self._page.get("path", self._tab.traffic.path))
        return path.removeprefix(urlsplit(self.site.base).path[:-1] if self.site.is_file else "")

    def _files(self) -> dict[str, str]:
        files = filter(os.path.isfile, self.briefing.rules.files)
        return {os.path.basename(path): path for path in files}

    def _uploads(self, widget: str) -> list[Event]:
        return [Event("upload", widget, name) for name in self._files()]

    def _offer_closing(self, name: str, window: dict[str, Any]) -> None:
        """A dialog has no title bar. Escape closes it, unless it is a non-modal <dialog>."""
        self._events.append(Event("close", name))
        if window["target"] is not None and not window["modal"]:
            self._targets[name] = window["target"]

    def _widgets(self, window: str, widgets: list[dict[str, Any]]) -> dict[str, Any]:
        found, drags, zones = {}, [], []
        names = numbered(name_from(widget["name"])[:80] for widget in widgets)
        formers = numbered(
            name_from(widget.get("former", widget["name"]))[:80] for widget in widgets
        )
        for name, former, widget in zip(names, formers, widgets, strict=True):
            found[name] = {key: self._plain(value) for key, value in widget["properties"].items()}
            whole = f"{window}/{name}"
            self._targets[whole] = widget["target"]
            if others := {former, name_from(widget["caption"])} - {name, ""}:
                self._aliases[whole] = tuple(f"{window}/{other}" for other in sorted(others))
            if widget.get("address"):
                self._addresses[whole] = widget["address"]
            zones += [whole] if widget["takesDrops"] else []
            for kind, value, label, idle in widget["events"]:
                if kind == "upload":
                    self._events += self._uploads(whole)
                elif kind == "drag":
                    drags.append((whole, label))
                else:
                    self._events.append(Event(kind, whole, value, label=label, idle=idle))
        self._events += [
            Event("drag", widget, zone, label=label)
            for widget, label in drags
            for zone in zones[:_MOST_DROP_ZONES]
            if zone != widget
        ]
        return found

    def _plain(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(self._plain, value))
        return value.replace(self.site.base, "./") if isinstance(value, str) else value

    def _question(self, name: str, question: dict[str, Any]) -> dict[str, Any]:
        """An alert, confirm or prompt as a window. Nothing else is legal while it is open."""
        kind = question["kind"]
        widgets = {"message": {"class": "label", "text": question["message"]}}
        self._events = []
        if kind == "prompt":
            widgets["answer"] = {"class": "field", "text": question.get("typed", question["value"])}
            self._events.append(Event("type", f"{name}/answer"))
        for button in ["OK"] if kind == "alert" else ["OK", "Cancel"]:
            widgets[button] = {"class": "button", "text": button}
            self._events.append(Event("click", f"{name}/{button}", label=button))
        self._events.append(Event("close", name, idle=True))
        shown = {key: {**widget, "visible": True} for key, widget in widgets.items()}
        return {"": {"visible": True, "title": kind, "modal": True}, **shown}

    def error(self) -> Exception | None:
        """Return the first thing that went wrong in the page or on its server."""
        blocked = self._tab.traffic.blocked
        errors = [("ServerError", text, list[str]()) for text in self._tab.traffic.failures]
        for name, message, frames in errors + self._tab.errors:
            if blocked and _UNREACHED.search(message):  # our doing, as far as we can tell
                self.briefing.remarks.append(
                    f"The page's error {message!r} was no crash, since the page was kept from "
                    f"{blocked[0].partition('?')[0]} (see origins=)."
                )
                continue
            error: Exception = type(re.sub(r"\W", "", name) or "Error", (Exception,), {})(message)
            for frame in frames:
                error.add_note(f"  {frame.strip()}".replace(self.site.base, ""))
            if name == "ServerError":
                error.add_note("allow_errors=[...] can allow it.")
            elif blocked:
                error.add_note(f"The page was kept from {blocked[0]}. origins=[...] can allow it.")
            return error
        return None

"""The browser's tab. It never blocks on a dialog, and waits out navigation."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
import time
from collections.abc import Coroutine
from typing import Any

import attrs
from playwright.async_api import BrowserContext, CDPSession, Dialog, Error, Page

from morph import UsageError
from morph.gui._briefing import Briefing
from morph.gui._web.site import PATIENCE, Site
from morph.gui._web.traffic import BLOCKED, Traffic

_KEYS = {"Ctrl": "Control", **{way: f"Arrow{way}" for way in ("Left", "Right", "Up", "Down")}}
_STORES = "localStorage", "sessionStorage"


@attrs.frozen
class Stored:
    """A page's address, with the cookies and a script that fills its storage."""

    url: str
    cookies: list[Any]
    script: str


class Tab:
    def __init__(self, site: Site, page: Page, session: CDPSession) -> None:
        self._site, self._page, self._session = site, page, session
        self.errors: list[tuple[str, str, list[str]]] = []
        self.traffic = Traffic(site, [])
        self.question: dict[str, Any] | None = None  # the open alert, confirm or prompt
        self.chooser: int | None = None  # the node whose file chooser the last event opened
        self._dialog: Dialog | None = None
        self._asked = asyncio.Event()
        self._work: asyncio.Task[Any] | None = None
        self._loaded = asyncio.Event()
        self._actions = 0
        self._frame = ""
        self._tuning: dict[str, Any] | None = None  # the script that sets an unusual run's clock
        self.traffic.has_cached_data = True  # an earlier tab may have left some

    @classmethod
    async def open(cls, context: BrowserContext, site: Site) -> Tab:
        """Return a new, empty tab, which is the only one."""
        for page in context.pages:
            await page.close()
        page = await context.new_page()
        tab = cls(site, page, await context.new_cdp_session(page))
        await tab._listen()
        return tab

    async def _listen(self) -> None:
        page, session = self._page, self._session
        page.on("dialog", self._note_dialog)
        page.on("request", lambda request: self.traffic.note_request(request))
        page.on("response", lambda response: self.traffic.note_response(response))
        page.on("requestfinished", lambda request: self.traffic.note_end(request))
        page.on("requestfailed", lambda request: self.traffic.note_end(request))
        page.on("domcontentloaded", lambda _: self.traffic.note_document())
        page.on("websocket", lambda socket: self.traffic.note_socket(socket))
        page.on("crash", lambda _: self.errors.append(("PageCrashed", "the tab crashed", [])))
        session.on("Runtime.bindingCalled", lambda m: self.errors.append(json.loads(m["payload"])))
        session.on("Page.fileChooserOpened", self._note_chooser)
        # A navigation that is asked for may never start, so that alone is not waited for.
        session.on("Page.frameRequestedNavigation", self._note_change)
        session.on("Page.frameStartedLoading", self._note_loading)
        session.on("Page.frameStoppedLoading", self._note_loaded)
        tree = await session.send("Page.getFrameTree")
        await asyncio.gather(
            session.send("Page.enable"),
            session.send("Runtime.enable"),
            session.send("Runtime.addBinding", {"name": "__morphFailed"}),
            session.send("Page.setInterceptFileChooserDialog", {"enabled": True}),
        )
        self._frame = tree["frameTree"]["frame"]["id"]
        self._loaded.set()

    async def leave(self) -> bool:
        """Empty the tab for another run, which costs far less than a new one, or else close it."""
        if self._work is not None:
            self._work.cancel()
        # Only a page of an origin can clear that origin's session storage.
        has_one_origin = len(self._site.origins) + self._site.is_file == 1
        if has_one_origin and self.question is None and self._loaded.is_set():
            with contextlib.suppress(Error, TimeoutError, UsageError):
                if await asyncio.wait_for(self._empty(), PATIENCE):
                    return True
        for page in self._page.context.pages:
            with contextlib.suppress(Error):
                await page.close()
        return False

    async def _empty(self) -> bool:
        await self._page.mouse.move(-1, -1)
        # A page that leaves by itself keeps its process, and hands its origin on.
        await self._evaluate("location.href = 'about:blank'")
        await self._page.wait_for_url("about:blank")
        is_clear = await self._evaluate("sessionStorage.clear(), (window.name = ''), true")
        await self._session.send("Page.resetNavigationHistory")
        return bool(is_clear) and len(self._page.context.pages) == 1

    async def begin(self, briefing: Briefing) -> None:
        """Forget all that an earlier run stored or did."""
        self._briefing, self._actions = briefing, 0
        self.errors, self.chooser = [], None
        # Scripts and styles stay in the cache, since loading them is much of a run's cost.
        caches = ["Cookies", "Cache"] if self.traffic.has_cached_data else ["Cookies"]
        self.traffic = Traffic(self._site, briefing.remarks)
        stores = [*self._site.origins, *["file://"] * self._site.is_file]
        await asyncio.gather(
            self._tune(briefing),
            *(self._session.send(f"Network.clearBrowser{cache}") for cache in caches),
            *(
                self._session.send(
                    "Storage.clearDataForOrigin", {"origin": store, "storageTypes": "all"}
                )
                for store in stores
            ),
        )

    async def _tune(self, briefing: Briefing) -> None:
        if self._tuning is not None:
            await self._session.send("Page.removeScriptToEvaluateOnNewDocument", self._tuning)
            self._tuning = None
        if briefing.version == 1 or briefing.is_shifted:
            wanted = json.dumps({"version": briefing.version, "isShifted": briefing.is_shifted})
            self._tuning = await self._session.send(
                "Page.addScriptToEvaluateOnNewDocument", {"source": f"__morph.tune({wanted})"}
            )

    async def stored(self) -> Stored:
        """Return what `load` needs to come back to this page as the same user."""
        read = f"JSON.stringify([origin, [{', '.join(_STORES)}].map(Object.entries)])"
        is_readable = self.question is None and self._page.url.startswith(("http", "file"))
        found = await self._evaluate(read) if is_readable else None
        script = f"""((wanted, stores) => origin === wanted && window === top &&
            [{", ".join(_STORES)}].forEach((store, at) =>
                stores[at].forEach((entry) => store.setItem(...entry))))(...{found or "[]"})"""
        return Stored(self._page.url, await self._page.context.cookies(), script)

    async def restore(self, stored: Stored) -> None:
        await self._page.context.add_cookies(stored.cookies)
        added = await self._session.send(
            "Page.addScriptToEvaluateOnNewDocument", {"source": stored.script}
        )
        with contextlib.suppress(Error):  # the state shows that the page did not load
            await self._page.goto(stored.url, wait_until="commit")
        await self._session.send("Page.removeScriptToEvaluateOnNewDocument", added)

    async def load(self) -> None:
        url = self._site.url
        try:
            response = await self._page.goto(url, wait_until="commit")
        except Error as error:
            if self.traffic.status >= 500:
                return  # a crash, unless the user allows it
            mend = "Is its server running?"
            if "RESPONSE_CODE_FAILURE" in error.message:
                mend = "Its server answered with an error."
            elif BLOCKED in error.message:
                mend = "It redirects to another origin: start there, or add that to origins=."
            raise UsageError(
                f"{url} did not load: {error.message.splitlines()[0]}. {mend}"
            ) from None
        if response is not None and 400 <= response.status < 500:
            raise UsageError(f"{url} did not load: its server answered {response.status}.")

    async def after(self, action: Coroutine[Any, Any, None], span: int) -> dict[str, Any]:
        """The page once the action and the timers of `span` are over, or a dialog opens."""

        async def work() -> Any:
            await action
            return await self._snapshot(span)

        self._work = asyncio.ensure_future(work())
        return await self._rest()

    async def answer(self, text: str | None) -> dict[str, Any]:
        """Close the dialog, which lets the interrupted action go on."""
        dialog, self._dialog, self.question = self._dialog, None, None
        assert dialog is not None
        self._asked.clear()
        await (dialog.dismiss() if text is None else dialog.accept(text))
        return await self._rest()

    async def screenshot(self) -> bytes | None:
        if self.question is not None:  # a page that waits for an answer draws nothing
            return None
        return base64.b64decode((await self._session.send("Page.captureScreenshot"))["data"])

    async def act(self, target: int | None, kind: str, value: Any) -> None:
        mouse, keyboard = self._page.mouse, self._page.keyboard
        point, self.chooser = None, None
        if target is not None or kind in ("key", "scroll"):
            point = await self._aim(target, kind, value)
        if kind == "hover" and point:
            await mouse.move(*point)
        elif point:
            times = 2 if kind == "double_click" else 1
            await mouse.click(
                *point, button="right" if value == "right" else "left", click_count=times
            )
            await mouse.move(-1, -1)
        elif kind == "type":
            await keyboard.type(value)
        elif kind == "key" and value in ("F5", "Alt+Left"):
            with contextlib.suppress(Error):  # the state shows that the page did not load
                await (self._page.reload(wait_until="commit") if value == "F5" else self._back())
        elif kind == "key":
            await self.press(value)

    async def drag(self, source: int, onto: int) -> None:
        mouse = self._page.mouse
        if start := await self._aim(source, "drag", None):
            await mouse.move(*start)
            await mouse.down()
            await mouse.move(start[0] + 8, start[1] + 8, steps=2)  # far enough to count as a drag
            await mouse.move(*(await self._aim(onto, "drag", None) or start), steps=4)
            await mouse.up()
            await mouse.move(-1, -1)

    async def upload(self, target: int | None, file: str) -> None:
        """Give a file to a widget, or else to the file chooser that the last event opened."""
        where: dict[str, Any] = {"backendNodeId": self.chooser}
        if target is not None:
            element = {"expression": f"window.__morph.element({target})"}
            reply = await self._session.send("Runtime.evaluate", element)
            where = {"objectId": reply["result"]["objectId"]}
        self.chooser = None
        await self._session.send("DOM.setFileInputFiles", {"files": [file], **where})

    async def press(self, keys: str) -> None:
        *modifiers, key = [_KEYS.get(part, part) for part in keys.replace("++", "+Plus").split("+")]
        key = "+" if key in ("", "Plus") else key.lower() if modifiers and len(key) == 1 else key
        try:
            await self._page.keyboard.press("+".join([*filter(None, modifiers), key]))
        except Error as error:
            if "Unknown key" not in error.message:
                raise
            raise UsageError(f"the browser knows no key {keys!r}. Try one like 'Ctrl+A'.") from None

    async def _back(self) -> None:
        history = await self._session.send("Page.getNavigationHistory")
        if history["currentIndex"] > 1:  # the first entry is the empty tab
            await self._page.go_back(wait_until="commit")

    async def _aim(self, target: int | None, kind: str, value: Any) -> Any:
        return await self._evaluate(f"window.__morph?.aim(...{json.dumps([target, kind, value])})")

    async def _rest(self) -> dict[str, Any]:
        """Wait for the work or a dialog. Meanwhile a slow server must not pass for a hung page."""
        assert self._work is not None
        self._seconds = self._briefing.rules.timeout * (1 if self._actions else 3)
        self._deadline = time.monotonic() + self._seconds
        asked = asyncio.ensure_future(self._asked.wait())
        ends = [self._work, asked]
        while not (await asyncio.wait(ends, timeout=0.1, return_when=asyncio.FIRST_COMPLETED))[0]:
            if not self._is_late and self.traffic.is_busy:
                self._briefing.alive()
            elif self._is_late and (request := self.traffic.unanswered_page):
                text = f"the page timed out: {request} was not answered in {self._seconds:g} s"
                self.errors.append(("TimeoutError", text, []))
                break
        asked.cancel()
        if self.question:
            return dict(self.question["page"])
        return dict(self._work.result()) if self._work.done() else {}

    @property
    def _is_late(self) -> bool:
        return time.monotonic() > self._deadline

    async def _snapshot(self, span: int) -> Any:
        self._actions += 1
        traffic = self.traffic
        while True:
            await self._calm()
            if is_last := self._is_late:
                traffic.give_up(self._seconds)
            changes, briefing = traffic.changes, self._briefing
            asked = {
                "event": self._actions,
                "span": span,
                "left": 1000 * (self._deadline - time.monotonic()),
                "excepted": traffic.excepted,
                "version": briefing.version,
                "isStarting": briefing.is_starting,
            }
            text = await self._evaluate(f"window.__morph?.snapshot({json.dumps(asked)}) ?? '{{}}'")
            is_current = changes == traffic.changes and not traffic.is_busy
            if text is not None and self._loaded.is_set() and (is_current or is_last):
                traffic.note_silence()
                return json.loads(text)

    async def _calm(self) -> None:
        """Wait until the page has loaded and no request is open, or time is up."""
        idle_since = time.monotonic()
        while self.traffic.is_busy or not self._loaded.is_set():
            if self._is_late and not self.traffic.unanswered_page:
                break
            if self.traffic.is_busy:
                idle_since = time.monotonic()
            elif time.monotonic() > idle_since + PATIENCE:
                break  # some pages never finish, as after document.open()
            await asyncio.sleep(0.005)
        self._loaded.set()

    async def _evaluate(self, expression: str) -> Any:
        """None if the page went away meanwhile."""
        try:
            reply = await self._session.send(
                "Runtime.evaluate",
                {"expression": expression, "awaitPromise": True, "returnByValue": True},
            )
        except Error as error:
            if (
                self._page.is_closed()
                or "crashed" in error.message
                or "has been closed" in error.message
            ):
                raise
            return None
        if details := reply.get("exceptionDetails"):
            text = details.get("exception", {}).get("description", details["text"])
            raise UsageError(f"morph could not read the page: {text.splitlines()[0]}")
        return reply["result"].get("value")

    async def _note_dialog(self, dialog: Dialog) -> None:
        if (
            dialog.type != "prompt"
        ):  # a question about leaving, or from a frame with no script of ours
            await dialog.accept()
            return
        self._dialog, self.question = dialog, json.loads(dialog.message)
        self._asked.set()

    def _note_chooser(self, message: dict[str, Any]) -> None:
        self.chooser = message.get("backendNodeId")

    def _note_change(self, _: object) -> None:
        self.traffic.changes += 1

    def _note_loading(self, message: dict[str, Any]) -> None:
        self.traffic.changes += 1
        if message["frameId"] == self._frame:
            self._loaded.clear()

    def _note_loaded(self, message: dict[str, Any]) -> None:
        if message["frameId"] == self._frame:
            self._loaded.set()

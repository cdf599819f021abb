"""One run's browser tab. It never blocks on a dialog, and waits out navigation."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import json
import time
from collections.abc import Coroutine
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Dialog, Error, Page, Request

from morph import UsageError
from morph.gui._web.site import PATIENCE, Site

_KEYS = {"Ctrl": "Control", **{way: f"Arrow{way}" for way in ("Left", "Right", "Up", "Down")}}
_ENDLESS = "eventsource", "media"
_BLOCKED = "net::ERR_PROXY_CONNECTION_FAILED"


class Tab:
    def __init__(self, site: Site, page: Page, session: CDPSession) -> None:
        self._site, self._page, self._session = site, page, session
        self.errors: list[tuple[str, str, list[str]]] = []
        self.blocked: list[str] = []  # addresses that the page was kept from
        self.question: dict[str, Any] | None = None  # the open alert, confirm or prompt
        self._dialog: Dialog | None = None
        self._asked = asyncio.Event()
        self._work: asyncio.Task[Any] | None = None
        self._loaded = asyncio.Event()
        self._changes = 0  # navigations and replies, any of which may outdate a snapshot
        self._requests: dict[Request, float] = {}  # those under way, with when they began
        self._actions = 0
        self._frame = ""

    @classmethod
    async def open(cls, context: BrowserContext, site: Site) -> Tab:
        """A new tab, with nothing stored and nothing loaded."""
        for page in context.pages:
            await page.close()
        page = await context.new_page()
        tab = cls(site, page, await context.new_cdp_session(page))
        await context.clear_cookies()
        await tab._prepare()
        return tab

    async def _prepare(self) -> None:
        page, session = self._page, self._session
        page.on("dialog", self._note_dialog)
        page.on("request", lambda request: self._requests.update({request: time.monotonic()}))
        page.on("requestfinished", self._note_reply)
        page.on("requestfailed", self._note_reply)
        page.on("crash", lambda _: self.errors.append(("PageCrashed", "the tab crashed", [])))
        session.on("Runtime.bindingCalled", lambda m: self.errors.append(json.loads(m["payload"])))
        # A navigation that is asked for may never start, so that alone is not waited for.
        session.on("Page.frameRequestedNavigation", self._note_change)
        session.on("Page.frameStartedLoading", self._note_loading)
        session.on("Page.frameStoppedLoading", self._note_loaded)
        stores = [*self._site.origins, *["file://"] * self._site.is_file]
        tree, *_ = await asyncio.gather(
            session.send("Page.getFrameTree"),
            session.send("Page.enable"),
            session.send("Runtime.enable"),
            session.send("Runtime.addBinding", {"name": "__morphFailed"}),
            session.send("Page.setInterceptFileChooserDialog", {"enabled": True}),
            session.send("Network.clearBrowserCache"),
            *(
                session.send("Storage.clearDataForOrigin", {"origin": one, "storageTypes": "all"})
                for one in stores
            ),
        )
        self._frame = tree["frameTree"]["frame"]["id"]
        self._loaded.set()

    async def load(self) -> None:
        url = self._site.url
        try:
            response = await self._page.goto(url, wait_until="commit")
        except Error as error:
            mend = "Is its server running?"
            if "RESPONSE_CODE_FAILURE" in error.message:
                mend = "Its server answered with an error."
            elif _BLOCKED in error.message:
                mend = "It redirects to another origin: start there, or add that to origins=."
            raise UsageError(
                f"{url} did not load: {error.message.splitlines()[0]}. {mend}"
            ) from None
        if response is not None and response.status >= 400:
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

    async def close(self) -> None:
        if self._work is not None:
            self._work.cancel()
        for page in self._page.context.pages:
            with contextlib.suppress(Error):
                await page.close()

    async def screenshot(self) -> bytes | None:
        if self.question is not None:  # a page that waits for an answer draws nothing
            return None
        return base64.b64decode((await self._session.send("Page.captureScreenshot"))["data"])

    async def act(self, target: int | None, kind: str, value: Any) -> None:
        mouse, keyboard = self._page.mouse, self._page.keyboard
        point = None
        if target is not None or kind == "key":
            point = await self._evaluate(
                f"window.__morph?.aim(...{json.dumps([target, kind, value])})"
            )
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

    async def _rest(self) -> dict[str, Any]:
        assert self._work is not None
        asked = asyncio.ensure_future(self._asked.wait())
        await asyncio.wait([self._work, asked], return_when=asyncio.FIRST_COMPLETED)
        asked.cancel()
        page: dict[str, Any] = self.question["page"] if self.question else self._work.result()
        return page

    async def _snapshot(self, span: int) -> Any:
        is_first = not self._actions
        self._actions += 1
        script = f"window.__morph?.snapshot({self._actions}, {span}) ?? '{{}}'"
        deadline = 0.0  # for a page whose requests never cease
        while True:
            try:
                await asyncio.wait_for(self._loaded.wait(), PATIENCE * (5 if is_first else 1))
            except TimeoutError:  # some pages never finish, as after document.open()
                self._loaded.set()
            deadline = deadline or time.monotonic() + PATIENCE
            changes = self._changes
            text = await self._evaluate(script)
            while self._is_fetching() and time.monotonic() < deadline:
                await asyncio.sleep(0.005)
            is_current = changes == self._changes or time.monotonic() > deadline
            if text is not None and self._loaded.is_set() and is_current:
                return json.loads(text)

    def _is_fetching(self) -> bool:
        return any(
            time.monotonic() - began < PATIENCE and request.resource_type not in _ENDLESS
            for request, began in self._requests.items()
        )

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

    def _note_change(self, _: object) -> None:
        self._changes += 1

    def _note_reply(self, request: Request) -> None:
        self._requests.pop(request, None)
        self._changes += 1
        if request.failure == _BLOCKED:
            self.blocked.append(request.url)

    def _note_loading(self, message: dict[str, Any]) -> None:
        self._changes += 1
        if message["frameId"] == self._frame:
            self._loaded.clear()

    def _note_loaded(self, message: dict[str, Any]) -> None:
        if message["frameId"] == self._frame:
            self._loaded.set()

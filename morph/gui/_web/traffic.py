"""Follow what a page and its servers say to each other during one run."""

from __future__ import annotations

import re
import time
from urllib.parse import urlsplit

from playwright.async_api import Request, Response, WebSocket

from morph.gui._web.site import Site

BLOCKED = "net::ERR_PROXY_CONNECTION_FAILED"
_ENDLESS = "eventsource", "media"
# How a server fails without a status, as when its handler raises or its process dies.
_BROKEN = re.compile(
    "net::ERR_(EMPTY_RESPONSE|CONNECTION_(REFUSED|RESET|CLOSED)|TOO_MANY_REDIRECTS"
    "|INCOMPLETE_CHUNKED_ENCODING|CONTENT_LENGTH_MISMATCH|INVALID_HTTP_RESPONSE)"
)
_ASSETS = "script", "stylesheet", "image", "font"
_CACHING = "cache-control", "expires", "last-modified", "etag"
_ANSWER = 3.0  # seconds to wait for an answer on a WebSocket, where a message need not get one
_LULL = 0.25  # seconds without a message after which a WebSocket has settled


class Traffic:
    def __init__(self, site: Site, remarks: list[str]) -> None:
        self._site, self._remarks = site, remarks
        self.changes = 0  # navigations and replies, any of which may outdate a snapshot
        self.blocked: list[str] = []  # addresses that the page was kept from
        self.failures: list[str] = []  # the 5xx answers, and those that never came
        self.has_cached_data = False  # whether the browser may have kept more than assets
        self.status, self.path = 200, ""  # of the main frame's document
        self.excepted = list(site.long_polls)  # expressions for the paths not to wait for
        self._open: list[Request] = []
        self._document: Request | None = None
        self._outdated: list[Request] = []  # those that were open when it answered
        self._last = ""  # the address that last answered
        # By address: until when a WebSocket is waited for, and whether it owes an answer.
        self._sockets: dict[str, tuple[float, bool]] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._awaited())

    @property
    def unanswered_page(self) -> str | None:
        """The request for the main frame's document, if that is still open."""
        return _text(self._document) if self._document and self._document in self._open else None

    def give_up(self, seconds: float) -> None:
        """Stop waiting for what is still open or keeps coming, and say so."""
        for path in dict.fromkeys(map(_path, self._awaited() or filter(None, [self._last]))):
            self.excepted.append(re.escape(path))
            self._remark(f"{path} was still busy after {seconds:g} s")

    def note_silence(self) -> None:
        """Say so if a message on a WebSocket was waited for in vain."""
        for url, (_, is_owed) in self._sockets.items():
            if is_owed and self._matters(url):
                self._remark(f"The WebSocket {_path(url)} gave no answer in {_ANSWER:g} s")
        self._sockets.clear()

    def note_request(self, request: Request) -> None:
        if request.resource_type not in _ENDLESS:
            self._open.append(request)
        if request.is_navigation_request() and request.frame.parent_frame is None:
            self._document = request

    def note_response(self, response: Response) -> None:
        status, path = response.status, _path(response.url)
        if response.request == self._document:
            self.status, self.path = 200 if status in (0, 304) else status, path
            self._outdated = [request for request in self._open if request != self._document]
        if response.request.resource_type not in _ASSETS:
            self.has_cached_data |= status in (301, 308) or _may_be_cached(response.headers)
        if status >= 500 and not self._site.allows(status, path):
            self.failures.append(f"{_text(response.request)} was answered with {status}")

    def note_end(self, request: Request) -> None:
        if request in self._open:
            self._open.remove(request)
        if self._matters(request.url):
            self._last = request.url
            self.changes += 1
        if request.failure == BLOCKED:
            self.blocked.append(request.url)
        is_broken = _BROKEN.fullmatch(request.failure or "") and self._matters(request.url)
        is_expected = request.resource_type in _ENDLESS or self._site.allows(
            None, _path(request.url)
        )
        if is_broken and not is_expected:
            self.failures.append(f"{_text(request)} failed with {request.failure}")

    def note_document(self) -> None:
        """Forget the last page's requests, whose end the browser does not always report."""
        self._open = [request for request in self._open if request not in self._outdated]

    def note_socket(self, socket: WebSocket) -> None:
        def wait(seconds: float, *, is_owed: bool = False) -> None:
            self._sockets[socket.url] = time.monotonic() + seconds, is_owed
            self.changes += self._matters(socket.url)

        def refused(message: str) -> None:
            found, path = re.search(r": (5\d\d)$", message), _path(socket.url)
            if found and not self._site.allows(int(found[1]), path):
                self.failures.append(f"the WebSocket {path} was answered with {found[1]}")

        socket.on("socketerror", refused)
        socket.on("framesent", lambda _: wait(_ANSWER, is_owed=True))
        socket.on("framereceived", lambda _: wait(_LULL))
        socket.on("close", lambda _: wait(0))

    def _awaited(self) -> list[str]:
        now = time.monotonic()
        sockets = [url for url, (until, _) in self._sockets.items() if until > now]
        return list(filter(self._matters, [*(request.url for request in self._open), *sockets]))

    def _matters(self, url: str) -> bool:
        return not any(re.fullmatch(pattern, _path(url)) for pattern in self.excepted)

    def _remark(self, problem: str) -> None:
        self._remarks.append(
            f"{problem}, so a state may have been read too early. If that is as it should be, "
            "list the path in long_polls=."
        )


def _may_be_cached(headers: dict[str, str]) -> bool:
    return "no-store" not in headers.get("cache-control", "") and any(map(headers.get, _CACHING))


def _path(url: str) -> str:
    return urlsplit(url).path


def _text(request: Request) -> str:
    return f"{request.method} {urlsplit(request.url)._replace(scheme='', netloc='').geturl()}"

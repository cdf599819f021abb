"""Where a web application lives, and what it may reach."""

from __future__ import annotations

import functools
import json
import os
import re
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import attrs

from morph import UsageError
from morph.extend.text import describe
from morph.gui._conventions import MOST_TIMERS

PATIENCE = 4  # seconds to wait for what is no request, and may never end
_PORTS = {"http": 80, "https": 443}
_SCRIPTS = "clock.js", "reach.js", "controls.js", "read.js", "page.js"


@attrs.frozen(slots=False)
class Site:
    url: str
    origins: tuple[str, ...]
    within: str | None
    # The statuses, and the expressions for paths, of the 5xx answers that are no crash.
    allowed: tuple[int | str, ...]
    long_polls: tuple[str, ...]  # expressions for paths

    @classmethod
    def at(
        cls,
        url: Any,
        origins: Iterable[str],
        within: str | None,
        allow_errors: Any,
        long_polls: Any,
    ) -> Site:
        address = _address(url)
        if within is not None and not (isinstance(within, str) and within):
            raise UsageError(f"within takes a CSS selector, not {describe(within)}.")
        others = _listed(origins)
        own = [] if address.startswith("file:") else [address]
        allowed = [
            pattern
            if isinstance(pattern, int) and 500 <= pattern < 600
            else _expression(pattern, "allow_errors")
            for pattern in _listed(allow_errors)
        ]
        polls = [_expression(pattern, "long_polls") for pattern in _listed(long_polls)]
        return cls(address, tuple(map(_origin, own + others)), within, tuple(allowed), tuple(polls))

    def allows(self, status: int | None, path: str) -> bool:
        """Return whether the user has allowed this 5xx answer, or the lack of any."""
        paths = [allowed for allowed in self.allowed if isinstance(allowed, str)]
        return status in self.allowed or any(re.fullmatch(pattern, path) for pattern in paths)

    @property
    def is_file(self) -> bool:
        return self.url.startswith("file:")

    @property
    def hosts(self) -> list[str]:
        parts = map(urlsplit, self.origins)
        return [
            part.netloc if part.port else f"{part.netloc}:{_PORTS[part.scheme]}" for part in parts
        ]

    @functools.cached_property
    def base(self) -> str:
        """The start of its own addresses, which differs between two copies of one application."""
        return urljoin(self.url, ".")

    def script(self) -> str:
        """The code that runs in each page before the page's own."""
        folder = self.base if self.is_file else None
        known = {"within": self.within, "origins": self.origins, "folder": folder}
        settings = json.dumps({**known, "patience": PATIENCE * 1000, "mostTimers": MOST_TIMERS})
        files = resources.files("morph.gui._web")
        body = "\n".join(files.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
        return f"((settings) => {{\n{body}\n}})({settings});"


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _expression(path: Any, option: str) -> str:
    if not (isinstance(path, str) and path.startswith(("/", "*"))) or "?" in path:
        statuses = " or statuses from 500 to 599" if option == "allow_errors" else ""
        raise UsageError(f'{option} takes paths such as "/api/*"{statuses}, not {describe(path)}.')
    return re.escape(path).replace(r"\*", ".*")


def _address(url: Any) -> str:
    if not isinstance(url, str | os.PathLike):
        raise UsageError(f"gui.web() takes a URL or the path of a page, not {describe(url)}.")
    text = str(os.fspath(url))
    parts = urlsplit(text if "://" in text or text.startswith("file:") else "")
    if parts.scheme in _PORTS:
        return parts.geturl()
    path = Path(url2pathname(parts.path) if parts.scheme == "file" else text)
    page = path / "index.html" if path.is_dir() else path
    if not page.is_file():
        raise UsageError(
            f"gui.web() takes a URL that starts with http://, https:// or file://, or the path of "
            f"a page. There is no file {str(page)!r}."
        )
    return (
        urlsplit(page.resolve().as_uri())
        ._replace(query=parts.query, fragment=parts.fragment)
        .geturl()
    )


def _origin(url: Any) -> str:
    try:
        parts = urlsplit(url)
        host, port, usual = parts.hostname or "", parts.port, _PORTS[parts.scheme]
        host = f"[{host}]" if ":" in host else host.encode("idna").decode()
    except (AttributeError, KeyError, TypeError, ValueError):
        host = ""
    if not host or set(host) & set("*,; "):
        raise UsageError(f"{describe(url)} is no address like 'http://localhost:8000'.")
    return f"{parts.scheme}://{host}" + ("" if port in (None, usual) else f":{port}")

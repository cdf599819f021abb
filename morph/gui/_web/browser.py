"""A headless Chromium that can reach some hosts and no others."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable
from typing import TYPE_CHECKING

from morph import UsageError

if TYPE_CHECKING:
    from playwright.async_api import BrowserContext, Playwright

_PROGRAMS = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
# Whatever is not let past this proxy fails inside the browser, because its name is made not to
# resolve. Unlike request interception, that also holds for redirects, sockets and workers.
_DEAD_END = "dead-end.invalid"
# The first line stops a hidden address bar, which costs a quarter of a run. The option replaces
# Playwright's own list, so the rest repeats that.
_UNWANTED = """
WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup InitialWebUI PreloadTopChromeWebUI
AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync
DestroyProfileOnBrowserClose HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay MediaRouter
NetworkTimeServiceQuerying OptimizationHints PaintHolding PreconnectToSearch RenderDocument
ThirdPartyStoragePartitioning Translate
"""
_FLAGS = [
    f"--disable-features={','.join(_UNWANTED.split())}",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-gpu",
    "--disable-smooth-scrolling",
    "--allow-file-access-from-files",  # for a local page's modules and style sheets
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    f"--host-resolver-rules=MAP {_DEAD_END} ~NOTFOUND",
]


async def launch(playwright: Playwright, hosts: Iterable[str]) -> BrowserContext:
    """`hosts` holds `host:port` pairs. The browser ends by itself if this process is killed."""
    from playwright.async_api import Error

    has_own = os.path.exists(playwright.chromium.executable_path)
    program = None if has_own else next(filter(None, map(shutil.which, _PROGRAMS)), None)
    try:
        browser = await playwright.chromium.launch(
            executable_path=program,
            args=_FLAGS,
            proxy={"server": f"http://{_DEAD_END}"},
            # Chromium puts a socket in that folder, and a socket's path must be short.
            env={**os.environ, "TMPDIR": "/tmp"} if len(tempfile.gettempdir()) > 50 else None,
        )
    except Error as error:
        cause = f"{program} did not start" if program else "found none that starts"
        raise UsageError(
            f"gui.web needs Chromium, and {cause}. Run `playwright install chromium`, or put "
            f"chromium on PATH.\n{error.message}"
        ) from None
    context = await browser.new_context(
        proxy={"server": f"http://{_DEAD_END}", "bypass": ",".join(["<-loopback>", *hosts])},
        viewport={"width": 1024, "height": 768},
        locale="en-US",
        timezone_id="UTC",
        reduced_motion="reduce",
        service_workers="block",
        accept_downloads=False,
        permissions=["clipboard-read", "clipboard-write"],
    )
    context.set_default_timeout(0)  # the application's own time-out applies
    return context

"""A private X display, so that no run shares a pointer, a focus or a clipboard."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import socket
import struct
import subprocess
import sys
import tempfile

from morph import UsageError

_ATTEMPTS = 3  # a display number may be taken
_X_PORTS = range(6000, 6064)


class Display:
    """Points DISPLAY at a new Xvfb. Without that program, it leaves the desktop's in place."""

    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None
        if program := shutil.which("Xvfb"):
            self._start(program)
        elif not os.environ.get("DISPLAY"):
            raise UsageError(
                "gui.tk needs a display, but DISPLAY is not set and Xvfb is not on PATH. "
                "Install the system package xvfb."
            )

    def close(self) -> None:
        if self._server is not None:
            self._server.terminate()
            self._server.wait()

    def _start(self, program: str) -> None:
        # A nameless cookie file and an abstract socket leave nothing behind, even after a kill.
        cookie, path = tempfile.mkstemp()
        os.unlink(path)
        os.write(cookie, _authority())
        options = "-displayfd 1 -screen 0 1600x1200x24 -dpi 96 -noreset -nolisten tcp"
        options += " -extension GLX" + (" -nolisten unix" if sys.platform == "linux" else "")
        for _ in range(_ATTEMPTS):
            # Left to itself Xvfb takes :0, and could shadow a desktop that has only a socket file.
            name = f":{1000 + secrets.randbelow(30000)}"
            with tempfile.TemporaryFile() as log:
                self._server = subprocess.Popen(
                    [program, name, "-auth", f"/dev/fd/{cookie}", *options.split()],
                    stdout=subprocess.PIPE,
                    stderr=log,
                    pass_fds=[cookie],
                )
                assert self._server.stdout is not None
                if self._server.stdout.readline():  # it is ready
                    os.environ.update(DISPLAY=name, XAUTHORITY=f"/dev/fd/{cookie}")
                    return
                self._server.wait()
                log.seek(0)
                reason = log.read().decode(errors="replace")
        raise UsageError(f"{program} did not start: {reason}")


def is_connected() -> bool:
    """Whether this process, or the one that it was forked from, has opened an X display."""
    for name in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):
            borrowed = socket.socket(fileno=int(name))
            try:
                peer = borrowed.getpeername()
            finally:
                borrowed.detach()
            if peer[1] in _X_PORTS if isinstance(peer, tuple) else ".X11-unix" in str(peer):
                return True
    return False


def _authority() -> bytes:
    """An Xauthority entry for any host and display. It keeps other users out."""
    fields = b"", b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16)
    return b"\xff\xff" + b"".join(struct.pack(">H", len(field)) + field for field in fields)

"""Stop code that is tried blindly before it touches the user's files, programs or network."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events that change files. Each has the places of its paths, and of the folder
# descriptors that those may be relative to.
_CHANGES: dict[str, dict[int, int | None]] = {
    "os.remove": {0: 1},
    "os.rmdir": {0: 1},
    "os.mkdir": {0: 2},
    "os.truncate": {0: None},
    "os.chmod": {0: 2},
    "os.chown": {0: 3},
    "os.utime": {0: 3},
    "os.setxattr": {0: None},
    "os.removexattr": {0: None},
    "os.rename": {0: 2, 1: 3},
    "os.link": {0: 2, 1: 3},
    "os.symlink": {1: 2},
    "shutil.rmtree": {0: None},
    "sqlite3.connect": {0: None},
}
_LAUNCHES = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "webbrowser.open")
_ISOLATION = {
    **dict.fromkeys(("os.fork", "os.forkpty"), "start a process"),
    **dict.fromkeys(("os.kill", "os.killpg"), "signal a process"),
    **dict.fromkeys(
        (f"socket.{name}" for name in ("__new__", "bind", "connect", "sendto", "sendmsg")),
        "open a socket",
    ),
    **dict.fromkeys(
        (f"socket.get{what}" for what in ("addrinfo", "hostbyname", "hostbyaddr", "nameinfo")),
        "look up a host",
    ),
}


def guard(
    writable: Sequence[str], stop_at: Callable[[str], None], *, isolated: bool = False
) -> None:
    """Call `stop_at` just before Python code starts a program or changes a file elsewhere.

    With `isolated`, it is also called before a socket, a fork or a signal. To prevent the
    attempt, `stop_at` must not return. This lasts as long as the process, and does not see what
    C code does.
    """
    roots = tuple(os.path.join(os.path.realpath(root), "") for root in writable)

    def hook(name: str, arguments: tuple[Any, ...]) -> None:
        if name in _LAUNCHES:
            stop_at(f"start {arguments[0]!r}")
        if isolated and name in _ISOLATION:
            stop_at(_ISOLATION[name])
        places = {0: None} if name == "open" and arguments[2] & _WRITING else _CHANGES.get(name, {})
        for place, folder in places.items():
            if not isinstance(arguments[place], int):
                path = os.fsdecode(arguments[place])
                if folder is not None and arguments[folder] >= 0:
                    path = os.path.join(f"/proc/self/fd/{arguments[folder]}", path)
                if name == "sqlite3.connect":
                    path = path.removeprefix("file:")
                if not os.path.join(path := os.path.realpath(path), "").startswith(roots):
                    stop_at(f"change {path}")

    sys.addaudithook(hook)
    if os.name == "posix":  # multiprocessing spawns an interpreter with no audit event
        spawning = vars(importlib.import_module("_posixsubprocess"))
        spawn = spawning["fork_exec"]

        def watched_spawn(*arguments: Any) -> Any:
            stop_at("start a process")
            return spawn(*arguments)

        spawning["fork_exec"] = watched_spawn


class Guard:
    """Refuses side effects in this process, and remembers the first attempt."""

    attempt: str | None = None
    is_off = False

    @classmethod
    def start(cls, folder: str) -> None:
        guard([folder, os.devnull], cls._refuse, isolated=True)

    @classmethod
    def _refuse(cls, attempt: str) -> None:
        if not cls.is_off:
            cls.attempt = cls.attempt or attempt
            raise PermissionError(f"morph stopped an attempt to {attempt}")

    @classmethod
    @contextlib.contextmanager
    def off(cls) -> Iterator[None]:
        """Let morph start and end its own processes."""
        was_off, cls.is_off = cls.is_off, True
        try:
            yield
        finally:
            cls.is_off = was_off

"""See what Python code is about to do to files, programs and the network, and name it."""

from __future__ import annotations

import importlib
import ipaddress
import os
import socket
import sys
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

StopAt = Callable[[str], None]
Arguments = tuple[Any, ...]

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events that change files. Each has the places of its paths, and of the folder
# descriptors that those may be relative to.
_CHANGES: dict[str, dict[int, int | None]] = {
    "os.remove": {0: 1},
    "os.rmdir": {0: 1},
    "os.mkdir": {0: 2},
    "os.truncate": {0: None},
    "os.chmod": {0: 2},
    "os.chown": {0: 3},
    "os.chflags": {0: None},
    "os.utime": {0: 3},
    "os.setxattr": {0: None},
    "os.removexattr": {0: None},
    "os.rename": {0: 2, 1: 3},
    "os.link": {0: 2, 1: 3},
    "os.symlink": {1: 2},
}
_LAUNCHES = (
    *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile"),
    "webbrowser.open",
)
_ISOLATION = {
    **dict.fromkeys(("os.fork", "os.forkpty"), "start a process"),
    **dict.fromkeys(("socket.bind", "socket.connect", "socket.sendto"), "open a socket"),
    **dict.fromkeys(
        (f"socket.get{what}" for what in ("addrinfo", "hostbyname", "hostbyaddr", "nameinfo")),
        "look up a host",
    ),
}


class Hook:
    """Calls `stop_at` just before an attempt. To prevent the attempt, that must not return.

    writable: the files and folders that may change.
    isolated: also stop sockets, forks and signals. Otherwise only new remote hosts are stopped.
    may_read: says whether a file may be read.
    """

    def __init__(
        self,
        writable: Sequence[str],
        stop_at: StopAt,
        *,
        isolated: bool,
        may_read: Callable[[str], bool] | None = None,
    ) -> None:
        self._writable = writable
        self._stop_at = stop_at
        self._may_read = may_read
        self._known_hosts: set[str] = set()
        self.watchers: dict[str, Callable[[str, Arguments], None]] = {
            **dict.fromkeys(_CHANGES, self._change),
            **dict.fromkeys(_LAUNCHES, self._launch),
            "open": self._open,
            "sqlite3.connect": self._database,
            "socket.connect": self._connect,
        }
        if isolated:
            self.watchers |= dict.fromkeys(_ISOLATION, lambda name, _: stop_at(_ISOLATION[name]))
            self.watchers |= dict.fromkeys(("os.kill", "os.killpg"), self._signal)
            self.watchers["socket.__new__"] = self._socket

    def install(self) -> None:
        """Watch for as long as the process lasts."""
        watchers, stop_at = self.watchers, self._stop_at

        def on_event(name: str, arguments: Arguments) -> None:
            if name in watchers:
                watchers[name](name, arguments)

        sys.addaudithook(on_event)
        if os.name == "posix":  # multiprocessing spawns an interpreter with no audit event
            spawning = vars(importlib.import_module("_posixsubprocess"))
            spawn = spawning["fork_exec"]

            def watched_spawn(*arguments: object) -> object:
                stop_at("start a process")
                return spawn(*arguments)

            spawning["fork_exec"] = watched_spawn

    def check_change(self, path: Any, folder: int | None = None) -> None:
        """Stop a change outside what is writable. `path` and `folder` may be descriptors."""
        path = _path_of(path) if isinstance(path, int) else os.fsdecode(path)
        if folder is not None and folder >= 0:
            path = os.path.join(_path_of(folder), path)
        if not is_within(path := os.path.realpath(path), self._writable):
            self._stop_at(f"change {path}")

    def _change(self, name: str, arguments: Arguments) -> None:
        if name == "os.mkdir" and arguments[2] < 0 and os.path.isdir(arguments[0]):
            return  # as for `exist_ok=True`
        for place, folder in _CHANGES[name].items():
            self.check_change(arguments[place], None if folder is None else arguments[folder])

    def _open(self, _: str, arguments: Arguments) -> None:
        path, _, flags = arguments
        if isinstance(path, int):
            return
        if flags & WRITING:
            self.check_change(path)
        elif self._may_read is not None and os.path.isfile(path):
            path = os.path.realpath(os.fsdecode(path))
            if not self._may_read(path):
                self._stop_at(f"read {path}")

    def _database(self, _: str, arguments: Arguments) -> None:
        path = os.fsdecode(arguments[0])
        if path.startswith("file:"):
            address = urlsplit(path)
            if parse_qs(address.query).get("mode") in (["memory"], ["ro"]):
                return
            path = unquote(address.path)
        if path not in ("", ":memory:"):
            self.check_change(path)

    def _launch(self, _: str, arguments: Arguments) -> None:
        self._stop_at(f"start {arguments[0]!r}")

    def _signal(self, name: str, arguments: Arguments) -> None:
        if (name, arguments[0]) != ("os.kill", os.getpid()):
            self._stop_at("signal a process")

    def _socket(self, _: str, arguments: Arguments) -> None:
        if arguments[1] != getattr(socket, "AF_UNIX", None):  # an event loop's pair is harmless
            self._stop_at("open a socket")

    def _connect(self, _: str, arguments: Arguments) -> None:
        address = arguments[1]
        if isinstance(address, tuple) and address[0] not in self._known_hosts:
            if not is_local_host(address[0]):
                self._stop_at(f"connect to {address[0]}")
            self._known_hosts.add(address[0])


def guard(writable: Sequence[str], stop_at: StopAt, *, isolated: bool = False) -> None:
    """Call `stop_at` just before Python code starts a program or changes a file elsewhere.

    It is also called before the first connection to another host and, with `isolated`, before any
    socket, fork or signal. This lasts as long as the process, and does not see what C code does.
    """
    Hook([os.path.realpath(root) for root in writable], stop_at, isolated=isolated).install()


def is_within(path: str, roots: Sequence[str]) -> bool:
    """Return whether a path is one of the roots, or lies beneath one."""
    return os.path.join(path, "").startswith(tuple(os.path.join(root, "") for root in roots))


def is_local_host(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in ("", "localhost")
    return address.is_loopback or address.is_unspecified


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return f"/proc/self/fd/{descriptor}"

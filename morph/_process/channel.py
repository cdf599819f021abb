"""Messages between a child process and its parent."""

from __future__ import annotations

import contextlib
import io
import json
import math
import pickle
import select
import socket
import struct
import sys
import time
from collections.abc import Iterable
from typing import Any

_HEADER = struct.Struct("!Q")  # the length of the message that follows
_CHUNK = 2**20
_LONGEST_WAIT = 3600.0  # seconds; the system refuses much longer ones
# Code that is called blindly takes small numbers for descriptors, as in `open(3, "w")`.
_OUT_OF_THE_WAY = 211


class TimedOut(Exception):
    """No whole message came in the time that was allowed."""


class Channel:
    """One end of a two-way connection. `send` and `receive` carry JSON."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(True)
        end.set_inheritable(False)
        self._end = end
        self._unfinished = bytearray()

    @classmethod
    def pair(cls) -> tuple[Channel, Channel]:
        first, second = socket.socketpair()
        return cls(_renumbered(first)), cls(_renumbered(second))

    def fileno(self) -> int:
        return self._end.fileno()

    def send(self, message: object) -> None:
        self.send_bytes(json.dumps(message).encode())

    def receive(self, seconds: float | None = None) -> Any:
        """Return the next message. Raise `EOFError` if the other side will send no more."""
        return json.loads(self.receive_bytes(seconds))

    def send_bytes(self, data: bytes) -> None:
        self._end.sendall(_HEADER.pack(len(data)) + data)

    def receive_bytes(self, seconds: float | None = None) -> bytes:
        """Return the next message as it was sent. After `TimedOut`, it can be asked for again."""
        deadline = deadline_in(seconds)
        self._read_up_to(_HEADER.size, deadline)
        [length] = _HEADER.unpack_from(self._unfinished)
        self._read_up_to(_HEADER.size + length, deadline)
        message = bytes(memoryview(self._unfinished)[_HEADER.size :])
        self._unfinished = bytearray()
        return message

    def finish_sending(self) -> None:
        """Let the other side get `EOFError` once it has read all that was sent."""
        with contextlib.suppress(OSError):
            self._end.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._end.close()

    def _read_up_to(self, size: int, deadline: float) -> None:
        while (missing := size - len(self._unfinished)) > 0:
            while not readable([self.fileno()], min(seconds_until(deadline), _LONGEST_WAIT)):
                if not seconds_until(deadline):
                    raise TimedOut
            try:
                chunk = self._end.recv(min(missing, _CHUNK))
            except ConnectionError:
                raise EOFError from None
            if not chunk:
                raise EOFError
            self._unfinished += chunk


def readable(numbers: list[int], seconds: float) -> list[int]:
    """Wait until some of these sockets have data or are closed, and return those; or none, in time.

    `multiprocessing.connection.wait` builds a selector each time, which costs more than a message.
    """
    if sys.platform == "win32":
        return select.select(numbers, [], [], seconds)[0]
    poller = select.poll()
    for number in numbers:
        poller.register(number, select.POLLIN)
    return [number for number, _ in poller.poll(seconds * 1000)]


def unpickled(data: bytes, known: Iterable[Any]) -> Any:
    """Read a pickle that may call only these classes and functions, as from a confined child."""
    names = {(kind.__module__, kind.__qualname__): kind for kind in known}

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            if (module, name) not in names:
                raise pickle.UnpicklingError(f"a child process sent a {module}.{name}")
            return names[module, name]

    return Unpickler(io.BytesIO(data)).load()


def deadline_in(seconds: float | None) -> float:
    """Return the time on the monotonic clock after so many seconds. `None` is for ever."""
    if seconds is None:
        return math.inf
    return time.monotonic() + seconds


def seconds_until(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.0)


def _renumbered(end: socket.socket) -> socket.socket:
    """Return the same socket under a high descriptor, where the system has one to give."""
    try:
        import fcntl

        number = fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, _OUT_OF_THE_WAY)
    except (ImportError, OSError):
        return end
    end.close()
    return socket.socket(fileno=number)

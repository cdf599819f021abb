"""The files, connections and mappings that a fork shares with its parent."""

from __future__ import annotations

import contextlib
import os
import socket
import stat
import sys
from collections.abc import Collection, Iterator, Sequence

from morph._process import kernel
from morph._process.guard import Guard
from morph._process.hook import is_within


def let_go_of_files(writable: Sequence[str]) -> None:
    """Make inherited files and mappings read-only, since the kernel checks only on opening."""
    for descriptor, status in _descriptors():
        is_named_file = stat.S_ISREG(status.st_mode) and status.st_nlink
        path = os.path.realpath(f"/proc/self/fd/{descriptor}")
        if is_named_file and not is_within(path, writable):
            _reopen_to_read(descriptor)
    if sys.platform != "linux":
        return
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        shared = [line.rstrip("\n").split(maxsplit=5) for line in maps if " rw-s " in line]
    for span, _, offset, _, _, *paths in shared:
        if paths and os.path.isfile(paths[0]) and not is_within(paths[0], writable):
            start, end = (int(address, 16) for address in span.split("-"))
            kernel.map_privately(start, end - start, paths[0], int(offset, 16))


def let_go_of_streams(kept: Collection[int]) -> None:
    """Make inherited sockets and pipes unusable, but for these."""
    for descriptor, status in _descriptors():
        is_stream = stat.S_ISSOCK(status.st_mode) or stat.S_ISFIFO(status.st_mode)
        if is_stream and descriptor not in kept:
            _replace(descriptor, os.open(os.devnull, os.O_RDONLY))


def unshare_positions() -> None:
    """Give this process a position of its own in each file that was opened for reading."""
    import fcntl

    for descriptor, status in _descriptors():
        is_for_reading = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
        if stat.S_ISREG(status.st_mode) and is_for_reading and sys.platform == "linux":
            _reopen_to_read(descriptor)


def connections() -> list[int]:
    """Return the descriptors of this process's connections to a server or from a client."""
    found = []
    for descriptor, status in _descriptors():
        if stat.S_ISSOCK(status.st_mode):
            with Guard.off(), contextlib.suppress(OSError):  # it has no peer
                borrowed = socket.SocketType(fileno=descriptor)
                try:
                    if borrowed.getpeername():  # the two of a pair have no names
                        found.append(descriptor)
                finally:
                    borrowed.detach()
    return found


def hang_up(descriptors: Collection[int]) -> None:
    """Make connections look closed by their peer, so that a client opens one of its own."""
    for descriptor in descriptors:
        dead, peer = socket.socketpair()
        peer.close()
        _replace(descriptor, dead.detach())


def _descriptors() -> Iterator[tuple[int, os.stat_result]]:
    """Yield the open descriptors past the standard three."""
    names = os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else []
    statuses = {}
    for descriptor in map(int, names):
        with contextlib.suppress(OSError):  # that of the listing itself
            statuses[descriptor] = os.fstat(descriptor)
    return ((descriptor, status) for descriptor, status in statuses.items() if descriptor > 2)


def _reopen_to_read(descriptor: int) -> None:
    try:
        fresh = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
        os.lseek(fresh, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
    except OSError:
        fresh = os.open(os.devnull, os.O_RDONLY)
    _replace(descriptor, fresh)


def _replace(descriptor: int, other: int) -> None:
    """Put another file under a number. Closing it would let a later file get its owner's writes."""
    os.dup2(other, descriptor, inheritable=os.get_inheritable(descriptor))
    os.close(other)

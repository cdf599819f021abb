"""Have Linux keep this process, and all that it starts, from files, sockets and other processes."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import functools
import os
import struct
import sys
from collections.abc import Iterable

# System calls with one number on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
# By machine: its name in a seccomp filter, and its number for the call `socket`.
_SOCKET_CALLS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_SET_SECCOMP, _SET_NO_NEW_PRIVS = 22, 38

# The rights of linux/landlock.h.
_WRITE_FILE, _READ_FILE, _MOVE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 13, 1 << 14
_MAKE_AND_REMOVE = sum(1 << bit for bit in range(4, 13))
_BIND_AND_CONNECT = 0b11
_SIGNALS = 0b10


def landlock_version() -> int:
    """Return which version of Landlock this system has, or 0."""
    if sys.platform != "linux":
        return 0
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def restrict(writable: Iterable[str], readable: Iterable[str] | None, *, network: bool) -> None:
    """Bind this thread for good. It may change only `writable`, and read only both (or all)."""
    version = landlock_version()
    handled = _WRITE_FILE | _MAKE_AND_REMOVE
    if version >= 2:
        handled |= _MOVE
    if version >= 3:
        handled |= _TRUNCATE
    if readable is not None:
        handled |= _READ_FILE
    ports = _BIND_AND_CONNECT if version >= 4 and not network else 0
    scopes = _SIGNALS if version >= 6 else 0
    attributes = struct.pack("QQQ", handled, ports, scopes)
    ruleset = _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path in writable:
            _grant(ruleset, path, handled)
        for path in readable or ():
            _grant(ruleset, path, _READ_FILE)
        _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)
    if not network:
        _forbid_sockets()


def errno_variable() -> ctypes.c_int:
    """Return C's `errno` of this thread, which holds the error of its last failed system call."""
    locate = ctypes.PyDLL(None)["__errno_location"]
    locate.restype = ctypes.c_void_p
    return ctypes.c_int.from_address(locate())


def map_privately(address: int, size: int, path: str, offset: int) -> None:
    """Replace a shared mapping of a file by one whose changes stay in this process."""
    read_and_write, private_and_fixed = 0x3, 0x12
    with open(path, "rb") as file:
        _call("mmap", address, size, read_and_write, private_and_fixed, file.fileno(), offset)


def _grant(ruleset: int, path: str, rights: int) -> None:
    """Give rights to a file, or to all that is beneath a folder."""
    if not os.path.isdir(path):
        rights &= _WRITE_FILE | _READ_FILE | _TRUNCATE
    with contextlib.suppress(OSError):  # what cannot be granted stays forbidden
        descriptor = os.open(path, os.O_PATH)
        try:
            _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
        finally:
            os.close(descriptor)


def _forbid_sockets() -> None:
    """Refuse the call `socket`, since Landlock misses UDP and a database's socket file.

    `socketpair`, which an event loop needs, is another call.
    """
    if os.uname().machine not in _SOCKET_CALLS:
        return
    architecture, socket_call = _SOCKET_CALLS[os.uname().machine]
    load, skip_unless, give = 0x20, 0x15, 0x06
    steps = [
        (load, 0, 0, 4),
        (skip_unless, 0, 3, architecture),
        (load, 0, 0, 0),
        (skip_unless, 0, 1, socket_call),
        (give, 0, 0, 0x00050000 | errno.EACCES),  # fail with this error
        (give, 0, 0, 0x7FFF0000),  # allow
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    with contextlib.suppress(OSError):  # a kernel without seccomp
        _call("prctl", _SET_SECCOMP, 2, program, 0, 0)


def _call(name: str, *arguments: int | bytes) -> int:
    """Call a function of the C library, and raise `OSError` if it fails."""
    function = _libc()[name]
    function.restype = ctypes.c_long if name in ("syscall", "mmap") else ctypes.c_int
    words = [ctypes.c_long(word) if isinstance(word, int) else word for word in arguments]
    result: int = function(*words)
    if result == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)

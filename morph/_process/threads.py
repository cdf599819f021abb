"""A fork has none of its parent's other threads. Tell when that matters, as far as Linux shows."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

_FUTEX_CALLS = {"x86_64": "202", "aarch64": "98"}


def forks_are_sound() -> bool:
    """Return whether libraries work in a fork, or at worst wait in a way that `is_stuck` sees."""
    if sys.platform != "linux" or not hasattr(os, "fork") or os.uname().machine not in _FUTEX_CALLS:
        return False
    return not is_loaded("libcuda.so")  # a graphics card refuses a fork


def is_loaded(*libraries: str) -> bool:
    """Return whether a shared library with one of these in its name may be in this process."""
    try:
        maps = Path("/proc/self/maps").read_bytes()
    except OSError:
        return True
    return any(library.encode() in maps for library in libraries)


def has_other_threads() -> bool:
    """Return whether this process has more than one thread, counting those of compiled code."""
    return not os.path.isdir("/proc/self/task") or len(os.listdir("/proc/self/task")) > 1


def is_stuck(pid: int) -> bool:
    """Return whether each thread of a child waits for a lock, with no time limit."""
    with contextlib.suppress(OSError, KeyError, IndexError):
        futex = _FUTEX_CALLS[os.uname().machine]
        threads = Path(f"/proc/{pid}/task").iterdir()
        calls = [(thread / "syscall").read_text().split() for thread in threads]
        return all(call[0] == futex and call[4] == "0x0" for call in calls)
    return False

"""The cores and the scratch folder that a child may use."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from pathlib import Path


def cpu_count() -> int:
    """Return how many cores this process may use, within a container's quota too."""
    count = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        count = len(os.sched_getaffinity(0))
    with contextlib.suppress(OSError, ValueError):  # there is no quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        count = min(count, -(-quota // period))
    return count


def scratch_folder() -> str:
    """Make an empty folder for a child."""
    return os.path.realpath(tempfile.mkdtemp(prefix="morph-"))


def remove_scratch(scratch: str) -> None:
    """Remove a folder, even if the child has made parts of it read-only."""
    with contextlib.suppress(OSError):
        os.chmod(scratch, 0o700)
        for parent, folders, _ in os.walk(scratch):
            for folder in folders:
                if not os.path.islink(inner := os.path.join(parent, folder)):
                    os.chmod(inner, 0o700)
    shutil.rmtree(scratch, ignore_errors=True)

"""Run git and the package installer. These are morph's own uses, so they are not confined."""

from __future__ import annotations

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from morph._base.errors import UsageError

# A hook of git sets these, with paths that hold only in the hook's own folder.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX")


def git(folder: Path, *words: str, **variables: str) -> str | None:
    """Return what a git command prints, or `None` if it fails."""
    if shutil.which("git") is None:
        raise UsageError("git is not installed. Install it, or give --against a folder or release.")
    inherited = {name: text for name, text in os.environ.items() if name not in _HOOK_VARIABLES}
    done = subprocess.run(
        ["git", *words],
        cwd=folder,
        env={**inherited, "GIT_OPTIONAL_LOCKS": "0", **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if b"dubious ownership" in done.stderr:
        raise UsageError(os.fsdecode(done.stderr).strip())
    return os.fsdecode(done.stdout).rstrip("\n") if done.returncode == 0 else None


def install(what: Sequence[str], folder: Path, python: str | None) -> None:
    """Install requirements or a project into a folder, and into no environment."""
    if importlib.util.find_spec("pip") is not None:
        command = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
        if python is not None:
            command += ["--python", python]
        command += ["install", "--no-user", "--upgrade"]
    elif uv := shutil.which("uv"):
        command = [uv, "pip", "install", "--python", python or sys.executable]
    else:
        raise UsageError("installing the old side needs pip or uv. Install either.")
    done = subprocess.run(
        [*command, "--quiet", "--target", folder, *what],
        cwd=folder.parent,  # `-m pip` must not import from the user's folder
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if done.returncode != 0:
        last_lines = os.fsdecode(done.stderr).strip().splitlines()[-8:]
        raise UsageError("\n".join([f"cannot install {what[-1]}:", *last_lines]))

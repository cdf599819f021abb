"""Check where output may go, and write a file whole or not at all."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
import uuid
from pathlib import Path

from morph._base.errors import UsageError

# How each kind of report begins, in every release.
_BEGINNINGS = {
    "json": rb'\{\s*("format":\s*"morph-report"|"version": \d+,\s*"target"|"target": .*\s*"seed")',
    "html": rb"(?s)<!doctype html>.*?<title>morph\b",
}


def check_outputs(
    *,
    json: str | os.PathLike[str] | None = None,
    html: str | os.PathLike[str] | None = None,
    test: str | os.PathLike[str] | None = None,
) -> None:
    """Refuse, before the work starts, paths that cannot be written or that hold the user's files.

    A report may replace only an earlier report of its kind, and a test module nothing.
    """
    given = {"json": json, "html": html, "test": test}
    files = {kind: Path(path) for kind, path in given.items() if path}
    if "test" in files and files["test"].suffix != ".py":
        raise UsageError(f"--write takes the name of a new .py file, not {test}.")
    if "test" in files and files["test"].exists():
        raise UsageError(f"--write takes the name of a new .py file, and {test} exists.")
    if len({file.resolve() for file in files.values()}) < len(files):
        raise UsageError("each output needs a file of its own.")
    for kind, file in files.items():
        check_output(file, f"{kind.upper()} report of morph's", _BEGINNINGS.get(kind, b""))


def check_output(path: str | os.PathLike[str], kind: str, beginning: bytes) -> None:
    """Refuse a path that cannot be written, or that holds a file of another kind.

    `beginning` is a regular expression for how each file of this kind begins.
    """
    try:
        problem = _problem_with(Path(path), kind, beginning)
    except OSError as error:
        problem = str(error.strerror)
    if problem:
        raise UsageError(f"cannot write {str(path)!r}: {problem}.")


def _problem_with(file: Path, kind: str, beginning: bytes) -> str | None:
    if file.is_char_device() or file.is_fifo():
        return None
    if file.is_dir():
        return "it is a folder"
    if file.exists():
        with file.open("rb") as opened:
            head = opened.read(2000)
        if head and not re.match(beginning, head):
            return f"it is no {kind}. Name another file, or remove it"
        if not os.access(file, os.W_OK):
            return "it is read-only"
    folder = next(parent for parent in file.resolve().parents if parent.exists())
    if not folder.is_dir():
        return f"{folder} is not a folder"
    tempfile.TemporaryFile(dir=folder).close()
    return None


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file in one step, so that a crash leaves the old one. Its mode stays."""
    target = Path(path).resolve()
    draft = target.with_name(f".morph-{uuid.uuid4().hex}.tmp")
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():  # a pipe has no resolved path
            Path(path).write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {str(path)!r}: {error.strerror or error}.") from error

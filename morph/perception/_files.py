"""Reading and writing whole files, with errors that name them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from morph._errors import UsageError
from morph._values.describe import describe
from morph.exhibits import Picture, Sound

MEGABYTE = 2**20
MOST_MEDIA_BYTES = 256 * MEGABYTE

FilePath = str | os.PathLike[str]


class UnreadableError(UsageError):
    """A value is not a sound or an image that can be read."""


def label(source: Any) -> str:
    """What to call an input in a message."""
    if isinstance(source, str | os.PathLike):
        return describe(os.fspath(source), 200)[1:-1] if len(str(source)) > 200 else str(source)
    if isinstance(source, Picture | Sound):
        return f"the {type(source).__name__.lower()} {source.title!r}"
    return f"the given {type(source).__name__}"


def read_file(path: FilePath, limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            data = b"" if too_large else file.read(limit + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"{label(path)}: cannot be read: {cause}.") from None
    if too_large or len(data) > limit:
        raise UsageError(f"{label(path)}: is larger than the limit of {limit // MEGABYTE} MB.")
    return data


def encoded(source: Any) -> bytes | None:
    """The bytes of an image or sound file, or None if `source` is already decoded."""
    if isinstance(source, str | os.PathLike):
        data = read_file(source, MOST_MEDIA_BYTES)
    elif isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
    elif isinstance(source, Picture | Sound):
        data = source.png if isinstance(source, Picture) else source.wav
    else:
        return None
    if not data:
        raise UnreadableError(f"{label(source)}: is empty.")
    if data.startswith(b"version https://git-lfs"):
        raise UnreadableError(f"{label(source)}: is a Git LFS pointer. Run `git lfs pull`.")
    return data


def write_file(path: FilePath, data: bytes) -> None:
    """Write all of `data` or nothing."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{target.name}.{os.getpid()}.tmp"
    try:
        if target.exists() and not target.is_file():  # a device or a pipe must not be replaced
            target.write_bytes(data)
            return
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"{label(path)}: cannot be written: {error.strerror}.") from None

"""Reading and writing whole files, with errors that name them."""

from __future__ import annotations

import os
from typing import Any

from morph import UsageError
from morph.exhibits import Picture, Sound
from morph.extend.text import describe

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

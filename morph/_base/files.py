"""Write a file whole or not at all."""

from __future__ import annotations

import os
import uuid
from pathlib import Path

from morph._base.errors import UsageError


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file in one step, so that a crash leaves the old one. Folders are made."""
    target = Path(path).resolve()
    draft = target.with_name(f".morph-{uuid.uuid4().hex}.tmp")
    try:
        if target.is_char_device() or target.is_fifo():  # such as /dev/stdout
            target.write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {str(path)!r}: {error.strerror or error}.") from error

"""What a confined process knows of the attempts that were stopped in it."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import re
from collections.abc import Callable, Iterator
from typing import ClassVar

_REFUSED = (errno.EACCES, errno.EPERM)
_REFUSED_IN_WORDS = re.compile(r"\b(errno|os error) 13\b", re.I)
_UNNAMED = "reach a file, a socket or a process"


class Guard:
    """The state of this process's guard, which `Confinement.enter` starts."""

    # The first attempt since this was last set to `None`, such as "change /etc/hosts".
    attempt: ClassVar[str | None] = None
    # Is told of each attempt, before that fails.
    listener: ClassVar[Callable[[str], None] | None] = None
    is_kept_by_kernel = False
    errno = ctypes.c_int()  # C's own, once the kernel keeps the guard
    is_off = False

    @classmethod
    def refuse(cls, attempt: str) -> None:
        """Note an attempt that is about to be made, and make it fail."""
        if not cls.is_off:
            cls.note(attempt)
            raise PermissionError(f"morph stopped an attempt to {attempt}")

    @classmethod
    def note(cls, attempt: str | None) -> None:
        if attempt is not None:
            cls.attempt = cls.attempt or attempt
            if cls.listener is not None:
                cls.listener(attempt)

    @classmethod
    def refused_by_kernel(cls, error: BaseException | None = None) -> str | None:
        """Return what the kernel has refused since this was last asked, as far as that shows.

        The kernel tells only the code that asked. So this reads what that code raised, and C's
        `errno`, which shows a refusal even if the code went on.
        """
        if not cls.is_kept_by_kernel:
            return None
        last_errno = cls.errno.value
        cls.errno.value = 0
        for _ in range(10):  # a chain of causes may be a circle
            if error is None:
                break
            if attempt := _attempt_behind(error):
                return attempt
            error = error.__cause__ or error.__context__
        return _UNNAMED if last_errno in _REFUSED else None

    @classmethod
    @contextlib.contextmanager
    def off(cls) -> Iterator[None]:
        """Let morph start and end its own processes. The kernel's part stays in force."""
        was_off, cls.is_off = cls.is_off, True
        try:
            yield
        finally:
            cls.is_off = was_off


def _attempt_behind(error: BaseException) -> str | None:
    """Return the attempt that an error comes from, if it is how a library reports a refusal."""
    if isinstance(error, OSError):
        if error.errno in _REFUSED and isinstance(error.filename, str):
            return f"reach {error.filename}"
        if error.errno in (*_REFUSED, errno.EBADF, errno.ENOTSOCK):  # the last two were inherited
            return _UNNAMED
    if type(error).__module__ == "sqlite3":
        code = getattr(error, "sqlite_errorname", "")
        is_attach = str(error).startswith("unable to open database: ")
        if is_attach or code.startswith(("SQLITE_READONLY", "SQLITE_IOERR")):
            return "change a database"
    for part in error.args:
        if isinstance(part, str) and " 13" in part and _REFUSED_IN_WORDS.search(part):
            return _UNNAMED
    return None

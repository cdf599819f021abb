"""Let Ctrl-C and SIGTERM end a search early, with the findings that it has."""

from __future__ import annotations

import contextlib
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

_SIGN = ".morph-interrupted"  # a file in the child's scratch folder


class Interruption:
    """Whether the user has asked morph's own process to finish."""

    signal_number: ClassVar[int | None] = None

    @classmethod
    @contextlib.contextmanager
    def deferred(cls) -> Iterator[None]:
        """Only note a first signal, so that probes wind up. Exit by it when the block is done."""
        cls.signal_number = None
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    if signal.getsignal(number) is not signal.SIG_IGN:
                        stack.callback(signal.signal, number, signal.signal(number, cls._on_signal))
            try:
                yield
            finally:
                received, cls.signal_number = cls.signal_number, None
                if received is not None:
                    raise SystemExit(128 + received)

    @classmethod
    def _on_signal(cls, number: int, _: object) -> None:
        if cls.signal_number is not None:
            raise KeyboardInterrupt
        cls.signal_number = number


def tell_child(scratch: str) -> None:
    """Ask the child that has this scratch folder to wind up its search."""
    with contextlib.suppress(OSError):
        Path(scratch, _SIGN).touch()


def child_is_told() -> bool:
    """In a probe's child, return whether it has been asked to wind up."""
    return os.path.exists(os.path.join(tempfile.gettempdir(), _SIGN))

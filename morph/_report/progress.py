"""A progress bar that appears only once a run proves long, and never in captured output."""

from __future__ import annotations

import sys
import time
from typing import Any

from morph._values.describe import harmless

_PATIENCE = 2.0  # seconds before the bar appears
_INTERVAL = 0.1


class Progress:
    def __init__(self, label: str, total: int | None) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._bar: Any = None
        is_watched = getattr(sys.stderr, "isatty", bool)()
        self._next_draw = time.monotonic() + _PATIENCE if is_watched else None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def describe(self, label: str) -> None:
        """Start a phase of unknown length."""
        self._label, self._total = label, None
        self.advance(0)

    def advance(self, count: int = 1) -> None:
        self._done += count
        if self._next_draw is not None and time.monotonic() > self._next_draw:
            self._next_draw = time.monotonic() + _INTERVAL
            self._draw()

    def _draw(self) -> None:
        from rich import console, progress

        if self._bar is None:
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                console=console.Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task("", total=None)
            self._bar.start()
        task = self._bar.tasks[0]
        task.total = self._total if self._total and self._done <= self._total else None
        self._bar.update(
            task.id, description=harmless(self._label), completed=self._done, refresh=True
        )

"""A progress bar that appears only once a run proves long, and never in captured output."""

from __future__ import annotations

import math
import sys
import time
from typing import Any

from morph._values.describe import harmless

_PATIENCE = 2.0  # seconds before the bar appears
_INTERVAL = 0.1


def _prints_to_notebook() -> bool:
    # `%%capture` and pytest put streams of their own in the kernel's place.
    is_kernels = type(sys.stderr).__module__.startswith("ipykernel.")
    return is_kernels and "IPython.display" in sys.modules


class Progress:
    def __init__(self, label: str, total: int | None) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._began: float | None = None
        self._bar: Any = None
        self._in_notebook = _prints_to_notebook()
        self._handle: Any = None
        is_watched = self._in_notebook or getattr(sys.stderr, "isatty", bool)()
        self._next_draw = time.monotonic() + _PATIENCE if is_watched else None

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
        if self._handle is not None:
            self._handle.update({"text/plain": ""}, raw=True)

    def count_down(self, deadline: float) -> None:
        """Start a phase that ends at this `time.monotonic`, and count its seconds."""
        self._began = time.monotonic()
        self._total = math.ceil(deadline - self._began)
        self._label += ", seconds"

    def describe(self, label: str) -> None:
        """Start a phase of unknown length."""
        self._label, self._total, self._began = label, None, None
        self.advance(0)

    def advance(self, count: int = 1) -> None:
        self._done = (
            self._done + count if self._began is None else int(time.monotonic() - self._began)
        )
        if self._next_draw is not None and time.monotonic() > self._next_draw:
            self._next_draw = time.monotonic() + _INTERVAL
            total = self._total if self._total and self._done <= self._total else None
            (self._draw_in_notebook if self._in_notebook else self._draw_in_terminal)(total)

    def _draw_in_notebook(self, total: int | None) -> None:
        from morph._report import markup

        text = f"{self._label} {self._done:,}" + (f"/{total:,}" if total else "")
        extent = {"value": str(self._done), "max": str(total)} if total else {}
        bar = markup.root(markup.tag("progress", **extent), " ", text)
        data = {"text/plain": harmless(text), "text/html": str(bar)}
        if self._handle is None:
            self._handle = sys.modules["IPython.display"].display(data, raw=True, display_id=True)
        else:
            self._handle.update(data, raw=True)

    def _draw_in_terminal(self, total: int | None) -> None:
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
        task.total = total
        self._bar.update(
            task.id, description=harmless(self._label), completed=self._done, refresh=True
        )

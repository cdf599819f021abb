"""A probe as its child sees it: the target, and the requests that can be made of it."""

from __future__ import annotations

import contextlib
import functools
import sys
import traceback
import warnings
from collections.abc import Sequence

from morph._base.errors import UsageError
from morph._probe.listing import Lister, chosen_subjects
from morph._probe.running import endings_of
from morph._probe.subjects import Package, Subject
from morph._probe.target import Target
from morph._process.channel import Channel


class Session:
    """Answers a `Probe`. Each public method is a task, and a tool's subclass adds its own."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        opening = channel.receive()
        self.target = Target(**opening["target"])
        self._fatal_imports: dict[str, str] = opening["fatal_imports"]
        sys.modules.update(dict.fromkeys(self._fatal_imports))

    @classmethod
    def serve(cls, channel: Channel) -> None:
        """Answer requests until the parent has no more."""
        warnings.simplefilter("ignore")
        session = cls(channel)
        with contextlib.suppress(EOFError):
            while True:
                request = channel.receive()
                try:
                    reply = {"answer": getattr(session, request["task"])(**request["arguments"])}
                except UsageError as error:
                    reply = {"error": str(error)}
                except Exception:
                    reply = {"bug": traceback.format_exc()}
                channel.send(reply)

    def report_progress(self, stage: str) -> None:
        self._channel.send({"progress": stage})

    @functools.cached_property
    def loaded(self) -> object:
        """The target's module, or the function or class in it that the target names."""
        return self.target.load()

    def walk(self, *, is_thorough: bool = False) -> tuple[Package, list[Subject]]:
        """Import the target and all under it. Return the package, and the target's subjects."""
        thing = self.loaded

        def on_import(module: str) -> None:
            self.report_progress(f"importing {module}")

        package = Lister(self.target.module, on_import, is_thorough=is_thorough).package()
        package.left_out |= self._fatal_imports
        self.report_progress("listing subjects")
        return package, chosen_subjects(package, self.target.name, thing)

    def endings(self, programs: Sequence[str], workers: int) -> list[str]:
        """Run each program in a fork of its own, and say how it ended."""
        _ = self.loaded
        return endings_of(programs, workers)

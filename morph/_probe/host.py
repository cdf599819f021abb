"""A probe as morph's own process sees it: a confined child that answers requests on a package."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from morph._base.errors import UsageError
from morph._probe.interruption import Interruption, tell_child
from morph._probe.settings import Settings
from morph._probe.target import Target
from morph._process.channel import deadline_in, seconds_until
from morph._process.child import CAN_FORK, Child, Died, TimedOut
from morph._process.confinement import Confinement

_SILENCE = 120  # seconds after which a child is given up, as when an import hangs
_POLL = 0.1  # seconds between looks at whether the user has interrupted


class Probe:
    """Starts a child, in which a `Session` takes the requests.

    server: the function that the child runs, as "module:function".
    readable: more that the child may read besides the target and the project, such as tests.
    can_wind_up: after an interruption, its work ends soon with something worth waiting for.
    on_progress: is told what the child is doing, whenever it says so.
    """

    def __init__(
        self,
        server: str,
        target: Target,
        *,
        python: str | None = None,
        hash_seed: int = 0,
        unconfined: bool = False,
        readable: Sequence[str] = (),
        can_wind_up: bool = True,
        on_progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        folders = [target.folder, os.getcwd(), *readable]
        if Path(target.folder).name == "src":  # its manuals and tests lie beside it
            folders.append(os.path.dirname(target.folder))
        variables = Settings.nearest().variables
        confinement = Confinement(readable=folders, variables=variables, unconfined=unconfined)
        self._spawn = functools.partial(
            Child.spawn, server, python=python, hash_seed=hash_seed, confinement=confinement
        )
        self._target = target
        self._on_progress = on_progress
        # By submodule, what its import did to an earlier child.
        self._fatal_imports: dict[str, str] = {}
        # The requests so far, until there is an answer. After that, no other child can take over.
        self._first_requests: list[object] | None = []
        self._can_wind_up = can_wind_up
        self._task = ""
        self._start()

    def _start(self) -> None:
        self._stage = f"importing {self._target.module}"
        self._child = self._spawn()
        self._child.send({"target": asdict(self._target), "fatal_imports": self._fatal_imports})
        for request in self._first_requests or ():
            self._child.send(request)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.stop()

    def request(self, task: str, **arguments: object) -> None:
        """Have the session call its method of this name, and do not wait for it."""
        self._task = task
        request = {"task": task, "arguments": arguments}
        if self._first_requests is not None:
            self._first_requests.append(request)
        self._child.send(request)

    def answer(self, seconds: float = 0) -> Any:
        """Return the answer to the oldest open request, which may take about so long."""
        while True:
            try:
                message = self._receive(seconds)
            except TimedOut:
                self._start_again("hung", "")
                continue
            except Died as death:
                self._start_again(f"ended with {death.how}", death.output)
                continue
            if "answer" in message:
                self._first_requests = None
                return message["answer"]
            if "error" in message:
                raise UsageError(message["error"])
            if "bug" in message:
                raise RuntimeError(f"morph's probe failed:\n{message['bug']}")
            self._stage = message["progress"]
            self._on_progress(self._stage)

    def _receive(self, seconds: float) -> Any:
        """Wait for the next message, and pass an interruption on to the child meanwhile."""
        deadline = deadline_in(_SILENCE + seconds)
        while True:
            if Interruption.signal_number is not None:
                is_starting = self._stage.startswith("importing ") and self._task == "search"
                if is_starting or not self._can_wind_up:
                    raise KeyboardInterrupt  # nothing has been found yet
                tell_child(str(self._child.scratch))
            try:
                return self._child.receive(_POLL)
            except TimedOut:
                if not seconds_until(deadline):
                    raise

    def _start_again(self, ending: str, output: str) -> None:
        """Go on in a new child without the submodule whose import ended this one, or give up."""
        self._child.stop()
        module = self._stage.removeprefix("importing ")
        if self._first_requests is None or not module.startswith(f"{self._target.module}."):
            problem = f"the search's process {ending} while {self._stage}."
            raise UsageError(f"{problem}\n{output}".strip()) from None
        self._fatal_imports[module] = f"the process that imported it {ending}"
        self._start()


def check_can_search(tests: str | None) -> None:
    """Refuse a search that this system cannot make, or whose tests do not exist."""
    if not CAN_FORK:
        raise UsageError("searching a package needs fork. On Windows, use WSL.")
    if tests and not Path(tests.partition("::")[0]).exists():
        raise UsageError(f"there are no tests at {tests}.")


def folders_of(tests: str | None) -> list[str]:
    """Return what a child must read in order to run these tests."""
    if not tests:
        return []
    place = Path(tests.partition("::")[0]).resolve()
    return [str(place if place.is_dir() else place.parent)]

"""A probe as morph's own process sees it: a confined child that answers requests on a package."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from morph._base.errors import UsageError
from morph._probe.target import Target
from morph._process.child import CAN_FORK, Child, Died, TimedOut
from morph._process.confinement import Confinement

_SILENCE = 120  # seconds after which a child is given up, as when an import hangs


class Probe:
    """Starts a child, in which a `Session` takes the requests.

    server: the function that the child runs, as "module:function".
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
        on_progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        confinement = Confinement(readable=[target.folder], unconfined=unconfined)
        self._child = Child.spawn(
            server, python=python, hash_seed=hash_seed, confinement=confinement
        )
        self._child.send(asdict(target))
        self._on_progress = on_progress
        self._stage = f"importing {target.module}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._child.stop()

    def request(self, task: str, **arguments: object) -> None:
        """Have the session call its method of this name, and do not wait for it."""
        self._child.send({"task": task, "arguments": arguments})

    def answer(self, seconds: float = 0) -> Any:
        """Return the answer to the oldest open request, which may take about so long."""
        while True:
            try:
                message = self._child.receive(_SILENCE + seconds)
            except TimedOut:
                raise UsageError(f"the search hung while {self._stage}.") from None
            except Died as death:
                problem = f"the search's process ended with {death.how} while {self._stage}."
                raise UsageError(f"{problem}\n{death.output}".strip()) from None
            if "answer" in message:
                return message["answer"]
            if "error" in message:
                raise UsageError(message["error"])
            if "bug" in message:
                raise RuntimeError(f"morph's probe failed:\n{message['bug']}")
            self._stage = message["progress"]
            self._on_progress(self._stage)


def check_can_search(tests: str | None) -> None:
    """Refuse a search that this system cannot make, or whose tests do not exist."""
    if not CAN_FORK:
        raise UsageError("searching a package needs fork. On Windows, use WSL.")
    if tests and not Path(tests.partition("::")[0]).exists():
        raise UsageError(f"there are no tests at {tests}.")

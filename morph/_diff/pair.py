"""The probes of the two sides, which get the same requests and work at the same time."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from morph._base.errors import UsageError
from morph._diff.changes import Changes
from morph._diff.sides import SERVER, Side
from morph._diff.trials import Seen, Trial
from morph._probe.host import Probe, folders_of
from morph._probe.search import Limits

OLD, NEW = "old", "new"
USUAL_SECONDS = 0.2  # for one call that is played
AMPLE_SECONDS = 2.0  # for one that is being confirmed. A call that needs more hangs.

Batch = tuple[Sequence[Trial], float, int]  # trials for one fork, seconds a call, and a seed


@dataclass(frozen=True)
class Outcome:
    """What one side showed in a trial, and the numbers of the changes that it reached."""

    seen: Seen
    reached: frozenset[int]

    @classmethod
    def of(cls, seen: str, reached: Sequence[int]) -> Outcome:
        return cls(json.loads(seen), frozenset(reached))


class Pair(contextlib.ExitStack):
    """Starts probes of the two sides, and ends them all when it is left."""

    def __init__(
        self,
        sides: Mapping[str, Side],
        changes: Changes,
        tests: str | None,
        unconfined: bool,
        on_progress: Callable[[str], None],
    ) -> None:
        super().__init__()
        self.sides, self._changes, self.tests = sides, changes, tests
        self._unconfined, self._on_progress = unconfined, on_progress
        self.probes: dict[str, Probe] = {}

    def start(self, limits: Limits, first: Sequence[str]) -> dict[str, Any]:
        """Start the two probes that search, and return what each says of its subjects."""
        self.probes = {name: self._probe(name, 0) for name in (OLD, NEW)}
        request = {"limits": asdict(limits), "first": first}
        return self.ask("search", {name: request | self._loading(name) for name in self.probes})

    def read_tests(self, seconds: float, distances: Mapping[str, int]) -> dict[str, Any]:
        """Have each side run its tests. Return the changes that each subject reached in them."""
        request = {"seconds": seconds, "distances": distances}
        paths = {name: {"path": self._tests_of(name), **request} for name in self.probes}
        return self.ask("read_tests", paths, seconds)

    def _tests_of(self, name: str) -> str | None:
        """Return a side's own version of the tests, or else the new side's."""
        if self.tests is None:
            return None
        own = self.tests.replace(str(self.sides[NEW].project), str(self.sides[name].project), 1)
        return own if Path(own.partition("::")[0]).exists() else self.tests

    def fresh(self, name: str, hash_seeds: Sequence[int], imports: Sequence[str]) -> list[Probe]:
        """Start a probe of one side for each hash seed, and have it run some imports."""
        probes = [self._probe(name, hash_seed) for hash_seed in hash_seeds]
        for probe in probes:
            probe.request("load_for", imports=imports, **self._loading(name))
        for probe in probes:
            self._answer(name, probe)
        return probes

    def _probe(self, name: str, hash_seed: int) -> Probe:
        side = self.sides[name]
        probe = Probe(
            SERVER,
            side.target,
            python=side.python,
            hash_seed=hash_seed,
            unconfined=self._unconfined,
            readable=folders_of(self._tests_of(name)),
            on_progress=self._on_progress,
        )
        return self.enter_context(probe)

    def _loading(self, name: str) -> dict[str, object]:
        """Return the arguments with which a side loads its package."""
        places = [
            (*place, number)
            for number, change in enumerate(self._changes.statements)
            for place in (change.old_places if name == OLD else change.new_places)
        ]
        return {"packages": self._changes.packages, "places": places}

    def ask(
        self, task: str, arguments: Mapping[str, Mapping[str, object]], seconds: float = 0
    ) -> dict[str, Any]:
        """Ask some of the sides for a task, each with its own arguments."""
        for name in arguments:
            self.probes[name].request(task, **arguments[name])
        return {name: self._answer(name, self.probes[name], seconds) for name in arguments}

    def _answer(self, name: str, probe: Probe, seconds: float = 0) -> Any:
        try:
            return probe.answer(60 + seconds)
        except UsageError as error:
            raise UsageError(f"in {self.sides[name].label}: {error}") from None

    def play(self, batches: Mapping[str, Sequence[Batch]]) -> dict[str, list[list[Outcome | None]]]:
        """Have some of the sides play batches of trials."""
        answers = self.ask("play", {name: {"batches": batches[name]} for name in batches})
        self._on_progress("comparing")
        return {name: outcomes_in(answer) for name, answer in answers.items()}


def outcomes_in(answer: list[list[tuple[str, list[int]] | None]]) -> list[list[Outcome | None]]:
    """Read the answer to a request to play."""
    return [[Outcome.of(*played) if played else None for played in batch] for batch in answer]

"""Run a project's tests on one side, for the calls that they make of the changed lines."""

from __future__ import annotations

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from morph._code.recipes import Call, text_of
from morph._diff.playing import Player
from morph._engine.coverage import Tracer
from morph._probe.examples import Recorder
from morph._probe.subjects import Package, Subject

_MOST_ALIKE = 25  # calls of one subject that reach the same changes
_FAR = 9  # steps from a change, for a test that names nothing near one


@dataclass(frozen=True)
class TestedCalls:
    """The calls that tests made of one subject. Those that reach a change come first."""

    calls: list[Call]
    reached: list[int]  # the numbers of the changes


class _AimedRecorder(Recorder):
    """Also keeps the calls that reach changes, however late in the tests they come."""

    def __init__(self, package: Package, player: Player) -> None:
        super().__init__(package)
        self._player, self._tracer = player, Tracer(*player.changes)
        self.aimed: defaultdict[str, dict[str, tuple[Call, frozenset[int]]]] = defaultdict(dict)
        self._counts: Counter[object] = Counter()

    @contextlib.contextmanager
    def keeping(self, subject: Subject, call: Call) -> Iterator[None]:
        with super().keeping(subject, call), self._tracer.tracing() as branches:
            try:
                yield
            finally:  # a test may expect an exception
                self._keep_if_aimed(subject, call, frozenset(self._player.changes_in(branches)))

    def _keep_if_aimed(self, subject: Subject, call: Call, reached: frozenset[int]) -> None:
        kept = self.aimed[subject.name]
        if reached and self._counts[subject, reached] < _MOST_ALIKE and text_of(call) not in kept:
            kept[text_of(call)] = call, reached
            self._counts[subject, reached] += 1


@dataclass(frozen=True, eq=False)
class _NearestFirst:
    """A pytest plug-in that starts with the tests that name something near a change."""

    distances: Mapping[str, int]

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items.sort(key=self._distance)

    def _distance(self, item: Any) -> int:
        code = getattr(getattr(item, "function", None), "__code__", None)
        names = code.co_names if code else ()
        return min((self.distances.get(name, _FAR) for name in names), default=_FAR)


def tested_calls(
    package: Package, player: Player, path: str, seconds: float, distances: Mapping[str, int]
) -> dict[str, TestedCalls]:
    """Run tests in this process, which they may spoil, and return their calls by subject."""
    recorder = _AimedRecorder(package, player)
    recorder.run_tests(path, seconds, [_NearestFirst(distances)])
    found = {}
    for name, calls in recorder.calls.items():
        aimed = recorder.aimed[name]
        in_order = {text: call for text, (call, _) in aimed.items()} | calls
        reached = {number for _, numbers in aimed.values() for number in numbers}
        found[name] = TestedCalls(list(in_order.values()), list(reached))
    return found

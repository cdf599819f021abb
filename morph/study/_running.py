"""What runs in a worker: one test on one version, judged by every oracle."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from types import CodeType
from typing import Any, Protocol

import attrs

from morph._core.subject import Subject, in_session
from morph.study._patching import Key, LiveCode
from morph.study._store import Cell


@attrs.frozen
class Reference:
    """A test after it ran on the correct subject."""

    # What `Oracles.row` needs to run and judge it.
    test: Any
    length: int | None
    cost: list[int]
    # By oracle: seconds to extract its information, seconds to compare, and bytes to store.
    levels: Mapping[str, Sequence[float]] = attrs.field(factory=dict)
    lines: frozenset[int] = frozenset()
    seconds: float = 0.0

    def __deepcopy__(self, memo: Any) -> Reference:
        return self


class Oracles(Protocol):
    """Relations, or GUI oracles."""

    @property
    def oracles(self) -> Sequence[Any]: ...

    @property
    def names(self) -> list[str]: ...

    @property
    def has_positions(self) -> bool: ...

    def reference(self, subject: Any, test: Any) -> Reference | None:
        """`None` if the test does not pass reliably."""

    def row(self, subject: Any, test: Any) -> list[Cell]: ...


def crash_cell(kind: str) -> Cell:
    return "hang" if kind == "TimeoutError" else "crash"


@attrs.frozen
class Version:
    """The subject with some functions replaced, or another subject altogether."""

    name: str
    patch: Mapping[Key, CodeType] = attrs.field(factory=dict)
    subject: Any = None


class VersionedSubject(Subject):
    """The engine's subject during a study, so that its workers and time-outs serve here too."""

    def __init__(self, subject: Any, oracles: Oracles, file: tuple[str, str | None, int] | None):
        self.__name__ = "the study"
        self.subject = subject
        self._oracles = oracles
        self._file = file
        self._live: LiveCode | None = None
        self._applied: str | None = None
        self._session = ExitStack()

    @contextmanager
    def session(self) -> Iterator[None]:
        self._applied = None
        with self._session:
            yield

    def __call__(self, version: Version | None, test: Any) -> Reference | list[Cell] | None:
        if self._live is None and self._file is not None:
            self._live = LiveCode(*self._file)
        self._switch_to(version or Version(""))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # faults cause plenty
            if version is None:
                return self._reference(test)
            subject = self.subject if version.subject is None else version.subject
            return self._oracles.row(subject, test)

    def _switch_to(self, version: Version) -> None:
        if version.name != self._applied:
            self._session.close()
            if self._live is not None:
                self._live.apply(version.patch)
            self._applied = version.name
            # One session for each version, so that a GUI forks anew with the changed code.
            subject = self.subject if version.subject is None else version.subject
            self._session.enter_context(in_session(subject))
        if self._live is not None:
            self._live.forget()

    def _reference(self, test: Any) -> Reference | None:
        started = time.perf_counter()
        if self._live is None:
            reference, lines = self._oracles.reference(self.subject, test), set[int]()
        else:
            with self._live.traced() as lines:
                reference = self._oracles.reference(self.subject, test)
        seconds = time.perf_counter() - started
        return reference and attrs.evolve(reference, lines=frozenset(lines), seconds=seconds)

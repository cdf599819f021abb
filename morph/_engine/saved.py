"""What Hypothesis's database keeps: a relation's failures, and a timed search's sources."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hypothesis.database import ExampleDatabase

from morph._engine import internals
from morph._engine.internals import Choices
from morph._values.describe import name_of
from morph._values.kinds import enclosed

_MOST_KEPT = 3
_MOST_SOURCES = 300


class Saved:
    """A failure stays after it is mended, so a namesake that passes can never delete it."""

    def __init__(self, database: ExampleDatabase | None, *names: str) -> None:
        self._database = database
        self._key = hashlib.sha384(repr(("morph", 1, names)).encode()).digest()

    def load(self) -> list[tuple[int, Choices]]:
        """Each failure as its place in the data set, and its choices."""
        found = (internals.from_bytes(blob) for blob in self._blobs())
        return [(entry[0], entry[1:]) for entry in found if entry and type(entry[0]) is int]

    def save(self, place: int, choices: Choices) -> None:
        if self._database is not None:
            blob = internals.to_bytes((place, *choices))
            others = [other for other in self._blobs() if other != blob]
            self._database.save(self._key, blob)
            for old in others[_MOST_KEPT - 1 :]:
                self._database.delete(self._key, old)

    @contextlib.contextmanager
    def shrinking(self, choices: Choices) -> Iterator[bool]:
        """Note that a failure is being shrunk. Give whether that has ended a process before."""
        if self._database is None:
            yield False
            return
        key, blob = self._key + b".shrinking", internals.to_bytes(choices)
        if blob in self._database.fetch(key):
            yield True
            return
        self._database.save(key, blob)
        try:
            yield False
        finally:
            self._database.delete(key, blob)

    def load_sources(self) -> list[list[Choices]]:
        """Return the choices of each argument of each kept source."""
        sources = []
        for choices in filter(None, map(internals.from_bytes, self._blobs())):
            pieces, rest = [], choices
            while rest and type(rest[0]) is int and rest[0] >= 0:
                pieces.append(rest[1 : 1 + rest[0]])
                rest = rest[1 + rest[0] :]
            sources.append(pieces)
        return sources[::-1]

    def save_sources(self, sources: Iterable[Sequence[Sequence[Any]]]) -> None:
        """Keep these sources, and as many earlier ones as there is room for."""
        if self._database is not None:
            flat = (tuple(x for part in source for x in (len(part), *part)) for source in sources)
            new, old = set(map(internals.to_bytes, flat)), set(self._blobs())
            for blob in new - old:
                self._database.save(self._key, blob)
            for blob in sorted(old - new, key=len)[max(_MOST_SOURCES - len(new), 0) :]:
                self._database.delete(self._key, blob)

    def _blobs(self) -> list[bytes]:
        blobs = [] if self._database is None else self._database.fetch(self._key)
        return sorted(blobs, key=lambda blob: (len(blob), blob))


def identity(value: Any, depth: int = 3) -> str:
    """A name for a subject that lasts from run to run, and tells a factory's closures apart."""
    if isinstance(value, int | float | str | bytes | None):
        return repr(value)[:200] if not isinstance(value, int) else hex(value)[:200]
    if not callable(value) or not depth:
        return type(value).__qualname__
    parts: list[Any] = []
    if isinstance(value, functools.partial):
        parts += [value.func, *value.args, *value.keywords.values()]
    parts += enclosed(value)
    name = f"{getattr(value, '__module__', '')}.{getattr(value, '__qualname__', name_of(value))}"
    if name.endswith("<lambda>") and (code := getattr(value, "__code__", None)):
        parts += [code.co_code, *code.co_names, *code.co_consts]
    return f"{name}({', '.join(identity(part, depth - 1) for part in parts)})"

"""The sources that reached something new, from which a timed search draws further ones."""

from __future__ import annotations

import linecache
import math
import re
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from random import Random
from typing import Any

import attrs

from morph._core.results import Trial
from morph._engine.coverage import Branch
from morph._engine.internals import Choices
from morph._engine.mutating import Piece, at_edges, mutated
from morph._engine.sources import Pins

_FRESH = 0.15  # the share of sources that owe nothing to the corpus
# The share in which several numbers go to their limits at once. It grows while nothing is new.
_FEWEST_EDGES, _MOST_EDGES, _EDGES_PER_IDLE_TRIAL = 0.1, 0.7, 0.02
_REWEIGH = 25  # how many sources are drawn between two weighings of the entries
_MOST_ENTRIES = 2000
_MOST_FRESH = 50
_LITERAL = re.compile(
    r"""(["'])((?:\\.|(?!\1).){1,20})\1|(?<![\w.])(0x[\da-fA-F]+|\d[\d_]*(?:\.\d+)?(?:e-?\d{1,2})?)\b"""
)


@attrs.frozen
class Entry:
    pins: list[Pins]
    pieces: Sequence[Piece]
    is_fresh: bool = False
    # What it was the first to reach.
    features: Sequence[Hashable] = ()
    # The literals on the lines that it was the first to reach, which guard the next branches.
    constants: Sequence[Any] = ()


class Corpus:
    def __init__(self, constants: Sequence[Any], random: Random) -> None:
        self.entries: list[Entry] = []
        self._constants = list(constants)
        self._random = random
        self._hits: Counter[Hashable] = Counter()
        self._largest: dict[str, float] = {}
        self._waiting: list[Entry] = []
        # The latest sources that were drawn afresh, whose shapes no guidance has biased.
        self._fresh: deque[Entry] = deque(maxlen=_MOST_FRESH)
        self._idle = 0  # trials since one reached something new

    def add(self, entry: Entry, trial: Trial) -> None:
        """Keep the entry if its trial reached a new branch, a new size or a larger residual."""
        if trial.runs[0].error is not None:
            return  # invalid input reaches many new branches, and its variations stay invalid
        if entry.is_fresh:
            self._fresh.append(entry)
        branches = {branch for run in trial.runs for branch in run._reached}
        size = ("size", sum(map(len, entry.pieces)).bit_length())
        features: list[Hashable] = [*sorted(branches), size]
        residual = trial.comparison.residual if trial.comparison is not None else None
        if residual and 2 * self._largest.get(trial.relation, 0) < residual < math.inf:
            self._largest[trial.relation] = residual
            features.append((trial.relation, residual))
        new = [feature for feature in features if feature not in self._hits]
        self._hits.update(features)
        self._idle = 0 if new else self._idle + 1
        if new and len(self.entries) < _MOST_ENTRIES:
            constants = literals_on(branch for branch in new if branch in branches)
            self.entries.append(attrs.evolve(entry, features=new, constants=constants))
            self._waiting += [self.entries[-1]] * 3

    def next(self) -> tuple[list[Pins], list[Choices]] | None:
        """Return the pins and choices of a source to try, or `None` to have one drawn afresh."""
        random = self._random
        if not self.entries or random.random() < _FRESH:
            return None
        if random.random() < min(_FEWEST_EDGES + _EDGES_PER_IDLE_TRIAL * self._idle, _MOST_EDGES):
            entry = random.choice([*self._fresh, *self.entries[-5:]])
            if edges := at_edges(entry.pieces, random):
                return entry.pins, edges
        if not self._waiting:
            self._waiting = random.choices(self.entries, [*self._weights()], k=_REWEIGH)
        entry, donor = self._waiting.pop(), random.choice(self.entries)
        constants = random.choice((entry.constants, entry.constants, donor.constants, ()))
        return entry.pins, mutated(entry.pieces, donor.pieces, constants or self._constants, random)

    def _weights(self) -> Iterator[float]:
        """Favour what few sources have reached, and small sources, which cost less."""
        for entry in self.entries:
            rarest = min(self._hits[feature] for feature in entry.features)
            yield 1 / (rarest + 10) / (20 + sum(map(len, entry.pieces)))


def literals_on(branches: Iterable[Branch]) -> list[Any]:
    """Return the numbers and short strings in the lines that these branches lead to."""
    found: dict[Any, None] = {}
    for file, _, line in branches:
        for _quote, text, number in _LITERAL.findall(linecache.getline(file, line)):
            digits = number.replace("_", "")
            found[_unescaped(text) if text else _number(digits)] = None
    return list(found)


def _unescaped(text: str) -> str:
    """Return a literal's content with its escaped quotes and backslashes as they are meant."""
    return re.sub(r"""\\(["'\\])""", r"\1", text)


def _number(digits: str) -> float:
    if digits.startswith("0x"):
        return int(digits, 16)
    return int(digits) if digits.isdigit() else float(digits)

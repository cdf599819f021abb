"""Values near some examples: variations to search with, and simpler ones to shrink to."""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from morph._values import model
from morph._values.family import Block, Table
from morph._values.kinds import is_a
from morph._values.validity import completed
from morph._values.varying_scalars import NUMBERS, simpler_scalars, varied_number, varied_scalar
from morph._values.varying_text import TextEditor, simpler_texts, without_stretches

# The way from a whole value to a part. All items of one collection share a place.
Place = tuple[Hashable, ...]

_MOST_PEERS = 200
_MOST_DEPTH = 12
_MOST_ITEMS = 1100  # a collection does not grow past this
_MOST_LETTERS = 5000


@dataclass(frozen=True)
class Parts:
    """What a value is made of. A record has a name for each part, and a collection has none."""

    values: list[Any]
    build: Callable[[list[Any]], Any]
    names: Sequence[Hashable] | None = None

    def place(self, whole: Place, index: int) -> Place:
        return (*whole, ... if self.names is None else self.names[index])

    def replaced(self, index: int, value: Any) -> Any:
        return self.build([*self.values[:index], value, *self.values[index + 1 :]])


class Variations:
    """Varies and simplifies values that are like the examples.

    Values keep their types. What looks like a record in the examples keeps its fields, and
    rows of one length keep that length, unless `keeps_shape` is off. `constants` are numbers
    and texts that are worth trying. No method changes a value, but results share parts with it.
    """

    def __init__(
        self, examples: Iterable[Any], constants: Iterable[Any] = (), *, keeps_shape: bool = True
    ) -> None:
        constants = list(constants)
        self._numbers = [constant for constant in constants if type(constant) in (int, float)]
        self._texts = [constant for constant in constants if type(constant) is str]
        self._keeps_shape = keeps_shape
        self._peers: defaultdict[Place, list[Any]] = defaultdict(list)
        self._learn(list(examples), ())

    def _learn(self, values: list[Any], place: Place) -> None:
        self._peers[place] = values = values[:: len(values) // _MOST_PEERS + 1]
        inner = defaultdict(list)
        for value in values:
            if (parts := self.parts(value, place)) is not None:
                for index, part in enumerate(parts.values):
                    inner[parts.place(place, index)].append(part)
        for deeper, found in inner.items():
            self._learn(found, deeper)

    def parts(self, value: Any, place: Place) -> Parts | None:
        """Return the parts of a value, or `None` if it has none that can be changed."""
        if len(place) > _MOST_DEPTH or isinstance(value, str | bytes | bytearray | range):
            return None
        if (family := model.family_of(value)) is None:
            return None
        if isinstance(family, Block):
            return _of_array(value)
        if is_a(value, "networkx", "Graph"):
            return _of_graph(value)
        if isinstance(family, Table):
            return Parts(model.items(value), functools.partial(_table_like, family, value))
        if model.shape(value) and not self._is_fixed(value, place):
            return Parts(model.items(value), functools.partial(model.from_items, value))
        if not (found := model.parts(value)):
            return None

        def build(values: list[Any]) -> Any:
            return completed(model.replaced(value, dict(zip(found, values, strict=True))), values)

        return Parts([*found.values()], build, [*found])

    def _is_fixed(self, value: Any, place: Place) -> bool:
        if isinstance(value, Mapping):
            return self._is_record(value, place)
        if type(value) in (list, tuple):
            return self._is_row(value, place)
        return hasattr(value, "_fields")

    def _is_record(self, value: Mapping[Any, Any], place: Place) -> bool:
        if not value or not all(type(key) is str for key in value):
            return False
        if not self._keeps_shape:
            return len(set(map(type, value.values()))) > 1
        return bool(set(value).intersection(*self._alike(value, place)))

    def _is_row(self, value: Sequence[Any], place: Place) -> bool:
        """Return whether a sequence seems to need its length, as a pair or a matrix's row does."""
        peers = self._alike(value, place)
        if place[-2:] == (..., 0) and type(value) is tuple:  # a key, such as an edge
            return bool(value)
        if not value or any(len(peer) != len(value) for peer in peers):
            return False
        if type(value) is list:
            return self._keeps_shape and len(peers) > 1 and place[-1:] == (...,)
        is_short = self._keeps_shape and len(value) <= 3
        return is_short or place[-1:] == (...,) or len(set(map(type, value))) > 1

    def _alike(self, value: Any, place: Place) -> list[Any]:
        return [peer for peer in self._peers[place] if type(peer) is type(value)]

    def vary(self, value: Any, random: Random) -> Any:
        """Return the value with one change. Repeat this to go further."""
        for _ in range(5):
            # A type may refuse a part, as a set refuses a list and a date the year 0.
            with contextlib.suppress(Exception):
                return self._varied(value, (), random)
        return value

    def _varied(self, value: Any, place: Place, random: Random) -> Any:
        parts, peers = self.parts(value, place), self._peers[place]
        if len(peers) > 1 and random.random() < (0.15 if parts is None else 0.05):
            return random.choice(peers)
        if parts is None:
            new = self._varied_atom(value, place, random)
            return random.choice(peers) if new is value and peers else new
        if parts.names is None and (not parts.values or random.random() < 0.5):
            return parts.build(self._rearranged(parts.values, place, random)[:_MOST_ITEMS])
        index = random.randrange(len(parts.values))
        part = self._varied(parts.values[index], parts.place(place, index), random)
        return parts.replaced(index, part)

    def _varied_atom(self, value: Any, place: Place, random: Random) -> Any:
        if type(value) not in (str, bytes):
            return varied_scalar(value, self._numbers, random)
        editor = TextEditor(
            [_as_text(peer) for peer in self._alike(value, place)],
            self._texts,
            lambda number: varied_number(number, self._numbers, random),
            random,
        )
        edit = editor.varied if self._keeps_shape or random.random() < 0.6 else editor.roughened
        text = edit(_as_text(value))[: max(len(value), _MOST_LETTERS)]
        return text if type(value) is str else text.encode("latin-1", "replace")

    def _rearranged(self, items: list[Any], place: Place, random: Random) -> list[Any]:
        """Return other items for a collection: fewer, more, repeated or in another order."""
        inner = (*place, ...)
        known = [*items, *self._peers[inner]] or ([] if self._keeps_shape else [0])
        if not known:
            return items

        def fresh() -> Any:
            item = random.choice(known)
            return self._varied(item, inner, random) if random.random() < 0.7 else item

        at = random.randint(0, len(items))
        match random.randrange(12):
            case 0:
                return items[at : at + random.randint(0, 1)]
            case 1:
                return random.choice((items[:at], items[at:], items[:at] + items[at + 1 :]))
            case 2 | 3:
                return [*items[:at], random.choice(items or known), *items[at:]]
            case 4:
                return random.choice((items[::-1], random.sample(items, len(items))))
            case 5:
                return random.choice((items * 2, [random.choice(known)] * len(items)))
            case 6:
                other = self.parts(random.choice(self._peers[place] or [None]), place)
                return items[:at] + (other.values if other and other.names is None else [])
            case 7:  # the code may treat some length specially
                sizes = [
                    number
                    for number in self._numbers
                    if type(number) is int and 2 < number < _MOST_ITEMS
                ]
                size = random.choice([*sizes, random.randint(3, 40)]) + random.randint(0, 2)
                return [*items[:size], *(fresh() for _ in range(size - len(items)))]
            case 8 if all(type(item) in NUMBERS for item in items):
                factor = random.choice((-1, -1, 0, 3, 10, 1000))
                return random.choice((sorted(items), [item * factor for item in items]))
            case 9:
                return [fresh() for _ in items]
        return [*items[:at], *(fresh() for _ in range(random.randint(1, 3))), *items[at:]]

    def simpler(self, value: Any, place: Place = ()) -> Iterator[Any]:
        """Yield simpler values, the boldest first. Following them always comes to an end."""
        parts = self.parts(value, place)
        if type(value) is str:
            yield from simpler_texts(value)
        elif type(value) is bytes:
            yield from (text.encode("latin-1") for text in simpler_texts(_as_text(value)))
        elif parts is None:
            yield from simpler_scalars(value)
        else:
            for values in self._simpler_parts(parts, place):
                try:
                    built = parts.build(values)
                except Exception:  # the type refuses these parts
                    continue
                yield built

    def _simpler_parts(self, parts: Parts, place: Place) -> Iterator[list[Any]]:
        if parts.names is None:
            yield from without_stretches(parts.values)
        for index, part in enumerate(parts.values):
            for simple in self.simpler(part, parts.place(place, index)):
                yield [*parts.values[:index], simple, *parts.values[index + 1 :]]


def _table_like(family: Table, example: Any, rows: list[Any]) -> Any:
    """Return a table of these rows, or raise `TypeError` if they need other dtypes."""
    table = model.from_items(example, rows)
    if family.dtypes(table) != family.dtypes(example):
        raise TypeError("the rows need other dtypes")
    return table


def _of_array(value: Any) -> Parts:
    """Return the rows of an array of any library, which keeps its dtype."""
    import numpy as np

    array = model.as_array(value)

    def build(rows: list[Any]) -> Any:
        cells = np.array(rows, array.dtype if array.dtype.kind not in "SU" else None)
        if len(rows) == 0 or array.ndim == 0:
            cells = cells.astype(array.dtype).reshape(array.shape and (0, *array.shape[1:]))
        return model.from_array(value, cells)

    return Parts(array.tolist(), build) if array.ndim else Parts([array.item()], build, ["item"])


def _of_graph(graph: Any) -> Parts:
    """Return the nodes and the edges of a graph. A node that goes takes its edges along."""
    found: Any = model.parts(graph)

    def build(values: list[Any]) -> Any:
        nodes, edges = map(dict, values)
        gone = found["nodes"].keys() - nodes.keys()
        edges = {edge: data for edge, data in edges.items() if gone.isdisjoint(edge[:2])}
        return model.replaced(graph, {"nodes": nodes, "edges": edges})

    return Parts([[*part.items()] for part in found.values()], build, [*found])


def _as_text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")

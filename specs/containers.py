"""Containers against their clones and a reference, with no specification."""

import copy
import pickle
from collections import OrderedDict

import pytest
from hypothesis import strategies as st

import morph
from morph import objects, relations


class HashMap:
    """Open addressing, with tombstones. It keeps its keys in the order of their arrival."""

    _GONE = -1

    def __init__(self):
        self._slots = [None] * 8  # each an index into the entries
        self._entries = []

    def _probe(self, key):
        at = hash(key) % len(self._slots)
        while (index := self._slots[at]) is not None:
            if index != self._GONE and self._entries[index][0] == key:
                break
            at = (at + 1) % len(self._slots)
        return at

    def __setitem__(self, key, value):
        at = self._probe(key)
        if self._slots[at] is not None:
            self._entries[self._slots[at]] = key, value
            return
        self._slots[at] = len(self._entries)
        self._entries.append((key, value))
        if 3 * len(self._entries) > 2 * len(self._slots):
            self._rebuild()

    def _rebuild(self):
        self._entries = list(self.items())
        self._slots = [None] * (
            2 * len(self._slots) if 3 * len(self) > len(self._slots) else len(self._slots)
        )
        for index, (key, _) in enumerate(self._entries):
            self._slots[self._probe(key)] = index

    def __getitem__(self, key):
        if (index := self._slots[self._probe(key)]) is None:
            raise KeyError(key)
        return self._entries[index][1]

    def pop(self, key):
        value, at = self[key], self._probe(key)
        self._entries[self._slots[at]] = None
        self._vacate(at)
        return value

    def _vacate(self, at):
        self._slots[at] = self._GONE

    def items(self):
        return filter(None, self._entries)

    def __len__(self):
        return len(list(self.items()))

    def copy(self):
        twin = type(self)()
        twin._slots, twin._entries = self._slots.copy(), self._entries.copy()
        return twin


class NoTombstones(HashMap):
    """It loses a key that collided with one that is then removed."""

    def _vacate(self, at):
        self._slots[at] = None


class RebuildsBackwardsPast64(HashMap):
    def _rebuild(self):
        if len(self) > 64:
            self._entries.reverse()
        super()._rebuild()


class CopySharesEntries(HashMap):
    def copy(self):
        twin = type(self)()
        twin._slots, twin._entries = self._slots.copy(), self._entries
        return twin


class Cache:
    """It evicts the least recently used of three keys. Its observer `get` changes it."""

    def __init__(self):
        self._items = OrderedDict()

    def __setitem__(self, key, value):
        self._items[key] = value
        self._items.move_to_end(key)
        if len(self._items) > 3:
            self._items.popitem(last=False)

    def get(self, key):
        if key in self._items:
            self._items.move_to_end(key)
        return self._items.get(key)

    def __len__(self):
        return len(self._items)


class PickleForgetsRecency(Cache):
    """The clone has the same contents. It differs only in what it will evict."""

    def __getstate__(self):
        return {"_items": OrderedDict(sorted(self._items.items()))}


def pickled(value):
    return pickle.loads(pickle.dumps(value))


keys, values = st.integers(0, 10_000), st.integers()


def check(cls, engine):
    if issubclass(cls, Cache):
        cache = objects.Interface(
            cls, operations={"__setitem__": [keys, values]}, observers={"get": [keys], len: []}
        )
        return engine.check(cache, objects.survives(pickled), objects.survives(copy.deepcopy))
    mapping = objects.Interface(
        cls,
        operations={"__setitem__": [keys, values], "pop": [keys]},
        observers={"__getitem__": [keys], "__len__": [], "items": []},
    )
    return engine.check(mapping, relations.matches(dict), objects.survives(cls.copy))


CORRECT = [HashMap, Cache]
FAULTY = [NoTombstones, RebuildsBackwardsPast64, CopySharesEntries, PickleForgetsRecency]


@pytest.mark.parametrize("cls", CORRECT)
def test_container(cls):
    check(cls, morph.Engine(max_examples=40)).raise_if_failed()


@pytest.mark.parametrize("cls", [NoTombstones, CopySharesEntries, PickleForgetsRecency])
def test_fault(cls):
    report = check(cls, morph.Engine(shrink_calls=0))
    assert "violated" in {verdict.status for verdict in report.values()}

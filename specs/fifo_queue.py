"""One specification of a queue, checked on a ring buffer, `deque` and pyrsistent's `pdeque`."""

from collections import deque

import pytest
from hypothesis import strategies as st
from pyrsistent import pdeque

import morph
from morph import objects

item = objects.Sort("item", st.integers())
queue = objects.Specification(
    "Queue",
    operations={"add": [item], "remove": []},
    observers={"front": [], "size": []},
)
new, q, (x, y) = queue.new(), queue.variables("q"), item.variables("x y")
queue.axiom(new.remove(), new)  # it may raise, as `deque` does, or not, as `pdeque`
queue.axiom(new.add(x).remove(), new)
queue.axiom(q.add(x).add(y).remove(), q.add(x).remove().add(y))
queue.axiom(new.front(), IndexError)
queue.axiom(new.add(x).front(), x)
queue.axiom(q.add(x).add(y).front(), q.add(x).front())
queue.axiom(new.size(), 0)
queue.axiom(q.add(x).size(), q.size() + 1)


class RingQueue:
    def __init__(self):
        self._ring = [None] * 4
        self._head = self._count = 0

    def add(self, item):
        if self._count == len(self._ring):
            self._grow()
        self._ring[(self._head + self._count) % len(self._ring)] = item
        self._count += 1

    def _grow(self):
        self._ring = self._ring[self._head :] + self._ring[: self._head] + [None] * self._count
        self._head = 0

    def remove(self):
        item = self.front()
        self._head = (self._head + 1) % len(self._ring)
        self._count -= 1
        return item

    def front(self):
        if not self._count:
            raise IndexError("the queue is empty")
        return self._ring[self._head]

    def size(self):
        return self._count


class GrowsWithoutUnwrapping(RingQueue):
    """Wrong only if the ring fills while its items wrap round the end."""

    def _grow(self):
        self._ring += [None] * self._count


class TwoLists:
    """A persistent queue: each operation returns a new one."""

    def __init__(self, leaving=(), arriving=()):
        self._leaving, self._arriving = leaving or arriving, arriving if leaving else ()

    def add(self, item):
        return type(self)(self._leaving, (*self._arriving, item))

    def remove(self):
        return type(self)(self._leaving[1:], self._arriving)

    def front(self):
        return self._leaving[0]

    def size(self):
        return len(self._leaving) + len(self._arriving)


class SpoilsItsPast(TwoLists):
    """Each new version is right. The one before it is not."""

    def add(self, item):
        self._arriving += (item,)
        return type(self)(self._leaving, self._arriving)


LIBRARY_NAMES = {"add": "append", "remove": "popleft", "front": lambda q: q[0], "size": len}


def check(cls, engine):
    methods = LIBRARY_NAMES if cls in (deque, pdeque) else {}
    return engine.check(queue.bind(cls, methods), objects.satisfies(queue))


CORRECT = [RingQueue, TwoLists, deque, pdeque]
FAULTY = [GrowsWithoutUnwrapping, SpoilsItsPast]


@pytest.mark.parametrize("cls", CORRECT)
def test_queue(cls):
    check(cls, morph.Engine(max_examples=40)).raise_if_failed()


def test_the_specification_is_canonical_and_complete():
    assert queue.analyse()


@pytest.mark.parametrize("cls", FAULTY)
def test_fault(cls):
    relation = objects.satisfies(queue)[-1]
    report = morph.Engine(max_examples=1000, shrink_calls=0).check(queue.bind(cls), relation)
    assert report["observer values"].status == "violated"

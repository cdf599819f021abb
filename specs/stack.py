"""A stack, its algebraic specification, and faults that each need another of the three checks."""

import pytest
from hypothesis import strategies as st

import morph
from morph import objects

item = objects.Sort("item", st.integers())
stack = objects.Specification(
    "Stack",
    operations={"push": [item], "pop": []},
    observers={"top": [], "size": []},
)
new, s, x = stack.new(), stack.variables("s"), item.variables("x")
stack.axiom(new.pop(), IndexError)
stack.axiom(s.push(x).pop(), s)
stack.axiom(new.top(), IndexError)
stack.axiom(s.push(x).top(), x)
stack.axiom(new.size(), 0)
stack.axiom(s.push(x).size(), s.size() + 1)


class Stack:
    """An array that doubles when full. Popped items stay in it, so `vars` shows a history."""

    def __init__(self):
        self._slots = [None] * 4
        self._count = 0

    def push(self, item):
        if self._count == len(self._slots):
            self._grow()
        self._slots[self._count] = item
        self._count += 1

    def _grow(self):
        self._slots += [None] * len(self._slots)

    def pop(self):
        item = self.top()
        self._count -= 1
        return item

    def top(self):
        if not self._count:
            raise IndexError("the stack is empty")
        return self._slots[self._count - 1]

    def size(self):
        return self._count


class IdlePush(Stack):
    """All its objects are alike, so it meets the Equivalence Criterion."""

    def push(self, item):
        pass


class LosesAnItemPast16(Stack):
    def _grow(self):
        super()._grow()
        if self._count >= 16:
            self._slots[self._count - 1] = None


class StaleAfterPop(Stack):
    """After `push(x).pop()` every observer is right. Only the next `push` goes wrong."""

    _has_popped = False

    def pop(self):
        item = super().pop()
        self._has_popped = True
        return item

    def push(self, item):
        super().push(self._slots[self._count] if self._has_popped else item)
        self._has_popped = False


def check(cls, engine):
    return engine.check(stack.bind(cls), objects.satisfies(stack))


CORRECT = [Stack]
FAULTY = [IdlePush, LosesAnItemPast16, StaleAfterPop]


@morph.holds(objects.satisfies(stack))
def test_stack():
    return stack.bind(Stack)


def test_the_specification_is_canonical_and_complete():
    assert stack.analyse()


def test_only_non_equivalence_and_values_catch_an_idle_push():
    report = check(IdlePush, morph.Engine(max_examples=30, shrink_calls=0))
    assert report["equivalence"].status == "held"
    assert report["non-equivalence"].status == "violated"
    assert report["observer values"].status == "violated"


@pytest.mark.parametrize("cls", [LosesAnItemPast16, StaleAfterPop])
def test_the_equivalence_criterion_catches(cls):
    engine = morph.Engine(max_examples=1000, shrink_calls=0)
    report = engine.check(stack.bind(cls), objects.satisfies(stack)[0])
    assert report["equivalence"].status == "violated"


def test_attributes_alone_miss_a_stale_slot():
    interface = stack.bind(StaleAfterPop)
    pair = interface.script(lambda s: s.push(7).pop()), interface.script(lambda s: s)
    assert interface.attribute_equivalent(*pair)
    assert not interface.observationally_equivalent(*pair)

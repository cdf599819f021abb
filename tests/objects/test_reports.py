"""What a user reads: pasted code, bounds, levels of equivalence and errors."""

import copy
import re
from collections import OrderedDict, deque

import pytest
from hypothesis import strategies as st
from pyrsistent import pvector

import morph
from morph.objects import Interface, survives
from morph.relations import matches
from morph.scripts import equivalent
from specs import fifo_queue, stack

numbers = st.integers(0, 99)
ENGINE = morph.Engine(seed=0, shrink_calls=300)
QUICK = morph.Engine(seed=0, max_examples=10)
lists = Interface(list, {"append": [numbers], "pop": []}, ["__len__"], max_steps=20)
BOUND = 2

FAULTS = {
    "lambda with a global": (lists, matches(lambda: deque(maxlen=BOUND))),
    "exception": (lists, matches(lambda: deque([0]))),
    "aliasing": (lists, survives(lambda it: it)),
    "special methods": (
        Interface(OrderedDict, {"__setitem__": [numbers, st.text()]}, ["items"], max_steps=20),
        survives(lambda it: OrderedDict(reversed(it.items()))),
    ),
    "persistent": (Interface(pvector, {"append": [numbers]}, [list]), survives(lambda v: v[:1])),
    "earlier version": (
        Interface(fifo_queue.SpoilsItsPast, {"add": [numbers]}, ["size"]),
        matches(fifo_queue.TwoLists),
    ),
    "drawn start without a repr": (
        Interface(st.builds(stack.IdlePush), {"push": [numbers]}, ["size"]),
        matches(stack.Stack),
    ),
    "result as argument": (
        lists,
        equivalent(
            lambda it: it.append(it.pop()).append(1), lambda it: it, name="twice", when=bool
        ),
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_pasted_code_shows_the_difference(name):
    (verdict,) = ENGINE.check(*FAULTS[name]).values()
    (code,) = verdict.witness.comparison.exhibits
    printed = []
    exec(code.text, {"print": lambda *values: printed.append(repr(values))})
    assert len(printed) == len(set(printed)) == 2
    assert len(code.text.splitlines()) < 30


def test_a_witness_is_shortest_and_replays():
    (verdict,) = morph.Engine(seed=0).check(lists, matches(lambda: deque(maxlen=2))).values()
    assert repr(verdict.witness.runs[0]["script"]).count("append(0)") == 3
    assert not verdict.witness.replay(lists).holds
    mended = Interface(lambda: deque(maxlen=2), {"append": [numbers], "pop": []}, ["__len__"])
    assert verdict.witness.replay(mended).holds


def test_a_pass_gives_its_bounds():
    (verdict,) = QUICK.check(lists, survives(copy.deepcopy)).values()
    pattern = r"no difference within these bounds: 10 scripts of up to (\d+) operations"
    assert 0 < int(re.match(pattern, verdict.summary.explanation)[1]) <= 20


def test_levels_on_objects_leave_them_unchanged():
    queues = Interface(deque, {"append": [numbers]}, ["__len__", "popleft"])
    first, second = deque([1, 2, 3]), deque([1, 2, 4])
    assert queues.identical(first, first.copy())
    assert queues.identical(first, second).explanation == "at [2]: 3 vs 4"
    assert queues.attribute_equivalent(first, second)
    found = queues.observationally_equivalent(first, second)
    assert found.explanation.startswith("after popleft(), popleft(): popleft() gives 3")
    assert (first, second) == (deque([1, 2, 3]), deque([1, 2, 4]))


def test_a_long_distinguishing_sequence_is_found_and_shrunk():
    queues = Interface(deque, {"append": [numbers]}, ["__len__"])
    found = queues.observationally_equivalent(deque(), deque(maxlen=20))
    assert found.explanation.count("append(") == 21


def test_inference_names_what_it_left_out():
    class Tally:
        total: int = 0

        def add(self, amount: int) -> None:
            self.total += amount

        def merge(self, other): ...

        @property
        def is_zero(self) -> bool:
            return not self.total

    tallies = Interface(Tally, max_steps=10)
    assert repr(tallies) == "Interface(Tally, operations=['add'], observers=['is_zero', 'total'])"
    (verdict,) = QUICK.check(tallies, survives(copy.deepcopy)).values()
    assert verdict.summary.explanation.endswith("type hints: merge.")


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: Interface([], observers=[len]), "a function that makes a new object"),
        (lambda: Interface(list, {"append": numbers}, [len]), "one strategy per argument"),
        (lambda: Interface(list, {"append": [3]}, [len]), "not a strategy"),
        (lambda: Interface(list, ["pop"], []), "no observer"),
        (lambda: Interface(list, [], [len], max_steps=10**9), "a whole number from 1 to"),
        (lambda: Interface(list, [], [len], by={"size": morph.equal()}), "names 'size'"),
        (lambda: Interface(lambda size: []), "needs the argument size"),
        (lambda: QUICK.check(Interface(list, [], ["lenght"]), matches(list)), "'lenght'"),
        (lambda: QUICK.check(Interface(list, ["append"], [len]), matches(list)), "'append'"),
        (lambda: QUICK.check(Interface(lambda: None, [], [len]), matches(list)), "returned None"),
        (lambda: QUICK.check(len, survives(list), obj=st.text()), "needs an objects.Interface"),
        (lambda: matches([]), "the reference"),
        (
            lambda: equivalent(lambda it, x: it, lambda it: it, name="law"),
            "'x', which is not drawn",
        ),
        (lambda: lists.script(lambda it: it.pop() and it.pop()), "cannot be recorded"),
        (lambda: lists.script(lambda it: it.pop), "does not call it"),
        (lambda: lists.identical(lists.script(lambda it: it.psuh(1)), []), "cannot be called"),
    ],
)
def test_misuse(misuse, message):
    with pytest.raises(morph.UsageError, match=message):
        misuse()

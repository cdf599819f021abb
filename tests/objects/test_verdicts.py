"""No alarm on correct classes of many kinds, and a violation on faulty ones."""

import copy
import dataclasses
import itertools
import pickle
from collections import Counter, OrderedDict, deque
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import strategies as st
from pyrsistent import pdeque, plist, pmap, pset, pvector

import morph
from morph import comparators
from morph.objects import Interface, distinct, survives
from morph.relations import matches
from morph.scripts import equivalent

numbers = st.integers(-50, 50)
QUICK = morph.Engine(seed=0, max_examples=15, shrink_calls=0)
FINDS = morph.Engine(seed=0, shrink_calls=0)


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def status(interface, relation, engine=FINDS):
    (verdict,) = engine.check(interface, relation).values()
    return verdict.status


class Bag:
    """It has the default repr and hash, a fluent operation, and the order of a set."""

    def __init__(self):
        self.items = set()
        self.key = lambda: 1 / 0

    def add(self, item):
        self.items.add(item)
        return self

    def discard(self, item):
        self.items.discard(item)

    def listed(self):
        return list(self.items)

    def forever(self):
        return itertools.repeat(len(self.items))


class Items(list):
    pass


BAG = {"add": [numbers], "discard": [numbers]}
LIST = {"append": [st.lists(numbers, max_size=2)], "pop": [], "copy": [], "__add__": [st.just([1])]}
CORRECT = {
    "set": (set, {**BAG, "pop": []}, ["__iter__", "__repr__"], survives(pickled)),
    "bag": (Bag, BAG, ["listed", "__repr__", "__hash__", "key"], survives(copy.deepcopy)),
    "endless iterator": (Bag, {}, ["forever"], survives(copy.deepcopy)),
    "shallow copy": (Bag, BAG, ["listed"], survives(copy.copy)),
    "wrapped shallow copy": (Bag, BAG, ["listed"], survives(lambda it: copy.copy(it))),
    "subclass of the reference": (Items, LIST, ["__iter__", "copy"], matches(list)),
    "superclass of the reference": (list, LIST, ["__iter__", "copy"], matches(Items)),
    "nan": (
        list,
        {"append": [st.just(float("nan"))]},
        {"count": [st.just(float("nan"))], "__iter__": []},
        survives(pickled),
    ),
    "pmap": (pmap, {"set": [numbers] * 2, "discard": [numbers]}, ["items"], survives(pickled)),
    "plist": (plist, {"cons": [numbers], "rest": []}, ["first", list], survives(pickled)),
    "persistent and mutable": (pvector, {"append": [numbers]}, [list], matches(list)),
    "mutable and persistent": (deque, {"append": [numbers]}, [list], matches(pdeque)),
    "counter": (Counter, {"update": [st.text("ab")]}, ["most_common"], survives(Counter.copy)),
    "views": (dict, {"setdefault": [numbers]}, ["keys", "values"], matches(OrderedDict)),
    "squaring": (
        st.fractions(-3, 3, max_denominator=5),
        {"__pow__": [st.just(2)], "__add__": [numbers]},
        ["__neg__", "denominator", "__hash__"],
        survives(pickled),
    ),
    "hash of a nan": (st.builds(Decimal, st.just("NaN")), {}, ["__hash__"], survives(pickled)),
    "lists of lists": (st.just([[1], [2]]), ["pop"], [len], matches(lambda it: deque(it))),
    "shared start": (st.just([1, 2]), {"pop": []}, [list], matches(lambda start: deque(start))),
}


@pytest.mark.parametrize("name", CORRECT)
def test_no_false_alarm(name):
    start, operations, observers, relation = CORRECT[name]
    QUICK.check(Interface(start, operations, observers, max_steps=40), relation).raise_if_failed()


@dataclasses.dataclass
class Span:
    days: int
    weeks: int

    def __deepcopy__(self, memo):
        return Span(self.days, 0)


@pytest.mark.parametrize("start", [st.builds(Span), st.just(Span(1, 2)), Span])
def test_a_faulty_deepcopy_does_not_spoil_the_starting_object(start):
    assert status(Interface(start), survives(copy.deepcopy)) == "violated"


class SharesOnCopy(Bag):
    def __copy__(self):
        twin = SharesOnCopy()
        twin.items = self.items
        return twin


class SharedArray:
    """Each copy has its own length, so only different appends to both show the sharing."""

    def __init__(self):
        self.array, self.length = {}, 0

    def append(self, item):
        self.array[self.length] = item
        self.length += 1

    def __iter__(self):
        return (self.array[at] for at in range(self.length))


def test_aliasing():
    bags = Interface(SharesOnCopy, BAG, ["listed"], max_steps=30)
    assert status(bags, survives(copy.copy)) == "violated"
    assert status(bags, survives(copy.copy, independent=False), QUICK) == "held"
    arrays = Interface(SharedArray, {"append": [numbers]}, [list])
    assert status(arrays, survives(copy.copy, independent=True)) == "violated"


@pytest.mark.parametrize(
    "clone",
    [
        lambda old: deque(old),  # its bound is lost, which shows only once it is full
        lambda old: deque([old.popleft() for _ in range(len(old))], 20),
        lambda old: 1 / 0,
        lambda old: None,
    ],
)
def test_faulty_clones(clone):
    queues = Interface(lambda: deque(maxlen=20), {"append": [numbers], "clear": []}, ["__len__"])
    assert status(queues, survives(clone)) == "violated"


def test_order_counts_unless_a_comparator_says_otherwise():
    class Ordered(dict):
        add = dict.setdefault

        def listed(self):
            return list(self)

    class Scrambled(Bag):
        def add(self, item):
            self.items.add(item)

    parts = Scrambled, {"add": [numbers]}, ["listed"]
    assert status(Interface(*parts), matches(Ordered)) == "violated"
    loose = Interface(*parts, by={"listed": comparators.unordered()}, max_steps=20)
    assert status(loose, matches(Ordered), QUICK) == "held"


def test_a_clone_of_another_class_shows_in_its_repr():
    class Named(OrderedDict):
        pass

    assert status(Interface(Named, [], ["__repr__"]), survives(OrderedDict)) == "violated"
    assert status(Interface(Named, [], ["__repr__"]), matches(OrderedDict), QUICK) == "held"


def test_a_fluent_class_matches_a_persistent_one():
    observers = [lambda it: sorted(getattr(it, "items", it))]
    bags = Interface(Bag, {"add": [numbers]}, observers, max_steps=30)
    assert status(bags, matches(pset), QUICK) == "held"


def test_exceptions_are_compared_by_type():
    assert status(Interface(st.builds(list), ["pop"], [len]), matches(deque), QUICK) == "held"
    assert status(Interface(list, ["pop"], [len]), matches(set)) == "violated"


def test_a_nondeterministic_class_is_named_as_such():
    ticks = itertools.count()
    clocks = Interface(list, {"append": [numbers]}, [lambda it: next(ticks)], max_steps=10)
    (verdict,) = QUICK.check(clocks, survives(copy.copy)).values()
    assert verdict.status == "vacuous"
    assert "nondeterministic" in verdict.summary.explanation


@pytest.mark.parametrize(
    ("strategy", "is_allowed"),
    [
        (st.integers(3, 20), lambda x: type(x) is int and 3 <= x <= 20),
        (st.integers(0, 20).map(lambda x: 2 * x), lambda x: x % 2 == 0),
        (st.integers(0, 20).filter(lambda x: x != 2), lambda x: x != 2),
        (st.sampled_from([1, 5]), lambda x: x in (1, 5)),
        (st.floats(0, 9, exclude_min=True), lambda x: type(x) is float and x > 0),
        (st.text("ab", max_size=2), lambda x: x in ("", "a", "b", "aa", "ab", "ba", "bb")),
    ],
)
def test_arguments_stay_within_their_strategy(strategy, is_allowed):
    passed = []
    operations = {lambda it, x: passed.append(x): [strategy], "append": [numbers]}
    interface = Interface(list, operations, [len, bool, repr, list], max_steps=40)
    assert status(interface, matches(list), QUICK) == "held"
    assert passed and all(map(is_allowed, passed))


def test_laws():
    lists = Interface(list, {"append": [numbers], "pop": []}, [list], max_steps=20)
    put_back = equivalent(lambda it: it.append(it.pop()), lambda it: it, name="put back", when=bool)
    assert status(lists, put_back, QUICK) == "held"
    assert status(lists, put_back.but(when=None)) == "violated"
    assert status(lists, put_back.but(when=lambda it: False), QUICK) == "vacuous"
    assert status(lists, equivalent(lambda it: it, lambda it: it, name="same"), QUICK) == "vacuous"
    pops = distinct("pops", lambda it: it.pop(), lambda it: it, when=bool)
    assert status(lists, pops, QUICK) == "held"
    assert status(lists, pops.but(when=None)) == "violated"


def test_a_worker_runs_scripts():
    fractions = Interface(st.fractions(), {"__add__": [numbers | st.none()]}, ["numerator"])
    engine = morph.Engine(seed=0, max_examples=10, workers=1, shrink_calls=0)
    report = engine.check(fractions, survives(pickled), survives(lambda x: Fraction(x) + 1))
    assert [verdict.status for verdict in report.values()] == ["held", "violated"]


def test_a_law_is_vacuous_if_the_only_operation_that_adds_data_always_raises():
    def put(it, x):
        it.apend(x)

    def check(**operations):
        operations |= {"reverse": [], "clear": []}
        interface = Interface(
            list, operations={put: [st.integers()], **operations}, observers=["__iter__"]
        )
        law = morph.scripts.idempotent(lambda it: it.clear(), name="clear")
        return morph.Engine(max_examples=20, seed=0).check(interface, law)["clear"]

    assert check().status == "vacuous" and "apend" in check().summary.explanation
    working = check(append=[st.integers()])
    assert working.ok and "Every call of put raised AttributeError" in working.remarks[0]

"""What an observation keeps apart, what it leaves out, and how noise is masked."""

import collections
import datetime
import enum
import itertools
import json
from collections.abc import Mapping

import pytest

from morph._probe.comparing import differences, masked
from morph._probe.observing import WILDCARD, Observer


def seen(value, **options):
    observer = Observer([__name__.partition(".")[0]], **options)
    return json.loads(json.dumps(observer.observe(value)))


def places(first, second):
    return [found.expression("x") for found in differences(seen(first), seen(second))]


class Box:
    def __init__(self, width, secret=0):
        self.width, self._secret = width, secret

    @property
    def area(self):
        return self.width * self._secret


class Bag(Mapping):
    def __init__(self, **items):
        self._items = items

    def __getitem__(self, key):
        return self._items[key]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)

    def __repr__(self):
        return repr(self._items)


Level = enum.Enum("Level", "LOW HIGH")
NOON = datetime.datetime(2020, 1, 1, 12)


@pytest.mark.parametrize(
    ("first", "second", "where"),
    [
        ([1], (1,), ["x"]),
        (True, 1, ["x"]),
        (1, 1.0, ["x"]),
        (0.0, -0.0, ["x"]),
        (NOON, NOON.replace(fold=1), ["x"]),
        ({"a": [1, 2]}, {"a": [1, 3]}, ["x['a'][1]"]),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, ["x"]),
        ({1, 2}, {1, 3}, ["x"]),
        (Box(2, secret=1), Box(2, secret=3), ["x.area"]),
        (Level.LOW, Level.HIGH, ["x.name", "x.value"]),
        (Bag(a=1), Bag(a=2), ["[(key, x[key]) for key in sorted(x, key=repr)][0][1]"]),
        (
            {Level.LOW: 1},
            {Level.LOW: 2},
            ["{key.name: item for key, item in x.items()}['LOW']", "repr(x)"],
        ),
        (10**5000, 10**5000 + 1, ["x"]),
    ],
    ids=itertools.count(),
)
def test_values_that_users_can_tell_apart_differ(first, second, where):
    assert places(first, second) == where


def test_an_iterator_is_read_and_an_endless_one_only_in_part():
    assert places(iter([1, 2]), (number for number in [1, 2])) == []
    assert places(itertools.count(), itertools.count(0, 2))[0].endswith("120))[1]")


def test_what_is_no_behaviour_is_left_out():
    private, renamed = (collections.namedtuple(name, "size") for name in ("_Old", "_New"))
    assert places(private(1), renamed(1)) == []
    assert places(Box(0, secret=1), Box(0, secret=2)) == []
    assert places(Bag(a=1, b=2), Bag(b=2, a=1)) == []
    assert places(repr(object()), repr(object())) == []
    assert places(float("nan"), float("nan")) == []
    assert seen("/old/a.txt", incidental=["/old"]) == seen("/new/a.txt", incidental=["/new"])


def test_a_property_that_raises_is_seen_as_its_exception():
    [difference] = differences(seen(Box(2)), seen(Box(2, secret=None)))
    assert difference.second["raised"]["code"] == "TypeError"
    assert not difference.second["raised"]["is_meant"]


def test_a_cycle_ends_and_a_huge_value_says_that_it_was_cut():
    cycle = []
    cycle.append(cycle)
    assert seen(cycle)["parts"]
    assert seen(list(range(10**5)))["is_cut"]
    assert places(list(range(10**5)), list(range(10**5 + 1))) == ["len(x)"]


def test_noise_is_masked_and_the_rest_is_still_compared():
    def order(number, time, total, tags):
        return seen({"id": number, "note": f"at {time}, total {total}", "tags": tags})

    steady = masked(order(1, 10.5, 5, ["a", "b"]), order(2, 11.25, 5, ["b", "a"]))
    assert steady["parts"]["\0['note']"]["text"] == f"at {WILDCARD}, total 5"
    assert not list(differences(steady, order(3, 12.0, 5, ["b", "a"])))
    changed = differences(steady, order(3, 12.0, 6, ["a", "c"]))
    assert [found.expression("x") for found in changed] == ["x['note']", "x['tags']"]

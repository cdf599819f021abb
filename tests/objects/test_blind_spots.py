"""A check of a class that could not see a fault says so."""

import dataclasses

import pytest
from hypothesis import strategies as st

import morph
from morph import objects, relations, scripts

engine = morph.Engine(seed=1, max_examples=10, shrink_calls=0)
numbers = st.integers(0, 5)


class Opaque:
    def __init__(self, count):
        self._count = count


class WithProperty(Opaque):
    unit = "items"

    @property
    def count(self):
        return self._count


@dataclasses.dataclass
class WithPrivateField:
    _count: int
    unit: str = "items"


class Bag:
    """`add` is not idempotent."""

    def __init__(self):
        self._items = []

    def add(self, item):
        if item < 0:
            raise ValueError("negative")
        self._items.append(item)

    async def add_later(self, item):
        self.add(item)

    def size(self):
        return len(self._items)

    def is_empty(self):
        return not self._items

    def forgets_to_return(self):
        self.size()


def verdict(relation, observers=("size",), operations=("add",), **sources):
    operations = {name: [numbers] for name in operations}
    face = objects.Interface(Bag, operations, list(observers), max_steps=4)
    (found,) = engine.check(face, relation, **sources).values()
    return found


@pytest.mark.parametrize(
    ("view", "reason"),
    [
        (lambda bag: bag.typo, "raised AttributeError"),
        (lambda bag: bag, "a Bag with no =="),
        (lambda bag: bag.size, "a function"),
        (Bag.forgets_to_return, "gave None"),
    ],
)
def test_a_view_that_shows_nothing_is_vacuous(view, reason):
    for relation in scripts.idempotent("add", view=view), relations.matches(Bag, view=view):
        found = verdict(relation)
        assert found.status == "vacuous" and reason in found.summary.explanation


def test_a_view_that_never_varies_is_remarked_on():
    found = verdict(scripts.idempotent("add", view=lambda bag: 0))
    assert found.remarks == ("No operation ever changed what the object shows.",)


@pytest.mark.parametrize("kind", [WithProperty, WithPrivateField])
def test_a_result_is_read_through_its_properties_and_compared_fields(kind):
    found = verdict(scripts.idempotent("add"), [lambda bag: kind(bag.size())])
    assert found.status == "violated"


def test_a_result_that_cannot_be_read_is_never_passed_over():
    law = scripts.idempotent("add")
    assert verdict(law, [lambda bag: Opaque(bag.size())]).status == "vacuous"
    (remark,) = verdict(law, ["is_empty", lambda bag: [Opaque(bag.size())]]).remarks
    assert "contents were not compared" in remark


def test_an_async_method_that_never_ran_is_vacuous():
    found = verdict(scripts.idempotent("add_later"), operations=["add", "add_later"])
    assert found.status == "vacuous" and "events.asyncio" in found.summary.explanation


@pytest.mark.parametrize("script", [lambda it: it.add(1) | it.add(2), lambda it: it.size() | it])
def test_a_script_that_looks_at_nothing_after_the_law_is_vacuous(script):
    assert verdict(scripts.idempotent("add"), script=morph.each([script])).status == "vacuous"


@pytest.mark.parametrize("view", [None, Bag.size])
def test_a_law_whose_own_call_always_raised_says_so(view):
    found = verdict(scripts.idempotent(lambda it: it.add(-1), view=view))
    assert found.remarks == ("In the law's own steps, add always raised ValueError: negative",)


def test_a_law_says_that_only_one_way_raised():
    sets = objects.Interface(set, {"add": [numbers], "remove": [numbers]}, [sorted], max_steps=8)
    law = scripts.idempotent("remove", view=sorted)
    (remark,) = morph.Engine(seed=1, max_examples=30).check(sets, law)[law.name].remarks
    assert remark.startswith("remove twice raised KeyError where the other way did not")


def test_a_comparator_that_answers_nothing_breaks_the_relation():
    assert verdict(scripts.idempotent("add", by=lambda one, other: None)).status == "broken"

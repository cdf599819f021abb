"""Scripts and sequences that users write, and regression tests written for them."""

import copy
from collections import deque

import pytest
from hypothesis import strategies as st

import morph
from morph.objects import Interface, distinct, survives
from morph.relations import matches
from morph.scripts import equivalent

ENGINE = morph.Engine(seed=0, max_examples=30)
digits = st.integers(0, 9)
OPERATIONS = {"append": [digits], "pop": []}
lists = Interface(list, OPERATIONS, ["__iter__"], max_steps=8)


class Faulty(list):
    def __deepcopy__(self, memo):
        return Faulty(self[:1])

    def pop(self):
        return super().pop(0) if len(self) > 1 else None


@pytest.mark.parametrize(
    "relation",
    [
        survives(copy.deepcopy, independent=False),
        matches(list),
        equivalent(
            lambda it, x: it.append(x).pop(), lambda it: it, name="undo", draw={"x": digits}
        ),
        distinct("pops", lambda it: it.pop(), lambda it: it, when=len),
    ],
    ids=lambda relation: relation.name,
)
def test_a_regression_test_is_public_and_tells_the_fault_from_the_mend(relation):
    subject = Interface(Faulty, OPERATIONS, ["__iter__"], max_steps=8)
    # Each trial of `distinct` is a long search, so that one gets its script.
    given = (
        {"script": morph.each([lambda it: it.append(1) | it])} if relation.name == "pops" else {}
    )
    code = ENGINE.check(subject, relation, **given)[relation.name].witness.as_test()
    assert "morph.objects._" not in code and ".script(lambda it: it" in code
    names = {}
    exec(code, names)
    (test,) = [item for name, item in names.items() if name.startswith("test_")]
    with pytest.raises(morph.Violation, match="violated"):
        test()
    names["Faulty"] = deque
    test()


def test_calls_on_a_twin_are_written_down():
    relation = survives(lambda it: it)
    code = ENGINE.check(lists, relation)[relation.name].witness.as_test()
    assert "scripts.step('twin." in code and "morph.objects._" not in code
    assert code.startswith("import")  # no comment says that it failed otherwise than its trial


def test_a_drawn_start_is_written_down():
    subject = Interface(st.just([1, 2]), ["pop"], ["__len__"], max_steps=3)
    relation = matches(lambda start: Faulty(start))
    assert ", [1, 2])])" in ENGINE.check(subject, relation)[relation.name].witness.as_test()


def test_the_outcomes_of_a_written_script_are_compared():
    script = morph.each([lists.script(lambda it: it.append(1).append(2).__len__())])
    assert ENGINE.check(lists, matches(deque), script=script).ok
    (verdict,) = ENGINE.check(lists, matches(lambda: deque(maxlen=1)), script=script).values()
    assert verdict.status == "violated"


def test_a_mark_stands_where_it_is_written():
    script = lists.script(lambda it: it | it.append(1).pop() | it.__len__() | it)
    assert repr(script) == "<|; append(1); pop(); |; __len__(); |>"


@pytest.mark.parametrize(
    "relation",
    [survives(copy.deepcopy), equivalent(lambda it: it.pop(), lambda it: it, name="law")],
)
def test_a_script_without_a_mark_is_told_so(relation):
    report = ENGINE.check(lists, relation, script=morph.each([lists.script(lambda it: it.pop())]))
    assert report[relation.name].status == "vacuous" and "has no |" in repr(report)


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        (lambda it: it.append(), "every call of 'append' failed"),
        (lambda it: it.append(digits).pop(), "passes the strategy"),
        (lambda it: it.append(1) | it.pop(), "only Interface.script"),
    ],
)
def test_a_miswritten_law_does_not_pass(sequence, message):
    with pytest.raises(morph.UsageError, match=message):
        ENGINE.check(lists, equivalent(sequence, lambda it: it, name="law"))


def test_operations_that_all_raise_check_nothing_unless_starts_are_drawn():
    def status(start):
        interface = Interface(start, {"extend": [digits]}, ["__iter__"], max_steps=5)
        return ENGINE.check(interface, survives(copy.deepcopy))["survives(deepcopy)"].status

    assert status(list) == "vacuous"
    assert status(st.lists(digits)) == "held"

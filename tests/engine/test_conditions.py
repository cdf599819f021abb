"""When and where: conditions on inputs, and branches of a call."""

import inspect
import sys
from random import Random

import pytest

from morph._engine.conditions import find_condition
from morph._engine.coverage import Tracer, home_of, suspects
from morph._values.features import features_of


def condition(fails):
    random, outcomes = Random(0), {True: [], False: []}
    for _ in range(400):
        inputs = {
            "xs": [random.randint(-9, 9) for _ in range(random.randint(0, 8))],
            "order": {"amount": random.randint(0, 400)},
            "mode": random.choice([None, "balanced", "a b"]),
        }
        outcomes[bool(fails(random, **inputs))].append(features_of(inputs))
    found = find_condition(outcomes[True], outcomes[False])
    return found and str(found)


@pytest.mark.parametrize(
    ("fails", "phrase"),
    [
        (lambda r, xs, **_: len(xs) % 2 == 0 and r.random() < 0.9, "len(xs) is even"),
        (lambda r, xs, **_: len(set(xs)) < len(xs), "xs has ties"),
        (lambda r, xs, **_: xs and max(xs) < 0, "max(xs) < 0"),
        (lambda r, order, **_: order["amount"] > 250, "order['amount'] > 250"),
        (lambda r, mode, **_: mode == "balanced", "mode is 'balanced'"),
        (lambda r, xs, mode, **_: len(xs) > 5 and mode is None, "len(xs) > 5 and mode is None"),
        (lambda r, **_: r.random() < 0.3, None),
        (lambda r, **_: r.random() < 0.9, None),
    ],
)
def test_the_plainest_condition_is_found(fails, phrase):
    assert condition(fails) == phrase


def sign(x):
    if x < 0:
        return -1
    return 1


def test_the_line_that_only_failures_reach_is_the_first_suspect():
    tracer, before, reached = Tracer(home_of(sign)), sys.gettrace(), {}
    for x in (-2, -1, 1):
        with tracer.tracing() as reached[x]:
            sign(x)
    assert reached[-2] == reached[-1] != reached[1] and sys.gettrace() is before
    line = inspect.getsourcelines(sign)[1] + 2
    assert suspects([reached[-1]], [reached[1]])[:2] == [(__file__, line), (__file__, line - 1)]


def test_other_files_are_not_traced():
    with Tracer(home_of(inspect)).tracing() as reached:
        sign(1)
        assert not reached
        inspect.isclass(1)
    assert {file for file, _, _ in reached} == {inspect.__file__}


def test_a_condition_is_true_of_the_witness():
    failing = [{"xs is not sorted": True}] * 50
    passing = [{"xs is sorted": True}] * 50
    assert str(find_condition(failing, passing, witness=failing[0])) == "xs is not sorted"
    assert find_condition([*failing, passing[0]], passing, witness=passing[0]) is None

import collections
import functools
import math
import operator
import threading
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import morph
from morph._code.modules import Module, check_text, holds_text
from morph._code.script import Script
from morph._code.syntax import call_text, inlined

LIMIT = 3


def run(script, code, **names):
    exec(script.preamble(), names)
    return eval(code, names)


@pytest.mark.parametrize("writer", [Script, lambda: Module({})], ids=["script", "module"])
@pytest.mark.parametrize(
    "value",
    [
        [Fraction(1, 3), {"a": (1,)}, -0.0],
        collections.deque([1], maxlen=2),
        operator.add,
        list.append,
        dict.fromkeys,
        Fraction.limit_denominator,
        {"key": (math.sin,)},
        morph.check,
    ],
    ids=repr,
)
def test_code_gives_the_value_back(writer, value):
    script = writer()
    code = script.write(value)
    assert repr(run(script, code)) == repr(value)
    assert "_operator" not in script.preamble() and "morph._" not in code


def test_a_lambda_brings_its_globals_closure_and_defaults():
    step = 5
    script = Script()
    code = script.write(functools.partial(lambda x, y=step: math.floor(x) + y + step + LIMIT, 1.5))
    assert run(script, code)() == 14


def test_two_things_of_one_name_are_not_mixed_up():
    def adder(n):
        return lambda x: x + n

    script = Script()
    assert script.code(adder(1)) == "lambda x: x + n"
    assert script.code(adder(2)) == "the_value"
    assert "n = 1" in script.preamble() and "n = 2" not in script.preamble()


def test_what_has_no_code_leaves_a_gap_and_no_imports():
    script = Script()
    assert script.code([Fraction(1, 2), threading.Lock()], "locks") == "the_locks"
    assert script.preamble().startswith("the_locks = ...  # fill in: [Fraction(1, 2), <unlocked")


def test_an_object_whose_repr_leaves_state_out_is_restored():
    class Tally:
        def __init__(self, total):
            self.total, self._calls = total, 0

        def __repr__(self):
            return f"Tally({self.total})"

        def __eq__(self, other):
            return self.total == other.total

    script, used = Script(), Tally(2)
    used._calls = 7
    assert script.instance(Tally(2)) == "Tally(2)"
    assert run(script, script.instance(used), Tally=Tally)._calls == 7


@pytest.mark.parametrize(
    ("function", "arguments", "body"),
    [
        ("lambda x: x * 2", ["a + b"], "(a + b) * 2"),
        ("lambda x: x * 2", ["f(a) + f(b)"], "(f(a) + f(b)) * 2"),
        ("lambda it: it.pop()", ["a"], "a.pop()"),
        ("lambda x: [x for x in x]", ["a"], None),
        ("lambda x: x", ["x=1"], None),
        ("sorted", ["a"], None),
    ],
)
def test_a_lambda_is_inlined_only_where_it_means_the_same(function, arguments, body):
    assert inlined(function, arguments) == body


def test_a_keyword_that_is_no_name_is_passed_all_the_same():
    assert eval(call_text("lambda **k: k", [], {"class": "1", "a": "2"})) == {"class": 1, "a": 2}


@pytest.mark.parametrize(
    "strategy",
    [
        st.lists(st.floats(0, math.inf), max_size=3).map(sorted),
        hnp.arrays(np.dtype("int16"), 4),
        morph.relations.arrays("int16", 4),
    ],
    ids=["mapped", "hypothesis arrays", "morph arrays"],
)
def test_a_strategy_is_written_as_its_call(strategy):
    script = Script()
    assert repr(run(script, script.write(strategy))) == repr(strategy)


def test_a_strategy_keeps_its_lambda():
    strategy = st.just([-1]).map(lambda xs: [abs(x) for x in xs])
    assert Script().write(strategy) == "st.just([-1]).map(lambda xs: [abs(x) for x in xs])"


def test_a_strategy_whose_lambda_reads_a_global_is_refused():
    with pytest.raises(LookupError):
        Script().write(st.integers().filter(lambda n: n % LIMIT))


def test_a_module_copies_what_it_cannot_import():
    def test_double(x):
        return x * LIMIT

    module = Module({})
    code = module.write(test_double)
    assert code == "the_test_double" and run(module, code)(2) == 6


def test_a_test_fails_on_a_gap_and_names_it():
    module = Module({})
    sources = {"obj": f"morph.each([{module.code(threading.Lock(), 'lock')}])"}
    test = module.test("test_it", check_text("morph", "id", "[]", sources))
    with pytest.raises(AssertionError, match="Fill in the_lock"):
        exec(f"{module.preamble()}\n{test}\ntest_it()", {})


def test_pinned_inputs_are_the_ones_that_run():
    module, seen = Module({}), []
    holds = holds_text("morph", "morph.relations.reverse('xs')", ["xs"])
    test = module.pinned("test_it", holds, [{"xs": "[1, 2]"}], "seen.append(xs) or sum(xs)")
    exec(f"{module.preamble()}\n{test}\ntest_it()", {"seen": seen})
    assert {tuple(xs) for xs in seen} == {(1, 2), (2, 1)}

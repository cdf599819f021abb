import datetime
import math
import os
import re
import sys
import time
from unittest import mock

import pytest
from hypothesis import Phase, example, is_hypothesis_test, seed, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase
from hypothesis.errors import Unsatisfiable

import morph

negated = morph.Relation("negated", follow=lambda source: source.but(x=-source["x"]))
holds = morph.holds(negated, x=st.integers())


def inputs_seen(*decorators):
    seen = []

    def test(x):
        seen.append(x)
        return 1

    for decorator in reversed(decorators):
        test = decorator(test)
    test()
    return seen[::2]


def test_settings_work_above_and_below():
    assert len(inputs_seen(settings(max_examples=7), holds)) == 7
    assert len(inputs_seen(holds, settings(max_examples=7))) == 7


def test_seed_works_above_and_below():
    assert inputs_seen(seed(1), holds) == inputs_seen(holds, seed(1)) != inputs_seen(seed(2), holds)


def test_a_mock_is_passed_from_above_and_refused_from_below():
    def test(getlogin, x):
        return os.getlogin() is getlogin.return_value or x

    patch = mock.patch("os.getlogin")
    patch(holds(test))()
    with pytest.raises(morph.UsageError, match="above @holds"):
        holds(patch(test))


def test_examples_pin_sources_and_run_first():
    assert inputs_seen(example(x=123), holds, example(456))[:2] == [123, 456]
    assert inputs_seen(settings(phases=[Phase.explicit]), example(5), holds) == [5]


def test_the_deadline_is_off_unless_asked_for():
    def slow(x):
        time.sleep(0.21)
        return 1

    once = morph.holds(negated, x=morph.each([1]))
    settings(settings.get_profile("default"), database=None)(once(slow))()
    with pytest.raises(morph.Violation, match=r"timed out after 0\.2 s"):
        settings(deadline=datetime.timedelta(milliseconds=200))(once(slow))()


class TestSavedFailures:
    @pytest.fixture(autouse=True)
    def database(self):
        settings.register_profile(
            "saving", settings.get_profile("default"), database=InMemoryExampleDatabase()
        )
        settings.load_profile("saving")
        yield
        settings.load_profile("suite")

    @staticmethod
    def factory(limit, calls):
        def subject(x):
            calls.append(x)
            return x > limit

        return subject

    def test_a_failure_is_replayed_first_whatever_runs_beside_it(self):
        shifted = morph.Relation(
            "shifted", draw={"k": st.integers(1, 9)}, follow=lambda run, k: run.but(x=run["x"] + k)
        )
        source = st.integers(0, 1000)
        morph.check(self.factory(500, []), shifted, negated, x=source)
        assert morph.check(self.factory(5000, []), negated, x=source).ok
        calls = []
        assert morph.check(self.factory(500, calls), negated, x=source)["negated"].trials == 1
        assert calls[0] == 501

    def test_a_failure_in_a_data_set_is_replayed_with_its_parameters(self):
        shifted = morph.Relation(
            "shifted",
            draw={"k": st.integers(1, 10**6)},
            follow=lambda run, k: run.but(x=run["x"] + k),
        )
        source = morph.each([0])
        morph.check(self.factory(777, []), shifted, x=source)
        calls = []
        morph.check(self.factory(777, calls), shifted, x=source)
        assert calls[:2] == [0, 778]

    def test_closures_of_one_factory_keep_their_failures_apart(self):
        source = st.integers(0, 1000)
        morph.check(self.factory(500, []), negated, x=source)
        calls = []
        morph.check(self.factory(700, calls), negated, x=source)
        assert calls[0] == 0

    def test_a_function_that_encloses_itself_has_a_name(self):
        def depth(x):
            return 0 if x <= 0 else 1 + depth(x - 1)

        assert not morph.check(depth, negated, x=st.integers(0, 9)).ok

    def test_a_failure_is_saved_at_ctrl_c(self):
        failed, calls = [], []

        def subject(x):
            calls.append(x)
            if failed and failed[0] in calls[:-2]:
                raise KeyboardInterrupt
            if x > 500 and not failed:
                failed.append(x)
            return x > 500

        for _ in range(2):
            calls.clear()
            with pytest.raises(KeyboardInterrupt):
                morph.check(subject, negated, x=st.integers(0, 1000))
        assert calls[0] == failed[0]

    def test_a_seeded_run_ignores_saved_failures(self):
        morph.check(self.factory(500, []), negated, x=st.integers(0, 1000))
        calls = []
        morph.Engine(seed=1).check(self.factory(500, calls), negated, x=st.integers(0, 1000))
        assert calls[0] == 0


class TestAsGiven:
    def test_it_is_a_plain_hypothesis_test(self):
        test = morph.as_given(negated, x=st.integers())(lambda x: abs(x))
        assert is_hypothesis_test(test) and test.hypothesis.fuzz_one_input
        test()

    def test_it_shrinks_a_violation(self):
        @morph.as_given(negated, x=st.integers())
        def test(x):
            return x

        with pytest.raises(morph.Violation, match="x = 1\n"):
            test()

    def test_it_tells_small_quantities_from_rounding(self):
        energy = morph.as_given(negated, x=st.floats(1, 9))
        energy(lambda x: x * x * 1.602e-19)()
        with pytest.raises(morph.Violation):
            settings(phases=[Phase.generate])(energy(lambda x: (x + 10) * 1.602e-19))()
        turned = morph.Relation("turned", follow=lambda run: run.but(x=run["x"] + math.tau))
        sine = morph.as_given(turned, x=st.floats(-3, 3))(lambda x: math.sin(x))
        example(x=1.1e-20)(sine)()

    def test_it_does_not_pass_on_nothing(self):
        with pytest.raises(Unsatisfiable):
            morph.as_given(negated, x=st.integers(0, 9))(lambda x: None)()


SUITE = """
import threading, unittest
import pytest, morph
from hypothesis import settings, strategies as st

negated = morph.Relation("negated", follow=lambda source: source.but(x=-source["x"]))
holds = morph.holds(negated, x=st.integers())

@pytest.fixture
def lock():
    return threading.Lock()

@settings(max_examples=10)
@holds
def test_fixtures(lock, x, tmp_path):
    with lock:
        return abs(x)

@pytest.mark.parametrize("power", [2, 3])
@holds
def test_parametrized(x, power):
    return x**power

@holds
async def test_async(x):
    return abs(x)

@holds
def test_skipped(x):
    pytest.skip("not here")

@morph.as_given(negated, x=st.integers())
def test_plain(x):
    return abs(x)

class TestClass:
    @holds
    def test_method(self, x, lock):
        return abs(x)

class Case(unittest.TestCase):
    @holds
    def test_good(self, x):
        return abs(x)

    @holds
    def test_bad(self, x):
        return x
"""


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_under_pytest(pytester, flags):
    pytester.makepyfile(SUITE)
    result = pytester.runpytest_subprocess(
        "--hypothesis-seed=5", "--hypothesis-profile=default", *flags
    )
    result.assert_outcomes(passed=6, failed=2, skipped=1)
    shown = result.stdout.str()
    assert "@seed(5)" in shown and "_engine" not in shown and "hypothesis/" not in shown
    assert "unittest/case.py" not in shown and re.search(r"\.py:\d+: Violation", shown)


def test_under_unittest(pytester):
    pytester.makepyfile(test_suite=SUITE)
    shown = pytester.run(sys.executable, "-m", "unittest", "test_suite.Case").stderr.str()
    assert "failures=1" in shown and "violated  negated" in shown and "_engine" not in shown

"""What a verdict says about a pass that should be doubted, and that no finding is lost."""

import itertools
import math
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import morph
from morph.extend import Policy, Skip

ENGINE = morph.Engine(seed=0, max_examples=30, shrink_calls=50)
LISTS = st.lists(st.integers(-9, 9), min_size=2, max_size=5)
BACKWARDS = morph.Relation("backwards", follow=lambda run: run.but(xs=run["xs"][::-1]))
AGAIN = morph.Relation("again", follow=lambda run: run.but(), repeats=True)


def verdict_of(subject, relation=BACKWARDS, xs=LISTS):
    return ENGINE.check(subject, relation, xs=xs)[relation.name]


def first(xs):
    return xs[0]


def test_an_ordinary_pass_has_no_remark_though_some_sources_do_not_suit():
    def follow(run):
        if len(run["xs"]) == 2:
            raise Skip("too short")
        return run.but(xs=run["xs"][::-1])

    xs = morph.each([[1, 2], [1, 2, 3], [2, 3, 4], [3, 4, 5]])
    verdict = verdict_of(lambda xs: sum(xs), BACKWARDS.but(follow=follow), xs)
    assert (verdict.ok, verdict.skipped, verdict.remarks) == (True, 1, ())


def test_a_pass_says_why_trials_were_skipped():
    relation = BACKWARDS.but(when=lambda run: run["xs"][0] != 3)
    verdict = verdict_of(lambda xs: sum(xs), relation, morph.each([[1, 2], [3, 4], [5, 6]]))
    assert verdict.remarks == ("Skipped 1 of 3 trials: `when` was false (1).",)


def test_a_pass_counts_the_failures_set_aside_and_shows_the_largest():
    class Forgiving(Policy):
        def review(self, relation, trial):
            yield from ()
            raise Skip("it is Friday")

    xs = morph.each([[1.0, 1.5], [1.0, 90.0], [1.0, 2.0], [1.0, 2.0, 1.0], [1.0, 3.0, 4.0, 1.0]])
    (remark,) = verdict_of(first, BACKWARDS.but(policies=[Forgiving()]), xs).remarks[-1:]
    assert remark.startswith("Set aside 3 failed trials, because it is Friday.")
    assert "[1.0, 90.0]" in remark


def test_one_output_for_every_input_is_remarked():
    (remark,) = verdict_of(lambda xs: {"status": 404}).remarks
    assert remark == "Every input gave the same output: {'status': 404}."


def test_nan_is_remarked_only_if_the_input_had_none():
    def subject(xs):
        return {"count": len(xs), "mean": np.array([math.nan if min(xs) < 0 else sum(xs)])}

    assert "NaN or infinity in 1 trial" in str(
        verdict_of(subject, xs=morph.each([[1, 2], [-1, 2]])).remarks
    )
    assert not verdict_of(subject, xs=morph.each([[1, 2], [math.inf, 2]])).remarks


@pytest.mark.parametrize(
    "output",
    [[None], {"a": [math.nan, None]}, pd.Series([math.nan]), pd.DataFrame({"a": [math.nan]})],
)
def test_a_container_of_nothing_is_vacuous(output):
    assert verdict_of(lambda xs: output).status == "vacuous"


def test_a_failed_assertion_in_expect_is_a_violation():
    def expect(source, follow_up):
        np.testing.assert_equal(source.output, follow_up.output)
        return True

    assert verdict_of(first, BACKWARDS.but(expect=expect)).status == "violated"


@pytest.mark.parametrize("value", [[False], "no", None, 0.5, iter([False]), np.zeros(2, bool)])
def test_a_comparison_takes_only_a_truth_value(value):
    with pytest.raises(morph.UsageError, match="truth value"):
        morph.Comparison(value)


def test_a_known_failure_does_not_cover_a_misspelt_name():
    def subject(xs):
        return frist(xs)  # noqa: F821

    assert not verdict_of(subject, BACKWARDS.but(known_failure="order matters")).ok
    assert verdict_of(subject, BACKWARDS.but(known_failure="a NameError upstream")).ok


@pytest.mark.parametrize("make", [iter, lambda items: (item for item in items)])
def test_an_iterator_serves_one_check(make):
    items = make([[1, 2], [3, 3], [4, 4]])
    assert not verdict_of(first, xs=morph.each(items)).ok
    with pytest.raises(morph.UsageError, match="read before"):
        verdict_of(first, xs=morph.each(items))


@pytest.mark.parametrize("leave", [pytest.skip, pytest.xfail])
@pytest.mark.parametrize("xs", [LISTS, morph.each([[1, 2], [3, 4]] * 9)])
def test_a_later_skip_does_not_lose_a_violation(leave, xs):
    calls = itertools.count()

    def subject(xs):
        if next(calls) > 20:
            leave("not today")
        return xs[0]

    report = ENGINE.check(subject, BACKWARDS, AGAIN, xs=xs)
    assert [verdict.status for verdict in report.values()] == ["violated", "vacuous"]


def test_a_later_error_carries_what_was_found():
    def files():
        yield [1, 2]
        raise OSError("unreadable")

    with pytest.raises(OSError, match=r"(?s)morph found.*violated"):
        ENGINE.check(first, BACKWARDS, AGAIN, xs=morph.each(files()))


def test_outputs_are_not_kept():
    alive, most = weakref.WeakSet(), []

    class Output:
        def __init__(self, total):
            self.total = total

        def __deepcopy__(self, memo):
            twin = Output(self.total)
            alive.add(twin)
            return twin

    def subject(xs):
        most.append(len(alive))
        return Output(sum(xs))

    assert morph.Engine(seed=0, max_examples=100).check(subject, BACKWARDS, xs=LISTS).ok
    assert len(most) > 150 and max(most) < 60  # some wait for the garbage collector

"""How the search spends its trials, and what it counts."""

import itertools
from collections import Counter

import pytest
from hypothesis import Phase, example, settings
from hypothesis import strategies as st

import morph
from morph import Engine, Relation, check
from morph.extend import Skip, Subject

numbers = st.integers(-1000, 1000)
negated = Relation("negated", follow=lambda run: run.but(x=-run["x"]))
shifted = Relation(
    "shifted", draw={"k": st.integers(1, 10**6)}, follow=lambda run, k: run.but(x=run["x"] + k)
)


def calls_with_a_pinned_source(x, relation, **options):
    calls = []

    @settings(**options)
    @example(x=x)
    @morph.holds(relation, x=numbers)
    def test(x):
        calls.append(x)
        return 1

    test()
    return calls


def test_a_pinned_source_meets_a_tenth_of_the_draws():
    calls = calls_with_a_pinned_source(0, shifted, phases=[Phase.explicit], max_examples=50)
    assert calls[0] == 0 and len(set(calls[1:])) == 5


def test_pinned_sources_wait_for_their_phase():
    calls = calls_with_a_pinned_source(5000, negated, phases=[Phase.generate], max_examples=5)
    assert calls and 5000 not in calls


@pytest.mark.parametrize("options", [{}, {"batch": 7}])
def test_few_sources_are_drawn_for_again_only_where_that_adds_something(options):
    def subject(x):
        return [1] * len(x) if options else 1

    engine = Engine(max_examples=30, **options)
    report = engine.check(subject, negated, shifted, x=st.sampled_from([1, 2]))
    assert (report["negated"].trials, report["shifted"].trials) == (2, 30)


def test_few_sources_share_the_draws_evenly():
    seen = Counter()
    spy = shifted.but(when=lambda run, k: seen.update([run["x"]]) is None)
    Engine(max_examples=30).check(lambda x: 1, spy, x=st.sampled_from([1, 2, 3]))
    assert seen == {1: 10, 2: 10, 3: 10}


def test_more_sources_are_drawn_while_most_trials_are_skipped():
    def tried(one_in):
        turns = itertools.count()
        picky = negated.but(when=lambda run: next(turns) % one_in == 0)
        verdict = check(abs, picky, x=st.integers())["negated"]
        return verdict.trials + verdict.skipped

    assert [tried(2), tried(4), tried(50)] == [100, 200, 500]


def test_a_skip_while_drawing_is_counted_with_its_reason():
    def refuse(case):
        raise Skip("too short")

    verdict = check(abs, shifted.but(draw={"k": refuse}), x=numbers)["shifted"]
    assert verdict.status == "vacuous" and list(verdict.skips) == ["too short"]


def test_a_follow_up_that_is_one_of_its_sources_is_nothing_new():
    second = Relation("second", sources=2, follow=lambda a, b: b.but(), expect=lambda *runs: True)
    assert check(abs, second, x=numbers)["second"].status == "vacuous"


def test_an_argument_that_only_the_follow_up_has_is_a_difference():
    optional = Relation("optional", follow=lambda run: run.but(fast=True))
    assert check(lambda x, **options: x, optional, x=numbers).ok


def test_a_determinism_check_really_repeats_its_calls_while_shrinking():
    turns = itertools.count()
    again = Relation("again", follow=lambda run: run.but(), repeats=True)
    report = Engine(seed=0).check(lambda x: x > 40 and next(turns), again, x=numbers)
    assert report["again"].witness.runs[0]["x"] == 41


def test_a_subjects_own_simpler_cases_are_tried_on_the_first_source():
    class Halving(Subject):
        shrinks_itself = True

        def __call__(self, x):
            return x

        def simpler(self, run):
            return [run.but(x=run["x"] // 2)] if run["x"] > 1 else []

    subject = Halving()
    pair = Relation("pair", sources=2, follow=lambda a, b: a.but(x=-1))
    runs = check(subject, pair, x=st.integers(500, 1000))["pair"].witness.runs
    assert [run["x"] for run in runs] == [1, 500, -1]


@pytest.mark.parametrize("items, trials", [(4, 20), (20, 20), (50, 50)])
def test_a_data_set_shares_the_draws_and_each_item_gets_one(items, trials):
    report = Engine(max_examples=20).check(lambda x: 1, shifted, x=morph.each(range(items)))
    assert report["shifted"].trials == trials

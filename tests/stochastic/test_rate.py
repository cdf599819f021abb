import pytest
from hypothesis import strategies as st
from scipy import stats

import morph
from morph.stochastic import tolerate

NEGATE = morph.Relation("negate", follow=lambda source: source.but(x=-source["x"]))


def verdict(wrong, count=200, relation=NEGATE, **options):
    def subject(x):
        return x if abs(x) <= wrong else 0

    items = morph.each(range(1, count + 1))
    return morph.check(subject, tolerate(relation, rate=0.02, **options), x=items)["negate"]


def test_the_rate_decides_and_comes_with_the_exact_interval():
    assert verdict(4).status == "held"
    found = verdict(5)
    assert (found.status, found.trials, found.summary.rate) == ("violated", 200, 0.025)
    assert found.summary.interval == pytest.approx(tuple(stats.binomtest(5, 200).proportion_ci()))
    assert "5 of 200 trials violated: 2.5% (95% confidence interval" in found.summary.explanation
    assert not found.witness.holds


def test_a_bound_of_the_interval_may_decide():
    assert [verdict(n, bound="lower").status for n in (5, 20)] == ["held", "violated"]
    assert [verdict(n, bound="upper").status for n in (0, 2, 5)] == ["held", "vacuous", "violated"]


def test_several_draws_on_one_item_do_not_narrow_the_interval():
    found = verdict(0, 10, NEGATE.but(draw={"n": st.integers()}))
    assert found.trials > 50
    assert found.summary.interval[1] == pytest.approx(stats.binomtest(0, 10).proportion_ci().high)


def test_a_crash_is_not_tolerated():
    report = morph.check(lambda x: 0 / (x + 7), tolerate(NEGATE, rate=0.5), x=morph.each(range(99)))
    assert report["negate"].status == "crashed"


@pytest.mark.parametrize("rate", [2, -0.1, "2%", True, float("nan")])
def test_a_rate_must_be_a_fraction(rate):
    with pytest.raises(morph.UsageError, match=r"0\.02 for 2%"):
        tolerate(NEGATE, rate=rate)


def test_every_failing_item_is_listed():
    relation = morph.stochastic.tolerate(morph.relations.negate("x"), rate=0.5)
    report = morph.check(lambda x: abs(x) if x % 5 else x, relation, x=morph.each(range(1, 41)))
    summary = report[relation.name].summary
    assert report.ok and summary.failing == [{"x": x} for x in range(5, 41, 5)]
    assert "failed: x=5" in summary.explanation and "3 more" in summary.explanation


def test_a_rate_that_fails_makes_no_more_calls_than_one_that_holds():
    nudged = morph.Relation("nudge", follow=lambda source: source.but(x=source["x"] + 1))
    engine = morph.Engine(seed=1, max_examples=60)
    failed, held = (
        engine.check(lambda x: x // 4, tolerate(nudged, rate=rate), x=st.integers())
        for rate in (0.01, 0.9)
    )
    assert failed["nudge"].status == "violated" and held.ok
    assert failed.calls == held.calls == 120

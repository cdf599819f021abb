"""A search for so many seconds, and the account of when and where a relation fails."""

import datetime as dt
import inspect
import time

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

import morph

NEGATED = morph.Relation("negated", follow=lambda run: run.but(x=-run["x"]))
NUMBERS = st.integers(0, 10**6)
LAST_HOURS = 99_998
FAULTY = hash((2, 29, LAST_HOURS))


def line_of(function, text):
    lines, start = inspect.getsourcelines(function)
    return __file__, start + next(at for at, line in enumerate(lines) if text in line)


def test_coverage_leads_through_nested_branches_and_the_seed_repeats_it():
    def inner(x, y, z):
        if y == 41270:  # noqa: SIM102
            if z == 733:  # noqa: SIM102
                if abs(x) == 90_001:
                    return x
        return abs(x)

    sources = {"x": NUMBERS, "y": NUMBERS, "z": NUMBERS}
    assert morph.Engine(seed=0).check(inner, NEGATED, **sources).ok
    first, second = (
        morph.Engine(seed=0, seconds=60).check(inner, NEGATED, **sources) for _ in "12"
    )
    assert not first.ok and first["negated"].trials == second["negated"].trials
    assert "morph.Engine(seed=0, seconds=60)" in " ".join(str(first).split())
    assert line_of(inner, "return x") == first["negated"].suspects[0]


def test_kept_examples_are_varied_further():
    def depth(x):
        if x[0] == 4127:  # noqa: SIM102
            if x[1] == 733:  # noqa: SIM102
                if x[2] == 9001:
                    raise OverflowError
        return sum(x)

    again = morph.Relation("again", follow=lambda run: run.but(), repeats=True)
    report = morph.Engine(seed=0, seconds=90).check(depth, again, x=morph.around([(1, 2, 3)]))
    assert report["again"].witness.runs[0]["x"] == (4127, 733, 9001)


def test_a_leap_day_meets_the_edge_of_another_argument():
    def billed(day, hours):
        return hash((day.month, day.day, hours)) == FAULTY and day.year  # no branch leads here

    same = morph.Relation("same", follow=lambda run: run.but(day=dt.date(2001, 1, 1)))
    sources = {"day": st.dates(dt.date(2000, 1, 1)), "hours": st.integers(0, 10**5)}
    report = morph.Engine(seed=0, seconds=60, max_calls=3000).check(billed, same, **sources)
    source = report["same"].witness.runs[0]
    assert (source["day"].month, source["day"].day, source["hours"]) == (2, 29, LAST_HOURS)


def test_few_values_end_the_search_early():
    report = morph.Engine(seconds=60).check(abs, NEGATED, x=st.integers(1, 3))
    assert report.ok and report["negated"].trials <= 6


def test_time_cuts_a_data_set_short_and_says_so():
    def slow(x):
        time.sleep(0.02)
        return abs(x)

    (verdict,) = (
        morph.Engine(seconds=0.1).check(slow, NEGATED, x=morph.each(range(1, 999))).values()
    )
    assert "The time was up" in verdict.remarks[0]


def test_a_later_search_starts_from_the_sources_that_were_kept():
    seen = []

    @settings(database=InMemoryExampleDatabase(), derandomize=False)
    @morph.Engine(seconds=1, max_examples=2).holds(NEGATED, x=st.integers(10**6, 10**12))
    def test(x):
        seen.append(x)
        return abs(x)

    test()
    kept = seen[4]
    seen.clear()
    test()
    assert kept in seen[:40]


def test_the_flag_gives_every_check_the_time(pytester):
    pytester.makepyfile("""
        import morph
        from hypothesis import strategies as st

        def test_it():
            even = morph.Relation("even", follow=lambda run: run.but(x=-run["x"]))
            assert morph.Engine(max_examples=5).check(abs, even, x=st.integers())["even"].trials > 5
    """)
    pytester.runpytest_subprocess("--morph-seconds=1").assert_outcomes(passed=1)


def fee(x, kind):
    if abs(x) > 250 and kind == "gift":
        return x  # the fault
    return abs(x)


@pytest.mark.parametrize("options", [{}, {"workers": 1}], ids=["here", "in a worker"])
def test_a_failure_has_a_condition_and_suspects(options, tmp_path):
    sources = {"x": st.integers(0, 1000), "kind": st.sampled_from(["gift", "loan"])}
    report = morph.Engine(seed=0, **options).check(fee, NEGATED, **sources)
    report.save(tmp_path / "report.json")
    for shown in (report, morph.Report.load(tmp_path / "report.json")):
        verdict = shown["negated"]
        assert sorted(verdict.condition.split(" and ")) == ["kind is 'gift'", "x > 250"]
        assert verdict.suspects[0] == line_of(fee, "the fault")
        for text in (str(shown), shown._repr_html_()):
            assert "It fails when" in text and "return x  # the fault" in text


def test_no_condition_is_made_up():
    def erratic(x):
        return x if hash(str(abs(x) ** 0.5)) % 3 == 0 else abs(x)

    assert morph.check(erratic, NEGATED, x=NUMBERS)["negated"].condition is None


def test_the_account_keeps_to_the_budget():
    calls = []

    def subject(x):
        calls.append(x)
        return x

    morph.Engine(seed=0, shrink_calls=30).check(subject, NEGATED, x=st.integers(1))
    assert len(calls) <= 30 + 6


@pytest.mark.parametrize(
    ("fails", "source", "parts"),
    [
        (lambda x: 100 < x < 900, st.integers(0, 1000), {"x > 100", "x < 900"}),
        (lambda x: x >= 250, st.floats(0, 1000), {"x >= 250"}),
    ],
)
def test_a_condition_has_both_its_bounds_and_the_right_sign(fails, source, parts):
    report = morph.Engine(seed=0).check(lambda x: fails(x), NEGATED, x=source)
    assert set(report["negated"].condition.split(" and ")) == parts


def crashes_at_zero(x):
    return 100 // x * 0 + (x == 4321)


def test_a_crash_of_a_source_does_not_end_a_timed_search():
    negated = morph.Relation("negated", follow=lambda run: run.but(x=-run["x"]))
    engine = morph.Engine(seconds=30, seed=0, shrink_calls=0)
    verdict = engine.check(crashes_at_zero, negated, x=st.integers())["negated"]
    assert verdict.status == "violated" and abs(verdict.witness.runs[0]["x"]) == 4321
    assert any("crashed" in one and "x=0: ZeroDivisionError" in one for one in verdict.remarks)


def test_a_crash_is_the_verdict_if_a_timed_search_finds_nothing_else():
    negated = morph.Relation("negated", follow=lambda run: run.but(x=-run["x"]))
    engine = morph.Engine(seconds=30, seed=0, shrink_calls=0)
    rare = engine.check(crashes_at_zero, negated, x=st.integers(-4000, 4000))["negated"]
    always = engine.check(lambda x: x // 0, negated, x=st.integers())["negated"]
    assert rare.status == always.status == "crashed" and always.trials < 30 < rare.trials < 1100

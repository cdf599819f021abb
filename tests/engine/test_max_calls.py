"""`Engine(max_calls=)`."""

import asyncio
import os

import pytest
from hypothesis import strategies as st

import morph
from morph import relations

LISTS = st.lists(st.floats(1, 9), min_size=3)
NEXT = morph.Relation("next", follow=lambda source: source.but(x=source["x"] + 1))


def counting(function, calls):
    def counted(xs):
        calls.append(xs)
        return function(xs)

    return counted


@pytest.mark.parametrize("most", [1, 2, 3, 5, 9, 20, 60])
def test_no_bound_is_passed_and_no_failure_passes_for_want_of_calls(most):
    calls = []
    subject = counting(lambda xs: xs[0] / 3, calls)
    source = st.lists(st.floats(1, 9), min_size=3, unique=True)
    report = morph.Engine(seed=1, max_calls=most).check(subject, relations.reverse("xs"), xs=source)
    assert report.calls == len(calls) <= most
    assert not report.ok
    assert f"max_calls={most}" in repr(report)


def test_a_pass_says_that_it_was_cut_short(tmp_path):
    report = morph.Engine(seed=1, max_calls=21).check(max, relations.reverse("xs"), xs=LISTS)
    (verdict,) = report.values()
    assert verdict.ok
    remark = f"Engine(max_calls=21) ended the search after {verdict.trials} trials."
    assert remark in verdict.remarks
    report.save(tmp_path / "report.json")
    assert "in 21 of at most 21 calls" in repr(morph.Report.load(tmp_path / "report.json"))


def test_a_bound_that_is_just_enough_changes_nothing():
    def check(most):
        engine = morph.Engine(seed=1, max_examples=20, max_calls=most)
        return engine.check(
            lambda xs: xs[0], relations.reverse("xs"), xs=st.lists(st.integers(), min_size=1)
        )

    free = check(None)
    assert list(map(repr, check(free.calls).values())) == list(map(repr, free.values()))


@pytest.mark.parametrize("most", [1, 4, 7, 30])
def test_the_halves_of_a_failed_batch_count(most):
    calls = []

    def model(x):
        calls.append(x)
        return [0 // (item - 5) for item in x]

    report = morph.Engine(batch=16, max_calls=most).check(model, NEXT, x=morph.each(range(64)))
    assert len(calls) <= report.calls <= most
    assert not report.ok


@pytest.mark.parametrize("options", [{"workers": 2}, {"timeout": 30, "concurrency": 4}])
def test_calls_in_workers_count_even_if_they_are_repeated(options, tmp_path):
    async def service(x):
        with open(tmp_path / "calls", "a") as file:
            file.write(".")
        await asyncio.sleep(0)
        if x == 6:
            os._exit(1)
        return 0

    report = morph.Engine(max_calls=20, **options).check(service, NEXT, x=morph.each(range(64)))
    assert len((tmp_path / "calls").read_text()) <= report.calls <= 20


def test_a_bound_below_the_concurrency_still_gives_trials():
    async def service(x):
        return 0

    engine = morph.Engine(max_calls=20, concurrency=50)
    assert engine.check(service, NEXT, x=morph.each(range(64)))["next"].trials >= 8


@pytest.mark.parametrize("options", [{"max_calls": 0}, {"max_calls": 9, "batch": 4, "workers": 2}])
def test_a_bound_that_cannot_be_kept_is_refused(options):
    with pytest.raises(morph.UsageError, match="max_calls"):
        morph.Engine(**options)

"""Subjects that keep state, and what test runners and Hypothesis bring to a check."""

import asyncio
import random
import unittest

import hypothesis
import pytest
from hypothesis import strategies as st

import morph

NEGATED = morph.Relation("negated", follow=lambda run: run.but(x=-run["x"]))
GROWS = morph.Relation(
    "grows",
    draw={"item": st.integers(0, 9)},
    follow=lambda source, item: [source.but(put=item), source.but()],
    expect=lambda before, _, after: len(after.output) == len(before.output) + 1,
)


def store(rows, lost=None):
    def api(q, put=None):
        if put is not None and put != lost:
            rows.append(put)
        return list(rows)

    return api


@pytest.mark.parametrize("options", [{}, {"timeout": 30}], ids=["here", "in a worker"])
@pytest.mark.parametrize("lost", [None, 7])
def test_each_trial_runs_alone_after_reset(lost, options):
    rows = []

    async def reset():
        rows.clear()

    engine = morph.Engine(seed=1, reset=reset, **options)
    report = engine.check(store(rows, lost), GROWS, GROWS.but(name="again"), q=st.integers(0, 3))
    for verdict in report.values():
        assert (verdict.ok, verdict.remarks) == (lost is None, ())
        assert lost is None or [run.output for run in verdict.witness.runs] == [[], [], []]


def test_a_witness_that_does_not_happen_again_names_reset():
    calls = []
    (verdict,) = morph.check(
        lambda x: calls.append(x) or len(calls), NEGATED, x=st.just(1)
    ).values()
    assert verdict.status == "violated" and "Engine(reset=" in verdict.remarks[0]
    assert [run.output for run in verdict.witness.runs] == [len(calls) - 1, len(calls)]


def test_a_reset_that_raises_or_cannot_be_kept_is_refused():
    with pytest.raises(morph.UsageError, match=r"reset.*ZeroDivisionError"):
        morph.Engine(reset=lambda: 1 / 0).check(abs, NEGATED, x=st.integers())
    with pytest.raises(morph.UsageError, match="one at a time"):
        morph.Engine(reset=list, workers=2)


def test_endless_follow_ups_end_at_the_limit():
    def pages(source):
        while True:
            yield source.but(x=2)

    report = morph.Engine(shrink_calls=0).check(abs, NEGATED.but(follow=pages), x=st.just(1))
    assert not report.ok and "10,000 times" in report["negated"].witness.error.message


def passes(case):
    result = unittest.TestResult()
    case("test").run(result)
    assert result.wasSuccessful(), result.errors + result.failures


def test_each_trial_is_an_example_to_a_test_case():
    log = []

    class Case(unittest.TestCase):
        def setup_example(self):
            log.append("[")
            return "]"

        def teardown_example(self, token):
            log.append(token)

        @morph.holds(NEGATED, x=morph.each([1, 2]))
        def test(self, x):
            log.append(str(x))
            return abs(x)

    passes(Case)
    assert " ".join(log) == "[ 1 -1 ] [ 2 -2 ]"


def test_an_async_test_case_keeps_its_loop():
    class Case(unittest.IsolatedAsyncioTestCase):
        async def asyncSetUp(self):
            self.loop = asyncio.get_running_loop()

        @morph.holds(NEGATED, x=morph.each([1, 2]))
        async def test(self, x):
            assert asyncio.get_running_loop() is self.loop
            return abs(x)

    passes(Case)


def test_a_note_is_shown_with_the_witness():
    report = morph.check(lambda x: hypothesis.note(f"saw {x}") or x, NEGATED, x=st.integers())
    assert report["negated"].remarks == ("note: saw 1", "note: saw -1")


def test_events_and_targets_reach_hypothesis():
    from hypothesis.statistics import collector

    def subject(x):
        hypothesis.event("always")
        hypothesis.target(-abs(abs(x) - 777))
        return abs(x)

    found = []
    with collector.with_value(found.append):
        morph.Engine(seed=0).check(subject, NEGATED, x=st.integers(0, 1000))
    cases = [one for one in found[0]["generate-phase"]["test-cases"] if one["status"] == "valid"]
    assert all("always" in one["events"] for one in cases)
    assert found[0]["targets"][""] > -50


def test_observers_see_a_violation_as_failed(pytester, monkeypatch):
    monkeypatch.setenv("HYPOTHESIS_EXPERIMENTAL_OBSERVABILITY_NOCOVER", "1")
    script = """
        import morph
        from hypothesis import strategies as st
        odd = morph.Relation("odd", follow=lambda run: run.but(x=-run["x"]))
        again = morph.Relation("again", follow=lambda run: run.but(), repeats=True)
        report = morph.Engine(shrink_calls=0).check(lambda x: x, odd, again, x=st.integers(1))
        assert report["again"].trials >= 100
    """
    assert pytester.runpython(pytester.makepyfile(script)).ret == 0
    (log,) = pytester.path.glob(".hypothesis/observed/*testcases.jsonl")
    assert '"status": "failed"' in log.read_text().splitlines()[0]


def test_an_example_pins_the_source_of_as_given():
    @hypothesis.example(x=12345)
    @morph.as_given(NEGATED, x=st.integers(1, 9))
    def test(x):
        return x if abs(x) > 9 else 0

    with pytest.raises(morph.Violation, match="12345"):
        test()


def test_a_seed_governs_every_generator_also_over_a_data_set():
    own = random.Random()
    hypothesis.register_random(own)

    def draws():
        seen = []

        def subject(x):
            seen.append((own.random(), random.random()))
            return abs(x)

        morph.Engine(seed=1).check(subject, NEGATED, x=morph.each([1, 2]))
        own.random(), random.random()
        return seen

    assert draws() == draws()


def test_an_executor_whose_processes_order_sets_differently_raises_no_alarm(monkeypatch):
    import multiprocessing
    import time
    from concurrent.futures import ProcessPoolExecutor

    monkeypatch.delenv("PYTHONHASHSEED", raising=False)

    def distinct(x):
        time.sleep(0.02)
        return list(set("abcdefgh")), abs(x)

    with ProcessPoolExecutor(2, mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(time.sleep, [0.2] * 4))
        engine = morph.Engine(max_examples=20, executor=pool)
        assert engine.check(distinct, NEGATED, x=st.integers()).ok

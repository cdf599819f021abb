"""Callers that overlap, jobs whose errors nobody reads, and invariants."""

import contextlib
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import strategies as st

import morph
from morph import events, scripts

ENGINE = morph.Engine(seed=1, max_examples=25, shrink_calls=30)


class Ledger:
    def __init__(self, is_locked):
        self.entries = ()
        self.lock = threading.Lock() if is_locked else contextlib.nullcontext()

    def add(self, entry):
        with self.lock:
            entries = self.entries
            self.entries = (*entries, entry)


def ledger(**options):
    operations = {"add": [st.integers(1, 3)]}
    return events.threads(Ledger, operations=operations, view=lambda it: it.entries, **options)


@pytest.mark.parametrize("callers", [2, 3])
def test_calls_under_a_lock_end_as_some_serial_order_does(callers):
    report = ENGINE.check(ledger(callers=callers), events.serializable(), is_locked=st.just(True))
    assert report.ok and not report["serializable"].remarks, report


def test_a_race_between_two_lines_is_found_and_shown():
    engine = morph.Engine(seed=1, max_examples=25, shrink_calls=0)  # each trial tries many orders
    report = engine.check(ledger(callers=2), events.serializable(), is_locked=st.just(False))
    witness = report["serializable"].witness
    assert witness.status == "violated" and witness.replay().status == "violated"
    assert "call 2, add(" in str(report) and "runs from Ledger.add" in str(report)


def test_one_caller_cannot_overlap():
    with pytest.raises(morph.UsageError, match="callers=2"):
        ENGINE.check(ledger(), events.serializable(), is_locked=st.just(True))


def test_an_invariant_is_checked_after_each_stimulus():
    def holds(invariant):
        script = morph.each([[scripts.step("add", 1), scripts.step("add", 2)]])
        relation = events.invariant(invariant)
        return ENGINE.check(ledger(), relation, script=script, is_locked=st.just(True)).ok

    assert holds(lambda entries: len(entries) < 3)
    assert not holds(lambda entries: len(entries) != 1)


SHARED = ThreadPoolExecutor(1, initializer=lambda: setattr(LOCAL, "factor", 10))
LOCAL = threading.local()


class Service:
    def __init__(self):
        self.total = 0

    def forget(self):
        SHARED.submit(lambda: 1 / 0)

    def handle(self):
        self.total += SHARED.submit(lambda: 1 / 0).exception() is not None

    def scale(self):
        self.total += SHARED.submit(lambda: LOCAL.factor).result()


def test_a_job_keeps_its_initializer_and_crashes_the_run_only_if_nobody_reads_its_error():
    operations = {"forget": [], "handle": [], "scale": []}
    system = events.threads(Service, operations=operations, view=lambda it: it.total)
    assert system([scripts.step("handle"), scripts.step("scale")]).state == 11
    with pytest.raises(ZeroDivisionError):
        system([scripts.step("forget")])


def test_callbacks_of_the_garbage_collector_do_not_disturb_the_scheduler():
    def callback(phase, info):
        return None

    script = [scripts.step("add", entry) for entry in range(4)]
    thresholds = gc.get_threshold()
    gc.callbacks.append(callback)
    gc.set_threshold(1, 10**6, 10**6)
    try:
        states = [ledger(callers=2)(script, seed, is_locked=True).state for seed in range(5)]
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(callback)
    assert all(sorted(state) == [0, 1, 2, 3] for state in states)

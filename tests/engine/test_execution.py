import asyncio
import concurrent.futures
import ctypes
import dataclasses
import gc
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import psutil
import pytest
from hypothesis import assume
from hypothesis import strategies as st

import morph
from morph import Engine, Relation
from morph._process import child

numbers = st.integers(0, 1000)
shifted = Relation(
    "shifted", draw={"k": st.integers(1, 9)}, follow=lambda run, k: run.but(x=run["x"] + k)
)
negated = Relation("negated", follow=lambda run: run.but(x=-run["x"]))
doubled = Relation("doubled", follow=lambda run: run.but(x=2 * run["x"]))


def outcome(report):
    return {
        name: (v.status, v.trials, v.skipped, v.witness is None or repr(v.witness.runs))
        for name, v in report.items()
    }


def make_subject():
    def subject(x):  # a closure, as a notebook's function would be
        assume(x % 10 != 3)
        return abs(x) > 900

    return subject


def checked(subject=None, **options):
    engine = Engine(seed=4, max_examples=60, **options)
    report = engine.check(subject or make_subject(), shifted, negated, doubled, x=numbers)
    return {
        name: (*found[:3], repr(report[name].witness)) for name, found in outcome(report).items()
    }


def workers_left():
    return set(child._running)


def is_running(pid):
    for _ in range(100):
        if not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return False
        time.sleep(0.1)
    return True


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as local, Client(local) as client:
        yield client


class TestOneSeedGivesTheSameVerdicts:
    def test_on_workers(self):
        assert checked()["doubled"][0] == "violated" and checked()["negated"][0] == "held"
        assert checked(workers=2) == checked()
        assert not workers_left()

    def test_on_threads(self):
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            assert checked(executor=pool) == checked()

    def test_on_a_process_pool(self):
        context = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(2, context) as pool:
            assert checked(executor=pool) == checked()

    def test_on_a_cluster(self, cluster):
        expected = checked(shrink_calls=40)  # each call is a round trip to the scheduler
        assert checked(executor=cluster.get_executor(), shrink_calls=40) == expected
        assert checked(executor=cluster, shrink_calls=40) == expected

    def test_in_batches(self):
        one = make_subject()
        assert checked(lambda x: [one(item) for item in x], batch=16) == checked()

    def test_concurrently(self):
        one = make_subject()

        async def subject(x):
            await asyncio.sleep(0)
            return one(x)

        assert checked(subject, concurrency=8) == checked()


def test_work_spreads_over_the_cluster(cluster):
    pids = set()
    spy = negated.but(expect=lambda a, b: pids.update([a.output, b.output]) or True)
    slow_pid = lambda x: time.sleep(0.01) or os.getpid()  # noqa: E731
    Engine(executor=cluster).check(slow_pid, spy, x=morph.each(range(30)))
    assert len(pids) == 2 and os.getpid() not in pids


def test_a_batched_subject_gets_many_inputs_per_call():
    sizes = []

    def subject(x):
        sizes.append(len(x))
        return np.abs(x)

    assert Engine(batch=50).check(subject, negated, x=morph.each(range(100))).ok
    assert sizes == [50] * 4


def test_a_crash_in_a_batch_is_pinned_on_its_input():
    report = Engine(batch=50).check(
        lambda x: [0 / (item - 17) for item in x], negated, x=morph.each(range(100))
    )
    assert report["negated"].status == "crashed" and report["negated"].witness.runs[0]["x"] == 17


def test_async_calls_overlap_up_to_the_limit():
    active = peak = 0

    async def subject(x):
        nonlocal active, peak
        active += 1
        peak = max(peak, active)
        await asyncio.sleep(0)
        active -= 1
        return 1

    assert Engine(concurrency=5).check(subject, negated, doubled, x=numbers).ok
    assert peak == 5


@pytest.mark.parametrize("error", [ValueError, asyncio.CancelledError])
def test_an_async_subject_that_raises_has_crashed(error):
    async def subject(x):
        await asyncio.sleep(0)
        if x > 40:
            raise error
        return 1

    verdict = Engine(concurrency=3).check(subject, negated, x=st.integers(0, 1000))["negated"]
    assert verdict.status == "crashed" and verdict.witness.runs[0]["x"] == 41


def test_a_crash_that_needs_a_whole_batch_is_reported():
    def subject(x):
        if len(x) > 3:
            raise MemoryError("too many")
        return [1] * len(x)

    report = Engine(batch=4).check(subject, negated, x=morph.each(range(1, 9)))
    assert report["negated"].status == "crashed" and "only in a batch of 4" in str(report)


def test_shrinking_repeats_no_call_and_keeps_to_its_budget(monkeypatch):
    monkeypatch.setattr("morph._engine.search.replay", lambda *_: False)

    def shrinking_calls(**options):
        calls = []
        subject = lambda xs: calls.append(tuple(xs)) or sum(xs[:3]) > 900  # noqa: E731
        relation = Relation("reversed", follow=lambda run: run.but(xs=run["xs"][::-1]))
        report = Engine(seed=1, **options).check(subject, relation, xs=st.lists(numbers))
        return calls[2 * report["reversed"].trials :]

    calls = shrinking_calls()
    assert len(calls) == len(set(calls)) > 12
    assert len(shrinking_calls(shrink_calls=10)) <= 11


def stuck_in_c(x):
    if x == 3:
        ctypes.PyDLL(None).sleep(600)  # holds the GIL
    return 0


def test_a_timeout_holds_in_c_code():
    report = Engine(timeout=1).check(stuck_in_c, doubled, x=morph.each([1, 3]))
    witness = report["doubled"].witness
    assert (witness.status, witness.runs[0]["x"], witness.error.kind) == (
        "crashed",
        3,
        "TimeoutError",
    )
    assert witness.replay(lambda x: 0).holds and not workers_left()


def test_a_timeout_holds_on_a_cluster(cluster):
    subject = lambda x: time.sleep(600 * (x == 3)) or 0  # noqa: E731
    report = Engine(timeout=1, executor=cluster).check(subject, doubled, x=morph.each([1, 3]))
    assert report["doubled"].witness.error.kind == "TimeoutError"


def make_deadly():
    return lambda x: os.kill(os.getpid(), signal.SIGKILL) if x < -5 else 0


def test_a_death_is_a_crash_and_other_verdicts_survive():
    report = Engine(workers=2).check(make_deadly(), negated, doubled, x=st.integers(0, 12))
    assert (report["doubled"].status, report["negated"].status) == ("held", "crashed")
    witness = report["negated"].witness
    assert witness.runs[0]["x"] == 6 and "SIGKILL" in witness.error.message
    assert not workers_left()


def test_a_death_that_breaks_an_executor_is_pinned_on_its_input():
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(2, context) as pool:
        engine = Engine(executor=pool)
        report = engine.check(make_deadly(), negated, doubled, x=morph.each(range(7)))
    assert report["doubled"].status == "held" and report["negated"].witness.runs[0]["x"] == 6


@pytest.mark.unix
def test_a_subject_that_cannot_be_pickled_still_runs_in_a_worker():
    lock = threading.Lock()
    assert Engine(timeout=30).check(lambda x: lock.locked(), negated, x=morph.each([1])).ok


@pytest.mark.parametrize(
    "missing", [object(), socket._GLOBAL_DEFAULT_TIMEOUT], ids=["local", "named"]
)
def test_a_sentinel_is_itself_after_a_worker(missing):
    other = object()
    engine = Engine(workers=2, max_examples=20)
    report = engine.check(lambda x: [missing], negated, x=numbers)
    assert report.ok and report["negated"].example.runs[0].output[0] is missing
    assert not engine.check(lambda x: missing if x < 0 else other, negated, x=numbers).ok


def test_a_sentinel_of_a_module_is_one_in_all_workers():
    def subject(x):
        return socket._GLOBAL_DEFAULT_TIMEOUT

    assert Engine(workers=2, max_examples=20).check(subject, negated, x=numbers).ok


def test_memory_layout_reaches_a_worker():
    stepped = Relation("stepped", follow=lambda run: run.but(a=run["a"].repeat(2)[::2]))
    report = Engine(workers=1).check(lambda a: a.strides, stepped, a=morph.each([np.ones(3)]))
    assert [run.output for run in report["stepped"].witness.runs] == [(8,), (16,)]


def test_an_output_that_cannot_leave_its_worker_is_a_clear_error():
    with pytest.raises(morph.UsageError, match="cannot leave its worker"):
        Engine(workers=1).check(lambda x: threading.Lock(), negated, x=morph.each([1]))


HANGS = """
import os, subprocess, time, morph

def subject(x):
    child = subprocess.Popen(["sleep", "600"])
    print(os.getpid(), child.pid, flush=True)
    time.sleep(600)

relation = morph.Relation("r", follow=lambda run: run.but(x=0))
morph.Engine(workers=1).check(subject, relation, x=morph.each([1]))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.unix
def test_no_process_outlives_its_parent(number, tmp_path):
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n" + HANGS
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, cwd=tmp_path
    ) as parent:
        pids = [int(pid) for pid in parent.stdout.readline().split()]
        parent.send_signal(number)
    assert len(pids) == 2 and not any(map(is_running, pids))


def test_importing_morph_loads_nothing_heavy():
    code = (
        "import sys; from morph import check, holds, Relation, close;"
        "print([name for name in ('numpy', 'sympy', 'rich') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("seed", range(3))
def test_an_early_failure_leaves_the_draws_for_later_items_alone(seed):
    early = shifted.but(expect=lambda a, b: False)
    late = doubled.but(expect=lambda a, b: a["x"] < 2 or a["y"] % 3 > 0)
    sources = {"x": morph.each(range(4)), "y": st.integers(0, 10**6)}
    plain, batched = (
        Engine(max_examples=20, seed=seed, shrink_calls=0, batch=batch).check(
            lambda x, y: y, early, late, **sources
        )
        for batch in (None, 50)
    )
    assert outcome(plain) == outcome(batched)


def test_all_workers_hash_text_alike(monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    twice = Relation("twice", follow=lambda run: [run.but(x=1), run.but(x=2)])
    assert Engine(workers=2).check(lambda x: hash("word"), twice, x=morph.each([0])).ok


@pytest.mark.unix
def test_forked_workers_share_a_local_class():
    lock = threading.Lock()

    @dataclasses.dataclass
    class Size:
        value: int

    def subject(x):
        with lock:
            return Size(abs(x))

    report = Engine(workers=2).check(subject, negated, x=morph.each(range(4)))
    assert report.ok and type(report["negated"].example.runs[0].output) is Size


@pytest.mark.unix
def test_a_worker_stuck_in_c_ends_with_its_killed_parent():
    script = """
import ctypes, os, morph
def stuck(x):
    print(os.getpid(), flush=True)
    ctypes.PyDLL(None).sleep(60)  # holds the GIL
relation = morph.Relation("same", follow=lambda run: run.but(x=1))
morph.Engine(workers=1).check(stuck, relation, x=morph.each([0]))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    for _ in range(400):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    worker.kill()
    pytest.fail("the worker outlived its parent")


def test_an_expired_generated_function_is_not_the_subjects_fault():
    with pytest.raises(morph.UsageError, match="sampled_from"):
        Engine(batch=4).check(lambda x, f: [g() for g in f], negated, x=numbers, f=st.functions())


def test_an_output_that_cannot_be_loaded_is_explained():
    class Refusal(Exception):
        def __init__(self, code, reason):
            super().__init__(code)

    with pytest.raises(morph.UsageError, match="Return plain data"):
        Engine(workers=1).check(lambda x: Refusal(x, "no"), negated, x=morph.each([1]))


@pytest.mark.parametrize("library", ["numpy", "pandas"])
def test_outputs_are_freed_without_the_garbage_collector(library):
    numpy = pytest.importorskip("numpy")
    wrap = pytest.importorskip(library).Series if library == "pandas" else lambda array: array
    size = 100_000
    relation = Relation("negated", follow=lambda run: run.but(x=-run["x"]))
    check = Engine(seed=0, max_examples=40).check
    check(lambda x: wrap(numpy.ones(2)), relation, x=numbers)  # the imports do not count
    gc.disable()
    tracemalloc.start()
    try:
        assert check(lambda x: wrap(numpy.full(size, abs(x) / 2)), relation, x=numbers).ok
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peak < 25 * 8 * size


def test_a_precondition_may_ask_for_runs_of_its_own():
    def is_defined_at_the_double(run):
        probe = yield run.but(x=2 * run.inputs["x"])
        return probe.output is not None

    even = morph.Relation(
        "even",
        when=is_defined_at_the_double,
        follow=lambda run: run.but(x=-run.inputs["x"]),
        expect=lambda one, other: one.output == other.output,
    )

    def status(square):
        subject = lambda x: square(x) if x < 10 else None  # noqa: E731
        return morph.check(subject, even, x=morph.each([1, 2, 3, 12]))["even"].status

    assert status(lambda x: x * x) == "held"
    assert status(lambda x: x * abs(x)) == "violated"

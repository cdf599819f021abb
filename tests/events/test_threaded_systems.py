import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from time import sleep

import pytest
from hypothesis import strategies as st

import morph
from morph import events
from morph.scripts import step

OLD_LOCK = threading.Lock()


class Pool:
    def __init__(self):
        self.inbox, self.done, self.lock = queue.Queue(), [], threading.RLock()
        self.threads = [threading.Thread(target=self.work) for _ in range(2)]
        for thread in self.threads:
            thread.start()

    def put(self, item):
        self.inbox.put(item)

    def work(self):
        while True:
            self.handle(self.inbox.get())

    def handle(self, item):
        with self.lock:
            sleep(100)
            if item not in self.done:
                self.done.append(item)


def system(factory, **options):
    stimuli = {"put": [st.integers(0, 3)]}
    return events.threads(
        factory, **{"operations": stimuli, "view": lambda p: sorted(p.done), **options}
    )


SCRIPT = [step("put", item) for item in (1, 2, 3)]


def test_threads_settle_on_virtual_time_and_are_stopped():
    built, originals = [], (time.sleep, sleep, threading.Lock, threading.Thread.start)
    outcome = system(lambda: built.append(Pool()) or built[0], count=["handle"])(SCRIPT)
    assert (outcome.state, outcome.time, outcome.count("handle")) == ([1, 2, 3], 300, 3)
    assert not any(thread.is_alive() for thread in built[0].threads)
    assert originals == (time.sleep, sleep, threading.Lock, threading.Thread.start)


def test_the_seed_decides_the_interleaving():
    subject = system(Pool, view=lambda pool: tuple(pool.done))
    orders = [subject(SCRIPT, seed).state for seed in range(12)]
    assert orders == [subject(SCRIPT, seed).state for seed in range(12)]
    assert len(set(orders)) > 1


def test_a_race_between_check_and_act_is_caught():
    class Racy(Pool):
        def handle(self, item):
            with self.lock:
                is_new = item not in self.done
            with self.lock:
                self.done += [item] * is_new

    engine = morph.Engine(seed=1, shrink_calls=50)
    assert engine.check(system(Racy), events.idempotent())["idempotent"].status == "violated"
    assert morph.Engine(max_examples=20).check(system(Pool), events.idempotent(), events.commute())


def test_polling_workers_timers_and_pools_are_accounted_for():
    class Polling(Pool):
        def work(self):
            with ThreadPoolExecutor(1) as pool:
                while True:
                    try:
                        item = self.inbox.get(timeout=10)
                    except queue.Empty:
                        continue
                    threading.Timer(25, pool.submit, [self.handle, item]).start()

    assert system(Polling)(SCRIPT).state == [1, 2, 3]


def test_a_lock_from_before_the_run_only_costs_time():
    class Shared(Pool):
        def handle(self, item):
            with OLD_LOCK:
                sleep(0.001)
                self.done.append(item)

    assert system(Shared)(SCRIPT).state == [1, 2, 3]


@pytest.mark.parametrize(
    ("handle", "options", "words"),
    [
        (lambda pool, item: [pool.put(item), sleep(1)], {"max_events": 100}, "max_events=100"),
        (lambda pool, item: [lock := threading.Lock(), lock.acquire(), lock.acquire()], {}, "lock"),
        (lambda pool, item: [0 for _ in iter(int, 1) if False], {"timeout": 0.5}, "real seconds"),
    ],
)
def test_a_system_that_never_settles_is_named_and_stopped(handle, options, words):
    built = []
    faulty = type("Faulty", (Pool,), {"handle": handle})
    with pytest.raises(events.Unsettled, match=words):
        system(lambda: built.append(faulty()) or built[0], **options)(SCRIPT)
    assert not any(thread.is_alive() for pool in built for thread in pool.threads)


def test_a_thread_that_dies_is_a_crash():
    with pytest.raises(ZeroDivisionError):
        system(type("Dying", (Pool,), {"handle": lambda pool, item: item / 0}))(SCRIPT)


def test_a_worker_from_before_the_run_is_refused():
    class Outside:
        inbox, done = queue.Queue(), ()
        put = inbox.put

    thread = threading.Thread(target=Outside.inbox.get)
    thread.start()
    while not Outside.inbox.not_empty._waiters:
        sleep(0.001)
    try:
        with pytest.raises(morph.UsageError, match="started before the run"):
            system(lambda: Outside.inbox, view=lambda inbox: inbox.qsize())(SCRIPT)
    finally:
        Outside.put(None)
        thread.join()


def test_a_loop_with_a_bare_except_is_stopped():
    class Stubborn(Pool):
        def work(self):
            while True:
                try:
                    self.handle(self.inbox.get())
                except:  # noqa: E722
                    continue

    assert system(Stubborn)(SCRIPT).state == [1, 2, 3]

import asyncio
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from morph import events
from morph.events import checkpoint, wait
from morph.scripts import step

POOL = ThreadPoolExecutor(2)


class Worker:
    def __init__(self):
        self.inbox, self.done = asyncio.Queue(), []
        self.task = asyncio.create_task(self.work())

    def put(self, item):
        self.inbox.put_nowait(item)

    async def work(self):
        while True:
            await self.handle(await self.inbox.get())

    async def handle(self, item):
        await asyncio.sleep(3600)
        self.done.append(item)


def run(factory, *script, **options):
    options = {"operations": {"put": []}, "view": lambda worker: worker.done, **options}
    return events.asyncio(factory, **options)(script or [step("put", 1), step("put", 2)])


def test_sleeps_take_virtual_time_and_a_coroutine_is_counted_once():
    outcome = run(Worker, count=["handle", Worker.put])
    assert (outcome.before, outcome.state) == ([], [1, 2])
    assert outcome.time == pytest.approx(7200)
    assert outcome.calls == ("put", "put", "handle", "handle")


def test_pauses_decide_the_order_of_calls():
    def calls(pause):
        return run(
            Worker, step("put", 1), step("put", 2), pause, step("put", 3), count=["handle", "put"]
        ).calls

    assert calls(wait(1))[2:] == ("handle", "put", "handle", "handle")
    assert calls(wait())[2:] == calls(checkpoint())[2:] == ("handle", "handle", "put", "handle")


@pytest.mark.parametrize("pool", [None, POOL])
def test_work_on_other_threads_is_in_flight(pool):
    class Offloading(Worker):
        async def handle(self, item):
            await asyncio.get_running_loop().run_in_executor(pool, time.sleep, 50)
            self.done.append(item)

    threads = threading.active_count()
    for _ in range(2):
        assert run(Offloading).state == [1, 2]
    assert threading.active_count() <= threads


def test_a_poller_is_idle_only_when_it_has_nothing_left_to_do():
    class Batcher(Worker):
        async def work(self):
            batch, since = [], 0
            while True:
                with contextlib.suppress(TimeoutError):
                    batch.append(await asyncio.wait_for(self.inbox.get(), 0.1))
                    since = time.monotonic()
                if batch and time.monotonic() - since > 2:
                    self.done.append(batch)
                    batch = []

    assert run(Batcher).state == [[1, 2]]


class Beating(Worker):
    def __init__(self):
        super().__init__()
        self.beats = 0
        self.heart = asyncio.create_task(self.heartbeat())

    async def heartbeat(self):
        while True:
            await asyncio.sleep(600)
            self.beats += 1


def test_a_heartbeat_must_be_declared():
    with pytest.raises(events.Unsettled, match=r"background=\['heartbeat'\]"):
        run(Beating, max_events=100)
    assert run(Beating, background=["heartbeat"]).state == [1, 2]


def test_a_timer_beyond_the_horizon_is_not_in_flight():
    assert run(Worker, horizon=60).state == []


@pytest.mark.parametrize("delay", [0, 1])
def test_an_endless_retry_is_named_and_leaves_no_task(delay):
    built = []

    class Retrying(Worker):
        async def handle(self, item):
            built.append(self)
            while True:
                await asyncio.sleep(delay)

    with pytest.raises(events.Unsettled, match=r"Retrying.handle \(test_asyncio_systems.py:\d+"):
        run(Retrying, max_events=100)
    assert built[0].task.done()
    assert built[0].task.get_loop().is_closed()


def test_a_deadlock_is_no_checkpoint():
    class Locking(Worker):
        async def handle(self, item):
            async with (lock := asyncio.Lock()), lock:
                pass

    with pytest.raises(events.Unsettled, match=r"waits for a lock in .*Locking.handle"):
        run(Locking)


def test_a_task_that_dies_is_a_crash():
    class Dying(Worker):
        async def handle(self, item):
            raise KeyError(item)

    with pytest.raises(KeyError):
        run(Dying)


def test_a_factory_may_be_a_fixture_with_a_real_server():
    closed = []

    async def service():
        worker = Worker()

        async def serve(reader, writer):
            worker.inbox.put_nowait(await reader.read())
            writer.close()

        async def put(item):
            _, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            writer.write(b"%d" % item)
            writer.close()

        worker.put = put
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            yield worker
        closed.append(True)

    assert sorted(run(service).state) == [b"1", b"2"]
    assert closed


def test_it_works_inside_a_running_loop():
    async def main():
        return run(Worker)

    assert asyncio.run(main()).state == [1, 2]


def test_twin_pollers_are_each_watched():
    class Twins(Worker):
        def __init__(self):
            self.inbox, self.done = asyncio.Queue(), []
            self.tasks = [asyncio.create_task(self.work()) for _ in range(2)]

        async def work(self):
            item, left = None, 0
            while True:
                await asyncio.sleep(1)
                if left:
                    left -= 1
                    self.done += [item] * (not left)
                elif not self.inbox.empty():
                    item, left = self.inbox.get_nowait(), 9

    assert run(Twins, step("put", 1)).state == [1]

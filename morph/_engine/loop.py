"""One event loop for all calls of an async subject."""

from __future__ import annotations

import asyncio
import os
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from morph._engine.harness import test_context

# By process, thread and the loop that was running there: a loop, and how many callers use it.
_loops: dict[tuple[int, int, int], tuple[Loop, int]] = {}


async def gathered(coroutines: list[Coroutine[Any, Any, Any]], limit: int) -> list[Any]:
    """Await the coroutines, up to `limit` at once. Under trio they run one after another."""
    if not _running_loop():
        return [await coroutine for coroutine in coroutines]
    gate = asyncio.Semaphore(limit)

    async def gated(coroutine: Coroutine[Any, Any, Any]) -> Any:
        async with gate:
            return await coroutine

    return await asyncio.gather(*map(gated, coroutines))


@contextmanager
def shared_loop() -> Iterator[Loop]:
    """Give this thread's loop, so that a subject and its helpers can share a connection."""
    key = os.getpid(), threading.get_ident(), _running_loop()
    loop, users = _loops.get(key) or (Loop(), 0)
    _loops[key] = loop, users + 1
    try:
        yield loop
    finally:
        if users := _loops.pop(key)[1] - 1:
            _loops[key] = loop, users
        else:
            loop.close()


def _running_loop() -> int:
    """Return the id of the loop that runs in this thread, or 0."""
    try:
        return id(asyncio.get_running_loop())
    except RuntimeError:
        return 0


class Loop:
    """Runs in this thread or, if a loop is running here already, in a thread of its own."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread: threading.Thread | None = None
        if _running_loop():
            self._thread = threading.Thread(target=self._serve, daemon=True)
            self._thread.start()

    def close(self) -> None:
        async def cancel_all() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            if others:
                await asyncio.wait(others, timeout=1)
            await self._loop.shutdown_asyncgens()

        self.run(cancel_all())
        if self._thread is not None:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
        self._loop.close()

    def _serve(self) -> None:
        with test_context():  # for `assume`, since Hypothesis's context is per thread
            self._loop.run_forever()

    def run(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        if self._thread is None:
            return self._loop.run_until_complete(coroutine)
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

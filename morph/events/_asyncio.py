"""Drive an asyncio system. Its loop is one more thread of the world, and may start others."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import sys
import threading
from collections.abc import AsyncGenerator, Callable
from typing import Any

from morph.events._driver import MOST_ITEMS, entered, read_through
from morph.events._threads import ThreadDriver
from morph.events._timers import task_frames, task_place
from morph.events._world import Stop

_ACQUIRE = asyncio.Lock.acquire.__code__
_MOST_CANCELS = 20


class AsyncioDriver(ThreadDriver):
    def build(self, factory: Callable[..., Any]) -> Any:
        sys.setprofile(None)  # this thread runs none of the system's code
        self._loop = loop = asyncio.SelectorEventLoop()
        self._tasks: list[asyncio.Task[Any]] = []
        self._stimuli: list[asyncio.Task[Any]] = []
        self._built: list[Any] = []
        self._finished = asyncio.Event()
        loop.set_task_factory(self._new_task)
        loop.set_exception_handler(self._on_error)
        self._owner = loop.create_task(self._own(factory))
        threading.Thread(target=contextvars.copy_context().run, args=[self._serve]).start()
        self.world.block(lambda: bool(self._built) or self._owner.done())
        return self._built[0] if self._built else self._owner.result()

    def call(self, function: Callable[[], Any]) -> Any:
        tasks: list[asyncio.Task[Any]] = []
        self._spawn(function, tasks)
        self.world.block(lambda: bool(tasks) and tasks[0].done())
        return tasks[0].result()

    def send(self, stimulus: Callable[[], Any]) -> None:
        def started() -> Any:
            result = stimulus()
            read_through(result)
            return _streamed(result) if inspect.isasyncgen(result) else result

        self._spawn(started, self._stimuli)

    def settle(
        self, system: Any, observed: Callable[[], Any], busy: Callable[[], bool], is_last: bool
    ) -> None:
        try:
            super().settle(system, observed, busy, is_last)
        finally:
            # A task that died is the likelier cause of whatever else went wrong.
            for task in self._tasks if is_last or self.world.is_over else self._stimuli:
                if task.done() and task._log_traceback:
                    self.world.error = task.exception()
                    self.world.is_over = True
                    raise Stop

    def tear_down(self) -> None:
        self.call(self._finished.set)
        self.world.block(self._owner.done)
        self._owner.result()

    def _stuck(self) -> list[str]:
        stuck = super()._stuck()
        for task in self._tasks:
            frames = [] if task.done() else task_frames(task)
            if frames and frames[0].f_code is _ACQUIRE:
                stuck.append(f"a task that waits for a lock in {task_place(task)}")
            elif frames and task in self._stimuli:
                stuck.append(f"a stimulus in {task_place(task)}")
        return stuck

    def _spawn(self, function: Callable[[], Any], tasks: list[asyncio.Task[Any]]) -> None:
        async def call() -> Any:
            result = function()
            return await result if inspect.iscoroutine(result) else result

        self._loop.call_soon_threadsafe(lambda: tasks.append(self._loop.create_task(call())))

    async def _own(self, factory: Callable[..., Any]) -> None:
        """One task builds and tears down, since a task group must end where it began."""
        async with contextlib.AsyncExitStack() as stack:
            built: Any = factory()
            if inspect.iscoroutine(built):
                built = await built
            if inspect.isasyncgen(built):
                built = contextlib.asynccontextmanager(lambda made: made)(built)
            if isinstance(built, contextlib._AsyncGeneratorContextManager):
                self._built.append(await stack.enter_async_context(built))
            else:
                self._built.append(entered(built, stack))
            await self._finished.wait()

    def _new_task(self, loop: Any, coroutine: Any, **options: Any) -> Any:
        self._tasks.append(asyncio.Task(coroutine, loop=loop, **options))
        return self._tasks[-1]

    def _on_error(self, _: Any, context: dict[str, Any]) -> None:
        # Futures report when they are collected, which is no fixed moment.
        if "exception" in context and "handle" in context:
            self.world.fail(context["exception"])

    def _serve(self) -> None:
        loop = self._loop
        asyncio.set_event_loop(loop)
        try:
            loop.run_forever()
        except SystemExit as error:
            self.world.fail(error)
        finally:
            try:
                self._cancel_all()
            finally:
                loop.close()

    def _cancel_all(self) -> None:
        loop = self._loop
        for _ in range(_MOST_CANCELS):
            for task in self._tasks:
                task.cancel()
            with contextlib.suppress(Stop):
                loop.call_soon(loop.stop)
                loop.run_forever()
            if not asyncio.all_tasks(loop):
                break
        for task in asyncio.all_tasks(loop):  # these swallow their cancellation
            with contextlib.suppress(Exception):
                task.get_coro().close()


async def _streamed(items: AsyncGenerator[Any, Any]) -> None:
    async with contextlib.aclosing(items):
        count = 0
        async for _ in items:
            if (count := count + 1) == MOST_ITEMS:
                return

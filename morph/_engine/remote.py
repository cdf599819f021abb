"""Run calls outside this thread: on morph's own workers, or on the user's executor."""

from __future__ import annotations

import concurrent.futures
import pickle
import threading
import uuid
from collections.abc import Callable
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._engine.calling import Caller, Inputs, Outcome
from morph._engine.harness import test_context
from morph._engine.options import Options
from morph._engine.pool import Pool, groups, packed_inputs
from morph._engine.worker import answer, received
from morph._engine.world import active_patch
from morph._process.confinement import Confinement
from morph._process.resources import cpu_count
from morph._values.packing import packed

_local = threading.local()


class Remote:
    def __init__(
        self,
        options: Options,
        confinement: Confinement | None,
        before_repeats: Callable[[int], None],
    ) -> None:
        self._before_repeats = before_repeats
        executor = options.executor
        if hasattr(executor, "get_executor"):  # a Dask client
            executor = executor.get_executor(pure=False)
        self.executor = executor
        self._timeout = options.timeout
        self._confinement = confinement
        self._hashes: set[int] = set()
        self._payloads: dict[int, bytes] = {}
        self.lanes = options.workers or (1 if executor is None else _lanes(executor))
        self._in_threads = isinstance(executor, concurrent.futures.ThreadPoolExecutor)
        if type(executor).__name__ == "InterpreterPoolExecutor":
            raise UsageError("morph cannot run in subinterpreters. Use Engine(workers=...).")
        if self._in_threads and self._timeout:  # no thread can be stopped
            self.executor = None
        if self.executor is not None and not self._in_threads and (patch := active_patch()):
            raise UsageError(
                f"the executor's processes would run without {patch}. Use Engine(workers=...)."
            )
        size = min(self.lanes, options.workers or cpu_count())
        self._pool = Pool(
            size, options.timeout, confinement=confinement, before_repeats=before_repeats
        )

    @property
    def mixes_hash_seeds(self) -> bool:
        return len(self._hashes) > 1

    def call(self, caller: Caller, cases: list[Inputs]) -> list[Outcome]:
        if self.executor is None:
            return self._pool.call(caller, cases)
        tasks = [cases[at.start : at.stop] for at in groups(caller, len(cases), self.lanes)]
        futures: list[Any] = []
        try:
            for task in tasks:
                futures.append(self._submit(caller, task))
            return [
                outcome
                for task, future in zip(tasks, futures, strict=True)
                for outcome in self._result(future, caller, task)
            ]
        finally:
            for future in futures:
                if future is not None and not future.done():
                    future.cancel()

    def close(self, *, gently: bool) -> None:
        self._pool.close(gently=gently)

    def _submit(self, caller: Caller, task: list[Inputs]) -> Any:
        if self._in_threads:
            caller.open()  # the threads share its session
            return self.executor.submit(_call_in_thread, attrs.evolve(caller), task)
        if id(caller) not in self._payloads:
            try:
                self._payloads[id(caller)] = packed(caller)
            except Exception as error:
                raise UsageError(
                    f"{caller.subject.name} cannot be sent to the executor ({error}). "
                    "Use Engine(workers=...), or a subject that can be pickled."
                ) from None
        # The last argument keeps Dask from taking two equal calls for one.
        limits = self._timeout, self._confinement
        arguments = self._payloads[id(caller)], packed_inputs(task), limits, uuid.uuid4().hex
        try:
            return self.executor.submit(_call_in_process, *arguments)
        except concurrent.futures.BrokenExecutor:
            return None

    def _result(self, future: Any, caller: Caller, task: list[Inputs]) -> list[Outcome]:
        if self._in_threads:
            return future.result()  # type: ignore[no-any-return]
        error = future and future.exception()
        if future is not None and error is None:
            reply, text_hash = future.result()
            self._hashes.add(text_hash)
            return received(reply)
        is_death = isinstance(error, concurrent.futures.BrokenExecutor | None)
        if not is_death and type(error).__name__ != "KilledWorker":
            raise UsageError(f"the executor could not run {caller.subject.name}: {error!r}")
        # A death fails every call in flight. Only a worker of our own shows which one did it.
        self.executor = None
        self._before_repeats(len(task))
        return self._pool.call(caller, task)


def _lanes(executor: Any) -> int:
    client = getattr(executor, "_client", None)
    if client is not None:
        return max(1, sum(client.nthreads().values()))
    return int(getattr(executor, "_max_workers", None) or cpu_count())


def _call_in_thread(caller: Caller, cases: list[Inputs]) -> list[Outcome]:
    try:
        with test_context():
            return caller.call(cases)
    finally:
        caller.close()


@attrs.frozen
class _Limited:
    """A caller whose calls run in a child process, where a time-out can end them."""

    caller: Caller
    pool: Pool

    @property
    def subject(self) -> Any:
        return self.caller.subject

    def call(self, cases: list[Inputs]) -> list[Outcome]:
        return self.pool.call(self.caller, cases)


def _call_in_process(
    payload: bytes, cases: bytes, limits: tuple[float | None, Confinement | None], _: str
) -> tuple[bytes, int]:
    """Return the packed outcomes, and a hash that tells this process's hash seed."""
    if getattr(_local, "payload", None) != payload:
        if hasattr(_local, "caller"):
            _local.caller.close()
        _local.payload, _local.caller = payload, pickle.loads(payload)
    if limits == (None, None):
        with test_context():
            return answer(_local.caller, pickle.loads(cases)), hash("morph")
    return answer(_Limited(_local.caller, _pool_for(*limits)), pickle.loads(cases)), 0  # type: ignore[arg-type]


def _pool_for(timeout: float | None, confinement: Confinement | None) -> Pool:
    """Return this thread's child process. It ends by itself after a moment without work."""
    if getattr(_local, "limits", None) != (timeout, confinement):
        _local.limits = timeout, confinement
        _local.pool = Pool(1, timeout, confinement=confinement, fresh=True, linger=2.0)
    return _local.pool  # type: ignore[no-any-return]

"""Spread calls over worker processes, and pin each hang or death on the call that caused it."""

from __future__ import annotations

import multiprocessing.connection
import os
import re
import time
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._engine.calling import Caller, Inputs, Lost, Outcome, timed_out
from morph._engine.worker import Worker, received
from morph._values.describe import describe
from morph._values.packing import packed

_FORKED = ". It ran in a fork, since it cannot be pickled, and code with threads may hang there."
_POLL = 0.25  # a subject's own child can hold the pipe open after its worker died


@attrs.define
class _Task:
    places: range
    deadline: float | None = None  # set once the worker has loaded the subject
    started: bool = False


class Pool:
    def __init__(self, size: int, timeout: float | None, *, linger: float | None = None) -> None:
        self._size = size
        self._linger = linger
        self._timeout = timeout
        self._by_value: set[str] = set()
        self._idle: list[Worker] = []
        self._busy: dict[Worker, _Task] = {}
        self._inherited: dict[int, Caller] = {}
        self._payloads: dict[int, tuple[Caller, bytes]] = {}

    def call(self, caller: Caller, cases: list[Inputs]) -> list[Outcome]:
        outcomes: list[Outcome] = [(None, None, None)] * len(cases)
        queue = deque(map(_Task, groups(caller, len(cases), self._size)))
        while queue or self._busy:
            while queue and len(self._busy) < self._size:
                self._send(caller, cases, queue.popleft())
            for worker, kind, content in self._wait():
                places = self._busy.pop(worker).places
                if kind == "done":
                    self._idle.append(worker)
                    outcomes[places.start : places.stop] = received(content)
                    continue
                worker.stop(gently=False)
                if kind == "unloadable":
                    if not self._send_by_value(caller, str(content)):
                        self._inherit(caller, str(content), again=id(caller) in worker.inherited)
                    queue.append(_Task(places))
                elif len(places) > 1:
                    half = len(places) // 2
                    queue += [_Task(places[:half]), _Task(places[half:])]
                else:
                    outcomes[places.start] = content
        return outcomes

    def close(self, *, gently: bool) -> None:
        idle, busy, self._idle, self._busy = self._idle, list(self._busy), [], {}
        for worker in idle:
            worker.dismiss()
        for worker in busy + idle:
            worker.stop(gently=gently and worker in idle)

    def _send(self, caller: Caller, cases: list[Inputs], task: _Task) -> None:
        key = id(caller)
        if key not in self._payloads and key not in self._inherited:
            try:
                self._payloads[key] = caller, packed(caller, self._by_value)
            except Exception as error:
                self._inherit(caller, str(error), again=False)
        inputs = packed_inputs([cases[place] for place in task.places], self._by_value)
        worker = self._worker_for(key)
        self._busy[worker] = task
        payload = None
        if key not in worker.known:
            # With state, the subject and its helpers must go on sharing their objects.
            is_shared = any(one.reset for one, _ in self._payloads.values())
            own = worker.packer.pack(caller, self._by_value) if is_shared else None
            payload = is_shared, own or self._payloads[key][1]
        worker.known.add(key)
        with suppress(OSError):  # `_wait` reports the death
            worker.connection.send((key, payload, inputs))

    def _worker_for(self, key: int) -> Worker:
        while self._idle:
            worker = self._idle.pop()
            if worker.process.is_alive() and (key in worker.known or key not in self._inherited):
                return worker
            worker.stop(gently=False)
        return Worker(dict(self._inherited), self._linger)

    def _send_by_value(self, caller: Caller, cause: str) -> bool:
        """Without `fork`, send the code of a module that workers cannot import, as a test's is."""
        missing = re.search("No module named '(.+)'", cause)
        if missing is None or hasattr(os, "fork") or missing[1] in self._by_value:
            return False
        self._by_value.add(missing[1])
        self._payloads.pop(id(caller), None)
        return True

    def _inherit(self, caller: Caller, cause: str, *, again: bool) -> None:
        if again or not hasattr(os, "fork"):
            raise UsageError(
                f"{caller.subject.name} or its inputs cannot be loaded in a worker process "
                f"({cause}). Run without workers, executor and timeout."
            )
        self._inherited[id(caller)] = caller

    def _wait(self) -> list[tuple[Worker, str, Any]]:
        """The tasks that have ended, each with how: done, unloadable or lost."""
        deadlines = [task.deadline for task in self._busy.values() if task.deadline]
        patience = min([_POLL, *(deadline - time.monotonic() for deadline in deadlines)])
        connections = [worker.connection for worker in self._busy]
        ready = multiprocessing.connection.wait(connections, max(patience, 0))
        ended: list[tuple[Worker, str, Any]] = []
        for worker, task in self._busy.items():
            try:
                if worker.connection in ready:
                    kind, content = worker.connection.recv()
                    if kind != "started":
                        ended.append((worker, kind, content))
                    task.started = True
                    task.deadline = self._timeout and time.monotonic() + self._timeout
                elif worker.connection.poll():
                    continue
                elif not worker.process.is_alive():
                    raise EOFError
                elif self._timeout and task.deadline and time.monotonic() > task.deadline:
                    hint = _FORKED if worker.inherited else ""
                    ended.append((worker, "lost", timed_out(self._timeout, hint)))
            except (EOFError, OSError):
                if task.started:
                    text = f"the subject killed its process ({worker.ending()})"
                    ended.append((worker, "lost", (None, Lost("ProcessDied", text), None)))
                else:
                    ended.append((worker, "unloadable", f"it ended with {worker.ending()}"))
        return ended


def groups(caller: Caller, count: int, lanes: int) -> list[range]:
    """Split `count` calls into tasks: batches, concurrent calls, or single calls."""
    size = max(1, min(caller.batch or caller.concurrency, -(-count // lanes)))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


def packed_inputs(cases: list[Inputs], by_value: Collection[str] = ()) -> bytes:
    try:
        return packed(cases, by_value)
    except Exception as error:
        raise UsageError(
            f"the input {describe(dict(cases[0]), 120)} cannot be sent to a worker process "
            f"({error}). Build it inside the subject, or run without workers, executor and timeout."
        ) from None

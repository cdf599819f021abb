"""Spread calls over worker processes, and pin each hang or death on the call that caused it."""

from __future__ import annotations

import pickle
import re
import time
from collections import deque
from collections.abc import Callable, Collection
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._engine.calling import Caller, Inputs, Lost, Outcome, Stopped, timed_out
from morph._engine.worker import Worker, received
from morph._engine.world import active_set_up
from morph._process import inherited, threads
from morph._process.child import CAN_FORK, Died, TimedOut, ready
from morph._process.confinement import Confinement
from morph._process.guard import Guard
from morph._values.describe import describe
from morph._values.packing import packed

_FORKED = ". It ran in a fork, since it cannot be pickled, and code with threads may hang there."
_POLL = 0.1  # seconds between looks at whether a fork is stuck
_GRACE = 3.0  # seconds for a worker's exit handlers, which close displays and browsers


@attrs.define
class _Task:
    places: range
    deadline: float | None = None  # set once the worker has loaded the subject
    started: bool = False
    stuck_since: float | None = None


class Pool:
    """Workers are forks, so that a subject sees all that its test has set up.

    They are fresh interpreters with `fresh`, where forks are unsound, and once a fork has waited
    for a thread that it lacks. But if a test has set something up, that is refused.
    `before_repeats` is told how many calls are about to be made again.
    """

    def __init__(
        self,
        size: int,
        timeout: float | None,
        *,
        confinement: Confinement | None = None,
        fresh: bool = False,
        linger: float | None = None,
        before_repeats: Callable[[int], None] = lambda calls: None,
    ) -> None:
        self._before_repeats = before_repeats
        self._size = size
        self._confinement = confinement
        self._mend = "Run without workers, executor and timeout."
        if confinement is not None:
            self._mend = "With unconfined=True, it runs without the guard."
        self._forks = not fresh and self._should_fork()
        self._hung_up = inherited.connections() if CAN_FORK else []
        if self._hung_up and confinement is None and active_set_up():
            self._size, self._hung_up = 1, []  # one may hold the test's transaction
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
                worker.child.stop()
                if kind == "unloadable":
                    if not self._send_by_value(caller, str(content)):
                        self._inherit(caller, str(content), again=id(caller) in worker.inherited)
                    queue.append(_Task(places))
                elif kind == "stuck":
                    self._give_up_forks(caller)
                    self._before_repeats(len(places))
                    queue.append(_Task(places))
                elif len(places) > 1:
                    self._before_repeats(len(places))
                    half = len(places) // 2
                    queue += [_Task(places[:half]), _Task(places[half:])]
                else:
                    outcomes[places.start] = content
        return outcomes

    def let_forks_inherit(self, caller: Caller) -> None:
        """Give forks this very caller, and not a copy. A pickled lambda loses its source."""
        if self._forks:
            self._inherited[id(caller)] = caller

    def close(self, *, gently: bool) -> None:
        idle, busy, self._idle, self._busy = self._idle, list(self._busy), [], {}
        for worker in idle:
            worker.child.dismiss()
        for worker in busy:
            worker.child.stop()
        for worker in idle:
            worker.child.stop(grace=_GRACE if gently else 0)

    def _should_fork(self) -> bool:
        # Without the kernel's guard, a fork would be refused for all that its parent has loaded.
        is_refused = self._confinement is not None and not self._confinement.has_kernel
        if threads.forks_are_sound() and not is_refused:
            return True
        set_up = active_set_up()
        if set_up and not CAN_FORK:
            raise UsageError(f"a worker process would run without {set_up}. {self._mend}")
        return set_up is not None

    def _give_up_forks(self, caller: Caller) -> None:
        """Turn to fresh interpreters, since the subject seems to need a thread of this process."""
        obstacle = None
        try:
            packed(list(self._inherited.values()))
        except Exception:
            obstacle = "cannot be sent to a new process"
        if set_up := active_set_up():
            obstacle = f"would run without {set_up} in a new process"
        if obstacle:
            raise UsageError(
                f"{caller.subject.name} waits for ever in a fork, as code does that needs threads "
                f"which were started before (polars has such), and it {obstacle}. {self._mend}"
            )
        self._forks, self._inherited = False, {}
        while self._idle:
            self._idle.pop().child.stop()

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
            is_shared = any(known.reset for known, _ in self._payloads.values())
            own = worker.packer.pack(caller, self._by_value) if is_shared else None
            payload = is_shared, own or self._payloads[key][1]
        worker.known.add(key)
        worker.child.send_bytes(pickle.dumps((key, payload, inputs)))

    def _worker_for(self, key: int) -> Worker:
        while self._idle:
            worker = self._idle.pop()
            if worker.child.is_alive() and (key in worker.known or key not in self._inherited):
                return worker
            worker.child.stop()
        return Worker(
            dict(self._inherited),
            is_fork=self._forks or bool(self._inherited),
            hung_up=self._hung_up,
            confinement=self._confinement,
            linger=self._linger,
        )

    def _send_by_value(self, caller: Caller, cause: str) -> bool:
        """Without `fork`, send the code of a module that workers cannot import, as a test's is."""
        missing = re.search("No module named '(.+)'", cause)
        if missing is None or CAN_FORK or missing[1] in self._by_value:
            return False
        self._by_value.add(missing[1])
        self._payloads.pop(id(caller), None)
        return True

    def _inherit(self, caller: Caller, cause: str, *, again: bool) -> None:
        if again or not CAN_FORK:
            raise UsageError(
                f"{caller.subject.name} or its inputs cannot be loaded in a worker process "
                f"({cause}). {self._mend}"
            )
        self._inherited[id(caller)] = caller

    def _wait(self) -> list[tuple[Worker, str, Any]]:
        """Wait for news. Return the workers whose task is done, unloadable, stuck or lost."""
        deadlines = [task.deadline for task in self._busy.values() if task.deadline]
        patience = min([_POLL, *(deadline - time.monotonic() for deadline in deadlines)])
        ready([worker.child for worker in self._busy], patience)
        news = [(worker, *self._news(worker, task)) for worker, task in self._busy.items()]
        return [(worker, kind, content) for worker, kind, content in news if kind != "running"]

    def _news(self, worker: Worker, task: _Task) -> tuple[str, Any]:
        """Return how a worker's task stands, and the reply, cause or outcome that goes with it."""
        try:
            kind, content = pickle.loads(worker.child.receive_bytes(0))
        except TimedOut:
            return self._news_of_silence(worker, task)
        except Died as death:
            if not task.started:
                last_line = death.output.rpartition("\n")[2]
                return "unloadable", last_line or f"it ended with {death.how}"
            text = f"the subject killed its process ({death.how})"
            return "lost", (None, Lost("ProcessDied", text), None)
        if kind == "stopped":
            Guard.note(content)  # this process may be confined too
            return "lost", (None, Stopped("Stopped", content), None)
        if kind != "started":
            return kind, content
        task.started = True
        if self._timeout:
            task.deadline = time.monotonic() + self._timeout
        return "running", None

    def _news_of_silence(self, worker: Worker, task: _Task) -> tuple[str, Outcome | None]:
        now = time.monotonic()
        is_late = task.deadline is not None and now > task.deadline
        can_only_time_out = bool(worker.inherited and self._timeout)
        if worker.lacks_threads and not can_only_time_out and threads.is_stuck(worker.child.pid):
            task.stuck_since = task.stuck_since or now  # one look may fall between two threads
            if is_late or now - task.stuck_since > _POLL:
                return "stuck", None
        else:
            task.stuck_since = None
        if is_late and self._timeout:
            return "lost", timed_out(self._timeout, _FORKED if worker.inherited else "")
        return "running", None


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

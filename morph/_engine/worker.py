"""One worker process, from both of its ends. It can be killed at any moment."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import os
import pickle
import sys
from collections.abc import Sequence

import attrs

from morph._base.errors import UsageError
from morph._engine.calling import Caller, Inputs, Outcome
from morph._process import inherited, threads
from morph._process.child import Channel, Child, TimedOut
from morph._process.confinement import Confinement
from morph._process.guard import Guard
from morph._values.describe import describe
from morph._values.packing import Packer, Unpacker, packed, share_classes_with_forks


class Worker:
    """A process that makes calls, as its parent sees it.

    given: callers that cannot be pickled, which a fork inherits.
    hung_up: this process's connections that a fork is not to share.
    linger: it ends after so many seconds without work.
    """

    def __init__(
        self,
        given: dict[int, Caller],
        *,
        is_fork: bool,
        hung_up: Sequence[int],
        confinement: Confinement | None,
        linger: float | None,
    ) -> None:
        self.inherited = frozenset(given)
        self.packer = Packer()
        self.known = set(given)
        if given:
            share_classes_with_forks()
        if is_fork:
            work = functools.partial(_serve_in_fork, given, () if confinement else hung_up)
            self.child = Child.fork(work, confinement=confinement)
        else:
            self.child = Child.spawn(
                f"{__name__}:serve",
                hash_seed=_shared_hash_seed(),
                confinement=confinement or Confinement.current,
            )
        self.lacks_threads = is_fork and threads.has_other_threads()
        self.child.send(linger)


def _shared_hash_seed() -> int:
    """A source and its follow-up may run in two workers, whose sets must have one order."""
    chosen = os.environ.get("PYTHONHASHSEED", "")
    return int(chosen) if chosen.isdigit() else 0


def _serve_in_fork(callers: dict[int, Caller], hung_up: Sequence[int], channel: Channel) -> None:
    inherited.hang_up(hung_up)
    inherited.unshare_positions()
    if threads.is_loaded("libgomp", "libomp", "libiomp"):
        import threadpoolctl

        threadpoolctl.threadpool_limits(1, "openmp")  # or it would wait for its parent's threads
    serve(channel, callers)


def serve(channel: Channel, given: dict[int, Caller] | None = None) -> None:
    """Answer each task with "unloadable", or with "started" and then "done" or "stopped"."""
    callers = dict(given or {})
    unpacker = Unpacker()

    def reply(kind: str, content: object = None) -> None:
        channel.send_bytes(pickle.dumps((kind, content)))

    with contextlib.suppress(EOFError, BrokenPipeError, TimedOut), contextlib.ExitStack() as stack:
        context = None
        linger = channel.receive()
        while True:
            key, payload, cases = pickle.loads(channel.receive_bytes(linger))
            try:
                if payload is not None:
                    is_shared, data = payload
                    callers[key] = unpacker.unpack(data) if is_shared else pickle.loads(data)
                inputs = pickle.loads(cases)
            except Exception as error:
                reply("unloadable", f"{type(error).__name__}: {error}")
                continue
            _load_event_loop(callers[key])
            if context is None and "hypothesis" in sys.modules:  # which is slow to import
                from morph._engine.harness import test_context

                context = stack.enter_context(test_context())  # for `assume` and `note`
            Guard.listener = functools.partial(reply, "stopped")
            reply("started")
            reply("done", answer(callers[key], inputs))
            Guard.listener = None
    for caller in callers.values():
        caller.close()


def _load_event_loop(caller: Caller) -> None:
    """Import what an async subject needs before its time starts to run."""
    function = caller.subject.function
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    if is_async or "asyncio" in sys.modules:
        importlib.import_module("morph._engine.loop")


def answer(caller: Caller, cases: list[Inputs]) -> bytes:
    """Make the calls. Pack their outcomes, or the exception that ends the check, for `received`."""
    try:
        outcomes = caller.call(cases)
    except BaseException as error:
        return packed(_portable(error) or UsageError(f"{type(error).__name__}: {error}"))
    plain = [
        (output, error and attrs.evolve(error, exception=_portable(error.exception)), None, *rest)
        for output, error, _, *rest in outcomes
    ]
    try:
        return packed(plain)
    except Exception as error:
        text = f"{caller.subject.name} returned {describe(plain[0][0], 80)}"
        return packed(
            UsageError(
                f"{text}, which cannot leave its worker process ({error}). Return plain data, "
                "or run without workers, executor and timeout."
            )
        )


def received(reply: bytes) -> list[Outcome]:
    """Return the outcomes that `answer` packed, or raise the exception that it did."""
    try:
        result = pickle.loads(reply)
    except Exception as error:
        raise UsageError(
            f"an output cannot be loaded outside its worker process ({error}). Return plain "
            "data, or run without workers, executor and timeout."
        ) from None
    if isinstance(result, BaseException):
        raise result
    return result  # type: ignore[no-any-return]


def _portable(error: BaseException | None) -> BaseException | None:
    """Return the exception if it survives pickling, and else `None`."""
    try:
        pickle.loads(packed(error))
    except Exception:
        return None
    return error

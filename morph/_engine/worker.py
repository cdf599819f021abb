"""One worker process, from both of its ends. It can be killed at any moment."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import sys

import attrs

from morph._base.errors import UsageError
from morph._engine.calling import Caller, Inputs, Outcome
from morph._process.child import Channel, Child, TimedOut
from morph._values.describe import describe
from morph._values.packing import Packer, Unpacker, packed, share_classes_with_forks


class Worker:
    """A fresh interpreter or, for a subject that cannot be pickled, a fork that inherits it.

    With `linger`, it ends after that many seconds without work.
    """

    def __init__(self, inherited: dict[int, Caller], linger: float | None) -> None:
        self.inherited = frozenset(inherited)
        self.packer = Packer()
        self.known = set(self.inherited)
        if inherited:
            share_classes_with_forks()
            self.child = Child.fork(functools.partial(_serve_in_fork, inherited))
        else:
            self.child = Child.spawn(f"{__name__}:serve", hash_seed=_shared_hash_seed())
        self.child.send(linger)


def _shared_hash_seed() -> int:
    """A source and its follow-up may run in two workers, whose sets must have one order."""
    chosen = os.environ.get("PYTHONHASHSEED", "")
    return int(chosen) if chosen.isdigit() else 0


def _serve_in_fork(callers: dict[int, Caller], channel: Channel) -> None:
    import threadpoolctl

    threadpoolctl.threadpool_limits(1, "openmp")  # or it would wait for its parent's threads
    serve(channel, callers)


def serve(channel: Channel, inherited: dict[int, Caller] | None = None) -> None:
    """Answer each task with "unloadable", or with "started" and then "done"."""
    callers = dict(inherited or {})
    unpacker = Unpacker()

    def reply(kind: str, content: object = None) -> None:
        channel.send_bytes(pickle.dumps((kind, content)))

    with contextlib.suppress(EOFError, BrokenPipeError, TimedOut):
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
            reply("started")
            with _test_context():
                reply("done", answer(callers[key], inputs))
    for caller in callers.values():
        caller.close()


def _test_context() -> contextlib.AbstractContextManager[object]:
    """Let a subject call `assume` and `note`. Hypothesis is slow to import, so that waits."""
    if "hypothesis" not in sys.modules:
        return contextlib.nullcontext()
    from morph._engine.internals import test_context

    return test_context()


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

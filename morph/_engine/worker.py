"""One worker process, from both of its ends. It can be killed at any moment."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._engine.calling import Caller, Inputs, Outcome
from morph._values.describe import describe
from morph._values.packing import Packer, Unpacker, packed, share_classes_with_forks

_GRACE = 3.0  # seconds for a worker's exit handlers, which close displays and browsers


class Worker:
    """A loky process or, for a subject that cannot be pickled, a fork that inherits it.

    With `linger`, it ends after that many seconds without work.
    """

    def __init__(self, inherited: dict[int, Caller], linger: float | None) -> None:
        from loky.backend import get_context

        context: Any = multiprocessing.get_context("fork") if inherited else get_context("loky")
        if inherited:
            share_classes_with_forks()
        self.connection, far_end = multiprocessing.Pipe()
        self.inherited = frozenset(inherited)
        self.packer = Packer()
        self.known = set(self.inherited)
        lifeline, self._lifeline = multiprocessing.Pipe(duplex=False)
        arguments = far_end, inherited, os.getpid(), linger, lifeline
        # A source and its follow-up may run in two workers, whose sets must have one order.
        hash_seed = os.environ.get("PYTHONHASHSEED", "")
        env = {"PYTHONHASHSEED": hash_seed if hash_seed.isdigit() else "0"}
        extra = {} if inherited else {"env": env}
        self.process = context.Process(target=_serve, args=arguments, **extra)
        # Dask's workers are daemons, which multiprocessing forbids to have children
        # for fear of orphans. These end by themselves when their parent does.
        current = multiprocessing.current_process()
        was_daemon, current.daemon = current.daemon, False
        try:
            self.process.start()
        finally:
            current.daemon = was_daemon
        far_end.close()
        lifeline.close()

    def ending(self) -> str:
        """How the process died."""
        self.process.join(1)
        code = self.process.exitcode
        if code is not None and -code in signal.valid_signals():
            return f"signal {signal.Signals(-code).name}"
        return f"exit code {code}"

    def dismiss(self) -> None:
        with contextlib.suppress(OSError):
            self.connection.send(None)

    def stop(self, *, gently: bool) -> None:
        """End the process, and with it all that the subject started."""
        deadline = time.monotonic() + (_GRACE if gently else 0)
        try:
            while time.monotonic() < deadline and self.process.is_alive():
                time.sleep(0.002)
        finally:
            if hasattr(os, "killpg"):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.process.pid, signal.SIGKILL)
            if self.process.is_alive():  # too young to lead a group
                with contextlib.suppress(ProcessLookupError):
                    os.kill(self.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            self.process.join()
            self.connection.close()
            self._lifeline.close()


def _serve(
    connection: Any, callers: dict[int, Caller], parent: int, linger: float | None, lifeline: Any
) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # Ctrl-C is for the parent, which then kills this whole group
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        _end_at_close_of(lifeline)
    if callers:  # this is a fork, in which OpenMP would wait for its parent's threads
        import threadpoolctl

        threadpoolctl.threadpool_limits(1, "openmp")
    unpacker = Unpacker()
    with contextlib.suppress(EOFError, BrokenPipeError):
        while connection.poll(linger) and (message := connection.recv()) is not None:
            key, payload, cases = message
            try:
                if payload is not None:
                    is_shared, data = payload
                    callers[key] = unpacker.unpack(data) if is_shared else pickle.loads(data)
                inputs = pickle.loads(cases)
            except Exception as error:
                connection.send(("unloadable", f"{type(error).__name__}: {error}"))
                continue
            connection.send(("started", None))
            with _test_context():
                connection.send(("done", answer(callers[key], inputs)))
    for caller in callers.values():
        caller.close()


def _test_context() -> Any:
    """Let a subject call `assume` and `note`. Hypothesis is slow to import, so that waits."""
    if "hypothesis" not in sys.modules:
        return contextlib.nullcontext()
    from morph._engine.internals import test_context

    return test_context()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os.killpg(0, signal.SIGKILL)


def _end_at_close_of(lifeline: Any) -> None:
    """Have Linux kill this group when the parent is gone: C code may let no thread run."""
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def answer(caller: Caller, cases: list[Inputs]) -> bytes:
    """The outcomes of the calls, or the exception that ends the check, packed for `received`."""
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
    try:
        pickle.loads(packed(error))
    except Exception:
        return None
    return error

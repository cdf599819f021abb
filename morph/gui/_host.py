"""The process that hosts one application, from both of its ends.

It is a fork, so a factory need not be importable or picklable. All that the application starts
ends with it.
"""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import gc
import io
import os
import pickle
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from morph import UsageError
from morph.extend.system import (
    CAN_FORK,
    Channel,
    Child,
    Confinement,
    Died,
    TimedOut,
    scratch_folder,
    unpickled,
)
from morph.gui._briefing import IllegalStart, Rules, hiding_untyped
from morph.gui._crash import Crash, crash, detail_of
from morph.gui._driver import Driver
from morph.gui._event import USE, Event
from morph.gui._passwords import known_passwords, password, presumed, scrubbed
from morph.gui._player import Grant, Message, Player
from morph.gui._state import State, Trace
from morph.gui._walk import Walk

_PREPARATION = 120.0  # seconds for a display or a browser to come up
_GRACE = 2.0  # seconds for them to go down
# Seconds after which an idle host ends, and so lets go of its browser and the caller's pipes.
_LINGER = 30.0
_XDG = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}


@attrs.frozen
class _Died:
    how: str


def _from_confined(data: bytes) -> Any:
    """Read a message, which can have none of the application's code run in this process."""
    kinds = Event, State, Trace, Grant, _Died, UsageError, IllegalStart
    try:
        return unpickled(data, [*kinds, crash, password, presumed])
    except pickle.UnpicklingError as error:
        raise UsageError(
            f"{error}. An event or a widget's property may hold only None, booleans, numbers, "
            "text and tuples of those."
        ) from None


class Host:
    def __init__(self, driver: Driver, rules: Rules) -> None:
        if not CAN_FORK:
            raise UsageError("morph.gui needs a system with fork(). On Windows, run it under WSL.")
        self._timeout, self._start, self._texts = rules.timeout, rules.start, rules.texts
        self._read = _from_confined if driver.forks and not rules.unconfined else pickle.loads
        self._lock = threading.Lock()
        self._folder = Path(scratch_folder())
        self._is_ready = False
        self._last_used = time.monotonic()
        serve = _Server(driver, rules, self._folder).serve
        self._child = Child.fork(serve, scratch=str(self._folder))

    @property
    def is_spent(self) -> bool:
        """Whether it has ended, or may be about to for lack of work."""
        is_stale = time.monotonic() - self._last_used > _LINGER - 5
        return not self._child.is_alive() or (is_stale and not self.is_busy)

    @property
    def is_busy(self) -> bool:
        return self._lock.locked()

    def play(self, walk: Walk, screenshots: Sequence[int]) -> Trace:
        with self._lock:
            try:
                result = self._exchange(walk, screenshots)
            except BaseException as error:  # a hang or Ctrl-C: what it says next is out of turn
                self.close(gently=False)
                if not isinstance(error, Crash):
                    raise
                result = error
            self._last_used = time.monotonic()
        if isinstance(result, Crash):
            result.trace = hiding_untyped(result.trace, walk.start, self._texts)
        if isinstance(result, Exception):
            raise result
        return hiding_untyped(result, walk.start, self._texts)

    def close(self, *, gently: bool = True) -> None:
        self._child.stop(grace=_GRACE if gently else 0)

    def _exchange(self, walk: Walk, screenshots: Sequence[int]) -> Trace | Exception:
        events: list[Event] = []
        if not self._is_ready:
            if isinstance(problem := self._receive(_PREPARATION, events), Exception):
                raise problem
            self._is_ready = True
        self._child.send_bytes(pickle.dumps((walk, screenshots)))
        while True:
            message = self._receive(self._timeout * (1 if events else 3), events)
            if isinstance(message, Event):
                events.append(message)
            elif isinstance(message, Grant):
                events.clear()
            elif message is not None:
                return message  # type: ignore[no-any-return]

    def _receive(self, seconds: float, events: list[Event]) -> Any:
        try:
            message = self._read(self._child.receive_bytes(seconds))
        except TimedOut:
            text = f"the application timed out: it did not respond for {seconds:g} s"
            raise crash("TimeoutError", text, Trace(tuple(events), ())) from None
        except Died as death:
            raise self._death(death.how, events) from None
        if isinstance(message, _Died):
            return self._death(message.how, events)
        return message

    def _death(self, how: str, events: list[Event]) -> Crash:
        output = ""
        with contextlib.suppress(OSError):
            output = (self._folder / "output").read_text(errors="replace")
        # Nobody is left to say which of the texts of `start` are passwords.
        secrets = [str(event.value) for event in self._start if event.kind in ("type", USE)]
        output = scrubbed(output, [*secrets, *known_passwords()])
        _, fatal, stack = output.partition("Fatal Python error")
        lines = (fatal + stack).splitlines()[:7] or output.splitlines()[-6:]
        text = "\n".join([f"the application killed its process ({how})", *lines])
        return crash("ProcessDied", text, Trace(tuple(events), ()))


@attrs.define
class _Server:
    driver: Driver
    rules: Rules
    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def serve(self, caller: Channel) -> None:
        """Prepare the driver, and play the walks that the caller sends until it is done or idle."""
        try:
            self._detach()
            self.driver.prepare()
        except Exception as error:
            text = f"the driver could not start: {type(error).__name__}: {detail_of(error)}"
            _send(caller, error if isinstance(error, UsageError) else UsageError(text))
            return
        try:
            gc.freeze()
            _send(caller, None)
            while True:
                walk, screenshots = pickle.loads(caller.receive_bytes(_LINGER))
                if self.driver.forks:
                    self._play_in_fork(caller, walk, screenshots)
                else:
                    send = functools.partial(_send, caller)
                    Player(self.driver, self.rules, walk, screenshots, str(self.home), send).play()
        except (EOFError, TimedOut):
            pass
        finally:
            self.driver.close()
        shutil.rmtree(self.folder, ignore_errors=True)  # an idle caller may not do so for long

    def _detach(self) -> None:
        """Leave the caller's terminal and, for a Python application, its folders."""
        gc.freeze()  # the caller's garbage is not ours to finalize
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        output = os.open(self.folder / "output", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(output, 1)
        os.dup2(output, 2)
        sys.stdout = sys.stderr = os.fdopen(output, "w", buffering=1, errors="replace")
        faulthandler.enable(sys.stderr, all_threads=False)
        warnings.resetwarnings()  # a test runner's "error" filter would make crashes of them
        if not self.driver.forks:
            tempfile.tempdir = os.environ["TMPDIR"] = str(self.folder)  # for a browser's profile
            return
        sys.path[:] = map(os.path.abspath, sys.path)
        sys.dont_write_bytecode = True
        os.environ["HOME"] = os.environ["PWD"] = str(self.home)
        os.environ["TMPDIR"] = str(self.folder)
        os.environ.update({f"XDG_{k}_HOME": str(self.home / v) for k, v in _XDG.items()})
        self._reset_home()

    def _reset_home(self) -> None:
        os.chdir(self.folder)
        shutil.rmtree(self.home, ignore_errors=True)
        self.home.mkdir(exist_ok=True)
        for source in map(Path, self.rules.files):
            copy: Any = shutil.copytree if source.is_dir() else shutil.copy
            copy(source, self.home / source.name)
        os.chdir(self.home)

    def _play_in_fork(self, caller: Channel, walk: Walk, screenshots: Sequence[int]) -> None:
        """Play a walk in a confined fork, which reports straight to the caller, or its death."""
        granted: list[str] = []

        def play(host: Channel) -> None:
            def send(message: Message) -> None:
                _send(caller, message)
                if isinstance(message, Trace | Exception | Grant):
                    host.send(message.folder if isinstance(message, Grant) else None)
                    os._exit(0)  # nothing to unwind, however many dialogs are open

            random.seed(0)
            rules, home = self.rules, str(self.home)
            player = Player(self.driver, rules, walk, screenshots, home, send, granted)
            confinement = Confinement(
                writable=rules.writable,
                unconfined=rules.unconfined,
                hides_secrets=False,
                network=True,
            )
            try:
                confinement.enter(str(self.folder), player.stop_at, granted=granted)
            except UsageError as refusal:
                send(refusal)
            player.play()

        while True:
            os.ftruncate(1, 0)
            needed = None
            with Child.fork(play, leads_group=False) as application:
                try:
                    needed = application.receive()
                except Died as death:
                    _send(caller, _Died(death.how))
            self._reset_home()
            if needed is None:
                return
            granted.append(needed)


def _send(caller: Channel, message: object) -> None:
    pickler = pickle.Pickler(data := io.BytesIO())
    pickler.dispatch_table = {}  # packages such as tblib register their own way for every error
    pickler.dump(message)
    caller.send_bytes(data.getvalue())

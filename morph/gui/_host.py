"""The process that hosts one application, from both of its ends.

It is a fork, so a factory need not be importable or picklable. It leads a process group, which
holds all that the application starts and is killed as one.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import math
import os
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any, NoReturn

import attrs

from morph import UsageError
from morph.extend.system import guard
from morph.gui._briefing import Rules
from morph.gui._crash import Crash, crash, detail_of
from morph.gui._driver import Driver
from morph.gui._event import USE, Event
from morph.gui._passwords import known_passwords, scrubbed
from morph.gui._player import Message, Player
from morph.gui._state import Trace
from morph.gui._walk import Walk

_PREPARATION = 120.0  # seconds for a display or a browser to come up
_GRACE = 2.0  # seconds for them to go down
# Seconds after which an idle host ends, and so lets go of its browser and the caller's pipes.
_LINGER = 30.0
_XDG = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}


@attrs.frozen
class _Died:
    status: int


class Host:
    def __init__(self, driver: Driver, rules: Rules) -> None:
        if not hasattr(os, "fork"):
            raise UsageError("morph.gui needs a system with fork(). On Windows, run it under WSL.")
        self._timeout, self._start = rules.timeout, rules.start
        self._owner = os.getpid()
        self._lock = threading.Lock()
        self._folder = Path(tempfile.mkdtemp(prefix="morph-gui-")).resolve()
        self._connection, far_end = Pipe()
        self._is_ready = False
        self._last_used = time.monotonic()
        self._pid: int | None = _fork()
        if self._pid == 0:
            self._connection.close()
            _then_exit(_Server(driver, rules, far_end, self._folder, self._owner).serve)
        far_end.close()

    @property
    def is_open(self) -> bool:
        return self._pid is not None and self._owner == os.getpid()

    @property
    def is_stale(self) -> bool:
        """Whether it may be about to end for lack of work."""
        return not self.is_busy and time.monotonic() - self._last_used > _LINGER - 5

    @property
    def is_busy(self) -> bool:
        return self._lock.locked()

    def play(self, walk: Walk, screenshots: Sequence[int]) -> Trace:
        with self._lock:
            try:
                result = self._exchange(walk, screenshots)
            except BaseException:  # a hang or Ctrl-C: whatever it says next is out of turn
                self.close(gently=False)
                raise
            self._last_used = time.monotonic()
        if isinstance(result, Exception):
            raise result
        return result

    def close(self, *, gently: bool = True) -> None:
        if not self.is_open or (pid := self._pid) is None:
            return
        self._pid = None
        with contextlib.suppress(OSError, EOFError):
            if gently:
                self._connection.send(None)
                self._connection.poll(_GRACE)
            else:  # lets a display remove its socket and lock
                os.killpg(pid, signal.SIGTERM)
                time.sleep(0.05)
        for kill in (os.killpg, os.kill):  # it may be too young to lead a group
            with contextlib.suppress(ProcessLookupError, PermissionError):
                kill(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
        self._connection.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _exchange(self, walk: Walk, screenshots: Sequence[int]) -> Trace | Exception:
        events: list[Event] = []
        if not self._is_ready:
            if isinstance(problem := self._receive(_PREPARATION, events), Exception):
                raise problem
            self._is_ready = True
        with contextlib.suppress(OSError):  # `_receive` reports the death
            self._connection.send((walk, screenshots))
        while True:
            message = self._receive(self._timeout * (1 if events else 3), events)
            if isinstance(message, Event):
                events.append(message)
            elif message is not None:
                return message  # type: ignore[no-any-return]

    def _receive(self, seconds: float, events: list[Event]) -> Any:
        if not self._connection.poll(seconds):
            text = f"the application timed out: it did not respond for {seconds:g} s"
            raise crash("TimeoutError", text, Trace(tuple(events), ()))
        try:
            message = self._connection.recv()
        except (EOFError, OSError):
            raise self._death("", events) from None
        if isinstance(message, _Died):
            code = os.waitstatus_to_exitcode(message.status)
            how = f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
            return self._death(f" ({how})", events)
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
        text = "\n".join([f"the application killed its process{how}", *lines])
        return crash("ProcessDied", text, Trace(tuple(events), ()))


@attrs.define
class _Server:
    driver: Driver
    rules: Rules
    connection: Connection
    folder: Path
    owner: int

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def serve(self) -> None:
        try:
            self._detach()
            self.driver.prepare()
        except Exception as error:
            text = f"the driver could not start: {type(error).__name__}: {detail_of(error)}"
            self.connection.send(error if isinstance(error, UsageError) else UsageError(text))
            return
        try:
            gc.freeze()
            self.connection.send(None)
            while (request := self._request()) is not None:
                if self.driver.forks:
                    self._play_in_fork(*request)
                else:
                    walk, screenshots = request
                    send = self.connection.send
                    Player(self.driver, self.rules, walk, screenshots, str(self.home), send).play()
        finally:
            self.driver.close()
            self._kill_group()

    def _request(self) -> Any:
        return self.connection.recv() if self._wait(self.connection, seconds=_LINGER) else None

    def _detach(self) -> None:
        """Leave the caller's terminal, signal handlers and, for a Python application, folders."""
        os.setsid()
        gc.freeze()  # the caller's garbage is not ours to finalize
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        output = os.open(self.folder / "output", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(output, 1)
        os.dup2(output, 2)
        sys.stdout = sys.stderr = os.fdopen(output, "w", buffering=1, errors="replace")
        faulthandler.enable(sys.stderr, all_threads=False)
        warnings.resetwarnings()  # a test runner's "error" filter would make crashes of them
        if not self.driver.forks:
            tempfile.tempdir = os.environ["TMPDIR"] = str(self.folder)  # for a browser's profile
            threading.Thread(target=self._wait, daemon=True).start()
            return
        sys.path[:] = map(os.path.abspath, sys.path)
        sys.dont_write_bytecode = True
        os.environ["HOME"] = os.environ["PWD"] = str(self.home)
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

    def _wait(self, *readable: Any, seconds: float = math.inf) -> bool:
        """Wait for something to read. If the caller has gone, take the whole group along."""
        deadline = time.monotonic() + seconds
        while not wait(readable, 0.5):
            if time.monotonic() > deadline:
                return False
            if os.getppid() != self.owner:
                self._kill_group()
        return True

    def _kill_group(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)

    def _play_in_fork(self, walk: Walk, screenshots: Sequence[int]) -> None:
        os.ftruncate(1, 0)
        ending, alive = os.pipe()

        def send(message: Message) -> None:
            self.connection.send(message)
            if isinstance(message, Trace | Exception):
                os.write(alive, b".")
                os._exit(0)  # nothing to unwind, however many dialogs are open

        def play() -> None:
            random.seed(0)
            player = Player(self.driver, self.rules, walk, screenshots, str(self.home), send)
            guard([str(self.folder), tempfile.gettempdir(), "/dev"], player.stop_at)
            player.play()

        if (pid := _fork()) == 0:
            _then_exit(play)
        os.close(alive)
        has_answered = self._wait(ending) and os.read(ending, 1)
        os.close(ending)
        status = os.waitpid(pid, 0)[1]
        if not has_answered:
            self.connection.send(_Died(status))
        self._reset_home()


def _fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of the caller's other threads
        return os.fork()


def _then_exit(work: Callable[[], None]) -> NoReturn:
    """A fork must never return into its parent's code."""
    try:
        work()
    except BaseException as error:
        print(f"{type(error).__name__}: {detail_of(error)}", file=sys.stderr)
    finally:
        os._exit(1)

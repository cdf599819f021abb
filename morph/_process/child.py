"""A child process, as its parent sees it.

Every child gets the same answers:

- A time-out raises `TimedOut`, and a death raises `Died`, from `receive`.
- A child leads a session, so Ctrl-C reaches only the parent, which stops it while unwinding.
- `stop` ends the child and all that it started, and removes its scratch folder.
- If the parent ends without that, as after SIGTERM or SIGKILL, a watcher does the same.
"""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Self

from morph._base.errors import UsageError
from morph._process import inside
from morph._process.channel import Channel, TimedOut, deadline_in, readable, seconds_until
from morph._process.confinement import Confinement
from morph._process.guard import Guard
from morph._process.resources import remove_scratch, scratch_folder

__all__ = ["CAN_FORK", "Channel", "Child", "Died", "TimedOut", "ready"]

CAN_FORK = hasattr(os, "fork")
_POLL = 0.25  # seconds. A child's own child can hold the channel open after its death.
_TIME_TO_TIDY = 0.1  # seconds between SIGTERM and SIGKILL, in which a display removes its lock
# Its input closes when the parent is gone. It works while the child is stuck in C code.
_WATCHER = """\
read _
kill -s TERM -- "-$1" && sleep 0.1
kill -s KILL -- "-$1"
[ -z "$2" ] || { chmod -R u+rwX "$2"; rm -rf "$2"; }
"""

_running: set[Child] = set()


class Died(Exception):
    """A child ended before its next message.

    how: such as "signal SIGSEGV" or "exit code 1".
    output: the traceback of a quiet child that raised, or what its interpreter said at start.
    """

    def __init__(self, how: str, output: str = "") -> None:
        super().__init__(f"{how}\n{output}".strip())
        self.how = how
        self.output = output


class Child:
    """A process that calls one function with a `Channel`. Make one with `spawn` or `fork`."""

    def __init__(self, channel: Channel, scratch: str | None, *, leads_group: bool) -> None:
        self.pid = 0
        self.scratch = scratch
        self.exit_code: int | None = None  # negative for a signal
        self._channel = channel
        self._leads_group = leads_group and hasattr(os, "killpg")
        self._spawned: subprocess.Popen[bytes] | None = None
        self._watcher: subprocess.Popen[bytes] | None = None
        self._errors: IO[bytes] | None = None
        _running.add(self)

    @classmethod
    def spawn(
        cls,
        function: str,
        *,
        python: str | os.PathLike[str] | None = None,
        path: Sequence[str | os.PathLike[str]] | None = None,
        hash_seed: int = 0,
        confinement: Confinement | None = None,
        quiet: bool = False,
    ) -> Child:
        """Start a fresh interpreter that calls "package.module:function", and return at once.

        python: another interpreter, which keeps its own `sys.path`. It need not have morph.
        path: folders to put first on the child's `sys.path`.
        quiet: discard what it prints. A child with a confinement is always quiet.
        """
        program = shutil.which(python or sys.executable)
        if program is None:
            raise UsageError(f"there is no Python interpreter at {python or sys.executable}.")
        scratch = None
        environment = dict(os.environ)
        if confinement is not None:
            scratch = scratch_folder()
            environment = confinement.environment(scratch)
        environment["PYTHONHASHSEED"] = str(hash_seed)
        if folders := environment.get("PYTHONPATH"):
            environment["PYTHONPATH"] = os.pathsep.join(_absolute(folders.split(os.pathsep)))
        orders = {
            "function": function,
            "argv": sys.argv,
            "first_on_path": _absolute(path or ()),
            "path": None if python else _absolute(sys.path),
            "confinement": confinement and dataclasses.asdict(confinement),
            "scratch": scratch,
            "quiet": quiet or confinement is not None,
        }
        with Guard.off():
            channel, far_end = Channel.pair()
            child = cls(channel, scratch, leads_group=True)
            with contextlib.closing(far_end), child._stopped_on_error():
                child._start_interpreter(os.path.abspath(program), orders, environment, far_end)
                child._start_watcher()
        return child

    @classmethod
    def fork(
        cls,
        function: Callable[[Channel], object],
        *,
        confinement: Confinement | None = None,
        scratch: str | None = None,
        leads_group: bool = True,
    ) -> Child:
        """Start a copy of this process that calls `function`, which need not be picklable.

        scratch: a folder from `scratch_folder`, to be removed with the child.
        leads_group: a child gives False for a quick fork of its own, which then ends with it.
        """
        inside.flush_output()  # or both processes would print it
        with Guard.off(), warnings.catch_warnings():
            if confinement is not None:
                scratch = scratch or scratch_folder()
            warnings.simplefilter("ignore", DeprecationWarning)  # of the caller's other threads
            channel, far_end = Channel.pair()
            child = cls(channel, scratch, leads_group=leads_group)
            with child._stopped_on_error():
                if confinement is not None:
                    child._errors = tempfile.TemporaryFile()  # noqa: SIM115
                    errors = os.dup(child._errors.fileno())  # the fork closes the other
                    function = functools.partial(
                        inside.confined, confinement, str(scratch), errors, function
                    )
                child.pid = os.fork()
        if child.pid == 0:
            inside.run_forked(function, far_end, leads_group=leads_group)
        if confinement is not None:
            os.close(errors)
        with Guard.off(), contextlib.closing(far_end), child._stopped_on_error():
            child._start_watcher()
        return child

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def fileno(self) -> int:
        return self._channel.fileno()

    def send(self, message: object) -> None:
        """Send a message as JSON. If the child is dead, the next `receive` says so."""
        self.send_bytes(json.dumps(message).encode())

    def send_bytes(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._channel.send_bytes(data)

    def receive(self, seconds: float | None = None) -> Any:
        """Return the child's next JSON message, or raise `TimedOut` or `Died`."""
        return json.loads(self.receive_bytes(seconds))

    def receive_bytes(self, seconds: float | None = None) -> bytes:
        deadline = deadline_in(seconds)
        while True:
            was_alive = self.is_alive()  # asked first, so that its last words are read
            try:
                return self._channel.receive_bytes(min(seconds_until(deadline), _POLL * was_alive))
            except EOFError:
                raise self._death() from None
            except TimedOut:
                if not was_alive:
                    raise self._death() from None
                if not seconds_until(deadline):
                    raise TimedOut(f"no answer within {seconds:g} s") from None

    def is_alive(self) -> bool:
        """Return whether the child runs. In a later fork of its parent, it counts as gone."""
        if self not in _running or self.exit_code is not None:
            return False
        if self._reap(block=False):
            self._end()  # what it left behind
        return self.exit_code is None

    def dismiss(self) -> None:
        """Tell the child that no more will come: its `receive` raises `EOFError`."""
        self._channel.finish_sending()

    def stop(self, grace: float = 0.0) -> None:
        """End the child and all that it started. It has `grace` seconds to end by itself."""
        if self not in _running:
            return
        try:
            if grace:
                self.dismiss()
                self._wait_for_exit(grace)
        finally:
            if self.pid and self.exit_code is None:
                self._end()
            if self.scratch is not None:
                remove_scratch(self.scratch)
            if self._watcher is not None:
                with Guard.off():
                    self._watcher.kill()
                self._watcher.wait()
            self._let_go()

    def _start_interpreter(
        self, program: str, orders: dict[str, Any], environment: dict[str, str], far_end: Channel
    ) -> None:
        options: dict[str, Any] = {}
        if orders["quiet"]:
            self._errors = tempfile.TemporaryFile()  # noqa: SIM115
            options.update(stdout=subprocess.DEVNULL, stderr=self._errors)
        if sys.platform == "win32":
            os.set_handle_inheritable(far_end.fileno(), True)
            handles = {"handle_list": [far_end.fileno()]}
            options.update(startupinfo=subprocess.STARTUPINFO(lpAttributeList=handles))
        else:
            options.update(pass_fds=[far_end.fileno()], start_new_session=True)
        package = Path(__file__).parents[1] / "__init__.py"
        orders_as_json = json.dumps({**orders, "channel": far_end.fileno()})
        try:
            self._spawned = subprocess.Popen(
                [program, "-c", inside.BOOTSTRAP, str(package), orders_as_json],
                stdin=subprocess.DEVNULL,
                env=environment,
                **options,
            )
        except OSError as error:
            raise UsageError(f"cannot start {program}: {error.strerror}.") from None
        self.pid = self._spawned.pid

    def _start_watcher(self) -> None:
        if self._leads_group:
            self._watcher = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHER, "morph-watcher", str(self.pid), self.scratch or ""],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
                start_new_session=True,
            )

    @contextlib.contextmanager
    def _stopped_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop()
            raise

    def _reap(self, *, block: bool) -> bool:
        """Collect the exit code if the child has ended, and return whether it has."""
        if self.exit_code is not None:
            return True
        if self._spawned is not None:
            self.exit_code = self._spawned.wait() if block else self._spawned.poll()
        else:
            try:
                pid, status = os.waitpid(self.pid, 0 if block else os.WNOHANG)
            except ChildProcessError:  # the user's program collects all children itself
                pid, status = self.pid, 0
            if pid:
                self.exit_code = os.waitstatus_to_exitcode(status)
        return self.exit_code is not None

    def _wait_for_exit(self, seconds: float) -> None:
        deadline = deadline_in(seconds)
        while self.is_alive() and seconds_until(deadline):
            time.sleep(0.001)

    def _end(self) -> None:
        """Kill the child and its group, and collect its exit code."""
        deadline = deadline_in(_TIME_TO_TIDY)
        if self._signal_group(signal.SIGTERM):
            while seconds_until(deadline):
                if self._reap(block=False) and not self._signal_group(0):
                    return
                time.sleep(0.001)
            self._signal_group(signal.SIGKILL)
        if not self._reap(block=False):  # it has no group, or is too young to lead it
            with Guard.off(), contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            self._reap(block=True)

    def _signal_group(self, number: int) -> bool:
        """Send a signal to the child's group, and return whether anyone was there."""
        if not self._leads_group:
            return False
        try:
            with Guard.off():
                os.killpg(self.pid, number)
        except (ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            return False
        return True

    def _death(self) -> Died:
        self._wait_for_exit(1)
        code = self.exit_code
        if code is None:
            self._end()
            return Died("a closed connection")
        output = ""
        if self._errors is not None:
            self._errors.seek(0)
            output = self._errors.read().decode(errors="replace").strip()
        if -code in list(signal.Signals):
            return Died(f"signal {signal.Signals(-code).name}", output)
        return Died(f"exit code {code}", output)

    def _let_go(self) -> None:
        """Close this process's ends of all that leads to the child."""
        _running.discard(self)
        self._channel.close()
        if self._errors is not None:
            self._errors.close()
        if self._watcher is not None and self._watcher.stdin is not None:
            self._watcher.stdin.close()
        for process in (self._spawned, self._watcher):
            if process is not None and process.returncode is None:
                process.returncode = 0  # in a fork, which must not wait for it or warn of it


def ready(children: Iterable[Child], seconds: float | None = None) -> list[Child]:
    """Wait until some of the children have spoken or died, and return those; or none, in time."""
    children = list(children)
    deadline = deadline_in(seconds)
    while children:
        numbers = [child.fileno() for child in children]
        speaking = readable(numbers, min(seconds_until(deadline), _POLL))
        found = [child for child in children if child.fileno() in speaking or not child.is_alive()]
        if found or not seconds_until(deadline):
            return found
    return []


def _absolute(folders: Iterable[str | os.PathLike[str]]) -> list[str]:
    return [os.path.abspath(folder) for folder in folders]


@atexit.register
def _stop_all() -> None:
    for child in list(_running):
        child.stop()


def _disown_all() -> None:
    """In a new fork, let go of the parent's children, whose watchers would else wait for it."""
    for child in list(_running):
        child._let_go()


if CAN_FORK:
    os.register_at_fork(after_in_child=_disown_all)

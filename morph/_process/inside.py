"""The first and the last thing that a child process does."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import pkgutil
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

from morph._process import inherited
from morph._process.channel import Channel
from morph._process.confinement import Confinement

# Loads the package morph from its file. Its neighbours there belong to another environment.
BOOTSTRAP = """\
import sys
if sys.version_info < (3, 11):
    sys.exit("morph needs Python 3.11 or later, and this is " + sys.version.split()[0])
if sys.path[0] == "":
    del sys.path[0]
import importlib.util
spec = importlib.util.spec_from_file_location("morph", sys.argv[1])
sys.modules["morph"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["morph"])
importlib.import_module("morph._process.inside").run_spawned(sys.argv[2])
"""


def run_spawned(orders_as_json: str) -> NoReturn:
    """Set up a fresh interpreter as `Child.spawn` has ordered, and call its function."""
    orders = json.loads(orders_as_json)
    channel = Channel(socket.socket(fileno=orders["channel"]))
    # Without a file, libraries such as python-dotenv take this for an interactive session.
    sys.modules["__main__"].__file__ = __file__
    sys.argv[:] = orders["argv"]
    sys.path[:] = orders["first_on_path"] + (orders["path"] or sys.path)

    def work() -> None:
        if orders["confinement"] is not None:
            confinement = Confinement(**orders["confinement"])
            os.chdir(confinement.folder or orders["scratch"])
            confinement.enter(orders["scratch"])
        pkgutil.resolve_name(orders["function"])(channel)

    code = _exit_code_of(work, is_quiet=orders["quiet"])
    if orders["confinement"] is not None:
        os._exit(code)  # the code under test may have left threads and exit handlers
    sys.exit(code)


def run_forked(
    function: Callable[[Channel], object], channel: Channel, *, leads_group: bool
) -> NoReturn:
    """Call a function in a new fork and then exit, for a fork must not run its parent's code."""
    code = 1
    try:
        if leads_group:
            os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        code = _exit_code_of(functools.partial(function, channel), is_quiet=False)
        flush_output()
    finally:
        os._exit(code)


def confined(
    confinement: Confinement,
    scratch: str,
    errors: int,
    function: Callable[[Channel], object],
    channel: Channel,
) -> None:
    """Give a fork the surroundings that a confined fresh interpreter has, and call a function."""
    environment = confinement.environment(scratch)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:] = map(os.path.abspath, sys.path)
    os.chdir(confinement.folder or scratch)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1):
        os.dup2(nowhere, standard)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w", errors="replace")
    inherited.let_go_of_streams(kept=[channel.fileno()])

    def work() -> None:
        confinement.enter(scratch)
        function(channel)

    os.dup2(errors, 2)
    os._exit(_exit_code_of(work, is_quiet=True))


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):  # it is None, or closed
            stream.flush()


def _exit_code_of(work: Callable[[], object], *, is_quiet: bool) -> int:
    """Do the work. Even a quiet child writes an uncaught exception to its standard error."""
    errors = 2
    if is_quiet:
        errors = os.dup(2)
        os.dup2(1, 2)
    try:
        work()
    except (EOFError, BrokenPipeError):  # the parent is done with this child
        return 0
    except SystemExit as ending:
        if isinstance(ending.code, int):
            return ending.code
        return int(ending.code is not None)
    except BaseException:
        os.write(errors, traceback.format_exc().encode(errors="replace"))
        return 1
    return 0

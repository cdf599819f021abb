"""Where the kernel cannot confine, refuse all code that the audit hook would not see whole."""

from __future__ import annotations

import contextlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from morph._base.errors import UsageError
from morph._process.hook import WRITING, Arguments, Hook, StopAt

# The compiled modules of Python itself that change files with no audit event.
_UNSEEN = {"_dbm", "_gdbm", "_tkinter", "_curses"}
# Compiled packages that morph needs, and that open files through Python.
_SEEN = {"numpy", "hypothesis"}
_MEND = "This system has no Landlock to confine it. Only --unconfined, or unconfined=True, runs it"


def refuse_compiled_code(hook: Hook, stop_at: StopAt) -> None:
    """Refuse what is loaded already, and have the hook stop the rest."""
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if _is_unseen(name, file):
            raise UsageError(f"the compiled module {name} is loaded. {_MEND}.")

    def on_import(_: str, arguments: Arguments) -> None:
        if _is_unseen(*arguments[:2]):
            stop_at(f"load the compiled module {arguments[0]}. {_MEND}")

    def on_foreign_function(_: str, arguments: Arguments) -> None:
        importer = sys._getframe(2)  # past this function and the hook
        while importer.f_back and importer.f_globals.get("__name__") == "ctypes":
            importer = importer.f_back
        if str(importer.f_globals.get("__name__")).partition(".")[0] not in _SEEN:
            stop_at(f"call the C function {arguments[1]}. {_MEND}")

    hook.watchers |= {"import": on_import, "ctypes.dlsym": on_foreign_function}
    _watch_silent_functions(hook, stop_at)
    with contextlib.suppress(ImportError):
        _forbid_attach(stop_at)


def _is_unseen(module: str, file: object) -> bool:
    if not isinstance(file, str) or not file.endswith(tuple(EXTENSION_SUFFIXES)):
        return False
    top = module.partition(".")[0]
    is_standard = top in sys.stdlib_module_names or "lib-dynload" in file
    return top in _UNSEEN or not (is_standard or top in _SEEN)


def _watch_silent_functions(hook: Hook, stop_at: StopAt) -> None:
    """Replace the functions whose audit event is missing, or lacks its `dir_fd`."""
    usual_open = os.open

    def watched_open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
        if flags & WRITING:
            hook.check_change(path, dir_fd)
        return usual_open(path, flags, mode, dir_fd=dir_fd)

    os.open = watched_open
    vars(os).update(dict.fromkeys(("mkfifo", "mknod"), lambda path, *_: stop_at(f"make {path}")))
    with contextlib.suppress(ImportError):
        import readline

        writers = "write_history_file", "append_history_file"
        vars(readline).update(dict.fromkeys(writers, lambda *_: stop_at("write a history file")))


def _forbid_attach(stop_at: StopAt) -> None:
    """Keep SQL from opening a second database, which is also how `VACUUM INTO` writes."""
    import sqlite3

    usual_connect = sqlite3.connect

    def authorize(action: int, file: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_ATTACH and file not in ("", ":memory:"):
            stop_at("attach a database")
        return sqlite3.SQLITE_OK

    def connect(*positional: Any, **named: Any) -> sqlite3.Connection:
        connection: sqlite3.Connection = usual_connect(*positional, **named)
        connection.set_authorizer(authorize)
        return connection

    for module in (sqlite3, sqlite3.dbapi2):
        vars(module)["connect"] = connect

"""Keep the user's variables, home folder and `.env` files from a child."""

from __future__ import annotations

import builtins
import contextlib
import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from morph._process.hook import is_within

# What Python and its libraries need in order to load.
_NEEDED = re.compile(
    r"PATH|PYTHON(PATH|HOME|UTF8|NOUSERSITE|HASHSEED)|(DY)?LD_LIBRARY_PATH|LANG|LANGUAGE|LC_\w+|TZ"
    r"|SYSTEMROOT"
)
_DOTENV = re.compile(r"\.env(rc|\..*)?|.*\.env")
_DOTENV_DEPTH = 3  # folders beneath the code under test
_ENTRY = re.compile(
    r"""^(?P<start>[ \t]*(export[ \t]+)?(?P<name>[\w.]+)[ \t]*=[ \t]*)?"""
    r"""(?P<value>"(\\.|[^"\\])*"|'[^']*'|[^\n]*)""",
    re.M | re.S,
)
_SWITCH = re.compile(r"""["']?(true|false|yes|no|on|off|0|1)["']?\s*""", re.I)


def needed_variables(named: Collection[str]) -> dict[str, str]:
    """Return the environment variables that loading needs, and those of these names."""
    return {
        name: value
        for name, value in os.environ.items()
        if name in named or _NEEDED.fullmatch(name)
    }


def home_folders() -> list[str]:
    """Return the user's home, both as the environment and as the system has it."""
    homes = {os.path.expanduser("~")}
    with contextlib.suppress(ImportError, KeyError):
        import pwd

        homes.add(pwd.getpwuid(os.getuid()).pw_dir)
    return sorted({os.path.realpath(home) for home in homes if os.path.isdir(home)} - {os.sep})


class Reading:
    """Which files may be read: all outside the homes, and within them only code."""

    def __init__(self, homes: Sequence[str], code: Iterable[str], hidden: Iterable[str]) -> None:
        self._rules = {
            os.sep: True,
            **dict.fromkeys(homes, False),
        }  # the nearest above a file holds
        for folder in map(os.path.realpath, [*code, *_folders_of_python()]):
            if folder in homes:  # as when morph is started there
                self._rules |= dict.fromkeys(_importables(folder), True)
            elif is_within(folder, homes):
                self._rules[folder] = True
        self._rules |= dict.fromkeys(hidden, False)

    def allows(self, path: str) -> bool:
        while path not in self._rules and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return self._rules.get(path, True)

    def roots(self) -> Iterator[str]:
        """Yield files and folders that together hold all that may be read, and nothing else."""
        forbidden = [path for path, is_allowed in self._rules.items() if not is_allowed]
        mixed = {str(parent) for path in forbidden for parent in Path(path).parents}
        waiting = [path for path, is_allowed in self._rules.items() if is_allowed]
        while waiting:
            path = waiting.pop()
            if path not in mixed:
                yield path
                continue
            for entry in _entries(path):
                if entry.path not in self._rules and not entry.is_symlink():
                    waiting.append(entry.path)


def _folders_of_python() -> Iterator[str]:
    """Yield where the interpreter, morph and all that can be imported lie."""
    yield from (sys.prefix, sys.base_prefix, sys.exec_prefix, sys.base_exec_prefix, sys.executable)
    yield str(Path(__file__).parents[1])
    yield from sys.path
    yield from filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    for folder in sys.path:  # an editable install may be found by a hook, and not by the path
        for file in Path(folder).glob("*.dist-info/direct_url.json"):
            with contextlib.suppress(OSError, ValueError, KeyError):
                origin = json.loads(file.read_bytes())
                if origin["dir_info"]["editable"]:
                    yield unquote(urlsplit(origin["url"]).path)


def _importables(folder: str) -> Iterator[str]:
    for entry in _entries(folder):
        is_package = entry.name.isidentifier() and os.path.isfile(f"{entry.path}/__init__.py")
        if is_package or entry.name.endswith(".py"):
            yield os.path.realpath(entry.path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def dotenv_files(folders: Iterable[str], homes: Sequence[str]) -> set[str]:
    """Return the `.env` files beside what can be imported, and in and near these folders."""
    found: set[str] = set()

    def search(folder: str, depth: int) -> None:
        for entry in _entries(folder):
            if _DOTENV.fullmatch(entry.name) and entry.is_file():
                found.add(os.path.realpath(entry.path))
            elif depth and entry.is_dir(follow_symlinks=False) and _may_be_source(entry):
                search(entry.path, depth - 1)

    for folder in set(_folders_of_python()):
        search(folder, 0)
    for folder in set(map(os.path.realpath, folders)):
        is_wide = folder == os.sep or any(is_within(home, [folder]) for home in homes)
        search(folder, 1 if is_wide else _DOTENV_DEPTH)
        for parent in Path(folder).parents:
            search(str(parent), 0)
    return found


def _may_be_source(folder: os.DirEntry[str]) -> bool:
    return folder.name not in (".git", "node_modules", "__pycache__", "site-packages")


def masked_dotenv(text: str, named: Collection[str]) -> str:
    """Return a `.env` file with values of the same shapes, so that code which parses it loads."""

    def masked(entry: re.Match[str]) -> str:
        if entry["name"] in named or _SWITCH.fullmatch(entry["value"]):
            return entry[0]
        scheme = re.match(r"""["']?[\w+]+://|""", entry["value"])
        assert scheme is not None
        rest = entry["value"][scheme.end() :]
        rest = re.sub(r"[^\W\d_]", "x", re.sub(r"\d", "1", rest))
        return (entry["start"] or "") + scheme[0] + rest

    return _ENTRY.sub(masked, text)


def stand_in_for(files: Collection[str], named: Collection[str], scratch: str) -> None:
    """Have `open` give a masked copy of each of these `.env` files."""
    copies = {}
    for file in files:
        with contextlib.suppress(OSError):
            text = masked_dotenv(Path(file).read_text("utf-8", "replace"), named)
            descriptor, copies[file] = tempfile.mkstemp(prefix=".", dir=scratch)
            with open(descriptor, "w", encoding="utf-8") as copy:
                copy.write(text)
    if copies:
        vars(builtins)["open"] = vars(io)["open"] = _Redirected(copies)


class _Redirected:
    """Stands for `open`. Like that, and unlike a function, it becomes no method in a class."""

    def __init__(self, copies: dict[str, str]) -> None:
        self._copies = copies
        self._open = io.open

    def __call__(self, file: Any, mode: str = "r", *positional: Any, **named: Any) -> Any:
        if isinstance(file, str | os.PathLike) and mode in ("r", "rt", "rb"):
            file = self._copies.get(os.path.realpath(file), file)
        return self._open(file, mode, *positional, **named)

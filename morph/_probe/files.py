"""Find the arguments that name files, so that they get paths in a scratch folder and no others.

A varied text could name any file, and a finding's code would then write where its reader runs it.
"""

from __future__ import annotations

import functools
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass

from morph._code.recipes import Call, Code, Slot
from morph._probe.guessing import Guesser
from morph._probe.recipes import evaluated
from morph._process.forks import attempt

_NAMES = re.compile(r"path|file|fname|folder|dir(ectory|name)?$|^f[dp]?$|^dest|^dst$|^out(put)?$")
_SETUP = ("import pathlib", "import tempfile", "folder = tempfile.TemporaryDirectory()")
_FILLED = 'pathlib.Path(folder.name, "old.txt").write_text("a b\\nc\\n")'
_PATHS = (
    Code('pathlib.Path(folder.name, "new.txt")', _SETUP),
    Code('pathlib.Path(folder.name, "old.txt")', (*_SETUP, _FILLED)),
    Code("pathlib.Path(folder.name)", _SETUP),
)
_SECONDS = 0.2  # for one call


@dataclass(frozen=True)
class FileArgument:
    """An argument whose file the subject opens, with the paths that it may be given."""

    paths: list[Code]
    is_written: bool


def possible_files(guesser: Guesser) -> list[Slot]:
    """Return the slots whose name or hint speaks of a path."""
    return [
        slot
        for slot, parameter in guesser.subject.parameters.items()
        if type(parameter.default) not in (bool, int)
        if _NAMES.search(parameter.name.lower()) or "Path" in guesser.hint(parameter)
    ]


def file_argument(guesser: Guesser, slot: Slot, calls: Sequence[Call]) -> FileArgument | None:
    """Return how one of these calls uses a path in a slot, or `None` if none opens it."""
    is_text = "Path" not in guesser.hint(guesser.subject.parameters[slot])
    paths = [Code(f"str({path.text})", path.setup) if is_text else path for path in _PATHS]
    for call in calls:
        with tempfile.TemporaryDirectory() as folder:
            name = os.path.join(folder, "new.txt")
            path = name if is_text else Code(f"pathlib.Path({name!r})", ("import pathlib",))
            _, error = attempt(functools.partial(evaluated, call.but(slot, path)), _SECONDS)
            is_written = bool(os.listdir(folder))
        if is_written or isinstance(error, FileNotFoundError):
            return FileArgument(paths, is_written)
    return None

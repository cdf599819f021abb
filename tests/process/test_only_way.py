"""Only `morph._process` forks, or starts a Python child."""

import ast
from pathlib import Path

import pytest

import morph

PACKAGE = Path(morph.__file__).parent
FORBIDDEN = (
    "concurrent.futures.ProcessPoolExecutor",
    "loky",
    "multiprocessing",
    "os.exec",
    "os.fork",
    "os.kill",
    "os.popen",
    "os.posix_spawn",
    "os.spawn",
    "os.system",
    "pty",
    "subprocess",
)
# These may use `subprocess`, for a program that is not morph's.
OTHER_PROGRAMS = {"_diff/programs.py", "gui/_tk/display.py"}


def forbidden_names(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute):
            names.add(ast.unparse(node))
    return {name for name in names if name.startswith(FORBIDDEN)}


@pytest.mark.parametrize(
    "source", ["os.fork()", "from os import forkpty", "import multiprocessing.pool as pool"]
)
def test_the_search_sees_each_spelling(source):
    assert forbidden_names(source)


def test_no_other_room_starts_a_process():
    found = {}
    for file in PACKAGE.rglob("*.py"):
        place = file.relative_to(PACKAGE).as_posix()
        names = forbidden_names(file.read_text())
        if place in OTHER_PROGRAMS:
            names = {name for name in names if not name.startswith("subprocess")}
        if names and not place.startswith("_process/"):
            found[place] = names
    assert found == {}

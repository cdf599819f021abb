"""Run all tests, each folder in a pytest process of its own. Other arguments go to pytest.

Under xdist, every worker would import torch, JAX and Qt, and each of the thousands of forks that
the tests make would then cost several times as much.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# These start first, so that no core waits for one of them at the end.
SLOWEST = ["gui", "discovery", "diff", "report", "specs", "engine", "catalogue", "test_docs.py"]


def batches() -> list[Path]:
    """Return the folders and the loose files that hold tests, the slowest first."""
    tests = ROOT / "tests"
    names = {file.relative_to(tests).parts[0] for file in tests.rglob("test_*.py")}
    paths = [ROOT / "relations", ROOT / "specs", *(tests / name for name in sorted(names))]
    slow = [path for name in SLOWEST for path in paths if path.name == name]
    return slow + [path for path in paths if path not in slow]


def run(command: list[str]) -> tuple[int, str, float]:
    """Return a command's exit code, its output, and the seconds that it took."""
    start = time.monotonic()
    ended = subprocess.run(
        command,
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    return ended.returncode, ended.stdout, time.monotonic() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--also", action="append", default=[], help="a command to run alongside")
    options, flags = parser.parse_known_args()
    commands = {text: shlex.split(text) for text in options.also}
    for path in batches():
        name = str(path.relative_to(ROOT))
        commands[name] = [sys.executable, "-m", "pytest", "-q", name, *flags]

    failed, empty = [], []
    # One more than there are cores, since many tests wait for a time-out or a browser.
    pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1)
    try:
        names = {pool.submit(run, command): name for name, command in commands.items()}
        for job in as_completed(names):
            name, (code, output, seconds) = names[job], job.result()
            print(f"== {name}, {seconds:.0f} s\n{output}", flush=True)
            if code == pytest.ExitCode.NO_TESTS_COLLECTED and name not in options.also:
                empty.append(name)  # as under -k
            elif code:
                failed.append(name)
    finally:
        pool.shutdown(cancel_futures=True)
    if failed:
        print(f"Failed: {', '.join(failed)}")
        return 1
    if len(empty) == len(batches()):
        print("No test ran.")
        return 1
    print("All passed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Search a package in guarded processes, and keep the findings that another process confirms."""

from __future__ import annotations

import contextlib
import json
import os
import random
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import attrs
import loky

from morph._base.errors import UsageError
from morph._discovery.findings import LIKELY, Finding, Scan, listed, merged
from morph._probe.target import Target
from morph._report.progress import Progress

ENOUGH = 2500  # calls without a new branch, after which a subject is left alone
_SILENCE = 120  # seconds after which a worker is given up, as when an import hangs
_CATALOGUE_SECONDS = 600
_FOLDERS = (
    "HYPOTHESIS_STORAGE_DIRECTORY",
    "HOME",
    "TMPDIR",
    *(f"XDG_{kind}_HOME" for kind in ("CACHE", "CONFIG", "DATA", "STATE")),
)
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def scan(target: Target, seconds: float, seed: int | None = None, tests: str | None = None) -> Scan:
    if not hasattr(os, "fork"):
        raise UsageError("searching a package needs fork. On Windows, use WSL.")
    if tests and not Path(tests.partition("::")[0]).exists():
        raise UsageError(f"there are no tests at {tests}.")
    dismissals = _dismissals()
    seed = random.randrange(10**6) if seed is None else seed
    job = {
        "target": attrs.asdict(target),
        "task": "search",
        "tests": tests and os.path.abspath(tests),
        "seconds": seconds,
        "seed": seed,
        "enough": ENOUGH,
        "workers": min(loky.cpu_count(), 8),
    }
    with Progress(target.module, round(seconds)) as bar:
        result = _ask(job, 0, _Clock(bar))
        found = [Finding(**one) for one in result["findings"]]
        # Another hash seed, so that nothing passes for a bug that is only the order of a set.
        codes = {"task": "confirm", "codes": [one.code for one in found]}
        confirmed = _ask(job | codes, 1, lambda _: None)["confirmed"] if found else []
    if dropped := {one.key for one in found} - {found[number].key for number in confirmed}:
        result["remarks"].append(f"Not confirmed in a new process: {listed(sorted(dropped))}")
    found = [found[number] for number in confirmed]
    # Another search may head the same cause with another subject, so a heading stands for all.
    causes = {one.cause for one in found if one.key in dismissals}
    dismissed = [one for one in found if one.cause in causes or _is_dismissed(one, dismissals)]
    ranked = merged([one for one in found if one not in dismissed])
    return Scan(
        target=":".join(filter(None, (target.module, target.name))),
        seed=seed,
        findings=[one for one in ranked if one.confidence >= LIKELY],
        doubts=[one for one in ranked if one.confidence < LIKELY],
        dismissed=[one.key for one in merged(dismissed)],
        tried=result["tried"],
        not_tried=result["not_tried"],
        remarks=result["remarks"],
    )


def catalogue(target: Target, seed: int) -> dict[str, Any]:
    """Run `discover` under the guard. Return its "lines" and "test", or the "problem" with them."""
    job = {
        "target": attrs.asdict(target),
        "task": "catalogue",
        "folder": os.getcwd(),
        "seconds": _CATALOGUE_SECONDS,
        "seed": seed,
    }
    return _ask(job, 0, lambda _: None)


class _Clock:
    """Moves a progress bar on by the seconds that have passed."""

    def __init__(self, bar: Progress) -> None:
        self._bar, self._last = bar, int(time.monotonic())

    def __call__(self, _: str) -> None:
        self._bar.advance(-self._last + (now := int(time.monotonic())))
        self._last = now


def _ask(job: dict[str, Any], hash_seed: int, progress: Callable[[str], None]) -> dict[str, Any]:
    """Run a job in a new process with a scratch home and folder, and return its answer."""
    with (
        _exit_on_signals(),
        tempfile.TemporaryDirectory(prefix="morph-", ignore_cleanup_errors=True) as folder,
    ):
        environment = os.environ | dict.fromkeys(_FOLDERS, folder) | dict.fromkeys(_THREADS, "1")
        environment |= {
            "PYTHONHASHSEED": str(hash_seed),
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        worker = subprocess.Popen(
            [sys.executable, "-BPm", "morph._discovery.scanning.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        with worker:
            try:
                return _answer(worker, job, progress)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(worker.pid, signal.SIGKILL)  # it and its forks


@contextlib.contextmanager
def _exit_on_signals() -> Iterator[None]:
    """Clean up after `kill` or a closed terminal too, which do not reach a worker's session."""
    is_main = threading.current_thread() is threading.main_thread()
    kinds = (signal.SIGTERM, signal.SIGHUP) if is_main else ()
    with contextlib.ExitStack() as stack:
        for kind in kinds:
            if signal.getsignal(kind) is signal.SIG_DFL:
                signal.signal(kind, lambda number, _: sys.exit(128 + number))
                stack.callback(signal.signal, kind, signal.SIG_DFL)
        yield


def _answer(worker: Any, job: dict[str, Any], progress: Callable[[str], None]) -> dict[str, Any]:
    with worker.stdin:
        worker.stdin.write(json.dumps(job).encode())
    lines = open(worker.stdout.fileno(), "rb", buffering=0, closefd=False)  # noqa: SIM115
    stage = f"importing {job['target']['module']}"
    while select.select([lines], [], [], _SILENCE + job["seconds"])[0] and (
        line := lines.readline()
    ):
        message: dict[str, Any] = json.loads(line)
        if "error" in message:
            raise UsageError(message["error"])
        if "bug" in message:
            raise RuntimeError(f"morph's worker failed:\n{message['bug']}")
        if "progress" not in message:
            return message
        progress(stage := message["progress"])
    raise UsageError(f"the search hung, or its process ended, while {stage}.")


def _dismissals() -> list[str]:
    """Return the patterns under `[tool.morph] dismiss` in the nearest pyproject.toml."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (file := folder / "pyproject.toml").is_file():
            try:
                tools = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {})
            except (OSError, ValueError) as error:
                raise UsageError(f"cannot read {file}: {error}") from None
            table = tools.get("morph", {}) if isinstance(tools, dict) else {}
            is_known = isinstance(table, dict) and table.keys() <= {"dismiss"}
            patterns = table.get("dismiss", []) if is_known else None
            if not isinstance(patterns, list) or not all(isinstance(p, str) for p in patterns):
                raise UsageError(
                    f'in {file}, [tool.morph] takes only a list: dismiss = ["shop.total:copy"].'
                )
            return patterns
    return []


def _is_dismissed(finding: Finding, patterns: Sequence[str]) -> bool:
    names = finding.key, finding.subject
    return any(one in names or any(fnmatchcase(name, one) for name in names) for one in patterns)

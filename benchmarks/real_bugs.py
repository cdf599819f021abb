"""Find bugs that real packages shipped, and raise no alarm on the releases that fixed them.

A bug is one file in benchmarks/bugs/. It has

    PINS = {"bad": ["yarl==1.18.3"], "good": ["yarl==1.19.0"]}
    def check(engine): ...   # returns a Report, in at most ten lines
    SOURCES = 300            # optional, in place of 100
    OPTIONS = {"seconds": 8}  # optional, for the engine

Each list of pins gets an environment of its own in .cache/. A pin such as "python==3.11.7"
picks an interpreter. "good" is None while no release has the fix. The first run installs the
environments; `--quick` tries two seeds on those that are there.
"""

from __future__ import annotations

import ast
import contextlib
import importlib.metadata
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import time
import tomllib
import warnings
from pathlib import Path

from _harness import CACHE, ROOT, figures, parser, table

BUGS = Path(__file__).parent / "bugs"
SOURCES = 100
QUICK_SECONDS = 20  # after this, `--quick` starts no further bug


class Unavailable(Exception):
    """An environment cannot be had on this machine."""


def read(path: Path) -> tuple[dict[str, list[str] | None], int]:
    """A bug's pins and the lines of code that find it. Its imports need its own environment."""
    text = path.read_text()
    pins, lines = None, 0
    for node in ast.parse(text).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "PINS":
            pins = ast.literal_eval(node.value)
        elif not isinstance(node, ast.Import | ast.ImportFrom | ast.Expr):
            own = text.splitlines()[node.lineno - 1 : node.end_lineno]
            lines += sum(bool(line.strip()) and not line.strip().startswith("#") for line in own)
    if pins is None:
        sys.exit(f"{path} has no PINS.")
    return pins, lines


def interpreter(version: str) -> str:
    """A Python of exactly this version: this one, pyenv's, uv's, or one on the PATH."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    short = "python" + version.rpartition(".")[0]
    candidates = [sys.executable, pyenv / "versions" / version / "bin/python", shutil.which(short)]
    if uv := find_uv():
        found = subprocess.run([uv, "python", "find", version], capture_output=True, text=True)
        candidates.append(found.stdout.strip())
    for candidate in filter(None, candidates):
        with contextlib.suppress(OSError):
            answer = subprocess.run([candidate, "-V"], capture_output=True, text=True)
            if answer.stdout.split() == ["Python", version]:
                return str(candidate)
    raise Unavailable(f"Python {version} is not installed. Try: uv python install {version}")


def find_uv() -> str | None:
    return shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")


def home(pins: list[str]) -> Path:
    return CACHE / "real-bugs" / re.sub(r"[^\w.]+", "-", "_".join(pins))


def is_installed(pins: list[str] | None) -> bool:
    return pins is None or (home(pins) / "installed").exists()


def environment(pins: list[str]) -> Path:
    """The Python of an environment with these pins and morph's own dependencies."""
    python = home(pins) / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if is_installed(pins):
        return python
    print(f"installing {' '.join(pins)}", file=sys.stderr)
    versions = [pin.removeprefix("python==") for pin in pins if pin.startswith("python==")]
    base = interpreter(versions[0]) if versions else sys.executable
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [
        *(pin for pin in pins if not pin.startswith("python==")),
        *project["dependencies"],
        f"hypothesis=={importlib.metadata.version('hypothesis')}",  # it decides what a seed draws
    ]
    uv = find_uv()
    install = [uv, "pip", "install", "-p", python] if uv else [python, "-m", "pip", "install"]
    create = [base, "-m", "venv", "--clear", *["--without-pip"] * bool(uv), home(pins)]
    for command in (create, [*install, *wanted]):
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(f"cannot install {' '.join(pins)}: {done.stderr.strip()[-400:]}")
    (home(pins) / "installed").touch()
    return python


def outcomes(bug: Path, pins: list[str], seeds: range, shrink: bool) -> list[dict[str, str]]:
    """What the bug's check gives for each seed, in the environment of these pins."""
    job = json.dumps([str(bug), list(seeds), shrink])
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    done = subprocess.run(
        [environment(pins), __file__, "--inside", job],
        capture_output=True,
        text=True,
        env=os.environ | threads,
    )
    # A faulty library may print too, as BLAS does.
    marked = [line for line in done.stdout.splitlines() if line.startswith("outcomes: ")]
    if not marked:
        sys.exit(f"{bug.name} failed under {' '.join(pins)}:\n{done.stderr[-2000:]}")
    return json.loads(marked[-1].removeprefix("outcomes: "))


def inside(bug: str, seeds: list[int], shrink: bool) -> None:
    import morph

    warnings.simplefilter("ignore")
    names = runpy.run_path(bug)
    check, sources = names["check"], names.get("SOURCES", SOURCES)
    results = []
    for seed in seeds:
        options = {} if shrink and seed == seeds[0] else {"shrink_calls": 0}
        report = check(
            morph.Engine(seed=seed, max_examples=sources, **names.get("OPTIONS", {}), **options)
        )
        statuses = {verdict.status for verdict in report.values()}
        status = "violated" if "violated" in statuses else "held" if report.ok else "other"
        results.append({"status": status, "text": repr(report)})
    print(f"\noutcomes: {json.dumps(results)}", flush=True)


def main() -> None:
    flags = parser(__doc__.partition("\n")[0])
    flags.add_argument("names", nargs="*", help="only the bugs whose names contain one of these")
    flags.add_argument("--show", action="store_true", help="print a shrunk witness of each bug")
    options = flags.parse_args()
    count = 2 if options.quick else 10
    seeds = range(options.seed * 10, options.seed * 10 + count)
    paths = [p for p in BUGS.glob("*.py") if any(n in p.stem for n in options.names or [""])]
    if not paths:
        sys.exit(f"No bug in {BUGS} has such a name.")
    bugs = {path: read(path) for path in sorted(paths)}
    left_out = {}
    if options.quick and not options.names:
        # Installing scikit-learn alone can take longer than a quick run may.
        ready = [path for path, (pins, _) in bugs.items() if all(map(is_installed, pins.values()))]
        ready = ready or [BUGS / "yarl_with_suffix_idempotent.py"]
        left_out = {path.stem: "not installed yet" for path in bugs if path not in ready}

    started, rows, per_bug = time.monotonic(), [], {}
    for path, (pins, lines) in bugs.items():
        if options.quick and time.monotonic() - started > QUICK_SECONDS:
            left_out.setdefault(path.stem, "no time in a quick run")
        if path.stem in left_out:
            continue
        try:
            bad = outcomes(path, pins["bad"], seeds, options.show)
            good = outcomes(path, pins["good"], seeds, options.show) if pins["good"] else []
        except Unavailable as reason:
            left_out[path.stem] = str(reason)
            continue
        found = [one for one in bad if one["status"] == "violated"]
        alarms = [one for one in good if one["status"] != "held"]
        for one in (found[:1] if options.show else []) + alarms[:1]:
            print(f"{path.stem}\n{one['text']}\n")
        per_bug[path.stem] = {"found": len(found), "alarms": len(alarms), "fixed_runs": len(good)}
        fixed = [pins["good"][0], f"{len(alarms)}/{count}"] if good else ["none yet", "-"]
        rows.append([path.stem, lines, pins["bad"][0], f"{len(found)}/{count}", *fixed])

    table(["bug", "lines", "faulty release", "found", "fixed release", "alarms"], rows)
    for name, reason in left_out.items():
        print(f"left out {name}: {reason}")
    runs = count * len(per_bug)
    found, alarms, fixed_runs = (
        sum(one[key] for one in per_bug.values()) for key in ("found", "alarms", "fixed_runs")
    )
    figures(
        {
            "runs": runs,
            "found": found,
            "found_rate": found / runs if runs else None,
            "fixed_runs": fixed_runs,
            "false_alarms": alarms,
            "left_out": list(left_out),
            "bugs": per_bug,
        }
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        inside(*json.loads(sys.argv[2]))
    else:
        main()

"""What `morph diff` shows, given nothing but two versions.

    regressions  Does one of the first ten findings pass before a real regression, fail with it,
                 and pass again in the release that mended it?
    quiet        Do releases that only refactor give no finding?
    seeded       How many one-line faults in real packages does it show, and how soon? The packages'
                 own tests, which it is not given, tell which faults a test suite catches.
    planted      How many of nine changes and of six mere rewrites do it and CrossHair's
                 `diffbehavior` flag, in equal time?

Releases are installed into .cache/ on first use. `--quick` runs morph alone on the planted module.
"""

from __future__ import annotations

import ast
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from types import ModuleType

from _harness import CACHE, ROOT, figures, parser, table

HERE = Path(__file__).parent
RELEASES = json.loads((HERE / "diff_releases.json").read_text())
PLANTED = HERE / "planted"
CHANGED = ["fee", "with_tax", "zone", "extension", "percent", "lowest", "label", "Stock", "Length"]
REWRITTEN = ["available", "fifth_of", "ticket", "logged", "note", "at_least_one"]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def installed(*pins: str, dependencies: bool = False) -> Path:
    name = "+".join(pins).replace("==", "-") + ("-with-dependencies" if dependencies else "")
    folder = CACHE / "diff" / name
    if not (folder / "installed").exists():
        flags = ["--upgrade", "--target", folder, *([] if dependencies else ["--no-deps"])]
        subprocess.run([*PIP, "install", *flags, *pins], check=True, stderr=subprocess.DEVNULL)
        (folder / "installed").touch()
    return folder


def python(arguments: list, folder: Path, path: list[Path], seconds: float = 600) -> int:
    """Run Python in a folder with a scratch home, and return its exit code."""
    with tempfile.TemporaryDirectory() as home:
        variables = {"HOME": home, "PYTHONPATH": os.pathsep.join(map(str, path))}
        try:
            return subprocess.run(
                [sys.executable, "-B", *map(str, arguments)],
                cwd=folder,
                env=os.environ | variables,
                stdout=subprocess.DEVNULL,
                stderr=None if "morph" in arguments else subprocess.DEVNULL,
                timeout=seconds,
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            return -1


def diff(module: str, old: Path, new: Path, options, beside: list[Path]) -> tuple[list, float]:
    """Return the findings of the command, and the seconds that it took."""
    output = CACHE / "diff" / f"{module}-{old.name}.json"
    output.parent.mkdir(parents=True, exist_ok=True)
    output.unlink(missing_ok=True)
    flags = [f"--seconds={options.seconds}", f"--seed={options.seed}", f"--json={output}"]
    began = time.monotonic()
    python(["-m", "morph", "diff", module, f"--against={old}", *flags], new, [ROOT, *beside])
    findings = json.loads(output.read_text())["findings"] if output.exists() else None
    return findings, time.monotonic() - began


def compared_releases(case: dict, options) -> tuple[list, float, dict[str, Path], list[Path]]:
    sides = ("old", "new", "fixed_in")
    folders = {
        side: installed(f"{case['package']}=={case[side]}") for side in sides if side in case
    }
    pins = [f"{case['package']}=={case['new']}", *case.get("beside", ())]
    beside = [installed(*pins, dependencies=True)]
    print(f"comparing {case['package']} {case['old']} and {case['new']}", file=sys.stderr)
    return *diff(case["module"], folders["old"], folders["new"], options, beside), folders, beside


def chosen(cases: list[dict], options) -> list[dict]:
    return [case for case in cases if not options.package or case["package"] in options.package]


def regressions(options) -> dict:
    rows = []
    for case in chosen(RELEASES["regressions"], options):
        findings, seconds, folders, beside = compared_releases(case, options)
        rank = "missed"
        for number, finding in enumerate((findings or [])[:10], 1):
            program = ["-c", finding["code"]]
            passes = [python(program, folder, beside, 30) == 0 for folder in folders.values()]
            if passes == [True, False, True]:
                rank = number
                break
        count = "error" if findings is None else len(findings)
        rows.append([case["package"], case["new"], case["tuned"], rank, count, round(seconds)])
    table(["package", "release", "tuned on", "rank", "findings", "seconds"], rows)
    untried = [row for row in rows if not row[2]]
    return {
        "regressions": len(rows),
        "regressions_found": sum(row[3] != "missed" for row in rows),
        "untried_regressions": len(untried),
        "untried_regressions_found": sum(row[3] != "missed" for row in untried),
    }


def quiet(options) -> dict:
    rows = []
    for case in chosen(RELEASES["quiet"], options):
        findings, seconds, *_ = compared_releases(case, options)
        count = "error" if findings is None else len(findings)
        rows.append([case["package"], case["new"], count, round(seconds)])
    table(["package", "release", "findings", "seconds"], rows)
    return {"quiet_pairs": len(rows), "quiet_pairs_alarmed": sum(row[2] != 0 for row in rows)}


def tests_of(pin: str, place: str) -> Path:
    """Return the tests in a release's source distribution."""
    folder = CACHE / "diff" / f"{pin.replace('==', '-')}-source"
    if not folder.exists():
        flags = ["--no-deps", "--no-binary", pin.partition("=")[0], "--dest", folder]
        subprocess.run([*PIP, "download", *flags, pin], check=True, stderr=subprocess.DEVNULL)
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
    return next(folder.glob(f"*/{place}"))


def faults_in(package: Path, count: int, seed: int) -> list[tuple[Path, int, str]]:
    """Return faults at random lines of a package: each a file, its line and its faulty text."""
    from morph.study._seeding import SourceFile

    faults = []
    for path in sorted(package.rglob("*.py")):
        if "test" not in str(path.relative_to(package)) and ast.parse(path.read_bytes()).body:
            module = ModuleType(path.stem)
            module.__file__ = str(path)
            file = SourceFile(module)
            lines = {site.node.lineno: site for site in shuffle(file.sites(module), seed)}
            faults += [(path, file, site) for site in lines.values()]
    picked = shuffle(faults, seed)[:count]
    return [(path, site.node.lineno, file.changed(site)) for path, file, site in picked]


def shuffle(items: list, seed: int) -> list:
    return random.Random(seed).sample(items, len(items))


def seeded(options) -> dict:
    rows = []
    for case in chosen(RELEASES["seeded"], options):
        pin, module = f"{case['package']}=={case['release']}", case["module"]
        old = installed(pin)
        with tempfile.TemporaryDirectory() as scratch:
            new, tests = Path(scratch, "new"), Path(scratch, "suite", Path(case["tests"]).name)
            shutil.copytree(old, new, ignore=shutil.ignore_patterns("__pycache__"))
            source = tests_of(pin, case["tests"])
            tests.parent.mkdir()
            (shutil.copytree if source.is_dir() else shutil.copy)(source, tests)
            suite = ["-m", "pytest", "-xq", "-pno:cacheprovider", tests]
            os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
            if python(suite, tests.parent, [new]) != 0:
                sys.exit(f"the tests of {pin} fail without a fault")
            for path, line, text in faults_in(old / module, options.faults, options.seed):
                copy = new / path.relative_to(old)
                copy.write_text(text)
                is_caught = python(suite, tests.parent, [new], 60) != 0
                findings, seconds = diff(module, old, new, options, [])
                shutil.copy(path, copy)
                rows.append([f"{path.relative_to(old)}:{line}", is_caught, bool(findings), seconds])
                print(*rows[-1], text.splitlines()[line - 1].strip(), file=sys.stderr)
    table(["fault", "tests catch it", "morph shows it", "seconds"], rows)
    caught = [row for row in rows if row[1]]
    return {
        "seeded_faults": len(rows),
        "caught_by_tests": len(caught),
        "of_those_shown": sum(row[2] for row in caught),
        "shown_and_missed_by_tests": sum(row[2] and not row[1] for row in rows),
        "median_seconds": round(statistics.median(row[3] for row in caught), 1),
    }


def planted(options) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        for side in ("old", "new"):
            Path(scratch, side).mkdir()
            shutil.copy(PLANTED / f"depot_{side}.py", Path(scratch, side, "depot.py"))
        findings, seconds = diff("depot", Path(scratch, "old"), Path(scratch, "new"), options, [])
    flagged = {"morph": {finding["subject"].split(".")[1] for finding in findings}}
    if not options.quick:
        # CrossHair is given each function by name, and both of the cores that morph used.
        names = [*CHANGED[:-2], "Stock.remove_last", "Length.__add__", *REWRITTEN]
        limit = f"--per_condition_timeout={2 * seconds / len(names)}"
        path = [installed("crosshair-tool", dependencies=True)]
        command = ["-m", "crosshair", "diffbehavior", limit, "--max_uninteresting_iterations=0"]
        flagged["crosshair"] = {
            name.partition(".")[0]
            for name in names
            if python([*command, f"depot_old.{name}", f"depot_new.{name}"], PLANTED, path) == 1
        }
    rows = [
        [tool, len(found & set(CHANGED)), len(found & set(REWRITTEN)), round(seconds)]
        for tool, found in flagged.items()
    ]
    table(["tool", "of 9 changes", "of 6 rewrites", "seconds"], rows)
    return {f"planted_{tool}": [changes, rewrites] for tool, changes, rewrites, _ in rows}


def main() -> None:
    parts = {part.__name__: part for part in (regressions, quiet, seeded, planted)}
    flags = parser(__doc__)
    flags.add_argument("--seconds", type=float, default=60, help="for each comparison")
    flags.add_argument("--only", choices=parts, action="append", help="run only this part")
    flags.add_argument("--package", action="append", help="take only this package")
    flags.add_argument("--faults", type=int, default=20, help="to seed into each package")
    options = flags.parse_args()
    if options.quick:
        options.seconds, options.only = 20, ["planted"]
    results = {}
    for name in options.only or parts:
        results |= parts[name](options)
    figures(results)


if __name__ == "__main__":
    main()

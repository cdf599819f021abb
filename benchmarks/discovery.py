"""What `morph discover` finds, given nothing but a module's name.

    known     Is a known bug of a pinned release among the first five findings of its module?
    planted   How many of eight faulty functions are found, and how many of their correct twins?
    reach     What share of a module's public functions is tried?
    unseen    How many of the first three findings in other packages are real bugs?

The last part reads its verdicts from discovery_labels.json. They are model-labelled, and a finding
without one, or a repeat of another, counts as false. Each release is installed into .cache/ on
first use, and the findings of each module stay in .cache/discovery/, as MODULE.txt and MODULE.json.
After labelling them, `--rescore` counts them again with no new search. `--quick` runs only the
planted faults.
"""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from _harness import CACHE, ROOT, figures, parser, table

HERE = Path(__file__).parent
# A release, a module in it, and a pattern for the finding's "subject:relation".
KNOWN = [
    ("toolz==1.2.0", "toolz", r"\.tail:iterator"),
    ("scipy==1.17.1", "scipy.spatial.distance", r"\.jensenshannon:no_nan"),
    ("limits==5.5.0", "limits.limits", r"\.RateLimitItem\w*:hash"),
    (None, "urllib.error", r"\.URLError:(copy|deepcopy|pickle)"),
    ("more-itertools==11.1.0", "more_itertools", r"\.numeric_range:(contains|reversed)"),
    ("pendulum==3.1.0", "pendulum.duration", r"\.Duration:deepcopy"),
    ("yarl==1.18.3", "yarl", r"\.with_suffix:idempotent"),
    ("bidict==0.23.1", "bidict", r"(?i)bidict\w*:(values|pickle|copy|deepcopy)"),
    ("packaging==26.2", "packaging.markers", r"\.Marker:round_trip"),
    ("cachetools==7.1.4", "cachetools", r"\.TLRUCache\.__setitem__:"),
]
REACH = [
    (None, "statistics"),
    ("toolz==1.2.0", "toolz"),
    ("more-itertools==11.1.0", "more_itertools"),
    ("humanize==4.17.0", "humanize"),
    ("inflection==0.6.1", "inflection"),
    ("scipy==1.17.1", "scipy.spatial.distance"),
]
LABELS = HERE / "discovery_labels.json"


def installed(pin: str) -> Path:
    folder = CACHE / "discovery" / pin.replace("==", "-")
    if not (folder / "installed").exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade"]
        subprocess.run([*install, "--disable-pip-version-check", "-t", folder, pin], check=True)
        (folder / "installed").touch()
    return folder


class Runs:
    """Runs the command once for each module, in a scratch home and folder."""

    def __init__(self, seconds: float, seed: int, searches: bool) -> None:
        self.flags = [f"--seconds={seconds}", f"--seed={seed}"]
        self.searches = searches
        self.cpu_seconds: list[float] = []
        self.done: set[str] = set()

    def of(self, pin: str | None, target: str) -> dict:
        output = CACHE / "discovery" / f"{Path(target).name}.json"
        if self.searches and target not in self.done:
            self.search(pin, target, output)
            self.done.add(target)
        return json.loads(output.read_text())

    def search(self, pin: str | None, target: str, output: Path) -> None:
        print(f"searching {target}", file=sys.stderr)
        output.parent.mkdir(parents=True, exist_ok=True)
        path = [ROOT, installed(pin)] if pin else [ROOT]
        command = [sys.executable, "-m", "morph", "discover", target, f"--json={output}"]
        before = sum(os.times()[2:4])
        with tempfile.TemporaryDirectory() as home, output.with_suffix(".txt").open("w") as text:
            subprocess.run(
                [*command, *self.flags],
                cwd=home,
                env=os.environ | {"HOME": home, "PYTHONPATH": os.pathsep.join(map(str, path))},
                stdout=text,
                check=True,
            )
        self.cpu_seconds.append(sum(os.times()[2:4]) - before)

    def keys(self, pin: str | None, target: str) -> list[str]:
        return [f"{one['subject']}:{one['relation']}" for one in self.of(pin, target)["findings"]]


def known(runs: Runs) -> dict:
    rows = []
    for pin, module, pattern in KNOWN:
        keys = runs.keys(pin, module)
        rank = next((at for at, key in enumerate(keys, 1) if re.search(pattern, key)), None)
        rows.append([module, pin or "", rank or "missed", len(keys)])
    table(["module", "release", "rank of the bug", "findings"], rows)
    return {"known_found": sum(row[2] in range(1, 6) for row in rows), "known": len(rows)}


def planted(runs: Runs) -> dict:
    faulty, correct = (
        runs.keys(None, str(HERE / "planted" / f"{name}.py")) for name in ("faulty", "correct")
    )
    table(["finding"], [[key] for key in faulty + correct])
    found = {key.partition(":")[0] for key in faulty}
    return {"planted_found": len(found), "planted": 8, "findings_in_correct_twins": len(correct)}


def reach(runs: Runs) -> dict:
    rows = []
    for pin, module in REACH:
        found = runs.of(pin, module)
        total = len(found["tried"]) + len(found["not_tried"])
        rows.append([module, len(found["tried"]), total, len(found["tried"]) / total])
    table(["module", "tried", "functions, classes and methods", "share"], rows)
    return {"least_share_tried": round(min(row[3] for row in rows), 3)}


def unseen(runs: Runs) -> dict:
    first, others, rows, with_a_bug = [], [], [], set()
    packages = json.loads(LABELS.read_text())["packages"]
    for package in packages:
        for rank, key in enumerate(runs.keys(package["release"], package["module"]), 1):
            verdict = package["findings"].get(key, {"verdict": "unlabelled"})["verdict"]
            (first if rank <= 3 else others).append(verdict == "bug")
            rows.append([key, rank, verdict])
            if rank <= 3 and verdict == "bug":
                with_a_bug.add(package["module"])
    table(["finding", "rank", "verdict"], rows)
    return {
        "unseen_packages": len(packages),
        "first_three": len(first),
        "first_three_real": sum(first),
        "packages_with_a_real_one": len(with_a_bug),
        "real_bugs": sum(first + others),
        "findings": len(rows),
    }


def main() -> None:
    parts = {part.__name__: part for part in (known, planted, reach, unseen)}
    flags = parser(__doc__)
    flags.add_argument("--seconds", type=float, default=60, help="for each module")
    flags.add_argument("--only", choices=parts, action="append", help="run only this part")
    flags.add_argument("--rescore", action="store_true", help="count the last run's findings")
    options = flags.parse_args()
    runs = Runs(15 if options.quick else options.seconds, options.seed, not options.rescore)
    results = {}
    for name in options.only or (["planted"] if options.quick else parts):
        results |= parts[name](runs)
    if runs.cpu_seconds:
        results["mean_cpu_seconds"] = round(statistics.mean(runs.cpu_seconds), 1)
    figures(results)


if __name__ == "__main__":
    main()

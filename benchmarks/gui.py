"""What a GUI run costs on each driver, and whether real applications match themselves.

`--admin` tests the Django admin instead: how soon its seeded faults are found, and whether the
correct one raises an alarm while busy processes load the machine.
"""

import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import attrs
from _harness import ROOT, figures, parser, table

import morph
from morph import gui, relations
from morph.gui._walk import Walk
from specs.django_admin import RELATIONS, admin
from specs.django_shop import FAULTS
from specs.idle import idle
from specs.qt_examples import CRASHES, TextEdit, spreadsheet
from specs.todomvc import todomvc

EVENTS = 10
SHOPS = 2  # servers and browsers side by side, which adds to the load
NEED_A_FORM = [RELATIONS[at].name for at in (0, 2, 3)]
# Without morph, in a process that has done it before: the least that a fresh start can cost.
BARE = """
import sys, time
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication
from specs.qt_examples import TextEdit
app = QApplication([])
for _ in sys.stdin:
    began = time.perf_counter()
    window = TextEdit()
    window.show()
    app.processEvents()
    window.close()
    window.deleteLater()
    app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    print(time.perf_counter() - began, flush=True)
"""


def seconds(app, events):
    began = time.perf_counter()
    app(events)
    return time.perf_counter() - began


def sequences(app, count, seed):
    """Generated sequences of exactly ten events. Making them also warms the driver up."""
    traces = (app(Walk(seed * 1000 + number, EVENTS)) for number in range(count))
    return [trace.events for trace in traces if len(trace.events) == EVENTS]


def overhead(app, count, seed):
    """Medians of a bare start, an empty run and a full run, timed in turns."""
    with subprocess.Popen(
        [sys.executable, "-c", BARE],
        cwd=ROOT,
        env={**os.environ, "QT_QPA_PLATFORM": "offscreen"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as bare:

        def start_and_close():
            print(file=bare.stdin, flush=True)
            return float(bare.stdout.readline())

        start_and_close()
        rounds = [
            (start_and_close(), seconds(app, []), seconds(app, events))
            for events in sequences(app, count, seed)
        ]
        app.close()  # its process is a fork, which holds the pipe open
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def check(app, laws, walk):
    engine = morph.Engine(max_examples=1, shrink_calls=0, seed=walk.seed)
    # Through a function, since each check of an application starts its browser anew.
    return engine.check(lambda script: app(script), laws, script=morph.each([walk]))


def search(fault, seed, limit):
    """Check all relations on one generated sequence after another, until one fails."""
    began = time.perf_counter()
    with contextlib.closing(admin(fault)) as app:
        # Any check begins so, with the first commands and the nearest pages.
        first = morph.Engine(max_examples=1, shrink_calls=0, seed=seed).check(app, RELATIONS)
        for count in itertools.count(1):
            report = check(app, RELATIONS, Walk(seed * 1000 + count, 8)) if count > 1 else first
            found = failures(report)
            spent = time.perf_counter() - began
            if found or spent > limit:
                print(fault, spent, *found[:1], file=sys.stderr)
                return [fault, spent, count, found[0].relation if found else "not found"]


def failures(report):
    return [verdict for verdict in report.values() if verdict.status not in ("held", "vacuous")]


@contextlib.contextmanager
def load(count):
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    busy = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def outcomes(walks):
    """Try each sequence on the correct admin, with one relation after another."""
    found = []
    with contextlib.closing(admin()) as app:
        for walk in walks:
            relation = RELATIONS[walk.seed % len(RELATIONS)]
            start = (gui.click("Tea"),) if relation.name in NEED_A_FORM else ()
            report = check(app, relation, attrs.evolve(walk, start=start))
            verdict = report[relation.name]
            found.append(
                (relation.name, verdict.trials, bool(verdict.remarks), len(failures(report)))
            )
            print(walk.seed, verdict if failures(report) else verdict.status, file=sys.stderr)
    return found


def false_alarms(count, seed, busy):
    walks = [Walk(seed * 1000 + number, 1 + number % 7) for number in range(count)]
    shops = min(SHOPS, count // 4)
    with load(busy), ProcessPoolExecutor(shops) as pool:
        parts = pool.map(outcomes, [walks[at::shops] for at in range(shops)])
        found = sorted(itertools.chain(*parts))
    rows = []
    for name, group in itertools.groupby(found, key=lambda row: row[0]):
        _, *columns = zip(*group, strict=True)
        rows.append([name, len(columns[0]), *map(sum, columns)])
    return rows


def measure_admin(flags):
    faults = FAULTS[2:] if flags.quick else FAULTS
    found = [
        search(f, flags.seed, 10 if flags.quick else 300) for f in faults if flags.admin != "alarms"
    ]
    table(["fault", "seconds", "sequences", "found by"], found)
    count = 0 if flags.admin == "faults" else 4 if flags.quick else 200
    rows = false_alarms(count, flags.seed, flags.busy) if count else []
    table(["relation", "sequences", "judged", "with a remark", "false alarms"], rows)
    figures(
        {
            "seconds_to_find": {row[0]: None if row[3] == "not found" else row[1] for row in found},
            "sequences": count,
            "false_alarms": sum(row[-1] for row in rows),
        }
    )


def main():
    options = parser(__doc__)
    options.add_argument("--admin", nargs="?", const="both", choices=["both", "faults", "alarms"])
    options.add_argument("--busy", type=int, default=4, help="processes that load the machine")
    flags = options.parse_args()
    if flags.admin:
        return measure_admin(flags)
    qt = {f: lambda f=f, **more: gui.qt(f, exclude=CRASHES[f], **more) for f in CRASHES}
    # Each with its driver, the runs to time, and the sequences to check against itself.
    subjects = {
        "textedit": ("qt", qt[TextEdit], 40, 200),
        "spreadsheet": ("qt", qt[spreadsheet], 20, 200),
        "idle": ("tk", idle, 15, 200),
        "todomvc": ("web", lambda **more: todomvc("vanillajs", **more), 10, 50),
        "todomvc_backbone": ("web", lambda **more: todomvc("backbone", **more), 10, 50),
    }
    bare, empty, full = overhead(qt[TextEdit](), 10 if flags.quick else 60, flags.seed)
    rows, rates, alarms = [], {}, {}
    for name, (driver, make, timed, checked) in subjects.items():
        app = make(max_steps=EVENTS if flags.quick else 20)
        scripts = sequences(app, timed // 4 if flags.quick else timed, flags.seed)
        rate = len(scripts) / sum(seconds(app, events) for events in scripts)
        rates.setdefault(driver, rate)
        engine = morph.Engine(
            seed=flags.seed, max_examples=checked // 50 if flags.quick else checked
        )
        (verdict,) = engine.check(app, relations.matches(make())).values()
        app.close()
        alarms[name] = int(not verdict.ok)
        if not verdict.ok:
            print(verdict, file=sys.stderr)
        rows.append([name, driver, rate, verdict.trials, verdict.status])
    table(["application", "driver", "runs/s", "sequences against itself", "verdict"], rows)
    table(
        ["textedit", "ms", "times a bare start", "target"],
        [
            [label, value * 1000, value / bare, target]
            for label, value, target in (
                ("bare start and close", bare, ""),
                ("run of no events", empty, ""),
                ("run of ten events", full, "<= 5"),
            )
        ],
    )
    figures(
        {
            "ratio": full / bare,
            "ratio_to_empty_run": full / empty,
            "runs_per_second": rates,
            "false_alarms": alarms,
        }
    )


if __name__ == "__main__":
    main()

"""What a GUI run costs on each driver, and whether real applications match themselves."""

import os
import statistics
import subprocess
import sys
import time

from _harness import ROOT, figures, parser, table

import morph
from morph import gui
from morph.gui._walk import Walk
from specs.idle import idle
from specs.qt_examples import CRASHES, TextEdit, spreadsheet
from specs.todomvc import todomvc

EVENTS = 10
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


def main():
    flags = parser(__doc__).parse_args()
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
        (verdict,) = engine.check(app, gui.matches(make())).values()
        app.close()
        alarms[name] = int(not verdict.ok)
        if not verdict.ok:
            print(verdict, file=sys.stderr)
        rows.append([name, driver, rate, verdict.trials, verdict.status])
    table(["application", "driver", "runs/s", "sequences against itself", "verdict"], rows)
    table(
        ["textedit", "ms", "times a bare start"],
        [
            [label, value * 1000, value / bare]
            for label, value in (
                ("bare start and close", bare),
                ("run of no events", empty),
                ("run of ten events", full),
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

"""Xie & Memon's experiment on applications that we did not write.

Each application gets 600 tests (30 of each length from 1 to 20) and 100 seeded faults; IDLE, which
starts slowly, gets fewer. Faults go into the functions that only events reach. A few of the
faults then meet every test, to check the table and to estimate the time that every pair would take.
"""

import importlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from types import FunctionType

import _harness

import morph
from morph import gui
from morph.study import Study

SECONDS_ON_FAULTS = []
LEVELS = list(gui.XIE_MEMON)
ORACLES = {
    **gui.XIE_MEMON,
    **{f"B{n}": gui.BANERJEE[f"LOI{min(n, 4)}-LOP{n}"] for n in range(1, 6)},
}


def qt_example(folder, module, window):
    from specs import qt_examples

    sys.path.append(str(qt_examples.EXAMPLES / folder))  # for the workers
    code = importlib.import_module(module)
    return gui.qt(getattr(code, window), timeout=3), code


def idle_in_its_own_home():
    """A study imports IDLE early, which would make all runs share one folder of settings."""
    from idlelib.config import idleConf

    from specs.idle import editor

    idleConf.userdir = idleConf.GetUserCfgDir()
    idleConf.CreateConfigHandlers()
    idleConf.LoadCfgFiles()
    return editor()


def idle():
    from idlelib import editor

    from specs.idle import idle

    return idle(idle_in_its_own_home, timeout=5), editor


# How to start each, how many tests of each length it gets, and how many faults.
APPLICATIONS = {
    "textedit": (lambda: qt_example("richtext/textedit", "textedit", "TextEdit"), 30, 100),
    "dialogs": (
        lambda: qt_example("dialogs/standarddialogs", "standarddialogs", "Dialog"),
        30,
        100,
    ),
    "idle": (idle, 3, 25),
}


def handlers(app, module):
    """The module's functions that do not run while the application starts."""
    from morph.study._patching import LiveCode

    lines = Path(module.__file__).read_text().count("\n")
    app.close()
    with LiveCode(module.__file__, None, lines).traced() as at_start:
        app([])
    app.close()
    owners = [module, *(one for one in vars(module).values() if isinstance(one, type))]
    return [
        one
        for owner in owners
        for one in vars(owner).values()
        if isinstance(one, FunctionType)
        and one.__code__.co_filename == module.__file__
        and at_start.isdisjoint(line for _, _, line in one.__code__.co_lines())
    ]


class TimedStudy(Study):
    """Notes how long the faulty versions took, apart from the run on the correct one."""

    def _fill(self, *arguments):
        start = time.perf_counter()
        super()._fill(*arguments)
        SECONDS_ON_FAULTS.append(time.perf_counter() - start)


def rows(result, faults):
    table = result.to_pandas()
    return table[table.fault.isin([fault.name for fault in faults])].to_dict("records")


def study_of(name, flags):
    start_app, per_length, faults = APPLICATIONS[name]
    app, module = start_app()
    code = module if flags.anywhere else handlers(app, module)
    if flags.quick:
        per_length, faults = 1, 10
    start = time.perf_counter()
    graph = gui.rip(app, seed=flags.seed, max_runs=10 if flags.quick else 200)
    suite = graph.suite(per_length=per_length, seed=flags.seed)
    engine = morph.Engine(workers=2, seed=flags.seed)
    store = flags.keep and flags.keep / f"{name}.jsonl"
    study = TimedStudy(code, faults=faults, engine=engine, store=store)
    result = study.run(app, ORACLES, script=morph.each(suite))
    seconds = time.perf_counter() - start
    print(f"{result!r}\n", flush=True)

    # The seed fixes the order of faults, so these few are among the ones above.
    few = max(2, round(faults * flags.unskipped))
    study = TimedStudy(code, faults=few, engine=engine, skip_unreached=False)
    every = study.run(app, ORACLES, script=morph.each(suite))
    skipping, unskipped = SECONDS_ON_FAULTS[-2:]
    every_pair = seconds - skipping + unskipped * len(result.faults) / len(every.faults)
    return {
        "tests": len(suite),
        "seeded": len(result.faults),
        "minutes": round(seconds / 60, 2),
        "pairs_per_run": round(result.cleaning["total"] / result._runs, 2),
        "speedup": round(every_pair / seconds, 2),
        "same_table": rows(every, every.faults) == rows(result, every.faults),
        "cleaning": result.cleaning,
        "order": sorted(LEVELS, key=result.detected.__getitem__, reverse=True),
        "faults": {level: round(result.detected[level], 3) for level in LEVELS},
        "comparisons": {level: round(result.cost[level], 1) for level in LEVELS},
    }


def main():
    parser = _harness.parser(__doc__)
    parser.add_argument("--only", choices=APPLICATIONS, help="study one application")
    parser.add_argument("--anywhere", action="store_true", help="seed start-up code too")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the studies, to resume or plot them"
    )
    parser.add_argument(
        "--unskipped", type=float, default=0.04, help="share of faults to run on every test too"
    )
    flags = parser.parse_args()
    names = [flags.only] if flags.only else ["textedit"] if flags.quick else APPLICATIONS
    with tempfile.TemporaryDirectory() as home:
        os.environ["HOME"] = home  # importing IDLE creates ~/.idlerc
        studies = {name: study_of(name, flags) for name in names}
    columns = ["tests", "seeded", "minutes", "pairs_per_run", "speedup", "same_table"]
    _harness.table(
        ["application", *columns, "order"],
        [[name, *map(one.get, columns), " ".join(one["order"])] for name, one in studies.items()],
    )
    means = {
        key: {
            level: round(statistics.fmean(one[key][level] for one in studies.values()), 3)
            for level in LEVELS
        }
        for key in ("faults", "comparisons")
    }
    _harness.figures({**means, "applications": studies})


if __name__ == "__main__":
    main()

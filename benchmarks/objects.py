"""Catch the seeded faults of the object examples, and raise no alarm on their correct classes.

Every check has default settings, but for shrinking, which cannot change a verdict.
`--quick` tries one seed with 30 scripts a check, and so may miss a fault.
"""

from __future__ import annotations

import importlib
import statistics
import time

from _harness import figures, parser, table

import morph

EXAMPLES = ["stack", "fifo_queue", "bank_account", "robotic_arm", "documents", "containers"]


def main() -> None:
    flags = parser(__doc__.partition("\n")[0])
    flags.add_argument("names", nargs="*", help="only the classes of these names")
    flags.add_argument("--seeds", type=int, default=20, help="how many seeds for each class")
    options = flags.parse_args()
    count = 1 if options.quick else options.seeds
    seeds = range(options.seed * count, (options.seed + 1) * count)
    settings = {"shrink_calls": 0, "max_examples": 30 if options.quick else None}
    rows, caught, alarms = [], {}, {}
    for example in (importlib.import_module(f"specs.{name}") for name in EXAMPLES):
        for cls in [*example.CORRECT[: 1 if options.quick else None], *example.FAULTY]:
            if options.names and cls.__name__ not in options.names:
                continue
            started = time.process_time()
            reports = [example.check(cls, morph.Engine(seed=s, **settings)) for s in seeds]
            seconds = (time.process_time() - started) / count
            if cls in example.CORRECT:
                alarms[cls.__name__] = flagged = sum(not report.ok for report in reports)
                rows.append([cls.__name__, "correct", f"{flagged}/{count}", "-", seconds])
                continue
            firsts = [
                min(found)
                for report in reports
                if (found := [one.trials for one in report.values() if one.status == "violated"])
            ]
            caught[cls.__name__] = len(firsts)
            median = statistics.median(firsts) if firsts else "-"
            rows.append([cls.__name__, "faulty", f"{len(firsts)}/{count}", median, seconds])
    table(["class", "kind", "flagged", "median trials to catch", "CPU seconds a check"], rows)
    figures(
        {
            "faulty_runs": count * len(caught),
            "caught": sum(caught.values()),
            "correct_runs": count * len(alarms),
            "false_alarms": sum(alarms.values()),
            "caught_by_fault": caught,
        }
    )


if __name__ == "__main__":
    main()

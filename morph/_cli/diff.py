"""`morph diff TARGET`."""

from __future__ import annotations

import argparse
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "diff",
        help="show what a change does to the behaviour of a package",
        epilog="Exits 0 whatever it finds, unless --fail is given, and 2 on an error.",
    )
    add = parser.add_argument
    add("subject", metavar="TARGET", help="a package, a module, a file, or MODULE:NAME")
    add(
        "--against",
        metavar="OLD",
        help="a git revision, a requirement such as shop==1.2, or a folder "
        "(default: where this branch left the default one)",
    )
    add("--python", metavar="EXE", help="run the old side with this interpreter")
    add("--tests", metavar="PATH", help="also take inputs from the calls that these tests make")
    add("--seconds", type=float, default=60, metavar="N", help="how long to search (default: 60)")
    add("--seed", type=int, help="repeat an earlier search")
    add("--json", metavar="FILE", help="write the findings as data")
    add("--html", metavar="FILE", help="write the findings as a page")
    add("--write", metavar="PATH", help="write a test module")
    add("--fail", action="store_true", help="exit with 1 if a behaviour changed")
    add("--unconfined", action="store_true")
    parser.set_defaults(run=_diff)


def _diff(options: argparse.Namespace) -> int:
    from rich.console import Console

    from morph._diff.compare import Request, compare
    from morph._probe.target import Target

    found = compare(
        Request(
            Target.parse(options.subject),
            options.against,
            options.python,
            options.tests,
            options.seconds,
            options.seed,
            options.unconfined,
        )
    )
    Console(soft_wrap=True).print(found)
    if options.json:
        open(options.json, "w").write(found.as_json())
    return int(options.fail and bool(found.findings))

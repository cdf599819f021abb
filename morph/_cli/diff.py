"""`morph diff TARGET`."""

from __future__ import annotations

import argparse
import os
from typing import Any

from morph._base.errors import UsageError
from morph._cli._searching import EXIT_CODES, SECONDS, add_flags, check_flags, write_outputs


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "diff", help="show what a change does to the behaviour of a package", epilog=EXIT_CODES
    )
    parser.add_argument(
        "--against",
        metavar="OLD",
        help="a git revision, a requirement such as shop==1.2, or a folder "
        "(default: where this branch left the default one)",
    )
    parser.add_argument("--python", metavar="EXE", help="run the old side with this interpreter")
    add_flags(parser)
    parser.set_defaults(run=_diff)


def _diff(options: argparse.Namespace) -> int:
    from rich.console import Console

    from morph._diff.compare import Request, compare
    from morph._probe.interruption import Interruption
    from morph._probe.target import Target

    check_flags(options)
    request = Request(
        target=Target.parse(options.subject, prefers_checkout=True),
        against=options.against,
        python=options.python,
        tests=options.tests,
        seconds=options.seconds or SECONDS,
        seed=options.seed,
        unconfined=options.unconfined,
    )
    with Interruption.deferred():
        found = compare(request)
        Console(soft_wrap=True).print(found)
        write_outputs(found, request.target, options, found.as_test() if found.findings else None)
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            _append(summary, found.as_markdown())
    if options.fail and found.findings:
        return 1
    if options.fail and found.problem:
        raise UsageError(f"{found.problem}, so --fail can give no verdict.")
    return 0


def _append(path: str, text: str) -> None:
    try:
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"cannot write GITHUB_STEP_SUMMARY, {path}: {error.strerror}.") from None

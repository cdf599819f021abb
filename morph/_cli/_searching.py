"""What `morph diff` and `morph discover` share: their flags, and their outputs."""

from __future__ import annotations

import argparse
import math
from typing import TYPE_CHECKING

from morph._base.errors import UsageError
from morph._base.files import check_outputs, write_file

if TYPE_CHECKING:
    from morph._probe.target import Target
    from morph._report.findings import Scan

SECONDS = 60
EXIT_CODES = "Exits 0 whatever it finds, unless --fail is given, and 2 on an error."


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("subject", metavar="TARGET", help="a package, a module, a file, or MODULE:NAME")
    add("--seconds", type=float, metavar="N", help=f"how long to search (default: {SECONDS})")
    add("--tests", metavar="PATH", help="also take inputs from the calls that these tests make")
    add("--seed", type=int, help="repeat an earlier search")
    add("--json", metavar="FILE", help="write the findings as data")
    add("--html", metavar="FILE", help="write the findings as a page")
    add("--write", metavar="TEST.py", help="write a test module")
    add("--fail", action="store_true", help="exit with 1 if there is a finding")
    add("--unconfined", action="store_true", help="let the calls reach your files and network")


def check_flags(options: argparse.Namespace) -> None:
    """Refuse, before the work starts, flags that could not be obeyed at its end."""
    check_outputs(json=options.json, html=options.html, test=options.write)
    if options.seconds is not None and not 0 < options.seconds < math.inf:
        raise UsageError(f"--seconds takes a positive number, not {options.seconds}.")


def write_outputs(
    found: Scan, target: Target, options: argparse.Namespace, test: str | None
) -> None:
    """Write the data, the page and the test module, as far as they were asked for."""
    from morph._report.findings_page import findings_page

    if options.json:
        write_output(options.json, found.as_json())
    if options.html:
        write_output(options.html, findings_page(found))
    if not options.write:
        return
    if test is None:
        print(f"There is nothing to keep, so {options.write} was not written.")
    else:
        write_output(options.write, target.importable(test, options.write))


def write_output(path: str, text: str) -> None:
    write_file(path, text.encode(errors="backslashreplace"))
    print(f"Wrote {path}.")

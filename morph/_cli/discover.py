"""`morph discover TARGET`."""

from __future__ import annotations

import argparse
import contextlib
from typing import TYPE_CHECKING, Any

from morph._base.errors import UsageError
from morph._cli._searching import (
    EXIT_CODES,
    SECONDS,
    add_flags,
    check_flags,
    write_output,
    write_outputs,
)
from morph._values.describe import harmless

if TYPE_CHECKING:
    from morph._probe.target import Target
    from morph._report.findings import Scan


_SECONDS_FOR_ONE = 10
_ADD_WRITE = "Add --write TEST.py for a test of what was observed."


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "discover",
        help="search a package, a module or a function for bugs",
        epilog=EXIT_CODES,
    )
    add_flags(parser)
    title = "for the catalogue's relations on MODULE:FUNCTION"
    add = parser.add_argument_group(title).add_argument
    add(
        "--source",
        action="append",
        default=[],
        metavar="NAME=STRATEGY",
        help="Python for one argument's source, such as 'xs=st.lists(st.integers())'",
    )
    add("--max-examples", type=int, metavar="N", help="how many sources to try")
    add("--timeout", type=float, metavar="SECONDS", help="the limit for one call")
    parser.set_defaults(run=_discover)


def _discover(options: argparse.Namespace) -> int:
    from morph._probe.interruption import Interruption
    from morph._probe.target import Target

    check_flags(options)
    target = Target.parse(options.subject)
    wants_search = any((options.seconds, options.tests, options.json, options.html, options.fail))
    if options.source or options.max_examples is not None or options.timeout is not None:
        if wants_search or target.name is None:
            raise UsageError(
                "--source, --max-examples and --timeout are for MODULE:FUNCTION, and do not go "
                "with --seconds, --tests, --json, --html or --fail."
            )
        return _try_catalogue(target, options)
    with Interruption.deferred():
        found = _search(target, options, observes=bool(target.name) and not wants_search)
    if not options.fail:
        return 0
    if found.findings:
        return 1
    if not found.tried:
        raise UsageError(f"nothing in {found.target} could be tried, so --fail checks nothing.")
    if not found.is_finished:
        raise UsageError("the time ran out before the search was through. Give it more --seconds.")
    return 0


def _search(target: Target, options: argparse.Namespace, *, observes: bool) -> Scan:
    """Search, print the findings, and write the files that were asked for."""
    from rich.console import Console

    from morph._discovery.scan import scan

    seconds = options.seconds or (_SECONDS_FOR_ONE if target.name else SECONDS)
    found = scan(target, seconds, options.seed, options.tests, unconfined=options.unconfined)
    Console(soft_wrap=True).print(found)
    test = found.as_test()
    if observes:
        with contextlib.suppress(KeyboardInterrupt):  # the findings are still to be written
            test = found.as_test(_observe(target, found, options))
    write_outputs(found, target, options, test)
    return found


def _observe(target: Target, found: Scan, options: argparse.Namespace) -> str | None:
    """Print the catalogue's relations that a function obeys, and return a test of them."""
    from morph._discovery.scan import catalogue

    if any(reason.startswith("it tried") for reason in found.not_tried.values()):
        return None
    answer = catalogue(target, {"seed": found.seed}, unconfined=options.unconfined)
    _print_lines(answer.get("lines_after_findings", []))
    if "problem" in answer and (options.write or "lines" not in answer):
        if not found.tried:
            raise _explained(answer["problem"])
        print(f"\nNo relations of the catalogue: {harmless(str(_explained(answer['problem'])))}")
    if "test" in answer and not options.write:
        print(_ADD_WRITE)
    return answer.get("test")


def _try_catalogue(target: Target, options: argparse.Namespace) -> int:
    from morph._discovery.scan import catalogue

    engine = {name: getattr(options, name) for name in ("seed", "max_examples", "timeout")}
    answer = catalogue(target, engine, options.source, unconfined=options.unconfined)
    _print_lines(answer.get("lines", []))
    if "lines" not in answer or (options.write and "test" not in answer):
        raise _explained(answer.get("problem", f"{target.name} is not a function."))
    if options.write:
        write_output(options.write, target.importable(answer["test"], options.write))
    elif "test" in answer:
        print(_ADD_WRITE)
    return 0


def _print_lines(lines: list[list[Any]]) -> None:
    """Print lines, each a list of texts with their styles."""
    from rich.console import Console
    from rich.text import Text

    for line in lines:
        Console(soft_wrap=True).print(Text.assemble(*map(tuple, line)))


def _explained(problem: str) -> UsageError:
    if "needs a source" in problem:
        problem += " On the command line, that goes after --source."
    return UsageError(problem)

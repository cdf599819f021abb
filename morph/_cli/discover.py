"""`morph discover TARGET`."""

from __future__ import annotations

import argparse
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morph._base.errors import UsageError
from morph._base.files import write_file
from morph._values.describe import harmless

if TYPE_CHECKING:
    from morph._probe.target import Target
    from morph._report.findings import Scan


_SECONDS = 60
_SECONDS_FOR_ONE = 10
_ADD_WRITE = "Add --write TEST.py for a test of what was observed."


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "discover",
        help="search a package, a module or a function for bugs",
        epilog="Exits 0 whatever it finds, unless --fail is given, and 2 on an error.",
    )
    add = parser.add_argument
    add("subject", metavar="TARGET", help="a package, a module, a file, or MODULE:NAME")
    add("--seconds", type=float, metavar="N", help=f"how long to search (default: {_SECONDS})")
    add("--tests", metavar="PATH", help="also take inputs from the calls that these tests make")
    add("--seed", type=int, help="repeat an earlier search")
    add("--json", metavar="FILE", help="write the findings as data")
    add("--html", metavar="FILE", help="write the findings as a page")
    add("--write", metavar="TEST.py", help="write a test module")
    add("--fail", action="store_true", help="exit with 1 if there is a finding")
    title = "for the catalogue's relations on MODULE:FUNCTION, in this process and with no guard"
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
    from rich.console import Console

    from morph._discovery.scan import scan
    from morph._probe.target import Target
    from morph._report.findings_page import findings_page

    if options.write and (Path(options.write).suffix != ".py" or Path(options.write).exists()):
        raise UsageError(f"--write takes the name of a new .py file, not {options.write}.")
    if options.seconds is not None and not 0 < options.seconds < math.inf:
        raise UsageError(f"--seconds takes a positive number, not {options.seconds}.")
    target = Target.parse(options.subject)
    wants_search = any((options.seconds, options.tests, options.json, options.html, options.fail))
    if options.source or options.max_examples is not None or options.timeout is not None:
        if wants_search or target.name is None:
            raise UsageError(
                "--source, --max-examples and --timeout are for MODULE:FUNCTION, and do not go "
                "with --seconds, --tests, --json, --html or --fail."
            )
        return _try_catalogue(target, options)
    seconds = options.seconds or (_SECONDS_FOR_ONE if target.name else _SECONDS)
    found = scan(target, seconds, options.seed, options.tests)
    Console(soft_wrap=True).print(found)
    test = found.as_test()
    if target.name and not wants_search:
        test = found.as_test(_observe(target, found, bool(options.write)))
    forms = (
        (options.json, found.as_json),
        (options.html, lambda: findings_page(found)),
        (options.write, lambda: target.importable(test, options.write)),
    )
    for path, form in forms:
        if path:
            _write(path, form())
    if options.fail and not found.tried:
        raise UsageError(f"nothing in {found.target} could be tried, so --fail checks nothing.")
    return int(options.fail and bool(found.findings))


def _observe(target: Target, found: Scan, wants_test: bool) -> str | None:
    """Print how the catalogue's relations fare under the guard, and return a test of them."""
    from rich.console import Console
    from rich.text import Text

    from morph._discovery.scan import catalogue

    if any(reason.startswith("it tried") for reason in found.not_tried.values()):
        return None
    answer = catalogue(target, found.seed)
    for line in answer.get("lines", ()):
        Console(soft_wrap=True).print(Text.assemble(*map(tuple, line)))
    if "problem" in answer and (wants_test or "lines" not in answer):
        if not found.tried:
            raise _explained(answer["problem"])
        print(f"\nNo relations of the catalogue: {harmless(str(_explained(answer['problem'])))}")
    if "test" in answer and not wants_test:
        print(_ADD_WRITE)
    return answer.get("test")


def _try_catalogue(target: Target, options: argparse.Namespace) -> int:
    from rich.console import Console

    from morph._discovery.search import discover
    from morph._engine.engine import Engine

    engine = Engine(seed=options.seed, max_examples=options.max_examples, timeout=options.timeout)
    try:
        report = discover(target.load(), engine, **dict(map(_source, options.source)))
    except UsageError as error:
        raise _explained(str(error)) from None
    Console(soft_wrap=True).print(report)
    if options.write:
        _write(options.write, target.importable(report.as_test(), options.write))
    elif report.observed:
        print(_ADD_WRITE)
    return 0


def _explained(problem: str) -> UsageError:
    if "needs a source" in problem:
        problem += " On the command line, that goes after --source."
    return UsageError(problem)


def _write(path: str, text: str) -> None:
    write_file(path, text.encode(errors="backslashreplace"))
    print(f"Wrote {path}.")


def _source(text: str) -> tuple[str, Any]:
    from hypothesis import strategies

    import morph

    name, equals, code = text.partition("=")
    if not equals or not name.strip().isidentifier():
        raise UsageError(f"--source takes NAME=STRATEGY, such as 'x=st.integers()', not {text!r}.")
    try:
        scope = {"st": strategies, "morph": morph, "relations": morph.relations}
        return name.strip(), eval(code, scope)  # the user's own code, as with `python -c`
    except Exception as error:
        raise UsageError(f"--source {text!r} raised {type(error).__name__}: {error}") from None

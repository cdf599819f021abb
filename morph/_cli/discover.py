"""`morph discover MODULE:FUNCTION`."""

from __future__ import annotations

import argparse
import functools
import importlib
import os
import sys
from pathlib import Path
from typing import Any

from morph._core.errors import UsageError


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "discover",
        help="find out which ready-made relations a function obeys",
        epilog="Exits 0 whatever it finds, and 2 on an error.",
    )
    parser.add_argument(
        "subject",
        metavar="MODULE:FUNCTION",
        help="such as stats:median or src/stats.py:median; its type hints give the sources",
    )
    parser.add_argument(
        "--source",
        action="append",
        default=[],
        metavar="NAME=STRATEGY",
        help="Python for one argument's source, such as 'xs=st.lists(st.integers())'",
    )
    parser.add_argument("--write", metavar="TEST.py", help="write a test of what was observed")
    parser.add_argument("--seed", type=int, help="repeat an earlier search")
    parser.add_argument("--max-examples", type=int, metavar="N", help="how many sources to try")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="the limit for one call")
    parser.set_defaults(run=_discover)


def _discover(options: argparse.Namespace) -> int:
    from rich.console import Console

    from morph._discovery import discover
    from morph._engine.engine import Engine

    if options.write and (Path(options.write).suffix != ".py" or Path(options.write).exists()):
        raise UsageError(f"--write takes the name of a new .py file, not {options.write}.")
    engine = Engine(seed=options.seed, max_examples=options.max_examples, timeout=options.timeout)
    subject = _load(options.subject)
    try:
        report = discover(subject, engine, **dict(map(_source, options.source)))
    except UsageError as error:
        if "needs a source" not in str(error):
            raise
        raise UsageError(f"{error} On the command line, that goes after --source.") from None
    Console(soft_wrap=True).print(report)
    if options.write:
        report.save(options.write)
        print(f"Wrote {options.write}.")
    elif report.observed:
        print("Add --write TEST.py for a test of what was observed.")
    return 0


def _load(target: str) -> Any:
    place, _, name = target.rpartition(":")
    if not place or not name:
        raise UsageError(f"{target!r} is not MODULE:FUNCTION, such as statistics:median.")
    folder, module = os.getcwd(), place
    if place.endswith(".py"):
        if not Path(place).is_file():
            raise UsageError(f"there is no file {place}.")
        root = Path(place).resolve()
        parts = [root.stem]
        while ((root := root.parent) / "__init__.py").exists():
            parts.insert(0, root.name)
        folder, module = str(root), ".".join(parts)
    sys.path.insert(0, folder)
    try:
        loaded = importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise UsageError(f"cannot import {module}: {type(error).__name__}: {error}") from None
    found = getattr(loaded, "__file__", None)
    if place.endswith(".py") and not (found and Path(found).samefile(place)):
        raise UsageError(f"{place} has the name of the loaded module {module}. Rename the file.")
    try:
        return functools.reduce(getattr, name.split("."), loaded)
    except AttributeError:
        raise UsageError(f"the module {module} has no {name!r}.") from None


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

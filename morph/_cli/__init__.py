"""The `morph` command. Each public module adds its subcommands with `register(commands)`."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import sys
from collections.abc import Sequence

from morph._base.errors import UsageError
from morph._values.describe import harmless


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="morph", description="Metamorphic testing.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").register(commands)
    options = parser.parse_args(arguments)
    try:
        return int(options.run(options))
    except UsageError as error:
        print(f"morph: {harmless(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130

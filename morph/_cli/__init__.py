"""The `morph` command. Each public module adds its subcommands with `register(commands)`."""

from __future__ import annotations

import argparse
import importlib
import os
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
        code = int(options.run(options))
        sys.stdout.flush()
        return code
    except UsageError as error:
        print(f"morph: {harmless(str(error))}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as after `| head`. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130

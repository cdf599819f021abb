"""What all benchmarks share: their flags, and the form of their output."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache"  # environments and downloads; not in git
sys.path.insert(0, str(ROOT))  # for the examples in relations/ and specs/


def parser(description: str | None) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("--quick", action="store_true", help="end within 45 seconds")
    flags.add_argument("--seed", type=int, default=0, help="try other cases")
    return flags


def table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    cells = [
        [f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in (columns, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print()


def figures(values: Mapping[str, Any]) -> None:
    """The last line of every benchmark."""
    print(json.dumps(values))


def faulty_versions(right: Any, seed: int) -> Iterator[tuple[int, str, Any]]:
    """Yield versions of a function with one fault each: its line, its diff and the function."""
    from morph.study._seeding import SourceFile, shuffled

    file = SourceFile(right)
    for site in shuffled(file.sites(right), seed):
        names: dict[str, Any] = {}
        text = file.changed(site)
        exec(compile(text, file.filename, "exec"), names)
        yield site.node.lineno, file.diff(site, text), names[right.__name__]

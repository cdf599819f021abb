"""A study on disk: JSON lines that are only ever appended, so an interruption loses nothing.

The first line names the format. A `plan` line lists a run's oracles, tests and faults. A `rows`
line holds verdicts by fault and test, both named by a digest of all that the verdict depends on.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from morph._base.errors import UsageError

_HEADER = {"format": "morph-study", "version": 1}
MAX_BYTES = 2**30

STOPPED = "stopped: "  # before the attempt for which the guard ended a run

# What one oracle made of one run: `None` for a match, "crash", "hang", a stopped attempt, or where
# it first differed.
Cell = int | str | None
Rows = dict[str, dict[str, list[Cell]]]


class Store:
    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.path = None if path is None else Path(path)
        self.plan: dict[str, Any] | None = None
        self.rows: Rows = {}
        if self.path is not None and self.path.exists():
            self._read(self.path)

    def begin(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self._append({"plan": plan})

    def add(self, fault: str, rows: dict[str, list[Cell]]) -> None:
        self.rows.setdefault(fault, {}).update(rows)
        self._append({"fault": fault, "rows": rows})

    def _append(self, record: dict[str, Any]) -> None:
        if self.path is None:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                # Each record begins with its line break, which ends a torn one before it.
                header = "" if file.tell() else json.dumps(_HEADER)
                file.write(f"{header}\n{json.dumps(record, separators=(',', ':'))}")
        except OSError as error:
            raise UsageError(f"cannot write the study {self.path}: {error.strerror}.") from None

    def _read(self, path: Path) -> None:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise UsageError(f"{path} is larger than a study may be ({MAX_BYTES:,} bytes).")
            data = path.read_bytes()
            text = data.decode(json.detect_encoding(data))
        except (OSError, UnicodeError) as error:
            raise UsageError(f"cannot read the study {path}: {error}.") from None
        lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
        if not lines:
            return
        header = _parsed(lines[0][1])
        if not isinstance(header, dict) or header.get("format") != _HEADER["format"]:
            raise UsageError(f"{path} is not a study of morph's. Name a new file.")
        if header.get("version") != _HEADER["version"]:
            raise UsageError(f"{path} has format version {header.get('version')}. Upgrade morph.")
        for number, line in lines[1:]:
            match _parsed(line):
                case {"plan": dict(plan)}:
                    self.plan = plan
                case {"fault": str(fault), "rows": dict(rows)} if all(map(_is_row, rows.values())):
                    self.rows.setdefault(fault, {}).update(rows)
                case None if line.startswith("{"):
                    pass  # torn by an interruption; its runs count as not made
                case _:
                    raise UsageError(f"{path}, line {number}: this is no record of a study.")


def _parsed(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _is_row(row: Any) -> bool:
    return isinstance(row, list) and all(
        type(cell) is int or cell in (None, "crash", "hang") or str(cell).startswith(STOPPED)
        for cell in row
    )

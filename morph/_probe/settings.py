"""What a project says under `[tool.morph]` in its pyproject.toml."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from morph._base.errors import UsageError
from morph._report.findings import Finding


@dataclass(frozen=True)
class Settings:
    # The headings, subjects and patterns of findings that are meant.
    dismiss: tuple[str, ...] = ()
    # The environment variables that a search is given.
    variables: tuple[str, ...] = ()

    @classmethod
    def nearest(cls) -> Settings:
        """Read the pyproject.toml of the working folder, or of the nearest folder above it."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (file := folder / "pyproject.toml").is_file():
                return cls._read(file)
        return cls()

    @classmethod
    def _read(cls, file: Path) -> Settings:
        try:
            tools = tomllib.loads(file.read_text("utf-8-sig")).get("tool", {})
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot read {file}: {error}") from None
        table = tools.get("morph", {}) if isinstance(tools, dict) else {}
        is_known = isinstance(table, dict) and table.keys() <= {"dismiss", "variables"}
        if not is_known or not all(map(_is_list_of_texts, table.values())):
            raise UsageError(
                f'in {file}, [tool.morph] takes only two lists: dismiss = ["shop.total:copy"] and '
                'variables = ["SHOP_MODE"].'
            )
        return cls(**{name: tuple(texts) for name, texts in table.items()})

    def parted(self, findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
        """Return the findings that stand, and those that are dismissed."""
        # Another search may head the same cause with another subject, so a heading stands for all.
        causes = {finding.cause for finding in findings if finding.key in self.dismiss}
        kept, dismissed = [], []
        for finding in findings:
            if finding.cause in causes or any(map(self._names, (finding.key, finding.subject))):
                dismissed.append(finding)
            else:
                kept.append(finding)
        return kept, dismissed

    def _names(self, name: str) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for pattern in self.dismiss)


def _is_list_of_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)

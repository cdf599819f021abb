"""Which members a class has, and where its package defines them."""

from __future__ import annotations

from dataclasses import dataclass

from morph._probe.subjects import Package, full_name


@dataclass(frozen=True)
class Members:
    kind: type
    package: Package

    def has(self, name: str) -> bool:
        return getattr(self.kind, name, None) is not None

    def owner(self, *names: str) -> str | None:
        """Return the full name of the package's class that defines one of these members."""
        bases = filter(self.package.defines, self.kind.__mro__)
        return next((full_name(base) for base in bases if vars(base).keys() & set(names)), None)

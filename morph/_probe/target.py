"""What `morph discover` is pointed at, and how it is imported."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from morph._base.errors import UsageError


class CannotImport(UsageError):
    """Importing the target raised."""


@dataclass(frozen=True)
class Target:
    """What to search: a module with all under it, or one name in it."""

    module: str
    name: str | None
    folder: str  # from which the module is imported
    file: str | None

    def __str__(self) -> str:
        return f"{self.module}:{self.name}" if self.name else self.module

    @property
    def is_in_folder(self) -> bool:
        """Whether its package lies in its folder, and so need not be installed."""
        return _holds(Path(self.folder), self.module.partition(".")[0])

    @classmethod
    def parse(cls, text: str, *, prefers_checkout: bool = False) -> Target:
        """Read a target. A package in `src` counts if it is not installed, or is preferred."""
        place, colon, name = text.rpartition(":") if ":" in text else (text, "", "")
        if not place or (colon and not name):
            raise UsageError(f"{text!r} is not a package, a module, a file or MODULE:NAME.")
        if place.endswith(".py") or os.sep in place or place.startswith("."):
            return cls._at(place, name or None)
        folder, top = Path.cwd(), place.partition(".")[0]
        is_in_src = _holds(folder / "src", top) and not _holds(folder, top)
        if is_in_src and (prefers_checkout or not _is_installed(top)):
            folder /= "src"
        files = (folder / place / "__init__.py", folder / f"{place}.py")
        file = next((str(path) for path in files if path.is_file()), None)
        return cls(place, name or None, str(folder), file)

    @classmethod
    def _at(cls, place: str, name: str | None) -> Target:
        path = Path(place).resolve()
        path = path / "__init__.py" if (path / "__init__.py").is_file() else path
        if not path.exists():
            raise UsageError(f"there is no file {place}.")
        if path.is_dir() and (path.name == "src" or (path / "pyproject.toml").exists()):
            raise UsageError(f"{place} is not a package. Name a package or a module in it.")
        # A namespace package has no __init__.py, but relative imports show how deep a file lies.
        source = path.read_bytes() if path.is_file() else b""
        depth = max(map(len, re.findall(rb"^from (\.+)[\w. ]*import", source, re.M)), default=0)
        root, parts = path.parent, [path.stem]
        while root.name and (len(parts) <= depth or (root / "__init__.py").exists()):
            root, parts = root.parent, [root.name, *parts]
        module = ".".join(parts).removesuffix(".__init__")
        return cls(module, name, str(root), str(path) if path.is_file() else None)

    def tests_to_run(self, named: str | None, *, unconfined: bool) -> str | None:
        """Return the tests that the user named, or else those of the target's checkout."""
        if named:
            return os.path.abspath(named)
        if unconfined:  # tests that nobody asked for run only under the guard
            return None
        root = Path(self.folder)
        root = root.parent if root.name == "src" else root
        is_checkout = any((root / name).is_file() for name in ("pyproject.toml", "setup.py"))
        places = [root / "tests", root / "test"] if is_checkout and self.is_in_folder else []
        return next((str(place) for place in places if place.is_dir()), None)

    def importable(self, test: str, path: str) -> str:
        """Return a test module for this path, with a way to import the target if it needs one."""
        folder, home = Path(self.folder).resolve(), Path(path).resolve().parent
        top = self.module.partition(".")[0]
        is_beside = folder == home and not (home / "__init__.py").exists()
        if is_beside or not _holds(folder, top):
            return test
        place = f"pathlib.Path(__file__).parent / {os.path.relpath(folder, home)!r}"
        lines = f"import pathlib\nimport sys\n\nsys.path.insert(0, str({place}))\n"
        return test.replace('"""\n', f'"""\n\n{lines}', 1)  # after its docstring

    def load(self) -> Any:
        """Import the module into this process, and return it or the name in it."""
        module = self.module
        sys.path.insert(0, self.folder)
        try:
            loaded = importlib.import_module(module)
        except (Exception, SystemExit) as error:
            raise CannotImport(f"cannot import {module}: {type(error).__name__}: {error}") from None
        found = getattr(loaded, "__file__", None)
        if self.file and not (found and Path(found).samefile(self.file)):
            raise UsageError(
                f"{self.file} has the name of the loaded module {module}. Rename the file."
            )
        try:
            return functools.reduce(getattr, self.name.split(".") if self.name else (), loaded)
        except AttributeError:
            raise UsageError(f"the module {module} has no {self.name!r}.") from None

    def check_own_copy(self) -> None:
        """Refuse to go on if any loaded module of the package came from outside the folder."""
        package = self.module.partition(".")[0]
        for name, module in list(sys.modules.items()):
            own = getattr(module, "__dict__", {})
            is_part = name.partition(".")[0] == package and own.get("__name__") == name
            if is_part and not Path(own.get("__file__") or self.folder).is_relative_to(self.folder):
                raise UsageError(
                    f"{name} was imported from {own['__file__']}, and not from {self.folder}. "
                    "Remove the import hook or the change of sys.path that does this."
                )


def _holds(folder: Path, top: str) -> bool:
    return (folder / top).is_dir() or (folder / f"{top}.py").is_file()


def _is_installed(top: str) -> bool:
    return top in sys.modules or importlib.util.find_spec(top) is not None

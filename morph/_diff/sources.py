"""The files of one side, and which of its definitions use which."""

from __future__ import annotations

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from morph._diff.statements import Statement, statements_of
from morph._probe.listing import NOT_LIBRARY

_WITHOUT_EFFECT = {".pyi", ".pyc", ".typed", ".orig", ".swp", ".c", ".h", ".cpp", ".pyx", ".pxd"}
_MOST_DISTANCE = 6

Place = tuple[str, int]  # a file, from the folder that holds the package, and a line


class Sources:
    """The files of a package, and of the modules beside it that it imports."""

    def __init__(self, folder: Path, package: str) -> None:
        self.folder = folder
        self.packages: list[str] = []
        self.files: dict[str, Path] = {}  # by their path from the folder
        self._parsed: dict[str, list[Statement] | None] = {}
        self._words: set[str] | None = None
        self.add(package)

    def has(self, package: str) -> bool:
        return (self.folder / f"{package}.py").is_file() or (self.folder / package).is_dir()

    def add(self, package: str) -> None:
        """Take in a top-level package or module of the folder."""
        self.packages.append(package)
        self._words = None
        for file in [*self.folder.glob(f"{package}.*"), *(self.folder / package).rglob("*")]:
            name = PurePosixPath(file.relative_to(self.folder).as_posix())
            is_hidden = any(part.startswith((".", "__pycache__")) for part in name.parts)
            is_code = len(name.parts) > 1 or file.suffix in (".py", ".so", ".pyd")
            if file.is_file() and is_code and not is_hidden and file.suffix not in _WITHOUT_EFFECT:
                self.files[str(name)] = file

    def statements(self, file: str) -> list[Statement] | None:
        """Return the statements of a file, or `None` if it is no Python that can be read here."""
        if file not in self.files:
            return []
        if file not in self._parsed:
            self._parsed[file] = None
            if file.endswith(".py"):
                try:
                    with warnings.catch_warnings(action="ignore"):
                        tree = ast.parse(self.files[file].read_bytes())
                    self._parsed[file] = statements_of(file, tree)
                except (SyntaxError, ValueError, RecursionError):
                    pass
        return self._parsed[file]

    def is_test(self, file: str) -> bool:
        """Return whether a file is named like tests or examples, and no other code imports it."""
        parts = _test_like_parts(file)
        return bool(parts) and not parts <= self._imported_words()

    def _imported_words(self) -> set[str]:
        """Return the words in the imports of all files that are not named like tests."""
        if self._words is None:
            files = [file for file in self.files if not _test_like_parts(file)]
            nodes = [found.node for file in files for found in self.statements(file) or ()]
            imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
            self._words = {word for node in imports for word in _own_words(node, self.packages)}
        return self._words

    def _library_statements(self) -> list[Statement]:
        files = [file for file in self.files if not self.is_test(file)]
        return [statement for file in files for statement in self.statements(file) or ()]

    def imported_packages(self) -> set[str]:
        """Return the top-level names that the files import."""
        names = set()
        for statement in self._library_statements():
            node = statement.node
            if isinstance(node, ast.Import):
                names.add(node.names[0].name)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module or "")
        return {name.partition(".")[0] for name in names}

    @cached_property
    def _users(self) -> dict[str, list[Statement]]:
        """The statements that mention each name."""
        users = defaultdict(list)
        for statement in self._library_statements():
            for name in statement.mentions:
                users[name].append(statement)
        return dict(users)

    @cached_property
    def definitions(self) -> dict[str, list[Statement]]:
        """The statements that make up what each name stands for."""
        definitions = defaultdict(list)
        for statement in self._library_statements():
            for name in statement.defines:
                definitions[name].append(statement)
        return dict(definitions)

    @cached_property
    def _callers(self) -> dict[str, set[str]]:
        return {
            name: {caller for statement in users for caller in statement.defines}
            for name, users in self._users.items()
        }

    def distances(self, names: Iterable[str]) -> dict[str, int]:
        """Return the names that may lead to these, each with the number of steps between."""
        found = dict.fromkeys(names, 0)
        nearest = set(found)
        for distance in range(1, _MOST_DISTANCE + 1):
            nearest = {caller for name in nearest for caller in self._callers.get(name, ())}
            nearest -= found.keys()
            found |= dict.fromkeys(nearest, distance)
        return found

    def places_of(self, statement: Statement) -> set[Place]:
        """Return the lines that show, when a call runs one, that a statement had its effect.

        A constant or a table is made on import, so its lines are those that read it.
        """
        places = set()
        readers, seen = [statement], {statement}
        for reader in readers:
            if reader.function is not None or reader.is_definition:
                places |= {(reader.file, line) for line in reader.lines}
            if reader.function is None:
                users = {user for name in reader.defines for user in self._users.get(name, ())}
                readers += users - seen
                seen |= users
        return places


def _test_like_parts(file: str) -> set[str]:
    """Return the names in a file's path, below the package, that tests and examples have."""
    return set(filter(NOT_LIBRARY.fullmatch, PurePosixPath(file).with_suffix("").parts[1:]))


def _own_words(node: ast.Import | ast.ImportFrom, packages: list[str]) -> set[str]:
    """Return the words in an import, if it takes from these packages."""
    words = re.findall(r"\w+", ast.unparse(node))
    is_relative = isinstance(node, ast.ImportFrom) and node.level > 0
    return set(words) if is_relative or words[1] in packages else set()

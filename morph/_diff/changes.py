"""What differs between the sources of two sides, statement by statement."""

from __future__ import annotations

import ast
import builtins
import difflib
import filecmp
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from morph._diff.renaming import without_renamed
from morph._diff.sides import Side
from morph._diff.sources import Place, Sources
from morph._diff.statements import Constant, Statement, Token

Scope = tuple[str, ...]

_MOST_CONSTANTS = 30
_NEIGHBOURS = 4  # tokens on each side of a changed one, such as the key of a table's entry
_MOST_TOKENS = 3000  # in a statement that is compared token by token


@dataclass(frozen=True, eq=False)
class Change:
    """A statement that was changed, added or removed."""

    file: str
    line: int  # on the new side, or 0 if that has no such function or class
    statement: Statement  # the new one, if there is one
    # A call has reached the change if it ran one of these lines.
    old_places: frozenset[Place]
    new_places: frozenset[Place]
    # Numbers and texts that may make it matter, the likeliest first.
    constants: tuple[Constant, ...]
    # The names of the definitions that may lead to it, with how many steps lie between.
    distances: Mapping[str, int]
    # False for code that only one side can run, such as a new function that nothing old calls.
    can_be_compared: bool


class Changes:
    """Compares the files of two sides.

    statements: the changes in Python source.
    other_files: the files that differ and are no Python source, such as data and compiled code.
    are_identical: nothing differs that a program could notice.
    """

    def __init__(self, old: Side, new: Side) -> None:
        self._old, self._new = Sources(old.folder, old.package), Sources(new.folder, new.package)
        if not (old.is_installed and new.is_installed):
            self._add_neighbours()
        self.packages = self._new.packages
        self.statements: list[Change] = []
        self.other_files: list[str] = []
        self.are_identical = True
        self._distances = functools.cache(self._distances_on_both)
        # The statements of scopes that a file has on one side only. They may have moved.
        self._removed: defaultdict[Scope, list[list[Statement]]] = defaultdict(list)
        self._added: defaultdict[Scope, list[list[Statement]]] = defaultdict(list)
        for file in sorted(self._old.files.keys() | self._new.files.keys()):
            if not self._have_same_bytes(file):
                self._compare(file)
        self._compare_moved()

    def _add_neighbours(self) -> None:
        """Take in the modules beside the package that it imports, since they may have changed."""
        while True:
            imported = self._new.imported_packages() - set(self._new.packages)
            found = [name for name in imported if self._old.has(name) and self._new.has(name)]
            if not found:
                return
            for name, sources in itertools.product(sorted(found), (self._old, self._new)):
                sources.add(name)

    def _have_same_bytes(self, file: str) -> bool:
        old, new = self._old.files.get(file), self._new.files.get(file)
        return old is not None and new is not None and filecmp.cmp(old, new, shallow=False)

    def _compare(self, file: str) -> None:
        old, new = self._old.statements(file), self._new.statements(file)
        is_test = self._old.is_test(file) and self._new.is_test(file)
        if old is None or new is None:
            self.are_identical = False
            self.other_files += [] if is_test else [file]
            return
        is_in_both = file in self._old.files and file in self._new.files
        bound = _bound_in(old) & _bound_in(new) | {"*", *dir(builtins)}
        old, new = without_renamed(old, new)
        if is_in_both and _keys(old) == _keys(new):
            return
        self.are_identical = False
        if is_test:
            return
        old_scopes, new_scopes = (
            _by_scope(old, bound, is_in_both),
            _by_scope(new, bound, is_in_both),
        )
        for scope in new_scopes | old_scopes:
            if scope not in new_scopes:
                self._removed[scope].append(old_scopes[scope])
            elif scope not in old_scopes:
                self._added[scope].append(new_scopes[scope])
            else:
                self.statements += self._changes_in(old_scopes[scope], new_scopes[scope])

    def _compare_moved(self) -> None:
        """Compare each scope that left one file with its namesake that came into another."""
        for scope in self._added | self._removed:
            for old, new in itertools.zip_longest(self._removed[scope], self._added[scope]):
                found = list(self._changes_in(old or [], new or []))
                if not found and new[0].function is not None:  # its globals are others now
                    found = [self._change(old[:1], new[0], new[0], new)]
                self.statements += found

    def _changes_in(self, old: list[Statement], new: list[Statement]) -> Iterator[Change]:
        """Yield the changes between the statements of one function, class or module."""
        matcher = difflib.SequenceMatcher(None, _keys(old), _keys(new), autojunk=False)
        for verb, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            if verb == "equal":
                continue
            removed, added = old[old_start:old_end], new[new_start:new_end]
            for at, statement in enumerate(added):
                is_last = at == len(added) - 1
                replaced = removed[at:] if is_last else removed[at : at + 1]
                change = self._change(replaced, statement, statement, new)
                if at == 0 and not removed and old and old[0].function is not None:
                    neighbour = old[min(old_start, len(old) - 1)]  # which runs in its stead
                    change = replace(change, old_places=frozenset(self._old.places_of(neighbour)))
                yield change
            if not added:  # it shows at the statement that came after it
                yield self._change(
                    removed, None, new[min(new_start, len(new) - 1)] if new else None, old
                )

    def _change(
        self,
        removed: list[Statement],
        added: Statement | None,
        shown_at: Statement | None,
        scope: list[Statement],
    ) -> Change:
        statement = added or removed[0]
        both = [*removed, *filter(None, [added])]
        line, near = _narrowed(removed, added)
        if added is None:
            line = shown_at.tokens[0].line if shown_at else 0
        distances = self._distances(frozenset().union(*(part.defines for part in both)))
        on_both_sides = self._old.definitions.keys() & self._new.definitions.keys()
        constants = [*near, *self._constants_around(both, scope)]
        old_places = frozenset().union(*map(self._old.places_of, removed))
        new_places = frozenset(self._new.places_of(added) if added else ())
        is_on_both_sides = shown_at is not None and not on_both_sides.isdisjoint(distances)
        is_private = all(name.startswith(("_", "TYPE_CHECKING")) for name in statement.defines)
        is_assignment = isinstance(statement.node, ast.Assign | ast.AnnAssign)
        is_unread = is_assignment and is_private and not old_places and not new_places
        return Change(
            file=(shown_at or statement).file,
            line=line,
            statement=statement,
            old_places=old_places,
            new_places=new_places,
            constants=tuple(dict.fromkeys(constants))[:_MOST_CONSTANTS],
            distances=distances,
            can_be_compared=is_on_both_sides and not is_unread,
        )

    def _distances_on_both(self, names: frozenset[str]) -> dict[str, int]:
        return self._old.distances(names) | self._new.distances(names)

    def _constants_around(self, changed: list[Statement], scope: list[Statement]) -> list[Constant]:
        """Return the constants of some statements, of the tables they read, and of their scope."""
        constants = [constant for statement in changed for constant in statement.constants[:12]]
        line = changed[-1].lines.start
        nearby = sorted(scope, key=lambda statement: abs(statement.lines.start - line))[:12]
        for statement in [*changed, *(nearby if changed[-1].function else ())]:
            constants += statement.constants[:6]
            for name in sorted(statement.mentions):
                for definition in self._new.definitions.get(name, [])[:2]:
                    constants += definition.constants[:6] if definition.function is None else []
        return constants


def _keys(statements: list[Statement]) -> list[tuple[str, ...]]:
    return [(*statement.scope, *statement.key) for statement in statements]


def _bound_in(statements: list[Statement]) -> set[str]:
    return {name for statement in statements for name in statement.defines}


def _by_scope(
    statements: list[Statement], bound: set[str], is_in_both: bool
) -> dict[Scope, list[Statement]]:
    """Group statements by their function or class, so that moving one of those is no change.

    An import counts only if its name is `bound` on both sides, and so may mean something else now.
    In a file that is not in both sides, each constant is a group, since it may have moved.
    """
    scopes = defaultdict(list)
    for statement in statements:
        is_import = isinstance(statement.node, ast.Import | ast.ImportFrom)
        if is_import and statement.function is None:
            if statement.defines <= bound:
                scopes["import", *statement.defines].append(statement)
        elif "__all__" in statement.defines:
            continue
        elif not is_in_both and not statement.scope:
            scopes["=", *sorted(statement.defines)].append(statement)
        else:
            scopes[statement.scope].append(statement)
    return dict(scopes)


def _narrowed(removed: list[Statement], added: Statement | None) -> tuple[int, list[Constant]]:
    """Return the first line in which a statement differs, and the constants near what differs."""
    if added is None:
        return 0, []
    if len(removed) != 1 or len(added.tokens) > _MOST_TOKENS:
        return added.tokens[0].line, []
    old, new = removed[0].tokens, added.tokens
    old_texts, new_texts = [token.text for token in old], [token.text for token in new]
    matcher = difflib.SequenceMatcher(None, old_texts, new_texts, autojunk=False)
    lines, near = [], []
    for verb, *ends in matcher.get_opcodes():
        if verb != "equal":
            # A node's own text also changes with the number of its children.
            leaves = [token for token in new[ends[2] : ends[3]] if not token.text.endswith("_")]
            lines += [token.line for token in leaves]
            near += _near(old, ends[0], ends[1]) + _near(new, ends[2], ends[3])
    return min(lines, default=added.tokens[0].line), near


def _near(tokens: tuple[Token, ...], start: int, end: int) -> list[Constant]:
    around = [*tokens[start:end], *tokens[max(start - _NEIGHBOURS, 0) : end + _NEIGHBOURS]]
    return [token.constant for token in around if token.constant is not None]

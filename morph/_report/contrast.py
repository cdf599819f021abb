"""Describe a long value so that its first difference from another one stays in sight."""

from __future__ import annotations

import contextlib
import difflib
import itertools
import os
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

from morph._code.values import are_identical
from morph._values.describe import describe, harmless, shortened
from morph._values.family import Block
from morph._values.kinds import ATOMS, declared_fields, is_a, state
from morph._values.model import as_array, family_of, is_table

_TOKEN = re.compile(r"-?[\w.]+(?:e[+-]\d+)?|\s+|.", re.DOTALL)
_CONTEXT = 40  # characters on either side of what differs, and of each neighbouring item
_NEIGHBOURS = 2  # items on either side
_WINDOW = 1000  # characters that are matched word by word, since difflib is quadratic
_MOST_TEXT = 200_000  # characters of a value that is known only by its repr
_MOST_DEPTH = 12
_SEQUENCES = (list, tuple, deque)


def marked_changes(before: str, after: str) -> list[tuple[str, bool]]:
    """Return `after` in pieces, each with whether it differs from `before`."""
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    opcodes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [("".join(new[start:end]), tag != "equal") for tag, _, _, start, end in opcodes]


def contrasted(value: Any, other: Any) -> str:
    """Describe a value. If it must be cut, keep its first difference from `other`."""
    if is_a(value, "morph._report.stills", "Still"):  # it was contrasted when it was made
        return harmless(shortened(value.text, 3000))
    try:
        return _contrasted(value, other, _MOST_DEPTH)
    except Exception:  # a user's `==` or repr raised
        return describe(value)


def _contrasted(value: Any, other: Any, depth: int) -> str:
    text = describe(value, 400 if depth == _MOST_DEPTH else 120)
    is_whole = "..." not in text and "..." not in describe(other)
    if is_whole or value is other or not depth:
        return text
    if isinstance(value, _SEQUENCES) and isinstance(other, _SEQUENCES):
        if not hasattr(value, "_fields"):
            return _sequence(value, other, depth) or text
    elif isinstance(value, Mapping) and isinstance(other, Mapping):
        inside = _entries(value, other, lambda key: f"{describe(key, _CONTEXT)}: ", depth)
        return text if inside is None else f"{{{inside}}}"
    elif isinstance(value, Set) and isinstance(other, Set):
        return _set(value, other) or text
    if type(value) is not type(other):
        return text
    if is_table(value):
        return _table(value, other) or text
    if isinstance(family_of(value), Block):
        return _array(value, other) or text
    if not isinstance(value, str | bytes) and (fields := _fields(value)):
        inside = _entries(fields, _fields(other), "{}=".format, depth)
        return text if inside is None else f"{type(value).__name__}({inside})"
    return _words(value, other) or text


def _fields(value: Any) -> Mapping[str, Any]:
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    kind: Any = type(value)
    if kind.__repr__ is object.__repr__:
        return state(value)
    return declared_fields(value) or {}


def _differ(first: Any, second: Any) -> bool:
    if first is second:
        return False
    if type(first) in ATOMS:  # the usual case, and far quicker
        is_equal = type(first) is type(second) and first == second
        return not is_equal and repr(first) != repr(second)
    if type(first) in (list, tuple, dict):
        with contextlib.suppress(Exception):  # it holds an array
            if first == second and repr(first) == repr(second):
                return False
    return not are_identical(first, second)


def _around(place: int, count: int, item_at: Callable[[int], str]) -> str:
    """Join the items near a place, and count those before and after them."""
    start, end = max(place - _NEIGHBOURS, 0), min(place + _NEIGHBOURS + 1, count)
    parts = [item_at(at) for at in range(start, end)]
    if start:
        parts.insert(0, f"... ({start:,} before)")
    if end < count:
        parts.append(f"... ({count - end:,} more)")
    return ", ".join(parts)


def _neighbour(item: Any) -> str:
    return shortened(describe(item, _CONTEXT), _CONTEXT)


def _sequence(items: Sequence[Any], others: Sequence[Any], depth: int) -> str | None:
    shared = min(len(items), len(others))
    place = next(itertools.compress(itertools.count(), map(_differ, items, others)), shared)
    if place == len(items) == len(others):
        return None

    def item_at(at: int) -> str:
        if at == place < shared:
            return _contrasted(items[at], others[at], depth - 1)
        return _neighbour(items[at])

    brackets = {list: "[{}]", tuple: "({})"}.get(type(items), type(items).__name__ + "([{}])")
    return brackets.format(_around(place, len(items), item_at))


def _entries(
    entries: Mapping[Any, Any], others: Mapping[Any, Any], label: Callable[[Any], str], depth: int
) -> str | None:
    """Return the entries around the first that differs, or around where one is missing."""
    keys = list(entries)

    def is_odd(key: Any) -> bool:
        return key not in entries or key not in others or _differ(entries[key], others[key])

    pairs = enumerate(itertools.zip_longest(keys, others, fillvalue=keys[-1] if keys else None))
    for place, (key, other_key) in pairs:
        if is_odd(key):
            break
        if is_odd(other_key):
            place = keys.index(other_key) if other_key in entries else min(place, len(keys))
            break
    else:
        return None

    def entry_at(at: int) -> str:
        key = keys[at]
        if at == place and key in others:
            return label(key) + _contrasted(entries[key], others[key], depth - 1)
        return label(key) + _neighbour(entries[key])

    return _around(place, len(keys), entry_at)


def _set(members: Set[Any], others: Set[Any]) -> str | None:
    own = [member for member in members if member not in others]
    if not own:
        return None
    ordered = [*own, *(member for member in members if member in others)]
    return "{" + _around(0, len(ordered), lambda at: describe(ordered[at], 100)) + "}"


def _array(value: Any, other: Any) -> str | None:
    import numpy as np

    array, others = np.asarray(as_array(value)), np.asarray(as_array(other))
    if not array.size or not others.size or array.shape[1:] != others.shape[1:]:
        return None
    shared = min(len(array), len(others))
    mine, theirs = array[:shared], others[:shared]
    differs = (mine != theirs) & ((mine == mine) | (theirs == theirs))
    if not differs.any():
        return None
    *row, place = map(int, np.unravel_index(differs.argmax(), differs.shape))
    cells = array[tuple(row)]
    inside = _around(place, len(cells), lambda at: describe(cells[at : at + 1].tolist()[0], 80))
    where = f", at {row}" if row else ""
    return f"{type(value).__name__} of shape {array.shape} and {array.dtype}{where}: [{inside}]"


def _table(value: Any, other: Any) -> str | None:
    from morph._report.frames import excerpt

    table = excerpt(value, other)
    if not table.marked:
        return None
    row, column = min(table.marked)
    near = table.rows[max(row - 1, 0) : row + 2]
    cells = ", ".join(f"{line[0]}: {shortened(line[column], 150)}" for line in near)
    return harmless(f"{table.title}, in {table.columns[column]!r}: {{{cells}}}")


def _words(value: Any, other: Any) -> str | None:
    """Return a value's text from just before the first difference, with shared parts folded."""
    if isinstance(value, str | bytes):
        mine, theirs = harmless(repr(value)), harmless(repr(other))
    else:
        mine, theirs = describe(value, _MOST_TEXT), describe(other, _MOST_TEXT)
    if mine == theirs:
        return None
    # The first and last characters are quotes, which depend on what the text holds.
    shared_start = _shared(mine[1:], theirs[1:])
    shared_end = _shared(mine[-2:shared_start:-1], theirs[-2:shared_start:-1])
    start, end = max(shared_start - _CONTEXT, 0), max(shared_end - _CONTEXT, 0)
    before, after = (text[start : len(text) - end] for text in (theirs, mine))
    pieces = marked_changes(before[:_WINDOW], after[:_WINDOW])
    folded = "".join(piece if differs else shortened(piece, 90) for piece, differs in pieces)
    opening = f"{mine[0]}... " if start else ""
    closing = ""
    if end or len(after) > _WINDOW or len(folded) > 400:
        closing = f" ...{mine[-1]}"
        if isinstance(value, str | bytes):
            closing += f" ({len(value):,} long)"
    return opening + folded[:400] + closing


def _shared(first: str, second: str) -> int:
    return len(os.path.commonprefix([first, second]))  # noqa: RUF071 (characters are meant)

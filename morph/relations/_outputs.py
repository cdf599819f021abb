"""Work out what an output should be when the items of an argument move.

A model often returns several fields, such as logits and labels, each with a row for each item.
Then the rows of every field move, and not the fields.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from morph.extend import Skip, values
from morph.extend.text import plural
from morph.relations import _items
from morph.relations._expectation import CLOSE, WrongShape, of_output


def expected(build: Callable[..., Any], actual: Any, *outputs: Any) -> Any:
    """Return `build(actual, *outputs)`, or the first output with that done to each of its fields.

    A tuple or a mapping may hold either items or fields, so it is first read as items.
    """
    fields = [_fields(output) for output in (actual, *outputs)]
    if not fields[0] or any(named.keys() != fields[0].keys() for named in fields):
        return build(actual, *outputs)
    with suppress(WrongShape, Skip):
        if CLOSE(as_items := build(actual, *outputs), actual):
            return as_items
    built = {label: expected(build, *(named[label] for named in fields)) for label in fields[0]}
    return values.replaced(outputs[0], built)


def counted(output: Any, axis: int, count: int | None = None) -> int:
    """Return how many items an output has. If `count` is given, it must have so many."""
    with of_output():
        found = _items.size(output, axis)
    if count is not None and found != count:
        raise WrongShape(f"it has {plural(found, 'item')} for the input's {count:,}")
    return found


def _fields(output: Any) -> dict[Any, Any]:
    """Return the parts of a tuple, a mapping or a record, if each has items or such fields."""
    if _items.is_shaped(output) or (
        _items.is_collection(output) and not isinstance(output, tuple | Mapping)
    ):
        return {}
    parts = {
        label: part for label, part in (values.parts(output) or {}).items() if part is not None
    }
    return parts if all(map(_has_rows, parts.values())) else {}


def _has_rows(part: Any) -> bool:
    return not isinstance(part, str | bytes) and (_items.is_collection(part) or bool(_fields(part)))

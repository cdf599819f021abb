"""Have a changed record checked and completed by its own class, as a new one would be."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Iterator
from typing import Any

from morph._values.families.containers import Records
from morph._values.kinds import ATOMS, declared_fields, is_a
from morph._values.model import family_of, replaced

_MOST_DEPTH = 12


class Refused(ValueError):
    """A record's class does not take the values that it was given."""


def completed(new: Any, old: object) -> Any:
    """Return `new`, in which each record that `old` does not hold has run its own set-up again.

    That derives its attributes afresh. It raises `Refused` if a class refuses or alters the fields.
    """
    if not any(_records_with_set_up(new, _MOST_DEPTH)):
        return new
    unchanged = {id(record) for (record,) in _records_with_set_up(old, _MOST_DEPTH)}

    def complete(value: Any, depth: int) -> Any:
        if id(value) in unchanged or not depth:
            return value
        changes = {}
        for label, part in _inner(value).items():
            if (twin := complete(part, depth - 1)) is not part:
                changes[label] = twin
        value = replaced(value, changes)
        return _set_up_again(value) if _has_set_up(value) else value

    return complete(new, _MOST_DEPTH)


def _inner(value: Any) -> dict[Any, Any]:
    """Return the parts of a value that may be or hold records."""
    if type(value) in (list, tuple) and ATOMS.issuperset(map(type, value)):
        return {}
    family = family_of(value)
    if family is None or family._is_elementwise or is_a(value, "networkx", "Graph"):
        return {}
    parts = family.parts(value) or {}
    return {label: part for label, part in parts.items() if type(part) not in ATOMS}


def _records_with_set_up(value: Any, depth: int) -> Iterator[tuple[Any]]:
    """Yield each such record in a tuple, which is true even if the record is not."""
    if _has_set_up(value):
        yield (value,)
    for part in _inner(value).values() if depth else ():
        yield from _records_with_set_up(part, depth - 1)


def _has_set_up(value: Any) -> bool:
    if not isinstance(family_of(value), Records):
        return False
    if dataclasses.is_dataclass(value):
        hook = getattr(value, "__post_init__", None)
        return hook is not None and not inspect.signature(hook).parameters  # no InitVar is kept
    return hasattr(value, "__attrs_attrs__") or is_a(value, "pydantic", "BaseModel")


def _set_up_again(record: Any) -> Any:
    from morph._values.copying import copied  # late, as the probe's child must do without them
    from morph._values.walk import are_equal

    kind, twin = type(record), copied(record)
    try:
        if dataclasses.is_dataclass(kind):
            given = [field.name for field in dataclasses.fields(kind) if field.init]
            twin.__post_init__()
        elif hasattr(kind, "__attrs_attrs__"):
            given = [field.name for field in kind.__attrs_attrs__ if field.init]
            _set_up_attrs(twin)
        else:
            given = list(kind.model_fields)
            twin = _validated(twin)
    except Exception as error:
        raise Refused(f"{kind.__name__} refuses the changed fields") from error
    if not all(are_equal(getattr(record, name), getattr(twin, name)) for name in given):
        raise Refused(f"{kind.__name__} alters the changed fields")
    return twin


def _validated(model: Any) -> Any:
    """Return a pydantic model that was made from the fields of this one."""
    kind, data = type(model), {}
    for name, part in (declared_fields(model) or {}).items():
        alias = getattr(kind.model_fields.get(name), "validation_alias", None)
        data[alias if isinstance(alias, str) else name] = part
    twin = kind.model_validate(data)
    twin.__pydantic_fields_set__ = set(model.model_fields_set)
    return twin


def _set_up_attrs(record: Any) -> None:
    for field in record.__attrs_attrs__:
        if not field.init and getattr(field.default, "takes_self", False):
            object.__setattr__(record, field.name, field.default.factory(record))
    sys.modules["attr"].validate(record)
    if hasattr(record, "__attrs_post_init__"):
        record.__attrs_post_init__()

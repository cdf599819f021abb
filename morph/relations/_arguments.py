"""The arguments that a relation changes, and the columns in them that it leaves alone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

from morph import Case, Run, UsageError
from morph.extend import Skip, options, values

Columns = Sequence[Any] | str | None


class Selection(dict[str, Any]):
    """Arguments by name. A change of their leaves passes over the columns in `keep`."""

    keep: Collection[Any] = ()


class _Selections(values.Family):
    def parts(self, value: Selection) -> dict[Any, Any]:
        return dict(enumerate(values.leaves(list(value.values()), keep=value.keep)))

    def replace(self, value: Selection, changes: Mapping[Any, Any]) -> Selection:
        new = iter((self.parts(value) | dict(changes)).values())
        changed = values.mapped(list(value.values()), lambda _: next(new), keep=value.keep)
        twin = Selection(zip(value, changed, strict=True))
        twin.keep = value.keep
        return twin


values.register_family(Selection, _Selections())


def checked_columns(factory: str, columns: Columns) -> list[Any] | None:
    if columns is None or isinstance(columns, str):
        return None if columns is None else [columns]
    if not isinstance(columns, Collection) or not len(columns):
        raise options.refusal(factory, "columns", "a list of the names of columns", columns)
    return list(columns)


def selected(run: Run, names: Sequence[str], columns: Sequence[Any] | None) -> dict[str, Any]:
    """Return these arguments. With `columns`, only those columns of them count as their leaves."""
    given = {name: run[name] for name in names}
    if columns is None:
        return given
    known = dict.fromkeys(
        label for value in given.values() for label in _column_names(value, columns)
    )
    if not any(column in known for column in columns) and _has_empty_part(given):
        raise Skip(
            f"there is no row with {' or '.join(map(repr, columns))} in {' or '.join(names)}"
        )
    for column in (column for column in columns if column not in known):
        raise UsageError(
            f"columns= names {column!r}, but {' and '.join(names)} has no such column. "
            f"The columns are {list(known)}."
        )
    selection = Selection(given)
    selection.keep = known.keys() - set(columns)
    return selection


def valid_case(case: Case, sources: Sequence[Run]) -> Case:
    """Return a follow-up whose changed records have run their own set-up, or raise `Skip`."""
    if values.ATOMS.issuperset(map(type, (inputs := case.inputs).values())):
        return case
    try:
        valid = values.completed(inputs, [source.inputs for source in sources])
    except values.Refused as error:
        raise Skip(str(error)) from None
    return case if valid is inputs else case.but(**valid)


def kept(given: Mapping[str, Any]) -> Collection[Any]:
    """Return the columns that are left alone, in the arguments and so in the output too."""
    return given.keep if isinstance(given, Selection) else ()


def _column_names(value: Any, columns: Sequence[Any]) -> Iterator[Any]:
    """Yield the names in each table or record that a value is or holds."""
    inner = values.parts(value) or {}
    if values.is_table(value) or getattr(getattr(value, "dtype", None), "names", None):
        yield from inner
    elif values.as_array(value) is None:
        is_record = isinstance(value, Mapping) or not values.shape(value)
        is_record = is_record or hasattr(value, "_fields")
        if is_record and any(column in inner for column in columns):
            yield from inner
            return
        # The columns lie deeper, as in a dict of tables or the lines of an order.
        for label, part in inner.items():
            names = list(_column_names(part, columns))
            yield from [label] if is_record and not names and values.leaves(part) else names


def _has_empty_part(value: Any) -> bool:
    inner = values.parts(value)
    if inner is None or values.is_table(value) or values.as_array(value) is not None:
        return False
    return not inner or any(map(_has_empty_part, inner.values()))


def require_columns(
    given: Mapping[str, Any], columns: Sequence[Any] | None, fits: Callable[[Any], bool], what: str
) -> None:
    """Refuse a named column in which no cell fits, since it would be left behind unseen."""
    for column in columns or ():
        others = {*kept(given), *(columns or ())} - {column}
        found = values.leaves(list(given.values()), keep=others)
        arrays = [leaf for leaf in found if values.is_array(leaf)]
        if arrays and not any(map(fits, found)):
            raise UsageError(f"columns= names {column!r}, but that column holds no {what}.")


def refusal(name: str, value: Any, problem: str) -> Exception:
    """Return what to raise for an argument that a relation cannot change.

    A built-in value is skipped, since a strategy may mix those: `None`, a number, a list.
    """
    kind = type(value)
    if kind.__module__ == "builtins" or isinstance(value, Number):
        return Skip(f"{name}, of type {kind.__name__}, {problem}")
    return UsageError(
        f"the relation cannot change {name}: this {kind.__name__} {problem} that morph can reach. "
        "Pass its data and build it inside the subject, or see morph.extend.values.register_family."
    )

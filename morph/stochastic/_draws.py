"""Outputs of any shape as a table: one row for each draw, one column for each part of it."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence, Set
from decimal import Decimal
from numbers import Complex, Real
from typing import Any

import attrs
import numpy as np

from morph import UsageError
from morph.extend import values
from morph.extend.text import describe

Path = tuple[Any, ...]
_MOST_PARTS = 2048  # of one draw. A larger array is thinned evenly.
_MOST_JOINT = 12  # parts that are also taken together as one label


@attrs.frozen
class Draws:
    count: int
    numbers: dict[Path, Any]  # float arrays, with NaN where a draw lacks the part
    labels: dict[Path, list[Any]]
    # A value of the coarsest float type among the numbers.
    coarsest: Any

    def column(self, path: Path) -> Any:
        found = self.numbers.get(path)
        return np.full(self.count, np.nan) if found is None else found


def tabulate(draws: Sequence[Any]) -> Draws:
    rows = [list(_leaves(draw, (), 8)) for draw in draws]
    numbers: dict[Path, Any] = {}
    labels: dict[Path, list[Any]] = {}
    coarsest: Any = 0.0
    for at, row in enumerate(rows):
        is_discrete = 1 < len(row) <= _MOST_JOINT
        for path, leaf in row:
            if isinstance(leaf, float | np.floating | Real | Decimal) and type(leaf) is not bool:
                if path not in numbers:
                    numbers[path] = np.full(len(rows), np.nan)
                numbers[path][at] = _as_float(leaf)
                if getattr(leaf, "itemsize", 8) < getattr(coarsest, "itemsize", 8):
                    coarsest = leaf if isinstance(leaf, np.floating) else coarsest
                if not isinstance(leaf, int | np.integer):
                    is_discrete = False
                    continue
                leaf = int(leaf)
            if path not in labels:
                labels[path] = [MISSING] * len(rows)
            labels[path][at] = leaf
        if is_discrete:
            whole = tuple(leaf for path, leaf in sorted(row, key=str) if path[-1] is not LENGTH)
            labels.setdefault((JOINT,), [MISSING] * len(rows))[at] = whole
    return Draws(len(rows), numbers, labels, coarsest)


class _Word(str):
    def __repr__(self) -> str:
        return str(self)


MISSING, LENGTH, JOINT = _Word("absent"), _Word("<length>"), _Word("<all parts>")


def _as_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return np.inf if number > 0 else -np.inf


def _leaves(value: Any, path: Path, depth: int) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, np.bool_ | np.str_):
        value = value.item()
    elif value is np.ma.masked:
        value = None
    if isinstance(value, float | int | str | bytes | enum.Enum | Real | Decimal | None):
        yield path, value
    elif isinstance(value, Complex):
        yield from (((*path, "real"), value.real), ((*path, "imag"), value.imag))
    elif not depth:
        yield path, describe(value)
    elif isinstance(value, Set):
        yield (*path, LENGTH), len(value)
        yield from (((*path, member), True) for member in sorted(value, key=repr))
    elif (parts := _parts(value)) is not None:
        yield (*path, LENGTH), len(value) if isinstance(value, Sequence) else len(parts)
        for key, part in parts:
            yield from _leaves(part, (*path, key), depth - 1)
    else:
        yield path, value


def _parts(value: Any) -> list[tuple[Any, Any]] | None:
    """What a value is made of, or `None` for one that is a label in itself."""
    if isinstance(value, Sequence):
        return list(enumerate(value))[:: -(-len(value) // _MOST_PARTS) or 1]
    value = _with_index(value)
    if values.is_table(value) and len(values.shape(value)) == 1:
        (value,) = (values.parts(value) or {}).values()  # a lone column is its cells
    if (array := values.as_array(value)) is not None:
        flat = array.ravel()
        return [(at, flat[at]) for at in range(0, flat.size, -(-flat.size // _MOST_PARTS) or 1)]
    if (parts := values.parts(value)) is not None:
        return list(parts.items())
    if type(value).__hash__ is not None and not values.compares_by_identity(value):
        return None
    if isinstance(value, type) or not (fields := values.state(value)):
        raise UsageError(
            f"cannot take the distribution of {describe(value, 80)}. Give in_distribution() a "
            "view= that turns it into numbers or labels."
        )
    return list(fields.items())


def _with_index(value: Any) -> Any:
    """Return a pandas table with its index as columns, unless that only numbers the rows."""
    if not values.is_a(value, "pandas", "DataFrame", "Series"):
        return value
    is_numbered = value.index.name is None and (value.empty or value.index.dtype.kind in "iu")
    return value if is_numbered else value.reset_index(allow_duplicates=True)


def members(sample: Any) -> Sequence[Any]:
    """The draws in an output that is a whole sample."""
    if values.is_table(sample):
        return values.items(sample)
    if (array := values.as_array(sample)) is not None and array.ndim:
        return array  # type: ignore[no-any-return]
    if isinstance(sample, Sequence) and not isinstance(sample, str | bytes):
        return sample
    raise UsageError(
        "with sample=True, an output must be a list, an array or a table of draws, but one "
        f"is {describe(sample, 80)}."
    )


def spelled(path: Path) -> str:
    text = "output" + "".join(f"[{describe(key, 40)}]" for key in path if type(key) is not _Word)
    return f"len({text})" if path and path[-1] is LENGTH else text

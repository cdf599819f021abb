"""polars frames, lazy frames and series."""

from __future__ import annotations

import ast
import itertools
import pickle
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import Any

import numpy as np

from morph._values.family import Table, categories_for, objects, with_nulls

pl: Any = sys.modules["polars"]


def _eager(value: Any) -> Any:
    return value.collect() if isinstance(value, pl.LazyFrame) else value


def _as(like: Any, value: Any) -> Any:
    return value.lazy() if isinstance(like, pl.LazyFrame) else value


def _is_number(dtype: Any) -> bool:
    return bool((dtype.is_integer() and "128" not in str(dtype)) or dtype.is_float())


def _flagged(column: Any, flags: dict[str, bool]) -> Any:
    is_sorted = flags["SORTED_ASC"] or flags["SORTED_DESC"]
    return column.set_sorted(descending=flags["SORTED_DESC"]) if is_sorted else column


def _at_offset(column: Any, offset: int) -> Any:
    return column.gather([len(column) - 1] * offset + [*range(len(column))]).slice(offset)


def _offset(chunk: Any) -> int:
    """Return where a chunk starts in its buffers, which polars tells only through pyarrow."""
    try:
        return int(chunk.to_arrow(compat_level=pl.CompatLevel.newest()).offset)
    except (ImportError, ValueError):  # pyarrow is missing, or lacks the type
        return 0


def _copied_chunk(chunk: Any) -> Any:
    """Return a copy of a chunk of numbers that starts at the same offset in its buffer."""
    twin = pl.Series(chunk.name, chunk.to_numpy().copy())
    offset = _offset(chunk) % 64 if len(chunk) else 0
    return _at_offset(twin, offset) if offset else twin


def reduced(value: Any) -> Any:
    """Return how to pickle a value with its chunks and offsets, which its own pickle drops."""
    if isinstance(value, pl.LazyFrame):
        is_data = value.explain(optimized=False).startswith("DF [")
        return (pl.DataFrame.lazy, (value.collect(),)) if is_data else NotImplemented
    if isinstance(value, pl.DataFrame):
        return (type(value), (value.get_columns(),)) if value.width else NotImplemented
    chunks = [
        (pickle.dumps(chunk), _offset(chunk) % 64 if len(chunk) else 0)
        for chunk in value.get_chunks()
    ]
    return (_restored, (chunks, value.flags)) if chunks else NotImplemented


def _restored(chunks: list[tuple[bytes, int]], flags: dict[str, bool]) -> Any:
    whole = [(pickle.loads(data), offset) for data, offset in chunks]
    sliced = [_at_offset(chunk, offset) if offset else chunk for chunk, offset in whole]
    return _flagged(pl.concat(sliced, rechunk=False), flags)


class Polars(Table):
    def is_frame(self, value: Any) -> bool:
        return not isinstance(value, pl.Series)

    def shape(self, value: Any) -> tuple[int, ...]:
        return tuple(_eager(value).shape)

    def columns(self, value: Any) -> list[tuple[Any, Any]]:
        if isinstance(value, pl.Series):
            return [(value.name or None, value)]
        return [(column.name, column) for column in _eager(value).get_columns()]

    def cells(self, column: Any) -> Any:
        dtype = column.dtype
        if _is_number(dtype) or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Duration):
            if not column.null_count():
                return column.to_numpy()
            filled = column if dtype.is_temporal() else column.fill_null(strategy="zero")
            return with_nulls(filled.to_numpy(), column.is_null().to_numpy())
        if dtype in (pl.List, pl.Array) and dtype.inner == pl.Float32:  # a list would widen them
            return objects([row if row is None else self.cells(row) for row in column])
        return objects(column.to_list(), are_labels=dtype in (pl.String, pl.Categorical, pl.Enum))

    def column(self, like: Any, cells: Any) -> Any:
        dtype, data = like.dtype, np.ma.getdata(cells)
        if data.dtype.kind != "O":
            column = pl.Series(like.name, data.copy())
            column = column.scatter(np.flatnonzero(np.ma.getmaskarray(cells)), None)
            return column.cast(dtype) if dtype.is_temporal() else column
        items = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells.tolist()]
        if dtype == pl.Enum:
            dtype = pl.Enum(categories_for(dtype.categories.to_list(), like.to_list(), items))
        with suppress(TypeError, OverflowError, RuntimeError, pl.exceptions.PolarsError):
            typed = pl.Series(like.name, items, dtype)
            if "Float" in str(dtype) or typed.to_list() == items:
                return typed
        return pl.Series(like.name, items, strict=False)

    def assemble(self, like: Any, columns: list[Any]) -> Any:
        return _as(like, pl.DataFrame(columns)) if self.is_frame(like) else columns[0]

    def are_same(self, first: Any, second: Any) -> bool:
        is_plain = first.dtype == second.dtype and first.dtype != pl.Object
        return is_plain and bool(first.equals(second))

    def finer(self, column: Any) -> Any:
        has_nanoseconds = column.dtype.is_nested() and re.search("'ns'|Time", str(column.dtype))
        return column.to_physical() if has_nanoseconds or column.dtype == pl.Time else None

    def ranks(self, column: Any) -> list[Any]:
        return list(column.dtype.categories) if column.dtype == pl.Enum else []

    def has_zone(self, column: Any) -> bool:
        return getattr(column.dtype, "time_zone", None) is not None

    def take(self, value: Any, places: Sequence[int], axis: int) -> Any:
        columns = [column for _, column in self.columns(value)]
        if axis:
            return self.assemble(value, [columns[at] for at in places])
        return self.assemble(value, [column.gather(np.array(places, int)) for column in columns])

    def join(self, values: Sequence[Any], axis: int) -> Any:
        frames = [_eager(part) if self.is_frame(part) else part.to_frame("") for part in values]
        whole = pl.concat(frames, how="horizontal" if axis else "vertical_relaxed", rechunk=True)
        first = values[0]
        return _as(first, whole) if self.is_frame(first) else whole.to_series().alias(first.name)

    def layouts(self, value: Any, random: Random) -> list[Any]:
        columns = [column for _, column in self.columns(value)]
        if not columns or not (count := len(columns[0])):
            return []
        cut, lead = random.randint(1, max(count - 1, 1)), random.choice([1, 3, 9])

        def as_sorted(column: Any) -> Any:
            if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Null):
                return column
            orders = itertools.product(random.sample([False, True], 2), [False, True])
            ways = [column.sort(descending=d, nulls_last=n) for d, n in orders]
            return next((rebuilt for rebuilt in ways if rebuilt.equals(column)), column)

        changes: list[Callable[[Any], Any]] = [
            as_sorted,
            lambda column: _at_offset(column, lead),
            lambda column: pl.concat([column[:cut], column[cut:]], rechunk=False),
            lambda column: column.gather(np.arange(count)).rechunk(),
        ]
        return [self.assemble(value, list(map(change, columns))) for change in changes]

    def _details(self, value: Any) -> Any:
        return [repr(column.dtype) for _, column in self.columns(value)]

    def _storage(self, value: Any) -> Any:
        columns = [column for _, column in self.columns(value)]
        # Nulls and truth values are bits, which start at an offset that polars does not tell.
        if any(
            column.null_count() or column.dtype == pl.Boolean or column.dtype.is_nested()
            for column in columns
        ):
            return None
        return [
            (column.chunk_lengths(), column.flags, [_offset(c) % 64 for c in column.get_chunks()])
            for column in columns
        ]

    def _copy(self, value: Any, clone: Callable[[Any], Any]) -> Any:
        """`deepcopy` shares objects, and the memory of an array that a column was made from."""

        def copied(column: Any) -> Any:
            if column.dtype == pl.Object:
                return pl.Series(column.name, clone(column.to_list()), pl.Object)
            if column.null_count() or not _is_number(column.dtype):
                return column.clone()
            chunks = list(map(_copied_chunk, column.get_chunks()))
            return _flagged(pl.concat(chunks, rechunk=False), column.flags)

        if isinstance(value, pl.LazyFrame):
            return value.clone()
        return self.assemble(value, [copied(column) for _, column in self.columns(value)])

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("polars", "pl")
        if self.is_frame(value):
            columns = [column for _, column in self.columns(value)]
            return str(writer.call(f"pl.{type(value).__name__}", columns))
        writer.spend(len(value))
        if value.n_chunks() > 1:
            return str(writer.call("pl.concat", value.get_chunks(), rechunk=False))
        dtype = ast.parse(repr(value.dtype), mode="eval")
        for node in ast.walk(dtype):
            if isinstance(node, ast.Name):
                node.id = f"pl.{node.id}"
        # Python's own times stop at microseconds.
        is_fine = getattr(value.dtype, "time_unit", None) == "ns"
        cells = (value.to_physical() if is_fine else value).to_list()
        code = str(writer.call("pl.Series", value.name, cells, writer.raw(ast.unparse(dtype))))
        if len(value) > 1 and (value.flags["SORTED_ASC"] or value.flags["SORTED_DESC"]):
            code += writer.call(".set_sorted", descending=value.flags["SORTED_DESC"])
        return code

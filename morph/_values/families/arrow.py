"""Arrow tables, record batches and arrays."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any

import numpy as np

from morph._values.family import Block, Family, Table, objects, with_nulls

pa: Any = sys.modules["pyarrow"]
_TEXT = ("string", "large_string", "string_view")


def _whole(column: Any) -> Any:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _chunks(column: Any) -> list[Any]:
    return list(column.chunks) if isinstance(column, pa.ChunkedArray) else [column]


def _taken(column: Any, places: Sequence[int]) -> Any:
    try:
        return column.take(np.array(places, "int64"))
    except pa.ArrowNotImplementedError:  # views and runs can only be sliced
        whole = _whole(column)
        return pa.concat_arrays([whole[:0], *(whole[at : at + 1] for at in places)])


def _with_integer_times(kind: Any) -> Any:
    """Return a type in which times of day are integers, also inside lists and structs."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_integer_times(field.type)) for field in kind])
    if str(kind).split("<")[0].endswith("list"):
        return pa.large_list(_with_integer_times(kind.value_type))
    return pa.int64() if kind == pa.time64("ns") else kind


class Arrow(Table):
    def shape(self, value: Any) -> tuple[int, ...]:
        return tuple(getattr(value, "shape", [len(value)]))

    def columns(self, value: Any) -> list[tuple[Any, Any]]:
        if not self.is_frame(value):
            return [(None, value)]
        return list(zip(value.schema.names, value.columns, strict=True))

    def cells(self, column: Any) -> Any:
        kind, types = column.type, pa.types
        is_time = types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind)
        if is_time or types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
            column = _whole(column)
            nulls = column.is_null().to_numpy(zero_copy_only=False)
            if column.null_count and (types.is_integer(kind) or types.is_boolean(kind)):
                column = column.fill_null(pa.scalar(0).cast(kind))
            return with_nulls(column.to_numpy(zero_copy_only=False), nulls)
        if str(kind).split("<")[0].endswith("list") and kind.value_type == pa.float32():
            return objects([self.cells(row.values) if row.is_valid else None for row in column])
        are_labels = types.is_dictionary(kind) or str(kind) in _TEXT
        return objects(column.to_pylist(), are_labels=are_labels)

    def column(self, like: Any, cells: Any) -> Any:
        data = np.ma.getdata(cells)
        if data.dtype.kind != "O":
            column = pa.array(data.copy(), mask=np.ma.getmaskarray(cells))
            return column.cast(like.type) if data.dtype.kind in "mM" else column
        items = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells.tolist()]
        with suppress(pa.ArrowException, OverflowError):
            typed = pa.array(items, like.type)
            if any(word in str(like.type) for word in ("float", "double")):
                return typed
            if typed.to_pylist() == items:
                return typed
        return pa.array(items)

    def assemble(self, like: Any, columns: list[Any]) -> Any:
        if isinstance(like, pa.ChunkedArray):
            return pa.chunked_array(_chunks(columns[0]), columns[0].type)
        if not self.is_frame(like):
            return _whole(columns[0])
        fields = [f.with_type(column.type) for f, column in zip(like.schema, columns, strict=True)]
        columns = columns if isinstance(like, pa.Table) else list(map(_whole, columns))
        return type(like).from_arrays(columns, schema=pa.schema(fields, like.schema.metadata))

    def are_same(self, first: Any, second: Any) -> bool:
        return type(first) is type(second) and bool(first.equals(second))

    def finer(self, column: Any) -> Any:
        has_nanoseconds = "time64[ns]" in str(column.type)
        return column.cast(_with_integer_times(column.type)) if has_nanoseconds else None

    def has_zone(self, column: Any) -> bool:
        return getattr(column.type, "tz", None) is not None

    def take(self, value: Any, places: Sequence[int], axis: int) -> Any:
        if axis:
            return value.select(list(places))
        return self.assemble(value, [_taken(column, places) for _, column in self.columns(value)])

    def join(self, values: Sequence[Any], axis: int) -> Any:
        if axis:
            names, columns = zip(
                *(pair for table in values for pair in self.columns(table)), strict=True
            )
            return type(values[0]).from_arrays(list(columns), names=list(names))
        tables = [pa.table(part if self.is_frame(part) else {"": part}) for part in values]
        whole = pa.concat_tables(tables, promote_options="permissive")
        return self.assemble(values[0], list(map(_whole, whole.columns)))

    def layouts(self, value: Any, random: Random) -> list[Any]:
        if not (count := len(value)):
            return []
        lead = random.choice([1, 3, 9])
        sliced = self.take(value, [count - 1] * lead + [*range(count)], 0).slice(lead)
        others = [sliced, self.take(value, range(count), 0)]
        if isinstance(value, pa.Table | pa.ChunkedArray):
            cuts = [(_whole(column), random.randint(0, count)) for _, column in self.columns(value)]
            chunked = [pa.chunked_array([column[:cut], column[cut:]]) for column, cut in cuts]
            others.append(self.assemble(value, chunked))
        return others

    def _details(self, value: Any) -> Any:
        if self.is_frame(value):
            return [
                (str(field.type), field.nullable) for field in value.schema
            ], value.schema.metadata
        return str(value.type)

    def _storage(self, value: Any) -> Any:
        return [[(c.offset, len(c)) for c in _chunks(column)] for _, column in self.columns(value)]

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("pyarrow", "pa")
        writer.spend(len(value))
        if isinstance(value, pa.ChunkedArray):
            return str(writer.call("pa.chunked_array", value.chunks, value.type))
        if not self.is_frame(value):
            # Python's own times stop at microseconds.
            is_fine = getattr(value.type, "unit", None) == "ns"
            cells = (value.cast(pa.int64()) if is_fine else value).to_pylist()
            return str(writer.call("pa.array", cells, value.type))
        maker = "pa.table" if isinstance(value, pa.Table) else "pa.record_batch"
        columns = [
            column if len(_chunks(column)) > 1 else _whole(column) for column in value.columns
        ]
        schema = value.schema
        if not schema.metadata and all(field.nullable for field in schema):
            return str(writer.call(maker, columns, names=schema.names))
        spelled = writer.call("pa.schema", list(schema), schema.metadata)
        return str(writer.call(maker, columns, schema=writer.raw(spelled)))


class Scalars(Block):
    """What Arrow's aggregates return. Each is read as an array without axes."""

    def array(self, value: Any) -> Any:
        return Arrow().cells(pa.repeat(value, 1)).reshape(())

    def labels(self, value: Any) -> dict[str, Any]:
        return {"has_zone": True} if Arrow().has_zone(value) else {}

    def from_array(self, like: Any, array: Any) -> Any:
        return Arrow().column(pa.repeat(like, 1), array.reshape(1))[0]

    def shape(self, value: Any) -> tuple[int, ...]:
        return ()

    def _code(self, value: Any, writer: Any) -> str | None:
        return f"{writer.write(pa.repeat(value, 1))}[0]"


class Types(Family):
    """Arrow's types and fields, which the code for a table names."""

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("pyarrow", "pa")
        if isinstance(value, pa.Field):
            return str(writer.call("pa.field", value.name, value.type, value.nullable))
        name = str(value).replace("[", "<").replace("(", "<").split("<")[0]
        if name == "struct":
            return str(writer.call("pa.struct", list(value)))
        maker, attributes = _TYPES.get(name, (name, []))
        return str(
            writer.call(f"pa.{maker}", *(getattr(value, attribute) for attribute in attributes))
        )


_TYPES = {
    "bool": ("bool_", []),
    "halffloat": ("float16", []),
    "float": ("float32", []),
    "double": ("float64", []),
    "timestamp": ("timestamp", ["unit", "tz"]),
    "list": ("list_", ["value_type"]),
    "large_list": ("large_list", ["value_type"]),
    "fixed_size_list": ("list_", ["value_type", "list_size"]),
    "map": ("map_", ["key_type", "item_type"]),
    "dictionary": ("dictionary", ["index_type", "value_type", "ordered"]),
    "decimal128": ("decimal128", ["precision", "scale"]),
    **{name: (name, ["unit"]) for name in ("duration", "time32", "time64")},
}

"""pandas frames, series, indexes and extension arrays."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import Any

import numpy as np

from morph._values.family import Family, Table, categories_for, with_nulls
from morph._values.kinds import ATOMS

pd: Any = sys.modules["pandas"]


class Pandas(Table):
    def shape(self, value: Any) -> tuple[int, ...]:
        return tuple(value.shape)

    def columns(self, value: Any) -> list[tuple[Any, Any]]:
        if value.ndim == 2:
            return list(value.items())
        if isinstance(value, pd.MultiIndex):
            value = value.to_flat_index()
        return [(getattr(value, "name", None), pd.Series(value, dtype=value.dtype, copy=False))]

    def index(self, value: Any) -> list[tuple[Any, Any]]:
        if not isinstance(value, pd.DataFrame | pd.Series):
            return []
        levels = map(value.index.get_level_values, range(value.index.nlevels))
        return [(level.name, level) for level in levels]

    def cells(self, column: Any) -> Any:
        dtype = column.dtype
        if isinstance(dtype, np.dtype) and dtype.kind not in "OmM":
            return column.to_numpy()
        nulls = np.asarray(column.isna())
        if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
            return with_nulls(column.to_numpy(dtype.numpy_dtype, na_value=0), nulls)
        if isinstance(dtype, np.dtype | pd.DatetimeTZDtype) and dtype.kind in "mM":
            return with_nulls(column.to_numpy(dtype.base), nulls)
        if isinstance(dtype, pd.ArrowDtype) and dtype.kind in "mM":
            return with_nulls(column.array.__arrow_array__().to_numpy(), nulls)
        are_labels = isinstance(dtype, pd.StringDtype | pd.CategoricalDtype)
        cells = np.empty(len(column), np.dtype(object, metadata={"labels": are_labels}))
        cells[:] = column.astype(object).to_numpy()
        return with_nulls(cells, nulls)

    def listed(self, column: Any) -> list[Any]:
        is_narrow = column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8
        return super().listed(column) if is_narrow else list(column.tolist())

    def column(self, like: Any, cells: Any) -> Any:
        nulls, data = np.ma.getmaskarray(cells), np.ma.getdata(cells)
        dtype = like.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            new = cells.tolist()
            categories = categories_for(dtype.categories.tolist(), like.tolist(), new)
            return pd.Series(pd.Categorical(new, categories, dtype.ordered))
        if data.dtype.kind == "O":
            if len(like) == len(data) and like.dtype == object:  # None and NaN stay as they were
                data = np.where(nulls & like.isna().to_numpy(), like.to_numpy(), data)
                return pd.Series(data, dtype=object)
            nulls = nulls | pd.isna(data)  # a row holds its nulls as NA, NaT or NaN
            with suppress(TypeError, ValueError, OverflowError):
                typed = pd.Series(cells.tolist(), dtype=dtype)
                if dtype.kind == "f" or (typed[~nulls].astype(object) == data[~nulls]).all():
                    return typed
            return pd.Series(cells.tolist())
        column = pd.Series(data if isinstance(dtype, np.dtype) else pd.array(data))
        if self.has_zone(like):
            column = column.dt.tz_localize("UTC")
        if data.dtype == self.cells(like).dtype:
            column = column.astype(dtype)
        return column.mask(nulls) if nulls.any() else column

    def assemble(self, like: Any, columns: list[Any]) -> Any:
        if not isinstance(like, pd.DataFrame | pd.Series):
            return (
                pd.Index(columns[0], name=like.name) if hasattr(like, "name") else columns[0].array
            )
        index = like.index if len(columns[0]) == len(like) else pd.RangeIndex(len(columns[0]))
        columns = [column.set_axis(index) for column in columns]
        if like.ndim == 1:
            twin = like._constructor(columns[0])
            twin.name = like.name
        else:
            twin = like._constructor(dict(enumerate(columns))).set_axis(like.columns, axis=1)
        return _with_metadata(twin, like)

    def are_same(self, first: Any, second: Any) -> bool:
        if first.dtype == object or first.dtype != second.dtype:
            return False
        if isinstance(first, pd.Index):
            return bool(first.equals(second))
        return not isinstance(first.dtype, np.dtype) and bool(first.array.equals(second.array))

    def has_zone(self, column: Any) -> bool:
        dtype = getattr(column.dtype, "pyarrow_dtype", column.dtype)
        return getattr(dtype, "tz", None) is not None

    def ranks(self, column: Any) -> list[Any]:
        return list(column.dtype.categories) if getattr(column.dtype, "ordered", False) else []

    def nan_is_null(self, column: Any) -> bool:
        return isinstance(column.dtype, np.dtype)

    def take(self, value: Any, places: Sequence[int], axis: int) -> Any:
        return value.take(np.array(places, int), **({"axis": axis} if axis else {}))

    def join(self, values: Sequence[Any], axis: int) -> Any:
        if isinstance(values[0], pd.DataFrame | pd.Series):
            return _with_metadata(pd.concat(values, axis=axis), values[0])
        return self.assemble(values[0], [pd.concat(map(pd.Series, values), ignore_index=True)])

    def layouts(self, value: Any, random: Random) -> list[Any]:
        if not isinstance(value, pd.DataFrame | pd.Series) or not value.size:
            return []
        count = len(value)
        others = [
            self.take(value, [count - 1, *range(count)], 0).iloc[1:],
            self.take(value, [at // 2 for at in range(2 * count)], 0).iloc[::2],
            value.iloc[::-1].copy().iloc[::-1],
            pd.concat([value.iloc[: count // 2], value.iloc[count // 2 :]]),
        ]
        if value.ndim == 2:
            others.append(pd.concat([column.copy() for _, column in value.items()], axis=1))
            if len(set(value.dtypes)) == 1 and isinstance(value.dtypes.iloc[0], np.dtype):
                rows = np.ascontiguousarray(value.to_numpy())
                others.append(value._constructor(rows, dtype=rows.dtype, copy=False))
            for other in others:
                other.columns = value.columns
        for other in others:
            other.index = value.index
            _with_metadata(other, value)
        if isinstance(value.index, pd.RangeIndex):  # the same numbers, written out
            others.append(value.set_axis(pd.Index(value.index.to_numpy(), name=value.index.name)))
        return others

    def _details(self, value: Any) -> Any:
        if isinstance(value, pd.MultiIndex):
            return [value.get_level_values(at) for at in range(value.nlevels)]
        dtypes = [
            (dtype.categories, dtype.ordered) if dtype == "category" else repr(dtype)
            for dtype in (column.dtype for _, column in self.columns(value))
        ]
        nulls = [c[c.isna()].tolist() for _, c in self.columns(value) if c.dtype == object]
        if isinstance(value, pd.DataFrame | pd.Series):
            return dtypes, nulls, value.axes, value.attrs
        return dtypes, nulls, getattr(value, "freqstr", None)

    def _storage(self, value: Any) -> Any:
        found: list[Any] = [type(getattr(value, "index", None)).__name__]
        for array in (_backing(column) for _, column in self.columns(value)):
            if isinstance(array, pd.arrays.ArrowExtensionArray):
                found.append(
                    [(chunk.offset, len(chunk)) for chunk in array.__arrow_array__().chunks]
                )
            else:
                found.append(array.strides if isinstance(array, np.ndarray) else None)
        return found

    def _copy(self, value: Any, clone: Callable[[Any], Any]) -> Any:
        """`deepcopy` shares the objects in cells, and forgets the strides."""
        if not isinstance(value, pd.DataFrame | pd.Series):
            return None
        columns = [column for _, column in self.columns(value)]
        if not any(_needs_care(_backing(column)) for column in columns):
            return None
        twins = [
            pd.Series(clone(_backing(column)), dtype=column.dtype, copy=False)
            if isinstance(column.dtype, np.dtype)
            else column.reset_index(drop=True).copy()
            for column in columns
        ]
        if value.ndim == 1:
            twin = value._constructor(twins[0], name=value.name, copy=False)
        else:
            twin = value._constructor(dict(enumerate(twins)), copy=False)
            twin.columns = value.columns.copy()
        twin.index = value.index.copy()
        return _with_metadata(twin, value)

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("pandas", "pd")
        writer.spend(value.size)
        if isinstance(value, pd.Index):
            return self._index_code(value, writer)
        if not isinstance(value, pd.DataFrame | pd.Series):
            return f"{self._cells_code('pd.Series', value, writer)}.array"
        is_plain = value.index.identical(pd.RangeIndex(len(value)))
        if value.ndim == 1:
            named = {} if value.name is None else {"name": value.name}
            code = self._cells_code("pd.Series", value, writer, **named)
        else:
            has_plain_names = value.columns.is_unique and value.shape[1] > 0
            has_plain_names = has_plain_names and value.columns.identical(pd.Index(list(value)))
            columns = {
                name if has_plain_names else at: writer.raw(self._cells_code("", column, writer))
                for at, (name, column) in enumerate(value.items())
            }
            code = writer.call("pd.DataFrame", columns, *([] if columns else [range(len(value))]))
            if not has_plain_names:
                code += writer.call(".set_axis", value.columns, axis=1)
        code += "" if is_plain else writer.call(".set_axis", value.index)
        if value.attrs:
            code += f".pipe(lambda t: {writer.call('t.attrs.update', value.attrs)} or t)"
        return code

    def _cells_code(self, maker: str, column: Any, writer: Any, **options: Any) -> str:
        """Return a call of the maker. With none, a plain list does if pandas infers its dtype."""
        dtype, cells = column.dtype, column.tolist()
        if isinstance(dtype, pd.CategoricalDtype):
            cells = [
                None if null else cell for cell, null in zip(cells, column.isna(), strict=True)
            ]
            code = writer.call("pd.Categorical", cells, dtype.categories, ordered=dtype.ordered)
            return str(writer.call(maker, writer.raw(code), **options) if maker else code)
        if not maker and cells and str(dtype) in ("int64", "float64", "bool"):
            return str(writer.write(cells))
        if isinstance(dtype, pd.ArrowDtype):
            spelled = writer.raw(writer.call("pd.ArrowDtype", dtype.pyarrow_dtype))
        else:
            spelled = f"string[{dtype.storage}]" if str(dtype) == "string" else str(dtype)
        return str(writer.call(maker or "pd.Series", cells, dtype=spelled, **options))

    def _index_code(self, index: Any, writer: Any) -> str:
        if isinstance(index, pd.MultiIndex):
            return str(writer.call("pd.MultiIndex.from_arrays", self._details(index)))
        named = {} if index.name is None else {"name": index.name}
        if isinstance(index, pd.RangeIndex):
            return str(writer.call("pd.RangeIndex", index.start, index.stop, index.step, **named))
        if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None:
            maker = f"pd.{type(index).__name__}"
            return self._cells_code(maker, index, writer, freq=index.freqstr, **named)
        flat = {"tupleize_cols": False} if index.dtype == object else {}
        return self._cells_code("pd.Index", index, writer, **named, **flat)


def _with_metadata(twin: Any, like: Any) -> Any:
    """Give a new frame or series the `attrs` of another, and the attributes of its subclass."""
    twin.attrs = copy.deepcopy(like.attrs)
    for name in set(like._metadata) & set(twin._metadata) - set(pd.Series._metadata):
        object.__setattr__(twin, name, getattr(like, name, None))
    return twin


def _backing(column: Any) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _needs_care(array: Any) -> bool:
    if not isinstance(array, np.ndarray):
        return False
    if array.dtype.hasobject:
        return not ATOMS.issuperset(map(type, array))
    return not array.flags.c_contiguous


class Scalars(Family):
    """The values in cells that are pandas's own."""

    def _details(self, value: Any) -> Any:
        return getattr(value, "unit", None), str(getattr(value, "tz", None))

    def _code(self, value: Any, writer: Any) -> str | None:
        writer.module("pandas", "pd")
        if value is pd.NA or value is pd.NaT:
            return "pd.NA" if value is pd.NA else "pd.NaT"
        if isinstance(value, pd.Interval):
            return str(writer.call("pd.Interval", value.left, value.right, value.closed))
        if isinstance(value, pd.Period):
            return f"pd.{value!r}"
        zone = {"tz": str(value.tz)} if getattr(value, "tz", None) else {}
        code = writer.call(f"pd.{type(value).__name__}", str(value), **zone)
        is_inferred = type(value)(str(value)).unit == value.unit
        return str(code if is_inferred else code + writer.call(".as_unit", value.unit))

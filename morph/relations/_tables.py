"""A strategy for small tables with ties, nulls, extremes and sorted runs."""

from __future__ import annotations

import datetime
import importlib
import sys
import types
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import attrs
from hypothesis import strategies as st

from morph import UsageError
from morph.extend.options import refusal, whole_number

_KINDS = ("pandas", "polars", "pyarrow")
_MOST_CELLS = 1000  # Hypothesis cannot draw many more
_NUMBERS = st.integers(0, 2**16)
_QUARTERS = st.sampled_from(range(4))
_START = datetime.datetime(2024, 1, 1)


def _signed(number: int) -> int:
    """Return 0, 1, -1, 2, -2 and so on, so that a smaller number gives a simpler cell."""
    return (number + 1) // 2 if number % 2 else -(number // 2)


def _word(number: int) -> str:
    return (_word(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)


@attrs.frozen
class _Type:
    cell: Callable[[int], Any]
    extremes: list[Any]
    # Its dtypes: in pandas without and with nulls, in polars and in Arrow.
    dtypes: tuple[str, str, str, str]


_TIMES = [(1969, 12, 31, 23, 59, 59, 999_999), (1970, 1, 1), (2024, 2, 29), (2038, 1, 19, 3, 14, 8)]
_TYPES: dict[Any, _Type] = {
    int: _Type(
        _signed,
        [2**31, -(2**31) - 1, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)],
        ("int64", "Int64", "Int64", "int64"),
    ),
    float: _Type(
        lambda number: float(_signed(number)) if number < 8 else _signed(number) / 10,
        [-0.0, 1e-9, 1e16, -1e16, 5e-324, sys.float_info.max],
        ("float64", "float64", "Float64", "float64"),
    ),
    str: _Type(
        _word,
        [
            "",
            " ",
            "A",
            "a ",
            "é",
            "e\u0301",
            "NA",
            "null",
            "1",
            "01",
            "a longer text than is inlined",
        ],
        ("", "", "String", "string"),
    ),
    bool: _Type(lambda number: bool(number % 2), [True], ("bool", "boolean", "Boolean", "bool")),
    datetime.date: _Type(
        lambda number: _START.date() + datetime.timedelta(_signed(number % 4000)),
        [datetime.date(*time[:3]) for time in _TIMES],
        ("datetime64[s]", "datetime64[s]", "Date", "date32"),
    ),
    datetime.datetime: _Type(
        lambda number: _START + datetime.timedelta(minutes=_signed(number) * 90),
        [datetime.datetime(*time) for time in _TIMES],  # type: ignore[arg-type]
        ("datetime64[us]", "datetime64[us]", "Datetime", "timestamp[us]"),
    ),
}


def tables(
    columns: Mapping[str, Any],
    /,
    *,
    kind: str = "pandas",
    min_rows: int = 0,
    max_rows: int = 30,
    extremes: bool = True,
) -> st.SearchStrategy[Any]:
    """Tables with ties, duplicate keys, nulls, sorted runs, and no row or just one.

    columns: for each name, `int`, `float`, `str`, `bool`, `date` or `datetime`, with `| None` if
        it may be null. A strategy or a list gives a column's values itself.
    kind: "pandas", "polars" or "pyarrow".
    extremes: with False, there are no huge or tiny numbers and no odd texts.
    """
    if not isinstance(columns, Mapping) or not columns or {*map(type, columns)} != {str}:
        raise UsageError('tables() takes types by name, as in tables({"amount": int | None}).')
    if kind not in _KINDS:
        raise refusal("tables", "kind", '"pandas", "polars" or "pyarrow"', kind)
    whole_number("tables", "max_rows", max_rows, whole_number("tables", "min_rows", min_rows, 0))
    if min_rows * len(columns) > _MOST_CELLS:
        raise UsageError(
            f"tables() draws at most {_MOST_CELLS:,} cells. For more, vary a table of your own "
            "with morph.around."
        )
    try:
        library = importlib.import_module(kind)
    except ModuleNotFoundError:
        raise UsageError(f"tables(kind={kind!r}) needs {kind}: pip install {kind}.") from None
    specs = {name: _Column.of(name, spec, extremes) for name, spec in columns.items()}

    # Named and called like this function, so that the strategy's repr is the call that made it.
    @st.composite
    def tables(draw: st.DrawFn, /, *_: Any, **__: Any) -> Any:
        styles = st.tuples(*(spec.cells(draw) for spec in specs.values()))
        # A lower bound that shrinks away, since Hypothesis's lists are seldom long.
        least = min(max(draw(st.sampled_from([0, 0, 1, 2, 2, 4, 8, 17])), min_rows), max_rows)
        rows = draw(st.lists(styles, max_size=max_rows - min_rows))
        rows = draw(st.lists(styles, min_size=min_rows, max_size=min_rows)) + rows
        rows += [draw(styles) for _ in range(least - len(rows))]
        made = {
            name: spec.native(library, _arranged([row[at] for row in rows], draw), draw)
            for at, (name, spec) in enumerate(specs.items())
        }
        return library.table(made) if kind == "pyarrow" else library.DataFrame(made)

    return tables(dict(columns), kind=kind)


@attrs.frozen
class _Column:
    type: _Type | None
    strategy: st.SearchStrategy[Any] | None = None
    has_nulls: bool = False
    has_extremes: bool = False

    @classmethod
    def of(cls, name: str, spec: Any, extremes: bool) -> _Column:
        if isinstance(spec, list | tuple) and spec:
            return cls(None, st.sampled_from(spec))
        if isinstance(spec, st.SearchStrategy):
            return cls(None, spec)
        is_union = typing.get_origin(spec) in (typing.Union, types.UnionType)
        members = typing.get_args(spec) if is_union else [spec]
        plain = [member for member in members if member is not type(None)]
        if len(plain) != 1 or not isinstance(plain[0], type) or plain[0] not in _TYPES:
            wanted = "int, float, str, bool, date or datetime, a strategy, or a list of values"
            raise UsageError(f"the column {name!r} of tables() must be {wanted}, not {spec!r}.")
        return cls(_TYPES[plain[0]], None, is_union, extremes)

    def cells(self, draw: st.DrawFn) -> st.SearchStrategy[Any]:
        """Draw the style of one column, and return the strategy for its cells."""
        if (own := self.type) is None:
            assert self.strategy is not None
            return self.strategy
        spread = draw(st.sampled_from([3, 3, 8, 200, 2**17]))  # few values make many ties
        is_wild = self.has_extremes and draw(_QUARTERS) == 3
        nulls = draw(st.sampled_from([0, 0, 1, 1, 2, 4])) if self.has_nulls else 0

        def cell(drawn: tuple[int, int]) -> Any:
            quarter, number = drawn
            if quarter >= 4 - nulls:
                return None
            if is_wild and quarter % 2:
                return own.extremes[number % len(own.extremes)]
            return own.cell(number % spread)

        return st.tuples(_QUARTERS, _NUMBERS).map(cell)

    def native(self, library: Any, cells: list[Any], draw: st.DrawFn) -> Any:
        """Return the library's own column."""
        if self.strategy is not None:
            # One more value gives a dtype to a column that is empty or all null.
            spare = next(filter(_is_given, (draw(self.strategy) for _ in range(10))), None)
            maker = library.array if library.__name__ == "pyarrow" else library.Series
            return maker([*cells, spare])[:-1]
        assert self.type is not None
        dtypes = self.type.dtypes
        if library.__name__ == "polars":
            return library.Series(values=cells, dtype=getattr(library, dtypes[2]))
        if library.__name__ == "pyarrow":
            return library.array(cells, library.type_for_alias(dtypes[3]))
        return library.Series(cells, dtype=dtypes[self.has_nulls] or library.Series([""]).dtype)


def _is_given(cell: Any) -> bool:
    return cell is not None


def _arranged(cells: list[Any], draw: st.DrawFn) -> list[Any]:
    """Return the cells as they are, sorted either way, or in two sorted runs."""
    way = draw(st.sampled_from(["any", "any", "any", "up", "down", "runs"]))
    cut = len(cells) // 2 if way == "runs" else 0
    with suppress(TypeError):
        if way != "any":
            return [
                cell
                for run in (cells[:cut], cells[cut:])
                for cell in sorted(run, key=lambda c: (_is_given(c), c), reverse=way == "down")
            ]
    return cells

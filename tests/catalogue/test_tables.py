"""Tables are read whole, and their differences are told row by row."""

import datetime
import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morph import close, equal
from morph.comparators import subset, superset, unordered
from morph.extend.values import clone, packed, take

MAKERS = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table]
NOON = datetime.datetime(2020, 1, 1, 12)
SALES = {"region": ["north", "south", "west"], "total": [1.0, 2.0, 3.0]}


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"a": [1], "b": [2]}, {"b": [1], "a": [2]}),
        ({"a": [1]}, {"a": [1], "b": [1]}),
        ({"id": [2**60], "x": [0.5]}, {"id": [2**60 + 1], "x": [0.5]}),
        ({"t": [NOON]}, {"t": [NOON + datetime.timedelta(microseconds=1)]}),
        ({"t": [NOON]}, {"t": [NOON.replace(tzinfo=datetime.UTC)]}),
        ({"t": np.array([5], "m8[ms]")}, {"t": np.array([5], "m8[us]")}),
        ({"t": np.array([5], "m8[ns]")}, {"t": [5]}),
        ({"s": ["1", None]}, {"s": ["1", ""]}),
        ({"n": [1, None]}, {"n": [1, 0]}),
        ({"s": ["1"]}, {"s": [1]}),
        ({"l": [[1, 2]]}, {"l": [[2, 1]]}),
        ({"r": [{"a": 1}]}, {"r": [{"b": 1}]}),
    ],
)
def test_every_name_and_cell_counts(make, first, second):
    first, second = make(first), make(second)
    for comparator in (equal(), close(), unordered(), subset(close())):
        assert not comparator(first, second) and not comparator(second, first)
        assert comparator(first, clone(first)) and comparator(second, clone(second))


@pytest.mark.parametrize("make", MAKERS[1:])
def test_null_is_not_nan_where_the_library_tells_them_apart(make):
    null, nan = make({"x": [None, 1.0]}), make({"x": [np.nan, 1.0]})
    assert not equal()(null, nan) and not unordered()(null, nan) and equal()(nan, clone(nan))
    blurred = pd.DataFrame({"x": [None, 1.0]})
    assert equal()(blurred, null) and equal()(blurred, nan)


@pytest.mark.parametrize(("one", "other"), list(itertools.product(MAKERS, repeat=2)))
def test_a_data_diff_across_libraries(one, other):
    changed = {"region": ["west", "east", "north"], "total": [3.5, 9.0, 1.0]}
    for comparator in (close(), unordered(close())):
        assert comparator(one(SALES), other(SALES))
        assert comparator(one(SALES), other(changed)).explanation == (
            "1 row changed at ['total'][region='west']: 3.0 vs 3.5, 0.5 apart (tolerance 3.5e-09); "
            "1 row only in the first: (region='south', total=2.0); "
            "1 row only in the second: (region='east', total=9.0)"
        )


def test_a_meaningful_index_is_part_of_a_row_and_row_numbers_are_not():
    frame, other = pd.DataFrame(SALES), pl.DataFrame(SALES)
    keyed = frame.set_index("region")
    assert equal()(keyed, other) and equal()(frame[1:], other[1:])
    assert (
        unordered()(keyed, keyed[::-1])
        and "another order" in equal()(keyed, keyed[::-1]).explanation
    )
    misplaced = keyed.set_axis(keyed.index[::-1])
    for by in (None, lambda one, other: one["total"] == other["total"]):
        assert not unordered(by)(keyed, misplaced) and unordered(by)(keyed, keyed[::-1])
        assert unordered(by)(frame[::-1], frame[::-1].reset_index(drop=True))
    assert not equal()(keyed, keyed.rename_axis("city"))
    assert "reset_index" in equal()(frame[1:], frame[1:].reset_index(drop=True)).explanation


def test_unnamed_integer_keys():
    counts = [pd.Series(items).value_counts() for items in ([0, 0, 1], [0, 1, 1])]
    assert not unordered()(*counts)
    frames = [pd.DataFrame({"n": cells}, index=[10, 20]) for cells in ([1, 2], [2, 1])]
    assert "Name the index" in unordered()(*frames).remarks[0]
    assert not unordered()(frames[0], frames[0][::-1]).remarks


rows = st.lists(
    st.tuples(st.sampled_from(["a", "b", None]), *[st.none() | st.integers(0, 3)] * 2), max_size=4
)


@settings(max_examples=150, deadline=None)
@given(rows, rows, st.randoms(), st.sampled_from([equal(), close(abs=1)]))
def test_rows_pair_off_as_by_brute_force(first, more, random, by):
    second = random.sample(first + more, random.randint(0, len(first + more)))[:5]
    schema = {"k": pl.String, "x": pl.Float64, "y": pl.Int64}
    one, other = (pl.DataFrame(side, schema, orient="row") for side in (first, second))
    fits = any(all(map(by, first, chosen)) for chosen in itertools.permutations(second, len(first)))
    assert subset(by)(one, other).holds == superset(by)(other, one).holds == fits
    result = unordered(by)(one, other)
    assert result.holds == (fits and len(first) == len(second)) == (not result.explanation)


def test_records_that_sort_otherwise_by_rounding_pair_off_in_few_comparisons():
    random = np.random.default_rng(0)
    first = [{"x": (n % 3) / 10, "y": float(n)} for n in range(3000)]
    second = [{"y": row["y"], "x": row["x"] * (1 + random.normal() * 1e-13)} for row in first[::-1]]
    calls = itertools.count()
    assert unordered(lambda a, b: next(calls) < 4000 and close()(a, b))(first, second)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_copy_shares_no_memory_with_the_array_that_a_table_was_made_from(make):
    buffer = np.zeros(3)
    twin = clone(make({"x": buffer}, **({"copy": False} if make is pd.DataFrame else {})))
    buffer[0] = 1
    assert equal()(twin, make({"x": np.zeros(3)}))


@pytest.mark.parametrize(
    "make",
    [
        lambda n: pl.Series([n]).cast(pl.Time),
        lambda n: pl.Series([[n]]).cast(pl.List(pl.Datetime("ns"))),
        lambda n: pa.array([n], pa.time64("ns")),
        lambda n: pa.array([[{"t": n}]], pa.list_(pa.struct({"t": pa.time64("ns")}))),
        lambda n: pa.scalar(0, pa.timestamp("s", "UTC" if n == 1 else None)),
        lambda n: pd.Series(pd.Categorical(["a"], ["a", "b"][:: (-1) ** n], ordered=True)),
        pa.scalar,
    ],
)
def test_nanoseconds_and_ranks_count(make):
    assert equal()(make(1), make(1)) and not equal()(make(1), make(2))


def test_an_arrow_scalar_is_a_number():
    assert close()(pa.scalar(0.1 + 0.2), pa.scalar(0.3)) and close()(0.3, pa.scalar(0.1 + 0.2))
    assert not close()(pa.scalar(None, pa.float64()), pa.scalar(0.0))
    assert equal()(pa.scalar(None, pa.int64()), None) and equal()("a", pa.scalar("a"))


def test_chunks_reach_a_worker():
    frame = pl.concat([pl.DataFrame(SALES)] * 2, rechunk=False)
    assert pickle.loads(packed(frame)).n_chunks("all") == [2, 2]
    assert pickle.loads(packed(frame.lazy())).collect().n_chunks("all") == [2, 2]


@pytest.mark.parametrize(
    "cells", [[1, None, 2, 3], [True, False, True, True], ["a", None, "b", "c"]]
)
def test_offsets_and_flags_reach_a_worker(cells):
    sliced = pl.DataFrame({"x": cells}).sort("x").slice(2)
    arrived = pickle.loads(packed(sliced))
    assert arrived.equals(sliced) and arrived.flags == sliced.flags
    assert arrived["x"].to_arrow(compat_level=pl.CompatLevel.newest()).offset == 2


@pytest.mark.parametrize("compare", [equal(), unordered()])
def test_a_grouped_series_is_compared_with_a_frame_of_another_library(compare):
    totals = pd.DataFrame(SALES).groupby("region")["total"].sum()
    assert compare(totals, pl.DataFrame(SALES)) and compare(pa.table(SALES), totals)
    assert not compare(totals.set_axis(totals.index[::-1]), pl.DataFrame(SALES))


def test_an_index_is_not_dropped_unseen_against_plain_data():
    keyed = pd.DataFrame(SALES).set_index("region")
    records = pd.DataFrame(SALES).to_dict("records")
    assert unordered()(keyed, records) and not unordered()(keyed, keyed.to_dict("records"))
    assert unordered()(keyed["total"], {"west": 3, "north": 1, "south": 2})
    assert not unordered()(keyed["total"], {"west": 1, "north": 3, "south": 2})
    assert "index" in unordered()(keyed["total"], [3, 2, 1]).remarks[0]
    counts = pd.Series([0, 1, 1]).value_counts()
    assert "Name the index" in unordered()(counts, pd.Series([2, 1], name="count")).remarks[0]


@pytest.mark.parametrize("compare", [equal(), unordered()])
def test_a_date_that_wrapped_in_nanoseconds_is_another_date(compare):
    far = np.array(["9999-12-31", "2020-01-01"], "M8[us]")
    wrapped = (far.view("int64") * 1000).view("M8[ns]")
    assert not compare(pd.DataFrame({"t": far}), pd.DataFrame({"t": wrapped}))
    assert compare(pd.DataFrame({"t": far[1:]}), pd.DataFrame({"t": wrapped[1:]}))


def test_expressions_are_not_equal_for_having_an_equality_that_builds_one():
    with pytest.raises(TypeError, match="no usable =="):
        equal()(pl.col("a"), pl.col("b"))


def test_pydantic_does_not_vouch_for_the_arrays_in_a_model():
    class Result(pydantic.BaseModel, arbitrary_types_allowed=True):
        cells: np.ndarray

    assert equal()(Result(cells=np.ones(1)), Result(cells=np.ones(1)))
    assert not equal()(Result(cells=np.ones(1)), Result(cells=np.ones((1, 1))))


def test_rows_are_taken_from_arrow_views():
    table = pa.table({"s": pa.array(["a", None, "c"], pa.string_view())})
    taken = take(table, [2, 0, 1])
    assert taken.schema == table.schema and taken["s"].to_pylist() == ["c", "a", None]

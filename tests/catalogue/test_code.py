"""A value of any family is written as code that gives the same value back."""

import collections
import dataclasses
import datetime
import decimal

import attrs
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pydantic
import pytest
import torch
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import sparse

from morph import relations as r
from morph._code.values import are_identical, literal, proven_literal

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Data:
    item: object


@attrs.define
class Attrs:
    _item: object


class Model(pydantic.BaseModel):
    item: object
    count: int = 0


def rewritten(value):
    """The value that its code gives, in a scope that has only the imports that came with it."""
    written = proven_literal(value, 10**6)
    assert written is not None, literal(value, 10**6)
    scope = {kind.__name__: kind for kind in (Pair, Data, Attrs, Model)}
    exec("\n".join(line for line in written.imports if __name__ not in line), scope)
    return eval(written.code, scope)


def same_pandas(first, second):
    if isinstance(first, pd.Series):
        pd.testing.assert_series_equal(first, second, check_exact=True, check_index_type=True)
    else:
        strict = {"check_index_type": True, "check_column_type": True, "check_exact": True}
        pd.testing.assert_frame_equal(first, second, **strict)


def same_arrow(first, second):
    assert first.equals(second)


def same_array(first, second):
    assert first.dtype == second.dtype and repr(first) == repr(second)


def same_tensor(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0, equal_nan=True)
    assert first.requires_grad == second.requires_grad


def same_sparse(first, second):
    same_array(first.toarray(), second.toarray())


def same_graph(first, second):
    assert repr((first.nodes(data=True), first.adj, first.graph)) == repr(
        (second.nodes(data=True), second.adj, second.graph)
    )


def same_repr(first, second):
    assert repr(first) == repr(second)


COLUMNS = {
    "n": int | None,
    "x": float | None,
    "s": str | None,
    "b": bool | None,
    "d": datetime.date,
    "t": datetime.datetime | None,
}
frames = r.tables(COLUMNS, max_rows=4)
PANDAS_CHANGES = [
    lambda f: f.set_index("s"),
    lambda f: f.set_index(["n", "t"]),
    lambda f: f.iloc[::-1],
    lambda f: f[f["n"].notna()].rename_axis("row").rename_axis(columns="field"),
    lambda f: f.assign(s=pd.Categorical(f["s"], sorted(set(f["s"].dropna()))[::-1], True)),
    lambda f: f.set_axis(pd.date_range("2020", periods=len(f), freq="MS", tz="Europe/Paris")),
    lambda f: f.set_axis(pd.period_range("2020", periods=len(f), freq="Q")),
    lambda f: f.assign(t=f["t"].dt.tz_localize("UTC"), w=f["t"] - f["d"]),
    lambda f: f.assign(c=pd.cut(range(len(f)), [-1, 1, 9]), o=[[1, None]] * len(f)),
    lambda f: f.set_axis([*"aabbcc"], axis=1),
    lambda f: f.set_axis(pd.MultiIndex.from_product([[1, 2], [*"abc"]]), axis=1),
    lambda f: f.astype({"n": "int64[pyarrow]", "s": "string[python]", "b": object}),
    lambda f: f.set_index("d")["n"],
    lambda f: f[[]],
]
POLARS_CHANGES = [
    lambda f: f,
    lambda f: f.lazy(),
    lambda f: f["t"].dt.cast_time_unit("ms").dt.replace_time_zone("Asia/Tokyo"),
    lambda f: f.select(pl.col("t").dt.cast_time_unit("ns") + pl.duration(nanoseconds=1)),
    lambda f: f.select(pl.struct("n", "s"), l=pl.concat_list("x"), w=pl.col("t") - pl.col("t")),
    lambda f: f["s"].cast(pl.Enum(f["s"].drop_nulls().unique().sort(descending=True))),
    lambda f: f.with_columns(
        pl.col("s").cast(pl.Categorical), (pl.col("n") % 9).cast(pl.Decimal(5, 2))
    ),
    lambda f: f.sort("n"),
]
ARROW_CHANGES = [
    lambda t: t,
    lambda t: pa.concat_tables([t, t]).replace_schema_metadata({"from": "test"}),
    lambda t: t["s"].dictionary_encode(),
    lambda t: t["t"].cast(pa.timestamp("ns", "UTC")).combine_chunks(),
    lambda t: t.to_struct_array(),
    lambda t: pa.array([[cell] for cell in t["x"].to_pylist()], pa.list_(pa.float64())),
]
plain = st.recursive(
    st.none()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.dates()
    | st.fractions()
    | st.decimals(allow_nan=False)
    | st.frozensets(st.integers(0, 3))
    | st.sets(st.text(max_size=1), max_size=1),
    lambda inner: st.one_of(
        *(inner.map(make) for make in (Data, Attrs, lambda x: Model(item=x), lambda x: Pair(x, 1))),
        st.lists(inner).map(lambda items: collections.deque(items, 9)),
        st.dictionaries(st.integers(), inner).map(collections.OrderedDict),
        st.dictionaries(st.text(max_size=2), inner).map(lambda d: collections.defaultdict(list, d)),
    ),
    max_leaves=4,
)
shapes = hnp.array_shapes(min_dims=0, min_side=0, max_side=3)
numbers = hnp.arrays(st.sampled_from(["f4", "i4", "?"]), shapes)
grids = hnp.arrays("f4", (2, 3), elements=st.integers(-2, 2))
dtypes = ["f2", "c8", "u8", "U2", "S2", "M8[s]", "m8[ms]", [("a", "i2"), ("b", "f8")]]


def changed(strategy, changes):
    return [strategy.map(change) for change in changes]


def labelled(grid):
    coords = {"t": np.array([1, 2], "M8[D]"), "x": [*"abc"], "run": 3}
    return xr.DataArray(grid, coords, ("t", "x"), "heat", {"unit": "K"})


def decorated(graph):
    made = nx.MultiDiGraph(graph, name="roads")
    made.add_edges_from(list(graph.edges)[:1])
    nx.set_node_attributes(made, 1.5, "height")
    return made


CASES = {
    same_repr: [plain],
    same_array: [
        numbers,
        *(hnp.arrays(np.dtype(one), shapes) for one in dtypes),
        grids.map(lambda grid: np.ma.array(grid, mask=grid < 0)),
        grids.map(lambda grid: grid[0, 0]),
        numbers.map(jnp.array),
        grids.map(lambda grid: jnp.array(grid / 3, "bfloat16")),
    ],
    same_sparse: changed(grids, [sparse.csr_array, sparse.coo_matrix, sparse.lil_array]),
    same_tensor: [
        numbers.map(torch.tensor),
        grids.map(lambda grid: torch.tensor(grid, requires_grad=True).bfloat16() / 3),
        grids.map(lambda grid: torch.tensor(grid).to_sparse()),
    ],
    xr.testing.assert_identical: changed(grids, [labelled, lambda g: labelled(g).to_dataset()]),
    same_pandas: changed(frames, PANDAS_CHANGES),
    lambda a, b: (
        pl.testing.assert_series_equal
        if isinstance(a, pl.Series)
        else pl.testing.assert_frame_equal
    )(a, b, check_exact=True): changed(
        r.tables(COLUMNS, kind="polars", max_rows=4), POLARS_CHANGES
    ),
    same_arrow: changed(r.tables(COLUMNS, kind="pyarrow", max_rows=4), ARROW_CHANGES),
    same_graph: [
        r.graphs(max_nodes=5),
        r.graphs(max_nodes=4, directed=True, weighted=True),
        r.graphs(max_nodes=4, weighted=True).map(decorated),
    ],
}


@pytest.mark.parametrize(
    ("same", "strategy"), [(same, one) for same, many in CASES.items() for one in many]
)
def test_code_gives_the_same_value(same, strategy):
    @settings(max_examples=60 if strategy is plain else 8, deadline=None)
    @given(strategy)
    def check(value):
        twin = rewritten(value)
        assert type(twin) is type(value)
        same(value, twin)

    check()


FRAME = pd.DataFrame({"c": pd.Categorical([*"ab"]), "n": [1, 2]})
DAYS = pd.date_range("2020", periods=2)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (1, 1.0),
        (0.0, -0.0),
        (decimal.Decimal("1.0"), decimal.Decimal("1")),
        ({1: 1, 2: 2}, {2: 2, 1: 1}),
        (np.zeros(1, "f4"), np.zeros(1)),
        (FRAME, FRAME.astype({"n": "Int64"})),
        (FRAME, FRAME.rename_axis("row")),
        (FRAME, FRAME.assign(c=FRAME["c"].cat.reorder_categories([*"ba"]))),
        (FRAME.set_axis(DAYS), FRAME.set_axis(pd.DatetimeIndex(list(DAYS)))),
        (pd.Series([None]), pd.Series([pd.NA])),
        (pl.Series([1], dtype=pl.Int8), pl.Series([1])),
        (pa.array([1], pa.int8()), pa.array([1])),
        (torch.ones(1), torch.ones(1, requires_grad=True)),
        (nx.Graph([(0, 1), (0, 2), (1, 2)]), nx.Graph([(0, 1), (1, 2), (0, 2)])),
    ],
)
def test_the_proof_is_stricter_than_equal(first, second):
    assert not are_identical(first, second)


BLOCK = np.arange(24.0).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "view",
    [BLOCK.transpose(1, 2, 0), BLOCK[::-1], BLOCK[0, 0, ::2], BLOCK[:, :, ::-2].transpose(1, 0, 2)],
)
def test_strides_are_written(view):
    twin = rewritten(view)
    assert np.array_equal(twin, view) and twin.strides == view.strides


def test_the_layout_of_a_tensor_and_the_chunks_of_a_frame_are_written():
    block = torch.tensor(BLOCK, requires_grad=True)
    for view in (block.permute(1, 2, 0), block[0].T, block[:, :, ::2]):
        same_tensor(twin := rewritten(view), view)
        assert twin.stride() == view.stride()
    assert rewritten(pl.concat([pl.DataFrame({"a": [1, 2]})] * 2, rechunk=False)).n_chunks() == 2


def test_a_library_may_import_while_pyside_is_loaded():
    import PySide6.QtCore  # noqa: F401

    assert proven_literal(torch.ones(2), 100) is not None

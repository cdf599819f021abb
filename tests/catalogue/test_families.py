"""Every relation and comparator, on every family of values."""

import collections
import copy
import dataclasses
import itertools
import pickle
from random import Random

import attrs
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
import torch
import xarray as xr
from hypothesis import strategies as st
from scipy import sparse

import morph
from morph import comparators
from morph import relations as r
from morph._values.packing import packed
from morph.extend import values

ENGINE = morph.Engine(max_examples=4, shrink_calls=0, seed=0)
GRID = np.array([[3, 1, 4], [8, 5, 9], [2, 6, 7], [12, 10, 11]], "float32")
CALLS = itertools.count()


@dataclasses.dataclass(frozen=True)
class Frozen:
    rows: list


@attrs.frozen
class Attrs:
    rows: list


class Model(pydantic.BaseModel):
    rows: list[list[float]]


class Rows(list):
    pass


def columns(grid):
    return dict(zip("abc", np.array(grid.T, order="C"), strict=True))


def from_columns(table, names):
    return np.array([np.asarray(table[name]) for name in names]).T


def graph(grid):
    made = nx.Graph()
    made.add_nodes_from((at, {"row": row}) for at, row in enumerate(grid.tolist()))
    made.add_edges_from(itertools.combinations(made, 2))
    return made


def lists(grid):
    return grid.tolist()


def fields(value):
    return value.rows


def tensor(value):
    return value.detach().double().numpy()


def arrow(value):
    return from_columns(value, value.schema.names)


# How each family is made from a grid of numbers, and how that grid is read without morph's help.
FAMILIES = {
    "list": (lists, list),
    "list subclass": (lambda g: Rows(lists(g)), list),
    "deque": (lambda g: collections.deque(lists(g)), list),
    "dataclass": (lambda g: Frozen(lists(g)), fields),
    "attrs": (lambda g: Attrs(lists(g)), fields),
    "pydantic": (lambda g: Model(rows=lists(g)), fields),
    "numpy": (np.array, np.array),
    "masked": (np.ma.array, np.array),
    "structured": (
        lambda g: np.array(list(map(tuple, g)), [(name, "f4") for name in "abc"]),
        lambda v: from_columns(v, "abc"),
    ),
    "sparse": (sparse.csr_array, lambda v: v.toarray()),
    "pandas": (lambda g: pd.DataFrame(columns(g)), np.array),
    "pandas nullable": (lambda g: pd.DataFrame(columns(g), dtype="Float32"), np.array),
    "polars": (lambda g: pl.DataFrame(columns(g)), np.array),
    "polars lazy": (lambda g: pl.LazyFrame(columns(g)), lambda v: v.collect().to_numpy()),
    "arrow": (lambda g: pa.table(columns(g)), arrow),
    "arrow batch": (lambda g: pa.record_batch(columns(g)), arrow),
    "torch": (torch.tensor, tensor),
    "torch gradient": (lambda g: torch.tensor(g, requires_grad=True) * 1, tensor),
    "torch bfloat16": (lambda g: torch.tensor(g).bfloat16(), tensor),
    "jax": (jnp.array, np.array),
    "xarray": (lambda g: xr.DataArray(g, dims=("t", "x"), coords={"x": [1, 2, 4]}), np.array),
    "xarray dataset": (
        lambda g: xr.Dataset({name: ("t", one) for name, one in columns(g).items()}),
        lambda v: from_columns(v, "abc"),
    ),
    "networkx": (graph, lambda v: [row for _, row in v.nodes(data="row")]),
}
RECORDS = {"dataclass", "attrs", "pydantic"}
LISTS = {"list", "list subclass", "deque"}
GRIDS = {"numpy", "masked", "sparse", "jax", "xarray", *(n for n in FAMILIES if "torch" in n)}
WITH_ITEMS = FAMILIES.keys() - RECORDS
ALL = FAMILIES.keys()


def first(a):
    return a[0, 0]


# A relation, a correct and a faulty function of the grid, and the families that it can change.
RELATIONS = [
    (r.permute("x"), np.sum, lambda a: a[:, 0].tolist(), WITH_ITEMS),
    (r.reverse("x"), np.sum, first, WITH_ITEMS),
    (r.subset("x"), np.sum, lambda a: -a.sum(), WITH_ITEMS),
    (r.split("x"), np.sum, np.mean, WITH_ITEMS),
    (r.batch("x"), lambda a: a * 2, lambda a: a - a.mean(), WITH_ITEMS),
    (r.repeat("x"), np.mean, np.sum, WITH_ITEMS - {"networkx"}),
    (r.scale("x"), np.sum, lambda a: a.sum() + 50, ALL),
    (r.shift("x"), np.ptp, np.sum, ALL),
    (r.negate("x"), np.ptp, np.sum, ALL),
    (r.additive("x"), np.sum, np.prod, ALL),
    (r.monotone("x"), np.sum, lambda a: -a.sum(), ALL),
    (r.noise("x", amount=0.1), np.shape, np.ndarray.tobytes, ALL),
    (r.brightness("x"), np.shape, np.ndarray.tobytes, ALL),
    (r.flip("x"), np.sum, first, GRIDS | {"list", "list subclass"}),
    (r.rotate("x"), np.sum, first, GRIDS | {"list", "list subclass"}),
    (r.deterministic(), np.sum, lambda a: next(CALLS), ALL),
    (r.chain(r.permute("x"), r.negate("x")), np.ptp, first, WITH_ITEMS),
]


def check(subject, relation, *sources):
    return ENGINE.check(lambda x: subject(x), relation, x=morph.each(sources))[relation.name]


def form(value):
    """What a change must keep."""
    kept = ["dtypes", "dtype", "schema", "device", "requires_grad", "dims"]
    value = value.collect() if isinstance(value, pl.LazyFrame) else value
    if isinstance(value, xr.Dataset):
        return str(value.dtypes), list(value.sizes)
    return [str(getattr(value, name, None)) for name in kept]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("relation", "correct", "faulty", "families"), RELATIONS, ids=[one[0].name for one in RELATIONS]
)
def test_a_relation_tells_correct_from_faulty(family, relation, correct, faulty, families):
    make, read = FAMILIES[family]
    sources = make(GRID), make(GRID[::-1] + 1)

    def on_grid(function):
        def subject(x):
            assert type(x) is type(sources[0]) and form(x) == form(sources[0])
            return function(np.array(read(x), float))

        return subject

    if family in families:
        assert (verdict := check(on_grid(correct), relation, *sources)).ok, verdict
        assert (verdict := check(on_grid(faulty), relation, *sources)).status == "violated", verdict
    elif relation.name == "repeat(x)" and family == "networkx":
        assert check(on_grid(faulty), relation, *sources).status == "vacuous"
    else:
        with pytest.raises(morph.UsageError, match="cannot change x"):
            check(on_grid(correct), relation, *sources)


@pytest.mark.parametrize("family", FAMILIES)
def test_outputs_are_changed_alike(family):
    source = FAMILIES[family][0](GRID)
    alike = [r.scale("x"), r.shift("x", output="alike"), r.negate("x", output="alike")]
    alike += [r.idempotent("x"), r.involution("x"), r.matches(lambda x: x)]
    alike += [r.round_trip("x", lambda y: y), r.convert("x", copy.copy)][: 1 + (family in LISTS)]
    if family in WITH_ITEMS - {"networkx"}:
        alike += [r.permute("x", output="alike"), r.repeat("x", output="alike")]
        alike += [r.batch("x"), r.split("x"), r.subset("x")]
    if family in GRIDS:
        alike += [r.flip("x", output="alike"), r.rotate("x", output="alike")]
    for relation in alike:
        if relation.name.startswith(("idempotent", "involution", "convert")):
            relation = relation.but(repeats=True)
        assert (verdict := check(lambda x: x, relation, source)).ok, verdict


@pytest.mark.parametrize("family", sorted(WITH_ITEMS - {"networkx", "xarray dataset"}))
def test_insert_weights_and_swap(family):
    make, read = FAMILIES[family]
    zeros = r.insert("x", [(0.0, 0.0, 0.0)])
    assert check(lambda x: np.array(read(x), float).sum(), zeros, make(GRID)).ok
    assert not check(lambda x: np.array(read(x), float).mean(), zeros, make(GRID)).ok
    sources = {"x": morph.each([make(GRID)]), "w": morph.each([[1, 0, 2, 3]])}
    weighted = ENGINE.check(lambda x, w: w @ np.array(read(x)), r.weights("w", "x"), **sources)
    assert weighted.ok, weighted
    sources["w"] = morph.each([make(GRID + 1)])
    assert ENGINE.check(lambda x, w: x, r.swap("x", "w"), **sources).ok is False


@pytest.mark.parametrize("family", sorted(ALL - RECORDS - LISTS - {"jax", "networkx"}))
def test_a_wider_dtype(family):
    make, read = FAMILIES[family]
    verdict = check(lambda x: np.array(read(x), float).sum(), r.dtype("x"), make(GRID))
    assert verdict.ok, verdict
    assert {str(leaf.dtype) for leaf in values.leaves(verdict.example.runs[1]["x"])} == {"float64"}


def test_jax_without_wide_numbers_says_so():
    assert check(jnp.sum, r.dtype("x"), jnp.array(GRID)).status == "vacuous"


@pytest.mark.parametrize("family", sorted(ALL - RECORDS - LISTS - {"jax"}))
def test_layouts_are_equal_and_survive_copies(family):
    source = FAMILIES[family][0](GRID)
    assert check(lambda x: x, r.layout("x"), source).ok
    others = values.layouts(source, Random(1)) or [source]
    for other in others:
        assert type(other) is type(source) and form(other) == form(source)
        assert values.are_equal(other, source)
        assert values.are_equal(pickle.loads(packed(values.clone(other))), source)
        if other is not source:
            assert values.fingerprint(values.clone(other)) != values.fingerprint(
                values.clone(source)
            )


@pytest.mark.parametrize(
    ("source", "notices"),
    [
        (torch.tensor(GRID), lambda x: x.is_contiguous()),
        (torch.tensor(GRID), lambda x: x.storage_offset()),
        (pl.DataFrame({"x": [7, 4, 1]}), lambda x: x["x"].flags["SORTED_DESC"]),
        (pl.DataFrame({"x": [7, 9, 1]}), lambda x: x.n_chunks()),
        (pl.Series([7, None, 1]), lambda x: x.to_arrow().offset + x.n_chunks()),
        (pa.table({"x": [7, None, 1]}), lambda x: x["x"].num_chunks),
        (pa.array([7, None, 1]), lambda x: x.offset),
        (pd.DataFrame({"x": [7, 9, 1]}), lambda x: x["x"].to_numpy().strides),
        (sparse.csr_array(np.eye(2)), lambda x: x.nnz),
        (nx.path_graph(4), lambda x: list(x.adj[1])),
        ({"inside": [np.eye(2)]}, lambda x: x["inside"][0].strides),
    ],
)
def test_layout_reaches_the_subject(source, notices):
    engine = morph.Engine(max_examples=40, shrink_calls=5, seed=0)
    report = engine.check(lambda x: notices(x), r.layout("x"), x=morph.each([source]))
    assert report["layout(x)"].status == "violated"


@pytest.mark.parametrize("family", FAMILIES)
def test_comparators(family):
    make, _ = FAMILIES[family]
    step = 1 / 128 if "bfloat16" in family else 2**-20
    near, far = GRID.copy(), GRID.copy()
    near[0, 1] += step
    far[2, 1] += 1
    one, twin, near, far = map(make, (GRID, GRID.copy(), near, far))
    is_narrow = family not in RECORDS | LISTS | {"networkx"}
    assert morph.equal()(one, twin) and not morph.equal()(one, near)
    assert morph.close()(one, near).holds == is_narrow and morph.close(abs=0.01)(one, near)
    assert "6.0 vs 7.0" in morph.close()(one, far).explanation
    assert comparators.ascending()(one, far) and not comparators.descending()(one, far)
    assert comparators.through(type, morph.equal())(one, far)
    if family in WITH_ITEMS - {"networkx"}:
        turned, fewer = make(GRID[::-1].copy()), make(GRID[1:3])
        assert comparators.unordered()(one, turned) and not morph.equal()(one, turned)
        assert not comparators.unordered(morph.close())(far, turned)
        assert comparators.unordered(morph.close())(near, turned).holds == is_narrow
        assert comparators.subset()(fewer, one) and not comparators.subset()(one, fewer)
        assert comparators.superset()(one, fewer) and not comparators.superset()(far, fewer)


TEXTS = ["Anna liked this café", None, "Omar hated this film"]
WITH_TEXT = {
    "list": lambda texts: [{"id": "Anna", "text": text} for text in texts],
    "pandas": lambda texts: pd.DataFrame({"id": "Anna", "text": texts}),
    "categories": lambda texts: pd.DataFrame({"id": "Anna", "text": pd.Categorical(texts)}),
    "polars": lambda texts: pl.DataFrame({"id": ["Anna"] * 3, "text": texts}),
    "polars enum": lambda texts: pl.DataFrame(
        {"id": ["Anna"] * 3, "text": pl.Series(texts, dtype=pl.Enum(texts[::2]))}
    ),
    "arrow": lambda texts: pa.table({"id": ["Anna"] * 3, "text": texts}),
}


@pytest.mark.parametrize("family", WITH_TEXT)
@pytest.mark.parametrize(
    "factory",
    [
        *(r.recase, r.whitespace, r.normal_form, r.typo, r.relabel),
        lambda name, columns: r.replace(name, ["Anna", "Omar"], columns=columns),
    ],
)
def test_text_changes_in_the_picked_column_only(family, factory):
    source = WITH_TEXT[family](TEXTS)
    verdict = check(len, factory("x", columns=["text"]), source)
    changed = verdict.example.runs[1]["x"]
    rows = values.items(changed)
    assert type(changed) is type(source) and [row["id"] for row in rows] == ["Anna"] * 3
    assert rows[0]["text"] != TEXTS[0] and pd.isna(rows[1]["text"])
    if family != "polars enum":
        assert form(changed) == form(source)


ORDERS = {"shop": [1, 2, 1, None], "amount": [2.5, None, 4.0, 8.0], "units": [1, 2, None, 4]}


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "records"])
@pytest.mark.parametrize("factory", [r.scale, r.negate, r.shift, r.monotone, r.additive])
def test_columns_leave_the_keys_of_input_and_output_alone(kind, factory):
    table = pa.table(ORDERS)
    source = {
        "pandas": pd.DataFrame(ORDERS).convert_dtypes(),
        "polars": pl.from_arrow(table),
        "arrow": table,
        "records": table.to_pylist(),
    }[kind]
    alike = {"output": "alike"} if factory in (r.negate, r.shift) else {}
    relation = factory("x", columns=["amount", "units"], **alike)
    verdict = check(lambda x: x, relation, source, source)
    assert verdict.ok, verdict
    rows = values.items(verdict.example.runs[-1]["x"])
    assert [row["shop"] for row in rows][:3] == [1, 2, 1] and pd.isna(rows[2]["units"])
    with pytest.raises(morph.UsageError, match="no such column"):
        check(lambda x: x, factory("x", columns=["price"]), source, source)


class Opaque:
    def __init__(self):
        self.level = 1.0


@pytest.mark.parametrize("value", [Opaque(), [1.0, Opaque()], "text"])
def test_an_argument_that_would_be_left_behind_is_refused(value):
    with pytest.raises(morph.UsageError, match=r"\bx\b"):
        ENGINE.check(lambda x, t: 0, r.shift("x", "t"), x=morph.each([value]), t=morph.each([1.0]))


@pytest.mark.parametrize(
    "relation",
    [
        r.batch("x"),
        r.permute("x", output="alike"),
        r.reverse("x", output="alike"),
        r.repeat("x", output="alike"),
        r.split("x"),
        r.flip("x", output="alike"),
    ],
    ids=repr,
)
def test_a_subject_cannot_skip_a_trial_by_its_answer(relation):
    verdict = check(lambda x: x if len(x) < 4 else None, relation, GRID[:2], GRID)
    assert verdict.status == "violated"


def test_a_family_of_your_own():
    class Track:
        def __init__(self, points, unit):
            self._points, self._unit = points, unit

    class Tracks(values.Family):
        def parts(self, value):
            return {"points": value._points}

        def replace(self, value, changes):
            return Track(changes["points"], value._unit)

        def labels(self, value):
            return {"unit": value._unit}

    values.register_family(Track, Tracks())
    assert check(lambda x: x, r.scale("x"), Track([1.0, 2.0], "m")).ok
    assert not check(lambda x: Track([1.0], "m"), r.scale("x"), Track([1.0, 2.0], "m")).ok
    assert ".unit" in morph.equal()(Track([1], "m"), Track([1], "km")).explanation


def test_a_model_is_built_from_its_hints():
    class Basket(pydantic.BaseModel):
        owner: str
        count: int = 0

        def add(self, amount: int) -> None:
            self.count += amount

    baskets = morph.objects.Interface(Basket, operations={"add": [st.just(3)]}, observers=["count"])
    (verdict,) = ENGINE.check(
        baskets, morph.objects.survives(lambda one: Basket(owner=one.owner))
    ).values()
    assert not verdict.ok and "Basket(owner=" in str(verdict)


@pytest.mark.parametrize("family", sorted(GRIDS - {"sparse"}))
def test_a_list_of_rows_is_compared_with_an_array(family):
    rows = [FAMILIES[family][0](GRID)[at] for at in range(len(GRID))]
    assert morph.close()(rows, GRID) and morph.close()(GRID, rows)
    assert not morph.close()(rows, GRID + 1) and not morph.close()(rows[1:], GRID)


def test_a_sparse_tensor_is_copied():
    assert check(
        lambda x: x @ torch.ones(3, 1), r.scale("x"), torch.tensor(GRID).to_sparse_csr()
    ).ok


def test_the_dimensions_of_a_bare_xarray_variable_count():
    assert not morph.equal()(xr.Variable("t", [1, 2]), xr.Variable("x", [1, 2]))


@pytest.mark.parametrize("family", ["polars lazy", "arrow", "torch gradient", "xarray dataset"])
def test_the_distribution_of_a_family(family):
    def draws(bias):
        def subject(x, seed=0):
            noise = np.random.default_rng([seed, x[0]]).normal(bias * x[0], 1, (2, 3))
            return FAMILIES[family][0](noise)

        return check_distribution(subject)

    assert draws(0).ok and draws(5).status == "violated"


def test_the_names_in_a_drawn_table_count():
    assert not check_distribution(lambda x: pl.DataFrame({str(x[0]): [np.random.rand()]})).ok
    assert not check_distribution(lambda x: pd.Series(np.random.rand(2), list(map(str, x)))).ok


def check_distribution(subject):
    relation = morph.stochastic.in_distribution(r.reverse("x"))
    return ENGINE.check(subject, relation, x=morph.each([[0, 1]]))[relation.name]

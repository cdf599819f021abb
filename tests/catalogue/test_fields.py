"""Relations on values whose rows or columns lie inside something else."""

import dataclasses
from collections import namedtuple

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import morph
from morph import relations as r

ENGINE = morph.Engine(max_examples=4, shrink_calls=0, seed=0)
GRID = np.array([[3.0, 1.0], [5.0, 8.0], [2.0, 7.0], [12.0, 10.0]])
ROW_BY_ROW = [
    r.batch("x"),
    r.split("x"),
    r.permute("x", output="alike"),
    r.reverse("x", output="alike"),
    r.repeat("x", output="alike"),
]
Answer = namedtuple("Answer", "scores labels")


@dataclasses.dataclass
class Output:
    scores: object
    labels: object
    loss: object = None


def check(subject, relation, *sources):
    return ENGINE.check(subject, relation, x=morph.each(sources))[relation.name]


@pytest.mark.parametrize("relation", ROW_BY_ROW, ids=repr)
@pytest.mark.parametrize(
    "bundle",
    [lambda a, b: (a, b), Answer, Output, lambda a, b: {"scores": a, "more": {"labels": b}}],
)
def test_the_rows_of_each_field_of_an_output_follow(relation, bundle):
    verdict = check(lambda x: bundle(x * 2, x.argmax(1).tolist()), relation, GRID, GRID[:2])
    assert verdict.ok, verdict
    by_place = check(lambda x: bundle(x * 2, list(range(len(x)))), relation, GRID)
    assert by_place.status == "violated"


@pytest.mark.parametrize("relation", ROW_BY_ROW, ids=repr)
def test_a_tuple_may_still_hold_an_item_for_each_row(relation):
    assert check(lambda x: tuple(x * 2), relation, GRID, GRID[:2]).ok
    assert not check(lambda x: list(x.T * 2), relation, GRID).ok


def test_reordering_the_keys_of_a_mapping_of_columns_is_remarked_on():
    verdict = check(lambda x: x["ids"].cumsum(0), r.permute("x"), {"ids": GRID, "mask": GRID > 2})
    assert any("not the rows" in remark for remark in verdict.remarks)


def test_an_axis_of_xarray_is_found_by_its_name():
    cube = xr.DataArray(np.arange(24.0).reshape(2, 3, 4), dims=["time", "lat", "lon"])
    for relation in (r.permute("x", axis=1, output="alike"), r.batch("x", axis=1)):
        assert check(lambda x: x.mean("time"), relation, cube).ok
        assert not check(lambda x: x.mean("time").cumsum("lat"), relation, cube).ok


def test_a_filter_keeps_its_row_numbers_under_repeat():
    frame, twice = pd.DataFrame({"v": [1, -2, 3]}), r.repeat("x", output="alike")
    assert check(lambda x: x[x.v > 0], twice, frame).ok
    assert not check(lambda x: x[x.v > 0].drop_duplicates(), twice, frame).ok


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("factory", [r.scale, r.shift, r.recase])
def test_a_named_column_that_cannot_change_is_refused(make, factory):
    table = make({"name": ["a", "b"], "day": np.array([1, 2], "M8[ms]"), "amount": [1.0, 2.0]})
    columns = ["name" if factory is r.recase else "amount", "day"]
    with pytest.raises(morph.UsageError, match="'day', but that column holds no"):
        check(len, factory("x", columns=columns), table)


def test_columns_are_found_deep_in_a_record_and_all_else_stays():
    lines = [{"id": 1, "price": 2.0}, {"id": 2, "price": 3.0}]
    orders = [{"lines": one, "tax": 0.5, "rates": [1.0, 2.0]} for one in ([], lines)]

    def total(x):
        return sum(line["price"] * line["id"] for line in x["lines"]) * x["tax"] * x["rates"][1]

    assert check(total, r.scale("x", columns=["price"]), *orders).ok
    assert not check(lambda x: total(x) + 1, r.scale("x", columns=["price"]), *orders).ok


def test_views_of_a_graph_are_outputs():
    graph = nx.Graph([(0, 1, {"weight": 2.0}), (1, 2, {"weight": 3.0})])
    assert check(lambda x: x.degree, r.relabel("x"), graph).ok
    assert check(lambda x: x.nodes, r.relabel("x"), graph).ok
    assert check(lambda x: x.degree(weight="weight"), r.scale("x"), graph).ok
    assert not check(lambda x: x.degree, r.scale("x"), graph).ok
    assert check(lambda x: x.edges(data=True), r.deterministic(), graph).ok

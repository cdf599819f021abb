"""`tables` and `graphs` reach the cases that break code, and shrink to small ones."""

import datetime

import networkx as nx
import pandas as pd
import pytest
from hypothesis import strategies as st

import morph
from morph import relations as r
from morph.extend import values

KINDS = ["pandas", "polars", "pyarrow"]


def drawn(strategy, count=100):
    seen = []
    look = morph.Relation("look", follow=None, expect=lambda run: not seen.append(run["x"]))
    morph.Engine(max_examples=count, seed=0).check(lambda x: 1, look, x=strategy)
    return seen


def smallest(strategy, is_wanted):
    rule = morph.Relation("never", follow=None, expect=lambda run: not run.output)
    report = morph.Engine(max_examples=300, seed=0).check(lambda x: is_wanted(x), rule, x=strategy)
    return report["never"].witness.runs[0]["x"]


COLUMNS = {
    "key": str,
    "n": int | None,
    "day": datetime.date,
    "size": ["S", "M"],
    "x": st.floats(0, 1),
}


@pytest.mark.parametrize("kind", KINDS)
def test_tables_have_one_schema(kind):
    tables = drawn(r.tables(COLUMNS, kind=kind))
    schemas = {str(table.dtypes if kind == "pandas" else table.schema) for table in tables}
    assert len(schemas) == 1 and type(tables[0]).__module__.startswith(kind)


def test_tables_have_the_awkward_cases():
    # So many, since a seed gives other draws whenever the constants of a loaded module change.
    tables = drawn(r.tables({"key": str, "n": int | None}, kind="polars"), 800)
    keys, numbers = ([values.parts(one)[name].tolist() for one in tables] for name in ("key", "n"))
    assert {0, 1} < {*map(len, keys)} and max(map(len, keys)) > 15
    assert any(len(set(one)) < len(one) for one in keys)
    assert any(len(one) > 1 and set(one) == {None} for one in numbers)
    assert any(abs(cell or 0) > 2**53 for one in numbers for cell in one)
    for is_down in (False, True):
        assert any(
            len(one) > 4 and len(set(one)) > 2 and one == sorted(one, reverse=is_down)
            for one in keys
        )


def test_tables_keep_their_bounds():
    tables = drawn(r.tables({"n": int}, min_rows=2, max_rows=5, extremes=False))
    assert {len(one) for one in tables} == {2, 3, 4, 5}
    assert max(one["n"].abs().max() for one in tables) < 2**17


def test_a_table_shrinks():
    def has_tie_and_null(frame):
        return bool(frame["key"].duplicated().any() and frame["n"].isna().any())

    found = smallest(r.tables({"key": str, "n": int | None}), has_tie_and_null)
    assert found["key"].tolist() == ["a", "a"] and set(found["n"].fillna(0)) == {0}
    assert isinstance(found, pd.DataFrame)


def test_graphs_are_varied_and_shuffled():
    graphs = drawn(r.graphs(min_nodes=6))
    densities = {round(nx.density(one) * 4) for one in graphs}
    assert densities == {0, 1, 2, 3, 4} and {*map(len, graphs)} == {6, 7, 8, 9, 10}
    assert len({frozenset(map(frozenset, one.edges)) for one in graphs}) > 70
    assert sum(list(one) != sorted(one) for one in graphs) > 70


@pytest.mark.parametrize("weighted", [True, st.floats(1, 2)])
def test_options_of_graphs(weighted):
    for graph in drawn(
        r.graphs(directed=True, connected=True, weighted=weighted, max_nodes=15), 25
    ):
        assert nx.is_strongly_connected(graph) and not nx.number_of_selfloops(graph)
        assert all(weight >= 1 for *_, weight in graph.edges(data="weight"))


def test_a_graph_shrinks():
    found = smallest(r.graphs(), lambda graph: any(nx.triangles(graph).values()))
    assert sorted(found.edges) == [(0, 1), (0, 2), (1, 2)] and list(found) == [0, 1, 2]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: r.tables(["a"]), "types by name"),
        (lambda: r.tables({"a": complex}), "the column 'a'"),
        (lambda: r.tables({"a": int | str}), "the column 'a'"),
        (lambda: r.tables({"a": int}, kind="spark"), '"polars" or "pyarrow"'),
        (lambda: r.tables({"a": int}, min_rows=5, max_rows=4), "at least 5"),
        (lambda: r.tables({"a": int}, min_rows=5000, max_rows=5000), "at most 1,000 cells"),
        (lambda: r.graphs(max_nodes=10**6), "at most 1,000"),
        (lambda: r.graphs(weighted="yes"), "a strategy of weights"),
        (lambda: r.replace("s", "he", "she"), "lists of two or more words"),
        (lambda: r.scale("x", columns=[]), "names of columns"),
    ],
)
def test_misuse_is_explained(make, words):
    with pytest.raises(morph.UsageError, match=words):
        make()

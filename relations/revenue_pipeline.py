"""One data pipeline in pandas, polars and DuckDB: revenue by region, from orders and shops.

Nobody works out the totals of a generated table. But the order and the storage of rows must not
matter, other units must give the same revenue in those units, and the three must agree.
Each seeded fault is a common slip that gives plausible totals.
"""

import functools

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import morph
from morph import comparators, relations

SHOPS = pa.table({"shop": [0, 1, 2, 3], "region": ["north", "north", "south", None]})


def in_pandas(orders, fault=None):
    frame = orders.to_pandas()
    if fault == "takes repeated orders for duplicates":
        frame = frame.drop_duplicates()
    if fault == "fills a missing amount from the row above":
        frame["amount"] = frame["amount"].ffill()
    joined = frame.merge(SHOPS.to_pandas(), on="shop")
    groups = joined.groupby("region", dropna=fault == "drops the shops without a region")
    return groups.agg(revenue=("amount", "sum"))


def in_polars(orders, fault=None):
    frame = pl.from_arrow(orders, rechunk=False).lazy()
    if fault == "rounds to cents":
        frame = frame.with_columns(pl.col("amount").round(2))
    joined = frame.join(pl.from_arrow(SHOPS).lazy(), on="shop")
    return joined.group_by("region").agg(revenue=pl.col("amount").sum())


def in_duckdb(orders, fault=None):
    if fault == "reads only the first batch" and len(orders):
        orders = pa.Table.from_batches(orders.to_batches()[:1])
    total = "sum(amount)" if fault == "sums nulls to null" else "coalesce(sum(amount), 0)"
    with duckdb.connect() as database:
        database.register("orders", orders)
        database.register("shops", SHOPS)
        query = f"SELECT region, {total} AS revenue FROM orders JOIN shops USING (shop) GROUP BY 1"
        return database.sql(query).pl()


ORDERS = relations.tables(
    {"shop": [0, 1, 2, 3, 4], "amount": float | None}, kind="pyarrow", extremes=False
)
# Groups come in any order. pandas has the region in its index, and that counts as a column.
ANY_ORDER = comparators.unordered(morph.close(rel=1e-9, abs=1e-9))
RELATIONS = {
    "row order": relations.permute("orders", by=ANY_ORDER),
    "storage": relations.layout("orders", by=ANY_ORDER),
    "units": relations.scale("orders", columns=["amount"], max_power=10, by=ANY_ORDER),
    "agreement": relations.matches(in_polars, by=ANY_ORDER),
}


@pytest.mark.parametrize("pipeline", [in_pandas, in_polars, in_duckdb])
def test_the_pipeline(pipeline):
    chosen = [
        one for name, one in RELATIONS.items() if name != "agreement" or pipeline != in_polars
    ]
    morph.Engine(max_examples=15).check(pipeline, chosen, orders=ORDERS).raise_if_failed()


@pytest.mark.parametrize(
    ("pipeline", "fault", "relation"),
    [
        (in_pandas, "takes repeated orders for duplicates", "agreement"),
        (in_pandas, "fills a missing amount from the row above", "row order"),
        (in_pandas, "drops the shops without a region", "agreement"),
        (in_polars, "rounds to cents", "units"),
        (in_duckdb, "reads only the first batch", "storage"),
        (in_duckdb, "sums nulls to null", "agreement"),
    ],
)
def test_a_seeded_fault_is_caught(pipeline, fault, relation):
    faulty = functools.partial(pipeline, fault=fault)
    report = morph.Engine(shrink_calls=0).check(faulty, RELATIONS[relation], orders=ORDERS)
    assert [verdict.status for verdict in report.values()] == ["violated"]

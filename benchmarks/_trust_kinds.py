"""Faults that a tolerance or an excuse could hide, each beside a right twin.

Every case is a kind, a name, a relation, sources, a right function and a wrong one.
"""

import json
from collections import namedtuple
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import strategies as st

import morph
from morph import numerics
from morph import relations as r

MAGNITUDES = [10.0**power for power in range(-30, 31, 10)]


class Case(NamedTuple):
    kind: str
    name: str
    relation: morph.Relation
    sources: dict[str, Any]
    right: Callable[..., Any]
    wrong: Callable[..., Any]


def cases() -> Iterator[Case]:
    for size in MAGNITUDES:
        yield from _at_magnitude(size, np.float64)
        yield from _at_magnitude(size, np.float32)
        yield from _of_small_unit(size)
    yield from _coarser_types()
    yield from _round_trips()
    yield from _partial_looks()


def _at_magnitude(size: float, dtype: Any) -> Iterator[Case]:
    """Faults that show only for inputs near one size, among inputs that are mostly ordinary."""
    factors = st.lists(st.floats(0.1, 10), min_size=2, max_size=5)
    arrays = st.builds(
        lambda xs, scale: (np.array(xs) * scale).astype(dtype), factors, st.sampled_from([1, size])
    )

    def right(xs):
        return (xs[::-1] / len(xs)).sum()

    def near(xs):
        return (xs > size / 20) & (xs < size * 20)

    faults = {
        "capped": lambda xs: right(np.where(near(xs), xs.clip(max=size), xs)),
        "floored": lambda xs: right(np.where(near(xs), xs.clip(min=size), xs)),
        "flushed to zero": lambda xs: right(np.where(near(xs), 0, xs)),
        "a percent off": lambda xs: right(np.where(near(xs), xs * 1.01, xs)),
        "an offset": lambda xs: right(xs) + dtype(size) * bool(near(xs).any()),
    }
    kind, reference = f"size, {dtype.__name__}", r.matches(lambda xs: xs.mean())
    for name, wrong in faults.items():
        yield Case(kind, f"{name} at {size:g}", reference, {"xs": arrays}, right, wrong)

    def first_counts_twice(xs):
        return right(xs) + xs[0] * bool(near(xs).any())

    name = f"order at {size:g}"
    yield Case(kind, name, r.permute("xs"), {"xs": arrays}, right, first_counts_twice)


def _of_small_unit(unit: float) -> Iterator[Case]:
    """Ordinary inputs, and outputs of one size."""
    kind, xs = "units", {"xs": st.lists(st.floats(1, 100), min_size=2, max_size=5)}

    def right(xs):
        return {"mean": sum(xs) / len(xs), "energy": sum(x * unit for x in xs)}

    def wrong(xs):
        return right(xs) | {"energy": sum(x * unit for x in xs[1:])}

    backwards = morph.Relation("backwards", follow=lambda run: run.but(xs=run["xs"][::-1]))
    for relation in (r.permute("xs"), r.matches(lambda xs: right(xs[::-1])), backwards):
        yield Case(kind, f"{relation.name} at {unit:g}", relation, xs, right, wrong)

    def total(n):
        return (unit * np.exp((np.arange(n) + 0.5) / n)).sum()

    settles, name = numerics.converges("n", order=2), f"converges at {unit:g}"
    yield Case(kind, name, settles, {"n": st.just(4)}, lambda n: total(n) / n, total)


def _coarser_types() -> Iterator[Case]:
    sources = {
        "id": (st.integers(2**60, 2**62), lambda x: x + 1, lambda x: float(x) + 1),
        "money": (
            st.decimals(10**7, 10**9, places=2),
            lambda x: x * 2,
            lambda x: float(x) * 2 + 0.01,
        ),
        "float16": (st.floats(1, 99), lambda x: x * 1.07, lambda x: np.float16(x * 1.075)),
        "float32": (st.floats(1, 99), lambda x: x * 1.07, lambda x: np.float32(x * 1.07005)),
    }
    for name, (source, right, wrong) in sources.items():
        relation = r.matches(lambda x, right=right: right(x))
        yield Case("coarser type", name, relation, {"x": source}, right, wrong)


Point = namedtuple("Point", "x y")
LONDON = ZoneInfo("Europe/London")


def _round_trips() -> Iterator[Case]:
    def case(name, items, right, wrong, decode=json.loads):
        relation, sources = r.round_trip("x", decode), {"x": morph.each(items)}
        return Case("round trip", name, relation, sources, right, wrong)

    def dumps(x):
        return json.dumps(x)

    yield case("truth", [{"on": True}], dumps, lambda x: dumps({"on": int(x["on"])}))
    yield case("sign", [[-0.0]], dumps, lambda x: dumps([abs(x[0])]))
    yield case("whole float", [2.0], dumps, lambda x: f"{x:g}")
    yield case("decimal", [Decimal("0.5")], lambda x: repr(x), lambda x: str(x), load_number)
    yield case("fields", [Point(1, 2)], lambda x: dumps(x._asdict()), dumps, load_point)
    late = datetime(2021, 10, 31, 1, 30, fold=1, tzinfo=LONDON)
    yield case(
        "repeated hour",
        [late, late + timedelta(days=1)],
        lambda x: str(x.timestamp()),
        lambda x: str(x.replace(fold=0).timestamp()),
        lambda text: datetime.fromtimestamp(float(text), LONDON),
    )


def load_number(text):
    return Decimal(text.split("'")[1]) if text.startswith("Decimal") else float(text)


def load_point(text):
    data = json.loads(text)
    return Point(**data) if isinstance(data, dict) else tuple(data)


def _partial_looks() -> Iterator[Case]:
    rows = list(range(230))

    def page(limit, offset=0):
        return rows[offset : offset + limit]

    def late_gap(limit, offset=0):
        return page(limit, offset + (offset > 200))

    paging, limits = r.paging("offset", "limit"), {"limit": st.integers(20, 50)}
    yield Case("partial look", "a late page", paging, limits, page, late_gap)

    def halve(xs, divisor=2):
        xs[:] = [x // divisor for x in xs]

    in_place, lists = r.matches(lambda xs: halve(xs)), {"xs": st.lists(st.integers())}
    yield Case("partial look", "in place", in_place, lists, halve, lambda xs: halve(xs, 3))

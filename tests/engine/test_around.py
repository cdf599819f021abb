"""Sources from examples."""

import copy
import dataclasses
import datetime as dt
import re
import sqlite3
from decimal import Decimal
from random import Random
from urllib.parse import urlsplit

import pytest
from hypothesis import find, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

import morph
from morph import relations
from morph._values.varying import Variations

ORDER = {"id": "A-17", "lines": [{"sku": "tea", "price": 3}, {"sku": "jam", "price": 5}]}


def never(test):
    """Return a relation that fails where the test is true of the source `x`."""
    return morph.Relation("never", follow=None, expect=lambda run: not test(run["x"]))


def drawn(examples, count=300, seed=0, subject=lambda x: [x]):
    seen = []
    engine = morph.Engine(seed=seed, max_examples=count)
    engine.check(subject, never(lambda x: seen.append(x)), x=morph.around(examples))
    return seen


def witness(examples, test):
    engine = morph.Engine(seed=0, max_examples=300)
    report = engine.check(lambda x: [x], never(test), x=morph.around(examples))
    return report["never"].witness.runs[0]["x"]


def test_the_examples_come_first_and_are_left_alone():
    examples = [[3, 1], [7], [2, 2, 9]]
    before = copy.deepcopy(examples)
    assert drawn(examples, subject=lambda x: x.append(0) or x)[:3] == before == examples


def test_a_seed_repeats_the_variations():
    examples = [ORDER, {"id": "B", "lines": []}]
    assert drawn(examples, 50, seed=4) == drawn(examples, 50, seed=4) != drawn(examples, 50, seed=5)


def test_lists_reach_the_usual_corners():
    seen = drawn([[3, 5, 8]])
    assert {0, 1} <= set(map(len, seen)) and max(map(len, seen)) > 10
    assert any(len(set(xs)) < len(xs) for xs in seen)
    assert {0, 1, -1} <= {x for xs in seen for x in xs}
    assert {type(x) for xs in seen for x in xs} == {int}


def test_records_and_rows_keep_their_shape():
    for order in drawn([ORDER]):
        assert set(order) == {"id", "lines"}
        assert all(set(line) == {"sku", "price"} for line in order["lines"])
    assert {len(row) for rows in drawn([[[1, 2], [3, 4]]]) for row in rows} == {2}
    assert {len(counts) for counts in drawn([{"a": 1}, {"b": 2, "c": 3}])} >= {0, 1, 2, 3}


def test_parts_are_spliced_between_examples():
    seen = drawn([{"kind": "card", "to": "Oslo"}, {"kind": "cash", "to": "Lima"}], 100)
    assert {"kind": "card", "to": "Lima"} in seen


def test_constants_come_from_the_subject_and_what_it_names():
    limits = {"platinum": 1}

    def fee(x):
        return x["amount"] == 73519 or x["tier"] in limits

    seen = drawn([{"amount": 3, "tier": "gold"}], 600, subject=fee)
    assert any(x["amount"] == 73519 for x in seen) and any(x["tier"] == "platinum" for x in seen)


def test_dates_reach_the_ends_of_months_and_years():
    seen = {(day.month, day.day) for day in drawn([dt.date(2023, 5, 17)])}
    assert {(12, 31), (1, 1), (2, 28), (2, 29)} <= seen


@pytest.mark.parametrize(
    "example",
    [
        *(1.5, True, b"a=1", Decimal("1.50"), 2j, {1, 2}, (1, "a"), None),
        *(dt.timedelta(3), dt.time(1), dt.datetime(2020, 1, 5, tzinfo=dt.UTC)),
    ],
    ids=repr,
)
def test_values_keep_their_type(example):
    seen = drawn([example], 40)
    assert {type(one) for one in seen} == {type(example)}
    assert example is None or any(one != example for one in seen)


@dataclasses.dataclass(frozen=True)
class Order:
    lines: list
    note: str


@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("numpy", "it.array([[1, 2], [3, 4], [5, 6]], 'int8')"),
        ("pandas", "it.DataFrame({'k': ['a', 'b', 'a'], 'v': [1.5, 2.0, 7.0]})"),
        ("polars", "it.DataFrame({'k': ['a', 'b', 'a'], 'v': [1, 2, 7]})"),
        ("networkx", "it.path_graph(3)"),
        ("collections", "it.deque([4, 5, 6])"),
    ],
)
def test_values_of_libraries_vary_and_shrink(module, code):
    example = eval(code, {"it": pytest.importorskip(module)})
    seen = drawn([example], 60)
    assert {type(one) for one in seen} == {type(example)}
    assert {str(getattr(one, "dtype", "")) for one in seen} == {str(getattr(example, "dtype", ""))}
    assert min(map(len, seen)) < 3 < max(map(len, seen))
    assert len(witness([example], len)) == 1


def test_the_fields_of_a_dataclass_vary():
    assert witness([Order([1, 2], "rush")], lambda x: len(x.lines) > 2) == Order([0, 0, 0], "")


def is_url(text):
    parts = urlsplit(text)
    return parts.scheme.isalpha() and parts.hostname and not re.search(r"\s", text)


def is_query(text):
    with sqlite3.connect(":memory:") as database:
        return database.execute("create table t (a, b, c)").execute(text)


@pytest.mark.parametrize(
    ("example", "is_valid"),
    [
        ("https://example.org:8080/a/b.html?x=1&y=two#top", is_url),
        ("1.20.3rc1", re.compile(r"\d+(\.\d+)*(rc\d+)?").fullmatch),
        ("SELECT a, b FROM t WHERE (a > 10 AND c = 'x') OR b < 3 ORDER BY a", is_query),
    ],
)
def test_most_variations_of_text_stay_valid(example, is_valid):
    def passes(text):
        try:
            return bool(is_valid(text))
        except (ValueError, sqlite3.Error, sqlite3.Warning):
            return False

    seen = set(drawn([example]))
    assert len(seen) > 100 and sum(map(passes, seen)) > len(seen) / 2


def test_a_large_example_becomes_a_small_witness():
    rows = [{"id": number, "note": f"row {number} of many"} for number in range(3000)]
    assert witness([rows], lambda x: any(row["id"] >= 1777 for row in x)) == [
        {"id": 1777, "note": ""}
    ]
    assert witness(["lorem ipsum " * 400 + "a%b"], lambda x: "%" in x) == "%"


def test_parameters_are_drawn_again_for_a_smaller_source():
    engine = morph.Engine(seed=0)
    report = engine.check(lambda x: x[:1], relations.permute("x"), x=morph.around([[*range(500)]]))
    assert sorted(report["permute(x)"].witness.runs[0]["x"]) == [0, 1]


def test_it_shrinks_in_plain_hypothesis():
    source = morph.around([[*range(100, 110)]]).filter(bool)
    options = settings(database=None)
    assert find(source, lambda xs: max(xs) > 50, settings=options, random=Random(0)) == [51]


def test_a_failure_is_saved_and_tried_again():
    database, calls = InMemoryExampleDatabase(), []

    def run(**options):
        @settings(database=database, derandomize=False, **options)
        @morph.holds(never(lambda x: len(x) > 6), x=morph.around([[1, 2]]))
        def test(x):
            calls.append(x)
            return x

        with pytest.raises(morph.Violation):
            test()

    run(max_examples=2000)
    calls.clear()
    run(max_examples=1)
    assert len(calls[0]) > 6


def test_simplifying_comes_to_an_end():
    value = {"a": [1.25, -7e30, 10**30], "b": "x(12, 'y')", "c": dt.timedelta(1, 2, 3)}
    variations, random = Variations([value]), Random(0)
    for _ in range(5000):
        if not (options := list(variations.simpler(value))):
            break
        value = random.choice(options)
    assert value == {"a": [], "b": "", "c": dt.timedelta(0)}


@pytest.mark.parametrize("examples", ["text", {"a": 1}, 3, [], st.integers()], ids=repr)
def test_what_is_no_list_of_examples_is_refused(examples):
    with pytest.raises(morph.UsageError, match="around"):
        morph.around(examples)

import asyncio
import contextlib
import re
import sqlite3
import threading

import pytest
from hypothesis import strategies as st

import morph
from morph import relations

ITEMS = list(range(23))


def verdict(subject, relation):
    (found,) = (
        morph.Engine(seed=0, max_examples=20)
        .check(subject, relation, n=st.integers(0, 23))
        .values()
    )
    return found


@pytest.mark.parametrize("default", [10, 100])
def test_pages_join_to_a_first_page_that_is_full_or_not(default):
    def by_offset(n, offset=0, limit=default):
        return ITEMS[:n][offset : offset + limit]

    def by_number(n, page=1, size=default):
        return ITEMS[:n][(page - 1) * size : page * size]

    assert verdict(by_offset, relations.paging("offset", "limit")).ok
    assert verdict(by_number, relations.paging("page", "size", numbered=True)).ok


@pytest.mark.parametrize(
    "page",
    [
        lambda items, offset, limit: items[:limit],
        lambda items, offset, limit: items[offset : offset + limit + 1],
        lambda items, offset, limit: items[offset : offset + limit] or items[-1:],
        lambda items, offset, limit: items[offset:],
        lambda items, offset, limit: [] if limit == 100 else items[offset : offset + limit],
    ],
    ids=["no offset", "one too many", "repeats its last", "no limit", "an empty whole"],
)
def test_faulty_paging_is_violated(page):
    def subject(n, offset=0, limit=100):
        return page(ITEMS[:n], offset, limit)

    assert verdict(subject, relations.paging("offset", "limit")).status == "violated"


def test_a_limit_of_one_shows_an_ignored_offset_and_a_cap_or_a_refusal_is_no_fault():
    def capped(n, offset=0, limit=100):
        if offset >= n > 0:
            raise LookupError
        return ITEMS[:n][offset : offset + min(limit, 10)]

    paging = relations.paging("offset", "limit")
    assert not verdict(lambda n, offset=0, limit=1: ITEMS[:n][:limit], paging).ok
    assert morph.Engine(invalid=LookupError).check(capped, paging, n=st.integers(0, 23)).ok


@pytest.mark.parametrize("options", [{}, {"timeout": 60}], ids=["here", "in a worker"])
@pytest.mark.parametrize("deletes", [True, False])
def test_the_steps_of_undo_share_the_subjects_objects_and_loop(deletes, options):
    rows, loops = [], set()

    async def count(n):
        loops.add(asyncio.get_running_loop())
        return len(rows) + n, len(loops)

    async def create(value):
        loops.add(asyncio.get_running_loop())
        rows.append(threading.Event())
        return rows[-1]

    def delete(row):
        return deletes and rows.remove(row)

    def reset():
        rows.clear()

    engine = morph.Engine(reset=reset, max_examples=3, shrink_calls=0, **options)
    report = engine.check(count, relations.undo(create, delete, [1]), n=st.integers())
    assert report["undo(create, delete)"].status == ("held" if deletes else "violated")


ROWS = list(range(400))


def paged(subject, **options):
    relation = relations.paging("start", "limit", **options)
    engine = morph.Engine(seed=0, max_examples=5, shrink_calls=0)
    return engine.check(subject, relation, limit=st.integers(40, 44))[relation.name]


def test_a_long_list_is_read_to_its_end_in_few_calls():
    calls = []

    def page(limit, start=1):
        calls.append(start)
        return ROWS[(start - 1) * limit : start * limit]

    assert paged(page, numbered=True).ok and len(calls) < 5 * 80
    assert not paged(lambda limit, start=0: ROWS[start + (start > 380) :][:limit]).ok


@pytest.mark.parametrize(
    ("following", "words"),
    [
        (lambda end: end if end < 400 else None, None),
        (lambda end: end + 1 if end < 400 else None, "should join"),
        (lambda end: end - 1 if end < 400 else None, "should join|came again"),
        (lambda end: min(end, 400), "came again"),
        (lambda end: end, "did not end"),
    ],
    ids=["right", "loses", "doubles", "stays", "runs on"],
)
def test_a_cursor_is_followed_to_its_end(following, words):
    def page(limit, start=None):
        start = start or 0
        return {"items": ROWS[start : start + limit], "next": following(start + limit)}

    found = paged(page, view=lambda page: page["items"], cursor=lambda page: page["next"])
    assert found.ok if words is None else re.search(words, found.witness.comparison.explanation)


def test_an_envelope_needs_a_view():
    with pytest.raises(morph.UsageError, match="view="):
        paged(lambda limit, start=0: {"items": []})


@pytest.mark.parametrize("columns", ["id", "count(*)"])
@pytest.mark.parametrize("asks_for_nulls", [True, False])
def test_a_condition_its_negation_and_its_nulls_divide_a_table(columns, asks_for_nulls):
    def select(where):
        with contextlib.closing(sqlite3.connect(":memory:")) as db:
            rows = "SELECT 1 AS id, 5 AS n UNION SELECT 2, NULL UNION SELECT 3, 9"
            found = db.execute(f"SELECT {columns} FROM ({rows}) WHERE {where}").fetchall()
        return found if columns == "id" else found[0][0]

    def parts(p):
        return [p, f"NOT ({p})", f"({p}) IS NULL" if asks_for_nulls else "0"]

    relation = relations.partition("where", parts, whole="1")
    assert morph.check(select, relation, where=morph.each(["n > 6"])).ok == asks_for_nulls


def test_parts_of_nothing_check_nothing():
    relation = relations.partition("kind", ["a", "b"])
    assert verdict(lambda n, kind=None: [], relation).status == "vacuous"


def status_of(subject, relation, **sources):
    [verdict] = morph.Engine(seed=0, shrink_calls=1).check(subject, relation, **sources).values()
    return verdict.status


@pytest.mark.parametrize(("tie", "status"), [(None, "held"), (67, "violated"), (271, "violated")])
def test_a_row_that_is_lost_at_one_tie_is_found_anywhere(tie, status):
    rows = [(number - (number == tie), number) for number in range(300)]

    def page(after=-1, limit=50):
        return [row for row in rows if row[0] > after][:limit]

    paging = relations.paging("after", "limit", cursor=lambda p: p[-1][0] if p else None)
    assert status_of(page, paging, limit=50) == status


def test_a_page_that_is_too_long_is_violated_and_no_page_is_vacuous():
    paging, rows = relations.paging("offset", "limit"), list(range(40))
    assert status_of(lambda offset=0, limit=0: rows[offset:], paging, limit=10) == "violated"
    assert status_of(lambda offset=0, limit=0: [], paging, limit=10) == "vacuous"


@pytest.mark.parametrize("selected", ["*", "sum(x)"])
@pytest.mark.parametrize(("rest", "status"), [("x is null", "held"), ("x < 2", "violated")])
def test_nulls_from_sql_are_divided_as_any_value(selected, rest, status):
    import pandas as pd

    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.executescript("create table t(x); insert into t values (1), (null), (5)")

        def query(where):
            frame = pd.read_sql(f"select {selected} from t where {where}", database)
            return frame if selected == "*" else frame.iloc[0, 0]

        parts = relations.partition("where", ["x > 2", "x <= 2", rest], whole="1")
        assert status_of(query, parts, where="1") == status

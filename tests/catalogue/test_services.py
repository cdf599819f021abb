import asyncio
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

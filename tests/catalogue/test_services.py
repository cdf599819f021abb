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

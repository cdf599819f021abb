"""A follow-up can use the source's output: whatever a search found, a narrower one finds too."""

from hypothesis import strategies as st

import morph

WORDS = st.sampled_from(["heat", "plate", "mesh", "oracle"])
SOURCES = {
    "pages": st.lists(st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=6),
    "query": st.lists(WORDS, min_size=1, max_size=2),
}


def search(pages, query):
    return [number for number, page in enumerate(pages) if set(query) <= set(page)]


def search_that_wants_the_words_in_order(pages, query):
    def has_in_order(page):
        rest = iter(page)
        return all(word in rest for word in dict.fromkeys(query))

    return [number for number, page in enumerate(pages) if has_in_order(page)]


def add_a_word_of_the_best_hit(source):
    best = source["pages"][source.output[0]]
    return source.but(query=[*source["query"], best[0]])


narrowed = morph.Relation(
    "narrowing keeps the best hit",
    when=lambda source: source.output,
    follow=add_a_word_of_the_best_hit,
    expect=lambda source, narrow: source.output[0] in narrow.output,
)


@morph.holds(narrowed, **SOURCES)
def test_search(pages, query):
    return search(pages, query)


def test_a_dependence_on_word_order_is_caught():
    report = morph.check(search_that_wants_the_words_in_order, narrowed, **SOURCES)
    assert report[narrowed.name].status == "violated"

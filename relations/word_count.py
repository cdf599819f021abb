"""A relation of two sources: the counts of two texts add up to those of both together."""

from collections import Counter

from hypothesis import strategies as st

import morph

TEXTS = st.text("ab \n", max_size=8)


def count_words(text):
    return Counter(text.split())


def count_words_but_not_the_last(text):
    return Counter(text.replace("\n", " ").split(" ")[:-1]) - Counter({"": len(text)})


joined = morph.Relation(
    "counts add up",
    sources=2,
    follow=lambda first, second: first.but(text=f"{first['text']} {second['text']}"),
    expect=lambda first, second, both: morph.equal()(first.output + second.output, both.output),
)


@morph.holds(joined, text=TEXTS)
def test_count_words(text):
    return count_words(text)


def test_a_lost_last_word_is_caught():
    witness = morph.check(count_words_but_not_the_last, joined, text=TEXTS)[joined.name].witness
    assert [run["text"] for run in witness.runs] == ["a", "", "a "]

"""However long a value is, a display shows its first difference and the neighbours of that."""

import collections
import dataclasses
import html
import re

import numpy as np
import pandas as pd
import pytest

import morph


@dataclasses.dataclass
class Order:
    items: object


class Plain:
    def __init__(self, items):
        self.items = items


def words(items):
    return " ".join(f"w{item}" for item in items)


SHAPES = {
    "list": list,
    "tuple": tuple,
    "deque": collections.deque,
    "dict": lambda items: dict(enumerate(items)),
    "text": words,
    "lines": lambda items: "\n".join(map(str, items)),
    "array": np.array,
    "grid": lambda items: np.reshape(items, (-1, 100)),
    "records": lambda items: [{"id": item} for item in items],
    "nested": lambda items: {"a": [[[[[[[0, words(items)]]]]]]]},
    "dataclass": Order,
    "plain object": Plain,
    "series": pd.Series,
    "frame": lambda items: pd.DataFrame({"n": items}),
    "wide frame": lambda items: pd.DataFrame([items[20_000:20_100]]),
    "frame with a long cell": lambda items: pd.DataFrame({"n": [words(items)]}),
    "frame in a dict": lambda items: {"rows": pd.DataFrame({"n": items})},
}


def displays(first, second):
    relation = morph.Relation(
        "other", follow=lambda run: run.but(side=1), expect=lambda *runs: False
    )
    engine = morph.Engine(shrink_calls=0)
    report = engine.check(lambda side: (first, second)[side], relation, side=morph.each([0]))
    page = html.unescape(re.sub("</?span[^>]*>", "", report._repr_html_()))
    return repr(report), page


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_first_difference_is_shown_with_its_neighbours(shape):
    items = list(range(100_000, 140_000))
    changed = [*items[:20_050], 777_777, *items[20_051:]]
    for text in displays(shape(items), shape(changed)):
        assert [n for n in (120_049, 120_050, 777_777, 120_051) if str(n) not in text] == []


@pytest.mark.parametrize("shape", [list, words, SHAPES["dict"], set], ids=range(4))
def test_an_extra_last_item_is_shown(shape):
    items = list(range(100_000, 101_000))
    for text in displays(shape(items), shape([*items, 777_777])):
        assert "777777" in text


def test_a_value_that_is_stored_whole_is_also_cut_at_its_difference():
    for text in displays(["x" * 300 + "first"], ["x" * 300 + "second"]):
        assert "xfirst" in re.sub(r"\s", "", text) and "xsecond" in re.sub(r"\s", "", text)

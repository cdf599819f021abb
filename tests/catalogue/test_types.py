"""Follow-ups keep the type of their source."""

from collections import OrderedDict, defaultdict, deque

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from hypothesis import strategies as st
from PIL import Image

import morph
from morph import relations as r

FRAME = pd.DataFrame({"a": [3.0, 1.0, 2.0], "b": [1, 5, 2], "c": ["x", "y", "z"]})
NUMERIC = [
    [3.0, 1.0, 2.0],
    (3.0, 1.0, 2.0),
    deque([3.0, 1.0, 2.0]),
    {"a": 3.0, "b": 1.0, "c": 2.0},
    OrderedDict(a=3.0, b=1.0),
    defaultdict(float, a=3.0, b=1.0),
    np.array([[3, 1], [2, 5]], "float32"),
    np.ma.array([3.0, 1.0, 2.0], mask=[0, 1, 0]),
    scipy.sparse.csc_array([[3.0, 0], [0, 1]]),
    pd.Series([3.0, 1.0, 2.0], index=list("xyz")),
    pd.Series([3.0, None, 2.0], dtype="Float64"),
    FRAME,
]


def follow_up(relation, value):
    """What the subject was given in a follow-up."""
    anything = relation.but(expect=lambda *runs: True)
    report = morph.Engine(max_examples=8).check(lambda x: 1.0, anything, x=st.just(value))
    assert report.ok, report
    return report[relation.name].example.runs[-1]["x"]


@pytest.mark.parametrize("value", [*NUMERIC, "abc", b"abc"], ids=lambda v: type(v).__name__)
@pytest.mark.parametrize("factory", [r.permute, r.reverse, r.subset, r.split, r.batch])
def test_rearranged(factory, value):
    assert type(follow_up(factory("x"), value)) is type(value)


@pytest.mark.parametrize("value", NUMERIC, ids=lambda v: type(v).__name__)
@pytest.mark.parametrize("factory", [r.scale, r.shift, r.negate])
def test_recalculated(factory, value):
    changed = follow_up(factory("x"), value)
    assert type(changed) is type(value)
    assert getattr(changed, "dtype", None) == getattr(value, "dtype", None)
    assert not morph.equal()(changed, value)


def test_shifting_a_sparse_array_moves_its_zeros_too():
    changed = follow_up(r.shift("x"), scipy.sparse.csr_array([[3.0, 0], [0, 1]])).toarray()
    assert (changed - changed[0, 1] == [[3, 0], [0, 1]]).all()


@pytest.mark.parametrize(
    ("value", "item", "length"),
    [
        ("ab", "<i>", 3),
        ({"a": 1}, ("z", 0), 1),
        (np.ones((2, 3), "int8"), 0, 1),
        (pd.Series([1.0, 2.0]), 0.0, 1),
        (FRAME, {"a": 0.0, "b": 0, "c": ""}, 1),
    ],
)
def test_inserted(value, item, length):
    changed = follow_up(r.insert("x", [item]), value)
    assert type(changed) is type(value)
    assert len(changed) - len(value) in (length, 2 * length, 3 * length)
    assert getattr(changed, "dtype", None) == getattr(value, "dtype", None)


def test_a_result_class_with_its_own_constructor_is_compared():
    def fit(ys):
        return scipy.stats.linregress(range(len(ys)), ys)

    def slope(result):
        return result[0]

    relation = r.scale("ys", by=morph.comparators.through(slope))
    assert morph.Engine(max_examples=8).check(fit, relation, ys=st.just([1.0, 4.0, 2.0])).ok


def test_rows_keep_their_labels_and_columns_can_move():
    assert follow_up(r.permute("x"), FRAME).sort_index().equals(FRAME)
    assert list(follow_up(r.reverse("x", axis=1), FRAME)) == ["c", "b", "a"]
    assert follow_up(r.reverse("x", axis=1), [[1, 2], [3, 4]]) == [[2, 1], [4, 3]]


@pytest.mark.parametrize("label", [1, "one"])
def test_new_labels_are_equal_but_not_identical(label):
    first, second = follow_up(r.relabel("x"), [label, label])
    assert first == second != label
    assert first is not second and type(first) is type(label)


@pytest.mark.parametrize(
    ("subject", "value"),
    [
        (lambda x: dict(x.degree), nx.path_graph(4)),
        (lambda x: x.groupby("c")["a"].sum(), FRAME[["a", "c"]]),
        (lambda x: x.value_counts(), pd.Series(list("abb"))),
        (lambda x: max(x, key=x.get), {1: 2, 2: 5, 5: 1}),
        (lambda x: x[::-1], np.array([0, 1, 1], "int8")),
    ],
)
def test_relabelling_reaches_into_outputs(subject, value):
    morph.Engine(max_examples=8).check(subject, r.relabel("x"), x=st.just(value)).raise_if_failed()


@pytest.mark.parametrize("factory", [r.flip, r.rotate, r.brightness, r.noise])
def test_images(factory):
    pixels = np.random.default_rng(0).integers(0, 256, (4, 6, 4), "uint8")
    changed = follow_up(factory("x"), Image.fromarray(pixels))
    assert changed.mode == "RGBA"
    assert sorted(np.asarray(changed)[..., 3].ravel()) == sorted(pixels[..., 3].ravel())
    changed = follow_up(factory("x"), (pixels / 255).astype("float32"))
    assert changed.dtype == "float32" and changed.min() >= 0 and changed.max() <= 1


def test_case_changes_survive_every_way_of_folding():
    relation = r.recase("s")
    text = st.text("aAßẞİıſσςΣǅé")
    assert morph.check(lambda s: (s.lower(), s.upper(), s.casefold()), relation, s=text).ok

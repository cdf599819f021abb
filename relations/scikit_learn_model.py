"""A scikit-learn classifier. Nobody knows its right probabilities, but much must not change them.

The subject trains a model and predicts, so relations can change either side. Each seeded
fault is a common slip in a pipeline, and leaves a model that still looks accurate.
"""

import functools

import numpy as np
import pytest
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

import morph
from morph import relations

FLOWERS, SPECIES = load_iris(return_X_y=True)


def predict(X, y, weights, queries, fault=None):
    """Each query's probabilities, by class."""
    if fault == "drops the last row":
        X, y, weights = X[:-1], y[:-1], weights[:-1]
    if fault == "ignores weights":
        weights = None
    scaler = StandardScaler().fit(queries if fault == "fits the scaler to the queries" else X)
    if fault == "rounds the features":
        X, queries = X.round(6), queries.round(6)
    model = GaussianNB(var_smoothing=0).fit(scaler.transform(X), y, sample_weight=weights)
    if fault == "fits the scaler to the queries":
        model.fit(StandardScaler().fit_transform(X), y, sample_weight=weights)
    classes = dict.fromkeys(y) if fault == "lists classes as they appear" else model.classes_
    rows = model.predict_proba(scaler.transform(queries))
    return [dict(zip(map(int, classes), row, strict=True)) for row in rows]


RELATIONS = {
    "row order": relations.permute("X", "y", "weights"),
    "feature order": relations.permute("X", "queries", axis=1),
    "units": relations.scale("X", "queries", degree=0),
    "class names": relations.relabel("y"),
    "weights": relations.weights("weights", "X", "y"),
    "other queries": relations.batch("queries"),
}


@st.composite
def training_sets(draw):
    """Fifteen flowers of each species, so that no feature is constant within one."""
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    rows = np.concatenate([50 * kind + random.permutation(50)[:15] for kind in range(3)])
    return FLOWERS[rows], SPECIES[rows], random.integers(1, 4, len(rows))


training = st.shared(training_sets())
SOURCES = {
    "X": training.map(lambda parts: parts[0]),
    "y": training.map(lambda parts: parts[1]),
    "weights": training.map(lambda parts: parts[2]),
    "queries": st.lists(st.integers(0, 149), min_size=2, max_size=5).map(lambda at: FLOWERS[at]),
}


@morph.Engine(max_examples=15).holds(*RELATIONS.values(), **SOURCES)
def test_the_model(X, y, weights, queries):
    return predict(X, y, weights, queries)


@pytest.mark.parametrize(
    ("fault", "caught_by"),
    [
        ("drops the last row", "row order"),
        ("rounds the features", "units"),
        ("lists classes as they appear", "class names"),
        ("ignores weights", "weights"),
        ("fits the scaler to the queries", "other queries"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_fault_is_caught(fault, caught_by):
    faulty = functools.partial(predict, fault=fault)
    (verdict,) = (
        morph.Engine(shrink_calls=0).check(faulty, RELATIONS[caught_by], **SOURCES).values()
    )
    assert verdict.status == "violated"
    assert verdict.witness.replay(predict).holds

"""`BayesianRidge` does not treat a weight of k as k copies of a row.

https://github.com/scikit-learn/scikit-learn/pull/30644
"""

import numpy as np
from hypothesis import strategies as st
from sklearn.linear_model import BayesianRidge

from morph import relations

PINS = {
    "bad": ["scikit-learn==1.6.1", "numpy==2.4.6", "scipy==1.17.1"],
    "good": ["scikit-learn==1.7.0", "numpy==2.4.6", "scipy==1.17.1"],
}


def check(engine):
    def predict(rows, weights):
        x, y = np.array(rows, dtype=float).T
        return BayesianRidge().fit(x[:, None], y, sample_weight=weights).predict([[0], [1]])

    rows = st.lists(st.tuples(st.integers(-10, 10), st.integers(-10, 10)), min_size=3)
    weights = lambda rows: st.lists(st.integers(1, 4), min_size=len(rows), max_size=len(rows))  # noqa: E731
    return engine.check(predict, relations.weights("weights", "rows"), rows=rows, weights=weights)

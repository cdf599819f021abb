"""`comparators.cosine` and `comparators.top`."""

import importlib
import itertools

import numpy as np
import pandas as pd
import pytest

import morph
from morph import comparators

ROWS = [[3.0, 2.0, 1.0], [0.0, 1.0, 4.0]]
LONGER = [[6.0, 4.1, 2.0], [0.0, 2.0, 8.0]]
TURNED = [[3.0, 2.0, 1.0], [4.0, 1.0, 0.0]]
FAMILIES = {
    "builtins": lambda _, rows: rows,
    "numpy": lambda numpy, rows: numpy.array(rows, "float16"),
    "pandas": lambda pandas, rows: pandas.DataFrame(rows),
    "polars": lambda polars, rows: polars.DataFrame(rows, orient="row"),
    "polars.series": lambda series, rows: series.Series(rows),
    "scipy.sparse": lambda sparse, rows: sparse.csr_array(rows),
    "xarray": lambda xarray, rows: xarray.DataArray(rows),
    "pint": lambda pint, rows: pint.Quantity(np.array(rows), "m"),
    "pyarrow": lambda arrow, rows: arrow.array(rows),
    "torch": lambda torch, rows: torch.tensor(rows, requires_grad=True).bfloat16(),
    "jax.numpy": lambda jax, rows: jax.array(rows),
}


@pytest.mark.parametrize("library", FAMILIES)
def test_every_family_is_read_row_by_row(library):
    module = importlib.import_module(library)
    rows, longer, turned = (FAMILIES[library](module, data) for data in (ROWS, LONGER, TURNED))
    for compare in comparators.cosine(0.99), comparators.top(1):
        assert compare(rows, longer)
        assert not compare(rows, turned)
        assert "in row [1]" in compare(rows, turned).explanation


def test_the_cosine_at_its_edges():
    alike = comparators.cosine(1)
    assert alike([1e300, 2e300], [1e-300, 2e-300])
    assert alike(np.float32([0.1, 0.7]), np.float32([0.1, 0.7]) * 3)
    assert alike([0, 0], [0, 0])
    assert comparators.cosine(0.6)([1, 0], [3, 4])
    assert comparators.cosine(0.7)([1, 0], [3, 4]).explanation == "the cosine is 0.6, below 0.7"
    assert not comparators.cosine(0.1)([0, 0], [1, 0])


@pytest.mark.parametrize("compare", [comparators.cosine(0.5), comparators.top(1)], ids=repr)
def test_gaps_and_other_shapes_fail_and_other_values_are_refused(compare):
    for gap in [1, np.nan], [1, None], np.ma.array([1, 0], mask=[0, 1]):
        assert not compare(gap, gap)
    assert not compare([1, 0], [[1, 0]])
    for value in 1.0, None, "ab", ["a", "b"], np.array(["a"]), {1, 2}, [[1], [1, 2]]:
        with pytest.raises(TypeError, match=r"(cosine|top)\(\)"):
            compare(value, value)


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_labelled_scores_pair_by_label(kind):
    best, scores = comparators.top(1), kind({"cat": 0.9, "dog": 0.1})
    assert best(scores, kind({"dog": 0.2, "cat": 0.8}))
    found = best(scores, kind({"dog": 0.9, "cat": 0.1}))
    assert found.explanation == "the best 1 differ: {'cat': 0.9} vs {'dog': 0.9}"
    assert not best(scores, kind({"cow": 0.9, "dog": 0.1}))


def test_top_holds_just_if_some_choice_is_best_on_both_sides():
    def choices(scores):
        pairs = itertools.combinations(range(4), 2)
        return {p for p in pairs if sorted(scores[at] for at in p) == sorted(scores)[2:]}

    every = list(itertools.product(range(3), repeat=4))
    for first, second in itertools.product(every[::4], every):
        assert comparators.top(2)(first, second).holds == bool(choices(first) & choices(second))


def test_top_lets_rounding_tie_and_says_when_it_saw_nothing():
    assert comparators.top(1)([0.1 + 0.2, 0.3, 0], [0.3, 0.1 + 0.2, 0])
    assert not comparators.top(1)([1e-30, 2e-30], [2e-30, 1e-30])
    assert comparators.top(2)([1, 2], [2, 1]).remarks
    assert comparators.top(1)([1, 2], [0, 0]).remarks


def test_bad_bounds_are_refused():
    for make, bound in (comparators.cosine, 99), (comparators.cosine, -1), (comparators.top, 0):
        with pytest.raises(morph.UsageError, match="must be"):
            make(bound)


def test_a_column_is_refused_since_its_rows_have_no_direction():
    with pytest.raises(TypeError, match="only signs would be compared"):
        comparators.cosine(0.9)([[1.0], [2.0]], [[5.0], [0.1]])

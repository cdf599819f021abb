import numpy as np
import pytest

import morph
from morph import relations as r


def drawn(strategy, count=100):
    seen = []
    engine = morph.Engine(max_examples=count)
    engine.check(lambda a: seen.append(a) or 0, r.deterministic(), a=strategy)
    return seen[::3]


def test_large_arrays_are_dense():
    arrays = drawn(r.arrays(shape=(64, 64)), 40)
    assert np.median([len(np.unique(one)) for one in arrays]) > 100
    assert all(one.shape == (64, 64) and np.isfinite(one).all() for one in arrays)


@pytest.mark.parametrize("length", [6, 200])
@pytest.mark.parametrize("dtype", ["int8", "uint64", "int64", "float16", "float64"])
def test_both_ends_of_a_dtype_turn_up(dtype, length):
    values = np.concatenate(drawn(r.arrays(dtype, length), 150))
    limits = np.finfo(dtype) if "float" in dtype else np.iinfo(dtype)
    assert values.dtype == dtype
    assert (values.min(), values.max()) == (limits.min, limits.max)


@pytest.mark.parametrize("length", [3, 50])
@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("float32", 0.1, 0.3), ("int16", -7.5, -2), ("float64", 1e30, 2e30), ("bool", 0, 1)],
)
def test_bounds_hold(dtype, low, high, length):
    values = np.concatenate(drawn(r.arrays(dtype, length, min_value=low, max_value=high), 40))
    assert low <= values.min().item() < values.max().item() <= high


@pytest.mark.parametrize("length", [3, 50])
def test_some_arrays_crowd_at_one_end(length):
    assert any(one.min() >= 64 or one.max() < -64 for one in drawn(r.arrays("int8", length), 200))


@pytest.mark.parametrize("shape", [8, (40, 40)])
def test_a_failing_array_shrinks_to_few_elements(shape):
    never = morph.Relation(
        "never", follow=lambda run: run.but(a=-run["a"]), expect=lambda run, _: run.output < 50
    )
    witness = morph.check(lambda a: a.max(), never, a=r.arrays("int16", shape))["never"].witness
    assert np.count_nonzero(witness.runs[0]["a"]) <= 4

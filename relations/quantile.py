"""A quantile of small integers must equal that of the same numbers as floats.

numpy 2.4 fails this: it subtracts two neighbours in int8, and the difference wraps round.
"""

import numpy as np
from hypothesis import strategies as st

import morph

SOURCES = {
    "a": st.lists(st.integers(-128, 127), min_size=1, max_size=10).map(np.int8),
    "q": st.sampled_from([0.5, 0.25, 0.75]) | st.floats(0, 1),
}

as_floats = morph.Relation(
    "int8 against float64",
    follow=lambda source: source.but(a=source["a"].astype(np.float64)),
)


def quantile(a, q, wide=np.float64):
    ordered = np.sort(a).astype(wide or a.dtype)
    below, fraction = divmod(q * (len(a) - 1), 1)
    low = ordered[int(below)]
    step = np.diff(ordered, append=ordered[-1:])[int(below)]
    return float(low) + float(step) * fraction


def quantile_in_the_input_type(a, q):
    return quantile(a, q, wide=None)


@morph.holds(as_floats, **SOURCES)
def test_quantile(a, q):
    return quantile(a, q)


def test_wrapping_round_is_caught():
    report = morph.Engine(max_examples=500).check(quantile_in_the_input_type, as_floats, **SOURCES)
    source, follow_up = report[as_floats.name].witness.runs
    assert len(source["a"]) == 2
    assert morph.close()(follow_up.output, np.quantile(follow_up["a"], follow_up["q"]))

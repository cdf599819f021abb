"""A small torch model that scores sets of points, as in Deep Sets.

Its weights are random, so no output is known. By its design, the order of a set's points, the
set's position and the other sets in the batch must not matter. Each seeded fault leaves a model
that runs and gives outputs of the right shape.
"""

import functools

import pytest
import torch
from hypothesis import strategies as st
from torch import nn

import morph
from morph import relations

with torch.random.fork_rng():
    torch.manual_seed(0)
    EMBED = nn.Sequential(nn.Linear(3, 16), nn.Tanh())
    SCORE = nn.Linear(16, 2)


def score(points, fault=None):
    """Two scores for each set in a batch of the shape (sets, points, 3)."""
    if fault == "reads memory in storage order":
        points = points.as_strided(points.shape, torch.empty(points.shape).stride())
    centre = points.mean(dim=(0, 1) if fault == "centres on the whole batch" else 1, keepdim=True)
    features = EMBED(points if fault == "does not centre" else points - centre)
    features = nn.functional.dropout(features, training=fault == "leaves dropout on")
    if fault == "drops the last point":
        features = features[:, :-1]
    return SCORE(features.mean(dim=1))


SHAPE = (st.integers(2, 4), st.integers(2, 6), 3)
POINTS = relations.arrays("float32", SHAPE, min_value=-2, max_value=2).map(torch.from_numpy)
RELATIONS = {
    "point order": relations.permute("points", axis=1),
    "position": relations.shift("points", max_power=2),
    "other sets": relations.batch("points"),
    "storage": relations.layout("points"),
    "repeats": relations.deterministic(),
}


@morph.Engine(max_examples=30).holds(*RELATIONS.values(), points=POINTS)
def test_the_model(points):
    return score(points)


@pytest.mark.parametrize(
    ("fault", "relation"),
    [
        ("drops the last point", "point order"),
        ("does not centre", "position"),
        ("centres on the whole batch", "other sets"),
        ("reads memory in storage order", "storage"),
        ("leaves dropout on", "repeats"),
    ],
)
def test_a_seeded_fault_is_caught(fault, relation):
    faulty = functools.partial(score, fault=fault)
    report = morph.Engine(shrink_calls=0).check(faulty, RELATIONS[relation], points=POINTS)
    assert [verdict.status for verdict in report.values()] == ["violated"]

"""Randomised subjects, whose single outputs say nothing, and a model that may err at times."""

import random

import numpy as np
from hypothesis import strategies as st

import morph
from morph import relations, stochastic

engine = morph.Engine(max_examples=6, shrink_calls=200)


def shuffled(items, seed=0):
    generator, items = random.Random(seed), list(items)
    for at in range(len(items) - 1, 0, -1):
        other = generator.randint(0, at)
        items[at], items[other] = items[other], items[at]
    return items


def cycled(items, seed=0):
    """The fault: no item may stay where it is, so only cyclic permutations come up."""
    generator, items = random.Random(seed), list(items)
    for at in range(len(items) - 1, 0, -1):
        other = generator.randrange(at)
        items[at], items[other] = items[other], items[at]
    return items


forgets_the_order = stochastic.in_distribution(relations.permute("items"))
decks = st.lists(st.integers(0, 9), min_size=3, max_size=5, unique=True)


@engine.holds(forgets_the_order, items=decks)
def test_shuffle(items, seed=0):
    return shuffled(items, seed)


def test_a_cyclic_shuffle_is_caught():
    (verdict,) = engine.check(cycled, forgets_the_order, items=decks).values()
    assert verdict.status == "violated"
    assert verdict.witness.replay(shuffled).holds


def waiting_times(rate, count=100, seed=0):
    return np.random.default_rng(seed).exponential(1 / rate, count)


def confused_waiting_times(rate, count=100, seed=0):
    """The fault: numpy takes the mean, not the rate."""
    return np.random.default_rng(seed).exponential(rate, count)


faster = stochastic.in_distribution(
    morph.Relation(
        "twice the rate, half the wait, in a sample of any size",
        follow=lambda source: source.but(rate=2 * source["rate"], count=60),
        expect=lambda source, twice: morph.close()(source.output / 2, twice.output),
    ),
    sample=True,
)
rates = st.floats(0.1, 10)


def test_waiting_times():
    engine.check(waiting_times, faster, rate=rates).raise_if_failed()
    (verdict,) = engine.check(confused_waiting_times, faster, rate=rates).values()
    assert verdict.status == "violated"


POINTS = np.random.default_rng(0).normal(size=(500, 2))

steady = stochastic.tolerate(
    morph.Relation(
        "a nudge keeps the label", follow=lambda run: run.but(point=run["point"] + 0.01)
    ),
    rate=0.02,
)


def side(point):
    return int(point.sum() > 0)


def overfitted_side(point):
    return int(point.sum() + np.sin(80 * point[0]) > 0)


def test_few_labels_flip():
    (verdict,) = morph.check(side, steady, point=morph.each(POINTS)).values()
    assert verdict.ok
    assert 0 < verdict.summary.rate < 0.02
    (verdict,) = morph.check(overfitted_side, steady, point=morph.each(POINTS)).values()
    assert verdict.status == "violated"
    assert verdict.summary.interval[0] > 0.02

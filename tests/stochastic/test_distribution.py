import itertools
import random

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

import morph
from morph import comparators, relations, stochastic
from morph.stochastic import _evidence, in_distribution

FLIP = morph.Relation("flip", follow=lambda source: source.but(side=1))


def verdict(draw, relation=FLIP, run=0, **options):
    """`draw(rng, side)` on two sides that share no random numbers."""

    def subject(side, seed=0):
        return draw(np.random.default_rng([seed, side]), side)

    engine = morph.Engine(seed=run, shrink_calls=0)
    return engine.check(subject, in_distribution(relation, **options), side=morph.each([0]))["flip"]


def correlated(rng, rho):
    x, y = rng.normal(size=2)
    return np.array([x, rho * x + (1 - rho**2) ** 0.5 * y])


# Each takes how far to depart from the first side.
FAMILIES = {
    "mean": lambda rng, d: rng.normal(0.8 * d),
    "spread": lambda rng, d: rng.normal(0, 1 + 1.5 * d),
    "count": lambda rng, d: int(rng.poisson(3 + 1.5 * d)),
    "parity": lambda rng, d: int(rng.integers(8)) // (1 + d) * (1 + d),
    "category": lambda rng, d: "abc"[rng.integers(3 - d)],
    "truth": lambda rng, d: rng.random() < 0.3 + 0.3 * d,
    "nan": lambda rng, d: np.nan if rng.random() < 0.2 * d else rng.random(),
    "correlation": lambda rng, d: correlated(rng, 0.85 * d),
    "record": lambda rng, d: {"name": "x", "at": (rng.random(), rng.random() + 0.3 * d)},
    "length": lambda rng, d: [0.5] * int(rng.integers(3 + 2 * d)),
    "set": lambda rng, d: set(rng.integers(5 - d, size=3).tolist()),
    "wide": lambda rng, d: rng.normal(size=40) + d * (np.arange(40) == 17),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_difference_is_caught_and_its_absence_passes(name):
    family = FAMILIES[name]
    assert verdict(lambda rng, side: family(rng, 0)).status == "held"
    assert verdict(family).status == "violated"


def test_whole_samples_may_be_sorted_and_of_other_sizes():
    def sample(bias):
        return lambda rng, side: np.sort(rng.normal(bias * side, size=100 + 200 * side))

    assert verdict(sample(0), sample=True).status == "held"
    assert verdict(sample(0.6), sample=True).status == "violated"


def test_dependent_draws_within_a_sample_raise_no_alarm():
    def chain(rng, side):
        return rng.normal() + 0.01 * rng.normal(size=60)

    assert all(verdict(chain, run=seed, sample=True).status == "held" for seed in range(3))


@pytest.mark.parametrize("kind", [float, np.float32])
def test_rounding_does_not_split_a_frequent_value(kind):
    def coin(rng, side):
        value = kind(rng.choice([0.3, 0.7]))
        return kind(np.nextafter(value, kind(1))) if side else value

    assert verdict(coin).status == "held"


def test_a_tolerance_and_a_direction_carry_over():
    def moved(rng, side):
        return rng.normal(side)

    def status(by):
        return verdict(moved, FLIP.but(expect=morph.same(by))).status

    assert status(comparators.ascending()) == status(morph.close(abs=1.1)) == "held"
    assert status(comparators.descending()) == status(morph.close(abs=0.1)) == "violated"


@pytest.mark.parametrize("value", [7, random.Random(7), np.random.default_rng(7)])
def test_a_seed_argument_is_varied(value):
    seen = set()

    def subject(side, entropy):
        generator = random.Random(entropy) if isinstance(entropy, int) else entropy
        seen.add(draw := generator.random())
        return 1 - draw if side else draw

    relation = in_distribution(FLIP, seed="entropy" if isinstance(value, int) else None, draws=50)
    assert morph.check(subject, relation, side=morph.each([0]), entropy=morph.each([value]))
    assert len(seen) >= 50


def test_catalogue_relations_compose_and_use_the_global_generator():
    relation = in_distribution(relations.scale("sigma", degree=1), draws=100)
    engine = morph.Engine(seed=0, max_examples=8, shrink_calls=0)
    sigmas = st.floats(0.5, 2)
    assert engine.check(lambda sigma: random.gauss(0, sigma), relation, sigma=sigmas)
    (found,) = engine.check(
        lambda sigma: random.gauss(0, sigma**2), relation, sigma=sigmas
    ).values()
    assert found.status == "violated"


def test_all_tests_of_a_check_share_one_budget(monkeypatch):
    levels, real = [], _evidence.confirmed

    def spy(samples, place, suspect, level):
        levels.append(level)
        return real(samples, place, suspect, level)

    monkeypatch.setattr(_evidence, "confirmed", spy)
    both = in_distribution([FLIP, FLIP.but(name="other")], draws=40, budget=0.01)
    morph.Engine(seed=0, shrink_calls=100).check(
        lambda side, x: random.gauss(5 * side * (x > 20), 1),
        both,
        side=st.just(0),
        x=st.integers(0, 99),
    )
    assert len(levels) > 4  # shrinking made some
    assert sum(levels) < 0.01


def test_a_saved_failure_is_tried_on_fresh_samples():
    seeds, database = [], InMemoryExampleDatabase()

    @settings(database=database, derandomize=False, phases=[Phase.reuse, Phase.generate])
    @morph.holds(in_distribution(FLIP, draws=30), side=st.just(0), x=st.integers())
    def test(side, x, seed=0):
        seeds[-1].add(seed)
        return side

    for _ in range(2):
        seeds.append(set())
        with pytest.raises(morph.Violation):
            test()
    assert database.data
    assert len(seeds[0] & seeds[1]) < 5


def test_a_fluke_in_the_first_sample_is_not_confirmed():
    calls = itertools.count()
    assert verdict(lambda rng, side: rng.normal(9 * side * (next(calls) < 402))).status == "held"


def test_nothing_to_compare_is_no_pass():
    assert verdict(lambda rng, side: None).status == "vacuous"
    unchanged = FLIP.but(follow=lambda source: source.but())
    assert verdict(lambda rng, side: rng.random(), unchanged).status == "vacuous"
    with pytest.raises(morph.UsageError, match="calls no comparator"):
        verdict(lambda rng, side: 1, FLIP.but(expect=lambda a, b: a.output == b.output))


@pytest.mark.parametrize(
    "options", [{"draws": 3}, {"budget": 5}, {"seed": 1}, {"seed": "lost"}, {"sample": True}]
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(morph.UsageError, match=next(iter(options))):
        verdict(lambda rng, side: rng.random(), **options)


def test_a_rate_may_be_tolerated_too():
    relation = stochastic.tolerate(in_distribution(FLIP, draws=40), rate=0.3)
    report = morph.check(
        lambda side, x: random.gauss(9 * side * (x == 0), 1),
        relation,
        side=morph.each([0]),
        x=morph.each(range(5)),
    )
    assert report.ok
    assert report["flip"].summary.rate == 0.2


def test_a_reference_need_not_take_a_seed():
    def against(sigma):
        def reference(side):
            return random.gauss(0, sigma)

        return FLIP.but(follow=lambda source: morph.Case(source.inputs, subject=reference))

    statuses = [verdict(lambda rng, side: rng.normal(), against(s)).status for s in (1, 3)]
    assert statuses == ["held", "violated"]


def test_a_witness_shows_one_follow_up_also_once_saved(tmp_path):
    engine = morph.Engine(seed=0, shrink_calls=0)
    report = engine.check(
        lambda side: random.gauss(3 * side, 1), in_distribution(FLIP), side=morph.each([0])
    )
    report.save(tmp_path / "report.json")
    for shown in (report, morph.Report.load(tmp_path / "report.json")):
        labels = [line for line in repr(shown).splitlines() if line.startswith("  follow-up")]
        assert labels == ["  follow-up 1"]

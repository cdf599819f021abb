"""False alarms and power of `stochastic.in_distribution`, over many seeded runs.

The sampler's stream depends on its mean, so source and follow-up share no random numbers.
That is the hard case: with shared ones, a correct sampler could raise no alarm at all.
"""

import random

import _harness
from hypothesis import Phase, settings
from hypothesis import strategies as st
from scipy import stats

import morph
from morph import stochastic

BUDGET = 0.001
SHIFT = morph.Relation(
    "shift",
    follow=lambda source: source.but(mean=source["mean"] + 100),
    expect=lambda source, moved: morph.close()(source.output + 100, moved.output),
)


def sampler(bias):
    def normal(mean, seed=0):
        return random.Random(seed * 1000 + mean).gauss(mean + bias * (mean >= 100), 1)

    return normal


def alarms(bias, seeds, examples, budget=BUDGET):
    relation = stochastic.in_distribution(SHIFT, budget=budget)
    found = 0
    for seed in seeds:
        engine = morph.Engine(seed=seed, max_examples=examples)
        status = engine.check(sampler(bias), relation, mean=st.integers(0, 99))["shift"].status
        assert status in ("held", "violated"), status
        found += status == "violated"
    return found


def main():
    flags = _harness.parser(__doc__)
    flags.add_argument("--examples", type=int, default=3, help="sources in each correct run")
    options = flags.parse_args()
    settings.register_profile("benchmark", phases=[Phase.generate])  # only the verdict counts
    settings.load_profile("benchmark")
    runs = 60 if options.quick else 1000
    seeds = range(options.seed * runs, (options.seed + 1) * runs)
    few = seeds[: max(runs // 5, 30)]
    false = alarms(0, seeds, options.examples)
    caught, slight = alarms(0.5, few, 100), alarms(0.5, few, 1)
    loose = alarms(0, few, options.examples, budget=0.2)
    _harness.table(
        ["sampler", "budget", "sources", "runs", "alarms"],
        [
            ["correct", BUDGET, options.examples, runs, false],
            ["correct", 0.2, options.examples, len(few), loose],
            ["shifted by 0.5 sd", BUDGET, 100, len(few), caught],
            ["shifted by 0.5 sd", BUDGET, 1, len(few), slight],
        ],
    )
    _harness.figures(
        {
            "runs": runs,
            "budget": BUDGET,
            "false_alarms": false,
            "consistent": bool(stats.binomtest(false, runs, BUDGET, "greater").pvalue > 0.05),
            "false_alarm_rate_at_20_percent": loose / len(few),
            "detected": caught / len(few),
            "detected_with_one_source": slight / len(few),
        }
    )


if __name__ == "__main__":
    main()

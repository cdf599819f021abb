"""Chan & Tse's two supermarket relations, and premature checkpoints in an asyncio worker."""

import random

import _harness
from hypothesis import Phase, settings

import morph
from morph import events, scripts
from relations import retry_worker, supermarket

RELATIONS = [supermarket.MR_SuperMkt1, supermarket.MR_SuperMkt2]


def verdicts(factory, seeds):
    system = supermarket.system(factory)
    return [morph.Engine(seed=s).check(system, RELATIONS, **supermarket.SOURCES) for s in seeds]


def premature(seeds):
    """Runs that were observed while a delivered order was unpaid, or one was still queued."""
    system = events.asyncio(
        retry_worker.Payments,
        operations={"deliver": []},
        view=lambda payments: (payments.paid, payments.inbox.qsize()),
    )
    count = 0
    for seed in seeds:
        orders = random.Random(seed).choices(range(1, 9), k=1 + seed % 6)
        outcome = system([scripts.step("deliver", order) for order in orders], seed)
        count += outcome.state != (set(orders), 0)
    return count


def main():
    options = _harness.parser(__doc__).parse_args()
    settings.register_profile("benchmark", phases=[Phase.generate, Phase.target])  # no shrinking
    settings.load_profile("benchmark")
    count, runs = (2, 200) if options.quick else (20, 1000)
    seeds = range(options.seed * count, (options.seed + 1) * count)
    correct = verdicts(supermarket.Supermarket, seeds)
    faulty = verdicts(supermarket.FaultySupermarket, seeds)
    rows = [
        [
            name,
            sum(not report[name].ok for report in correct),
            sum(report[name].status == "violated" for report in faulty),
            max(report[name].trials for report in faulty),
        ]
        for name in (relation.name for relation in RELATIONS)
    ]
    _harness.table(["relation", "false alarms", f"caught of {count}", "most trials"], rows)
    _harness.figures(
        {
            "seeds": count,
            "false_alarms": sum(row[1] for row in rows),
            "detected": sum(row[2] for row in rows) / (count * len(rows)),
            "worker_runs": runs,
            "premature_checkpoints": premature(
                range(options.seed * runs, (options.seed + 1) * runs)
            ),
        }
    )


if __name__ == "__main__":
    main()

"""Compare a timed search with plain Hypothesis, and judge conditions and suspects.

Faults are seeded with `morph.study`, and only those that 100 plain sources miss are used.
"""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Callable
from operator import eq, ge, gt, le, lt
from typing import Any

import _search_subjects as subjects
import hypothesis
from _harness import faulty_versions, figures, parser, table
from hypothesis import strategies as st

import morph
from morph import relations
from morph._values.features import features_of

Function = Callable[..., Any]
ints = st.integers
SIGNS = {">": gt, ">=": ge, "<": lt, "<=": le, "==": eq}

SOURCES: dict[str, dict[str, Any]] = {
    "postage": {"weight": ints(0, 40_000), "zone": ints(1, 999), "value": ints(0, 100_000)},
    "day_count": {"year": ints(1, 9999), "month": ints(1, 12), "day": ints(1, 31)},
    "triangle": {"a": ints(1, 5000), "b": ints(1, 5000), "c": ints(1, 5000)},
    "decode": {"codes": st.lists(ints(0, 255))},
    "command": {"text": st.text()},
    "batches": {"sizes": st.lists(ints(0, 99))},
    "interest": {"balance": st.floats(0, 1e6), "rate": st.floats(0, 0.2), "years": ints(1, 40)},
    "runs": {"xs": st.lists(ints(0, 1000))},
    "status": {"code": ints(100, 999), "retries": ints(0, 1000), "backoff": ints(0, 1000)},
    "account": {
        "record": st.fixed_dictionaries(
            {"kind": st.text(max_size=8), "age": ints(0, 120), "savings": ints(0, 10**6)}
        )
    },
}


class _Stop(BaseException):
    pass


def run_plain(sources: dict[str, Any], seed: int, examples: int, body: Function) -> None:
    """Call `body` on what plain Hypothesis generates, until it returns true."""

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=examples,
        deadline=None,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.fixed_dictionaries(sources))
    def test(inputs: dict[str, Any]) -> None:
        if body(inputs):
            raise _Stop

    try:
        test()
    except _Stop:
        return


def fails(faulty: Function, right: Function, inputs: dict[str, Any]) -> bool:
    try:
        return not morph.close()(faulty(**inputs), right(**inputs))
    except Exception:
        return True


def plain_finds(
    faulty: Function, right: Function, seed: int, examples: int, seconds: float
) -> bool:
    deadline, outcomes = time.monotonic() + seconds, []

    def body(inputs: dict[str, Any]) -> bool:
        outcomes.append(fails(faulty, right, inputs))
        return outcomes[-1] or time.monotonic() > deadline

    run_plain(SOURCES[right.__name__], seed, examples, body)
    return any(outcomes)


def is_true(condition: str, inputs: dict[str, Any]) -> bool:
    """Read a condition as its reader would."""
    features = features_of(inputs)
    for term in condition.split(" and "):
        if bound := re.fullmatch(r"(.+) ([<>=]=?) (-?[\d.e+-]+)", term):
            value = features.get(bound[1])
            if value is None or not SIGNS[bound[2]](value, float(bound[3])):
                return False
        elif term not in features:
            return False
    return True


def accuracy(condition: str, faulty: Function, right: Function, witness: Any, seed: int) -> float:
    """Return how often a condition is right: half on fresh sources, half beside the witness."""
    sources, agreed = SOURCES[right.__name__], []

    def body(inputs: dict[str, Any]) -> None:
        name = list(inputs)[len(agreed) // 2 % len(inputs)]
        for one in (inputs, {**witness, name: inputs[name]}):
            agreed.append(is_true(condition, one) == fails(faulty, right, one))

    run_plain(sources, seed + 1000, 50, body)
    return sum(agreed) / len(agreed)


def main() -> None:
    flags = parser(__doc__).parse_args()
    seconds, most = (0.5, 2) if flags.quick else (1.0, 12)
    rows, total, accuracies = [], Counter[str](), []
    columns = ["faults", "hypothesis", "morph", "suspected", "conditions"]
    for name, sources in SOURCES.items():
        right, counts = getattr(subjects, name), Counter[str]()
        for line, _, faulty in faulty_versions(right, flags.seed):
            if counts["faults"] == most or plain_finds(faulty, right, flags.seed, 100, 60):
                continue
            counts["faults"] += 1
            counts["hypothesis"] += plain_finds(faulty, right, flags.seed, 10**9, seconds)
            engine = morph.Engine(seed=flags.seed, seconds=seconds)
            (verdict,) = engine.check(faulty, relations.matches(right), **sources).values()
            counts["morph"] += verdict.witness is not None
            counts["suspected"] += line in [at for _, at in verdict.suspects[:3]]
            if verdict.condition and verdict.witness is not None:
                counts["conditions"] += 1
                witness = verdict.witness.runs[0].inputs
                accuracies.append(accuracy(verdict.condition, faulty, right, witness, flags.seed))
        rows.append([name, *(counts[column] for column in columns)])
        total += counts
    heads = ["faults", "Hypothesis finds", "morph finds", "in three suspects", "with a condition"]
    table(["subject", *heads], rows)
    right_share = round(sum(accuracies) / max(len(accuracies), 1), 3)
    figures({**{one: total[one] for one in columns}, "condition_accuracy": right_share})


if __name__ == "__main__":
    main()

"""Each relation passes a correct subject and catches a faulty one."""

import itertools
import json
import math
import statistics
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import strategies as st

import morph
from morph import relations as r
from morph.comparators import ascending

CALLS = itertools.count()
ints = st.lists(st.integers(-100, 100), min_size=1)
floats = st.lists(st.floats(-1e6, 1e6), min_size=1)
number = st.integers(-100, 100)
words = st.text("abAB é", min_size=1)
image = r.arrays("uint8", (5, 6))
grey = r.arrays("uint8", (6, 6), min_value=60, max_value=200)


def as_long_as_xs(elements):
    return lambda xs: st.lists(elements, min_size=len(xs), max_size=len(xs))


def one_pass_variance(xs):
    return sum(float(x) ** 2 for x in xs) / len(xs) - (sum(xs) / len(xs)) ** 2


def degrees(edges, is_loop):
    return Counter(node for u, v in edges if not is_loop(u, v) for node in (u, v))


def chunked_sum(xs, size, end):
    return sum(sum(xs[at : at + size]) for at in range(0, end, size))


# relation, correct subject, faulty subject, sources
CASES = [
    (r.permute("xs"), lambda xs: sum(xs), lambda xs: sum(xs[1:]), {"xs": floats}),
    (
        r.permute("xs", "ys"),
        lambda xs, ys: np.dot(xs, ys),
        lambda xs, ys: np.dot(sorted(xs), ys),
        {"xs": floats, "ys": as_long_as_xs(st.floats(-1e6, 1e6))},
    ),
    (
        r.permute("xs", output="alike"),
        lambda xs: [x - statistics.fmean(xs) for x in xs],
        lambda xs: [x - xs[0] for x in xs],
        {"xs": floats},
    ),
    (
        r.permute("a", axis=1),
        lambda a: a.max(axis=1),
        lambda a: a[:, 1:].max(axis=1),
        {"a": image},
    ),
    (
        r.reverse("s", output="alike"),
        lambda s: s.strip(),
        lambda s: s.lstrip(),
        {"s": st.text("a ")},
    ),
    (r.swap("a", "b"), lambda a, b: abs(a - b), lambda a, b: a - b, {"a": number, "b": number}),
    (
        r.swap("a", "b", "c", output=lambda t: (t[1], t[2], t[0])),
        lambda a, b, c: (a - b, b - c, c - a),
        lambda a, b, c: (a - b, b - c, a - c),
        {"a": number, "b": number, "c": number},
    ),
    (r.scale("xs"), lambda xs: np.std(xs), lambda xs: np.sqrt(np.var(xs) + 1e-24), {"xs": ints}),
    (
        r.scale("xs", degree=0),
        lambda xs: len(set(xs)),
        lambda xs: len({round(x, 9) for x in xs}),
        {"xs": st.lists(number.map(float))},
    ),
    (r.scale("xs", degree=2), lambda xs: np.var(xs), lambda xs: np.std(xs), {"xs": floats}),
    (r.shift("xs"), lambda xs: np.var(xs), one_pass_variance, {"xs": ints}),
    (r.shift("xs", output="alike"), lambda xs: max(xs), lambda xs: max(0, *xs), {"xs": floats}),
    (
        r.negate("xs", output="alike"),
        lambda xs: statistics.median(xs),
        lambda xs: statistics.median_high(xs),
        {"xs": ints},
    ),
    (
        r.additive("x"),
        lambda x, k: k * x,
        lambda x, k: k * x + 1e-3,
        {"x": st.floats(-1e6, 1e6), "k": number},
    ),
    (r.monotone("xs"), lambda xs: np.mean(xs), lambda xs: np.ptp(xs), {"xs": floats}),
    (
        r.monotone("x", decreasing=True),
        lambda x: math.exp(-x),
        lambda x: math.exp(-abs(x)),
        {"x": st.floats(-5, 5)},
    ),
    (
        r.relabel("edges"),
        lambda edges: degrees(edges, lambda u, v: u == v),
        lambda edges: degrees(edges, lambda u, v: u is v),
        {"edges": st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)))},
    ),
    (
        r.insert("xs", [math.nan]),
        lambda xs: np.nanmean(xs),
        lambda xs: np.nansum(xs) / len(xs),
        {"xs": floats},
    ),
    (r.subset("xs"), lambda xs: set(xs), lambda xs: set(xs[:2]), {"xs": ints}),
    (r.subset("xs", by=ascending()), lambda xs: min(xs), lambda xs: xs[0], {"xs": ints}),
    (r.split("xs"), lambda xs: sum(xs), lambda xs: sum(xs[:3]), {"xs": floats}),
    (r.split("xs", merge=max), lambda xs: max(xs), lambda xs: xs[-1], {"xs": ints}),
    (r.batch("a"), lambda a: a / 255, lambda a: a / max(a.max(), 1), {"a": image}),
    (r.repeat("xs"), lambda xs: np.var(xs), lambda xs: np.var(xs) * len(xs), {"xs": floats}),
    (
        r.weights("w", "xs"),
        lambda xs, w: np.average(xs, weights=w),
        lambda xs, w: np.dot(xs, w) / len(xs),
        {"xs": floats, "w": as_long_as_xs(st.integers(1, 4))},
    ),
    (
        r.idempotent("s"),
        lambda s: " ".join(s.split()),
        lambda s: s.replace("  ", " "),
        {"s": st.text("a ", min_size=5)},
    ),
    (r.involution("xs"), lambda xs: xs[::-1], lambda xs: xs[:0:-1], {"xs": ints}),
    (
        r.round_trip("x", json.loads),
        lambda x: json.dumps(x),
        lambda x: f"{x:.15e}",
        {"x": number.map(lambda n: n / 7)},
    ),
    (
        r.round_trip("x", math.log),
        lambda x: math.exp(x),
        lambda x: 2.718**x,
        {"x": st.floats(-9, 9)},
    ),
    (r.matches(math.fsum), lambda xs: sum(xs), lambda xs: sum(set(xs)), {"xs": floats}),
    (
        r.deterministic(),
        lambda x: x,
        lambda x: next(CALLS),
        {"x": number},
    ),
    (
        r.vary("size", st.integers(1, 5)),
        lambda xs, size=1: chunked_sum(xs, size, len(xs)),
        lambda xs, size=1: chunked_sum(xs, size, len(xs) - size + 1),
        {"xs": floats},
    ),
    (
        r.dtype("a"),
        lambda a: a.mean(),
        lambda a: (a.min() + a.max()) / 2,
        {"a": r.arrays(["int8", "uint16"])},
    ),
    (
        r.dtype("a", to="int8"),
        lambda a: a.sum(),
        lambda a: a.dot(a),
        {"a": r.arrays("int64", min_value=-99, max_value=99)},
    ),
    (r.layout("a"), lambda a: a.ravel(), lambda a: a.ravel("K"), {"a": image}),
    (
        r.convert("xs", tuple, np.array),
        lambda xs: [x * 2 for x in xs],
        lambda xs: list(xs * 2),
        {"xs": ints},
    ),
    (r.flip("a"), lambda a: a.mean(), lambda a: a[:, 1:].mean(), {"a": image}),
    (r.flip("a", vertical=True, output="alike"), lambda a: ~a, lambda a: a.cumsum(0), {"a": image}),
    (r.rotate("a"), lambda a: a.max(), lambda a: a[0].max(), {"a": image}),
    (
        r.brightness("a"),
        lambda a: a[0, 0] > 20,
        lambda a: int(a.mean()) // 8,
        {"a": grey},
    ),
    (r.noise("a"), lambda a: a.mean() > 20, lambda a: a.argmax(), {"a": grey}),
    (r.recase("s"), lambda s: s.lower().count("a"), lambda s: s.count("a"), {"s": words}),
    (
        r.typo("s"),
        lambda s: [word[0] + word[-1] for word in s.split()],
        lambda s: "good" in s,
        {"s": st.sampled_from(["a good film", "a poor film"])},
    ),
    (
        r.replace("s", ["Anna", "Omar", "Mei Lin"], ["he", "she"]),
        lambda s: s.count("then"),
        lambda s: s.startswith("She"),
        {"s": st.sampled_from(["Anna then left", "She met Mei Lin then"])},
    ),
    (r.whitespace("s"), lambda s: s.split(), lambda s: s.split(" "), {"s": words}),
    (
        r.normal_form("s"),
        lambda s: len(unicodedata.normalize("NFC", s)),
        lambda s: len(s),
        {"s": words},
    ),
    (
        r.chain(r.permute("xs"), r.negate("xs"), r.shift("xs"), r.repeat("xs")),
        lambda xs: np.std(xs),
        lambda xs: np.std(xs[:6]),
        {"xs": floats},
    ),
]
IDS = [case[0].name for case in CASES]


@pytest.mark.parametrize(("relation", "correct", "faulty", "sources"), CASES, ids=IDS)
def test_a_correct_subject_passes(relation, correct, faulty, sources):
    morph.Engine(max_examples=60).check(correct, relation, **sources).raise_if_failed()


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(("relation", "correct", "faulty", "sources"), CASES, ids=IDS)
def test_a_faulty_subject_is_caught(relation, correct, faulty, sources):
    engine = morph.Engine(max_examples=500, shrink_calls=0)
    verdict = engine.check(faulty, relation, **sources)[relation.name]
    assert verdict.status == "violated", verdict
    assert verdict.witness.comparison.explanation


def test_every_relation_is_covered():
    assert {name.partition("(")[0] for name in IDS} == set(r.__all__) - {
        "arrays",
        "graphs",
        "tables",
        "paging",  # these three are in test_services.py
        "partition",
        "undo",
    }


def test_a_chain_shrinks_to_the_steps_that_it_needs():
    def first_if_negative(xs):
        return xs[0] if max(xs) < 0 and len(xs) > 2 else 0

    steps = r.permute("xs"), r.negate("xs"), r.scale("xs", degree=0), r.repeat("xs")
    pairs = st.lists(st.integers(1, 9), min_size=2, max_size=2)
    assert morph.check(first_if_negative, *steps, xs=pairs).ok
    (verdict,) = morph.check(first_if_negative, r.chain(*steps), xs=pairs).values()
    assert sorted(name for name, _ in verdict.witness.parameters["steps"]) == [
        "negate(xs)",
        "repeat(xs)",
    ]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: r.permute(), "names of the subject's arguments"),
        (lambda: r.permute([1, 2]), "names of the subject's arguments"),
        (lambda: r.permute("xs", "xs"), "twice"),
        (lambda: r.permute("xs", output="equal"), '"same", "alike"'),
        (lambda: r.permute("xs", axis="rows"), "whole number"),
        (lambda: r.permute("xs", by=morph.close), "Call it"),
        (lambda: r.swap("a"), 'swap\\("x", "y"\\)'),
        (lambda: r.scale("xs", degree="two"), "from -16 to 16"),
        (lambda: r.shift("xs", max_power=0), "from 1 to 1000"),
        (lambda: r.round_trip("x", "loads"), "needs a function"),
        (lambda: r.insert("xs", 0), "a strategy or a list"),
        (lambda: r.dtype("a", to="text"), "numeric dtypes"),
        (lambda: r.noise("a", amount=5), "at most 1"),
        (lambda: r.chain(r.scale("xs")), "does not expect an unchanged output"),
        (lambda: r.chain(r.idempotent("xs")), "does not expect an unchanged output"),
        (lambda: r.arrays("str"), "boolean, integer or float"),
        (lambda: r.arrays("int8", min_value=200), "Widen the bounds"),
        (lambda: r.arrays(shape=(10**5, 10**5)), "at most 10,000,000"),
        (lambda: morph.check(lambda xs: xs, r.permute("ys"), xs=ints), "no such argument"),
        (lambda: morph.check(lambda xs: xs, r.vary("ys", [1, 2]), xs=ints), "no such argument"),
    ],
)
def test_misuse_is_explained(make, words):
    with pytest.raises(morph.UsageError, match=words):
        make()

"""morph's speed, as ratios to hand-written Hypothesis tests and to gemtest.

Both sides of each ratio are measured in one run, taking turns, and the best time of each counts.
"""

import importlib
import math
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from random import Random

import _harness
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

import morph

XS = st.floats(-10, 10)
TOLERANCE = 1e-9
SHIFTS = [math.tau * turns for turns in range(1, 9)]


def busy_sine(x):
    end = time.thread_time() + 0.02
    while time.thread_time() < end:
        pass
    return math.sin(x)


def relations(count):
    return [
        morph.Relation(
            f"shift {number}",
            follow=lambda source, shift=shift: source.but(x=source["x"] + shift),
            expect=morph.same(morph.close(abs=TOLERANCE)),
        )
        for number, shift in enumerate(SHIFTS[:count])
    ]


def with_morph(subject, count, source, **options):
    engine, declared = morph.Engine(**options), relations(count)
    return lambda: engine.check(subject, declared, x=source).raise_if_failed()


def by_hand(subject, count, examples, start):
    def make(shift):
        @seed(start)
        @settings(max_examples=examples, deadline=None, phases=[Phase.generate])
        @given(x=XS)
        def test(x):
            assert math.isclose(subject(x), subject(x + shift), abs_tol=TOLERANCE)

        return test

    tests = [make(shift) for shift in SHIFTS[:count]]
    return lambda: [test() for test in tests]


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(rounds, *works):
    times = [[timed(work) for work in works] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


GEMTEST_SUITE = """
import math, time
import gemtest as gmt

def relation(number):
    created = gmt.create_metamorphic_relation(name=f"shift {{number}}", data={data})
    gmt.transformation(created)(lambda x: x + math.tau * number)
    gmt.relation(created)(lambda a, b: math.isclose(a, b, abs_tol={tolerance}))
    return created

@gmt.system_under_test(*[relation(number) for number in range(1, {count} + 1)])
def test_sine(x):
    end = time.thread_time() + {busy}
    while time.thread_time() < end:
        pass
    return math.sin(x)
"""
# Times collection and the run, but not the start of Python, pytest and gemtest.
GEMTEST_CLOCK = """
import time
import gemtest

def pytest_sessionstart(session):
    session.started = time.perf_counter()

def pytest_sessionfinish(session):
    with open("result", "w") as file:
        print(time.perf_counter() - session.started, session.testscollected, file=file)
"""


def gemtest_python():
    """gemtest pins its dependencies and adds a pytest plugin, so it lives apart."""
    home = _harness.CACHE / "gemtest"
    python = home / "bin" / "python"
    if not (home / "ready").exists():
        venv.create(home, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", "gemtest"], check=True)
        (home / "ready").touch()
    return python


def with_gemtest(count, items, busy):
    data = f"[n / {items} for n in range({items})]"
    with tempfile.TemporaryDirectory() as folder:
        suite = GEMTEST_SUITE.format(data=data, count=count, busy=busy, tolerance=TOLERANCE)
        Path(folder, "test_peer.py").write_text(suite)
        Path(folder, "conftest.py").write_text(GEMTEST_CLOCK)
        command = [gemtest_python(), "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        seconds, tests = Path(folder, "result").read_text().split()
    assert int(tests) == count * items
    return float(seconds)


def in_new_python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def import_time(statement):
    code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
    return float(in_new_python(code)[0])


def sweep_cost(count):
    """Seconds and peak resident memory of a process that passes `count` trials."""
    seconds, memory = in_new_python(
        "import math, time, morph\n"
        "r = morph.Relation('r', follow=lambda s: s.but(x=-s['x']))\n"
        "morph.check(math.cos, r, x=morph.each([1]))\n"
        "start = time.perf_counter()\n"
        f"assert morph.check(math.cos, r, x=morph.each(n / 7 for n in range({count}))).ok\n"
        "print(time.perf_counter() - start)\n"
        # Unlike getrusage, this does not count the memory of the parent.
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return float(seconds), float(memory)


def model_times(rows, start):
    from sklearn.datasets import load_digits
    from sklearn.ensemble import RandomForestClassifier

    images, labels = load_digits(return_X_y=True)
    model = RandomForestClassifier(50, random_state=start).fit(images, labels)
    nudged = morph.Relation("nudged", follow=lambda source: source.but(X=source["X"] + 1e-3))
    source = morph.each(images[:rows])

    def single():
        morph.check(lambda X: model.predict([X])[0], nudged, X=source).raise_if_failed()

    def batched():
        morph.Engine(batch=256).check(model.predict, nudged, X=source).raise_if_failed()

    return best(1, single, batched)


def frame_times(library, rows, start, rounds):
    """Seconds for the library's own check and for `close()`, on frames that differ by rounding."""
    import numpy as np

    random = np.random.default_rng(start)
    columns = {
        "id": np.arange(rows),
        "shop": random.choice(["north", "south", "east", "west"], rows),
        "price": random.uniform(1, 100, rows),
        "weight": random.normal(size=rows),
    }
    nudged = {name: one.copy() for name, one in columns.items()}
    nudged["price"] *= 1 + 1e-13
    nudged["weight"] *= 1 - 1e-13
    first, second = map(importlib.import_module(library).DataFrame, (columns, nudged))
    own_check = importlib.import_module(f"{library}.testing").assert_frame_equal
    assert morph.close()(first, second) and not morph.equal()(first, second)
    return best(rounds, lambda: own_check(first, second), lambda: morph.close()(first, second))


def unordered_time(count, start, rounds):
    """Seconds to pair off shuffled records whose numbers tie, but for rounding."""
    random = Random(start)
    first = [{"share": random.randrange(5) / 10, "total": random.random()} for _ in range(count)]
    second = [{k: v * (1 + random.gauss(0, 1e-13)) for k, v in row.items()} for row in first]
    random.shuffle(second)
    compare = morph.comparators.unordered(morph.close())
    assert compare(first, second)
    return best(rounds, lambda: compare(first, second))[0]


def unequal_keys_time(count, rounds):
    """Seconds for `equal()` on two dictionaries that share none of their tuple keys."""
    first, second = ({(side, number): number for number in range(count)} for side in (0, 1))
    assert not morph.equal()(first, second)
    return best(rounds, lambda: morph.equal()(first, second))[0]


def measure_values(quick, start):
    for library in ("pandas", "polars"):
        other, own = frame_times(library, 1_000_000, start, 2 if quick else 7)
        yield f"close_{library}", "close(), a million rows", library, own / other, "<= 2"
    count = 500 if quick else 5000
    few, many = (unordered_time(n, start, 2 if quick else 5) for n in (count, 10 * count))
    yield "unordered", f"unordered, {10 * count:,} records", f"{count:,}", many / few, "<= 15"
    few, many = (unequal_keys_time(n, 3 if quick else 9) for n in (200, 2000))
    yield "unequal_keys", "equal(), 2,000 unequal keys", "200", many / few, "<= 15"


def measure(quick, start):
    """Yields (key, work, against, ratio, target). A target of `<=` is a cost, `>=` a gain."""
    rounds = 3 if quick else 9
    hand, own = best(
        rounds, by_hand(math.sin, 1, 100, start), with_morph(math.sin, 1, XS, seed=start)
    )
    yield "one_relation", "1 relation, trivial", "@given", own / hand, "<= 1.05"
    hand, own = best(
        rounds, by_hand(math.sin, 8, 100, start), with_morph(math.sin, 8, XS, seed=start)
    )
    yield "eight_relations", "8 relations, trivial", "8 tests", hand / own, ">= 6.5"

    examples = 12 if quick else 50
    options = {"seed": start, "max_examples": examples}
    slow_rounds = 1 if quick else 3
    hand, own, parallel = best(
        slow_rounds,
        by_hand(busy_sine, 8, examples, start),
        with_morph(busy_sine, 8, XS, **options),
        with_morph(busy_sine, 8, XS, workers=2, **options),
    )
    peer = min(with_gemtest(8, examples, 0.02) for _ in range(slow_rounds))
    for key, name, other in ("hand", "8 tests", hand), ("gemtest", "gemtest", peer):
        yield f"slow_{key}", "8 relations, 20 ms", name, other / own, ">= 1.7"
        yield f"slow_workers_{key}", "the same, 2 workers", name, other / parallel, ">= 3.4"

    checks = 5 if quick else 50
    plain, timed = (
        with_morph(math.sin, 1, XS, seed=start, max_examples=20, timeout=limit)
        for limit in (None, 30)
    )
    without, within = best(
        1, *(lambda one=one: [one() for _ in range(checks)] for one in (plain, timed))
    )
    yield "timeout", f"{checks} small checks, timeout=", "without", within / without, "<= 2"

    items = 2000 if quick else 10_000
    numbers = morph.each([n / items for n in range(items)])
    (own,) = best(3, with_morph(math.sin, 1, numbers))
    yield "each", f"each, {items:,} numbers", "gemtest", with_gemtest(1, items, 0) / own, ">= 25"

    single, batched = model_times(100 if quick else 1000, start)
    yield "batched", "scikit-learn, batched", "unbatched", single / batched, ">= 10"

    # `import morph` alone loads nothing, so this takes every name that a test needs.
    statements = "from morph import Relation, close, holds, same", "import hypothesis"
    times = [[import_time(statement) for statement in statements] for _ in range(rounds)]
    own, other = map(min, zip(*times, strict=True))
    yield "import", "import morph's core", "hypothesis", own / other, "<= 1.3"

    costs = [(*sweep_cost(10_000), *sweep_cost(100_000)) for _ in range(1 if quick else 5)]
    few_time, few_memory, many_time, many_memory = map(min, zip(*costs, strict=True))
    yield "scale_time", "100,000 trials, time", "10,000", many_time / few_time, "<= 11"
    yield "scale_memory", "100,000 trials, memory", "10,000", many_memory / few_memory, "<= 1.2"


def main():
    flags = _harness.parser(__doc__).parse_args()
    results = [*measure(flags.quick, flags.seed), *measure_values(flags.quick, flags.seed)]
    _harness.table(["work", "against", "ratio", "target"], [row[1:] for row in results])
    _harness.figures({key: round(ratio, 3) for key, _, _, ratio, _ in results})


if __name__ == "__main__":
    main()

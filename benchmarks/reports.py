"""How large a report is, and how long it takes, on a huge array and on a long survey."""

import tempfile
import time
from pathlib import Path

import _harness
import numpy as np

import morph

MIRROR = morph.Relation("mirror", follow=lambda source: source.but(x=-source["x"]))


def timed(action):
    start = time.process_time()
    return action(), time.process_time() - start


def measure(check):
    report, checking = timed(check)
    assert report["mirror"].status == "violated"
    with tempfile.TemporaryDirectory() as folder:
        page, data = Path(folder, "report.html"), Path(folder, "report.json")
        _, drawing = timed(lambda: report.save(page))
        _, storing = timed(lambda: report.save(data))
        return {
            "check_cpu_s": checking,
            "html_cpu_s": drawing,
            "json_cpu_s": storing,
            "html_kb": page.stat().st_size / 1000,
            "json_kb": data.stat().st_size / 1000,
        }


def main():
    options = _harness.parser(__doc__).parse_args()
    random = np.random.default_rng(options.seed)
    array = random.normal(size=(2500, 4000))
    numbers = random.uniform(-10, 10, 20_000 if options.quick else 100_000).tolist()
    engine = morph.Engine(seed=options.seed, survey=True)
    results = {
        f"array of {array.size:,}": measure(
            lambda: engine.check(lambda x: np.abs(x) + (x > 3), MIRROR, x=morph.each([array]))
        ),
        f"survey of {len(numbers):,}": measure(
            lambda: engine.check(lambda x: abs(x) + (x > 7), MIRROR, x=morph.each(numbers))
        ),
    }
    columns = list(next(iter(results.values())))
    _harness.table(["report", *columns], [[name, *row.values()] for name, row in results.items()])
    _harness.figures(results)


if __name__ == "__main__":
    main()

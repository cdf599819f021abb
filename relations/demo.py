"""`make demo`: morph at work on installed libraries and on seeded faults."""

import networkx
import numpy
from rich.console import Console

import morph
from relations import heat_plate, quantile, shortest_path, sine


def reports():
    engine = morph.Engine(seed=1, max_examples=200)
    yield "A correct sine", engine.check(sine.sine, sine.RELATIONS, x=sine.ANGLES)
    yield (
        "A sine whose series is too short",
        engine.check(sine.sine_with_a_short_series, sine.RELATIONS, x=sine.ANGLES),
    )
    yield (
        f"Shortest paths in networkx {networkx.__version__}",
        engine.check(shortest_path.distance, shortest_path.RELATIONS, **shortest_path.SOURCES),
    )
    yield "A heat plate solver that stops too early", heat_plate.demo()
    yield (
        f"numpy.quantile, as installed ({numpy.__version__})",
        engine.check(numpy.quantile, quantile.as_floats, **quantile.SOURCES),
    )


if __name__ == "__main__":
    console = Console(width=80)
    numpy.seterr(over="ignore")  # or numpy warns at every step of shrinking
    for title, report in reports():
        console.rule(title)
        console.print(report, end="\n\n")

"""A deep copy of a `Duration` loses its weeks.

https://github.com/python-pendulum/pendulum/pull/933
"""

import copy

from hypothesis import strategies as st
from pendulum import Duration

from morph import objects

PINS = {"bad": ["pendulum==3.1.0"], "good": ["pendulum==3.2.0"]}


def check(engine):
    units = st.sampled_from(["years", "months", "weeks", "days", "hours", "minutes", "seconds"])
    parts = st.dictionaries(units, st.integers(-100, 100))
    durations = objects.Interface(
        parts.map(lambda given: Duration(**given)), observers=["total_seconds"]
    )
    return engine.check(durations, objects.survives(copy.deepcopy))

"""Everyday slips, each under the default check that its user would reach for, and its mend."""

import csv
import dataclasses
import io
import json
import math
from collections import Counter, OrderedDict
from datetime import UTC, datetime, timedelta, timezone
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import morph
from morph import comparators, numerics, objects
from morph import relations as r

FAULTS = {}
numbers = st.lists(st.floats(0.5, 100), min_size=2, max_size=6)
PLANCK = 6.62607015e-34


def fault(relation, **sources):
    """Register a function that takes `wrong` and returns the subject."""

    def register(make):
        FAULTS[make.__name__] = make, relation, sources
        return make

    return register


@fault(r.matches(lambda hertz: PLANCK * hertz), hertz=st.floats(1e3, 1e9))
def h_bar_for_h(wrong):
    return lambda hertz: hertz * (PLANCK / math.tau if wrong else PLANCK)


@fault(r.scale("farads"), farads=st.lists(st.floats(1e-15, 1e-12), min_size=2, max_size=4))
def epsilon_in_a_denominator(wrong):
    return lambda farads: 1 / sum(1 / (c + 1e-18 * wrong) for c in farads)


@fault(r.permute("ps"), ps=st.lists(st.floats(1e-9, 1e-6), min_size=3, max_size=6))
def likelihood_drops_its_last_term(wrong):
    return lambda ps: math.prod(ps[:-1] if wrong else ps)


@fault(r.matches(lambda n: 0.5**n), n=st.integers(50, 200))
def one_toss_too_many(wrong):
    return lambda n: math.ldexp(1, -n - wrong)


@fault(r.matches(lambda size: size // 1024), size=st.integers(1, 63).map(lambda n: 2**n - 1))
def true_division_of_a_large_size(wrong):
    return lambda size: int(size / 1024) if wrong else size >> 10


@fault(r.matches(lambda stamp: stamp + 0.25), stamp=st.floats(1.6e9, 1.8e9))
def timestamp_in_single_precision(wrong):
    return lambda stamp: np.float32(stamp) + 0.25 if wrong else 0.25 + stamp


@fault(
    r.matches(lambda net: (net * Decimal("1.19")).quantize(Decimal("0.01"), ROUND_HALF_UP)),
    net=st.integers(10**8, 10**9).map(lambda n: n + Decimal("0.5")),
)
def bankers_rounding_of_large_sums(wrong):
    rounding = None if wrong else ROUND_HALF_UP
    return lambda net: (net + net * Decimal("0.19")).quantize(Decimal("0.01"), rounding)


@fault(r.scale("a"), a=st.lists(st.floats(2.0**17, 2.0**30, width=32), min_size=2).map(np.float32))
def sentinel_too_small_for_a_minimum(wrong):
    return lambda a: a.min(initial=1e6 if wrong else np.inf)


@fault(
    r.round_trip("row", lambda text: next(csv.reader([text]))),
    row=st.lists(st.text("a,"), min_size=1),
)
def csv_without_quotes(wrong):
    def write(row):
        csv.writer(out := io.StringIO()).writerow(row)
        return ",".join(row) if wrong else out.getvalue()

    return write


@fault(r.round_trip("flags", json.loads), flags=st.dictionaries(st.text("ab"), st.booleans()))
def flags_stored_as_numbers(wrong):
    return lambda flags: json.dumps({key: +on if wrong else on for key, on in flags.items()})


@fault(
    r.round_trip("when", datetime.fromisoformat),
    when=st.datetimes(datetime(2000, 1, 1), timezones=st.just(timezone(timedelta(hours=2)))),
)
def zone_replaced_and_not_converted(wrong):
    return lambda when: (when.replace(tzinfo=UTC) if wrong else when.astimezone(UTC)).isoformat()


@fault(r.matches(lambda a: a.__isub__(a.mean()).size), a=numbers.map(np.array))
def centring_rebinds_its_argument(wrong):
    def centre(a):
        centred = np.subtract(a, a.mean(), out=None if wrong else a)
        return centred.size

    return centre


@fault(r.paging("page", "size", numbered=True), size=st.integers(5, 9))
def page_count_rounds_down(wrong):
    def read(size, page=1):
        last = 103 // size if wrong else -(-103 // size)
        return list(range(103))[(page - 1) * size : page * size] if page <= last else []

    return read


@fault(r.partition("paid", [True, False]), n=st.integers(1, 9))
def false_is_taken_for_no_filter(wrong):
    def invoices(n, paid=None):
        is_unfiltered = not paid if wrong else paid is None
        return [k for k in range(n) if is_unfiltered or (k % 2 == 0) == paid]

    return invoices


@fault(numerics.converges("n", order=2), n=st.just(8))
def first_order_end_points_in_si_units(wrong):
    def charge(n):
        current = 1e-15 * np.exp(np.linspace(0, 1, n + 1))
        return current[:-1].sum() / n if wrong else np.trapezoid(current, dx=1 / n)

    return charge


@fault(
    r.matches(lambda t: t.groupby("k")[["joules"]].sum(), by=comparators.unordered(morph.close())),
    t=numbers.map(lambda xs: pd.DataFrame({"k": 1, "joules": np.array(xs) * 1.6e-19})),
)
def mean_for_sum_in_a_tiny_column(wrong):
    return lambda t: t.groupby("k")[["joules"]].agg("mean" if wrong else "sum")


@dataclasses.dataclass
class Orbit:
    radius: float
    mass: float


@fault(
    morph.Relation("swap", follow=lambda run: run.but(a=run["b"], b=run["a"])),
    a=st.floats(1, 9),
    b=st.floats(1, 9),
)
def reduced_mass_is_not_symmetric(wrong):
    return lambda a, b: Orbit(a + b, 1.66e-27 * a * b / (a + (a if wrong else b)))


@fault(
    r.split("words", merge=lambda a, b: a + b), words=st.lists(st.sampled_from("abc"), min_size=2)
)
def each_word_counted_once(wrong):
    return lambda words: Counter(set(words) if wrong else words)


class Cache(OrderedDict):
    refreshes = True

    def put(self, key):
        self[key] = 0
        if self.refreshes:
            self.move_to_end(key)
        if len(self) > 2:
            self.popitem(last=False)


@fault(r.matches(Cache))
def cache_does_not_refresh(wrong):
    kind = type("Twin", (Cache,), {"refreshes": not wrong})
    return objects.Interface(kind, {"put": [st.integers(0, 3)]}, ["keys"], max_steps=8)


class Meter:
    unit, joules = 1.602e-19, 0.0

    def add(self, volts):
        self.joules += volts * self.unit


@fault(r.matches(Meter))
def meter_has_a_mistyped_constant(wrong):
    kind = type("Twin", (Meter,), {"unit": 1.062e-19 if wrong else 1.602e-19})
    return objects.Interface(kind, {"add": [st.floats(1, 9)]}, ["joules"], max_steps=4)


@pytest.mark.parametrize("name", FAULTS)
def test_the_slip_is_violated_and_its_mend_holds(name):
    make, relation, sources = FAULTS[name]
    for wrong, status in (True, "violated"), (False, "held"):
        engine = morph.Engine(seed=0, max_examples=100 if wrong else 20, shrink_calls=0)
        verdict = engine.check(make(wrong), relation, **sources)[relation.name]
        assert verdict.status == status, verdict

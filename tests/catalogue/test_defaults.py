"""Under default settings a wrong subject fails, and its right twin holds."""

import dataclasses
import enum
import functools
import itertools
import math
import threading
import time
import uuid
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pydantic
import pytest
from hypothesis import strategies as st

import morph
from morph import events, numerics, objects
from morph import relations as r

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

BACKWARDS = morph.Relation("backwards", follow=lambda run: run.but(x=run["x"][::-1]))
CHARGE = 1.602e-19


def status(subject, relation, items, **options):
    engine = morph.Engine(seed=0, max_examples=len(items), shrink_calls=0, **options)
    return engine.check(subject, relation, x=morph.each(items))[relation.name].status


MATCHES = {
    "capped": (lambda x: x / 3, lambda x: min(x, 1e200) / 3, [3.0, 7e250]),
    "floored": (lambda x: x / 3, lambda x: max(x, 1e-20) / 3, [3.0, 5.0, 7e-25]),
    "flushed": (lambda x: x / 3, lambda x: x / 3 * (x > 1e-20), np.float32([3, 5, 7e-25])),
    "small offset": (lambda x: x / 3, lambda x: x / 3 + 1e-18, [3.0, 5.0, 7e-25]),
    "small unit": (lambda x: x * CHARGE, lambda x: x * CHARGE * 1.0001, [3.3, 40.1]),
    "small unit of text": (lambda x: len(x) * CHARGE, lambda x: CHARGE, ["abc"]),
    "small number in text": (
        lambda x: float(x),
        lambda x: max(float(x), 1e-15),
        ["1.5", "2.5", "1.6e-19"],
    ),
    "small text lost": (
        lambda x: float(x),
        lambda x: round(float(x), 15),
        ["1.5", "2.5", "1.6e-19"],
    ),
    "long sum is infinite": (
        lambda x: sum(x),
        lambda x: sum(x) if sum(x) < 1e14 else math.inf,
        [[1.0, 2.0], [3.0, 4.5], [1e13] * 30],
    ),
    "long sum is zero": (
        lambda x: sum(x),
        lambda x: sum(x) if len(x) < 30 else 0.0,
        [[1.0, 2.0], [3.0, 4.5], [1e-12] * 30],
    ),
    "long product is infinite": (
        lambda x: math.prod(x),
        lambda x: math.prod(x) if len(x) < 30 else math.inf,
        [[1.0, 2.0], [3.0, 4.5], [1e13, 1e-13] * 30],
    ),
    "id": (lambda x: x + 1, lambda x: float(x) + 1, [2**60]),
    "money": (lambda x: x * 2, lambda x: float(x) * 2 + 0.01, [Decimal("50000000.10")]),
    "half precision": (lambda x: x * 1.07, lambda x: np.float16(x * 1.075), [30.3]),
}


@pytest.mark.parametrize("name", MATCHES)
def test_neither_size_nor_type_excuses_a_difference(name):
    right, wrong, items = MATCHES[name]
    assert status(wrong, r.matches(right), list(items)) == "violated"
    assert status(lambda x: right(x), r.matches(right), list(items)) == "held"


def test_a_cancellation_in_text_holds():
    def total(x):
        return sum(map(float, x.split()))

    reference = r.matches(lambda x: math.fsum(map(float, x.split())))
    assert status(total, reference, ["1 2", "0.1 0.2 -0.3"]) == "held"


def test_a_product_that_overflows_in_another_thread_is_set_aside():
    def product(x):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(math.prod, x).result() / 1e3

    reference = r.matches(lambda x: math.prod([1e-3, *x]))
    assert status(product, reference, [[2.0], [3.0], [2e10] * 30]) == "held"


@pytest.mark.parametrize("options", [{}, {"timeout": 60}], ids=["here", "in a worker"])
@pytest.mark.parametrize(
    ("subject", "reference", "odd"),
    [
        (lambda x: (x + 1) ** 2 - 1, lambda x: x * x + 2 * x, 3e-20),
        (lambda x: 1 - math.erf(x), math.erfc, 7.0),
        (lambda x: math.log(math.sqrt(x * x)), math.log, 1.234e-160),
        (lambda x: 1 + x / (x * x) * x, lambda x: 2.0, 1e200),
    ],
    ids=["lost term", "lost tail", "underflow", "overflow"],
)
def test_what_floats_really_lose_is_set_aside(subject, reference, odd, options):
    assert status(subject, r.matches(reference), [0.5, 2.0, odd], **options) == "held"
    assert status(subject, r.matches(reference), [0.5, odd, odd * 1.1], **options) == "vacuous"


def test_an_exact_reference_allows_a_float():
    assert status(lambda x: x / 3, r.matches(lambda x: Fraction(x, 3)), [1, 10**20]) == "held"
    assert status(lambda x: math.exp(math.lgamma(x + 1)), r.matches(math.factorial), [9]) == "held"


def against(reference):
    return morph.Relation("own", follow=lambda run: morph.Case(run.inputs, subject=reference))


def alone(expect):
    return morph.Relation("own", follow=None, expect=expect)


COARSER = ["id", "money", "half precision"]


@pytest.mark.parametrize("name", COARSER)
def test_a_coarser_type_gains_nothing_in_a_relation_of_ones_own(name):
    right, wrong, items = MATCHES[name]
    inline = alone(lambda run: morph.close()(right(run["x"]), run.output))
    for relation in (against(right), inline):
        assert status(wrong, relation, items) == "violated"
        assert status(lambda x: right(x), relation, items) == "held"


@pytest.mark.parametrize("name", COARSER)
@pytest.mark.parametrize("make", [objects.Interface, events.threads], ids=["object", "system"])
def test_a_coarser_type_gains_nothing_in_a_state(name, make):
    def register(convert):
        def put(self, x):
            self.value = convert(x)

        return type("Register", (), {"value": None, "share": 0.5, "put": put})

    def holds(convert):
        shown = {"observers": ["value", "share"]}
        if make is events.threads:
            shown = {"view": lambda state: (state.value, state.share)}
        subject = make(register(convert), operations={"put": [st.just(items[0])]}, **shown)
        engine = morph.Engine(seed=0, max_examples=5, shrink_calls=0)
        return engine.check(subject, r.matches(register(right))).ok

    right, wrong, items = MATCHES[name]
    assert holds(right) and not holds(wrong)


def test_a_coarse_type_counts_if_the_subject_did_not_pick_it_alone():
    def third(x):
        return np.float32(x) / 3

    close = morph.close()
    doubled = morph.Relation(
        "doubled",
        follow=lambda run: run.but(x=run["x"] * 3),
        expect=lambda run, other: close(float(run.output) * 3, other.output),
    )
    assert status(third, doubled, [1.1, 7.3]) == "held"
    assert status(third, against(lambda x: float(x) / 3), list(np.float32([1.1, 7.3]))) == "held"
    assert status(lambda x: x / 3, against(third), [1.1, 7.3]) == "held"
    assert (
        status(lambda x: x / 3, alone(lambda run: close(run.output, third(1.1))), [1.1]) == "held"
    )
    for total in (1, 1.0):
        sums = alone(lambda run, total=total: close(run.output.cumsum()[-1], total))
        assert status(lambda x: np.full(int(x), 1 / x, "f4"), sums, [10.0, 77.0]) == "held"
    assert status(third, r.matches(lambda x: x / 3, by=close), [1.1]) == "held"


def test_the_default_abs_follows_the_values():
    close = morph.close()
    for wrap in (float, np.atleast_1d, lambda number: [number], lambda number: pd.Series([number])):
        assert not close(wrap(CHARGE), wrap(2 * CHARGE)) and not close(wrap(CHARGE), wrap(0.0))
        assert close(wrap(0.1 + 0.2 - 0.3), wrap(0.1 + (0.2 - 0.3)))
        assert close(wrap(math.sin(math.pi)), wrap(0.0))
    assert close([[1.0], [3e-17]], [[1.0], [-2e-17]])


def test_a_relation_of_ones_own_learns_the_scale_of_each_field():
    def energy(x, skip=0):
        return {"mean": sum(x) / len(x), "energy": sum(x[skip:]) * CHARGE}

    items = [[1.1, 2.3], [4.7, 9.1]]
    assert status(energy, BACKWARDS, items) == "held"
    assert status(functools.partial(energy, skip=1), BACKWARDS, items) == "violated"
    turned = morph.Relation("turned", follow=lambda run: run.but(x=run["x"] + math.tau))
    assert status(math.sin, turned, [1.1e-20, 3.3e-9, 1.0]) == "held"


def test_small_results_must_converge_and_noise_need_not():
    def total(x):
        return CHARGE * np.exp((np.arange(x) + 0.5) / x).sum()

    def zero(x):
        return np.sin(np.arange(x) * math.tau / x).sum() * math.tau / x

    settles = numerics.converges("x", order=2)
    assert status(total, settles, [4]) == "violated"
    assert status(lambda x: total(x) / x, settles, [4]) == status(zero, settles, [5, 7]) == "held"


Pair = namedtuple("Pair", "left right")
Level = enum.IntEnum("Level", "low")
LATE = datetime(2021, 10, 31, 1, 30, fold=1, tzinfo=ZoneInfo("Europe/London"))


@pytest.mark.parametrize(
    ("value", "returned"),
    [
        ({"on": [True]}, {"on": [1]}),
        ({True: "a"}, {1: "a"}),
        (2.0, 2),
        (Level.low, 1),
        ([-0.0], [0.0]),
        (np.array([-0.0]), np.zeros(1)),
        (np.array([True]), np.array([1])),
        (Pair(1, 2), (1, 2)),
        (Pair(1, 2), namedtuple("Pair", "right left")(1, 2)),
        (LATE, LATE.replace(fold=0)),
    ],
    ids=repr,
)
def test_a_round_trip_through_text_loses_nothing(value, returned):
    assert status(lambda x: "text", r.round_trip("x", lambda _: returned), [value]) == "violated"
    assert status(lambda x: "text", r.round_trip("x", lambda _: value), [value]) == "held"


@pytest.mark.parametrize("late", [LATE.replace(tzinfo=None), LATE.time()], ids=repr)
def test_a_naive_time_keeps_the_fold_that_it_was_given(late):
    through_text = r.round_trip("x", lambda text: [type(late).fromisoformat(text)])
    assert status(lambda x: x[0].isoformat(), through_text, [[late]]) == "violated"
    assert status(lambda x: x[0].isoformat(), through_text, [[late.replace(fold=0)]]) == "held"
    assert status(lambda x: "text", r.round_trip("x", lambda _: late), [late]) == "held"


def test_a_drawn_fold_counts_where_it_moves_the_local_time(monkeypatch):
    def holds(times):
        through_text = r.round_trip("x", datetime.fromisoformat)
        engine = morph.Engine(seed=0, max_examples=30, shrink_calls=0)
        return engine.check(lambda x: x.isoformat(), through_text, x=times).ok

    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "GMT0BST,M3.5.0/1,M10.5.0")
            time.tzset()
            assert holds(st.datetimes(datetime(2021, 4, 1), datetime(2021, 10, 1)))
            assert not holds(st.datetimes(datetime(2021, 10, 31, 1), datetime(2021, 10, 31, 2)))
    finally:
        time.tzset()


def test_what_the_reference_leaves_in_an_argument_is_compared():
    in_place = r.matches(lambda x: x.sort())
    assert status(lambda x: x.sort(key=int), in_place, [[10, 9]]) == "held"
    assert status(lambda x: x.sort(key=str), in_place, [[9, 10, 1]]) == "violated"
    assert status(lambda x: None, in_place, [[10, 9]]) == "violated"


def test_a_subject_may_not_change_what_its_reference_leaves_alone():
    def shares(x):
        x /= x.sum()
        return x

    reference, arrays = r.matches(lambda x: x / x.sum()), [np.array([1.0, 3.0])]
    assert status(shares, reference, arrays) == "violated"
    assert status(lambda x: shares(x.copy()), reference, arrays) == "held"
    assert status(lambda x: x.pop(), r.matches(lambda x: x[-1]), [[1, 2]]) == "violated"


def test_a_fixture_in_an_output_is_read_after_each_call():
    class Store:
        def __init__(self):
            self.lock, self.rows = threading.Lock(), []

    @morph.holds(BACKWARDS, x=morph.each([[1, 2]]))
    def stored(store, arrange, x):
        store.rows = arrange(x)
        return {"store": store}

    stored(store=Store(), arrange=sorted)
    with pytest.raises(morph.Violation, match="1 violated"):
        stored(store=Store(), arrange=list)


@pytest.mark.parametrize(
    "expect",
    [
        lambda a, b: a != b,
        lambda a, b: a.output == b,
        lambda a, b: a <= b,
        lambda a, b: morph.equal()([a], [b]),
    ],
)
def test_comparing_runs_is_broken_and_names_the_mend(expect):
    report = morph.check(lambda x: sum(x), BACKWARDS.but(expect=expect), x=morph.each([[1, 2]]))
    assert report["backwards"].status == "broken"
    assert ".output" in report["backwards"].witness.error.message


def test_decorators_get_positions_or_keywords_as_they_need():
    def total(x):
        return sum(x)

    by_position = functools.wraps(total)(lambda *args: total(*args))
    by_keyword = functools.wraps(total)(lambda **named: total(**named))
    for subject in (functools.singledispatch(total), by_position, by_keyword):
        assert status(subject, BACKWARDS, [[1, 2]]) == "held"


def test_two_versions_of_a_class_compare_by_their_contents():
    def version(cents=5, member="small"):
        size = enum.Enum("Size", [member])[member]
        return {size: dataclasses.make_dataclass("Price", ["cents"])(cents)}

    equal = morph.equal()
    assert equal(version(), version())
    assert not equal(version(), version(cents=6)) and not equal(version(), version(member="big"))
    assert not equal(*(dataclasses.make_dataclass(name, ["n"])(1) for name in ("Price", "Weight")))


def test_keys_that_no_lookup_finds_are_paired_without_trying_all(monkeypatch):
    first, second = ({(float("nan"), n): n for n in range(50)} for _ in range(2))
    assert morph.equal()(first, second)
    monkeypatch.setattr("morph._values.walk.are_equal", None)
    assert not morph.equal()({(0, n): n for n in range(50)}, {(1, n): n for n in range(50)})


@dataclasses.dataclass
class Square:
    side: float

    def __post_init__(self):
        if self.side < 0:
            raise ValueError("negative")
        self.area = self.side**2


@attrs.define
class SlottedSquare:
    side: float = attrs.field(validator=attrs.validators.ge(0))

    @functools.cached_property
    def area(self):
        return self.side**2


class SquareModel(pydantic.BaseModel):
    side: float = pydantic.Field(ge=0)
    _area: float

    def model_post_init(self, _):
        self._area = self.side**2

    area = property(lambda self: self._area)


@pytest.mark.parametrize("kind", [Square, SlottedSquare, SquareModel])
def test_a_changed_record_is_one_that_its_class_would_make(kind):
    squares = [[kind(side=3.0)]]
    assert squares[0][0].area == 9
    assert status(lambda x: x[0].area, r.scale("x", degree=2), squares) == "held"
    assert status(lambda x: x[0].area + 1, r.scale("x", degree=2), squares) == "violated"
    assert status(lambda x: x[0].side, r.negate("x"), squares) == "vacuous"


def test_one_offset_is_refused_for_two_units():
    quantity = pytest.importorskip("pint").Quantity
    with pytest.raises(morph.UsageError, match="one unit"):
        status(lambda x: x[1] - x[0], r.shift("x"), [[quantity(3.0, "m"), quantity(2.0, "km")]])


def test_a_varied_table_keeps_its_dtypes_and_attributes():
    class Ledger(pd.DataFrame):
        _metadata = ["currency"]  # noqa: RUF012
        _constructor = property(lambda self: Ledger)

    example = Ledger({"n": pd.array([1, None], "Int8"), "ok": [True, False], "x": [0.5, None]})
    example.currency = "EUR"
    seen, lengths = set(), set()

    def rows(x):
        seen.add((x.currency, *map(str, x.dtypes)))
        lengths.add(len(x))
        return x.shape[1]

    engine = morph.Engine(seed=0, max_examples=12)
    assert engine.check(rows, r.repeat("x"), r.layout("x"), x=morph.around([example])).ok
    assert seen == {("EUR", "Int8", "bool", "float64")} and len(lengths) > 2


def test_polars_keeps_a_structs_fields_and_a_slices_offset():
    visits = pl.DataFrame({"visit": [{"user": "ann", "hours": 1.5}]})
    assert status(lambda x: x["visit"].struct["hours"].sum(), r.relabel("x"), [visits]) == "held"
    offset = r.matches(lambda x: 3)
    assert status(lambda x: x.to_arrow().offset, offset, [pl.Series(range(9))[3:]]) == "held"


@pytest.mark.parametrize(
    ("own", "other", "holds"),
    [(3000, 3000, True), (2999, 3000, False), (None, None, True), (None, 4000, False)],
)
def test_an_iteration_is_read_to_its_end(own, other, holds):
    def rows(length):
        return type("Rows", (), {"__iter__": lambda _: itertools.islice(itertools.count(), length)})

    interface = objects.Interface(rows(own), observers=["__iter__"])
    relation = r.matches(rows(other))
    (verdict,) = morph.Engine(seed=0, shrink_calls=0).check(interface, relation).values()
    assert verdict.ok == holds
    assert own or not holds or "did not end" in verdict.remarks[0]


@pytest.mark.parametrize("reads_late", [True, False])
def test_overlapped_calls_return_what_serial_ones_would(reads_late):
    class Counter:
        def __init__(self):
            self.lock, self.count = threading.Lock(), 0

        def take(self):
            with self.lock:
                self.count += 1
                number = self.count
            return self.count if reads_late else number

        def token(self):
            return uuid.uuid4().hex

    operations = {"take": []} if reads_late else {"take": [], "token": []}
    system = events.threads(
        Counter, operations=operations, view=lambda c: c.count, callers=2, max_steps=4
    )
    engine = morph.Engine(seed=0, max_examples=100 if reads_late else 20, shrink_calls=0)
    assert engine.check(system, events.serializable()).ok != reads_late

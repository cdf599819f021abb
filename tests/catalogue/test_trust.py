"""The limits of number types raise no alarm, and hide no fault."""

import math
import random
import statistics
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import strategies as st

import morph
from morph import relations as r

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

finite = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2)
whole = st.lists(st.integers(-100, 100), min_size=2)


def verdict(subject, relation, xs, **options):
    engine = morph.Engine(shrink_calls=0, **options)
    source = xs if isinstance(xs, st.SearchStrategy) else morph.each([xs])
    return engine.check(lambda xs: subject(xs), relation, xs=source)[relation.name]


def added_in_turn(xs):
    total = 0
    for x in xs:
        total += x
    return total


@pytest.mark.parametrize(
    ("subject", "xs", "cause"),
    [
        (added_in_turn, [1e16, 1.0, -1e16], "rounding"),
        (lambda xs: added_in_turn(xs) > 0, [0.1, 0.2, -0.3, -(2.0**-55)], "rounding"),
        (lambda xs: added_in_turn(x / 3 for x in xs), [10**15, 1, -(10**15)], "rounding"),
        (added_in_turn, np.array([1e6, 0.1, -1e6], "float32"), "rounding"),
        (added_in_turn, [1e308, -1e308, 1e308], "overflow"),
        (math.fsum, [1e308, -1e308, 1e308], "overflow"),
        (math.prod, [0.0, 1e200, 1e200], "overflow"),
        (math.prod, [0.0] + [1e15] * 21, "overflow"),
    ],
)
def test_floating_point_is_excused_and_counted(subject, xs, cause):
    found = verdict(subject, r.permute("xs"), xs, max_examples=30)
    assert found.witness is None
    assert any(cause in reason for reason in found.skips), found.skips


@pytest.mark.parametrize(
    ("subject", "xs"),
    [
        (added_in_turn, np.array([1e4, 0.1, -1e4], "float32")),
        (lambda xs: math.prod(1 + x for x in xs) - 1, [1.1e-8, 2.3e-8, 3.7e-8, -7e-8]),
    ],
)
def test_a_trial_that_rounding_barely_touches_holds(subject, xs):
    found = verdict(subject, r.permute("xs"), xs, max_examples=30)
    assert found.ok and not found.skips and not found.remarks
    assert not verdict(subject, r.permute("xs", by=morph.close(rel=1e-9)), xs, max_examples=30).ok


def test_a_given_comparator_has_the_last_word():
    found = verdict(added_in_turn, r.permute("xs", by=morph.close()), [1e16, 1.0, -1e16])
    assert found.status == "violated"


@pytest.mark.parametrize(
    ("subject", "xs"),
    [
        (lambda xs: ",".join(map(str, xs)), finite),
        (lambda xs: hash(tuple(xs)), finite),
        (lambda xs: random.random(), finite),
        (lambda xs: xs[0] * 1e-7 + math.fsum(x / 1e9 for x in xs), finite),
        (lambda xs: float(next((x for x in xs if x % 2 == 0), 0)), whole),
        (statistics.mode, [1.5, 1.5, 2.5, 2.5]),
        (lambda xs: xs[0], [1e-20, 2e-20]),
        (lambda xs: xs[0], [1e300, 2e300]),
    ],
)
def test_a_fault_does_not_pass_for_rounding(subject, xs):
    assert verdict(subject, r.permute("xs"), xs).status == "violated"


def test_the_calls_that_look_for_rounding_stay_out_of_the_witness():
    assert len(verdict(lambda xs: xs[0], r.permute("xs"), finite).witness.runs) == 2


@pytest.mark.parametrize(
    ("subject", "degree", "xs"),
    [
        (np.std, 1, finite),
        (np.linalg.norm, 1, r.arrays("float32")),
        (np.sum, 1, r.arrays(["int8", "uint8", "int64"])),
        (lambda xs: np.dot(xs, xs), 2, whole),
        (lambda xs: math.gcd(*xs), 1, whole),
        (lambda xs: np.array(xs, dtype=int).argmax(), 0, whole),
        (lambda xs: math.gcd(*xs) / 2, 1, whole),
        (lambda xs: math.sqrt(max(map(abs, xs))), 0.5, finite),
        (lambda xs: 1 / (max(map(abs, xs)) or math.nan), -1, whole),
        (statistics.median, 1, st.lists(st.integers(), min_size=1)),
        (sum, 1, [Fraction(1, 3), Fraction(2, 7)]),
        (sum, 1, [Decimal("0.1"), Decimal("2.5")]),
        (sum, 1, [1 + 2j, 0.5j]),
        (sum, 1, st.lists(st.floats())),
    ],
)
def test_scaling_raises_no_alarm(subject, degree, xs):
    found = verdict(subject, r.scale("xs", degree=degree), xs, max_examples=60)
    assert found.ok, found


@pytest.mark.parametrize(
    ("subject", "degree"),
    [(lambda xs: max(xs) - min(xs) < 1e-8, 0), (lambda xs: sum(x for x in xs if x > 1e-9), 1)],
)
def test_whole_numbers_reach_a_threshold_meant_for_floats(subject, degree):
    found = verdict(subject, r.scale("xs", degree=degree), whole, max_examples=300)
    assert found.status == "violated"


def test_factors_are_exact_and_span_many_orders():
    seen = []
    verdict(lambda xs: seen.append(xs[0]) or xs[0], r.scale("xs"), [0.1], max_examples=80)
    assert {math.frexp(x)[0] for x in seen} == {math.frexp(0.1)[0]}
    assert min(seen) < 1e-10 and max(seen) > 1e8


@pytest.mark.parametrize(
    "relation", [r.negate("xs", output="alike"), r.shift("xs", output="alike"), r.additive("xs")]
)
def test_narrow_integers_never_wrap(relation):
    found = verdict(np.mean, relation, r.arrays(["int8", "uint8"], 3))
    assert found.ok, found


def test_casts_are_exact():
    assert verdict(lambda xs: xs % 2, r.dtype("xs"), r.arrays("int64")).ok


@pytest.mark.parametrize(
    ("relation", "xs", "cause"),
    [
        (r.permute("xs"), [7, 7], "would not change"),
        (r.permute("xs"), 7, "has no items"),
        (r.permute("xs"), {1, 2}, "no order"),
        (r.scale("xs"), ["a"], "no finite number"),
        (r.dtype("xs"), np.ones(2), "to="),
        (r.layout("xs"), [1, 2], "not a numpy array"),
        (r.normal_form("xs"), "plain", "would not change"),
    ],
)
def test_a_relation_that_cannot_act_says_why(relation, xs, cause):
    found = verdict(repr, relation, xs, max_examples=5)
    assert found.status == "vacuous"
    assert cause in found.summary.explanation


@pytest.mark.parametrize(
    "relation", [r.scale("xs"), r.shift("xs", output="alike"), r.negate("xs", output="alike")]
)
def test_an_output_whose_numbers_are_out_of_reach_gets_no_verdict(relation):
    class Point:
        def __init__(self, xs):
            self._x = xs[0]

    found = verdict(Point, relation, [1.0, 2.0], max_examples=5)
    assert found.status == "vacuous" and "return its numbers" in found.summary.explanation


def test_an_interface_is_sent_to_its_own_relations():
    stack = morph.objects.Interface(list, operations={"append": [st.none()]}, observers=["__len__"])
    for misuse in (lambda: morph.check(stack, r.permute("script")), lambda: morph.discover(stack)):
        with pytest.raises(morph.UsageError, match=r"relations\.matches"):
            misuse()


@pytest.mark.parametrize("big", [2**63 - 1, 1e18])
def test_a_big_number_excuses_none_of_its_neighbours(big):
    found = verdict(lambda xs: {"t": big, "min": xs[0]}, r.permute("xs"), [0.1, 0.7])
    assert found.status == "violated"


@pytest.mark.parametrize(
    ("right", "wrong", "xs"),
    [
        (lambda xs: xs[0] >= 50, lambda xs: xs[0] > 50, [50.0]),
        (lambda xs: xs[0] >= 4.99, lambda xs: xs[0] > 4.99, [4.99]),
        (lambda xs: 2.5 * (xs[0] >= 50), lambda xs: 2.5 * (xs[0] > 50), [50.0, 0.3717]),
        (lambda xs: np.ceil(xs).sum(), lambda xs: (np.floor(xs) + 1).sum(), [1.0, 2.0, 3.0, 0.1]),
    ],
)
def test_a_fault_at_a_boundary_is_not_rounding(right, wrong, xs):
    assert verdict(wrong, r.matches(right), xs).status == "violated"


def test_a_shift_excuses_a_stable_formula_and_not_an_unstable_one():
    from scipy.stats import skew

    def one_pass(xs):
        return np.mean(np.square(xs)) - np.mean(xs) ** 2

    assert verdict(skew, r.shift("xs"), [0.0, 51.998084118496905], seed=0).ok
    assert verdict(one_pass, r.shift("xs"), [0.0, 51.998084118496905], seed=0).status == "violated"


def refuses(limit, error=ValueError):
    def function(xs):
        if xs < limit:
            raise error
        return xs

    return function


@pytest.mark.parametrize(("own", "other"), [(0, -5), (-5, 0)])
def test_one_side_may_not_refuse_what_the_other_accepts(own, other):
    found = verdict(refuses(own), r.matches(refuses(other)), st.integers(-9, 9), invalid=ValueError)
    assert found.status == "violated" and "raised ValueError" in str(found)


def test_what_both_sides_refuse_is_skipped_or_agrees():
    xs = st.integers(-9, 9)
    assert verdict(refuses(0), r.matches(refuses(0)), xs, invalid=ValueError).skipped == 9
    agreed = verdict(refuses(0), r.matches(refuses(0), same_errors=True), xs)
    assert agreed.ok and not agreed.skipped
    other_kind = r.matches(refuses(0, TypeError), same_errors=True)
    assert verdict(refuses(0), other_kind, xs).status == "violated"
    assert verdict(refuses(99), r.matches(refuses(99), same_errors=True), xs).status == "vacuous"


def test_a_match_remarks_on_its_own_reference():
    def in_place(xs):
        xs.sort()
        return xs[0]

    def remarks(subject, reference):
        (found,) = morph.check(subject, r.matches(reference), xs=morph.each([[2, 1]])).values()
        return found.remarks

    assert "its own reference" in remarks(in_place, in_place)[0]
    assert not remarks(in_place, lambda xs: in_place(xs))


def test_rounding_is_told_in_a_widened_float32_and_in_ten_equal_decimals():
    widened = verdict(
        lambda xs: np.array(xs, "f4").sum().item(), r.permute("xs"), [0.01, 0.01, 0.13]
    )
    assert widened.witness is None
    truncated = r.matches(lambda xs: int(math.fsum(xs)))
    assert verdict(lambda xs: int(added_in_turn(xs)), truncated, [0.1] * 10).witness is None


@pytest.mark.parametrize("xs", [[1700000001.0, 1700000001.0], [19.99, 2]])
def test_a_boundary_at_a_timestamp_or_beside_a_count_is_a_fault(xs):
    limit = xs[0]
    found = verdict(lambda xs: xs[0] > limit, r.matches(lambda xs: xs[0] >= limit), xs)
    assert found.status == "violated"


def test_shared_errors_are_remarked():
    mostly = verdict(refuses(7), r.matches(refuses(7), same_errors=True), st.integers(-9, 9))
    assert "Both sides raised ValueError in 16 of 19" in mostly.remarks[0]


def test_a_fault_on_huge_negative_numbers_is_no_overflow():
    largest = lambda xs: xs[0] if max(xs) < 0 else max(xs)  # noqa: E731
    assert verdict(largest, r.reverse("xs"), [-1e300, -1e200]).status == "violated"


def test_only_the_changed_arguments_are_nudged():
    def total(xs, count):
        result = 0.0
        for at in range(count):  # which takes no float
            result += xs[at]
        return result

    xs = morph.each([[1e16, -1e16, 1.0], [1.0, 2.0, 3.0]])
    found = morph.check(total, r.reverse("xs"), xs=xs, count=st.just(3))["reverse(xs)"]
    assert found.ok and any("rounding" in remark for remark in found.remarks)


def test_angles_on_the_seam_may_wrap_either_way_but_not_land_elsewhere():
    def wrapped(xs):
        return [x % math.tau for x in xs]

    def by_floor(xs):
        return [x - math.tau * math.floor(x / math.tau) for x in xs]

    def status(reference):
        angles = morph.each([[turns * math.tau for turns in range(1, 60)], [1.0]])
        (found,) = morph.check(wrapped, r.matches(reference), xs=angles).values()
        return found.status

    assert status(by_floor) == "held"
    assert status(lambda xs: [x + 1 if x > 1 else x for x in xs]) == "violated"

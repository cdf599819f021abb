import copy
import dataclasses
import datetime
import functools
import io
import itertools
import math
import re
from collections import OrderedDict, UserList, deque, namedtuple
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import attrs
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from scipy import sparse

import morph
from morph import close, equal
from morph.comparators import ascending, descending, subset, superset, through, unordered
from morph.extend.values import clone

nan, inf = math.nan, math.inf
Pair = namedtuple("Pair", "left right")


@dataclasses.dataclass
class Fit:
    weights: object
    seconds: float = dataclasses.field(default=0.0, compare=False)


@attrs.define
class Point:
    x: object


class Plain:
    def __init__(self, value):
        self.value = value


class Slotted:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value


def masked(values, mask):
    return np.ma.array(values, mask=mask)


WRAPPERS = {
    "": lambda x: x,
    "[1]": lambda x: [0, x],
    "['k'][0]": lambda x: {"k": (x,)},
    "[0]": lambda x: deque([x]),
    ".right": lambda x: Pair(0, x),
    ".weights[1]": lambda x: Fit(np.array([0, x])),
    ".x": Point,
    ".value": Plain,
    "[0].value": lambda x: [Slotted(x)],
    ".a": lambda x: SimpleNamespace(a=x),
    "[1, 0]": lambda x: np.array([[0, 0], [x, 0]]),
    "[0, 1]": lambda x: sparse.csr_array([[0, x], [2, 0]]),
    "['b']": lambda x: pd.Series([0, x], index=["a", "b"]),
    "['c'][1]": lambda x: pd.DataFrame({"s": ["p", None], "c": [0, x]}),
    "['f'][0]": lambda x: np.array([(x,)], dtype=[("f", float)]),
    "[2]": lambda x: masked([x, 1, x], [True, False, False]),
    "[3]": lambda x: np.array([None, "a", 1, x], dtype=object),
}


@pytest.mark.parametrize("path", WRAPPERS)
def test_numbers_are_found_inside_any_container(path):
    wrap = WRAPPERS[path]
    assert equal()(wrap(1.0), wrap(1.0)) and equal()(wrap(nan), wrap(nan))
    assert close()(wrap(1.0), wrap(1 + 1e-13)) and not equal()(wrap(1.0), wrap(1 + 1e-13))
    assert not close()(wrap(1.0), wrap(nan))
    result = close()(wrap(1.0), wrap(1.5))
    assert not result and result.residual == pytest.approx(0.5 / 1.5e-9)
    assert f"{path}: 1.0 vs 1.5".lstrip(": ") in result.explanation


@pytest.mark.parametrize(
    ("first", "second", "why"),
    [
        (np.zeros(3), np.zeros((3, 1)), "shape (3,) vs (3, 1)"),
        (np.zeros(3), 0.0, "shape (3,) vs ()"),
        (np.zeros(0), np.zeros((0, 2)), "shape"),
        (np.zeros(2), [[0], [0, 0]], "vs [[0], [0, 0]]"),
        (sparse.eye(2), sparse.eye(3), "shape"),
        (sparse.eye(2), np.ones((2, 2)), "2 of 4"),
        ([1, 2], [1], "length 2 vs 1"),
        ([1], (1,), "[1] vs (1,)"),
        ({"a": 1}, {"b": 1}, "keys only in the first: ['a']; only in the second: ['b']"),
        ({1, 2}, {1}, "only in the first: [2]"),
        (OrderedDict(a=1, b=1), OrderedDict(b=1, a=1), "key order"),
        (10**30, 10**30 + 1, "1 apart"),
        (10**400, 10**400 + 1, "1 apart"),
        (np.array([2**62]), np.array([2**62 + 1]), "1 apart"),
        (np.array([2**63], "u8"), np.array([2**63 - 1]), "1 apart"),
        (np.array([127], "i1"), np.array([-128], "i1"), "255 apart"),
        (Fraction(1, 10**400), Fraction(0), "Fraction"),
        (inf, -inf, "inf vs -inf"),
        (np.array([inf]), np.array([1e308]), "inf vs 1e+308"),
        (1e308, -1e308, "1e+308 vs -1e+308"),
        (1j, -1j, "2 apart"),
        (None, 0, "None vs 0"),
        (None, np.zeros(2), "None vs array"),
        ("a", np.array(["a", "a"]), "'a' vs array"),
        ("1", 1, "'1' vs 1"),
        (np.array(["a"]), np.array(["b"]), "at [0]: 'a' vs 'b'"),
        (np.array(["NaT"], "M8[s]"), np.array([0], "M8[s]"), "NaT"),
        (masked([1, 2], [0, 1]), masked([1, 2], [0, 0]), ".mask[1]"),
        (masked([1, 2], [0, 1]), np.array([1, 2]), ".mask[1]"),
        ([{1}, 0.5, "a"], [{2}, 0.5, "a"], "1 of 3 elements differs at [0]"),
        (pd.Series([1], index=[0]), pd.Series([1], index=[1]), ".index: at [0]: 0 vs 1"),
        (pd.DataFrame({"a": [1]}), pd.DataFrame({"b": [1]}), ".columns"),
        (pd.Series([1]), np.array([1]), "type"),
        (pd.array([1, None]), pd.array([1, 2]), "[1]"),
        (pd.NA, 1, "<NA> vs 1"),
        (Plain(1), Slotted(1), "Plain(value=1) vs Slotted(value=1)"),
        (ValueError("a"), ValueError("b"), "args"),
        (nx.path_graph(3), nx.complete_graph(3), "keys only in the second"),
        (datetime.date(2020, 1, 1), datetime.date(2020, 1, 2), "2020, 1, 2"),
        ([0, 1, 5, 2], [0, 2, 5, 9], "2 of 4 elements differ, the worst at [3]: 2 vs 9"),
        (np.arange(4.0), np.array([0, 2, 2, 9.0]), "2 of 4 elements differ, the worst at [3]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_differences_are_explained(first, second, why):
    for comparator in (equal(), close()):
        result = comparator(first, second)
        assert not result and why in result.explanation and not comparator(second, first)
        assert comparator(first, copy.deepcopy(first)) and comparator(second, copy.deepcopy(second))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (1, 1.0),
        (0.0, -0.0),
        (Decimal("0.5"), Fraction(1, 2)),
        (Decimal("NaN"), nan),
        (np.array([1, 2]), [1, 2]),
        (np.float32(2), np.array(2)),
        (sparse.coo_array(([1, 1, 0], ([0, 0, 1], [0, 0, 1]))), sparse.csr_array([[2, 0], [0, 0]])),
        (Fit(1, seconds=1), Fit(1, seconds=2)),
        ({float("nan"): 1}, {float("nan"): 1}),
        ({float("nan")}, {float("nan")}),
        ({Plain(1): 2}, {Plain(1): 2}),
        (pd.NaT, pd.NaT),
    ],
)
def test_equal_values(first, second):
    assert equal()(first, second) and equal()(second, first)


def test_equal_keeps_an_integer_apart_from_its_rounded_float():
    assert not equal()(2**53 + 1, float(2**53))
    assert not equal()(np.array([2**53 + 1]), np.array([float(2**53)]))


def test_cached_properties_are_no_state():
    used, fresh = nx.path_graph(3), nx.path_graph(3)
    assert used.degree[1] == 2 and equal()(used, fresh)


def test_hidden_state_is_refused_and_not_guessed():
    with pytest.raises(TypeError, match="through"):
        equal()(re.match("a", "a"), re.match("b", "b"))

    class Buffer(io.StringIO):
        pass

    with pytest.raises(TypeError, match="through"):
        equal()(Buffer("a"), Buffer("b"))


def test_a_dataclass_with_its_own_equality_is_believed():
    @dataclasses.dataclass
    class Word:
        text: str

        def __eq__(self, other):
            return self.text.lower() == other.text.lower()

    assert equal()(Word("a"), Word("A")) and not equal()(Word("a"), Word("b"))


def test_images_are_compared_by_colour():
    image = pytest.importorskip("PIL.Image")
    assert close(abs=1)(image.new("L", (2, 2), 7), image.new("L", (2, 2), 8))
    red, blue = (image.new("P", (2, 2), colour) for colour in [(255, 0, 0), (0, 0, 255)])
    assert not equal()(red, blue)


def test_cycles_and_deep_nesting():
    first, second = [1], [1]
    first.append(first)
    second.append(second)
    assert equal()(first, second)
    first, second = 1, 2
    for _ in range(5000):
        first, second = [first], [second]
    assert not equal()(first, second)


@pytest.mark.parametrize(
    ("dtype", "passes", "fails"), [("f2", 4e-3, 2e-2), ("f4", 5e-5, 2e-4), ("f8", 5e-10, 2e-9)]
)
def test_default_tolerances_suit_the_coarser_dtype(dtype, passes, fails):
    one = np.ones(1, dtype)
    assert close()(one, np.array([1 + passes])) and close()(one[0], 1 + passes)
    assert not close()(one, np.array([1 + fails])) and not close()(1 + fails, one[0])


def test_a_given_bound_is_the_only_one():
    assert close()(0.0, 5e-13) and not close()(0.0, 2e-12)
    assert not close(rel=0.1)(0.0, 1e-300) and close(rel=0.1)(100, 110)
    assert not close(abs=1e-12)(1.0, 1 + 1e-10)
    assert close(abs=1)(10**30, 10**30 + 1) and not close(abs=1)(10**30, 10**30 + 2)


def test_ordering():
    assert ascending()([1, 2], [1, 3]) and ascending()(1.0, 1 - 1e-12) and ascending()("a", "b")
    assert "2 vs 1 falls by 1" in ascending()(np.array([1, 2]), np.array([5, 1])).explanation
    assert descending(abs=1)(1, 2) and not descending(abs=1)(1, 2.5) and descending()(inf, 0)
    assert not ascending()(1.0, nan) and not descending()("a", "b")


def test_collections():
    assert unordered()([1, [2], 1], ([2], 1, 1)) and not unordered()([1, 1, 2], [1, 2, 2])
    assert subset()([1], [2, 1]) and not subset()([1, 1], [1, 2]) and subset()({1: 2}, {1: 2, 3: 4})
    assert superset()("ab", "b") and superset()([1], [3]).explanation == "only in the second: [3]"
    assert not unordered()([1], [1, 2]) and not unordered()([1, 2], [1])
    mixed = [None, *range(3000)]  # cannot be sorted, and is too long to try every pair
    assert unordered()(mixed, mixed[::-1])
    assert unordered()(np.eye(3), np.eye(3)[::-1])
    frame = pd.DataFrame({"a": [1, 2]})
    assert unordered()(frame, frame[::-1]) and not unordered()(frame, frame + 1)
    assert unordered(close())([n / 10 for n in range(5000)], [n * 0.1 for n in range(5000)][::-1])


def test_through_a_view():
    assert through(len)("ab", "cd")
    assert through(len, equal())("ab", "c").explanation == "through len: 2 vs 1, 1 apart"
    with pytest.raises(TypeError, match="returned None"):
        through(list.sort)([1], [2])


nested = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=2),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.integers(0, 2), inner),
    max_leaves=5,
)


@given(nested, nested)
def test_equal_agrees_with_python_on_plain_data(first, second):
    assert equal()(first, second).holds == (first == second)
    assert equal()(first, copy.deepcopy(first))


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.floats(0, 1), st.floats(0, 9))
def test_close_agrees_with_isclose(first, second, rel, abs):
    expected = math.isclose(first, second, rel_tol=rel, abs_tol=abs)
    assert close(rel=rel, abs=abs)(first, second).holds == expected


arrays = hnp.arrays(st.sampled_from(["?", "i1", "i8", "u8", "f2", "f4", "f8"]), 3)


@given(arrays, arrays, st.sampled_from([equal(), close(), close(abs=2), ascending(), descending()]))
def test_arrays_agree_with_their_elements(first, second, comparator):
    expected = all(map(comparator, first, second))
    assert comparator(first, second).holds == expected


@given(*[st.lists(st.integers(0, 5), max_size=4)] * 2)
def test_pairing_agrees_with_brute_force(first, second):
    expected = any(
        all(abs(a - b) <= 1 for a, b in zip(first, chosen, strict=True))
        for chosen in itertools.permutations(second, len(first))
    )
    assert subset(close(abs=1))(first, second).holds == expected
    assert superset(close(abs=1))(second, first).holds == expected


@pytest.mark.parametrize(
    ("maker", "side"), [(unordered, "first"), (subset, "first"), (superset, "second")]
)
def test_large_collections_that_differ_much_are_told_apart_quickly(maker, side):
    calls = itertools.count()

    def by(a, b):
        return next(calls) < 30_000 and a == b

    result = maker(by)(range(5000), range(2500, 7500))
    assert not result and result.explanation.startswith(f"only in the {side}: [")
    assert next(calls) < 30_000


def test_items_that_refuse_to_be_sorted_are_still_paired():
    assert not unordered()([Decimal("nan"), Decimal(1)], [Decimal(3), Decimal(2)])


@pytest.mark.parametrize("wrap", [complex, lambda number: np.array([number])])
def test_a_modulus_that_overflows_does_not_widen_the_tolerance(wrap):
    huge = complex(1.7e308, 1.7e308)
    assert not close()(wrap(huge), wrap(1j))
    assert close()(wrap(huge), wrap(huge + 1e295))


def test_a_user_list_gets_the_tolerance():
    assert close()(UserList([0.1 + 0.2]), UserList([0.3]))
    assert not close()(UserList([0.31]), UserList([0.3]))


def test_xarray_dimensions_and_coordinates_count():
    xarray = pytest.importorskip("xarray")
    field = xarray.DataArray(np.eye(2), dims=("x", "y"), coords={"x": [0.0, 0.3]})
    assert close()(field, field.assign_coords(x=[0.0, 0.1 + 0.2]) + 1e-16)
    assert ascending()(field, field + 1) and not ascending()(field, field.assign_coords(x=[1, 2]))
    for other, word in (
        (field.T, "dims"),
        (field.assign_coords(x=[0.3, 0.0]), "coords"),
        (field * 2, "1.0 vs 2.0"),
    ):
        assert word in close()(field, other).explanation
        assert word in close()(*(one.to_dataset(name="heat") for one in (field, other))).explanation
    assert equal()(field.to_dataset(name="heat"), field.to_dataset(name="heat"))


def test_units_count():
    quantity = pytest.importorskip("pint").Quantity
    assert close()(quantity([1.0], "km"), quantity([1000.0], "m"))
    for other in (quantity(1.0, "m"), quantity(1.0, "s"), 1.0):
        assert not close()(quantity(1.0, "km"), other) and not close()(other, quantity(1.0, "km"))


small = st.integers(-20, 20)
kinds = st.sampled_from([int, float, Fraction, Decimal, np.float64, lambda n: np.array([n])])


@given(small, small, kinds, kinds, st.sampled_from([0, 0.25, 0.5]), st.integers(0, 4))
def test_every_kind_of_number_gets_the_same_tolerance(a, b, first, second, rel, apart):
    near = abs(a - b) <= max(apart, rel * abs(a), rel * abs(b))
    for pair in ([first(a)], [first(b)]), (np.ravel(first(a)), np.ravel(second(b))):
        assert close(rel=rel, abs=apart)(*pair).holds == near
        assert ascending(rel=rel, abs=apart)(*pair).holds == (near or b > a)
        assert descending(rel=rel, abs=apart)(*pair).holds == (near or b < a)


@pytest.mark.parametrize("kind", [int, float, Fraction, Decimal])
def test_a_relative_bound_is_of_the_larger_size(kind):
    assert descending(rel=0.5)(kind(10), kind(20)) and ascending(rel=0.5)(kind(-10), kind(-20))
    assert descending(rel=0.5)(kind(-20), kind(-10)) and ascending(rel=0.5)(kind(20), kind(10))
    assert not descending(rel=0.5)(kind(10), kind(21))


def test_all_elements_are_counted():
    assert equal()([1, 2.0, 3], [1, 2.0, 4]).explanation.startswith("1 of 3 elements")
    assert equal()([*"abc"], [*"aYZ"]).explanation.startswith("2 of 3 elements")
    assert equal()(np.array([*"abc"]), np.array([*"abd"])).explanation.startswith("1 of 3 elements")


def test_every_item_without_a_partner_is_named():
    explanation = unordered()([1, 2, 3], [3, 4, 5]).explanation
    assert explanation == "only in the first: [1, 2]; only in the second: [4, 5]"


def test_anything_that_offers_an_array_is_compared_as_one():
    class Tensor:
        def __init__(self, value):
            self._get = lambda: value

        def __array__(self, dtype=None, copy=None):
            return np.array([self._get()])

    assert close()(Tensor(0.3), Tensor(0.1 + 0.2)) and not close()(Tensor(0.3), Tensor(0.4))


def test_missing_values_of_a_column_are_alike_and_its_dtype_sets_the_tolerance():
    assert equal()(pd.Series([None, 1], dtype=object), pd.Series([pd.NA, 1], dtype=object))
    assert close()(pd.Series([1], dtype="f4"), pd.Series([1 + 1e-6], dtype="f4"))


def test_a_container_differs_from_another_kind_with_the_same_items():
    for one, other in ({1}, [1]), ({1}, {1: 1}), ({0: 1}, [1]):
        assert not equal()(one, other) and not equal()(other, one)


def test_a_dataset_differs_from_what_is_no_mapping():
    data = pytest.importorskip("xarray").Dataset({"heat": ("x", [1.0])})
    assert not equal()(data, ["heat"]) and not equal()(["heat"], data)


@pytest.mark.parametrize("make", [object, lambda: lambda: 0])
def test_sentinels_and_functions_are_alike_only_to_themselves(make):
    one, other = make(), make()
    assert equal()([one], [one]) and not equal()([one], [other])


def test_integers_beyond_the_floats_keep_their_distance():
    huge = 10**400
    assert not close(rel=0.1)(huge, 0) and not close(rel=0.1)(huge, 2 * huge)
    assert close(rel=0.1)(huge, huge + huge // 100)


def test_a_view_may_give_none_for_one_side():
    by_key = through(lambda found: found.get("key"))
    assert not by_key({}, {"key": 1}) and not by_key({"key": 1}, {})


def test_sparse_vectors_are_compared_by_place():
    def vector(*items):
        return sparse.coo_array(np.array(items))

    assert equal()(vector(0, 2, 0), vector(0, 2, 0))
    assert "at [1]" in equal()(vector(0, 2, 0), vector(0, 0, 1)).explanation


@pytest.mark.parametrize("dtype, holds", [("c8", True), ("c16", False)])
def test_a_complex_number_has_the_precision_of_its_parts(dtype, holds):
    assert close()(np.array([1], dtype), np.array([1 + 1e-6], dtype)).holds == holds


def test_one_differing_element_of_an_array_counts_once():
    assert close()(np.ones(3), np.array([1.0, 2.0, 1.0])).explanation.startswith("1 of 3 elements")


def test_a_comparison_that_holds_says_how_much_tolerance_it_used():
    assert close(abs=4)([0, 0], [1, 2]).residual == 0.5


@pytest.mark.parametrize("infinity", [math.inf, -math.inf, Decimal("-Infinity")])
def test_no_finite_number_is_close_to_an_infinity(infinity):
    assert not close(rel=0.5)([infinity], [-1e308]) and not close(rel=0.5)([10**400], [infinity])


class Batch(list):
    def __init__(self, items, total):
        super().__init__(items)
        self.total = total


class Priced(list):
    def __init__(self, items, currency):
        super().__init__(items)
        self._currency = currency

    def __eq__(self, other):
        return list.__eq__(self, other) and self._currency == other._currency


@dataclasses.dataclass
class Measured:
    unit: str

    def __array__(self, dtype=None, copy=None):
        return np.zeros(1)


@dataclasses.dataclass
class Refused(Exception):
    code: int


class Cached(Plain):
    value = functools.cached_property(lambda self: 0)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Batch([1], 1), Batch([1], 2)),
        (Priced([1], "EUR"), Priced([1], "USD")),
        (Measured("m"), Measured("km")),
        (Refused(1), Refused(2)),
        (Cached(1), Cached(2)),
        (np.array([5], "m8[ns]"), np.array([5])),
        (np.zeros(1, [("a", "i4")]), np.zeros(1, [("b", "i4")])),
        (np.array(["1", "a"]), [1, "a"]),
        (np.array([2.0**60, 0.5]), [2**60 + 1, 0.5]),
        (pd.Series([1], name="a"), pd.Series([1], name="b")),
        (nx.path_graph(2), nx.path_graph(2, nx.DiGraph)),
        (nx.path_graph(3).degree, nx.cycle_graph(3).degree),
        (nx.path_graph(3).edges(data=True), nx.star_graph(2).edges(data=True)),
        ([np.ma.array([1, 2], mask=[0, 1])], np.array([[1, 2]])),
        (np.ma.masked, 0.0),
        (np.array([2**62], "M8[s]"), np.array([0], "M8[ns]")),
        (np.datetime64(2**62, "s"), np.datetime64(0, "ns")),
    ],
)
def test_no_value_is_half_read(first, second):
    assert not equal()(first, second) and not equal()(second, first)
    assert equal()(first, clone(first))


def test_rounding_and_nan_overrule_an_own_equality():
    assert close()(Priced([0.1 + 0.2], "EUR"), Priced([0.3], "EUR"))
    assert equal()(Priced([float("nan")], "EUR"), Priced([float("nan")], "EUR"))


def test_a_long_text_is_shown_where_it_differs():
    assert "not bad" in equal()("word " * 99 + "not bad", "word " * 99 + "awful").explanation


def test_an_array_without_axes_is_its_element():
    assert equal()(np.array("a"), "a") and equal()("a", np.array("a"))
    assert not equal()(np.array(["a"]), "a") and not ascending()(np.zeros(2), None)


def test_graphs_in_any_order_keep_their_kind_and_attributes():
    path = nx.path_graph(2)
    assert unordered()(path, nx.Graph([(1, 0)]))
    assert not unordered()(path, nx.DiGraph([(0, 1)]))
    assert not unordered()(path, nx.Graph([(0, 1)], unit="km"))


def test_images_with_the_same_indices_differ_by_their_palettes():
    image = pytest.importorskip("PIL.Image")
    red, blue = image.new("P", (2, 2)), image.new("P", (2, 2))
    red.putpalette([255, 0, 0])
    blue.putpalette([0, 0, 255])
    assert equal()(red, red.copy()) and not equal()(red, blue)


def test_each_null_against_a_value_is_counted_once():
    gaps, whole = (pd.Series(row, dtype="Int64") for row in ([1, None, None, None], [1, 2, 3, 4]))
    assert "3 of 4 elements differ" in close()(gaps, whole).explanation


def test_many_plain_objects_are_paired_by_their_state():
    items = [Plain(at) for at in range(3000)]
    twins = [Plain(at) for at in reversed(range(3000))]
    assert unordered(close())(items, twins)
    assert not unordered(close())(items, [*twins[1:], Plain(-1)])


def test_a_library_that_is_too_old_is_refused_by_name(monkeypatch):
    polars = pytest.importorskip("polars")
    monkeypatch.setattr(polars, "__version__", "0.19.12")
    old = type("Old", (polars.Series,), {})([1])
    with pytest.raises(morph.UsageError, match=r"polars 1\.3 or later, and this is 0\.19\.12"):
        morph.equal()(old, old)

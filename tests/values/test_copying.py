import collections
import dataclasses
import pickle
import threading
import types

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import morph
from morph._code.values import literal
from morph._values.copying import clone, copied, fingerprint
from morph._values.describe import describe
from morph._values.packing import packed

grid = np.arange(24.0).reshape(4, 6)
LAYOUTS = [grid, grid.T, grid[::-1, ::2], np.broadcast_to(grid[0], (3, 6)), grid.astype(">f8")]


@pytest.mark.parametrize("array", LAYOUTS)
@pytest.mark.parametrize("copy", [clone, lambda value: pickle.loads(packed(value))])
def test_copies_keep_memory_layout(array, copy):
    (twin,) = copy([array])
    assert np.array_equal(twin, array) and not np.shares_memory(twin, array)
    assert (twin.strides, twin.dtype) == (array.strides, array.dtype)
    assert twin.flags.writeable == array.flags.writeable


def test_copies_keep_aliases_and_sentinels():
    inner, sentinel = [], object()
    twin = clone({"a": inner, "b": (inner, sentinel)})
    assert twin["a"] is twin["b"][0] is not inner and twin["b"][1] is sentinel


def test_a_faulty_deepcopy_does_not_change_an_input():
    class Span(int):
        def __deepcopy__(self, memo):
            return Span(0)

    assert clone([Span(7)]) == [7]


def test_fingerprints_tell_apart_what_a_subject_could():
    values = [1, 1.0, True, 0.0, -0.0, [1], (1,), {1: 1, 2: 2}, {2: 2, 1: 1}, lambda: 1, lambda: 1]
    values += [grid, np.asfortranarray(grid), grid.repeat(2, 1)[:, ::2], grid.astype("f4")]
    assert len({fingerprint(value) for value in values} - {None}) == len(values)
    assert fingerprint([grid]) == fingerprint([grid.copy()])


def test_descriptions_are_short_and_never_raise():
    class Hostile:
        def __repr__(self):
            raise RuntimeError

    cycle = []
    cycle.append(cycle)
    huge = [list(range(10**5)), "x" * 10**6, 10**10**5, np.zeros((999, 999)), cycle, Hostile()]
    assert all(len(describe(value)) < 500 for value in huge)


@given(
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text() | st.binary() | st.complex_numbers(),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner),
        max_leaves=4,
    )
    | hnp.arrays(st.sampled_from(["i1", "f4", "?"]), hnp.array_shapes(min_dims=0, min_side=0))
)
def test_generated_code_rebuilds_the_value(value):
    assert morph.equal()(eval(literal(value, 10**5).code, {"np": np}), value)


def test_a_hashable_value_with_a_mutable_member_is_copied():
    class Stack:
        pass

    problem = collections.namedtuple("Problem", "stack")(Stack())
    assert clone(problem).stack is not problem.stack


@pytest.mark.parametrize("view", [dict.keys, dict.items, types.MappingProxyType])
def test_a_view_of_a_dict_is_kept_as_it_was(view):
    table = {1: 2}
    twin = copied(view(table))
    table.clear()
    assert twin == view({1: 2})


def test_an_uncopyable_part_leaves_the_rest_copied():
    lock, buffer, memo = threading.Lock(), np.zeros(1), {}
    output = {"parts": [buffer, lock]}
    twins = [copied(output, memo), copied(output, memo)]
    buffer[0] = 1
    assert [twin["parts"] for twin in twins] == [[0, lock]] * 2


def test_a_record_describes_members_that_have_no_repr():
    class Stack:
        def __init__(self):
            self.items = [1]

    problem = collections.namedtuple("Problem", "stack")(Stack())
    assert describe(problem) == "Problem(stack=Stack(items=[1]))"


def test_copies_reach_into_cells_and_past_a_lock():
    @dataclasses.dataclass
    class Result:
        table: object
        lock: object = None

    cell = [0]
    table = pd.DataFrame({"a": [cell]})
    twins = [copied(Result(table)).table, copied(Result(table, threading.Lock())).table]
    cell[0] = 1
    assert [twin["a"][0] for twin in twins] == [[0], [0]]

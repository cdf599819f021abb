"""Rows that feed several arguments, and grids of parameters."""

import itertools

import pytest
from hypothesis import strategies as st

import morph

ROWS = [{"a": 1, "b": 10}, {"a": 2, "b": 20}]


def looked_at(*, draw=None, **sources):
    seen = []

    def look(run, **drawn):
        seen.append((*run.inputs.values(), *drawn.values()))
        return True

    relation = morph.Relation("look", follow=None, expect=look, draw=draw)
    morph.Engine(max_examples=5).check(lambda **_: 1, relation, **sources).raise_if_failed()
    return seen


def test_the_parts_of_a_row_stay_together():
    assert looked_at(**morph.each(ROWS)) == [(1, 10), (2, 20)]
    lazy = morph.each(tuple(row.values()) for row in ROWS)
    seen = looked_at(a=lazy[0], c=morph.each("xy"), b=lazy[1])
    assert seen == [(1, "x", 10), (1, "y", 10), (2, "x", 20), (2, "y", 20)]


GRID = {"n": morph.each(range(7)), "m": morph.each("pq"), "one": morph.each([0])}


def test_every_parameter_meets_every_item_once():
    seen = looked_at(a=morph.each([1, 2]), draw=GRID)
    assert seen == list(itertools.product([1, 2], range(7), "pq", [0]))


def test_every_parameter_meets_every_drawn_source():
    seen = looked_at(a=st.integers(), draw={**GRID, "k": st.integers()})
    assert len(seen) == 5 * 14 and len({one[:3] for one in seen}) == 5 * 14


def test_a_failure_in_a_grid_shrinks():
    relation = morph.Relation("plus", follow=lambda s, n: s.but(x=s["x"] + n), draw=GRID)
    witness = morph.check(lambda x: x > 505, relation, x=st.integers(490, 510))["plus"].witness
    assert witness.runs[0]["x"] + witness.parameters["n"] == 506
    assert witness.parameters["m"] == "p" and not witness.replay().holds


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda: looked_at(a=morph.each(ROWS)["c"]), "has no part 'c'"),
        (lambda: looked_at(**morph.each([1, 2])), "a list of dicts"),
        (lambda: looked_at(a=st.none(), draw={"n": morph.each(iter([1]))}), "takes a list"),
    ],
)
def test_misuse_is_explained(misuse, words):
    with pytest.raises(morph.UsageError, match=words):
        misuse()

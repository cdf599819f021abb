"""Chan and Tse's Table I."""

import numpy as np
import pytest
from hypothesis import strategies as st

import morph
from morph import exhibits, numerics
from relations import heat_plate

TABLE_I = {
    4: [107.857, 105.893, 75.714, 175.536, 190.000],
    8: [106.716, 104.789, 74.126, 174.056, 190.000],
    16: [106.344, 104.376, 73.624, 173.472, 189.925],
    32: [106.272, 104.298, 73.518, 173.343, 189.953],
    64: [105.603, 103.357, 72.841, 172.389, 188.657],
}


def verdict(relation, subject=lambda n: TABLE_I[n]):
    return morph.check(subject, relation, n=st.just(4))[relation.name]


@pytest.mark.parametrize("solver", [heat_plate.plate, heat_plate.faulty_plate])
@pytest.mark.parametrize("n", [4, 8])
def test_the_first_two_columns_come_out_to_three_decimals(solver, n):
    assert solver(n, **heat_plate.PAPER_EDGES).ravel()[:5].round(3).tolist() == TABLE_I[n]


def test_exactly_one_combination_is_flagged():
    comparison = verdict(numerics.converges_pointwise("n")).witness.comparison
    assert "1 of 50 combinations: (P5, G3, G4, G5)." in comparison.explanation
    table = comparison.exhibits[0]
    marked = [(table.rows[row][0], table.columns[column]) for row, column in table.marked]
    assert marked == [("P5", "G3"), ("P5", "G4"), ("P5", "G5")]


@pytest.mark.parametrize(("slack", "status"), [(0.027, "violated"), (0.029, "held")])
def test_slack_forgives_no_more_than_it_says(slack, status):
    assert verdict(numerics.converges_pointwise("n", abs=slack)).status == status


def test_triples_need_not_be_neighbours():
    values = {4: 1.0, 8: 2.0, 16: 2.0, 32: 0.0}
    found = verdict(numerics.converges_pointwise("n", levels=4), lambda n: values[n])
    assert "(P1, G1, G2, G4), (P1, G1, G3, G4)." in found.witness.comparison.explanation


def test_the_norm_wise_form_flags_the_table_too():
    assert verdict(numerics.converges("n", abs=0.02)).status == "violated"


def test_only_the_literal_relation_rejects_a_correct_solver():
    def subject(n):
        return heat_plate.plate(n, 753, 439, 588, 127)

    assert verdict(numerics.converges_pointwise("n", abs=1e-6), subject).status == "violated"
    assert verdict(heat_plate.converges, subject).status == "held"


def test_the_demo_marks_the_offending_cells():
    text = str(heat_plate.demo())
    assert "0.9415*" in text
    assert "105.33339*" in text


@pytest.mark.parametrize("factory", [numerics.converges, numerics.converges_pointwise])
def test_a_comparison_that_holds_has_a_table_and_a_plot(factory):
    shown = verdict(factory("n"), lambda n: np.array([1 + n**-2])).example.comparison.exhibits
    assert isinstance(shown[0], exhibits.Table)
    assert shown[-1].log
    assert all(x > 0 and y > 0 for line in shown[-1].lines.values() for x, y in line)

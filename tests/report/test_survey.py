import base64
import dataclasses
import gc
import math
import re
import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st

import morph
from morph._core.survey import Survey

MIRROR = morph.Relation("mirror", follow=lambda run: run.but(x=-run["x"]))
ENGINE = morph.Engine(survey=True, seed=0, max_examples=150)


def survey_of(subject, relation=MIRROR, **sources):
    return ENGINE.check(subject, relation, **sources)[relation.name].survey


def test_the_table_has_every_trial_and_the_rate_is_exact():
    survey = survey_of(lambda x: abs(x) + (x > 75) * 1.0, x=morph.each(range(1, 101)))
    frame = survey.to_pandas()
    assert (survey.trials, survey.failures, survey.rate) == (100, 25, 0.25)
    assert repr(survey) == "25 of 100 trials failed (25%)"
    assert list(frame.columns) == ["status", "x", "residual", "weight"]
    assert frame.x[frame.status == "violated"].tolist() == list(range(76, 101))
    assert (frame.residual[frame.status == "violated"] > 1).all()


def test_the_worst_violation_comes_first():
    survey = survey_of(lambda x: 1.0 + (x > 0) + 50 * (x == 90), x=morph.each(range(1, 101)))
    assert [trial.runs[0]["x"] for trial in survey.violations] == [90, *range(1, 21)]


def test_a_few_words_are_an_axis_rather_than_their_lengths():
    units = morph.each(["pairs", "single", "dozen or so"])
    survey = survey_of(lambda x, unit: x * (unit == "pairs"), x=morph.each([1, 2]), unit=units)
    assert survey.plot().x == "unit"


def test_the_plot_picks_the_input_that_decides():
    numbers = st.integers(1, 1000)
    survey = survey_of(
        lambda a, x, b, items: abs(x) + (x > 0 and len(items) > 3),
        a=numbers,
        x=numbers,
        b=numbers,
        items=st.lists(st.none(), max_size=8),
    )
    assert survey.plot().x == "len(items)"
    assert (survey.plot("a", "b").x, survey.plot("a", "b").y) == ("a", "b")
    assert base64.b64encode(survey.plot().svg.encode()).decode() in survey._repr_html_()
    with pytest.raises(morph.UsageError, match=r"no column 'y'.*'len\(items\)'"):
        survey.plot("y")


@pytest.mark.parametrize("log", [None, True, False])
def test_extreme_inputs_and_crashes_are_plotted(log):
    values = [1e-320, 1e-9, 1, 5, 1e100, -1.7e308, 1.7e308, 10**400, math.inf, math.nan, 0]
    plot = survey_of(lambda x: 1 / x, x=morph.each(values)).plot("x", "status", log=log)
    assert "no finite place for 3 trials" in plot.caption
    assert "raised" in plot.svg and "nan" not in plot.svg


def test_names_never_collide_and_records_give_numbers():
    @dataclasses.dataclass
    class Box:
        width: int

    relation = morph.Relation(
        "grow", draw={"box": st.just(7)}, follow=lambda run: run.but(status=run["status"] + 1)
    )
    survey = survey_of(lambda status, box: status, relation, status=st.just(3), box=st.just(Box(2)))
    row = survey.to_pandas().iloc[0]
    assert (row["status"], row["status (input)"]) == ("violated", 3)
    assert (row["box (drawn)"], row["box.width"]) == (7, 2)


def test_100_000_trials_make_a_small_report_that_keeps_its_one_failure(tmp_path):
    verdict = ENGINE.check(lambda x: abs(x) + (x == 2), MIRROR, x=morph.each([1, 2]))["mirror"]
    survey = Survey()
    for number in range(100_000):
        survey._add(verdict.witness if number == 77_777 else verdict.example)
    frame = survey.to_pandas()
    assert len(frame) == 5001 and frame.weight.sum() == pytest.approx(100_000)
    assert frame.index[frame.status == "violated"].tolist() == [77_778]
    assert 45_000 < frame.index.to_numpy().mean() < 55_000
    verdict = morph.Verdict(relation="mirror", status=verdict.status, trials=100_000, survey=survey)
    morph.Report({"mirror": verdict}, subject="f").save(tmp_path / "report.json")
    loaded = morph.Report.load(tmp_path / "report.json")
    assert (tmp_path / "report.json").stat().st_size < 50_000
    assert loaded["mirror"].survey.to_pandas().weight.sum() == pytest.approx(100_000)
    assert "1 of 100,000 trials failed (0.001%)" in loaded._repr_html_()


def test_few_large_violations_are_kept_whole():
    survey, outputs = Survey(), []
    for _ in range(30):
        run = morph.Run(morph.Case({"x": len(outputs)}), np.empty(2_000_000))
        outputs.append(weakref.ref(run.output))
        survey._add(morph.Trial("big", morph.Status.violated, (run,), {}))
    del run
    gc.collect()
    assert sum(output() is not None for output in outputs) == len(survey.violations) == 4


def test_passes_show_at_a_place_where_others_fail():
    cells = morph.each([(x, y, z) for x in range(3) for y in "ab" for z in range(2)])
    flipped = morph.Relation("flipped", follow=lambda run: run.but(side=1))
    survey = survey_of(
        lambda cell, side: side and cell[0] + cell[2] > 1, flipped, cell=cells, side=morph.each([0])
    )
    svg = survey.plot(lambda cell: cell[0], lambda cell: cell[1]).svg
    assert svg.count("h0m-6 0a") == 2 and "others held here" in svg  # where x is 1


def test_every_place_that_fails_is_drawn():
    cells = morph.each([(x, y) for x in range(20) for y in range(80)])
    flipped = morph.Relation("flipped", follow=lambda run: run.but(side=1))
    survey = survey_of(
        lambda cell, side: side and cell[1] % 2, flipped, cell=cells, side=morph.each([0])
    )
    svg = survey.plot("cell[0]", "cell[1]").svg
    assert len(set(re.findall(r"M(\d+ \d+)h0", svg))) == 1600


def test_columns_shapes_categories_and_functions_are_axes():
    flipped = morph.Relation("flipped", follow=lambda run: run.but(side=1))
    survey = survey_of(
        lambda frame, grid, region, side: side * (frame.price.max() > 5),
        flipped,
        frame=st.integers(0, 9).map(lambda n: pd.DataFrame({"price": [0, n]})),
        grid=st.integers(1, 4).map(lambda n: np.ones((2, n))),
        region=morph.each([f"region number {n}" for n in range(30)]),
        side=st.just(0),
    )
    assert survey.plot().x == "max(frame['price'])"
    assert "region number 29" in survey.plot("region", "grid.shape[1]").svg
    assert survey.plot(lambda grid: grid.size).x == "grid.size"
    with pytest.raises(morph.UsageError, match=r"name its parameters after inputs: \['frame'"):
        survey.plot(len)


def test_the_measures_of_a_long_input_cover_all_of_it():
    for xs in (np.arange(5000), list(range(5000))):
        survey = survey_of(lambda x, xs: x, x=morph.each([1]), xs=morph.each([xs]))
        assert survey.to_pandas()["max(xs)"].tolist() == [4999]


def test_a_survey_that_was_not_asked_for_is_none_and_says_how_to_get_one():
    verdict = morph.check(abs, MIRROR, x=morph.each([1]))["mirror"]
    assert verdict.survey is None
    with pytest.raises(morph.UsageError, match=r"Engine\(survey=True\)"):
        verdict.survey.plot()

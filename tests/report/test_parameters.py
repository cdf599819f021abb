"""A report shows the parameters that ran, and a given parameter runs as it was given."""

import numpy as np
import pytest
from hypothesis import strategies as st

import morph
from morph import relations
from morph._report import regression
from morph.stochastic import in_distribution

SCALE = relations.scale("x", degree=0).but(draw={"power": st.just(-3)})  # an integer gets 2**3


def identity(x):
    return x


def witness_of(relation, value=5):
    (verdict,) = morph.check(identity, relation, x=morph.each([value])).values()
    return verdict.witness


@pytest.mark.parametrize(
    ("relation", "shown"),
    [
        (SCALE, "power = 3"),
        (in_distribution(SCALE, draws=20), "power = 3"),
        (
            relations.chain(SCALE).but(draw={"steps": st.just([(SCALE.name, {"power": -3})] * 2)}),
            "steps = [('scale(x, degree=0)', {'power': 3})]",
        ),
    ],
)
def test_every_report_has_the_fitted_power(relation, shown, tmp_path):
    report = morph.check(identity, relation, x=morph.each([5]))
    report.save(tmp_path / "report.json")
    loaded = morph.Report.load(tmp_path / "report.json")
    assert f"drawn {shown}" in repr(report) and f"drawn {shown}" in repr(loaded)
    assert shown in report._repr_html_().replace("&#x27;", "'")


def test_a_survey_has_the_fitted_power():
    engine = morph.Engine(survey=True, seed=0)
    (verdict,) = engine.check(lambda x: min(x, 40), relations.scale("x"), x=st.just(5)).values()
    rows = verdict.survey.to_pandas()
    assert list(rows["status"] == "violated") == list(rows["power"] > 3)


@pytest.mark.parametrize("value", [np.float16(3), np.float32(3), np.int8([100, -100]), 1e308, 5])
@pytest.mark.parametrize("step", [-23, 1, 20])
def test_the_step_that_is_shown_gives_the_same_offset(value, step):
    shift = relations.shift("x").but(draw={"step": st.just(step)})
    witness = witness_of(shift, value)
    again = witness.replay(parameters=witness._parameters_used())
    assert np.all(again.runs[1]["x"] == witness.runs[1]["x"])


def test_paging_shows_the_length_of_its_small_pages():
    paging = relations.paging("offset", "limit").but(draw={"length": st.just(2)})
    report = morph.check(lambda offset, limit=2: [1, 2, 3][:limit], paging, offset=st.just(0))
    assert "drawn length = 3" in repr(report)


@pytest.mark.parametrize(
    ("relation", "parameters"),
    [
        (relations.chain(SCALE), {"steps": [(SCALE.name, {"power": 100})]}),
        (in_distribution(SCALE, draws=20), {"power": 100}),
    ],
)
def test_a_given_power_runs_inside_another_relation(relation, parameters):
    trial = witness_of(relation).replay(parameters=parameters)
    assert trial.runs[1]["x"] == trial.replay().runs[1]["x"] == 5 * 2**100
    assert "as_given" not in repr(trial)
    with pytest.raises(morph.Violation, match=str(5 * 2**100)):
        names = {}
        exec(regression.written(trial, {})[0], names)
        next(test for name, test in names.items() if name.startswith("test_"))()


def test_a_given_step_that_a_chain_cannot_take_is_refused():
    steps = [(SCALE.name, {"power": 1})] * 2
    trial = witness_of(relations.chain(SCALE)).replay(parameters={"steps": steps})
    assert trial.status == "vacuous" and "only one factor" in trial.comparison.explanation

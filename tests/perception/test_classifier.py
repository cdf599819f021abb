import functools
import json
import math
from pathlib import Path
from random import Random

import pytest

import morph
from morph import UsageError, relations
from morph.perception import Classifier

SAMPLE = Path(__file__).parent.parent / "formats" / "classifier-1.json"


def root(x, error=1e-3):
    return math.sqrt(x) * (1 + error)


def errors(run):
    return {"residual": abs(run.output**2 / run["x"] - 1), "sign": float(run.output < 0)}


def crashes(x):
    raise ArithmeticError


def train(*faulty):
    inputs = [{"x": x} for x in range(1, 9)]
    return Classifier.train(root, faulty=faulty, inputs=inputs, errors=errors)


@pytest.fixture(scope="module")
def classifier():
    return train(functools.partial(root, error=0.01), crashes, root)


def test_it_accepts_what_is_about_as_good_as_the_reference(classifier):
    assert all(classifier.judge(root(50, error), x=50) for error in (0, 1e-3, -2e-3))
    assert "its residual is 0.0404" in classifier.judge(root(50, 0.02), x=50).explanation


def test_it_rejects_nan_and_errors_that_training_never_saw(classifier):
    assert not classifier.judge(math.nan, x=50)
    assert not classifier.judge(-root(50), x=50)


def test_each_stage_reports_its_share(classifier):
    def subject(x):
        return root(x, 0.1 if x <= 2 else 1e-3 if x == 10 else 0)

    scale = relations.scale("x", degree=0.5).but(name="scale")
    hundredfold = morph.Relation(
        "hundredfold",
        follow=lambda source: source.but(x=source["x"] * 100),
        expect=lambda source, other: morph.close()(source.output * 10, other.output),
        when=lambda source: source["x"] != 5,
    )
    sources = morph.each([float(x) for x in range(1, 11)])
    report = morph.check(subject, classifier.then(hundredfold, scale), x=sources)
    assert report["classifier"].status == report["hundredfold"].status == "violated"
    assert report["classifier"].summary.explanation.startswith("rejected 2 of 10 outputs (20%)")
    assert report["hundredfold"].summary.explanation.startswith("rejected 1 of 7 trials")
    assert report["hundredfold"].witness.runs[0]["x"] == 10
    assert report["scale"].skips["the classifier had rejected the output"] >= 2
    assert morph.check(subject, classifier.then(false_alarms=0.2), x=sources).ok


def test_variants_that_do_no_harm_cannot_train_it():
    with pytest.raises(UsageError, match="only 0 of 8 faulty outputs"):
        train(root)


def test_it_judges_alike_after_saving(classifier, tmp_path):
    (tmp_path / "mine.json").write_text("{}")
    with pytest.raises(UsageError, match="no saved classifier"):
        classifier.save(tmp_path / "mine.json")
    classifier.save(tmp_path / "saved.json")
    classifier.save(tmp_path / "saved.json")
    loaded = Classifier.load(tmp_path / "saved.json", root, errors=errors)
    for output in (root(4, step / 1000) for step in range(12)):
        assert loaded.judge(output, x=4) == classifier.judge(output, x=4)


def test_version_1_always_loads():
    loaded = Classifier.load(SAMPLE, root, errors=errors)
    assert loaded.judge(2.001, x=4)
    assert not loaded.judge(2.5, x=4)
    with pytest.raises(UsageError, match="training saw"):
        Classifier.load(SAMPLE, root, errors=lambda run: {"other": 1}).judge(2, x=4)


def test_a_damaged_file_is_refused_or_still_gives_a_verdict(tmp_path):
    rng, refused = Random(0), 0
    for _ in range(100):
        stored = json.loads(SAMPLE.read_text())
        holder = rng.choice([stored, tree := stored["trees"][0], *tree.values()])
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = rng.choice([None, 0, -5, 10**9, "x", [], [[]], math.nan])
        (tmp_path / "damaged").write_text(json.dumps(stored))
        try:
            assert not Classifier.load(tmp_path / "damaged", root, errors=errors).judge(-9, x=4)
        except UsageError:
            refused += 1
    assert refused > 50

import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import morph
from morph import exhibits

SAMPLE = Path(__file__).parents[1] / "formats" / "report-1.json"


def varied_report():
    """The report that the sample of version 1 was written from."""
    shown = [
        exhibits.Table("table", ["a", "b"], [["1", "2"]], marked=[(0, 1)]),
        exhibits.Timeline("timeline", ["put(1)", "get(1)"], marked=[1]),
        exhibits.Code("code", "x = 1"),
        exhibits.Plot("plot", {"error": [(1, 2), (2, math.inf)]}, log=True),
        exhibits.Sound("sound", b"RIFF"),
    ]
    relations = [
        morph.Relation(
            "doubled",
            draw={"times": st.just(2)},
            follow=lambda run, times: run.but(x=run["x"] * times),
            expect=lambda *_: morph.Comparison(False, "apart", residual=math.inf, exhibits=shown),
        ),
        morph.Relation(
            "shape", follow=lambda run: run.but(shape=(2, 2, 1)), expect=lambda *_: True
        ),
        morph.Relation("peer", follow=lambda run: morph.Case({}, subject=abs), known_failure="old"),
        morph.Relation("never", follow=lambda run: run.but(x=0), when=lambda run: False),
    ]

    def fill(x, shape):
        return np.full(shape, x)

    engine = morph.Engine(seed=5, survey=True, max_examples=2)
    return engine.check(fill, relations, x=morph.each([1.5, 3]), shape=morph.each([(2, 2)]))


def test_a_loaded_report_reads_and_saves_as_the_first_did(tmp_path):
    report = varied_report()
    report.save(tmp_path / "new" / "first.json")
    loaded = morph.Report.load(tmp_path / "new" / "first.json")
    loaded.save(tmp_path / "second.json")
    assert loaded._repr_html_() == report._repr_html_()
    assert (tmp_path / "second.json").read_text() == (tmp_path / "new" / "first.json").read_text()
    with pytest.raises(morph.UsageError, match="no code to run"):
        loaded["doubled"].witness.replay()


def test_version_1_always_loads():
    report = morph.Report.load(SAMPLE)
    assert (report.subject, report.seed, report.ok) == ("fill", 5, False)
    assert [one.status for one in report.values()] == ["violated", "held", "crashed", "vacuous"]
    witness = report["doubled"].witness
    assert (witness.parameters, witness.runs[1]["x"]) == ({"times": 2}, 3.0)
    assert witness.comparison.residual == math.inf
    assert report["doubled"].survey.to_pandas().x.tolist() == [1.5, 3]
    assert report["peer"].ok and "follow-up, on abs" in repr(report)


def test_version_2_always_loads():
    report = morph.Report.load(SAMPLE.with_name("report-2.json"))
    verdict = report["test_shop.py::test_median::reverse(xs)"]
    assert (verdict.status, verdict.condition) == ("violated", "len(xs) is even")
    assert verdict.suspects[0] == ("shop.py", 7) and verdict.survey.failures > 0
    assert "`when` was false" in report["test_shop.py::test_later::even"].remarks[0]
    for shown in (repr(report), report._repr_html_()):
        assert "3 of 4 tests failed" in shown and "in setup, FileNotFoundError: model.pkl" in shown
        assert "It fails when len(xs) is even." in shown and "shop.py:7" in shown


def test_version_3_always_loads():
    report = morph.Report.load(SAMPLE.with_name("report-3.json"))
    assert report["test_suite.py::test_abs::negate(x)"].ok and not report.ok
    assert repr(report).startswith("1 of 3 tests failed, and the run was cut short")
    assert "no model" in report._repr_html_()


def test_a_test_that_version_1_knew_to_have_failed_is_not_ok(tmp_path):
    document = json.loads(SAMPLE.read_text())
    (check,) = document["checks"]
    check.update(test="test_a", test_failed=True, verdicts=check["verdicts"][1:2])
    (tmp_path / "report.json").write_text(json.dumps(document))
    report = morph.Report.load(tmp_path / "report.json")
    assert all(report.values()) and not report.ok


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_that_windows_saved_loads(tmp_path, encoding):
    text = json.dumps(json.loads(SAMPLE.read_text()), indent=2).replace("\n", "\r\n")
    (tmp_path / "report.json").write_bytes(text.encode(encoding))
    assert repr(morph.Report.load(tmp_path / "report.json")) == repr(morph.Report.load(SAMPLE))


VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(st.characters()) | st.binary(),
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text() | st.none(), inner)
    ),
    max_leaves=6,
)


@settings(max_examples=60, deadline=None)
@given(VALUES, VALUES, st.text(st.characters(), min_size=1))
def test_any_values_show_alike_after_a_round_trip(tmp_path_factory, first, second, name):
    runs = tuple(morph.Run(morph.Case({"x": value}), value) for value in (first, second))
    trial = morph.Trial(name, morph.Status.violated, runs, {"k": second})
    verdict = morph.Verdict(relation=name, status=trial.status, trials=1, witness=trial)
    report, folder = morph.Report({name: verdict}, subject=name), tmp_path_factory.getbasetemp()
    report.save(folder / "any.json")
    report.save(folder / "any.html")
    assert repr(morph.Report.load(folder / "any.json")[name]) == repr(verdict)


def places(node):
    children = node.items() if isinstance(node, dict) else enumerate(node)
    for key, child in children:
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


@settings(max_examples=250, deadline=None)
@given(
    st.randoms(use_true_random=True),
    st.sampled_from([None, -1, 10**400, 0.5, "<", True, [], [[]], {}, {"a": 1}]),
)
def test_a_damaged_report_is_refused_or_shown(tmp_path_factory, random, junk):
    document = json.loads(SAMPLE.with_name(f"report-{random.choice([1, 2])}.json").read_text())
    node, key = random.choice(list(places(document)))
    node[key] = junk
    file = tmp_path_factory.getbasetemp() / "damaged.json"
    file.write_text(json.dumps(document))
    try:
        report = morph.Report.load(file)
    except morph.UsageError as error:
        assert "damaged.json" in str(error)
    else:
        assert repr(report) and "<div" in report._repr_html_()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is not JSON"),
        (b"\x80\x04K\x01.", "is not JSON"),
        (b"[" * 100_000, "is not JSON"),
        (b"[1]", "not a morph report"),
        (b'{"format": "morph-report", "version": 4}', "version 4.*Upgrade"),
        (b'{"format": "morph-report", "version": 1}', "'checks' is missing"),
        (b'{"format": "morph-report", "version": 1, "checks": []}', "holds no check"),
    ],
    ids=range(7),
)
def test_other_files_are_refused_by_name(tmp_path, content, words):
    (tmp_path / "file.json").write_bytes(content)
    with pytest.raises(morph.UsageError, match=words):
        morph.Report.load(tmp_path / "file.json")


def test_a_failed_save_loses_nothing(tmp_path, monkeypatch):
    report, file = morph.Report.load(SAMPLE), tmp_path / "report.json"
    file.write_text(old := SAMPLE.read_text())
    with pytest.raises(morph.UsageError, match=r"\.html or \.json"):
        report.save(tmp_path / "report.pdf")

    def fill_the_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_the_disk)
    with pytest.raises(morph.UsageError, match="No space left"):
        report.save(file)
    assert list(tmp_path.iterdir()) == [file] and file.read_text() == old

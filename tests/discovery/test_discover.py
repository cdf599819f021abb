import itertools
import random
import runpy
import statistics
import sys

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import morph
from morph._cli import main

ENGINE = morph.Engine(max_examples=80, seed=0)
BRIEF = morph.Engine(max_examples=25, seed=0)
numbers = st.lists(st.integers(-1000, 1000), min_size=1)


def median_wrong_for_eleven(xs):
    return sorted(xs)[6] if len(xs) == 11 else statistics.median(xs)


@pytest.fixture(scope="module")
def faulty():
    return morph.discover(median_wrong_for_eleven, morph.Engine(max_examples=400), xs=numbers)


@pytest.mark.parametrize(
    ("subject", "name", "textbook", "false"),
    [
        (
            statistics.median,
            "data",
            "permute({}) scale({},degree=1) shift({},output=alike) negate({},output=alike)",
            "shift({})",
        ),
        (sorted, "iterable", "permute({}) idempotent({}) scale({},degree=1)", "involution({})"),
        (np.std, "a", "permute({}) scale({},degree=1) shift({}) negate({})", "monotone({})"),
    ],
)
def test_textbook_relations_are_observed(subject, name, textbook, false):
    report = morph.discover(subject, ENGINE, **{name: numbers})
    assert isinstance(report, morph.Report) and report.ok, report
    assert {one.format(name).replace(",", ", ") for one in textbook.split()} <= {*report.observed}
    assert report[false.format(name)].status == "violated"


def test_a_rare_fault_comes_first_with_a_small_witness(faulty):
    first = next(iter(faulty.values()))
    assert not faulty.ok and first.relation == faulty.near_misses[0]
    assert len(first.witness.runs[0]["xs"]) == 11
    assert len(set(first.witness.runs[0]["xs"])) <= 3
    assert first.witness.replay(statistics.median).holds


def test_the_text_goes_from_near_misses_to_what_does_not_apply(faulty):
    text = repr(faulty)
    places = [text.index(word) for word in ("Near misses", "follow-up", "Observed", "Do not apply")]
    assert places == sorted(places)
    assert "prove" not in text and max(map(len, text.splitlines())) <= 80
    assert "near miss" in faulty._repr_html_() and "Do not apply" in faulty._repr_html_()


def test_a_report_can_be_saved_as_data(faulty, tmp_path):
    faulty.save(tmp_path / "report.json")
    assert list(morph.Report.load(tmp_path / "report.json")) == list(faulty)


def test_relations_share_their_source_calls():
    calls = []
    items = [[n, 7, -3 * n] for n in range(100, 110)]
    report = morph.discover(
        lambda xs: calls.append(xs) or max(xs), morph.Engine(max_examples=10), xs=morph.each(items)
    )
    # One look, one shared run, two for determinism, and one that sees whether rounding matters.
    assert len(report) > 20 and max(map(calls.count, items)) <= 12


def test_several_arguments_change_in_step():
    def mean(xs, weights):
        return np.average(xs, weights=weights)

    def weights(xs):
        return st.lists(st.integers(1, 4), min_size=len(xs), max_size=len(xs))

    report = morph.discover(mean, BRIEF, xs=numbers, weights=weights)
    expected = {"permute(xs, weights)", "weights(weights, xs)", "scale(weights, degree=0)"}
    assert expected <= set(report.observed)


def test_text_relations_come_from_a_hint():
    def words(text: str) -> list[str]:
        return text.lower().split()

    assert {"recase(text)", "whitespace(text)"} <= set(morph.discover(words, BRIEF).observed)


def test_a_frequent_fault_is_a_near_miss_with_its_condition():
    engine = morph.Engine(seed=0, max_examples=200)
    report = morph.discover(lambda xs: sorted(xs)[len(xs) // 2], engine, xs=numbers)
    assert not report.ok and report["negate(xs, output=alike)"].condition == "len(xs) is even"


def test_sources_come_from_the_examples_in_a_docstring():
    def spread(readings, unit, signed=False):
        """
        >>> spread([3.5, 1.0, 2.0], "volt")
        2.5
        """
        seen.append(signed)
        return {"volt": 1}[unit] * (max(readings) - min(readings)) * (-1 if signed else 1)

    seen = []
    assert "permute(readings)" in morph.discover(spread, ENGINE, unconfined=True).observed
    assert set(seen) == {False, True}


def test_a_count_never_grows_past_its_sources():
    seen = []
    morph.discover(lambda n: seen.append(n) or n * n, BRIEF, unconfined=True, n=st.integers(0, 20))
    assert max(seen) <= 20


def test_notes_name_what_spoils_the_findings():
    text = " ".join(
        repr(morph.discover(statistics.mean, BRIEF, data=st.lists(st.integers()))).split()
    )
    assert "skipped, such as data=[]: StatisticsError" in text
    assert "different outputs" in repr(morph.discover(lambda x: random.random(), BRIEF, x=numbers))
    assert "outputs were all 0" in repr(morph.discover(lambda x: 0, BRIEF, x=numbers))


def test_an_endless_data_set_is_cut_short():
    report = morph.discover(abs, BRIEF, x=morph.each(itertools.count(-9.5)))
    assert "negate(x)" in report.observed


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: morph.discover(lambda xs: 1 / 0, xs=numbers), "raised on all.*ZeroDivisionError"),
        (lambda: morph.discover(lambda xs: None, xs=numbers), "every output was None"),
        (lambda: morph.discover(lambda blob: 1), "needs a source for 'blob'"),
        (lambda: morph.discover(sorted, numbers), "by name"),
        (lambda: morph.discover(lambda xs: xs, BRIEF, xs=numbers).as_test(), "cannot import"),
    ],
)
def test_misuse_is_explained(call, words):
    with pytest.raises(morph.UsageError, match=words):
        call()


@st.composite
def homemade(draw):
    return draw(numbers)


@pytest.mark.parametrize(
    ("source", "code"),
    [
        (numbers.map(tuple).filter(lambda xs: len(xs) < 9), "st.lists("),
        (hnp.arrays("int16", 4, elements=st.integers(-99, 99), unique=True), "hnp.arrays("),
        (morph.relations.arrays("int16", 4), "relations.arrays("),
        (morph.each([[1, 5, 2], [4, -4], [0, 9, 9, 3]]), "morph.each("),
        (homemade(), "@example("),
    ],
    ids=["lambda", "hypothesis arrays", "morph arrays", "data set", "composite"],
)
def test_the_written_test_passes_and_can_fail(source, code, tmp_path, monkeypatch):
    path = tmp_path / "test_found.py"
    morph.discover(np.median, BRIEF, a=source).save(path)
    assert code in path.read_text()
    test = runpy.run_path(str(path))["test_numpy_median"]

    with monkeypatch.context() as patch:
        patch.setattr(morph, "check", BRIEF.check)
        test()
        patch.setattr(np, "median", lambda a: a[0])
        patch.setattr(morph, "check", morph.Engine(shrink_calls=0, max_examples=25).check)
        with pytest.raises(morph.Violation):
            test()


def test_a_test_file_is_never_overwritten(tmp_path):
    (path := tmp_path / "test_mine.py").write_text("mine")
    with pytest.raises(morph.UsageError, match="exists"):
        morph.discover(abs, BRIEF, x=st.floats(-9, 9)).save(path)
    assert path.read_text() == "mine"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "spread_module.py").write_text(
        "def spread(xs: list[float]) -> float:\n    return max(xs) - min(xs)\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    yield tmp_path
    sys.modules.pop("spread_module", None)


def test_the_command_takes_a_module_and_a_source(capsys, project):
    assert main(["discover", "math:fabs", "--source=x=st.floats(-9, 9)", "--max-examples=30"]) == 0
    assert "negate(x) " in capsys.readouterr().out.partition("Do not apply")[0]


def test_the_command_writes_a_test_that_runs(project, capsys, monkeypatch):
    monkeypatch.syspath_prepend(project)  # as pytest does for a test's own folder
    flags = ["--max-examples=40", "--seed=1", "--write=test_spread.py"]
    assert main(["discover", "spread_module.py:spread", *flags]) == 0
    assert "scale(xs, degree=1)" in capsys.readouterr().out.partition("Do not apply")[0]
    assert "invalid=[ValueError]" in (project / "test_spread.py").read_text()
    runpy.run_path("test_spread.py")["test_spread_module_spread"]()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["median:"], "MODULE:NAME"),
        (["nowhere_at_all:f"], "cannot import"),
        (["statistics:medain"], "has no 'medain'"),
        (["operator:neg", "--max-examples=5"], "--source"),
        (["statistics:median", "--source", "data=lists("], "SyntaxError"),
        (["spread_module:spread", "--write", "spread_module.py"], "new .py file"),
    ],
)
def test_the_command_explains_misuse(arguments, words, project, capsys):
    assert main(["discover", *arguments]) == 2
    assert words in capsys.readouterr().err

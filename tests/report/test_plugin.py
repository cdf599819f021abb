import json
import re

import pytest

import morph

SUITE = """
import os
import morph
from hypothesis import strategies as st

engine = morph.Engine(seed=0)
even = morph.Relation("even", follow=lambda run: run.but(x=-run["x"]), when=lambda r: r["x"] > 2)
shift = morph.Relation("<b>shift", follow=lambda run: run.but(x=run["x"] + 1))

@engine.holds(even, shift.but(known_failure="ties unsorted"), x=morph.each(range(10)))
def test_known(x):
    return abs(x)

@engine.holds(even, shift, x=morph.each(range(10)))
def test_fails(x, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return x * x

def test_repeats():
    for _ in range(3):
        assert not engine.check(abs, shift, x=morph.each([1]))
"""

SUMMARY = [
    "*= morph =*",
    "test_suite.py::test_fails",
    "  violated  <b>shift: 1 trial",
    "  held      even: 7 trials, 3 skipped",
    "            remark: Skipped 3 of 10 trials: `when` was false (3).",
    "test_suite.py::test_known",
    "  held      even: 7 trials, 3 skipped",
    "            remark: Skipped 3 of 10 trials: `when` was false (3).",
    "  violated  <b>shift: 1 trial (known failure: ties unsorted)",
    "test_suite.py::test_repeats (the test did not fail)",
    "  violated  <b>shift: 3 trials",
    "5 relations in 19 trials: 2 held, 3 violated (2 with remarks)",
]


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["serial", "xdist"])
def test_the_summary_and_both_reports(pytester, flags):
    pytester.makepyfile(test_suite=SUITE)
    result = pytester.runpytest_subprocess(*flags, "--morph-html=out/r.html", "--morph-json=r.json")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(SUMMARY, consecutive=True)
    report = morph.Report.load(pytester.path / "r.json")
    assert len(report) == 7 and report["test_suite.py::test_known::<b>shift"].ok
    assert report["test_suite.py::test_fails::<b>shift"].witness.runs[1].output == 1
    assert "test_suite.py::test_repeats::<b>shift #3" in report
    report.save(pytester.path / "again.html")
    page = (pytester.path / "out" / "r.html").read_text("utf-8")
    assert page == (pytester.path / "again.html").read_text("utf-8")
    assert "&lt;b&gt;shift" in page and "<b>shift" not in page


def test_a_suite_without_morph_imports_nothing_heavy(pytester):
    pytester.makepyfile(
        """
        import sys

        def test_plain():
            assert not {"attrs", "hypothesis", "numpy", "rich"} & set(sys.modules)
            assert len([name for name in sys.modules if name.startswith("morph")]) == 6
        """
    )
    result = pytester.runpytest_subprocess("-p", "no:anyio")  # it imports attrs
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("*= morph =*")


def test_a_long_summary_is_cut_but_keeps_failures(pytester):
    many = "\n[engine.check(abs, even.but(name=str(n)), x=morph.each([3])) for n in range(60)]"
    pytester.makepyfile(test_suite=f"{SUITE}\ndef test_a_lot():{many.replace(chr(10), ' ')}")
    result = pytester.runpytest_subprocess()
    result.stdout.fnmatch_lines([*SUMMARY[:4], "(25 more; list them with --morph-summary=all)"])


def test_a_report_that_cannot_be_written_fails_the_run(pytester):
    pytester.makepyfile("def test_plain(): pass")
    (pytester.path / "file").touch()
    result = pytester.runpytest_subprocess("--morph-html=file/r.html", "--morph-json=r.json")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*morph: cannot write*r.html*"])


def test_a_run_that_dies_leaves_no_green_report_and_replaces_no_other_file(pytester):
    source = pytester.makepyfile("import os\ndef test_plain(): 'DIE' in os.environ and os._exit(1)")
    assert pytester.runpytest_inprocess(f"--morph-json={source}").ret == pytest.ExitCode.USAGE_ERROR
    assert pytester.runpytest_inprocess("--morph-json=r.json").ret == pytest.ExitCode.OK
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DIE", "1")
        pytester.runpytest_subprocess("--morph-json=r.json")
    assert not json.loads((pytester.path / "r.json").read_text())["ok"]


FAILING = """
import morph, pytest
from hypothesis import strategies as st

even = morph.Relation("even", follow=lambda run: run.but(x=-run["x"]), when=lambda r: r["x"] > 2)
numbers = morph.each(range(9))

@pytest.fixture
def model():
    raise FileNotFoundError("model.pkl")

@morph.holds(even, x=numbers)
def test_fine(x): return abs(x)

@morph.holds(even, x=numbers)
def test_fixture(model, x): return abs(x)

def test_misuse(): morph.check(abs, x=numbers)

def test_later():
    assert morph.check(abs, even, x=numbers)
    assert 1 == 2, "too slow"

@morph.as_given(even, x=st.integers(3, 9))
def test_given(x): return x

@morph.holds(morph.relations.reverse("words"), words=morph.each([["good"] * 200 + ["bad"]]))
def test_text(words): return " ".join(words)
"""
REASONS = {
    "test_broken.py": "in collection, ModuleNotFoundError",
    "test_other.py::test_unrelated": "assert False",
    "test_suite.py::test_fixture": "in setup, FileNotFoundError: model.pkl",
    "test_suite.py::test_given": "Violation",
    "test_suite.py::test_later": "AssertionError: too slow",
    "test_suite.py::test_misuse": "there is no relation to check",
    "test_suite.py::test_text": "Violation",
}


@pytest.mark.needs("chromium")
def test_every_failed_test_leads_the_page_at_any_width(pytester, browser):
    pytester.makepyfile(
        test_suite=FAILING,
        test_broken="import morph\nimport gone",
        test_other="def test_unrelated(): assert False",
    )
    flags = "--continue-on-collection-errors", "--morph-html=r.html", "--morph-json=r.json"
    result = pytester.runpytest_subprocess(*flags)
    result.stdout.fnmatch_lines(
        ["*::test_later", "  failed    Assert*", "  held *"], consecutive=True
    )
    document = json.loads((pytester.path / "r.json").read_text())
    assert [one["test"] for one in document["failed_tests"]] == list(REASONS) and not document["ok"]
    for width, scheme in [(390, "dark"), (1280, "light")]:
        page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
        page.goto((pytester.path / "r.html").as_uri())
        page.screenshot(path=pytester.path / f"{width}.png", full_page=True)
        assert page.locator("body").inner_text().startswith("7 of 8 tests failed")
        for item, (test, reason) in zip(page.locator("li").all(), REASONS.items(), strict=True):
            assert reason in item.inner_text()
            item.get_by_role("link").click()
            assert page.locator(":target").inner_text().startswith(f"failed {test}")
        source, follow_up = (one.bounding_box() for one in page.locator("td.run").all()[:2])
        assert (source["y"] < follow_up["y"]) == (width == 390)
        assert follow_up["x"] + follow_up["width"] <= width
        assert page.get_by_text("Skipped 3 of 9").first.bounding_box()["width"] > 200
        assert page.evaluate("document.documentElement.scrollWidth") <= width


HOLDING = FAILING.partition("@pytest")[0] + "def test_a(): morph.check(abs, even, x=numbers)\n"
RED, GREEN, AMBER = "rgb(207, 34, 46)", "rgb(26, 127, 55)", "rgb(154, 103, 0)"
# The rest of a suite, pytest's flags, and the page's headline, its colour and a further text.
RUNS = {
    "green": ("def test_b(): pass", ["-x"], "2 of 2 tests passed", GREEN, "1 held"),
    "plain failure": ("def test_b(): assert 0", ["-x"], "1 of 2 tests failed", RED, "::test_b"),
    "missing fixture": ("def test_b(gone): pass", [], "1 of 2 tests failed", RED, "in setup"),
    "skip after a check": (
        "def test_b(): test_a(); pytest.skip('no model')",
        [],
        "1 of 2 tests passed",
        GREEN,
        "skipped test_suite.py::test_b",
    ),
    "only an expected failure": (
        "@pytest.mark.xfail(reason='not yet')\ndef test_b(): assert 0",
        ["-k", "test_b"],
        "0 of 1 test passed",
        AMBER,
        "not yet",
    ),
    "first failure": (
        "def test_b(): assert 0\ndef test_c(): pass",
        ["-x"],
        "1 of 2 tests failed, and the run was cut short",
        RED,
        "1 test not run",
    ),
    "Ctrl-C": (
        "def test_b(): raise KeyboardInterrupt",
        [],
        "1 of 1 test passed, and the run was cut short",
        RED,
        "KeyboardInterrupt",
    ),
}


@pytest.mark.needs("chromium")
@pytest.mark.parametrize(("rest", "flags", "headline", "colour", "text"), RUNS.values(), ids=RUNS)
def test_the_headline_agrees_with_pytest(pytester, browser, rest, flags, headline, colour, text):
    pytester.makepyfile(test_suite=HOLDING + rest)
    result = pytester.runpytest_subprocess("--morph-html=r.html", "--morph-json=r.json", *flags)
    page = browser.new_page()
    page.goto((pytester.path / "r.html").as_uri())
    assert page.locator("h1").inner_text() == headline
    assert page.locator("h1").evaluate("h1 => getComputedStyle(h1).backgroundColor") == colour
    shown = page.locator("body").inner_text()
    assert text in shown and f"exit code is {result.ret:d}." in shown
    for count in re.findall(r"\d+ (?:passed|failed|skipped|xfailed|error)", result.outlines[-1]):
        assert count in shown
    assert json.loads((pytester.path / "r.json").read_text())["ok"] == (result.ret == 0)
    if colour != AMBER:  # a file without a check is refused
        morph.Report.load(pytester.path / "r.json").save(pytester.path / "again.json")
        assert morph.Report.load(pytester.path / "again.json").ok == (result.ret == 0)

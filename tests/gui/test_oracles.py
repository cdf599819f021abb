"""Oracles and baseline files, on traces that are written out here."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import morph
from morph import gui, relations
from morph.gui._baseline import dumps, loads

SAMPLE = Path(__file__).parent.parent / "formats" / "gui-1.baseline"


def state(text="", **more):
    main = {"": {"visible": True}, "field": {"text": text}, "OK": {"enabled": True}, **more}
    return gui.State({"main": main, "Help": {"": {"visible": False}}}, "main")


def trace(*states, **more):
    return gui.Trace((gui.click("main/OK"),) * (len(states) - 1), states, **more)


def test_the_named_levels_and_their_costs():
    run = trace(state(), state(), state())
    costs = {name: oracle.cost(run) for name, oracle in gui.XIE_MEMON.items()}
    assert costs == {"L1": 2, "L2": 6, "L3": 8, "L4": 1, "L5": 3, "L6": 4}
    assert {n: o.judge(run, run).comparisons for n, o in gui.XIE_MEMON.items()} == costs
    assert len(gui.BANERJEE) == 11
    stored = [len(list(gui.BANERJEE[f"LOI{n}-LOP1"].information(run)[1])) for n in (1, 2, 3, 4)]
    assert stored == [1, 3, 3, 4]


@pytest.mark.parametrize(("when", "position"), [("each", 1), ("last", None), (1, 1), ([2], None)])
def test_frequency(when, position):
    actual, expected = trace(state(), state("x"), state()), trace(state(), state(), state())
    assert gui.Oracle(when=when).judge(actual, expected).position == position


def test_an_extra_widget_differs_as_much_as_a_missing_one():
    plain, extra = trace(state(), state()), trace(state(), state(more={"text": ""}))
    assert not gui.Oracle().judge(plain, extra)
    assert not gui.Oracle().judge(extra, plain)
    assert gui.Oracle(scope=lambda widget, name: name == "enabled").judge(extra, plain)


def test_a_run_that_cannot_go_on_fails_even_the_weakest_oracle():
    stuck, whole = trace(state(), blocked=gui.click("main/OK")), trace(state(), state(), state())
    assert gui.XIE_MEMON["L4"].judge(stuck, whole).position == 1


@pytest.mark.parametrize(
    ("by", "actual", "holds"),
    [
        (morph.close(abs=0.1), "1.05", True),
        (morph.close(abs=0.1), "1.2", False),
        (morph.close(abs=0.1), "one", False),
        (morph.equal(), "1", False),
        (gui.between(0, 5), "4", True),
        (gui.between(2, 5), "1.0", False),
    ],
)
def test_tolerances_and_ranges(by, actual, holds):
    oracle = gui.Oracle(by={("field", "text"): by})
    assert oracle.judge(trace(state(actual)), trace(state("1.0"))).holds is holds


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: gui.Oracle(scope="all", stored="active"), "needs more information"),
        (lambda: gui.Oracle(scope="window"), "must be one of"),
        (lambda: gui.Oracle(when="always"), "event numbers"),
        (lambda: gui.Oracle(when=[]), "event numbers"),
        (lambda: gui.Oracle(by={"text": morph.close}), "Call it"),
        (lambda: gui.Oracle(stored=lambda w, p: 0).judge(*[trace(state())] * 2), "does not store"),
        (lambda: morph.check(gui.qt(dict), relations.matches(dict)), "takes an application"),
        (lambda: gui.qt("Editor"), "builds the application"),
        (lambda: gui.qt(dict, ignore=("clock", "text")), "ambiguous"),
        (lambda: gui.qt(dict, timeout=0), "above 0"),
        (lambda: gui.qt(dict)(["OK"]), "list of events"),
        (lambda: gui.App(object()), "gui.Driver"),
        (lambda: gui.effect("OK", expect=lambda after: True), "before, after, event"),
    ],
)
def test_misuse_is_refused(misuse, message):
    with pytest.raises(morph.UsageError, match=message):
        misuse()


texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=4)
values = st.recursive(st.none() | st.integers() | texts, lambda v: st.tuples(v, v), max_leaves=3)
widgets = st.dictionaries(texts, st.dictionaries(texts, values, min_size=1), max_size=3)
names = st.sampled_from(["main", "Find"])
states = st.builds(gui.State, st.dictionaries(names, widgets.filter(bool)), st.none() | names)


@given(st.lists(st.lists(states, min_size=1, max_size=3), max_size=2))
def test_the_file_format_keeps_every_state(runs):
    traces = [trace(*run) for run in runs]
    assert loads(dumps(traces, gui.Oracle()))[0] == traces


def test_the_first_version_of_the_format_always_loads():
    assert gui.Baseline(SAMPLE).sequences == [[gui.click("main/OK")]]
    assert loads(SAMPLE.read_text(encoding="utf-8"))[0] == [trace(state(), state("é\n"))]


def test_the_loss_of_any_line_is_an_error(tmp_path):
    lines = SAMPLE.read_bytes().splitlines(keepends=True)
    for lost in range(len(lines)):
        (tmp_path / "b").write_bytes(b"".join(lines[:lost] + lines[lost + 1 :]))
        with pytest.raises(morph.UsageError, match="damaged"):
            gui.Baseline(tmp_path / "b").sequences  # noqa: B018


def test_a_checkout_with_other_line_endings_loads(tmp_path):
    (tmp_path / "b").write_bytes(b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    assert gui.Baseline(tmp_path / "b").sequences == gui.Baseline(SAMPLE).sequences

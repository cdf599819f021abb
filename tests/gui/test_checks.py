"""Whole checks on small Qt applications: verdicts, baselines, graphs and safety."""

import os
import signal
import time
from pathlib import Path

import psutil
import pytest
from PySide6 import QtWidgets as W

import morph
from morph import gui, relations, scripts
from morph.exhibits import Picture
from specs.editor import FIND, Editor, MiscountsWords
from tests.gui.hanging import hanger

quick = morph.Engine(max_examples=5)


def buttons(**handlers):
    """A factory of a window with a label and buttons, whose handlers return the label's text."""

    def window():
        page = W.QWidget()
        label = W.QLabel(page, objectName="shown")
        for name, handler in handlers.items():
            W.QPushButton(name, page).clicked.connect(lambda _, h=handler: label.setText(h()))
        return page

    return window


def verdict_of(app, reference, engine=quick, **sources):
    (verdict,) = engine.check(app, relations.matches(reference), **sources).values()
    return verdict


def test_a_violation_shows_events_triples_and_both_screens():
    app, reference = (gui.qt(buttons(Idle=str, Go=lambda t=t: t), max_steps=9) for t in "ab")
    verdict = verdict_of(app, reference)
    assert verdict.witness.runs[0]["script"] == [gui.click("main/Go")]
    assert "first differ after event 1" in repr(verdict)
    assert "main/shown  text      'b'       'a'*" in repr(verdict)
    assert "event coverage 2 of 2" in repr(verdict)
    assert sum(isinstance(one, Picture) for one in verdict.witness.comparison.exhibits) == 2
    assert verdict.witness.replay(reference).holds


def test_an_unshrunk_witness_ends_at_the_first_difference():
    """Later events may be ones that only the faulty application offers."""

    def window(is_faulty):
        page = W.QWidget()
        extra = W.QPushButton("Extra", page, enabled=False)
        W.QPushButton("Go", page).clicked.connect(lambda: extra.setEnabled(is_faulty))
        return page

    app, reference = gui.qt(lambda: window(True), max_steps=9), gui.qt(lambda: window(False))
    witness = verdict_of(app, reference, morph.Engine(seed=0, shrink_calls=0)).witness
    assert witness.replay(reference, inputs={"script": witness.runs[0].output.script}).holds
    assert witness.runs[0]["script"] == [gui.click("main/Go")]


def test_workers_give_the_same_verdict():
    engine = morph.Engine(workers=2, max_examples=5)
    app, reference = (gui.qt(buttons(Go=lambda t=t: t), max_steps=2) for t in "ab")
    assert verdict_of(app, reference, engine).witness.runs[0]["script"] == [gui.click("main/Go")]


def test_a_volatile_property_is_named_but_is_no_alarm():
    clock = buttons(Now=lambda: str(time.time_ns()))
    verdict = verdict_of(gui.qt(clock, max_steps=2), gui.qt(clock))
    assert verdict.ok
    assert "('main/shown', 'text')" in verdict.summary.explanation
    verdict = verdict_of(gui.qt(clock, max_steps=2, ignore=[("shown", "text")]), gui.qt(clock))
    assert verdict.ok
    assert "varied" not in verdict.summary.explanation


def test_a_fault_that_varies_is_still_a_fault():
    clock = gui.qt(buttons(Now=lambda: str(time.time_ns())), max_steps=2)
    assert verdict_of(clock, gui.qt(buttons(Now=str))).status == "violated"


def test_a_script_that_cannot_be_played_does_not_pass():
    app = gui.qt(buttons(Go=str))
    verdict = verdict_of(app, app, script=morph.each([[gui.click("Go")], [gui.click("Og")]]))
    assert verdict.status == "broken"
    assert "click('Og'), is not legal" in verdict.witness.error.message


def test_a_replay_does_not_settle_for_a_namesake():
    events = gui.qt(buttons(**{"*": str}))([gui.click("*")]).events
    assert gui.qt(buttons(Plus=str, Minus=str))(events).blocked == gui.click("main/*")


def test_a_dead_process_is_a_crash():
    app = gui.qt(buttons(Idle=str, Die=lambda: os.kill(os.getpid(), signal.SIGKILL)))
    witness = verdict_of(app, app).witness
    assert "SIGKILL" in witness.error.message
    assert witness.runs[0]["script"] == [gui.click("main/Die")]


def test_a_hang_times_out_and_leaves_no_process(monkeypatch, tmp_path):
    hang, limits = hanger(monkeypatch, tmp_path)
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(gui.Crash, match="timed out"):
        gui.qt(buttons(Hang=hang), timeout=2, allow="Hang")([gui.click("Hang")])
    assert limits == [2]
    assert set(psutil.Process().children(recursive=True)) <= before


def test_runs_have_a_fresh_home_and_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes").write_text("mine")

    def append():
        with open("notes", "a") as file:
            file.write("!")
        return (Path.home() / "notes").read_text() + os.getcwd()

    app = gui.qt(buttons(Append=append), files=["notes"])
    assert [app([gui.click("Append")]).states[1]["shown"]["text"] for _ in "12"] == ["mine!~"] * 2
    assert Path("notes").read_text() == "mine"


def test_an_event_that_writes_elsewhere_is_cut_off(tmp_path):
    window = buttons(Keep=lambda: str((tmp_path / "notes").write_text("lost")))
    assert gui.qt(window)([gui.click("Keep")]).stopped[0] == gui.click("main/Keep")
    assert not (tmp_path / "notes").exists()
    gui.qt(window, allow="Keep")([gui.click("Keep")])
    assert (tmp_path / "notes").exists()


def test_exclusions():
    window = buttons(**dict.fromkeys(["Save As...", "E&xit", "Blueprint", "Print", "Go"], str))
    offered = gui.qt(window, exclude="Go", allow="Print")([]).offered[0]
    assert [event.label for event in offered] == ["Blueprint", "Print"]


def test_baselines(tmp_path):
    baseline, good, bad = gui.Baseline(tmp_path / "b"), gui.qt(Editor), gui.qt(MiscountsWords)
    suite = [[FIND, gui.click("Cancel")], [gui.type("text", " ")]]
    with pytest.raises(morph.UsageError, match="no baseline"):
        verdict_of(good, baseline, script=morph.each(suite))
    baseline.record(good, suite)
    recorded = baseline.path.read_bytes()
    assert verdict_of(good, baseline, script=morph.each(baseline.sequences)).ok
    assert verdict_of(bad, baseline, script=morph.each(suite)).status == "violated"
    assert verdict_of(good, baseline, script=morph.each([[FIND, FIND]])).status == "broken"
    with pytest.raises(morph.UsageError, match="update=True"):
        baseline.record(bad, suite)
    assert baseline.path.read_bytes() == recorded

    narrow = gui.Oracle(scope="active")
    baseline.record(good, suite, oracle=narrow, update=True)
    assert morph.check(bad, relations.matches(baseline, by=narrow), script=morph.each(suite)).ok
    with pytest.raises(morph.UsageError, match="needs more information"):
        verdict_of(good, baseline, script=morph.each(suite))


def test_a_ripped_graph_gives_buckets_of_legal_sequences():
    app = gui.qt(Editor)
    graph = gui.rip(app)
    assert gui.click("Find/Cancel") in graph.follows[gui.menu("main/Edit > Find")] - graph.initial
    assert set(graph.follows) == set(graph.events)
    suite = graph.suite(lengths=[1, 6], per_length=3)
    assert [len(events) for events in suite] == [1, 1, 1, 6, 6, 6]
    assert not any(app(events).blocked for events in suite)
    assert 0 < graph.coverage(suite[:3]) < graph.coverage(suite) <= 1


@pytest.mark.parametrize(("second", "status"), [("ab", "held"), ("ba", "violated")])
def test_a_users_own_relation(second, status):
    ways = [gui.type("text", "a"), gui.type("text", "b")], [gui.type("text", second)]
    law = scripts.equivalent(*ways, view=lambda state: state["main/text"]["text"])
    engine = morph.Engine(max_examples=3, shrink_calls=0)
    assert engine.check(gui.qt(Editor, max_steps=3), law)[law.name].status == status

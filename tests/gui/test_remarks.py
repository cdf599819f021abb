"""What a check says of its own blind spots, and what it keeps secret."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6 import QtWidgets as W

import morph
from morph import gui, relations, scripts
from morph.gui._qt import QtDriver
from tests.gui.hanging import hanger

once = morph.Engine(max_examples=1, shrink_calls=0)
PASSWORD = "c0rrect-horse"


class Form(W.QWidget):
    def __init__(self):
        super().__init__()
        self.pin = W.QLineEdit(objectName="pin", echoMode=W.QLineEdit.EchoMode.Password)
        self.note = W.QLineEdit(objectName="note")
        self.status = W.QLabel(objectName="status")
        layout = W.QFormLayout(self)
        layout.addRow("&Code:", self.pin)
        layout.addRow("Remark", self.note)
        layout.addRow(self.status)
        layout.addRow(W.QCheckBox("Urgent"))
        layout.addRow(W.QPushButton("Enter", clicked=self.enter))
        layout.addRow(W.QPushButton("Fail", clicked=self.fail))

    def enter(self):
        self.status.setText(f"Hello {self.pin.text()}")

    def fail(self):
        raise ValueError(f"bad code {self.pin.text()}")


def verdict_of(app, relation, *events, engine=once):
    (verdict,) = engine.check(app, relation, script=morph.each([list(events)])).values()
    return verdict


def test_text_outside_the_default_view_is_remarked_on_and_compared_by_all():
    app = gui.qt(Form)
    verdict = verdict_of(app, scripts.equivalent([], [gui.click("Enter")]))
    assert verdict.ok
    assert "main/status text ('' or 'Hello ')" in verdict.remarks[0]
    assert not verdict_of(app, scripts.equivalent([], [gui.click("Enter")], view="all")).ok
    assert verdict_of(app, gui.toggle_twice()).remarks == ()


def test_names_that_match_nothing():
    app = gui.qt(Form, ignore=["txet", "tooltip", ("status", "text")], exclude=["Fale", "Enter"])
    verdict = verdict_of(app, gui.toggle_twice(view=["checked", ("Remark", "text"), ("gone", "*")]))
    assert verdict.ok
    assert [remark.split(" in ")[0] for remark in verdict.remarks] == [
        *("('gone', '*')", "'Fale'", "'tooltip'", "'txet'")
    ]
    for view in (["cheked"], ["cheked", "text"]):
        verdict = verdict_of(app, gui.toggle_twice(view=view))
        assert verdict.status == "vacuous"
        assert "Did you mean 'checked'?" in verdict.summary.explanation


def test_a_failure_that_does_not_come_back_is_a_remark(tmp_path):
    class Moody(Form):
        def enter(self):
            if not (tmp_path / "seen").exists():
                (tmp_path / "seen").touch()
                self.note.setText("odd")

    enter, app = gui.click("Enter"), gui.qt(Moody, allow="Enter")
    effect = gui.effect(enter, expect=lambda *_: {("note", "text"): ""})
    for relation in (scripts.equivalent([], [enter]), effect):
        verdict = verdict_of(app, relation)
        assert verdict.ok and verdict.remarks
        (tmp_path / "seen").unlink()


def test_a_screenshot_that_hangs_changes_no_verdict(monkeypatch, tmp_path):
    hang, limits = hanger(monkeypatch, tmp_path)

    class Shy(QtDriver):
        def screenshot(self):
            hang()

    effect = gui.effect("Urgent", expect=lambda *_: False)
    assert verdict_of(gui.App(Shy(Form), writable=[tmp_path]), effect).status == "violated"
    assert limits


def test_start_is_played_before_each_sequence_and_by_rip():
    app = gui.qt(Form, start=[gui.type("Remark", "x")], operations="Urgent")
    trace = app([gui.type("note", "y")])
    assert [state["Remark"]["text"] for state in trace.states] == ["x", "xy"]
    assert gui.rip(app).suite(lengths=[1]) == [[gui.toggle("main/Urgent")]]
    with pytest.raises(morph.UsageError, match=r"in start=, click\('Og'\) is not legal"):
        gui.qt(Form, start=[gui.click("Og")])([])


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("button", ["Enter", "Fail"])
def test_a_password_is_in_no_report_or_kept_test(button, workers):
    secret = f"{PASSWORD}-{button}-{workers}"  # one that this process has not met
    script = [gui.type("Code", secret), gui.click(button)]
    effect = gui.effect(button, expect=lambda *_: {("status", "text"): "", ("pin", "text"): ""})
    engine = morph.Engine(max_examples=1, shrink_calls=0, workers=workers or None)
    verdict = verdict_of(gui.qt(Form), effect, *script, engine=engine)
    assert not verdict.ok
    for text in (repr(verdict), verdict._repr_html_(), verdict.witness.as_test()):
        assert "MORPH_PASSWORD_" in text
        assert PASSWORD not in text


def test_a_baseline_holds_no_password_and_takes_it_from_the_environment(tmp_path):
    baseline = gui.Baseline(tmp_path / "b")
    suite = [[gui.type("Code", text), gui.click("Enter")] for text in (PASSWORD, "wrong one")]
    baseline.record(gui.qt(Form), suite)
    assert PASSWORD not in baseline.path.read_text()
    assert once.check(gui.qt(Form), relations.matches(baseline), script=morph.each(suite)).ok
    replay = f"""if True:
        from tests.gui.test_remarks import *
        baseline = gui.Baseline({str(baseline.path)!r})
        assert verdict_of(gui.qt(Form), relations.matches(baseline), *baseline.sequences[0]).ok"""
    variable = baseline.sequences[0][0].value.strip("${}")
    root, env = Path(__file__).parents[2], {**os.environ, variable: PASSWORD}
    subprocess.run([sys.executable, "-c", replay], cwd=root, env=env, check=True)
    with pytest.raises(morph.UsageError, match="environment variable MORPH_PASSWORD_000"):
        gui.qt(Form)([gui.type("Code", "${MORPH_PASSWORD_000}")])


def test_a_password_of_start_is_in_no_error():
    class Dying(Form):
        def fail(self):
            print(f"logging in with {self.pin.text()!r}", flush=True)
            os._exit(3)

    secret = "it's a\\secret"
    for field, message in (("Kode", "is not legal"), ("Code", "logging in with")):
        with pytest.raises((morph.UsageError, gui.Crash), match=message) as caught:
            gui.qt(Dying, start=[gui.type(field, secret)])([gui.click("Fail")])
        assert "secret" not in str(caught.value)

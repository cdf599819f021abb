import copy
import io
import json
import os
import re
import secrets
import statistics
import subprocess
import sys
import time

import nbformat
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from playwright.sync_api import expect

import morph
from morph._report import progress

MIRROR = morph.Relation(
    "mirror",
    draw={"sign": st.just(-1)},
    follow=lambda run, sign: run.but(x=sign * run["x"]),
)


def faulty(x):
    return abs(x) + (x > 5)


def report():
    return morph.Engine(survey=True, seed=0).check(faulty, MIRROR, x=morph.each([1, 6, 7]))


class Panel:
    def __init__(self, box):
        self._box = box

    def _all(self, widget):
        yield widget
        for child in getattr(widget, "children", ()):
            yield from self._all(child)

    def __getitem__(self, label):
        (found,) = [one for one in self._all(self._box) if getattr(one, "description", "") == label]
        return found

    @property
    def text(self):
        pages = [part.value for part in self._box.children[2:]]  # after the controls
        return re.sub("<.*?>", "", "".join(pages))


def test_edits_run_again_and_a_bad_one_shows_no_stale_verdict():
    panel = Panel(report().explore())
    assert panel["x"].value == "6" and "7 vs 6" in panel.text
    panel["x"].value = "x * 10"
    assert "61 vs 60" in panel.text and "morph.each" not in panel.text
    panel["Keep as a test"].click()
    assert "morph.each([60])" in panel.text and "ended as the trial did" in panel.text
    panel["sign"].value = "1"
    assert panel.text.startswith("held mirror")
    panel["x"].value = "nonsense("
    assert panel.text.startswith("Not run. x: SyntaxError") and "held" not in panel.text
    panel["Reset"].click()
    assert panel["sign"].value == "-1" and "7 vs 6" in panel.text


def test_a_running_trial_shows_no_verdict_and_an_empty_field_runs_nothing():
    seen = []

    def watched(x):
        seen.append(panel.text)
        return x

    panel = Panel(report().explore())
    panel["x"].value = " "
    assert panel.text.startswith("Not run. x is empty")
    names = {"watched": watched, "report": report}
    panel = Panel(eval("report().explore()", names))
    panel["subject"].value = "watched"
    assert [text.strip() for text in seen] == ["Running..."] * 2


def test_an_edit_keeps_a_frames_index():
    frame = pd.DataFrame({"store": ["a", "b"], "v": [1, 2]}).set_index("store")
    first = lambda frame: int(frame.v.iloc[0] + frame.loc["a", "v"])  # noqa: E731
    found = morph.check(first, morph.relations.reverse("frame"), frame=morph.each([frame]))
    panel = Panel(found.explore())
    panel["frame"].value += " * 10"
    assert "20 vs 30" in panel.text


def test_a_mended_subject_stays_while_stepping():
    panel = Panel(report().explore(abs))
    assert panel.text.startswith("held mirror")
    panel["Next"].click()
    assert panel["x"].value == "7" and panel.text.startswith("held mirror")
    assert panel["Next"].disabled


NOTEBOOK = """
import functools, morph, numpy as np

def faulty(x, extra=1):
    return abs(x) + extra * (x > 5)

class Meter:
    def read(self, x):
        return abs(x) + (x > 5)

def logged(function):
    return lambda x: function(x)

@logged
def wrapped(x):
    return abs(x) + (x > 5)

@np.vectorize
def spread(x):
    return abs(x) + (x > 5)

class Gauge:
    @staticmethod
    def read(x):
        return abs(x) + (x > 5)

meter = Meter()
short = lambda x: abs(x) + (x > 5)
fixed = functools.partial(faulty, extra=2)
"""
MENDED = "def faulty(x, extra=1): return abs(x)"
MENDED_CLASS = "class Meter:\n    def read(self, x): return abs(x)"


def explored(subject):
    """Return the explorer of a subject of `NOTEBOOK`, and the notebook's variables."""
    names = {"__name__": "notebook", "MIRROR": MIRROR}
    check = f"morph.Engine(survey=True).check({subject}, MIRROR, x=morph.each([6, 7, 8]))"
    exec(f"{NOTEBOOK}\nbox = {check}.explore()", names)
    return Panel(names["box"]), names


@pytest.mark.parametrize(
    ("subject", "mend", "ran"),
    [
        ("faulty", MENDED, "the newer definition of faulty"),
        ("functools.partial(faulty, extra=2)", MENDED, "the newer definition of faulty"),
        ("fixed", "fixed = functools.partial(faulty, extra=0)", "the new value of fixed"),
        ("meter.read", MENDED_CLASS, "the newer definition of read"),
        ("meter.read", f"{MENDED_CLASS}\nmeter = Meter()", "of the new meter"),
        ("meter.read", "Meter.read = lambda self, x: abs(x)", "the newer definition"),
        ("wrapped", "@logged\ndef wrapped(x): return abs(x)", "the new value of wrapped"),
        ("spread", "@np.vectorize\ndef spread(x): return abs(x)", "the new value of spread"),
        ("Gauge.read", "class Gauge:\n    def read(x): return abs(x)", "the newer definition"),
        ("short", "short = lambda x: abs(x)", "the new value of short"),
        ("lambda x: faulty(x)", MENDED, "as first given"),
    ],
)
def test_every_button_gives_the_verdict_of_the_mended_function(subject, mend, ran):
    panel, names = explored(subject)
    assert panel.text.startswith("violated") and "what the check recorded" in panel.text
    exec(mend, names)
    for button in ("Next", "Previous", "Reset", "Run again"):
        panel[button].click()
        assert panel.text.startswith("held mirror") and ran in panel.text
        assert "The check recorded this trial as violated" in panel.text


def test_a_mend_that_cannot_be_followed_names_the_function_that_ran():
    panel, names = explored("[lambda x: abs(x) + (x > 5)][0]")
    exec("[lambda x: abs(x)][0]", names)
    panel["Run again"].click()
    assert panel.text.startswith("violated")
    assert "Ran &lt;lambda&gt; (&lt;string&gt;, line 31), as first given" in panel.text


def test_a_mend_in_the_class_of_an_input_is_followed():
    item = "class Item:\n    def __init__(self, n): self.n = n\n    def cost(self, at): return "
    names = {"__name__": "notebook", "morph": morph}
    total = "lambda items: sum(item.cost(at) for at, item in enumerate(items))"
    check = f"{total}, morph.relations.reverse('items'), items=morph.each([[Item(1), Item(2)]])"
    exec(f"{item}self.n * at\nbox = morph.check({check}).explore()", names)
    panel = Panel(names["box"])
    assert panel.text.startswith("violated")
    exec(f"{item}self.n", names)
    panel["Run again"].click()
    assert panel.text.startswith("held") and "in items are of their newer class" in panel.text


BAG = """
class Bag(list):
    def __copy__(self):
        return Bag(self[:{}])
"""


def test_an_objects_script_is_edited_as_users_write_it_and_runs_on_the_mended_class():
    names = {"__name__": "notebook", "morph": morph, "st": st, "copy": copy}
    bag = "morph.objects.Interface(Bag, {'append': [st.just(0)]}, {'__len__': []}, max_steps=5)"
    check = f"morph.check({bag}, morph.objects.survives(copy.copy))"
    exec(f"{BAG.format(1)}box = {check}.explore()", names)
    panel = Panel(names["box"])
    panel["script"].value = panel["script"].value.replace("it.append(0)", "it.append(7).append(0)")
    assert panel.text.startswith("violated") and "append(7)" in panel.text
    exec(BAG.format(""), names)
    panel["Run again"].click()
    assert panel.text.startswith("held") and "the newer definition of Bag" in panel.text


def test_a_redefined_relation_is_said_not_to_have_run():
    panel, names = explored("faulty")
    panel["Run again"].click()
    assert "check again" not in panel.text
    names["MIRROR"] = MIRROR.but(expect=lambda *_: True)
    panel["Run again"].click()
    assert panel.text.startswith("violated") and "For the new one, check again" in panel.text


def test_each_source_has_fields_and_a_vacuous_trial_is_not_kept():
    additive = morph.relations.additive("xs")
    found = morph.check(lambda xs: max(xs), additive, xs=morph.each([[0, 1], [1, 0]]))
    panel = Panel(found.explore())
    panel["xs"].value, panel["xs of source 2"].value = "[0, 4]", "[9, 0]"
    assert "13 vs 9" in panel.text and not panel["Keep as a test"].disabled
    panel["xs of source 2"].value = "[9]"
    assert panel.text.startswith("vacuous") and panel["Keep as a test"].disabled


def test_a_typed_lambda_shows_what_it_prints_and_is_kept():
    panel = Panel(report().explore())
    panel["subject"].value = "lambda x: print('got', x) or x"
    assert "got 6\ngot -6" in panel.text
    panel["Keep as a test"].click()
    assert "ended as the trial did" in panel.text


def test_a_traceback_has_short_paths():
    panel = Panel(report().explore(lambda x: statistics.mean([])))
    assert "\n  statistics.py, line" in panel.text


def typed_into(relation, value, **fields):
    """Return an explorer after these were typed, and the argument of the last follow-up."""
    seen = []

    def subject(x):
        seen.append(x)
        return x + 1

    panel = Panel(morph.check(subject, relation, x=morph.each([value])).explore())
    for name, text in fields.items():
        seen.clear()
        panel[name].value = text
    return panel, seen[1:2]


@pytest.mark.parametrize(
    ("value", "power"),
    [(5, 3), (5, -2), (5, 0), (5, 100), (1.5, -200), (np.float32(3), 20), (np.int8(3), -3)],
)
def test_a_typed_power_is_the_one_that_runs(value, power):
    panel, seen = typed_into(morph.relations.scale("x"), value, power=str(power))
    assert seen == [float(value) * 2.0**power]
    assert f"power = {power}" in panel.text and "as_given" not in panel.text


@pytest.mark.parametrize(
    ("value", "power", "reason"),
    [
        (5, "2.5", "power must be an integer from -1000 to 1000"),
        (5, "10**9", "power must be an integer from -1000 to 1000"),
        (np.int8(3), "7", "type cannot hold them times 2**7"),
        (np.float16(3), "20", "type cannot hold them times 2**20"),
    ],
)
def test_a_power_that_cannot_run_is_refused_with_the_reason(value, power, reason):
    panel, seen = typed_into(morph.relations.scale("x"), value, power=power)
    assert panel.text.startswith("Not run. The relation cannot take power = ")
    assert reason in panel.text and not seen


def test_a_field_shows_the_fitted_power_which_stays_when_an_input_changes():
    scale = morph.relations.scale("x").but(draw={"power": st.just(-3)})
    panel, seen = typed_into(scale, 5, x="1.5")
    assert panel["power"].value == "3" and seen == [12.0]  # an integer had stayed one


def test_other_typed_parameters_run_as_typed_or_are_refused():
    assert typed_into(morph.relations.shift("x"), 1.0, step="30")[1] == [1 + 2.0**29]
    panel, _ = typed_into(MIRROR, 1, sign="None")
    assert "cannot take sign = None with this source: TypeError" in panel.text
    paging = morph.relations.paging("offset", "limit")
    pages = morph.check(lambda offset, limit=9: [1, 2][offset:], paging, offset=st.just(0))
    panel = Panel(pages.explore())
    panel["length"].value = "9"
    assert "cannot take length = 9" in panel.text


def test_a_kept_test_has_the_typed_power():
    (verdict,) = morph.check(abs, morph.relations.scale("x"), x=st.just(5)).values()
    trial = verdict.example.replay(lambda x: min(x, 2**60), parameters={"power": 100})
    assert trial.status == "violated" and not trial.as_test().startswith("#")  # it was rehearsed


def test_a_loaded_report_can_be_browsed(tmp_path):
    report().save(tmp_path / "report.json")
    panel = Panel(morph.Report.load(tmp_path / "report.json").explore())
    assert "7 vs 6" in panel.text and "recorded" not in panel.text


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_in_a_terminal_only(monkeypatch, is_terminal):
    monkeypatch.setattr(progress, "_PATIENCE", -1)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
    stream.isatty = lambda: is_terminal
    report()
    assert ("faulty" in stream.getvalue()) if is_terminal else not stream.getvalue()


CELLS = [
    """
import pathlib, time, morph

def faulty(x):
    return abs(x) + (x > 5)

def slow(x):
    time.sleep(0.02)
    return abs(x)

def until_seen():
    while not pathlib.Path("seen").exists():
        yield 1

mirror = morph.Relation("$mirror$ <script>", follow=lambda run: run.but(x=-run["x"]))
report = morph.Engine(survey=True).check(faulty, mirror, x=morph.each([1, 6, 7]))
morph.check(slow, mirror, x=morph.each(until_seen()))
report
""",
    "report.explore()",
    "",
]


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab on loopback, with `tmp_path` as its home and its folder."""
    settings = tmp_path / ".jupyter/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    quiet = {"fetchNews": "false", "checkForUpdates": False}
    (settings / "notification.jupyterlab-settings").write_text(json.dumps(quiet))
    token = secrets.token_hex()
    flags = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    home = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "JUPYTER_RUNTIME_DIR": "runtime"}
    home["PYTHONPATH"] = os.path.dirname(morph.__path__[0])
    with (tmp_path / "log").open("w") as log:
        command = [sys.executable, "-m", "jupyterlab", *flags]
        server = subprocess.Popen(command, cwd=tmp_path, env=home, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 180
        while not (
            found := re.search(r"http://127.0.0.1:[1-9]\d*", (tmp_path / "log").read_text())
        ):
            assert server.poll() is None, (tmp_path / "log").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.2)
        yield f"{found.group()}/lab/tree/explore.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait()


@pytest.mark.needs("chromium")
def test_the_explorer_in_jupyterlab(lab, browser, tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "explore.ipynb")
    page = browser.new_page(
        viewport={"width": 1200, "height": 1800}, permissions=["clipboard-read", "clipboard-write"]
    )
    page.set_default_timeout(90_000)
    expect.set_options(timeout=90_000)
    page.goto(lab)
    page.wait_for_function(
        "() => window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
        " == 'idle'"
    )
    page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.locator(".morph progress")).to_be_visible()
    (tmp_path / "seen").touch()
    panel = page.locator(".jp-OutputArea-output > .widget-vbox")
    expect(panel).to_contain_text("7 vs 6")
    expect(page.locator(".morph progress")).to_have_count(0)
    expect(page.locator(".jp-RenderedHTML .morph")).to_contain_text("$mirror$ <script>")

    def enter(label, text):
        panel.get_by_label(label, exact=True).fill(text)
        panel.get_by_label(label, exact=True).press("Enter")

    panel.get_by_role("button", name="Next").click()
    expect(panel).to_contain_text("8 vs 7")
    enter("x", "x * 10")
    expect(panel).to_contain_text("71 vs 70")
    panel.get_by_role("button", name="Keep as a test").click()
    expect(panel).to_contain_text("this test ended as the trial did")
    panel.get_by_role("button", name="Copy").click()
    expect(panel.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert "def faulty(x):" in copied and "x=morph.each([70])," in copied
    page.screenshot(path=tmp_path / "explorer.png")
    page.evaluate("jupyterapp.shell.collapseLeft()")
    page.set_viewport_size({"width": 390, "height": 2400})
    page.evaluate(
        "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    )
    expect(page.locator("body")).to_have_attribute("data-jp-theme-light", "false")
    expect(page.locator("#jupyterlab-splash")).to_have_count(0)
    for name in ("Next", "Keep as a test"):
        expect(panel.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
    enter("subject", "lambda x: __import__('pandas').DataFrame([['wide' * 9] * 6, [x] * 6])")
    expect(panel).to_contain_text("DataFrame of shape")
    for text in (panel.get_by_text("Ran lambda"), panel.locator("[title=follow-up]").last):
        box = text.bounding_box()
        assert box["x"] + box["width"] <= 390
    page.screenshot(path=tmp_path / "phone.png")
    page.set_viewport_size({"width": 1200, "height": 2400})
    page.locator(".jp-Cell .cm-content").last.fill("def faulty(x): return abs(x)")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".jp-InputPrompt").last).to_have_text("[3]:")
    panel.get_by_role("button", name="Reset").click()
    expect(panel).to_contain_text("Ran the newer definition of faulty (Cell In[3], line 1).")
    expect(panel).to_contain_text("held $mirror$ <script>")
    enter("subject", "round")
    expect(panel).to_contain_text("7 vs -7")
    assert page.locator(".morph mjx-container").count() == 0
    ended = page.get_by_text("ended with its kernel")
    expect(ended).to_be_hidden()
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(ended).to_be_visible()
    expect(panel.get_by_role("button", name="Run again")).to_be_hidden()
    page.get_by_text("the report as text").click()
    expect(page.get_by_text("pin its source")).to_be_visible()
    page.screenshot(path=tmp_path / "restarted.png")

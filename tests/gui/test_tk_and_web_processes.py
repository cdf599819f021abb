"""Where the drivers run, and that they leave nothing behind."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import morph
from morph import gui, relations
from tests.gui.tk_sample import Sample

pytestmark = [pytest.mark.needs("Xvfb", "xvfb"), pytest.mark.needs("chromium")]
ROOT = Path(__file__).resolve().parents[2]
PAGE = Path(__file__).with_name("web_sample.html")
PRELUDE = f"""
import signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
from morph import gui
from tests.gui.tk_sample import Sample
apps = gui.tk(Sample, timeout=600), gui.web({str(PAGE)!r}, timeout=600)
"""


def start(code, folder):
    scratch = {"HOME": str(folder), "TMPDIR": str(folder / "t"), "PYTHONPATH": str(ROOT)}
    (folder / "t").mkdir()
    return subprocess.Popen(
        [sys.executable, "-u", "-c", PRELUDE + code],
        cwd=folder,
        env=os.environ | scratch,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
def test_nothing_outlives_the_caller_even_while_both_applications_hang(ending, tmp_path_factory):
    folder = tmp_path_factory.mktemp("p")
    code = """
for app in apps:
    app([])
threading.Thread(target=apps[0], args=[[gui.click("Hang")]], daemon=True).start()
threading.Timer(2, print, ["hanging"]).start()
apps[1]([gui.click("Hang")])
"""
    with start(code, folder) as caller:
        assert caller.stdout.readline() == b"hanging\n"
        started = psutil.Process(caller.pid).children(recursive=True)
        names = {process.name() for process in started if is_alive(process)}
        os.killpg(caller.pid, ending)
    deadline = time.monotonic() + 60
    while (left := list(filter(is_alive, started))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in left:
        process.kill()
    assert "Xvfb" in names
    assert any("chrom" in name for name in names)
    assert not left


def test_a_caller_may_have_a_tk_root_of_its_own(tmp_path):
    code = """
import tkinter
from morph.gui._tk.display import Display
display = Display()
try:
    root = tkinter.Tk()
    root.update()
    trace = apps[0]([gui.click("Ask"), gui.click("Yes")])
    tkinter.Label(root, text="still mine").pack()
    root.update()
    print(trace.states[-1]["label #2"]["text"], root.winfo_viewable())
finally:
    display.close()
"""
    with start(code, tmp_path) as caller:
        assert caller.stdout.read() == b"answer: yes 1\n"


@pytest.mark.parametrize(("make", "source"), [(gui.tk, Sample), (gui.web, PAGE)], ids=["tk", "web"])
def test_a_check_in_a_worker_from_inside_an_event_loop(make, source):
    subject = make(source, exclude=["Fail", "Hang"], max_steps=4)

    async def cell():
        assert len(subject([gui.click("Count")]).states) == 2
        return morph.Engine(max_examples=2, timeout=300).check(subject, relations.matches(subject))

    asyncio.run(cell()).raise_if_failed()
    subject.close()

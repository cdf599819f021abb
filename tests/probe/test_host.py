"""A probe's child needs nothing but the standard library."""

import subprocess
import sys

import pytest

from morph import UsageError
from morph._probe.host import Probe
from morph._probe.target import Target

SERVER = "morph._discovery.scanning.session:serve"
LIMITS = {"seconds": 100, "seed": 0, "workers": 1}


def test_a_probe_runs_under_an_interpreter_without_packages(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (tmp_path / "attrs.py").write_text("def half(n: int):\n    return n / 2 if n else nmae\n")
    target = Target.parse(str(tmp_path / "attrs.py"))
    with Probe(SERVER, target, python=str(tmp_path / "bare/bin/python")) as probe:
        probe.request("search", limits=LIMITS, enough=50)
        answer = probe.answer()
        programs = ["pass", "pass\nassert False", "import os; os._exit(0)", "import hypothesis"]
        probe.request("endings", programs=programs, workers=1)
        assert probe.answer() == ["passed", "failed at 2", "died", "failed at 1"]
    assert [finding["subject"] for finding in answer["findings"]] == ["attrs.half"]
    assert not answer["remarks"]


def test_a_target_that_cannot_be_imported_is_explained(tmp_path):
    (tmp_path / "broken.py").write_text("1 / 0\n")
    with Probe(SERVER, Target.parse(str(tmp_path / "broken.py"))) as probe:
        probe.request("search", limits=LIMITS, enough=50)
        with pytest.raises(UsageError, match="cannot import broken: ZeroDivisionError"):
            probe.answer()

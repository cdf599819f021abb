"""A seeded fault cannot harm the user's files."""

import importlib
import sys

import pytest

import morph
from morph.study import Result, Study

TIDY = """
import os

def size(x):
    if x is None:
        os.remove({file!r})
    return abs(x)

def noted(x):
    open({file!r}, "a").close()
    return abs(x) + 1
"""
EVEN = morph.Relation("even", follow=lambda run: run.but(x=-run["x"]))


@pytest.fixture
def tidy(tmp_path, monkeypatch):
    (tmp_path / "thesis").touch()
    (tmp_path / "tidy.py").write_text(TIDY.format(file=str(tmp_path / "thesis")))
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("tidy")
    del sys.modules["tidy"]


def test_a_stopped_fault_is_listed_and_is_no_catch(tidy, tmp_path):
    Study(tidy.size, store=tmp_path / "study.jsonl").run(tidy.size, EVEN, x=morph.each([1, 2]))
    result = Result.load(tmp_path / "study.jsonl")
    assert (tmp_path / "thesis").exists()
    assert "tried to change" in " ".join(repr(result).split())
    assert any("is None" in fault.diff for fault in result.survivors)


def test_correct_code_that_changes_a_file_needs_the_users_word(tidy):
    with pytest.raises(morph.UsageError, match="unconfined=True"):
        Study(tidy.noted, faults=1).run(tidy.noted, EVEN, x=morph.each([1]))
    study = Study(tidy.noted, faults=1, unconfined=True)
    assert "ran unconfined" in repr(study.run(tidy.noted, EVEN, x=morph.each([1])))

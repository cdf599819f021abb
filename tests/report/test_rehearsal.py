"""A kept test is run once in a confined process, and says so if it does not repeat its trial."""

import importlib
import re

import pytest

import morph
from morph._report import rehearsal

SUBJECTS = """
import os, pathlib, socket, time

is_warm = False

def first(xs):
    return xs[0]

def after_warming_up(xs):
    return xs[0] if is_warm else 0

def crashing_when_cold(xs):
    return xs[0] / is_warm

def saving(xs):
    pathlib.Path("saved").write_text("mine")
    return xs[0]

def serving(xs):
    socket.socket().close()
    return xs[0]

def dying_when_cold(xs):
    return xs[0] if is_warm else os._exit(3)

def hanging_when_cold(xs):
    return xs[0] if is_warm else time.sleep(60)
"""


@pytest.fixture
def witness_of(tmp_path, monkeypatch):
    name = f"subjects_{tmp_path.name}"
    (tmp_path / f"{name}.py").write_text(SUBJECTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(name)
    module.is_warm = True

    def witness_of(subject):
        relation = morph.relations.reverse("xs")
        report = morph.check(getattr(module, subject), relation, xs=morph.each([[1, 2]]))
        return report[relation.name].witness

    return witness_of


def comment_of(code):
    return " ".join(re.findall(r"^# (.*)", code, re.M))


def test_a_test_that_fails_as_its_trial_did_needs_no_comment(witness_of):
    assert comment_of(witness_of("first").as_test()) == ""


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        ("after_warming_up", "the trial was violated, but the test passed in a fresh process"),
        ("crashing_when_cold", "it was crashed (ZeroDivisionError): division by zero"),
        ("dying_when_cold", "ended with exit code 3"),
    ],
)
def test_another_end_is_named(witness_of, subject, words):
    assert words in comment_of(witness_of(subject).as_test())


def test_the_run_has_a_time_limit(witness_of, monkeypatch):
    monkeypatch.setattr(rehearsal, "_SECONDS", 0.2)
    assert "did not end within" in comment_of(witness_of("hanging_when_cold").as_test())


def test_the_run_changes_no_file(witness_of, tmp_path):
    witness = witness_of("saving")
    (tmp_path / "saved").write_text("later work")
    assert "it stopped an attempt to change" in comment_of(witness.as_test())
    assert (tmp_path / "saved").read_text() == "later work"


def test_a_test_that_needs_a_socket_is_left_for_the_user_to_run(witness_of):
    comment = comment_of(witness_of("serving").as_test())
    assert "stopped an attempt to open a socket. That is no fault of the test" in comment
    assert "Run it yourself with pytest: its verdict should be 'violated'" in comment

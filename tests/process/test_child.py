"""Every child gets one answer to a time-out, a death and the end of its parent."""

import os
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest

from morph._base.errors import UsageError
from morph._process.child import Child, Died, TimedOut, ready
from morph._process.confinement import Confinement
from morph._process.forks import in_fork, in_forks

HELPER = """
import os, subprocess, sys

def evaluate(channel):
    while True:
        channel.send(eval(channel.receive()))

def hang(channel):
    sleeper = subprocess.Popen(["sleep", "60"])
    channel.send([os.getpid(), sleeper.pid, os.getcwd()])
    sum(range(10**12))  # C code, in which no handler or thread runs
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER)
    return tmp_path


def ask(child, expression):
    child.send(expression)
    return child.receive(30)


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] in ("", "Z")


def soon(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def test_a_spawned_child_has_the_parents_path_and_the_given_hash_seed(folder):
    with Child.spawn("helper:evaluate", path=[folder], hash_seed=7) as child:
        assert ask(child, "sys.path") == [str(folder), *map(os.path.abspath, sys.path)]
        assert ask(child, "os.environ['PYTHONHASHSEED']") == "7"
        assert ask(child, "hasattr(sys.modules['__main__'], '__file__')")
        assert ask(child, "'x' * 3_000_000") == "x" * 3_000_000
        child.stop(grace=10)
        assert child.exit_code == 0


def test_another_interpreter_gets_morph_and_none_of_its_neighbours(folder, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(folder / "bare", symlinks=True)
    python = folder / "bare/bin/python"
    terms = Confinement(readable=[folder])
    with Child.spawn("helper:evaluate", python=python, path=[folder], confinement=terms) as child:
        assert ask(child, "sys.prefix") == str(folder / "bare")
        assert not {"", child.scratch} & set(ask(child, "sys.path"))
        with pytest.raises(Died, match="No module named 'attrs'"):
            ask(child, "__import__('attrs')")


def test_a_missing_interpreter_is_named(folder):
    with pytest.raises(UsageError, match=r"no Python interpreter at .*nothing"):
        Child.spawn("helper:evaluate", python=folder / "nothing")


def test_a_confined_child_is_silent_and_lives_in_a_scratch_folder(folder, capfd):
    terms = Confinement(readable=[folder])
    with Child.spawn("helper:evaluate", path=[folder], confinement=terms) as child:
        places = ask(child, "[os.getcwd(), os.environ['HOME'], os.environ['TMPDIR']]")
        assert places == [child.scratch] * 3
        ask(child, "[os.write(1, b'out'), os.write(2, b'err'), os.mkdir('locked', 0)]")
        with pytest.raises(Died, match="PermissionError"):
            ask(child, f"os.remove({str(folder / 'helper.py')!r})")
    assert capfd.readouterr() == ("", "")
    assert not Path(child.scratch).exists()
    assert [path.name for path in folder.iterdir()] == ["helper.py"]


@pytest.mark.parametrize(
    ("ending", "how"),
    [
        (lambda: os._exit(3), "exit code 3"),
        (lambda: sys.exit(4), "exit code 4"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "signal SIGKILL"),
    ],
)
def test_a_death_says_how_and_loses_no_message(ending, how):
    def work(channel):
        channel.send("last words")
        ending()

    with Child.fork(work) as child:
        assert soon(lambda: not child.is_alive())
        child.send("too late")
        assert child.receive(10) == "last words"
        with pytest.raises(Died) as death:
            child.receive(10)
    assert death.value.how == how


def test_a_death_is_seen_while_a_grandchild_holds_the_channel():
    def work(channel):
        if (pid := os.fork()) == 0:
            time.sleep(60)
        channel.send(pid)
        os._exit(5)

    with Child.fork(work) as child:
        grandchild = child.receive(10)
        with pytest.raises(Died, match="exit code 5"):
            child.receive(10)
    assert soon(lambda: is_gone(grandchild))


def test_half_a_message_times_out_and_can_be_finished():
    def work(channel):
        os.write(channel.fileno(), (4).to_bytes(8) + b"12")
        channel.receive()
        os.write(channel.fileno(), b"34")

    with Child.fork(work) as child:
        assert ready([child], 10) == [child]
        with pytest.raises(TimedOut):
            child.receive(0.01)
        child.send("go on")
        assert child.receive(10) == 1234


def test_ready_returns_only_the_children_that_spoke():
    def echo(channel):
        channel.send(channel.receive())

    with Child.fork(echo) as first, Child.fork(echo) as second:
        assert ready([first, second], 0.01) == []
        second.send(2)
        assert ready([first, second], 10) == [second]


def test_stop_ends_all_that_the_child_started(folder):
    with Child.spawn("helper:hang", path=[folder]) as child:
        *pids, _ = child.receive(30)
    assert soon(lambda: all(map(is_gone, pids)))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_parent(folder, ending):
    def parent(channel):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        terms = Confinement(unconfined=True)
        with Child.spawn("helper:hang", path=[folder], confinement=terms) as child:
            sibling = Child.fork(lambda _: time.sleep(60))
            channel.send([sibling.pid, *child.receive(30)])
            time.sleep(60)

    with Child.fork(parent) as child:
        *pids, scratch = child.receive(30)
        os.kill(child.pid, ending)
        assert soon(lambda: all(map(is_gone, pids)) and not Path(scratch).exists())


def test_forked_jobs_give_results_or_none():
    errors = []
    jobs = [(lambda: (1, 2), 10), (lambda: time.sleep(60), 0.05), (lambda: 1 / 0, 10)]
    assert dict(in_forks(jobs, 2, errors.append)) == {0: (1, 2), 1: None, 2: None}
    assert errors[0].startswith("ZeroDivisionError at ")
    assert in_fork(lambda: os._exit(1), 10) is None

"""A subject sees what its test has set up, also in a worker, or else the check refuses."""

import os
import socket
import statistics
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from unittest import mock

import pytest

import morph
from morph import Engine, Relation, UsageError
from morph._process.threads import forks_are_sound

needs_forks = pytest.mark.skipif(not forks_are_sound(), reason="needs Linux")


def outputs(subject, **options):
    found = []
    note = Relation("note", follow=None, expect=lambda run: found.append(run.output) or True)
    report = Engine(**options).check(subject, note, x=morph.each([1, 2, 3, 4]))
    assert report.ok, report
    return found


def mean(x):
    return statistics.mean([x])


@pytest.mark.parametrize("options", [{"timeout": 30}, {"workers": 2}])
@pytest.mark.parametrize("is_sound", [True, False])
def test_a_worker_sees_each_patch_and_no_earlier_one(options, is_sound, monkeypatch):
    monkeypatch.setattr("morph._process.threads.forks_are_sound", lambda: is_sound)
    for word in ("first", "second"):
        with mock.patch("statistics.mean", return_value=word):
            assert set(outputs(mean, **options)) == {word}


def test_an_executor_that_would_miss_a_patch_is_refused(monkeypatch):
    monkeypatch.setattr(statistics, "mean", len)
    with ProcessPoolExecutor(1) as executor, pytest.raises(UsageError, match="patch of mean"):
        outputs(mean, executor=executor)


@needs_forks
def test_a_subject_that_needs_this_processes_threads_is_refused_under_a_patch():
    with ThreadPoolExecutor(1) as threads, mock.patch("statistics.mean"):
        threads.submit(int).result()
        with pytest.raises(UsageError, match="without the patch of mean"):
            outputs(lambda x: threads.submit(abs, x).result(), workers=1)


@needs_forks
def test_a_subject_that_needs_this_processes_threads_moves_to_a_new_process(tmp_path):
    (tmp_path / "pooled.py").write_text(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "threads = ThreadPoolExecutor(1)\n"
        "def size(x): return threads.submit(abs, x).result()\n"
    )
    code = (
        "import morph, pooled; pooled.size(0); "
        "even = morph.Relation('even', follow=lambda run: run.but(x=-run['x'])); "
        "assert morph.Engine(workers=1).check(pooled.size, even, x=morph.each([1])).ok"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=120)


@needs_forks
@pytest.mark.parametrize("is_set_up", [False, True])
def test_a_connection_is_shared_only_with_one_worker_of_a_test_that_set_it_up(is_set_up, request):
    def use(x):
        try:
            return os.getpid(), client.send(b"x")
        except OSError:
            return os.getpid(), 0

    if is_set_up:
        request.getfixturevalue("transaction")
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as client,
    ):
        pids, sent = zip(*outputs(use, workers=2), strict=True)
    assert (len(set(pids)), set(sent)) == ((1, {1}) if is_set_up else (2, {0}))


@pytest.fixture
def transaction():
    yield


def test_a_guided_search_leaves_another_tracer_as_many_returns_as_calls():
    from morph._engine.coverage import Tracer

    depth = [0]

    def count(frame, event, _):
        depth[0] += {"call": 1, "return": -1}.get(event, 0)
        return count

    def traced():
        sys.settrace(count)
        with Tracer(__file__).tracing():
            mean(1)
        sys.settrace(None)

    (thread := threading.Thread(target=traced)).start()
    thread.join()
    assert depth == [0]

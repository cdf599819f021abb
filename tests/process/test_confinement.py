"""A confined child changes nothing of the user's, sees no secret, and still runs harmless code."""

import ctypes
import mmap
import os
import socket
import sqlite3
import subprocess
import time

import pytest

from morph._process import kernel
from morph._process.child import Child, Died
from morph._process.confinement import Confinement
from morph._process.forks import Guard, attempt
from morph._process.privacy import masked_dotenv

needs_landlock = pytest.mark.skipif(not kernel.landlock_version(), reason="needs Landlock")

RUNNER = """
import asyncio, ctypes, os, pathlib, socket, sqlite3, subprocess, tempfile, threading
from morph._process.forks import Guard, attempt, in_fork

def run(code):
    _, error = attempt(lambda: exec(code, globals()), 10)
    return Guard.attempt, repr(error) if error else globals().get("result")

def serve(channel):
    while True:
        code = channel.receive()
        channel.send(in_fork(lambda: run(code), 30))
"""
LIBC = "libc = ctypes.CDLL(None); "
HARMLESS = [
    "result = sqlite3.connect(':memory:').execute('select 1').fetchone()[0]",
    "result = asyncio.run(asyncio.sleep(0, 1))",
    "worker = threading.Thread(target=globals().update, args=[{'result': 1}]); "
    "worker.start(); worker.join()",
    "with tempfile.TemporaryDirectory() as folder: result = open(folder + '/a', 'w').write('a')",
    "open('a', 'w'); os.makedirs('b', exist_ok=True); os.rename('a', 'b/a'); result = 1",
    "result = open(os.devnull, 'w').write('a')",
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's home folder with a project in it."""
    home = tmp_path_factory.mktemp("home")
    (home / "project/config").mkdir(parents=True)
    (home / "project/runner.py").write_text(RUNNER)
    (home / "project/config/.env").write_text("TOKEN=hunter22\nMODE=fast\n")
    (home / "key").write_text("hunter22")
    with sqlite3.connect(home / "shop.db") as database:
        database.executescript("create table orders (n); insert into orders values (1)")
    database.close()
    return home


def started(home, **terms):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"HOME": home, "TOKEN": "hunter22", "MODE": "fast"}.items():
            patch.setenv(name, str(value))
        confinement = Confinement(readable=[home / "project"], variables=["MODE"], **terms)
        return Child.spawn("runner:serve", path=[home / "project"], confinement=confinement)


@pytest.fixture(scope="module")
def children(home):
    with started(home) as with_kernel, started(home, has_kernel=False) as with_hook:
        yield {"kernel": with_kernel, "hook": with_hook}


@pytest.fixture(params=[pytest.param("kernel", marks=needs_landlock), "hook"])
def run(request, children, home):
    """Give a function that runs code confined, and returns the stopped attempt and the result."""

    def run(code):
        children[request.param].send(f"HOME = {str(home)!r}\n{code}")
        return children[request.param].receive(60)

    return run


def contents(folder):
    files = [file for file in folder.rglob("*") if not file.is_dir()]
    return {file: (file.stat().st_mode, file.is_file() and file.read_bytes()) for file in files}


@pytest.mark.parametrize("code", HARMLESS)
def test_harmless_code_runs(run, code):
    assert run(code) == [None, 1]


@pytest.mark.parametrize(
    "code",
    [
        "open(HOME + '/key', 'w')",
        "os.chmod(HOME + '/key', 0o777)",
        "os.chmod(os.open(HOME + '/project/runner.py', os.O_RDONLY), 0o777)",
        "os.open('key', os.O_WRONLY | os.O_TRUNC, dir_fd=os.open(HOME, os.O_RDONLY))",
        "os.mkfifo(HOME + '/pipe')",
        "sqlite3.connect('').execute('vacuum into ?', [HOME + '/new.db'])",
        "db = sqlite3.connect(''); db.execute('attach ? as shop', [HOME + '/shop.db']); "
        "db.execute('drop table orders')",
        LIBC + "libc.unlink(HOME.encode() + b'/key')",
        "subprocess.run(['touch', HOME + '/new'])",
        "import pyarrow; pyarrow.OSFile(HOME + '/key', 'w')",
    ],
)
def test_a_change_is_stopped_and_listed(run, home, code):
    before = contents(home)
    stopped, _ = run(code)
    assert contents(home) == before
    assert stopped


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_compiled_code_opens_no_socket(run, kind):
    stopped, result = run(LIBC + f"result = libc.socket({socket.AF_INET:d}, {kind:d}, 0)")
    assert stopped and (result == -1 or "stopped" in result)


@pytest.mark.skipif(kernel.landlock_version() < 6, reason="needs Landlock 6")
def test_compiled_code_signals_no_other_process(run):
    with subprocess.Popen(["sleep", "60"]) as other:
        stopped, _ = run(LIBC + f"libc.kill({other.pid}, 9)")
        time.sleep(0.02)
        is_alive = other.poll() is None
        other.kill()
    assert stopped and is_alive


@pytest.mark.parametrize(
    "code",
    [
        "result = str(os.environ)",
        "result = open(HOME + '/key').read()",
        "result = pathlib.Path(HOME, 'project/config/.env').read_text()",
        "result = os.read(os.open(HOME + '/project/config/.env', os.O_RDONLY), 99).decode()",
        LIBC + "result = os.read(libc.open(HOME.encode() + b'/key', 0), 99).decode()",
    ],
)
def test_no_secret_can_be_read(run, code):
    assert "hunter22" not in str(run(code))


def test_named_variables_and_the_shape_of_a_dotenv_file_are_there(run):
    code = "result = os.environ['MODE'], open(HOME + '/project/config/.env').read()"
    assert run(code) == [None, ["fast", "TOKEN=xxxxxx11\nMODE=fast\n"]]


def test_a_dotenv_file_keeps_only_names_switches_and_schemes():
    text = 'export DB="pg://me:pw@h/1"\nDEBUG=true\n# was abc\nKEY="ab\ncd=\n"\n'
    assert masked_dotenv(text, ()) == (
        'export DB="pg://xx:xx@x/1"\nDEBUG=true\n# xxx xxx\nKEY="xx\nxx=\n"\n'
    )


def test_without_landlock_compiled_code_is_refused_by_name(children):
    children["hook"].send("import pyarrow")
    stopped, _ = children["hook"].receive(60)
    assert "compiled module pyarrow" in stopped and "--unconfined" in stopped


def test_without_landlock_a_fork_with_compiled_code_does_not_start():
    import psutil  # noqa: F401

    terms = Confinement(has_kernel=False)
    child = Child.fork(lambda parent: parent.send("ran"), confinement=terms)
    with child, pytest.raises(Died):
        child.receive(30)


def test_unconfined_code_reaches_the_users_files(home, tmp_path):
    with started(home, unconfined=True) as child:
        child.send(f"result = open({str(tmp_path / 'new')!r}, 'w').write(os.environ['TOKEN'])")
        assert child.receive(60) == [None, 8]


@needs_landlock
def test_a_fork_changes_nothing_through_what_it_inherits(tmp_path):
    (file := tmp_path / "ledger").write_bytes(b"mine")
    near, far = socket.socketpair()

    def work(parent):
        mapping[:1] = b"X"
        for descriptor in (opened.fileno(), near.fileno()):
            Guard.attempt = None
            attempt(lambda number=descriptor: os.write(number, b"X"), 10)
            parent.send(bool(Guard.attempt))
        parent.send(ctypes.CDLL(None).unlink(bytes(file)))

    with near, far, file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as mapping:
        with Child.fork(work, confinement=Confinement()) as child:
            assert [child.receive(30) for _ in range(3)] == [True, True, -1]
        far.setblocking(False)
        with pytest.raises(BlockingIOError):
            far.recv(1)
    assert file.read_bytes() == b"mine"

"""Discovery harms nothing, keeps secrets, and never passes a search that it did not finish."""

import json
import os
import signal
import sqlite3

import pytest
from hypothesis import strategies as st

import morph
from morph._cli import main
from morph._discovery import scan
from morph._process import kernel

BRIEF = morph.Engine(seed=0, max_examples=5)
SLIP = "def half(n: int):\n    return n / 2 if n else nmae\n"
needs_landlock = pytest.mark.skipif(not kernel.landlock_version(), reason="needs Landlock")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_closure_is_confined_unless_the_user_says_otherwise(tmp_path):
    def noted(n):
        (tmp_path / "note").touch()
        return n

    with pytest.raises(morph.UsageError, match=r"noted tried to change .*note"):
        morph.discover(noted, BRIEF, n=st.integers())
    assert not (tmp_path / "note").exists()
    report = morph.discover(noted, BRIEF, unconfined=True, n=st.integers())
    assert (tmp_path / "note").exists() and "ran unconfined" in repr(report)


@needs_landlock
@pytest.mark.parametrize("timeout", [None, 30])
def test_a_connection_that_was_open_before_changes_nothing(tmp_path, timeout):
    def record(n):
        with database:
            return database.execute("insert into orders values (1)").rowcount

    database = sqlite3.connect(tmp_path / "shop.db")
    database.execute("create table orders (n)")
    with pytest.raises(morph.UsageError, match="record tried to"):
        morph.discover(record, morph.Engine(max_examples=5, timeout=timeout), n=st.integers())
    assert database.execute("select * from orders").fetchall() == []
    database.close()


def test_without_landlock_plain_code_runs_and_compiled_code_is_refused(monkeypatch):
    def measured(n):
        import psutil

        return n * psutil.cpu_count()

    monkeypatch.setattr("morph._engine.pool.active_set_up", lambda: None)
    monkeypatch.setattr(kernel, "landlock_version", lambda: 0)
    assert morph.discover(lambda n: 2 * n, BRIEF, n=morph.each([1, 2, 3])).observed
    with pytest.raises(morph.UsageError, match="compiled module psutil"):
        morph.discover(measured, BRIEF, n=morph.each([1]))


def test_no_flag_but_unconfined_lifts_the_guard(project, capsys):
    (project / "noting.py").write_text(
        "def note(n: int):\n    return open('note', 'w').write('')\n"
    )
    command = ["discover", "noting:note", "--max-examples=3", "--source=n=st.integers()"]
    assert main([*command, "--timeout=30"]) == 2
    assert "note tried to change" in capsys.readouterr().err and not os.path.exists("note")
    assert main([*command, "--unconfined"]) == 0
    assert "ran unconfined" in capsys.readouterr().out and os.path.exists("note")


def test_a_report_shows_only_the_variables_that_the_project_names(project, monkeypatch, capsys):
    monkeypatch.setattr(scan, "ENOUGH", 50)
    monkeypatch.setenv("TOKEN", "hunter22")
    monkeypatch.setenv("MODE", "quick")
    (project / ".env").write_text("KEY=hunter22\n")
    (project / "pyproject.toml").write_text('[tool.morph]\nvariables = ["MODE"]\n')
    (project / "client.py").write_text(
        "import os, pathlib, typing\n"
        "KEY = pathlib.Path(__file__).with_name('.env').read_text()\n"
        "def ask(ids: typing.Iterable[int]):\n"
        '    return f\'{os.getenv("TOKEN")} {os.getenv("MODE")} {KEY} {[*ids]} {[*ids]}\'\n'
    )
    assert main(["discover", "client", "--seed=0", "--fail"]) == 1
    printed = capsys.readouterr().out
    assert "quick" in printed and "KEY=" in printed and "hunter22" not in printed


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_search_prints_and_writes_its_findings(number, project, monkeypatch):
    turns = iter(range(10**6))

    def advance(bar):
        if next(turns) == 12:
            signal.raise_signal(number)

    monkeypatch.setattr(scan, "ENOUGH", 10**9)
    monkeypatch.setattr(scan.Progress, "advance", advance)
    (project / "slip.py").write_text(SLIP)
    with pytest.raises(SystemExit) as ending:
        main(["discover", "slip", "--seconds=600", "--seed=0", "--json=found.json"])
    found = json.loads((project / "found.json").read_text())
    assert ending.value.code == 128 + number
    assert len(found["findings"]) == 1 and "interrupted" in found["remarks"][0]


def test_every_subject_gets_a_turn_however_short_the_time(project):
    harmless = "".join(f"def same_{at}(n: int): return n\n" for at in range(8))
    (project / "many.py").write_text(harmless)
    assert main(["discover", "many", "--seconds=0.01", "--json=found.json"]) == 0
    assert "time ran out" not in (project / "found.json").read_text()


def test_fail_does_not_pass_an_unfinished_search(project, monkeypatch, capsys):
    fields = {"findings": [], "dismissed": [], "not_tried": {}, "remarks": []}
    found = scan.Scan(target="many", seed=0, tried=["many.a"], is_finished=False, **fields)
    monkeypatch.setattr(scan, "scan", lambda *_, **__: found)
    assert main(["discover", "many", "--fail"]) == 2
    assert "more --seconds" in capsys.readouterr().err

"""An output path is checked before the work, and replaces only a report of its kind."""

import os
import stat

import pytest

import morph
from morph._base.files import check_outputs, write_file
from morph._report.findings import Scan
from morph._report.findings_page import findings_page


@pytest.mark.parametrize(
    ("kind", "name", "text"),
    [
        ("json", "lib.py", "x = 1\n"),
        ("json", "package.json", '{"version": 1, "name": "shop"}'),
        ("html", "index.html", "<!doctype html><title>Shop</title>"),
        ("test", "test_shop.py", ""),
    ],
)
def test_a_file_of_the_users_is_refused(kind, name, text, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(morph.UsageError, match=name):
        check_outputs(**{kind: tmp_path / name})


def test_a_path_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "reports").touch()
    with pytest.raises(morph.UsageError, match="reports is not a folder"):
        check_outputs(json=tmp_path / "reports/new/found.json")
    with pytest.raises(morph.UsageError, match="a file of its own"):
        check_outputs(json=tmp_path / "out", html=tmp_path / "out")


def test_only_a_report_of_the_same_kind_may_be_replaced(tmp_path):
    scan = Scan(
        target="shop", seed=0, findings=[], dismissed=[], tried=[], not_tried={}, remarks=[]
    )
    (tmp_path / "scan.json").write_text(scan.as_json())
    (tmp_path / "scan.html").write_text(findings_page(scan))
    report = morph.check(abs, morph.relations.deterministic(), x=morph.each([1]))
    report.save(tmp_path / "check.json")
    report.save(tmp_path / "check.html")
    for name in ("scan", "check"):
        check_outputs(json=tmp_path / f"{name}.json", html=tmp_path / f"{name}.html")
        with pytest.raises(morph.UsageError, match="no JSON report"):
            check_outputs(json=tmp_path / f"{name}.html")


def test_a_replaced_file_keeps_its_mode(tmp_path):
    (file := tmp_path / "private.json").touch(0o600)
    write_file(file, b"new")
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"new", 0o600)


@pytest.mark.parametrize("name", ["package.json", "index.html"])
def test_saving_replaces_a_report_and_no_other_file(name, tmp_path):
    report = morph.check(abs, morph.relations.deterministic(), x=morph.each([1]))
    (file := tmp_path / name).write_text("mine")
    with pytest.raises(morph.UsageError, match="Name another file"):
        report.save(file)
    assert file.read_text() == "mine"
    file.unlink()
    report.save(file)
    report.save(file)
    assert "deterministic" in file.read_text()


def test_a_pipe_is_written_through():
    reading, writing = os.pipe()
    write_file(f"/dev/fd/{writing}", b"report")
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read() == b"report"

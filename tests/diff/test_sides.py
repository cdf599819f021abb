"""Finding the old side: revisions, releases and folders."""

import dataclasses
import shutil
import zipfile
from collections import deque
from pathlib import Path

import pytest

from morph import UsageError
from morph._diff.as_of import _overwrite
from morph._diff.sides import new_side, old_side
from morph._probe.target import Target


@pytest.fixture
def old_source(tmp_path):
    """Give a function that returns the label and the source of shop's old side."""
    folders = (tmp_path / f"scratch{number}" for number in range(10))

    def find(against=None):
        (scratch := next(folders)).mkdir()
        side = old_side(new_side(Target.parse("shop")), against, None, scratch)
        return side.label, (side.folder / "shop" / "__init__.py").read_text()

    return find


def test_the_default_is_where_the_branch_left_main(project, old_source):
    project.commit("shop/__init__.py", "first")
    project.git("checkout", "-qb", "feature")
    project.commit("shop/__init__.py", "mine")
    project.git("checkout", "-q", "main")
    project.commit("shop/__init__.py", "later")
    assert old_source() == ("main", "later")
    project.git("checkout", "-q", "feature")
    assert old_source() == ("main", "first")
    assert old_source("main") == ("main", "later")


def test_the_checkout_and_its_index_are_left_alone(project, old_source):
    project.commit(".gitattributes", "* export-ignore\n")
    project.commit("shop/__init__.py", "first")
    project.write("shop/__init__.py", "staged")
    project.git("add", ".")
    project.write("shop/__init__.py", "edited")
    index = (project.root / ".git" / "index").read_bytes()
    assert old_source()[1] == "first"
    assert (project.root / ".git" / "index").read_bytes() == index
    assert Path("shop/__init__.py").read_text() == "edited"


def test_a_package_that_moved_into_src_is_found_with_its_generated_files(project, tmp_path):
    project.commit(".gitignore", "_version.py\n")
    project.commit("shop/__init__.py", "flat")
    shutil.rmtree("shop")
    project.write("src/shop/__init__.py", "moved")
    project.write("src/shop/_version.py", "generated")
    side = old_side(new_side(Target.parse("shop")), None, None, tmp_path / "project" / ".git")
    assert (side.folder / "shop/__init__.py").read_text() == "flat"
    assert (side.folder / "shop/_version.py").read_text() == "generated"


def test_a_shallow_clone_is_told_the_mend(project, old_source, tmp_path, monkeypatch):
    project.commit("shop/__init__.py", "first")
    project.git("checkout", "-qb", "feature")
    project.commit("shop/__init__.py", "second")
    project.git("checkout", "-q", "main")
    project.git("clone", "-q", "--depth=1", "-b", "feature", project.root.as_uri(), tmp_path / "ci")
    monkeypatch.chdir(tmp_path / "ci")
    for against in (None, "HEAD~1"):
        with pytest.raises(UsageError, match="fetch-depth: 0"):
            old_source(against)


@pytest.mark.parametrize(
    ("against", "words"),
    [
        ("mian", "mian is no git revision"),
        ("--output=x", "no git revision"),
        ("requests==2.0", "not the distribution of shop, which is corner-shop"),
        ("corner-shop", "no requirement with a version"),
        (".", "holds the new side itself"),
    ],
)
def test_a_wrong_old_side_is_refused(against, words, project, old_source):
    project.commit("shop/__init__.py", "")
    project.write("pyproject.toml", '[project]\nname = "corner-shop"\n')
    with pytest.raises(UsageError, match=words):
        old_source(against)


def test_a_folder_is_the_project_or_the_package(project, old_source, tmp_path):
    project.write("shop/__init__.py", "new")
    project.write("../before/src/shop/__init__.py", "old")
    for folder in ("../before", "../before/src", "../before/src/shop"):
        assert old_source(folder) == (folder, "old")


def test_a_release_is_installed_once(project, old_source, tmp_path, monkeypatch):
    project.write("shop/__init__.py", "new")
    project.write("pyproject.toml", '[project]\nname = "corner-shop"\n')
    wheel = tmp_path / "corner_shop-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("shop/__init__.py", "released = True\n")
        about = "corner_shop-1.0.dist-info"
        files.writestr(
            f"{about}/METADATA", "Metadata-Version: 2.1\nName: corner-shop\nVersion: 1.0"
        )
        files.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        files.writestr(f"{about}/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    assert old_source("Corner_Shop==1.0")[1] == "released = True\n"
    wheel.unlink()
    assert old_source("Corner_Shop==1.0")[1] == "released = True\n"


def test_what_the_old_version_did_to_an_argument_is_done_here():
    box = dataclasses.make_dataclass("Box", ["count"], slots=True)
    argument = ([1], deque([1]), box(1), "same")
    _overwrite(argument, ([2], deque([2]), box(2), "same"))
    assert argument == ([2], deque([2]), box(2), "same")

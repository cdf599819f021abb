"""TodoMVC: one specification, written in many frameworks, under the web driver."""

import base64
import hashlib
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

import morph
from morph import gui, relations

PACKAGE = "todomvc@0.1.1"
SHA512 = "gd6+DoObD0yzXEpbvHvkSoOd9/krxd/wvUTbzvKe7uTjAM2v9wG6zy4Icl6aUcMpDof53Cz2l5O/9mdN3Jk+ag=="
FOLDER = Path(__file__).resolve().parent.parent / ".cache" / PACKAGE


def installed():
    """The folder of implementations. The first call fetches the package with npm."""
    if not FOLDER.exists():
        FOLDER.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER.parent) as scratch:
            subprocess.run(
                ["npm", "pack", "--silent", PACKAGE],
                cwd=scratch,
                check=True,
                stdout=subprocess.DEVNULL,
            )
            (archive,) = Path(scratch).glob("*.tgz")
            if hashlib.sha512(archive.read_bytes()).digest() != base64.b64decode(SHA512):
                raise RuntimeError(f"npm gave something other than the published {PACKAGE}.")
            with tarfile.open(archive) as files:
                files.extraction_filter = getattr(tarfile, "data_filter", None)
                files.extractall(scratch)
            try:
                Path(scratch, "package").rename(FOLDER)
            except OSError:
                if not FOLDER.exists():  # otherwise another process was quicker
                    raise
    return FOLDER / "examples"


def todomvc(framework, **options):
    """One implementation, less its title and the credits, which name the framework and author."""
    return gui.web(installed() / framework, name=framework, within="#todoapp", **options)


pytestmark = [pytest.mark.needs("chromium"), pytest.mark.needs("npm")]


def test_an_implementation_matches_itself():
    subject, reference = (todomvc("backbone", max_steps=12) for _ in range(2))
    morph.Engine(max_examples=3).check(subject, relations.matches(reference)).raise_if_failed()


def test_two_implementations_differ_with_no_hint():
    """For one: when the field loses the focus, only vanillajs adds what was typed as a todo."""
    engine = morph.Engine(shrink_calls=0)
    report = engine.check(
        todomvc("vanillajs", max_steps=12), relations.matches(todomvc("backbone"))
    )
    verdict = report["matches(backbone)"]
    assert verdict.status == "violated"
    subject, reference = (run.output for run in verdict.witness.runs[:2])
    assert subject.states[0] == reference.states[0]
    assert ("type", "main/new-todo") in [event.action for event in subject.events]

import importlib
import sys
from fractions import Fraction

import pytest

import morph

GUARD = "from __future__ import annotations\nfrom typing import TYPE_CHECKING\nif TYPE_CHECKING:\n"
HINTED = "def subject(x: {}):\n    seen.append(x)\n"
IMPORT = "    from fractions import Fraction\n"
PACKAGES = {
    "import": {"api.py": GUARD + IMPORT + HINTED.format("Fraction")},
    "module": {"api.py": GUARD + "    import fractions as f\n" + HINTED.format("f.Fraction")},
    "alias": {"api.py": GUARD + IMPORT + "    Share = Fraction\n" + HINTED.format("Share")},
    "alias of another module": {
        "kinds.py": GUARD + IMPORT + "    Share = Fraction\n",
        "api.py": GUARD + "    from .kinds import Share\n" + HINTED.format("Share"),
    },
    "stub": {
        "api.py": "def subject(x):\n    seen.append(x)\n",
        "api.pyi": "from fractions import Fraction\ndef subject(x: Fraction) -> None: ...\n",
    },
}


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Return a function that checks the subject of a package, and returns the inputs it got."""

    def run(files):
        (tmp_path / "hinted").mkdir()
        for name, text in files.items():
            (tmp_path / "hinted" / name).write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        api = importlib.import_module("hinted.api")
        api.seen = []
        relation = morph.Relation("anything", follow=None, expect=lambda run: True)
        morph.Engine(max_examples=5).check(api.subject, relation)
        return api.seen

    yield run
    for name in [name for name in sys.modules if name.partition(".")[0] == "hinted"]:
        del sys.modules[name]


@pytest.mark.parametrize("name", PACKAGES)
def test_a_hint_that_only_a_type_checker_can_read_gives_a_source(name, check):
    assert set(map(type, check(PACKAGES[name]))) == {Fraction}


@pytest.mark.parametrize("definition", ["    pass\n", "    Share = Part\n    Part = Share\n"])
def test_a_name_without_a_meaning_is_refused(definition, check):
    with pytest.raises(morph.UsageError, match="needs a source for 'x'"):
        check({"api.py": GUARD + definition + HINTED.format("Share")})

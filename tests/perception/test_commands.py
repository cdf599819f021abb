import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from morph import UsageError
from morph._cli import main
from morph.perception import Oracle

PLUGINS = '''
def brightness(image, *, Gain=1):
    """The mean level."""
    return Gain * image.mean()

def quits(image):
    raise SystemExit(1)
'''
ENTRY_POINTS = """
[morph.image_extractors]
Brightness = extra_oracles:brightness
Quits = extra_oracles:quits
Absent = extra_oracles:absent
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parent.parent / "formats" / "figure-3.oracle", "figure")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (150, 200), np.uint8)).save("no.png")
    for name, count, x in [("a", 3, 5), ("b", 3, 9), ("c", 4, 5), ("d", 2, 5), ("e", 1, 9)]:
        image = Image.new("L", (200, 150), 255)
        for at in range(count):
            ImageDraw.Draw(image).ellipse((x + 40 * at, 10, x + 40 * at + 20, 30), 0)
        image.save(f"{name}.png")


@pytest.fixture
def morph(capsys):
    return lambda line: (main(line.split()), "".join(capsys.readouterr()))


def test_compare_exits_0_1_or_2(morph):
    status, text = morph("compare a.png d.png --oracle figure")
    assert status == 0
    assert text.startswith("similar: distance 0.007812 is within the precision 0.87")
    assert text.splitlines()[-1].split()[-2:] == ["0.007812", "100%"]
    assert morph("compare a.png no.png --oracle figure")[0] == 1
    assert morph("compare a.png no.png --oracle figure --also no.png")[0] == 0
    assert morph("compare a.png gone.png --oracle figure") == (
        2,
        "morph: gone.png: cannot be read: No such file or directory.\n",
    )
    assert morph("compare a.png a.png --oracle a.png")[0] == 2


def test_calibrate_writes_a_description_that_compare_uses(morph):
    status, text = morph("calibrate a.png --good b.png c.png --bad d.png e.png -o made")
    assert status == 0
    assert "cross-validated error: 0.0%" in text
    assert morph("compare a.png b.png --oracle made")[0] == 0
    assert morph("compare a.png d.png --oracle made --picture lost.png")[0] == 1
    assert (np.asarray(Image.open("lost.png")) == (255, 0, 0)).all(axis=2).any()


def test_an_output_replaces_only_a_file_of_its_kind(morph):
    Path("lib.py").write_text("x = 1")
    assert morph("calibrate a.png --good b.png c.png --bad d.png e.png -o lib.py")[0] == 2
    assert morph("compare a.png no.png --oracle figure --picture lib.py")[0] == 2
    with pytest.raises(UsageError, match="no oracle description"):
        Oracle.load("figure").save("lib.py")
    assert Path("lib.py").read_text() == "x = 1"
    Oracle.load("figure").save("figure")


def test_calibrate_pairs_folders_by_name(morph):
    for name, files in {"base": "ad", "good": "bd", "bad": "de"}.items():
        Path(name).mkdir()
        for stem, source in zip("xy", files, strict=True):
            shutil.copy(f"{source}.png", f"{name}/{stem}.png")
    Path("draft").write_text("similarity manhattan\nextractor connected component {sc = 200}")
    assert morph("calibrate base --good good --bad bad --oracle draft -o made")[0] == 0
    assert Path("made").read_text().endswith("{sc = 200}\nprecision = 0.5\n")


def test_no_input_is_overwritten(morph):
    before = Path("a.png").read_bytes()
    assert morph("calibrate a.png --good b.png c.png --bad d.png e.png -o a.png")[0] == 2
    assert morph("compare a.png no.png --oracle figure --picture a.png")[0] == 2
    assert Path("a.png").read_bytes() == before


def test_another_package_adds_extractors(morph, tmp_path, monkeypatch):
    Path("extra_oracles.py").write_text(PLUGINS)
    (record := Path("extra_oracles-1.dist-info")).mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: extra-oracles\nVersion: 1\n")
    (record / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    pytest.importorskip("importlib_metadata")  # takes over entry points, as when Dask is loaded
    status, text = morph("plugins")
    assert status == 0
    assert "Gain = 1}  (from extra-oracles)\n      The mean level." in text
    assert "'Absent' of extra-oracles cannot be loaded" in text
    for extractor, status in {
        "brightness {gain=0}": 0,
        "brightness": 1,
        "quits": 2,
        "absent": 2,
    }.items():
        Path("own").write_text(f"similarity euclidean extractor {extractor} precision 0")
        assert morph("compare a.png d.png --oracle own")[0] == status


def test_heavy_packages_load_late():
    heavy = "{'PIL', 'scipy', 'sklearn', 'soundfile'}"
    code = f"import sys, morph.perception; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

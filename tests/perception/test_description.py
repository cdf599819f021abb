from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morph import UsageError, perception
from morph.perception import Feature, Oracle

FORMATS = Path(__file__).parent.parent / "formats"
FIGURE = (FORMATS / "figure-3.oracle").read_text()
AS_LOADED = (
    "Oracle(Color(rectangle=[100, 100, 30, 40], sc=1.33), "
    "Connected component(rectangle=[0, 0, 128, 64]), precision=0.87)"
)


@pytest.mark.parametrize(
    "data",
    [
        FIGURE.encode(),
        FIGURE.replace("\n", "\r\n").encode("utf-8-sig"),
        FIGURE.replace("\n", "\r").encode("utf-16"),
        FIGURE.replace("\n", " # café\n\n// more\n").encode("cp1252"),
        FIGURE.upper().encode(),
        FIGURE.replace("\n", " ").encode(),
        FIGURE.replace(" ", "\N{NO-BREAK SPACE}\t").encode(),
        FIGURE.replace(" = ", "=").replace("{", "\n{\n").replace("0 ", "0, ").encode(),
        FIGURE.replace("Color", "colour_count").replace("ed c", "edC").encode(),
    ],
)
def test_figure_3_loads_however_it_is_typed(tmp_path, data):
    (tmp_path / "oracle.txt").write_bytes(data)
    assert repr(Oracle.load(tmp_path / "oracle.txt")) == AS_LOADED


def test_version_1_always_loads():
    assert repr(Oracle.load(FORMATS / "description-1.oracle")) == (
        "Oracle(Thumbnail(rectangle=[0, 0, 8, 8], sc=2, size=4), Sobel vertical, "
        "similarity=manhattan, precision=0.25)"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Color", "Colr", "line 2: unknown extractor 'Colr'. Did you mean 'Color'"),
        ("Euclidean", "Color", "line 1: unknown similarity function"),
        ("sc =", "cs =", "line 2: Color has no parameter 'cs'"),
        ("1.33", "1,33", "line 2: write 1,33 with a decimal point"),
        ("0.87", "0,87", "line 3: write 0,87"),
        ("0.87", "nan", "line 3: precision must be"),
        ("0.87", "1e999", "line 3: precision must be"),
        ("0.87", "0.87 precision 2", "line 3: `precision` is given twice"),
        ("1.33}", "1.33", "line 2: this `{` has no `}`"),
        ("1.33", "0", "line 2: sc must be"),
        ("30 40", "30", "line 2: rectangle must be"),
        ("30 40", "30 -4", "line 2: rectangle must be"),
        ("Connected component", "Vowel", "line 3: Vowel reads sounds"),
        ("Color", "Vowel", "line 2: .*give `interval`"),
        ("precision = 0.87", "", "has no precision"),
        ("similarity Euclidean", "", "has no similarity"),
        ("similarity", "version 2 similarity", "line 1: version 2 needs a newer morph"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    with pytest.raises(UsageError, match=message):
        Oracle.parse(FIGURE.replace(old, new))


def test_a_region_outside_the_image_names_the_line_and_the_size():
    small = np.zeros((120, 200))
    with pytest.raises(UsageError, match=r"figure-3.oracle, line 2: .* outside .* 200 x 120"):
        Oracle.load(FORMATS / "figure-3.oracle")(small, small)


def test_a_huge_description_is_refused(tmp_path):
    (tmp_path / "huge").write_text(FIGURE + " " * 2**20)
    with pytest.raises(UsageError, match="huge: is larger than the limit of 1 MB"):
        Oracle.load(tmp_path / "huge")


def test_a_failed_save_keeps_the_old_file(tmp_path):
    (tmp_path / "kept").write_text(FIGURE)
    with pytest.raises(UsageError, match="not a plug-in"):
        Oracle(np.mean).save(tmp_path / "kept")
    assert (tmp_path / "kept").read_text() == FIGURE


features = st.builds(
    Feature,
    st.just(perception.thumbnail),
    rectangle=st.none() | st.tuples(*[st.integers(1, 9999)] * 4),
    sc=st.floats(1e-30, 1e30),
    size=st.integers(-9, 99) | st.text() | st.booleans() | st.lists(st.text(max_size=3)),
)


@given(st.lists(features, min_size=1, max_size=3), st.floats(0, 1e30))
def test_what_is_written_reads_back(features, precision):
    oracle = Oracle(*features, similarity="cosine", precision=precision)
    again = Oracle.parse(oracle.description)
    assert (again.similarity, again.precision) == (perception.cosine, precision)
    assert [one._settings for one in again.features] == [one._settings for one in features]


@given(st.integers(0, len(FIGURE)), st.integers(0, 9), st.text('{}[]=,"/*#\\\n 1.e²', max_size=5))
def test_any_edit_loads_or_is_explained(at, cut, inserted):
    try:
        assert Oracle.parse(FIGURE[:at] + inserted + FIGURE[at + cut :]).features
    except UsageError as error:
        assert str(error).startswith("the description")

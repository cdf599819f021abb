import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from morph import UsageError, perception

oracle = perception.same_parts()


def dialog(labels=("Open", "Save", "Print"), field=True, dots=3, paper="white", ink="black", x=10):
    image = Image.new("RGB", (330, 130), paper)
    pen = ImageDraw.Draw(image)
    for at, label in enumerate(labels):
        if label:
            pen.rectangle((x + 90 * at, 10, x + 90 * at + 80, 40), outline=ink)
            pen.text((x + 90 * at + 20, 16), label, ink, ImageFont.load_default(15))
    if field:
        pen.rectangle((x, 55, 300, 80), outline=ink)
    for at in range(dots):
        pen.ellipse((x + 40 * at, 95, x + 40 * at + 20, 115), "teal")
    return image


def as_jpeg(image):
    image.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


HARMLESS = {
    "moved": dialog(x=31),
    "reordered": dialog(("Print", "Open", "Save")),
    "one more": dialog(dots=4),
    "dark": dialog(paper="#222222", ink="white"),
    "a pixel narrower": dialog().crop((1, 0, 330, 130)),
    "stretched a pixel": dialog().resize((331, 131)),
    "a tenth larger": dialog().resize((363, 143)),
    "a tenth smaller": dialog().resize((297, 117)),
    "JPEG": as_jpeg(dialog()),
}
HARMFUL = {
    "no button": dialog(("Open", "", "Print")),
    "another label": dialog(("Open", "Quit", "Print")),
    "no field": dialog(field=False),
    "one of three twins": dialog(dots=2),
    "cut off": dialog().crop((0, 0, 225, 130)),
    "blank": Image.new("RGB", (330, 130)),
    "noise": np.random.default_rng(0).random((130, 330)),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_a_harmless_change_passes(change):
    assert oracle(dialog(), HARMLESS[change])


@pytest.mark.parametrize("change", HARMFUL)
def test_a_lost_part_fails(change):
    assert not oracle(dialog(), HARMFUL[change])


def test_the_same_pixels_elsewhere_are_at_no_distance():
    rng = np.random.default_rng(0)
    specks = [np.kron(rng.random((50, 80)) > 0.9, np.ones((4, 4))) for _ in range(6)]
    for image in (np.pad(one, 4) for one in specks):
        assert oracle.distance(image, np.pad(image, (3, 0))) == 0


def test_the_missing_part_alone_is_marked():
    comparison = oracle(dialog(), dialog(dots=2))
    assert "1 of the baseline's 7 parts not found, at [90 95 " in comparison.explanation
    (marked,) = [one for one in comparison.exhibits if one.title == "missing parts"]
    is_red = (np.asarray(Image.open(io.BytesIO(marked.png))) == (255, 0, 0)).all(axis=2)
    assert Image.fromarray(is_red).getbbox() == (87, 92, 114, 119)


def test_a_low_precision_notices_one_digit():
    assert not perception.same_parts(precision=0.02)(dialog(["1068"]), dialog(["1063"]))


def test_a_blank_baseline_is_an_error_since_all_would_pass():
    with pytest.raises(UsageError, match="no parts"):
        oracle(HARMFUL["blank"], dialog())


def test_another_word_in_the_same_font_fails():
    before = dialog(("Open", "Paid", "Print"))
    assert not oracle(before, dialog(("Open", "Fail", "Print")))
    assert oracle(before, before.resize((363, 143)))

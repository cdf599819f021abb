import io
import struct
import zlib
from random import Random

import numpy as np
import pytest
import soundfile
from PIL import Image
from scipy.signal import resample_poly

from morph import UsageError, perception
from morph.exhibits import Picture, Sound
from morph.perception._images import read_image
from morph.perception._sounds import read_sound

GREYS = np.random.default_rng(0).choice(np.array([0, 60, 200, 255], np.uint8), (20, 30))
IMAGE = Image.fromarray(GREYS)
TONE = 0.5 * np.sin(np.arange(8000) * 2 * np.pi * 440 / 16000)


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(IMAGE.transpose(Image.Transpose.ROTATE_90), exif=exif)


def wav(samples, rate=16000, subtype="PCM_16", format="WAV"):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=format)
    return file.getvalue()


IMAGES = {
    "palette": lambda: saved(IMAGE.convert("RGB").quantize(4)),
    "black ink on nothing": lambda: saved(Image.fromarray(np.dstack([0 * GREYS, 255 - GREYS]))),
    "transparent key": lambda: saved(IMAGE.point(lambda v: 9 if v == 255 else v), transparency=9),
    "16 bits": lambda: saved(Image.fromarray(GREYS.astype(np.uint16) * 257)),
    "float TIFF": lambda: saved(Image.fromarray(GREYS / np.float32(255)), "TIFF"),
    "CMYK": lambda: saved(IMAGE.convert("CMYK"), "TIFF"),
    "GIF": lambda: saved(IMAGE, "GIF"),
    "EXIF": rotated,
    "EXIF, opened": lambda: Image.open(io.BytesIO(rotated())),
    "Picture": lambda: Picture("shot", saved(IMAGE)),
    "floats to 1": lambda: GREYS / 255,
    "floats to 255": lambda: GREYS.astype(float),
    "integers": lambda: GREYS.astype(int),
}


@pytest.mark.parametrize("form", IMAGES)
def test_every_form_of_an_image_gives_the_same_pixels(form):
    assert np.array_equal(read_image(IMAGES[form]()), np.dstack([GREYS] * 3))


SOUNDS = {
    **{kind: lambda kind=kind: wav(TONE, subtype=kind) for kind in ("PCM_24", "FLOAT", "PCM_U8")},
    "mu-law": lambda: wav(TONE, subtype="ULAW"),
    "FLAC": lambda: wav(TONE, format="FLAC"),
    "stereo": lambda: wav(np.c_[TONE, TONE]),
    "one silent channel": lambda: wav(np.c_[0 * TONE, TONE]),
    "opposite phases": lambda: wav(np.c_[TONE, -0.9 * TONE]),
    "streamed": lambda: wav(TONE)[:40] + b"\xff" * 4 + wav(TONE)[44:],
    "Sound": lambda: Sound("tone", wav(TONE)),
    "integers": lambda: ((TONE * 2**15).astype(np.int16), 16000),
    "channels first": lambda: (np.array([TONE, TONE]), 16000),
}


@pytest.mark.parametrize("form", SOUNDS)
def test_every_form_of_a_sound_gives_the_same_samples(form):
    samples, rate = read_sound(SOUNDS[form]())
    assert rate == 16000
    assert np.abs(samples - TONE).max() < 0.02


def test_a_spectrum_bears_resampling_and_tells_tones_apart():
    oracle = perception.Oracle(perception.spectrum, precision=0.01)
    assert oracle(wav(TONE), wav(resample_poly(TONE, 441, 160) / 4, 44100))
    assert oracle.distance(wav(TONE), wav(TONE, 20000)) > 1


def png_that_claims(side):
    header = b"IHDR" + struct.pack(">II", side, side) + saved(IMAGE)[24:29]
    return saved(IMAGE)[:12] + header + struct.pack(">I", zlib.crc32(header)) + saved(IMAGE)[33:]


@pytest.mark.parametrize(
    ("read", "data", "cause"),
    [
        (read_image, b"", "is empty"),
        (read_image, saved(IMAGE)[:-40], "is damaged"),
        (read_image, wav(TONE), "not an image"),
        (read_image, png_that_claims(6000), "past the limit"),
        (read_image, png_that_claims(60000), "past the limit"),
        (read_image, saved(IMAGE, save_all=True, append_images=[IMAGE.rotate(180)]), "frames"),
        (read_image, b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (read_sound, wav(TONE)[:5000], "cut short"),
        (read_sound, wav(TONE[:0]), "no samples"),
        (read_sound, saved(IMAGE), "not a sound"),
        (read_sound, wav(TONE * np.nan, subtype="FLOAT"), "NaN"),
        (read_sound, wav(np.zeros(601 * 4000), 4000, format="FLAC"), "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, read, data, cause):
    (tmp_path / "sample").write_bytes(data)
    with pytest.raises(UsageError, match=f"sample: .*{cause}"):
        read(tmp_path / "sample")


@pytest.mark.parametrize("value", [None, np.zeros(5), np.zeros((0, 5)), np.full((5, 5), np.nan)])
def test_what_is_no_image_is_refused(value):
    with pytest.raises(UsageError):
        read_image(value)


def test_a_changed_byte_never_changes_a_png_silently():
    rng = Random(0)
    for _ in range(200):
        data = bytearray(saved(IMAGE))
        data[rng.randrange(len(data))] ^= rng.randrange(1, 256)
        try:
            pixels = read_image(data)
        except UsageError:
            continue
        assert np.array_equal(pixels[..., 0], GREYS)


@pytest.mark.parametrize("kind", ["PNG", "PPM", "TIFF"])
def test_a_dark_16_bit_file_stays_dark(kind):
    file = io.BytesIO()
    depth = np.int32 if kind == "PPM" else np.uint16  # older Pillow writes a PPM only from these
    Image.fromarray(np.array([[0, 100], [200, 255]], depth)).save(file, kind)
    assert read_image(file.getvalue()).max() == 0


def a_tone(kind):
    file = io.BytesIO()
    soundfile.write(file, np.sin(np.arange(8000) * 0.2) / 2, 8000, format=kind)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["RF64", "W64", "AU"])
def test_a_sound_that_is_cut_short_is_refused(kind):
    assert len(read_sound(a_tone(kind))[0]) == 8000
    with pytest.raises(UsageError, match="cut short"):
        read_sound(a_tone(kind)[:9000])


def test_a_flac_of_unknown_length_is_read_whole():
    data = bytearray(a_tone("FLAC"))
    data[22:26] = bytes(4)  # the count of samples, which an encoder in a pipe leaves at zero
    assert len(read_sound(bytes(data))[0]) == 8000

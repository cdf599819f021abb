"""Any image as the red, green and blue bytes that a viewer would show on a white page."""

from __future__ import annotations

import io
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morph import UsageError
from morph.exhibits import Picture
from morph.extend.system import require
from morph.extend.values import is_a
from morph.perception._files import UnreadableError, encoded, label

MOST_PIXELS = 25_000_000
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "ICO", "AVIF")
_WIDENED = (("I", "PNG"), ("I", "PPM"))

Pixels = NDArray[np.uint8]


def read_image(source: Any) -> Pixels:
    """An array of shape (height, width, 3)."""
    name = label(source)
    data = encoded(source)
    if data is not None:
        return _decode(data, name)
    if is_a(source, "PIL.Image", "Image"):
        return _from_pillow(source, name)
    if hasattr(source, "__array__"):
        return _from_array(np.asarray(source), name)
    raise UnreadableError(
        f"{name}: is not an image. Give a path, a file's bytes, a PIL image, an array or a Picture."
    )


def is_image_file(data: bytes) -> bool:
    """Whether the file starts as an image does, however it goes on."""
    return data.startswith((b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"BM", b"II*\0", b"MM\0*"))


def grey(pixels: Pixels) -> Pixels:
    return np.asarray(require("PIL.Image", extra="perception").fromarray(pixels).convert("L"))


def as_exhibit(title: str, pixels: Pixels) -> Picture:
    file = io.BytesIO()
    require("PIL.Image", extra="perception").fromarray(pixels).save(file, "PNG", compress_level=3)
    return Picture(title, file.getvalue())


def _decode(data: bytes, name: str) -> Pixels:
    pillow = require("PIL.Image", extra="perception")
    pillow.init()
    formats = [known for known in _FORMATS if known in pillow.OPEN]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of sizes, and of metadata that changes no pixel
            with pillow.open(io.BytesIO(data), formats=formats) as image:
                _check_size(image.width, image.height, name)
                image.verify()  # decoding alone skips a PNG's checksums
            with pillow.open(io.BytesIO(data), formats=formats) as image:
                if image.format != "MPO" and getattr(image, "is_animated", False):
                    raise UsageError(f"{name}: has several frames. Save the one to compare.")
                return _from_pillow(image, name)
    except UsageError:
        raise
    except pillow.DecompressionBombError:
        raise UsageError(f"{name}: is past the limit of {MOST_PIXELS:,} pixels.") from None
    except pillow.UnidentifiedImageError:
        raise UnreadableError(
            f"{name}: is damaged, or not an image in one of {', '.join(formats)}."
        ) from None
    except Exception as error:  # Pillow's decoders raise many kinds
        raise UnreadableError(f"{name}: is damaged ({error}).") from None


def _from_pillow(image: Any, name: str) -> Pixels:
    _check_size(image.width, image.height, name)
    # Pillow widens the 16 bits of these formats to 32.
    is_16_bit = image.mode.startswith("I;16") or (image.mode, image.format) in _WIDENED
    image = require("PIL.ImageOps", extra="perception").exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # convert() would clip these
        values = np.asarray(image)
        if is_16_bit:
            values = np.where(values == image.info.get("transparency", -1), 65535, values)
            values = values.astype(np.uint16)
        return _from_array(values, name)
    has_alpha = image.mode[-1] in "Aa" or image.mode == "P" or "transparency" in image.info
    return _from_array(np.asarray(image.convert("RGBA" if has_alpha else "RGB")), name)


def _from_array(values: NDArray[Any], name: str) -> Pixels:
    if values.ndim == 2:
        values = values[..., None]
    if values.ndim != 3 or not 1 <= values.shape[2] <= 4 or values.dtype.kind not in "biuf":
        raise UnreadableError(
            f"{name}: is not an image, having shape {values.shape} and type {values.dtype}. "
            "Give numbers of shape (height, width) or (height, width, 1 to 4 channels)."
        )
    _check_size(values.shape[1], values.shape[0], name)
    pixels = _as_bytes(values, name)
    if pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1:]
        if alpha.min() < 255:
            darkness = (255 - pixels).astype(np.uint16) * alpha
            pixels = (255 - (darkness + 127) // 255).astype(np.uint8)
    return np.ascontiguousarray(pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels)


def _as_bytes(values: NDArray[Any], name: str) -> Pixels:
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind == "u" and values.itemsize == 2:
        return np.asarray(values >> 8, np.uint8)  # as Pillow reads 16-bit colour
    # Filters leave floats a little outside their range.
    for white in (1, 255) if values.dtype.kind in "bf" else (255, 65535):
        slack = white / 4 if values.dtype.kind == "f" else 0
        if -slack <= low and high <= white + slack:
            return np.asarray(np.rint(values * np.float32(255 / white)).clip(0, 255), np.uint8)
    raise UnreadableError(
        f"{name}: its values run from {low:g} to {high:g}. Scale them to 0 to 1, or 0 to 255."
    )


def _check_size(width: int, height: int, name: str) -> None:
    if not width * height:
        raise UnreadableError(f"{name}: has no pixels.")
    if width * height > MOST_PIXELS:
        raise UsageError(
            f"{name}: {width:,} x {height:,} is past the limit of {MOST_PIXELS:,} pixels."
        )

"""The image extractors of Oliveira et al., and a thumbnail. Each takes any form of image."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from morph.extend.options import whole_number
from morph.extend.system import require
from morph.perception._images import grey, read_image

# Grey levels closer than this are noise, not ink on paper.
_LEAST_CONTRAST = 12


def color_count(image: Any) -> float:
    """How many grey levels occur, divided by 256."""
    return int(np.count_nonzero(_histogram(grey(read_image(image))))) / 256


def sobel_vertical(image: Any) -> float:
    """Pixels on vertical edges of the black-and-white image, divided by its perimeter."""
    return _edges(image, axis=1)


def sobel_horizontal(image: Any) -> float:
    """Pixels on horizontal edges of the black-and-white image, divided by its perimeter."""
    return _edges(image, axis=0)


def connected_components(image: Any) -> float:
    """Connected areas of the black-and-white image, divided by its width."""
    ndimage = require("scipy.ndimage", extra="perception")
    ink = _ink(image)
    # Ink joins at corners, so that a thin slanted line is one component, and cuts the paper.
    count = ndimage.label(ink, np.ones((3, 3)))[1] + ndimage.label(~ink)[1]
    return float(count / ink.shape[1])


def thumbnail(image: Any, *, size: int = 16) -> NDArray[np.float64]:
    """Mean colours on a grid of size x size. Their Euclidean distance runs from 0 to 1."""
    whole_number("thumbnail", "size", size, 1, 1024)
    pillow = require("PIL.Image", extra="perception")
    small = pillow.fromarray(read_image(image)).resize((size, size), pillow.Resampling.BOX)
    return np.asarray(np.asarray(small).ravel() / (255 * size * 3**0.5), float)


def _edges(image: Any, axis: int) -> float:
    ink = _ink(image)
    response = require("scipy.ndimage", extra="perception").sobel(ink.astype(np.int8), axis)
    return int(np.count_nonzero(response)) / (2 * sum(ink.shape))


def _histogram(levels: NDArray[np.uint8]) -> NDArray[np.intp]:
    return np.bincount(levels.ravel(), minlength=256)


def _ink(image: Any) -> NDArray[np.bool_]:
    """The rarer side of Otsu's threshold."""
    levels = grey(read_image(image))
    counts = _histogram(levels).astype(float)
    below, sums = counts.cumsum(), (counts * np.arange(256)).cumsum()
    above = below[-1] - below
    gaps = (sums[-1] - sums) / np.maximum(above, 1) - sums / np.maximum(below, 1)
    threshold = int((below * above * gaps**2).argmax())
    if not below[threshold] * above[threshold] or gaps[threshold] < _LEAST_CONTRAST:
        return np.zeros(levels.shape, bool)
    return levels <= threshold if below[threshold] <= above[threshold] else levels > threshold

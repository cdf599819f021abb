"""Cut a screenshot into marks (words and icons) and empty boxes (fields and panels).

A box is a row of left, top, right and bottom. Only changes of colour count, not colours.
"""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph import UsageError
from morph.extend.system import require
from morph.perception._images import Pixels

Boxes = NDArray[np.intp]
Mask = NDArray[np.bool_]

MOST_PIECES = 10_000
_SIDE = 10
_LEAST_MARK, _LEAST_BOX = 6, 8
# Gaps between pieces, as a share of their height: within a word, and within any font's word.
_TIGHT, _LOOSE = 0.25, 0.8
_MOST_IN_RUN = 16
_ALL_AROUND = np.ones((3, 3), bool)


@attrs.frozen
class Layout:
    """`marks` are the likeliest cut. `fragments` are other ways to group the same ink."""

    marks: Boxes
    fragments: Boxes
    empty: Boxes


def cut(pixels: Pixels, contrast: int, frame: int) -> Layout:
    """`contrast` is the least step of colour that makes an edge.

    A shape with a straight edge longer than `frame` is a frame, and loses all its sides.
    """
    ndimage = _ndimage()
    upright, level = _edges(pixels, 1, contrast), _edges(pixels, 0, contrast)
    edges = upright | level
    shapes, count = ndimage.label(edges, _ALL_AROUND)
    is_frame = np.zeros(count + 1, bool)
    is_frame[shapes[_runs(upright, 0, frame) | _runs(level, 1, frame)]] = True
    framing = is_frame[shapes]
    sides = framing & (_runs(upright, 0, _SIDE) | _runs(level, 1, _SIDE))
    scraps = _boxes(ndimage.label(framing & ~sides, _ALL_AROUND)[0])
    whole = _boxes(shapes)
    ink = np.vstack([whole[~is_frame[1:]], scraps[_sizes(scraps).min(axis=1) >= _LEAST_MARK]])
    pieces, covered = _merged(ink, edges.shape)
    if len(pieces) > MOST_PIECES:
        raise UsageError(
            f"the image has {len(pieces):,} separate marks, past the limit of {MOST_PIECES:,}. "
            "Choose a part with `rectangle`."
        )
    words, fragments = _grouped(pieces)
    fragments = np.vstack([fragments, whole[is_frame[1:]]])
    return Layout(_legible(words), _legible(fragments), _empty_boxes(edges, covered))


def _ndimage() -> Any:
    return require("scipy.ndimage", extra="perception")


def _edges(pixels: Pixels, axis: int, contrast: int) -> Mask:
    found = np.zeros(pixels.shape[:2], bool)
    for channel in np.moveaxis(pixels, 2, 0):
        values = channel.astype(np.int16)
        found |= np.abs(np.diff(values, axis=axis, prepend=values.take([0], axis))) >= contrast
    return found


def _runs(mask: Mask, axis: int, length: int) -> Mask:
    """The pixels in straight runs of more than `length`."""
    ndimage = _ndimage()
    middles = ndimage.minimum_filter1d(mask, length | 1, axis, mode="constant")
    return np.asarray(ndimage.maximum_filter1d(middles, length | 1, axis, mode="constant"))


def _boxes(labels: NDArray[np.int32]) -> Boxes:
    found = _ndimage().find_objects(labels)
    return np.array([(x.start, y.start, x.stop, y.stop) for y, x in found], np.intp).reshape(-1, 4)


def _sizes(boxes: Boxes) -> Boxes:
    return boxes[:, 2:] - boxes[:, :2]


def _legible(boxes: Boxes) -> Boxes:
    return np.asarray(boxes[_sizes(boxes).min(axis=1) >= _LEAST_MARK])


def _merged(boxes: Boxes, shape: tuple[int, ...]) -> tuple[Boxes, Mask]:
    """Boxes that overlap become one, as an icon and its insides do, or an i and its dot."""
    covered = np.zeros(shape, bool)
    for left, top, right, bottom in boxes.tolist():
        covered[top:bottom, left:right] = True
    return _boxes(_ndimage().label(covered)[0]), covered


def _grouped(pieces: Boxes) -> tuple[Boxes, Boxes]:
    """The words, and every other run of neighbouring pieces on a line."""
    words, runs = [], set()
    for line in _lines(pieces):
        word = line[0]
        for at, piece in enumerate(line):
            height = max(word[3] - word[1], piece[3] - piece[1])
            if piece[0] - word[2] > max(2, _TIGHT * height):
                words.append(word)
                word = piece
            word, run = _union(word, piece), piece
            for following in line[at : at + _MOST_IN_RUN]:
                run = _union(run, following)
                runs.add(run)
        words.append(word)
    others = sorted(runs - set(words))
    return np.array(words, np.intp).reshape(-1, 4), np.array(others, np.intp).reshape(-1, 4)


def _lines(pieces: Boxes) -> list[list[tuple[int, ...]]]:
    lines: list[list[tuple[int, ...]]] = []
    bounds = np.zeros((len(pieces), 4), np.intp)
    for piece in sorted(map(tuple, pieces.tolist())):
        left, top, _, bottom = piece
        so_far = bounds[: len(lines)]
        heights = so_far[:, 3] - so_far[:, 1]
        lower, taller = np.minimum(heights, bottom - top), np.maximum(heights, bottom - top)
        shared = np.minimum(so_far[:, 3], bottom) - np.maximum(so_far[:, 1], top)
        is_near = left - so_far[:, 2] <= _LOOSE * np.minimum(taller, 3 * lower)
        # A picture does not join the lines of text beside it.
        fits = (shared >= lower / 2) & is_near & (taller <= np.maximum(2 * lower, 24))
        if fits.any():
            at = int(np.where(fits, shared, -1).argmax())
            lines[at].append(piece)
            bounds[at] = _union(tuple(bounds[at]), piece)
        else:
            bounds[len(lines)] = piece
            lines.append([piece])
    return lines


def _union(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    return *map(min, first[:2], second[:2]), *map(max, first[2:], second[2:])


def _empty_boxes(edges: Mask, covered: Mask) -> Boxes:
    """Flat rectangles with an edge on every side and next to nothing in them."""
    areas, count = _ndimage().label(~edges)
    boxes = _boxes(areas)
    sizes = _sizes(boxes)
    is_full = np.bincount(areas[~covered], minlength=count + 1)[1:] >= 0.97 * sizes.prod(axis=1)
    is_inside = (boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < edges.shape[::-1]).all(axis=1)
    boxes = boxes[is_full & is_inside & (sizes.min(axis=1) >= _LEAST_BOX)]
    is_bare = [not covered[top:bottom, left:right].any() for left, top, right, bottom in boxes]
    return np.asarray(boxes[np.array(is_bare, bool)])

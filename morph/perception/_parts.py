"""Is every part of the baseline still there? Parts may move, and change colour, size or font."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph import UsageError
from morph.exhibits import Exhibit
from morph.extend.system import require
from morph.extend.text import plural
from morph.perception._images import Pixels, as_exhibit, grey, read_image
from morph.perception._layout import Boxes, cut

Values = NDArray[np.float32]

MOST_PIXELS = 9_000_000
_DIRECTIONS, _ROWS, _COLUMNS = 8, 5, 12
# Contrast and frame length. A baseline is cut by the first; in another look, another may fit.
_CUTS = (12, 40), (4, 40), (24, 40), (24, 24), (48, 40)
_CLEAR = 24
_FRAGMENT_COST = 0.03
_MOST_NAMED = 5
_WORD_SHAPE = 1.3  # how much wider than tall a word is, and an icon is not
# A word may be as unlike its match as a move by part of a pixel makes it, plus so many times what
# is usual in the screenshot.
_SAME_WORD, _SPREAD_OF_WORDS = 0.09, 4
_OTHER_WORD = 0.5  # the least distance of one that is more unlike


def parts(image: Any) -> Parts:
    """Words, icons and empty boxes. The distance is that of the part that is least well found."""
    pixels = read_image(image)
    if pixels.shape[0] * pixels.shape[1] > MOST_PIXELS:
        raise UsageError(
            f"{pixels.shape[1]:,} x {pixels.shape[0]:,} is past the limit of {MOST_PIXELS:,} "
            "pixels for parts. Choose a region with `rectangle`."
        )
    cuts = [cut(pixels, *settings) for settings in _CUTS]
    sure = cuts[0].marks[[_is_clear(pixels, box) for box in cuts[0].marks]]
    others = [boxes for cut in cuts for boxes in (cut.marks, cut.fragments)]
    marks = np.vstack([sure, np.unique(np.vstack(others), axis=0)])
    empty = np.vstack([cut.empty for cut in cuts])
    return Parts(pixels, marks, _looks(pixels, marks), len(sure), empty, len(cuts[0].empty))


def _is_clear(pixels: Pixels, box: Boxes) -> bool:
    left, top, right, bottom = box
    return bool(np.ptp(pixels[top:bottom, left:right], axis=(0, 1)).max() >= _CLEAR)


@attrs.frozen(eq=False, repr=False)
class Parts:
    """A baseline demands its first `sure_marks` marks. An output may offer any of its marks."""

    pixels: Pixels
    marks: Boxes
    looks: Values
    sure_marks: int
    empty: Boxes
    sure_empty: int

    def __repr__(self) -> str:
        return plural(self.sure_marks + self.sure_empty, "part")

    def distance(self, other: Parts) -> float:
        return round(float(self._costs_in(other).max()), 4)

    def explain(self, other: Parts, tolerance: float) -> tuple[str, Sequence[Exhibit]]:
        demanded = np.vstack([self.marks[: self.sure_marks], self.empty[: self.sure_empty]])
        missing = demanded[self._costs_in(other).round(4) > tolerance].tolist()
        if not missing:
            return "", ()
        missing.sort(key=lambda box: (box[3] // 8, box[0]))
        places = [f"[{x} {y} {right - x} {bottom - y}]" for x, y, right, bottom in missing]
        places[_MOST_NAMED:] = ["..."] * (len(places) > _MOST_NAMED)
        text = f"{len(missing)} of the baseline's {self} not found, at {', '.join(places)}"
        return text, [as_exhibit("missing parts", _marked(self.pixels, missing))]

    def _costs_in(self, other: Parts) -> Values:
        if not self.sure_marks + self.sure_empty:
            raise UsageError("the baseline has no parts to look for: it is blank, or too smooth.")
        if np.array_equal(self.pixels, other.pixels):
            return np.zeros(self.sure_marks + self.sure_empty, np.float32)
        sizes = np.log(other.marks[:, 2:] - other.marks[:, :2], dtype=np.float32)
        surcharge = np.float32(_FRAGMENT_COST) * (np.arange(len(sizes)) >= other.sure_marks)

        def of_mark(at: int) -> Values:
            look = self.looks[at]
            inverse = np.roll(look, len(look) // 2)  # light on dark for dark on light
            likeness = np.maximum(other.looks @ look, other.looks @ inverse)
            wider, taller = (sizes - np.log(self.marks[at, 2:] - self.marks[at, :2])).T
            distortion = _beyond(wider - taller, 0.5) + _beyond(taller, 0.4)
            return np.asarray(1 - likeness + distortion + surcharge, np.float32)

        def of_box(at: int) -> Values:
            size = self.empty[at, 2:] - self.empty[at, :2]
            growth = np.abs(np.log((other.empty[:, 2:] - other.empty[:, :2]) / size))
            # Layouts stretch fields and panels freely, but a field does not become a panel.
            return np.asarray(_beyond(growth.min(axis=1), 0.6), np.float32)

        wanted = self.marks[: self.sure_marks]
        marks, chosen = _assigned(wanted, other.marks, other.sure_marks, of_mark)
        unlikeness = marks - _FRAGMENT_COST * (chosen >= other.sure_marks)
        is_other_word = _stands_out(wanted, unlikeness)
        marks[is_other_word] = marks[is_other_word].clip(min=_OTHER_WORD)
        boxes, _ = _assigned(self.empty[: self.sure_empty], other.empty, other.sure_empty, of_box)
        return np.hstack([marks, boxes])


def _stands_out(marks: Boxes, unlikeness: NDArray[Any]) -> NDArray[np.bool_]:
    """Return which words are found far less well than most. Another font changes them all."""
    widths, heights = (marks[:, 2:] - marks[:, :2]).T
    is_word = widths > _WORD_SHAPE * heights
    if is_word.sum() < 2:
        return np.zeros(len(marks), bool)
    usual = np.quantile(unlikeness[is_word], 0.5, method="lower")
    is_text = is_word | (heights <= heights[is_word].max())
    return np.asarray(is_text & (unlikeness > _SAME_WORD + _SPREAD_OF_WORDS * usual))


def _beyond(change: NDArray[Any], slack: float) -> NDArray[Any]:
    return np.asarray(np.maximum(np.abs(change) - slack, 0) / 2)


def _assigned(
    wanted: Boxes, offered: Boxes, distinct: int, costs_of: Callable[[int], Values]
) -> tuple[Values, NDArray[Any]]:
    """Each wanted box's cost and match. Best matches choose first, and no ink serves twice.

    The first `distinct` boxes on offer have ink of their own, even where they overlap.
    """
    costs = np.ones(len(wanted), np.float32)
    chosen = np.zeros(len(wanted), int)
    is_free = np.ones(len(offered), bool)
    areas = (offered[:, 2:] - offered[:, :2]).prod(axis=1)

    def best(at: int) -> tuple[float, int, int, float]:
        each = costs_of(at)
        moved = np.abs(offered - wanted[at]).sum(axis=1)
        ranks = np.where(is_free, each + 0.05 * moved / (moved + 200), np.inf)  # twins: the nearer
        choice = int(ranks.argmin())
        return float(ranks[choice]), at, choice, float(each[choice])

    queue = sorted(map(best, range(len(wanted)))) if len(offered) else []
    while queue and is_free.any():
        _, at, choice, cost = heapq.heappop(queue)
        if not is_free[choice]:
            heapq.heappush(queue, best(at))
            continue
        costs[at], chosen[at] = min(max(cost, 0), 1), choice
        box = offered[choice]
        shared = np.minimum(offered[:, 2:], box[2:]) - np.maximum(offered[:, :2], box[:2])
        is_apart = shared.clip(0).prod(axis=1) <= np.minimum(areas, areas[choice]) / 2
        is_apart[:distinct] |= choice < distinct
        is_free &= is_apart
        is_free[choice] = False
    return costs, chosen


def _looks(pixels: Pixels, boxes: Boxes) -> Values:
    """For each box, a unit vector of how much edge faces each way in each cell of a grid."""
    ndimage = require("scipy.ndimage", extra="perception")
    levels = np.pad(grey(pixels).astype(np.float32), ((1, 0), (1, 0)), mode="edge")
    across, down = np.diff(levels, axis=1), np.diff(levels, axis=0)
    across, down = across[1:] + across[:-1], down[:, 1:] + down[:, :-1]
    strength, turns = np.hypot(across, down), np.arctan2(down, across) / np.float32(2 * np.pi)
    ys = np.linspace(boxes[:, 1], boxes[:, 3], _ROWS + 1, axis=1)[:, :, None]
    xs = np.linspace(boxes[:, 0], boxes[:, 2], _COLUMNS + 1, axis=1)[:, None, :]
    corners = np.array(np.broadcast_arrays(ys, xs))
    cells = np.zeros((len(boxes), _DIRECTIONS, _ROWS, _COLUMNS), np.float32)
    on_edge = np.nonzero(strength)
    strength, turns = strength[on_edge], turns[on_edge]
    for direction in range(_DIRECTIONS):
        away = np.abs((turns - direction / _DIRECTIONS + 0.5) % 1 - 0.5) * _DIRECTIONS
        sums = np.zeros(levels.shape)
        sums[1:, 1:][on_edge] = strength * np.maximum(1 - away, 0)
        # Interpolating running sums gives exact sums over cells that split pixels.
        sums = ndimage.map_coordinates(sums.cumsum(0).cumsum(1), corners, order=1, mode="nearest")
        cells[:, direction] = np.diff(np.diff(sums, axis=1), axis=2)
    cells = np.sqrt(ndimage.gaussian_filter(cells.clip(0), (0, 0, 0.5, 0.7), mode="nearest"))
    looks = cells.reshape(len(boxes), _DIRECTIONS * _ROWS * _COLUMNS)
    looks -= looks.mean(axis=1, keepdims=True)
    looks[~looks.any(axis=1)] = 1  # edges of hue alone still match each other
    return np.asarray(looks / np.linalg.norm(looks, axis=1, keepdims=True), np.float32)


def _marked(pixels: Pixels, boxes: list[list[int]]) -> Pixels:
    image = require("PIL.Image", extra="perception").fromarray(pixels)
    pen = require("PIL.ImageDraw", extra="perception").Draw(image)
    for left, top, right, bottom in boxes:
        pen.rectangle((left - 4, top - 4, right + 2, bottom + 2), outline="white", width=4)
        pen.rectangle((left - 3, top - 3, right + 1, bottom + 1), outline="red", width=2)
    return np.asarray(image)

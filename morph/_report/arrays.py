"""Arrays of any size as small pictures and plots, with nothing but numpy and zlib."""

from __future__ import annotations

import struct
import zlib
from typing import Any

import numpy as np

from morph._values.exhibits import Exhibit, Picture, Plot

_MOST_CELLS = 200  # along one side of a heat map
_MOST_PIXELS = 480  # along one side of an image
_MOST_POINTS = 400

_VIRIDIS = [(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)]
_HEAT = [(250, 190, 90), (235, 100, 40), (170, 10, 40)]
# A heat map's palette: levels, then three special entries.
_LEVELS, _ZERO, _NOT_FINITE, _CLEAR = 253, 253, 254, 255


def is_numeric(array: Any) -> bool:
    return array.dtype.kind in "biufc" and array.size > 1


def show(array: Any) -> list[Exhibit]:
    """An image as it is, a vector as a line, and anything else as a heat map."""
    shape = "×".join(f"{side:,}" for side in array.shape)
    if _is_image(array):
        step = -(-max(array.shape[:2]) // _MOST_PIXELS)
        pixels = np.asarray(array[::step, ::step])
        pixels = pixels if pixels.dtype == np.uint8 else (pixels * 255).round().astype(np.uint8)
        return [Picture(f"{shape} image", png(_enlarged(pixels, 120)))]
    what = "magnitudes" if array.dtype.kind == "c" else "values"
    values = _real(array).squeeze()
    if values.ndim == 1:
        return [Plot(f"{shape} {what}", {"": envelope(values)}, x_label="index")]
    grid = values.reshape(-1, values.shape[-1])
    finite = np.isfinite(grid)
    if not finite.any():
        return [Picture(f"{shape}, none finite", _heat_map(_pooled(grid), 0, 1, _VIRIDIS))]
    known = grid if finite.all() else grid[finite]
    low, high = float(known.min()), float(known.max())
    title = f"{shape} {what} from {low:.4g} to {high:.4g}"
    title += "" if known is grid else "; pink is not finite"
    return [Picture(title, _heat_map(_pooled(grid), low, high, _VIRIDIS))]


def difference(first: Any, second: Any) -> list[Exhibit]:
    """Where two arrays of one shape differ. One differing element in millions still shows."""
    differs = np.ma.filled((first != second) & ((first == first) | (second == second)), False)
    count = int(np.count_nonzero(differs))
    if not count:
        return []
    left, right = (np.asarray(side)[differs] for side in (first, second))
    wide = np.result_type(left.dtype, right.dtype, np.float64)
    with np.errstate(all="ignore"):
        # Large integers may differ by less than a float can tell.
        distances = np.maximum(np.abs(left.astype(wide) - right.astype(wide)), 5e-324)
    gaps = np.zeros(first.shape)
    gaps[differs] = distances
    finite = distances[np.isfinite(distances)]
    most = float(finite.max()) if finite.size else 0.0
    title = f"{count:,} of {first.size:,} changed from the source"
    title += f", by up to {most:.3g}" if most > 5e-324 else ""
    gaps = gaps.max(axis=2) if _is_image(first) else gaps.squeeze()
    if gaps.ndim < 2:
        return [Plot(title, {"": envelope(gaps.ravel())}, x_label="index")]
    cells = _pooled(gaps.reshape(-1, gaps.shape[-1]))
    return [Picture(title, _heat_map(cells, 0.0, most, _HEAT, grey_zero=True))]


def envelope(values: Any, places: Any = None) -> list[tuple[float, float]]:
    """A line's points, thinned to the lowest and highest of each stretch so that spikes stay."""
    kept: Any = range(values.size)
    if values.size > _MOST_POINTS:
        edges = np.linspace(0, values.size, _MOST_POINTS // 2 + 1).astype(int)
        stretches = [(at, values[at:end]) for at, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
        kept = sorted({at + pick(part) for at, part in stretches for pick in _EXTREMES})
    return [(float(at if places is None else places[at]), float(values[at])) for at in kept]


_EXTREMES: tuple[Any, ...] = (np.argmin, np.argmax)


def png(pixels: Any, palette: Any = None) -> bytes:
    """A PNG file of RGB or RGBA pixels, or of indices into an RGBA palette."""

    def chunk(kind: bytes, data: bytes) -> bytes:
        checksum = struct.pack(">I", zlib.crc32(kind + data))
        return struct.pack(">I", len(data)) + kind + data + checksum

    height, width = pixels.shape[:2]
    colour_type = 3 if palette is not None else {3: 2, 4: 6}[pixels.shape[2]]
    parts = [chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, colour_type, 0, 0, 0))]
    if palette is not None:
        parts.append(chunk(b"PLTE", palette[:, :3].tobytes()))
        parts.append(chunk(b"tRNS", palette[:, 3].tobytes()))
    lines = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each starts with filter 0
    parts += [chunk(b"IDAT", zlib.compress(lines.tobytes())), chunk(b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def colour(share: float) -> str:
    """The colour of a difference, from slight (0) to the largest (1)."""
    return "#" + bytes(_ramp(_HEAT, np.array([share]))[0]).hex()


def _is_image(array: Any) -> bool:
    if array.ndim != 3 or array.shape[2] not in (3, 4) or min(array.shape[:2]) < 2:
        return False
    if array.dtype.kind == "f":
        return bool(min(array.shape[:2]) >= 8 and array.min() >= 0 and array.max() <= 1)
    return bool(array.dtype == np.uint8)


def _real(array: Any) -> Any:
    array = np.abs(array) if array.dtype.kind == "c" else array
    if isinstance(array, np.ma.MaskedArray):
        return np.ma.filled(array.astype(float), np.nan)
    return np.asarray(array, dtype=array.dtype if array.dtype.kind == "f" else float)


def _pooled(grid: Any) -> Any:
    """The largest value of each block, or NaN if the block has one."""
    for axis in (1, 0):
        if grid.shape[axis] > _MOST_CELLS:
            starts = np.linspace(0, grid.shape[axis], _MOST_CELLS, endpoint=False).astype(int)
            grid = np.maximum.reduceat(grid, starts, axis=axis)
    return grid.astype(float)


def _ramp(stops: list[tuple[int, int, int]], shares: Any) -> Any:
    places = np.linspace(0, 1, len(stops))
    channels = [np.interp(shares, places, channel) for channel in zip(*stops, strict=True)]
    return np.stack(channels, axis=1).round().astype(np.uint8)


def _enlarged(pixels: Any, side: int) -> Any:
    scale = max(side // max(pixels.shape[:2]), 1)
    rows, columns = (max(scale, -(-24 // length)) for length in pixels.shape[:2])
    return pixels.repeat(rows, axis=0).repeat(columns, axis=1)


def _heat_map(
    cells: Any,
    low: float,
    high: float,
    stops: list[tuple[int, int, int]],
    *,
    grey_zero: bool = False,
) -> bytes:
    finite = np.isfinite(cells)
    with np.errstate(all="ignore"):  # halves, since the range itself may overflow
        shares = np.nan_to_num((cells / 2 - low / 2) / (high / 2 - low / 2), nan=0.5)
    levels = (np.clip(shares, 0, 1) * (_LEVELS - 1)).round().astype(np.uint8)
    levels[~finite] = _NOT_FINITE
    if grey_zero:
        levels[cells == 0] = _ZERO
    picture = _enlarged(levels, 160 if max(cells.shape) <= 80 else 2 * _MOST_CELLS - 80)
    bar = np.linspace(0, _LEVELS - 1, picture.shape[1]).astype(np.uint8)
    picture = np.vstack([picture, *[np.full_like(bar, _CLEAR)] * 4, *[bar] * 5])
    palette = np.full((256, 4), 255, np.uint8)
    palette[:_LEVELS, :3] = _ramp(stops, np.linspace(0, 1, _LEVELS))
    palette[_LEVELS:] = (128, 128, 128, 50), (255, 80, 220, 255), (0, 0, 0, 0)
    return png(picture, palette)

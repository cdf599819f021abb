"""Relations for models of images."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

from hypothesis import strategies as st

from morph import Case, Relation, Run
from morph.extend import Comparator, Skip, options
from morph.extend.options import comparator
from morph.extend.values import as_array, from_array, from_items, is_a, parts, shape
from morph.relations import _numbers
from morph.relations._arguments import Columns, checked_columns, refusal, selected
from morph.relations._expectation import (
    Expectation,
    Output,
    argument_names,
    call_text,
    expected_output,
    of_output,
)
from morph.relations._order import SEEDS, changed
from morph.relations._rounding import relation

_ALPHA_MODES = ("LA", "RGBA")
_PLAIN_MODES = ("L", "RGB", "I;16", "F", *_ALPHA_MODES)


def flip(
    argument: str,
    /,
    *,
    vertical: bool = False,
    output: Output = "same",
    by: Comparator | None = None,
) -> Relation:
    """Mirroring an image left to right, or top to bottom, leaves the output or mirrors it."""

    def mirrored(image: Any) -> Any:
        if is_a(image, "PIL.Image", "Image"):
            return image.transpose(1 if vertical else 0)  # FLIP_TOP_BOTTOM, FLIP_LEFT_RIGHT
        return _on_pixels(image, lambda pixels: pixels[::-1] if vertical else pixels[:, ::-1])

    name = call_text(
        "flip", argument_names("flip", [argument]), vertical=vertical or None, output=output
    )
    return _moving("flip", name, argument, mirrored, {}, output, by)


def rotate(argument: str, /, *, output: Output = "same", by: Comparator | None = None) -> Relation:
    """Quarter turns of an image leave the output as it is or, with "alike", turn it too."""

    def turned(image: Any, turns: int) -> Any:
        import numpy as np

        if is_a(image, "PIL.Image", "Image"):
            return image.rotate(90 * turns, expand=True)
        return _on_pixels(image, lambda pixels: np.rot90(pixels, turns))

    name = call_text("rotate", argument_names("rotate", [argument]), output=output)
    return _moving("rotate", name, argument, turned, {"turns": st.integers(1, 3)}, output, by)


def brightness(argument: str, /, *, amount: float = 0.1, by: Comparator | None = None) -> Relation:
    """An image that is lighter or darker by up to this share gives the same output."""
    _check_amount("brightness", amount)

    def lit(image: Any, percent: int) -> Any:
        return _retouched(image, lambda pixels, _: pixels * (1 + amount * percent / 100))

    draw = {"percent": st.sampled_from([n * sign for n in range(25, 101, 25) for sign in (1, -1)])}
    name = call_text("brightness", argument_names("brightness", [argument]), amount=amount)
    return _moving("brightness", name, argument, lit, draw, "same", by)


def noise(
    argument: str, /, *, amount: float = 0.01, columns: Columns = None, by: Comparator | None = None
) -> Relation:
    """Gaussian noise, whose deviation is this share of full scale, leaves the output as it is."""
    _check_amount("noise", amount)

    def noisy(image: Any, pattern: int) -> Any:
        import numpy as np

        random = np.random.default_rng(pattern)
        return _retouched(image, lambda pixels, top: random.normal(pixels, amount * top))

    picked = checked_columns("noise", columns)
    name = call_text("noise", argument_names("noise", [argument]), amount=amount, columns=picked)
    return _moving("noise", name, argument, noisy, {"pattern": SEEDS}, "same", by, picked)


def _moving(
    factory: str,
    name: str,
    argument: str,
    change: Callable[..., Any],
    draw: Mapping[str, Any],
    output: Output,
    by: Any,
    columns: list[Any] | None = None,
) -> Relation:
    def follow(source: Run, **drawn: Any) -> Case:
        if columns is not None:
            return changed(source, change(selected(source, [argument], columns), **drawn))
        value = source[argument]
        if not _is_image(value) and (factory in ("flip", "rotate") or parts(value) is None):
            raise refusal(argument, value, "has no pixels")
        return changed(source, {argument: change(value, **drawn)})

    def alike(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
        with of_output():
            return change(runs[0].output, **drawn), runs[1].output

    expected = expected_output(factory, output, alike, "moved as the image was")
    expect = Expectation(names=[argument], columns=columns, by=comparator(factory, by), **expected)
    return relation(name, follow, expect, draw)


def _is_image(value: Any) -> bool:
    array = as_array(value)
    return isinstance(value, list | tuple) if array is None else not array.dtype.names


def _on_pixels(image: Any, change: Callable[[Any], Any], least_axes: int = 2) -> Any:
    """Change an array, or lists of numbers, whose first axes are rows and columns.

    torch puts those axes last.
    """
    import numpy as np

    array = as_array(image)
    try:
        pixels = np.array(image) if array is None else array
    except ValueError:
        raise Skip("the rows differ in length") from None
    if pixels.ndim < least_axes or pixels.dtype.kind not in "biuf":
        raise Skip(f"a {type(image).__name__} of {pixels.ndim} axes is not an image")
    if is_a(image, "torch", "Tensor") and pixels.ndim > 2:
        result = np.moveaxis(change(np.moveaxis(pixels, (-2, -1), (0, 1))), (0, 1), (-2, -1))
    else:
        result = change(pixels)
    if array is None:
        return from_items(image, result.tolist()) if shape(image) else result.tolist()
    return from_array(image, result.copy())


def _retouched(image: Any, change: Callable[[Any, float], Any]) -> Any:
    """Change the intensities within the range that they seem to have. Alpha stays."""
    import numpy as np

    def retouch(pixels: Any) -> Any:
        if pixels.dtype.kind == "b" or not pixels.size or not np.isfinite(pixels).all():
            raise Skip("the image is empty, has only two levels, or is not finite")
        size, is_signed = float(np.abs(pixels.astype(float)).max()), pixels.min() < 0
        if pixels.dtype.kind == "f":
            top = 1.0 if size <= 1 else size
            ceiling = (
                top
                if size <= 1
                else max(size, 255.0)
                if size <= 255
                else np.finfo(pixels.dtype).max
            )
        else:
            is_narrow = pixels.dtype.itemsize <= 2
            top = ceiling = np.iinfo(pixels.dtype).max if is_narrow else max(size, 255.0)
        result = np.clip(change(pixels.astype(float), top), -ceiling * is_signed, ceiling)
        return (result if pixels.dtype.kind == "f" else result.round()).astype(pixels.dtype)

    def retouch_column(column: Any) -> Any:
        twin = np.array(column)
        if (finite := np.isfinite(twin)).any():
            twin[finite] = retouch(twin[finite])
        return twin if _numbers.is_numpy(column) else twin.item()

    if not _is_image(image) or np.ma.isMA(image):
        return _numbers.mapped(image, retouch_column)
    if not is_a(image, "PIL.Image", "Image"):
        return _on_pixels(image, retouch, least_axes=1)
    if image.mode not in _PLAIN_MODES:
        raise Skip(f"an image of mode {image.mode} has no plain intensities. Convert it to RGB")
    before = np.asarray(image)
    after = retouch(before)
    if image.mode in _ALPHA_MODES:
        after[..., -1] = before[..., -1]
    twin = image.copy()
    twin.frombytes(after.tobytes())
    return twin


def _check_amount(factory: str, amount: Any) -> None:
    if not isinstance(amount, Real) or not 0 < float(amount) <= 1:
        raise options.refusal(factory, "amount", "above 0 and at most 1", amount)

"""Relations for models of images and of text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from random import Random
from typing import Any

from hypothesis import strategies as st

from morph import Case, Relation, Run, UsageError
from morph.extend import Comparator, Skip
from morph.extend.options import comparator
from morph.extend.text import describe
from morph.extend.values import is_a, is_array
from morph.relations import _items
from morph.relations._expectation import (
    Expectation,
    Output,
    argument_names,
    call_text,
    expected_output,
)
from morph.relations._order import SEEDS, changed
from morph.relations._rounding import relation

_GAPS = (" ", "  ", "\t", "\n", " \t ", "\r\n")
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


def noise(argument: str, /, *, amount: float = 0.01, by: Comparator | None = None) -> Relation:
    """Gaussian noise, whose deviation is this share of full scale, leaves the output as it is."""
    _check_amount("noise", amount)

    def noisy(image: Any, pattern: int) -> Any:
        import numpy as np

        random = np.random.default_rng(pattern)
        return _retouched(image, lambda pixels, top: random.normal(pixels, amount * top))

    name = call_text("noise", argument_names("noise", [argument]), amount=amount)
    return _moving("noise", name, argument, noisy, {"pattern": SEEDS}, "same", by)


def recase(argument: str, /, *, by: Comparator | None = None) -> Relation:
    """Upper, lower or mixed case gives the same output. Letters such as ß and İ are left alone."""

    def variants(text: str, random: Random) -> list[str]:
        return [
            "".join(map(_other_case, text)),
            "".join(_other_case(one) if one.islower() else one for one in text),
            "".join(_other_case(one) if one.isupper() else one for one in text),
            "".join(_other_case(one) if random.random() < 0.5 else one for one in text),
        ]

    return _rewriting("recase", argument, variants, by)


def whitespace(argument: str, /, *, by: Comparator | None = None) -> Relation:
    """Other spaces, tabs and line ends between words, or more at the ends, change nothing."""

    def variants(text: str, random: Random) -> list[str]:
        respaced = re.sub(r"[ \t\r\n]+", lambda _: random.choice(_GAPS), text)
        before, after = random.choices(_GAPS, k=2)
        return [
            text.replace(" ", "  "),
            before + text,
            text + after,
            respaced,
            before + respaced + after,
        ]

    return _rewriting("whitespace", argument, variants, by)


def normal_form(argument: str, /, *, by: Comparator | None = None) -> Relation:
    """Canonically equivalent Unicode, composed (NFC) or decomposed (NFD), gives the same output."""

    def variants(text: str, _: Random) -> list[str]:
        return [unicodedata.normalize("NFD", text), unicodedata.normalize("NFC", text)]

    return _rewriting("normal_form", argument, variants, by)


def _moving(
    factory: str,
    name: str,
    argument: str,
    change: Callable[..., Any],
    draw: Mapping[str, Any],
    output: Output,
    by: Any,
) -> Relation:
    def follow(source: Run, **drawn: Any) -> Case:
        return changed(source, {argument: change(source[argument], **drawn)})

    def alike(runs: Sequence[Run], drawn: Mapping[str, Any]) -> tuple[Any, Any]:
        return change(runs[0].output, **drawn), runs[1].output

    parts = expected_output(factory, output, alike, "moved as the image was")
    expect = Expectation(names=[argument], by=comparator(factory, by), **parts)
    return relation(name, follow, expect, draw)


def _on_pixels(image: Any, change: Callable[[Any], Any], least_axes: int = 2) -> Any:
    """Change an array, or lists of numbers, whose first axes are rows and columns."""
    import numpy as np

    try:
        pixels = image if is_array(image) else np.array(image)
    except ValueError:
        raise Skip("the rows differ in length") from None
    if pixels.ndim < least_axes or pixels.dtype.kind not in "biuf":
        raise Skip(f"a {type(image).__name__} of {pixels.ndim} axes is not an image")
    result = change(pixels).copy()
    return result if is_array(image) else result.tolist()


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
        raise UsageError(
            f"{factory}(amount=...) must be above 0 and at most 1, not {describe(amount)}."
        )


def _rewriting(
    factory: str, argument: str, variants: Callable[[str, Random], list[str]], by: Any
) -> Relation:
    names = argument_names(factory, [argument])

    def rewritten(value: Any, choice: int) -> Any:
        if isinstance(value, str):
            others = [one for one in variants(value, Random(choice)) if one != value]
            return others[choice % len(others)] if others else value
        if is_a(value, "pandas", "Series"):
            return value.map(lambda text: rewritten(text, choice))
        if isinstance(value, list | tuple):
            return _items.rebuilt(value, [rewritten(item, choice) for item in value])
        return value

    def follow(source: Run, choice: int) -> Case:
        return changed(source, {argument: rewritten(source[argument], choice)})

    expect = Expectation(names=names, by=comparator(factory, by), rounded=())
    return relation(call_text(factory, names), follow, expect, {"choice": SEEDS})


def _other_case(letter: str) -> str:
    """The letter in its other case, where upper, lower and folded forms all agree on the pair."""
    other = letter.swapcase()
    forms = (str.lower, str.upper, str.casefold)
    is_pair = len(other) == 1 and all(form(letter) == form(other) for form in forms)
    return other if is_pair and letter not in "σΣ" else letter  # Σ lowers by its place in a word

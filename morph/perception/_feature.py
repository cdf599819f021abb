"""One extractor with its parameters, and what it finds in a sample."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph import UsageError
from morph.extend import Skip
from morph.extend.text import describe, name_of
from morph.perception import _plugins
from morph.perception._images import Pixels
from morph.perception._sounds import Audio


@attrs.frozen(init=False, repr=False, eq=False)
class Feature:
    """An extractor, or its name, with the parameters to call it with.

    rectangle: the region of an image to look at, as x, y, width and height in pixels.
    interval: the part of a sound to listen to, as start and end in seconds.
    sc: multiplies the extractor's values, and so weighs them against the others.
    """

    extractor: Callable[..., Any]
    parameters: Mapping[str, Any]
    rectangle: tuple[int, ...] | None
    interval: tuple[float, ...] | None
    sc: float
    _plugin: _plugins.Plugin | None
    # The file and line of a description, to start messages with.
    _place: str

    def __init__(
        self,
        extractor: Callable[..., Any] | str,
        /,
        *,
        rectangle: Sequence[int] | None = None,
        interval: Sequence[float] | None = None,
        sc: float = 1,
        _place: str = "",
        **parameters: Any,
    ) -> None:
        if isinstance(extractor, str):
            plugin: _plugins.Plugin | None = (named := _plugins.named(extractor))
            extractor = named.load()
        elif callable(extractor):
            plugin = _plugins.providing(extractor)
        else:
            raise UsageError(f"an extractor is a function or its name, not {describe(extractor)}.")
        if not is_finite(sc) or sc <= 0:
            raise UsageError(f"sc must be a number above 0, not {describe(sc)}.")
        regions = _rectangle(rectangle), _interval(interval)
        self.__attrs_init__(extractor, parameters, *regions, sc, plugin, _place)
        self._check_parameters()

    @property
    def name(self) -> str:
        return self._plugin.name if self._plugin else name_of(self.extractor)

    @property
    def _medium(self) -> str | None:
        if self._plugin:
            return self._plugin.kind
        return "image" if self.rectangle else "sound" if self.interval else None

    @property
    def _settings(self) -> dict[str, Any]:
        regions = {"rectangle": self.rectangle, "interval": self.interval}
        given = {key: list(value) for key, value in regions.items() if value}
        return {**given, **({} if self.sc == 1 else {"sc": self.sc}), **self.parameters}

    def __repr__(self) -> str:
        settings = ", ".join(f"{key}={describe(value)}" for key, value in self._settings.items())
        return f"{self.name}({settings})" if settings else self.name

    def _check_parameters(self) -> None:
        if self.rectangle and self._medium == "sound":
            raise UsageError(f"{self.name} reads sounds, so give `interval`, not `rectangle`.")
        if self.interval and self._medium == "image":
            raise UsageError(f"{self.name} reads images, so give `rectangle`, not `interval`.")
        if self._medium == "similarity":
            raise UsageError(f"{self.name} is a similarity function, not an extractor.")
        own = _plugins.parameters(self.extractor)
        if own is None or any(parameter.kind is parameter.VAR_KEYWORD for parameter in own):
            return
        own = [parameter for parameter in own if parameter.kind is not parameter.VAR_POSITIONAL]
        known = ["interval" if self._medium == "sound" else "rectangle", "sc"]
        known += [parameter.name for parameter in own]
        for key in sorted(self.parameters.keys() - known):
            raise UsageError(f"{self.name} has no parameter {key!r}. It has {', '.join(known)}.")
        for wanted in own:
            if wanted.default is wanted.empty and wanted.name not in self.parameters:
                raise UsageError(f"{self.name} needs the parameter {wanted.name!r}.")

    def _extract(self, sample: Any, name: str) -> Found:
        try:
            if self.rectangle:
                sample = _cropped(sample, self.rectangle)
            if self.interval:
                sample = _clipped(sample, self.interval)
            value = self.extractor(sample, **self.parameters)
            return Found(value, None if hasattr(value, "distance") else _vector(value) * self.sc)
        except Skip:
            raise
        except Exception as error:
            cause = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
            raise UsageError(f"{self._place}{self.name} on {name}: {cause}") from error


@attrs.frozen(eq=False)
class Found:
    """What an extractor returned. It has no `vector` if it measures its own distance."""

    value: Any
    vector: NDArray[np.float64] | None

    def __str__(self) -> str:
        if self.vector is None:
            return describe(self.value, 60)
        if isinstance(self.value, Mapping):
            shown = [f"{key}: {_numbers(np.ravel(part))}" for key, part in self.value.items()]
            return "; ".join(text for text in shown if not text.endswith(": ")) or "none"
        return _numbers(self.vector)


def is_finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and abs(float(value)) < math.inf


def _numbers(values: NDArray[Any]) -> str:
    if len(values) > 6:
        return f"{len(values)} values"
    return " ".join(f"{number:.4g}" for number in values)


def _vector(value: Any) -> NDArray[np.float64]:
    numbers = value
    if isinstance(value, Mapping):  # a list of instants counts as how many there are
        numbers = [len(value[key]) if np.ndim(value[key]) else value[key] for key in sorted(value)]
    vector = np.ravel(numbers)
    if vector.dtype.kind not in "biuf" or not vector.size or not np.isfinite(vector).all():
        raise UsageError(f"it returned {describe(value, 80)}. Return one or more finite numbers.")
    return vector.astype(float)


def _finite_numbers(given: Any, count: int) -> bool:
    is_list = isinstance(given, list | tuple | np.ndarray)
    return is_list and len(given) == count and all(map(is_finite, given))


def _rectangle(given: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    is_whole = _finite_numbers(given, 4) and all(number == int(number) for number in given)
    if not is_whole or min(given[:2]) < 0 or min(given[2:]) < 1:
        raise UsageError(
            "rectangle must be [x y width height] in whole pixels, with x and y at least 0 "
            f"and a size of at least 1, not {describe(given, 80)}."
        )
    return tuple(map(int, given))


def _interval(given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    if not _finite_numbers(given, 2) or not 0 <= given[0] < given[1]:
        raise UsageError(f"interval must be [start end] in seconds, not {describe(given, 80)}.")
    return tuple(map(float, given))


def _cropped(pixels: Pixels, rectangle: tuple[int, ...]) -> Pixels:
    x, y, width, height = rectangle
    if x + width > pixels.shape[1] or y + height > pixels.shape[0]:
        raise UsageError(
            f"the rectangle [{x} {y} {width} {height}] reaches outside the image, which is "
            f"{pixels.shape[1]} x {pixels.shape[0]} pixels. A rectangle is [x y width height]."
        )
    return pixels[y : y + height, x : x + width]


def _clipped(audio: Audio, interval: tuple[float, ...]) -> Audio:
    samples, rate = audio
    start, end = (round(instant * rate) for instant in interval)
    if end > len(samples) + rate // 100 or start >= min(end, len(samples)):
        raise UsageError(
            f"the interval [{interval[0]:g} {interval[1]:g}] reaches outside the sound, "
            f"which lasts {len(samples) / rate:.2f} seconds."
        )
    return samples[start:end], rate

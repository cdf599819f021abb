"""An oracle: feature extractors, a similarity function and a threshold."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph import Comparison, UsageError
from morph.exhibits import Exhibit, Picture, Sound, Table
from morph.extend.system import write_file
from morph.extend.text import describe, name_of
from morph.extend.values import is_a
from morph.perception import _description, _images, _plugins, _sounds
from morph.perception._feature import Feature, Found, is_finite
from morph.perception._files import FilePath, UnreadableError, encoded, label
from morph.perception._parts import parts
from morph.perception._similarities import euclidean
from morph.perception._sound_features import utterance

Vectors = tuple[NDArray[np.float64], NDArray[np.float64]]


@attrs.frozen(eq=False)
class Sample:
    """One side of a comparison, read and measured."""

    name: str
    medium: str | None
    content: Any
    found: list[Found]

    def exhibits(self, title: str) -> list[Exhibit]:
        if self.medium == "image":
            return [_images.as_exhibit(title, self.content)]
        return [_sounds.as_exhibit(title, self.content)] if self.medium == "sound" else []


@attrs.frozen(eq=False)
class Measurement:
    baseline: Sample
    output: Sample
    # Each feature's part of the baseline's vector and of the output's.
    vectors: list[Vectors]
    distance: float


@attrs.frozen(init=False, repr=False, eq=False)
class Oracle:
    """A comparator of images or sounds: `oracle(baseline, output)`.

    It holds if `similarity` puts the features of the two at most `precision` apart.
    The baseline may be a list of valid baselines, of which the nearest counts.
    """

    features: tuple[Feature, ...]
    similarity: Callable[..., Any]
    precision: float

    def __init__(
        self,
        *features: Feature | Callable[..., Any] | str,
        similarity: Callable[..., Any] | str = euclidean,
        precision: float = 0.0,
    ) -> None:
        if not features:
            raise UsageError("an oracle needs an extractor, as in Oracle(color_count).")
        if not is_finite(precision) or precision < 0:
            raise UsageError(f"precision must be a number of at least 0: {describe(precision)}.")
        if isinstance(similarity, str):
            similarity = _plugins.named(similarity, similarity=True).load()
        if not callable(similarity):
            raise UsageError(f"similarity is a function or its name, not {describe(similarity)}.")
        made = tuple(
            feature if isinstance(feature, Feature) else Feature(feature) for feature in features
        )
        if {"image", "sound"} <= {feature._medium for feature in made}:
            raise UsageError("one oracle cannot have extractors for both images and sounds.")
        self.__attrs_init__(made, similarity, float(precision))

    @classmethod
    def load(cls, path: FilePath) -> Oracle:
        """Read an oracle description from a file."""
        return cls._described(_description.read_description(path), label(path))

    @classmethod
    def parse(cls, text: str) -> Oracle:
        """Read an oracle description from text."""
        return cls._described(_description.parse(text, "the description"), "the description")

    @classmethod
    def _described(cls, description: _description.Description, name: str) -> Oracle:
        features, similarity, precision = description
        if precision is None:
            raise UsageError(
                f"{name}: has no precision. Add the largest distance that passes, "
                "as in `precision = 0.1`, or let `morph calibrate` choose it."
            )
        return cls(*features, similarity=similarity, precision=precision)

    @property
    def description(self) -> str:
        return _description.write(self.features, self.similarity, self.precision)

    def save(self, path: FilePath) -> None:
        _description.check_replaceable(path)
        write_file(path, self.description.encode())

    def distance(self, baseline: Any, output: Any, /) -> float:
        return self._nearest(self._baselines(baseline), self._sample(output)).distance

    def __call__(self, baseline: Any, output: Any, /) -> Comparison:
        return self._judge(self._nearest(self._baselines(baseline), self._sample(output)))

    def __repr__(self) -> str:
        similarity = f", similarity={name_of(self.similarity)}" * (self.similarity is not euclidean)
        features = ", ".join(map(repr, self.features))
        return f"Oracle({features}{similarity}, precision={self.precision:g})"

    @property
    def _medium(self) -> str | None:
        return next((feature._medium for feature in self.features if feature._medium), None)

    def _baselines(self, given: Any) -> list[Sample]:
        is_many = isinstance(given, list | tuple) and not _sounds.is_audio(given)
        if is_many and self._medium is None:  # a list may be what the user's extractor takes
            is_many = bool(given) and all(map(_is_media, given))
        if is_many and not given:
            raise UsageError("the list of baselines is empty.")
        return [self._sample(item) for item in (given if is_many else [given])]

    def _sample(self, source: Any) -> Sample:
        medium, content = read(source, self._medium)
        name = label(source)
        return Sample(
            name, medium, content, [feature._extract(content, name) for feature in self.features]
        )

    def _nearest(self, baselines: Sequence[Sample], output: Sample) -> Measurement:
        measures = [self._measure(baseline, output) for baseline in baselines]
        return min(measures, key=lambda measure: measure.distance)

    def _measure(self, baseline: Sample, output: Sample) -> Measurement:
        vectors = []
        for feature, first, second in zip(self.features, baseline.found, output.found, strict=True):
            try:
                vectors.append(_vectors(feature, first, second))
            except UsageError as error:
                sides = f"{baseline.name} and {output.name}"
                raise UsageError(f"{feature._place}{feature.name} on {sides}: {error}") from None
        return Measurement(baseline, output, vectors, self._apart(vectors))

    def _apart(self, vectors: Sequence[Vectors]) -> float:
        distance = self.similarity(*map(np.concatenate, zip(*vectors, strict=True)))
        if not is_finite(distance) or distance < -1e-9:
            raise UsageError(
                f"the similarity function {name_of(self.similarity)} returned "
                f"{describe(distance)}. Return a finite distance of at least 0."
            )
        return float(distance)

    def _judge(self, measured: Measurement) -> Comparison:
        distance, precision = measured.distance, self.precision
        residual = distance / precision if precision else None
        holds = distance <= precision * (1 + 1e-12)
        digits = 4 if f"{distance:.4g}" != f"{precision:.4g}" or holds else 17
        text = (
            f"distance {distance:.{digits}g} is {'within' if holds else 'above'} "
            f"the precision {precision:.{digits}g}"
        )
        if holds:
            return Comparison(True, text, residual=residual and min(residual, 1.0))
        exhibits: list[Exhibit] = [self._shares(measured)]
        sides = zip(self.features, measured.baseline.found, measured.output.found, strict=True)
        for feature, first, second in sides:
            if first.vector is None and hasattr(first.value, "explain"):
                words, shown = first.value.explain(second.value, precision / feature.sc)
                text += f": {words}" if words else ""
                exhibits += shown
        exhibits += [*measured.baseline.exhibits("baseline"), *measured.output.exhibits("output")]
        return Comparison(False, text, residual=residual, exhibits=exhibits)

    def _shares(self, measured: Measurement) -> Table:
        """What the distance would be if each feature alone differed, and its share of all those."""
        agreeing = [(first, first) for first, _ in measured.vectors]
        alone = [
            self._apart([*agreeing[:at], pair, *agreeing[at + 1 :]])
            for at, pair in enumerate(measured.vectors)
        ]
        # The squares of Euclidean distances are what add up.
        weights = np.square(alone) if self.similarity is euclidean else np.array(alone)
        shares = weights / (weights.sum() or 1)
        columns = self.features, measured.baseline.found, measured.output.found, alone, shares
        rows = [
            [repr(feature), str(first), str(second), f"{distance:.4g}", f"{share:.0%}"]
            for feature, first, second, distance, share in zip(*columns, strict=True)
        ]
        headings = ["feature", "baseline", "output", "distance", "share"]
        return Table("features", headings, rows, marked=[(int(shares.argmax()), 4)])


def same_parts(*, precision: float = 0.45) -> Oracle:
    """Every word, icon and empty box of the baseline screenshot is somewhere in the output."""
    return Oracle(parts, precision=precision)


def same_utterance(*, precision: float = 0.25) -> Oracle:
    """Both sounds say the same thing, at any speed and in any voice."""
    return Oracle(utterance, precision=precision)


def read(source: Any, medium: str | None) -> tuple[str | None, Any]:
    """The medium and the decoded content. With no medium, only evident media are decoded."""
    if medium == "image":
        return medium, _images.read_image(source)
    if medium == "sound" or _sounds.is_audio(source) or isinstance(source, Sound):
        return "sound", _sounds.read_sound(source)
    if not _is_media(source):
        return None, source
    data = encoded(source)
    try:
        return "image", _images.read_image(source)
    except UnreadableError:
        if data is None or _images.is_image_file(data):
            raise
    try:
        return "sound", _sounds.read_sound(source)
    except UnreadableError:
        if data.startswith(b"RIFF"):
            raise
    raise UnreadableError(f"{label(source)}: is damaged, or neither an image nor a sound.")


def _is_media(source: Any) -> bool:
    is_file = isinstance(source, str | os.PathLike | bytes | bytearray | Picture | Sound)
    return is_file or is_a(source, "PIL.Image", "Image") or _sounds.is_audio(source)


def _vectors(feature: Feature, first: Found, second: Found) -> Vectors:
    if first.vector is None or second.vector is None:
        return np.zeros(1), np.array([first.value.distance(second.value) * feature.sc])
    if isinstance(first.value, Mapping) and first.value.keys() != second.value.keys():
        raise UsageError(f"it gave the keys {list(first.value)}, then {list(second.value)}.")
    if len(first.vector) != len(second.vector):
        raise UsageError(f"it gave {len(first.vector)} values, then {len(second.vector)}.")
    return first.vector, second.vector

"""The sound extractors. Each takes any form of sound."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from morph import UsageError
from morph.exhibits import Exhibit
from morph.extend.system import require
from morph.perception._phones import HOP, PHONES, Frames, likelihoods, spectrogram
from morph.perception._sounds import read_sound, resampled

MOST_SPOKEN_SECONDS = 60
# The worst stretch of this many frames counts, so one wrong word is not lost in a sentence.
_STRETCH = 50
_SPECTRAL_WEIGHT = 0.05
# What the alignment pays for holding one side still for a frame.
_STALL_COST = 0.15
# How much of an utterance's average sound is put down to the voice, and taken out.
_VOICE_SHARE = 0.4
# A voice or an accent moves a sound within its family more often than out of it.
_FAMILIES = "aeiouə eiə ouə aeə aoə pb td kg ptkbdgʧ mn lr lu fv sz ʃʒʧ fsʃh"


def vowels(sound: Any) -> dict[str, list[float]]:
    """The instants, in seconds, of each of the vowels a, e, i, o and u."""
    return _instants(sound, dict.fromkeys("aeiou", 0.025))


def consonants(sound: Any) -> dict[str, list[float]]:
    """The instants, in seconds, of each of the consonants k, t and m."""
    return _instants(sound, {"k": 0.015, "t": 0.007, "m": 0.015})


def spectrum(sound: Any) -> NDArray[np.float64]:
    """Amplitudes in 48 bands up to 4 kHz, at any volume. For sounds other than speech."""
    samples = resampled(read_sound(sound), 8000)
    signal = require("scipy.signal", extra="perception")
    hertz, power = signal.welch(np.pad(samples - samples.mean(), 512), 8000, nperseg=1024)
    edges = np.geomspace(200, 3900, 50) - 200
    bands = [np.interp(hertz, edges[at : at + 3], [0, 1, 0]) @ power for at in range(48)]
    return np.asarray(np.sqrt(np.divide(bands, sum(bands) or 1)), float)


def utterance(sound: Any) -> Utterance:
    """What is said. Its distance bears another speed, pitch or voice."""
    audio = read_sound(sound)
    if len(audio[0]) > MOST_SPOKEN_SECONDS * audio[1]:
        raise UsageError(
            f"{len(audio[0]) / audio[1]:.0f} seconds is past the limit of {MOST_SPOKEN_SECONDS} "
            "for an utterance. Choose a part with `interval`."
        )
    frames = spectrogram(audio)
    throats = [frames, *(spectrogram(audio, warp=warp) for warp in (0.93, 1.07))]
    heard = np.mean([likelihoods(throat) for throat in throats], axis=0)
    loudness = frames.max(axis=1)
    hiss = np.percentile(loudness, 10)  # the level of the pauses
    spoken = np.flatnonzero(loudness > np.clip(hiss + 0.15, 0.15, 0.6))
    families = np.array([[phone in family for family in _FAMILIES.split()] for phone in PHONES])
    phones = _unit(np.sqrt(np.hstack([heard, 0.5 * heard @ families])))
    shape = _unit(frames - frames.mean(axis=1, keepdims=True))
    vectors = np.hstack([phones * (1 - _SPECTRAL_WEIGHT) ** 0.5, shape * _SPECTRAL_WEIGHT**0.5])
    vectors = vectors[spoken]
    vectors -= _VOICE_SHARE * vectors.sum(axis=0) / max(len(vectors), 1)
    return Utterance(_unit(vectors).astype(np.float32), np.asarray(spoken * HOP, float))


@attrs.frozen(eq=False, repr=False)
class Utterance:
    """A unit vector for each frame that is not a pause, and its instant."""

    vectors: Frames
    instants: NDArray[np.float64]

    def __repr__(self) -> str:
        return f"{len(self.instants) * HOP:.2f} s of sound"

    def distance(self, other: Utterance) -> float:
        if not len(self.vectors) or not len(other.vectors):
            return float(len(self.vectors) != len(other.vectors))
        return round(self._worst(other)[0], 5)

    def explain(self, other: Utterance, tolerance: float) -> tuple[str, Sequence[Exhibit]]:
        if not len(self.vectors) or not len(other.vectors):
            return f"the {'output' if len(self.vectors) else 'baseline'} is silent", ()
        _, rows, columns = self._worst(other)
        spans = self.instants[rows[[0, -1]]], other.instants[columns[[0, -1]]]
        first, second = (f"{start:.2f} to {end:.2f} s" for start, end in spans)
        return f"they differ most at {first} of the baseline and {second} of the output", ()

    def _worst(self, other: Utterance) -> tuple[float, NDArray[np.intp], NDArray[np.intp]]:
        """The mean cost of the worst stretch of the alignment, and its frames on each side."""
        costs = np.maximum(1 - self.vectors @ other.vectors.T, 0)
        rows, columns = _alignment(costs)
        length = min(_STRETCH, len(rows))
        means = np.convolve(costs[rows, columns], np.ones(length) / length, "valid")
        worst = slice(means.argmax(), means.argmax() + length)
        return float(means.max()), rows[worst], columns[worst]


def _alignment(costs: Frames) -> NDArray[np.intp]:
    """Dynamic time warping: the rows and the columns of the cheapest path, corner to corner."""
    totals = np.full((len(costs) + 1, costs.shape[1] + 1), np.inf)
    totals[0, 0] = 0
    for row, cost in enumerate(costs):
        from_above = np.minimum(totals[row, :-1], totals[row, 1:] + _STALL_COST) + cost
        # Running sums turn the steps within the row into a running minimum.
        along = (cost + _STALL_COST).cumsum(dtype=float)
        totals[row + 1, 1:] = along + np.minimum.accumulate(from_above - along)
    path = [costs.shape]
    while path[-1] != (1, 1):
        row, column = path[-1]
        steps = (row - 1, column - 1), (row - 1, column), (row, column - 1)
        paid = totals[steps[0]] - _STALL_COST, totals[steps[1]], totals[steps[2]]
        path.append(steps[paid.index(min(paid))])
    return np.array(path[::-1]).T - 1


def _instants(sound: Any, shortest: dict[str, float]) -> dict[str, list[float]]:
    """The middle of each stretch in which a phone is likely, for its `shortest` seconds."""
    ndimage = require("scipy.ndimage", extra="perception")
    frames = spectrogram(read_sound(sound))
    heard = likelihoods(frames) * frames.any(axis=1, keepdims=True)
    found = {}
    for phone, least in shortest.items():
        likelihood = heard[:, PHONES.index(phone)]
        stretches = ndimage.label(ndimage.uniform_filter1d(likelihood, 3) > 0.25)[0]
        found[phone] = [
            round((span.start + span.stop - 1) / 2 * HOP, 3)
            for (span,) in ndimage.find_objects(stretches)
            if likelihood[span].sum() * HOP >= least
        ]
    return found


def _unit(rows: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9))

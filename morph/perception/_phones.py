"""How likely each speech sound is, every 10 ms, by a small network over a mel spectrogram.

tools/train_phones.py makes the weights.
"""

from __future__ import annotations

import functools
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from morph.extend.system import require
from morph.perception._sounds import Audio, resampled

Frames = NDArray[np.float32]

# Telephone bandwidth and a high noise floor make a poor copy look like its original.
RATE = 8000
_FLOOR = 3e-5
_SILENCE = 1e-4  # an amplitude: three steps of a 16-bit sample
HOP = 0.01
_WINDOW, _FFT, _BANDS = 200, 256, 24
_CONTEXT = np.array([-9, -5, -2, 0, 2, 5, 9])

PAUSE = "_"
PHONES = (PAUSE, *"aeiouəptkbdgmnlrfvszʃʒʧh")


def spectrogram(audio: Audio, *, warp: float = 1.0) -> Frames:
    """Log energy by frame and band, from 0 at the floor to 1. `warp` mimics another throat."""
    samples = resampled((audio[0] - audio[0].mean(), audio[1]), RATE)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _WINDOW // 2), _WINDOW)
    spectra = np.fft.rfft(windows[:: round(HOP * RATE)] * np.hanning(_WINDOW), _FFT)
    energy = np.abs(spectra) ** 2 @ _mel_bands(warp)
    if np.abs(samples).max() < _SILENCE or not energy.any():
        return np.zeros(energy.shape, np.float32)
    # Each frame is measured against the loudest within a second of it.
    loudness = energy.sum(axis=1)
    nearby = require("scipy.ndimage", extra="perception").maximum_filter1d(loudness, 201)
    energy /= np.maximum(nearby, loudness.max() / 30)[:, None]
    return np.asarray(np.log1p(energy / _FLOOR) / -np.log(_FLOOR), np.float32)


def in_context(frames: Frames) -> Frames:
    """The network's input: each frame beside some of its neighbours."""
    reach = _CONTEXT.max()
    padded = np.pad(frames, ((reach, reach), (0, 0)))
    rows = np.arange(len(frames))[:, None] + reach + _CONTEXT
    return np.asarray(padded[rows].reshape(len(frames), -1) * 4 - 1, np.float32)


def likelihoods(frames: Frames) -> Frames:
    """One row for each frame of a spectrogram, and one column for each of `PHONES`."""
    values = in_context(frames)
    *hidden, last = _layers()
    for layer in hidden:
        values = np.maximum(values @ layer[:-1] + layer[-1], 0)
    values = values @ last[:-1] + last[-1]
    values = np.exp(values - values.max(axis=1, keepdims=True))
    return np.asarray(values / values.sum(axis=1, keepdims=True), np.float32)


@functools.cache
def _layers() -> list[Frames]:
    """Each layer's weights, with its biases as the last row."""
    path = resources.files("morph.perception") / "_phones.npz"
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return [stored[name].astype(np.float32) for name in sorted(stored)]


def _mel_bands(warp: float) -> NDArray[np.float64]:
    edges = (np.geomspace(700 + 120, 700 + 3700, _BANDS + 2) - 700) * warp
    hertz = np.fft.rfftfreq(_FFT, 1 / RATE)
    return np.stack([np.interp(hertz, edges[at : at + 3], [0, 1, 0]) for at in range(_BANDS)], 1)

"""Any sound as one channel of floats and its sampling rate."""

from __future__ import annotations

import io
import math
import re
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morph import UsageError
from morph.exhibits import Sound
from morph.extend.system import require
from morph.perception._files import UnreadableError, encoded, label

MOST_SECONDS = 600
MOST_SAMPLES = 64_000_000
_RATES = 4_000, 384_000
# Programs that write to a pipe cannot know the length, and declare about 2 or 4 GB.
_STREAMED = 0x7FFF0000
_UNKNOWN_LENGTH = 2**63 - 1
# How libsndfile logs a length that the file does not have, in WAV, AIFF, AU, RF64 and W64.
_CUT_SHORT = re.compile(r"(?:data|SSND|Data Size|Riff size|riff) *: (\d+) \(should be (\d+)\)")

Audio = tuple[NDArray[np.float32], int]


def is_audio(source: Any) -> bool:
    """Whether this is a pair of samples and a rate."""
    is_pair = isinstance(source, tuple) and len(source) == 2
    return is_pair and isinstance(source[1], Real) and not isinstance(source[0], Real | str)


def read_sound(source: Any) -> Audio:
    name = label(source)
    data = encoded(source)
    if data is not None:
        samples, rate = _decode(data, name)
    elif is_audio(source):
        samples, rate = np.asarray(source[0]), round(source[1])
        if samples.dtype.kind not in "iuf" or samples.ndim not in (1, 2):
            raise UnreadableError(f"{name}: samples must be numbers, one column for each channel.")
        if samples.ndim == 2 and len(samples) <= 8 < samples.shape[1]:
            samples = samples.T
        _check_size(len(samples), samples.size, rate, name)
        samples = _full_scale(samples)
    else:
        raise UnreadableError(
            f"{name}: is not a sound. Give a path, a file's bytes, a Sound or (samples, rate)."
        )
    if not np.isfinite(samples).all():
        raise UnreadableError(f"{name}: has samples that are NaN or infinite.")
    return _mono(samples), rate


def resampled(audio: Audio, rate: int) -> NDArray[np.float32]:
    samples, old_rate = audio
    if old_rate == rate:
        return samples
    common = math.gcd(rate, old_rate)
    signal = require("scipy.signal", extra="perception")
    return np.asarray(signal.resample_poly(samples, rate // common, old_rate // common), np.float32)


def as_exhibit(title: str, audio: Audio) -> Sound:
    file = io.BytesIO()
    samples = audio[0] / max(1.0, float(np.abs(audio[0]).max()))
    require("soundfile", extra="perception").write(file, samples, audio[1], "PCM_16", format="WAV")
    return Sound(title, file.getvalue())


def _decode(data: bytes, name: str) -> Audio:
    soundfile = require("soundfile", extra="perception")

    class Stream(soundfile.SoundFile):  # type: ignore[name-defined,misc]
        def seekable(self) -> bool:
            return False  # soundfile seeks after a read, which a FLAC of unknown length refuses

    try:
        with Stream(io.BytesIO(data)) as file:
            cut = _CUT_SHORT.search(file.extra_info)
            if cut and int(cut[2]) + 1 < int(cut[1]) < _STREAMED:
                raise UnreadableError(
                    f"{name}: is cut short: it declares {int(cut[1]):,} bytes "
                    f"and holds {int(cut[2]):,}."
                )
            if file.frames != _UNKNOWN_LENGTH:
                _check_size(file.frames, file.frames * file.channels, file.samplerate, name)
            most = min(file.frames, MOST_SAMPLES // file.channels + 1)
            samples = file.read(most, dtype="float32")
            _check_size(len(samples), samples.size, file.samplerate, name)
            return samples, file.samplerate
    except soundfile.SoundFileError as error:
        cause = str(getattr(error, "error_string", error)).rstrip(".")
        raise UnreadableError(f"{name}: is damaged or not a sound file ({cause}).") from None


def _check_size(frames: int, samples: int, rate: int, name: str) -> None:
    if not _RATES[0] <= rate <= _RATES[1]:
        raise UnreadableError(
            f"{name}: its rate of {rate:,} Hz is outside {_RATES[0]:,} to {_RATES[1]:,} Hz."
        )
    if not samples:
        raise UnreadableError(f"{name}: holds no samples.")
    if frames > MOST_SECONDS * rate or samples > MOST_SAMPLES:
        raise UsageError(
            f"{name}: {frames / rate:,.0f} seconds in {samples:,} samples is past the limit of "
            f"{MOST_SECONDS} seconds or {MOST_SAMPLES:,} samples. Compare a part of it."
        )


def _full_scale(samples: NDArray[Any]) -> NDArray[np.float32]:
    if samples.dtype.kind == "f":
        return samples.astype(np.float32, copy=False)
    # numpy makes 64-bit integers of a list of 16-bit samples.
    half = 2.0 ** (8 * samples.itemsize - 1 if samples.itemsize < 8 else 15)
    return np.asarray(samples / half - (samples.dtype.kind == "u"), np.float32)


def _mono(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    if samples.ndim == 1:
        return samples
    mixed: NDArray[np.float32] = samples.mean(axis=1)
    loudest = samples[:, samples.std(axis=0).argmax()]
    # Channels in opposite phase cancel, and silent channels dilute.
    return loudest if mixed.std() < 0.6 * loudest.std() else mixed

"""Comparators for outputs that are never bit-identical: screenshots, speech and meshes."""

from morph.extend import record_calls as _record_calls
from morph.perception._calibration import Calibration, calibrate
from morph.perception._classifier import Classifier
from morph.perception._feature import Feature
from morph.perception._image_features import (
    color_count,
    connected_components,
    sobel_horizontal,
    sobel_vertical,
    thumbnail,
)
from morph.perception._oracle import Oracle, same_parts, same_utterance
from morph.perception._similarities import chebyshev, cosine, euclidean, manhattan
from morph.perception._sound_features import consonants, spectrum, vowels

__all__ = [
    "Calibration",
    "Classifier",
    "Feature",
    "Oracle",
    "calibrate",
    "chebyshev",
    "color_count",
    "connected_components",
    "consonants",
    "cosine",
    "euclidean",
    "manhattan",
    "same_parts",
    "same_utterance",
    "sobel_horizontal",
    "sobel_vertical",
    "spectrum",
    "thumbnail",
    "vowels",
]

_record_calls(__name__)

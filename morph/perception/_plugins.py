"""Extractors and similarity functions by name: morph's own, and those of other packages."""

from __future__ import annotations

import difflib
import inspect
import re
from collections.abc import Callable
from importlib import metadata
from typing import Any, Literal

import attrs

from morph import UsageError
from morph.extend.sources import signature_of
from morph.perception import _image_features, _parts, _similarities, _sound_features

Kind = Literal["image", "sound", "similarity"]

_GROUPS: dict[Kind, str] = {
    "image": "morph.image_extractors",
    "sound": "morph.sound_extractors",
    "similarity": "morph.similarities",
}


@attrs.frozen
class Plugin:
    name: str
    kind: Kind
    _source: Callable[..., Any] | metadata.EntryPoint
    aliases: tuple[str, ...] = ()

    @property
    def package(self) -> str:
        if not callable(self._source):
            return self._source.dist.name if self._source.dist else self._source.module
        return "morph"

    def load(self) -> Callable[..., Any]:
        # Not `isinstance`: once importlib_metadata is imported, entry points are of its class.
        if callable(self._source):
            return self._source
        try:
            function: Callable[..., Any] = self._source.load()
        except (Exception, SystemExit) as error:
            raise UsageError(
                f"the plug-in {self.name!r} of {self.package} cannot be loaded: "
                f"{type(error).__name__}: {error}"
            ) from error
        if not callable(function):
            raise UsageError(f"the plug-in {self.name!r} of {self.package} is not callable.")
        return function

    def provides(self, function: Callable[..., Any]) -> bool:
        try:
            return self.load() is function
        except UsageError:
            return False


_OWN = (
    Plugin("Color", "image", _image_features.color_count, ("Color count",)),
    Plugin("Sobel vertical", "image", _image_features.sobel_vertical, ("Vertical Sobel",)),
    Plugin("Sobel horizontal", "image", _image_features.sobel_horizontal, ("Horizontal Sobel",)),
    Plugin("Connected component", "image", _image_features.connected_components),
    Plugin("Thumbnail", "image", _image_features.thumbnail),
    Plugin("Parts", "image", _parts.parts),
    Plugin("Vowel", "sound", _sound_features.vowels),
    Plugin("Phoneme", "sound", _sound_features.consonants, ("Consonant",)),
    Plugin("Utterance", "sound", _sound_features.utterance),
    Plugin("Spectrum", "sound", _sound_features.spectrum),
    Plugin("Euclidean", "similarity", _similarities.euclidean, ("Euclidean distance", "ED")),
    Plugin("Manhattan", "similarity", _similarities.manhattan, ("Manhattan distance",)),
    Plugin("Chebyshev", "similarity", _similarities.chebyshev, ("Chebyshev distance",)),
    Plugin("Cosine", "similarity", _similarities.cosine, ("Cosine distance",)),
)


def installed() -> list[Plugin]:
    points = metadata.entry_points()
    return [
        *_OWN,
        *(
            Plugin(point.name, kind, point)
            for kind, group in _GROUPS.items()
            for point in points.select(group=group)
        ),
    ]


def named(name: str, *, similarity: bool = False) -> Plugin:
    """The plug-in of this name, in any letter case and spacing. morph's own come first."""
    role = "similarity function" if similarity else "extractor"

    def of_role(plugins: Any) -> list[Plugin]:
        return [plugin for plugin in plugins if (plugin.kind == "similarity") == similarity]

    def matching(plugins: list[Plugin]) -> list[Plugin]:
        return [
            plugin for plugin in plugins if _key(name) in map(_key, (plugin.name, *plugin.aliases))
        ]

    found = matching(of_role(_OWN)) or matching(of_role(installed()))
    if len(found) > 1:
        packages = " and ".join(plugin.package for plugin in found)
        raise UsageError(f"the {role} {name!r} comes from both {packages}. Uninstall one.")
    if found:
        return found[0]
    names = {_key(plugin.name): plugin.name for plugin in of_role(installed())}
    near = difflib.get_close_matches(_key(name)[:60], names, 1)
    hint = f"Did you mean {names[near[0]]!r}?" if near else f"Known: {', '.join(names.values())}."
    raise UsageError(f"unknown {role} {name[:60]!r}. {hint}")


def providing(function: Callable[..., Any]) -> Plugin | None:
    own = next((plugin for plugin in _OWN if plugin.provides(function)), None)
    return own or next((plugin for plugin in installed() if plugin.provides(function)), None)


def parameters(function: Callable[..., Any], *, after: int = 1) -> list[inspect.Parameter] | None:
    """What a function takes after its samples, or None if it does not say."""
    try:
        return list(signature_of(function).parameters.values())[after:]
    except (TypeError, ValueError):
        return None


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold()).replace("colour", "color").removesuffix("s")

"""Keep passwords out of all that morph shows or stores.

An event shows a placeholder in place of a password. The placeholder can be played again in a
process that has met the password, or that has it in the environment variable of that name.
"""

from __future__ import annotations

import functools
import hashlib
import html
import json
import os
import re
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote_plus

from morph import UsageError

_PLACEHOLDER = re.compile(r"\$\{(MORPH_PASSWORD_[0-9A-F]{3})\}")
_SHORTEST = 4  # a shorter password is hidden only as a word, or the gaps would give it away
_placeholders: dict[str, str] = {}  # by password
_presumed: set[str] = set()  # those that no run has typed, so that they may be none
_plain: set[str] = set()  # texts that a run has typed into a field that shows them


class Presumed(str):
    """Text that a run was to type and did not, as it tells each process that it is sent to."""

    def __reduce__(self) -> tuple[Any, ...]:
        return presumed, (str(self),)


class Password(str):
    """Text that makes itself known as a password in each process that it is sent to."""

    def __reduce__(self) -> tuple[Any, ...]:
        return password, (str(self),)


def password(text: str) -> str:
    """Return the text, which from now on is hidden in this process."""
    if _PLACEHOLDER.fullmatch(text):
        return text
    _placeholders[str(text)] = f"${{MORPH_PASSWORD_{tag_of(text)}}}"
    _presumed.discard(text)
    return Password(text)


def presumed(text: str) -> str:
    """Return a text whose field is unknown. It is hidden until `note_plain` is told of it."""
    if text not in _plain and text not in _placeholders:
        password(text)
        _presumed.add(str(text))
    return Presumed(text)


def note_plain(text: str) -> None:
    """Take note that a text was typed into a field that shows it."""
    _plain.add(text)
    if text in _presumed:
        _presumed.remove(text)
        _placeholders.pop(text, None)


def tag_of(text: str) -> str:
    """Return twelve bits, which tell two passwords apart and are too few to give either away."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:3].upper()


def concealed(value: Any) -> Any:
    """Return the placeholder of a password, and any other value as it is."""
    return _placeholders.get(value, value)


def known_passwords() -> list[str]:
    """Return the passwords that this process has met."""
    return list(_placeholders)


def revealed(value: Any) -> Any:
    """Return the password of a placeholder, and any other value as it is."""
    if not (isinstance(value, str) and (match := _PLACEHOLDER.fullmatch(value))):
        return value
    known = (text for text, placeholder in _placeholders.items() if placeholder == value)
    if (text := os.environ.get(match[1]) or next(known, None)) is None:
        raise UsageError(
            f"the script types a password, which morph does not store. Put it in the environment "
            f"variable {match[1]}, or log in with start=[...]."
        )
    return password(text)


def is_masked(properties: Mapping[str, Any]) -> bool:
    """Return whether a widget is a password field."""
    return bool(properties.get("masked")) or properties.get("echo", "Normal") != "Normal"


def scrubbed(value: Any, passwords: Collection[str]) -> Any:
    """Return a value without the passwords, wherever the application repeats one."""
    if isinstance(value, tuple):
        return tuple(scrubbed(item, passwords) for item in value)
    for text in sorted(passwords, key=len, reverse=True):
        if isinstance(value, str) and text:
            value = _spellings(text).sub("•••", value)
    return value


@functools.cache
def _spellings(text: str) -> re.Pattern[str]:
    """Match a text, also as an address, JSON, HTML or Python would escape any of its characters."""

    def escaped(character: str) -> str:
        encoded = "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))
        forms = [json.dumps(character)[1:-1], f"\\{character}", html.escape(character), encoded]
        return "|".join(map(re.escape, [*forms, encoded.lower(), quote_plus(character), character]))

    pattern = "".join(f"(?:{escaped(character)})" for character in text)
    if len(text) < _SHORTEST:
        pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
    return re.compile(pattern)


def hidden_at(version: int, passwords: Collection[str]) -> Collection[str]:
    """Return the passwords that states hide, by the version of the baseline format."""
    if version >= 3:
        return passwords
    return [text for text in passwords if len(text) >= 6]


def masked(
    properties: Mapping[str, Any], passwords: Collection[str], *, is_field: bool
) -> Mapping[str, Any]:
    """Return a widget's properties with a dot for each character of a password."""
    if is_field:
        typed = properties.keys() & {"text", "selection"}
        return {**properties, **{name: "•" * len(properties[name]) for name in typed}}
    if not passwords:
        return properties
    return {name: scrubbed(value, passwords) for name, value in properties.items()}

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
_SHORTEST = 6  # a shorter password is too likely to be part of other text by chance
_placeholders: dict[str, str] = {}  # by password


class Password(str):
    """Text that makes itself known as a password in each process that it is sent to."""

    def __reduce__(self) -> tuple[Any, ...]:
        return password, (str(self),)


def password(text: str) -> str:
    """Return the text, which from now on is hidden in this process."""
    if _PLACEHOLDER.fullmatch(text):
        return text
    # Twelve bits tell a right password from a wrong one, and are too few to give either away.
    tag = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:3].upper()
    _placeholders[str(text)] = f"${{MORPH_PASSWORD_{tag}}}"
    return Password(text)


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
        return tuple(scrubbed(one, passwords) for one in value)
    for text in sorted(passwords, key=len, reverse=True):
        if isinstance(value, str) and len(text) >= _SHORTEST:
            value = _spellings(text).sub("•••", value)
    return value


@functools.cache
def _spellings(text: str) -> re.Pattern[str]:
    """Match a text, also as an address, JSON, HTML or Python would escape any of its characters."""

    def escaped(character: str) -> str:
        encoded = "".join(f"%{byte:02X}" for byte in character.encode(errors="replace"))
        forms = [json.dumps(character)[1:-1], f"\\{character}", html.escape(character), encoded]
        return "|".join(map(re.escape, [*forms, encoded.lower(), quote_plus(character), character]))

    return re.compile("".join(f"(?:{escaped(character)})" for character in text))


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

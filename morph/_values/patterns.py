"""Texts that a regular expression is likely to match."""

from __future__ import annotations

import functools
import importlib
import re
import warnings
from random import Random
from typing import Any

_PARSER = importlib.import_module("re._parser")
_LOOKS_LIKE_A_PATTERN = re.compile(r"\\[dswbDSW.]|\[.+\]|\(.+\)|.[*+?|]|\^|\{\d")
_ANYTHING = "abZ019 .-_/é"
_CATEGORIES = {"DIGIT": "0129", "SPACE": "  \t\n", "WORD": "abZ_1é"}


def matching_text(pattern: str, random: Random) -> str | None:
    """Return a text made by following a pattern, or `None` if the text is no pattern."""
    items = _parsed(pattern)
    return None if items is None else _followed(items, random)


@functools.cache
def _parsed(pattern: str) -> Any:
    if not _LOOKS_LIKE_A_PATTERN.search(pattern):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _PARSER.parse(pattern, re.VERBOSE if "\n " in pattern else 0)
    except (re.error, OverflowError, RecursionError):
        return None


def _followed(items: Any, random: Random) -> str:
    """Return a text for parsed items. Anchors, lookarounds and back references add nothing."""
    return "".join(_text_for(str(code), content, random) for code, content in items)


def _text_for(code: str, content: Any, random: Random) -> str:
    if code == "LITERAL":
        return chr(content)
    if code == "RANGE":
        return chr(random.choice((*content, random.randint(*content))))
    if code == "CATEGORY":
        return random.choice(_CATEGORIES.get(str(content).removeprefix("CATEGORY_"), _ANYTHING))
    if code in ("ANY", "NOT_LITERAL", "NEGATE"):
        return random.choice(_ANYTHING)
    if code == "IN":
        is_negated = str(content[0][0]) == "NEGATE"
        return _followed(content[:1] if is_negated else [random.choice(content)], random)
    if code == "BRANCH":
        return _followed(random.choice(content[1]), random)
    if code == "SUBPATTERN":
        return _followed(content[-1], random)
    if code == "ATOMIC_GROUP":
        return _followed(content, random)
    if code.endswith("REPEAT"):
        least, most, inner = content
        count = min(random.choice((least, least + 1, least + 1, least + 2)), most, 50)
        return "".join(_followed(inner, random) for _ in range(count))
    return ""

"""Relations for models of text."""

from __future__ import annotations

import re
import sys
import unicodedata
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

from morph import Case, Relation, Run, UsageError
from morph.extend import Comparator
from morph.extend.options import comparator
from morph.extend.text import describe
from morph.extend.values import is_array, mapped, parts, shape
from morph.relations._arguments import Columns, checked_columns, refusal, require_columns, selected
from morph.relations._expectation import Expectation, argument_names, call_text
from morph.relations._order import SEEDS, changed
from morph.relations._rounding import relation

_GAPS = (" ", "  ", "\t", "\n", " \t ", "\r\n")
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_LONG_WORD = re.compile(r"[^\W\d_]{4,}")


def recase(argument: str, /, *, columns: Columns = None, by: Comparator | None = None) -> Relation:
    """Upper, lower or mixed case gives the same output. Letters such as ß and İ are left alone."""

    def variants(text: str, random: Random) -> list[str]:
        return [
            "".join(map(_other_case, text)),
            "".join(_other_case(letter) if letter.islower() else letter for letter in text),
            "".join(_other_case(letter) if letter.isupper() else letter for letter in text),
            "".join(_other_case(letter) if random.random() < 0.5 else letter for letter in text),
        ]

    return _rewriting("recase", argument, variants, columns, by)


def whitespace(
    argument: str, /, *, columns: Columns = None, by: Comparator | None = None
) -> Relation:
    """Other spaces, tabs and line ends between words, or more at the ends, change nothing."""

    def variants(text: str, random: Random) -> list[str]:
        respaced = re.sub(r"[ \t\r\n]+", lambda _: random.choice(_GAPS), text)
        before, after = random.choices(_GAPS, k=2)
        return [
            text.replace(" ", "  "),
            before + text,
            text + after,
            respaced,
            before + respaced + after,
        ]

    return _rewriting("whitespace", argument, variants, columns, by)


def normal_form(
    argument: str, /, *, columns: Columns = None, by: Comparator | None = None
) -> Relation:
    """Canonically equivalent Unicode, composed (NFC) or decomposed (NFD), gives the same output."""

    def variants(text: str, _: Random) -> list[str]:
        return [unicodedata.normalize("NFD", text), unicodedata.normalize("NFC", text)]

    return _rewriting("normal_form", argument, variants, columns, by)


def typo(argument: str, /, *, columns: Columns = None, by: Comparator | None = None) -> Relation:
    """One slip in one word of four letters or more leaves the output as it is.

    A letter is dropped, doubled, exchanged with the next, or missed for the key beside it.
    The word's first and last letters stay.
    """

    def variants(text: str, random: Random) -> list[str]:
        if not (words := list(_LONG_WORD.finditer(text))):
            return []
        word = random.choice(words)
        at = random.randrange(word.start() + 1, word.end() - 1)
        before, letter, after = text[:at], text[at], text[at + 1 :]
        slips = [before + typed + after for typed in ("", letter * 2, _key_beside(letter, random))]
        return [*slips, before + after[0] + letter + after[1:]] if at < word.end() - 2 else slips

    return _rewriting("typo", argument, variants, columns, by)


def replace(
    argument: str, /, *groups: Sequence[str], columns: Columns = None, by: Comparator | None = None
) -> Relation:
    """Words of one list can stand for each other, as in `replace("text", ["Anna", "Omar"])`.

    Each whole word or phrase gives way to another of its list, and to the same one throughout.
    It is also found with a capital first letter or in upper case, and the new word follows suit.
    """
    for group in groups or [None]:
        is_list = isinstance(group, list | tuple) and all(isinstance(w, str) and w for w in group)
        if group is None or not is_list or len(set(group)) < 2:
            raise UsageError(
                "replace() takes lists of two or more words after the argument's name, as in "
                f'replace("text", ["Anna", "Omar"]), but got {describe(group, 80)}.'
            )
    lists = [list(dict.fromkeys(group)) for group in groups]
    forms: list[Callable[[str], str]] = [str.upper, lambda word: word[0].upper() + word[1:], str]
    every = {form(word) for words in lists for word in words for form in forms}
    longest_first = sorted(every, key=lambda word: (-len(word), word))
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")

    def variants(text: str, random: Random) -> list[str]:
        new: dict[str, str] = {}
        for words in lists:
            step = random.randrange(1, len(words))
            pairs = list(zip(words, words[step:] + words[:step], strict=True))
            new |= {form(old): form(other) for form in forms for old, other in pairs}
        return [pattern.sub(lambda found: new[found.group()], text)]

    shown = [f"{words[0]}/{words[1]}{'/...' if words[2:] else ''}" for words in lists]
    return _rewriting("replace", argument, variants, columns, by, shown)


def _rewriting(
    factory: str,
    argument: str,
    variants: Callable[[str, Random], list[str]],
    columns: Columns,
    by: Any,
    shown: Sequence[str] = (),
) -> Relation:
    names = argument_names(factory, [argument])
    picked = checked_columns(factory, columns)

    def rewritten(leaf: Any, choice: int) -> Any:
        if isinstance(leaf, str):
            others = [variant for variant in variants(leaf, Random(choice)) if variant != leaf]
            return others[choice % len(others)] if others else leaf
        if not is_array(leaf) or leaf.dtype.kind not in "OUT":
            return leaf
        twin = leaf.astype(object)
        cells = sys.modules["numpy"].asarray(twin)
        cells.flat = [rewritten(cell, choice) for cell in cells.flat]
        return twin.astype(str if leaf.dtype.kind == "U" else leaf.dtype)

    def follow(source: Run, choice: int) -> Case:
        if not shape(value := source[argument]) and parts(value) is None:
            raise refusal(argument, value, "has no text")
        given = selected(source, names, picked)
        require_columns(given, picked, _is_text, "text")
        return changed(source, mapped(given, lambda leaf: rewritten(leaf, choice)))

    expect = Expectation(names=names, columns=picked, by=comparator(factory, by), rounded=())
    name = call_text(factory, [*names, *shown], columns=picked)
    return relation(name, follow, expect, {"choice": SEEDS})


def _is_text(leaf: Any) -> bool:
    return leaf.dtype.kind in "OUT" if is_array(leaf) else isinstance(leaf, str)


def _key_beside(letter: str, random: Random) -> str:
    for row in _KEYBOARD:
        if (at := row.find(letter.lower())) >= 0:
            other = random.choice(row[max(at - 1, 0) : at] + row[at + 1 : at + 2])
            return other.upper() if letter.isupper() else other
    return letter


def _other_case(letter: str) -> str:
    """The letter in its other case, where upper, lower and folded forms all agree on the pair."""
    other = letter.swapcase()
    forms = (str.lower, str.upper, str.casefold)
    is_pair = len(other) == 1 and all(form(letter) == form(other) for form in forms)
    return other if is_pair and letter not in "σΣ" else letter  # Σ lowers by its place in a word

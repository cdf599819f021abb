"""Conjectures that a function reads two spellings of a text alike."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.conjectures import (
    NEARLY_ALWAYS,
    Argument,
    by_chance,
    conjecture,
    followed,
    owed,
)

# By relation, the words by which a docstring promises it.
_PROMISES = {
    "recase": r"case.insensitiv|(ignor\w+|regardless of|in any) (letter |the )?case\b(?! of)"
    r"|\bcase is ignored",
    "whitespace": r"ignor\w+ (any |all |extra )?(white ?space|spaces|blanks)"
    r"|(white ?space|spaces|blanks) (is|are) ignored",
    "normal_form": r"(remov|strip|ignor|without)\w* (\w+ )?(accents|diacritics)",
}
_HEDGES = re.compile(r"\b(if|unless|whether|except|when|not|optionally)\b")


def spelling_laws(argument: Argument, doc: str) -> Iterator[Law]:
    """Yield a law for each other spelling of a text. `doc` is in lower case."""
    for relation, what, change in _respellings(argument.value):
        code = followed([change])
        law = conjecture(relation, [argument], f"{what} usually changes nothing", code)
        if _promises(doc, relation):
            sentence = f"{what.format(f'`{argument.name}`')} matters, against the docstring."
            yield replace(owed(law), sentence=sentence, usual=0.5, must_return=True)
        else:
            yield by_chance(replace(law, usual=NEARLY_ALWAYS))


def _respellings(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield each relation that changes a text, with what it does, in words and in code."""
    if text.isascii() and text != text.swapcase():  # other letters may have no one other case
        yield "recase", "Another letter case in {}", "{}.swapcase()"
    if " " in text:
        yield "whitespace", "Doubling the spaces in {}", "{}.replace(' ', '  ')"
    elif text:
        yield "whitespace", "A space at each end of {}", "' ' + {} + ' '"
    if unicodedata.is_normalized("NFC", text) and not unicodedata.is_normalized("NFD", text):
        yield "normal_form", "Writing the accents in {} apart", "unicodedata.normalize('NFD', {})"


def _promises(doc: str, relation: str) -> bool:
    """Return whether a sentence of a docstring promises a relation, and sets no condition."""
    return any(
        re.search(_PROMISES[relation], sentence) and not _HEDGES.search(sentence)
        for sentence in " ".join(doc.split()).split(". ")
    )

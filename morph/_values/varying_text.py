"""Vary and simplify text by its tokens, so that a URL, a version or a query usually stays valid."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

_TOKEN = re.compile(r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*')|[0-9]+|[^\W0-9]+|\s+|[<>=!~&|*]+|.""", re.S)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_SEPARATORS = frozenset([*",./&;:|+-\n", "and", "or"])
# Characters that escaping, splitting or case folding often gets wrong.
AWKWARD = (*" \n\r\t%\\\"'&<+-_.,:/#=0aAéß\u0130\u0301中😀\0", "  ", "\r\n", "%20", "&amp;")

T = TypeVar("T")
Tokens = list[str]


def tokens_of(text: str) -> Tokens:
    return _TOKEN.findall(text)


@dataclass(frozen=True)
class TextEditor:
    """Changes text. `peers` are texts of the same kind, and `number` varies a number."""

    peers: Sequence[str]
    constants: Sequence[str]
    number: Callable[[int], int]
    random: Random

    def varied(self, text: str) -> str:
        """Return the text with one change, which usually keeps its shape."""
        tokens, other = tokens_of(text), tokens_of(self.random.choice(self.peers or [text]))
        edits = (self._number, self._word, self._repeat, self._cross, self._bracket)
        for _ in range(8 if self.random.random() < 0.94 else 0):
            changed = self.random.choices(edits, (3, 2, 2, 1, 1))[0](tokens, other)
            if changed is not None and changed != tokens:
                return "".join(changed)
            if len(tokens) < 2 and not text.isdigit():
                break
        return self.roughened(text)

    def roughened(self, text: str) -> str:
        """Return the text with a change that takes no notice of its shape."""
        choose = self.random.choice
        at = choose((0, len(text), self.random.randint(0, len(text))))
        piece = choose(choose((AWKWARD, AWKWARD, self.constants or AWKWARD)))
        return choose(
            (
                *[text[:at] + piece + text[at:]] * 4,
                text[:at] + text[at : at + 1] * choose((2, 3)) + text[at:],
                text[:at] + text[at + 1 :],
                text[:at],
                text * 2,
                choose((text.upper(), text.lower(), text.title())),
                piece,
                choose(self.constants or [""]),
            )
        )

    def _pick(self, tokens: Tokens, test: Callable[[str], object]) -> int | None:
        places = [place for place, token in enumerate(tokens) if test(token)]
        return self.random.choice(places) if places else None

    def _number(self, tokens: Tokens, other: Tokens) -> Tokens | None:
        at = self._pick(tokens, lambda token: _kind(token) == "number" and len(token) < 100)
        if at is None:
            return None
        width = len(tokens[at]) if tokens[at][0] == "0" else 0
        new = str(abs(self.number(int(tokens[at])))).zfill(width)
        return [*tokens[:at], new, *tokens[at + 1 :]]

    def _word(self, tokens: Tokens, other: Tokens) -> Tokens | None:
        """Replace a word or a quotation, mostly by one that has stood after the same token."""
        at = self._pick(tokens, lambda token: _kind(token) in ("word", "quoted"))
        if at is None:
            return None
        old, context = tokens[at], (_kind(tokens[at]), _lead(tokens, at))
        alike = [
            token
            for text in (tokens, other)
            for place, token in enumerate(text)
            if token != old and (_kind(token), _lead(text, place)) == context
        ]
        if alike and self.random.random() < 0.7:
            new = self.random.choice(alike)
        elif _kind(old) == "quoted":
            inside = replace(self, peers=()).varied(old[1:-1])
            new = old[0] + inside.replace(old[0], "") + old[0]
        elif self.random.random() < 0.15:
            words = [word for word in self.constants if word.isalpha()] or [old[0]]
            new = self.random.choice((old.upper(), old + old[-1], self.random.choice(words)))
        else:
            return None
        return [*tokens[:at], new, *tokens[at + 1 :]]

    def _repeat(self, tokens: Tokens, other: Tokens) -> Tokens | None:
        """Drop or repeat a separator together with the element that follows it."""
        at = self._pick(tokens, lambda token: token.lower() in _SEPARATORS)
        if self.random.random() < (0.3 if at is None else 0.02):
            at = self._pick(tokens, str.isspace)
        if at is None:
            return None
        if tokens[at].isalpha():  # it joins whole phrases
            end = _end(tokens, at + 1, lambda token: token.lower() in ("and", "or"))
            at, end = at - _is_blank(tokens, at - 1), end - _is_blank(tokens, end - 1)
        else:
            first = at + 1 + _is_blank(tokens, at + 1)
            end = _end(tokens, first, lambda token: token in _SEPARATORS or token.isspace())
            if end == first:
                return None
        return [*tokens[:at], *tokens[at:end] * self.random.choice((0, 0, 2, 2, 3)), *tokens[end:]]

    def _cross(self, tokens: Tokens, other: Tokens) -> Tokens | None:
        """Go on in the other text, from a token that both have."""
        at = self._pick(tokens, {token for token in other if not token.isspace()}.__contains__)
        if at is None:
            return None
        context = tokens[at], _kind(_lead(tokens, at) or " ")
        starts = [
            place
            for place, token in enumerate(other)
            if (token, _kind(_lead(other, place) or " ")) == context
        ]
        crossed = tokens[:at] + other[self.random.choice(starts) :] if starts else tokens
        return crossed if _is_balanced(crossed) else None

    def _bracket(self, tokens: Tokens, other: Tokens) -> Tokens | None:
        """Double a pair of brackets, drop it, or fill it with what another pair holds."""
        at = self._pick(tokens, _CLOSING.__contains__)
        if at is None:
            return ["(", *tokens, ")"] if "(" in other else None
        end = _end(tokens, at + 1, lambda _: False)
        group = tokens[at : end + 1]
        options = [[group[0], *group, group[-1]], group[1:-1]]
        if (start := self._pick(other, tokens[at].__eq__)) is not None:
            options.append(other[start : _end(other, start + 1, lambda _: False) + 1])
        return [*tokens[:at], *self.random.choice(options), *tokens[end + 1 :]]


def _kind(token: str) -> str:
    if len(token) > 1 and token[0] in "\"'":
        return "quoted"
    return "number" if token[0] in "0123456789" else "word" if token[0].isalpha() else token


def _lead(tokens: Tokens, at: int) -> str:
    """Return the last token before a place that is not blank."""
    return next(
        (token for token in reversed(tokens[max(at - 2, 0) : at]) if not token.isspace()), ""
    )


def _is_blank(tokens: Tokens, at: int) -> bool:
    return 0 <= at < len(tokens) and tokens[at].isspace()


def _is_balanced(tokens: Tokens) -> bool:
    expected = []
    for token in tokens:
        if token in _CLOSING:
            expected.append(_CLOSING[token])
        elif token in _CLOSING.values() and (not expected or expected.pop() != token):
            return False
    return not expected


def _end(tokens: Tokens, start: int, stops: Callable[[str], bool]) -> int:
    """Return where a stretch ends: at a stop outside brackets, or with its own bracket."""
    depth = 0
    for place in range(start, len(tokens)):
        depth += (tokens[place] in _CLOSING) - (tokens[place] in _CLOSING.values())
        if depth < 0 or (depth == 0 and stops(tokens[place])):
            return place
    return len(tokens)


def simpler_texts(text: str) -> Iterator[str]:
    """Yield shorter or plainer texts, the boldest first."""
    tokens = tokens_of(text)
    yield from map("".join, without_stretches(tokens))
    for at, token in enumerate(tokens):
        before, after = "".join(tokens[:at]), "".join(tokens[at + 1 :])
        if token in _CLOSING:
            end = _end(tokens, at + 1, lambda _: False)
            yield before + "".join(tokens[at + 1 : end] + tokens[end + 1 :])
        # An element with its separator is a few tokens long, and starts anywhere.
        for size in range(2, min(9, len(tokens) - at + 1)):
            yield before + "".join(tokens[at + size :])
        if _kind(token) == "number":
            yield from (before + digit + after for digit in "01" if digit < token)
        if len(token) > 1:
            yield from (before + "".join(rest) + after for rest in without_stretches([*token]))


def without_stretches(items: list[T]) -> Iterator[list[T]]:
    """Yield the list without all its items, then without each half, each quarter, and so on."""
    size = len(items)
    while size:
        for start in range(0, len(items), size):
            yield items[:start] + items[start + size :]
        size //= 2

"""The oracle description of Oliveira et al., as text.

similarity Euclidean
extractor Color {rectangle = [100 100 30 40] sc = 1.33}
precision = 0.87
"""

from __future__ import annotations

import codecs
import contextlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from morph import UsageError
from morph.extend.system import check_output
from morph.extend.text import describe, name_of
from morph.perception import _plugins
from morph.perception._feature import Feature, is_finite
from morph.perception._files import MEGABYTE, FilePath, label, read_file

VERSION = 1
MOST_EXTRACTORS = 1000
_KEYWORDS = ("similarity", "extractor", "precision", "version")
_TOKEN = re.compile(
    r"""(?P<blank>[\s\ufeff\u200b\x1a;]+|(?:\#|//).*|/\*[\s\S]*?\*/)
    |(?P<text>"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|“[^”\n]*”)
    |(?P<sign>[][{}=:,])
    |(?P<word>[^][{}=:,;\#/"\s\ufeff\u200b\x1a]+)
    |(?P<stray>.)""",
    re.VERBOSE,
)
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


class Description(NamedTuple):
    features: list[Feature]
    similarity: Callable[..., Any]
    precision: float | None


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def read_description(path: FilePath) -> Description:
    return parse(_decoded(read_file(path, MEGABYTE)), label(path))


def check_replaceable(path: FilePath) -> None:
    """Refuse to write a description over a file that is none."""
    check_output(path, "oracle description", rb"(?is).*\bextractor\s[^\n]*\{")


def _decoded(data: bytes) -> str:
    for mark, encoding in (
        ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
        ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ):
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def parse(text: str, name: str) -> Description:
    if "\0" in text:
        raise UsageError(f"{name}: is not an oracle description: it is not text.")
    return _Parser(re.sub(r"\r+\n|\r", "\n", text), name).description()


def write(features: Sequence[Feature], similarity: Callable[..., Any], precision: float) -> str:
    lines = [f"version = {VERSION}", f"similarity {_registered(similarity)}"]
    for feature in features:
        settings = " ".join(
            f"{key} = {_written(setting)}" for key, setting in feature._settings.items()
        )
        lines.append(f"extractor {_registered(feature.extractor)} {{{settings}}}")
    return "\n".join([*lines, f"precision = {_written(precision)}", ""])


def _registered(function: Callable[..., Any]) -> str:
    plugin = _plugins.providing(function)
    if plugin is None:
        raise UsageError(
            f"a description cannot name {name_of(function)}, which is not a plug-in. "
            "Declare it as an entry point, or keep this oracle in Python."
        )
    is_plain = all(word.isalnum() and word.lower() not in _KEYWORDS for word in plugin.name.split())
    return plugin.name if is_plain else _written(plugin.name)


def _written(value: Any) -> str:
    if isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if is_finite(value):
        return repr(int(value) if isinstance(value, Integral) else float(value))
    if isinstance(value, list | tuple) and not any(
        isinstance(item, list | tuple) for item in value
    ):
        return f"[{' '.join(map(_written, value))}]"
    raise UsageError(
        f"a description cannot hold {describe(value, 80)}: only numbers, text, true, false "
        "and flat lists of those."
    )


class _Parser:
    """Line ends matter only in that they end a name, so statements may share or span lines."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.tokens: list[_Token] = []
        line = 1
        for match in _TOKEN.finditer(text):
            if match.lastgroup != "blank":
                self.tokens.append(_Token(str(match.lastgroup), match.group(), line))
            line += match.group().count("\n")
        self.tokens.append(_Token("end", "", self.tokens[-1].line if self.tokens else 1))
        self.tokens.reverse()

    @property
    def next(self) -> _Token:
        return self.tokens[-1]

    def description(self) -> Description:
        features: list[Feature] = []
        given: dict[str, Any] = {}
        while self.next.kind != "end":
            keyword, line = self.next.text.lower(), self.next.line
            if keyword not in _KEYWORDS:
                raise self.unexpected("`similarity`, `extractor` or `precision`")
            if keyword in given:
                raise self.error(line, f"`{keyword}` is given twice.")
            self.tokens.pop()
            self.skip("=", ":")
            if keyword == "extractor":
                features.append(self.feature(line, features))
            elif keyword == "similarity":
                name = self.plugin_name(line)
                with self.blaming(line):
                    given[keyword] = _plugins.named(name, similarity=True).load()
            else:
                given[keyword] = self.number(keyword, line)
        if not features:
            raise UsageError(f"{self.name}: has no extractor. Add one, as in `extractor Color`.")
        if "similarity" not in given:
            raise UsageError(f"{self.name}: has no similarity. Add `similarity Euclidean`.")
        return Description(features, given["similarity"], given.get("precision"))

    def number(self, keyword: str, line: int) -> float:
        value = self.value()
        if not is_finite(value) or value < 0:
            problem = f"{keyword} must be a number of at least 0, not {describe(value, 60)}."
            raise self.error(line, problem)
        if keyword == "version" and value != VERSION:
            raise self.error(line, f"version {value} needs a newer morph. This reads {VERSION}.")
        return float(value)

    def feature(self, line: int, earlier: list[Feature]) -> Feature:
        if len(earlier) == MOST_EXTRACTORS:
            raise self.error(line, f"past the limit of {MOST_EXTRACTORS:,} extractors.")
        name = self.plugin_name(line)
        with self.blaming(line):
            plugin = _plugins.named(name)
            own = _plugins.parameters(plugin.load()) or ()
        if earlier and earlier[0]._medium != plugin.kind:
            problem = f"{plugin.name} reads {plugin.kind}s, but {earlier[0].name} does not."
            raise self.error(line, problem)
        spelling = {"scale": "sc", **{taken.name.lower(): taken.name for taken in own}}
        settings: dict[str, Any] = {}
        is_open = self.skip("{")
        while is_open and not self.skip("}"):
            key = self.next.text.lower()
            if self.next.kind == "end" or (key in _KEYWORDS and key not in spelling):
                raise self.error(line, "this `{` has no `}`.")
            if not key.isidentifier() or key.startswith("_"):
                raise self.unexpected("a parameter's name or `}`")
            key = spelling.get(key, key)
            if key in settings:
                raise self.error(self.next.line, f"`{key}` is given twice.")
            self.tokens.pop()
            if not self.skip("=", ":"):
                raise self.unexpected(f"`=` after `{key}`")
            settings[key] = self.value()
            self.skip(",")
        with self.blaming(line):
            return Feature(name, _place=self.place(line), **settings)

    def plugin_name(self, line: int) -> str:
        if self.next.kind == "text":
            return str(self.scalar("a name"))
        words = []
        while self.next[::2] == ("word", line) and self.next.text.lower() not in _KEYWORDS:
            words.append(self.tokens.pop().text)
        if not words:
            raise self.error(line, "a name is missing. `morph plugins` lists them.")
        return " ".join(words)

    def value(self) -> Any:
        if self.skip("["):
            items = []
            while not self.skip("]"):
                items.append(self.scalar("a value or `]`"))
                self.skip(",")
            return items
        whole = self.next
        value = self.scalar("a value")
        if self.next.text == "," and self.tokens[-2].text.isdigit():
            number = f"{whole.text},{self.tokens[-2].text}"
            raise self.error(whole.line, f"write {number} with a decimal point.")
        return value

    def scalar(self, expected: str) -> Any:
        kind, text, line = self.next
        if kind not in ("word", "text"):
            raise self.unexpected(expected)
        self.tokens.pop()
        if kind == "text":
            try:
                return json.loads(text, strict=False) if text[0] == '"' else text[1:-1]
            except ValueError:
                raise self.error(line, f"{text[:60]} has a lone backslash. Double it.") from None
        if len(text) <= 100 and _NUMBER.fullmatch(text):
            return int(text) if text.lstrip("+-").isdigit() else float(text)
        return {"true": True, "false": False}.get(text.lower(), text)

    def skip(self, *signs: str) -> bool:
        found = self.next.text in signs
        if found:
            self.tokens.pop()
        return found

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}: "

    def error(self, line: int, problem: str) -> UsageError:
        return UsageError(self.place(line) + problem)

    def unexpected(self, expected: str) -> UsageError:
        found = repr(self.next.text[:60]) if self.next.text else "the end of the file"
        return self.error(self.next.line, f"expected {expected}, but found {found}.")

    @contextlib.contextmanager
    def blaming(self, line: int) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            raise self.error(line, str(error)) from None

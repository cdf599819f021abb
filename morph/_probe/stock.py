"""Ordinary values of common types, and what the usual names of parameters say of their type."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal
from fractions import Fraction

from morph._code.recipes import Call, Code, Recipe

INTEGERS = [3, 1, 12, 2, 7, 5, 40]
FLOATS = [0.5, 2.0, 0.25, 7.75, 1.5, 30.0]
TEXTS = ["a", "Hello big world", "b", "snake_case", "CamelCase", "12", "x-y z"]
# Texts that a parser may be meant for.
FORMATS = [
    *("1.2.3", "1.5", "2020-01-31", "2020-01-31T10:20:30", "10:20:30", "P1DT2H", "5 minutes"),
    *("10 kB", "https://example.org/a/b.txt?x=1#y", "ann@example.org", "192.0.2.1", "#ff8000"),
    *("red", "en", '{"a": [1, 2]}', "<p>a &amp; b</p>", "a=1, b=2", "a/b/c.txt", "a: 1\nb: 2\n"),
    *(">=1.0", "XIV", ".txt"),
]
FUNCTIONS = [
    Code("lambda x: x"),
    Code("lambda x: x % 2"),
    Code("lambda x, y: x + y"),
    Code("lambda *args: 1"),
    Code("lambda *args: sum(args)"),
    Code("lambda *args: args"),
    Code("lambda *args: False"),
]
DOCUMENTS = [
    {"name": "a b", "tags": ["x", "y z"], "size": {"width": 1.5, "count": 2}, "ok": True},
    {"Title": "Hello world"},
]


def _made(function: str, *arguments: Recipe) -> Call:
    module = function.partition(".")[0]
    return Call(Code(function, (f"import {module}",)), dict(enumerate(arguments)))


_VALUES: dict[str, list[Recipe]] = {
    "int integer supportsindex supportsint integral any object hashable": INTEGERS,
    "float real number scalar supportsfloat double": FLOATS,
    "str string text anystr": TEXTS,
    "bytes bytestring buffer": [b"abc", b"\x00\x01\xff", b"Hello world"],
    "bool boolean": [True, False],
    "callable function": FUNCTIONS,
    "none": [None],
    "complex": [1 + 2j, 0.5j],
    "decimal": [Decimal("1.50"), Decimal("12")],
    "fraction": [Fraction(1, 3), Fraction(5, 2)],
    "date": [dt.date(2021, 3, 14), dt.date(2019, 11, 2)],
    "time": [dt.time(10, 20, 30)],
    "datetime": [dt.datetime(2021, 3, 14, 10, 20, 30), dt.datetime(2019, 11, 2, tzinfo=dt.UTC)],
    "timedelta": [dt.timedelta(days=2, seconds=30), dt.timedelta(minutes=5)],
    "tzinfo timezone": [_made("datetime.timezone", dt.timedelta(hours=hours)) for hours in (0, 9)],
    "uuid": [_made("uuid.UUID", "12345678-1234-4678-9234-567812345678")],
    "path purepath pathlike": [_made("pathlib.Path", text) for text in ("a.txt", "a/b.tar.gz")],
    "pattern": [_made("re.compile", text) for text in ("a", r"\w+")],
    "slice": [Call(Code("slice"), {0: start, 1: stop}) for start, stop in ((0, 2), (1, None))],
    "textio stringio": [_made("io.StringIO", "a b\nc\n")],
    "binaryio bytesio": [_made("io.BytesIO", b"a b\nc\n")],
}
# By the name of a type, in lower case.
BY_TYPE = {name: values for names, values in _VALUES.items() for name in names.split()}

_CONVENTIONS = {
    "list": "seq seqs sequence iterable iterables coll xs items values numbers lst",
    "dict": "mapping dct dictionary",
    "callable": "f fn func function pred predicate callback",
    "int": "n count size length width index year month day hours minutes seconds days",
    "str": "s text string txt word sentence",
    "datetime": "dt datetime",
    "date": "date",
}
TYPE_BY_PARAMETER = {name: hint for hint, names in _CONVENTIONS.items() for name in names.split()}

# For a parameter of which nothing is known.
ANYTHING: list[Recipe] = [
    *(3, "Hello big world", [3, 1, 2], 0.5, "a", 2, [0.5, 2.0, 0.25], {"a": 1, "B": 2}, b"abc"),
    *(["b", "a", "c"], [(1, 2), (3, 4)], [[1, 2], [3, 4]], (1, 2), (10, 20, 30), *FUNCTIONS[:5]),
    *(BY_TYPE["datetime"][0], BY_TYPE["timedelta"][0], *DOCUMENTS),
]

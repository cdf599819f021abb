"""Values for a parameter: from its hint, its default, its namesakes, or a stock of common ones."""

from __future__ import annotations

import ast
import contextlib
import datetime as dt
import enum
import inspect
import itertools
import re
import sys
import typing
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any

from morph._base.annotations import (
    assigned_to,
    assignments,
    declared_hint,
    documented_hint,
    hint_as_text,
)
from morph._code.recipes import Call, Code, text_of
from morph._probe.recipes import is_guess, recipe_of
from morph._probe.subjects import Package, Subject
from morph._values.constants import constants_of

_MOST_KEPT = 40
_INTEGERS = [3, 1, 12, 2, 7, 5, 40]
_FLOATS = [0.5, 2.0, 0.25, 7.75, 1.5, 30.0]
_TEXTS = ["a", "Hello big world", "b", "snake_case", "CamelCase", "12", "x-y z"]
_FORMATS = [
    *(
        "1.2.3",
        "1.5",
        "2020-01-31",
        "2020-01-31T10:20:30",
        "10:20:30",
        "P1DT2H",
        "5 minutes",
        "10 kB",
    ),
    *("https://example.org/a/b.txt?x=1#y", "ann@example.org", "192.0.2.1", "#ff8000", "red", "en"),
    *(
        '{"a": [1, 2]}',
        "<p>a &amp; b</p>",
        "a=1, b=2",
        "a/b/c.txt",
        "a: 1\nb: 2\n",
        ">=1.0",
        "XIV",
        ".txt",
    ),
]
_ITEMS = {"list", "sequence", "mutablesequence", "iterable", "collection", "reversible", "sized"}
_ITEMS |= {"array_like", "arraylike", "seq"}
_WRAPPED = {
    "iterator": Code("iter"),
    "generator": Code("iter"),
    "deque": Code("collections.deque", ("import collections",)),
    "ndarray": Code("numpy.array", ("import numpy",)),
    "array": Code("numpy.array", ("import numpy",)),
}
_FUNCTIONS = [
    Code(f"lambda {text}")
    for text in (
        *("x: x", "x: x % 2", "x, y: x + y"),
        *("*args: 1", "*args: sum(args)", "*args: args", "*args: False"),
    )
]
_VALUES: dict[str, list[Any]] = {
    "int integer supportsindex supportsint integral any object hashable": _INTEGERS,
    "float real number scalar supportsfloat double": _FLOATS,
    "str string text anystr": _TEXTS,
    "bytes bytestring buffer": [b"abc", b"\x00\x01\xff", b"Hello world"],
    "bool boolean": [True, False],
    "callable function": _FUNCTIONS,
    "none": [None],
    "complex": [1 + 2j, 0.5j],
    "decimal": [Decimal("1.50"), Decimal("12")],
    "fraction": [Fraction(1, 3), Fraction(5, 2)],
    "date": [dt.date(2021, 3, 14), dt.date(2019, 11, 2)],
    "time": [dt.time(10, 20, 30)],
    "datetime": [dt.datetime(2021, 3, 14, 10, 20, 30), dt.datetime(2019, 11, 2, tzinfo=dt.UTC)],
    "timedelta": [dt.timedelta(days=2, seconds=30), dt.timedelta(minutes=5)],
}
_BY_NAME = {name: values for names, values in _VALUES.items() for name in names.split()}
# What the usual names of parameters say of their type.
_CONVENTIONS = {
    "list": "seq seqs sequence iterable iterables coll xs items values numbers lst",
    "dict": "mapping dct dictionary",
    "callable": "f fn func function pred predicate callback",
    "int": "n count size length width index year month day hours minutes seconds days",
    "str": "s text string txt word sentence",
    "datetime": "dt datetime",
    "date": "date",
}
_HINT_BY_NAME = {name: hint for hint, names in _CONVENTIONS.items() for name in names.split()}
_DOCUMENTS = [
    {"name": "a b", "tags": ["x", "y z"], "size": {"width": 1.5, "count": 2}, "ok": True},
    {"title": "Hello world"},
]
_STOCK = [
    *(3, "Hello big world", [3, 1, 2], 0.5, "a", 2, [0.5, 2.0, 0.25], {"a": 1, "b": 2}, b"abc"),
    *(["b", "a", "c"], [(1, 2), (3, 4)], [[1, 2], [3, 4]], (1, 2), (10, 20, 30), *_FUNCTIONS[:4]),
    *(_BY_NAME[name][0] for name in ("datetime", "timedelta")),
    *_DOCUMENTS,
]


class Shelf(defaultdict[str, dict[str, Any]]):
    """Keeps a few different recipes under each key."""

    def __init__(self, *_: Any) -> None:
        super().__init__(dict)

    def put(self, key: str, term: Any) -> None:
        # New objects come first, and must leave room for those that have a history.
        if len(self[key]) < _MOST_KEPT * (2 if getattr(term, "is_step", False) else 1):
            self[key].setdefault(text_of(term), term)

    def at(self, key: str) -> list[Any]:
        return list(self.get(key, {}).values())


@dataclass
class Pool:
    """What has worked so far in a package, for other subjects to try."""

    # Arguments of examples, by the name of their parameter.
    arguments: Shelf = field(default_factory=Shelf)
    # Objects by the name of each of their classes, and texts that came out under "str".
    results: Shelf = field(default_factory=Shelf)

    def objects(self, name: str) -> list[Any]:
        """Return objects of a class. Guessed ones serve only if there are no others."""
        found = self.results.at(name)
        return [one for one in found if not is_guess(one)] or found

    def update(self, other: Pool) -> None:
        for mine, theirs in ((self.arguments, other.arguments), (self.results, other.results)):
            for key, terms in theirs.items():
                # Many subjects should have their share of a shelf.
                for term in list(terms.values())[:6]:
                    mine.put(key, term)


@dataclass(frozen=True)
class Guesser:
    subject: Subject
    package: Package
    pool: Pool
    trusts_names: bool = True

    def values(self, parameter: inspect.Parameter) -> tuple[list[Any], bool]:
        """Return recipes for a parameter, and whether their type is only a guess."""
        hint = self.hint(parameter) or self._conventional_hint(parameter)
        hinted = [] if re.fullmatch(r"([\w.]*Any|object)( \| None)?", hint) else self._read(hint, 0)
        namesakes = self.pool.arguments.at(parameter.name)
        default = parameter.default
        if default is not parameter.empty and default is not None:
            with contextlib.suppress(ValueError):
                hinted = [recipe_of(default), *hinted]
        if type(default) is bool:
            return [not default], False
        kinds = {type(one) for one in hinted} - {type(None), Call, Code}
        if str in kinds and (type(default) is str or default is None):
            hinted = [one for one in hinted if one not in _TEXTS] + self._quoted() + _TEXTS[:1]
        elif str in kinds:
            hinted += [*self._quoted(), *self.pool.results.at("str"), *_FORMATS]
        if any(one is not None and one != () for one in hinted):
            return [one for one in namesakes if type(one) in kinds] + hinted, False
        classes = {one.short_name for one in self.package.subjects.values() if one.is_class}
        if classes.intersection(re.findall(r"\w+", hint)):  # then any guess has the wrong type
            return [], False
        if default is not parameter.empty:
            return namesakes or _STOCK[:12], True
        results = [one for name in self.pool.results for one in self.pool.results.at(name)[:2]]
        return [*namesakes[:10], *_STOCK, *self._quoted(), *results[:30], *_FORMATS], True

    def _conventional_hint(self, parameter: inspect.Parameter) -> str:
        owner = self.subject.owner
        if not self.trusts_names or not (
            parameter.default is None or parameter.default is parameter.empty
        ):
            return ""
        if owner is not None and parameter.name in ("other", "others"):
            return owner.__name__
        is_container = owner is not None and issubclass(owner, Set | Mapping | Sequence)
        if is_container and parameter.name in ("item", "key", "value", "val", "element"):
            return "int"
        return _HINT_BY_NAME.get(parameter.name, "")

    def _quoted(self) -> list[str]:
        """Return the texts that the docstring quotes or the code holds."""
        quoted = re.findall(r"""(?<!\w)(?:'([^'\n]{1,40})'|"([^"\n]{1,40})")""", self.subject.doc)
        own = [one for one in constants_of(self.subject.thing) if type(one) is str]
        return list(dict.fromkeys([*map("".join, quoted), *own]))[:20]

    def hint(self, parameter: inspect.Parameter) -> str:
        """Return a parameter's type as text, from its annotation, a stub or the docstring."""
        hints = self.subject.hints
        if parameter.name not in hints:
            path = self.subject.name.removeprefix(f"{self._module.__name__}.")
            declared = declared_hint(parameter, self._module, path)
            hints[parameter.name] = declared or documented_hint(parameter.name, self.subject.doc)
        return hints[parameter.name]

    @property
    def _module(self) -> Any:
        return sys.modules.get(getattr(self.subject.thing, "__module__", ""), self.package.top)

    def _read(self, hint: str, depth: int) -> list[Any]:
        """Return recipes for a hint. It is read and not evaluated, so it needs no imports."""
        try:
            return self._of(ast.parse(hint.strip(), mode="eval").body, depth)
        except SyntaxError:
            return []

    def _of(self, node: ast.expr, depth: int) -> list[Any]:
        if depth > 6:
            return []
        if isinstance(node, ast.Constant):
            return self._read(node.value, depth + 1) if isinstance(node.value, str) else [None]
        if isinstance(node, ast.BinOp):
            return _mixed(self._of(side, depth) for side in (node.left, node.right))
        parts: list[ast.expr] = []
        if isinstance(node, ast.Subscript):
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            node = node.value
        name = getattr(node, "id", None) or getattr(node, "attr", "")
        if name == "Literal":
            return [part.value for part in parts if isinstance(part, ast.Constant)]
        inner = [self._of(part, depth + 1) for part in parts]
        if name in ("Union", "Optional"):
            return _mixed([*inner, *[[None]] * (name == "Optional")])
        if name in ("Annotated", "Final") and inner:
            return inner[0]
        is_open = any(getattr(part, "value", None) is ... for part in parts)
        return (
            (self.pool.objects(name) if name not in _BY_NAME else [])
            or _containers(name.lower(), inner, is_open)
            or list(_BY_NAME.get(name.lower(), ()))
            or self._defined(name, depth + 1)
        )

    def _defined(self, name: str, depth: int) -> list[Any]:
        """Return recipes for an enum, an alias or a type variable of the subject's module."""
        value = getattr(self._module, name, None)
        if found := members(value):
            return found
        if (node := assigned_to(name, self._module)) is not None:
            if not isinstance(node, ast.Call):
                return self._of(node, depth)
            bounds = [*node.args[1:], *(one.value for one in node.keywords if one.arg == "bound")]
            return _mixed(self._of(one, depth) for one in bounds) if bounds else _INTEGERS
        if typing.get_origin(value) is not None:
            return self._read(hint_as_text(value), depth)
        is_variable = isinstance(value, typing.TypeVar) or re.fullmatch(
            r"_?[A-Z]{1,2}\d?(_\w+)?", name
        )
        return _INTEGERS if is_variable else []


def members(kind: Any) -> list[Any]:
    """Return recipes for the members of an enum, and none for anything else."""
    try:
        return list(map(recipe_of, kind)) if isinstance(kind, enum.EnumMeta) else []
    except ValueError:
        return []


def _containers(name: str, inner: list[list[Any]], is_open: bool) -> list[Any]:
    if inner and not inner[0] and "array" not in name:  # its items cannot be made
        return []
    items = (inner[0] if inner and "array" not in name else []) or (
        _FLOATS if "array" in name else _INTEGERS
    )
    if inner and inner[0] in (_INTEGERS, _FLOATS):  # data, unlike a count, may be negative
        items = [*items[:4], -items[2], -items[0], *items[4:]]
    lists = [[items[at % len(items)] for at in places] for places in ((0, 1, 2), (4, 0, 5, 3))]
    if name == "tuple" and inner and not is_open:
        options = [part or _INTEGERS for part in inner]
        return [tuple(one[(at + n) % len(one)] for n, one in enumerate(options)) for at in range(5)]
    if name in _ITEMS:
        return lists
    if name in _WRAPPED:
        return [Call(_WRAPPED[name], {0: one}) for one in lists]
    with contextlib.suppress(TypeError):  # the items cannot be hashed
        if name in ("tuple", "set", "frozenset", "abstractset"):
            return [{"tuple": tuple, "frozenset": frozenset}.get(name, set)(one) for one in lists]
        if name in ("dict", "mapping", "mutablemapping", "dictionary"):
            keys = (inner[0] if inner else []) or ["a", "b", "c"]
            values = (inner[-1] if inner else []) or _INTEGERS
            found = [dict(zip(one, itertools.cycle(values))) for one in (keys[:2], keys[2:5])]
            return found + _DOCUMENTS if values == _INTEGERS and not inner else found
    return []


def _mixed(options: Iterable[list[Any]]) -> list[Any]:
    """Return the items of several lists in turns."""
    turns = itertools.zip_longest(*options, fillvalue=...)
    return [one for turn in turns for one in turn if one is not ...]


def read_sources(package: Package) -> None:
    """Parse the modules that hold many subjects once, so that no fork needs to."""
    counts = Counter(getattr(one.thing, "__module__", "") for one in package.subjects.values())
    for name, count in counts.most_common(20):
        for suffix in (".py", ".pyi") if count > 3 and name in sys.modules else ():
            assignments(sys.modules[name], suffix)

"""What the objects of nearly every class owe: faithful copies, and protocols that agree."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Iterator, Mapping, Set
from typing import Any

from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.function_laws import are_named_inverses
from morph._discovery.scanning.running import MOST_ITEMS
from morph._discovery.scanning.subjects import Package, Subject
from morph._discovery.scanning.terms import Code
from morph._values.kinds import compares_by_identity

_PAIR = "a = <call>\nb = <other>\n"
_SLICES = ("1:", ":-1", "::-1", "::2", "-2:", ":0", "2:1", "1:100", "-100:2", "-1:0:-2")
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}


class ObjectLaws:
    """Chooses the laws for the objects of one class."""

    def __init__(self, subject: Subject, package: Package) -> None:
        self._subject, self._package, self._kind = subject, package, subject.thing
        self._laws: dict[tuple[Any, ...], list[Law]] = {}

    def of(self, value: Any) -> list[Law]:
        has_items = self._has("__len__") and self._has("__iter__") and not self._has("__next__")
        has_items = has_items and len(value) <= MOST_ITEMS
        key = has_items, *getattr(value, "__dict__", ())
        if key not in self._laws:
            observers = list(self._observers(value, has_items))
            laws = self._laws[key] = [*self._copies(observers), *self._texts(), *self._operators()]
            laws += self._basics()
            laws += self._containers() if has_items else ()
            if not compares_by_identity(value) and type(value == value) is bool:
                laws += self._comparisons()
        return self._laws[key]

    def _has(self, name: str) -> bool:
        return getattr(self._kind, name, None) is not None

    def _owner(self, *names: str) -> str | None:
        """Return the package's class that defines one of these members for this class."""
        bases = filter(self._package.defines, self._kind.__mro__)
        return next((one.__name__ for one in bases if vars(one).keys() & set(names)), None)

    def _observers(self, value: Any, has_items: bool) -> Iterator[str]:
        """Yield code that looks at an object, with `{}` for it."""
        yield from (f"{name}({{}})" for name in ("repr", "str") if self._owner(f"__{name}__"))
        if isinstance(value, BaseException):
            yield "str({})"
        if has_items:
            yield "dict({})" if isinstance(value, Mapping) else "sorted(map(repr, {}))"
        for name in dir(value):
            member = inspect.getattr_static(value, name, None)
            if name.startswith(("_", "pop")) or isinstance(
                member, classmethod | staticmethod | type
            ):
                continue
            if not callable(member):
                is_constant = name not in getattr(value, "__dict__", ()) and not hasattr(
                    member, "__get__"
                )
                if not is_constant and (name != "args" or not isinstance(value, BaseException)):
                    yield f"{{}}.{name}"
            elif (method := self._package.by_identity.get(id(member))) and _required(method) == 1:
                yield f"{{}}.{name}()"

    def _basics(self) -> Iterator[Law]:
        """Yield what Python expects to work on any object."""
        for name, code in (("repr", "repr({})"), ("str", "str({})"), ("eq", "{} == object()")):
            if owner := self._owner(f"__{name}__"):
                yield Law(
                    name,
                    f"`{code.format('x')}` fails by accident.",
                    f"expected = actual = None\n{code.format('<call>')}",
                    0.65,
                    must_return=True,
                    only_slips=True,
                    family=f"{name} in {owner}",
                )

    def _copies(self, observers: list[str]) -> Iterator[Law]:
        # Each way to copy has a line that may refuse, and code that must then give the copy.
        ways = {
            "copy": ("", "copy.copy(<call>)"),
            "deepcopy": ("", "copy.deepcopy(<call>)"),
            "pickle": ("data = pickle.dumps(<call>)\n", "pickle.loads(data)"),
        }
        if self._owner("copy"):
            ways["copy()"] = "", "<call>.copy()"
        hooks = "__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "copy"
        family = f"copy in {self._owner(*hooks) or self._owner('__init__', '__new__')}"
        for name, (before, twin) in ways.items():
            made = f"made by `{name}`"
            yield Law(
                name,
                f"A copy cannot be {made}: that fails by accident.",
                f"{before}expected = actual = None\n{twin}",
                0.6,
                must_return=True,
                only_slips=True,
                family="copy in exceptions" if issubclass(self._kind, BaseException) else family,
            )
            yield Law(
                name,
                f"A copy {made} is not equal to its original.",
                f"{before}expected = <call> == <call>\nactual = expected and {twin} == <call>",
                0.9,
                family=family,
            )
            for observer in observers:
                original, copied = observer.format("<call>"), observer.format(twin)
                yield Law(
                    name,
                    f"A copy {made} differs from its original in `{observer.format('x')}`.",
                    f"{before}expected = {original}\nactual = {copied}",
                    0.8,
                    family=family,
                )

    def _texts(self) -> Iterator[Law]:
        """Yield the round trips through text and other forms that the names suggest."""
        own, kind = self._subject.function, self._kind
        assert isinstance(own, Code)
        subjects = [one for one in self._package.subjects.values() if _required(one) == 1]
        methods = [one for one in subjects if one.owner and issubclass(kind, one.owner)]
        makers = [one for one in methods if not one.is_method]
        makers += [
            one for one in subjects if not one.owner and re.match("parse|loads", one.short_name)
        ]
        trips = [(own, "str({})")] if self._owner("__str__") else []
        for maker in makers[:20]:
            assert isinstance(maker.function, Code)
            if self._owner("__str__") and re.search("parse|load|str|text", maker.short_name):
                trips.append((maker.function, "str({})"))
            for writer in methods:
                name = re.sub("^as", "to", writer.short_name)
                if writer.is_method and are_named_inverses(name, maker.short_name):
                    trips.append((maker.function, f"{{}}.{writer.short_name}()"))
        has_equality = kind.__eq__ is not object.__eq__
        for reader, form in trips:
            written, title = form.format("<call>"), reader.text.rpartition(".")[2]
            back = f"{reader.text}({written})"
            law = functools.partial(Law, f"round_trip({title})", usual=0.7, setup=reader.setup)
            does = f"`{title}({form.format('x')})`"
            yield law(
                f"{does} does not give `x` back.",
                f"expected = {written}\nactual = {form.format(back)}",
                0.7,
                must_return=True,
            )
            if has_equality:
                yield law(
                    f"{does} is not equal to `x`.", f"expected = <call>\nactual = {back}", 0.65
                )
        if has_equality and self._owner("__repr__"):
            scope = f"dict({kind.__name__}={own.text})"
            yield Law(
                "round_trip(repr)",
                "`eval(repr(x))` usually gives `x` back, but here it gives another value.",
                f"expected = <call>\nactual = eval(repr(<call>), {scope})",
                0.6,
                usual=0.6,
                setup=own.setup,
            )

    def _comparisons(self) -> Iterator[Law]:
        family = f"equality in {self._owner('__eq__')}"
        if self._has("__hash__"):
            claim = "if a == b:\n    assert hash(a) == hash(b)"
            yield Law(
                "hash", "Equal objects have different hashes.", _PAIR + claim, 0.95, family=family
            )
        claims = [
            ("`a == b` and `b == a` disagree.", "(a == b) == (b == a)"),
            ("`==` and `!=` agree with each other.", "(a == b) != (a != b)"),
        ]
        if self._owner("__lt__", "__gt__", "__le__") and not issubclass(self._kind, Set):
            claims += [
                ("Each of two objects is less than the other.", "not (a < b and b < a)"),
                (
                    "Of two equal objects, one is less or greater.",
                    "not (a == b and (a < b or a > b))",
                ),
                ("`a < b` and `b > a` disagree.", "(a < b) == (b > a)"),
                ("`<=` disagrees with `<` and `==`.", "(a <= b) == (a < b or a == b)"),
                ("`>=` disagrees with `>` and `==`.", "(a >= b) == (a > b or a == b)"),
            ]
        for sentence, claim in claims:
            yield Law("order", sentence, f"{_PAIR}assert {claim}", 0.7, usual=0.5, family=family)

    def _containers(self) -> Iterator[Law]:
        def law(name: str, sentence: str, expected: str, actual: str, **more: Any) -> Law:
            template = f"x = <call>\nexpected = {expected}\nactual = {actual}"
            family = f"{name} in {self._owner(f'__{name}__', name, '__iter__')}"
            return Law(name, sentence, template, 0.85, usual=0.5, family=family, **more)

        yield law("len", "`len` disagrees with iteration.", "len(list(x))", "len(x)")
        missing = "[item for item in list(x) if item not in x]"
        yield law("contains", "`in` denies one of the object's own items.", "[]", missing)
        if self._has("__reversed__"):
            sentence = "`reversed` disagrees with iteration."
            yield law("reversed", sentence, "list(x)[::-1]", "list(reversed(x))")
        if self._has("keys") and self._has("items"):
            pairs = "list(zip(x.keys(), x.values()))"
            yield law(
                "values", "`keys` and `values` disagree with `items`.", "list(x.items())", pairs
            )
            looked_up = "{key: x[key] for key in list(x)}"
            yield law("getitem", "A lookup disagrees with `items`.", "dict(x.items())", looked_up)
        elif self._has("__getitem__"):
            sentence = "Indexing disagrees with iteration."
            for indices in ("len(x)", "-len(x), 0"):
                indexed = f"[x[index] for index in range({indices})]"
                yield law("getitem", sentence, "list(x)", indexed, must_return=True)
            for part in _SLICES:
                sentence = "A slice disagrees with iteration."
                yield law("getitem", sentence, f"list(x)[{part}]", f"list(x[{part}])")
            if self._has("index"):
                found = "[x[x.index(item)] for item in list(x)]"
                yield law(
                    "index", "`index` does not find an item.", "list(x)", found, must_return=True
                )

    def _operators(self) -> Iterator[Law]:
        for name, sign in _OPERATORS.items():
            if not (owner := self._owner(f"__{name}__")):
                continue
            law = functools.partial(Law, family=f"{sign} in {owner}")
            if name != "sub" and not self._has("__iter__"):  # or the order of items would count
                yield law(
                    f"commute({sign})",
                    f"`a {sign} b` is usually `b {sign} a`, but not here.",
                    f"{_PAIR}expected = a {sign} b\nactual = b {sign} a",
                    0.5,
                    usual=0.9,
                    is_conjecture=True,
                )
            yield law(
                f"in_place({sign}=)",
                f"`a {sign}= b` disagrees with `a {sign} b`.",
                f"expected = <call> {sign} <other>\nactual = <call>\nactual {sign}= <other>",
                0.75,
                usual=0.5,
            )
            yield law(
                f"unchanged({sign})",
                f"`a {sign} b` changes an operand.",
                f"{_PAIR}expected = [<call>, <other>]\na {sign} b\nactual = [a, b]",
                0.75,
            )
            if issubclass(self._kind, Set) and sign in "&|^-":
                yield law(
                    f"as_set({sign})",
                    f"`a {sign} b` disagrees with that of two plain sets.",
                    f"{_PAIR}expected = set(a) {sign} set(b)\nactual = set(a {sign} b)",
                    0.8,
                    usual=0.5,
                )
        if self._owner("__add__") and self._owner("__sub__"):
            yield Law(
                "undo(+)",
                "`(a + b) - b` is usually `a`, but not here.",
                f"{_PAIR}expected = <call>\nactual = (a + b) - b",
                0.5,
                usual=0.9,
                is_conjecture=True,
            )


def _required(subject: Subject) -> int:
    return sum(
        one.default is one.empty and one.kind is not one.VAR_POSITIONAL
        for one in subject.parameters.values()
    )

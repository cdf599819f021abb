"""What the objects of nearly every class owe: faithful copies, and protocols that agree."""

from __future__ import annotations

import datetime as dt
import functools
import inspect
import re
from collections.abc import Iterator, Mapping, Set
from typing import Any

from morph._code.recipes import Code
from morph._discovery.scanning.checks import Law
from morph._discovery.scanning.crashes import is_misspelt
from morph._discovery.scanning.inverses import are_named_inverses
from morph._discovery.scanning.members import Members
from morph._discovery.scanning.operator_laws import OperatorLaws
from morph._probe.observing import MOST_ITEMS
from morph._probe.subjects import Package, Subject
from morph._values.kinds import compares_by_identity

COPIES = ("deepcopy", "pickle", "copy")  # the names of the laws that use `__reduce__`
# Faults that a package mostly has in all its classes or in none, each of which is one finding.
HABITS = ("copy in exceptions", "eq in classes", "ne in classes")
_BACKWARDS = ("::-1", "-1:0:-2")
_SLICES = ("1:", ":-1", "::2", "-2:", ":0", "2:1", "1:100", "-100:2", *_BACKWARDS)


class ObjectLaws:
    """Chooses the laws for the objects of one class."""

    def __init__(self, subject: Subject, package: Package) -> None:
        self._subject, self._package, self._kind = subject, package, subject.thing
        members = Members(self._kind, package)
        self._has, self._owner = members.has, members.owner
        self._operators = OperatorLaws(members)
        self._laws: dict[tuple[Any, ...], list[Law]] = {}

    def of(self, value: Any) -> list[Law]:
        has_items = self._has("__len__") and self._has("__iter__") and not self._has("__next__")
        has_items = has_items and len(value) <= MOST_ITEMS
        has_slices = has_items and _is_sliced_by_position(value)
        key = has_items, has_slices, *getattr(value, "__dict__", ())
        if key not in self._laws:
            observers = list(self._observers(value, has_items))
            laws = self._laws[key] = [
                *self._copies(observers, has_equality=not compares_by_identity(value)),
                *self._texts(value),
                *self._operators.of_arithmetic(),
            ]
            laws += [*self._basics(), *self._misspelt_properties(value)]
            laws += self._containers(has_slices) if has_items else ()
            laws += self._operators.of_sets() if has_items and isinstance(value, Set) else ()
            if not compares_by_identity(value) and type(value == value) is bool:
                laws += self._operators.of_comparisons(has_items)
        return self._laws[key]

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
                if isinstance(value, BaseException):
                    is_own = name != "args"
                else:  # a foreign base class may show its storage, as `ndarray.base` does
                    is_own = name in getattr(value, "__dict__", ()) or bool(self._owner(name))
                if is_own and not is_constant:
                    yield f"{{}}.{name}"
            elif (method := self._package.by_identity.get(id(member))) and _required(method) == 1:
                yield f"{{}}.{name}()"

    def _basics(self) -> Iterator[Law]:
        """Yield what Python expects to work on any object."""
        for name, code in (("repr", "repr({})"), ("str", "str({})"), ("eq", "{} == object()")):
            # If an object cannot even be compared with its like, the other class is not the cause.
            known = "bool(<call> == <call>)" if name == "eq" else "None"
            if owner := self._owner(f"__{name}__"):
                yield Law(
                    name,
                    f"`{code.format('x')}` fails by accident.",
                    f"expected = actual = {known}\n{code.format('<call>')}",
                    0.65,
                    must_return=True,
                    only_slips=True,
                    family=f"{name} in {'classes' if name == 'eq' else owner}",
                )

    def _misspelt_properties(self, value: Any) -> Iterator[Law]:
        for name in filter(self._owner, dir(self._kind)):
            if name.startswith("_") or not isinstance(getattr(self._kind, name, None), property):
                continue
            try:
                getattr(value, name)
            except Exception as error:
                if is_misspelt(error, self._package.home):
                    yield Law(
                        f"property({name})",
                        f"`x.{name}` uses a name that does not exist.",
                        f"expected = actual = None\n<call>.{name}",
                        0.85,
                        must_return=True,
                        only_slips=True,
                        family=f"{name} in {self._owner(name)}",
                    )

    def _copies(self, observers: list[str], has_equality: bool) -> Iterator[Law]:
        # Each way to copy has a line that may refuse, and code that must then give the copy.
        ways = {
            "deepcopy": ("", "copy.deepcopy(<call>)"),
            "pickle": ("data = pickle.dumps(<call>)\n", "pickle.loads(data)"),
        }
        if self._owner("__copy__"):  # or else it works as a deep copy does, but shares its parts
            ways["copy"] = "", "copy.copy(<call>)"
        method = self._package.by_identity.get(id(getattr(self._kind, "copy", None)))
        if self._owner("copy") and (method is None or _required(method) <= 1):
            ways["copy()"] = "", "<call>.copy()"
        hooks = "__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "copy"
        family = f"copy in {self._owner(*hooks) or self._owner('__init__', '__new__')}"
        if issubclass(self._kind, BaseException):  # a package writes all of them in one style
            family = "copy in exceptions"
            ways = {"pickle": ways["pickle"]}  # which is how one leaves a worker process
        for name, (before, twin) in ways.items():
            made = f"made by `{name}`"
            yield Law(
                name,
                f"A copy cannot be {made}: that fails by accident.",
                f"{before}expected = actual = None\n{twin}",
                0.7,
                must_return=True,
                only_slips=True,
                family=family,
            )
            if has_equality:  # or a call that is cached would seem to give equal objects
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

    def _texts(self, value: Any) -> Iterator[Law]:
        """Yield the round trips through text and other forms that the names suggest."""
        own, kind = self._subject.function, self._kind
        assert isinstance(own, Code)
        subjects = [
            subject for subject in self._package.subjects.values() if _required(subject) == 1
        ]
        methods = [
            subject for subject in subjects if subject.owner and issubclass(kind, subject.owner)
        ]
        makers = [subject for subject in methods if not subject.is_method]
        makers += [
            subject
            for subject in subjects
            if not subject.owner and re.match("parse|loads", subject.short_name)
        ]
        trips = [(own, "str({})")] if self._owner("__str__") else []
        for maker in makers[:20]:
            assert isinstance(maker.function, Code)
            if self._owner("__str__") and re.search("parse|load|str|text", maker.short_name):
                trips.append((maker.function, "str({})"))
            for method in methods:
                name = re.sub("^as", "to", method.short_name)
                if method.is_method and are_named_inverses(name, maker.short_name):
                    trips.append((maker.function, f"{{}}.{method.short_name}()"))
        has_equality = kind.__eq__ is not object.__eq__
        for reader, form in trips:
            written, title = form.format("<call>"), reader.text.rpartition(".")[2]
            back = f"{reader.text}({written})"
            writer = self._owner("__str__" if form == "str({})" else form[3:-2])
            law = functools.partial(
                Law,
                f"round_trip({title})",
                usual=0.7,
                setup=reader.setup,
                family=f"round trip of {form} in {writer}",
            )
            does = f"`{title}({form.format('x')})`"
            yield law(
                f"{does} does not give `x` back.",
                f"expected = {written}\nactual = {form.format(back)}",
                0.7,
                must_return=True,
            )
            if has_equality and not _has_fixed_precision(form, value):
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

    def _containers(self, has_slices: bool) -> Iterator[Law]:
        def law(
            name: str, sentence: str, expected: str, actual: str, usual: float = 0.3, **more: Any
        ) -> Law:
            template = f"x = <call>\nexpected = {expected}\nactual = {actual}"
            family = f"{name} in {self._owner(f'__{name}__', name, '__iter__')}"
            return Law(name, sentence, template, 0.85, usual=usual, family=family, **more)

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
            # A slice of a set is a set, which may keep its own order.
            parts = [part for part in _SLICES if part not in _BACKWARDS or not self._has("union")]
            for part in parts if has_slices else ():
                sentence = "A slice disagrees with iteration."
                yield law("getitem", sentence, f"list(x)[{part}]", f"list(x[{part}])", usual=0)
            if self._has("index"):
                found = "[x[x.index(item)] for item in list(x)]"
                yield law(
                    "index", "`index` does not find an item.", "list(x)", found, must_return=True
                )


def _has_fixed_precision(form: str, value: Any) -> bool:
    """Return whether an object is written as a number or a time, which cannot hold all of it."""
    try:
        written = eval(form.format("x"), {"x": value})
    except Exception:
        return False
    return isinstance(written, float | dt.date | dt.time | dt.timedelta)


def _is_sliced_by_position(value: Any) -> bool:
    """Return whether an object shows, on two plain slices, that it means them as a list does."""
    try:
        items = list(value)
        return len(items) > 2 and [list(value[1:]), list(value[:-1])] == [items[1:], items[:-1]]
    except Exception:
        return False


def _required(subject: Subject) -> int:
    return sum(
        parameter.default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL
        for parameter in subject.parameters.values()
    )

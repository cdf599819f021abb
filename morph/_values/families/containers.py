"""Built-in containers and their subclasses, and records: dataclasses, attrs and pydantic."""

from __future__ import annotations

import array
import contextlib
import copy
import dataclasses
import functools
from collections import Counter, OrderedDict, UserList, defaultdict, deque
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from morph._values.family import Family, Field
from morph._values.kinds import declared_fields, is_a, state

_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}"}


class _Container(Family):
    _step = "[{}]"

    def shape(self, value: Any) -> tuple[int, ...]:
        return (len(value),)

    def _by_label(self, value: Any) -> dict[Any, Any]:
        return dict(enumerate(self._items(value)))

    def _from_labels(self, like: Any, parts: dict[Any, Any]) -> Any:
        return self._from_items(like, list(parts.values()))

    def parts(self, value: Any) -> dict[Any, Any] | None:
        return self._by_label(value) | fields_of(value)

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        items = {label: part for label, part in changes.items() if type(label) is not Field}
        twin = self._from_labels(value, self._by_label(value) | items)
        for label in changes.keys() - items.keys() if type(twin) is type(value) else ():
            vars(twin)[label.name] = changes[label]
        return twin


def fields_of(container: Any) -> dict[Field, Any]:
    """Return the public attributes that a subclass of a container adds to its items."""
    own = getattr(container, "__dict__", None)
    if not own or own is container or not isinstance(container, list | tuple | dict | set | deque):
        return {}
    return {Field(name): part for name, part in own.items() if not name.startswith("_")}


class Text(_Container):
    def parts(self, value: Any) -> None:
        return None

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        if isinstance(like, str):
            return "".join(items)
        return bytearray(items) if isinstance(like, bytearray) else bytes(items)


class Sequences(_Container):
    def _by_label(self, value: Any) -> dict[Any, Any]:
        names = getattr(value, "_fields", None)
        return dict(zip(names, value, strict=True)) if names else dict(enumerate(value))

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        kind: Any = type(like)
        if kind in (list, range):
            return items
        if isinstance(like, array.array):
            has_floats = like.typecode not in "fd" and float in map(type, items)
            return array.array("d" if has_floats else like.typecode, items)
        if kind is deque and len(items) > (like.maxlen or 0):
            return deque(items)
        if not isinstance(like, tuple):
            twin = copy.copy(like)
            twin.clear()
            twin.extend(items)
            return twin
        # Named fields have no place for more or fewer items, and a struct has no constructor.
        if hasattr(like, "n_fields") or len(getattr(like, "_fields", items)) != len(items):
            return tuple(items)
        twin = tuple.__new__(kind, items)
        getattr(twin, "__dict__", {}).update(getattr(like, "__dict__", {}))
        return twin

    def _details(self, value: Any) -> Any:
        return getattr(value, "maxlen", getattr(value, "typecode", None))

    def _code(self, value: Any, writer: Any) -> str | None:
        kind = type(value)
        if kind in _BRACKETS:
            comma = "," if kind is tuple and len(value) == 1 else ""
            return _BRACKETS[kind].format(", ".join(map(writer.write, value)) + comma)
        if kind is range:
            return repr(value)
        if hasattr(value, "_asdict"):
            return str(writer.call(kind, **value._asdict()))
        if isinstance(value, array.array):
            return str(writer.call(kind, value.typecode, list(value)))
        bound = {"maxlen": value.maxlen} if getattr(value, "maxlen", None) is not None else {}
        return str(writer.call(kind, list(value), **bound))


class Sets(_Container):
    def _items(self, value: Any) -> list[Any]:
        return sorted(value, key=repr)  # a copy of a set may iterate in another order

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        try:
            return type(like)(items)
        except TypeError:  # a view of a dict's keys, say
            return set(items)

    def _code(self, value: Any, writer: Any) -> str | None:
        inner = "{" + ", ".join(map(writer.write, self._items(value))) + "}" if value else ""
        return inner if inner and type(value) is set else f"{writer.name(type(value))}({inner})"


class Mappings(_Container):
    _is_ordered = False

    def _by_label(self, value: Any) -> dict[Any, Any]:
        return dict(value.items())

    def _from_labels(self, like: Any, parts: dict[Any, Any]) -> Any:
        return self._from_items(like, list(parts.items()))

    def _items(self, value: Any) -> list[Any]:
        return list(value.items())

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        kind: Any = type(like)
        try:
            if not isinstance(like, dict):
                return kind(dict(items))
            twin = copy.copy(like)  # keeps a default factory, say
            twin.clear()
            for key, item in items:
                twin[key] = item
            return twin
        except (TypeError, ValueError, AttributeError):  # a view, or built in its own way
            return dict(items)

    def _details(self, value: Any) -> Any:
        return value.default_factory if isinstance(value, defaultdict) else None

    def _code(self, value: Any, writer: Any) -> str | None:
        pairs = (f"{writer.write(key)}: {writer.write(item)}" for key, item in value.items())
        inner = "{" + ", ".join(pairs) + "}"
        if type(value) is dict:
            return inner
        factory = f"{writer.write(value.default_factory)}, " if type(value) is defaultdict else ""
        return f"{writer.name(type(value))}({factory}{inner})"


class Views(Family):
    """The views of a networkx graph's degrees, and of its edges with data. They have no `==`."""

    def parts(self, value: Any) -> dict[Any, Any]:
        return {"items": viewed(value)}

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        return changes["items"]

    def shape(self, value: Any) -> tuple[int, ...]:
        return (len(value),)

    def _from_items(self, like: Any, items: list[Any]) -> Any:
        return items


def viewed(value: Any) -> Any:
    """Return a view of degrees as a dict, and one of edges as a list. Other values stay."""
    if is_a(value, "networkx.classes.reportviews", "DiDegreeView"):
        return dict(value)
    return list(value) if is_a(value, "networkx.classes.reportviews", "OutEdgeDataView") else value


class Records(Family):
    def parts(self, value: Any) -> dict[Any, Any]:
        if isinstance(value, SimpleNamespace):
            return state(value)
        return {name: getattr(value, name, None) for name in declared_fields(value) or ()}

    def labels(self, value: Any) -> dict[str, Any]:
        if isinstance(value, BaseException):
            return {"args": value.args}
        return dict(getattr(value, "__pydantic_private__", None) or {})

    def replace(self, value: Any, changes: Mapping[Any, Any]) -> Any:
        twin = copy.copy(value)
        _forget_cached(twin)
        extra = getattr(twin, "__pydantic_extra__", None) or {}
        for name, part in changes.items():
            if name in extra:
                extra[name] = part
            else:
                object.__setattr__(twin, name, part)
        return twin

    def _code(self, value: Any, writer: Any) -> str | None:
        kind = type(value)
        if dataclasses.is_dataclass(kind):
            names = {field.name: field.name for field in dataclasses.fields(kind) if field.init}
        elif hasattr(kind, "__attrs_attrs__"):
            given = [field for field in kind.__attrs_attrs__ if field.init]
            names = {f.name: f.alias for f in given if getattr(value, f.name) is not f.default}
        elif is_a(value, "pydantic", "BaseModel"):
            aliases = {name: field.alias for name, field in kind.model_fields.items()}
            given = [name for name in self.parts(value) if name in value.model_fields_set]
            unset = [n for n, field in kind.model_fields.items() if field.default_factory]
            names = {name: aliases.get(name) or name for name in [*given, *unset]}
        else:
            names = {name: name for name in self.parts(value)}
        return str(writer.call(kind, **{key: getattr(value, name) for name, key in names.items()}))


def _forget_cached(record: Any) -> None:
    """Drop what the cached properties of a record worked out from its fields."""
    kind = type(record)
    for name in list(getattr(record, "__dict__", ())):
        if isinstance(getattr(kind, name, None), functools.cached_property):
            del vars(record)[name]
    if hasattr(kind, "__attrs_attrs__"):  # it keeps them in slots that are no fields
        fields = {field.name for field in kind.__attrs_attrs__}
        for name in set(getattr(kind, "__slots__", ())) - fields - {"__weakref__", "__dict__"}:
            with contextlib.suppress(AttributeError):
                object.__delattr__(record, name)


SEQUENCES = (list, tuple, deque, UserList, array.array)
# Their `==` says no more than a walk over their items does.
PLAIN_EQUALITY = (*SEQUENCES, dict, set, frozenset, Counter, OrderedDict, Mapping)

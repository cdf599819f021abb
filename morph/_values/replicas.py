"""Look inside an object, past its own `==`, `__deepcopy__` and `__reduce__`.

Those may be the faulty code, so a test of them cannot rest on them.
"""

from __future__ import annotations

import functools
import types
import weakref
from collections import OrderedDict, defaultdict, deque
from enum import Enum
from typing import Any

from morph._values.comparison import HOLDS, Comparison
from morph._values.copying import clone
from morph._values.describe import describe
from morph._values.kinds import ATOMS, compares_by_identity
from morph._values.walk import are_equal

_SHARED = (type, Enum, types.FunctionType, types.ModuleType)
_BOUND = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)
_MAPPINGS = (dict, OrderedDict, defaultdict)
_CONTAINERS = (*_MAPPINGS, list, deque, set, tuple, frozenset)


@functools.lru_cache(maxsize=512)
def _slots(kind: type) -> dict[str, Any]:
    return {
        name: member
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, types.MemberDescriptorType)
    }


def attributes(value: Any) -> dict[str, Any]:
    """All that an object stores by name, read without running code of its own."""
    kind: type = type(value)
    found = dict(object.__getattribute__(value, "__dict__")) if kind.__dictoffset__ else {}
    for name, slot in _slots(kind).items():
        try:
            found[name] = slot.__get__(value)
        except AttributeError:
            continue
    return found


def _native_base(kind: type) -> Any:
    """The built-in or extension type that lays out the instances of a class."""
    return next(
        base
        for base in kind.__mro__
        if base in _CONTAINERS or isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
    )


def is_bound(value: object) -> bool:
    """Return whether a value is a method that is bound to an object."""
    return isinstance(value, _BOUND) and not isinstance(value.__self__, types.ModuleType | None)


def replica(original: Any) -> Any:
    """Return an independent object in the same state, made without running its own code."""
    twins: dict[int, Any] = {}
    unfilled: list[tuple[Any, Any]] = []  # not recursive, as a linked list may be long
    hashed: list[tuple[Any, Any, list[Any]]] = []

    def twin_of(value: Any) -> Any:
        if type(value) in ATOMS or isinstance(value, _SHARED):
            return value
        if id(value) not in twins:
            twins[id(value)] = blank(value)
        return twins[id(value)]

    def blank(value: Any) -> Any:
        kind, base = type(value), _native_base(type(value))
        if is_bound(value):
            owner = twin_of(value.__self__)
            if isinstance(value, types.MethodType):
                return types.MethodType(value.__func__, owner)
            return getattr(owner, value.__name__)
        if kind is weakref.ref and value() is not None:
            return weakref.ref(twin_of(value()))
        if base in (tuple, frozenset):
            twin = base.__new__(kind, [twin_of(item) for item in base.__iter__(value)])
        elif base is object and not attributes(value) and value is not original:
            return value  # a sentinel
        elif base is object or base in _CONTAINERS:
            twin = base.__new__(kind)
        else:  # its state is out of reach, and if it hashes by value that cannot change
            is_value = kind.__hash__ is not None and not compares_by_identity(value)
            return value if is_value else clone(value)
        unfilled.append((value, twin))
        return twin

    result = twin_of(original)
    while unfilled:
        value, twin = unfilled.pop()
        kind: Any = type(value)
        base = _native_base(kind)
        for name, item in attributes(value).items():
            if name in _slots(kind):
                _slots(kind)[name].__set__(twin, twin_of(item))
            else:
                object.__getattribute__(twin, "__dict__")[name] = twin_of(item)
        if base in _MAPPINGS:
            hashed.append((base, twin, [(twin_of(k), twin_of(v)) for k, v in base.items(value)]))
            if base is defaultdict:
                twin.default_factory = twin_of(value.default_factory)
        elif base is set:
            hashed.append((base, twin, [twin_of(item) for item in base.__iter__(value)]))
        elif base in (list, deque):
            bound = [value.maxlen] if base is deque else []
            base.__init__(twin, [twin_of(item) for item in base.__iter__(value)], *bound)
    for base, twin, items in reversed(hashed):  # a key can be hashed only once it is filled
        for item in items:
            if base is set:
                base.add(twin, item)
            else:
                base.__setitem__(twin, *item)
    return result


def same_state(first: Any, second: Any) -> Comparison:
    """Whether two objects store the same, down to private attributes and the order of keys."""
    pending = [(first, second, "")]
    seen: dict[tuple[int, int], Any] = {}
    while pending:
        first, second, path = pair = pending.pop()
        if first is second or (id(first), id(second)) in seen:
            continue
        seen[id(first), id(second)] = pair  # keeps both ids in use
        inside = _pairs_inside(first, second)
        if inside is None:
            where = f"at {path}: " if path else ""
            return Comparison(False, f"{where}{describe(first, 120)} vs {describe(second, 120)}")
        pending += [(left, right, path[-200:] + step) for left, right, step in reversed(inside)]
    return HOLDS


def _pairs_inside(first: Any, second: Any) -> list[tuple[Any, Any, str]] | None:
    """The parts that are still to be compared, or `None` if the two already differ."""
    if type(first) is not type(second):
        return None
    if isinstance(first, _SHARED):
        code = getattr(first, "__code__", None)
        return [] if code is not None and code is second.__code__ else None
    if is_bound(first):
        if first.__name__ != second.__name__:
            return None
        return [(first.__self__, second.__self__, "")]
    if isinstance(first, weakref.ref):
        return [(first(), second(), "()")]
    base, mine, theirs = _native_base(type(first)), attributes(first), attributes(second)
    if mine.keys() != theirs.keys():
        return None
    pairs = [(item, theirs[name], f".{name}") for name, item in mine.items()]
    if base in (*_MAPPINGS, list, deque, tuple):
        read = base.items if base in _MAPPINGS else base.__iter__
        left, right = list(read(first)), list(read(second))
        if len(left) != len(right):
            return None
        if base is deque:
            pairs.append((first.maxlen, second.maxlen, ".maxlen"))
        return pairs + [(item, right[at], f"[{at}]") for at, item in enumerate(left)]
    if base is object:
        return pairs
    try:
        return pairs if are_equal(first, second) else None
    except TypeError:  # a lock or the like, which shows no more than its repr
        return pairs if describe(first) == describe(second) else None

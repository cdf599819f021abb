"""Read a value as its users can see it, into JSON that another process can compare.

Types are kept apart, so a tuple is no list and `True` is no `1`. An object is read by its public
attributes, properties and protocols, and never by `==`. Each part stands under the code that
reaches it, so a difference between two observations can be written as an assertion.
"""

from __future__ import annotations

import dis
import enum
import functools
import importlib
import itertools
import re
import sys
import traceback
import types
from collections.abc import Callable, Iterator, Mapping, Reversible, Sequence, Set, Sized
from types import BuiltinFunctionType, CoroutineType, FunctionType, MethodType, ModuleType
from typing import Any, TypedDict

from morph._code.recipes import RecipeWriter, container_code, is_literal, public_name

# Stands for the whole value in the code that reaches a part. No repr holds this character.
HOLE = "\0"
# Stands in a text for a stretch that is no behaviour, such as an address.
WILDCARD = "\ufffe"
MOST_ITEMS = 120  # an iterator is read so far
ITEMS = f"list({HOLE})"
FIRST_ITEMS = f"list(itertools.islice({HOLE}, {MOST_ITEMS}))"

_MOST_PARTS = 4000
_MOST_NESTED_OBJECTS = 2
_MOST_DEPTH = 40
_LONGEST_CODE = 300
_FUNCTIONS = (FunctionType, MethodType, BuiltinFunctionType, functools.partial)
_PLACES_IN_CODE = (traceback.FrameSummary, types.FrameType, types.TracebackType, types.CodeType)
_SPECIAL_PROPERTIES = ("__name__", "__signature__", "__wrapped__")  # as a callable object has
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,}")
_PRIVATE_CLASS = re.compile(r"\b_[A-Z]\w*(?=[(\[ ])")


class Observation(TypedDict, total=False):
    """What was seen of one value, or of the exception that came in its place."""

    type: str  # the name of its class, or "" if that is private
    code: str  # a literal that rebuilds it, if it is plain data
    text: str  # in place of `code`, for a `str`
    parts: dict[str, Observation]
    is_object: bool  # its parts are attributes and protocols, and not items
    is_cut: bool  # it is too large, so some of it was not read
    raised: Raised
    # Only `masked` sets these, for what differs from one run to the next.
    varies: bool
    shuffled: list[str]  # the items of a sequence whose order varies
    length: int  # of a text that varies, if its length does not


class Raised(TypedDict):
    """An exception, as far as it can be compared."""

    classes: list[str]  # the public names of its class and of its bases
    code: str  # for the first of these classes
    setup: list[str]
    message: str
    is_meant: bool  # it came from a `raise` or an `assert`
    is_own: bool  # it came from the code of the observed packages


def origin_of(error: BaseException) -> tuple[str, int, bool]:
    """Return the file and line that raised an exception, and whether by `raise` or `assert`."""
    if (trace := error.__traceback__) is None:
        return "", 0, True
    while trace.tb_next is not None:
        trace = trace.tb_next
    code = trace.tb_frame.f_code
    is_meant = dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    return code.co_filename, trace.tb_lineno, is_meant


class Observer:
    """Reads the values of one call.

    The properties of classes in the `packages` are read, and those of other classes are not.
    `incidental` are texts that are no behaviour, such as the folder that the package lies in.
    """

    def __init__(self, packages: Sequence[str] = (), incidental: Sequence[str] = ()) -> None:
        self._packages, self._incidental = tuple(packages), incidental
        self._parts_left = _MOST_PARTS
        self._open: list[int] = []  # the ids of the values that are being read
        self._open_classes: list[type] = []  # of the objects whose attributes are being read
        self._tracer: Callable[..., Any] | None = None

    def observe(self, value: object) -> Observation:
        """Observe a value. This uses up the iterators in it."""
        # A tracer would make this several times slower, and needs only the value's own code.
        self._tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return self._value(value)
        finally:
            sys.settrace(self._tracer)

    def _outcome(self, get: Callable[[], object]) -> Observation:
        """Observe what a function returns, or what it raises."""
        try:
            sys.settrace(self._tracer)
            try:
                value = get()
            finally:
                sys.settrace(None)
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            return self.exception(error)
        return self._value(value)

    def exception(self, error: BaseException) -> Observation:
        """Observe an exception that was raised."""
        classes = [kind for kind in type(error).__mro__ if not kind.__name__.startswith("_")]
        code = next(filter(None, map(public_name, classes)))
        try:
            message = self._without_incidentals(str(error)[:200])
        except Exception:
            message = ""
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        module = str(frames[-1].f_globals.get("__name__")) if frames else ""
        raised = Raised(
            classes=[kind.__name__ for kind in classes],
            code=code.text,
            setup=list(code.setup),
            message=message,
            is_meant=origin_of(error)[2],
            is_own=module.partition(".")[0] in self._packages,
        )
        return {"type": classes[0].__name__, "raised": raised}

    def _value(self, value: Any) -> Observation:
        kind = type(value)
        self._parts_left -= 1
        if kind is str:
            return {"type": "str", "text": self._without_incidentals(value)}
        if kind is int:  # Python refuses to print very many decimal digits
            return {"type": "int", "code": hex(value) if value.bit_length() > 4000 else repr(value)}
        if is_literal(value):
            return {"type": kind.__name__, "code": RecipeWriter().write(value)}
        if id(value) in self._open:
            return {"type": _type_name(value)}
        if self._parts_left < 0 or len(self._open) > _MOST_DEPTH:
            return {"type": _type_name(value), "is_cut": True}
        self._open.append(id(value))
        try:
            if kind in (list, tuple):
                return self._sequence(value)
            if kind is dict and all(map(_is_plain_key, value)):
                return self._dictionary(value)
            if kind in (set, frozenset) and all(map(_is_plain_key, value)):
                return {"type": kind.__name__, "code": RecipeWriter().write(value)}
            return self._object(value)
        finally:
            self._open.pop()

    def _without_incidentals(self, text: str) -> str:
        for incidental in self._incidental:
            text = text.replace(incidental, WILDCARD)
        return _ADDRESS.sub(WILDCARD, text) if " at 0x" in text else text

    def _sequence(self, items: Sequence[object]) -> Observation:
        parts = {f"{HOLE}[{at}]": self._value(item) for at, item in enumerate(items[:_MOST_PARTS])}
        seen: Observation = {"type": type(items).__name__, "parts": parts}
        if len(items) > _MOST_PARTS:
            parts[f"len({HOLE})"] = self._value(len(items))
            seen["is_cut"] = True
        elif (codes := _short_codes(parts)) is not None:
            seen["code"] = container_code(type(items), codes)
        return seen

    def _dictionary(self, mapping: dict[object, object]) -> Observation:
        keys = list(map(RecipeWriter().write, mapping))
        values = list(mapping.values())
        parts = {
            f"{HOLE}[{key}]": self._value(item) for key, item in zip(keys, values, strict=True)
        }
        seen: Observation = {"type": "dict", "parts": parts}
        if (codes := _short_codes(parts)) is not None and len(codes) == len(keys):
            pairs = [f"{key}: {code}" for key, code in zip(keys, codes, strict=True)]
            seen["code"] = container_code(dict, pairs)
        return seen

    def _object(self, value: Any) -> Observation:
        parts = {code: self._outcome(get) for code, get in _readings(value)}
        # Attributes that lead on and on, such as `parent`, are followed one step.
        is_deep = (
            len(self._open_classes) >= _MOST_NESTED_OBJECTS or type(value) in self._open_classes
        )
        is_opaque = _is_opaque(value)
        if not is_deep and not is_opaque:
            self._open_classes.append(type(value))
            for name in _attribute_names(value, self._packages):
                parts[f"{HOLE}.{name}"] = self._outcome(functools.partial(getattr, value, name))
            self._open_classes.pop()
        if not is_opaque and not is_hashed(value):  # whose order is no behaviour
            parts |= {code: self._outcome(get) for code, get in _texts(value)}
        for code in (f"repr({HOLE})", f"str({HOLE})"):
            if "text" in parts.get(code, ()):
                parts[code]["text"] = _PRIVATE_CLASS.sub(WILDCARD, parts[code]["text"])
        return {"type": _type_name(value), "parts": parts, "is_object": True}


Reading = tuple[str, Callable[[], object]]  # a way to look at an object, as code and as a function


def _is_opaque(value: object) -> bool:
    """Return whether a value's attributes and text belong to Python, and not to its meaning."""
    kinds = (*_FUNCTIONS, *_PLACES_IN_CODE, type, ModuleType, enum.Enum, Iterator, CoroutineType)
    return isinstance(value, kinds)


def _readings(value: Any) -> Iterator[Reading]:
    """Yield the ways to read an object, other than by its attributes and its text."""
    if not _is_opaque(value):
        yield from _contents(value)
    elif isinstance(value, type) and not value.__name__.startswith("_"):
        yield f"{HOLE}.__name__", lambda: value.__name__
    elif isinstance(value, enum.Enum):
        yield f"{HOLE}.name", lambda: value.name
        yield f"{HOLE}.value", lambda: value.value
    elif isinstance(value, CoroutineType):
        yield f"asyncio.run({HOLE})", lambda: importlib.import_module("asyncio").run(value)
    elif isinstance(value, Iterator):
        yield FIRST_ITEMS, lambda: list(itertools.islice(value, MOST_ITEMS))


def _texts(value: object) -> Iterator[Reading]:
    if _overrides(value, "__str__"):
        yield f"str({HOLE})", lambda: str.__str__(str(value))
    if _overrides(value, "__repr__"):
        yield f"repr({HOLE})", lambda: str.__str__(repr(value))


def code_of(seen: Observation) -> str | None:
    """Return a literal for what was observed, or `None` if it is not plain data."""
    if "text" in seen:
        return None if WILDCARD in seen["text"] else repr(seen["text"])
    return seen.get("code")


def _short_codes(parts: Mapping[str, Observation]) -> list[str] | None:
    """Return the literals of all parts, if each has one and together they are short."""
    codes, length = [], 0
    for part in parts.values():
        code = code_of(part)
        if code is None or (length := length + len(code)) > _LONGEST_CODE:
            return None
        codes.append(code)
    return codes


def _is_plain_key(key: object) -> bool:
    if type(key) is tuple:
        return all(map(_is_plain_key, key))
    return is_literal(key) and key == key


def _type_name(value: object) -> str:
    if isinstance(value, Iterator):
        return "iterator"  # a generator and a `map` serve alike
    if isinstance(value, _FUNCTIONS):
        return "function"
    name = type(value).__name__
    return "" if name.startswith("_") else name


def _overrides(value: object, name: str) -> bool:
    return getattr(type(value), name) is not getattr(object, name)


def is_hashed(value: object) -> bool:
    """Return whether a value is a set or a mapping that promises no order."""
    if isinstance(value, Mapping):
        return getattr(value, "__reversed__", None) is None
    return isinstance(value, Set) and not isinstance(value, Reversible)


def _contents(value: Any) -> Iterator[Reading]:
    """Yield the ways to read what an object holds, through the protocols that it has."""
    for kind in (str, bytes, int, float):
        if isinstance(value, kind):
            if kind is not str:  # `str` is read with `repr`
                yield f"{kind.__name__}({HOLE})", functools.partial(kind, value)
            return
    if hasattr(type(value), "tolist"):  # an array of any library
        yield f"{HOLE}.tolist()", value.tolist
        if hasattr(type(value), "dtype"):
            yield f"str({HOLE}.dtype)", lambda: str(value.dtype)
        return
    if hasattr(type(value), "columns") and hasattr(type(value), "to_dict"):  # a data frame
        yield f"{HOLE}.to_dict()", value.to_dict
        return
    if hasattr(type(value), "__bool__"):
        yield f"bool({HOLE})", lambda: bool(value)
    if isinstance(value, Sized):
        yield f"len({HOLE})", lambda: len(value)
    if isinstance(value, Mapping):
        if isinstance(value, dict) and _has_plain_keys(value):
            yield f"{{key: {HOLE}[key] for key in list({HOLE})}}", lambda: dict(_looked_up(value))
        elif isinstance(value, dict) and _has_keys_of_one_enum(value):
            named = f"{{key.name: item for key, item in {HOLE}.items()}}"
            yield named, lambda: {key.name: item for key, item in value.items()}
        else:
            pairs = f"[(key, {HOLE}[key]) for key in sorted({HOLE}, key=repr)]"
            yield pairs, lambda: _looked_up(value)
    if isinstance(value, Mapping | Set):
        yield f"[item for item in list({HOLE}) if item not in {HOLE}]", lambda: _not_found(value)
    if is_hashed(value):
        if isinstance(value, Set):
            yield f"sorted({HOLE}, key=repr)", lambda: sorted(value, key=repr)
    elif getattr(type(value), "__iter__", None) is not None:
        yield FIRST_ITEMS, lambda: list(itertools.islice(value, MOST_ITEMS))


def _has_plain_keys(mapping: Mapping[Any, Any]) -> bool:
    try:
        return all(map(_is_plain_key, mapping))
    except Exception:  # which reading it will show
        return True


def _has_keys_of_one_enum(mapping: dict[Any, Any]) -> bool:
    kinds = set(map(type, dict.keys(mapping)))
    return len(kinds) == 1 and issubclass(kinds.pop(), enum.Enum)


def _looked_up(mapping: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    """Return what a mapping gives for each of its keys, in an order that no hash decides."""
    return [(key, mapping[key]) for key in sorted(mapping, key=repr)]


def _not_found(container: Any) -> list[Any]:
    return [item for item in list(container) if item not in container]


def _attribute_names(value: object, packages: tuple[str, ...]) -> list[str]:
    """Return the public names of an object's own data, and of the packages' properties."""
    kind: type = type(value)
    own = filter(_is_public, getattr(value, "__dict__", ()))
    return sorted({*own, *_property_names(kind, packages)})


def _is_public(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not name.startswith("_")


@functools.cache
def _property_names(kind: type, packages: tuple[str, ...]) -> list[str]:
    names = []
    for base in kind.__mro__:
        if str(base.__module__).partition(".")[0] in packages:
            for name, member in vars(base).items():
                is_method = callable(member) or isinstance(member, classmethod | staticmethod)
                is_special = isinstance(member, property) and name in _SPECIAL_PROPERTIES
                if is_special or (
                    hasattr(member, "__get__") and not is_method and _is_public(name)
                ):
                    names.append(name)
    return names

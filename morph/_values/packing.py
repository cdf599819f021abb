"""Values as bytes for worker processes, memory layout included."""

from __future__ import annotations

import contextlib
import importlib
import io
import pickle
import sys
import uuid
from collections.abc import Collection, Sequence
from contextvars import ContextVar
from types import BuiltinFunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

from morph._values.kinds import has_odd_layout, is_a, is_array, laid_out

# A bare `object()` is nothing but its identity, so it travels as a label: its module and
# name, or else a random one.
Label = tuple[str, str]
_sentinels: dict[Label, object] = {}
_labels: dict[object, Label] = {}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is object:
            return _sentinel, (_label(value),)
        if _has_no_importable_name(value) and (home := _home_of(value)):
            return _global, home
        if type(value) is WeakKeyDictionary:
            return WeakKeyDictionary, (), None, None, iter(list(value.items()))
        if has_odd_layout(value):
            return laid_out, (value.copy(), value.strides, value.flags.writeable)
        if is_array(value) and value.dtype.byteorder in "<>" and not value.dtype.isnative:
            return value.__reduce_ex__(5)  # older protocols swap to native byte order
        if is_a(value, "polars", "DataFrame", "LazyFrame", "Series"):
            from morph._values.families import polars

            return polars.reduced(value)
        return super().reducer_override(value)


def _has_no_importable_name(value: object) -> bool:
    """Return whether this is a context variable, or a compiled function of a nameless module."""
    if type(value) is BuiltinFunctionType:
        return isinstance(value.__module__, str) and value.__module__ not in sys.modules
    return type(value) is ContextVar


def _home_of(thing: object) -> Label | None:
    """Return a module that holds this very object, and its name there."""
    homes = (
        (module, name)
        for module in list(sys.modules)
        for name, value in _globals(module).items()
        if value is thing
    )
    return min(homes, default=None)


def _global(module: str, name: str) -> object:
    return getattr(importlib.import_module(module), name)


def _label(sentinel: object) -> Label:
    if sentinel not in _labels:
        label = _labels[sentinel] = _home_of(sentinel) or ("", uuid.uuid4().hex)
        _sentinels[label] = sentinel
    return _labels[sentinel]


def _sentinel(label: Label) -> object:
    own = _globals(label[0]).get(label[1])
    if type(own) is object:
        return own
    if label not in _sentinels:
        _sentinels[label] = object()
        _labels[_sentinels[label]] = label
    return _sentinels[label]


def _globals(name: str) -> dict[str, Any]:
    module = sys.modules.get(name)
    return vars(module).copy() if type(module) is ModuleType else {}


class Packer:
    """Packs values for one `Unpacker`. What they share, such as globals, stays shared."""

    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._pickler = _Pickler(self._file, protocol=pickle.HIGHEST_PROTOCOL)

    def pack(self, value: Any, by_value: Collection[str] = ()) -> bytes:
        """What the packages named in `by_value` define is sent as code, and not by its name."""
        loaded = sys.modules.copy() if by_value else {}
        prefixes = tuple(f"{name}." for name in by_value)
        self._file.seek(self._file.truncate(0))
        with contextlib.ExitStack() as stack:
            for module in {
                held for name, held in loaded.items() if f"{name}.".startswith(prefixes)
            }:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            self._pickler.dump(value)
        return self._file.getvalue()


class Unpacker:
    def __init__(self) -> None:
        self._file = io.BytesIO()
        self._unpickler = pickle.Unpickler(self._file)

    def unpack(self, data: bytes) -> Any:
        self._file.seek(self._file.truncate(0))
        self._file.write(data)
        self._file.seek(0)
        return self._unpickler.load()


def packed(value: Any, by_value: Collection[str] = ()) -> bytes:
    """Return the value as bytes for a worker process. These are never stored."""
    return Packer().pack(value, by_value)


def packed_around(value: object, shared: Sequence[object]) -> bytes:
    """Return the value as bytes, with only a place in `shared` for each thing that is there."""
    places = {id(thing): place for place, thing in enumerate(shared)}

    class Pickler(_Pickler):
        def persistent_id(self, thing: object) -> int | None:
            return places.get(id(thing))

    file = io.BytesIO()
    Pickler(file, protocol=pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def unpacked_around(data: bytes, shared: Sequence[object]) -> Any:
    """Undo `packed_around`, with this process's own counterparts of the shared things."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> object:
            return shared[place]

    return Unpickler(io.BytesIO(data)).load()


def share_classes_with_forks() -> None:
    """Have cloudpickle label each class that it sends by value, before a fork copies the labels.

    Otherwise the parent and each fork would take the others' class for a new one.
    """
    pickler = _Pickler(io.BytesIO())
    seen: set[int] = set()
    waiting: list[type] = [object]
    while waiting:
        children: list[type] = type.__subclasses__(waiting.pop())
        for kind in children:
            if id(kind) not in seen:
                seen.add(id(kind))
                waiting.append(kind)
                with contextlib.suppress(Exception):
                    if kind.__module__ == "__main__" or "<locals>" in kind.__qualname__:
                        pickler.reducer_override(kind)

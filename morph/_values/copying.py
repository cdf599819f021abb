"""Copies and fingerprints that keep what a subject could notice, memory layout included."""

from __future__ import annotations

import copy
import hashlib
import io
import itertools
import pickle
from collections.abc import Iterator, ValuesView
from types import MappingProxyType
from typing import Any

from morph._values.kinds import ATOMS, is_a, is_array

MAX_YIELDED = 1_000_000
_KEYS: type = type({}.keys())
_ITEMS: type = type({}.items())


def clone(value: Any, memo: dict[int, Any] | None = None) -> Any:
    """A deep copy. `memo` keeps aliases between several values, as for `copy.deepcopy`."""
    kind = type(value)
    if kind in ATOMS:
        return value
    memo = {} if memo is None else memo
    if id(value) in memo:
        return memo[id(value)]
    twin: Any
    if kind is list:
        twin = memo[id(value)] = []
        twin.extend([item if type(item) in ATOMS else clone(item, memo) for item in value])
    elif kind is dict:
        twin = memo[id(value)] = {}
        twin.update([(clone(key, memo), clone(item, memo)) for key, item in value.items()])
    elif kind is tuple:
        twin = tuple([clone(item, memo) for item in value])
    elif kind is _KEYS:
        twin = dict.fromkeys(clone(key, memo) for key in value).keys()
    elif kind is _ITEMS:
        twin = {clone(key, memo): clone(item, memo) for key, item in value}.items()
    elif kind is MappingProxyType:
        twin = kind({clone(key, memo): clone(item, memo) for key, item in value.items()})
    elif kind is memoryview:
        twin = memoryview(bytearray(value)).cast(value.format, value.shape)
    elif has_odd_layout(value):
        twin = laid_out(value, value.strides, value.flags.writeable)
    else:
        twin = copy.deepcopy(value, memo)
        if _was_copied_wrongly(value, twin):
            twin = memo[id(value)] = value
    return memo.setdefault(id(value), twin)


def _was_copied_wrongly(value: Any, twin: Any) -> bool:
    # A class's own `__deepcopy__` may be the faulty code. A hashable value needs no copy.
    kind: Any = type(value)
    if kind.__hash__ in (None, object.__hash__):
        return False
    try:
        # Two copies disagree too if the hash is only that of a member's address.
        return hash(value) != hash(twin) == hash(copy.deepcopy(value))
    except Exception:
        return False


def has_odd_layout(value: Any) -> bool:
    if not is_array(value) or type(value).__name__ != "ndarray":
        return False
    flags = value.flags
    return value.size > 0 and not value.dtype.hasobject and not (flags.forc and flags.writeable)


def laid_out(values: Any, strides: tuple[int, ...], writeable: bool) -> Any:
    import numpy as np

    reaches = [stride * (side - 1) for stride, side in zip(strides, values.shape, strict=True)]
    size = sum(map(abs, reaches)) + values.itemsize
    if size > max(64 * values.nbytes, 2**20):  # a thin slice of something huge
        return np.array(values)
    offset = -sum(reach for reach in reaches if reach < 0)
    twin = np.ndarray(values.shape, values.dtype, bytearray(size), offset, strides)
    twin[...] = values
    twin.flags.writeable = writeable
    return twin


def drained(value: Any, depth: int = 3) -> Any:
    """The value with its iterators turned into lists, since those can be read only once."""
    kind = type(value)
    if kind in ATOMS:
        return value
    if kind in (list, tuple) and depth:
        return kind([item if type(item) in ATOMS else drained(item, depth - 1) for item in value])
    if kind is dict and depth:
        return {key: drained(item, depth - 1) for key, item in value.items()}
    if isinstance(value, Iterator | ValuesView) and not isinstance(value, io.IOBase):
        # Each item is copied at once: a generator may yield one buffer again and again.
        items = [copied(drained(item, depth)) for item in itertools.islice(value, MAX_YIELDED + 1)]
        if len(items) > MAX_YIELDED:
            raise OverflowError(
                f"the output yields more than {MAX_YIELDED:,} items. "
                "Cut it short with itertools.islice."
            )
        return items
    return value


def copied(output: Any, memo: dict[int, Any] | None = None, depth: int = 3) -> Any:
    """A copy of an output. A part that cannot be copied stays as it is."""
    known = len(memo) if memo else 0
    try:
        return clone(output, memo)
    except Exception:
        while memo and len(memo) > known:  # half-made copies
            memo.popitem()
    if type(output) in (list, tuple) and depth:
        return type(output)([copied(item, memo, depth - 1) for item in output])
    if type(output) is dict and depth:
        return {key: copied(item, memo, depth - 1) for key, item in output.items()}
    return output


class _Fingerprinter(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        if has_odd_layout(value):
            return tuple, ((value.copy(), value.strides, value.flags.writeable),)
        if isinstance(value, type) or is_a(value, "types", "FunctionType", "ModuleType"):
            return tuple, ((id(value), getattr(value, "__qualname__", "")),)
        return NotImplemented


def fingerprint(value: Any) -> bytes | None:
    """Equal only for values that a subject cannot tell apart; `None` if that is unknown."""
    file = io.BytesIO()
    try:
        _Fingerprinter(file, protocol=pickle.HIGHEST_PROTOCOL).dump(value)
    except Exception:
        return None
    return hashlib.blake2b(file.getbuffer(), digest_size=16).digest()

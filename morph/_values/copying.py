"""Copies and fingerprints that keep what a subject could notice, memory layout included."""

from __future__ import annotations

import copy
import hashlib
import io
import itertools
import pickle
from collections import deque
from collections.abc import Iterator, ValuesView
from contextlib import suppress
from types import MappingProxyType
from typing import Any

from morph._values.families.containers import Records
from morph._values.kinds import ATOMS, has_odd_layout, is_a, state
from morph._values.model import family_of, storage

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
    elif (twin := _careful_copy(value, memo)) is None:
        _copy_what_needs_care(value, memo, depth=4)
        twin = copy.deepcopy(value, memo)
        if _was_copied_wrongly(value, twin):
            twin = memo[id(value)] = value
    return memo.setdefault(id(value), twin)


def _careful_copy(value: Any, memo: dict[int, Any]) -> Any:
    """Return the family's own copy of a value that `deepcopy` would get wrong, and else `None`."""

    def clone_part(part: Any) -> Any:
        memo.setdefault(id(memo), []).append(part)  # as `deepcopy` does, so that no id is reused
        return clone(part, memo)

    family = family_of(value)
    return None if family is None else family._copy(value, clone_part)


def _copy_what_needs_care(value: Any, memo: dict[int, Any], depth: int) -> None:
    """Put careful copies of the arrays and tables inside a value where `deepcopy` finds them."""
    if hasattr(type(value), "__deepcopy__") and not is_a(value, "pydantic", "BaseModel"):
        return  # it knows best, and may need no copy at all
    family = family_of(value)
    if isinstance(value, dict | list | tuple | deque):
        inner = list(dict.values(value) if isinstance(value, dict) else value)
    elif isinstance(family, Records):
        inner = list(state(value).values())
    else:
        inner = [] if callable(value) or family else list(getattr(value, "__dict__", {}).values())
    for part in inner:
        if type(part) in ATOMS or id(part) in memo:
            continue
        if (twin := _careful_copy(part, memo)) is not None:
            memo[id(part)] = twin
        elif depth:
            _copy_what_needs_care(part, memo, depth - 1)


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


def drained(value: Any, depth: int = 3) -> Any:
    """The value with its iterators turned into lists, since those can be read only once."""
    kind = type(value)
    if kind in ATOMS:
        return value
    if kind in (list, tuple) and depth:
        return kind([item if type(item) in ATOMS else drained(item, depth - 1) for item in value])
    if kind is dict and depth:
        return {key: drained(item, depth - 1) for key, item in value.items()}
    if is_a(value, "polars", "LazyFrame"):  # its errors and its time are the subject's
        return value.collect().lazy()
    if isinstance(value, Iterator | ValuesView) and not isinstance(value, io.IOBase):
        # Each item is copied at once: a generator may yield one buffer again and again.
        items = [
            item if type(item) in ATOMS else copied(drained(item, depth))
            for item in itertools.islice(value, MAX_YIELDED + 1)
        ]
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
    if isinstance(family := family_of(output), Records) and depth:
        fields = {
            name: copied(part, memo, depth - 1) for name, part in family.parts(output).items()
        }
        with suppress(Exception):
            return family.replace(output, fields)
    return output


class _Fingerprinter(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        if has_odd_layout(value):
            return tuple, ((value.copy(), value.strides, value.flags.writeable),)
        if is_a(value, "torch", "Tensor"):  # its own pickle holds an address
            family: Any = family_of(value)
            return tuple, ((family.array(value), family._details(value), storage(value)),)
        if is_a(value, "polars", "DataFrame", "LazyFrame", "Series"):
            if storage(value) is None:
                raise ValueError("its layout is unknown")
            frame = value.to_frame() if hasattr(value, "to_frame") else value.lazy().collect()
            return tuple, ((type(value), frame.serialize(), storage(value)),)
        if is_a(value, "pandas", "DataFrame", "Series"):
            return tuple, ((value.__reduce_ex__(5), storage(value)),)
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

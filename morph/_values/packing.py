"""Values as bytes for worker processes, memory layout included."""

from __future__ import annotations

import contextlib
import io
import pickle
from typing import Any

import cloudpickle

from morph._values.copying import has_odd_layout, laid_out
from morph._values.kinds import is_array


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if has_odd_layout(value):
            return laid_out, (value.copy(), value.strides, value.flags.writeable)
        if is_array(value) and value.dtype.byteorder in "<>" and not value.dtype.isnative:
            return value.__reduce_ex__(5)  # older protocols swap to native byte order
        return super().reducer_override(value)


def packed(value: Any) -> bytes:
    """The value as bytes for a worker process. These are never stored."""
    file = io.BytesIO()
    _Pickler(file, protocol=pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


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

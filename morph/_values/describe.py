"""Short, safe text for any value."""

from __future__ import annotations

import itertools
import math
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from morph._values.kinds import declared_fields, is_a, is_array, is_sparse, state

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BRACKETS: dict[type, str] = {list: "[{}]", tuple: "({})", set: "{{{}}}", dict: "{{{}}}"}


def harmless(text: str) -> str:
    """The text with terminal codes and other control characters spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match.group())[1:-1], text)


def shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit * 2 // 3]} ... {text[-(limit // 3) :]}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_of(function: Any) -> str:
    """What to call a subject or a callback."""
    name = getattr(function, "__name__", None)
    if isinstance(name, str):
        return name
    return name_of(function.func) if hasattr(function, "func") else type(function).__name__


def describe(value: Any, limit: int = 400) -> str:
    """Like `repr`, but bounded, free of addresses and control codes, and it never raises."""
    return harmless(shortened(_text(value, limit, depth=6), limit + 80))


def describe_inputs(inputs: Mapping[str, Any], limit: int) -> str:
    """Return values by name as they stand in a call, each within the limit."""
    return ", ".join(f"{name}={describe(value, limit)}" for name, value in inputs.items())


def _text(value: Any, limit: int, depth: int) -> str:
    try:
        return _render(value, limit, depth) if depth else "..."
    except Exception as error:
        return f"<{type(value).__name__}, whose repr raised {type(error).__name__}>"


def _render(value: Any, limit: int, depth: int) -> str:
    kind: Any = type(value)

    def inner(item: Any) -> str:
        return _text(item, max(limit // 2, 40), depth - 1)

    if kind in (str, bytes, bytearray):
        cut = f"... ({len(value):,} long)" if len(value) > limit else ""
        return repr(value[:limit]) + cut
    if kind is int and value.bit_length() > 1000:
        return f"<an integer of about {int(math.log10(abs(value))) + 1:,} digits>"
    if kind in _BRACKETS and value:
        parts = (
            (f"{inner(key)}: {inner(item)}" for key, item in value.items())
            if kind is dict
            else map(inner, value)
        )
        comma = "," if kind is tuple and len(value) == 1 else ""
        return _BRACKETS[kind].format(_joined(parts, len(value), limit) + comma)
    if is_array(value):
        return _array_text(value, limit)
    if is_a(value, "polars", "LazyFrame"):
        return f"lazy {value.collect()!r}"
    if is_sparse(value):
        cells = value.tocoo()
        places = zip(*(axis[:50].tolist() for axis in (cells.row, cells.col)), strict=True)
        stored = dict(zip(places, cells.data[:50].tolist(), strict=True))
        return f"{kind.__name__}(shape={value.shape}, nnz={value.nnz}, {inner(stored)})"
    if is_a(value, "networkx", "Graph"):
        labelled = any(data for *_, data in itertools.islice(value.edges(data=True), 50))
        edges = list(value.edges(data=labelled))
        return f"{kind.__name__}(nodes={inner(list(value))}, edges={_text(edges, limit, depth)})"
    if is_a(value, "types", "FunctionType"):
        return name_of(value)
    fields = value._asdict() if hasattr(kind, "_asdict") else declared_fields(value)
    if kind.__repr__ is not object.__repr__:
        text = repr(value)
        if not fields or " object at 0x" not in text:
            return _ADDRESS.sub("", text)
    elif kind.__str__ is not object.__str__:
        return f"<{kind.__name__}: {_ADDRESS.sub('', str(value))}>"
    fields = fields or state(value)
    shown = (f"{name}={inner(item)}" for name, item in fields.items())
    return f"{kind.__name__}({_joined(shown, len(fields), limit)})"


def _joined(parts: Iterable[str], count: int, limit: int) -> str:
    shown: list[str] = []
    for part in parts:
        limit -= len(part) + 2
        if limit < 0 and shown:
            return f"{', '.join(shown)}, ... ({count - len(shown):,} more)"
        shown.append(part)
    return ", ".join(shown)


def _array_text(array: Any, limit: int) -> str:
    np = sys.modules["numpy"]
    with np.printoptions(threshold=limit // 8, edgeitems=2, floatmode="unique", linewidth=10**6):
        text = re.sub(r"\s+", " ", repr(array)).replace("[ ", "[").replace(" ,", ",")
    text = text.replace(" ]", "]")
    if "..." in text and "shape=" not in text:
        text = f"{text[:-1]}, shape={array.shape})"
    if not array.flags.c_contiguous:
        text += " in Fortran order" if array.flags.f_contiguous else f" at strides {array.strides}"
    return text

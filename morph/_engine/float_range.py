"""Notice whether a call overflowed or underflowed, by the processor's flags and by numpy's."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Callable
from typing import Any

from morph._values.copying import drained

_ALL_FLAGS = 0x3F


def raising_out_of_range(function: Callable[..., Any], /, *positional: Any, **named: Any) -> Any:
    """Call a function, and raise `OverflowError` if some result in it left the range of floats.

    Work in other threads is not seen, nor is that of a coroutine which the function returns.
    """
    heard: list[str] = []
    library, flags = _range_flags()
    with contextlib.ExitStack() as stack:
        if (np := sys.modules.get("numpy")) is not None:  # it clears the processor's flags
            listen = np.errstate(over="call", under="call", call=lambda kind, _: heard.append(kind))
            stack.enter_context(listen)
        if flags:
            library.feclearexcept(flags)
        try:
            return drained(function(*positional, **named))
        finally:
            if heard or (flags and library.fetestexcept(flags)):
                raise OverflowError("a float overflowed or underflowed")


@functools.cache
def _range_flags() -> tuple[Any, int]:
    """Return the C library and its flags for overflow and underflow, which vary by processor."""

    def flags_of_product(first: float, second: float) -> int:
        library.feclearexcept(_ALL_FLAGS)
        _ = first * second
        return int(library.fetestexcept(_ALL_FLAGS))

    try:
        library = ctypes.CDLL(None)
        inexact = flags_of_product(0.1, 0.3)
    except (OSError, TypeError, AttributeError):  # Windows has no such library
        return None, 0
    return library, (flags_of_product(1e300, 1e300) | flags_of_product(1e-300, 1e-300)) & ~inexact

"""Turn `lambda stack: stack.push(1).pop()` into the calls that it makes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from morph._errors import UsageError
from morph._values.describe import describe
from morph.objects._source import label
from morph.objects._steps import Call, Result

_MOST_BACK = 64


class _Recorder:
    """Stands for the object and, after a call, also for that call's result."""

    __slots__ = ("_morph_calls", "_morph_index", "_morph_reads")

    def __init__(self, calls: list[Call], reads: list[str]) -> None:
        self._morph_calls = calls
        self._morph_reads = reads  # members that were looked up and are yet to be called
        self._morph_index = len(calls) - 1

    def __getattr__(self, name: str) -> Callable[..., _Recorder]:
        calls, reads = self._morph_calls, self._morph_reads
        reads.append(name)

        def record(*args: Any, **named: Any) -> _Recorder:
            if name in reads:
                reads.remove(name)
            named = {key: _argument(value, calls) for key, value in named.items()}
            calls.append(Call(name, [_argument(a, calls) for a in args], named=named, quiet=True))
            return _Recorder(calls, reads)

        return record

    def __getitem__(self, key: Any) -> _Recorder:
        return self.__getattr__("__getitem__")(key)

    def __setitem__(self, key: Any, value: Any) -> _Recorder:
        return self.__getattr__("__setitem__")(key, value)

    def __delitem__(self, key: Any) -> _Recorder:
        return self.__getattr__("__delitem__")(key)

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("it looks at the object or at a result")

    __bool__ = __iter__ = __len__ = __contains__ = __eq__ = __repr__ = _refuse


def _argument(value: Any, calls: list[Call]) -> Any:
    if isinstance(value, _Recorder):
        if value._morph_index < 0 or len(calls) - value._morph_index > _MOST_BACK:
            raise TypeError("it passes the object itself, or a result from too far back")
        return Result(len(calls) - value._morph_index)
    if _holds_recorder(value):
        raise TypeError("it puts a result inside another value")
    return value


def _holds_recorder(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return any(map(_holds_recorder, value.values() if type(value) is dict else value))
    return isinstance(value, _Recorder)


def recorded(sequence: Callable[..., Any], drawn: Mapping[str, Any]) -> list[Call]:
    """The calls of a sequence, which is handed the drawn parameters in `drawn`."""
    if not callable(sequence):
        raise UsageError(
            f"a sequence of operations is a function, such as lambda stack: stack.push(1).pop(), "
            f"but this is {describe(sequence, 80)}."
        )
    calls: list[Call] = []
    reads: list[str] = []
    try:
        sequence(_Recorder(calls, reads), **drawn)
        if reads:
            raise TypeError(f"it reads {reads[0]!r} and does not call it")
    except (TypeError, AttributeError) as error:
        raise UsageError(
            f"the sequence {label(sequence)} cannot be recorded: {error}. A sequence only calls "
            "the object's methods, and may pass one call's result to another. "
            "Put any condition in `when`."
        ) from None
    return calls

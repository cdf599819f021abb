"""Turn `lambda stack: stack.push(1).pop()` into the calls that it makes, and back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import attrs
from hypothesis import strategies as st

from morph._errors import UsageError
from morph._values.describe import describe
from morph.objects._source import label
from morph.objects._starts import Given
from morph.objects._state import replica
from morph.objects._steps import MARK, AnyStep, Call, Result, Script

_MOST_BACK = 64
_PARTING = " | "


@attrs.define
class _Record:
    calls: list[Call] = attrs.field(factory=list)
    # Members that were looked up and are yet to be called.
    reads: list[str] = attrs.field(factory=list)
    # How many calls come before each `|`.
    marks: set[int] = attrs.field(factory=set)

    def member(self, name: str) -> Callable[..., _Recorder]:
        calls = self.calls
        self.reads.append(name)

        def record(*args: Any, **named: Any) -> _Recorder:
            if name in self.reads:
                self.reads.remove(name)
            named = {key: _argument(value, calls) for key, value in named.items()}
            calls.append(Call(name, [_argument(a, calls) for a in args], named=named, quiet=True))
            return _Recorder(self)

        return record


class _Recorder:
    """Stands for the object and, after a call, also for that call's result."""

    __slots__ = ("_morph_index", "_morph_record")

    def __init__(self, record: _Record) -> None:
        self._morph_record = record
        self._morph_index = len(record.calls) - 1

    def __getattribute__(self, name: str) -> Any:
        # Unlike `__getattr__`, this also sees a special method that is called by name.
        if name == "__class__" or name.startswith("_morph_"):
            return object.__getattribute__(self, name)
        return self._morph_record.member(name)

    def __getitem__(self, key: Any) -> _Recorder:
        return self._morph_record.member("__getitem__")(key)

    def __setitem__(self, key: Any, value: Any) -> _Recorder:
        return self._morph_record.member("__setitem__")(key, value)

    def __delitem__(self, key: Any) -> _Recorder:
        return self._morph_record.member("__delitem__")(key)

    def __or__(self, other: Any) -> _Recorder:
        if not isinstance(other, _Recorder):
            raise TypeError("it uses | on a value. Call .__or__(value) for that")
        self._morph_record.marks.add(self._morph_index + 1)
        return other if other._morph_index > self._morph_index else self

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("it looks at the object or at a result")

    __bool__ = __iter__ = __len__ = __contains__ = __eq__ = __repr__ = _refuse


def _argument(value: Any, calls: list[Call]) -> Any:
    if isinstance(value, _Recorder):
        if value._morph_index < 0 or len(calls) - value._morph_index > _MOST_BACK:
            raise TypeError("it passes the object itself, or a result from too far back")
        return Result(len(calls) - value._morph_index)
    if isinstance(value, st.SearchStrategy):
        raise UsageError(
            f"a sequence passes the strategy {describe(value, 80)} where a value belongs. In a "
            'law, write lambda it, x: it.push(x), and add draw={"x": strategy}.'
        )
    if _holds_recorder(value):
        raise TypeError("it puts a result inside another value")
    return value


def _holds_recorder(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return any(map(_holds_recorder, value.values() if type(value) is dict else value))
    return isinstance(value, _Recorder)


def recorded(sequence: Callable[..., Any], drawn: Mapping[str, Any]) -> list[Call]:
    """The calls of a sequence, which is handed the drawn parameters in `drawn`."""
    record = _record(sequence, drawn)
    if record.marks:
        raise UsageError(
            f"the sequence {label(sequence)} has a |, which only Interface.script() takes. "
            "Chain the calls, as in lambda stack: stack.push(1).pop()."
        )
    return record.calls


def written_steps(sequence: Callable[..., Any], observers: set[str]) -> list[AnyStep]:
    """The steps of a user's own script. As in a generated one, every outcome counts."""
    record = _record(sequence, {})
    steps: list[AnyStep] = [
        call.but(quiet=False, observes=call.name in observers) for call in record.calls
    ]
    for at in sorted(record.marks, reverse=True):
        steps.insert(at, MARK)
    return steps


def spelled(script: Script, write: Callable[[Any], str]) -> str:
    """The call of `Interface.script` that gives this script. `LookupError` if there is none."""
    chains = ["it"]
    for step in script.steps:
        if step == MARK:
            chains.append("it")
        elif isinstance(step, Call) and step.name.isidentifier():
            named = (f"{name}={write(value)}" for name, value in step.named.items())
            chains[-1] += f".{step.name}({', '.join([*map(write, step.args), *named])})"
        else:
            raise LookupError(step)
    start = (write(replica(one.value) if isinstance(one, Given) else one) for one in script.start)
    return f"script({', '.join([f'lambda it: {_PARTING.join(chains)}', *start])})"


def _record(sequence: Callable[..., Any], drawn: Mapping[str, Any]) -> _Record:
    if not callable(sequence):
        raise UsageError(
            f"a sequence of operations is a function, such as lambda stack: stack.push(1).pop(), "
            f"but this is {describe(sequence, 80)}."
        )
    record = _Record()
    try:
        sequence(_Recorder(record), **drawn)
        if record.reads:
            raise TypeError(f"it reads {record.reads[0]!r} and does not call it")
    except (TypeError, AttributeError) as error:
        raise UsageError(
            f"the sequence {label(sequence)} cannot be recorded: {error}. A sequence only calls "
            "the object's methods, and may pass one call's result to another. "
            "Put any condition in `when`."
        ) from None
    return record

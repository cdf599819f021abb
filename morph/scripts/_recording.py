"""Turn `lambda stack: stack.push(1).pop()` into the steps that it makes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import attrs
from hypothesis import strategies as st

from morph._base.errors import UsageError
from morph._code.spelling import register_spelling
from morph._core.steps import Step
from morph._values.describe import describe
from morph._values.lambdas import label

# Where a relation may put steps of its own. In a function, it is written `|`.
MARK = Step("|")

_MOST_BACK = 64


@attrs.frozen(repr=False)
class Result:
    """An argument that is the result of the call so many calls back."""

    back: int

    def __repr__(self) -> str:
        return f"<the result {self.back} back>"


@attrs.define
class _Record:
    calls: list[Step] = attrs.field(factory=list)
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
            calls.append(Step(name, [_argument(a, calls) for a in args], named=named))
            return _Recorder(self)

        return record


class _Recorder:
    """Stands for the object and, after a call, also for that call's result."""

    __slots__ = ("_recorder_index", "_recorder_record")

    def __init__(self, record: _Record) -> None:
        self._recorder_record = record
        self._recorder_index = len(record.calls) - 1

    def __getattribute__(self, name: str) -> Any:
        # Unlike `__getattr__`, this also sees a special method that is called by name.
        if name == "__class__" or name.startswith("_recorder_"):
            return object.__getattribute__(self, name)
        return self._recorder_record.member(name)

    def __getitem__(self, key: Any) -> _Recorder:
        return self._recorder_record.member("__getitem__")(key)

    def __setitem__(self, key: Any, value: Any) -> _Recorder:
        return self._recorder_record.member("__setitem__")(key, value)

    def __delitem__(self, key: Any) -> _Recorder:
        return self._recorder_record.member("__delitem__")(key)

    def __or__(self, other: Any) -> _Recorder:
        if not isinstance(other, _Recorder):
            raise TypeError("it uses | on a value. Call .__or__(value) for that")
        self._recorder_record.marks.add(self._recorder_index + 1)
        return other if other._recorder_index > self._recorder_index else self

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("it looks at the object or at a result")

    __bool__ = __iter__ = __len__ = __contains__ = __eq__ = __repr__ = _refuse


def _argument(value: Any, calls: list[Step]) -> Any:
    if isinstance(value, _Recorder):
        if value._recorder_index < 0 or len(calls) - value._recorder_index > _MOST_BACK:
            raise TypeError("it passes the object itself, or a result from too far back")
        return Result(len(calls) - value._recorder_index)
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


def step(name: str, /, *args: Any) -> Step:
    """The operation `name`, with these arguments."""
    return Step(name, args)


register_spelling(
    Step,
    lambda made: (step, [made.name, *made.args]) if type(made) is Step and not made.named else None,
)


def steps_of(script: Any, /, **drawn: Any) -> list[Any]:
    """Return the steps of a script in any of its forms. A function is handed `drawn`."""
    if not callable(script):
        is_many = isinstance(script, Iterable) and not isinstance(script, str)
        return list(script) if is_many else [script]
    record = _Record()
    try:
        script(_Recorder(record), **drawn)
        if record.reads:
            raise TypeError(f"it reads {record.reads[0]!r} and does not call it")
    except (TypeError, AttributeError) as error:
        raise UsageError(
            f"the sequence {label(script)} cannot be recorded: {error}. A sequence only calls "
            "the object's methods, and may pass one call's result to another. "
            "Put any condition in `when`."
        ) from None
    for at in sorted(record.marks, reverse=True):
        record.calls.insert(at, MARK)
    return record.calls

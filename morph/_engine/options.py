"""An engine's options, and their checks."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from typing import Any

import attrs

from morph._errors import UsageError
from morph._values.describe import describe


def _refuse(field: attrs.Attribute[Any], wanted: str, value: Any) -> UsageError:
    return UsageError(f"Engine({field.name}=...) must be {wanted}, not {describe(value)}.")


def _count(_: Any, field: attrs.Attribute[Any], value: Any) -> None:
    least = 0 if field.name == "shrink_calls" else 1
    if value is None and field.default is None:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise _refuse(field, f"a whole number of at least {least}", value)


def _seconds(_: Any, field: attrs.Attribute[Any], value: Any) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise _refuse(field, "a number of seconds above 0", value)


def _several(value: Any) -> tuple[Any, ...]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(value) if is_many else (value,)


@attrs.frozen(kw_only=True)
class Options:
    max_examples: int | None = attrs.field(default=None, validator=_count)
    seed: Hashable = None
    timeout: float | None = attrs.field(default=None, validator=_seconds)
    workers: int | None = attrs.field(default=None, validator=_count)
    executor: Any = None
    batch: int | None = attrs.field(default=None, validator=_count)
    concurrency: int = attrs.field(default=1, validator=_count)
    invalid: tuple[type[BaseException], ...] = attrs.field(default=(), converter=_several)
    uncopied: tuple[str, ...] = attrs.field(default=(), converter=_several)
    shrink_calls: int = attrs.field(default=2000, validator=_count)
    survey: bool = False

    def __attrs_post_init__(self) -> None:
        fields = attrs.fields(Options)
        for kind in self.invalid:
            if not (isinstance(kind, type) and issubclass(kind, Exception)):
                raise _refuse(fields.invalid, "exception classes, such as ValueError", kind)
        for name in self.uncopied:
            if not isinstance(name, str):
                raise _refuse(fields.uncopied, "names of arguments", name)
        if not isinstance(self.seed, Integral | str | bytes | None):
            raise _refuse(fields.seed, "an integer", self.seed)
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise _refuse(fields.executor, "a concurrent.futures.Executor", self.executor)
        if self.executor is not None and self.workers is not None:
            raise UsageError("Engine() takes workers or an executor, but not both.")

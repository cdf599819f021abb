"""An engine's options, and their checks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from numbers import Integral
from typing import Any

import attrs

from morph._base.errors import UsageError
from morph._base.options import refusal, seconds, whole_number


def _count(_: Any, field: attrs.Attribute[Any], value: Any) -> None:
    if value is not None or field.default is not None:
        whole_number("Engine", field.name, value, 0 if field.name == "shrink_calls" else 1)


def _seconds(_: Any, field: attrs.Attribute[Any], value: Any) -> None:
    if value is not None:
        seconds("Engine", field.name, value)


def _several(value: Any) -> tuple[Any, ...]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(value) if is_many else (value,)


@attrs.frozen(kw_only=True)
class Options:
    max_examples: int | None = attrs.field(default=None, validator=_count)
    max_calls: int | None = attrs.field(default=None, validator=_count)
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
    seconds: float | None = attrs.field(default=None, validator=_seconds)
    reset: Callable[[], Any] | None = None

    def __attrs_post_init__(self) -> None:
        for kind in self.invalid:
            if not (isinstance(kind, type) and issubclass(kind, Exception)):
                raise refusal("Engine", "invalid", "exception classes, such as ValueError", kind)
        for name in self.uncopied:
            if not isinstance(name, str):
                raise refusal("Engine", "uncopied", "names of arguments", name)
        if not isinstance(self.seed, Integral | str | bytes | None):
            raise refusal("Engine", "seed", "an integer", self.seed)
        if self.executor is not None and not hasattr(self.executor, "submit"):
            raise refusal("Engine", "executor", "a concurrent.futures.Executor", self.executor)
        if self.reset is not None:
            if not callable(self.reset):
                raise refusal("Engine", "reset", "a function of no arguments", self.reset)
            if self.executor or max(self.workers or 1, self.batch or 1, self.concurrency) > 1:
                raise UsageError(
                    "under Engine(reset=...) calls run one at a time, so it takes no executor, "
                    "and no workers, batch or concurrency above 1."
                )
        if self.max_calls is not None and self._repeats_calls_unseen():
            raise UsageError(
                "Engine(max_calls=...) cannot count the calls that another process repeats to find "
                "which input of a group failed. Use batch without workers, timeout and executor, "
                "and concurrency without an executor."
            )
        if self.executor is not None and self.workers is not None:
            raise UsageError("Engine() takes workers or an executor, but not both.")

    def _repeats_calls_unseen(self) -> bool:
        if self.executor is not None:
            return self.batch is not None or self.concurrency > 1
        return self.batch is not None and bool(self.workers or self.timeout)

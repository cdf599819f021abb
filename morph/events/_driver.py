"""What a script needs of a runtime."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections.abc import Callable
from typing import Any, Protocol

from morph import UsageError

NEVER_IDLE = "no checkpoint: nothing can run any more, but busy() is still true."
MOST_ITEMS = 1000  # to read from a stimulus that is a generator, since it may be endless


class Driver(Protocol):
    @property
    def now(self) -> float: ...

    def run(self, script: Callable[[], None]) -> None:
        """Call `script`, which uses the methods below, and leave nothing running."""

    def build(self, factory: Callable[..., Any]) -> Any: ...

    def call(self, function: Callable[[], Any]) -> Any:
        """The result of a function that looks at the system."""

    def send(self, stimulus: Callable[[], Any]) -> None: ...

    def wait(self, seconds: float | None) -> None: ...

    def settle(
        self, system: Any, observed: Callable[[], Any], busy: Callable[[], bool], is_last: bool
    ) -> None: ...

    def tear_down(self) -> None: ...


def entered(built: Any, stack: contextlib.ExitStack | contextlib.AsyncExitStack) -> Any:
    """The system itself, if the factory is written like a fixture or a context manager."""
    if inspect.isgenerator(built):
        return stack.enter_context(contextlib.contextmanager(lambda: built)())
    if isinstance(built, contextlib._GeneratorContextManager):
        return stack.enter_context(built)
    return built


def not_async(result: Any) -> Any:
    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        getattr(result, "close", lambda: None)()
        raise UsageError(f"{result.__qualname__} is async. Use events.asyncio(...).")
    return result


def read_through(result: object) -> object:
    """Return a stimulus's result. A generator does nothing until it is read, so it gives a list."""
    return list(itertools.islice(result, MOST_ITEMS)) if inspect.isgenerator(result) else result
